"""A tree or a list, shown as a flat table.

QTreeView lays out every expanded row through the model, which in Python takes seconds at 100,000 rows. Here the visible
rows are one array, and Python runs only for the rows on the screen.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from okeditor.core.data.arrays import Array, covered
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
TOP = QModelIndex()
INDENT = 14


class Sort(NamedTuple):
    column: int
    descending: bool

    def order(self, values: Array) -> Array:
        """Returns the indices that sort these numbers. Equal ones keep their order, and NaN comes last."""
        return np.argsort(-values if self.descending else values, kind="stable")


def ranks_of(texts: Sequence[str]) -> Array:
    """Turns texts into numbers that sort as they do."""
    rank = {text: at for at, text in enumerate(sorted(set(texts)))}
    return np.fromiter(map(rank.__getitem__, texts), np.int64, len(texts))


def paint_share(painter: QPainter, rect: QRect, share: float) -> None:
    """Paints a faint bar behind a cell's number, so that the large values stand out."""
    color = QColor(theme().accent)
    color.setAlpha(60)
    width = round((rect.width() + 6) * min(share, 1))
    painter.fillRect(QRect(rect.right() + 4 - width, rect.center().y() - 7, width, 16), color)


class TreeTableModel(QAbstractTableModel):
    """An *entry* is an item's index in preorder, so a subtree is a run of entries. A *row* is an index of Qt's.

    `depth`, `size`, `expanded` and `selected` have a value for each entry, where `size` counts the entry and all its
    descendants. `rows` has the entry of each row, in ascending order, and omits what is folded away or filtered out.
    """

    HEADERS: tuple[str, ...] = ("",)
    RIGHT_ALIGNED: tuple[int, ...] = ()
    HEADER_TIPS: tuple[str, ...] = ()  # For the leading columns. An empty one gives no tooltip.

    def __init__(self) -> None:
        super().__init__()
        self.depth = self.size = self.rows = self._branches = np.empty(0, np.int64)
        self.expanded = self.selected = np.empty(0, bool)
        self._kept: Array | None = None
        self.sorted_by: Sort | None = None  # The header shows it. A model that can sort must order its entries by it.

    def text(self, entry: int, column: int) -> str:
        raise NotImplementedError

    def tooltip(self, entry: int) -> str | None:
        return None

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        """Paints what goes beside the text, sets its pen, and returns the room that is left for it."""
        return rect

    def elision(self, column: int) -> Qt.TextElideMode:
        return Qt.TextElideMode.ElideRight

    def set_entries(self, depth: Array, size: Array, expanded: Array, kept: Array | None = None) -> None:
        """Replaces the items. `kept` is a mask of the entries that pass the filter."""
        self.depth, self.size, self.expanded, self._kept = depth, size, expanded, kept
        self.selected, self._branches = np.zeros(len(depth), bool), np.flatnonzero(size > 1)
        self.refold()

    def set_matching(self, depth: Array, size: Array, expanded: Array, matches: Array | None) -> None:
        """With a mask of `matches`, it shows only those, under their unfolded ancestors."""
        if matches is None:
            return self.set_entries(depth, size, expanded)
        # An entry has a match below it if the running total of matches grows across its descendants.
        running = np.cumulative_sum(matches, dtype=np.int64, include_initial=True)
        below = running[np.arange(len(size)) + size] - running[1:] > 0
        self.set_entries(depth, np.where(below, size, 1), below, matches | below)

    def set_flat(self, count: int, kept: Array | None = None) -> None:
        self.set_entries(np.zeros(count, np.int64), np.ones(count, np.int64), np.zeros(count, bool), kept)

    def refold(self) -> None:
        """Works out the rows again. A folded entry hides the run of `size - 1` entries that follows it."""
        folded = self._branches[~self.expanded[self._branches]]
        shown = ~covered(folded + 1, self.size[folded] - 1, len(self.size))
        self.beginResetModel()
        self.rows = np.flatnonzero(shown if self._kept is None else shown & self._kept)
        self.endResetModel()

    def ancestors(self, entry: int) -> Array:
        return self._branches[(self._branches < entry) & (self._branches + self.size[self._branches] > entry)]

    def row_of(self, entry: int) -> int:
        """Returns the row that shows an entry, or -1."""
        row = int(np.searchsorted(self.rows, entry))
        return row if row < len(self.rows) and self.rows[row] == entry else -1

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.HEADERS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Role.TextAlignmentRole:
            return self.alignment(section)
        if role == Role.ToolTipRole and section < len(self.HEADER_TIPS) and self.HEADER_TIPS[section]:
            return tip(self.HEADER_TIPS[section])
        if role != Role.DisplayRole:
            return None
        if self.sorted_by and self.sorted_by.column == section:
            return f"{self.HEADERS[section]} {'▾' if self.sorted_by.descending else '▴'}"
        return self.HEADERS[section]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if column in self.RIGHT_ALIGNED else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        if role in (Role.DisplayRole, Role.AccessibleTextRole):
            return self.text(int(self.rows[index.row()]), index.column())
        return self.tooltip(int(self.rows[index.row()])) if role == Role.ToolTipRole else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "TreeTableView") -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, model, column = self._view, self._view.table, index.column()
        entry, rect = int(model.rows[index.row()]), view.visualRect(index)
        painter.save()
        if model.selected[entry]:
            painter.fillRect(rect, QColor(theme().selection))
        elif view.hasFocus() and entry == view.entry:
            painter.fillRect(rect, QColor(theme().window))
        if column == 0 and view.is_tree:
            arrow = view.arrow_rect(index.row())
            if model.size[entry] > 1:
                paint_icon(
                    painter,
                    arrow.left(),
                    arrow,
                    "chevron-down" if model.expanded[entry] else "chevron-right",
                    theme().muted,
                )
            rect.setLeft(arrow.right() - 4)
        painter.setPen(QColor(theme().text))
        rect = model.decorate(painter, rect.adjusted(6, 0, -6, 0), entry, column)
        text = painter.fontMetrics().elidedText(model.text(entry, column), model.elision(column), rect.width())
        painter.drawText(rect, model.alignment(column), text)
        painter.restore()


class TreeTableView(QTableView):
    """Never changes the selection itself: `chosen` asks the owner for one, with the newest entry last.

    `entry_activated` is emitted on a double click or Enter, and `entry` has the keyboard's focus. Only a tree has fold
    arrows. It lets several entries be chosen, as does a list with `chooses_several`.

    Where sorting is allowed, the key > sorts by the next column, and < acts like a click on the present one.
    """

    chosen = Signal(object)
    entry_activated = Signal(int)
    sort_changed = Signal()

    def __init__(self, model: TreeTableModel, name: str, is_tree: bool = False) -> None:
        super().__init__()
        self.table, self.is_tree, self.chooses_several = model, is_tree, is_tree
        self.entry = self._anchor = -1
        self.empty_text = ""
        self._scroll, self._can_unsort = 0, False
        model.setParent(self)
        self.setModel(model)
        self.setAccessibleName(name)
        self.setItemDelegate(_Delegate(self))
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setVisible(len(model.HEADERS) > 1)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setSectionsClickable(False)
        model.modelAboutToBeReset.connect(self._remember_scroll)
        model.modelReset.connect(self._restore_scroll)

    def set_widths(self, *characters: int) -> None:
        for column, count in enumerate(characters):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance("0") * count + 14)

    def allow_sorting(self, can_unsort: bool) -> None:
        """A click on a header sorts by it, and a second reverses that. With `can_unsort`, a third ends the sort."""
        self._can_unsort = can_unsort
        self.horizontalHeader().setSectionsClickable(True)
        self.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.horizontalHeader().sectionDoubleClicked.connect(self._sort_by)

    def _sort_by(self, column: int) -> None:
        """Numbers sort from the largest at first, and words from A."""
        model, first = self.table, Sort(column, column in self.table.RIGHT_ALIGNED)
        second = Sort(column, not first.descending)
        if model.sorted_by == second and self._can_unsort:
            self.show_sort(None)
        else:
            self.show_sort(second if model.sorted_by == first else first)

    def show_sort(self, sort: Sort | None) -> None:
        self.table.sorted_by, self.entry, self._anchor = sort, -1, -1
        self.table.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.table.HEADERS) - 1)
        self.scrollToTop()
        self.sort_changed.emit()

    def _remember_scroll(self) -> None:
        self._scroll = self.verticalScrollBar().value()

    def _restore_scroll(self) -> None:
        self.updateGeometries()
        self.verticalScrollBar().setValue(self._scroll)

    def show_selected(self, entries: Array, reveal: bool) -> None:
        model = self.table
        model.selected = np.zeros(len(model.size), bool)
        model.selected[entries] = True
        if len(entries):
            self.entry = int(entries[-1])
        if len(entries) and reveal:
            self._anchor = self.entry
            above = np.concatenate([model.ancestors(entry) for entry in entries[-8:].tolist()])
            if not model.expanded[above].all():
                model.expanded[above] = True
                model.refold()
            row = model.row_of(self.entry)
            near = -self.rowHeight(row) <= self.rowViewportPosition(row) <= self.viewport().height()
            hint = self.ScrollHint.EnsureVisible if near else self.ScrollHint.PositionAtCenter
            self.scrollTo(model.index(row, 0), hint)
        self.viewport().update()

    def fold(self, entry: int, expanded: bool, deep: bool = False) -> None:
        self.table.expanded[entry : entry + (self.table.size[entry] if deep else 1)] = expanded
        self.table.refold()

    def fold_all(self, expanded: bool) -> None:
        self.table.expanded[:] = expanded
        self.table.refold()

    def arrow_rect(self, row: int) -> QRect:
        """Returns the box of a row's fold arrow.

        Indents are measured among the rows in view, so that a deep branch still has room for its names.
        """
        model, first = self.table, max(self.rowAt(0), 0)
        depths = model.depth[model.rows[first : first + self.viewport().height() // self.rowHeight(row) + 2]]
        least = max(int(depths.min()) - 2, 0) if len(depths) else 0
        step = min(INDENT, 0.4 * self.columnWidth(0) / max(int(depths.max(initial=0)) - least, 1))
        x = self.columnViewportPosition(0) + 2 + int((model.depth[model.rows[row]] - least) * step)
        return QRect(x, self.rowViewportPosition(row), 16, self.rowHeight(row))

    def entry_at(self, point: QPoint) -> int:
        row = self.rowAt(point.y())
        return int(self.table.rows[row]) if row >= 0 else -1

    def on_arrow(self, point: QPoint) -> bool:
        entry = self.entry_at(point)
        if not self.is_tree or entry < 0 or self.table.size[entry] < 2:
            return False
        return self.arrow_rect(self.rowAt(point.y())).adjusted(-3, 0, 1, 0).contains(point)

    def choose(self, entry: int, modifiers: Qt.KeyboardModifier) -> None:
        model, chosen = self.table, np.array([entry])
        if self.chooses_several and modifiers & Qt.KeyboardModifier.ShiftModifier and self._anchor >= 0:
            low, high = sorted((self._anchor, entry))
            chosen = model.rows[(model.rows >= low) & (model.rows <= high)][:: 1 if entry == high else -1]
        else:
            self._anchor = entry
            if self.chooses_several and modifiers & Qt.KeyboardModifier.ControlModifier:
                others = np.flatnonzero(model.selected)
                chosen = others[others != entry] if model.selected[entry] else np.append(others, entry)
        self.chosen.emit(chosen)
        self.entry = entry
        self.scrollTo(model.index(model.row_of(entry), 0))
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        entry, left = self.entry_at(point), event.button() == Qt.MouseButton.LeftButton
        if entry < 0:
            self.chosen.emit(np.empty(0, np.int64))
        elif left and self.on_arrow(point):
            self.fold(entry, not self.table.expanded[entry], bool(event.modifiers()))
        elif left or not self.table.selected[entry]:
            self.choose(entry, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pass

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self.on_arrow(point):
            self.mousePressEvent(event)
        elif self.entry_at(point) >= 0:
            self.entry_activated.emit(self.entry_at(point))

    def _is_sort_key(self, event: QKeyEvent) -> bool:
        return event.key() in (Qt.Key.Key_Greater, Qt.Key.Key_Less) and self.horizontalHeader().sectionsClickable()

    def event(self, event: QEvent) -> bool:
        # Elsewhere in the window, these keys change the speed of playing.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._is_sort_key(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        model, key, entry = self.table, Qt.Key(event.key()), min(self.entry, len(self.table.size) - 1)
        row, page = (
            int(np.searchsorted(model.rows, entry)) - (entry < 0),
            self.viewport().height() // max(self.rowHeight(0), 1),
        )
        moves = {
            Qt.Key.Key_Up: row - 1,
            Qt.Key.Key_Down: row + 1,
            Qt.Key.Key_PageUp: row - page,
            Qt.Key.Key_PageDown: row + page,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: len(model.rows),
        }
        branch = entry >= 0 and model.size[entry] > 1
        if not len(model.rows):
            event.ignore()
        elif self._is_sort_key(event):
            column = model.sorted_by.column if model.sorted_by else -1
            self._sort_by((column + 1) % len(model.HEADERS) if key == Qt.Key.Key_Greater else max(column, 0))
        elif key in moves:
            target = int(model.rows[min(max(moves[key], 0), len(model.rows) - 1)])
            self.choose(target, event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        elif branch and (
            key == Qt.Key.Key_Asterisk or key == (Qt.Key.Key_Left if model.expanded[entry] else Qt.Key.Key_Right)
        ):
            self.fold(
                entry,
                key != Qt.Key.Key_Left,
                key == Qt.Key.Key_Asterisk or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
            )
        elif key == Qt.Key.Key_Left and entry >= 0 and len(above := model.ancestors(entry)):
            self.choose(int(above[-1]), Qt.KeyboardModifier.NoModifier)
        elif key == Qt.Key.Key_Right and branch and row + 1 < len(model.rows):
            self.choose(int(model.rows[row + 1]), Qt.KeyboardModifier.NoModifier)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and entry >= 0:
            self.entry_activated.emit(entry)
        elif event.matches(QKeySequence.StandardKey.SelectAll) and self.chooses_several:
            self.chosen.emit(model.rows)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not len(self.table.rows):
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(16, 0, -16, 0), flags, self.empty_text)
