"""The main window. It puts the workspace, the panels and the actions together, and remembers the layout."""

from functools import partial

import platformdirs
from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QComboBox, QMainWindow

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import printable
from okeditor.core.engines.registry import engine_named
from okeditor.resources import FOLDER
from okeditor.ui.actions import SEPARATOR, ActionRegistry
from okeditor.ui.commands.context_menus import ContextMenus
from okeditor.ui.commands.editing import Editing
from okeditor.ui.commands.sharing import Sharing
from okeditor.ui.commands.table import menu_bar
from okeditor.ui.dialogs.help import show_help
from okeditor.ui.dialogs.palette import Palette
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.engine_box import EngineBox
from okeditor.ui.panels.registry import Panels
from okeditor.ui.panels.status import StatusBar
from okeditor.ui.panels.time_bar import TimeBar
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.theme import DARK, LIGHT, Theme, apply, icon, theme
from okeditor.ui.widgets.basic import action_button, label, menu_text, set_items, tip
from okeditor.ui.workspace import Workspace

REMEMBERED_DISPLAY = ("grid", "bounds", "smooth")


class MainWindow(QMainWindow):
    """A `guest` window runs inside somebody else's application, and leaves that application's style alone.

    Under a style sheet a palette does not reach child widgets, so they keep the host's. A guest therefore takes the
    theme that matches the host, and offers no other.
    """

    closed = Signal()

    def __init__(self, guest: bool = False) -> None:
        super().__init__()
        self.guest = guest
        self.settings = QSettings(
            str(platformdirs.user_config_path("okeditor") / "window.ini"), QSettings.Format.IniFormat, self
        )
        host_is_light = QApplication.palette().window().color().lightness() >= 128
        is_light = host_is_light if guest else self.settings.value("theme") == LIGHT.name
        self._apply_theme(LIGHT if is_light else DARK)
        self.workspace = workspace = Workspace(self, self.settings)
        self.context, self.viewport = workspace.context, workspace.viewport
        self.editing, self.sharing = Editing(workspace), Sharing(workspace)
        self.setDockOptions(self.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        self.panels = Panels(workspace)
        self.time_bar, self.status = TimeBar(self.context, workspace.playback), StatusBar(workspace)
        self.viewport.put_below(self.time_bar)
        self.viewport.float_on_top(workspace.banners)
        self.setCentralWidget(self.viewport)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
        self.setAcceptDrops(True)
        self.registry = ActionRegistry(self, menu_bar(self))
        self.command_palette = Palette(self, self.registry)
        self.context_menus = ContextMenus(workspace, self.panels, self.registry, self.editing, self.sharing)
        self.panels.of(DrawsPanel).add_buttons(self.registry.qactions)
        self._add_toolbar()
        self._connect()
        self._restore()

    def _add_toolbar(self) -> None:
        bar, context, registry = self.addToolBar("Tools"), self.context, self.registry
        bar.setObjectName("Tools")
        bar.setMovable(False)
        bar.setIconSize(bar.iconSize().boundedTo(self.status.wrong.iconSize() * 1.25))

        def add_box(name: str, explanation: str) -> QComboBox:
            box = QComboBox()
            box.setAccessibleName(name)
            box.setToolTip(tip(explanation))
            bar.addWidget(label(f" {name} "))
            bar.addWidget(box)
            return box

        registry.add_to(bar, "file.open", "file.save", "edit.undo", "edit.redo", SEPARATOR)
        self.scenes = add_box("Scene", "A file can hold several scenes, of which one is drawn.")
        self.scenes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.scenes.setMinimumContentsLength(14)
        self.scenes.activated.connect(lambda index: context.edit(lambda: context.document.set_scene(index)))
        self.engines = EngineBox(self.workspace)
        for widget in (label(" Engine "), self.engines):
            bar.addWidget(widget)
        self.modes = add_box("Mode", "What the viewport shows.")
        modes = [registry.table[f"mode.{mode}"] for mode in Mode]
        for index, action in enumerate(modes):
            self.modes.addItem(action.text)
            self.modes.setItemData(index, tip(action.tip), Qt.ItemDataRole.ToolTipRole)
        self.modes.activated.connect(lambda index: modes[index].run())
        registry.qactions["debug.compare"].setIconText("Compare")
        bar.addWidget(action_button(registry.qactions["debug.compare"], show_text=True))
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
        ):  # fmt: skip
            signal.connect(self._refresh)
        context.refused.connect(lambda text: banners.say("edit", [text[:1].upper() + text[1:]], error=True))
        context.noted.connect(lambda notes: banners.say("edit", [printable(note) for note in notes]))
        context.history_changed.connect(lambda: banners.dismiss("edit"))
        context.listener_failed.connect(self._show_listener_error)
        workspace.background.failed.connect(lambda text: banners.say("background", [text], error=True))
        self.panels.of(TreePanel).view.chosen.connect(lambda entries: self.editing.end_series())
        self.status.findings_wanted.connect(lambda: self.panels.show("findings"))
        self.registry.qmenus["file.recent"].aboutToShow.connect(self._list_recent)
        context.camera.engine_changed.connect(self._list_passes)
        self._list_passes()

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
        for action_id, next_step in (("edit.undo", steps[:done][-1:]), ("edit.redo", steps[done:][:1])):
            words = [registry.table[action_id].text, *(step.name[:50] for step in next_step)]
            registry.qactions[action_id].setText(menu_text(printable(" ".join(words))))
        # Qt turns "[*]" into the mark for unsaved edits, and a doubled one into itself.
        self.setWindowTitle(f"{self.workspace.files.names.title.replace('[*]', '[*][*]')}[*] - okeditor")
        self.setWindowModified(document.dirty)
        names = [printable(scene.name) or f"Scene {at}" for at, scene in enumerate(document.scenes)]
        set_items(self.scenes, names, document.current_scene_index)
        self.modes.setCurrentIndex(list(Mode).index(self.context.display.mode))

    def _list_recent(self) -> None:
        menu, files = self.registry.qmenus["file.recent"], self.workspace.files
        menu.clear()
        for path in files.names.recent:
            menu.addAction(menu_text(printable(path)), partial(files.open, path))
        if menu.isEmpty():
            menu.addAction("No files yet").setEnabled(False)

    def _list_passes(self) -> None:
        menu = self.registry.qmenus["solo"]
        menu.clear()
        self.registry.add_to(
            menu, *(f"solo.{each.name}" for each in engine_named(self.context.camera.view.engine).passes)
        )

    def show_palette(self) -> None:
        self.command_palette.open()

    def show_help(self) -> None:
        show_help(self, self.registry.table.values())

    def _apply_theme(self, chosen: Theme) -> None:
        application = QApplication.instance()
        apply(chosen, application if isinstance(application, QApplication) and not self.guest else self)

    def set_theme(self, chosen: Theme) -> None:
        self._apply_theme(chosen)
        self.registry.show_icons()
        self.viewport.canvas.follow_size()
        self.panels.of(Inspector).refresh()

    def _restore(self) -> None:
        room = self.screen().availableSize()
        self.resize(min(room.width(), 1440), min(room.height() - 30, 900))
        self.panels.reset_layout()
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(saved := self.settings.value(key), QByteArray):
                restore(saved)
        self.context.set_display(**{name: self.settings.value(name, True, bool) for name in REMEMBERED_DISPLAY})
        self._refresh()
        self.viewport.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.workspace.files.saving.may_discard():
            return event.ignore()
        self.settings.setValue("geometry", self.saveGeometry())
        self.settings.setValue("layout", self.saveState())
        if not self.guest:
            self.settings.setValue("theme", theme().name)
        for name in REMEMBERED_DISPLAY:
            self.settings.setValue(name, getattr(self.context.display, name))
        self.settings.sync()
        self.workspace.close()
        self.closed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.workspace.files.open_dropped([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])
