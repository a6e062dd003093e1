"""Triangulates polygons, and computes vertex normals."""

from collections.abc import Callable

import mapbox_earcut
import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths, normalized, starts_of
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.edit.remeshing import face_normals
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import MAX_CONCAVE_CORNERS


def triangulate(
    positions: Array, corners: Array, sizes: Array, location_of: Callable[[int], str]
) -> tuple[Array, Array]:
    """Triangulates polygons: convex ones as fans, and concave ones by ear clipping.

    - `positions` (vertices, 3).
    - `corners` (corners,): the vertex at each corner, one polygon after another.
    - `sizes` (polygons,): each polygon's number of corners, at least 3.
    - `location_of` says where a polygon is in the file, for a message.

    Returns the triangles, (triangles, 3) of indices into `corners`, and the polygon of each, (triangles,).
    """
    first_corner, triangle_counts = starts_of(sizes), sizes - 2
    if (triangle_counts == 1).all():
        return np.arange(len(corners)).reshape(-1, 3), np.arange(len(sizes))

    # Make every polygon a fan around its first corner.
    polygon_of = np.repeat(np.arange(len(sizes)), triangle_counts)
    second_corner = concat_ranges(first_corner + 1, triangle_counts)
    triangles = np.stack([first_corner[polygon_of], second_corner, second_corner + 1], 1)

    # A fan is wrong if one of its triangles faces away from the polygon's normal, which is the sum of theirs.
    normals, first_triangle = _normals_of(positions, corners[triangles]), starts_of(triangle_counts)
    polygon_normals = np.add.reduceat(normals, first_triangle)  # (polygons, 3)
    concave = np.unique(polygon_of[np.einsum("ni,ni->n", normals, polygon_normals[polygon_of]) < 0])
    if len(too_large := concave[sizes[concave] > MAX_CONCAVE_CORNERS]):
        cause = f"a concave face has more corners than the limit of {MAX_CONCAVE_CORNERS:,}"
        raise LoadError(f"{location_of(int(too_large[0]))}: {cause}")

    # A concave quad is split along its other diagonal.
    quads, other_diagonal = concave[sizes[concave] == 4], np.array([[1, 2, 3], [1, 3, 0]])
    triangles[first_triangle[quads, None] + np.arange(2)] = first_corner[quads, None, None] + other_diagonal

    # A larger polygon is projected along the main axis of its normal, and passed to earcut.
    for polygon in concave[sizes[concave] > 4].tolist():
        ring = positions[corners[first_corner[polygon] :][: sizes[polygon]]].astype(np.float64)
        axis = int(np.abs(polygon_normals[polygon]).argmax())
        # The order of the two other axes makes the ring run anticlockwise, as do the triangles that earcut makes.
        flat = ring.take([axis - 2, axis - 1] if polygon_normals[polygon, axis] > 0 else [axis - 1, axis - 2], 1)
        ears = mapbox_earcut.triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3)
        rows = triangles[first_triangle[polygon] :][: triangle_counts[polygon]]
        rows[:] = first_corner[polygon]  # Collinear corners give fewer triangles, and the spare rows are degenerate.
        rows[: len(ears)] += ears[: len(rows)]
    return triangles, polygon_of


def _normals_of(points: Array, triangles: Array) -> Array:
    return face_normals(points.take(triangles, 0).astype(np.float64))


def smooth_normals(points: Array, triangles: Array, shared: Array) -> Array:
    """Averages the face normals, weighted by area, over the corners that share a vertex normal.

    `points` (corners, 3) has each corner's position, and `triangles` indexes it. `shared` (corners,) says which row of
    the result, (corners, 3), is each corner's normal.
    """
    weighted, rows = _normals_of(points, triangles), shared[triangles].ravel()
    sums = np.stack([np.bincount(rows, weighted[:, axis].repeat(3), len(points)) for axis in range(3)], 1)
    return normalized(sums).astype(np.float32)


def with_unit_normals(mesh: Mesh, **more: Array) -> tuple[dict[str, Array], Array]:
    """Returns a mesh's attributes and indices for a file, with every normal of length 1. `more` are further attributes.

    We shade flat wherever a normal is zero. A file cannot say so, so such a mesh is unwelded and gets face normals.
    """
    values, indices = {name: np.nan_to_num(column) for name, column in (mesh.attributes | more).items()}, mesh.indices
    if "normals" in values:
        if mesh.topology == TRIANGLES and not lengths(values["normals"]).all():
            values, indices = {name: column[indices] for name, column in values.items()}, np.arange(len(indices))
            flat = _normals_of(values["positions"], indices.reshape(-1, 3)).repeat(3, axis=0)
            values["normals"] = np.where(values["normals"].any(1, keepdims=True), values["normals"], flat)
        normals = np.where(values["normals"].any(1, keepdims=True), values["normals"], (0.0, 1.0, 0.0))
        values["normals"] = normals / lengths(normals)[:, None]
    return values, indices
