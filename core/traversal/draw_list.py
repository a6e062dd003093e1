"""One frame's draws in order. The viewport, thumbnails, picking and the command line all read this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import PASSES, Material, RenderPass
from okeditor.core.frame.engine_names import OKINAWA
from okeditor.core.frame.engines import ENGINES, LISTENER, Engine, Sorting
from okeditor.core.frame.frustum import Planes, cull
from okeditor.core.frame.view import View
from okeditor.core.traversal.rules import ALL_VISIBLE, VisibilityResult
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue


@dataclass(frozen=True)
class Draw:
    index: int
    render_pass: RenderPass
    path: str
    range: int
    material: Material


class Skipped(NamedTuple):
    path: str
    reason: Reason


@dataclass(frozen=True, eq=False, repr=False)
class DrawList(Sequence[Draw]):
    """`rows` are rows of the queue. If a render listener chose them, `offered` has the nodes that it chose from."""

    queue: SceneQueue
    rows: Array
    view: View | None
    planes: Planes | None
    sorting: Sorting
    visibility: VisibilityResult = ALL_VISIBLE
    offered: Array | None = None
    listener_error: str = ""

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Draw: ...
    @overload
    def __getitem__(self, index: slice) -> list[Draw]: ...
    def __getitem__(self, index: int | slice) -> Draw | list[Draw]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        index, queue = range(len(self))[index], self.queue
        row = int(self.rows[index])
        path = queue.paths.of(int(queue.node[row]))
        return Draw(index, PASSES[queue.render_pass[row]], path, int(queue.range[row]), queue.material(row))

    def __iter__(self) -> Iterator[Draw]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<DrawList of {len(self)} draws>"

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.queue.node[self.rows]
        return nodes

    @cached_property
    def render_pass(self) -> Array:
        passes: Array = self.queue.render_pass[self.rows]
        return passes

    @property
    def engine(self) -> Engine:
        return ENGINES[self.view.engine if self.view else OKINAWA] if self.offered is None else LISTENER

    @cached_property
    def unit(self) -> Array:
        """What each draw was sorted as part of: a place in the arrays of `sorting`."""
        units: Array = self.sorting.unit[self.rows]
        return units

    @property
    def errors(self) -> dict[str, str]:
        """The traceback of each hook that raised, by path. A render listener's is under "listener"."""
        hooks = {self.queue.paths.of(node): text for node, text in self.queue.hook_results.errors.items()}
        return hooks | {"listener": self.listener_error} if self.listener_error else hooks

    @cached_property
    def reasons(self) -> Array:
        """For each node of the walk, a place in REASONS."""
        queue = self.queue
        drawn = REASONS.index(Reason.DRAWN)
        reasons = np.where(queue.reason == drawn, REASONS.index(Reason.CULLED), queue.reason)
        for nodes, reason in (
            (self.visibility.too_far, Reason.TOO_FAR),
            (self.visibility.culled_by_area, Reason.UNSEEN_AREA),
        ):
            if len(nodes):
                reasons[queue.traversal.tree.under(nodes)[queue.traversal.nodes]] = REASONS.index(reason)
        if self.offered is not None:
            reasons[queue.traversal.position[self.offered]] = REASONS.index(Reason.NOT_SUBMITTED)
        reasons[queue.traversal.position[self.node]] = drawn
        return reasons

    def reason(self, node: int) -> Reason:
        return REASONS[int(self.reasons[self.queue.traversal.position[node]])]

    @property
    def skipped(self) -> list[Skipped]:
        """What was left out, and why. A parent that merely has no geometry of its own is not listed."""
        traversal = self.queue.traversal
        container = (self.reasons == REASONS.index(Reason.NO_GEOMETRY)) & (traversal.tree.size[traversal.nodes] > 1)
        left_out = traversal.nodes[(self.reasons != REASONS.index(Reason.DRAWN)) & ~container]
        return [Skipped(self.queue.paths.of(node), self.reason(node)) for node in left_out.tolist()]

    def only(self, chosen: Array | slice) -> "DrawList":
        return replace(self, rows=self.rows[chosen])

    def seen_from(self, view: View) -> "DrawList":
        """The same draws in the same order, to be painted from another place."""
        return replace(self, view=view, planes=cull(self.queue, view)[1])
