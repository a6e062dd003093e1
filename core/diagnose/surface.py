"""Scatters points over a textured mesh, so that a texture is judged by the texels that show, and by how much."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, grouped, lengths, read_only
from okeditor.core.data.material import Texture
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.diagnose.alpha import texture_uvs, wrapped
from okeditor.core.frame.queue import Queue

# The meshes of one material share the first number of points. Each gets from the second number up to the third.
POINTS_PER_MATERIAL, FEWEST_POINTS, MOST_POINTS = 65_536, 256, 8192
# However many meshes there are, this many of them get the most points, which a thin outline needs.
CLOSELY_SAMPLED = 4
# A share that rests on fewer points than this may be chance.
ENOUGH_POINTS = 16
# The sizes on the screen at which an object is judged: the longest side of its box, in pixels.
SCREEN_SIZES = np.array([1024, 512, 256, 128, 64, 32])
# A texture is cut into this many cells a side, so that a part of an atlas can be told from the rest.
CELLS = 16


class Surface(NamedTuple):
    """Points on one mesh. Each stands for the same area."""

    rows: Array  # The rows of the queue that have this mesh.
    texture: Texture
    uvs: Array
    tint: Array  # The material's colour times the vertex colour: points x RGBA.
    lod_at_one_pixel: Array  # The level of detail, if the object were one pixel across and the face seen head-on.
    point_area: float  # In pixels, at that size.

    def lod(self, size: Array | int) -> Array:
        """Returns each point's level of detail when the object is `size` pixels across: sizes x points."""
        lod: Array = self.lod_at_one_pixel - np.log2(size)[..., None]
        return lod

    @property
    def cells(self) -> Array:
        """The number of the cell of the texture that each point lies in."""
        at = np.floor(self.uvs * CELLS).astype(np.int64).T
        column, row = (wrapped(each, CELLS, wrap) for each, wrap in zip(at, self.texture.wrap, strict=True))
        cells: Array = row * CELLS + column
        return cells


def surfaces(queue: Queue, rows: Array) -> Iterator[Surface]:
    """Takes rows of one material. Yields a surface for each mesh that shows its base colour texture on some area."""
    texture = queue.material(rows[0]).texture
    if texture is None:
        return
    by_mesh = grouped(rows, queue.primitives.mesh[queue.primitive[rows]])
    count = min(max(POINTS_PER_MATERIAL // len(by_mesh), FEWEST_POINTS), MOST_POINTS)
    step = -(-len(by_mesh) // CLOSELY_SAMPLED)
    for at, own in enumerate(by_mesh):
        if surface := _scattered(queue, own, texture, count if at % step else MOST_POINTS):
            yield surface


def _scattered(queue: Queue, rows: Array, texture: Texture, count: int) -> Surface | None:
    mesh, color = queue.mesh(rows[0]), np.array(queue.material(rows[0]).color)
    if mesh.topology != TRIANGLES:
        return None
    faces = mesh.indices.reshape(-1, 3)
    corners = (mesh.positions * _proportions(queue, rows[0]))[faces]
    areas = lengths(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    running = np.cumsum(areas)
    if not 0 < running[-1] < np.inf:
        return None
    # Equal steps through the running area give each face its fair number of points.
    chosen = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    areas_in_pixels = areas / np.ptp(corners.reshape(-1, 3), axis=0).max() ** 2
    weights, uvs = _barycentric_weights()[:count], texture_uvs(mesh, texture, faces[chosen])
    (du1, dv1), (du2, dv2) = (uvs[:, 1] - uvs[:, 0]).T, (uvs[:, 2] - uvs[:, 0]).T
    texels = np.abs(du1 * dv2 - du2 * dv1) / 2 * texture.image.size[0] * texture.image.size[1]
    painted = (
        np.ones((count, 4)) if mesh.colors is None else np.einsum("nk,nkc->nc", weights, mesh.colors[faces[chosen]])
    )
    return Surface(
        rows,
        texture,
        np.einsum("nk,nkc->nc", weights, uvs),
        color * painted,
        np.log2(np.maximum(texels / areas_in_pixels[chosen], 1e-12)) / 2,
        float(areas_in_pixels.sum()) / count,
    )


def _proportions(queue: Queue, row: int) -> Array:
    """Returns a row's scale along its own axes. One that is hidden by a scale of 0 counts as unscaled."""
    scale = lengths(queue.transforms.matrix[queue.transform[row], :3, :3].T.astype(np.float64))
    return scale if scale.any() else np.ones(3)


@cache
def _barycentric_weights() -> Array:
    """Random, since a lattice would beat against the wires of a fence. The seed keeps advice the same in every run."""
    return read_only(np.random.default_rng(0).dirichlet((1, 1, 1), MOST_POINTS))
