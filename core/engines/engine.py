"""What every engine shares. A subclass in a module of its own says how that engine differs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from okeditor.core.checks.order import centre_sort_checks
from okeditor.core.checks.overlap import OVERLAP_CHECKS
from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.engine_settings import Setting
from okeditor.core.data.material import PASSES, Material, RenderPass
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Check
from okeditor.core.diagnose.findings import Wording
from okeditor.core.diagnose.wording import ordinal
from okeditor.core.errors import OkError
from okeditor.core.frame.frame import FrameCamera, Pass
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import (
    ADDITIVE_BLEND,
    ALPHA_BLEND,
    NO_BLEND,
    Cull,
    DepthTest,
    PipelineState,
    check_state,
)
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.rules import ALL_VISIBLE, VisibilityResult, apply_rules
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.view_dependent import resolved_for_view, with_sky

# The passes of the built-in engines. Their indices are the constants OPAQUE, BLENDED and OVERLAY.
OPAQUE_PASS = Pass(RenderPass.OPAQUE, order="near to far")
BLENDED_PASS = Pass(RenderPass.BLENDED, depth_sorted=True, order="far to near")
OVERLAY_PASS = Pass(RenderPass.OVERLAY, order="in tree order")
PASSES_BY_MATERIAL = (replace(OPAQUE_PASS, order="by material"), BLENDED_PASS, OVERLAY_PASS)


class MaterialDraw(NamedTuple):
    """One of the draws that an engine makes of a range. `render_pass` is the name of one of the engine's passes."""

    render_pass: str
    state: PipelineState


class _DrawTable(NamedTuple):
    """The draws of every row of a queue, from any view. Those of row r are the `length[r]` from `first[r]` on."""

    first: Array
    length: Array
    pass_index: Array
    state_index: Array
    states: tuple[PipelineState, ...]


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
    passes: tuple[Pass, ...] = (OPAQUE_PASS, BLENDED_PASS, OVERLAY_PASS)
    sort_unit = "object"  # What sentences call the things that it sorts.
    order_setting = "an explicit order"  # What a programmer sets there to override its sort.
    # Why it may sort two objects as one unit, and the remedy.
    batched = Wording("They are sorted as one batch, and draw in tree order within it.", "Take one out of the batch.")

    def import_material(self, material: Material, queued_in: RenderPass) -> Sequence[MaterialDraw]:
        """Returns the draws, at least one, that the engine makes of each range with this material.

        `queued_in` is the pass that the material asks for, unless a hook or a render listener has chosen another.
        """
        blend = ADDITIVE_BLEND if material.alpha_mode == "additive" else ALPHA_BLEND if material.blends else NO_BLEND
        state = PipelineState(
            blend,
            DepthTest.ALWAYS if queued_in == RenderPass.OVERLAY else DepthTest.LESS,
            depth_write=queued_in == RenderPass.OPAQUE or (queued_in == RenderPass.BLENDED and material.depth_write),
            cull=Cull.NONE if material.double_sided else Cull.BACK,
        )
        return [MaterialDraw(queued_in, state)]

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        """Orders every row of the queue. Culling comes afterwards, and draws then go to their passes in this order."""
        raise NotImplementedError

    def sort_with_history(self, queue: SceneQueue, view: View, kept_order: Array | None) -> Sorting:
        """An engine that does not sort in every frame overrides this, and goes on using an earlier `kept_order`."""
        return self.sort(queue, view)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The causes of wrong pixels in its frames, in the order in which they are tried, and any advice of its own."""
        return *OVERLAP_CHECKS, *centre_sort_checks(self.title, self.order_setting, self.batched)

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
        unit, place = self.sort_place(frame, draws)
        head = int(frame.sorting.node[unit])
        whose = "Its" if head == node else f"It goes with '{frame.queue.paths.label(head)}', whose"
        return [
            f"{self.title} sorts each blended {self.sort_unit} by the centre of its bounds, far to near.",
            f"{whose} sort distance is {frame.sorting.distance[unit]:.4g}: {place}.",
        ]

    def sort_place(self, frame: DrawList, draws: Array) -> tuple[int, str]:
        """Returns the sort unit of the first blended draw among these, or else of the first, and its rank in words."""
        unit = int(frame.unit[draws[frame.depth_sorted[draws].argmax()]])
        rank, units = int(frame.sorting.rank[unit]), counted(len(frame.sorting.node), self.sort_unit)
        return unit, f"the {ordinal(rank + 1)} nearest of {units}" if rank else f"the nearest of {units}"

    # Building frames

    def build_frame(self, queue: SceneQueue, view: View, kept_order: Array | None = None) -> DrawList:
        """Applies the visibility rules, culls and sorts. A sky comes first, and is never culled."""
        queue = resolved_for_view(queue.source, view)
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
        return self.draw_rows(with_sky(queue, view, planes), rows, sorting, FrameCamera(view, planes), visibility)

    def build_preview(self, queue: SceneQueue, view: View) -> DrawList:
        """Draws the queue of a subtree on its own: with no rule, no culling, and the studio in place of its lights."""
        queue = resolved_for_view(queue.source, view)
        if queue.snapshot.lights:
            queue = queue.view_specific(snapshot=replace(queue.snapshot, lights={}))
        sorting, planes = self.sort(queue, view), cull(queue, view, ~queue.sky)[1]
        rows = np.concatenate([np.flatnonzero(queue.sky), sorting.rows[~queue.sky[sorting.rows]]])
        return self.draw_rows(with_sky(queue, view, planes), rows, sorting, FrameCamera(view, planes))

    def list_unsorted(self, queue: SceneQueue) -> DrawList:
        """Lists every draw of the queue, pass by pass and in tree order. It has no camera, and each root is a unit."""
        rows, roots = np.arange(len(queue)), queue.traversal.roots
        return self.draw_rows(queue, rows, Sorting(rows, queue.root, roots, queue.root_origins, np.zeros(len(roots))))

    def draw_rows(
        self,
        queue: SceneQueue,
        rows: Array,
        sorting: Sorting,
        camera: FrameCamera | None = None,
        visibility: VisibilityResult = ALL_VISIBLE,
    ) -> DrawList:
        """Makes the draws of these rows, which keep their order within each pass."""
        if (table := queue.engine_cache.get(self)) is None:
            table = queue.engine_cache[self] = self._import_materials(queue)
        entry, count, repeat = table.first[rows], table.length[rows], np.zeros(len(rows), np.int8)
        if (count != 1).any():
            entry, repeat = concat_ranges(entry, count), concat_ranges(np.zeros_like(count), count)
            rows = np.repeat(rows, count)
        passes = tuple(replace(each, camera=each.camera or camera) for each in self.passes)
        frame = DrawList(
            queue, passes, table.states, rows, table.pass_index[entry], table.state_index[entry], repeat,
            sorting=sorting, engine=self.name, visibility=visibility,
        )  # fmt: skip
        is_by_pass = (frame.pass_index[1:] >= frame.pass_index[:-1]).all()
        return frame if is_by_pass else frame.only(np.argsort(frame.pass_index, kind="stable"))

    def _import_materials(self, queue: SceneQueue) -> _DrawTable:
        # Rows that agree in these four ways get the same draws. Each such case is one cell of `shape`.
        primitives = queue.primitives
        material_id, is_triangles = (
            primitives.material[queue.primitive],
            primitives.topology[queue.primitive] == TRIANGLES,
        )
        shape = len(primitives.materials) or 1, len(PASSES), 2, 2
        case = np.ravel_multi_index((material_id, queue.render_pass, is_triangles, queue.sky), shape)
        used = np.flatnonzero(np.bincount(case))

        draws: list[MaterialDraw] = []
        pass_index = {each.name: at for at, each in enumerate(self.passes)}
        counts = np.zeros(np.prod(shape), np.int32)
        for cell, material, queued_in, has_faces, is_sky in zip(used, *np.unravel_index(used, shape), strict=True):
            own = list(self.import_material(primitives.materials[material], PASSES[queued_in]))
            if not own or any(each.render_pass not in pass_index for each in own):
                raise OkError(f"the engine '{self.name}' must draw a {PASSES[queued_in]} material in one of its passes")
            if not has_faces:  # Points and lines have no sides, so draws that differ only in culling become one.
                own = list(dict.fromkeys(_changed(each, cull=Cull.NONE) for each in own))
            if is_sky:
                own = [_changed(each, depth_test=DepthTest.ALWAYS, depth_write=False) for each in own]
            draws += own
            counts[cell] = len(own)

        state_index = {state: at for at, state in enumerate(dict.fromkeys(each.state for each in draws))}
        for state in state_index:
            check_state(state, f"the engine '{self.name}'")
        return _DrawTable(
            starts_of(counts)[case],
            counts[case],
            np.array([pass_index[each.render_pass] for each in draws], np.int8),
            np.array([state_index[each.state] for each in draws], np.int32),
            tuple(state_index),
        )


def _changed(draw: MaterialDraw, **state: Any) -> MaterialDraw:
    return MaterialDraw(draw.render_pass, draw.state._replace(**state))
