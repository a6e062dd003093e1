"""Asks which web page to attach to."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from okeditor.core.sources import is_page
from okeditor.ui.widgets.basic import IconButton, column, label, row

EXPLANATION = (
    "The page opens in Chrome or Chromium, in a fresh profile, and needs no change. "
    "Play to the spot that looks wrong, and press F9 to capture a frame."
)
NO_PAGE = "A page is a URL that starts with http:// or https://, or an .html file."


class AttachDialog(QDialog):
    last_page = ""  # It is kept only while okeditor runs, since an address can hold a secret.

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.page, self.canvas, self.hint = QLineEdit(self.last_page), QLineEdit(), label(role="hint", wrap=True)
        self.page.setAccessibleName("Page")
        self.page.setPlaceholderText("http://localhost:5173, or an .html file")
        self.page.selectAll()
        self.canvas.setAccessibleName("Canvas")
        self.canvas.setPlaceholderText("the largest; or a CSS selector, or a number from 0")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.attach = buttons.addButton("Attach", QDialogButtonBox.ButtonRole.AcceptRole)
        self.attach.setDefault(True)
        form = QFormLayout()
        form.addRow("Page", row(self.page, IconButton("folder-open-outline", "Choose an HTML file", self._browse)))
        form.addRow("Canvas", self.canvas)
        self.setLayout(column(label(EXPLANATION, wrap=True), form, self.hint, None, buttons, margin=10))
        self.setWindowTitle("Attach to a web page")
        self.setMinimumWidth(560)
        self.page.setFocus()
        self.page.textChanged.connect(self._check)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._check()

    def _check(self) -> None:
        page = self.page.text().strip()
        self.attach.setEnabled(is_page(page))
        self.hint.setText(NO_PAGE if page and not is_page(page) else "")

    def _browse(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a page", str(Path.cwd()), "Pages (*.html *.htm)")[0]:
            self.page.setText(path)


def ask_for_page(parent: QWidget, attach: Callable[[str, str], object]) -> None:
    """Calls `attach` with the page, and with the choice of canvas, which may be empty."""
    dialog = AttachDialog(parent)
    if dialog.exec() and is_page(page := dialog.page.text().strip()):
        AttachDialog.last_page = page
        attach(page, dialog.canvas.text().strip())
    dialog.deleteLater()
