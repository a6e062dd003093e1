"""From a queue and a view to a draw list: sort as the view's engine does, and cull."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.draw_list import DrawList
from okeditor.core.frame.engine_names import OKINAWA
from okeditor.core.frame.engines import ENGINES, Sorting, okinawa
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View


def order(queue: Queue, view: View, sorting: Sorting | None = None) -> DrawList:
    sorting = sorting or ENGINES[view.engine].sort(queue, view)
    visible, planes = cull(queue, view)
    return DrawList(queue, sorting.rows[visible[sorting.rows]], view, planes, sorting)


def unsorted(queue: Queue) -> DrawList:
    """The passes in tree order, with nothing culled."""
    rows, roots = np.arange(len(queue)), queue.walk.roots
    return DrawList(queue, rows, None, None, Sorting(rows, queue.root, roots, queue.root_origins, np.zeros(len(roots))))


class RootSorter:
    """Keeps a sort of the roots for some frames, as Okinawa does. The other engines sort every frame."""

    def __init__(self) -> None:
        self._roots = np.empty(0, np.int64)
        self._order: Array | None = None
        self._age = 0

    def frame(self, queue: Queue, view: View, interval: int) -> DrawList:
        self._age += 1
        if self._age >= interval or view.engine != OKINAWA or not np.array_equal(self._roots, queue.walk.roots):
            self._roots, self._order, self._age = queue.walk.roots, None, 0
        if view.engine != OKINAWA:
            return order(queue, view)
        sorting = okinawa(queue, view, self._order)
        self._order = sorting.nearest_first
        return order(queue, view, sorting)
