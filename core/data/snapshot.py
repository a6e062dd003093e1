"""A store at one moment. Nothing in it changes, so another thread can draw it while the user edits."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from okeditor.core.data.animation import WEIGHTS
from okeditor.core.data.arrays import Array, concat_ranges, slices, starts_of
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.light import Light
from okeditor.core.data.material import PASSES, Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Paths
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.topology import Topology, fold_down
from okeditor.core.data.traits import RECORD_OF_KIND, TraitTable
from okeditor.core.data.transforms import cofactors, within_reach, world_boxes

if TYPE_CHECKING:
    from okeditor.core.data.store import Store


@dataclass(frozen=True, eq=False)
class Slots:
    """Ranges. The first `lasting` keep their mesh for as long as `owner` lives; the rest hold for one frame.

    Those in `posed` are skinned or morphed: their vertices move, but stay as many.
    `material` is as under `variant`. `stepped` are the materials that a step hook has been seen to change.
    """

    owner: object
    lasting: int
    posed: Sequence[int]
    meshes: Sequence[Mesh]
    materials: Sequence[Material]
    variant: str | None
    stepped: frozenset[int]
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

    @cached_property
    def has_animated_materials(self) -> bool:
        return any(each.animation for each in self.materials)

    def with_materials(self, material: Array) -> "Slots":
        """With another of `materials` for each range, and the pass that follows from it."""
        return replace(self, material=material, render_pass=_passes(self.materials)[material])


def _passes(materials: Sequence[Material]) -> Array:
    return np.array([PASSES.index(material.render_pass) for material in materials], np.int8)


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
        volume = np.sum([(x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2]) * z[i] for i in range(3)], axis=0)
        rank = np.full(len(matrix), 3, np.int8)
        if len(flat := np.flatnonzero(volume == 0)):
            axes = matrix[flat, :3, :3]
            rank[flat] = axes.any((1, 2)).astype(np.int8) + cofactors(axes).any((1, 2))
        middle, half = np.ascontiguousarray((low + high).T) / 2, np.ascontiguousarray((high - low).T) / 2
        center = (x * middle[0] + y * middle[1] + z * middle[2]).T + matrix[:, :3, 3]
        x, y, z = x * half[0], y * half[1], z * half[2]
        dot = partial(np.einsum, "in,in->n")
        # The longest half-diagonal of the box; the second term is zero unless the matrix shears.
        skew = sum(np.abs(dot(a, b)) for a, b in ((x, y), (y, z), (z, x)))
        radius = np.sqrt(dot(x, x) + dot(y, y) + dot(z, z) + 2 * skew)
        return cls(matrix, np.ascontiguousarray(center), radius, volume < 0, rank)

    @classmethod
    def empty(cls) -> "Placements":
        return cls.of(np.empty((0, 4, 4)), np.empty((0, 3)), np.empty((0, 3)))

    def moved(self, snapshot: "Snapshot", nodes: Array, matrix: Array) -> "Placements":
        count = max(len(snapshot.kind), len(self.radius))
        return self.patched(nodes, Placements.of(matrix, *local_bounds(snapshot, nodes)), count)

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
    """`animated` has the nodes that an animation or a skin moves. `time` and `lost` are those of the pose, if any.

    `gaps` say what could not be read from the file that a verdict would need.
    """

    version: int
    topology: Topology
    names: "Names"
    kind: Array
    first_slot: Array
    slot_count: Array
    slots: Slots
    placements: Placements
    lights: Mapping[int, Light]
    traits: TraitTable
    invisible: frozenset[int]
    animated: Array
    gaps: tuple[str, ...]
    time: float = 0.0
    lost: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def _lists(self) -> dict[str, Array]:
        return {}

    def listed(self, name: str) -> Array:
        """The nodes of one of LISTS, in every scene and in none."""
        if name in RECORD_OF_KIND or name == "area":
            return self.traits.having(name)
        if name not in self._lists:
            if name in ("static", "animated"):
                moving = np.concatenate([self.animated, self.traits.having("speed"), self.traits.having("spin")])
                items = self.listed(Kind.ITEM)
                self._lists[name] = items[self.topology.under(moving)[items] == (name == "animated")]
            else:
                self._lists[name] = np.flatnonzero(self.kind == KINDS.index(Kind(name)))
        return self._lists[name]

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
    described: set[int] = field(default_factory=set)


def derive(store: "Store", old: Snapshot | None, stale: Stale) -> Snapshot:
    """Only what has changed is worked out again."""
    nodes, count = store.nodes, store.nodes.count
    same = {part: old for part in ("tree", "names", "slots") if old and part not in stale.parts}
    topology = old.topology if old else Topology.of(nodes.parent[:count], store.children)
    if old and "tree" not in same:
        topology = topology.relinked(nodes.parent[:count], store.children, stale.relinked)
    known = len(old.kind) if old else 0
    described = stale.described.union(node for node in (store.extras if count > known else ()) if node >= known)
    traits, kind = (old.traits if old else TraitTable()).updated(store.extras, described), nodes.kind[:count].copy()
    for name in RECORD_OF_KIND if traits else ():
        kind[traits.having(name)] = KINDS.index(Kind(name))
    snapshot = Snapshot(
        store.version,
        topology,
        same["names"].names if "names" in same else Names(store.names),
        kind,
        nodes.first_slot[:count].copy(),
        nodes.slot_count[:count].copy(),
        same["slots"].slots if "slots" in same else _slots(store),
        old.placements if old else Placements.empty(),
        dict(store.lights),
        traits,
        frozenset(store.invisible),
        old.animated if old and count == known else np.array([*store.channels, *store.skins], np.int64),
        store.gaps,
    )
    changed = np.concatenate([np.fromiter(stale.moved, np.int64), np.arange(known, count)])
    placed = moved(snapshot, changed, store.authored_matrices, store.skins, {})
    if placed.slots is not snapshot.slots:  # A copy that leaves its joints behind keeps this pose.
        slots, spare = store.slots, slice(store.slots.count, None)
        store.meshes = list(placed.slots.meshes)
        slots.low = np.concatenate([placed.slots.low, slots.low[spare]])
        slots.high = np.concatenate([placed.slots.high, slots.high[spare]])
    return placed


def moved(
    snapshot: Snapshot,
    nodes: Array,
    locals_of: Callable[[Array], Array],
    skins: Mapping[int, Skin],
    weights: Mapping[int, Array],
) -> Snapshot:
    """With new world matrices under these nodes, and new poses for the skins that they pull and for morphed nodes."""
    topology, placements, bent = snapshot.topology, snapshot.placements, set(weights)
    if len(nodes):
        dirty = topology.under(nodes)
        ids = np.flatnonzero(dirty)
        world = _world(locals_of(ids), topology.parent, placements.matrix, ids, dirty)
        placements = placements.moved(snapshot, ids, world)
        snapshot = replace(snapshot, placements=placements)
        bent.update(node for node, skin in skins.items() if dirty[node] or dirty[skin.joints].any())
    if bent:
        snapshot, ids = replace(snapshot, slots=_bent(snapshot, bent, skins, weights)), np.array(sorted(bent))
        snapshot = replace(snapshot, placements=placements.moved(snapshot, ids, placements.matrix[ids]))
    return snapshot


def _world(matrix: Array, parents: Array, known: Array, ids: Array, dirty: Array) -> Array:
    """Turns the local matrices of these nodes into world matrices, in place."""
    parent = parents[ids]
    inner = (parent >= 0) & dirty[np.maximum(parent, 0)]
    hanging = np.flatnonzero((parent >= 0) & ~inner)
    with np.errstate(over="ignore", invalid="ignore"):
        for part in slices(len(hanging)):
            matrix[hanging[part]] = known.take(parent[hanging[part]], 0) @ matrix.take(hanging[part], 0)
        if inner.any():
            fold_down(matrix, np.where(inner, np.searchsorted(ids, parent), -1), np.matmul)
    return within_reach(matrix)


def local_bounds(snapshot: Snapshot, nodes: Array) -> tuple[Array, Array]:
    """The box around each node's own ranges, in its own space."""
    count = snapshot.slot_count[nodes]
    if not count.any():
        return np.zeros((len(nodes), 3)), np.zeros((len(nodes), 3))
    first, slots, has = snapshot.first_slot[nodes], snapshot.slots, (count > 0)[:, None]
    low, high = (
        np.multiply(side.take(first, 0, mode="clip"), has, dtype=np.float64) for side in (slots.low, slots.high)
    )
    if len(several := np.flatnonzero(count > 1)):
        own, starts = snapshot.slots_of(nodes[several]), starts_of(count[several])
        low[several] = np.minimum.reduceat(slots.low[own], starts)
        high[several] = np.maximum.reduceat(slots.high[own], starts)
    return low, high


def _bent(snapshot: Snapshot, nodes: Collection[int], skins: Mapping[int, Skin], weights: Mapping[int, Array]) -> Slots:
    slots = snapshot.slots
    low, high, meshes = slots.low.copy(), slots.high.copy(), list(slots.meshes)
    for node in nodes:
        palette = skins[node].palette(snapshot.placements.matrix, node) if node in skins else None
        for slot in range(first := snapshot.first_slot[node], first + snapshot.slot_count[node]):
            old = meshes[slots.mesh[slot]]
            if old.rig:
                kept = old.palette if isinstance(old, PosedMesh) else None
                mesh = PosedMesh(old.rig, kept if palette is None else palette, weights.get(node))
                meshes[slots.mesh[slot]], (low[slot], high[slot]) = mesh, old.rig.bounds(mesh.palette, mesh.morph)
    return replace(slots, meshes=meshes, low=low, high=high)


def _slots(store: "Store") -> Slots:
    columns = store.slots.rows(slice(0, store.slots.count))
    columns["material"] = store.materials_under(store.variant, np.arange(store.slots.count))
    morphed = (node for node, paths in store.animated.items() if WEIGHTS in paths)
    return Slots(
        owner=store.slots,
        lasting=store.slots.count,
        posed=[slot for node in {*store.skins, *morphed} for slot in store.slots_of(node)],
        meshes=store.meshes,
        materials=tuple(store.materials),
        variant=store.variant,
        stepped=frozenset(store.stepped_materials),
        placement=columns["node"],
        render_pass=_passes(store.materials)[columns["material"]],
        **columns,
    )
