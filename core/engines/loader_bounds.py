"""The bounds that a glTF loader gives a range, whose centre an engine then sorts by.

Most take the box that the file declares for the positions. That can be much larger than the range, if several ranges
share their vertices, and it follows neither the weights of morph targets nor a skin.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.material import BLENDED
from okeditor.core.data.origin import Box, FileBoxes
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.transforms import transform_points
from okeditor.core.traversal.scene_queue import SceneQueue


def declared_box(boxes: FileBoxes) -> Box | None:
    return boxes.declared


def widened_box(boxes: FileBoxes) -> Box | None:
    return boxes.widened or boxes.declared


def box_of_joints(mesh: PosedMesh) -> tuple[Array, Array]:
    return mesh.rig.bounds(mesh.palette, mesh.morph)


class LoaderBounds(NamedTuple):
    """`of_skin` gives a skinned mesh's low and high corner. Without it, the skin makes no difference."""

    of_file: Callable[[FileBoxes], Box | None] = declared_box
    of_skin: Callable[[PosedMesh], tuple[Array, Array]] | None = None

    def local_boxes(self, queue: SceneQueue) -> tuple[Array, Array, Array]:
        """Like `Queue.local_boxes` of all rows. To save time, a skin counts only in an object with a blended range."""
        matrix, low, high = queue.local_boxes(np.arange(len(queue)))
        posed = []
        if queue.primitives.posed:
            is_sorted = np.isin(queue.node, queue.node[queue.render_pass == BLENDED])
            rows = np.flatnonzero(is_sorted & np.isin(queue.primitive, queue.primitives.posed)).tolist()
            posed = [(row, mesh) for row in rows if isinstance(mesh := queue.mesh(row), PosedMesh)]
        for row, mesh in posed:
            low[row], high[row] = mesh.rig.bounds(None, mesh.morph[:0])
        with_box, boxes = self._file_boxes(queue)
        low[with_box], high[with_box] = boxes[:, 0], boxes[:, 1]
        for row, mesh in posed:
            if self.of_skin and mesh.rig.skinned:
                low[row], high[row] = self.of_skin(mesh)
        return matrix, low, high

    def range_centres(self, queue: SceneQueue) -> Array:
        matrix, low, high = self.local_boxes(queue)
        return transform_points(matrix, (low + high) / 2)

    def unit_boxes(self, queue: SceneQueue, unit: Array) -> tuple[Array, Array, Array]:
        """Returns the matrix of each sort unit, and the box around its ranges. `unit` has that of each row."""
        by_unit, starts = np.argsort(unit, kind="stable"), starts_of(np.bincount(unit))
        matrix, low, high = self.local_boxes(queue)
        low, high = np.minimum.reduceat(low[by_unit], starts), np.maximum.reduceat(high[by_unit], starts)
        return matrix[by_unit[starts]], low, high

    def unit_centres(self, queue: SceneQueue, unit: Array) -> Array:
        matrix, low, high = self.unit_boxes(queue, unit)
        return transform_points(matrix, (low + high) / 2)

    def _file_boxes(self, queue: SceneQueue) -> tuple[Array, Array]:
        """Returns the rows that get a box from the file, and those boxes: rows x 2 x 3."""
        if self not in queue.engine_cache:
            origins, mesh = (each.origin for each in queue.primitives.meshes), queue.primitives.mesh[queue.primitive]
            boxes = {
                at: box for at, each in enumerate(origins) if each and each.boxes and (box := self.of_file(each.boxes))
            }
            rows = np.flatnonzero(np.isin(mesh, list(boxes)))
            queue.engine_cache[self] = rows, np.array([boxes[at] for at in mesh[rows].tolist()]).reshape(-1, 2, 3)
        found: tuple[Array, Array] = queue.engine_cache[self]
        return found
