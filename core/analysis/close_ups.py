"""Chooses close views of what is too small to be judged from an orbit around the whole scene.

There are three kinds of place: where blended objects of a like size crowd, where a small one lies near a much larger
one, and where two surfaces lie in one plane.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from okeditor.core.analysis.depth_faults import fights_in
from okeditor.core.data.arrays import Array, Vec3, lengths, normalized, vec3
from okeditor.core.data.transforms import transform_points
from okeditor.core.engines.building import blended_rows, build_frame
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.picking import pick
from okeditor.core.traversal.scene_queue import SceneQueue

NEAR = "near"  # The first word of a close view's name.
# Degrees around and above a crowd.
SIDES = [(15, 10), (135, 35), (255, 20)]
# How many places of each kind get views at first, and how many in all if those show no fault.
CROWDS, PAIRS, FIGHTS = (4, 16), (4, 16), (2, 12)
# A small object can be seen against a large one that is this many times its radius away.
REACH = 12
# Objects are of a like size within this factor. What is this much smaller than the scene gets a close view.
LIKE_SIZE, SMALL = 4, 0.6
# At most this many large objects, and this many pairs, are rated.
LARGE_TRIED = 64
# No view is closer than one that frames a sphere with this radius: half a metre, or a fifth of a smaller scene's.
LEAST_RADIUS, LEAST_SHARE = 0.5, 0.2
# The eyes that are tried for a pair, without drawing: these sides, at these multiples of the framing distance.
_TRIED_SIDES = [(turn, rise) for rise in (35, 12, 60, -25) for turn in range(10, 360, 30)]
_TRIED_DISTANCES = (1.2, 1.7, 2.5, 4, 6)
# Degrees around and above a coplanar pair.
_SLANTS = [(25, 40), (115, 10), (205, 25), (295, 55), (70, -20)]
# An eye passes at most this many solids, which are picked in the middle of a picture of this size.
MOST_WALLS, _PROBE_SIZE = 3, (255, 255)


def direction(turn: float, rise: float) -> Vec3:
    turn, rise = math.radians(turn), math.radians(rise)
    return math.sin(turn) * math.cos(rise), math.sin(rise), math.cos(turn) * math.cos(rise)


def radius_of(points: Array) -> float:
    return float(lengths(np.ptp(points, axis=0))) / 2 if len(points) else 0.0


def least_distance(queue: SceneQueue, picture: View) -> float:
    return min(LEAST_RADIUS, LEAST_SHARE * radius_of(queue.overview)) / float(picture.blank().half_extent.min())


def close_view(queue: SceneQueue, picture: View, extent: Array, side: Vec3) -> View:
    """Frames some points from one side, but from no nearer than anyone would look."""
    view, least = picture.blank().framing(extent, side), least_distance(queue, picture)
    return _at_distance(view, least) if view.distance < least else view


def unblocked(backend: GlBackend, queue: SceneQueue, view: View) -> View:
    """Moves the eye in past any solid, such as a ceiling, that stands before its target with room enough behind it."""
    least, (x, y) = least_distance(queue, view), (side // 2 for side in _PROBE_SIZE)
    closer = view
    for _ in range(MOST_WALLS):
        frame = build_frame(queue, replace(closer, size=_PROBE_SIZE))
        hit = pick(backend, frame.only(frame.before_blending), x, y, np.empty(0, np.int64))
        if hit is None or hit.depth > closer.distance * 0.9:
            return closer
        if (left := (closer.distance - hit.depth) * 0.95) < least:
            break
        closer = _at_distance(closer, left)
    return view


def _at_distance(view: View, distance: float) -> View:
    return replace(view, eye=vec3(view.target + view.axes[2] * distance))


def near_name(queue: SceneQueue, row: int, side: Vec3) -> str:
    turn = round(math.degrees(math.atan2(side[0], side[2]))) % 360
    return f"{NEAR} '{queue.paths.label(int(queue.node[row]))}', {turn}°"


def close_ups(queue: SceneQueue, picture: View, further: bool = False) -> Iterator[tuple[str, View]]:
    """Yields each view with its name: those of the likeliest places, or with `further` those of the next."""
    crowds, pairs, fights = (slice(*each) if further else slice(each[0]) for each in (CROWDS, PAIRS, FIGHTS))
    rows, small = np.flatnonzero(blended_rows(queue, picture.engine)), SMALL * radius_of(queue.overview)
    low, high = queue.boxes(rows)
    for crowd in islice(_crowds(low, high), crowds.start, crowds.stop):
        if radius_of(np.vstack([low[crowd], high[crowd]])) < small:
            for side in (direction(*each) for each in SIDES):
                yield (
                    near_name(queue, rows[crowd[0]], side),
                    close_view(queue, picture, queue.extent(rows[crowd]), side),
                )
    for row, view in (*_small_by_large(queue, picture, rows, pairs), *_facing_fights(queue, picture, small, fights)):
        yield near_name(queue, row, vec3(view.axes[2])), view


def _crowds(low: Array, high: Array) -> Iterator[Array]:
    """Takes boxes, and yields groups of those that stand close together, the most crowded first."""
    center, radius = (low + high) / 2, lengths(high - low) / 2
    left = np.arange(len(low))
    while len(left):
        # Up to 64 boxes are tried as a centre. `crowds` is seeds x remaining boxes: near the seed, and of a like size.
        seeds = left[:: -(-len(left) // 64)]
        reach = radius[seeds, None] * LIKE_SIZE
        is_alike = (radius[left] <= reach) & (radius[left] * LIKE_SIZE >= radius[seeds, None])
        crowds = (lengths(center[left] - center[seeds, None]) <= reach) & is_alike
        best = int(crowds.sum(1).argmax())
        yield np.array([seeds[best], *left[crowds[best]]])
        left = left[~crowds[best]]


def _small_by_large(queue: SceneQueue, picture: View, rows: Array, wanted: slice) -> Iterator[tuple[int, View]]:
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
        near = np.flatnonzero((radius * LIKE_SIZE < radius[big]) & (gap < REACH * radius))
        # The largest are the most visible, and those furthest from the large one's sort point are the worst sorted.
        for key in (-radius[near], -lengths(points[near] - points[big])):
            best = near[np.argsort(key, kind="stable")[: PAIRS[1]]].tolist()
            candidates += [(rank, (little, big)) for rank, little in enumerate(best)]
    # Every large object gets its best candidate tried before any gets its second.
    pairs, looks = dict.fromkeys(pair for _, pair in sorted(candidates, key=lambda each: each[0])), []
    for little, big in islice(pairs, LARGE_TRIED):
        view = close_view(queue, picture, queue.extent(rows[[little]]), direction(0, 45))
        chances, eyes = _chances(
            queue, view, rows[big], None if unit[little] == unit[big] else points[[little, big]], by_depth
        )
        looks.append((chances * (radius[little] / view.distance) ** 2, eyes, view, int(rows[little])))
    for chances, eyes, view, row in sorted(looks, key=lambda each: -each[0].max())[wanted]:
        # An eye may see only back faces or a wall. So take the best that looks through the large one, the best that
        # has it behind, and the best from elsewhere.
        sides, either = normalized(eyes - view.target), chances.max(0)
        elsewhere = either * (sides @ sides[either.argmax()] < 0.3)
        ranked = [*chances, elsewhere][: 2 if chances.max(1).min() > 0 else 3]
        for at in dict.fromkeys(int(each.argmax()) for each in ranked if each.max() > 0):
            yield row, replace(view, eye=vec3(eyes[at]))


def _chances(queue: SceneQueue, view: View, large: int, points: Array | None, by_depth: bool) -> tuple[Array, Array]:
    """Rates eyes around the small object that a view frames, by how much of it a wrong order could spoil.

    It returns the eyes too. The ratings are 2 x eyes: with the large object in front, and with it behind.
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
    misleads: Array = np.ones(len(eyes))
    if points is not None:
        offsets = points[:, None] - eyes
        own, other = -np.einsum("pni,ni->pn", offsets, sides) if by_depth else lengths(offsets)
        misleads = 0.01 + np.stack([own < other, own >= other])
    # Scenes are mostly seen from above.
    return np.stack([in_front, behind]) * misleads * np.where(sides[:, 1] < 0, 0.1, 1) / scale**2, eyes


def _facing_fights(queue: SceneQueue, picture: View, small: float, wanted: slice) -> Iterator[tuple[int, View]]:
    """Looks at the smaller surface of the largest coplanar pairs, from several slants.

    Rounding can favour one surface over a whole view, so one view would be a toss of a coin.
    """
    fights = fights_in(queue, picture.engine)
    low, high = queue.boxes(fights.ravel())
    radius = lengths(high - low).reshape(-1, 2) / 2
    rows, radius = fights[np.arange(len(fights)), radius.argmin(1)], radius.min(1, initial=np.inf)
    by_size = np.argsort(-radius, kind="stable")
    for row in list(dict.fromkeys(rows[by_size[radius[by_size] < small]].tolist()))[wanted]:
        mesh, own = queue.mesh(row), np.array([row])
        corners = transform_points(queue.transforms.matrix[queue.transform[row]], mesh.positions)[mesh.indices]
        normals = np.cross(corners[1::3] - corners[::3], corners[2::3] - corners[::3])
        front = normalized(normals.sum(0)) * (-1 if queue.transforms.mirrored[queue.transform[row]] else 1)
        # The normals of a closed mesh cancel, and then it is seen from all round.
        is_sheet = lengths(normals.sum(0)) > lengths(normals).sum() / 2
        for slant in (direction(*each) for each in _SLANTS):
            yield row, close_view(queue, picture, queue.extent(own), vec3(slant + front * 1.3 * is_sheet))
