"""The rows behind every object. All changes to a scene pass through here."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, Table, concat_ranges, starts_of
from okeditor.core.data.lens import Lens
from okeditor.core.data.material import PASSES, Material
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.paths import Paths
from okeditor.core.data.snapshot import Placements, Slots, Snapshot, place
from okeditor.core.data.topology import Topology, lineage, preorder
from okeditor.core.data.transforms import IDENTITY_TRS, compose


class Kind(StrEnum):
    OBJECT = "object"
    GROUP = "group"
    ITEM = "item"
    CAMERA = "camera"
    LIGHT = "light"


KINDS = tuple(Kind)

# The parent of a node that nothing holds. A root's parent is its scene's key, which is lower still.
FREE = -1


class NodeTable(Table):
    DEFAULTS: ClassVar = {
        "parent": np.array(FREE, np.int32),
        "kind": np.array(0, np.int8),
        "trs": IDENTITY_TRS,
        "local": np.eye(4),
        "first_slot": np.array(0, np.int32),
        "slot_count": np.array(0, np.int32),
    }
    parent: Array
    kind: Array
    trs: Array  # as authored
    local: Array  # as drawn: from the pose, if there is one
    first_slot: Array
    slot_count: Array


class SlotTable(Table):
    """A slot is one range of one node. Its node and mesh never change, so the GPU can keep it."""

    DEFAULTS: ClassVar = {
        **{name: np.array(0, np.int32) for name in ("node", "mesh", "material", "vertex_count", "index_count")},
        **{name: np.array(0, np.int8) for name in ("corners", "has")},
        **{name: np.zeros(3, np.float32) for name in ("low", "high")},
    }
    mesh: Array
    material: Array


class Store:
    """Nodes, ranges, meshes and materials. Ids are append-only."""

    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.slots = SlotTable()
        self.names: list[str] = []
        self.children: dict[int, list[int]] = {}
        self.meshes: list[Mesh] = []
        self.materials: list[Material] = []
        self.lenses: dict[int, Lens] = {}
        self.tags: dict[int, tuple[str, ...]] = {}
        self.pose: dict[int, Array] = {}

        self.scenes: dict[int, Any] = {}
        self.objects: dict[int, Any] = {}
        self.overriding: defaultdict[str, set[int]] = defaultdict(set)
        self.stepping = False
        self.asking_blended = False

        self.version = 0
        self._mesh_ids: dict[Mesh, int] = {}
        self._material_ids: dict[Material, int] = {}
        self._snapshot: Snapshot | None = None
        self._stale: set[str] = set()
        self._moved: set[int] = set()
        self._paths: dict[int, Paths] = {}

    def add_nodes(self, names: Sequence[str], **columns: ArrayLike) -> Array:
        self.names += names
        self._touch("tree", "names")
        return self.nodes.append(len(names), **columns)

    def add_scene(self, scene: object) -> int:
        key = FREE - 1 - len(self.scenes)
        self.scenes[key] = scene
        self.children[key] = []
        return key

    def mesh_id(self, mesh: Mesh) -> int:
        if mesh not in self._mesh_ids:
            self._mesh_ids[mesh] = len(self.meshes)
            self.meshes.append(mesh)
        return self._mesh_ids[mesh]

    def material_id(self, material: Material) -> int:
        if material not in self._material_ids:
            self._material_ids[material] = len(self.materials)
            self.materials.append(material)
        return self._material_ids[material]

    def set_ranges(self, nodes: Array, counts: Array, meshes: Array, materials: Array) -> None:
        """Gives each node its next `count` pairs of mesh id and material id."""
        used, inverse = np.unique(meshes, return_inverse=True)
        facts = {name: column[inverse] for name, column in measure([self.meshes[m] for m in used.tolist()]).items()}
        self.nodes.first_slot[nodes] = self.slots.count + starts_of(counts)
        self.nodes.slot_count[nodes] = counts
        self.slots.append(len(meshes), node=np.repeat(nodes, counts), mesh=meshes, material=materials, **facts)
        self._moved.update(nodes.tolist())
        self._touch("slots")

    def slots_of(self, node: int) -> range:
        first = int(self.nodes.first_slot[node])
        return range(first, first + int(self.nodes.slot_count[node]))

    def rename(self, node: int, name: str) -> None:
        self.names[node] = name
        self._touch("names")

    def trs(self, node: int) -> Array:
        return self.pose.get(node, self.nodes.trs[node]).copy()

    def set_trs(self, node: int, part: slice, values: Array) -> None:
        """During a step this writes to the pose, so that playing never changes a document."""
        if self.stepping:
            self.pose.setdefault(node, self.trs(node))
        else:
            self.nodes.trs[node, part] = values
        if node in self.pose:
            self.pose[node][part] = values
        self.nodes.local[node] = compose(self.trs(node))
        self._moved.add(node)
        self._touch()

    def reset_pose(self) -> None:
        posed = list(self.pose)
        self.pose.clear()
        self.nodes.local[posed] = compose(self.nodes.trs[posed])
        self._moved.update(posed)
        self._touch()

    def set_parent(self, node: int, parent: int, index: int | None = None) -> None:
        """Puts a node among the children of a node or the roots of a scene: at `index`, or last."""
        old = int(self.nodes.parent[node])
        if old >= 0:
            self.children[old].remove(node)
        elif old != FREE:
            for key in self.scenes:  # A file may list one root in several scenes.
                if node in self.children[key]:
                    self.children[key].remove(node)
        if parent != FREE:
            siblings = self.children.setdefault(parent, [])
            siblings.insert(len(siblings) if index is None else index, node)
        self.nodes.parent[node] = parent
        self._moved.add(node)
        self._touch("tree")

    def lineage(self, node: int) -> list[int]:
        return lineage(self.nodes.parent, node)

    def scene_key(self, node: int) -> int:
        """The key of the scene that holds the node, or FREE. Of several, the active one."""
        root = self.lineage(node)[0]
        key = int(self.nodes.parent[root])
        if key == FREE or self.scenes[key].is_active:
            return key
        return next((k for k, scene in self.scenes.items() if scene.is_active and root in self.children[k]), key)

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

    def adopt(self, source: "Store", root: int) -> None:
        """Takes over a tree from another store. Its handles follow it."""
        source.set_parent(root, FREE)
        old = preorder([root], source.children)
        rows = source.nodes.rows(np.array(old))
        new_ids = np.arange(len(old)) + self.nodes.count
        new = dict(zip(old, new_ids.tolist(), strict=True))
        rows["parent"] = np.array([new.get(parent, FREE) for parent in rows["parent"].tolist()])
        slots = source.slots.rows(concat_ranges(rows["first_slot"], rows["slot_count"]))
        slots["node"] = np.repeat(new_ids, rows["slot_count"])
        slots["mesh"] = np.array([self.mesh_id(source.meshes[m]) for m in slots["mesh"].tolist()])
        slots["material"] = np.array([self.material_id(source.materials[m]) for m in slots["material"].tolist()])
        rows["first_slot"] = self.slots.count + starts_of(rows["slot_count"])
        self.slots.append(len(slots["node"]), **slots)
        self.add_nodes([source.names[node] for node in old], **rows)
        self._touch("slots")
        for node, twin in new.items():
            if node in source.children:
                self.children[twin] = [new[child] for child in source.children[node]]
            for name in ("lenses", "tags", "pose", "objects"):
                if node in (values := getattr(source, name)):
                    getattr(self, name)[twin] = values.pop(node)
            if twin in self.objects:
                self.objects[twin].rebind(self, twin)
        for hook, nodes in source.overriding.items():
            self.overriding[hook].update(new[node] for node in nodes & new.keys())
            nodes.difference_update(new)

    def snapshot(self) -> Snapshot:
        """The store as it is now, in arrays that later changes leave alone. Only what changed is rebuilt."""
        old, stale, count = self._snapshot, self._stale, self.nodes.count
        if old is not None and old.version == self.version:
            return old
        nodes = self.nodes
        topology = old.topology if old and "tree" not in stale else Topology.of(nodes.parent[:count], self.children)
        slots = old.slots if old and "slots" not in stale else self._slots()
        first_slot, slot_count = nodes.first_slot[:count].copy(), nodes.slot_count[:count].copy()
        placed = old.placements if old else Placements.empty()
        moved = np.concatenate([np.fromiter(self._moved, np.int64), np.arange(len(placed.radius), count)])
        if len(moved):
            placed = place(placed, topology.under(moved), topology, nodes.local, first_slot, slot_count, slots)
        names = old.names if old and "names" not in stale else tuple(self.names)
        self._snapshot = Snapshot(
            self.version, topology, names, nodes.kind[:count].copy(), first_slot, slot_count, slots, placed
        )
        self._stale, self._moved = set(), set()
        return self._snapshot

    def _slots(self) -> Slots:
        columns = self.slots.rows(slice(0, self.slots.count))
        columns["material"] = columns["material"].copy()
        passes = np.array([PASSES.index(material.render_pass) for material in self.materials], np.int8)
        return Slots(
            owner=self.slots,
            lasting=self.slots.count,
            meshes=self.meshes,
            materials=tuple(self.materials),
            placement=columns["node"],
            render_pass=passes[columns["material"]],
            **columns,
        )

    def _touch(self, *stale: str) -> None:
        self.version += 1
        self._stale.update(stale)
        if stale:
            self._paths.clear()
