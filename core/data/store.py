"""The rows behind every object. All changes to a scene pass through here, and so can be undone."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.animation import Animation, Channel, default_animations
from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.history import History, Step, Swap
from okeditor.core.data.journal import Journal
from okeditor.core.data.lens import Lens
from okeditor.core.data.light import Light
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.origin import MeshOrigin, Origin
from okeditor.core.data.paths import Paths
from okeditor.core.data.pose import Pose
from okeditor.core.data.skin import Skin
from okeditor.core.data.snapshot import Snapshot, Stale, derive
from okeditor.core.data.tables import FREE, NO_MATRIX, MatrixTable, NodeTable, SlotTable
from okeditor.core.data.topology import lineage
from okeditor.core.data.transforms import ROTATION, compose, euler_from_quaternion, quaternion_from_euler
from okeditor.core.errors import SceneError

ABSENT: Any = object()


class Store:
    """Nodes, ranges, meshes and materials. Ids are append-only. A scene is a parent with a negative key."""

    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.slots = SlotTable()
        self.matrices = MatrixTable()
        self.names: list[str] = []
        self.children: dict[int, list[int]] = {}
        self.meshes: list[Mesh] = []
        self.materials: list[Material] = []
        self.lenses: dict[int, Lens] = {}
        self.lights: dict[int, Light] = {}
        self.extras: dict[int, Any] = {}
        self.skins: dict[int, Skin] = {}
        self.animated: dict[int, frozenset[str]] = {}
        self.animations: list[Animation] = []
        self.channels: dict[int, tuple[Channel, ...]] = {}
        self.extended: set[int] = set()
        self.invisible: dict[int, bool] = {}
        self.gaps: tuple[str, ...] = ()
        # For each two-sided material, its copy for a mesh whose back faces have been made triangles of their own.
        self.one_sided: dict[int, int] = {}

        # How it is shown, which is no part of the document. `playing` is None for the default animations.
        self.pose: Pose | None = None
        self.playing: tuple[Animation, ...] | None = None
        self.variants: dict[str, dict[object, int]] = {}
        self.variant: str | None = None
        self.stepping = False
        self.after_step: list[tuple[int, Callable[[], object]]] = []
        self.journal = Journal()
        self.stepped_materials: set[int] = set()  # Those that a step has ever changed or replaced.

        # The first `loaded` nodes are those of `source`, by index. `touched` has each that may differ from it.
        self.source: Any = None
        self.loaded = 0
        self.origins: dict[int, Origin] = {}
        self.touched: set[int] = set()

        self.scenes: dict[int, Any] = {}
        self.objects: dict[int, Any] = {}
        self.overriding: defaultdict[str, set[int]] = defaultdict(set)
        self.render_listeners: dict[int, Any] = {}
        self.followed: dict[int, int] = {}
        self.hook_seconds: defaultdict[tuple[int, str], float] = defaultdict(float)
        self.failing_hooks: set[tuple[int, str]] = set()
        self.asking = self.asking_blended = False

        self.document: Any = None
        self.history: History | None = None
        self.listeners: list[Callable[[], None]] = []
        self.version = 0
        self._mesh_ids: dict[Mesh, int] = {}
        self._material_ids: dict[Material, int] = {}
        self._snapshot: Snapshot | None = None
        self._stale = Stale()
        self._paths: dict[int, Paths] = {}

    # Adding rows, which changes no scene until they are linked in

    def add_nodes(self, names: Sequence[str], **columns: ArrayLike) -> Array:
        self.names += names
        self.touch("tree", "names")
        if not (self.history and self.history.open) or "deleted" in columns:
            return self.nodes.append(len(names), **columns)
        ids = self.nodes.append(len(names), deleted=True, **columns)
        self.put(ids, deleted=False)  # So that undoing the step ends their life.
        return ids

    def add_scene(self, scene: object) -> int:
        key = FREE - 1 - len(self.scenes)
        self.scenes[key] = scene
        self.children[key] = []
        return key

    def mesh_id(self, mesh: Mesh) -> int:
        """A skinned or morphed mesh gets an id for each use, since each is posed on its own."""
        if mesh.rig or mesh not in self._mesh_ids:
            self._mesh_ids[mesh] = len(self.meshes)
            self.meshes.append(mesh)
        return self._mesh_ids[mesh]

    def material_id(self, material: Material) -> int:
        known = self._material_ids.get(material)
        if known is None or self.materials[known] != material:
            known = self._material_ids[material] = len(self.materials)
            self.materials.append(material)
        return known

    def add_materials(self, materials: Sequence[Material]) -> Array:
        """Each gets an id of its own, even if it equals another."""
        ids = np.arange(len(materials)) + len(self.materials)
        self.materials += materials
        self._material_ids = dict(zip(materials, ids.tolist(), strict=True)) | self._material_ids
        return ids

    # Changes

    @contextmanager
    def edit(self, name: str) -> Iterator[Step]:
        """One undo step; all or nothing, even in a store that keeps no history."""
        self.settle()
        kept = self.history
        history = self.history = kept or History(self.settle)
        try:
            with history.edit(name) as step:
                yield step
        finally:
            self.history = kept

    def change(self, swap: Swap, name: str = "Edit", key: object = None) -> None:
        """Applies a swap, and remembers it. Playing needs only the first swap with each `key`."""
        if self.stepping and key is not None and self.journal.covers(key, swap):
            return swap()
        self.settle()
        if self.history is None:
            swap()
        elif self.history.open:
            swap()
            self.history.open.swaps.append(swap)
        else:
            with self.history.edit(name):
                self.change(swap)

    @property
    def _touching(self) -> set[int]:
        """Where a change that is being made notes its nodes. Those of a step never reach the file."""
        return set() if self.stepping else self.touched

    def put(self, nodes: ArrayLike, **columns: ArrayLike) -> None:
        """Sets columns of the node table."""
        ids, values, touched = np.atleast_1d(nodes), dict(columns), self._touching

        def swap() -> None:
            listed = ids.tolist()
            if self.pose and "trs" in values and not self.stepping:
                self.pose.release(ids, self.nodes.trs[ids] != values["trs"])
            for name, new in values.items():
                column = getattr(self.nodes, name)
                values[name], column[ids] = column[ids], new
            touched.update(listed)
            self._stale.moved.update(listed if values.keys() & {"parent", "trs", "first_slot"} else ())
            self.touch(*(part for name, part in (("parent", "tree"), ("first_slot", "slots")) if name in values))

        self.change(swap, "Transform")

    def put_entry(self, table: str, key: int, value: Any, name: str = "Edit") -> None:
        """Sets one entry of `names`, `children`, `materials`, `extras` and the like. ABSENT removes it."""
        held, touched = [value], self._touching
        if self.stepping and table == "materials":
            self.stepped_materials.add(key)

        def swap() -> None:
            entries, new = getattr(self, table), held[0]
            held[0] = entries.get(key, ABSENT) if isinstance(entries, dict) else entries[key]
            if new is ABSENT:
                entries.pop(key, None)
            else:
                entries[key] = new
            if table == "children":
                self._stale.relinked.add(key)
            if table == "extras":
                self._stale.described.add(key)
            if table in ("materials", "one_sided"):
                return self.touch("slots")
            touched.add(key)
            self.touch({"names": "names", "children": "tree"}.get(table, "values"))

        self.change(swap, name, None if table == "children" else (table, key))

    def add_gaps(self, gaps: Sequence[str]) -> None:
        held = [(*self.gaps, *gaps)]

        def swap() -> None:
            held[0], self.gaps = self.gaps, held[0]
            self.touch()

        if gaps:
            self.change(swap)

    def put_animations(self, animations: list[Animation]) -> None:
        held = [animations]

        def swap() -> None:
            held[0], self.animations = self.animations, held[0]
            self.touch()

        self.change(swap)

    def put_materials(self, slots: Array, materials: ArrayLike) -> None:
        held, touched = [materials], self._touching
        if self.stepping:
            self.stepped_materials.update(self.slots.material[slots].tolist())

        def swap() -> None:
            held[0], self.slots.material[slots] = self.slots.material[slots], held[0]
            touched.update(self.slots.node[slots].tolist())
            self.touch("slots")

        self.change(swap, "Assign material", slots.tobytes())

    def set_ranges(self, nodes: Array, counts: Array, meshes: Array, materials: Array) -> None:
        """Gives each node its next `count` pairs of mesh id and material id."""
        used, inverse = np.unique(meshes, return_inverse=True)
        facts = {name: column[inverse] for name, column in measure([self.meshes[m] for m in used.tolist()]).items()}
        first = self.slots.count + starts_of(counts)
        self.slots.append(len(meshes), node=np.repeat(nodes, counts), mesh=meshes, material=materials, **facts)
        self.put(nodes, first_slot=first, slot_count=counts)

    def set_trs(self, node: int, part: slice, values: Array) -> None:
        """During a step this writes to the pose, so that playing never changes a document."""
        if self.pose and self.stepping:
            return self.pose.hold(self, np.array([node]), part, values)
        trs = self.nodes.trs[node].copy()
        trs[part] = values
        if (trs != self.nodes.trs[node]).any():
            self.put(node, trs=trs, matrix=NO_MATRIX)

    def set_angles(self, node: int, angles: Array) -> None:
        if self.pose and self.stepping:
            return self.pose.turn(self, np.array([node]), angles[None])
        self.set_trs(node, ROTATION, quaternion_from_euler(angles))

    def set_parent(self, nodes: Sequence[int], parent: int, index: int | None = None, only_from: int = FREE) -> None:
        """Puts nodes among the children of a node or the roots of a scene: at `index` of those that stay, or last.

        A root leaves every scene that lists it, or just the scene `only_from`.
        """
        self.settle()
        if self.history and not self.history.open:
            with self.edit("Reparent"):
                return self.set_parent(nodes, parent, index, only_from)
        moving, old_parents = set(nodes), set(self.nodes.parent[list(nodes)].tolist()) - {FREE}
        holders = {key for key in old_parents if key >= 0}
        if holders != old_parents:
            holders.update(self.scenes if only_from == FREE else [only_from])
        for key in holders:
            if not moving.isdisjoint(self.children[key]):
                self._own_children(key)[:] = [child for child in self.children[key] if child not in moving]
        if parent != FREE:
            siblings = self._own_children(parent)
            at = len(siblings) if index is None else index
            siblings[at:at] = nodes
        homes = (
            {root: key for key in self.scenes for root in moving.intersection(self.children[key])}
            if only_from != FREE
            else {}
        )
        self.put(list(nodes), parent=[homes.get(node, parent) for node in nodes])

    def _own_children(self, key: int) -> list[int]:
        """A list that may be changed in place: the history has the old one."""
        step = self.history and self.history.open
        if step and key not in step.kept:
            step.kept.add(key)
            self.put_entry("children", key, list(self.children.get(key, ())))
        self._touching.add(key)
        self._stale.relinked.add(key)
        return self.children.setdefault(key, [])

    def touch(self, *stale: str) -> None:
        self.version += 1
        self._stale.parts.update(stale)
        if "tree" in stale or "names" in stale:
            self._paths.clear()
        self.notify()

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    # Playing

    @contextmanager
    def step(self) -> Iterator[None]:
        """Inside, changes go to the journal, which `reset_pose` takes back."""
        kept, self.history, self.stepping = self.history, self.journal.history, True
        try:
            yield
        finally:
            self.history, self.stepping = kept, False
            self.after_step.clear()

    def refuse_in_step(self, what: str) -> None:
        """For what a reset could not take back."""
        if self.stepping:
            raise SceneError(f"{what} during a step")

    def reset_pose(self) -> None:
        if not self.stepping:
            self.pose = None
            self.journal.take_back()

    def settle(self) -> None:
        """Edits work on what was authored. A pose can lie over them, but not what else the steps have changed."""
        if self.journal:
            self.reset_pose()

    @contextmanager
    def authored(self) -> Iterator[None]:
        """Inside, the rows are as if nothing had played. They may only be read."""
        pose, self.pose = self.pose, None
        try:
            with self.journal.lifted():
                yield
        finally:
            self.pose = pose

    def show_variant(self, name: str | None) -> None:
        self.variant = name
        self.touch("slots")

    def fork(self) -> "Store":
        """A copy with the same ids, and without handles, history or listeners. Meshes and images are shared."""
        with self.authored():
            twin = self._copy()
        twin.pose = self.pose and self.pose.copied()
        return twin

    def _copy(self) -> "Store":
        snapshot, twin = self.snapshot(), copy(self)
        twin.__dict__.update(
            {name: copy(value) for name, value in vars(self).items() if isinstance(value, dict | list | set)}
        )
        twin.nodes, twin.slots, twin.matrices = self.nodes.copied(), self.slots.copied(), self.matrices.copied()
        twin.children = {key: list(below) for key, below in self.children.items()}
        twin.objects, twin.listeners, twin.history, twin.document, twin._paths = {}, [], None, None, {}
        twin._snapshot, twin._stale, twin.journal = snapshot, Stale(), Journal()
        return twin

    def release(self) -> None:
        """Frees a fork's rows at once. It and its scenes hold each other, so they would wait for the collector."""
        vars(self).clear()

    # Questions

    def slots_of(self, node: int) -> range:
        first = int(self.nodes.first_slot[node])
        return range(first, first + int(self.nodes.slot_count[node]))

    def trs(self, node: int) -> Array:
        """As the last step left it."""
        return self.pose.trs(self, node) if self.pose else self.nodes.trs[node].copy()

    def angles(self, node: int) -> Array:
        if self.pose:
            angles: Array = self.pose.angles(self, np.array([node]))[0]
            return angles
        return euler_from_quaternion(self.nodes.trs[node, ROTATION])

    def authored_matrices(self, nodes: Array) -> Array:
        matrices, row = compose(self.nodes.trs.take(nodes, 0)), self.nodes.matrix[nodes]
        matrices[row != NO_MATRIX] = self.matrices.local[row[row != NO_MATRIX]]
        return matrices

    def local_matrices(self, nodes: Array) -> Array:
        """As the last step left them."""
        matrices = self.authored_matrices(nodes)
        if self.pose:
            trs = self.pose.trs(self, nodes)
            posed = (trs != self.nodes.trs[nodes]).any(1)
            matrices[posed] = compose(trs[posed])
        return matrices

    # A change starts from the pose during a step, and otherwise from what was authored.

    def starting_trs(self, nodes: Array | int) -> Array:
        return self.pose.trs(self, nodes) if self.pose and self.stepping else self.nodes.trs[nodes].copy()

    def starting_matrices(self, nodes: Array) -> Array:
        return self.local_matrices(nodes) if self.stepping else self.authored_matrices(nodes)

    def starting_snapshot(self) -> Snapshot:
        return self.shown() if self.stepping else self.snapshot()

    def shown_materials(self, slots: Array) -> Array:
        """The material of each of these ranges under the variant that is shown."""
        return self.materials_under(self.variant, slots)

    def materials_under(self, variant: str | None, slots: Array) -> Array:
        """The material of each of these ranges under a variant, or with None its default one."""
        materials: Array = self.slots.material[slots]
        if variant is None:
            return materials
        mapped = self.variants[variant]

        def chosen(origin: MeshOrigin | None) -> int:
            material = mapped.get(origin and origin[:3], -1)
            return self.one_sided.get(material, material) if origin and origin.one_sided else material

        switched = np.array([chosen(self.meshes[mesh].origin) for mesh in self.slots.mesh[slots].tolist()], np.int32)
        return np.where(switched < 0, materials, switched)

    def all_channels(self) -> list[Sequence[Channel]]:
        """Those of each animated node, then of each animated material."""
        return [*self.channels.values(), *(each.animation.channels for each in self.materials if each.animation)]

    def default_animations(self) -> tuple[Animation, ...]:
        return default_animations(self.all_channels(), self.animations) if self.animations else ()

    def origin(self, node: int) -> Origin | None:
        return Origin(self.source, node) if node < self.loaded else self.origins.get(node)

    def lineage(self, node: int) -> list[int]:
        return lineage(self.nodes.parent, node)

    def scene_key(self, node: int) -> int:
        """The key of the scene that holds the node, or FREE. Of several, the active one."""
        root = self.lineage(node)[0]
        key = int(self.nodes.parent[root])
        if key == FREE or self.scenes[key].is_active:
            return key
        return next((k for k, scene in self.scenes.items() if scene.is_active and root in self.children[k]), key)

    def parent_key(self, node: int) -> int:
        """The node's parent, or its scene's key, or FREE."""
        parent = int(self.nodes.parent[node])
        return parent if parent >= FREE else self.scene_key(node)

    def roots_around(self, node: int) -> list[int]:
        """The roots of the node's scene, or its own root if it is in none."""
        key = self.scene_key(node)
        return self.lineage(node)[:1] if key == FREE else self.children[key]

    def paths(self, key: int) -> Paths:
        """The paths of a scene, or of the free tree with this root."""
        if key not in self._paths:
            roots = self.children[key] if key < 0 else [key]
            self._paths[key] = Paths(self.names, self.nodes.parent, roots, lambda node: self.children.get(node, ()))
        return self._paths[key]

    def path(self, node: int) -> str:
        key = self.scene_key(node)
        return self.paths(self.lineage(node)[0] if key == FREE else key).of(node)

    def snapshot(self) -> Snapshot:
        """The store as it is now, without the pose, in arrays that later changes leave alone."""
        if self._snapshot is None or self._snapshot.version != self.version:
            self._snapshot, self._stale = derive(self, self._snapshot, self._stale), Stale()
        return self._snapshot

    def shown(self) -> Snapshot:
        """The snapshot that a frame draws: with the pose."""
        return self.pose.snapshot(self) if self.pose else self.snapshot()
