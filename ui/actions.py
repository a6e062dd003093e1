"""Actions and menus as data, and the registry that makes Qt's objects from them. Both are looked up by id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from okeditor.ui.keys import key_names, shortcuts
from okeditor.ui.theme import icon
from okeditor.ui.widgets.basic import tip

SEPARATOR = None


@dataclass(frozen=True)
class Action:
    """One command. `enabled` and `checked` are asked whenever the window's state may have changed.

    So is `why_not`, in place of `enabled`: while it gives a reason, the action is greyed out and its tooltip says that.
    """

    id: str
    text: str
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""  # The name of a Material Design icon.
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    tip: str = ""
    why_not: Callable[[], str] | None = None
    menu: str = ""  # Such as "Edit/Tool". The registry fills it in.

    @property
    def reason(self) -> str:
        return self.why_not() if self.why_not else ""

    @property
    def tooltip(self) -> str:
        title = f"{self.text} ({key_names(self.keys)[0]})" if self.keys else self.text
        return tip(*filter(None, (title, self.tip, self.reason)))


@dataclass(frozen=True)
class Menu:
    id: str
    title: str
    entries: Sequence["Action | Menu | None"]


class ActionRegistry:
    """Builds a window's menu bar. `table`, `qactions` and `qmenus` are keyed by id, in the order of the menus."""

    def __init__(self, window: QMainWindow, menus: Sequence[Menu]) -> None:
        self._window = window
        self.table: dict[str, Action] = {}
        self.qactions: dict[str, QAction] = {}
        self.qmenus: dict[str, QMenu] = {}
        for menu in menus:
            window.menuBar().addMenu(self._add_menu(menu, f"&{menu.title}", menu.title))
        self.show_icons()

    def _add_menu(self, menu: Menu, title: str, path: str) -> QMenu:
        made = self.qmenus[menu.id] = QMenu(title, self._window)
        made.setToolTipsVisible(True)
        for entry in menu.entries:
            if isinstance(entry, Menu):
                made.addMenu(self._add_menu(entry, entry.title, f"{path}/{entry.title}"))
            elif entry:
                assert entry.id not in self.table, f"two actions have the id {entry.id}"
                self.table[entry.id], self.qactions[entry.id] = replace(entry, menu=path), self._create(entry)
                made.addAction(self.qactions[entry.id])
            else:
                made.addSeparator()
        return made

    def _create(self, action: Action) -> QAction:
        def run() -> None:
            action.run()
            self.refresh()

        made = QAction(action.text, self._window)
        made.setObjectName(action.id)
        made.setShortcuts(shortcuts(action.keys))
        made.setCheckable(action.checked is not None)
        made.setIconVisibleInMenu(action.checked is None)
        if action.tip or action.icon:
            made.setToolTip(action.tooltip)
        made.triggered.connect(run)
        return made

    def add_to(self, widget: QWidget, *entries: str | Action | None) -> None:
        """Fills a toolbar or a context menu. An entry is an action's or a menu's id, or an action for there alone."""
        for entry in entries:
            if isinstance(entry, str):
                made = self.qactions.get(entry) or self.qmenus[entry].menuAction()
            else:
                made = self._create(entry) if entry else QAction(widget)
                made.setSeparator(entry is SEPARATOR)
            widget.addAction(made)

    def show_icons(self) -> None:
        for action in self.table.values():
            if action.icon:
                self.qactions[action.id].setIcon(icon(action.icon))

    def refresh(self) -> None:
        for action in self.table.values():
            if action.enabled:
                self.qactions[action.id].setEnabled(bool(action.enabled()))
            if action.why_not:
                self.qactions[action.id].setEnabled(not action.reason)
                self.qactions[action.id].setToolTip(action.tooltip)
            if action.checked:
                self.qactions[action.id].setChecked(bool(action.checked()))
