"""Finds z-fighting: faces of two ranges that lie in one plane, overlap there, and differ in colour.

The search narrows in steps: rows whose boxes touch; their triangles, hashed by plane; triangles of one plane whose
boxes touch; and last an exact test of the overlap, and of the two colours in the middle of it.
"""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, concat_ranges, grouped, lengths, run_starts
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.data.mesh import TRIANGLES, AttributeMask
from okeditor.core.diagnose.advice import GaveUp
from okeditor.core.diagnose.alpha import texture_uvs, wrapped
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Cull, DepthTest
from okeditor.core.frame.queue import Queue

MAX_TRIANGLES = 3_000_000
MAX_BOX_TESTS = 60_000_000
TESTS_PER_SLICE = 200_000
STRIPS = 128
# Faces are in one plane within this share of the size of their coordinates: a few steps of a 32-bit float. Of the
# larger one's tolerance, only LARGE_SHARE counts.
PLANE_TOLERANCE, LARGE_SHARE = 1e-6, 0.15
# Colours differ by more than this, out of 255.
COLOR_TOLERANCE = 8

_TOO_LARGE = "The scene has too many touching faces to be searched for z-fighting."


def overlapping_boxes(low: Array, high: Array, group: Array) -> Iterator[tuple[Array, Array]]:
    """Yields the pairs of touching boxes within each group, a slice at a time, as two arrays of box indices.

    This is sweep and prune. Space is cut into strips across one axis, each box is entered in every strip that it
    reaches, and within a strip the entries are sorted along another axis.
    """
    if len(low) < 2:
        return
    across, sweep = np.argsort(low.std(0))[-2:]
    origin, extent = low.min(0), np.maximum(high.max(0) - low.min(0), 1e-300)
    pitch = max(extent[across] / STRIPS, 2 * float(np.median(high[:, across] - low[:, across])))
    first, last = (((side[:, across] - origin[across]) / pitch).astype(np.int64) for side in (low, high))
    strip, box = concat_ranges(first, last - first + 1), np.repeat(np.arange(len(low)), last - first + 1)
    # One integer sorts the entries by group, then by strip, and then by where the box starts along the sweep.
    lane = (group[box] * (STRIPS + 1) + strip) << 24
    start, end = (
        lane + ((side[box, sweep] - origin[sweep]) / extent[sweep] * 2**23).astype(np.int64) for side in (low, high)
    )
    order = np.argsort(start, kind="stable")
    box, strip = box[order], strip[order]
    # For each entry, the number of later ones that start before it ends: its candidates.
    later = np.searchsorted(start[order], end[order], "right") - np.arange(len(order)) - 1
    if later.sum() > MAX_BOX_TESTS:
        raise GaveUp(_TOO_LARGE)
    for at in np.split(np.arange(len(order)), run_starts(np.cumsum(later) // TESTS_PER_SLICE)[1:]):
        a, b = np.repeat(box[at], later[at]), box[concat_ranges(at + 1, later[at])]
        # A pair that shares several strips is reported in the first.
        once = np.repeat(strip[at], later[at]) == np.maximum(first[a], first[b])
        a, b = a[once], b[once]
        touch = ((low[a] <= high[b]) & (low[b] <= high[a])).all(1)
        yield a[touch], b[touch]


class _WorldTriangles:
    """The triangles of some rows that have any area. For each: its corners, unit normal, row and number in its mesh."""

    def __init__(self, queue: Queue, rows: Array) -> None:
        counts = queue.primitives.index_count[queue.primitive[rows]] // 3
        if counts.sum() > MAX_TRIANGLES:
            raise GaveUp(_TOO_LARGE)
        meshes, matrices = [queue.mesh(row) for row in rows.tolist()], queue.transforms.matrix[queue.transform[rows]]
        corners = np.concatenate(
            [
                (mesh.positions @ matrix[:3, :3].T + matrix[:3, 3])[mesh.indices]
                for mesh, matrix in zip(meshes, matrices, strict=True)
            ]
        ).reshape(-1, 3, 3)
        row, number = np.repeat(rows, counts), concat_ranges(np.zeros_like(counts), counts)
        edges: Array = corners[:, 1:] - corners[:, :1]
        normal = np.cross(edges[:, 0], edges[:, 1])
        mirrored: Array = queue.transforms.mirrored[queue.transform[row]]
        normal[mirrored] *= -1
        area = lengths(normal)
        real = area > 0
        self.corners, self.row, self.number = corners[real], row[real], number[real]
        self.normal = normal[real] / area[real, None]

    def planes(self) -> Array:
        """Returns a label that is equal for faces in nearly one plane, whichever way they face.

        The label is a cell of a grid over normal and distance. The odd constants keep common planes, such as those
        along the axes, off the edges of the cells.
        """
        normal = self.normal * np.where(self.normal @ (0.53, 0.71, 0.46) < 0, -1, 1)[:, None]
        points = self.corners[:, 0] - np.median(self.corners[:, 0], axis=0)
        distance = np.einsum("ni,ni->n", normal, points) / max(float(np.median(lengths(points))), 1e-30)
        cells = np.floor(np.column_stack([normal * 50, np.clip(distance * 300, -1e9, 1e9)]) + 0.377).astype(np.int64)
        plane: Array = np.unique(cells @ (1, 128, 128**2, 128**3), return_inverse=True)[1]
        return plane


class CoplanarRows(NamedTuple):
    """Pairs of rows, pairs x 2. `suspects` has those of `fighting`, and others of which only a view can tell."""

    fighting: Array
    suspects: Array


_NONE = CoplanarRows(*np.empty((2, 0, 2), np.int64))
_found = WeakKeyDictionary[Queue, dict[object, CoplanarRows | None]]()


def z_fighting_rows(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
    return iter(coplanar_rows(frame, checkpoint).fighting)


def coplanar_rows(frame: Frame, checkpoint: Checkpoint) -> CoplanarRows:
    """Takes a frame with nothing culled. Raises GaveUp.

    The advice and every view of a sweep ask this, so the answer is kept for as long as the queue.
    """
    known = _found.setdefault(frame.queue.source, {})
    if (key := (frame.engine, frame.target, frame.state_index.tobytes(), frame.states)) not in known:
        try:
            known[key] = _search(frame, checkpoint)
        except GaveUp:
            known[key] = None
    if (pairs := known[key]) is None:
        raise GaveUp(_TOO_LARGE)
    return pairs


def _search(frame: Frame, checkpoint: Checkpoint) -> CoplanarRows:
    queue, any_draw = frame.queue, frame.rows_drawn

    # Masks of the queue's rows. One is two-sided if some draw of it shows its back faces.
    writes_depth = any_draw(frame.state_mask(lambda each: each.depth_write))
    two_sided = any_draw(frame.state_mask(lambda each: each.cull != Cull.BACK))
    blends = any_draw(frame.state_mask(lambda each: each.see_through))
    tests_depth = any_draw(frame.state_mask(lambda each: each.depth_test != DepthTest.ALWAYS and any(each.color_mask)))
    offsets = list(dict.fromkeys(each.polygon_offset for each in frame.states))
    offset = np.zeros(len(queue), np.int64)  # Surfaces with different polygon offsets do not fight.
    offset[frame.rows] = np.array([offsets.index(each.polygon_offset) for each in frame.states], int)[frame.state_index]
    still = ~queue.of_kind("billboard", "emitter", "fog")  # The others lie in other planes from each side.
    rows = np.flatnonzero(still & tests_depth & (queue.primitives.topology[queue.primitive] == TRIANGLES))
    low, high = queue.boxes(rows)
    tolerance = np.zeros(len(queue))
    # Rounding grows with the distance from the origin. That counts up to ten times the row's own size.
    size = lengths(high - low)
    tolerance[rows] = PLANE_TOLERANCE * np.clip(lengths(high), size, 10 * size)
    crowded = np.zeros(len(rows), bool)
    for a, b in overlapping_boxes(low - tolerance[rows, None], high + tolerance[rows, None], np.zeros_like(rows)):
        checkpoint()
        crowded[a] = crowded[b] = True
    if not crowded.any():
        return _NONE
    faces = _WorldTriangles(queue, rows[crowded])
    if not len(faces.row):
        return _NONE
    # `shared` are the faces whose plane has faces of more than one row.
    plane = faces.planes()
    lowest, highest = np.full(plane.max() + 1, len(queue)), np.zeros(plane.max() + 1, np.int64)
    np.minimum.at(lowest, plane, faces.row)
    np.maximum.at(highest, plane, faces.row)
    shared = np.flatnonzero((lowest < highest)[plane])
    # A body standing on a floor is no fault, so faces that point at each other fight only if both rows
    # are flat sheets.
    own_planes = np.unique(faces.row * len(lowest) + plane) // len(lowest)
    sheet = np.bincount(own_planes, minlength=len(queue)) == 1

    # The underside of a glass is seen through it. And one point says little of a surface whose colour varies.
    shows_inside, varies = blends & two_sided, queue.material_mask(lambda each: each.texture is not None)
    varies |= queue.primitives.attribute_mask[queue.primitive] & AttributeMask.COLORS > 0

    found = []
    margin = tolerance[faces.row[shared], None]
    corners = faces.corners[shared]
    for a, b in overlapping_boxes(corners.min(1) - margin, corners.max(1) + margin, plane[shared]):
        checkpoint()
        a, b = shared[np.minimum(a, b)], shared[np.maximum(a, b)]
        row_a, row_b = faces.row[a], faces.row[b]
        facing_alike = np.einsum("ni,ni->n", faces.normal[a], faces.normal[b]) > 0
        able = (row_a != row_b) & (writes_depth[row_a] | writes_depth[row_b]) & (offset[row_a] == offset[row_b])
        is_plain = facing_alike | (sheet[row_a] & sheet[row_b] & (two_sided[row_a] | two_sided[row_b]))
        able &= is_plain | shows_inside[row_a] | shows_inside[row_b]
        a, b, is_plain = a[able], b[able], is_plain[able]
        in_a, in_b, gap = _meeting_points(faces.corners[a], faces.corners[b], faces.normal[a])
        # Beside a small surface, a large one's whole tolerance would swallow a gap that was left on purpose.
        least, most = np.sort([tolerance[faces.row[a]], tolerance[faces.row[b]]], axis=0)
        meet = (in_a.min(1) > 1e-3) & (in_b.min(1) > 1e-3) & (gap <= 2 * least + LARGE_SHARE * most)
        a, b, in_a, in_b, is_plain = (each[meet] for each in (a, b, in_a, in_b, is_plain))
        color_a, color_b = _colors(queue, faces, a, in_a), _colors(queue, faces, b, in_b)
        differ = np.abs(color_a - color_b)[:, :3].max(1, initial=0) * np.minimum(color_a[:, 3], color_b[:, 3])
        differs = differ * 255 > COLOR_TOLERANCE
        kept = differs | varies[faces.row[a]] | varies[faces.row[b]]
        points = np.einsum("nj,nji->ni", in_a[kept], faces.corners[a[kept]])
        found.append((a[kept], b[kept], points, (differs & is_plain)[kept]))
    if not found:
        return _NONE
    a, b, points, is_sure = map(np.concatenate, zip(*found, strict=True))
    covers = shared[~blends[faces.row[shared]]]
    seen = ~_pressed_against(faces, plane, tolerance, a, b, points, covers)
    pairs = np.stack([faces.row[a], faces.row[b]], 1)
    return CoplanarRows(np.unique(pairs[seen & is_sure], axis=0), np.unique(pairs[seen], axis=0))


def _pressed_against(
    faces: _WorldTriangles, plane: Array, tolerance: Array, a: Array, b: Array, points: Array, covers: Array
) -> Array:
    """Returns a mask of the fighting pairs that a third, opaque face is pressed against, as the ground is against feet.

    `points` has a point in the overlap of each pair of faces `a` and `b`. `covers` are the faces that could hide one.
    """
    covered, margin = np.zeros(len(a), bool), tolerance[faces.row[covers], None]
    # One search covers both: the points come first, as boxes without any size, and then the boxes of the covers.
    low = np.vstack([points, faces.corners[covers].min(1) - margin])
    high = np.vstack([points, faces.corners[covers].max(1) + margin])
    for one, other in overlapping_boxes(low, high, plane[np.append(a, covers)]):
        fight, cover = np.minimum(one, other), np.maximum(one, other) - len(a)
        is_point_and_cover = (fight < len(a)) & (cover >= 0)
        fight, cover = fight[is_point_and_cover], covers[cover[is_point_and_cover]]
        facing = [np.einsum("ni,ni->n", faces.normal[cover], faces.normal[each[fight]]) < 0 for each in (a, b)]
        weights = _barycentric(points[fight, None], faces.corners[cover], faces.normal[cover])[:, 0]
        inside = weights.min(1, initial=1) > -1e-9
        covered[fight[facing[0] & facing[1] & inside]] = True
    return covered


def _barycentric(points: Array, triangles: Array, normal: Array) -> Array:
    """Returns the barycentric weights of n x k points in n triangles, seen along the normals: n x k x 3."""
    following = np.roll(triangles, -1, axis=1)
    inward = np.cross(normal[:, None], np.roll(triangles, -2, axis=1) - following)
    areas = points @ inward.transpose(0, 2, 1) - np.einsum("nji,nji->nj", following, inward)[:, None]
    total = areas.sum(2, keepdims=True)
    weights: Array = areas / np.where(total == 0, np.inf, total)
    return weights


def _meeting_points(a: Array, b: Array, normal: Array) -> tuple[Array, Array, Array]:
    """Returns the middle of where each two triangles overlap, as barycentric weights in each, and the gap there.

    The overlap is a convex polygon. Its corners are among 15 candidates: the six corners of the triangles, and the
    nine points where an edge of b crosses the line of an edge of a. Those inside both triangles are averaged.
    """
    b, a = b - a[:, :1], a - a[:, :1]
    start = _barycentric(b, a, normal)
    step = start - np.roll(start, -1, axis=1)
    reach = np.clip(start / np.where(step == 0, np.inf, step), 0, 1)
    crossings = b[:, :, None] + reach[..., None] * (np.roll(b, -1, axis=1) - b)[:, :, None]
    points = np.concatenate([a, b, crossings.reshape(-1, 9, 3)], axis=1)
    in_a, in_b = _barycentric(points, a, normal), _barycentric(points, b, normal)
    corner = (in_a.min(2) > -1e-9) & (in_b.min(2) > -1e-9)
    share = corner / np.maximum(corner.sum(1, keepdims=True), 1)
    heights = np.abs(np.einsum("nkj,nj->nk", in_b, np.einsum("nji,ni->nj", b, normal)))
    return (
        np.einsum("nk,nkj->nj", share, in_a),
        np.einsum("nk,nkj->nj", share, in_b),
        (heights * corner).max(1, initial=0),
    )


def _colors(queue: Queue, faces: _WorldTriangles, chosen: Array, weights: Array) -> Array:
    """Returns the sRGB base colour and the coverage at one point of each chosen face: faces x 4."""
    colors = np.empty((len(chosen), 4))
    for own in grouped(np.arange(len(chosen)), faces.row[chosen]):
        face: Array = chosen[own]
        row, number = int(faces.row.item(face.item(0))), faces.number.take(face)
        mesh, material = queue.mesh(row), queue.material(row)
        vertices = mesh.indices.reshape(-1, 3)[number]
        color = np.tile(material.color, (len(own), 1))
        if mesh.colors is not None:
            color *= np.einsum("nj,njc->nc", weights[own], np.nan_to_num(mesh.colors[vertices]))
        if texture := material.texture:
            pixels = texture.image.preview
            uv = np.einsum("nj,njc->nc", weights[own], texture_uvs(mesh, texture, vertices))
            x, y = np.floor(uv * pixels.shape[1::-1]).astype(np.int64).T
            texel = pixels[wrapped(y, len(pixels), texture.wrap[1]), wrapped(x, pixels.shape[1], texture.wrap[0])] / 255
            color *= np.column_stack([to_linear(texel[:, :3]), texel[:, 3]])
        alpha = color[:, 3] if material.alpha_mode != "opaque" else np.ones(len(own))
        cover = alpha >= material.alpha_cutoff if material.alpha_mode == "mask" else alpha
        colors[own, :3], colors[own, 3] = to_srgb(color[:, :3] + material.emissive), cover
    return colors
