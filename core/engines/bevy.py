"""Bevy makes an entity of each range, and sorts those by the view depth of their centres. Glass has its own phase."""

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.loader_bounds import LoaderBounds
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import (
    BLENDED_PASS,
    OPAQUE_BY_MATERIAL,
    OVERLAY_PASS,
    TRANSMISSION_PASS,
    in_linear_light,
)
from okeditor.core.engines.sort_keys import material_order, sorted_rows, tree_position
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND, ALPHA_BLEND, NO_BLEND, Glass
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

OPAQUE, MASK, BLEND, ADD = ALPHA_MODES = "Opaque", "Mask(0.5)", "Blend", "Add"
_IMPORTED_AS = {"opaque": OPAQUE, "mask": MASK, "blend": BLEND, "additive": BLEND}
SETTINGS = (
    Setting.assigned(
        "depth_bias",
        "material",
        float,
        "It is sorted as if it were this much nearer, and its depth moves nearer by as many whole steps.",
        end=" as f32;",
    ),
    Setting.assigned("alpha_mode", "material", ALPHA_MODES, "How its alpha is used.", prefix="AlphaMode::"),
)
TECHNIQUES = {
    "alpha-to-coverage": "Keep Msaa on, and set material.alpha_mode = AlphaMode::AlphaToCoverage;",
    "fragment-sorting": "Give the camera OrderIndependentTransparencySettings::default() and Msaa::Off.",
}


class Bevy(Engine):
    title, version = "Bevy", "0.19.1"
    settings, language, order_setting = SETTINGS, "rust", "depth_bias"
    module_form = ModuleForm("rust", ("bevy.rs.in",), materials_by="name")
    techniques = TECHNIQUES
    float_depth = True
    passes = in_linear_light(OPAQUE_BY_MATERIAL, TRANSMISSION_PASS, BLENDED_PASS, OVERLAY_PASS)
    sort_unit, sort_key = "range", "the depth of its centre along the view"
    reads_gpu_instancing = False
    # A bias that is large enough to give an order at any distance would also carry a surface through others.
    ranking, in_front = None, {"depth_bias": 4}

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        """Its loader does not read MToon."""
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        draw = draw.changed(polygon_offset=(0.0, float(-int(own.get("depth_bias", 0)))))
        if queued_in != material.render_pass or queued_in == RenderPass.OVERLAY:  # A hook has chosen the pass.
            return [draw]
        mode, is_glass = self._alpha_mode(material), material.transmission > 0 and not material.unlit
        if own.get("alpha_mode") == MASK:  # The loader's own Mask has the file's cut-off.
            draw = draw.changed(alpha_cutoff=0.5)
        elif mode != _IMPORTED_AS[material.alpha_mode]:
            draw = draw.changed(alpha_cutoff=0.0)
        if mode == ADD:
            return [draw.changed(blend=ADDITIVE_BLEND, depth_write=False).to(BLENDED_PASS)]
        draw = draw.changed(glass=Glass.BACKDROP if is_glass else Glass.SOLID)
        if mode == BLEND:
            return [draw.changed(blend=ALPHA_BLEND, depth_write=False).to(BLENDED_PASS)]
        return [
            draw.changed(blend=NO_BLEND, depth_write=True).to(TRANSMISSION_PASS if is_glass else OPAQUE_BY_MATERIAL)
        ]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        every_row = np.arange(len(queue))
        points = LoaderBounds().range_centres(queue)
        depth = view.to_eye_space(points)[:, 2]
        bias = queue.material_values(lambda each: self.settings_of(each).get("depth_bias", 0))
        is_masked = queue.material_mask(lambda each: self._alpha_mode(each) == MASK)
        opaque = [is_masked, material_order(queue), *_batch_keys(queue)]
        rows = sorted_rows(queue, opaque, blended=[bias - depth, tree_position(queue)])
        return Sorting(rows, every_row, queue.node, points, depth, explicit=bias)

    def draw_calls(self, frame: DrawList) -> int:
        """Adjacent draws of one mesh and material are one instanced call, which keeps their order."""
        return len(run_starts(frame.pass_index, *(key[frame.rows] for key in _batch_keys(frame.queue))))

    def _alpha_mode(self, material: Material) -> str:
        return str(self.settings_of(material).get("alpha_mode", _IMPORTED_AS[material.alpha_mode]))


def _batch_keys(queue: SceneQueue) -> list[Array]:
    """The loader gives a mirrored node a copy of the material, which culls the other side."""
    primitives, primitive = queue.primitives, queue.primitive
    return [primitives.material[primitive], queue.transforms.mirrored[queue.transform], primitives.mesh[primitive]]


ENGINE = Bevy()
