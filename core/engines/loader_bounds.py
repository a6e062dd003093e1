"""The bounds that a glTF loader gives a range, whose centre an engine then sorts by.

Most take the box that the file declares for the positions. That can be much larger than the range, if several ranges
share their vertices, and it follows neither morph targets nor a skin.
"""

from collections.abc import Callable

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.material import BLENDED
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.transforms import transform_points
from okeditor.core.traversal.scene_queue import SceneQueue

# Returns the two corners of the box that an engine gives a skinned mesh, or None for that around its joints' boxes.
SkinnedBox = Callable[[PosedMesh], tuple[Array, Array] | None]


def bind_pose_box(mesh: PosedMesh) -> tuple[Array, Array]:
    return mesh.rig.bounds(None, mesh.morph[:0])


def loader_boxes(queue: SceneQueue, skinned_box: SkinnedBox) -> tuple[Array, Array, Array]:
    """Like `Queue.local_boxes` of all rows. Skinned ones get `skinned_box` only in objects with a blended range."""
    matrix, low, high = queue.local_boxes(np.arange(len(queue)))
    rows, boxes = _declared(queue)
    low[rows], high[rows] = boxes[:, 0], boxes[:, 1]
    if queue.primitives.posed:
        is_sorted = np.isin(queue.node, queue.node[queue.render_pass == BLENDED])
        for row in np.flatnonzero(is_sorted & np.isin(queue.primitive, queue.primitives.posed)).tolist():
            mesh = queue.mesh(row)
            if isinstance(mesh, PosedMesh) and (box := (skinned_box if mesh.rig.skinned else bind_pose_box)(mesh)):
                low[row], high[row] = box
    return matrix, low, high


def range_centres(queue: SceneQueue, skinned_box: SkinnedBox) -> Array:
    matrix, low, high = loader_boxes(queue, skinned_box)
    return transform_points(matrix, (low + high) / 2)


def unit_centres(queue: SceneQueue, unit: Array, skinned_box: SkinnedBox) -> Array:
    """Returns the centre of the box around the ranges of each sort unit. `unit` has that of each row."""
    by_unit, starts = np.argsort(unit, kind="stable"), starts_of(np.bincount(unit))
    matrix, low, high = loader_boxes(queue, skinned_box)
    centres = (np.minimum.reduceat(low[by_unit], starts) + np.maximum.reduceat(high[by_unit], starts)) / 2
    return transform_points(matrix[by_unit[starts]], centres)


def _declared(queue: SceneQueue) -> tuple[Array, Array]:
    """Returns the rows whose declared box is not their own, and those boxes: rows x 2 x 3."""
    if (key := "declared boxes") not in queue.engine_cache:
        meshes, mesh = queue.primitives.meshes, queue.primitives.mesh[queue.primitive]
        boxes = {
            at: each.origin.declared_box for at, each in enumerate(meshes) if each.origin and each.origin.declared_box
        }
        rows = np.flatnonzero(np.isin(mesh, list(boxes)))
        queue.engine_cache[key] = rows, np.array([boxes[at] for at in mesh[rows].tolist()]).reshape(-1, 2, 3)
    found: tuple[Array, Array] = queue.engine_cache[key]
    return found
