"""Clips line segments against half-spaces, and finds barycentric coordinates in a plane."""

import numpy as np

from okeditor.core.data.arrays import Array


def clip_segments(start: Array, end: Array) -> tuple[Array, Array]:
    """Returns the fractions of each segment at which it enters and leaves a convex region (Liang-Barsky).

    The last axis of `start` and `end` has the signed distance of that end from each of the region's planes, positive
    inside. A segment that misses the region has an entry that is greater than its exit.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = start / (start - end)
    enter = np.where(start < 0, np.where(end < 0, 2, crossing), 0).max(-1)
    leave = np.where((end < 0) & (start >= 0), crossing, 1).min(-1)
    return enter, leave


def barycentric(triangles: Array, points: Array) -> Array:
    """Takes n x 3 x 2 triangles and n x k x 2 points. Returns the weights of the corners for each point, n x k x 3.

    They are NaN for a triangle that has no area.
    """
    arms = triangles[:, None] - points[:, :, None]  # n x k x 3 x 2: from each point to each corner.
    second, third = np.roll(arms, -1, 2), np.roll(arms, -2, 2)
    areas = second[..., 0] * third[..., 1] - second[..., 1] * third[..., 0]
    total = areas.sum(2, keepdims=True)
    longest = np.ptp(triangles, axis=1).max(1)[:, None, None]
    weights: Array = areas / np.where(np.abs(total) > 1e-10 * longest**2, total, np.nan)
    return weights
