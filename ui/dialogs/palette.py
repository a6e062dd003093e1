"""The command palette, which finds a command by typing. It also lists every command with its keys."""

import re
from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QEvent, QObject, QRect, Qt
from PySide6.QtGui import QAction, QColor, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QWidget

from okeditor.ui.actions import Action, ActionRegistry
from okeditor.ui.keys import key_names
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import column, label
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def matching(commands: Iterable[Action], typed: str) -> list[Action]:
    """Returns the commands that have every typed word, best first.

    A match in the name ranks above one in the menu or the keys, and that above one in the tooltip.
    """
    words = typed.casefold().split()

    def rank(command: Action) -> int | None:
        name = command.text.casefold().removesuffix("…")
        labelled = f"{name} {command.menu} {command.keys}".casefold()
        tests = (
            name == " ".join(words),
            name.startswith(" ".join(words)),
            all(re.search(rf"\b{re.escape(word)}", name) for word in words),
            all(word in labelled for word in words),
            all(word in f"{labelled} {command.tip}".casefold() for word in words),
        )
        return tests.index(True) if any(tests) else None

    ranked = [(place, command) for command in commands if (place := rank(command)) is not None]
    return [command for _, command in sorted(ranked, key=lambda each: each[0])]


class _Matches(TreeTableModel):
    HEADERS = ("Command", "Menu", "Keys")

    def __init__(self, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._actions, self.commands = actions, list[Action]()

    def text(self, entry: int, column: int) -> str:
        command = self.commands[entry]
        return (command.text, command.menu.replace("/", " > "), "".join(key_names(command.keys)[:1]))[column]

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        command = self.commands[entry]
        action = self._actions[command.id]
        color = theme().text if action.isEnabled() and not column else theme().muted
        painter.setPen(QColor(color))
        if not column and (name := "check" if action.isChecked() else command.icon):
            paint_icon(painter, rect.left(), rect, name, color)
        return rect if column else rect.adjusted(22, 0, 0, 0)


class Palette(QFrame):
    def __init__(self, window: QWidget, registry: ActionRegistry) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self._window, self._commands, self._actions = window, registry.table.values(), registry.qactions
        self.search, self.model, self.hint = QLineEdit(), _Matches(self._actions), label(role="hint", wrap=True)
        self.search.setPlaceholderText("Type a command")
        self.search.setAccessibleName("Command to find")
        self.view = TreeTableView(self.model, "Commands")
        self.view.horizontalHeader().hide()
        self.view.set_widths(38, 16)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.empty_text = "No command matches."
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.setProperty("role", "popup")
        self.setLayout(column(self.search, self.view, self.hint, margin=6, grow=self.view))
        self.search.installEventFilter(self)
        self.view.viewport().installEventFilter(self)
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self._run)
        self.view.chosen.connect(lambda entries: self._choose(int(entries[0])) if len(entries) else None)

    def open(self) -> None:
        window = self._window
        self.resize(min(self.fontMetrics().horizontalAdvance("0") * 80, window.width()), min(420, window.height()))
        self.move(window.mapToGlobal(window.rect().center()).x() - self.width() // 2, window.geometry().top() + 60)
        self.search.clear()
        self._list()
        self.show()
        self.search.setFocus()

    def _list(self) -> None:
        self.model.commands = matching(self._commands, self.search.text())
        self.model.set_flat(len(self.model.commands))
        self.hint.clear()
        if self.model.commands:
            self._choose(0)

    def _choose(self, entry: int) -> None:
        self.view.show_selected(np.array([entry]), True)
        command = self.model.commands[entry]
        refusal = command.reason or f"Not available now. {command.tip}"
        self.hint.setText(command.tip if self._actions[command.id].isEnabled() else refusal)

    def _run(self) -> None:
        if self.model.commands and (action := self._actions[self.model.commands[self.view.entry].id]).isEnabled():
            self.hide()
            action.trigger()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and watched is self.search:
            return (
                event.type() == QEvent.Type.KeyPress
                and event.key() in MOVES
                and QApplication.sendEvent(self.view, event)
            )
        released = event.type() == QEvent.Type.MouseButtonRelease and watched is not self.search
        if released and isinstance(event, QMouseEvent) and self.view.entry_at(event.position().toPoint()) >= 0:
            self._run()
        return False
