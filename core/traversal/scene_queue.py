"""The render queue of a scene, which also knows the tree that it came from and why other nodes are missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.light import Light
from okeditor.core.data.material import PASSES, RenderPass
from okeditor.core.data.paths import Paths
from okeditor.core.data.text import printable
from okeditor.core.frame.queue import Queue
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.traversal.hooks import HookResults, Traversal


class Reason(StrEnum):
    """Why a node is left out of a frame."""

    DRAWN = "drawn"
    NO_GEOMETRY = "no-geometry"
    NO_PASS = "no-pass"
    ZERO_SCALE = "zero-scale"
    HIDDEN = "hidden"
    ANCESTOR_REFUSED = "ancestor-refused"
    REFUSED = "refused"
    INVISIBLE = "invisible"
    TOO_FAR = "too-far"
    UNSEEN_AREA = "unseen-area"
    NOT_SUBMITTED = "not-submitted"
    CULLED = "culled"
    INACTIVE = "inactive"

    @property
    def code(self) -> np.int8:
        """Arrays hold a reason as its index in REASONS."""
        return np.int8(REASONS.index(self))


REASONS = tuple(Reason)
_LIGHT_IS_ON = {Reason.DRAWN, Reason.NO_GEOMETRY, Reason.NO_PASS, Reason.ZERO_SCALE}
# The cached properties that depend on the rows alone, and so still hold when things have only moved.
_CACHED_BY_ROWS = ("node", "transform", "engine_cache")


@dataclass(frozen=True, eq=False)
class SceneQueue(Queue):
    """The rows are ordered by the pass that they were submitted to, and then in tree order."""

    snapshot: Snapshot
    traversal: Traversal
    hook_results: HookResults
    scene_roots: Sequence[int]  # Paths start from these, even if only a subtree was traversed.
    render_pass: Array  # For each row, an index into PASSES. An engine maps these to passes of its own.
    root: Array  # For each row, an index into `traversal.roots`.
    reason: Array  # For each node of the traversal, in its order, the code of a Reason.
    hidden: Array | None = None  # A mask, by node id, of the nodes whose own ranges the editor hides.
    base: Any = None  # The queue that this one was made from, for one engine or one view.

    @cached_property
    def paths(self) -> Paths:
        return self.snapshot.paths(self.scene_roots)

    @property
    def source(self) -> Self:
        return self if self.base is None else self.base

    @property
    def lights(self) -> Mapping[int, Light]:
        position = self.traversal.position
        return {
            node: light
            for node, light in self.snapshot.lights.items()
            if position[node] >= 0 and REASONS[self.reason[position[node]]] in _LIGHT_IS_ON
        }

    def of_kind(self, *kinds: str) -> Array:
        return np.isin(self.node, np.concatenate([self.snapshot.listed(kind) for kind in kinds]))

    def range_count(self, nodes: Array) -> Array:
        counts: Array = self.snapshot.primitive_count[nodes]
        return counts

    def blockers(self) -> list[str]:
        hooks = self.hook_blockers(self.hook_results.errors)
        return list(dict.fromkeys([*self.snapshot.blockers, *super().blockers(), *self._unread_settings(), *hooks]))

    def _unread_settings(self) -> list[str]:
        """Settings of an unknown version may change any pixel."""
        nodes = [node for node, own in self.snapshot.engine_settings.items() if own.unknown_version]
        owners = [self.paths.of(node) for node in nodes if self.traversal.inside[node]]
        owners += [f"'{each.name}'" for each in self.used_materials() if each.engine_settings.unknown_version]
        return [printable(f"the engine settings of {owner} need a newer okeditor") for owner in owners[:1]]

    def hook_blockers(self, tracebacks: Mapping[int, str]) -> list[str]:
        """Takes the tracebacks by node. A node whose step hook raised may have left the scene since."""
        inside = self.traversal.inside
        labels = {node: self.paths.of(node) if inside[node] else f"'{self.names[node]}'" for node in tracebacks}
        return [raised(f"a hook of {labels[node]}", text) for node, text in tracebacks.items()]

    def view_specific(self, **changes: Any) -> Self:
        """Returns a changed copy that holds for one view only, and remembers its `source`."""
        return self.changed(base=self.source, **changes)

    def changed(self, **changes: Any) -> Self:
        """Like `dataclasses.replace`, but keeps the cached properties that still hold."""
        new = replace(self, names=changes.get("snapshot", self.snapshot).names, **changes)
        kept = list(_CACHED_BY_ROWS) if new.primitive is self.primitive else []
        if kept and new.render_pass is self.render_pass:
            kept += ["root_rows", "pass_bits", *(["sky"] if new.snapshot.traits is self.snapshot.traits else [])]
        if new.names is self.names:
            kept.append("paths")
        vars(new).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return new

    @cached_property
    def engine_cache(self) -> dict[object, Any]:
        """A place for each engine to keep what it has derived from the rows and their materials."""
        return {}

    @cached_property
    def root_origins(self) -> Array:
        return self.transforms.matrix[self.traversal.roots, :3, 3]

    @cached_property
    def root_rows(self) -> tuple[Array, Array]:
        """The first row and the number of rows that each root has in each pass. Both are passes x roots."""
        shape = len(PASSES), len(self.traversal.roots)
        counts = np.bincount(self.render_pass.astype(np.int64) * shape[1] + self.root, minlength=shape[0] * shape[1])
        return starts_of(counts).reshape(shape), counts.reshape(shape)

    @cached_property
    def pass_bits(self) -> Array:
        """For each node, bit k says that it has a row in pass k."""
        bits = np.zeros(len(self.names), np.int8)
        for render_pass in range(len(PASSES)):
            bits[self.node[self.render_pass == render_pass]] |= 1 << render_pass
        return bits

    def passes_of(self, node: int) -> list[RenderPass]:
        return [name for bit, name in enumerate(PASSES) if self.pass_bits[node] >> bit & 1]

    def as_if_drawn(self, node: int) -> Self:
        """Returns a queue of just this node's rows. If it has none here, it gets those that its ranges would make."""
        rows = np.flatnonzero(self.node == node)
        if len(rows):
            columns = {name: getattr(self, name)[rows] for name in ("primitive", "render_pass", "range", "root")}
            return replace(self, **columns)
        own = self.snapshot.primitives_of(np.array([node]))
        render_pass, number = self.primitives.render_pass[own], np.arange(len(own))
        return replace(self, primitive=own, render_pass=render_pass, range=number, root=np.zeros_like(own))

    def rows_under(self, nodes: Array) -> Array:
        return np.flatnonzero(self.snapshot.tree.subtree_mask(nodes)[self.node])


def raised(who: str, traceback: str) -> str:
    """Words a traceback as a blocker: one line, with its last line as the cause."""
    return printable(f"{who} raised {traceback.strip().splitlines()[-1][:200]}")
