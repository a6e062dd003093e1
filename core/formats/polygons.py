"""Polygons as triangles, and normals for smoothing groups."""

from collections.abc import Callable

import mapbox_earcut
import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, normalized, starts_of
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import MAX_CONCAVE_CORNERS


def triangulate(positions: Array, corners: Array, sizes: Array, place_of: Callable[[int], str]) -> tuple[Array, Array]:
    """Triangles as places in `corners`, which holds the polygons' vertices in turn, and the polygon of each."""
    starts, counts = starts_of(sizes), sizes - 2
    if (counts == 1).all():
        return np.arange(len(corners)).reshape(-1, 3), np.arange(len(sizes))
    polygon = np.repeat(np.arange(len(sizes)), counts)
    second = concat_ranges(starts + 1, counts)
    triangles = np.stack([starts[polygon], second, second + 1], 1)
    normals, first = face_normals(positions, corners[triangles]), starts_of(counts)
    whole = np.add.reduceat(normals, first)
    # A fan is right unless one of its triangles faces the other way.
    concave = np.unique(polygon[np.einsum("ni,ni->n", normals, whole[polygon]) < 0])
    quads = concave[sizes[concave] == 4]
    triangles[first[quads, None] + np.arange(2)] = starts[quads, None, None] + np.array([[1, 2, 3], [1, 3, 0]])
    for at in concave[sizes[concave] > MAX_CONCAVE_CORNERS][:1].tolist():
        raise LoadError(f"{place_of(at)}: a concave face has more corners than the limit of {MAX_CONCAVE_CORNERS:,}")
    for at in concave[sizes[concave] > 4].tolist():
        ring = positions[corners[starts[at] : starts[at] + sizes[at]]].astype(np.float64)
        axis = int(np.abs(whole[at]).argmax())
        # Seen along its normal, the ring runs anticlockwise, as do the triangles that earcut makes.
        flat = ring.take([axis - 2, axis - 1] if whole[at, axis] > 0 else [axis - 1, axis - 2], 1)
        cut = mapbox_earcut.triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3)
        mine = triangles[first[at] : first[at] + counts[at]]
        mine[:] = starts[at]  # Corners in line leave fewer triangles; the spare ones are empty.
        mine[: len(cut)] += cut[: len(mine)]
    return triangles, polygon


def face_normals(points: Array, triangles: Array) -> Array:
    a, b, c = points.take(triangles.T, 0).astype(np.float64)
    return np.cross(b - a, c - a)


def smooth_normals(points: Array, triangles: Array, shared: Array) -> Array:
    """Row `shared[corner]` is the normal of the faces at every corner with that number, by their areas."""
    weighted, rows = face_normals(points, triangles), shared[triangles].ravel()
    sums = np.stack([np.bincount(rows, weighted[:, axis].repeat(3), len(points)) for axis in range(3)], 1)
    return normalized(sums).astype(np.float32)
