"""Unity sorts whole objects by the centres of their bounds, and draws cut-outs in a queue after the solids."""

from okeditor.core.data.arrays import lengths
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.sort_keys import is_cut_out, objects_as_units, sorted_rows
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue


class Unity(Engine):
    title = "Unity"
    order_setting = "the material's render queue"

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, node, points = objects_as_units(queue)
        distance = view.to_eye_space(points)[:, 2] if view.ortho_height else lengths(points - view.eye)
        rows = sorted_rows(queue, opaque=[is_cut_out(queue), distance[unit]], blended=[-distance[unit]])
        return Sorting(rows, unit, node, points, distance)


ENGINE = Unity()
