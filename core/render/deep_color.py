"""Blends in linear light in a floating-point target, as engines do.

In 8 bits, each faint layer would round to no change at all, and a cloud of them would vanish. And a sum of glows would
stop at white, so that a pane over it would come out too dark.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from okeditor.core.frame.pipeline_state import Cull, DepthTest, PipelineState
from okeditor.core.render.gl import gl
from okeditor.core.render.gl_state import set_state
from okeditor.core.render.programs import Programs
from okeditor.core.render.target import Target

_COPYING = PipelineState(depth_test=DepthTest.ALWAYS, depth_write=False, cull=Cull.NONE)


class DeepColor:
    def __init__(self, programs: Programs) -> None:
        self._programs, self._empty_array = programs, int(gl.glGenVertexArrays(1))

    @contextmanager
    def drawing_into(self, target: Target) -> Iterator[None]:
        """Moves the picture into the target's deep colours, and back afterwards. A multisampled one stays at 8 bits."""
        if target.samples > 1:
            yield
            return
        target.bind_deep()
        self._copy(target, from_deep=False)
        yield
        target.bind()
        self._copy(target, from_deep=True)

    def _copy(self, target: Target, from_deep: bool) -> None:
        target.bind_texture(deep=from_deep)
        self._programs.use("screen.vert", "copy.frag")
        set_state(_COPYING)
        gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
        gl.glBindVertexArray(self._empty_array)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
        gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
