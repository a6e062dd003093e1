"""The hierarchy as rows. An entry is a place in the scene's walk."""

from functools import cached_property

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted, printable
from okeditor.core.store.matching import carried
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue
from okeditor.core.traversal.search import Search
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import BADGE, KIND_ICONS, paint_icon, paint_pass
from okeditor.ui.widgets.basic import tip
from okeditor.ui.widgets.outline import OutlineModel

# A scene opens with as many levels unfolded as fit in this many rows.
FIRST_ROWS = 30
_MARKS = {Reason.HIDDEN: "eye-off-outline", Reason.REFUSED: "cancel"}
_DIMMED = (Reason.HIDDEN, Reason.REFUSED, Reason.ANCESTOR_REFUSED, Reason.ZERO_SCALE, Reason.INVISIBLE)


def _count(ordered: Array, start: int, stop: int) -> int:
    return int(ordered.searchsorted(stop) - ordered.searchsorted(start))


class _PassCounts:
    def __init__(self, queue: SceneQueue) -> None:
        self._queue = queue

    @cached_property
    def _positions(self) -> list[Array]:
        """For each pass, where in the walk its rows are. They come in tree order, so these are sorted."""
        queue = self._queue
        return np.split(queue.traversal.position[queue.node], np.searchsorted(queue.render_pass, [1, 2]))

    def between(self, start: int, stop: int) -> list[int]:
        return [_count(each, start, stop) for each in self._positions]


class TreeModel(OutlineModel):
    def __init__(self, queue: SceneQueue) -> None:
        super().__init__()
        self.queue, self.search = queue, Search()
        self.matches: Array | None = None
        self._passes = _PassCounts(queue)
        self._blamed = self._blamed_nodes = self._raising = np.empty(0, np.int64)
        self._unfolded = self._unfolded_before = np.empty(0, bool)
        self._errors: dict[int, str] = {}

    def node(self, entry: int) -> int:
        return int(self.queue.traversal.nodes[entry])

    def show(self, queue: SceneQueue, search: Search, new_scene: bool = False) -> None:
        """Folding is remembered by node, so that it outlives edits and searches."""
        old, searched = self.queue, self.search
        self.queue, self.search, self._passes = queue, search, _PassCounts(queue)
        self.blame(self._blamed_nodes[: 0 if new_scene else None])
        self.show_errors({} if new_scene else self._errors)
        if queue.traversal is old.traversal and not search and not searched and not new_scene:
            return
        if not searched and len(self.expanded):
            self._unfolded[old.traversal.nodes] = self.expanded
        nodes, tree = queue.traversal.nodes, queue.traversal.tree
        depth, size = tree.depth[nodes], tree.size[nodes]
        if new_scene:
            self._unfolded_before = self._unfolded
            levels = np.searchsorted(np.cumsum(np.bincount(depth)), FIRST_ROWS, "right")
            self._unfolded = tree.depth < levels - 1
        self._unfolded = np.pad(self._unfolded, (0, len(tree.size) - len(self._unfolded)))
        self.matches = search.nodes(queue)[nodes] if search else None
        if self.matches is None:
            self.set_entries(depth, size, self._unfolded[nodes])
        else:
            running = np.concatenate([[0], np.cumsum(self.matches)])
            below = running[np.arange(len(nodes)) + size] - running[1:] > 0
            self.set_entries(depth, np.where(below, size, 1), below, self.matches | below)

    def fold_as_before(self, twins: Array) -> None:
        """After a reload. Objects that are new keep the folding that a new scene gets."""
        count = len(self._unfolded)
        known = carried(np.ones(len(twins), bool), twins, count)
        self._unfolded = np.where(known, carried(self._unfolded_before, twins, count), self._unfolded)
        if not self.search:
            self.expanded = self._unfolded[self.queue.traversal.nodes]
            self.refold()

    def show_errors(self, errors: dict[int, str]) -> None:
        self._errors, self._raising = errors, np.sort(self.queue.traversal.position[list(errors)])

    def blame(self, nodes: Array) -> None:
        self._blamed_nodes, self._blamed = nodes, np.sort(self.queue.traversal.position[nodes])

    def text(self, entry: int, column: int) -> str:
        return self.queue.paths.label(self.node(entry))

    def _facts(self, entry: int) -> tuple[int, list[int], list[int], int]:
        size = int(self.queue.traversal.tree.size[self.node(entry)])
        blamed = _count(self._blamed, entry, entry + size)
        return size - 1, self._passes.between(entry, entry + 1), self._passes.between(entry + 1, entry + size), blamed

    def tooltip(self, entry: int) -> str:
        node, (descendants, own, below, blamed) = self.node(entry), self._facts(entry)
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
        if raising := _count(self._raising, entry + 1, entry + 1 + descendants):
            lines.append(f"A hook raised in {counted(raising, 'object')} below it")
        return tip(*lines, *[f"{counted(blamed, 'object')} here with findings"] * bool(blamed))

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        node, (descendants, own, below, blamed) = self.node(entry), self._facts(entry)
        reason, colors = REASONS[int(self.queue.reason[entry])], theme()
        paint_icon(painter, rect.left(), rect, KIND_ICONS[KINDS[int(self.queue.snapshot.kind[node])]], colors.muted)
        x = rect.right()
        for render_pass in (2, 1, 0):
            if own[render_pass] or below[render_pass]:
                paint_pass(painter, x := x - BADGE - 1, rect, render_pass, bool(own[render_pass]))
        if blamed:
            paint_icon(
                painter,
                x := x - 18,
                rect,
                "alert-circle" if entry in self._blamed else "alert-circle-outline",
                colors.wrong,
            )
        if _count(self._raising, entry, entry + 1 + descendants):
            paint_icon(painter, x := x - 18, rect, "bug" if node in self._errors else "bug-outline", colors.wrong)
        if reason in _MARKS:
            paint_icon(painter, x := x - 18, rect, _MARKS[reason], colors.muted)
        if descendants:
            painter.setPen(QColor(colors.muted))
            width = painter.fontMetrics().horizontalAdvance(count := f"{descendants:,}")
            painter.drawText(
                QRect(x := x - width - 5, rect.top(), width + 1, rect.height()), Qt.AlignmentFlag.AlignCenter, count
            )
        dimmed = reason in _DIMMED or (self.matches is not None and not self.matches[entry])
        painter.setPen(QColor(colors.muted if dimmed else colors.text))
        return QRect(rect.left() + 20, rect.top(), x - rect.left() - 24, rect.height())
