"""What a document holds: its nodes, primitive instances, meshes, materials and animations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from okeditor.core.data.animation import Animation, Channel, default_animations
from okeditor.core.data.arrays import Array, copy_with_attributes
from okeditor.core.data.lens import Lens
from okeditor.core.data.light import Light
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.transforms import compose
from okeditor.core.data.tree_index import lineage
from okeditor.core.store.tables import NO_MATRIX, MatrixTable, NodeTable, PrimitiveTable


class SceneData:
    """The authored content of every scene of a document. Edits go through `Store`, which makes them undoable.

    An id is an index into a table or a list, and is never used twice: a deleted node keeps its row. The dictionaries
    hold what only some nodes have, and are keyed by node id unless a comment says otherwise.
    """

    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.primitives = PrimitiveTable()
        self.matrices = MatrixTable()
        self.names: list[str] = []
        self.children: dict[int, list[int]] = {}  # A negative key is a scene, and its children are the roots.
        self.meshes: list[Mesh] = []
        self.materials: list[Material] = []
        self.lenses: dict[int, Lens] = {}
        self.lights: dict[int, Light] = {}
        self.extras: dict[int, Any] = {}
        self.skins: dict[int, Skin] = {}
        self.invisible: dict[int, bool] = {}
        self.animations: list[Animation] = []
        self.channels: dict[int, tuple[Channel, ...]] = {}
        self.animated: dict[int, frozenset[str]] = {}  # The glTF paths that animate a node, such as "rotation".
        self.extended: set[int] = set()  # The nodes with a glTF extension whose meaning an edit might disturb.
        # For each material variant, the material id of each glTF primitive that it repaints.
        self.variants: dict[str, dict[object, int]] = {}
        # For each two-sided material, its copy for a mesh whose back faces have been made triangles of their own.
        self.one_sided: dict[int, int] = {}
        self.blockers: tuple[str, ...] = ()  # What could not be read from the file, and a verdict would need.
        self._mesh_ids: dict[Mesh, int] = {}
        self._material_ids: dict[Material, int] = {}

    def copied(self) -> "SceneData":
        """Returns a copy with the same ids. Meshes and materials never change, so they are shared."""
        twin = copy_with_attributes(self)
        twin.children = {key: list(below) for key, below in self.children.items()}
        return twin

    def mesh_id(self, mesh: Mesh) -> int:
        """Registers a mesh. A skinned or morphed one gets an id for each use, since each is posed on its own."""
        if isinstance(mesh, PosedMesh) or mesh not in self._mesh_ids:
            self._mesh_ids[mesh] = len(self.meshes)
            self.meshes.append(mesh)
        return self._mesh_ids[mesh]

    def material_id(self, material: Material) -> int:
        """Returns the id of an equal material, and registers this one if there is none."""
        known = self._material_ids.get(material := material.with_latest_images())
        if known is None or self.materials[known] != material:
            known = self._material_ids[material] = len(self.materials)
            self.materials.append(material)
        return known

    def set_material(self, index: int, material: Material) -> None:
        """Replaces a material. One that an undo brings back gets the images that have been repainted since."""
        if self._material_ids.get(self.materials[index]) == index:
            del self._material_ids[self.materials[index]]
        self.materials[index] = material = material.with_latest_images()
        self._material_ids.setdefault(material, index)

    def add_materials(self, materials: Sequence[Material]) -> Array:
        """Gives each material an id of its own, even if it equals another."""
        ids = np.arange(len(materials)) + len(self.materials)
        self.materials += materials
        self._material_ids = dict(zip(materials, ids.tolist(), strict=True)) | self._material_ids
        return ids

    def primitives_of(self, node: int) -> range:
        first = int(self.nodes.first_primitive[node])
        return range(first, first + int(self.nodes.primitive_count[node]))

    def lineage(self, node: int) -> list[int]:
        """Lists the node's ancestors from its root down, and then the node itself."""
        return lineage(self.nodes.parent, node)

    def authored_matrices(self, nodes: Array) -> Array:
        """Returns the nodes' local matrices as they would be saved, without any pose."""
        matrices, row = compose(self.nodes.trs.take(nodes, 0)), self.nodes.matrix[nodes]
        matrices[row != NO_MATRIX] = self.matrices.local[row[row != NO_MATRIX]]
        return matrices

    def materials_under(self, variant: str | None, primitives: Array) -> Array:
        """Returns the material id of each primitive instance under a variant, or with None its default one."""
        materials: Array = self.primitives.material[primitives]
        if variant is None:
            return materials
        repainted = self.variants[variant]

        def chosen(origin: MeshOrigin | None) -> int:
            material = repainted.get(origin and origin[:3], -1)
            return self.one_sided.get(material, material) if origin and origin.one_sided else material

        meshes = self.primitives.mesh[primitives].tolist()
        switched = np.array([chosen(self.meshes[mesh].origin) for mesh in meshes], np.int32)
        return np.where(switched < 0, materials, switched)

    def is_repainted(self, mesh: Mesh) -> bool:
        """Whether any variant chooses the material of a mesh."""
        return bool(mesh.origin) and any(mesh.origin and mesh.origin[:3] in each for each in self.variants.values())

    def all_channels(self) -> list[Sequence[Channel]]:
        """Lists the channels of each animated node, and then those of each animated material."""
        return [*self.channels.values(), *(each.animation.channels for each in self.materials if each.animation)]

    def default_animations(self) -> tuple[Animation, ...]:
        return default_animations(self.all_channels(), self.animations) if self.animations else ()
