"""Unity 6 with URP and glTFast, in linear colour and with the Opaque Texture on. Render queues come before distance."""

import numpy as np

from okeditor.core.data.arrays import Array, lengths, run_starts
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import UV_SETS, Material, RenderPass
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.loader_bounds import LoaderBounds, box_of_joints
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import BLENDED_PASS, OPAQUE_PASS, OVERLAY_PASS, in_linear_light
from okeditor.core.engines.ranking import Ranking
from okeditor.core.engines.sort_keys import sorted_rows, tree_position
from okeditor.core.frame.pipeline_state import NO_BLEND, Glass
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue

# Render queues. Those from FIRST_TRANSPARENT on are drawn after the opaque ones, far to near.
GEOMETRY, ALPHA_TEST, FIRST_TRANSPARENT, TRANSPARENT, LAST_QUEUE = 2000, 2450, 2501, 3000, 5000
SETTINGS = (
    Setting.assigned(
        "sortingOrder", "object", int, "A higher one is drawn later in its pass, whatever its queue.", (-32768, 32767)
    ),
    # In a lower queue a blended material would be drawn among the opaque ones, where no order is judged.
    Setting.assigned(
        "renderQueue",
        "material",
        int,
        "A higher one is drawn later, whatever its distance. BLEND is imported with 3000.",
        (FIRST_TRANSPARENT, LAST_QUEUE),
    ),
    Setting(
        "_ZWrite",
        "material",
        bool,
        "Whether a material in a transparent queue writes depth. MToon ignores it.",
        '{material}.SetFloat("_ZWrite", {value} ? 1 : 0);',
    ),
    Setting(
        "_DstBlend",
        "material",
        ("OneMinusSrcAlpha", "One"),
        "With One, a BLEND material adds its light. MToon ignores it.",
        '{material}.SetFloat("_DstBlend", (float)UnityEngine.Rendering.BlendMode.{value});',
    ),
)


class Unity(Engine):
    title, version = "Unity", "6 (URP, glTFast 6.14)"
    settings, language, order_setting = SETTINGS, "csharp", "renderQueue or sortingOrder"
    module_form = ModuleForm("csharp", ("unity.cs.in",), "path", "name")
    float_depth = True  # On all but OpenGL and WebGL.
    passes = in_linear_light(OPAQUE_PASS, BLENDED_PASS, OVERLAY_PASS)
    ranking = Ranking("sortingOrder")

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        draw, blends = draw.changed(glass=Glass.SOLID), material.alpha_mode == "blend"
        if queued_in != material.render_pass or queued_in == RenderPass.OVERLAY:  # A hook has chosen the pass.
            return [draw]
        if is_glass := _is_glass(material):
            # glTFast turns blending on for all glass, so the alpha counts, and nothing writes depth.
            cutoff = material.alpha_cutoff if material.alpha_mode == "mask" else 0.0
            draw = draw.changed(glass=Glass.BACKDROP, alpha_cutoff=cutoff)
        elif not blends:
            draw = draw.changed(blend=NO_BLEND, depth_write=True)
            if "renderQueue" not in own:
                return [draw.to(OPAQUE_PASS)]
        if material.mtoon:  # Its shader has other names for these properties.
            own = {"_ZWrite": material.mtoon.z_write or not blends}
        adds = own.get("_DstBlend") == "One" and blends and not is_glass
        return [draw.adjusted(own.get("_ZWrite"), additive=adds).to(BLENDED_PASS)]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, submesh, by_unit, starts = _renderers(queue)
        points = LoaderBounds(of_skin=box_of_joints).unit_centres(queue, unit)
        distance = view.to_eye_space(points)[:, 2] if view.ortho_height else lengths(points - view.eye)
        order = self.object_setting(queue, "sortingOrder", 0) * LAST_QUEUE + queue.material_values(self._render_queue)
        blended = [order, -distance[unit], submesh, tree_position(queue)]
        rows = sorted_rows(queue, [order, distance[unit]], blended)
        return Sorting(rows, unit, queue.node[by_unit[starts]], points, distance, explicit=order)

    def _render_queue(self, material: Material) -> int:
        if material.alpha_mode == "mask":
            imported = ALPHA_TEST
        elif material.mtoon and material.alpha_mode == "blend":  # As UniVRM sets it.
            base, low, high = (FIRST_TRANSPARENT, 0, 9) if material.mtoon.z_write else (TRANSPARENT, -9, 0)
            imported = base + min(max(material.mtoon.queue_offset, low), high)
        else:
            imported = TRANSPARENT if material.alpha_mode != "opaque" or _is_glass(material) else GEOMETRY
        return int(self.settings_of(material).get("renderQueue", imported))


def _is_glass(material: Material) -> bool:
    """Only the metallic-roughness shader has transmission."""
    return material.transmission > 0 and not (material.unlit or material.mtoon) and material.specular is None


def _renderers(queue: SceneQueue) -> tuple[Array, Array, Array, Array]:
    """glTFast makes one renderer of those primitives of a mesh that have the same vertex attributes.

    Returns each row's renderer and its submesh in that; the rows, renderer by renderer; and where each starts there.
    """
    if (key := "unity's renderers") not in queue.engine_cache:
        primitives, mesh = queue.primitives, queue.primitives.mesh[queue.primitive]
        uv_sets = np.zeros(len(primitives.meshes), np.int64)
        for at in np.unique(mesh[np.bincount(queue.transform)[queue.transform] > 1]).tolist():
            uv_sets[at] = sum(primitives.meshes[at].uv_set(number) is not None for number in range(UV_SETS))
        layout = uv_sets[mesh] << 8 | primitives.attribute_mask[queue.primitive] | AttributeMask.INDICES
        by_unit = np.lexsort((queue.range, layout, queue.transform))
        starts = run_starts(queue.transform[by_unit], layout[by_unit])
        unit, submesh = np.empty((2, len(queue)), np.int64)
        unit[by_unit] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(queue)))
        submesh[by_unit] = np.arange(len(queue)) - starts[unit[by_unit]]
        queue.engine_cache[key] = unit, submesh, by_unit, starts
    found: tuple[Array, Array, Array, Array] = queue.engine_cache[key]
    return found


ENGINE = Unity()
