"""The questions that the window asks before it goes on."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from okeditor.core.data.text import printable

Button = QMessageBox.StandardButton


def _box(window: QWidget, question: str, buttons: QMessageBox.StandardButton) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Question, "okeditor", "", buttons | Button.Cancel, window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    return box


def ask(window: QWidget, question: str, buttons: QMessageBox.StandardButton) -> int:
    box = _box(window, question, buttons)
    try:
        return box.exec()
    finally:
        box.deleteLater()


def may_run(window: QWidget, script: Path) -> bool:
    box = _box(window, f"Run the script {printable(str(script.absolute()))}?", Button.NoButton)
    box.setInformativeText(
        "A script is a program, and can do all that you can on this computer. Run it only if you trust it. "
        "It will run again whenever it changes."
    )
    run = box.addButton("Run", QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(Button.Cancel)
    box.exec()
    box.deleteLater()
    return box.clickedButton() is run


def choose_target(window: QWidget, title: str, suggested: Path, formats: dict[str, str]) -> Path | None:
    """Asks for a file to write. `formats` maps each suffix, including that of `suggested`, to its name."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in formats.items()}
    dialog = QFileDialog(window, title, str(suggested.with_suffix("")))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(filters))
    dialog.selectNameFilter(f"{formats[suggested.suffix]} (*{suggested.suffix})")
    dialog.setDefaultSuffix(suggested.suffix)
    if "." in suggested.stem:  # Qt would take the end of "town.v2" for a suffix, and add none.
        dialog.selectFile(suggested.name)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    try:
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    finally:
        dialog.deleteLater()
