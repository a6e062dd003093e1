"""The tree's rows, with renaming in place and dragging to reparent or reorder."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QLineEdit

from okeditor.ui.panels.tree_model import TreeModel
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import timer
from okeditor.ui.widgets.tree_table import TreeTableView

HOVERS_TO_UNFOLD = 10


class Drop(NamedTuple):
    """Says where a drag would land: in an entry (side 0), before it (-1) or after it (1).

    Entry -1 means the very end.
    """

    entry: int
    side: int


class TreeView(TreeTableView):
    dropped = Signal(object, bool)
    renamed = Signal(str)

    def __init__(self, model: TreeModel) -> None:
        super().__init__(model, "Scene tree", is_tree=True)
        self._pressed: QPoint | None = None
        self._narrow_on_release = False
        self._drop: Drop | None = None
        self._cursor, self._hovers = QPoint(), 0
        self._hover = timer(self, 70, self._hovering, repeat=True)
        self.editor = QLineEdit(self.viewport())
        self.editor.setAccessibleName("New name")
        self.editor.hide()
        self.editor.installEventFilter(self)
        self.editor.editingFinished.connect(lambda: self.end_rename(True))

    def start_rename(self, entry: int, name: str) -> None:
        row = self.table.row_of(entry)
        self.scrollTo(self.table.index(row, 0))
        box = self.arrow_rect(row) if row >= 0 else QRect(0, 0, 1, 24)
        self.editor.setGeometry(box.right(), box.top(), self.viewport().width() - box.right(), box.height())
        self.editor.setText(name)
        self.editor.selectAll()
        self.editor.show()
        self.editor.setFocus()

    def end_rename(self, keep: bool) -> None:
        if self.editor.isVisible():
            changed = keep and self.editor.isModified()
            self.editor.setModified(False)
            self.editor.hide()
            self.setFocus()
            if changed:
                self.renamed.emit(self.editor.text())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self.editor:
            return super().eventFilter(watched, event)
        if event.type() == QEvent.Type.FocusOut:
            self.end_rename(True)
        keys = (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in keys:
            self.end_rename(event.key() != Qt.Key.Key_Escape)
            return True
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        entry = self.entry_at(point)
        can_drag = event.button() == Qt.MouseButton.LeftButton and entry >= 0 and not self.on_arrow(point)
        self._pressed = point if can_drag else None
        # A press on one of several selected rows may be the start of dragging them all.
        self._narrow_on_release = can_drag and not event.modifiers() and bool(self.table.selected[entry])
        if not self._narrow_on_release:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor = event.position().toPoint()
        if self._pressed and (
            self._drop or (self._cursor - self._pressed).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._hover.start()
            self.viewport().setCursor(Qt.CursorShape.DragMoveCursor)
            self._update_drop()

    def _update_drop(self) -> None:
        row = self.rowAt(max(self._cursor.y(), 0))
        share = (self._cursor.y() - self.rowViewportPosition(row)) / max(self.rowHeight(row), 1)
        drop = Drop(int(self.table.rows[row]), (share > 0.75) - (share < 0.25)) if row >= 0 else Drop(-1, 1)
        if drop != self._drop:
            self._drop, self._hovers = drop, 0
            self.viewport().update()

    def _hovering(self) -> None:
        """Scrolls while a drag is near an edge, and unfolds a row that it rests on."""
        y, bar = self._cursor.y(), self.verticalScrollBar()
        bar.setValue(bar.value() + (y > self.viewport().height() - 14) - (y < 14))
        self._update_drop()
        self._hovers += 1
        if self._drop and self._drop.side == 0 and self._hovers == HOVERS_TO_UNFOLD:
            self.fold(self._drop.entry, True)

    def _end_drag(self) -> None:
        self._pressed = self._drop = None
        self._hover.stop()
        self.viewport().unsetCursor()
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drop, pressed = self._drop, self._pressed
        self._end_drag()
        if drop and self.viewport().rect().contains(event.position().toPoint()):
            if drop.entry < 0 or drop.side or not self.table.selected[drop.entry]:
                self.dropped.emit(drop, not event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        elif pressed and not drop and self._narrow_on_release and self.entry_at(pressed) >= 0:
            self.choose(self.entry_at(pressed), event.modifiers())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._drop:
            self._end_drag()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._drop is None or not len(self.table.rows):
            return
        entry, side = self._drop
        box = self.arrow_rect(self.table.row_of(entry) if entry >= 0 else len(self.table.rows) - 1)
        box.setRight(self.viewport().width() - 2)
        with QPainter(self.viewport()) as painter:
            painter.setPen(QPen(QColor(theme().accent), 2))
            if side:
                y = box.top() if side < 0 else box.bottom()
                painter.drawLine(box.left() if entry >= 0 else 0, y, box.right(), y)
            else:
                painter.drawRoundedRect(box.adjusted(0, 1, 0, -1), 3, 3)
