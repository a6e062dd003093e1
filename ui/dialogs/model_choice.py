"""Asks which of the models in a zip to open."""

from pathlib import Path

from PySide6.QtCore import QSortFilterProxyModel, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QLineEdit, QListView, QVBoxLayout, QWidget

from okeditor.core.data.text import printable


class ModelChoice(QDialog):
    def __init__(self, window: QWidget, archive: Path, names: list[str]) -> None:
        super().__init__(window)
        self.setWindowTitle("Choose a model")
        self.resize(460, 380)
        self._archive, self._names = archive, names
        question = QLabel(f"{printable(archive.name)} holds {len(names):,} models.")
        question.setWordWrap(True)
        question.setTextFormat(Qt.TextFormat.PlainText)
        self._matches = QSortFilterProxyModel(self)
        self._matches.setSourceModel(QStringListModel([printable(name) for name in names], self))
        self._matches.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.search = QLineEdit()
        self.search.setPlaceholderText("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._filter)
        self.list = QListView()
        self.list.setUniformItemSizes(True)
        self.list.setSpacing(2)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setModel(self._matches)
        self.list.doubleClicked.connect(self.accept)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._open = buttons.button(QDialogButtonBox.StandardButton.Open)
        layout = QVBoxLayout(self)
        for widget in (question, self.search, self.list, buttons):
            layout.addWidget(widget)
        self._filter("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows move through the list while the search field has the focus."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and not self.list.hasFocus():
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _filter(self, text: str) -> None:
        self._matches.setFilterFixedString(text)
        self.list.setCurrentIndex(self._matches.index(0, 0))
        self._open.setEnabled(self._matches.rowCount() > 0)

    def chosen(self) -> Path | None:
        """Shows the dialog, and returns the path to load, or None if it was cancelled."""
        try:
            row = self._matches.mapToSource(self.list.currentIndex()).row() if self.exec() else -1
            return self._archive / self._names[row] if row >= 0 else None
        finally:
            self.deleteLater()
