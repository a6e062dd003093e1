"""Z-fighting: faces of two ranges that lie in one plane, overlap there, and differ in colour."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, concat_ranges, lengths, run_starts
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.diagnose.alpha import texture_uvs, wrapped
from okeditor.core.frame.state import Blend, Cull
from okeditor.core.traversal.scene_queue import SceneQueue

MAX_TRIANGLES = 3_000_000
MAX_BOX_TESTS = 60_000_000
TESTS_PER_SLICE = 200_000
STRIPS = 128
# Faces are in one plane within this share of the size of their coordinates: a few steps of a 32-bit float.
PLANE_TOLERANCE = 1e-6
# Colours differ by more than this, out of 255.
COLOR_TOLERANCE = 8


class TooLarge(Exception):
    """The search would take too long, and was given up."""


def overlapping_boxes(low: Array, high: Array, group: Array) -> Iterator[tuple[Array, Array]]:
    """The pairs of touching boxes within each group, in slices: a sweep along one axis, in strips across another."""
    if len(low) < 2:
        return
    across, sweep = np.argsort(low.std(0))[-2:]
    origin, extent = low.min(0), np.maximum(high.max(0) - low.min(0), 1e-300)
    pitch = max(extent[across] / STRIPS, 2 * float(np.median(high[:, across] - low[:, across])))
    first, last = (((side[:, across] - origin[across]) / pitch).astype(np.int64) for side in (low, high))
    strip, box = concat_ranges(first, last - first + 1), np.repeat(np.arange(len(low)), last - first + 1)
    lane = (group[box] * (STRIPS + 1) + strip) << 24
    start, end = (
        lane + ((side[box, sweep] - origin[sweep]) / extent[sweep] * 2**23).astype(np.int64) for side in (low, high)
    )
    order = np.argsort(start, kind="stable")
    box, strip = box[order], strip[order]
    later = np.searchsorted(start[order], end[order], "right") - np.arange(len(order)) - 1
    if later.sum() > MAX_BOX_TESTS:
        raise TooLarge
    for at in np.split(np.arange(len(order)), run_starts(np.cumsum(later) // TESTS_PER_SLICE)[1:]):
        a, b = np.repeat(box[at], later[at]), box[concat_ranges(at + 1, later[at])]
        # A pair that shares several strips is reported in the first.
        once = np.repeat(strip[at], later[at]) == np.maximum(first[a], first[b])
        a, b = a[once], b[once]
        touch = ((low[a] <= high[b]) & (low[b] <= high[a])).all(1)
        yield a[touch], b[touch]


class _Faces:
    """The triangles of some rows, in the world."""

    def __init__(self, queue: SceneQueue, rows: Array) -> None:
        counts = queue.primitives.index_count[queue.primitive[rows]] // 3
        if counts.sum() > MAX_TRIANGLES:
            raise TooLarge
        meshes, matrices = [queue.mesh(row) for row in rows.tolist()], queue.transforms.matrix[queue.transform[rows]]
        corners = np.concatenate(
            [
                (mesh.positions @ matrix[:3, :3].T + matrix[:3, 3])[mesh.indices]
                for mesh, matrix in zip(meshes, matrices, strict=True)
            ]
        ).reshape(-1, 3, 3)
        row, number = np.repeat(rows, counts), concat_ranges(0 * counts, counts)
        edges: Array = corners[:, 1:] - corners[:, :1]
        normal = np.cross(edges[:, 0], edges[:, 1])
        mirrored: Array = queue.transforms.mirrored[queue.transform[row]]
        normal[mirrored] *= -1
        area = lengths(normal)
        real = area > 0
        self.corners, self.row, self.number = corners[real], row[real], number[real]
        self.normal = normal[real] / area[real, None]

    def planes(self) -> Array:
        """A label that faces in nearly one plane share. The odd offsets keep common planes off the cells' edges."""
        normal = self.normal * np.where(self.normal @ (0.53, 0.71, 0.46) < 0, -1, 1)[:, None]
        points = self.corners[:, 0] - np.median(self.corners[:, 0], axis=0)
        distance = np.einsum("ni,ni->n", normal, points) / max(float(np.median(lengths(points))), 1e-30)
        cells = np.floor(np.column_stack([normal * 50, np.clip(distance * 300, -1e9, 1e9)]) + 0.377).astype(np.int64)
        plane: Array = np.unique(cells @ (1, 128, 128**2, 128**3), return_inverse=True)[1]
        return plane


def fighting_rows(queue: SceneQueue, checkpoint: Checkpoint) -> list[tuple[int, int]]:
    """Pairs of the queue's rows. Raises TooLarge."""
    states = queue.states
    still = ~queue.of_kind("billboard", "emitter", "fog")  # The others lie in other planes from each side.
    rows = np.flatnonzero(still & states.depth_test & (queue.primitives.topology[queue.primitive] == TRIANGLES))
    low, high = queue.boxes(rows)
    slack = np.zeros(len(queue))
    slack[rows] = PLANE_TOLERANCE * np.maximum(lengths(high - low), np.minimum(lengths(high), 10 * lengths(high - low)))
    crowded = np.zeros(len(rows), bool)
    for a, b in overlapping_boxes(low - slack[rows, None], high + slack[rows, None], 0 * rows):
        checkpoint()
        crowded[a] = crowded[b] = True
    if not crowded.any():
        return []
    faces = _Faces(queue, rows[crowded])
    if not len(faces.row):
        return []
    plane = faces.planes()
    lowest, highest = np.full(plane.max() + 1, len(queue)), np.zeros(plane.max() + 1, np.int64)
    np.minimum.at(lowest, plane, faces.row)
    np.maximum.at(highest, plane, faces.row)
    shared = np.flatnonzero((lowest < highest)[plane])
    # A body standing on a floor is no fault, so faces that point at each other fight only if both are sheets.
    own_planes = np.unique(faces.row * len(lowest) + plane) // len(lowest)
    sheet, two_sided = np.bincount(own_planes, minlength=len(queue)) == 1, states.cull == Cull.NONE

    found = []
    margin = slack[faces.row[shared], None]
    corners = faces.corners[shared]
    for a, b in overlapping_boxes(corners.min(1) - margin, corners.max(1) + margin, plane[shared]):
        checkpoint()
        a, b = shared[np.minimum(a, b)], shared[np.maximum(a, b)]
        row_a, row_b = faces.row[a], faces.row[b]
        facing_alike = np.einsum("ni,ni->n", faces.normal[a], faces.normal[b]) > 0
        able = (row_a != row_b) & (states.depth_write[row_a] | states.depth_write[row_b])
        able &= facing_alike | (sheet[row_a] & sheet[row_b] & (two_sided[row_a] | two_sided[row_b]))
        a, b = a[able], b[able]
        in_a, in_b, gap = _meeting_points(faces.corners[a], faces.corners[b], faces.normal[a])
        meet = (in_a.min(1) > 1e-3) & (in_b.min(1) > 1e-3) & (gap <= slack[faces.row[a]] + slack[faces.row[b]])
        color_a, color_b = _colors(queue, faces, a[meet], in_a[meet]), _colors(queue, faces, b[meet], in_b[meet])
        differ = np.abs(color_a - color_b)[:, :3].max(1, initial=0) * np.minimum(color_a[:, 3], color_b[:, 3])
        fights = np.flatnonzero(meet)[differ * 255 > COLOR_TOLERANCE]
        found.append((a[fights], b[fights], np.einsum("nj,nji->ni", in_a[fights], faces.corners[a[fights]])))
    if not found:
        return []
    a, b, points = map(np.concatenate, zip(*found, strict=True))
    lids = shared[states.blend[faces.row[shared]] == Blend.OFF]
    seen = ~_covered(faces, plane, slack, a, b, points, lids)
    return sorted(set(zip(faces.row[a[seen]].tolist(), faces.row[b[seen]].tolist(), strict=True)))


def _covered(faces: _Faces, plane: Array, slack: Array, a: Array, b: Array, points: Array, lids: Array) -> Array:
    """A mask of the fights that a third face is pressed against, as the ground is against two feet."""
    covered, margin = np.zeros(len(a), bool), slack[faces.row[lids], None]
    low, high = (
        np.vstack([points, faces.corners[lids].min(1) - margin]),
        np.vstack([points, faces.corners[lids].max(1) + margin]),
    )
    for one, other in overlapping_boxes(low, high, plane[np.append(a, lids)]):
        fight, lid = np.minimum(one, other), np.maximum(one, other) - len(a)
        fight, lid = fight[(fight < len(a)) & (lid >= 0)], lids[lid[(fight < len(a)) & (lid >= 0)]]
        facing = [np.einsum("ni,ni->n", faces.normal[lid], faces.normal[each[fight]]) < 0 for each in (a, b)]
        inside = _weights(points[fight, None], faces.corners[lid], faces.normal[lid])[:, 0].min(1, initial=1) > -1e-9
        covered[fight[facing[0] & facing[1] & inside]] = True
    return covered


def _weights(points: Array, triangles: Array, normal: Array) -> Array:
    """The barycentric weights of n x k points in n triangles, seen along the normals: n x k x 3."""
    following = np.roll(triangles, -1, axis=1)
    inward = np.cross(normal[:, None], np.roll(triangles, -2, axis=1) - following)
    areas = points @ inward.transpose(0, 2, 1) - np.einsum("nji,nji->nj", following, inward)[:, None]
    total = areas.sum(2, keepdims=True)
    weights: Array = areas / np.where(total == 0, np.inf, total)
    return weights


def _meeting_points(a: Array, b: Array, normal: Array) -> tuple[Array, Array, Array]:
    """The middle of where each two triangles overlap, as weights in each, and how far apart they are around it."""
    b, a = b - a[:, :1], a - a[:, :1]
    start = _weights(b, a, normal)
    step = start - np.roll(start, -1, axis=1)
    reach = np.clip(start / np.where(step == 0, np.inf, step), 0, 1)
    crossings = b[:, :, None] + reach[..., None] * (np.roll(b, -1, axis=1) - b)[:, :, None]
    points = np.concatenate([a, b, crossings.reshape(-1, 9, 3)], axis=1)
    in_a, in_b = _weights(points, a, normal), _weights(points, b, normal)
    corner = (in_a.min(2) > -1e-9) & (in_b.min(2) > -1e-9)
    share = corner / np.maximum(corner.sum(1, keepdims=True), 1)
    heights = np.abs(np.einsum("nkj,nj->nk", in_b, np.einsum("nji,ni->nj", b, normal)))
    return (
        np.einsum("nk,nkj->nj", share, in_a),
        np.einsum("nk,nkj->nj", share, in_b),
        (heights * corner).max(1, initial=0),
    )


def _colors(queue: SceneQueue, faces: _Faces, chosen: Array, weights: Array) -> Array:
    """The encoded base colour and the coverage at a point of each face."""
    colors = np.empty((len(chosen), 4))
    order = np.argsort(faces.row[chosen], kind="stable")
    for own in np.split(order, run_starts(faces.row[chosen][order])[1:]) if len(order) else []:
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
