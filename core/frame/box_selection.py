"""Finds the objects in a rectangle of the picture. It tests their triangles, whether or not other things hide them."""

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, along_axes, lengths, normalized, slices
from okeditor.core.data.clipping import clip_segments
from okeditor.core.data.placed_vertices import PlacedVertices, placed_vertices
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View


def frustum_planes(view: View, low: Array, high: Array) -> Array:
    """Returns the left, right, top, bottom and near planes of the rectangle between two pixels, as 5 x 4.

    A plane times (x, y, z, 1) is the distance of a point in the world from it, which is positive inside.
    """
    right, up, back = view.axes
    (left_x, top_y), (right_x, bottom_y) = (np.array([low, high]) * 2 / view.size - 1) * (1, -1) * view.half_extent
    inwards, offset = np.array([right, -right, -up, up]), np.array([-left_x, right_x, top_y, -bottom_y])
    if not view.ortho_height:  # The sides pass through the eye, and open out by their offset for each unit of depth.
        inwards, offset = normalized(inwards - offset[:, None] * back), np.zeros(4)
    inwards, offset = np.vstack([inwards, -back]), np.append(offset, -(view.near or 0))
    return np.column_stack([inwards, offset - inwards @ view.eye])


def plane_distances(planes: Array, points: Array) -> Array:
    distances: Array = along_axes(points, planes[:, :3]) + planes[:, 3]
    return distances


def nodes_in_box(
    queue: Queue, rows: Array, planes: Array, wholly: bool, checkpoint: Checkpoint = never_cancelled
) -> Array:
    """Returns the nodes of those rows that reach into the frustum `planes`, or that are `wholly` in it."""
    rows = np.unique(rows)
    rows = rows[~queue.sky[rows]]
    center, radius = (each[rows] for each in queue.spheres)
    least = plane_distances(planes, center).min(1)
    found = least >= radius
    # The bounding spheres settle all but the rows near the rectangle's edges.
    doubtful = np.flatnonzero(np.abs(least) < radius)
    to_distances = planes @ queue.transforms.matrix[queue.transform[rows[doubtful]]]
    for batch in placed_vertices(queue.primitives, queue.primitive[rows[doubtful]], to_distances, checkpoint):
        if wholly:
            found[doubtful[batch.which]] = np.logical_and.reduceat((batch.points >= 0).all(1), batch.starts)
        else:
            found[doubtful[batch.which]] = _touching(batch, checkpoint)
    nodes = queue.node[rows]
    if not wholly:
        return np.unique(nodes[found])
    # All of a node's ranges must be inside, also those that were culled.
    is_left_out = np.ones(len(queue), bool)
    is_left_out[rows[found]] = False
    return np.setdiff1d(nodes[found], queue.node[is_left_out])


def _touching(batch: PlacedVertices, checkpoint: Checkpoint) -> Array:
    """Takes vertices as their distances from the five planes. Returns a mask of the instances that reach inside."""
    # A vertex's outcode has a bit for each plane that it is outside of.
    outcodes = np.packbits(batch.points < 0, axis=1)[:, 0]
    touching: Array = np.logical_or.reduceat(outcodes == 0, batch.starts)
    if touching.all():
        return touching
    corners, instance = batch.triangles()
    straddling = np.flatnonzero((np.bitwise_and.reduce(outcodes[corners], axis=1) == 0) & ~touching[instance])
    for part in slices(len(straddling)):
        checkpoint()
        distances = batch.points[corners[straddling[part]]]  # triangles x corners x planes
        enter, leave = clip_segments(distances, np.roll(distances, -1, 1))
        touching[instance[straddling[part]][(enter <= leave).any(1) | _covers_a_corner(distances)]] = True
    return touching


def _covers_a_corner(distances: Array) -> Array:
    """A triangle none of whose edges enters the frustum can still be pierced by one of the frustum's own edges."""
    covers = np.zeros(len(distances), bool)
    for across, down in ((0, 2), (0, 3), (1, 2), (1, 3)):
        # The weights of the triangle's corners that give the point which is on both of these planes.
        weights = np.cross(distances[..., across], distances[..., down])
        weights *= np.sign(weights.sum(1, keepdims=True))
        others = np.delete(np.einsum("nc,ncp->np", weights, distances), (across, down), 1)
        covers |= (weights >= 0).all(1) & (lengths(weights) > 0) & (others >= 0).all(1)
    return covers
