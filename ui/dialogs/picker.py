"""A dialog for choosing one of many things by typing a part of its name."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QEvent, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QLineEdit, QListView, QWidget

from okeditor.core.data.text import printable
from okeditor.ui.widgets.basic import column, label

_ROOT = QModelIndex()
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class _Matches(QAbstractListModel):
    def __init__(self, names: Sequence[str], swatch: Callable[[int], QColor] | None) -> None:
        super().__init__()
        self._names, self._swatch = names, swatch
        self.found = list(range(len(names)))

    def search(self, text: str) -> None:
        self.beginResetModel()
        self.found = list(range(len(self._names)))
        for word in text.casefold().split():
            self.found = [at for at in self.found if word in self._names[at].casefold()]
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.found)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return printable(self._names[self.found[index.row()]][:200])
        if role == Qt.ItemDataRole.DecorationRole and self._swatch:
            return self._swatch(self.found[index.row()])
        return None


class Picker(QDialog):
    """`chosen` gets an index into `names`. The keys of the list work while the cursor is in the search field."""

    def __init__(
        self, parent: QWidget, title: str, question: str, names: Sequence[str], chosen: Callable[[int], object],
        swatch: Callable[[int], QColor] | None = None, current: int = 0,
    ) -> None:  # fmt: skip
        super().__init__(parent)
        self.setWindowTitle(title)
        self._matches, self._chosen = _Matches(names, swatch), chosen
        self.search, self.list = QLineEdit(), QListView()
        self.search.setPlaceholderText("Search")
        self.search.setAccessibleName("Search")
        self.search.installEventFilter(self)
        self.list.setAccessibleName(title)
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setModel(self._matches)
        self.list.setCurrentIndex(self._matches.index(current))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.setLayout(column(label(question, wrap=True), self.search, self.list, buttons, margin=8, grow=self.list))
        self.resize(380, 420)
        self.search.setFocus()
        self.search.textChanged.connect(self._search)
        self.list.doubleClicked.connect(self.accept)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)

    def _search(self, text: str) -> None:
        self._matches.search(text)
        self.list.setCurrentIndex(self._matches.index(0))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            QApplication.sendEvent(self.list, event)
            return True
        return False

    def accept(self) -> None:
        if (index := self.list.currentIndex()).isValid():
            super().accept()
            self._chosen(self._matches.found[index.row()])
