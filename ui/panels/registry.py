"""Makes the docks of a window from its table of panels."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from okeditor.core.context.events import Signal
from okeditor.ui.widgets.basic import timer

W = TypeVar("W")
Given = TypeVar("Given")
Area = Qt.DockWidgetArea
LEFT, RIGHT, BOTTOM = Area.LeftDockWidgetArea, Area.RightDockWidgetArea, Area.BottomDockWidgetArea


class Panel(NamedTuple, Generic[Given]):
    """Saved layouts know a dock by its id, capitalised, so an id must never change."""

    id: str
    title: str
    factory: Callable[[Given], QWidget]
    area: Area
    keys: str


class Panels:
    """`widgets` and `docks` are keyed by the panel's id. `given` is what each factory of the table takes."""

    def __init__(
        self, window: QMainWindow, table: Sequence[Panel[Given]], given: Given, panels_rearranged: Signal[()]
    ) -> None:
        self._window, self.table = window, list[Panel[Any]](table)
        self.widgets = {panel.id: panel.factory(given) for panel in table}
        self.docks = {panel.id: QDockWidget(panel.title, window) for panel in table}
        rearranged = timer(window, 0, panels_rearranged.emit)
        panels_rearranged.connect(self._hide_title_bars_of_tabs)
        for name, dock in self.docks.items():
            dock.setObjectName(name.capitalize())
            dock.setWidget(self.widgets[name])
            for signal in (dock.dockLocationChanged, dock.topLevelChanged, dock.visibilityChanged):
                signal.connect(lambda: rearranged.start())

    def of(self, kind: type[W]) -> W:
        """Returns the panel of this class."""
        return next(widget for widget in self.widgets.values() if isinstance(widget, kind))

    def show(self, panel_id: str) -> None:
        self.docks[panel_id].show()
        self.docks[panel_id].raise_()
        self.widgets[panel_id].setFocus()

    def reset_layout(self) -> None:
        window, first_tabs = self._window, dict[Area, QDockWidget]()
        window.setCorner(Qt.Corner.BottomRightCorner, RIGHT)
        window.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        for panel in self.table:
            dock = self.docks[panel.id]
            dock.setFloating(False)
            window.addDockWidget(panel.area, dock)
            dock.show()
            if (first := first_tabs.setdefault(panel.area, dock)) is not dock:
                window.tabifyDockWidget(first, dock)
            first.raise_()
        window.resizeDocks([first_tabs[LEFT], first_tabs[RIGHT]], [270, 320], Qt.Orientation.Horizontal)
        window.resizeDocks([first_tabs[BOTTOM]], [max(window.height() * 2 // 7, 190)], Qt.Orientation.Vertical)

    def _hide_title_bars_of_tabs(self) -> None:
        """A tab names its panel already, and can be dragged like a title bar."""
        window = self._window
        for dock in self.docks.values():
            tabbed = dock.parent() is window and any(not each.isHidden() for each in window.tabifiedDockWidgets(dock))
            if tabbed != (dock.titleBarWidget() is not None):
                dock.setTitleBarWidget(QWidget() if tabbed else None)  # type: ignore[arg-type]
