"""The Scene panel of a capture: the app's scene graph, and any other draws by target, pass and program."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.outline import Outline
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted, printable
from okeditor.core.traversal.search import Search
from okeditor.ui.capture.searches import clear_for_another_file
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.panels.tree import search_box
from okeditor.ui.panels.tree_model import count_within, paint_object_row, unfolded_levels
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import IconButton, column, label, row, tip
from okeditor.ui.widgets.draggable_tree import DraggableTree, Drop
from okeditor.ui.widgets.tree_table import TreeTableModel

# The first of these words that is in the name of an object's class gives it its icon.
CLASS_ICONS = {
    "camera": "video-outline",
    "light": "lightbulb-outline",
    "bone": "bone",
    "sprite": "billboard",
    "particle": "creation",
    "points": "creation",
    "line": "vector-polyline",
    "mesh": "cube-outline",
    "group": "folder-outline",
    "draw": "triangle-outline",
}
MOST_BADGES, REMEMBERED_FOLDS = 3, 2000


def icon_of(tree: Hierarchy, node: int) -> str:
    kind = tree.kind(node).casefold()
    otherwise = "folder-outline" if tree.size[node] > 1 else "axis-arrow"
    if (own := tree.object_at(node)) and own.has_mesh:
        otherwise = "cube-outline"
    return next((name for word, name in CLASS_ICONS.items() if word in kind), otherwise)


class OutlineModel(TreeTableModel):
    """An entry is a node of the outline's tree."""

    def __init__(self) -> None:
        super().__init__()
        self.outline: Outline | None = None
        self.matches: Array | None = None
        self.blamed = np.empty(0, np.int64)
        self._unfolded: dict[int, bool] = {}  # By key, so that folding outlives a change of the page and a search.

    def show(self, outline: Outline | None, search: Search, is_same_page: bool) -> None:
        if self.outline and self.matches is None:
            keys = self.outline.tree.keys
            self._unfolded |= {keys[node]: bool(self.expanded[node]) for node in np.flatnonzero(self.size > 1)}
        if len(self._unfolded) > REMEMBERED_FOLDS and outline:  # A game may spawn and delete for hours.
            self._unfolded = {key: own for key, own in self._unfolded.items() if outline.tree.node_with(key) >= 0}
        self.outline, self._unfolded = outline, self._unfolded if is_same_page else {}
        self.matches = outline.matching_nodes(search) if outline and search else None
        if outline is None:
            return self.set_flat(0)
        tree = outline.tree
        expanded = tree.depth < max(unfolded_levels(tree.depth), 1)
        for node in np.flatnonzero(tree.size > 1).tolist():
            expanded[node] = self._unfolded.get(tree.keys[node], expanded[node])
        self.set_matching(tree.depth, tree.size, expanded, self.matches)

    def text(self, entry: int, column: int) -> str:
        return self.outline.tree.paths.label(entry) if self.outline else ""

    def _passes(self, outline: Outline, node: int) -> list[tuple[str, int, int]]:
        """Returns each pass that the subtree draws in, with the number of the node's own draws and of all."""
        stop = node + int(outline.tree.size[node])
        counts = ((name, nodes, count_within(nodes, node, stop)) for name, nodes in outline.by_pass.items())
        return [(name, count_within(nodes, node, node + 1), total) for name, nodes, total in counts if total]

    def tooltip(self, entry: int) -> str | None:
        if (outline := self.outline) is None:
            return None
        tree, reason = outline.tree, outline.why_not_drawn(entry)
        materials = ", ".join(each.name or each.type for each in tree.materials_of(entry))
        draws = ", ".join(f"{total:,} {name}" for name, _, total in self._passes(outline, entry))
        lines = [
            tree.paths.of(entry),
            f"{tree.kind(entry)}, {counted(int(tree.size[entry]) - 1, 'descendant')}",
            materials and f"Material: {materials}",
            draws and f"Draws: {draws}",
            reason and f"Not drawn: {reason}",
        ]
        return tip(*map(printable, filter(None, lines)))

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if (outline := self.outline) is None:
            return rect
        tree, size, marks = outline.tree, int(outline.tree.size[entry]), []
        if count_within(self.blamed, entry, entry + size):
            marks.append(("alert-circle" if entry in self.blamed else "alert-circle-outline", theme().wrong))
        if (own := tree.object_at(entry)) and tree.terms and own.settings.get(tree.terms.visible) is False:
            marks.append(("eye-off-outline", theme().muted))
        # Shadows and the like come first in a frame, and are the ones to leave out.
        passes = [(name, bool(count)) for name, count, _ in self._passes(outline, entry)][-MOST_BADGES:]
        is_dimmed = bool(outline.why_not_drawn(entry)) or (self.matches is not None and not self.matches[entry])
        return paint_object_row(painter, rect, icon_of(tree, entry), passes, marks, size - 1, is_dimmed)


class OutlinePanel(QWidget):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__()
        context = self._context = workspace.context
        self._choosing, self._keys_of = False, object()
        self.model = OutlineModel()
        self.view = DraggableTree(self.model, "Scene")
        self.search, self.count = search_box("Search"), label(role="hint")
        self.live = IconButton("access-point", "Live", lambda: context.follow_page(self.live.isChecked()), True)
        self.live.setCheckable(True)
        self.setLayout(column(row(self.search, self.live), self.view, self.count, margin=4))
        self.setFocusProxy(self.view)

        clear_for_another_file(context, self.search)
        self.search.textChanged.connect(self._searched)
        self.search.returnPressed.connect(self.select_matches)
        self.view.chosen.connect(self._choose)
        self.view.dropped.connect(self._drop)
        self.view.entry_activated.connect(lambda entry: workspace.viewport.frame_selection())
        for signal in (context.tree_changed, context.scene_changed):
            signal.connect(self._show)
        context.report_changed.connect(self._blame)
        context.attachment.changed.connect(self._show_source)
        context.selection_changed.connect(lambda: self._show_selection(not self._choosing))
        self._show()

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def select_matches(self) -> None:
        """Selects what matches the search, or everything if there is no search."""
        matches = self.model.matches
        self._choose((np.arange(len(self.model.size)) if matches is None else np.flatnonzero(matches))[::-1])
        self.view.setFocus()

    def _show(self) -> None:
        context, outline = self._context, self.model.outline
        if outline is None or outline.tree is not context.tree or outline.capture is not context.capture:
            outline = Outline(context.tree, context.capture) if context.tree else None
        self.model.show(outline, Search(self.search.text()), context.keys_of == self._keys_of)
        self._keys_of = context.keys_of
        self.view.empty_text = "Nothing matches." if outline else "The tree appears with the first capture."
        self._show_source()
        self._blame()
        self._show_selection(False)

    def _show_source(self) -> None:
        context, total, matches = self._context, len(self.model.size), self.model.matches
        is_live, reason = context.tree is not None and context.tree is context.live_tree, context.why_not_live
        noun = "object" if context.tree and len(context.tree.objects) == total else "row"
        count = counted(total, noun) if matches is None else f"{matches.sum():,} of {total:,} match"
        where = f"in the running {context.attachment.noun}" if is_live else "as captured"
        self.count.setText(f"{count}, {where}" if total else "")
        self.view.can_drag = is_live and not context.why_no_game
        self.live.setVisible(context.attachment.is_open)
        self.live.setEnabled(not reason)
        self.live.setChecked(is_live)
        self.live.setToolTip(tip(reason or "Follow the running program. Otherwise the tree is that of the capture."))

    def _searched(self) -> None:
        self._show()
        self.view.scrollToTop()
        self._show_selection(self.model.matches is None)

    def _blame(self) -> None:
        report, outline = self._context.report, self.model.outline
        self.model.blamed = np.empty(0, np.int64)
        if report and outline and outline.capture is self._context.capture:
            self.model.blamed = np.unique(outline.placed[[n for each in report.root_causes for n in each.nodes]])
        self.view.viewport().update()

    def _show_selection(self, reveal: bool) -> None:
        nodes = self.model.outline.tree.nodes_with(self._context.selection) if self.model.outline else []
        self.view.show_selected(np.array(nodes, np.int64), reveal)

    def _drop(self, drop: Drop, keep_world: bool) -> None:
        """A drop just below an unfolded parent makes the selection that parent's first children."""
        assert self.model.outline
        tree, (node, side), parent, before = self.model.outline.tree, drop, -1, -1
        if node >= 0 and (side == 0 or (side > 0 and self.model.expanded[node] and tree.size[node] > 1)):
            parent, before = node, node + 1 if side else -1
        elif node >= 0:
            parent, following = int(tree.parent[node]), node + int(tree.size[node]) if side > 0 else node
            before = following if following < len(tree) and tree.parent[following] == parent else -1
        to, next_id = (tree.keys[each] if each >= 0 else None for each in (parent, before))
        self._context.attachment.reparent(self._context.selection, to, next_id, keep_world)

    def _choose(self, entries: Array) -> None:
        if self.model.outline:
            self._choosing = True
            self._context.choose(None)
            self._context.select(map(self.model.outline.tree.keys.__getitem__, entries.tolist()))
            self._choosing = False
