"""Godot 4 (Forward+) sorts blended objects by the centres of their bounds, and opaque ones by material first."""

import numpy as np

from okeditor.core.data.arrays import lengths, starts_of
from okeditor.core.engines.engine import PASSES_BY_MATERIAL, Engine
from okeditor.core.engines.sort_keys import (
    material_order,
    objects_as_units,
    sorted_rows,
)
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue


class Godot(Engine):
    title = "Godot"
    passes = PASSES_BY_MATERIAL
    order_setting = "sorting_offset or render_priority"

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, node, points = objects_as_units(queue)
        distance = lengths(points - view.eye)
        if view.ortho_height:  # There it takes the corner of the object's box that is nearest along the view.
            by_unit, starts = np.argsort(unit), starts_of(np.bincount(unit))
            low, high = queue.boxes(by_unit)
            points = np.where(view.axes[2] > 0, np.maximum.reduceat(high, starts), np.minimum.reduceat(low, starts))
            distance = view.to_eye_space(points)[:, 2]
        opaque = [material_order(queue), queue.primitives.mesh[queue.primitive], distance[unit]]
        return Sorting(sorted_rows(queue, opaque, blended=[-distance[unit]]), unit, node, points, distance)


ENGINE = Godot()
