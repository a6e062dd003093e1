"""The scene tree's optional columns: which are shown, and the totals that they show."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDockWidget, QHeaderView, QMenu

from okeditor.core.analysis.frame_cost import subtree_costs, subtree_totals
from okeditor.core.data.arrays import Array
from okeditor.ui.panels.tree_model import DRAW_COUNT, NAME, OVERDRAW, TRIANGLE_COUNT, TreeModel
from okeditor.ui.state.pixel_counts import PixelCounts
from okeditor.ui.widgets.basic import menu_button, on_screen, stored_list, tip
from okeditor.ui.widgets.tree_table import TreeTableView
from okeditor.ui.workspace import Workspace

SETTING = "tree_columns"
LEAST_NAME_PIXELS = 220
# For each column: its name in the settings, which must never change, its menu text, and its width in characters.
COLUMNS = {
    TRIANGLE_COUNT: ("triangles", "Triangles", 9),
    DRAW_COUNT: ("draws", "Draws", 6),
    OVERDRAW: ("overdraw", "Blended overdraw", 8),
}


class TreeColumns(QObject):
    """`button` has the menu, and `actions` its entry for each column."""

    def __init__(self, view: TreeTableView, model: TreeModel, workspace: Workspace) -> None:
        super().__init__(view)
        self._view, self._model, self._workspace, self._context = view, model, workspace, workspace.context
        self._pixels = PixelCounts(self, workspace.background)
        menu = QMenu(view)
        self.button = menu_button("view-column-outline", "Columns: triangles, draws and overdraw", menu)
        menu.setToolTipsVisible(True)
        self.actions, stored = {}, stored_list(workspace.settings, SETTING)
        for column, (name, text, _) in COLUMNS.items():
            action = self.actions[column] = menu.addAction(text)
            action.setCheckable(True)
            action.setChecked(name in stored)
            action.setToolTip(tip(model.HEADER_TIPS[column]))
            action.toggled.connect(partial(self._toggle, column))
        view.set_widths(0, *(width for _, _, width in COLUMNS.values()))
        view.horizontalHeader().setStretchLastSection(False)
        view.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self._lay_out()
        for signal in (self._context.settled, self._pixels.counted, workspace.panels_rearranged):
            signal.connect(self.update)

    @property
    def shown(self) -> list[int]:
        return [column for column, action in self.actions.items() if action.isChecked()]

    def _lay_out(self) -> None:
        self._view.horizontalHeader().setVisible(bool(self.shown))
        for column in COLUMNS:
            self._view.setColumnHidden(column, column not in self.shown)
        # The layout may be one from before the columns, as after a reset, and the names must not be squeezed out.
        self._view.setMinimumWidth(LEAST_NAME_PIXELS + sum(map(self._view.columnWidth, COLUMNS)) if self.shown else 0)

    def _toggle(self, column: int, is_shown: bool) -> None:
        """The panel grows or shrinks by the column, so that the names keep their room."""
        window, before = self._workspace.window, self._view.columnWidth(column)
        self._workspace.settings.setValue(SETTING, [COLUMNS[each][0] for each in self.shown])
        self._lay_out()
        for dock in list[QDockWidget](window.findChildren(QDockWidget)):
            if dock.isAncestorOf(self._view):
                width = dock.width() + self._view.columnWidth(column) - before
                window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)
        self.update()

    def update(self) -> None:
        context, queue, totals = self._context, self._model.queue, dict[int, Array]()
        shown = self.shown if on_screen(self._view) and queue is context.queue else []
        if TRIANGLE_COUNT in shown or DRAW_COUNT in shown:
            totals[TRIANGLE_COUNT], totals[DRAW_COUNT] = subtree_costs(queue, context.camera.view.engine)
        # While the scene moves, the counts would be out of date before they arrived.
        frame = context.frame if OVERDRAW in shown and context.at_rest else None
        self._pixels.follow(frame)
        if (
            frame is not None
            and (written := self._pixels.of_all(draws := np.flatnonzero(frame.depth_sorted))) is not None
        ):
            totals[OVERDRAW] = subtree_totals(queue, frame.node[draws], written) / np.prod(frame.view.size)
        if totals or self._model.totals:
            self._model.show_totals(totals)
            self._view.viewport().update()
