"""What the scene window and the capture window have in common: the theme, the layout, the palette and opening files."""

from functools import partial
from typing import ClassVar

import platformdirs
from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QComboBox, QMainWindow, QToolBar

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.text import printable
from okeditor.resources import FOLDER
from okeditor.ui.actions import ActionRegistry, Menu
from okeditor.ui.dialogs.help import Topics, show_help
from okeditor.ui.dialogs.palette import Palette
from okeditor.ui.files.names import RecentFiles
from okeditor.ui.panels.registry import Panels
from okeditor.ui.theme import DARK, LIGHT, Theme, apply_colors, apply_style_sheet
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import IconButton, action_button, label, menu_text, tip


class BaseWindow(QMainWindow):
    """A `guest` window runs inside somebody else's application, and leaves that application's style alone.

    Under a style sheet a palette does not reach child widgets, so they keep the host's. A guest therefore takes the
    theme that matches the host, and offers no other.

    `handed_over` gives what is for the other kind of window: a file, a document, a Program, or a page and its canvas.
    """

    closed = Signal()
    handed_over = Signal(object, str)
    LAYOUT_PREFIX: ClassVar[str] = ""  # Each kind of window remembers a layout of its own.
    GESTURES_AND_MARKS: ClassVar[Topics]
    AFTER_AN_ERROR: ClassVar[str]  # What has become of the user's work.
    banners: Banners
    panels: Panels

    def __init__(self, guest: bool) -> None:
        super().__init__()
        self.guest = guest
        self.settings = QSettings(
            str(platformdirs.user_config_path("okeditor") / "window.ini"), QSettings.Format.IniFormat, self
        )
        host_is_light = QApplication.palette().window().color().lightness() >= 128
        is_light = host_is_light if guest else self.settings.value("theme") == LIGHT.name
        apply_colors(LIGHT if is_light else DARK, self._themed)
        self.setDockOptions(self.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        self.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
        self.setAcceptDrops(True)

    # What each kind of window does in its own way

    def open_file(self, path: str) -> None:
        raise NotImplementedError

    def open_dropped(self, paths: list[str]) -> None:
        raise NotImplementedError

    def save_as(self) -> None:
        raise NotImplementedError

    def write_recovery_copy(self) -> None:
        """Is called after an unexpected error."""

    def follow_theme(self) -> None:
        self.registry.show_icons()

    # Menus and the toolbar

    def add_menus(self, menus: list[Menu]) -> None:
        self.registry = ActionRegistry(self, menus)
        self.command_palette = Palette(self, self.registry)
        self.registry.qmenus["file.recent"].aboutToShow.connect(self._list_recent)

    def add_toolbar(self, small_button: IconButton) -> QToolBar:
        bar = self.addToolBar("Tools")
        bar.setObjectName("Tools")
        bar.setMovable(False)
        bar.setIconSize(bar.iconSize().boundedTo(small_button.iconSize() * 1.25))
        return bar

    @staticmethod
    def add_box(bar: QToolBar, name: str, explanation: str, characters: int = 0) -> QComboBox:
        """With `characters`, the box has that width whatever it lists."""
        box = QComboBox()
        box.setAccessibleName(name)
        box.setToolTip(tip(explanation))
        if characters:
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(characters)
        bar.addWidget(label(f" {name} "))
        bar.addWidget(box)
        return box

    def add_modes(self, bar: QToolBar, offered: list[Mode]) -> QComboBox:
        """Adds the Mode box and the Compare button, and returns the box."""
        box, registry = self.add_box(bar, "Mode", "What the viewport shows."), self.registry
        modes = [registry.table[f"mode.{mode}"] for mode in offered]
        for index, action in enumerate(modes):
            box.addItem(action.text)
            box.setItemData(index, tip(action.tip), Qt.ItemDataRole.ToolTipRole)
        box.setMaxVisibleItems(len(modes))
        box.activated.connect(lambda index: modes[index].run())
        registry.qactions["debug.compare"].setIconText("Compare")
        bar.addWidget(action_button(registry.qactions["debug.compare"], show_text=True))
        return box

    def name_next_steps(self, to_undo: str, to_redo: str) -> None:
        for action_id, step in (("edit.undo", to_undo), ("edit.redo", to_redo)):
            text = f"{self.registry.table[action_id].text} {step[:50]}".strip()
            self.registry.qactions[action_id].setText(menu_text(printable(text)))

    def show_title(self, name: str, is_unsaved: bool) -> None:
        # Qt turns "[*]" into the mark for unsaved edits, and a doubled one into itself.
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] - okeditor")
        self.setWindowModified(is_unsaved)

    def _list_recent(self) -> None:
        menu = self.registry.qmenus["file.recent"]
        menu.clear()
        for path in RecentFiles(self.settings).recent:
            menu.addAction(menu_text(printable(path)), partial(self.open_file, path))
        if menu.isEmpty():
            menu.addAction("No files yet").setEnabled(False)

    def show_palette(self) -> None:
        self.command_palette.open()

    def show_help(self) -> None:
        show_help(self, self.GESTURES_AND_MARKS, self.registry.table.values())

    # The theme and the layout

    @property
    def _themed(self) -> "QApplication | BaseWindow":
        application = QApplication.instance()
        return application if isinstance(application, QApplication) and not self.guest else self

    def set_theme(self, chosen: Theme) -> None:
        """All windows have one theme, and so has the next that opens."""
        apply_colors(chosen, self._themed)
        apply_style_sheet(self._themed)
        if not self.guest:
            self.settings.setValue("theme", chosen.name)
        for each in QApplication.topLevelWidgets():
            if isinstance(each, BaseWindow) and (each is self or each.isVisible()):
                each.follow_theme()

    def restore_layout(self) -> None:
        """Comes last in building a window, since under a style sheet Qt restyles a widget whenever it is reparented."""
        apply_style_sheet(self._themed)
        room = self.screen().availableSize()
        self.resize(min(room.width(), 1440), min(room.height() - 30, 900))
        self.panels.reset_layout()
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(saved := self.settings.value(self.LAYOUT_PREFIX + key), QByteArray):
                restore(saved)

    def save_layout(self) -> None:
        self.settings.setValue(f"{self.LAYOUT_PREFIX}geometry", self.saveGeometry())
        self.settings.setValue(f"{self.LAYOUT_PREFIX}layout", self.saveState())
        self.settings.sync()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_dropped([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])
