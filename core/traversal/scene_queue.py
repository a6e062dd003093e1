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
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.transforms import box_corners, transform_points, world_boxes
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.frame.state import States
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


REASONS = tuple(Reason)
# What a queue works out from its rows alone, and so can hand on when things have only moved.
_OF_ROWS = ("node", "transform", "sky", "root_rows", "pass_bits")


@dataclass(frozen=True, eq=False)
class SceneQueue:
    """Rows by pass, then in tree order. `root` is a place in `traversal.roots`; `reason` is by walk position.

    `hidden` is a mask of the nodes whose own ranges the editor hides. One made for a view has a `base`.
    """

    snapshot: Snapshot
    traversal: Traversal
    hook_results: HookResults
    scene_roots: Sequence[int]
    primitives: PrimitiveInstances
    transforms: WorldTransforms
    primitive: Array
    render_pass: Array
    range: Array
    root: Array
    reason: Array
    hidden: Array | None = None
    base: "SceneQueue | None" = None

    def __len__(self) -> int:
        return len(self.primitive)

    @property
    def source(self) -> "SceneQueue":
        """As it was before it was made to face a view."""
        return self if self.base is None else self.base

    def view_specific(self, **changes: Any) -> "SceneQueue":
        return self.changed(base=self.source, **changes)

    def changed(self, **changes: Any) -> "SceneQueue":
        """A copy that keeps whatever has been worked out and still holds."""
        new = replace(self, **changes)
        kept = ["paths"] * (new.snapshot.names is self.snapshot.names)
        if new.primitive is self.primitive:
            kept += _OF_ROWS + ("states",) * np.array_equal(new.transforms.mirrored, self.transforms.mirrored)
        vars(new).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return new

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.primitives.node[self.primitive]
        return nodes

    @cached_property
    def transform(self) -> Array:
        transforms: Array = self.primitives.transform[self.primitive]
        return transforms

    @cached_property
    def spheres(self) -> tuple[Array, Array]:
        """The centre and radius of each row's item."""
        return self.transforms.center.take(self.transform, 0), self.transforms.radius.take(self.transform)

    def of_kind(self, *kinds: str) -> Array:
        """A mask of the rows."""
        return np.isin(self.node, np.concatenate([self.snapshot.listed(kind) for kind in kinds]))

    @cached_property
    def sky(self) -> Array:
        return self.of_kind("sky")

    @cached_property
    def states(self) -> States:
        return States.of(self.primitives, self.transforms, self.primitive, self.render_pass, self.sky)

    @cached_property
    def root_origins(self) -> Array:
        return self.transforms.matrix[self.traversal.roots, :3, 3]

    @cached_property
    def root_rows(self) -> tuple[Array, Array]:
        """The first row and the number of rows, by pass and root."""
        roots = len(self.traversal.roots)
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
        return self.primitives.materials[int(self.primitives.material[self.primitive[row]])]

    def mesh(self, row: int) -> Mesh:
        return self.primitives.meshes[int(self.primitives.mesh[self.primitive[row]])]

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
        primitive = self.primitive[rows]
        low, high = (
            self.primitives.low[primitive].astype(np.float64),
            self.primitives.high[primitive].astype(np.float64),
        )
        return self.transforms.matrix[self.transform[rows]], low, high

    def extent(self, rows: Array | None = None) -> Array:
        """Points around these rows, or around all, for framing them: the fewer the rows, the tighter."""
        if rows is None:
            return self._extent
        if 0 < len(rows) <= 300 and self.primitives.vertex_count[self.primitive[rows]].sum() <= 500_000:
            matrices = self.transforms.matrix[self.transform[rows]]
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

    def as_if_drawn(self, node: int) -> "SceneQueue":
        """Just this node's rows. If it has none here, those that its ranges would make."""
        rows = np.flatnonzero(self.node == node)
        if len(rows):
            return replace(
                self,
                primitive=self.primitive[rows],
                render_pass=self.render_pass[rows],
                range=self.range[rows],
                root=self.root[rows],
            )
        primitive = self.snapshot.primitives_of(np.array([node]))
        return replace(
            self,
            primitive=primitive,
            render_pass=self.primitives.render_pass[primitive],
            range=np.arange(len(primitive)),
            root=0 * primitive,
        )

    def rows_under(self, nodes: Array) -> Array:
        return np.flatnonzero(self.snapshot.tree.under(nodes)[self.node])
