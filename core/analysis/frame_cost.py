"""What drawing costs: for one frame, and for each subtree."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.wording import share
from okeditor.core.engines.building import list_unsorted
from okeditor.core.engines.registry import engine_named
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import Reason, SceneQueue


class FrameCost(NamedTuple):
    """A draw is blended if it is in a depth-sorted pass."""

    engine: str
    draws: int
    blended_draws: int
    engine_draw_calls: int
    triangles: int
    blended_triangles: int
    culled_objects: int

    @property
    def summary(self) -> list[tuple[str, str]]:
        """Returns it in words, each with a title."""
        return [
            ("Draws", f"{self.draws:,}, {self.blended_draws:,} blended"),
            ("Draw calls", f"{self.engine_draw_calls:,} in {engine_named(self.engine).title}"),
            ("Triangles", f"{self.triangles:,}, {self.blended_triangles:,} blended"),
            ("Culled", counted(self.culled_objects, "object")),
        ]


def frame_cost(frame: DrawList) -> FrameCost:
    triangles = frame.queue.primitives.triangle_counts(frame.primitive)
    return FrameCost(
        engine=frame.view.engine,
        draws=len(frame),
        blended_draws=int(frame.depth_sorted.sum()),
        engine_draw_calls=int(engine_named(frame.view.engine).draw_calls(frame)),
        triangles=int(triangles.sum()),
        blended_triangles=int(triangles[frame.depth_sorted].sum()),
        culled_objects=int(np.count_nonzero(frame.reasons == Reason.CULLED.code)),
    )


def overdraw_text(layers: float) -> str:
    """Takes the pixels that blended draws write, divided by the pixels of the view."""
    return share(layers) if layers < 1 else f"{layers:,.0%}"


def subtree_totals(queue: SceneQueue, nodes: Array, values: Array | None = None) -> Array:
    """Takes a value for each of `nodes`, or else 1. Returns the sum over each subtree, by node id."""
    tree = queue.snapshot.tree
    return tree.subtree_sums(np.bincount(nodes, values, minlength=len(tree.size)).astype(np.int64))


def subtree_costs(queue: SceneQueue, engine: str) -> tuple[Array, Array]:
    """Returns the triangles and the draws of each subtree, by node id, with all of it in view."""
    if (key := ("subtree costs", engine)) not in queue.engine_cache:
        triangles = subtree_totals(queue, queue.node, queue.primitives.triangle_counts(queue.primitive))
        queue.engine_cache[key] = triangles, subtree_totals(queue, list_unsorted(queue, engine).node)
    costs: tuple[Array, Array] = queue.engine_cache[key]
    return costs
