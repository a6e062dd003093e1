"""A button that shows a name from a file, shortened to its room."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QPushButton, QSizePolicy, QStyle, QStyleOptionButton

from okeditor.core.data.text import printable
from okeditor.ui.widgets.basic import menu_text
from okeditor.ui.widgets.elided import LONGEST

PADDING = 5


class NameButton(QPushButton):
    def __init__(self, accessible_name: str, clicked: Callable[[], object], has_arrow: bool = False) -> None:
        super().__init__()
        self._has_arrow = has_arrow
        self.name, self._is_faint = "", False
        self.setAccessibleName(accessible_name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: clicked())

    def show_name(self, name: str, is_faint: bool = False) -> None:
        """A faint text stands in for a name, as "none" does."""
        self.name, self._is_faint = printable(name[-LONGEST:]), is_faint
        self.setText(menu_text(self.name))
        self.update()

    def sizeHint(self) -> QSize:
        """Is the same with and without an icon, which arrives late."""
        return QSize(60, self.fontMetrics().height() + 10)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionButton())
        room, left = (
            self.rect().adjusted(PADDING, 0, -PADDING, 0),
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
        )
        if self._has_arrow:
            option.features |= QStyleOptionButton.ButtonFeature.HasMenu  # type: ignore[attr-defined, unused-ignore]
            room.adjust(0, 0, -room.height() // 2, 0)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
            if not self.icon().isNull():
                self.icon().paint(painter, QRect(room.topLeft(), QSize(self.iconSize().width(), room.height())), left)
                room.adjust(self.iconSize().width() + PADDING, 0, 0, 0)
            role = QPalette.ColorRole.PlaceholderText if self._is_faint else QPalette.ColorRole.ButtonText
            painter.setPen(self.palette().color(role))
            painter.drawText(
                room, left, self.fontMetrics().elidedText(self.name, Qt.TextElideMode.ElideMiddle, room.width())
            )
