"""Primitive instances as columns. A primitive instance is one mesh with one material, drawn at one transform."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, freeze
from okeditor.core.data.material import PASSES, Material
from okeditor.core.data.mesh import TRIANGLES, Mesh


@dataclass(frozen=True, eq=False)
class PrimitiveInstances:
    """Each array has one entry for each primitive instance, and an instance's id is its index.

    The first `lasting` instances keep their mesh for as long as `owner` is the same object, so the GPU may keep them.
    Later ones were made for one frame, such as particles and the meshes that hooks submit.
    """

    owner: object
    lasting: int
    meshes: Sequence[Mesh]
    materials: Sequence[Material]
    node: Array
    transform: Array  # A row of the WorldTransforms. For a node's own range, it is the node's id.
    mesh: Array  # An index into `meshes`.
    material: Array  # An index into `materials`, under `variant`.
    render_pass: Array  # The pass that the material asks for, as an index into PASSES.
    vertex_count: Array
    index_count: Array
    topology: Array
    attribute_mask: Array
    low: Array  # With `high`, the corners of the mesh's bounding box in its own space: instances x 3.
    high: Array
    posed: Sequence[int] = ()  # The instances that are skinned or morphed. Their vertices move, but stay as many.
    variant: str | None = None
    stepped: frozenset[int] = frozenset()  # The materials that a step hook has been seen to change.
    # By mesh, the order in which to draw its triangles, if an engine's importer has changed that of the file.
    triangle_order: Mapping[int, Array] | None = None

    def __post_init__(self) -> None:
        freeze(self)

    @cached_property
    def has_animated_materials(self) -> bool:
        return any(each.animation for each in self.materials)

    def triangle_counts(self, ids: Array) -> Array:
        """Returns how many triangles each of these instances has. Points and lines have none."""
        return np.where(self.topology[ids] == TRIANGLES, self.index_count[ids].astype(np.int64) // 3, 0)

    def with_materials(self, material: Array) -> "PrimitiveInstances":
        """Gives each instance another of `materials`, and the pass that follows from it."""
        return replace(self, material=material, render_pass=passes_of(self.materials)[material])


def passes_of(materials: Sequence[Material]) -> Array:
    return np.array([PASSES.index(material.render_pass) for material in materials], np.int8)
