"""One of the two documents of a comparison, with the arrays and keys by which it is compared."""

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from okeditor.core.data.animation import Channel
from okeditor.core.data.arrays import Array, concat_ranges, digest_of_arrays
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Paths
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.tree_index import preorder
from okeditor.core.document.document import Document


def clips_key(channels: Iterable[Channel]) -> Hashable:
    """Is equal for two lists of channels that move the same things in the same way, in clips of the same names."""
    return frozenset(
        (each.animation.name, each.path, each.interpolation, digest_of_arrays(map(_float32, (each.times, each.values))))
        for each in channels
    )


def _float32(values: Array) -> Array:
    return values.astype(np.float32)


def _geometry_key(mesh: Mesh) -> Hashable:
    if isinstance(mesh, PosedMesh):
        rig = mesh.rig
        arrays = (rig.joints, rig.weights, rig.targets, rig.morph, *rig.color_targets.values())
        return _geometry_key(rig.rest), digest_of_arrays(map(_float32, arrays))
    attributes = mesh.attributes
    return mesh.topology, *attributes, digest_of_arrays((mesh.indices.astype(np.uint32), *attributes.values()))


class Side:
    """`numbers` is shared with the other side. It gives equal geometry one number in both."""

    def __init__(self, document: Document, numbers: dict[Hashable, int]) -> None:
        self.document, self.data, self._numbers = document, document.store.data, numbers
        # For each node that is in a scene, in preorder: the index of the first scene that has it.
        self.scene_of: dict[int, int] = {}
        for index, scene in enumerate(document.scenes):
            for node in preorder(self.children(scene.key), self.data.children):
                self.scene_of.setdefault(node, index)
        self.nodes = np.fromiter(self.scene_of, np.int64)
        self.matrices = self.data.authored_matrices(np.arange(self.data.nodes.count))  # By node id.
        self._paths: dict[int, Paths] = {}

    def children(self, parent: int) -> list[int]:
        return self.data.children.get(parent, [])

    def parent(self, node: int) -> int:
        """Returns a node's id, or a scene's key."""
        parent = int(self.data.nodes.parent[node])
        return parent if parent >= 0 else self.document.scenes[self.scene_of[node]].key

    def primitives(self, nodes: Array) -> Array:
        return concat_ranges(self.data.nodes.first_primitive[nodes], self.data.nodes.primitive_count[nodes])

    def path(self, node: int) -> str:
        if (scene := self.scene_of[node]) not in self._paths:
            roots = self.children(self.document.scenes[scene].key)
            self._paths[scene] = Paths(self.data.names, self.data.nodes.parent, roots, self.children)
        return self._paths[scene].of(node)

    @cached_property
    def geometry(self) -> Array:
        """By primitive instance: the number of its geometry."""
        meshes, numbers = self.data.primitives.mesh[: self.data.primitives.count], self._numbers
        of_mesh = np.full(len(self.data.meshes), -1)
        for mesh in np.unique(meshes[self.primitives(self.nodes)]).tolist():
            of_mesh[mesh] = numbers.setdefault(_geometry_key(self.data.meshes[mesh]), len(numbers))
        return of_mesh[meshes]

    def geometry_of(self, node: int) -> Hashable:
        return tuple(self.geometry[primitive] for primitive in self.data.primitives_of(node))

    def content_key(self, node: int) -> Hashable:
        """Is equal for two nodes with the same geometry and local transform, whatever they are called."""
        rounded = self.matrices[node].round(4) + 0.0  # Adding zero turns -0.0 into 0.0.
        return self.geometry_of(node), rounded.tobytes()

    @cached_property
    def materials(self) -> list[int]:
        """The ids of the materials that a scene uses, under any variant."""
        primitives = self.primitives(self.nodes)
        used = [self.data.materials_under(variant, primitives) for variant in (None, *self.data.variants)]
        ids: list[int] = np.unique(np.concatenate(used)).tolist()
        return ids
