"""Makes snapshots of the scene data. Each shares with the one before it every part that no change has touched."""

from collections.abc import Collection
from types import MappingProxyType

import numpy as np

from okeditor.core.data.animation import WEIGHTS
from okeditor.core.data.engine_settings import NO_NODE_SETTINGS, updated_table
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Names
from okeditor.core.data.primitives import PrimitiveInstances, passes_of
from okeditor.core.data.traits import RECORD_OF_KIND, TraitTable
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.store.changes import Changed, ChangeSet
from okeditor.core.store.scene_data import SceneData
from okeditor.core.store.snapshot import Snapshot


class SnapshotCache:
    """Keeps the last snapshot, and adds up the changes that have been announced since."""

    def __init__(self, last: Snapshot | None = None) -> None:
        self._owner = object()  # See `PrimitiveInstances.owner`.
        self._keep(last)

    def _keep(self, snapshot: Snapshot | None) -> None:
        self._last, self._kinds = snapshot, Changed(0)
        self._moved, self._relinked, self._new_extras = set[int](), set[int](), set[int]()

    def invalidate(self, changes: ChangeSet) -> None:
        if self._last:
            self._kinds |= changes.kinds
            self._moved.update(changes.moved)
            self._relinked.update(changes.relinked)
            self._new_extras.update(changes.new_extras)

    def current(self, data: SceneData, version: int, variant: str | None, stepped: Collection[int]) -> Snapshot:
        """Returns the snapshot of this version. `stepped` are the ids of the materials that step hooks have changed."""
        old, nodes, count = self._last, data.nodes, data.nodes.count
        if old and old.version == version:
            return old
        known = len(old.kind) if old else 0

        tree = old.tree if old else TreeIndex.of(nodes.parent[:count], data.children)
        if old and Changed.HIERARCHY in self._kinds:
            tree = tree.relinked(nodes.parent[:count], data.children, self._relinked)

        if count > known:
            self._new_extras.update(node for node in data.extras if node >= known)
        traits = (old.traits if old else TraitTable()).updated(data.extras, self._new_extras)
        kind = nodes.kind[:count].copy()
        for name in RECORD_OF_KIND if traits else ():
            kind[traits.having(name)] = KINDS.index(Kind(name))

        if old and Changed.PRIMITIVES not in self._kinds:
            primitives = old.primitives
        else:
            primitives = self._primitives(data, variant, stepped)

        snapshot = Snapshot(
            version,
            tree,
            old.names if old and Changed.NAMES not in self._kinds else Names(data.names),
            kind,
            nodes.first_primitive[:count].copy(),
            nodes.primitive_count[:count].copy(),
            primitives,
            old.transforms if old else WorldTransforms.empty(),
            MappingProxyType(dict(data.lights)),
            traits,
            frozenset(data.invisible),
            old.animated if old and count == known else np.array([*data.channels, *data.skins], np.int64),
            data.blockers,
            engine_settings=updated_table(
                old.engine_settings if old else NO_NODE_SETTINGS, data.extras, self._new_extras
            ),
        )
        # So far it has the old world transforms. Compute those of the nodes that have moved or are new.
        moved = np.concatenate([np.fromiter(self._moved, np.int64), np.arange(known, count)])
        snapshot = snapshot.moved(moved, data.authored_matrices, data.skins, {})
        self._keep(snapshot)
        return snapshot

    def _primitives(self, data: SceneData, variant: str | None, stepped: Collection[int]) -> PrimitiveInstances:
        # Only the material of a row ever changes, so the other columns can be read-only views of the table.
        count = data.primitives.count
        columns = data.primitives.rows(slice(0, count))
        columns["material"] = data.materials_under(variant, np.arange(count))
        meshes: tuple[Mesh, ...] = ()
        if self._last:
            # The scene data has each skinned mesh as it was added. Keep the pose that the last snapshot gave it:
            # `Snapshot.moved` poses it again only if its node or a joint has moved.
            old = self._last.primitives
            meshes = tuple(old.meshes)
            for name in ("low", "high"):
                columns[name] = np.concatenate([getattr(old, name), columns[name][old.lasting :]])
        morphed = (node for node, paths in data.animated.items() if WEIGHTS in paths)
        return PrimitiveInstances(
            owner=self._owner,
            lasting=count,
            posed=tuple(primitive for node in {*data.skins, *morphed} for primitive in data.primitives_of(node)),
            meshes=meshes + tuple(data.meshes[len(meshes) :]),
            materials=tuple(data.materials),
            variant=variant,
            triangle_order=None,
            stepped=frozenset(stepped),
            transform=columns["node"],
            render_pass=passes_of(data.materials)[columns["material"]],
            **columns,
        )
