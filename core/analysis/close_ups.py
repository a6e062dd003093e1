"""Chooses close views of what is too small to be judged from an orbit around the whole scene.

There are three kinds of place: where blended objects of a like size crowd, where a small one lies near a much larger
one, and where two surfaces lie in one plane.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from okeditor.core.analysis.depth_faults import fights_in
from okeditor.core.data.arrays import Array, Vec3, lengths, normalized, vec3
from okeditor.core.data.transforms import transform_points
from okeditor.core.engines.building import blended_rows, build_frame
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue

# Degrees around and above a crowd.
SIDES = [(15, 10), (135, 35), (255, 20)]
CROWDS, PAIRS, FIGHTS = 4, 4, 2
# Objects are of a like size within this factor. What is this much smaller than the scene gets a close view.
LIKE_SIZE, SMALL = 4, 0.6
LARGE_TRIED = 64
# No view is closer than one that frames a sphere with this radius: half a metre, or a fifth of a smaller scene's.
LEAST_RADIUS, LEAST_SHARE = 0.5, 0.2
# The eyes that are tried for a pair, without drawing: these sides, at these multiples of the framing distance.
_TRIED_SIDES = [(turn, rise) for rise in (35, 12, 60, -25) for turn in range(10, 360, 30)]
_SLANTS = [(25, 40), (115, 10), (205, 25), (295, 55), (70, -20)]
_TRIED_DISTANCES = (1.2, 1.7, 2.5, 4)


def direction(turn: float, rise: float) -> Vec3:
    turn, rise = math.radians(turn), math.radians(rise)
    return math.sin(turn) * math.cos(rise), math.sin(rise), math.cos(turn) * math.cos(rise)


def radius_of(points: Array) -> float:
    return float(lengths(np.ptp(points, axis=0))) / 2 if len(points) else 0.0


def close_view(queue: SceneQueue, picture: View, extent: Array, side: Vec3) -> View:
    """Frames some points from one side, but from no nearer than anyone would look."""
    view = picture.blank().framing(extent, side)
    least = min(LEAST_RADIUS, LEAST_SHARE * radius_of(queue.overview)) / float(view.half_extent.min())
    return _at_distance(view, least) if view.distance < least else view


def _at_distance(view: View, distance: float) -> View:
    return replace(view, eye=vec3(view.target + view.axes[2] * distance))


def near_name(queue: SceneQueue, row: int, side: Vec3) -> str:
    return (
        f"near '{queue.paths.label(int(queue.node[row]))}', {round(math.degrees(math.atan2(side[0], side[2]))) % 360}°"
    )


def close_ups(queue: SceneQueue, picture: View) -> Iterator[tuple[str, View]]:
    """Yields each view with its name."""
    rows, small = np.flatnonzero(blended_rows(queue, picture.engine)), SMALL * radius_of(queue.overview)
    low, high = queue.boxes(rows)
    for crowd in _crowds(low, high):
        if radius_of(np.vstack([low[crowd], high[crowd]])) < small:
            for side in (direction(*each) for each in SIDES):
                yield (
                    near_name(queue, rows[crowd[0]], side),
                    close_view(queue, picture, queue.extent(rows[crowd]), side),
                )
    for row, view in (*_small_by_large(queue, picture, rows), *_facing_fights(queue, picture, small)):
        yield near_name(queue, row, vec3(view.axes[2])), view


def _crowds(low: Array, high: Array) -> Iterator[Array]:
    """Takes boxes, and yields groups of those that stand close together, the most crowded first."""
    center, radius = (low + high) / 2, lengths(high - low) / 2
    left = np.arange(len(low))
    for _ in range(CROWDS):
        if not len(left):
            return
        # Up to 64 boxes are tried as a centre. `crowds` is seeds x remaining boxes: near the seed, and of a like size.
        seeds = left[:: -(-len(left) // 64)]
        reach = radius[seeds, None] * LIKE_SIZE
        is_alike = (radius[left] <= reach) & (radius[left] * LIKE_SIZE >= radius[seeds, None])
        crowds = (lengths(center[left] - center[seeds, None]) <= reach) & is_alike
        best = int(crowds.sum(1).argmax())
        yield np.array([seeds[best], *left[crowds[best]]])
        left = left[~crowds[best]]


def _small_by_large(queue: SceneQueue, picture: View, rows: Array) -> Iterator[tuple[int, View]]:
    """Pairs small blended rows with large ones beside them, and looks at those whose sort is most likely to mislead."""
    low, high = queue.boxes(rows)
    radius = lengths(high - low) / 2
    large = np.argsort(-radius, kind="stable")[:LARGE_TRIED]
    large = large[radius[large] > LIKE_SIZE * radius.min(initial=np.inf)]
    if not len(large):
        return
    overview = picture.blank().framing(queue.overview, direction(*SIDES[1]))
    sorting = build_frame(queue, overview).sorting
    by_depth = bool(np.allclose(sorting.distance, overview.to_eye_space(sorting.points)[:, 2], rtol=1e-9, atol=0))
    points, unit = sorting.points[sorting.unit[rows]], sorting.unit[rows]
    candidates = []
    for big in large.tolist():
        gap = lengths(np.maximum(np.maximum(low[big] - high, low - high[big]), 0))
        near = np.flatnonzero((radius * LIKE_SIZE < radius[big]) & (gap < LIKE_SIZE * radius))
        # The largest are the most visible, and those furthest from the large one's sort point are the worst sorted.
        for key in (-radius[near], -lengths(points[near] - points[big])):
            candidates += [(little, big) for little in near[np.argsort(key, kind="stable")[:2]].tolist()]
    looks = []
    for little, big in list(dict.fromkeys(candidates))[:LARGE_TRIED]:
        view = close_view(queue, picture, queue.extent(rows[[little]]), direction(0, 45))
        chances, eyes = _chances(
            queue, view, rows[big], None if unit[little] == unit[big] else points[[little, big]], by_depth
        )
        looks.append((chances * (radius[little] / view.distance) ** 2, eyes, view, int(rows[little])))
    for chances, eyes, view, row in sorted(looks, key=lambda each: -each[0].max())[:PAIRS]:
        # The best eye, and then the best from elsewhere, since the first may see only back faces or a wall.
        sides = normalized(eyes - view.target)
        first = int(chances.argmax())
        for at in (first, int((chances * (sides @ sides[first] < 0.3)).argmax())):
            if chances[at] > 0 and (at == first or sides[at] @ sides[first] < 0.3):
                yield row, replace(view, eye=vec3(eyes[at]))


def _chances(queue: SceneQueue, view: View, large: int, points: Array | None, by_depth: bool) -> tuple[Array, Array]:
    """Rates eyes around the small object that a view frames, by how much of it a wrong order could spoil.

    `points` are the sort points of the small and the large object, or None if they are not sorted apart.
    The engine sorts those `by_depth` along the view, or else by distance.
    """
    sides = np.tile([direction(*each) for each in _TRIED_SIDES], (len(_TRIED_DISTANCES), 1))
    scale = np.repeat(_TRIED_DISTANCES, len(_TRIED_SIDES))
    eyes = view.target + sides * (scale * view.distance)[:, None]
    # Where each line of sight enters and leaves the large one's box: 0 is the eye, and 1 the small one.
    [matrix], [low], [high] = queue.local_boxes(np.array([large]))
    to_local = np.linalg.pinv(matrix)
    start = transform_points(to_local, eyes)
    step = transform_points(to_local, np.array([view.target])) - start
    ends = (np.stack([low, high])[:, None] - start) / np.where(np.abs(step) < 1e-12, 1e-12, step)
    enters, leaves = ends.min(0).max(1), ends.max(0).min(1)
    is_hit = (enters <= leaves + 1e-9) & (leaves > 0)
    in_front, behind = is_hit & (enters > 0) & (enters < 1.001), is_hit & (leaves > 0.999)
    misleads = np.ones(len(eyes))
    if points is not None:
        offsets = points[:, None] - eyes
        own, other = -np.einsum("pni,ni->pn", offsets, sides) if by_depth else lengths(offsets)
        misleads = 0.01 + np.where(own < other, in_front, behind)
    # Scenes are mostly seen from above.
    return (in_front | behind) * misleads * np.where(sides[:, 1] < 0, 0.1, 1) / scale**2, eyes


def _facing_fights(queue: SceneQueue, picture: View, small: float) -> Iterator[tuple[int, View]]:
    """Looks at the smaller surface of the largest coplanar pairs, from several slants.

    Rounding can favour one surface over a whole view, so one view would be a toss of a coin.
    """
    fights = fights_in(queue, picture.engine)
    low, high = queue.boxes(fights.ravel())
    radius = lengths(high - low).reshape(-1, 2) / 2
    rows, radius = fights[np.arange(len(fights)), radius.argmin(1)], radius.min(1, initial=np.inf)
    by_size = np.argsort(-radius, kind="stable")
    for row in list(dict.fromkeys(rows[by_size[radius[by_size] < small]].tolist()))[:FIGHTS]:
        mesh, own = queue.mesh(row), np.array([row])
        corners = transform_points(queue.transforms.matrix[queue.transform[row]], mesh.positions)[mesh.indices]
        normals = np.cross(corners[1::3] - corners[::3], corners[2::3] - corners[::3])
        front = normalized(normals.sum(0)) * (-1 if queue.transforms.mirrored[queue.transform[row]] else 1)
        # The normals of a closed mesh cancel, and then it is seen from all round.
        is_sheet = lengths(normals.sum(0)) > lengths(normals).sum() / 2
        for slant in (direction(*each) for each in _SLANTS):
            yield row, close_view(queue, picture, queue.extent(own), vec3(slant + front * 1.3 * is_sheet))
