"""Turns the table of commands into menus, and keeps their state true."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu

from okeditor.ui.commands.command import Command
from okeditor.ui.commands.keys import key_names, shortcuts
from okeditor.ui.glossary import COMMANDS
from okeditor.ui.theme import icon
from okeditor.ui.widgets.basic import tip


class Menus(QObject):
    """`menus["Edit/Tool"]` is a menu, and `actions["Undo"]` an action."""

    def __init__(self, window: QMainWindow, commands: list[Command]) -> None:
        super().__init__(window)
        self._window, self._commands = window, commands
        self.menus: dict[str, QMenu] = {}
        self.actions: dict[str, QAction] = {}
        for command in commands:
            assert command.text not in self.actions, f"two commands are called {command.text}"
            action = self.actions[command.text] = QAction(command.text, window)
            action.setShortcuts(shortcuts(command.keys))
            action.setCheckable(command.checked is not None)
            title = f"{command.text} ({key_names(command.keys)[0]})" if command.keys else command.text
            if command.text in COMMANDS or command.icon:
                action.setToolTip(tip(title, *filter(None, [COMMANDS.get(command.text)])))
            action.setIconVisibleInMenu(command.checked is None)
            action.triggered.connect(lambda checked=False, command=command: self._run(command))
            if command.gap:
                self._menu(command.menu).addSeparator()
            self._menu(command.menu).addAction(action)
        self.show_icons()

    def _menu(self, path: str) -> QMenu:
        if path not in self.menus:
            above, _, name = path.rpartition("/")
            self.menus[path] = QMenu(name if above else f"&{name}", self._window)
            self.menus[path].setToolTipsVisible(True)
            (self._menu(above) if above else self._window.menuBar()).addMenu(self.menus[path])
        return self.menus[path]

    def _run(self, command: Command) -> None:
        command.run()
        self.refresh()

    def show_icons(self) -> None:
        for command in self._commands:
            if command.icon:
                self.actions[command.text].setIcon(icon(command.icon))

    def refresh(self) -> None:
        for command in self._commands:
            if command.enabled:
                self.actions[command.text].setEnabled(bool(command.enabled()))
            if command.checked:
                self.actions[command.text].setChecked(bool(command.checked()))

    def listed(self, *names: str) -> list[QAction]:
        """With a separator for each empty name."""
        actions = [self.actions[name] if name else QAction(self) for name in names]
        for name, action in zip(names, actions, strict=True):
            action.setSeparator(not name)
        return actions
