"""Builds frames with the engine that a view names."""

import numpy as np

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.plugins import DEFAULT_ENGINE
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.view_dependent import resolved_for_view

PREVIEW_FOV = 35.0


def build_frame(queue: SceneQueue, view: View, kept_order: Array | None = None) -> DrawList:
    """`kept_order` is that of an earlier frame's sorting, for an engine that does not sort in every frame."""
    return engine_named(view.engine).build_frame(queue, view, kept_order)


def build_preview(queue: SceneQueue, view: View) -> DrawList:
    return engine_named(view.engine).build_preview(queue, view)


def resolved(queue: SceneQueue, view: View) -> SceneQueue:
    return engine_named(view.engine).resolved(queue, view)


def list_unsorted(queue: SceneQueue, engine: str = DEFAULT_ENGINE) -> DrawList:
    return engine_named(engine).list_unsorted(queue)


def blended_rows(queue: SceneQueue, engine: str) -> Array:
    """Returns a mask of the rows that an engine draws in a depth-sorted pass, to whichever target."""
    if (key := ("blended rows", engine)) not in queue.engine_cache:
        frame = list_unsorted(queue, engine)
        is_sorted = frame.pass_mask(lambda each: each.depth_sorted)
        queue.engine_cache[key] = np.bincount(frame.rows[is_sorted], minlength=len(queue)) > 0
    mask: Array = queue.engine_cache[key]
    return mask


def framed_preview(queue: SceneQueue, picture: View, direction: Vec3 = THREE_QUARTERS) -> DrawList:
    """Shows the whole queue of a subtree from one side, with the size, background and engine of `picture`."""
    blank, queue = picture.blank(PREVIEW_FOV), engine_named(picture.engine).imported(queue)
    if len(queue) and queue.sky.all():  # It is seen from inside, and there is more to see above the horizon.
        direction = direction[0], -direction[1] / 2, direction[2]
    view = blank.framing(queue.extent(), direction)
    if (fitted := resolved_for_view(queue, view)) is not queue:
        view = blank.framing(fitted.extent(), direction)
    return build_preview(queue, view)


class FrameSequence:
    """Builds one frame after another, as a running game does. It hands each sort on until the interval is over."""

    def __init__(self) -> None:
        self._roots = np.empty(0, np.int64)
        self._kept_order: Array | None = None
        self._age = 0

    def frame(self, queue: SceneQueue, view: View, interval: int) -> DrawList:
        self._age += 1
        if self._age >= interval or not np.array_equal(self._roots, queue.traversal.roots):
            self._roots, self._kept_order, self._age = queue.traversal.roots, None, 0
        frame = build_frame(queue, view, self._kept_order)
        self._kept_order = frame.sorting.kept_order
        return frame
