"""Takes what the window shows out of it: as a command, a picture or text."""

import re
from typing import TYPE_CHECKING

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtWidgets import QApplication, QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import counted, printable
from okeditor.core.errors import OkError
from okeditor.core.formats.inputs import refuse_to_replace
from okeditor.core.formats.save import suffix_of
from okeditor.core.formats.writing import write_atomically
from okeditor.core.frame.view import View
from okeditor.core.frame.view_options import camera_options, command_line, scene_options
from okeditor.ui.dialogs.questions import choose_target
from okeditor.ui.widgets.outline import OutlineView

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow

PICTURES = {".png": "PNG", ".jpg": "JPEG"}
COPIED_ROWS = 10_000


def _as_text_cell(text: str) -> str:
    """An apostrophe before anything that a spreadsheet would take for a formula. It strips quotes and blanks first."""
    is_number = re.fullmatch(r"-[\d.,]*", text)
    return f"'{text}" if re.match(r'[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]|"', text) and not is_number else text


class Sharing:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._session = window, window.session

    def _copy(self, text: str, what: str) -> None:
        QApplication.clipboard().setText(text)
        self._window.status.showMessage(f"Copied {what}", 4000)

    def copy_command(self, render: bool) -> None:
        """One that renders the frame being debugged to a file, or one that opens the window on it."""
        session, window = self._session, self._window
        document, display, view = session.document, session.display, session.frozen or session.view
        if (file := window.files.source) is None:
            return session.refused.emit("A command needs a file: save the scene first.")
        through = session.camera is not None and not session.frozen
        options = ["--camera", session.queue.paths.of(session.camera or 0)] if through else camera_options(view)
        options += scene_options(
            document.current_scene_index if len(document.scenes) > 1 else None,
            view.engine if view.engine != View().engine or document.script else None,
            session.scene.time if session.store.playback.pose else None,
            [each.name for each in session.store.playback.playing or ()] if session.store.playback.pose else [],
            document.variant,
        )
        left_out = {"your unsaved edits": document.dirty, "what you have hidden": session.hidden_count}
        if render:
            options += ["--size", "{}x{}".format(*view.size), "--background", ",".join(map(str, view.background))]
            options += ["--mode", str(display.mode)] * (display.mode != Mode.SHADED)
            options += ["--until", str(display.until)] * (display.until is not None)
            options += ["-o", "view.png"]
            left_out |= {"the solo pass": display.solo is not None, "the wipe": display.wipe is not None}
        self._copy(command_line(["render"] * render, str(file), options), "the command")
        if names := [name for name, there in left_out.items() if there]:
            session.noted.emit([f"The copied command knows nothing of {' or '.join(names)}."])

    def _picture(self) -> QImage:
        """The viewport with its marks, but without the messages that float over it."""
        viewport = self._window.viewport
        image = viewport.canvas.grabFramebuffer().convertToFormat(QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(viewport.devicePixelRatioF())
        with QPainter(image) as painter:
            viewport.hud.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
        return image

    def copy_screenshot(self) -> None:
        QApplication.clipboard().setImage(self._picture())
        self._window.status.showMessage("Copied the picture", 4000)

    def save_screenshot(self) -> None:
        window, image = self._window, self._picture()
        if path := choose_target(window, "Save a screenshot", window.files.suggested("-view", ".png"), PICTURES):
            try:
                suffix, data = suffix_of(path, (*PICTURES, ".jpeg")), QBuffer()
                refuse_to_replace(path, self._session.document.inputs)
                QImageWriter(data, suffix[1:].encode()).write(image)
                write_atomically(path, bytes(data.data().data()))
            except OkError as error:
                return window.banners.say("file", [str(error)], error=True)
            window.status.showMessage(f"Saved {printable(path.name)}", 4000)

    def copy_paths(self) -> None:
        nodes = self._session.selection.tolist()
        self._copy("\n".join(map(self._session.queue.paths.of, nodes)), counted(len(nodes), "path"))

    def copy_rows(self, view: OutlineView) -> None:
        """The selected rows, or else all, with tabs between the columns."""
        model = view.outline
        chosen = model.rows[model.selected[model.rows]]
        entries = (chosen if len(chosen) else model.rows).tolist()
        rows = [
            [_as_text_cell(printable(model.text(entry, at))) for at in range(len(model.HEADERS))]
            for entry in entries[:COPIED_ROWS]
        ]
        table = [model.HEADERS] * (len(model.HEADERS) > 1) + [tuple(row) for row in rows]
        first = "the first " * (len(entries) > len(rows))
        self._copy("\n".join(map("\t".join, table)), first + counted(len(rows), "row"))
