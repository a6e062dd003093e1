"""Matrices, material values and debug colours, in buffer textures that the vertex shader reads."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array, slices
from okeditor.core.data.material import Material
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.render.buffer_texture import BufferTexture
from okeditor.core.render.gl import gl

# In place of an alpha cut-off, the shader gets these for the other alpha modes.
_CUTOFF_CODES = {"opaque": -1.0, "blend": -2.0, "additive": -2.0}
_LARGEST = np.array([[1e6] * 4, [1, 1, 2, 1], [1e6] * 4, [1] * 4, [1e12] * 4])


class ShaderTables:
    def __init__(self) -> None:
        self._primitive_table = BufferTexture("primitiveTable", gl.GL_RGBA32F)
        self._material_table = BufferTexture("materialTable", gl.GL_RGBA32F)
        self._tint_table = BufferTexture("tintTable", gl.GL_RGBA8)
        self._placed: tuple[PrimitiveInstances, WorldTransforms] | None = None
        self._layers: Array | None = None
        self._anchor: Array | None = None
        self._rows = np.empty((0, 4, 4), np.float32)

    def update(self, primitives: PrimitiveInstances, transforms: WorldTransforms, anchor: Array, layers: Array) -> None:
        """`layers` has the codes of each material's images, and is a new array whenever the materials have changed."""
        # Four texels for each primitive instance: three rows of its world matrix, and then its material, whether it
        # is mirrored, 1 / the size of its matrix, and its topology.
        if self._placed != (primitives, transforms):
            self._placed, self._anchor = (primitives, transforms), None
            if len(self._rows) != len(primitives.transform):
                self._rows = np.empty((len(primitives.transform), 4, 4), np.float32)
            for part in slices(len(self._rows)):
                matrices = transforms.matrix.take(primitives.transform[part], 0)
                linear, rows = matrices[:, :3, :3], self._rows[part]
                rows[:] = matrices
                rows[:, 3, 0], rows[:, 3, 3] = primitives.material[part], primitives.topology[part]
                rows[:, 3, 1] = transforms.mirrored[primitives.transform[part]]
                rows[:, 3, 2] = 1 / np.sqrt(np.maximum(np.einsum("nij,nij->n", linear, linear), 1e-60))
        # Translations are relative to the anchor. They are subtracted as doubles, before they become floats.
        if self._anchor is None or (anchor != self._anchor).any():
            self._anchor = anchor
            for part in slices(len(self._rows)):
                self._rows[part, :3, 3] = transforms.matrix[primitives.transform[part], :3, 3] - anchor
            self._primitive_table.write(self._rows)
        if layers is not self._layers:
            self._layers = layers
            self._material_table.write(np.hstack([_texels(primitives.materials), layers[:, None]], dtype=np.float32))
        for table in (self._primitive_table, self._material_table, self._tint_table):
            table.bind()

    def tint(self, draw_ids: Array, colors: Array | tuple[int, ...]) -> None:
        """Sets the RGBA bytes of these draws."""
        table = np.zeros((draw_ids.max() + 1, 4), np.uint8)
        table[draw_ids] = colors
        self._tint_table.write(table)


def _texels(materials: Sequence[Material]) -> Array:
    """Returns materials x 5 texels: colour, surface, emission, specular colour and absorption, each clamped."""
    rows = [
        (
            *m.color,
            m.metallic, m.roughness, m.alpha_cutoff, m.transmission,
            *((0, 0, 0) if m.emissive_texture and m.emissive_texture.image.problem else m.emissive), 0,
            *(m.specular or (0, 0, 0)), m.specular is not None,
            *m.absorption, 0,
        )
        for m in materials
    ]  # fmt: skip
    texels = np.array(rows).reshape(-1, 5, 4).clip(0, _LARGEST).astype(np.float32)
    unlit = np.array([m.unlit for m in materials], bool)
    texels[unlit, 1, :2], texels[unlit, 2:4] = (0, -1), 0
    for mode, code in _CUTOFF_CODES.items():
        texels[[m.alpha_mode == mode for m in materials], 1, 2] = code
    return texels
