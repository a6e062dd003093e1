"""The basic shapes that a user can add. Each is one unit across and centred on the origin."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import Mesh

SEGMENTS = 32
_QUAD = np.array([0, 1, 2, 0, 2, 3])
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def _faces(frames: Sequence[Array], offset: float) -> Mesh:
    """Builds a unit square for each pair of right and up axes, moved by `offset` along its normal."""
    normals = np.repeat([np.cross(*frame) for frame in frames], 4, axis=0)
    positions = np.vstack([_CORNERS @ frame for frame in frames]) + normals * offset
    uvs = np.tile(_CORNERS * (1, -1) + 0.5, (len(frames), 1))
    return Mesh(positions, _QUAD + 4 * np.arange(len(frames))[:, None], normals=normals, uvs=uvs)


def lathe(profile: Array, segments: int = SEGMENTS) -> Mesh:
    """Builds a surface of revolution around Y.

    Each row of `profile` is a radius, a height, and the radial and vertical parts of the normal, from the bottom up.
    """
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    around = np.stack([np.sin(angle), np.zeros_like(angle), np.cos(angle)], 1)
    # Both are profile rows x angles x 3.
    positions, normals = (
        profile[:, at, None, None] * around + profile[:, at + 1, None, None] * (0, 1, 0) for at in (0, 2)
    )
    uvs = np.stack(np.meshgrid(angle / angle[-1], 0.5 - profile[:, 1]), 2)
    # Make two triangles from the first vertex of each quad, and drop those at the axis, which have no area.
    first = (np.arange(len(profile) - 1)[:, None] * (segments + 1) + np.arange(segments)).ravel()
    triangles = (first[:, None] + np.array([0, 1, segments + 2, segments + 1])[_QUAD]).reshape(-1, 3)
    a, b, c = positions.reshape(-1, 3)[triangles.T]
    triangles = triangles[np.abs(np.cross(b - a, c - a)).max(1) > 1e-12]
    return Mesh(positions.reshape(-1, 3), triangles, normals=normals.reshape(-1, 3), uvs=uvs.reshape(-1, 2))


@cache
def plane() -> Mesh:
    """Returns a square that faces +Z."""
    return _faces([np.eye(3)[:2]], 0)


@cache
def box() -> Mesh:
    x, y, z = np.eye(3)
    return _faces([np.array(pair) for pair in ((x, y), (-x, y), (-z, y), (z, y), (x, -z), (x, z))], 0.5)


@cache
def sphere() -> Mesh:
    rise = np.linspace(-np.pi / 2, np.pi / 2, SEGMENTS // 2 + 1)
    return lathe(np.stack([np.cos(rise) / 2, np.sin(rise) / 2, np.cos(rise), np.sin(rise)], 1))


_BASE = [[0, -0.5, 0, -1], [0.5, -0.5, 0, -1]]


@cache
def cylinder() -> Mesh:
    return lathe(np.array([*_BASE, [0.5, -0.5, 1, 0], [0.5, 0.5, 1, 0], [0.5, 0.5, 0, 1], [0, 0.5, 0, 1]]))


@cache
def cone() -> Mesh:
    slope = (2 / 5**0.5, 1 / 5**0.5)
    return lathe(np.array([*_BASE, [0.5, -0.5, *slope], [0, 0.5, *slope]]))


SHAPES: dict[str, Callable[[], Mesh]] = {
    "box": box,
    "plane": plane,
    "sphere": sphere,
    "cylinder": cylinder,
    "cone": cone,
}
