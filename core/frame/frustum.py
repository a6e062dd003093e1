"""Frustum culling, fitting the near and far planes, and finding the rows that cover a part of the screen."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, lengths, normalized
from okeditor.core.data.transforms import transform_points
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View

# Something whose box holds the eye is clipped within this share of its own radius.
NEAREST_SHARE = 1e-5
_ROUNDING = 1e-7
MAX_BOX_TESTS = 4096


class Planes(NamedTuple):
    near: float
    far: float


def cull(queue: Queue, view: View, wanted: Array | bool = True) -> tuple[Array, Planes]:
    """Returns a mask of the wanted rows whose bounding sphere touches the frustum, and planes that hold them."""
    center, radius = queue.spheres
    x, y, depth = view.to_eye_space(center).T
    visible = (depth + radius >= (view.near or 0)) & wanted
    if view.far is not None:
        visible &= depth - radius <= view.far
    for offset, half in zip((x, y), view.half_extent, strict=True):
        if view.ortho_height:
            visible &= np.abs(offset) - half <= radius
        else:
            visible &= np.abs(offset) - half * depth <= radius * np.hypot(half, 1)
    rows = np.flatnonzero(visible)
    return visible, _fit_planes(queue, view, rows, depth[rows], radius[rows])


def _fit_planes(queue: Queue, view: View, rows: Array, depth: Array, radius: Array) -> Planes:
    # Loose by a factor of two: tight planes would magnify rounding until coplanar faces differ in depth.
    far = view.far or 2 * max(float((depth + radius).max(initial=0)), view.near or 0) or view.distance
    if view.near is not None or view.ortho_height:
        return Planes(view.near or 0.0, far)
    # A sphere that is close to the eye, or holds it, says little about where its surface begins. Its box says more.
    nearest = depth - radius
    close = np.flatnonzero(nearest < radius)
    if len(close) > MAX_BOX_TESTS:
        close = close[np.argpartition(nearest[close], MAX_BOX_TESTS)[:MAX_BOX_TESTS]]
    # In a corner of the picture, a point's depth is smaller than its distance by this factor.
    widest = np.hypot(lengths(view.half_extent), 1)
    close_rows: Array = rows[close]
    of_box: Array = _box_distance(queue, close_rows, view.eye) / widest
    nearest[close] = np.maximum(nearest[close], of_box)
    nearest = np.where(nearest > radius * _ROUNDING, nearest, radius * NEAREST_SHARE)
    near = float(nearest.min(initial=far)) / 2
    if queue.sky.any():  # It fills the far plane's sphere, whose sides are much nearer than that plane.
        near = min(near, far / 64)
    return Planes(max(near, far * 1e-12), far)


def _box_distance(queue: Queue, rows: Array, eye: tuple[float, ...]) -> Array:
    """Returns a lower bound on the distance from the eye to each row's box: the largest gap along its three axes."""
    matrix, low, high = queue.local_boxes(rows)
    edges = matrix[:, :3, :3].transpose(0, 2, 1)
    directions = normalized(edges)
    offset = np.abs(np.einsum("nij,nj->ni", directions, transform_points(matrix, (low + high) / 2) - eye))
    reach = np.einsum("nij,nj->ni", np.abs(directions @ edges.transpose(0, 2, 1)), (high - low) / 2)
    gap: Array = (offset - reach).max(1, initial=0)
    return gap


def screen_boxes(queue: Queue, rows: Array, view: View) -> Array:
    """Returns each row's left, top, right and bottom in pixels. One that reaches behind the eye fills the picture."""
    corners = view.project(queue.corners(rows))
    boxes = np.hstack([corners[..., :2].min(1) - 1, corners[..., :2].max(1) + 1])
    if not view.ortho_height:
        boxes[corners[..., 2].min(1) <= 0] = (0, 0, *view.size)
    inside: Array = np.clip(boxes, 0, view.size * 2)
    return inside


def near_pixel(queue: Queue, rows: Array, view: View, x: int, y: int, reach: int = 0) -> Array:
    """Returns the indices into `rows` of those that may cover a pixel within `reach` pixels of this one."""
    # First a cheap test of each bounding sphere against the pixel's ray, widened by `spread`; then the screen boxes.
    center, radius = queue.spheres
    start = view.unproject(x + 0.5, y + 0.5, 0)
    direction = view.unproject(x + 0.5, y + 0.5, 1) - start
    offset = center[rows] - start
    along = np.einsum("ni,i->n", offset, direction / lengths(direction))
    spread = (reach + 2) * 3 * view.half_extent[1] / view.size[1] * (1 if view.ortho_height else np.abs(along))
    close = np.flatnonzero(np.einsum("ni,ni->n", offset, offset) - along**2 <= (radius[rows] * 1.001 + spread) ** 2)
    left, top, right, bottom = screen_boxes(queue, rows[close], view).T
    hits: Array = close[(left <= x + reach + 1) & (right >= x - reach) & (top <= y + reach + 1) & (bottom >= y - reach)]
    return hits


def most_prominent(queue: Queue, rows: Array, view: View, count: int) -> Array:
    """Returns the indices into `rows`, in rising order, of the `count` rows that look largest."""
    center, radius = (each.take(rows, 0) for each in queue.spheres)
    size = radius if view.ortho_height else radius / np.maximum(lengths(center - view.eye), 1e-30)
    return np.sort(np.argpartition(-size, count)[:count])
