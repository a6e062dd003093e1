"""The row of tabs over the viewport. It is there while several documents are open."""

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QTabBar

from okeditor.core.data.text import printable
from okeditor.core.document.clipboard import Clip
from okeditor.ui.files.tabs import Tab
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import IconButton, menu_text, tip
from okeditor.ui.workspace import Workspace

LONGEST_TITLE_PIXELS = 260
CLOSE_SIDE = QTabBar.ButtonPosition.RightSide


class TabBar(QTabBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._files, self._tabs, self._context = workspace.files, workspace.files.tabs, workspace.context
        self._drop_target: Tab | None = None
        self.setAccessibleName("Documents")
        self.setStyleSheet("QTabBar::tab { padding-right: 2px; margin-right: 6px; }")
        self.setAutoHide(True)
        self.setMovable(True)
        self.setExpanding(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.currentChanged.connect(lambda index: self._files.switch_to(self._tabs.all[index]))
        self.tabMoved.connect(self._tabs.move)
        for signal in (self._files.changed, self._context.history_changed):
            signal.connect(self._list)
        self._list()

    def _list(self) -> None:
        tabs = self._tabs.all
        with QSignalBlocker(self):
            while self.count() > len(tabs):
                self.removeTab(self.count() - 1)
            while self.count() < len(tabs):
                self.setTabButton(self.addTab(""), CLOSE_SIDE, self._close_button())
            for index, (tab, title) in enumerate(zip(tabs, self._files.names.titles, strict=True)):
                short = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, LONGEST_TITLE_PIXELS)
                self.setTabText(index, menu_text(f"{short}*" if tab.document.dirty else short))
                self.setTabToolTip(index, tip(printable(str(tab.document.path or title))))
            self.setCurrentIndex(tabs.index(self._tabs.current))

    def _close_button(self) -> IconButton:
        button = IconButton("close", "Close", lambda: self._close_at(button.geometry().center()))
        button.setFixedSize(18, 18)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return button

    def _close_at(self, point: QPoint) -> None:
        if (index := self.tabAt(point)) >= 0:
            self._files.close_tab(self._tabs.all[index])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.MiddleButton:
            self._close_at(event.position().toPoint())

    # Dragging objects from the tree

    def follow_drag(self, on_screen: QPoint | None) -> None:
        """Marks the tab under a drag of the tree's rows. None stands for the end of the drag."""
        index = self.tabAt(self.mapFromGlobal(on_screen)) if on_screen is not None and self.isVisible() else -1
        self._drop_target = self._tabs.all[index] if index not in (-1, self.currentIndex()) else None
        self.update()

    def drop(self, on_screen: QPoint) -> None:
        """Copies the selection to the document of the tab at that point, and shows it there."""
        self.follow_drag(on_screen)
        target, context = self._drop_target, self._context
        self.follow_drag(None)
        if target and len(context.selection.nodes):
            clip = Clip(context.store, context.selection.nodes)
            self._files.switch_to(target)
            context.edit(lambda: context.document.paste(clip))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._drop_target:
            with QPainter(self) as painter:
                painter.setPen(QPen(QColor(theme().accent), 2))
                box = self.tabRect(self._tabs.all.index(self._drop_target))
                painter.drawRoundedRect(box.adjusted(1, 1, -1, -1), 3, 3)
