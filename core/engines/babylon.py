"""Babylon.js sorts ranges by the distance to their centres, and draws the instances of one mesh together."""

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.diagnose.findings import Wording
from okeditor.core.engines.engine import PASSES_BY_MATERIAL, Engine
from okeditor.core.engines.sort_keys import (
    first_alike,
    is_cut_out,
    material_order,
    sorted_rows,
    tree_position,
)
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue


class Babylon(Engine):
    title = "Babylon.js"
    passes = PASSES_BY_MATERIAL
    sort_unit = "range"
    order_setting = "alphaIndex"
    batched = Wording(
        "They share a mesh, and Babylon.js draws its instances together, unsorted.",
        "Give each a mesh of its own, or load the file with createInstances off.",
    )

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        primitives, primitive = queue.primitives, queue.primitive
        # Its loader makes later users of a mesh instances, which draw with the first unless mirrored against it.
        source = first_alike(queue, primitives.mesh[primitive].astype(np.int64) << 32 | primitives.material[primitive])
        mirrored = queue.transforms.mirrored[queue.transform]
        source = np.where(mirrored == mirrored[source], source, np.arange(len(queue)))
        heads, unit = np.unique(source, return_inverse=True)

        # It never works out the bounds of a primitive without indices, and sorts that by its node's origin.
        is_indexed = primitives.attribute_mask[primitive[heads]] & AttributeMask.INDICES > 0
        origins = queue.transforms.matrix[queue.transform[heads], :3, 3]
        points = np.where(is_indexed[:, None], queue.centres(heads), origins)
        distance, created = lengths(points - view.eye), tree_position(queue)[source]
        opaque = [is_cut_out(queue), material_order(queue), created]
        rows = sorted_rows(queue, opaque, blended=[-distance[unit], created])
        return Sorting(rows, unit, queue.node[heads], points, distance)


ENGINE = Babylon()
