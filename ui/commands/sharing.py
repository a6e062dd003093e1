"""Exports what the window shows as a shell command, a picture or text."""

import re
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import counted, printable
from okeditor.core.errors import OkError
from okeditor.core.formats.atomic_write import write_atomically
from okeditor.core.formats.input_protection import refuse_to_replace
from okeditor.core.formats.save import checked_suffix
from okeditor.core.frame.view_options import camera_options, command_line, scene_options
from okeditor.ui.dialogs.questions import choose_target
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.tree_table import TreeTableView
from okeditor.ui.workspace import Workspace

PICTURES = {".png": "PNG", ".jpg": "JPEG"}
COPIED_ROWS = 10_000


def _as_text_cell(text: str) -> str:
    """Puts an apostrophe before what a spreadsheet would take for a formula, even behind quotes or blanks."""
    is_number = re.fullmatch(r"-[\d.,]*", text)
    return f"'{text}" if re.match(r'[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]|"', text) and not is_number else text


class Outputs:
    """Writes to the clipboard and to picture files for any window, and says so in its status bar."""

    def __init__(self, window: QMainWindow, banners: Banners) -> None:
        self._window, self._banners = window, banners

    def say(self, text: str) -> None:
        self._window.statusBar().showMessage(text, 4000)

    def copy(self, text: str, what: str) -> None:
        QApplication.clipboard().setText(text)
        self.say(f"Copied {what}")

    def copy_rows(self, view: TreeTableView) -> None:
        """Copies the selected rows, or else all, with tabs between the columns."""
        model = view.table
        chosen = model.rows[model.selected[model.rows]]
        entries = (chosen if len(chosen) else model.rows).tolist()
        columns = [at for at in range(len(model.HEADERS)) if not view.isColumnHidden(at)]
        rows = [[_as_text_cell(printable(model.text(entry, at))) for at in columns] for entry in entries[:COPIED_ROWS]]
        table = [[model.HEADERS[at] for at in columns], *rows] if len(columns) > 1 else rows
        first = "the first " if len(entries) > len(rows) else ""
        self.copy("\n".join(map("\t".join, table)), first + counted(len(rows), "row"))

    def copy_image(self, image: QImage) -> None:
        QApplication.clipboard().setImage(image)
        self.say("Copied the picture")

    def save_image(self, image: QImage, suggested: Path, inputs: Iterable[Path]) -> None:
        if path := choose_target(self._window, "Save a screenshot", suggested, PICTURES):
            try:
                suffix, data = checked_suffix(path, (*PICTURES, ".jpeg")), QBuffer()
                refuse_to_replace(path, inputs)
                QImageWriter(data, suffix[1:].encode()).write(image)
                write_atomically(path, bytes(data.data().data()))
            except OkError as error:
                return self._banners.say("file", [str(error)], error=True)
            self.say(f"Saved {printable(path.name)}")


class Sharing(Outputs):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window, workspace.banners)
        self._workspace, self._context = workspace, workspace.context

    def copy_command(self, render: bool) -> None:
        """Copies a shell command that renders the frame being debugged, or one that opens the window on it."""
        context = self._context
        document, display, view = context.document, context.display, context.camera.frame_view
        if (file := self._workspace.files.names.source) is None:
            return context.refused.emit("A command needs a file: save the scene first.")
        through = context.camera.node is not None and not context.camera.frozen
        options = ["--camera", context.queue.paths.of(context.camera.node or 0)] if through else camera_options(view)
        options += scene_options(
            document.current_scene_index if len(document.scenes) > 1 else None,
            view.engine,  # Even the default, since an okeditor.toml or a remembered choice would replace it.
            context.scene.time if context.store.playback.pose else None,
            [each.name for each in context.store.playback.playing or ()] if context.store.playback.pose else [],
            document.variant,
        )
        left_out = {"your unsaved edits": document.dirty, "what you have hidden": context.hidden.count}
        if render:
            options += ["--size", "{}x{}".format(*view.size), "--background", ",".join(map(str, view.background))]
            if display.mode != Mode.SHADED:
                options += ["--mode", display.mode]
            if display.until is not None:
                options += ["--until", str(display.until)]
            options += ["-o", "view.png"]
            left_out |= {"the solo pass": display.solo is not None, "the wipe": display.wipe is not None}
        self.copy(command_line(["render"] if render else [], str(file), options), "the command")
        if names := [name for name, there in left_out.items() if there]:
            context.noted.emit([f"The copied command leaves out {' or '.join(names)}."])

    def _picture(self) -> QImage:
        """Returns the viewport's picture with its overlay, but without the banners that float over it."""
        viewport = self._workspace.viewport
        image = viewport.canvas.grabFramebuffer().convertToFormat(QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(viewport.devicePixelRatioF())
        with QPainter(image) as painter:
            viewport.hud.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
        return image

    def copy_screenshot(self) -> None:
        self.copy_image(self._picture())

    def save_screenshot(self) -> None:
        suggested = self._workspace.files.names.suggested("-view", ".png")
        self.save_image(self._picture(), suggested, self._context.document.inputs)

    def copy_edits(self, last: int | None) -> None:
        """Copies the edits, or the `last` few, as the Okinawa calls that make them."""
        context, code = self._context, list[str]()
        if context.edit(lambda: code.append(context.document.edit_code(last))):
            self.copy(code[0], "the C++") if code[0] else self.say("These edits change nothing in the engine")

    def copy_paths(self) -> None:
        nodes = self._context.selection.nodes.tolist()
        self.copy("\n".join(map(self._context.queue.paths.of, nodes)), counted(len(nodes), "path"))
