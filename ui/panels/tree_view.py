"""The tree's rows, with renaming in place."""

from PySide6.QtCore import QEvent, QObject, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit

from okeditor.ui.panels.tree_model import TreeModel
from okeditor.ui.widgets.draggable_tree import DraggableTree


class TreeView(DraggableTree):
    renamed = Signal(str)

    def __init__(self, model: TreeModel) -> None:
        super().__init__(model, "Scene tree")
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
