"""What a captured draw's OpenGL state means: its PipelineState, and whether its order is there to be judged."""

from typing import NamedTuple

import numpy as np

from okeditor.core.capture.record import Call, Framebuffer, State, StencilSide
from okeditor.core.frame.pipeline_state import (
    ALPHA_BLEND,
    NO_BLEND,
    Blend,
    BlendEquation,
    BlendFactor,
    Cull,
    DepthTest,
    Glass,
    PipelineState,
)

COMPARISONS = dict(enumerate(("NEVER", "LESS", "EQUAL", "LEQUAL", "GREATER", "NOTEQUAL", "GEQUAL", "ALWAYS"), 0x200))
_FACTORS = {
    0: "ZERO", 1: "ONE", 0x300: "SRC_COLOR", 0x301: "ONE_MINUS_SRC_COLOR", 0x302: "SRC_ALPHA",
    0x303: "ONE_MINUS_SRC_ALPHA", 0x304: "DST_ALPHA", 0x305: "ONE_MINUS_DST_ALPHA", 0x306: "DST_COLOR",
    0x307: "ONE_MINUS_DST_COLOR", 0x308: "SRC_ALPHA_SATURATE", 0x8001: "CONSTANT_COLOR",
    0x8002: "ONE_MINUS_CONSTANT_COLOR", 0x8003: "CONSTANT_ALPHA", 0x8004: "ONE_MINUS_CONSTANT_ALPHA",
}  # fmt: skip
# A target without alpha reads as opaque.
_WITHOUT_ALPHA = {"DST_ALPHA": "ONE", "ONE_MINUS_DST_ALPHA": "ZERO", "SRC_ALPHA_SATURATE": "ZERO"}
_EQUATIONS = {
    0x8006: "FUNC_ADD",
    0x8007: "MIN",
    0x8008: "MAX",
    0x800A: "FUNC_SUBTRACT",
    0x800B: "FUNC_REVERSE_SUBTRACT",
}
_CULLED = {0x404: Cull.FRONT, 0x405: Cull.BACK}
_MIRRORED = {"LESS": "GREATER", "LEQUAL": "GEQUAL", "GREATER": "LESS", "GEQUAL": "LEQUAL"}
# Glass that lets through less than this hides what is behind it anyway.
LEAST_TRANSMITTANCE = 0.05


class DrawState(NamedTuple):
    """`pipeline` is the state as the diagnosis knows it, where a smaller depth is always nearer.

    The other fields are as the GPU has them. `problem` says why the draw is not understood, if it is not.
    """

    pipeline: PipelineState
    depth_func: str  # A name from COMPARISONS, or empty without a depth test.
    stencil: StencilSide | None
    alpha_to_coverage: bool
    problem: str

    @property
    def tests_depth(self) -> bool:
        """Whether nearer things hide it. Any other draw comes where the program has put it on purpose."""
        return self.pipeline.depth_test != DepthTest.ALWAYS

    @property
    def is_seen_through(self) -> bool:
        return self.pipeline.see_through and any(self.pipeline.color_mask)

    @property
    def is_judged(self) -> bool:
        return self.tests_depth and self.is_seen_through

    @property
    def is_solid(self) -> bool:
        return self.tests_depth and not self.pipeline.see_through and any(self.pipeline.color_mask)

    @property
    def needs_order(self) -> bool:
        """A blend that leaves what is under it whole, or only dims it, gives the same in any order."""
        return self.pipeline.blend.destination != BlendFactor.ONE and self.pipeline.blend.source != BlendFactor.ZERO


def draw_state(call: Call, state: State, target: Framebuffer, is_reversed: bool) -> DrawState:
    """`is_reversed` says that a larger depth is nearer."""
    blend, problem = _blend(state, target)
    func = COMPARISONS.get(state.depth_func or 0, "") if target.depth else ""
    nearer = _MIRRORED.get(func, func) if is_reversed else func
    front, back = state.stencil if state.stencil and target.has_stencil else (None, None)
    cull = _CULLED.get(state.cull or 0, Cull.NONE)
    if front != back and cull == Cull.NONE:
        problem = "its stencil state differs between front and back faces"
    is_glass = call.is_glass and call.transmittance >= LEAST_TRANSMITTANCE and blend in (NO_BLEND, ALPHA_BLEND)
    red, green, blue = (is_on and at < target.channels for at, is_on in enumerate(state.color_mask))
    pipeline = PipelineState(
        blend,
        DepthTest.__members__.get(nearer, DepthTest.ALWAYS),
        depth_write=state.depth_write and bool(func),
        cull=cull,
        color_mask=(red, green, blue),
        polygon_offset=state.polygon_offset,
        glass=Glass.BACKDROP if is_glass else Glass.LAYER,
    )
    stencil = back if cull == Cull.FRONT else front
    return DrawState(pipeline, func, stencil, state.alpha_to_coverage and target.samples > 1, call.problem or problem)


def _blend(state: State, target: Framebuffer) -> tuple[Blend, str]:
    """A blend that is not understood is taken for ordinary alpha blending, and its pixels are not judged."""
    if state.blend is None:
        return NO_BLEND, ""
    equation = BlendEquation.__members__.get(_EQUATIONS.get(state.blend[2], ""))
    if equation is None:
        return ALPHA_BLEND, "its blend equation is not known"
    if equation in (BlendEquation.MIN, BlendEquation.MAX):
        return Blend(BlendFactor.ONE, BlendFactor.ONE, equation), ""
    names = [_FACTORS.get(each, f"{each:#x}") for each in state.blend[:2]]
    source, destination = names if target.has_alpha else (_WITHOUT_ALPHA.get(name, name) for name in names)
    if not {source, destination} <= BlendFactor.__members__.keys() or "DST_COLOR" in destination:
        return ALPHA_BLEND, f"okeditor does not follow the blend factors {source}, {destination}"
    blend = Blend(BlendFactor[source], BlendFactor[destination], equation)
    if "CONSTANT" in source + destination:
        constant = state.blend_color if target.format == "float" else np.clip(state.blend_color, 0, 1).tolist()
        blend = blend._replace(constant=tuple(constant))
    return blend, ""
