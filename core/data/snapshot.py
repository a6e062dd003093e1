"""A store at one moment. Nothing in it changes, so another thread can draw it while the user edits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.light import Light
from okeditor.core.data.material import PASSES, Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Paths
from okeditor.core.data.topology import Topology, fold_down
from okeditor.core.data.transforms import transform_points, world_boxes

if TYPE_CHECKING:
    from okeditor.core.data.store import Store


@dataclass(frozen=True, eq=False)
class Slots:
    """Ranges. The first `lasting` keep their mesh for as long as `owner` lives; the rest hold for one frame.

    Those in `posed` are skinned: their vertices move, but stay as many.
    """

    owner: object
    lasting: int
    posed: Sequence[int]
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
        if len(ids) == count and (np.diff(ids) == 1).all():
            return patch
        columns = []
        for each in fields(self):
            old = getattr(self, each.name)
            column = np.empty((count, *old.shape[1:]), old.dtype)
            column[: len(old)] = old
            column[ids] = getattr(patch, each.name)
            columns.append(column)
        return Placements(*columns)


@dataclass(frozen=True, eq=False)
class Snapshot:
    version: int
    topology: Topology
    names: "Names"
    kind: Array
    first_slot: Array
    slot_count: Array
    slots: Slots
    placements: Placements
    lights: Mapping[int, Light]

    def slots_of(self, nodes: Array) -> Array:
        return concat_ranges(self.first_slot[nodes], self.slot_count[nodes])

    def bounds(self, nodes: Array) -> tuple[Array, Array]:
        """The box around these nodes' own ranges, or around their origins if they have none."""
        slot, world = self.slots_of(nodes), self.placements.matrix
        low = high = world[nodes, :3, 3]
        if len(slot):
            low, high = world_boxes(world[self.slots.node[slot]], self.slots.low[slot], self.slots.high[slot])
        return low.min(0), high.max(0)

    def paths(self, roots: Sequence[int]) -> Paths:
        topology = self.topology
        return Paths(self.names, topology.parent, roots, lambda node: topology.children(node).tolist())


class Names(list[str]):
    @cached_property
    def folded(self) -> list[str]:
        return [name.casefold() for name in self]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self)


@dataclass
class Stale:
    """What has changed since the last snapshot: any of "tree", "names" and "slots", and nodes by id."""

    parts: set[str] = field(default_factory=set)
    moved: set[int] = field(default_factory=set)
    relinked: set[int] = field(default_factory=set)


def derive(store: "Store", old: Snapshot | None, stale: Stale) -> Snapshot:
    """Only what has changed is worked out again."""
    nodes, count = store.nodes, store.nodes.count
    same = {part: old for part in ("tree", "names", "slots") if old and part not in stale.parts}
    topology = old.topology if old else Topology.of(nodes.parent[:count], store.children)
    if old and "tree" not in same:
        topology = topology.relinked(nodes.parent[:count], store.children, stale.relinked)
    placements = old.placements if old else Placements.empty()
    moved = np.concatenate([np.fromiter(stale.moved, np.int64), np.arange(len(placements.radius), count)])
    if len(moved):
        dirty = topology.under(moved)
        ids = np.flatnonzero(dirty)
        placements = _placed(
            store, placements, ids, _world(nodes.local, topology.parent, placements.matrix, ids, dirty)
        )
        if posed := [node for node, skin in store.skins.items() if dirty[node] or dirty[skin.joints].any()]:
            _pose(store, posed, placements.matrix)
            placements = _placed(store, placements, np.array(posed), placements.matrix[posed])
            same.pop("slots", None)
    return Snapshot(
        store.version,
        topology,
        same["names"].names if "names" in same else Names(store.names),
        nodes.kind[:count].copy(),
        nodes.first_slot[:count].copy(),
        nodes.slot_count[:count].copy(),
        same["slots"].slots if "slots" in same else _slots(store),
        placements,
        dict(store.lights),
    )


def _world(local: Array, parents: Array, known: Array, ids: Array, dirty: Array) -> Array:
    parent, matrix = parents[ids], local[ids]
    inner = (parent >= 0) & dirty[np.maximum(parent, 0)]
    hanging = (parent >= 0) & ~inner
    with np.errstate(over="ignore", invalid="ignore"):
        matrix[hanging] = known[parent[hanging]] @ matrix[hanging]
        fold_down(matrix, np.where(inner, np.searchsorted(ids, parent), -1), np.matmul)
    # Scales can multiply up past what a GPU holds. Such a node counts as scaled to nothing.
    matrix[~(np.abs(matrix).max((1, 2)) < 1e30)] = np.diag([0, 0, 0, 1])
    return matrix


def _placed(store: "Store", old: Placements, ids: Array, matrix: Array) -> Placements:
    low, high = np.zeros((2, len(ids), 3))
    items = store.nodes.slot_count[ids] > 0
    counts = store.nodes.slot_count[ids[items]]
    own = concat_ranges(store.nodes.first_slot[ids[items]], counts)
    low[items] = np.minimum.reduceat(store.slots.low[own], starts_of(counts))
    high[items] = np.maximum.reduceat(store.slots.high[own], starts_of(counts))
    return old.patched(ids, Placements.of(matrix, low, high), store.nodes.count)


def _pose(store: "Store", nodes: list[int], world: Array) -> None:
    slots = store.slots
    slots.low, slots.high, store.meshes = slots.low.copy(), slots.high.copy(), list(store.meshes)
    for node in nodes:
        for slot in store.slots_of(node):
            if rig := store.meshes[slots.mesh[slot]].rig:
                mesh = store.meshes[slots.mesh[slot]] = rig.posed(store.skins[node], world, node)
                slots.low[slot], slots.high[slot] = mesh.positions.min(0), mesh.positions.max(0)


def _slots(store: "Store") -> Slots:
    columns = store.slots.rows(slice(0, store.slots.count))
    columns["material"] = columns["material"].copy()
    passes = np.array([PASSES.index(material.render_pass) for material in store.materials], np.int8)
    return Slots(
        owner=store.slots,
        lasting=store.slots.count,
        posed=[slot for node in store.skins for slot in store.slots_of(node)],
        meshes=store.meshes,
        materials=tuple(store.materials),
        placement=columns["node"],
        render_pass=passes[columns["material"]],
        **columns,
    )
