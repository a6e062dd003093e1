"""One order of a mesh's triangles that is right from as many sides as it can be. Back faces are taken to be culled."""

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths

DIRECTIONS, GRID = 96, 64
# How many layers apart two triangles may be and still be compared.
REACH = 3
STEPS, STEP_SIZE = 400, 6
MAX_TRIANGLES, MAX_CELL_TESTS = 100_000, 200_000
# Of the mesh's radius. Layers this close are coplanar, and must keep their order.
SAME_DEPTH, COPLANAR_WEIGHT = 1e-5, 100


def _views() -> Array:
    """Right, up and back for directions spread evenly over a sphere."""
    at = np.arange(DIRECTIONS) + 0.5
    height, turn = 1 - 2 * at / DIRECTIONS, at * np.pi * (3 - 5**0.5)
    right = np.stack([-np.sin(turn), np.zeros(DIRECTIONS), np.cos(turn)], 1)
    back = np.stack([np.cos(turn), np.zeros(DIRECTIONS), np.sin(turn)], 1) * np.sqrt(1 - height**2)[:, None]
    back[:, 1] = height
    return np.stack([right, np.cross(back, right), back], 1)


def _hits(corners: Array) -> tuple[Array, Array, Array]:
    """Cell, triangle and nearness wherever a front face covers the centre of a grid cell, by cell and far to near."""
    flat, near = corners[..., :2], corners[..., 2]
    flat = (flat - flat.min((0, 1))) / (np.ptp(flat, axis=(0, 1)).max() or 1) * GRID - 0.5
    u, v = flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0]
    area = u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
    low = np.ceil(flat.min(1)).astype(np.int64)
    size = np.floor(flat.max(1)).astype(np.int64) - low + 1
    counts = size.prod(1) * (area > 1e-9)
    counts[counts.cumsum() > MAX_CELL_TESTS] = 0
    face = np.repeat(np.arange(len(counts)), counts)
    cell = low[face] + np.stack(np.divmod(concat_ranges(np.zeros_like(counts), counts), size[face, 1]), 1)
    (x, y), u, v = (cell - flat[face, 0]).T, u[face], v[face]
    b, c = (x * v[:, 1] - y * v[:, 0]) / area[face], (y * u[:, 0] - x * u[:, 1]) / area[face]
    inside = (b > 0) & (c > 0) & (b + c < 1)
    face, b, c, index = face[inside], b[inside], c[inside], cell[inside] @ (GRID, 1)
    nearness = near[face, 0] * (1 - b - c) + near[face, 1] * b + near[face, 2] * c
    order = np.lexsort((nearness, index))
    return index[order], face[order], nearness[order]


def _covering(corners: Array) -> tuple[Array, Array, Array]:
    """Pairs of a triangle and one that covers it, with how often it does."""
    corners = corners - corners.mean((0, 1))
    corners /= lengths(corners.reshape(-1, 3)).max() or 1
    keys, weights = [], []
    for axes in _views():
        cell, face, nearness = _hits(corners @ axes.T)
        for gap in range(1, REACH + 1):
            far = np.flatnonzero(cell[:-gap] == cell[gap:])
            pairs, coplanar = face[np.stack([far, far + gap])], nearness[far + gap] - nearness[far] < SAME_DEPTH
            pairs[:, coplanar] = np.sort(pairs[:, coplanar], axis=0)
            keys.append(pairs[0] * len(corners) + pairs[1])
            weights.append(np.where(coplanar, COPLANAR_WEIGHT, 1))
    distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct // len(corners), distinct % len(corners), np.bincount(which, np.concatenate(weights))


def presorted(corners: Array) -> Array:
    """For triangles x 3 x 3 corners in a fair order, a better one: each after those that it most often covers.

    The best order is NP-hard. This slides a score for each triangle down a smoothed count of the inverted pairs.
    """
    count = len(corners)
    if not 1 < count <= MAX_TRIANGLES:
        return np.arange(count)
    far, near, weight = _covering(corners.astype(np.float64))
    involved = np.maximum(np.bincount(far, weight, count) + np.bincount(near, weight, count), 1)
    score = np.linspace(-2, 2, count)
    best, least = score, weight[far > near].sum()
    for step in range(STEPS):
        if not least:
            break
        inverted = 0.5 + np.tanh((score[far] - score[near]) / 2) / 2
        # Later steps give up on the pairs that are far from right, so that those in a cycle stop pulling.
        pull = weight * inverted * (1 - inverted * min(2 * step / STEPS, 1))
        score = score + STEP_SIZE * (np.bincount(near, pull, count) - np.bincount(far, pull, count)) / involved
        if (wrong := weight[score[far] > score[near]].sum()) < least:
            best, least = score, wrong
    return np.argsort(best, kind="stable")
