"""The History panel, which lists the undo steps. Choosing one goes back, or forward, to just after it."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import tip
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace


class _StepsModel(TreeTableModel):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__()
        self._context = context

    def text(self, entry: int, column: int) -> str:
        return printable(self._context.document.history.steps[entry - 1].name) if entry else "Start"

    def tooltip(self, entry: int) -> str | None:
        notes = self._context.document.history.steps[entry - 1].notes if entry else []
        return tip(*notes[:10]) if notes else None

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        document = self._context.document
        if entry > document.history.done:
            painter.setPen(QColor(theme().muted))
        if entry and document.history.steps[entry - 1] is document.saved:
            paint_icon(painter, rect.right() - 16, rect, "content-save-outline", theme().muted)
        return rect.adjusted(0, 0, -18, 0)


class HistoryPanel(TreeTableView):
    def __init__(self, workspace: Workspace) -> None:
        context = workspace.context
        super().__init__(_StepsModel(context), "History")
        self._context = context
        self.chosen.connect(self._go_to)
        context.history_changed.connect(self._list)
        self._list()

    def _list(self) -> None:
        history = self._context.document.history
        self.table.set_flat(len(history.steps) + 1)
        self.show_selected(np.array([history.done]), True)

    def _go_to(self, entries: Array) -> None:
        if len(entries) and not self._context.document.history.open:
            self._context.document.history.go_to(int(entries[0]))
