"""The main window: puts the panels together and remembers where they were."""

import platformdirs
from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QComboBox, QDockWidget, QMainWindow, QMenu, QMessageBox, QTabWidget, QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import printable
from okeditor.core.frame.engines import ENGINES
from okeditor.resources import FOLDER
from okeditor.ui.commands.context_menus import ContextMenus
from okeditor.ui.commands.editing import Editing
from okeditor.ui.commands.menus import Menus
from okeditor.ui.commands.sharing import Sharing
from okeditor.ui.commands.table import commands
from okeditor.ui.dialogs.faults import versions
from okeditor.ui.dialogs.help import show_help
from okeditor.ui.dialogs.palette import Palette
from okeditor.ui.files.autosave import Autosave
from okeditor.ui.files.opening import Files
from okeditor.ui.glossary import TERMS, explain_choices, explain_labels
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.panels.console import Console
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.findings import FindingsPanel
from okeditor.ui.panels.history import HistoryPanel
from okeditor.ui.panels.motion import MotionPanel
from okeditor.ui.panels.pixel import PixelPanel
from okeditor.ui.panels.stats import StatsPanel
from okeditor.ui.panels.status import StatusBar
from okeditor.ui.panels.time_bar import TimeBar
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.state.playback import Playback
from okeditor.ui.state.recording import Recording
from okeditor.ui.state.session import Session
from okeditor.ui.theme import DARK, LIGHT, Theme, apply, icon, theme
from okeditor.ui.viewport.viewport import Viewport
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import action_button, label, menu_text, on_screen, timer, tip

Area = Qt.DockWidgetArea
REMEMBERED = ("grid", "bounds", "smooth")


class MainWindow(QMainWindow):
    """With `guest`, the application is somebody else's, and its look is left alone.

    Under a style sheet a palette does not reach child widgets, so theirs is the host's. A guest therefore takes the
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
        self.session = session = Session(self)
        self.diagnosis = diagnosis = Diagnosis(session)
        self.banners, self.viewport = Banners(), Viewport(session, diagnosis)
        self.files = Files(self, session, self.banners, self.settings)
        self.autosave, self.editing = Autosave(session, self.files, self.banners), Editing(self, session)
        self.tree, self.inspector = TreePanel(session, diagnosis), Inspector(session, diagnosis)
        self.findings, self.draws, self.pixel = (
            FindingsPanel(session, diagnosis),
            DrawsPanel(session),
            PixelPanel(session),
        )
        self.history, self.console = HistoryPanel(session), Console(session, self.settings)
        self.playback = Playback(session)
        self.recording, self.time_bar = Recording(session, self.playback), TimeBar(session, self.playback)
        self.motion, self.stats = MotionPanel(session, self.recording), StatsPanel(session, self.viewport.canvas)
        self.viewport.put_below(self.time_bar)
        self.status = StatusBar(session, diagnosis, self.viewport.canvas, self.files)
        self.viewport.float_on_top(self.banners)
        self.setCentralWidget(self.viewport)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
        self.setAcceptDrops(True)
        panels = {
            "Scene": self.tree, "Inspector": self.inspector, "Findings": self.findings, "Draws": self.draws,
            "Pixel": self.pixel, "History": self.history, "Console": self.console, "Stats": self.stats,
            "Motion": self.motion,
        }  # fmt: skip
        self.setDockOptions(self.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        self._rearranged = timer(self, 0, self._follow_docks)
        self.docks = {name: self._dock(name, panel) for name, panel in panels.items()}
        self.sharing = Sharing(self)
        self.commands = commands(self)
        self.menus = Menus(self, self.commands)
        self.finder: Palette = Palette(self, self.commands, self.menus.actions)
        self.context_menus = ContextMenus(self)
        self._add_menus()
        self._add_toolbar()
        explain_labels(self.inspector)
        self._connect()
        self._restore()

    def _dock(self, name: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(name, self)
        dock.setObjectName(name)
        dock.setWidget(panel)
        for signal in (dock.dockLocationChanged, dock.topLevelChanged, dock.visibilityChanged):
            signal.connect(lambda: self._rearranged.start())
        return dock

    def _follow_docks(self) -> None:
        self.draws.refresh()
        self.pixel.refresh()
        self.stats.sample()
        self._mark_pixel()
        # A tab names its panel already, and can be dragged like a title bar.
        for dock in self.docks.values():
            tabbed = dock.parent() is self and any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            if tabbed != (dock.titleBarWidget() is not None):
                dock.setTitleBarWidget(QWidget() if tabbed else None)  # type: ignore[arg-type]

    def _add_menus(self) -> None:
        menus = self.menus
        self.recent = QMenu("Open recent", self)
        self.recent.aboutToShow.connect(self._list_recent)
        menus.menus["File"].insertMenu(menus.actions["Open the demo scene"], self.recent)
        transport = menus.listed("Previous draw", "Play the draws", "Next draw", "Show the whole frame")
        self.draws.add_buttons(transport, menus.actions["Freeze"])

    def _add_toolbar(self) -> None:
        bar, session, listed = self.addToolBar("Tools"), self.session, self.menus.listed
        bar.setObjectName("Tools")
        bar.setMovable(False)
        bar.setIconSize(bar.iconSize().boundedTo(self.status.wrong.iconSize() * 1.25))
        self.scenes, self.engines, self.modes = QComboBox(), QComboBox(), QComboBox()
        self.engines.addItems([engine.title for engine in ENGINES.values()])
        self.engines.activated.connect(lambda index: session.set_engine(list(ENGINES)[index]))
        self.scenes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.scenes.setMinimumContentsLength(14)
        self.scenes.activated.connect(lambda index: session.edit(lambda: session.document.set_scene(index)))
        self.modes.addItems([mode.capitalize() for mode in Mode])
        self.modes.activated.connect(lambda index: session.show(mode=list(Mode)[index], wipe=None))
        bar.addActions(listed("Open…", "Save", "Undo", "Redo", ""))
        for name, box in (("Scene", self.scenes), ("Engine", self.engines), ("Mode", self.modes)):
            box.setAccessibleName(name)
            box.setToolTip(tip(TERMS[name] if box is not self.modes else "What the viewport pictures."))
            explain_choices(box)
            bar.addWidget(label(f" {name} "))
            bar.addWidget(box)
        self.menus.actions["Compare with the exact frame"].setIconText("Compare")
        bar.addWidget(action_button(self.menus.actions["Compare with the exact frame"], show_text=True))
        bar.addActions(listed("", "Select", "Move", "Rotate", "Scale", "Local axes", "Snap"))
        bar.addActions(listed("", "Frame the selection", "Look through the next camera", "Grid"))
        bar.addActions(listed("", "Play or pause", "One step", "One frame", "Reset"))

    def _connect(self) -> None:
        session = self.session
        for signal in (
            session.selection_changed, session.display_changed, session.history_changed, session.settled,
            session.engine_changed, self.diagnosis.chosen_changed,
            self.files.changed, self.draws.timeline.playing_changed, self.playback.changed,
        ):  # fmt: skip
            signal.connect(self._refresh)
        session.refused.connect(lambda text: self.banners.say("edit", [text[:1].upper() + text[1:]], error=True))
        session.noted.connect(lambda notes: self.banners.say("edit", [printable(note) for note in notes]))
        session.history_changed.connect(lambda: self.banners.dismiss("edit"))
        session.background.failed.connect(lambda text: self.banners.say("background", [text], error=True))
        session.listener_failed.connect(self._tell_of_listener)
        session.pulsed.connect(self.draws.refresh)
        self.tree.view.chosen.connect(lambda entries: self.editing.end_row())
        self.status.findings_wanted.connect(lambda: self.show_panel("Findings"))
        self.viewport.pixel_clicked.connect(self.pixel.inspect)
        self.pixel.moved.connect(self._mark_pixel)
        session.scene_changed.connect(self._mark_pixel)

    def _tell_of_listener(self, error: str) -> None:
        frames = [line.strip() for line in error.splitlines() if line.startswith("  File ")]
        lines = [
            "The render listener raised, so this is the scene's own order.",
            *error.splitlines()[-1:],
            *frames[-1:],
        ]
        self.banners.say("listener", list(map(printable, lines)) if error else [], error=True)

    def _mark_pixel(self) -> None:
        self.viewport.hud.pixel = self.pixel.pixel if on_screen(self.pixel) else None
        self.viewport.hud.update()

    def _refresh(self) -> None:
        document, history = self.session.document, self.session.document.history
        self.menus.refresh()
        self.menus.actions["Play or pause"].setIcon(icon("pause" if self.playback.playing else "play"))
        for verb, steps in (("Undo", history.steps[: history.done][-1:]), ("Redo", history.steps[history.done :][:1])):
            self.menus.actions[verb].setText(
                menu_text(printable(" ".join([verb, *(step.name[:50] for step in steps)])))
            )
        self.setWindowTitle(f"{self.files.title.replace('[*]', '[*][*]')}[*] - okeditor")
        self.setWindowModified(document.dirty)
        names = [printable(scene.name) or f"Scene {at}" for at, scene in enumerate(document.scenes)]
        if names != [self.scenes.itemText(at) for at in range(self.scenes.count())]:
            self.scenes.clear()
            self.scenes.addItems(names)
        self.scenes.setCurrentIndex(document.current_scene_index)
        self.engines.setCurrentIndex(list(ENGINES).index(self.session.view.engine))
        self.modes.setCurrentIndex(list(Mode).index(self.session.display.mode))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self.files.recent:
            self.recent.addAction(menu_text(printable(path))).triggered.connect(
                lambda checked=False, path=path: self.files.open(path)
            )
        if not self.files.recent:
            self.recent.addAction("No files yet").setEnabled(False)

    # Commands that are the window's own

    def show_panel(self, name: str) -> None:
        self.docks[name].show()
        self.docks[name].raise_()
        if panel := self.docks[name].widget():
            panel.setFocus()

    def find_objects(self) -> None:
        self.show_panel("Scene")
        self.tree.search.setFocus()
        self.tree.search.selectAll()

    def rename(self) -> None:
        self.show_panel("Scene")
        self.tree.rename()

    def next_camera(self) -> None:
        """The selected camera first."""
        session, position = self.session, self.session.queue.traversal.position
        cameras = sorted(
            (node for node in session.store.data.lenses if position[node] >= 0), key=lambda node: int(position[node])
        )
        if session.camera in cameras:
            session.look_through(cameras[(cameras.index(session.camera) + 1) % len(cameras)])
        elif cameras:
            session.look_through(session.current if session.current in cameras else cameras[0])

    def show_help(self) -> None:
        show_help(self, self.commands)

    def show_about(self) -> None:
        QMessageBox.about(self, "okeditor", f"A scene inspector, editor and draw-order debugger.\n\n{versions()}")

    def _apply_theme(self, chosen: Theme) -> None:
        application = QApplication.instance()
        apply(chosen, application if isinstance(application, QApplication) and not self.guest else self)

    def set_theme(self, chosen: Theme) -> None:
        self._apply_theme(chosen)
        self.menus.show_icons()
        self.viewport.canvas.follow_size()
        self.inspector.refresh()

    # Layout

    def reset_layout(self) -> None:
        docks = self.docks
        self.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        groups = {
            Area.LeftDockWidgetArea: ("Scene", "History"),
            Area.RightDockWidgetArea: ("Inspector",),
            Area.BottomDockWidgetArea: ("Findings", "Draws", "Pixel", "Motion", "Stats", "Console"),
        }
        for area, names in groups.items():
            for name in names:
                docks[name].setFloating(False)
                self.addDockWidget(area, docks[name])
                docks[name].show()
                if name != names[0]:
                    self.tabifyDockWidget(docks[names[0]], docks[name])
            docks[names[0]].raise_()
        self.resizeDocks([docks["Scene"], docks["Inspector"]], [270, 320], Qt.Orientation.Horizontal)
        self.resizeDocks([docks["Findings"]], [max(self.height() * 2 // 7, 190)], Qt.Orientation.Vertical)

    def _restore(self) -> None:
        room = self.screen().availableSize()
        self.resize(min(room.width(), 1440), min(room.height() - 30, 900))
        self.reset_layout()
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(saved := self.settings.value(key), QByteArray):
                restore(saved)
        self.session.show(**{name: self.settings.value(name, "true") in ("true", True) for name in REMEMBERED})
        self._refresh()
        self.viewport.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.saving.may_discard():
            return event.ignore()
        remembered = {name: getattr(self.session.display, name) for name in REMEMBERED}
        for key, value in {
            "geometry": self.saveGeometry(),
            "layout": self.saveState(),
            **({} if self.guest else {"theme": theme().name}),
            **remembered,
        }.items():
            self.settings.setValue(key, value)
        self.settings.sync()
        self.playback.play(False)
        self.files.close()
        self.autosave.close()
        self.session.close()
        self.closed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open_dropped([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])
