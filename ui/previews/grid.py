"""A scrolling grid of tiles. Only those on the screen cost anything, however many there are."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from okeditor.core.data.arrays import Array
from okeditor.ui.theme import theme

PADDING = 4
Key, Modifier = Qt.Key, Qt.KeyboardModifier


class TileGrid(QAbstractScrollArea):
    """Tiles are known by their index. Each has a picture, and two lines of text under it.

    Like the tables, it never changes the selection itself: `chosen` asks the owner for one, with the newest tile last.
    `paint_tile` gets a tile's index and the box of its picture, and `tooltip` returns HTML.
    """

    chosen = Signal(object)
    activated = Signal(int)
    painted = Signal()
    zoomed = Signal(int)  # By how many steps the user wants the tiles larger.

    def __init__(self, paint_tile: Callable[[QPainter, int, QRect], None], tooltip: Callable[[int], str]) -> None:
        super().__init__()
        self._paint_tile, self._tooltip = paint_tile, tooltip
        self.selected: Array = np.empty(0, bool)
        self.current = self._anchor = -1  # The tile that has the keyboard's focus, and where a range starts.
        self.picture_size = QSize(120, 90)
        self.empty_text = ""
        self._columns = 1
        self._wheel = 0
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    @property
    def count(self) -> int:
        return len(self.selected)

    def set_count(self, count: int) -> None:
        self.selected, self.current, self._anchor = np.zeros(count, bool), -1, -1
        self._lay_out()

    def show_selected(self, selected: Array, current: int, keep_anchor: bool) -> None:
        self.selected = selected
        if current >= 0 and not keep_anchor:
            self.current = self._anchor = current
        self.viewport().update()

    # Layout

    def set_picture_width(self, width: int) -> None:
        self._lay_out(QSize(width, width * 3 // 4))

    @property
    def _row_height(self) -> int:
        return self.picture_size.height() + 2 * self.fontMetrics().height() + 2 * PADDING

    def _lay_out(self, picture_size: QSize | None = None) -> None:
        """Keeps the first tile in view at the top, if the tiles flow into other rows."""
        bar, before = self.verticalScrollBar(), (self._columns, self._row_height)
        first = round(bar.value() / self._row_height) * self._columns
        self.picture_size = picture_size or self.picture_size
        self._columns = max(self.viewport().width() // (self.picture_size.width() + 2 * PADDING), 1)
        bar.setRange(0, max(-(-self.count // self._columns) * self._row_height - self.viewport().height(), 0))
        bar.setPageStep(self.viewport().height())
        bar.setSingleStep(self._row_height // 3)  # A notch of the wheel is three steps.
        if before != (self._columns, self._row_height):
            bar.setValue(first // self._columns * self._row_height)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def cell(self, at: int) -> QRect:
        row, column = divmod(at, self._columns)
        width = self.picture_size.width() + 2 * PADDING
        top = row * self._row_height - self.verticalScrollBar().value()
        return QRect(column * (self.viewport().width() // self._columns), top, width, self._row_height)

    def picture_box(self, at: int) -> QRect:
        return QRect(self.cell(at).topLeft() + QPoint(PADDING, PADDING), self.picture_size)

    def in_view(self) -> range:
        top = self.verticalScrollBar().value()
        first, last = top // self._row_height, (top + self.viewport().height() - 1) // self._row_height
        return range(first * self._columns, min((last + 1) * self._columns, self.count))

    def tile_at(self, point: QPoint) -> int:
        return next((at for at in self.in_view() if self.cell(at).contains(point)), -1)

    def scroll_to(self, at: int) -> None:
        bar, top = self.verticalScrollBar(), at // self._columns * self._row_height
        bar.setValue(min(max(bar.value(), top + self._row_height - self.viewport().height()), top))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, whole = theme(), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(whole, QColor(colors.base))
            for at in self.in_view():
                cell, box = self.cell(at), self.picture_box(at)
                if self.selected[at]:
                    painter.fillRect(cell.adjusted(1, 1, -1, -1), QColor(colors.selection))
                self._paint_tile(painter, at, box)
                if self.selected[at]:
                    painter.setPen(QPen(QColor(colors.accent), 2))
                    painter.drawRect(box)
                if self.hasFocus() and at == self.current:
                    painter.setPen(QColor(colors.muted))
                    painter.drawRect(cell.adjusted(0, 0, -1, -1))
            if not self.count:
                painter.setPen(QColor(colors.muted))
                painter.drawText(whole, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty_text)
        self.painted.emit()

    # The mouse and the keys

    def _choose(self, at: int, modifiers: Qt.KeyboardModifier) -> None:
        chosen = np.array([at])
        if modifiers & Modifier.ShiftModifier and self._anchor >= 0:
            step = 1 if at >= self._anchor else -1
            chosen = np.arange(self._anchor, at + step, step)
        else:
            self._anchor = at
            if modifiers & Modifier.ControlModifier:
                others = np.flatnonzero(self.selected)
                chosen = others[others != at] if self.selected[at] else np.append(others, at)
        self.current = at
        self.chosen.emit(chosen)
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """It never scrolls, or the second click of a double click could land on another tile."""
        if (at := self.tile_at(event.position().toPoint())) < 0:
            self.chosen.emit(np.empty(0, np.int64))
        elif event.button() == Qt.MouseButton.LeftButton or not self.selected[at]:
            self._choose(at, event.modifiers())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers():
            self.mousePressEvent(event)
        elif (at := self.tile_at(event.position().toPoint())) >= 0:
            self.activated.emit(at)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Modifier.ControlModifier:
            return super().wheelEvent(event)
        self._wheel += event.angleDelta().y()  # A touchpad sends fractions of a notch.
        if notches := int(self._wheel / 120):
            self._wheel -= notches * 120
            self.zoomed.emit(notches)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, page = Key(event.key()), max(self.viewport().height() // self._row_height, 1) * self._columns
        steps = {
            Key.Key_Left: -1, Key.Key_Right: 1, Key.Key_Up: -self._columns, Key.Key_Down: self._columns,
            Key.Key_PageUp: -page, Key.Key_PageDown: page, Key.Key_Home: -self.count, Key.Key_End: self.count,
        }  # fmt: skip
        if key in (Key.Key_Plus, Key.Key_Equal, Key.Key_Minus):
            self.zoomed.emit(-1 if key == Key.Key_Minus else 1)
        elif key in steps and self.count:
            # With no current tile, any key but End starts at the first.
            wanted = self.current + steps[key] if self.current >= 0 or key == Key.Key_End else 0
            self._choose(min(max(wanted, 0), self.count - 1), event.modifiers() & Modifier.ShiftModifier)
            self.scroll_to(self.current)
        elif key in (Key.Key_Return, Key.Key_Enter) and self.current >= 0:
            self.activated.emit(self.current)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.chosen.emit(np.arange(self.count)[::-1])
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (at := self.tile_at(event.pos())) >= 0:
            QToolTip.showText(event.globalPos(), self._tooltip(at), self.viewport(), self.cell(at))
            return True
        return super().viewportEvent(event)
