"""Godot 4 with Forward+, after the editor's default import. It gives each BLEND material a depth pre-pass."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import BLENDED, Material, RenderPass
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.data.transforms import transform_points, world_boxes
from okeditor.core.engines.draw_table import MaterialDraw
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.introsort import partitioned
from okeditor.core.engines.loader_bounds import LoaderBounds, box_of_joints
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import (
    BLENDED_PASS,
    DEPTH_PASS,
    OPAQUE_BY_MATERIAL,
    OPAQUE_PASS,
    OVERLAY_PASS,
    in_linear_light,
)
from okeditor.core.engines.ranking import Ranking
from okeditor.core.engines.sort_keys import material_order, objects_as_units, sorted_rows, tree_position
from okeditor.core.engines.vertex_cache import vertex_cache_order
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, NO_BLEND, Glass
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

# In the pre-pass, only fragments with this much alpha write depth.
PRE_PASS_ALPHA = 0.99
# With more blended draws than this, following its sort would slow the frame, and ties keep their listed order.
MOST_FOLLOWED = 1000
# An explicit order uses sorting_offset, since objects may share a material and so its render_priority. The offsets
# differ by this much, which must be more than the model is deep.
RANK_OFFSET = 100_000
DISABLED, ALPHA, SCISSOR, PRE_PASS = TRANSPARENCIES = tuple(
    f"TRANSPARENCY_{name}" for name in ("DISABLED", "ALPHA", "ALPHA_SCISSOR", "ALPHA_DEPTH_PRE_PASS")
)
_, DEPTH_ALWAYS, DEPTH_DISABLED = DEPTH_DRAW_MODES = tuple(
    f"DEPTH_DRAW_{name}" for name in ("OPAQUE_ONLY", "ALWAYS", "DISABLED")
)
_IMPORTED_AS = {"opaque": DISABLED, "mask": SCISSOR, "blend": PRE_PASS, "additive": PRE_PASS}
# The import hint in a material's name that makes it plainly blended. Digits, spaces and underscores may follow it.
_ALPHA_HINT = re.compile(r"\$alpha|[-_]alpha[0-9_\x00- ]*\Z", re.IGNORECASE)

_setting = partial(Setting.assigned, end="")
_enum = partial(_setting, prefix="BaseMaterial3D.")
BOUNDS = LoaderBounds(lambda boxes: boxes.of_shapes, box_of_joints)
SETTINGS = (
    _setting("sorting_offset", "object", float, "It is sorted as if it were this much nearer."),
    _setting("sorting_use_aabb_center", "object", bool, "Without it, it is sorted by its origin."),
    _setting("render_priority", "material", int, "A higher one is drawn later, whatever its distance.", (-128, 127)),
    _enum("transparency", "material", TRANSPARENCIES, "How its alpha is used. BLEND is imported with the pre-pass."),
    _enum("depth_draw_mode", "material", DEPTH_DRAW_MODES, "When it writes depth."),
    _setting("no_depth_test", "material", bool, "With it, nothing hides the material."),
    _enum("blend_mode", "material", ("BLEND_MODE_MIX", "BLEND_MODE_ADD"), "How it blends."),
)
TECHNIQUES = {"alpha-hash": "material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA_HASH"}


class Godot(Engine):
    title, evidence, version = "Godot", "run", "4.6"
    settings, language, order_setting = SETTINGS, "gdscript", "sorting_offset or render_priority"
    module_form = ModuleForm("gdscript", ("godot.gd.in",), "extras", "extras")
    techniques = TECHNIQUES
    passes = in_linear_light(DEPTH_PASS, OPAQUE_BY_MATERIAL, BLENDED_PASS, OVERLAY_PASS)
    reads_gpu_instancing, ties_reversed, ties_are_stable, float_depth = False, True, False, True
    keeps_tangents = True
    ranking, pre_pass = Ranking("sorting_offset", step=RANK_OFFSET), {"transparency": PRE_PASS}

    def import_material(self, material: Material, queued_in: RenderPass) -> list[MaterialDraw]:
        """Opaque materials are in the real pre-pass too. That changes no pixel, so those draws are only counted."""
        [draw], own = super().import_material(material, queued_in), self.settings_of(material)
        draw = draw.changed(glass=Glass.SOLID, keeps_tangents=self.keeps_tangents)
        if queued_in != material.render_pass or queued_in == RenderPass.OVERLAY:  # A hook has chosen the pass.
            return [draw]
        if (transparency := self._transparency(material)) != _IMPORTED_AS[material.alpha_mode]:
            draw = draw.changed(alpha_cutoff=material.alpha_cutoff if transparency == SCISSOR else 0.0)

        blends, adds = transparency in (ALPHA, PRE_PASS), own.get("blend_mode") == "BLEND_MODE_ADD"
        depth_draw, tests_depth = own.get("depth_draw_mode"), not own.get("no_depth_test")
        uses_depth = tests_depth and depth_draw != DEPTH_DISABLED
        draw = draw.changed(blend=ALPHA_BLEND if blends else NO_BLEND)
        if uses_depth and not blends and not adds:
            return [draw.changed(depth_write=True).to(OPAQUE_PASS)]
        draw = draw.adjusted(depth_draw == DEPTH_ALWAYS, tests_depth, adds).to(BLENDED_PASS)
        can_be_solid = material.color[3] >= PRE_PASS_ALPHA or material.alpha_is_animated
        if transparency == PRE_PASS and uses_depth and can_be_solid:
            return [draw.depth_only().changed(blend=NO_BLEND, alpha_cutoff=PRE_PASS_ALPHA).to(DEPTH_PASS), draw]
        return [draw]

    def triangle_order(self, queue: SceneQueue) -> Mapping[int, Array]:
        primitives, primitive = queue.primitives, queue.primitive[queue.render_pass == BLENDED]
        primitive = primitive[(primitives.topology[primitive] == TRIANGLES) & (primitives.index_count[primitive] > 6)]
        meshes = np.unique(primitives.mesh[primitive[primitive < primitives.lasting]]).tolist()
        return {at: order for at in meshes if (order := vertex_cache_order(primitives.meshes[at])) is not None}

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        unit, node, _ = objects_as_units(queue)
        matrix, low, high = BOUNDS.unit_boxes(queue, unit)
        points, by_centre = transform_points(matrix, (low + high) / 2), np.ones(len(node), bool)
        if view.ortho_height:  # There it takes the corner of the object's box that is nearest along the view.
            low, high = world_boxes(matrix, low, high)
            points = np.where(view.axes[2] > 0, high, low)
        by_centre[unit] = self.object_setting(queue, "sorting_use_aabb_center", True)
        points[~by_centre] = matrix[~by_centre, :3, 3]
        # Its numbers have 32 bits, so centres that differ only by rounding mostly tie.
        from_eye = points.astype(np.float32) - np.array(view.eye, np.float32)
        distance = view.to_eye_space(points)[:, 2] if view.ortho_height else np.sqrt((from_eye * from_eye).sum(1))

        priority, offset = self._priority_and_offset(queue)
        opaque = [priority, material_order(queue), queue.primitives.mesh[queue.primitive], distance[unit]]
        # The renderer lists objects that were added together, and the surfaces of each, from the last to the first.
        blended = [priority, offset - distance[unit], -tree_position(queue)]
        rows = sorted_rows(queue, opaque, blended)
        return Sorting(rows, unit, node, points, distance, explicit=self.explicit_order(queue))

    def explicit_order(self, queue: SceneQueue) -> Array:
        priority, offset = self._priority_and_offset(queue)
        order: Array = priority * 4e9 + offset  # No offset is as large.
        return order

    def _priority_and_offset(self, queue: SceneQueue) -> tuple[Array, Array]:
        priority = queue.material_values(lambda each: self.settings_of(each).get("render_priority", 0))
        return priority, self.object_setting(queue, "sorting_offset", 0)

    def in_draw_order(self, frame: DrawList) -> DrawList:
        """Its sort is not stable. Where ranges tie, this follows that sort's steps to see how they fall."""
        frame = super().in_draw_order(frame)
        blended, explicit = np.flatnonzero(frame.depth_sorted), frame.sorting.explicit
        if len(blended) > MOST_FOLLOWED or explicit is None or frame.passes[0].camera is None:
            return frame
        rows, rank = frame.rows[blended], np.zeros(len(blended), np.int64)
        rank[run_starts(explicit[rows], frame.sorting.distance[frame.unit[blended]].astype(np.float32))] = 1
        if rank.all():
            return frame
        rank, as_listed = np.cumsum(rank), np.argsort(-tree_position(frame.queue)[rows], kind="stable")
        shuffled, order = as_listed[partitioned(rank[as_listed].tolist())], np.arange(len(frame))
        order[blended] = blended[shuffled[np.argsort(rank[shuffled], kind="stable")]]
        return frame.only(order)

    def draw_calls(self, frame: DrawList) -> int:
        """Adjacent draws of one mesh and material are one instanced call. All but plain blending is in the pre-pass."""
        frame = frame.only(frame.pass_mask(lambda each: each.name != DEPTH_PASS.name))
        primitives, mirrored = (
            frame.queue.primitives,
            frame.queue.transforms.mirrored[frame.queue.transform[frame.rows]],
        )
        calls = frame.only(run_starts(primitives.mesh[frame.primitive], primitives.material[frame.primitive], mirrored))
        is_plain = frame.queue.material_mask(lambda each: self._transparency(each) == ALPHA)[calls.rows]
        return 2 * len(calls) - int(is_plain.sum())

    def _transparency(self, material: Material) -> str:
        imported_as = ALPHA if _ALPHA_HINT.search(material.name) else _IMPORTED_AS[material.alpha_mode]
        return str(self.settings_of(material).get("transparency", imported_as))


ENGINE = Godot()
