"""Geometry that a hook, a render listener or an emitter submits for a single frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, finite
from okeditor.core.data.material import DEFAULT_MATERIAL, OVERLAY, Material
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.world_transforms import WorldTransforms

_IDENTITY = tuple(np.eye(4).ravel().tolist())


class Submission(NamedTuple):
    """One of a node's own ranges, by number, or a mesh. `matrix` places the mesh relative to the node."""

    node: int
    render_pass: int
    own_range: int = -1
    mesh: Mesh | None = None
    material: Material = DEFAULT_MATERIAL
    matrix: tuple[float, ...] | None = None

    @classmethod
    def of(cls, node: int, render_pass: int, mesh: Mesh, material: Material, matrix: ArrayLike | None) -> "Submission":
        if not isinstance(mesh, Mesh) or not isinstance(material, Material):
            raise TypeError("only a Mesh and a Material can be submitted")
        flat = None if matrix is None else tuple(finite(matrix, (4, 4), "matrix").ravel().tolist())
        return cls(node, OVERLAY if material.overlay else render_pass, -1, mesh, material, flat)


def with_meshes(
    primitives: PrimitiveInstances, transforms: WorldTransforms, extra: Sequence[Submission]
) -> tuple[PrimitiveInstances, WorldTransforms, Array]:
    """Returns both tables with a new row for each submitted mesh, and the ids of the new primitive instances."""
    nodes, new = np.array([each.node for each in extra], np.int64), np.arange(len(extra))
    if not extra:
        return primitives, transforms, new
    meshes = [each.mesh for each in extra if each.mesh]
    offsets = np.array([each.matrix or _IDENTITY for each in extra]).reshape(-1, 4, 4)
    added, known = measure(meshes), len(transforms.radius)
    placed = WorldTransforms.of(transforms.matrix[nodes] @ offsets, added["low"], added["high"])
    materials = {material: at for at, material in enumerate(dict.fromkeys(each.material for each in extra))}
    added |= {
        "node": nodes,
        "transform": known + new,
        "mesh": len(primitives.meshes) + new,
        "material": len(primitives.materials) + np.array([materials[each.material] for each in extra]),
        "render_pass": np.array([each.render_pass for each in extra], np.int8),
    }
    more = replace(
        primitives,
        meshes=[*primitives.meshes, *meshes],
        materials=[*primitives.materials, *materials],
        **{name: np.concatenate([getattr(primitives, name), column]) for name, column in added.items()},  # type: ignore[arg-type]
    )
    return more, transforms.patched(known + new, placed, known + len(extra)), len(primitives.mesh) + new
