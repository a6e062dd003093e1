"""A fog volume, as slices of its box that face the eye. Things inside it are fogged by the slices in front of them."""

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import BOX_CORNERS, BOX_EDGES

_FAN = np.array([[0, corner, corner + 1] for corner in range(1, 5)])


def fog_mesh(low: Array, high: Array, depth_of: Array, slices: int, alpha: float) -> Mesh | None:
    """Returns the slices, far to near. The view depth of a point p of the box is `depth_of` · (p, 1)."""
    corners = low + (high - low) * BOX_CORNERS
    depth = corners @ depth_of[:3] + depth_of[3]
    nearest, furthest = max(depth.min(), 0), depth.max()
    if furthest <= nearest or not 0 < alpha <= 1:
        return None
    # `crossed` and `points` are slices x 12: where each slice's plane meets each edge of the box.
    spacing = (furthest - nearest) / slices
    cuts = furthest - (np.arange(slices)[:, None] + 0.5) * spacing
    (start, end), (start_depth, end_depth) = corners[BOX_EDGES.T], depth[BOX_EDGES.T]
    crossed = (start_depth < cuts) != (end_depth < cuts)
    shares = (cuts - start_depth) / np.where(crossed, end_depth - start_depth, 1)
    points = start + (end - start) * shares[..., None]
    # A plane cuts at most six edges. Its points are sorted by angle into a hexagon, repeating the last if need be.
    toward = depth_of[:3] / lengths(depth_of[:3])
    across = np.cross(np.eye(3)[np.abs(toward).argmin()], toward)
    offsets = points - (points * crossed[..., None]).sum(1, keepdims=True) / crossed.sum(1).clip(1)[:, None, None]
    angles = np.where(crossed, np.arctan2(offsets @ np.cross(across, toward), offsets @ across), np.inf)
    ring = np.take_along_axis(angles.argsort(1), np.minimum(np.arange(6), crossed.sum(1, keepdims=True) - 1), 1)
    # Vertex alpha scales the material's, so that all the slices across the box together cover `alpha`.
    thickness = spacing / np.abs((high - low) * depth_of[:3]).max()
    colors = np.ones((slices * 6, 4))
    colors[:, 3] = (1 - (1 - min(alpha, 0.999)) ** thickness) / alpha
    positions = np.take_along_axis(points, ring[..., None], 1).reshape(-1, 3)
    return Mesh(positions, _FAN + 6 * np.arange(slices)[:, None, None], colors=colors)
