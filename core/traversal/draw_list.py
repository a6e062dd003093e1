"""The frame of a scene. Beside its draws, it can say why each other object was left out."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.sorting import Sorting
from okeditor.core.traversal.rules import ALL_VISIBLE, VisibilityResult
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue


class Skipped(NamedTuple):
    path: str
    reason: Reason


@dataclass(frozen=True, eq=False, repr=False)
class DrawList(Frame):
    queue: SceneQueue
    sorting: Sorting = field(kw_only=True)
    visibility: VisibilityResult = ALL_VISIBLE
    offered: Array | None = None  # If a render listener chose the draws, the nodes that it chose from.
    listener_error: str = ""

    @cached_property
    def unit(self) -> Array:
        """The sort unit of each draw."""
        units: Array = self.sorting.unit[self.rows]
        return units

    @property
    def errors(self) -> dict[str, str]:
        """The traceback of each hook that raised, by path. A render listener's is under "listener"."""
        hooks = {self.queue.paths.of(node): text for node, text in self.queue.hook_results.errors.items()}
        return hooks | {"listener": self.listener_error} if self.listener_error else hooks

    @cached_property
    def reasons(self) -> Array:
        """The code of a Reason for each node of the traversal, in its order."""
        traversal, visibility = self.queue.traversal, self.visibility
        # What was queued and is not drawn was culled, unless a rule or a listener says more.
        reasons = np.where(self.queue.reason == Reason.DRAWN.code, Reason.CULLED.code, self.queue.reason)
        for nodes, reason in ((visibility.too_far, Reason.TOO_FAR), (visibility.culled_by_area, Reason.UNSEEN_AREA)):
            if len(nodes):
                reasons[traversal.tree.subtree_mask(nodes)[traversal.nodes]] = reason.code
        if self.offered is not None:
            reasons[traversal.position[self.offered]] = Reason.NOT_SUBMITTED.code
        reasons[traversal.position[self.node]] = Reason.DRAWN.code
        return reasons

    def reason(self, node: int) -> Reason:
        return REASONS[int(self.reasons[self.queue.traversal.position[node]])]

    @property
    def skipped(self) -> list[Skipped]:
        """What was left out, and why. A parent that merely has no geometry of its own is not listed."""
        traversal = self.queue.traversal
        container = (self.reasons == Reason.NO_GEOMETRY.code) & (traversal.tree.size[traversal.nodes] > 1)
        left_out = traversal.nodes[(self.reasons != Reason.DRAWN.code) & ~container]
        return [Skipped(self.queue.paths.of(node), self.reason(node)) for node in left_out.tolist()]
