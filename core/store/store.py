"""Ties the parts of a document together. Every change passes through here, so it can be undone and is announced."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.paths import Paths
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.transforms import ROTATION, quaternion_from_euler
from okeditor.core.store.changes import NOT_SAVED, Changed, ChangeSet
from okeditor.core.store.hook_registry import HookRegistry
from okeditor.core.store.playback import PlaybackState
from okeditor.core.store.scene_data import SceneData
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.snapshot_cache import SnapshotCache
from okeditor.core.store.source_map import SourceMap
from okeditor.core.store.tables import NO_MATRIX, NO_PARENT
from okeditor.core.store.undo import Swap, UndoStack, UndoStep

ABSENT: Any = object()
EntryTable = Literal["names", "children", "materials", "one_sided", "extras", "lenses", "lights", "invisible", "skins"]
_CHANGED_BY_TABLE = {
    "names": Changed.NAMES,
    "children": Changed.HIERARCHY,
    "materials": Changed.PRIMITIVES,
    "one_sided": Changed.PRIMITIVES,
    "skins": Changed.PRIMITIVES,
}
_CHANGED_BY_COLUMN = {"parent": Changed.HIERARCHY, "trs": Changed.TRANSFORMS, "first_primitive": Changed.PRIMITIVES}
# A fork that, on this thread, is read in place of the store that it was made from. See `Store.standing_in`.
STAND_IN: ContextVar["Store | None"] = ContextVar("stand_in", default=None)


class Store:
    """An undoable change is a *swap*: a function that trades a value that it holds for the one in the scene data.

    Calling it again is its undo. A scene is a parent with a negative key, so roots are handled like any children.
    """

    def __init__(self) -> None:
        self.data = SceneData()
        self.playback = PlaybackState(self.data)
        self.hooks = HookRegistry()
        self.sources = SourceMap()
        self.history: UndoStack | None = None  # Only the store of a document has one.
        self.document: Any = None
        self.scenes: dict[int, Any] = {}
        self.listeners: list[Callable[[ChangeSet], None]] = []
        self.version = 0
        self.family = object()  # Shared with all forks of this store.
        self._snapshots = SnapshotCache()
        self._paths: dict[int, Paths] = {}

    # New rows, which change no scene until they are linked in

    def add_nodes(self, names: Sequence[str], **columns: ArrayLike) -> Array:
        self.data.names += names
        self.announce(Changed.HIERARCHY | Changed.NAMES)
        if not (self.history and self.history.open) or "deleted" in columns:
            return self.data.nodes.append(len(names), **columns)
        # They start out deleted and are brought to life by a swap, so that undoing the step deletes them again.
        ids = self.data.nodes.append(len(names), deleted=True, **columns)
        self.put(ids, deleted=False)
        return ids

    def add_scene(self, scene: object) -> int:
        key = NO_PARENT - 1 - len(self.scenes)
        self.scenes[key] = scene
        self.data.children[key] = []
        return key

    # Undo steps and announcements

    @contextmanager
    def edit(self, name: str) -> Iterator[UndoStep]:
        """Makes the block one undo step. If it raises, nothing has changed, even in a store without a history."""
        self.playback.undo_step_edits()
        kept = self.history
        history = self.history = kept or UndoStack(self.playback.undo_step_edits)
        try:
            with history.edit(name) as step:
                yield step
        finally:
            self.history = kept

    @contextmanager
    def step(self) -> Iterator[None]:
        """Runs a step of the game loop. Its changes go to the playback journal in place of the undo stack."""
        kept, self.history, self.playback.stepping = self.history, self.playback.journal.history, True
        try:
            yield
        finally:
            self.history, self.playback.stepping = kept, False
            self.playback.after_step.clear()

    def change(self, swap: Swap, name: str = "Edit", key: object = None) -> None:
        """Applies a swap and records it. During playback, only the first swap with each `key` need be recorded."""
        if self.playback.stepping and key is not None and self.playback.journal.covers(key, swap):
            return swap()
        self.playback.undo_step_edits()
        if self.history is None:
            swap()
        elif self.history.open:
            swap()
            self.history.open.swaps.append(swap)
        else:
            with self.history.edit(name):
                self.change(swap)

    def announce(self, kinds: Changed, **nodes: Sequence[int]) -> None:
        """Sends a `ChangeSet` to the listeners. They may be called in the middle of an edit, so must only take note."""
        changes = ChangeSet(kinds, **nodes)
        if kinds not in NOT_SAVED:
            self.version += 1
            self._snapshots.invalidate(changes)
            if self._paths and kinds & (Changed.HIERARCHY | Changed.NAMES):
                self._paths.clear()
        for listener in self.listeners:
            listener(changes)

    @property
    def _touched(self) -> set[int]:
        """Where a change lists its nodes for saving. Those of a step never reach the file, so they are dropped."""
        return set() if self.playback.stepping else self.sources.touched

    # Undoable changes

    def put(self, nodes: ArrayLike, **columns: ArrayLike) -> None:
        """Sets columns of the node table."""
        ids, values, touched = np.atleast_1d(nodes), dict(columns), self._touched
        moving = [_CHANGED_BY_COLUMN[name] for name in values if name in _CHANGED_BY_COLUMN]
        kinds = reduce(or_, moving) if moving else Changed.PROPERTIES

        def swap() -> None:
            table, pose, listed = self.data.nodes, self.playback.pose, ids.tolist()
            if pose and "trs" in values and not self.playback.stepping:
                pose.release(ids, table.trs[ids] != values["trs"])
            for name, new in values.items():
                column = getattr(table, name)
                values[name], column[ids] = column[ids], new
            touched.update(listed)
            self.announce(kinds, moved=listed if moving else ())

        self.change(swap, "Transform")

    def put_entry(self, table: EntryTable, key: int, value: Any, name: str = "Edit") -> None:
        """Sets one entry of a list or dictionary of the scene data. The value ABSENT removes it."""
        touched, kinds = self._touched, _CHANGED_BY_TABLE.get(table, Changed.PROPERTIES)
        nodes = {"children": {"relinked": [key]}, "extras": {"new_extras": [key]}}.get(table, {})
        if self.playback.stepping and table == "materials":
            self.playback.stepped_materials.add(key)

        def swap() -> None:
            nonlocal value
            entries, new = getattr(self.data, table), value
            value = entries.get(key, ABSENT) if isinstance(entries, dict) else entries[key]
            if new is ABSENT:
                entries.pop(key, None)
            elif table == "materials":
                self.data.set_material(key, new)
            else:
                entries[key] = new
            if kinds is not Changed.PRIMITIVES:  # There the key is a material's id, and not a node's.
                touched.add(key)
            self.announce(kinds, **nodes)

        self.change(swap, name, None if table == "children" else (table, key))

    def put_names(self, names: Mapping[int, str], step_name: str) -> None:
        """Renames nodes. One swap holds them all, which keeps a step with 100,000 names quick."""
        held, touched = dict(names), self._touched

        def swap() -> None:
            present = self.data.names
            for node, name in held.items():
                present[node], held[node] = name, present[node]
            touched.update(held)
            self.announce(Changed.NAMES)

        if held:
            self.change(swap, step_name, ("names", *held))

    def put_attribute(self, owner: object, attribute: str, value: object, name: str = "Edit") -> None:
        """Replaces a value that belongs to no node, such as the list of animations or the name of a scene."""

        def swap() -> None:
            nonlocal value
            new, value = value, getattr(owner, attribute)
            setattr(owner, attribute, new)
            self.announce(Changed.PROPERTIES)

        self.change(swap, name)

    def add_blockers(self, blockers: Sequence[str]) -> None:
        if new := [each for each in dict.fromkeys(blockers) if each not in self.data.blockers]:
            self.put_attribute(self.data, "blockers", (*self.data.blockers, *new))

    def put_materials(self, primitives: Array, materials: ArrayLike) -> None:
        table, touched = self.data.primitives, self._touched
        if self.playback.stepping:
            self.playback.stepped_materials.update(table.material[primitives].tolist())

        def swap() -> None:
            nonlocal materials
            materials, table.material[primitives] = table.material[primitives], materials
            touched.update(table.node[primitives].tolist())
            self.announce(Changed.PRIMITIVES)

        self.change(swap, "Assign material", primitives.tobytes())

    def set_ranges(self, nodes: Array, counts: Array, meshes: Array, materials: Array) -> None:
        """Gives each node new primitive instances: the next `counts[i]` pairs of mesh id and material id."""
        used, which = np.unique(meshes, return_inverse=True)
        measured = measure([self.data.meshes[mesh] for mesh in used.tolist()])
        columns = {name: column[which] for name, column in measured.items()}
        table = self.data.primitives
        first = table.count + starts_of(counts)
        table.append(len(meshes), node=np.repeat(nodes, counts), mesh=meshes, material=materials, **columns)
        self.put(nodes, first_primitive=first, primitive_count=counts)

    def set_trs(self, node: int, part: slice, values: Array) -> None:
        """Sets a translation, rotation or scale. During a step it goes to the pose, and the document stays as it is."""
        if self.playback.pose and self.playback.stepping:
            return self.playback.pose.set_part(self.data, np.array([node]), part, values)
        trs = self.data.nodes.trs[node].copy()
        trs[part] = values
        if (trs != self.data.nodes.trs[node]).any():
            self.put(node, trs=trs, matrix=NO_MATRIX)

    def set_angles(self, node: int, angles: Array) -> None:
        if self.playback.pose and self.playback.stepping:
            return self.playback.pose.set_angles(self.data, np.array([node]), angles[None])
        self.set_trs(node, ROTATION, quaternion_from_euler(angles))

    def set_parent(
        self, nodes: Sequence[int], parent: int, index: int | None = None, only_from: int = NO_PARENT
    ) -> None:
        """Puts nodes among the children of a node or the roots of a scene: at `index` of those that stay, or last.

        A root leaves every scene that lists it, or just the scene `only_from`.
        """
        self.playback.undo_step_edits()
        if self.history and not self.history.open:
            with self.edit("Reparent"):
                return self.set_parent(nodes, parent, index, only_from)
        children, moving = self.data.children, set(nodes)
        old_parents = set(self.data.nodes.parent[list(nodes)].tolist()) - {NO_PARENT}
        holders = {key for key in old_parents if key >= 0}
        if holders != old_parents:
            holders.update(self.scenes if only_from == NO_PARENT else [only_from])
        relinked = [key for key in holders if not moving.isdisjoint(children[key])]
        for key in relinked:
            self._writable_children(key)[:] = [child for child in children[key] if child not in moving]
        if parent != NO_PARENT:
            siblings = self._writable_children(parent)
            at = len(siblings) if index is None else index
            siblings[at:at] = nodes
            relinked.append(parent)
        self.announce(Changed.HIERARCHY, relinked=relinked)
        # A root that stays in other scenes keeps one of those as its parent.
        other_scenes = self.scenes if only_from != NO_PARENT else {}
        homes = {root: key for key in other_scenes for root in moving.intersection(children[key])}
        self.put(list(nodes), parent=[homes.get(node, parent) for node in nodes])

    def _writable_children(self, key: int) -> list[int]:
        """Returns a list of children that may be changed in place, because the open undo step has the old one."""
        step = self.history and self.history.open
        if step and key not in step.kept:
            step.kept.add(key)
            self.put_entry("children", key, list(self.data.children.get(key, ())))
        self._touched.add(key)
        return self.data.children.setdefault(key, [])

    # Scenes and paths

    def scene_key(self, node: int) -> int:
        """Returns the key of the scene that holds the node, or NO_PARENT. Of several, it is the active one."""
        root = self.data.lineage(node)[0]
        key = int(self.data.nodes.parent[root])
        if key == NO_PARENT or self.scenes[key].is_active:
            return key
        return next((k for k, scene in self.scenes.items() if scene.is_active and root in self.data.children[k]), key)

    def parent_key(self, node: int) -> int:
        """Returns the node's parent, or its scene's key, or NO_PARENT."""
        parent = int(self.data.nodes.parent[node])
        return parent if parent >= NO_PARENT else self.scene_key(node)

    def roots_around(self, node: int) -> list[int]:
        """Returns the roots of the node's scene, or its own root if it is in no scene."""
        key = self.scene_key(node)
        return self.data.lineage(node)[:1] if key == NO_PARENT else self.data.children[key]

    def paths(self, key: int) -> Paths:
        """Returns the paths of a scene, or of the free tree with this root."""
        if key not in self._paths:
            data = self.data
            roots = data.children[key] if key < 0 else [key]
            self._paths[key] = Paths(data.names, data.nodes.parent, roots, lambda node: data.children.get(node, ()))
        return self._paths[key]

    def path(self, node: int) -> str:
        key = self.scene_key(node)
        return self.paths(self.data.lineage(node)[0] if key == NO_PARENT else key).of(node)

    # Snapshots and forks

    def snapshot(self) -> Snapshot:
        """Returns the scene data as it is now, without the pose."""
        return self._snapshots.current(self.data, self.version, self.playback.variant, self.playback.stepped_materials)

    def shown(self) -> Snapshot:
        """Returns the snapshot that a frame draws, which has the pose."""
        pose, rest = self.playback.pose, self.snapshot()
        return pose.snapshot(self.data, rest) if pose else rest

    def starting_snapshot(self) -> Snapshot:
        """Returns what a change starts from: the posed scene during a step, and otherwise the authored one."""
        return self.shown() if self.playback.stepping else self.snapshot()

    def mesh_at_rest(self, primitive: int) -> Mesh:
        """Returns the mesh of a primitive instance. A skinned one follows its joints as they were authored."""
        mesh = int(self.data.primitives.mesh[primitive])
        is_posed = isinstance(self.data.meshes[mesh], PosedMesh)
        return self.snapshot().primitives.meshes[mesh] if is_posed else self.data.meshes[mesh]

    def fork(self) -> "Store":
        """Returns a private copy with the same ids, and without history or listeners, for another thread."""
        twin = Store()
        with self.playback.authored():
            twin.data, twin._snapshots = self.data.copied(), SnapshotCache(self.snapshot())
            twin.version, twin.family, twin.scenes = self.version, self.family, dict(self.scenes)
        twin.sources = replace(self.sources, origins=dict(self.sources.origins), touched=set(self.sources.touched))
        twin.hooks, twin.playback = self.hooks.copied(), self.playback.copied(twin.data)
        return twin

    @contextmanager
    def standing_in(self) -> Iterator[None]:
        """Inside, and on this thread only, the user's objects read this fork in place of the live store.

        A render listener that runs on a worker thus gets the objects that it knows, and never sees an edit half made.
        """
        token = STAND_IN.set(self)
        try:
            yield
        finally:
            STAND_IN.reset(token)

    def release(self) -> None:
        """Frees a fork's rows at once. It and its scenes refer to each other, so they would wait for the collector."""
        vars(self).clear()
