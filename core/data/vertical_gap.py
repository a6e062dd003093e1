"""Finds how far one set of triangles can move straight down before it touches another."""

from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.clipping import barycentric, clip_segments

FAN_OUT, TOP_BOXES, PAIRS_AT_ONCE = 4, 16, 1024
# Each number below 1024 with two zeros put after each of its bits, from which Morton codes are made.
_SPREAD = np.sum([((np.arange(1024) >> bit) & 1) << 3 * bit for bit in range(10)], axis=0)


class TriangleTree:
    """A bounding volume hierarchy over n x 3 x 3 triangles in the world.

    `levels[0]` has the low and the high corners of the triangles' own boxes, in Morton order. Box i of each further
    level holds the FAN_OUT boxes from i * FAN_OUT of the level before it.
    """

    def __init__(self, triangles: Array) -> None:
        a, b, c = triangles.swapaxes(0, 1)
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        self.low, self.high = low.min(0), high.max(0)
        if len(triangles) > TOP_BOXES:
            cell = (((low + high) / 2 - self.low) * (1023 / ((self.high - self.low).max() or 1))).astype(np.int64)
            order = np.argsort(_SPREAD[cell[:, 0]] | _SPREAD[cell[:, 1]] << 1 | _SPREAD[cell[:, 2]] << 2)
            triangles, low, high = triangles[order], low[order], high[order]
        self.triangles, self.levels = triangles, [(low, high)]
        while len(low) > TOP_BOXES:
            starts = np.arange(0, len(low), FAN_OUT)
            low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
            self.levels.append((low, high))
        self.box_size = [float(lengths(high - low).mean()) for low, high in self.levels]


class Contact(NamedTuple):
    gap: float  # It is negative where the two cut through each other.
    height: float  # The top of the lower one of the two triangles that meet.


def first_contact(
    upper: TriangleTree,
    lower: TriangleTree,
    within: float,
    tolerance: float,
    checkpoint: Checkpoint,
    raised: float = 0.0,
    buried_below: float = -np.inf,
) -> Contact | None:
    """Returns the least height of `upper`, once it is `raised`, over `lower`, if that is less than `within`.

    Triangles of `lower` are passed over where they are above those of `upper`, as a table is above a stool, unless they
    reach below the height `buried_below`. One that faces down is passed over where `upper` cuts through it.
    """
    best, lift, bottom = None, np.array([0, raised, 0]), upper.low[1] + raised
    # Branch and bound. An entry is a level of each tree, and pairs of boxes of those levels as 2 x pairs.
    tops = np.indices((len(upper.levels[-1][0]), len(lower.levels[-1][0]))).reshape(2, -1)
    stack = [([len(upper.levels) - 1, len(lower.levels) - 1], tops)]
    while stack:
        checkpoint()
        levels, pairs = stack.pop()
        upper_low, upper_high = (corner[pairs[0]] + lift for corner in upper.levels[levels[0]])
        lower_low, lower_high = (corner[pairs[1]] for corner in lower.levels[levels[1]])
        bound, is_buried = upper_low[:, 1] - lower_high[:, 1], lower_low[:, 1] <= buried_below
        overlap = ((upper_low <= lower_high) & (lower_low <= upper_high))[:, ::2].all(1)
        may_count = is_buried | (upper_high[:, 1] >= lower_low[:, 1] - tolerance)
        kept = np.flatnonzero(overlap & may_count & (bound < within - tolerance * 1e-3))
        if not len(kept):
            continue
        if any(levels):
            stack += _split((upper, lower), levels, pairs[:, kept[np.argsort(bound[kept])]])
            continue
        above, below = upper.triangles[pairs[0, kept]] + lift, lower.triangles[pairs[1, kept]]
        least, greatest = _gap_range(above, below)
        # Two triangles that are back to back mean that solids overlap, as where a cup is sunk a little into a table.
        # Only those of open sheets can really meet: if one is below all of `upper`, or they already touch at an angle.
        can_meet = (upward_areas(above) <= tolerance**2) | (lower_low[kept, 1] <= bottom + tolerance)
        can_meet |= (least <= tolerance) & (greatest > tolerance)
        bears = (upward_areas(below) > 0) | (can_meet & (least >= -tolerance))
        least[~(bears & (is_buried[kept] | (greatest >= -tolerance)))] = np.inf
        if least[at := int(least.argmin())] < within:
            within = float(least[at])
            best = Contact(within, min(upper_high[kept[at], 1], lower_high[kept[at], 1]))
    return best


def _split(trees: tuple[TriangleTree, TriangleTree], levels: list[int], pairs: Array) -> list[tuple[list[int], Array]]:
    """Replaces the larger boxes of the pairs by their children. The first pairs come last, to be taken off first."""
    side = max((0, 1), key=lambda each: trees[each].box_size[levels[each]] if levels[each] else -1)
    levels = [level - 1 if each == side else level for each, level in enumerate(levels)]
    children = np.repeat(pairs, FAN_OUT, 1)
    children[side] = children[side] * FAN_OUT + np.arange(children.shape[1]) % FAN_OUT
    children = children[:, children[side] < len(trees[side].levels[levels[side]][0])]
    starts = range(0, children.shape[1], PAIRS_AT_ONCE)
    return [(levels, children[:, start : start + PAIRS_AT_ONCE]) for start in reversed(starts)]


def upward_areas(triangles: Array) -> Array:
    """Returns twice the area of each triangle as seen from above. It is negative for one that faces down."""
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    areas: Array = first[:, 2] * second[:, 0] - first[:, 0] * second[:, 2]
    return areas


def _gap_range(above: Array, below: Array) -> tuple[Array, Array]:
    """Returns the least and the greatest height of each triangle over another, where they overlap seen from above.

    The height is linear there, so both are at corners of the overlap. Such a corner is an end of one of the upper
    triangle's edges after it is clipped to the lower one, or it is a corner of the lower one.
    """
    weights = barycentric(below[..., ::2], above[..., ::2])  # pairs x upper corners x lower corners
    over_plane = above[..., 1] - np.einsum("nuc,nc->nu", weights, below[..., 1])
    inside = weights + 1e-9  # Nothing may slip through the seam between two triangles.
    enter, leave = clip_segments(inside, np.roll(inside, -1, 1))
    rise = np.roll(over_plane, -1, 1) - over_plane
    on_edges = [np.where(enter <= leave, over_plane + rise * share, np.nan) for share in (enter, leave)]

    weights = barycentric(above[..., ::2], below[..., ::2])
    under_plane = np.einsum("nlc,nc->nl", weights, above[..., 1]) - below[..., 1]
    gaps = np.hstack([*on_edges, np.where((weights >= -1e-9).all(2), under_plane, np.nan)])
    return np.fmin.reduce(gaps, 1, initial=np.inf), np.fmax.reduce(gaps, 1, initial=-np.inf)
