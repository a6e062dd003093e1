"""Asks which web page, game or program to attach to."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QTabWidget,
    QWidget,
)

from okeditor.core.sources import Program, is_page
from okeditor.ui.widgets.basic import IconButton, column, label, row, set_items, timer, widget_with

ABOUT_PAGES = (
    "The page opens in Chrome or Chromium, in a fresh profile, and needs no change. "
    "Play to the spot that looks wrong, and press F9 to capture a frame."
)
ABOUT_GAMES = "An Okinawa game is listed here while it runs, if it calls okeditor::loop in place of OkCore::loop."
ABOUT_COMMANDS = (
    "Starts an Okinawa game, or on Linux any OpenGL program, in okeditor's working folder. "
    "It runs on when you close the window."
)
NO_PAGE = "A page is a URL that starts with http:// or https://, or an .html file."
PAGE, GAME, COMMAND = range(3)


class AttachDialog(QDialog):
    last_page = last_command = ""  # They are kept only while okeditor runs, since either can hold a secret.

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.page = _field("Page", self.last_page, "http://localhost:5173, or an .html file")
        self.canvas = _field("Canvas", "", "the largest; or a CSS selector, or a number from 0")
        self.command = _field("Command", self.last_command, "./game --level 2")
        self.games, self.tabs, self.hint = QComboBox(), QTabWidget(), label(role="hint", wrap=True)
        self.games.setAccessibleName("Game")
        self.games.setPlaceholderText("No game is running")
        self._processes: list[int] = []
        choose_page = IconButton("folder-open-outline", "Choose an HTML file", self._browse_pages)
        choose_program = IconButton("folder-open-outline", "Choose a program", self._browse_programs)
        for title, about, rows in (
            ("Web page", ABOUT_PAGES, {"Page": row(self.page, choose_page), "Canvas": row(self.canvas)}),
            ("Running game", ABOUT_GAMES, {"Game": row(self.games)}),
            ("Command", ABOUT_COMMANDS, {"Command": row(self.command, choose_program)}),
        ):
            form = QFormLayout()
            for name, fields in rows.items():
                form.addRow(name, fields)
            self.tabs.addTab(widget_with(column(label(about, wrap=True), form, None, margin=10)), title)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.attach = buttons.addButton("Attach", QDialogButtonBox.ButtonRole.AcceptRole)
        self.attach.setDefault(True)
        self.setLayout(column(self.tabs, self.hint, buttons, margin=10))
        self.setWindowTitle("Attach")
        self.setMinimumWidth(560)
        for signal in (self.page.textChanged, self.command.textChanged, self.tabs.currentChanged):
            signal.connect(self._check)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        timer(self, 1000, self._list_games, repeat=True).start()
        self._list_games()
        self.tabs.setCurrentIndex(GAME if self._processes else COMMAND if self.last_command else PAGE)
        (self.page, self.games, self.command)[self.tabs.currentIndex()].setFocus()

    @property
    def source(self) -> str | Program | None:
        """What the open tab says, if that is whole."""
        if self.tabs.currentIndex() == PAGE:
            return page if is_page(page := self.page.text().strip()) else None
        if self.tabs.currentIndex() == GAME:
            return Program(game=str(self._processes[self.games.currentIndex()])) if self._processes else None
        with suppress(ValueError):  # A quote is still open.
            # A backslash is a part of a Windows path, and no escape.
            words = shlex.split(self.command.text().replace("\\", "\\\\") if os.name == "nt" else self.command.text())
            return Program((os.path.expanduser(words[0]), *words[1:])) if words else None
        return None

    def _list_games(self) -> None:
        from okeditor.core.native.link import running_programs

        running, chosen = running_programs(), self._processes[self.games.currentIndex()] if self._processes else 0
        if (processes := [each.process for each in running]) != self._processes:
            self._processes = processes
            set_items(
                self.games, [each.label for each in running], processes.index(chosen) if chosen in processes else 0
            )
        self._check()

    def _check(self) -> None:
        self.attach.setEnabled(self.source is not None)
        self.hint.setText(
            NO_PAGE if self.tabs.currentIndex() == PAGE and self.page.text().strip() and not self.source else ""
        )

    def _browse_pages(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a page", str(Path.cwd()), "Pages (*.html *.htm)")[0]:
            self.page.setText(path)

    def _browse_programs(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a program", str(Path.cwd()))[0]:
            self.command.setText(shlex.quote(path))


def _field(name: str, text: str, placeholder: str) -> QLineEdit:
    field = QLineEdit(text)
    field.setAccessibleName(name)
    field.setPlaceholderText(placeholder)
    field.selectAll()
    return field


def ask_what_to_attach_to(parent: QWidget, attach: Callable[[str | Program, str], object]) -> None:
    """Calls `attach` with the page or the program, and with the choice of canvas, which may be empty."""
    dialog = AttachDialog(parent)
    if dialog.exec() and (source := dialog.source) is not None:
        AttachDialog.last_page, AttachDialog.last_command = dialog.page.text().strip(), dialog.command.text()
        attach(source, dialog.canvas.text().strip())
    dialog.deleteLater()
