"""The draws that an engine makes of every row of a queue. They hold from any view, so they are worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY, PASSES, Material, RenderPass
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.errors import OkError
from okeditor.core.frame.frame import Pass
from okeditor.core.frame.pipeline_state import (
    ADDITIVE_BLEND,
    NO_BLEND,
    Cull,
    DepthTest,
    Glass,
    PipelineState,
    check_state,
)
from okeditor.core.traversal.scene_queue import SceneQueue


class MaterialDraw(NamedTuple):
    """One of the draws that an engine makes of a range. `render_pass` is the name of one of the engine's passes."""

    render_pass: str
    state: PipelineState

    def changed(self, **state: Any) -> "MaterialDraw":
        return MaterialDraw(self.render_pass, self.state._replace(**state))

    def to(self, render_pass: Pass) -> "MaterialDraw":
        return MaterialDraw(render_pass.name, self.state)

    def adjusted(
        self, depth_write: bool | None = None, depth_test: bool = True, additive: bool = False, offset: Any = (0, 0)
    ) -> "MaterialDraw":
        """Applies the settings that most engines have. In OpenGL, a draw with no depth test writes no depth either."""
        state = self.state
        return self.changed(
            blend=ADDITIVE_BLEND if additive else state.blend,
            depth_write=depth_test and (state.depth_write if depth_write is None else depth_write),
            depth_test=state.depth_test if depth_test else DepthTest.ALWAYS,
            polygon_offset=tuple(map(float, offset)),
        )

    def as_glass(self, material: Material) -> "MaterialDraw":
        """Makes it show the backdrop. Unless the material is BLEND as well, it is drawn as an opaque one is."""
        if material.alpha_mode == "blend":
            return self.changed(glass=Glass.BACKDROP)
        return self.changed(glass=Glass.BACKDROP, blend=NO_BLEND, depth_write=True)

    def depth_only(self) -> "MaterialDraw":
        return self.changed(depth_write=True, color_mask=(False, False, False))

    def back_then_front(self) -> list["MaterialDraw"]:
        """Splits a two-sided draw into one of its back faces and one of its front faces."""
        return [self.changed(cull=side) for side in (Cull.FRONT, Cull.BACK)] if self.state.cull == Cull.NONE else [self]


class DrawTable(NamedTuple):
    """The draws of row r are the `length[r]` from `first[r]` on."""

    first: Array
    length: Array
    pass_index: Array
    state_index: Array
    states: tuple[PipelineState, ...]
    render_pass: Array  # For each row, whether the engine sorts it as opaque, as blended or as an overlay.


def draw_table(
    queue: SceneQueue,
    engine: str,
    passes: Sequence[Pass],
    import_material: Callable[[Material, RenderPass], Sequence[MaterialDraw]],
    with_extras: bool,
) -> DrawTable:
    """Without `with_extras`, the materials are imported as if the file had no `extras.okinawa`."""
    # Rows that agree in these four ways get the same draws. Each such case is one cell of `shape`.
    primitives = queue.primitives
    material_id, is_triangles = primitives.material[queue.primitive], primitives.topology[queue.primitive] == TRIANGLES
    shape = len(primitives.materials) or 1, len(PASSES), 2, 2
    case = np.ravel_multi_index((material_id, queue.render_pass, is_triangles, queue.sky), shape)
    used = np.flatnonzero(np.bincount(case))

    draws: list[MaterialDraw] = []
    pass_index = {each.name: at for at, each in enumerate(passes)}
    counts, sorted_as = np.zeros(np.prod(shape), np.int32), np.zeros(np.prod(shape), np.int8)
    for cell, at, queued_at, has_faces, is_sky in zip(used, *np.unravel_index(used, shape), strict=True):
        material, queued_in = primitives.materials[at], PASSES[queued_at]
        if not with_extras:
            by_hook, material = queued_in != material.render_pass and not is_sky, _without_extras(material)
            queued_in = queued_in if by_hook else material.render_pass
        own = list(import_material(material, queued_in))
        if not own or any(each.render_pass not in pass_index for each in own):
            raise OkError(f"the engine '{engine}' must draw a {queued_in} material in one of its passes")
        if not has_faces:  # Points and lines have no sides, so draws that differ only in culling become one.
            own = list(dict.fromkeys(each.changed(cull=Cull.NONE) for each in own))
        if is_sky and with_extras:
            own = [each.changed(depth_test=DepthTest.ALWAYS, depth_write=False) for each in own]
        draws += own
        is_sorted = any(passes[pass_index[each.render_pass]].depth_sorted for each in own)
        counts[cell] = len(own)
        sorted_as[cell] = BLENDED if is_sorted else OVERLAY if queued_in == RenderPass.OVERLAY else OPAQUE

    state_index = {state: at for at, state in enumerate(dict.fromkeys(each.state for each in draws))}
    for state in state_index:
        check_state(state, f"the engine '{engine}'")
    return DrawTable(
        starts_of(counts)[case],
        counts[case],
        np.array([pass_index[each.render_pass] for each in draws], np.int8),
        np.array([state_index[each.state] for each in draws], np.int32),
        tuple(state_index),
        queue.render_pass if np.array_equal(sorted_as[case], queue.render_pass) else sorted_as[case],
    )


def _without_extras(material: Material) -> Material:
    """A file stores an additive material as BLEND."""
    if not (material.alpha_mode == "additive" or material.depth_write or material.overlay):
        return material
    alpha_mode = "blend" if material.alpha_mode == "additive" else material.alpha_mode
    return replace(material, alpha_mode=alpha_mode, depth_write=False, overlay=False)
