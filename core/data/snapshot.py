"""A store at one moment. Nothing in it changes, so another thread can draw it while the user edits."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Paths
from okeditor.core.data.topology import Topology, fold_down
from okeditor.core.data.transforms import transform_points


@dataclass(frozen=True, eq=False)
class Slots:
    """Ranges. The first `lasting` keep their mesh for as long as `owner` lives; the rest hold for one frame."""

    owner: object
    lasting: int
    meshes: Sequence[Mesh]
    materials: Sequence[Material]
    node: Array
    placement: Array
    mesh: Array
    material: Array
    render_pass: Array
    vertex_count: Array
    index_count: Array
    corners: Array
    has: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class Placements:
    """World matrices, each with the bounding sphere of the item that it moves. `rank` is below 3 when flattened."""

    matrix: Array
    center: Array
    radius: Array
    mirrored: Array
    rank: Array

    @classmethod
    def of(cls, matrix: Array, low: Array, high: Array) -> "Placements":
        x, y, z = np.ascontiguousarray(matrix[:, :3, :3].transpose(2, 1, 0))
        xy, yz, zx = (np.cross(a, b, axis=0) for a, b in ((x, y), (y, z), (z, x)))
        volume = (xy * z).sum(0)
        area = xy.any(0) | yz.any(0) | zx.any(0)
        rank = (x.any(0) | y.any(0) | z.any(0)).astype(np.int8) + area + (volume != 0)
        half = (high - low).T / 2
        x, y, z = x * half[0], y * half[1], z * half[2]
        # The longest half-diagonal of the box; the second term is zero unless the matrix shears.
        skew = sum(np.abs((a * b).sum(0)) for a, b in ((x, y), (y, z), (z, x)))
        radius = np.sqrt((x * x + y * y + z * z).sum(0) + 2 * skew)
        return cls(matrix, transform_points(matrix, (low + high) / 2), radius, volume < 0, rank)

    @classmethod
    def empty(cls) -> "Placements":
        return cls.of(np.empty((0, 4, 4)), np.empty((0, 3)), np.empty((0, 3)))

    def patched(self, ids: Array, patch: "Placements", count: int) -> "Placements":
        """A copy of `count` rows, with those of `patch` at `ids`."""
        columns = []
        for field in fields(self):
            old = getattr(self, field.name)
            column = np.empty((count, *old.shape[1:]), old.dtype)
            column[: len(old)] = old
            column[ids] = getattr(patch, field.name)
            columns.append(column)
        return Placements(*columns)


def place(
    old: Placements, dirty: Array, topology: Topology, local: Array, first_slot: Array, slot_count: Array, slots: Slots
) -> Placements:
    """Placements in which the dirty nodes, which must be whole subtrees, are worked out again."""
    ids = np.flatnonzero(dirty)
    parent = topology.parent[ids]
    matrix = local[ids]
    inner = (parent >= 0) & dirty[np.maximum(parent, 0)]
    hanging = (parent >= 0) & ~inner
    matrix[hanging] = old.matrix[parent[hanging]] @ matrix[hanging]
    fold_down(matrix, np.where(inner, np.searchsorted(ids, parent), -1), np.matmul)

    low, high = np.zeros((2, len(ids), 3))
    items = slot_count[ids] > 0
    counts = slot_count[ids[items]]
    own = concat_ranges(first_slot[ids[items]], counts)
    low[items] = np.minimum.reduceat(slots.low[own], starts_of(counts))
    high[items] = np.maximum.reduceat(slots.high[own], starts_of(counts))
    patch = Placements.of(matrix, low, high)
    return patch if len(ids) == len(dirty) else old.patched(ids, patch, len(dirty))


@dataclass(frozen=True, eq=False)
class Snapshot:
    version: int
    topology: Topology
    names: Sequence[str]
    kind: Array
    first_slot: Array
    slot_count: Array
    slots: Slots
    placements: Placements

    def slots_of(self, nodes: Array) -> Array:
        return concat_ranges(self.first_slot[nodes], self.slot_count[nodes])

    def paths(self, roots: Sequence[int]) -> Paths:
        topology = self.topology
        return Paths(self.names, topology.parent, roots, lambda node: topology.children(node).tolist())

    @cached_property
    def folded_names(self) -> list[str]:
        return [name.casefold() for name in self.names]
