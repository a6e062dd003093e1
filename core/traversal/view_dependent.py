"""View-dependent geometry: billboards, emitters, fog and the sky."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import BOX_CORNERS
from okeditor.core.frame.frustum import Planes
from okeditor.core.frame.view import View
from okeditor.core.traversal.fog import fog_mesh
from okeditor.core.traversal.particles import Emission, particle_meshes
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes

# For all the emitters of a file together.
MOST_PARTICLES = 200_000


def resolved_for_view(queue: SceneQueue, view: View) -> SceneQueue:
    """Returns the queue with billboards turned to the eye, and with particles and fog slices made for this view."""
    return _with_volumes(_with_billboards(queue, view), view) if queue.snapshot.traits else queue


def _with_billboards(queue: SceneQueue, view: View) -> SceneQueue:
    traits = queue.snapshot.traits
    if not len(nodes := traits.having("billboard")):
        return queue
    matrix, upright = queue.transforms.matrix[nodes], traits.column("billboard", "upright")[:, None]
    # A new orthonormal basis for each node, with +Z towards the eye. It keeps the node's scale and position.
    scale = lengths(matrix[:, :3, :3].transpose(0, 2, 1))
    back = np.tile(view.axes[2], (len(nodes), 1)) if view.ortho_height else view.eye - matrix[:, :3, 3]
    up = np.where(upright, _unit(matrix[:, :3, 1], view.axes[1]), view.axes[1])
    right = _unit(np.cross(up, back), view.axes[0])
    back = np.where(upright, np.cross(right, up), _unit(back, view.axes[2]))
    matrix[:, :3, :3] = np.stack([right, np.cross(back, right), back], 2) * scale[:, None]
    return queue.view_specific(transforms=queue.snapshot.with_matrices(queue.transforms, nodes, matrix))


def _unit(vectors: Array, otherwise: Array) -> Array:
    """Normalises the vectors, and puts `otherwise` in place of any that has no length."""
    size = lengths(vectors)[:, None]
    return np.where(size > 1e-12, vectors / np.maximum(size, 1e-12), otherwise)


def _with_volumes(queue: SceneQueue, view: View) -> SceneQueue:
    """Replaces the mesh of each emitter's and fog volume's row with one that is made for this view."""
    snapshot, rows = queue.snapshot, np.flatnonzero(queue.of_kind("emitter", "fog"))
    if not len(rows):
        return queue
    # These arrays have an entry for each row. The eye and the view's axes are brought into the row's own space.
    nodes, matrices = queue.node[rows], queue.transforms.matrix[queue.node[rows]]
    linear, origins = matrices[:, :3, :3], matrices[:, :3, 3]
    inverse, scale = np.linalg.pinv(linear), lengths(linear.transpose(0, 2, 1)).mean(1)
    axes = view.axes @ inverse.transpose(0, 2, 1) * scale[:, None, None]
    eyes = (inverse @ (view.eye - origins)[..., None])[..., 0]

    emissions: dict[int, Emission] = {}
    shapes: dict[int, Mesh | None] = {}
    for at, (row, node) in enumerate(zip(rows.tolist(), nodes.tolist(), strict=True)):
        traits, mesh = snapshot.traits[node], queue.mesh(row)
        if traits.emitter:
            time = snapshot.time - snapshot.paused_seconds.get(node, 0)
            emissions[row] = Emission(traits.emitter, mesh, time, eyes[at], axes[at])
        elif traits.fog:
            depth_of = np.append(-view.axes[2] @ linear[at], view.to_eye_space(origins[at])[2])
            low, high = mesh.positions.min(0), mesh.positions.max(0)
            shapes[row] = fog_mesh(low, high, depth_of, traits.fog.slices, min(queue.material(row).color[3], 1))
    share = MOST_PARTICLES // max(len(snapshot.listed("emitter")), 1)
    shapes.update(zip(emissions, particle_meshes(list(emissions.values()), share), strict=True))

    two_sided = cache(partial(replace, double_sided=True))
    made = [
        Submission(node, render_pass, -1, shapes[row] or queue.mesh(row).collapsed(), two_sided(queue.material(row)))
        for row, node, render_pass in zip(rows.tolist(), nodes.tolist(), queue.render_pass[rows].tolist(), strict=True)
    ]
    primitives, transforms, new = with_meshes(queue.primitives, queue.transforms, made)
    primitive = queue.primitive.copy()
    primitive[rows] = new
    return queue.view_specific(primitives=primitives, transforms=transforms, primitive=primitive)


def with_sky(queue: SceneQueue, view: View, planes: Planes) -> SceneQueue:
    """Centres each sky on the eye, as large as the far plane allows. Its own position and size do not matter."""
    if not len(nodes := queue.node[queue.sky]):
        return queue
    nodes = np.unique(nodes)
    matrix, (low, high) = queue.transforms.matrix[nodes], queue.snapshot.local_bounds(nodes)
    corners = (low[:, None] + (high - low)[:, None] * BOX_CORNERS) @ matrix[:, :3, :3].transpose(0, 2, 1)
    reach = np.full(3, planes.far * 0.99)
    if view.ortho_height:  # Parallel rays see the middle of it, stretched over the picture.
        reach[:2] = lengths(view.half_extent) * 4
    stretch = view.axes.T @ np.diag(reach) @ view.axes
    size = lengths(corners).max(1)
    matrix[:, :3, :3] = stretch @ matrix[:, :3, :3] / np.where(size > 1e-30, size, np.inf)[:, None, None]
    matrix[:, :3, 3] = view.eye
    return queue.view_specific(transforms=queue.snapshot.with_matrices(queue.transforms, nodes, matrix))
