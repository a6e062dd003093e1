"""PlayCanvas sorts ranges by the view depth of their centres. Glass is in the same list, and writes depth."""

from functools import partial

import numpy as np

from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.loader_bounds import LoaderBounds, box_of_joints, widened_box
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import BLENDED_PASS, OPAQUE_BY_MATERIAL, OVERLAY_PASS
from okeditor.core.engines.ranking import Ranking
from okeditor.core.engines.sort_keys import is_cut_out, material_order, sorted_rows, tree_position
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, DepthTest
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue

DEFAULT_BUCKET = 127
_of_material = partial(Setting.assigned, end="; {material}.update();")
SETTINGS = (
    Setting.assigned("drawBucket", "object", int, "A higher one is blended earlier. The default is 127.", (0, 255)),
    _of_material("depthWrite", "material", bool, "Whether it writes depth."),
    _of_material("depthTest", "material", bool, "Without it, nothing hides the material."),
    _of_material("slopeDepthBias", "material", float, "Moves its depth by its slope. Below 0 is nearer."),
    _of_material("depthBias", "material", float, "Moves its depth in steps. Below 0 is nearer."),
)
TECHNIQUES = {
    "alpha-to-coverage": "Keep antialias on, then "
    "Object.assign(material, { alphaToCoverage: true, blendType: pc.BLEND_NONE, depthWrite: true }).update();",
}


class PlayCanvas(Engine):
    title, evidence, version = "PlayCanvas", "run", "2.24"
    settings, language, order_setting = SETTINGS, "javascript", "drawBucket"
    module_form = ModuleForm("javascript", ("playcanvas.js.in", "by_order.js.in"), loads_all_scenes=True)
    techniques = TECHNIQUES
    passes = (OPAQUE_BY_MATERIAL, BLENDED_PASS, OVERLAY_PASS)
    sort_unit, sort_key = "range", "the depth of its centre along the view"
    ranking, in_front = Ranking("drawBucket", DEFAULT_BUCKET, step=-1), {"slopeDepthBias": -1, "depthBias": -4}

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        """Glass is taken to have the camera's scene colour map, without which it shows nothing."""
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        if material.transmission > 0 and queued_in == RenderPass.BLENDED:
            # Its loader turns blending on for all glass, so that the alpha counts whatever the alpha mode.
            cutoff = material.alpha_cutoff if material.alpha_mode == "mask" else 0.0
            draw = draw.as_glass(material).changed(blend=ALPHA_BLEND, alpha_cutoff=cutoff)
        draw = draw.adjusted(own.get("depthWrite"), offset=(own.get("slopeDepthBias", 0), own.get("depthBias", 0)))
        # It turns the test off by making it always pass, so depth is still written.
        return [draw if own.get("depthTest", True) else draw.changed(depth_test=DepthTest.ALWAYS)]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        every_row = np.arange(len(queue))
        points = LoaderBounds(widened_box, box_of_joints).range_centres(queue)
        depth, bucket = view.to_eye_space(points)[:, 2], self.object_setting(queue, "drawBucket", DEFAULT_BUCKET)
        opaque = [-bucket, ~is_cut_out(queue), -material_order(queue), tree_position(queue)]
        # The bucket and the depth share one double, which leaves depths within about 1e-5 of each other equal.
        rows = sorted_rows(queue, opaque, blended=[-(bucket * 1e9 + depth), tree_position(queue)])
        return Sorting(rows, every_row, queue.node, points, depth, explicit=bucket)


ENGINE = PlayCanvas()
