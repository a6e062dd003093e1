"""Ways to draw a frame other than as its engine would: for debug views, picking and capturing fragments."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Blend, Cull, DepthTest, PipelineState

_COLOR_MASKS = {"COUNT": (True, True, True), "CAPTURE": (True, True, True), "APPEND": (False, False, False)}


@dataclass(frozen=True, eq=False)
class DrawOverrides:
    """The fragment shader's `output` is the shaded colour, a lit tint, a flat tint, one `channel` of the surface, a
    1 to be added up, or a packed fragment, which goes either to the target or to the fragment buffer.
    """

    output: Literal["SHADED", "TINT", "FLAT", "CHANNEL", "COUNT", "CAPTURE", "APPEND"] = "SHADED"
    tints: Array | tuple[int, ...] = (255, 255, 255, 255)  # RGBA bytes: one for all draws, or draws x 4.
    # Each of these three replaces that part of every draw's pipeline state, unless it is None.
    blend: Blend | None = None
    depth_test: DepthTest | None = None
    depth_write: bool | None = None
    back_faces: bool = False  # Also draws the faces that one-sided materials cull.
    alpha_test: bool = True  # With False, cut-out materials discard nothing.
    min_alpha: float = 0.0  # Blended fragments with less alpha than this are discarded.
    clear_texels: bool = True  # With False, a blended draw has holes where its texture is clear, whatever its colour.
    channel: str = ""  # One of those in channels.glsl, such as "ROUGHNESS".
    wireframe: bool = False
    faces: range | None = None  # Draws only these triangles, lines or points of each draw.

    def applied_to(self, state: PipelineState) -> PipelineState:
        test = state.depth_test if self.depth_test is None else self.depth_test
        return state._replace(
            blend=state.blend if self.blend is None else self.blend,
            depth_test=DepthTest.LEQUAL if self.wireframe and test == DepthTest.EQUAL else test,  # Lines lie in front.
            depth_write=state.depth_write if self.depth_write is None else self.depth_write,
            color_mask=_COLOR_MASKS.get(self.output, state.color_mask),
        )


NO_OVERRIDES = DrawOverrides()


def one_sided(frame: Frame) -> Array:
    """Returns a mask of the draws that cull a side which no other draw shows.

    An engine may draw a two-sided material as two draws that each cull one side. Those hide nothing.
    """
    culls = frame.state_mask(lambda state: state.cull != Cull.NONE)
    if any(state.cull == Cull.FRONT for state in frame.states):
        culls &= np.logical_not(frame.queue.material_mask(lambda material: material.double_sided)[frame.rows])
    return culls
