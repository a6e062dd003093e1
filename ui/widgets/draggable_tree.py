"""A tree whose rows can be dragged, to reparent or reorder them."""

from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication

from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import timer
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

HOVERS_TO_UNFOLD = 10


class Drop(NamedTuple):
    """Says where a drag would land: in an entry (side 0), before it (-1) or after it (1).

    Entry -1 means the very end.
    """

    entry: int
    side: int


class DraggableTree(TreeTableView):
    """`dragged` gives the cursor's place on the screen, and None at the end. `dropped_outside` gives it too."""

    dropped = Signal(object, bool)
    dragged = Signal(object)
    dropped_outside = Signal(QPoint)

    def __init__(self, model: TreeTableModel, name: str) -> None:
        super().__init__(model, name, is_tree=True)
        self.can_drag = True
        self._pressed: QPoint | None = None
        self._narrow_on_release = False
        self._drop: Drop | None = None
        self._cursor, self._hovers = QPoint(), 0
        self._hover = timer(self, 70, self._hovering, repeat=True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        entry = self.entry_at(point)
        can_drag = event.button() == Qt.MouseButton.LeftButton and entry >= 0 and not self.on_arrow(point)
        can_drag &= self.can_drag
        self._pressed = point if can_drag else None
        # A press on one of several selected rows may be the start of dragging them all.
        self._narrow_on_release = can_drag and not event.modifiers() and bool(self.table.selected[entry])
        if not self._narrow_on_release:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor = event.position().toPoint()
        if not self.can_drag:
            super().mouseMoveEvent(event)
        elif self._pressed and (
            self._drop or (self._cursor - self._pressed).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._hover.start()
            self.viewport().setCursor(Qt.CursorShape.DragMoveCursor)
            self._update_drop()
            self.dragged.emit(event.globalPosition().toPoint())

    def _update_drop(self) -> None:
        row = self.rowAt(max(self._cursor.y(), 0))
        share = (self._cursor.y() - self.rowViewportPosition(row)) / max(self.rowHeight(row), 1)
        drop = Drop(int(self.table.rows[row]), (share > 0.75) - (share < 0.25)) if row >= 0 else Drop(-1, 1)
        if drop != self._drop:
            self._drop, self._hovers = drop, 0
            self.viewport().update()

    def _hovering(self) -> None:
        """Scrolls while a drag is near an edge, and unfolds a row that it rests on."""
        if not 0 <= self._cursor.x() <= self.viewport().width():
            return
        y, bar = self._cursor.y(), self.verticalScrollBar()
        bar.setValue(bar.value() + (y > self.viewport().height() - 14) - (y < 14))
        self._update_drop()
        self._hovers += 1
        if self._drop and self._drop.side == 0 and self._hovers == HOVERS_TO_UNFOLD:
            self.fold(self._drop.entry, True)

    def end_drag(self) -> None:
        self._pressed = self._drop = None
        self._hover.stop()
        self.dragged.emit(None)
        self.viewport().unsetCursor()
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drop, pressed = self._drop, self._pressed
        self.end_drag()
        if drop and self.viewport().rect().contains(event.position().toPoint()):
            if drop.entry < 0 or drop.side or not self.table.selected[drop.entry]:
                self.dropped.emit(drop, not event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        elif drop:
            self.dropped_outside.emit(event.globalPosition().toPoint())
        elif pressed and self._narrow_on_release and self.entry_at(pressed) >= 0:
            self.choose(self.entry_at(pressed), event.modifiers())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._drop:
            self.end_drag()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._drop is None or not len(self.table.rows) or not 0 <= self._cursor.x() <= self.viewport().width():
            return
        entry, side = self._drop
        if (row := self.table.row_of(entry) if entry >= 0 else len(self.table.rows) - 1) < 0:
            return  # The row has been folded away under the cursor.
        box = self.arrow_rect(row)
        box.setRight(self.viewport().width() - 2)
        with QPainter(self.viewport()) as painter:
            painter.setPen(QPen(QColor(theme().accent), 2))
            if side:
                y = box.top() if side < 0 else box.bottom()
                painter.drawLine(box.left() if entry >= 0 else 0, y, box.right(), y)
            else:
                painter.drawRoundedRect(box.adjusted(0, 1, 0, -1), 3, 3)
