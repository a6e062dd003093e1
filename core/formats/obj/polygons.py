"""Polygons as triangles, and normals for smoothing groups."""

import mapbox_earcut
import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths, starts_of


def triangulate(points: Array, sizes: Array) -> tuple[Array, Array]:
    """Triangles as places in `points`, which holds the polygons' corners in turn, and the polygon of each."""
    starts, counts = starts_of(sizes), sizes - 2
    polygon = np.repeat(np.arange(len(sizes)), counts)
    second = concat_ranges(starts + 1, counts)
    triangles = np.stack([starts[polygon], second, second + 1], 1)
    if (counts == 1).all():
        return triangles, polygon
    normals, first = face_normals(points, triangles), starts_of(counts)
    whole = np.add.reduceat(normals, first)
    # A fan is right unless one of its triangles faces the other way.
    for at in np.unique(polygon[np.einsum("ni,ni->n", normals, whole[polygon]) < 0]).tolist():
        ring = points[starts[at] : starts[at] + sizes[at]].astype(np.float64)
        flat = np.ascontiguousarray(np.delete(ring, np.abs(whole[at]).argmax(), 1))
        cut = mapbox_earcut.triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3)
        if face_normals(ring, cut).sum(0) @ whole[at] < 0:
            cut = cut[:, ::-1]
        mine = triangles[first[at] : first[at] + counts[at]]
        mine[:] = starts[at]  # Corners in line leave fewer triangles; the spare ones are empty.
        mine[: len(cut)] += cut[: len(mine)]
    return triangles, polygon


def face_normals(points: Array, triangles: Array) -> Array:
    a, b, c = points[triangles.T].astype(np.float64)
    return np.cross(b - a, c - a)


def smooth_normals(positions: Array, triangles: Array, groups: Array) -> Array:
    """A normal for each corner, shared by the faces of one smoothing group that meet there. Group 0 gets zeros."""
    _, shared = np.unique(triangles * (groups.max() + 1) + groups[:, None], return_inverse=True)
    weighted = np.repeat(face_normals(positions, triangles) * (groups > 0)[:, None], 3, axis=0)
    sums = np.stack([np.bincount(shared.ravel(), weighted[:, axis]) for axis in range(3)], 1)
    normals: Array = (sums / np.maximum(lengths(sums), 1e-300)[:, None])[shared.ravel()].astype(np.float32)
    return normals
