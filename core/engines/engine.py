"""What every engine shares. A subclass in a module of its own says how that engine differs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from okeditor.core.checks.order import centre_sort_checks
from okeditor.core.checks.overlap import OVERLAP_CHECKS
from okeditor.core.checks.ties import lucky_ties, unstable_ties
from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.data.engine_settings import EngineSettings, Owner, Setting, Value
from okeditor.core.data.material import Material, RenderPass
from okeditor.core.data.text import counted
from okeditor.core.data.traits import TraitTable
from okeditor.core.diagnose.advice import Check
from okeditor.core.diagnose.wording import ordinal
from okeditor.core.engines.app_terms import AppTerms
from okeditor.core.engines.draw_table import DrawTable, MaterialDraw, draw_table
from okeditor.core.engines.instancing import INSTANCING_IGNORED, without_instances
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.engines.passes import BLENDED_PASS, OPAQUE_PASS, OVERLAY_PASS
from okeditor.core.engines.ranking import Ranking
from okeditor.core.frame.frame import BACKDROP, FrameCamera, Pass
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import (
    ADDITIVE_BLEND,
    ALPHA_BLEND,
    NO_BLEND,
    Cull,
    DepthTest,
    PipelineState,
)
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.rules import ALL_VISIBLE, VisibilityResult, apply_rules
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.view_dependent import resolved_for_view, with_sky

_NO_TRAITS = TraitTable()


class Engine:
    """A subclass sets `title` and defines `sort`. The defaults of the rest fit an engine that sorts objects."""

    title = "the engine"
    name = ""  # The registry sets it, to the name of the module or of the entry point.
    # Whether the profile was held against the real engine, or only read from its source and docs; and which version.
    evidence: Literal["run", "read"] = "read"
    version = ""
    reads_okinawa_extras = False  # Whether `extras.okinawa` and the kinds of object act.
    settings: tuple[Setting, ...] = ()
    language = ""  # That of the settings' code: "javascript", "gdscript", "csharp", "cpp" or "rust".
    module_form: ModuleForm | None = None  # For code that applies all the settings to a loaded model.
    passes: tuple[Pass, ...] = (OPAQUE_PASS, BLENDED_PASS, OVERLAY_PASS)
    reads_gpu_instancing = True  # Whether its loader has EXT_mesh_gpu_instancing.
    depth_test, point_size = DepthTest.LEQUAL, 1
    float_depth = False  # Whether its depth buffer is reversed and in floating point, and so loses no precision.
    ties_are_stable = True  # Whether units that are equally far away always keep one order.
    ties_reversed = False  # Whether, of two units that are equally far away, the later in the tree is drawn first.
    ties_wait_for_images = False  # Whether objects that tie go in the order in which their images were decoded.
    has_skins, keeps_tangents = True, False  # For the latter, see PipelineState.
    sort_key = "the distance to the centre of its bounds"
    sort_unit = "object"  # What sentences call the things that it sorts.
    order_setting = "an explicit order"  # What a programmer sets there to override its sort.
    app_terms: AppTerms | None = None  # For an engine whose scene graph a probe can read.
    ranking: Ranking | None = None  # The setting that gives an order whatever the distance, if there is one.
    # The settings of a material that bring a decal in front of its wall, and that give it a depth pre-pass.
    in_front: Mapping[str, Value] = MappingProxyType({})
    pre_pass: Mapping[str, Value] = MappingProxyType({})
    # How to turn on each of its own techniques that need no order, by their names in diagnose/order_free.py.
    techniques: Mapping[str, str] = MappingProxyType({})

    def import_material(self, material: Material, queued_in: RenderPass) -> Sequence[MaterialDraw]:
        """Returns the draws, at least one, that the engine makes of each range with this material.

        `queued_in` is the pass that the material asks for, unless a hook or a render listener has chosen another.
        """
        blend = ADDITIVE_BLEND if material.alpha_mode == "additive" else ALPHA_BLEND if material.blends else NO_BLEND
        state = PipelineState(
            blend,
            DepthTest.ALWAYS if queued_in == RenderPass.OVERLAY else self.depth_test,
            depth_write=queued_in == RenderPass.OPAQUE or (queued_in == RenderPass.BLENDED and material.depth_write),
            cull=Cull.NONE if material.double_sided else Cull.BACK,
            point_size=self.point_size,
        )
        return [MaterialDraw(queued_in, state)]

    def triangle_order(self, queue: SceneQueue) -> Mapping[int, Array] | None:
        """An engine whose importer reorders triangles returns their order, for each mesh in which that can show."""
        return None

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        """Orders every row of the queue. Culling comes afterwards, and draws then go to their passes in this order."""
        raise NotImplementedError

    def explicit_order(self, queue: SceneQueue) -> Array | None:
        """Returns `Sorting.explicit`, which needs no view, for an engine whose advice reads that."""
        return None

    def sort_with_history(self, queue: SceneQueue, view: View, kept_order: Array | None) -> Sorting:
        """An engine that does not sort in every frame overrides this, and goes on using an earlier `kept_order`."""
        return self.sort(queue, view)

    @property
    def keeps_order(self) -> bool:
        """Whether a sort may serve for several frames, so that the sort interval matters."""
        return type(self).sort_with_history is not Engine.sort_with_history

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The causes of wrong pixels in its frames, in the order in which they are tried, and any advice of its own."""
        of_sort = centre_sort_checks(self.title, self.order_setting, self.ties_reversed)
        ties = (lucky_ties if self.ties_are_stable else unstable_ties)(self.title, self.order_setting)
        return *OVERLAP_CHECKS, *of_sort, ties, *([] if self.reads_gpu_instancing else [INSTANCING_IGNORED])

    @property
    def opaque_order(self) -> str:
        """The subject of a sentence on what its order saves in overdraw."""
        return f"The order of {self.title}"

    def draw_calls(self, frame: DrawList) -> int:
        """Returns the number of draw calls that the engine would make for this frame, without shadows and effects."""
        return len(frame)

    def cannot_draw(self, queue: Queue) -> list[str]:
        """Returns notes on what okeditor draws although the engine does not support it. They never fail a check."""
        return []

    def explain_order(self, frame: DrawList, node: int, draws: Array) -> list[str]:
        """Says in sentences why these draws, which are a node's own or its descendants', come where they do."""
        lines, sorting = [], frame.sorting
        for at, first in zip(*np.unique(frame.pass_index[draws], return_index=True), strict=True):
            render_pass, draw = frame.passes[at], draws[first]
            if not render_pass.depth_sorted:
                lines.append(self.explain_pass(render_pass))
                continue
            unit, units = frame.unit[draw], np.unique(frame.unit[frame.pass_index == at])
            rank, head = int((sorting.distance[units] < sorting.distance[unit]).sum()), int(sorting.node[unit])
            whose = "Its" if head == node else f"It goes with '{frame.queue.paths.label(head)}', whose"
            lines += [
                f"In the {render_pass.name} pass, {self.title} draws each {self.sort_unit} {render_pass.order}, "
                f"by {self.sort_key}.",
                f"{whose} sort distance is {sorting.distance[unit]:.4g}: the {f'{ordinal(rank + 1)} ' if rank else ''}"
                f"nearest of {counted(len(units), self.sort_unit)} in that pass.",
            ]
            if sorting.explicit is not None and np.ptp(sorting.explicit[frame.rows[frame.pass_index == at]]):
                lines.append(f"Not all of them have the same {self.order_setting}, which overrides that sort.")
        return lines

    def explain_pass(self, render_pass: Pass) -> str:
        """The sentence for an object's draws in a pass that is not depth-sorted."""
        if render_pass.target == BACKDROP:
            return "It is also drawn into the copy of the frame that glass shows."
        return (
            f"{self.title} draws the {render_pass.name} pass {render_pass.order}. "
            "The depth test decides what is seen there, so its turn matters only for speed."
        )

    def sort_place(self, frame: DrawList, draws: Array) -> tuple[int, str]:
        """Returns the sort unit of the first blended draw among these, or else of the first, and its rank in words."""
        unit = int(frame.unit[draws[frame.depth_sorted[draws].argmax()]])
        rank, units = int(frame.sorting.rank[unit]), counted(len(frame.sorting.node), self.sort_unit)
        return unit, f"the {ordinal(rank + 1)} nearest of {units}" if rank else f"the nearest of {units}"

    # Settings

    def settings_of(self, material: Material) -> dict[str, Any]:
        """Returns the valid settings that a material has under this engine."""
        return self._valid(material.engine_settings, "material") if material.engine_settings else {}

    def object_setting(self, queue: SceneQueue, name: str, default: float | Array) -> Array:
        """Returns the value of a setting of objects for each row, and `default` where it is not set."""
        if (key := (self, name)) not in queue.engine_cache:
            by_node = np.full(len(queue.names), np.nan)
            for node, own in queue.snapshot.engine_settings.items():
                by_node[node] = self._valid(own, "object").get(name, np.nan)
            queue.engine_cache[key] = by_node[queue.node]
        return np.where(np.isnan(queue.engine_cache[key]), default, queue.engine_cache[key])

    def order_values(self, rank: int, count: int) -> tuple[Owner, dict[str, Value]] | None:
        """Returns the settings that draw one of `count` things in its turn, from 0, whatever its distance.

        It returns None if the engine has no such setting, or too few values of it. The order holds within a pass.
        """
        if self.ranking is None:
            return None
        setting = next(each for each in self.settings if each.name == self.ranking.setting)
        value = self.ranking.value(rank, count, setting.limits)
        return None if value is None else (setting.owner, {setting.name: value})

    def _valid(self, settings: EngineSettings, owner: Owner) -> dict[str, Any]:
        return {each.name: value for each, value in settings.applied(self.name, self.settings, owner).items()}

    # Building frames

    def imported(self, queue: SceneQueue) -> SceneQueue:
        """Returns the queue as this engine's loader would leave it. The rows and their materials stay the same."""
        queue = queue.source
        if self.reads_okinawa_extras:
            return queue
        if not self.reads_gpu_instancing:
            queue = without_instances(queue)
        changes: dict[str, Any] = {}
        if (render_pass := self._draw_table(queue).render_pass) is not queue.render_pass:
            changes["render_pass"] = render_pass
        if queue.snapshot.traits:
            changes["snapshot"] = replace(queue.snapshot, traits=_NO_TRAITS)
        # The GL backend makes its tables again for each new object of primitive instances, so this one is kept.
        if (kept := queue.engine_cache.get((self, "import"))) is None:
            kept = None, None, self.triangle_order(queue.changed(render_pass=render_pass))
        if kept[0] is not queue.primitives:
            kept = queue.primitives, kept[2] and replace(queue.primitives, triangle_order=kept[2]), kept[2]
        queue.engine_cache[self, "import"] = kept
        if kept[1]:
            changes["primitives"] = kept[1]
        return queue.view_specific(**changes) if changes else queue

    def resolved(self, queue: SceneQueue, view: View) -> SceneQueue:
        """Returns the imported queue, with any billboards and particles fitted to a view."""
        return resolved_for_view(self.imported(queue), view)

    def build_frame(self, queue: SceneQueue, view: View, kept_order: Array | None = None) -> DrawList:
        """Applies the visibility rules, culls and sorts. A sky comes first, and is never culled."""
        queue = self.resolved(queue, view)
        visibility = apply_rules(queue.snapshot, queue.traversal.position, view.eye)
        allowed = np.ones(len(queue), bool)
        if len(visibility.nodes):
            by_node, lights = ~queue.snapshot.tree.subtree_mask(visibility.nodes), queue.snapshot.lights
            allowed = by_node[queue.node]
            if not by_node[list(lights)].all():
                lights = {node: light for node, light in lights.items() if by_node[node]}
                queue = queue.view_specific(snapshot=replace(queue.snapshot, lights=lights))
        visible, planes = cull(queue, view, ~queue.sky & allowed)
        sorting = self.sort_with_history(queue, view, kept_order)
        rows = np.concatenate([np.flatnonzero(queue.sky & allowed), sorting.rows[visible[sorting.rows]]])
        return self.draw_rows(
            with_sky(queue, view, planes), rows, sorting, FrameCamera(view, planes, self.float_depth), visibility
        )

    def build_preview(self, queue: SceneQueue, view: View) -> DrawList:
        """Draws the queue of a subtree on its own: with no rule, no culling, and the studio in place of its lights."""
        queue = self.resolved(queue, view)
        if queue.snapshot.lights:
            queue = queue.view_specific(snapshot=replace(queue.snapshot, lights={}))
        sorting, planes = self.sort(queue, view), cull(queue, view, ~queue.sky)[1]
        rows = np.concatenate([np.flatnonzero(queue.sky), sorting.rows[~queue.sky[sorting.rows]]])
        return self.draw_rows(with_sky(queue, view, planes), rows, sorting, FrameCamera(view, planes, self.float_depth))

    def list_unsorted(self, queue: SceneQueue) -> DrawList:
        """Lists every draw of the queue, pass by pass and in tree order. It has no camera, and each root is a unit."""
        queue = queue if self.reads_okinawa_extras else self.imported(queue)
        rows, roots = np.arange(len(queue)), queue.traversal.roots
        sorting = Sorting(
            rows, queue.root, roots, queue.root_origins, np.zeros(len(roots)), explicit=self.explicit_order(queue)
        )
        return self.draw_rows(queue, rows, sorting)

    def draw_rows(
        self,
        queue: SceneQueue,
        rows: Array,
        sorting: Sorting,
        camera: FrameCamera | None = None,
        visibility: VisibilityResult = ALL_VISIBLE,
    ) -> DrawList:
        """Makes the draws of these rows, which keep their order within each pass."""
        table = self._draw_table(queue)
        entry, count, repeat = table.first[rows], table.length[rows], np.zeros(len(rows), np.int8)
        if (count != 1).any():
            entry, repeat = concat_ranges(entry, count), concat_ranges(np.zeros_like(count), count)
            rows = np.repeat(rows, count)
        passes = tuple(replace(each, camera=each.camera or camera) for each in self.passes)
        frame = DrawList(
            queue, passes, table.states, rows, table.pass_index[entry], table.state_index[entry], repeat,
            sorting=sorting, engine=self.name, visibility=visibility,
        )  # fmt: skip
        if any(each.target == BACKDROP for each in passes) and not frame.has_glass and frame.to_backdrop.any():
            frame = frame.only(~frame.to_backdrop)
        return self.in_draw_order(frame)

    def in_draw_order(self, frame: DrawList) -> DrawList:
        """Takes the draws row by row, and gathers those of each pass."""
        is_by_pass = (frame.pass_index[1:] >= frame.pass_index[:-1]).all()
        return frame if is_by_pass else frame.only(np.argsort(frame.pass_index, kind="stable"))

    def _draw_table(self, queue: SceneQueue) -> DrawTable:
        if self not in queue.engine_cache:
            queue.engine_cache[self] = draw_table(
                queue, self.name, self.passes, self.import_material, self.reads_okinawa_extras
            )
        table: DrawTable = queue.engine_cache[self]
        return table
