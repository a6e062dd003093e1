"""A buffer texture: an array that a shader reads by index, since GL 3.3 has no storage buffers."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import RenderError
from okeditor.core.render.gl import gl
from okeditor.core.render.programs import UNITS


class BufferTexture:
    def __init__(self, name: str, layout: int) -> None:
        self._unit, self._layout = gl.GL_TEXTURE0 + UNITS[name], layout
        self._buffer, self._texture = int(gl.glGenBuffers(1)), int(gl.glGenTextures(1))
        self.limit = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_BUFFER_SIZE))
        self.write(np.zeros(4, np.float32))

    def write(self, texels: Array) -> None:
        if texels.size > self.limit * 4:
            raise RenderError(f"the scene is too large for this driver, whose tables hold {self.limit:,} texels")
        gl.glBindBuffer(gl.GL_TEXTURE_BUFFER, self._buffer)
        gl.glBufferData(gl.GL_TEXTURE_BUFFER, texels.nbytes, texels, gl.GL_DYNAMIC_DRAW)
        self._attach(self._buffer)

    @contextmanager
    def showing(self, buffer: int) -> Iterator[None]:
        """Makes the texture read another buffer for a while. Any longer, it would keep that from being freed."""
        self._attach(buffer)
        yield
        self._attach(self._buffer)

    def _attach(self, buffer: int) -> None:
        self.bind()
        gl.glTexBuffer(gl.GL_TEXTURE_BUFFER, self._layout, buffer)

    def bind(self) -> None:
        gl.glActiveTexture(self._unit)
        gl.glBindTexture(gl.GL_TEXTURE_BUFFER, self._texture)

    def release(self) -> None:
        gl.glDeleteTextures([self._texture])
        gl.glDeleteBuffers(1, [self._buffer])
