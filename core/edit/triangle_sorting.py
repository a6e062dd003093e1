"""Finds one order for a mesh's triangles that is back to front from as many directions as possible.

It rasterises the mesh coarsely from many directions, with back faces culled, and counts how often each triangle covers
each other one. Then it looks for the order that draws the fewest of those pairs the wrong way round.
"""

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths

DIRECTIONS, GRID = 96, 64  # The number of views, and the number of cells along each side of a view.
MAX_LAYER_GAP = 3  # How many layers apart two triangles may be in a cell and still count as a pair.
STEPS, STEP_SIZE = 400, 6  # Of the gradient descent.
MAX_TRIANGLES, MAX_CELL_TESTS = 100_000, 200_000
# Layers closer than this fraction of the mesh's radius are coplanar. Keeping their order has a far greater weight.
SAME_DEPTH, COPLANAR_WEIGHT = 1e-5, 100


def _views() -> Array:
    """Returns DIRECTIONS x 3 x 3: the right, up and back axes of views from the points of a Fibonacci sphere."""
    at = np.arange(DIRECTIONS) + 0.5
    height, azimuth = 1 - 2 * at / DIRECTIONS, at * np.pi * (3 - 5**0.5)
    right = np.stack([-np.sin(azimuth), np.zeros(DIRECTIONS), np.cos(azimuth)], 1)
    back = np.stack([np.cos(azimuth), np.zeros(DIRECTIONS), np.sin(azimuth)], 1) * np.sqrt(1 - height**2)[:, None]
    back[:, 1] = height
    return np.stack([right, np.cross(back, right), back], 1)


def _rasterize(triangles: Array) -> tuple[Array, Array, Array]:
    """Rasterises triangles x 3 x 3 view-space vertices orthographically, on a grid that is fitted around them.

    There is a fragment wherever a front face covers the centre of a cell. Returns the cell, the triangle and the z of
    each, sorted by cell and then from far to near.
    """
    # 1. Scale x and y so that the centres of the cells have whole coordinates.
    xy, z = triangles[..., :2], triangles[..., 2]
    xy = (xy - xy.min((0, 1))) / (np.ptp(xy, axis=(0, 1)).max() or 1) * GRID - 0.5
    u, v = xy[:, 1] - xy[:, 0], xy[:, 2] - xy[:, 0]  # Two edges, each triangles x 2.
    area = u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]  # Twice the signed area, which is negative for a back face.

    # 2. List the cells in each front face's bounding box. `face` and `cell` have a row for each such candidate.
    low = np.ceil(xy.min(1)).astype(np.int64)
    size = np.floor(xy.max(1)).astype(np.int64) - low + 1
    counts = np.where(area > 1e-9, size.prod(1), 0)
    counts[counts.cumsum() > MAX_CELL_TESTS] = 0
    face = np.repeat(np.arange(len(counts)), counts)
    cell = low[face] + np.stack(np.divmod(concat_ranges(np.zeros_like(counts), counts), size[face, 1]), 1)

    # 3. Keep the candidates inside their triangle. `b` and `c` are the barycentric weights of its vertices 1 and 2.
    (x, y), u, v = (cell - xy[face, 0]).T, u[face], v[face]
    b, c = (x * v[:, 1] - y * v[:, 0]) / area[face], (y * u[:, 0] - x * u[:, 1]) / area[face]
    inside = (b > 0) & (c > 0) & (b + c < 1)
    face, b, c, cell_index = face[inside], b[inside], c[inside], cell[inside] @ (GRID, 1)

    fragment_z = z[face, 0] * (1 - b - c) + z[face, 1] * b + z[face, 2] * c
    order = np.lexsort((fragment_z, cell_index))
    return cell_index[order], face[order], fragment_z[order]


def _overlapping_pairs(triangles: Array) -> tuple[Array, Array, Array]:
    """Returns for each distinct pair the triangle to draw first, the one that covers it, and how often it does."""
    triangles = triangles - triangles.mean((0, 1))
    triangles /= lengths(triangles.reshape(-1, 3)).max() or 1
    count, keys, weights = len(triangles), [], []
    for axes in _views():
        cell, face, z = _rasterize(triangles @ axes.T)
        for gap in range(1, MAX_LAYER_GAP + 1):
            far = np.flatnonzero(cell[:-gap] == cell[gap:])  # The fragments with another one `gap` layers nearer.
            pairs = face[np.stack([far, far + gap])]  # 2 x pairs: the farther triangle, and the nearer.
            coplanar = z[far + gap] - z[far] < SAME_DEPTH
            pairs[:, coplanar] = np.sort(pairs[:, coplanar], axis=0)
            keys.append(pairs[0] * count + pairs[1])
            weights.append(np.where(coplanar, COPLANAR_WEIGHT, 1))
    distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct // count, distinct % count, np.bincount(which, np.concatenate(weights))


def view_independent_order(triangles: Array) -> Array:
    """Takes triangles x 3 x 3 vertices in a reasonable order, and returns a permutation that is at least as good.

    The best order is a minimum feedback arc set, which is NP-hard. Instead, each triangle gets a score to sort by, and
    gradient descent lowers a smoothed count of the inverted pairs.
    """
    count = len(triangles)
    if not 1 < count <= MAX_TRIANGLES:
        return np.arange(count)
    far, near, weight = _overlapping_pairs(triangles.astype(np.float64))  # One entry for each pair.
    total_weight = np.maximum(np.bincount(far, weight, count) + np.bincount(near, weight, count), 1)  # By triangle.
    score = np.linspace(-2, 2, count)
    best_score, least_wrong = score, weight[far > near].sum()
    for step in range(STEPS):
        if not least_wrong:
            break
        # A sigmoid for each pair: near 0 if it is well in order, and near 1 if it is far out of order.
        inverted = 0.5 + np.tanh((score[far] - score[near]) / 2) / 2
        # Later steps give up on the pairs that are far out of order, so that those in a cycle stop pulling.
        pull = weight * inverted * (1 - inverted * min(2 * step / STEPS, 1))
        score = score + STEP_SIZE * (np.bincount(near, pull, count) - np.bincount(far, pull, count)) / total_weight
        if (wrong := weight[score[far] > score[near]].sum()) < least_wrong:
            best_score, least_wrong = score, wrong
    return np.argsort(best_score, kind="stable")
