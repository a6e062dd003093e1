"""Shoots parallel lines through triangles from all directions, and weighs how much each pair's order matters.

A *side* is one face of a triangle: number 2t is the front of triangle t, and 2t + 1 its back.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, concat_ranges, lengths, normalized, run_starts
from okeditor.core.data.threads import THREADS
from okeditor.core.edit.remeshing import face_normals

DIRECTIONS = 64
# How many triangles are projected, or hits found, at once: over as many directions as that allows.
BATCH = 60_000
# How many layers apart two sides may be on a line, and still count as a pair.
MAX_LAYER_GAP = 4
# Layers closer than this share of the radius are coplanar. Keeping their order has a far greater weight.
SAME_DEPTH, COPLANAR_WEIGHT = 1e-5, 20
# What is hidden from outside may be seen from inside, so it still counts this much.
HIDDEN_WEIGHT = 0.03
# Lighting tells apart even two surfaces of one colour. This stands for that difference.
LEAST_CONTRAST, CONTRAST_OF_NORMALS = 0.03, 0.25


class Triangles(NamedTuple):
    """`paint` takes triangle numbers and the barycentric weights of a point in each, and returns their RGBA."""

    corners: Array  # triangles x 3 x 3
    shown: Array  # triangles x 2: whether its front and its back are drawn.
    is_blended: Array  # The others only hide what is behind them.
    paint: Callable[[Array, Array], Array]


class Overlaps(NamedTuple):
    """For each pair: what is to be drawn first, what covers it, and the error of drawing them the other way round."""

    far: Array
    near: Array
    weight: Array

    def between(self, groups: Array) -> "Overlaps":
        """Sums the pairs of each two groups. What two groups would cost in either order is left out."""
        far, near, count = groups[self.far], groups[self.near], int(groups.max()) + 1
        pairs, which = np.unique(np.minimum(far, near) * count + np.maximum(far, near), return_inverse=True)
        net = np.bincount(which, self.weight * np.sign(near - far))
        (low, high), kept = np.divmod(pairs, count), net != 0
        return Overlaps(np.where(net > 0, low, high)[kept], np.where(net > 0, high, low)[kept], np.abs(net[kept]))

    def cost(self, place: Array) -> float:
        return float(self.weight[place[self.far] > place[self.near]].sum())


class Hits(NamedTuple):
    """Where lines meet triangles, sorted by line and then along it."""

    line: Array
    triangle: Array
    weights: Array  # Barycentric: hits x 3.
    depth: Array  # It rises towards the end of the line from which `is_back` is meant.
    is_back: Array


def pierce(projected: Array) -> Hits:
    """Takes axes x corners x directions x triangles. There is a line along z through each whole x and y."""
    count = projected.shape[3]
    x, y, z = projected.reshape(3, 3, -1)
    area = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])  # Twice the signed area.
    top = np.ceil(y.min(0))
    area[np.ceil(x.min(0)) > x.max(0)] = 0  # Most small triangles lie between two columns.
    rows = np.where(np.abs(area) > 1e-9, np.floor(y.max(0)) - top + 1, 0).astype(np.int64)
    item, row = np.repeat(np.arange(len(rows)), rows), concat_ranges(top.astype(np.int64), rows)

    # Along a row, each barycentric weight is slope * x + level. The span is where all three are positive.
    x, y, area = x[:, item], y[:, item] - row, area[item]
    slope = (y[[1, 2, 0]] - y[[2, 0, 1]]) / area
    level = (x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]) / area
    with np.errstate(all="ignore"):
        zero = -level / slope
    left = np.ceil(np.where(slope > 0, zero, x.min(0)).max(0))
    right = np.ceil(np.where(slope < 0, zero, x.max(0)).min(0))
    widths = np.maximum(right - left, 0).astype(np.int64)
    span, column = np.repeat(np.arange(len(widths)), widths), concat_ranges(left.astype(np.int64), widths)

    weights, item = slope[:, span] * column + level[:, span], item[span]
    depth = (z[:, item] * weights).sum(0)
    # One key sorts far faster than two: the number of the line, and below it the depth as a fraction.
    line = _numbered(item // count, row[span], column)
    order = np.argsort(
        line + (depth - depth.min(initial=0)).astype(np.float64) / (np.ptp(np.append(depth, 0)) * 1.01 or 1)
    )
    return Hits(line[order], item[order] % count, weights.T[order], depth[order], area[span[order]] < 0)


def _numbered(*coordinates: Array) -> Array:
    number = np.zeros(len(coordinates[0]), np.int64)
    for each in coordinates:
        low = each.min(initial=0)
        number = number * (each.max(initial=0) - low + 1) + (each - low)
    return number


def _axes(count: int) -> Array:
    """Returns the right, up and back axes of directions that are spread evenly over a hemisphere: count x 3 x 3."""
    at = np.arange(count) + 0.5
    height, azimuth = at / count, at * np.pi * (3 - 5**0.5)
    right = np.stack([-np.sin(azimuth), np.zeros(count), np.cos(azimuth)], 1)
    back = np.stack([np.cos(azimuth), np.zeros(count), np.sin(azimuth)], 1) * np.sqrt(1 - height**2)[:, None]
    back[:, 1] = height
    return np.stack([right, np.cross(back, right), back], 1)


def overlaps(triangles: Triangles, hits: int, checkpoint: Checkpoint) -> Overlaps:
    """Returns pairs of blended sides, with repeats. About `hits` points of the triangles are looked at."""
    corners = triangles.corners - triangles.corners.mean((0, 1))
    corners /= lengths(corners).max() or 1
    normals = face_normals(corners)
    # On average a triangle shows half its area. Slivers cross many rows of lines and meet few, which limits those.
    each, edges = hits / DIRECTIONS, lengths(corners - np.roll(corners, 1, axis=1)).max(1)
    spacing = max(np.sqrt(lengths(normals).sum() / 4 / each), edges.sum() / (8 * each + len(corners)), 1e-5)
    columns, normals = np.ascontiguousarray(corners.transpose(2, 1, 0) / spacing), normalized(normals)

    def look_along(axes: Array) -> list[Overlaps]:
        # Each direction's lines are shifted at random, or all would meet the same points of a regular mesh.
        shifts = np.random.default_rng(int(axes[0, 2, 1] * 1e6)).random((3, 1, len(axes), 1))
        met = pierce(np.einsum("dai,ict->acdt", axes, columns) + shifts)
        return list(_pairs(triangles, met._replace(depth=met.depth * spacing), normals))

    found, batches = list[Overlaps](), min(max(len(corners) * DIRECTIONS, hits) // BATCH + 1, DIRECTIONS)
    pool = ThreadPoolExecutor(min(THREADS, batches))  # numpy lets go of the interpreter.
    try:
        for pairs in pool.map(look_along, np.array_split(_axes(DIRECTIONS), batches)):
            checkpoint()
            found += pairs
    finally:
        pool.shutdown(cancel_futures=True)
    return Overlaps(*map(np.concatenate, zip(*found, strict=True)))


def _pairs(triangles: Triangles, hits: Hits, normals: Array) -> Iterator[Overlaps]:
    """Looks along the lines from each of their two ends."""
    color = triangles.paint(hits.triangle, hits.weights)
    for way, is_back in ((-1, hits.is_back), (1, ~hits.is_back)):
        side = hits.triangle * 2 + is_back
        seen = np.flatnonzero(triangles.shown.ravel()[side] & (color[:, 3] > 0))[::way]  # From near to far.
        line, alpha = hits.line[seen], color[seen, 3]
        # The share of light that gets from a hit to the eye is a running product within its line, and so a sum of logs.
        loss, starts = np.log(np.maximum(1 - alpha, 1e-4)), run_starts(line)
        before = np.cumsum(loss, dtype=np.float64) - loss
        before -= np.repeat(before[starts], np.diff(starts, append=len(line)))

        blended = triangles.is_blended[hits.triangle[seen]]
        hidden = np.cumsum(~blended)[blended]  # Two hits with a solid one between them are never seen together.
        seen, line, alpha, before, loss = (each[blended] for each in (seen, line, alpha, before, loss))
        for gap in range(1, MAX_LAYER_GAP + 1):
            near = np.flatnonzero((line[:-gap] == line[gap:]) & (hidden[:-gap] == hidden[gap:]))
            far = near + gap
            # Swapping two layers changes the pixel by both alphas times the difference of their colours.
            first, second = seen[far], seen[near]
            facing = np.einsum("ni,ni->n", normals[hits.triangle[first]], normals[hits.triangle[second]])
            contrast = LEAST_CONTRAST + CONTRAST_OF_NORMALS * np.sqrt(1 - np.minimum(np.abs(facing), 1))
            contrast += np.abs(color[first, :3] - color[second, :3]).max(1, initial=0)
            between = np.exp(before[far] - before[near] - loss[near])
            weight = alpha[far] * alpha[near] * contrast * between * (np.exp(before[near]) + HIDDEN_WEIGHT)
            pairs = np.stack([side[first], side[second]])
            coplanar = np.abs(hits.depth[first] - hits.depth[second]) < SAME_DEPTH
            pairs[:, coplanar] = np.sort(pairs[:, coplanar], axis=0)
            yield Overlaps(pairs[0], pairs[1], np.where(coplanar, weight * COPLANAR_WEIGHT, weight))
