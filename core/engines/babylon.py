"""Babylon.js sorts ranges by the distance to their centres, and draws the instances of one mesh together."""

from functools import cached_property

import numpy as np

from okeditor.core.checks.order import in_one_unit, overridden, sorting_of
from okeditor.core.checks.overlap import OVERLAP_CHECKS
from okeditor.core.data.arrays import Array, lengths, run_starts
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.diagnose.advice import Check
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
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
from okeditor.core.engines.sort_keys import first_alike, is_cut_out, material_order, sorted_rows, tree_position
from okeditor.core.fix.context import of_all_rows
from okeditor.core.fix.mesh_fixes import UnshareMeshes
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

# The default alphaIndex is the largest number there is. This one is above any that can be set here.
NO_ALPHA_INDEX = 1e18
# The bounds of a skinned mesh are worked out once, as it is loaded.
BOUNDS = LoaderBounds(of_skin=lambda mesh: (mesh.at_rest or mesh).tight_box)
SETTINGS = (
    Setting.assigned("alphaIndex", "object", float, "A lower one is drawn earlier. Objects without one come last."),
    Setting.assigned("needDepthPrePass", "material", bool, "Draws its depth first, so only its nearest layer is seen."),
    Setting.assigned("separateCullingPass", "material", bool, "Draws its back faces first, and then its front faces."),
    Setting.assigned("forceDepthWrite", "material", bool, "Makes a blended material write depth."),
    Setting.assigned("disableDepthWrite", "material", bool, "Keeps an opaque material from writing depth."),
    Setting.assigned(
        "alphaMode", "material", ("ALPHA_COMBINE", "ALPHA_ADD"), "How it blends.", prefix="BABYLON.Constants."
    ),
    Setting.assigned("zOffset", "material", float, "Moves its depth by its slope. Below 0 is nearer."),
    Setting.assigned("zOffsetUnits", "material", float, "Moves its depth in steps. Below 0 is nearer."),
)
TECHNIQUES = {"depth-peeling": "scene.useOrderIndependentTransparency = true;"}
IN_FRONT, PRE_PASS = {"zOffset": -1, "zOffsetUnits": -4}, {"needDepthPrePass": True}
_MODES = ("OPAQUE", "ALPHATEST", "ALPHABLEND", "ALPHATESTANDBLEND")
_BLENDINGS = ("DISABLE", "ADD", "COMBINE", "SUBTRACT", "MULTIPLY", "MAXIMIZED", "ONEONE", "PREMULTIPLIED")
APP_TERMS = ScriptTerms(
    visible="isVisible",
    order="alphaIndex",
    order_starts_high=True,
    group_order="renderingGroupId",
    group_type="",
    by_name="{scene}.getNodeByName({name})",
    root="{scene}.rootNodes[{index}]",
    child="{parent}.getChildren()[{index}]",
    material_at="{object}.material.subMaterials[{index}]",
    constants={
        "transparencyMode": dict(enumerate(f"BABYLON.Material.MATERIAL_{name}" for name in _MODES)),
        "alphaMode": dict(enumerate(f"BABYLON.Constants.ALPHA_{name}" for name in _BLENDINGS)),
    },
    sorted_as_blended={},
    no_depth_write={"forceDepthWrite": False},
    back_faces_first={"separateCullingPass": True},
    cut_out={"transparencyMode": 1},
    opaque={"transparencyMode": 0},
    needs_no_order=PRE_PASS,
    needs_no_order_title="Give {} a depth pre-pass, which hides all that is see-through behind its nearest layer",
    needs_no_order_causes=("self-overlap",),  # Anywhere else it would take another object out of the picture.
    glass_as_blend={},
    in_front=IN_FRONT,
)


def _sorted_with_instances(pairs: InvertedPairs) -> Array:
    """Marks the pairs with an instance, which their own distances would have put in the right order."""
    frame, sorting = pairs.frame, sorting_of(pairs.frame)
    rows = frame.rows[np.stack([pairs.first, pairs.second])]
    near, far = lengths(frame.queue.centres(rows.ravel()) - frame.view.eye).reshape(2, -1)
    has_instance = (np.bincount(sorting.unit)[sorting.unit[rows]] > 1).any(0)
    mask: Array = in_one_unit(pairs) | (has_instance & (near < far) & ~overridden(pairs))
    return mask


def _describe_instances(finding: Finding) -> Wording:
    unit = sorting_of(finding.frame).unit
    count, name = max(zip(np.bincount(unit)[unit[finding.rows]].tolist(), finding.names, strict=True))
    return Wording(
        f"{finding.inversion} {name} is one of {count:,} objects that share a mesh. Babylon.js draws them together, "
        "unsorted, when the turn of the first comes.",
        "Give each a mesh of its own, or load the file with createInstances off.",
    )


SHARED_MESH = PairCheck(
    "instances-unsorted",
    _sorted_with_instances,
    _describe_instances,
    (UnshareMeshes.offer,),
    (of_all_rows(UnshareMeshes.offer),),
)


class Babylon(Engine):
    title, evidence, version = "Babylon.js", "run", "9.28"
    settings, language, order_setting, app_terms = SETTINGS, "javascript", "alphaIndex", APP_TERMS
    module_form = ModuleForm("javascript", ("babylon.js.in", "by_order.js.in"), skins_follow_children=True)
    techniques = TECHNIQUES
    passes = (OPAQUE_BY_MATERIAL, BACKDROP_PASS, TRANSMISSION_PASS, BLENDED_PASS, OVERLAY_PASS)
    sort_unit = "range"
    ranking, in_front, pre_pass = Ranking("alphaIndex"), IN_FRONT, PRE_PASS

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        shared = super().checks
        return *shared[: len(OVERLAP_CHECKS)], SHARED_MESH, *shared[len(OVERLAP_CHECKS) :]

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        is_blend, is_sorted = material.alpha_mode == "blend", queued_in == RenderPass.BLENDED
        if is_glass := material.transmission > 0 and is_sorted:
            # Without BLEND it is really in the opaque list. The nearest surface wins there, as it does in this pass.
            draw = draw.as_glass(material).to(BLENDED_PASS if is_blend else TRANSMISSION_PASS)
        draw = draw.adjusted(
            True if own.get("forceDepthWrite") else False if own.get("disableDepthWrite") else None,
            additive=own.get("alphaMode") == "ALPHA_ADD" and is_blend and not is_glass,
            offset=(own.get("zOffset", 0), own.get("zOffsetUnits", 0)),
        )
        draws = draw.back_then_front() if own.get("separateCullingPass") else [draw]
        if is_blend and own.get("needDepthPrePass") and not own.get("disableDepthWrite"):
            draws = [*(each.depth_only() for each in draws), *draws]
        # Everything but glass is drawn into the backdrop too, even what lies in front of the glass.
        return [*draws, *(each.to(BACKDROP_PASS) for each in draws if is_sorted and not is_glass)]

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
        points = np.where(is_indexed[:, None], BOUNDS.range_centres(queue)[heads], origins)
        distance, created = lengths(points - view.eye), tree_position(queue)[source]
        index = self.object_setting(queue, "alphaIndex", NO_ALPHA_INDEX)[source]
        opaque = [is_cut_out(queue), material_order(queue), created]
        rows = sorted_rows(queue, opaque, blended=[index, -distance[unit], created])
        return Sorting(rows, unit, queue.node[heads], points, distance, explicit=index)

    def in_draw_order(self, frame: DrawList) -> DrawList:
        """Where a material takes several draws, all the instances of a mesh get the first before any gets the next."""
        frame = super().in_draw_order(frame)
        if not frame.repeat.any():
            return frame
        batch = np.zeros(len(frame), np.int64)
        batch[run_starts(frame.pass_index, frame.unit)] = 1
        return frame.only(np.lexsort((frame.repeat, np.cumsum(batch))))

    def draw_calls(self, frame: DrawList) -> int:
        """The instances of a mesh are one call. With glass in view, the opaque objects are drawn twice."""
        calls = np.unique(frame.unit.astype(np.int64) << 8 | frame.repeat, return_index=True)[1]
        return len(calls) + (int(frame.before_blending[calls].sum()) if frame.has_glass else 0)


ENGINE = Babylon()
