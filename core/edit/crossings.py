"""Cuts triangles where they cross. Two that cross have no right order, and their pieces have one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from okeditor.core.data.arrays import Array, normalized
from okeditor.core.edit.remeshing import face_normals
from okeditor.core.edit.sight_lines import Overlaps

MAX_CUTS = 6000
# A cut that takes less than this share off a triangle's reach across the plane would only leave a sliver.
THINNEST = 0.02
# Crossings are left alone if they make up less than this share of the weight of all overlaps.
LEAST_SHARE = 0.005

Corner = tuple[float, ...]  # Barycentric weights.
Polygon = list[Corner]
_WHOLE: Polygon = [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]


def pieces(corners: Array, pairs: Overlaps, price: Array, spare: int) -> tuple[Array, Array] | None:
    """Cuts the crossings that weigh most. Each piece that is added to a triangle takes its `price` out of `spare`.

    `pairs` are of sides. Returns each piece's triangle and barycentric corners, or None if nothing is cut.
    """
    count = len(corners)
    low, high = np.sort([pairs.far // 2, pairs.near // 2], axis=0)
    keys, which = np.unique(low * count + high, return_inverse=True)
    both, weight = np.stack(np.divmod(keys, count)), np.bincount(which, pairs.weight)
    # How far each corner lies in front of the other triangle's plane: 2 x pairs x 3.
    normals = normalized(face_normals(corners))
    heights = np.einsum("tpci,tpi->tpc", corners[both] - corners[both[::-1], :1], normals[both[::-1]])
    above, below = heights.max(2), -heights.min(2)
    lesser_share = (np.minimum(above, below) / np.maximum(above + below, 1e-5 * np.ptp(corners))).min(0)
    weight = np.where(lesser_share > THINNEST, weight * lesser_share, 0)
    if not weight.sum() > LEAST_SHARE * pairs.weight.sum():
        return None

    polygons = defaultdict[int, list[Polygon]](lambda: [_WHOLE])
    for pair in np.argsort(-weight)[: min(np.count_nonzero(weight), MAX_CUTS)].tolist():
        # It is enough to cut one of the two, so it is the one that gains fewer pieces.
        ways = []
        for triangle, own in zip(both[:, pair].tolist(), heights[:, pair].tolist(), strict=True):
            split = [half for each in polygons[triangle] for half in _halves(each, own)]
            ways.append(((_triangles(split) - _triangles(polygons[triangle])) * int(price[triangle]), triangle, split))
        cost, triangle, split = min(ways)
        if cost <= spare:
            polygons[triangle], spare = split, spare - cost
    fans = [(at, [each[0], b, c]) for at, own in polygons.items() for each in own for b, c in pairwise(each[1:])]
    if len(fans) == len(polygons):
        return None
    whole = np.setdiff1d(np.arange(count), list(polygons))
    triangle = np.append(whole, [at for at, _ in fans])
    weights = np.concatenate([np.broadcast_to(np.eye(3), (len(whole), 3, 3)), [fan for _, fan in fans]])
    order = np.argsort(triangle, kind="stable")
    return triangle[order], weights[order]


def _triangles(polygons: list[Polygon]) -> int:
    return sum(len(each) - 2 for each in polygons)


def _halves(polygon: Polygon, heights: list[float]) -> Iterator[Polygon]:
    """Splits a convex polygon at a plane. `heights` are those of its triangle's three corners over that plane."""
    near_plane = THINNEST * (max(heights) - min(heights))
    own = [a * heights[0] + b * heights[1] + c * heights[2] for a, b, c in polygon]
    if min(max(own), -min(own)) <= near_plane:
        yield polygon
        return
    own = [each if abs(each) > near_plane / 100 else 0.0 for each in own]
    for sign in (1, -1):
        half = []
        for at, (corner, height) in enumerate(zip(polygon, own, strict=True)):
            if height * own[at - 1] < 0:
                share = height / (height - own[at - 1])
                half.append(tuple(a + (b - a) * share for a, b in zip(corner, polygon[at - 1], strict=True)))
            if height * sign >= 0:
                half.append(corner)
        yield half
