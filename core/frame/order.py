"""The engine's order: roots sorted by their origins, and nothing under a root sorted at all."""

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY
from okeditor.core.frame.draw_list import DrawList
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View


def sort_roots(queue: Queue, view: View) -> Array:
    """Nearest first; ties keep scene order."""
    return np.argsort(lengths(queue.root_origins - view.eye), kind="stable")


def order(queue: Queue, view: View, root_order: Array | None = None) -> DrawList:
    """The frame from a view. `root_order` is an earlier sort to use in place of a fresh one."""
    nearest_first = sort_roots(queue, view) if root_order is None else root_order
    starts, counts = queue.root_rows
    walks = ((OPAQUE, nearest_first), (BLENDED, nearest_first[::-1]), (OVERLAY, np.arange(len(nearest_first))))
    rows = np.concatenate([concat_ranges(starts[at, roots], counts[at, roots]) for at, roots in walks])
    visible, planes = cull(queue, view)
    return DrawList(queue, rows[visible[rows]], view, planes, nearest_first)


def unsorted(queue: Queue) -> DrawList:
    """The passes in tree order, with nothing culled."""
    return DrawList(queue, np.arange(len(queue)), None, None, np.arange(len(queue.walk.roots)))


class RootSorter:
    """Keeps a sort for some frames, as the engine does while the camera moves."""

    def __init__(self) -> None:
        self._roots = np.empty(0, np.int64)
        self._order = np.empty(0, np.int64)
        self._age = 0

    def for_frame(self, queue: Queue, view: View, interval: int) -> Array:
        self._age += 1
        if self._age >= interval or not np.array_equal(self._roots, queue.walk.roots):
            self._roots, self._order, self._age = queue.walk.roots, sort_roots(queue, view), 0
        return self._order
