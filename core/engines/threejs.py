"""three.js makes an object of each range, and sorts those by the view depth of their centres."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.engines.engine import PASSES_BY_MATERIAL, Engine, MaterialDraw
from okeditor.core.engines.sort_keys import (
    first_alike,
    material_order,
    sorted_rows,
    tree_position,
)
from okeditor.core.frame.pipeline_state import Cull
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue

SETTINGS = (
    Setting(
        "renderOrder", "object", float, "A higher one is drawn later in its pass.", "{object}.renderOrder = {value};"
    ),
    Setting("depthWrite", "material", bool, "Whether it writes depth.", "{material}.depthWrite = {value};"),
    Setting(
        "blending",
        "material",
        ("NormalBlending", "AdditiveBlending"),
        "How it blends.",
        "{material}.blending = THREE.{value};",
    ),
)


class ThreeJs(Engine):
    title, evidence, version = "three.js", "run", "r188"
    settings, language = SETTINGS, "javascript"
    passes = PASSES_BY_MATERIAL
    sort_unit = "range"
    order_setting = "renderOrder"

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        """A transparent, two-sided material is drawn twice: its back faces, and then its front faces."""
        [draw] = super().import_material(material, queued_in)
        if material.double_sided and material.alpha_mode in ("blend", "additive"):
            return [draw._replace(state=draw.state._replace(cull=side)) for side in (Cull.FRONT, Cull.BACK)]
        return [draw]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        every_row = np.arange(len(queue))
        points = queue.centres(every_row)
        depth, ids = view.to_eye_space(points)[:, 2], _object_id_keys(queue)
        # Transmissive objects have a list of their own, which is drawn before the other transparent ones.
        is_plain = queue.material_mask(lambda material: material.transmission == 0)
        rows = sorted_rows(queue, opaque=[material_order(queue), depth, *ids], blended=[is_plain, -depth, *ids])
        return Sorting(rows, every_row, queue.node, points, depth)


def _object_id_keys(queue: SceneQueue) -> list[Array]:
    """Ties go by object id, which rises in the order in which GLTFLoader has the data of each mesh.

    It fetches indices last, and clones a mesh with several users after it has made all the others.
    """
    mesh = queue.primitives.mesh[queue.primitive]
    first_user = queue.node[first_alike(queue, mesh)]
    has_indices = queue.primitives.attribute_mask[queue.primitive] & AttributeMask.INDICES
    is_shared, is_indexed = np.bincount(mesh)[mesh] > 1, np.bincount(queue.node, has_indices)[first_user] > 0
    return [is_shared, is_indexed, queue.traversal.position[first_user], tree_position(queue)]


ENGINE = ThreeJs()
