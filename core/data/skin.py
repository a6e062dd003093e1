"""Meshes that follow joints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import cofactors, transform_points


@dataclass(frozen=True, eq=False)
class Skin:
    """`joints` and `skeleton`, which must be above them all, are nodes."""

    joints: Array
    inverse_binds: Array
    skeleton: int | None = None

    def holds_together(self, lineage: Callable[[int], list[int]]) -> bool:
        lines = [lineage(joint) for joint in self.joints.tolist()]
        return len({line[0] for line in lines}) == 1 and all(self.skeleton in (None, *line) for line in lines)


class Rig(NamedTuple):
    """A mesh as it was bound, with each vertex's places in the skin's joints and their weights."""

    rest: Mesh
    joints: Array
    weights: Array

    def posed(self, skin: Skin, world: Array, node: int) -> Mesh:
        # glTF ignores a skinned node's own transform, and our frame will apply it.
        joints = np.linalg.pinv(world[node]) @ world[skin.joints] @ skin.inverse_binds
        matrices = np.zeros((len(self.joints), 3, 4))
        for column in range(self.joints.shape[1]):
            matrices += joints[self.joints[:, column], :3] * self.weights[:, column, None, None]
        values = self.rest.attributes
        values["positions"] = transform_points(matrices, self.rest.positions).clip(-1e30, 1e30).astype(np.float32)
        if "normals" in values:
            normals = np.einsum("nij,nj->ni", cofactors(matrices), values["normals"])
            values["normals"] = (normals / np.maximum(np.abs(normals).max(1, keepdims=True), 1e-300)).astype(np.float32)
        mesh = Mesh.unchecked(indices=self.rest.indices, corners=self.rest.corners, **values)
        mesh.origin, mesh.rig = self.rest.origin, self
        return mesh
