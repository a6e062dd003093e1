"""Titled pictures in a grid."""

import math

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.data.arrays import Array
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import to_qimage

GAP = 6


class Gallery(QWidget):
    """Emits `chosen` with a picture's index when it is clicked, or when its number from 1 is pressed.

    Without `columns` it takes as many as make the pictures largest, and centres them. A title may have several lines.
    """

    chosen = Signal(int)

    def __init__(self, columns: int | None = None) -> None:
        super().__init__()
        self._columns = columns
        self.titles: list[str] = []
        self.images: list[QImage] = []

    def show_images(self, pictures: list[tuple[str, Array]]) -> None:
        self.titles, self.images = [title for title, _ in pictures], [to_qimage(pixels) for _, pixels in pictures]
        self.setAccessibleName(", ".join(self.titles))
        self.update()

    def _title_height(self) -> int:
        return (1 + max(title.count("\n") for title in self.titles)) * self.fontMetrics().height() + 2

    def _size_in(self, columns: int, at: int) -> QSize:
        rows = math.ceil(len(self.images) / columns)
        room = (self.width() + GAP) // columns - GAP, (self.height() + GAP) // rows - GAP - self._title_height()
        return self.images[at].size().scaled(*room, Qt.AspectRatioMode.KeepAspectRatio)

    def box(self, at: int) -> QRect:
        columns = self._columns or max(range(1, len(self.images) + 1), key=lambda each: self._size_in(each, 0).width())
        line, size, (row, column) = self._title_height(), self._size_in(columns, at), divmod(at, columns)
        left = 0 if self._columns else (self.width() + GAP - columns * (size.width() + GAP)) // 2
        return QRect(QPoint(left + column * (size.width() + GAP), row * (size.height() + GAP + line) + line), size)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().text))
            for at, (title, image) in enumerate(zip(self.titles, self.images, strict=True)):
                box = self.box(at)
                size, keep = box.size() * self.devicePixelRatioF(), Qt.AspectRatioMode.IgnoreAspectRatio
                # Only shrinking is smoothed. An enlarged picture keeps square pixels, since single ones matter here.
                shrunk = (
                    image.scaled(size, keep, Qt.TransformationMode.SmoothTransformation)
                    if image.width() > size.width()
                    else image
                )
                painter.drawImage(box, shrunk)
                for above, line in enumerate(reversed(title.splitlines())):
                    painter.drawText(box.left(), box.top() - 5 - above * self.fontMetrics().height(), line)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for at in range(len(self.images)):
            if self.box(at).contains(event.position().toPoint()):
                return self.chosen.emit(at)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if 0 <= (at := event.key() - Qt.Key.Key_1) < len(self.images):
            self.chosen.emit(at)
        else:
            event.ignore()
