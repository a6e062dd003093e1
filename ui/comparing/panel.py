"""The Changes panel: what to compare with, and the scenes, nodes and materials that differ."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QMenu, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.document.differences import Difference, summary_of
from okeditor.ui.comparing.comparison import Comparison
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import IconButton, abridged, column, label, menu_button, menu_text, row, tip
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace

ICONS = {"added": "plus", "removed": "minus", "changed": "pencil-outline"}
HINT = "Compare this document with its saved file, another file or another tab."


class _DifferencesModel(TreeTableModel):
    HEADERS = ("Change", "What", "Name", "How")

    def __init__(self) -> None:
        super().__init__()
        self.differences: list[Difference] = []

    def text(self, entry: int, column: int) -> str:
        each = self.differences[entry]
        how = "; ".join(each.details).replace(" -> ", " → ")
        return (each.change.capitalize(), each.subject, each.name, how)[column]

    def tooltip(self, entry: int) -> str:
        each = self.differences[entry]
        return tip(each.name, *abridged(list(each.details), 20))

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        change = self.differences[entry].change
        if column == 0:
            color = {"added": theme().right, "removed": theme().wrong, "changed": theme().accent}[change]
            paint_icon(painter, rect.left(), rect, ICONS[change], color)
            return rect.adjusted(22, 0, 0, 0)
        if column == 1:
            painter.setPen(QColor(theme().muted))
        if column == 2:  # The end of a path says the most.
            text = painter.fontMetrics().elidedText(self.text(entry, 2), Qt.TextElideMode.ElideLeft, rect.width())
            painter.drawText(rect, self.alignment(2), text)
            return QRect()
        return rect


class ChangesPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._context, self._files = workspace.context, workspace.files
        self.comparison = comparison = Comparison(workspace)
        self._model = _DifferencesModel()
        self.view = TreeTableView(self._model, "Changes")
        self.view.set_widths(11, 8, 26)
        self.saved = IconButton("content-save-outline", "Saved file", comparison.with_saved, show_text=True)
        self.file = IconButton("folder-open-outline", "Another file…", comparison.choose_file, show_text=True)
        self.tab = menu_button("tab", "Another tab", QMenu(self), show_text=True)
        self.stop = IconButton("close", "Stop", comparison.stop, show_text=True)
        self.summary = label(role="hint", wrap=True)
        buttons = row(label("Compare with"), self.saved, self.file, self.tab, None, self.stop)
        self.setLayout(column(buttons, self.view, self.summary, margin=4, grow=self.view))
        self.setFocusProxy(self.view)
        self.tab.menu().aboutToShow.connect(self._list_tabs)
        self.view.chosen.connect(self._select)
        self.view.entry_activated.connect(lambda entry: self._context.frame_selection())
        for signal in (comparison.changed, self._files.changed):
            signal.connect(self._show)
        self._show()

    def _list_tabs(self) -> None:
        menu, tabs = self.tab.menu(), self._files.tabs
        menu.clear()
        for tab, title in zip(tabs.all, self._files.names.titles, strict=True):
            if tab is not tabs.current:
                menu.addAction(menu_text(title), partial(self.comparison.with_tab, tab))

    def _show(self) -> None:
        comparison, differences = self.comparison, self.comparison.differences
        self.saved.setEnabled(self._files.has_model_file)
        self.tab.setEnabled(len(self._files.tabs.all) > 1)
        self.stop.setVisible(bool(comparison.title))
        if differences is None:
            text = comparison.problem or ("Comparing…" if comparison.title else HINT)
        elif comparison.unread:
            text = f"{summary_of(differences)}, as far as they were read: {comparison.unread[0]}"
        else:
            text = f"{summary_of(differences)}."
        if differences is not self._model.differences:
            self._model.differences = differences or []
            self._model.set_flat(len(self._model.differences))
        self.view.empty_text = text
        self.summary.setText(f"From {comparison.title} to this document: {text}")
        self.summary.setVisible(bool(differences))
        self.view.viewport().update()

    def _select(self, entries: Array) -> None:
        self.view.show_selected(entries, False)
        if len(entries):
            chosen, context = self._model.differences[int(entries[-1])], self._context
            if chosen.nodes and chosen.scene not in (None, context.document.current_scene_index):
                context.edit(partial(context.document.set_scene, chosen.scene))
            context.selection.set(np.array(chosen.nodes, np.int64))
