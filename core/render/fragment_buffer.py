"""Captures fragment lists in one pass, with the storage buffers of OpenGL 4.3. The shader's half is append.glsl."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.render.gl import gl
from okeditor.core.render.projection import Projection
from okeditor.core.render.target import Target

# The binding points of append.glsl.
_PLACES, _DEPTHS, _FRAGMENTS, _FACES = range(4)


class FragmentBuffer:
    def __init__(self) -> None:
        self._buffers = gl.glGenBuffers(4).tolist()
        self._capacity = self._total = 0

    @contextmanager
    def filling(self, target: Target, draws: Frame, band: Rect, first: Array, counts: Array) -> Iterator[None]:
        """Takes where each pixel's list starts and how long it is. Within it, draw with the output APPEND."""
        self._total = int(counts.sum())
        # The header has the band's lower left corner and its width. OpenGL counts rows from the bottom.
        header = np.array([band.x, target.size[1] - band.y - band.height, band.width, 0], np.uint32)
        self._send(_PLACES, np.append(header, np.where(counts, first, np.uint32(1 << 31))[::-1]))
        if Projection(draws.passes[draws.pass_index[0]].camera or draws.camera).logarithmic:
            self._send(_DEPTHS, target.read_depth_stencil(band)[::-1] >> 8)
        for binding, size in ((_FRAGMENTS, 16), (_FACES, 4)):
            gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, binding, self._buffers[binding])
            if self._total > self._capacity:
                gl.glBufferData(gl.GL_SHADER_STORAGE_BUFFER, self._total * size, None, gl.GL_DYNAMIC_READ)
        self._capacity = max(self._capacity, self._total)
        target.bind_extra(gl.GL_R32F)
        yield
        gl.glMemoryBarrier(gl.GL_BUFFER_UPDATE_BARRIER_BIT)

    def read(self) -> tuple[Array, Array]:
        """Returns the packed fragments, and for each the number of its face within its draw."""
        packed, faces = np.empty((self._total, 4), np.uint32), np.empty(self._total, np.uint32)
        for binding, array in ((_FRAGMENTS, packed), (_FACES, faces)):
            gl.glBindBuffer(gl.GL_SHADER_STORAGE_BUFFER, self._buffers[binding])
            gl.glGetBufferSubData(gl.GL_SHADER_STORAGE_BUFFER, 0, array.nbytes, ctypes.c_void_p(array.ctypes.data))
        return packed, faces

    def _send(self, binding: int, array: Array) -> None:
        gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, binding, self._buffers[binding])
        gl.glBufferData(gl.GL_SHADER_STORAGE_BUFFER, array.nbytes, np.ascontiguousarray(array), gl.GL_STREAM_DRAW)
