"""The History panel of an attached program: the changes that were made in it, and all of them as code."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from okeditor.core.capture.changes import code_of
from okeditor.core.data.arrays import Array
from okeditor.core.live.program import Step
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import CodeView, IconButton, abridged, column, row, tip
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

SHOWN_LINES = 200


class _StepsModel(TreeTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.done = 0

    def text(self, entry: int, column: int) -> str:
        return self.steps[entry - 1].title if entry else "As the program has it"

    def tooltip(self, entry: int) -> str | None:
        step = self.steps[entry - 1] if entry else None
        return tip(step.title, *abridged(code_of(step.changes).splitlines(), 10)) if step else None

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if entry > self.done:
            painter.setPen(QColor(theme().muted))
        return rect


class ChangesPanel(QWidget):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__()
        self._attachment, self._outputs = workspace.context.attachment, workspace.outputs
        self.model = _StepsModel()
        self.view = TreeTableView(self.model, "History")
        self.view.empty_text = "Changes that you try in an attached page or game are listed here."
        self.code = CodeView("The code that makes these changes")
        self.copy = IconButton("content-copy", "Copy the code", self.copy_code, show_text=True)
        self.setLayout(column(self.view, self.code, row(self.copy, None), margin=4, grow=self.view))
        self.setFocusProxy(self.view)
        self.view.chosen.connect(self._go_to)
        self._attachment.changed.connect(self._list)
        self._list()

    def copy_code(self) -> None:
        self._outputs.copy(self._attachment.code, "the code")

    def _list(self) -> None:
        state, model, code = self._attachment.state, self.model, self._attachment.code
        model.steps, model.done = [*state.steps, *reversed(state.undone)], len(state.steps)
        model.set_flat(len(model.steps) + 1 if model.steps else 0)
        self.view.show_selected(np.array([model.done] if model.steps else [], np.int64), True)
        self.code.show_text("\n".join(abridged(code.splitlines(), SHOWN_LINES)), to_end=False)
        self.code.setFixedHeight(7 * self.code.fontMetrics().lineSpacing())
        for each in (self.code, self.copy):
            each.setVisible(bool(code))

    def _go_to(self, entries: Array) -> None:
        if len(entries):
            self._attachment.go_to(int(entries[0]))
