"""Renames the selected objects by a rule, and previews every new name while the rule is typed."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import counted, printable
from okeditor.core.edit.hierarchy import set_names
from okeditor.core.edit.renaming import Preview, RenameRule, preview_of
from okeditor.core.errors import EditError
from okeditor.ui.state.background import Background
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import column, label, row, tip
from okeditor.ui.widgets.elided import ElidedLabel
from okeditor.ui.widgets.numbers import WholeNumberBox
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

JOB = "rename preview"
FIELDS = "{name} is the name after replacing. {#} counts 1, 2, and {###} 001, 002."


class _PreviewModel(TreeTableModel):
    HEADERS = ("Name", "New name")

    def __init__(self) -> None:
        super().__init__()
        self.preview = Preview(np.empty(0, np.int64), [], [])

    def text(self, entry: int, column: int) -> str:
        return printable((self.preview.old, self.preview.new)[column][entry][:300]) or "unnamed"

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if self.preview.old[entry] == self.preview.new[entry]:
            painter.setPen(QColor(theme().muted))
        elif column:
            painter.setPen(QColor(theme().accent))
        return rect


class RenameDialog(QDialog):
    def __init__(self, parent: QWidget, context: DocumentContext, background: Background) -> None:
        super().__init__(parent)
        self._context, self._background = context, background
        context.store.playback.undo_step_edits()
        context.refresh()
        self._store, self._snapshot = context.store, context.store.snapshot()
        self._token = context.document.history.token
        self._selected, self._roots = context.selection.nodes, list(context.scene.root_ids)
        self._is_current = self._apply_when_current = False
        self.setWindowTitle("Rename many")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        self.search, self.replacement, self.pattern = QLineEdit(), QLineEdit(), QLineEdit(RenameRule.pattern)
        self.start, self.step = WholeNumberBox(), WholeNumberBox()
        self.match_case = self._option("Match case", "Capitals differ from small letters.")
        self.regex = self._option("Regular expression", r"As in Python. In the replacement, \1 is the first group.")
        self.descendants = self._option("Descendants too", "Renames the whole subtrees.")
        self.match_case.setChecked(RenameRule.match_case)
        for box, name, least in ((self.start, "First number", 0), (self.step, "Step", -1000)):
            box.setAccessibleName(name)
            box.setRange(least, 9_999_999)
            box.setValue(1)
            box.valueChanged.connect(self._preview)
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for field, name in ((self.search, "Find"), (self.replacement, "Replace with"), (self.pattern, "New name")):
            field.setAccessibleName(name)
            field.textChanged.connect(self._preview)
            form.addRow(name, field)
        form.addRow("", label(FIELDS, "hint"))
        form.addRow("Number from", row(self.start, label(" in steps of "), self.step, None))
        options = row(self.match_case, self.regex, self.descendants, None)
        options.setSpacing(16)
        form.addRow("", options)
        form.setSpacing(6)
        form.setContentsMargins(0, 0, 0, 6)

        self.model = _PreviewModel()
        self.view, self.summary = TreeTableView(self.model, "New names"), ElidedLabel()
        self.view.set_widths(36)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.apply = buttons.addButton("Rename", QDialogButtonBox.ButtonRole.AcceptRole)
        self.apply.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(form, self.view, self.summary, buttons, margin=10, grow=self.view))
        self.resize(600, 540)
        self.finished.connect(lambda: self._background.cancel(JOB))
        self._preview()

    def _option(self, text: str, explanation: str) -> QCheckBox:
        box = QCheckBox(text)
        box.setToolTip(tip(explanation))
        box.clicked.connect(self._preview)
        return box

    def _preview(self) -> None:
        rule = RenameRule(
            self.search.text(), self.replacement.text(), self.pattern.text(), self.start.value(), self.step.value(),
            self.match_case.isChecked(), self.regex.isChecked(),
        )  # fmt: skip
        work = partial(preview_of, rule, self._snapshot, self._roots, self._selected, self.descendants.isChecked())
        # The button stays on until the answer comes, so that Enter straight after typing is not lost.
        self._is_current = self._apply_when_current = False
        self.apply.setEnabled(True)
        self._background.compute(JOB, work, self._show, self._show_problem)

    def _show(self, preview: Preview) -> None:
        self._is_current, self.model.preview = True, preview
        self.model.set_flat(len(preview.nodes))
        alike = f" {preview.alike:,} of them will be the same as a sibling's." if preview.alike else ""
        self.summary.setText(f"{preview.changed:,} of {counted(len(preview.nodes), 'name')} will change.{alike}")
        self.apply.setEnabled(bool(preview.changed))
        if self._apply_when_current and preview.changed:
            self.accept()

    def _show_problem(self, problem: str) -> None:
        shown = self.model.preview
        self._show(Preview(shown.nodes, shown.old, shown.old))
        self.summary.setText(problem[:1].upper() + problem[1:])

    def accept(self) -> None:
        self._apply_when_current = True
        if self._is_current:
            self._context.edit(self._rename)
            super().accept()

    def _rename(self) -> None:
        if self._context.store is not self._store or self._context.document.history.token is not self._token:
            raise EditError("the document has changed since the preview, so nothing was renamed")
        set_names(self._store, self.model.preview.nodes, self.model.preview.new)
