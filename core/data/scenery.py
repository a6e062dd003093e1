"""The meshes and materials that a new terrain, sky, billboard, emitter or fog volume starts with."""

from collections.abc import Callable
from functools import cache

import numpy as np

from okeditor.core.data import shapes
from okeditor.core.data.arrays import normalized
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.traits import Terrain

_OCTAVES = 4
_SKY_HEIGHTS = (-1, -0.1, 0, 0.12, 0.45, 1)
_SKY_COLORS = np.array([
    (0.10, 0.10, 0.11), (0.22, 0.22, 0.23), (0.66, 0.72, 0.78),
    (0.42, 0.58, 0.82), (0.16, 0.33, 0.70), (0.07, 0.17, 0.50),
])  # fmt: skip


def terrain_mesh(terrain: Terrain) -> Mesh:
    """Builds a height field from fractal value noise: each octave has hills half as wide as the one before."""
    side, random = terrain.cells + 1, np.random.default_rng(terrain.seed)
    along, heights = np.linspace(0, 1, side), np.zeros((side, side))
    for octave in range(_OCTAVES):
        # Interpolate a lattice of random heights with smoothstep: first between its rows, and then between its columns.
        coordinate = along * terrain.hills * 2**octave
        cell, fraction = coordinate.astype(np.int64), coordinate % 1
        fraction, lattice = fraction * fraction * (3 - 2 * fraction), random.random((cell[-1] + 2,) * 2) - 0.5
        rows = lattice[cell] + (lattice[cell + 1] - lattice[cell]) * fraction[:, None]
        heights += (rows[:, cell] + (rows[:, cell + 1] - rows[:, cell]) * fraction) * terrain.height / 2.3**octave
    x, z = np.meshgrid(along, along)
    normal_z, normal_x = np.gradient(-heights, 1 / terrain.cells)
    normals = np.stack([normal_x, np.ones_like(x), normal_z], 2).reshape(-1, 3)
    # The first vertex of each cell. The offsets that are added to it below make the cell's two triangles.
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return Mesh(
        np.stack([x - 0.5, heights, z - 0.5], 2).reshape(-1, 3),
        first + np.array([0, side, side + 1, 0, side + 1, 1]),
        normals=normalized(normals),
        uvs=np.stack([x, z], 2).reshape(-1, 2),
    )


@cache
def sky_dome() -> Mesh:
    """Returns a sphere that faces inwards, with the sky's gradient in its vertex colours."""
    sphere = shapes.sphere()
    colors = np.stack([np.interp(sphere.positions[:, 1] * 2, _SKY_HEIGHTS, each) for each in _SKY_COLORS.T], 1)
    return Mesh(sphere.positions, sphere.indices[::-1], normals=-2 * sphere.positions, uvs=sphere.uvs, colors=colors)


@cache
def soft_dot() -> Texture:
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 64)] * 2))
    pixels = np.full((64, 64, 4), 255, np.uint8)
    pixels[..., 3] = 255 * np.clip(1 - radius**2, 0, 1) ** 3
    return Texture(Image(pixels, "soft dot"), ("clamp", "clamp"))


def _dot(name: str, color: tuple[float, ...], alpha_mode: str) -> tuple[Mesh, Material]:
    return shapes.plane(), Material(color, name=name, alpha_mode=alpha_mode, unlit=True, texture=soft_dot())


SCENERY: dict[str, Callable[[], tuple[Mesh, Material]]] = {
    "terrain": lambda: (terrain_mesh(Terrain()), Material((0.16, 0.27, 0.09), name="terrain", roughness=0.95)),
    "sky": lambda: (sky_dome(), Material((1, 1, 1), name="sky", unlit=True)),
    "billboard": lambda: _dot("glow", (1, 0.75, 0.35, 1), "additive"),
    "emitter": lambda: _dot("smoke", (0.75, 0.75, 0.8, 0.7), "blend"),
    "fog": lambda: (shapes.box(), Material((0.62, 0.68, 0.75, 0.55), name="fog", unlit=True)),
}
