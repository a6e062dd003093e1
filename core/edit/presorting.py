"""Puts the triangles of blended meshes in one order that is back to front from as many directions as possible.

No order suits a triangle that is seen from both sides, so a two-sided one becomes two one-sided ones. Of two such
triangles that do not cross, only one can ever cover the other, and what is left are cycles of three or more.
Neighbouring triangles that face the same way are ordered together, as a *patch*.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, grouped, normalized, starts_of
from okeditor.core.data.image import Image
from okeditor.core.data.material import GLASS_CLEARNESS, Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import transform_points
from okeditor.core.diagnose.alpha import shown_alpha, texture_uvs, wrapped
from okeditor.core.edit import crossings, ordering
from okeditor.core.edit.remeshing import connected, cut, face_normals, faces_of, submesh, turnable, welded
from okeditor.core.edit.sight_lines import Overlaps, Triangles, overlaps

MAX_TRIANGLES, MAX_PATCHES = 300_000, 6000
HITS_PER_TRIANGLE, FEWEST_HITS, MOST_HITS = 1000, 20_000, 700_000
# A mesh is tested for being convex if that takes no more pairs of a triangle and a vertex than this.
CONVEX_TESTS = 4_000_000
# Textures are read at no more than this size.
PAINT_SIDE = 256
# A material's alpha counts as at least this. It may be animated, or be part of an extension that an engine ignores.
LEAST_ALPHA = 0.1

FRONT, BACK, BOTH = (True, False), (False, True), (True, True)


class Surface(NamedTuple):
    """A mesh, and the `sides` of it that are wanted. `matrix` takes it to the space that all the surfaces share."""

    mesh: Mesh
    material: Material
    sides: tuple[bool, bool]
    matrix: Array = np.eye(4)
    keeps_tangents: bool = False  # How the engine lights a back face: see PipelineState.

    @property
    def corners(self) -> Array:
        faces = faces_of(self.mesh)[:, :: -1 if np.linalg.det(self.matrix) < 0 else 1]
        corners: Array = transform_points(self.matrix, self.mesh.positions.astype(np.float64))[faces]
        return corners

    def paint(self, faces: Array, weights: Array) -> Array:
        """Returns the base colour and the alpha at points with these barycentric weights in `corners`."""
        mesh, material = self.mesh, self.material
        vertices = mesh.indices.reshape(-1, 3)[faces, :: -1 if np.linalg.det(self.matrix) < 0 else 1]
        alpha = max(material.color[3] * (1 - GLASS_CLEARNESS * material.transmission), LEAST_ALPHA)
        color = np.tile(np.array([*np.sqrt(np.abs(material.color[:3])), alpha], np.float32), (len(faces), 1))
        if mesh.colors is not None:
            color *= np.einsum("nk,nkc->nc", weights, mesh.colors[vertices])
        if texture := material.texture:
            pixels = _small(texture.image)
            uvs = np.einsum("nk,nkc->cn", weights, texture_uvs(mesh, texture, vertices))
            x, y = (
                wrapped(np.floor(along * size).astype(np.int64), size, wrap)
                for along, size, wrap in zip(uvs, pixels.shape[1::-1], texture.wrap, strict=True)
            )
            color *= pixels[y, x] / np.float32(255)
        color[:, 3] = color[:, 3].clip(0, 1) if material.blends else shown_alpha(material, color[:, 3])
        return color


@lru_cache(maxsize=16)
def _small(image: Image) -> Array:
    return image.scaled((min(image.size[0], PAINT_SIDE), min(image.size[1], PAINT_SIDE)))


class Spare(NamedTuple):
    """What may be spent on further draws, and on cutting triangles. Turning them both ways is not counted here."""

    draws: int = 0
    triangles: int = 0


def presorted(
    surfaces: Sequence[Surface],
    solids: Sequence[Surface] = (),
    spare: Spare = Spare(),  # noqa: B008
    effort: float = 1,
    checkpoint: Checkpoint = never_cancelled,
    other_poses: Sequence[Sequence[Surface]] = (),
) -> list[tuple[int, Mesh]]:
    """Returns the draws to make, in their order: the index of a surface, and a one-sided mesh of some of its sides.

    `solids` hide some overlaps. With an `effort` below 1, fewer lines are shot. The order is also to suit each of
    `other_poses`, which has the same surfaces, moved. Nothing is then cut.
    """
    if len(surfaces) == 1 and not other_poses and is_convex(surfaces[0].mesh):
        sides = np.flatnonzero(np.tile(surfaces[0].sides, len(surfaces[0].mesh.indices) // 3))
        sides = sides[np.argsort(1 - sides % 2, kind="stable")]  # The inside, and then the outside.
        return [(0, _mesh_of(surfaces[0], sides, 1 - sides % 2))]
    triangles, owner = _gathered(surfaces, solids)
    hits = int(np.clip(len(owner) * HITS_PER_TRIANGLE, FEWEST_HITS, MOST_HITS) * effort / (1 + len(other_poses)))
    pairs = overlaps(triangles, hits, checkpoint)
    for posed in other_poses:
        pairs = Overlaps(*map(np.append, pairs, overlaps(_gathered(posed, solids)[0], hits, checkpoint)))
    # Where a patch has many triangles, the pieces of one would only end up together again.
    most_patches = max(int(MAX_PATCHES * effort), 200)
    can_cut = spare.triangles and not other_poses and triangles.shown[triangles.is_blended].sum() <= most_patches
    if can_cut and (made := crossings.pieces(triangles.corners, pairs, triangles.shown.sum(1), spare.triangles)):
        (face, corners), first = made, np.searchsorted(owner, np.arange(len(surfaces)))
        surfaces = [
            _cut(each, face[own] - first[at], corners[own])
            for at, each in enumerate(surfaces)
            for own in [owner[face] == at]
        ]
        triangles, owner = _gathered(surfaces, solids)
        pairs = overlaps(triangles, hits, checkpoint)

    sides = np.flatnonzero(triangles.shown & triangles.is_blended[:, None])
    corners, kind = triangles.corners[sides // 2], owner[sides // 2]
    normals = normalized(face_normals(corners)) * (1 - sides % 2 * 2)[:, None]
    # How far a side's plane lies in front of the centre. Sorting by that is right for nested convex shells.
    height = np.einsum("ni,ni->n", normals, corners[:, 0] - (corners.min((0, 1)) + corners.max((0, 1))) / 2)
    height = np.round(height / (np.abs(height).max() or 1), 4)  # Coplanar layers must keep their order.
    patch = _patches(corners, normals, kind * 2 + sides % 2, most_patches + spare.triangles * bool(can_cut))
    patch_of_side, kind_of_patch = np.zeros(triangles.shown.size, np.int64), np.zeros(patch.max() + 1, np.int64)
    patch_of_side[sides], kind_of_patch[patch] = patch, kind
    pairs = pairs.between(patch_of_side)

    rank = ordering.best_order(pairs, np.round(np.bincount(patch, height) / np.bincount(patch), 6), checkpoint)
    layer = ordering.in_layers(pairs, rank, kind_of_patch, spare.draws, checkpoint)
    rank = ordering.ranks(layer * len(rank) + rank)
    band, order = ordering.bands_of(pairs, rank)[patch], np.lexsort((height, rank[patch]))
    first_side = np.searchsorted(owner, np.arange(len(surfaces))) * 2
    return [
        (at, _mesh_of(surfaces[at], sides[own] - first_side[at], band[own]))
        for own in grouped(order, layer[patch[order]])
        for at in [int(kind[own[0]])]
    ]


def object_order(surfaces: Sequence[Surface], owner: Array, checkpoint: Checkpoint) -> Array:
    """Takes the number of each surface's object, and lists the objects in the order that suits most directions."""
    triangles, surface = _gathered(surfaces, [])
    pairs = overlaps(triangles, MOST_HITS // 4, checkpoint).between(np.repeat(owner[surface], 2))
    return np.argsort(ordering.best_order(pairs, np.arange(owner.max() + 1), checkpoint))


def misordered_share(surface: Surface, checkpoint: Checkpoint = never_cancelled) -> float:
    """Returns the share of a one-sided surface's overlaps that the order of its triangles gets wrong."""
    triangles, _ = _gathered([surface], [])
    pairs: Overlaps = overlaps(triangles, FEWEST_HITS, checkpoint)
    return pairs.cost(np.arange(triangles.shown.size)) / (float(pairs.weight.sum()) or 1)


def is_convex(mesh: Mesh) -> bool:
    """Whether no vertex lies in front of any triangle. A flat mesh is not, since it may have layers in its plane."""
    if len(mesh.indices) // 3 * len(mesh.positions) > CONVEX_TESTS:
        return False
    points = mesh.positions.astype(np.float64)
    corners, tolerance = points[faces_of(mesh)], 1e-3 * np.ptp(points, axis=0).max()
    normals = normalized(face_normals(corners))
    heights = np.einsum("ti,vi->tv", normals, points) - np.einsum("ti,ti->t", normals, corners[:, 0])[:, None]
    return bool(heights.max() <= tolerance < -heights.min())


def _cut(surface: Surface, face: Array, corners: Array) -> Surface:
    if len(face) * 3 == len(surface.mesh.indices):
        return surface
    is_mirrored = np.linalg.det(surface.matrix) < 0
    return surface._replace(mesh=cut(surface.mesh, face, corners[:, ::-1, ::-1] if is_mirrored else corners))


def _mesh_of(surface: Surface, sides: Array, bands: Array) -> Mesh:
    mesh = turnable(surface.mesh, surface.material) if surface.sides[1] else surface.mesh
    return submesh(mesh, sides // 2, sides % 2 == 1, surface.material.double_sided, bands, surface.keeps_tangents)


def _gathered(surfaces: Sequence[Surface], solids: Sequence[Surface]) -> tuple[Triangles, Array]:
    """Returns the triangles of all, and for each the index of its surface. The solids come last."""
    every = [*surfaces, *solids]
    counts = np.array([len(each.mesh.indices) // 3 for each in every])
    owner, first = np.repeat(np.arange(len(every)), counts), starts_of(counts)

    def paint(triangle: Array, weights: Array) -> Array:
        color = np.empty((len(triangle), 4), np.float32)
        for own in grouped(np.arange(len(triangle)), owner[triangle]):
            at = owner[triangle[own[0]]]
            color[own] = every[at].paint(triangle[own] - first[at], weights[own])
        return color

    corners, shown = np.concatenate([each.corners for each in every]), np.array([each.sides for each in every])[owner]
    return Triangles(corners, shown, owner < len(surfaces), paint), owner


def _patches(corners: Array, normals: Array, kind: Array, most: int) -> Array:
    """Numbers the patches: triangles of one kind that touch, face about the same way and lie in one cell of a grid."""
    centres = corners.mean(1) - corners.min((0, 1))
    facing = kind * 125 + (np.round(normals * 2.2).astype(np.int64) + 2) @ (25, 5, 1)
    facing, cells = np.unique(facing, return_inverse=True)[1], 256.0
    if len(corners) <= most:
        return np.arange(len(corners))
    while True:
        cell = (centres * (cells / (centres.max() or 1))).astype(np.int64) @ (1 << 18, 1 << 9, 1)
        patch = np.unique(facing << 27 | cell, return_inverse=True)[1]
        if patch.max() < most * 0.8 or cells < 1:
            break
        cells /= 1.25 * max(patch.max() / most, 1) ** 0.25
    vertices = welded(corners.reshape(-1, 3)).reshape(-1, 3) * (patch.max() + 1) + patch[:, None]
    parts = connected(np.unique(vertices, return_inverse=True)[1].reshape(-1, 3))
    return parts if parts.max() < most * 5 else patch
