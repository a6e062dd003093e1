"""The scene data at one moment. Nothing in it changes, so another thread can draw it while the user edits."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, freeze, read_only, slices, starts_of
from okeditor.core.data.engine_settings import NO_NODE_SETTINGS, EngineSettings
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.light import Light
from okeditor.core.data.paths import Names, Paths
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.traits import RECORD_OF_KIND, TraitTable
from okeditor.core.data.transforms import collapse_overflowed, world_boxes
from okeditor.core.data.tree_index import TreeIndex, combine_with_ancestors
from okeditor.core.data.world_transforms import WorldTransforms


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Its arrays are read-only and indexed by node id. It covers every scene, and the nodes that are in none."""

    version: int
    tree: TreeIndex
    names: Names
    kind: Array
    first_primitive: Array
    primitive_count: Array
    primitives: PrimitiveInstances
    transforms: WorldTransforms
    lights: Mapping[int, Light]
    traits: TraitTable
    invisible: frozenset[int]
    animated: Array  # The ids of the nodes that an animation or a skin moves.
    blockers: tuple[str, ...]  # What could not be read from the file, and a verdict would need.
    time: float = 0.0
    # For how long each emitter was not stepped.
    paused_seconds: Mapping[int, float] = field(default_factory=lambda: MappingProxyType({}))
    # By node, for those that have any. It stays the same object from one snapshot to the next until one changes.
    engine_settings: Mapping[int, EngineSettings] = field(default_factory=lambda: NO_NODE_SETTINGS)

    def __post_init__(self) -> None:
        freeze(self)

    @cached_property
    def _lists(self) -> dict[str, Array]:
        return {}

    def listed(self, name: str) -> Array:
        """Returns the nodes in one of LISTS, such as "camera" or "animated"."""
        if name in RECORD_OF_KIND or name == "area":
            return self.traits.having(name)
        if name not in self._lists:
            if name in ("static", "animated"):
                moving = np.concatenate([self.animated, self.traits.having("speed"), self.traits.having("spin")])
                items = self.listed(Kind.ITEM)
                nodes = items[self.tree.subtree_mask(moving)[items] == (name == "animated")]
            else:
                nodes = np.flatnonzero(self.kind == KINDS.index(Kind(name)))
            self._lists[name] = read_only(nodes)
        return self._lists[name]

    def primitives_of(self, nodes: Array) -> Array:
        return concat_ranges(self.first_primitive[nodes], self.primitive_count[nodes])

    def bounds(self, nodes: Array) -> tuple[Array, Array]:
        """Returns the world box around these nodes' own ranges, or around their origins if they have none."""
        own, primitives, world = self.primitives_of(nodes), self.primitives, self.transforms.matrix
        low = high = world[nodes, :3, 3]
        if len(own):
            low, high = world_boxes(world[primitives.node[own]], primitives.low[own], primitives.high[own])
        return low.min(0), high.max(0)

    def local_bounds(self, nodes: Array) -> tuple[Array, Array]:
        """Returns the box around each node's own ranges, in its own space. Without ranges it is the origin."""
        count, primitives = self.primitive_count[nodes], self.primitives
        low, high = np.zeros((2, len(nodes), 3))
        if count.any():
            # Most nodes have one range, so start from each node's first, and then redo those with several.
            first, has_any = self.first_primitive[nodes], (count > 0)[:, None]
            np.copyto(low, primitives.low.take(first, 0, mode="clip"), where=has_any)
            np.copyto(high, primitives.high.take(first, 0, mode="clip"), where=has_any)
        if len(several := np.flatnonzero(count > 1)):
            own, starts = self.primitives_of(nodes[several]), starts_of(count[several])
            low[several] = np.minimum.reduceat(primitives.low[own], starts)
            high[several] = np.maximum.reduceat(primitives.high[own], starts)
        return low, high

    def paths(self, roots: Sequence[int]) -> Paths:
        tree = self.tree
        return Paths(self.names, tree.parent, roots, lambda node: tree.children(node).tolist())

    def with_matrices(self, transforms: WorldTransforms, nodes: Array, matrix: Array) -> WorldTransforms:
        """Returns `transforms` with new world matrices for these nodes, and the bounds that follow from them."""
        count = max(len(self.kind), len(transforms.radius))
        return transforms.patched(nodes, WorldTransforms.of(matrix, *self.local_bounds(nodes)), count)

    def moved(
        self,
        nodes: Array,
        local_matrices: Callable[[Array], Array],
        skins: Mapping[int, Skin],
        morph_weights: Mapping[int, Array],
        playing: bool = False,
    ) -> "Snapshot":
        """Returns a snapshot with new world matrices for these nodes and their descendants.

        It poses again each skinned mesh whose node or joints have moved, and each node in `morph_weights`.
        """
        snapshot, to_pose = self, set(morph_weights)
        if len(nodes):
            dirty = self.tree.subtree_mask(nodes)
            ids = np.flatnonzero(dirty)
            world = self._to_world(local_matrices(ids), ids, dirty)
            snapshot = replace(self, transforms=self.with_matrices(self.transforms, ids, world))
            to_pose.update(node for node, skin in skins.items() if dirty[node] or dirty[skin.joints].any())
        if to_pose:
            ids, transforms = np.array(sorted(to_pose)), snapshot.transforms
            snapshot = replace(snapshot, primitives=snapshot._posed(to_pose, skins, morph_weights, playing))
            snapshot = replace(snapshot, transforms=snapshot.with_matrices(transforms, ids, transforms.matrix[ids]))
        return snapshot

    def _to_world(self, matrix: Array, ids: Array, dirty: Array) -> Array:
        """Turns the local matrices of the nodes `ids` into world matrices, in place. `dirty` is a mask of `ids`."""
        parent = self.tree.parent[ids]
        parent_is_dirty = (parent >= 0) & dirty[np.maximum(parent, 0)]
        with np.errstate(over="ignore", invalid="ignore"):
            # The top of each dirty subtree hangs from a parent whose world matrix is known.
            tops = np.flatnonzero((parent >= 0) & ~parent_is_dirty)
            for part in slices(len(tops)):
                above = self.transforms.matrix.take(parent[tops[part]], 0)
                matrix[tops[part]] = above @ matrix.take(tops[part], 0)
            if parent_is_dirty.any():
                combine_with_ancestors(matrix, np.where(parent_is_dirty, np.searchsorted(ids, parent), -1), np.matmul)
        return collapse_overflowed(matrix)

    def _posed(
        self, nodes: Collection[int], skins: Mapping[int, Skin], morph_weights: Mapping[int, Array], playing: bool
    ) -> PrimitiveInstances:
        primitives = self.primitives
        low, high, meshes = primitives.low.copy(), primitives.high.copy(), list(primitives.meshes)
        for node in nodes:
            palette = skins[node].palette(self.transforms.matrix, node) if node in skins else None
            for primitive in range(first := self.first_primitive[node], first + self.primitive_count[node]):
                old = meshes[primitives.mesh[primitive]]
                if isinstance(old, PosedMesh):
                    pose = old.palette if palette is None else palette, morph_weights.get(node)
                    mesh = PosedMesh(old.rig, *pose, at_rest=(old.at_rest or old) if playing else None)
                    meshes[primitives.mesh[primitive]] = mesh
                    low[primitive], high[primitive] = old.rig.bounds(mesh.palette, mesh.morph)
        return replace(primitives, meshes=tuple(meshes), low=low, high=high)
