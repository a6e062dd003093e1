"""Ironseed sorts whole objects by the distance to the centres of their bounds."""

from okeditor.core.data.arrays import lengths
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.sort_keys import objects_as_units, sorted_rows
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue


class Ironseed(Engine):
    title = "Ironseed"
    order_setting = "a render listener that queues them in order"

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, node, points = objects_as_units(queue)
        distance = lengths(points - view.eye)
        rows = sorted_rows(queue, opaque=[distance[unit]], blended=[-distance[unit]])
        return Sorting(rows, unit, node, points, distance)


ENGINE = Ironseed()
