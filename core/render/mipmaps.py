"""Makes array textures with their mipmaps.

llvmpipe's glGenerateMipmap compiles shaders that its disk cache does not keep, for a third of a second in each
context, and then draws each layer of each level by itself. So there we do the same filtering with a shader of our own.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from okeditor.core.data.arrays import Array
from okeditor.core.frame.pipeline_state import Cull, PipelineState
from okeditor.core.render.gl import gl, is_llvmpipe
from okeditor.core.render.gl_state import drawing_aside, set_state
from okeditor.core.render.programs import Programs

_ARRAY = gl.GL_TEXTURE_2D_ARRAY


def mipmapped_texture(programs: Programs, layout: int, pixels: Array) -> int:
    """Returns a new array texture with all its levels. `pixels` are RGBA bytes: layers x height x width x 4."""
    texture, (layers, height, width) = int(gl.glGenTextures(1)), pixels.shape[:3]
    gl.glActiveTexture(gl.GL_TEXTURE0)
    gl.glBindTexture(_ARRAY, texture)
    if not is_llvmpipe():
        gl.glTexImage3D(_ARRAY, 0, layout, width, height, layers, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
        gl.glGenerateMipmap(_ARRAY)
        return texture
    # The storage is immutable, or Mesa would move it when the base level changes, and lose what was drawn into it.
    levels = max(width, height).bit_length()
    gl.glTexStorage3D(_ARRAY, levels, layout, width, height, layers)
    gl.glTexSubImage3D(_ARRAY, 0, 0, 0, 0, width, height, layers, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
    gl.glBindSampler(0, 0)
    gl.glTexParameteri(_ARRAY, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR)
    for wrap in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
        gl.glTexParameteri(_ARRAY, wrap, gl.GL_CLAMP_TO_EDGE)
    programs.use("mipmap.vert", "mipmap.frag")
    set_state(PipelineState(cull=Cull.NONE))
    with drawing_aside(), _own_framebuffer():
        for level in range(1, levels):
            gl.glTexParameteri(_ARRAY, gl.GL_TEXTURE_BASE_LEVEL, level - 1)
            gl.glFramebufferTexture(gl.GL_DRAW_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, texture, level)
            gl.glViewport(0, 0, max(width >> level, 1), max(height >> level, 1))
            gl.glDrawArraysInstanced(gl.GL_TRIANGLE_FAN, 0, 4, layers)
    gl.glTexParameteri(_ARRAY, gl.GL_TEXTURE_BASE_LEVEL, 0)
    return texture


@contextmanager
def _own_framebuffer() -> Iterator[None]:
    framebuffer, empty_array = int(gl.glGenFramebuffers(1)), int(gl.glGenVertexArrays(1))
    gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer)
    gl.glBindVertexArray(empty_array)
    gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
    yield
    gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
    gl.glDeleteFramebuffers(1, [framebuffer])
    gl.glDeleteVertexArrays(1, [empty_array])
