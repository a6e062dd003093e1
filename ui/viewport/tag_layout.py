"""Places labels near their points without overlap. A box is (left, top, right, bottom), in pixels."""

import numpy as np

from okeditor.core.data.arrays import Array

GAP, DOT = 2.0, 4.0
REACHES = np.array([9, 22, 38, 58, 82, 110, 145, 185])
_ANGLES = np.arange(16) * np.pi / 8
_DIRECTIONS = np.tile(np.column_stack([np.sin(_ANGLES), -np.cos(_ANGLES)]), (len(REACHES), 1))
_REACH = np.repeat(REACHES, len(_ANGLES))


def leader_end(point: Array, boxes: Array) -> Array:
    """Returns where the leader line from a point meets each box."""
    end: Array = np.clip(point, boxes[..., :2], boxes[..., 2:])
    return end


def _overlap(these: Array, those: Array) -> Array:
    """Returns a mask of shape (these, those) that says which boxes come closer to each other than GAP."""
    apart = (these[:, None, :2] >= those[:, 2:] + GAP) | (those[:, :2] >= these[:, None, 2:] + GAP)
    return np.asarray(~apart.any(2))


def _cross(starts: Array, ends: Array, boxes: Array) -> Array:
    """Returns a mask of shape (lines, boxes) that says which lines go through which boxes, by the slab test."""
    step = np.where(np.abs(ends - starts) < 1e-9, 1e-9, ends - starts)[:, None]
    low, high = ((corner - starts[:, None]) / step for corner in (boxes[:, :2], boxes[:, 2:]))
    hit: Array = np.minimum(low, high).max(2).clip(0, None) < np.maximum(low, high).min(2).clip(None, 1)
    return hit


def place_tags(points: Array, sizes: Array, room: tuple[int, int], reserved: Array) -> dict[int, Array]:
    """Returns a box for each point that has room, by the point's index. `points` and `sizes` have the shape (n, 2).

    It is greedy, so earlier points get the better places. Each tries 16 directions at every distance in REACHES. It
    drops the candidates that leave the room, cover a point or a box, or make a leader line cross a box.
    """
    dots, placed = np.hstack([points - DOT, points + DOT]), dict[int, Array]()
    boxes, starts, ends = reserved.reshape(-1, 4), np.empty((0, 2)), np.empty((0, 2))
    for at, (point, size) in enumerate(zip(points, sizes, strict=True)):
        centers = point + _DIRECTIONS * _REACH[:, None] + np.clip(_DIRECTIONS * 1.5, -1, 1) * size / 2
        options = np.hstack([centers - size / 2, centers + size / 2])
        free = (options[:, :2] >= GAP).all(1) & (options[:, 2:] <= np.subtract(room, GAP)).all(1)
        free &= ~_overlap(options, np.vstack([boxes, dots])).any(1)
        options, outward = options[free], _DIRECTIONS[free] @ (point - points.mean(0))
        tips = leader_end(point, options)
        clear = ~_cross(np.broadcast_to(point, tips.shape), tips, boxes).any(1) & ~_cross(starts, ends, options).any(0)
        if clear.any():
            # Prefer to go outwards, and further where points are dense, to leave room for later labels.
            wanted = min(10 * int(np.count_nonzero(np.abs(points - point).max(1) < 30)), 90)
            cost = np.abs(_REACH[free] - wanted) - 0.3 * np.clip(outward, -60, 60)
            best = int(np.argmin(np.where(clear, cost, np.inf)))
            placed[at] = options[best]
            boxes, starts, ends = (
                np.vstack([boxes, placed[at]]),
                np.vstack([starts, point]),
                np.vstack([ends, tips[best]]),
            )
    return placed
