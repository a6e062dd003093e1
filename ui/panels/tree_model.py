"""The scene's hierarchy as table rows. An entry is a node's position in the scene's traversal."""

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from okeditor.core.analysis.frame_cost import overdraw_text
from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted, printable
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.plugins import DEFAULT_ENGINE
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue
from okeditor.core.traversal.search import Search
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import BADGE, KIND_ICONS, paint_icon, paint_pass
from okeditor.ui.widgets.basic import tip
from okeditor.ui.widgets.tree_table import TreeTableModel, paint_share

# A scene opens with as many levels unfolded as fit in this many rows.
FIRST_ROWS = 30
NAME, TRIANGLE_COUNT, DRAW_COUNT, OVERDRAW = range(4)
_MARKS = {Reason.HIDDEN: "eye-off-outline", Reason.REFUSED: "cancel"}
_DIMMED = (Reason.HIDDEN, Reason.REFUSED, Reason.ANCESTOR_REFUSED, Reason.ZERO_SCALE, Reason.INVISIBLE)


def count_within(ordered: Array, start: int, stop: int) -> int:
    """Counts the values of a sorted array from `start` up to `stop`."""
    return int(ordered.searchsorted(stop) - ordered.searchsorted(start))


def unfolded_levels(depth: Array) -> int:
    """Returns how many levels can be unfolded within FIRST_ROWS, from the running total of the nodes at each depth."""
    return int(np.searchsorted(np.cumsum(np.bincount(depth)), FIRST_ROWS, "right")) - 1


def paint_object_row(
    painter: QPainter, rect: QRect, kind_icon: str, passes: list[tuple[str, bool]], marks: list[tuple[str, str]],
    descendants: int, is_dimmed: bool,
) -> QRect:  # fmt: skip
    """Paints all but the name, and returns the room for that.

    A pass is its name and whether the object itself draws in it. A mark is an icon and its colour.
    """
    colors, x = theme(), rect.right()
    paint_icon(painter, rect.left(), rect, kind_icon, colors.muted)
    for name, is_own in reversed(passes):
        paint_pass(painter, x := x - BADGE - 1, rect, name, is_own)
    for name, color in marks:
        paint_icon(painter, x := x - 18, rect, name, color)
    if descendants:
        painter.setPen(QColor(colors.muted))
        width = painter.fontMetrics().horizontalAdvance(count := f"{descendants:,}")
        painter.drawText(
            QRect(x := x - width - 5, rect.top(), width + 1, rect.height()), Qt.AlignmentFlag.AlignCenter, count
        )
    painter.setPen(QColor(colors.muted if is_dimmed else colors.text))
    return QRect(rect.left() + 20, rect.top(), x - rect.left() - 24, rect.height())


class TreeModel(TreeTableModel):
    """A subtree is a run of entries, so its badges are found by binary search in sorted arrays of entries.

    `totals` has, for each optional column that is known, the total of each subtree by node id.
    """

    HEADERS = ("Object", "Triangles", "Draws", "Overdraw")
    HEADER_TIPS = (
        "",
        "The triangles of the object and all below it.",
        "The draws that the engine makes of the object and all below it, with all of it in view.",
        "The pixels that its blended draws write in this view, as a share of the view. 200% is two full layers.",
    )
    RIGHT_ALIGNED = (TRIANGLE_COUNT, DRAW_COUNT, OVERDRAW)

    def __init__(self, queue: SceneQueue) -> None:
        super().__init__()
        self.queue, self.search, self._engine = queue, Search(), engine_named(DEFAULT_ENGINE)
        self.matches: Array | None = None
        self._pass_entries: list[Array] | None = None
        self._blamed = self._blamed_nodes = self._raising = np.empty(0, np.int64)
        self._unfolded = np.empty(0, bool)
        self.totals: dict[int, Array] = {}
        self._scene_totals: dict[int, float] = {}
        self._errors: dict[int, str] = {}

    def node(self, entry: int) -> int:
        return int(self.queue.traversal.nodes[entry])

    def show(self, queue: SceneQueue, engine: Engine, search: Search, new_scene: bool = False) -> None:
        """Lists a new traversal. Folding is remembered by node id, so that it outlives edits and searches."""
        old, searched, self._unfolded = self.queue, self.search, self.unfolded
        self.queue, self._engine, self.search, self._pass_entries = queue, engine, search, None
        self.blame(self._blamed_nodes[: 0 if new_scene else None])
        self.show_errors({} if new_scene else self._errors)
        if queue.traversal is old.traversal and not search and not searched and not new_scene:
            return
        self.totals = {}
        nodes, tree = queue.traversal.nodes, queue.traversal.tree
        depth, size = tree.depth[nodes], tree.size[nodes]
        if new_scene:
            self._unfolded = tree.depth < unfolded_levels(depth)
        self._unfolded = np.pad(self._unfolded, (0, len(tree.size) - len(self._unfolded)))
        self.matches = search.nodes(engine.imported(queue))[nodes] if search else None
        self.set_matching(depth, size, self._unfolded[nodes], self.matches)

    @property
    def unfolded(self) -> Array:
        """A mask by node id. What a search has unfolded to show its matches does not count."""
        unfolded = self._unfolded.copy()
        if not self.search and len(self.expanded):
            unfolded[self.queue.traversal.nodes] = self.expanded
        return unfolded

    def set_folding(self, nodes: Array, unfolded: Array) -> None:
        """Takes a flag for each of these nodes. The others stay as they are."""
        self._unfolded = self.unfolded
        self._unfolded[nodes] = unfolded
        if not self.search:
            self.expanded = self._unfolded[self.queue.traversal.nodes]
            self.refold()

    def show_totals(self, totals: dict[int, Array]) -> None:
        self.totals = totals
        self._scene_totals = {column: each[self.queue.traversal.roots].sum() for column, each in totals.items()}

    def show_errors(self, errors: dict[int, str]) -> None:
        self._errors, self._raising = errors, np.sort(self.queue.traversal.position[list(errors)])

    def blame(self, nodes: Array) -> None:
        self._blamed_nodes, self._blamed = nodes, np.sort(self.queue.traversal.position[nodes])

    def text(self, entry: int, column: int) -> str:
        if column == NAME:
            return self.queue.paths.label(self.node(entry))
        if column not in self.totals:
            return "…"
        if not (total := self.totals[column][self.node(entry)]):
            return ""
        return overdraw_text(total) if column == OVERDRAW else f"{total:,}"

    def _ranges_by_pass(self, start: int, stop: int) -> list[int]:
        """Counts the ranges that a run of entries has in each pass."""
        if self._pass_entries is None:
            # The entry of each row of the queue. The engine's loader may have moved a row to another pass.
            entries, passes = (
                self.queue.traversal.position[self.queue.node],
                self._engine.imported(self.queue).render_pass,
            )
            self._pass_entries = [np.sort(entries[passes == at], kind="stable") for at in range(len(PASSES))]
        return [count_within(each, start, stop) for each in self._pass_entries]

    def _counts(self, entry: int) -> tuple[int, list[int], list[int], int]:
        """Counts an entry's descendants, its ranges by pass, its descendants' ranges by pass, and blamed nodes."""
        size = int(self.queue.traversal.tree.size[self.node(entry)])
        blamed = count_within(self._blamed, entry, entry + size)
        return size - 1, self._ranges_by_pass(entry, entry + 1), self._ranges_by_pass(entry + 1, entry + size), blamed

    def tooltip(self, entry: int) -> str:
        node, (descendants, own, below, blamed) = self.node(entry), self._counts(entry)
        lines = [
            self.queue.paths.of(node),
            f"{KINDS[self.queue.snapshot.kind[node]]}, {counted(descendants, 'descendant')}",
        ]
        for where, counts in (("Its ranges", own), ("Ranges below it", below)):
            if any(counts):
                lines.append(
                    f"{where}: " + ", ".join(f"{n:,} {name}" for n, name in zip(counts, PASSES, strict=True) if n)
                )
        if node in self._errors:
            lines.append(f"A hook raised {printable(self._errors[node].splitlines()[-1])}")
        if raising := count_within(self._raising, entry + 1, entry + 1 + descendants):
            lines.append(f"A hook raised in {counted(raising, 'object')} below it")
        if blamed:
            lines.append(f"{counted(blamed, 'object')} here with findings")
        return tip(*lines)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if column != NAME:
            if column in self.totals and self._scene_totals[column]:
                paint_share(painter, rect, self.totals[column][self.node(entry)] / self._scene_totals[column])
            return rect
        node, (descendants, own, below, blamed) = self.node(entry), self._counts(entry)
        reason, colors, marks = REASONS[int(self.queue.reason[entry])], theme(), []
        if blamed:
            marks.append(("alert-circle" if entry in self._blamed else "alert-circle-outline", colors.wrong))
        if count_within(self._raising, entry, entry + 1 + descendants):
            marks.append(("bug" if node in self._errors else "bug-outline", colors.wrong))
        if reason in _MARKS:
            marks.append((_MARKS[reason], colors.muted))
        passes = [(str(name), bool(own[at])) for at, name in enumerate(PASSES) if own[at] or below[at]]
        dimmed = reason in _DIMMED or (self.matches is not None and not self.matches[entry])
        kind_icon = KIND_ICONS[KINDS[int(self.queue.snapshot.kind[node])]]
        return paint_object_row(painter, rect, kind_icon, passes, marks, descendants, dimmed)
