"""The capture window. It shows captured frames, and takes new ones from a page or a game that it is attached to."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent

from okeditor.core.analysis.mode_names import SURFACE_MODES, Mode
from okeditor.core.sources import Program
from okeditor.core.web.live import Box
from okeditor.ui.actions import SEPARATOR
from okeditor.ui.base_window import BaseWindow
from okeditor.ui.capture.captures import CapturesPanel
from okeditor.ui.capture.draws import CallsPanel
from okeditor.ui.capture.findings import RemediesPanel
from okeditor.ui.capture.history import ChangesPanel
from okeditor.ui.capture.inspector import CaptureInspector
from okeditor.ui.capture.page_messages import PageMessages
from okeditor.ui.capture.pixel import CapturedPixelPanel
from okeditor.ui.capture.status import CaptureStatusBar
from okeditor.ui.capture.table import GESTURES_AND_MARKS, PANELS, menu_bar
from okeditor.ui.capture.tree import OutlinePanel
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.commands import shared
from okeditor.ui.commands.context_menus import MenusOfWidgets, folding, scrubbing
from okeditor.ui.files.file_types import worth_opening
from okeditor.ui.panels.registry import Panels
from okeditor.ui.widgets.basic import action_button, add_checkable, set_items, to_qimage

MODES: list[Mode] = [each for each in Mode if each not in (Mode.WIREFRAME, *SURFACE_MODES)]
# Chromium's window cannot be narrower than the first. It gets the second as its share of a screen.
BROWSER_WIDTH, BROWSER_SHARE = 520, 0.38
LEAST_WIDTH, TITLE_HEIGHT = 1000, 30  # Of our own window, when it makes room.
VIEW = ("view.frame_selection", "view.hide", "view.show_all")
MOVES = ("edit.promote", "edit.reparent", "edit.draw_earlier", "edit.draw_later")


class CaptureWindow(BaseWindow):
    LAYOUT_PREFIX = "capture/"
    GESTURES_AND_MARKS = GESTURES_AND_MARKS
    AFTER_AN_ERROR = "Unsaved captures also have a recovery copy, which the next capture window offers back."

    def __init__(self, guest: bool = False) -> None:
        super().__init__(guest)
        self.workspace = workspace = CaptureWorkspace(self, self.settings)
        self.context, self.viewport, self.banners = workspace.context, workspace.viewport, workspace.banners
        self.panels = Panels(self, PANELS, workspace, workspace.panels_rearranged)
        self.status = CaptureStatusBar(workspace)
        self.setCentralWidget(self.viewport)
        self.setStatusBar(self.status)
        self.add_menus(menu_bar(self))
        self.panels.of(CallsPanel).add_buttons(self.registry.qactions)
        page = self.context.attachment
        self._messages = PageMessages(workspace, lambda: self.attach(page.source, page.canvas))
        self._fill_toolbar()
        self._add_context_menus()
        self._connect()
        self.restore_layout()
        self._refresh()
        self.viewport.setFocus()

    def _fill_toolbar(self) -> None:
        bar, context, registry = self.add_toolbar(self.status.wrong), self.context, self.registry
        registry.add_to(bar, "file.open", "file.save", "edit.undo", "edit.redo", SEPARATOR)
        for action_id, text in (("file.attach", "Attach"), ("capture.take", "Capture")):
            registry.qactions[action_id].setIconText(text)
            bar.addWidget(action_button(registry.qactions[action_id], show_text=True))
        bar.addSeparator()
        self.captures = self.add_box(bar, "Frame", "Which of the captures is shown.", 10)
        self.captures.activated.connect(lambda index: context.show(context.captures.entries[index]))
        self.targets = self.add_box(
            bar, "Target", "Which picture of the frame: the one on screen, or one offscreen.", 8
        )
        self.targets.textActivated.connect(context.set_target)
        self.modes = self.add_modes(bar, MODES)
        registry.add_to(bar, SEPARATOR, "view.frame_selection", "view.frame_all")

    def _add_context_menus(self) -> None:
        menus = self.context_menus = MenusOfWidgets(self, self.registry, self.workspace.outputs)
        of, add, copy = self.panels.of, menus.add, menus.copy
        tree, draws, findings = of(OutlinePanel).view, of(CallsPanel).view, of(RemediesPanel).view
        pixel, captures, inspector = of(CapturedPixelPanel).view, of(CapturesPanel), of(CaptureInspector)
        add(tree, *VIEW, SEPARATOR, *MOVES, SEPARATOR, *folding(tree), "edit.copy_path")
        add(self.viewport, *VIEW, "view.frame_all", "view.actual_size", SEPARATOR, "file.save_screenshot")
        for pictures in (inspector.preview, inspector.thumbnails):
            add(pictures, "edit.select_parent", *VIEW, SEPARATOR, "edit.copy_path")
        add(draws, *scrubbing(draws), SEPARATOR, *VIEW, SEPARATOR, *folding(draws), copy(draws))
        add(findings, "debug.try_fix", "debug.copy_fix", SEPARATOR, *VIEW, SEPARATOR, copy(findings))
        add(pixel, *VIEW, SEPARATOR, "edit.copy_path", copy(pixel))
        add(captures, "file.save_as", "file.export_report", "capture.remove", SEPARATOR, copy(captures))
        add(of(ChangesPanel).view, "edit.undo", "edit.redo", "edit.copy_changes")

    def _connect(self) -> None:
        workspace, context = self.workspace, self.context
        for signal in (
            context.report_changed, context.display_changed, context.selection_changed, context.tree_changed,
            context.captures.changed, context.attachment.changed, workspace.files.changed,
            self.panels.of(CallsPanel).timeline.playing_changed, self.panels.of(RemediesPanel).remedies_changed,
        ):  # fmt: skip
            signal.connect(self._refresh)
        self.registry.qmenus["solo"].aboutToShow.connect(self._list_passes)
        workspace.files.handed_over.connect(self.handed_over)
        context.attachment.scene_taken.connect(lambda document: self.handed_over.emit(document, ""))
        workspace.background.failed.connect(lambda text: self.banners.say("background", [text], error=True))
        self.status.findings_wanted.connect(partial(self.panels.show, "findings"))

    def _list_passes(self) -> None:
        menu, context = self.registry.qmenus["solo"], self.context
        menu.clear()
        for name in context.passes:
            solo = shared.solo_action(context, name)
            add_checkable(menu, solo.text, context.display.solo == name, solo.run)
        if menu.isEmpty():
            menu.addAction("No passes yet").setEnabled(False)

    def _refresh(self) -> None:
        context, entry, page = self.context, self.context.current, self.context.attachment
        entries, targets = context.captures.entries, entry.capture.targets if entry else []
        self.registry.refresh()
        self.status.refresh()
        self.name_next_steps(*(steps[-1].title if steps else "" for steps in (page.state.steps, page.state.undone)))
        names = [entry.name if entry else "", page.name if page.is_open else ""]
        self.show_title(" - ".join(filter(None, names)) or "No capture", bool(context.captures.unsaved))
        set_items(self.captures, [each.name for each in entries], entries.index(entry) if entry in entries else -1)
        set_items(self.targets, targets, targets.index(context.target) if entry else -1)
        self.modes.setCurrentIndex(MODES.index(context.display.mode))
        for box in (self.captures, self.targets, self.modes):
            box.setEnabled(entry is not None)
        if entry or context.captures.loading:
            self.viewport.empty_text = ""
        elif page.is_open and page.state.is_drawing and not page.state.awaits_frame:
            where = " here" if page.noun == "program" else f", in the {page.noun} or here"
            self.viewport.empty_text = f"Play to the spot that looks wrong, and press F9{where}."
        else:
            self.viewport.empty_text = page.status or "Attach to a page or a game, or open a capture."
        self.viewport.update()

    # Pages and files

    def attach(self, source: str | Program, canvas: str = "") -> None:
        self.context.attachment.open(source, canvas, self._make_room() if isinstance(source, str) else None)

    def _make_room(self) -> Box | None:
        """Returns a place for the browser beside the window, which moves aside if it has to."""
        screen, own = self.screen().availableGeometry(), self.frameGeometry()
        left, right, top = own.left() - screen.left(), screen.right() - own.right(), own.top()
        is_placed = own != self.geometry()  # A window that has only just opened has no frame yet, and no known place.
        if self.isFullScreen():
            return None
        if is_placed and max(left, right) >= BROWSER_WIDTH:
            x, width = (screen.left(), left) if left >= right else (own.right() + 1, right)
        else:
            x, width = screen.left(), max(round(screen.width() * BROWSER_SHARE), BROWSER_WIDTH)
            top = top if is_placed else screen.top() + max((screen.height() - own.height()) // 2, TITLE_HEIGHT)
            # On a small screen the two overlap a little.
            own_width = min(max(screen.width() - width, LEAST_WIDTH), screen.width())
            self.showNormal()
            self.resize(own_width - (own.width() - self.width()), self.height())
            self.move(screen.right() + 1 - own_width, top)
        return x, top, width, min(own.height(), width)

    def open_file(self, path: str) -> None:
        self.workspace.files.open(path)

    def open_dropped(self, paths: list[str]) -> None:
        for path in worth_opening(paths):
            self.open_file(path)

    def save_as(self) -> None:
        self.workspace.files.save_as()

    def save_screenshot(self) -> None:
        workspace, entry = self.workspace, self.context.current
        if entry and workspace.picture.image is not None:
            suggested = workspace.files.suggested(entry, ".png")
            workspace.outputs.save_image(to_qimage(workspace.picture.image), suggested, filter(None, [entry.path]))

    def copy_screenshot(self) -> None:
        if self.workspace.picture.image is not None:
            self.workspace.outputs.copy_image(to_qimage(self.workspace.picture.image))

    # Events

    def follow_theme(self) -> None:
        super().follow_theme()
        self.panels.of(CaptureInspector).refresh()
        self.panels.of(RemediesPanel).show_offers()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.context.display.until is not None:
            self.panels.of(CallsPanel).timeline.stop()
        else:
            self.context.choose(None)
            self.context.select([])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.workspace.files.may_close(self.close):
            return event.ignore()
        self.save_layout()
        self.panels.of(CallsPanel).timeline.play(False)
        self.workspace.close()
        self.closed.emit()
