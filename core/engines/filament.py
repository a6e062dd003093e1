"""Filament, with its glTF loader gltfio, sorts whole objects by the view depth of their centres."""

from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.loader_bounds import LoaderBounds, widened_box
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import BLENDED_PASS, OPAQUE_PASS, OVERLAY_PASS, TRANSMISSION_PASS, in_linear_light
from okeditor.core.engines.ranking import Ranking
from okeditor.core.engines.sort_keys import is_cut_out, material_order, objects_as_units, sorted_rows, tree_position
from okeditor.core.frame.pipeline_state import DepthTest
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

DEFAULT_PRIORITY = 4
SETTINGS = (
    Setting(
        "priority",
        "object",
        int,
        "A higher one is drawn later in its pass. The default is 4.",
        "engine.getRenderableManager().setPriority(engine.getRenderableManager().getInstance({object}), {value});",
        (0, 7),
    ),
    Setting("depthWrite", "material", bool, "Whether it writes depth.", "{material}.setDepthWrite({value});"),
    Setting(
        "depthCulling",
        "material",
        bool,
        "Without it, nothing hides the material.",
        "{material}.setDepthCulling({value});",
    ),
    Setting(
        "polygonOffset",
        "material",
        float,
        "Moves its depth, as both the scale and the constant. Below 0 is nearer.",
        "{material}.setPolygonOffset({value}, {value});",
    ),
)


class Filament(Engine):
    title, evidence, version = "Filament", "run", "1.53"
    settings, language, order_setting = SETTINGS, "javascript", "priority"
    module_form = ModuleForm("cpp", ("filament.cpp.in",), "extras", "name", loads_all_scenes=True)
    ties_are_stable, float_depth = False, True
    passes = in_linear_light(OPAQUE_PASS, replace(TRANSMISSION_PASS, order="near to far"), BLENDED_PASS, OVERLAY_PASS)
    sort_key = "the depth of its centre along the view"
    reads_gpu_instancing = False
    ranking, in_front = Ranking("priority", DEFAULT_PRIORITY), {"polygonOffset": -1}

    def explicit_order(self, queue: SceneQueue) -> Array:
        return self.object_setting(queue, "priority", DEFAULT_PRIORITY)

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        if is_glass := material.transmission > 0 and queued_in == RenderPass.BLENDED:
            draw = draw.as_glass(material).to(TRANSMISSION_PASS)
        draw = draw.adjusted(own.get("depthWrite"), offset=[own.get("polygonOffset", 0)] * 2)
        if not own.get("depthCulling", True):
            draw = draw.changed(depth_test=DepthTest.ALWAYS)
        return draw.back_then_front() if material.alpha_mode == "blend" and not is_glass else [draw]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, node, _ = objects_as_units(queue)
        points = LoaderBounds(widened_box).unit_centres(queue, unit)
        depth, priority = view.to_eye_space(points)[:, 2], self.explicit_order(queue)
        # It sorts by the bits of the negated depth as a float. So centres behind the eye come last, furthest first.
        bits = (-depth).astype(np.float32).view(np.uint32).astype(np.int64)[unit]
        # All but blended objects go near to far, in buckets of the top 10 bits, and by material within those.
        coarse = [bits >> 22, material_order(queue)]
        # Within a bucket, the glass that the file lists last was seen to come first.
        is_glass = queue.material_mask(lambda each: each.transmission > 0)
        blended = [
            priority,
            np.where(is_glass, coarse[0], -bits),
            np.where(is_glass, -coarse[1].astype(np.int64), 0),
            tree_position(queue),
        ]
        rows = sorted_rows(queue, [is_cut_out(queue), priority, *coarse], blended)
        return Sorting(rows, unit, node, points, depth, explicit=priority)

    def in_draw_order(self, frame: DrawList) -> DrawList:
        """Among equally far ranges, such as those of one object, all back faces come before any front faces."""
        frame = super().in_draw_order(frame)
        if not frame.repeat.any() or frame.sorting.explicit is None:
            return frame
        depth = frame.sorting.distance[frame.unit].astype(np.float32)
        starts = run_starts(frame.pass_index, frame.sorting.explicit[frame.rows], depth)
        tie = np.repeat(starts, np.diff(starts, append=len(frame)))
        return frame.only(np.lexsort((frame.repeat, tie)))


ENGINE = Filament()
