"""Sets OpenGL's fixed-function state from a PipelineState, and keeps a target's while another is drawn to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from okeditor.core.frame.pipeline_state import NO_BLEND, Cull, PipelineState
from okeditor.core.render.gl import gl


@cache
def _constant(name: str) -> int:
    return int(getattr(gl, f"GL_{name}"))


def set_state(state: PipelineState, mirrored: bool = False, previous: PipelineState | None = None) -> None:
    """Skips what equals the `previous` state. A `mirrored` transform reverses the winding, and so the side to cull."""
    blend = state.blend
    if previous is None or blend != previous.blend:
        (gl.glDisable if blend == NO_BLEND else gl.glEnable)(gl.GL_BLEND)
        # The target's alpha stays 1, so that a window that shows it is opaque.
        gl.glBlendFuncSeparate(_constant(blend.source.name), _constant(blend.destination.name), gl.GL_ZERO, gl.GL_ONE)
        gl.glBlendEquationSeparate(_constant(blend.equation.name), gl.GL_FUNC_ADD)
        gl.glBlendColor(*blend.constant)
    if previous is None or state.depth_test != previous.depth_test:
        gl.glDepthFunc(_constant(state.depth_test.name))
    if previous is None or state.depth_write != previous.depth_write:
        gl.glDepthMask(state.depth_write)
    if previous is None or state.color_mask != previous.color_mask:
        gl.glColorMask(*state.color_mask, True)
    if previous is None or state.polygon_offset != previous.polygon_offset:
        (gl.glEnable if any(state.polygon_offset) else gl.glDisable)(gl.GL_POLYGON_OFFSET_FILL)
        gl.glPolygonOffset(*state.polygon_offset)
    if previous is None or state.point_size != previous.point_size:
        gl.glPointSize(state.point_size)
    (gl.glDisable if state.cull == Cull.NONE else gl.glEnable)(gl.GL_CULL_FACE)
    if state.cull != Cull.NONE:
        gl.glCullFace(gl.GL_BACK if (state.cull == Cull.BACK) != mirrored else gl.GL_FRONT)


@contextmanager
def drawing_aside() -> Iterator[None]:
    """For work in another framebuffer while a target is ready for drawing. It leaves that target as it was."""
    drawn, read = map(gl.glGetIntegerv, (gl.GL_DRAW_FRAMEBUFFER_BINDING, gl.GL_READ_FRAMEBUFFER_BINDING))
    viewport = gl.glGetIntegerv(gl.GL_VIEWPORT)
    tests = [each for each in (gl.GL_SCISSOR_TEST, gl.GL_STENCIL_TEST) if gl.glIsEnabled(each)]
    for each in tests:
        gl.glDisable(each)
    yield
    for each in tests:
        gl.glEnable(each)
    gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, int(drawn))
    gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, int(read))
    gl.glViewport(*viewport)
