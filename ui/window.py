"""The scene window. It puts the workspace, the panels and the actions together."""

from PySide6.QtGui import QCloseEvent

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import printable
from okeditor.core.engines.registry import engine_named
from okeditor.ui.actions import SEPARATOR
from okeditor.ui.base_window import BaseWindow
from okeditor.ui.commands.context_menus import ContextMenus
from okeditor.ui.commands.editing import Editing
from okeditor.ui.commands.sharing import Sharing
from okeditor.ui.commands.table import menu_bar
from okeditor.ui.comparing.panel import ChangesPanel
from okeditor.ui.dialogs.help import SCENE_GESTURES_AND_MARKS
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.materials.repainting import TextureWatcher
from okeditor.ui.panel_table import PANELS
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.engine_box import EngineBox
from okeditor.ui.panels.registry import Panels
from okeditor.ui.panels.status import StatusBar
from okeditor.ui.panels.tab_bar import TabBar
from okeditor.ui.panels.time_bar import TimeBar
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.previews.contact_sheet import ContactSheet
from okeditor.ui.previews.hover import HoverThumbnails
from okeditor.ui.theme import icon
from okeditor.ui.widgets.basic import column, label, set_items, widget_with
from okeditor.ui.workspace import Workspace

REMEMBERED_DISPLAY = ("grid", "bounds", "smooth")


class MainWindow(BaseWindow):
    GESTURES_AND_MARKS = SCENE_GESTURES_AND_MARKS
    AFTER_AN_ERROR = "Unsaved edits also have a recovery copy, which the next start offers back."

    def __init__(self, guest: bool = False) -> None:
        super().__init__(guest)
        self.workspace = workspace = Workspace(self, self.settings)
        self.context, self.viewport, self.banners = workspace.context, workspace.viewport, workspace.banners
        self.editing, self.sharing = Editing(workspace), Sharing(workspace)
        self.panels = Panels(self, PANELS, workspace, workspace.panels_rearranged)
        self.time_bar, self.status = TimeBar(self.context, workspace.playback), StatusBar(workspace)
        self.viewport.put_below(self.time_bar)
        self.viewport.float_on_top(workspace.banners)
        self.tab_bar = TabBar(workspace)
        middle = column(self.tab_bar, self.viewport, grow=self.viewport)
        middle.setSpacing(0)
        self.setCentralWidget(widget_with(middle))
        self.setStatusBar(self.status)
        self.add_menus(menu_bar(self))
        self.context_menus = ContextMenus(workspace, self.panels, self.registry, self.editing, self.sharing)
        self.panels.of(DrawsPanel).add_buttons(self.registry.qactions)
        self.hover = HoverThumbnails(self.panels.of(TreePanel), workspace)
        self.texture_watcher = TextureWatcher(workspace)
        self._fill_toolbar()
        self._connect()
        self._restore()

    def _fill_toolbar(self) -> None:
        bar, context, registry = self.add_toolbar(self.status.wrong), self.context, self.registry
        registry.add_to(bar, "file.open", "file.save", "edit.undo", "edit.redo", SEPARATOR)
        self.scenes = self.add_box(bar, "Scene", "A file can hold several scenes, of which one is drawn.", 14)
        self.scenes.activated.connect(lambda index: context.edit(lambda: context.document.set_scene(index)))
        self.engines = EngineBox(self.workspace)
        for widget in (label(" Engine "), self.engines):
            bar.addWidget(widget)
        self.modes = self.add_modes(bar, list(Mode))
        for group in (
            ("tool.select", "tool.move", "tool.rotate", "tool.scale", "tool.local", "tool.snap"),
            ("view.frame_selection", "view.next_camera", "view.grid"),
            ("play.toggle", "play.step", "play.frame", "play.reset"),
        ):
            registry.add_to(bar, SEPARATOR, *group)

    def _connect(self) -> None:
        workspace, context, banners = self.workspace, self.context, self.workspace.banners
        for signal in (
            context.selection.changed, context.display_changed, context.history_changed, context.settled,
            context.camera.engine_changed, workspace.diagnosis.chosen_changed, workspace.files.changed,
            workspace.playback.changed, self.panels.of(DrawsPanel).timeline.playing_changed,
            self.panels.of(ChangesPanel).comparison.changed,
        ):  # fmt: skip
            signal.connect(self._refresh)
        context.refused.connect(lambda text: banners.say("edit", [text[:1].upper() + text[1:]], error=True))
        context.noted.connect(lambda notes: banners.say("edit", [printable(note) for note in notes]))
        context.history_changed.connect(lambda: banners.dismiss("edit"))
        context.listener_failed.connect(self._show_listener_error)
        workspace.background.failed.connect(lambda text: banners.say("background", [text], error=True))
        tree = self.panels.of(TreePanel).view
        tree.chosen.connect(lambda entries: self.editing.end_series())
        tree.dragged.connect(self.tab_bar.follow_drag)
        tree.dropped_outside.connect(self.tab_bar.drop)
        self.panels.of(Inspector).sheet_wanted.connect(self._show_children_in_sheet)
        self.status.findings_wanted.connect(lambda: self.panels.show("findings"))
        workspace.files.handed_over.connect(self.handed_over)
        context.camera.engine_changed.connect(self._list_passes)
        self._list_passes()

    def _show_children_in_sheet(self) -> None:
        self.panels.show("sheet")
        self.panels.of(ContactSheet).show_children(self.context.selection.current)

    def _show_listener_error(self, traceback: str) -> None:
        frames = [line.strip() for line in traceback.splitlines() if line.startswith("  File ")]
        headline = "The render listener raised, so this is the scene's own order."
        lines = [headline, *traceback.splitlines()[-1:], *frames[-1:]] if traceback else []
        self.workspace.banners.say("listener", list(map(printable, lines)), error=True)

    def _refresh(self) -> None:
        document, registry = self.context.document, self.registry
        steps, done = document.history.steps, document.history.done
        registry.refresh()
        registry.qactions["play.toggle"].setIcon(icon("pause" if self.workspace.playback.playing else "play"))
        self.name_next_steps(steps[done - 1].name if done else "", steps[done].name if done < len(steps) else "")
        self.show_title(self.workspace.files.names.title, document.dirty)
        names = [printable(scene.name) or f"Scene {at}" for at, scene in enumerate(document.scenes)]
        set_items(self.scenes, names, document.current_scene_index)
        self.modes.setCurrentIndex(list(Mode).index(self.context.display.mode))

    def _list_passes(self) -> None:
        menu = self.registry.qmenus["solo"]
        menu.clear()
        self.registry.add_to(
            menu, *(f"solo.{each.name}" for each in engine_named(self.context.camera.view.engine).passes)
        )

    def open_file(self, path: str) -> None:
        self.workspace.files.open(path)

    def open_dropped(self, paths: list[str]) -> None:
        self.workspace.files.open_dropped(paths)

    def save_as(self) -> None:
        self.workspace.files.saving.save_as()

    def write_recovery_copy(self) -> None:
        self.workspace.autosave.write()

    def follow_theme(self) -> None:
        super().follow_theme()
        self.viewport.canvas.follow_size()
        self.panels.of(Inspector).refresh()
        self.panels.of(ContactSheet).refresh()

    def _restore(self) -> None:
        self.restore_layout()
        self.context.set_display(**{name: self.settings.value(name, True, bool) for name in REMEMBERED_DISPLAY})
        self._refresh()
        self.viewport.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.workspace.files.may_close_all():
            return event.ignore()
        for name in REMEMBERED_DISPLAY:
            self.settings.setValue(name, getattr(self.context.display, name))
        self.save_layout()
        self.panels.of(ChangesPanel).comparison.stop()
        self.workspace.close()
        self.closed.emit()
