"""three.js, and so model-viewer, makes an object of each range and sorts those by the view depth of their centres."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.data.skin import PosedMesh
from okeditor.core.engines.app_terms import ScriptTerms
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.loader_bounds import LoaderBounds
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import (
    BACKDROP_PASS,
    BLENDED_PASS,
    OPAQUE_BY_MATERIAL,
    OVERLAY_PASS,
    TRANSMISSION_PASS,
)
from okeditor.core.engines.ranking import Ranking
from okeditor.core.engines.sort_keys import first_alike, material_order, sorted_rows, tree_position
from okeditor.core.frame.pipeline_state import Cull
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

SETTINGS = (
    Setting.assigned("renderOrder", "object", float, "A higher one is drawn later in its pass. The default is 0."),
    Setting.assigned("depthWrite", "material", bool, "Whether it writes depth."),
    Setting.assigned("depthTest", "material", bool, "Without it, nothing hides the material."),
    Setting.assigned("forceSinglePass", "material", bool, "Draws both sides at once, and not the back faces first."),
    Setting.assigned("blending", "material", ("NormalBlending", "AdditiveBlending"), "How it blends.", prefix="THREE."),
    Setting.assigned("polygonOffset", "material", bool, "Turns on the factor and the units below."),
    Setting.assigned("polygonOffsetFactor", "material", float, "Moves its depth by its slope. Below 0 is nearer."),
    Setting.assigned("polygonOffsetUnits", "material", float, "Moves its depth in steps. Below 0 is nearer."),
)
TECHNIQUES = {
    "alpha-hash": "Object.assign(material, { alphaHash: true, transparent: false, depthWrite: true });",
    "alpha-to-coverage": "Make the renderer with antialias, then "
    "Object.assign(material, { alphaToCoverage: true, transparent: false, depthWrite: true });",
    "weighted-blending": "With WebGPURenderer and the addon OITPassNode.js, "
    "renderPipeline.outputNode = oitPass(scene, camera);",
}
IN_FRONT = {"polygonOffset": True, "polygonOffsetFactor": -1, "polygonOffsetUnits": -4}
_BLENDINGS = ("No", "Normal", "Additive", "Subtractive", "Multiply", "Custom")
APP_TERMS = ScriptTerms(
    visible="visible",
    order="renderOrder",
    order_starts_high=False,
    group_order="renderOrder",
    group_type="Group",
    by_name="{scene}.getObjectByName({name})",
    root="{scene}.children[{index}]",
    child="{parent}.children[{index}]",
    material_at="{object}.material[{index}]",
    constants={
        "side": dict(enumerate(("THREE.FrontSide", "THREE.BackSide", "THREE.DoubleSide"))),
        "blending": dict(enumerate(f"THREE.{name}Blending" for name in _BLENDINGS)),
    },
    sorted_as_blended={"transparent": True},
    no_depth_write={"depthWrite": False},
    back_faces_first={"forceSinglePass": False},
    cut_out={"transparent": False, "alphaTest": 0.5, "depthWrite": True},
    opaque={"transparent": False, "depthWrite": True},
    needs_no_order={"transparent": False, "alphaHash": True, "depthWrite": True},
    needs_no_order_title="Hash the alpha of {}, which is grainy but needs no order",
    needs_no_order_causes=("self-overlap", "instances-unsorted", "depth-write", "intersecting", "cycle"),
    glass_as_blend={"transmission": 0, "transparent": True, "opacity": 0.3, "depthWrite": False},
    in_front=IN_FRONT,
    hides_descendants=True,
)


class ThreeJs(Engine):
    title, evidence, version = "three.js", "run", "r188"
    settings, language, order_setting, app_terms = SETTINGS, "javascript", "renderOrder", APP_TERMS
    module_form = ModuleForm("javascript", ("threejs.js.in", "by_order.js.in"))
    techniques = TECHNIQUES
    passes = (OPAQUE_BY_MATERIAL, BACKDROP_PASS, TRANSMISSION_PASS, BLENDED_PASS, OVERLAY_PASS)
    ties_wait_for_images = True
    sort_unit, sort_key = "range", "the depth of its centre along the view"
    ranking, in_front = Ranking("renderOrder"), IN_FRONT

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        if is_glass := material.transmission > 0 and queued_in == RenderPass.BLENDED:
            draw = draw.as_glass(material).to(TRANSMISSION_PASS)
        offset = [own.get(f"polygonOffset{name}", 0) * own.get("polygonOffset", False) for name in ("Factor", "Units")]
        draw = draw.adjusted(
            own.get("depthWrite", True if material.mtoon and material.mtoon.z_write else None),
            own.get("depthTest", True),
            own.get("blending") == "AdditiveBlending" and not is_glass,
            offset,
        )
        # MToon is a ShaderMaterial, which has forceSinglePass on.
        in_two = material.alpha_mode == "blend" and not own.get("forceSinglePass", material.mtoon is not None)
        draws = draw.back_then_front() if in_two else [draw]
        if is_glass and material.double_sided:
            draws.append(draw.changed(cull=Cull.FRONT).to(BACKDROP_PASS))
        return draws

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        every_row = np.arange(len(queue))
        points = LoaderBounds(of_skin=_skinned_centre).range_centres(queue)
        depth, ids = view.to_eye_space(points)[:, 2], _object_id_keys(queue)
        order = self.object_setting(queue, "renderOrder", queue.material_values(_mtoon_render_order))
        rows = sorted_rows(queue, opaque=[order, material_order(queue), depth, *ids], blended=[order, -depth, *ids])
        return Sorting(rows, every_row, queue.node, points, depth, explicit=order)

    def draw_calls(self, frame: DrawList) -> int:
        """With glass in view, the opaque objects are drawn into the backdrop too. MToon's outline is a draw."""
        outlines = frame.queue.material_mask(lambda each: bool(each.mtoon and each.mtoon.outline))[frame.rows]
        return len(frame) + int(outlines.sum()) + (int(frame.before_blending.sum()) if frame.has_glass else 0)


def _skinned_centre(mesh: PosedMesh) -> tuple[Array, Array]:
    """It works out a skinned mesh's sphere once, in the first frame, which is taken to show the file's own pose."""
    centre = (mesh.at_rest or mesh).grown_sphere_centre
    return centre, centre


def _mtoon_render_order(material: Material) -> int:
    """What three-vrm sets. Materials that write depth get 0 to 9, and the others 10 to 19."""
    return material.mtoon.queue_offset + (0 if material.mtoon.z_write else 19) if material.mtoon else 0


def _object_id_keys(queue: SceneQueue) -> list[Array]:
    """Ties go by object id, which rises in the order in which GLTFLoader has the data of each mesh.

    It fetches indices last, and waits longer still for images. It clones a mesh with several users after it has made
    the others. Among meshes with different images the order is that of decoding, which no profile can know.
    """
    mesh = queue.primitives.mesh[queue.primitive]
    first_user = queue.node[first_alike(queue, mesh)]
    has_indices = queue.primitives.attribute_mask[queue.primitive] & AttributeMask.INDICES
    is_shared, is_indexed = np.bincount(mesh)[mesh] > 1, np.bincount(queue.node, has_indices)[first_user] > 0
    has_images = np.bincount(queue.node, queue.material_mask(lambda each: any(each.maps)))[first_user] > 0
    return [has_images, is_shared, is_indexed, queue.traversal.position[first_user], tree_position(queue)]


ENGINE = ThreeJs()
