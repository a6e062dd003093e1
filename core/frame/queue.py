"""What a scene offers to draw, from any view: a row for each (node, range, pass)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, lengths, slices, starts_of
from okeditor.core.data.material import PASSES, Material, RenderPass
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Paths
from okeditor.core.data.snapshot import Placements, Slots, Snapshot
from okeditor.core.data.transforms import box_corners, transform_points, world_boxes
from okeditor.core.frame.hooks import Answers, Walk
from okeditor.core.frame.state import States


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


REASONS = tuple(Reason)
# What a queue works out from its rows alone, and so can hand on when things have only moved.
_OF_ROWS = ("node", "placement", "sky", "root_rows", "pass_bits")


@dataclass(frozen=True, eq=False)
class Queue:
    """Rows by pass, then in tree order. `root` is a place in `walk.roots`; `reason` is by walk position.

    `hidden` is a mask of the nodes whose own ranges the editor hides. One made for a view has a `base`.
    """

    snapshot: Snapshot
    walk: Walk
    answers: Answers
    scene_roots: Sequence[int]
    slots: Slots
    placements: Placements
    slot: Array
    render_pass: Array
    range: Array
    root: Array
    reason: Array
    hidden: Array | None = None
    base: "Queue | None" = None

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def source(self) -> "Queue":
        """As it was before it was made to face a view."""
        return self if self.base is None else self.base

    def facing(self, **changes: Any) -> "Queue":
        return self.changed(base=self.source, **changes)

    def changed(self, **changes: Any) -> "Queue":
        """A copy that keeps whatever has been worked out and still holds."""
        new = replace(self, **changes)
        kept = ["paths"] * (new.snapshot.names is self.snapshot.names)
        if new.slot is self.slot:
            kept += _OF_ROWS + ("states",) * np.array_equal(new.placements.mirrored, self.placements.mirrored)
        vars(new).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return new

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.slots.node[self.slot]
        return nodes

    @cached_property
    def placement(self) -> Array:
        placements: Array = self.slots.placement[self.slot]
        return placements

    @cached_property
    def spheres(self) -> tuple[Array, Array]:
        """The centre and radius of each row's item."""
        return self.placements.center.take(self.placement, 0), self.placements.radius.take(self.placement)

    def of_kind(self, *kinds: str) -> Array:
        """A mask of the rows."""
        return np.isin(self.node, np.concatenate([self.snapshot.listed(kind) for kind in kinds]))

    @cached_property
    def sky(self) -> Array:
        return self.of_kind("sky")

    @cached_property
    def states(self) -> States:
        return States.of(self.slots, self.placements, self.slot, self.render_pass, self.sky)

    @cached_property
    def root_origins(self) -> Array:
        return self.placements.matrix[self.walk.roots, :3, 3]

    @cached_property
    def root_rows(self) -> tuple[Array, Array]:
        """The first row and the number of rows, by pass and root."""
        roots = len(self.walk.roots)
        counts = np.bincount(self.render_pass.astype(np.int64) * roots + self.root, minlength=3 * roots)
        return starts_of(counts).reshape(3, roots), counts.reshape(3, roots)

    @cached_property
    def paths(self) -> Paths:
        return self.snapshot.paths(self.scene_roots)

    @cached_property
    def pass_bits(self) -> Array:
        """For each node, bit k says that it draws in pass k."""
        bits = np.zeros(len(self.snapshot.names), np.int8)
        for render_pass in range(3):
            bits[self.node[self.render_pass == render_pass]] |= 1 << render_pass
        return bits

    def passes_of(self, node: int) -> list[RenderPass]:
        return [name for bit, name in enumerate(PASSES) if self.pass_bits[node] >> bit & 1]

    def material(self, row: int) -> Material:
        return self.slots.materials[int(self.slots.material[self.slot[row]])]

    def mesh(self, row: int) -> Mesh:
        return self.slots.meshes[int(self.slots.mesh[self.slot[row]])]

    def corners(self, rows: Array) -> Array:
        """The corners of each row's own box, in the world."""
        return box_corners(*self.local_boxes(rows))

    def boxes(self, rows: Array) -> tuple[Array, Array]:
        low, high = np.empty((2, len(rows), 3))
        for part in slices(len(rows)):
            low[part], high[part] = world_boxes(*self.local_boxes(rows[part]))
        return low, high

    def local_boxes(self, rows: Array) -> tuple[Array, Array, Array]:
        """Each row's matrix, and the low and high corner of the box that it moves."""
        slot = self.slot[rows]
        low, high = self.slots.low[slot].astype(np.float64), self.slots.high[slot].astype(np.float64)
        return self.placements.matrix[self.placement[rows]], low, high

    def extent(self, rows: Array | None = None) -> Array:
        """Points around these rows, or around all, for framing them: the fewer the rows, the tighter."""
        if rows is None:
            return self._extent
        if 0 < len(rows) <= 300 and self.slots.vertex_count[self.slot[rows]].sum() <= 500_000:
            matrices = self.placements.matrix[self.placement[rows]]
            return np.vstack(
                [transform_points(m, self.mesh(row).extremes()) for m, row in zip(matrices, rows, strict=True)]
            )
        if len(rows) <= 4000:
            return self.corners(rows).reshape(-1, 3)
        low, high = self.boxes(rows)
        return box_corners(np.eye(4)[None], low.min(0)[None], high.max(0)[None]).reshape(-1, 3)

    @cached_property
    def _extent(self) -> Array:
        return self.extent(np.flatnonzero(~self.sky))

    @cached_property
    def overview(self) -> Array:
        """Points around the subject."""
        return self.extent(self.subject())

    def subject(self) -> Array:
        """The rows worth looking at: all, less a ground or sky that dwarfs the rest."""
        rows = np.flatnonzero(~self.sky)
        if len(rows) < 8:
            return rows
        low, high = self.boxes(rows)
        size = lengths(high - low)
        rest = size < lengths(high.max(0) - low.min(0)) / 3
        dwarfed = rest.mean() > 0.8 and lengths(high[rest].max(0) - low[rest].min(0)) < size.max() / 4
        return rows[rest] if dwarfed else rows

    def as_if_drawn(self, node: int) -> "Queue":
        """Just this node's rows. If it has none here, those that its ranges would make."""
        rows = np.flatnonzero(self.node == node)
        if len(rows):
            return replace(
                self,
                slot=self.slot[rows],
                render_pass=self.render_pass[rows],
                range=self.range[rows],
                root=self.root[rows],
            )
        slot = self.snapshot.slots_of(np.array([node]))
        return replace(
            self, slot=slot, render_pass=self.slots.render_pass[slot], range=np.arange(len(slot)), root=0 * slot
        )

    def rows_under(self, nodes: Array) -> Array:
        return np.flatnonzero(self.snapshot.topology.under(nodes)[self.node])
