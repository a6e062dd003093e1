"""Render targets: framebuffers to draw into and to read back. Arrays and rectangles have the top row first."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import RenderError
from okeditor.core.frame.fragments import Rect
from okeditor.core.render.gl import gl, has_llvmpipe_shortcuts, read_pixels
from okeditor.core.render.programs import UNITS


class Target:
    """RGBA8 with depth and stencil. Other colour buffers that share the depth are added when first wanted."""

    def __init__(self, size: tuple[int, int], samples: int = 1) -> None:
        largest, most = gl.glGetIntegerv(gl.GL_MAX_RENDERBUFFER_SIZE), gl.glGetIntegerv(gl.GL_MAX_SAMPLES)
        if max(size) > largest:
            raise RenderError(f"this driver draws at most {largest} pixels a side")
        self.size, self.samples = size, min(samples, int(most))
        self.whole = Rect(0, 0, *size)
        self._renderbuffers: list[int] = []
        self._depth = self._renderbuffer(gl.GL_DEPTH24_STENCIL8)
        self._deep = self._deep_texture = 0
        self._extra: dict[int, int] = {}
        self._scissor: Rect | None = None
        self._is_srgb = False
        self.texture = self._packed_view = 0
        self._packed = self._framebuffer() if self.samples == 1 and has_llvmpipe_shortcuts() else 0
        self.framebuffer = self._framebuffer()
        self._multisampled = self._renderbuffer(gl.GL_RGBA8) if self.samples > 1 else 0
        if self._multisampled:
            self._attach(self._multisampled)
        else:
            self._allocate_color(gl.GL_RGBA8)
        if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
            raise RenderError(f"this driver cannot draw a picture of {size[0]}x{size[1]}")

    @property
    def is_whole(self) -> bool:
        """Whether the scissor, if there is one, lets all of it be drawn."""
        return self._scissor in (None, self.whole)

    def set_srgb(self, is_srgb: bool) -> None:
        """Blending in linear light needs an sRGB format. Either format holds the same bytes; a change loses them."""
        if is_srgb != self._is_srgb:
            self._is_srgb = is_srgb
            self._allocate_color(gl.GL_SRGB8_ALPHA8 if is_srgb else gl.GL_RGBA8)

    def _allocate_color(self, layout: int) -> None:
        if self._multisampled:
            gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, self._multisampled)
            gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, self.samples, layout, *self.size)
            return
        gl.glDeleteTextures([self.texture, self._packed_view])
        self.texture = int(gl.glGenTextures(1))
        self.bind_texture()
        if self._packed:  # Only immutable storage can have a view.
            gl.glTexStorage2D(gl.GL_TEXTURE_2D, 1, layout, *self.size)
            self._packed_view = int(gl.glGenTextures(1))
            gl.glTextureView(self._packed_view, gl.GL_TEXTURE_2D, self.texture, gl.GL_R32UI, 0, 1, 0, 1)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._packed)
            self._attach_texture(self._packed_view)
            gl.glDrawBuffers(2, [gl.GL_NONE, gl.GL_COLOR_ATTACHMENT0])
        else:
            gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, layout, *self.size, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, None)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        self._attach_texture(self.texture)

    def bind(self) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        gl.glViewport(0, 0, *self.size)

    def bind_packed(self) -> None:
        """Binds the same colours as one word for each pixel, which is the shader's second output. It cannot blend.

        llvmpipe's own conversion to bytes does a block of 16 pixels at a time, however few a triangle covers, and on
        ARM takes up to a third of the fragment shader's time.
        """
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._packed)

    def bind_extra(self, layout: int) -> None:
        """Binds a colour buffer of another format, such as RGBA32UI for packed fragments, or R32F for counts."""
        if layout not in self._extra:
            self._extra[layout] = self._framebuffer()
            self._attach(self._renderbuffer(layout))
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._extra[layout])
        gl.glViewport(0, 0, *self.size)

    def bind_deep(self) -> None:
        """Binds floating-point colours for linear light, with the same depth. They are made when first wanted."""
        if not self._deep:
            self._deep, self._deep_texture = self._framebuffer(), int(gl.glGenTextures(1))
            gl.glActiveTexture(gl.GL_TEXTURE0 + UNITS["mask"])
            gl.glBindTexture(gl.GL_TEXTURE_2D, self._deep_texture)
            gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA32F, *self.size, 0, gl.GL_RGBA, gl.GL_FLOAT, None)
            self._attach_texture(self._deep_texture)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._deep)

    def bind_texture(self, sampler: str = "mask", deep: bool = False) -> None:
        gl.glActiveTexture(gl.GL_TEXTURE0 + UNITS[sampler])
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._deep_texture if deep else self.texture)

    def clear(self, color: tuple[int, int, int] = (0, 0, 0)) -> None:
        self.bind()
        gl.glDepthMask(True)
        gl.glClearColor(*(value / 255 for value in color), 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)

    @contextmanager
    def scissored(self, rect: Rect) -> Iterator[None]:
        outer = self._scissor
        self._set_scissor(rect)
        try:
            yield
        finally:
            self._set_scissor(outer)

    def _set_scissor(self, rect: Rect | None) -> None:
        self._scissor = rect
        if rect is None:
            gl.glDisable(gl.GL_SCISSOR_TEST)
        else:
            gl.glEnable(gl.GL_SCISSOR_TEST)
            gl.glScissor(*self._flipped(rect))

    def copy_to(self, framebuffer: int) -> None:
        """Copies the colours, and resolves them if they are multisampled."""
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self.framebuffer)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer)
        gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)

    def copy_from(self, framebuffer: int, color: bool = True) -> None:
        """Copies the depth, and by default the colours, of a target of the same size and format."""
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, framebuffer)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, self.framebuffer)
        # Without its stencil, Mesa copies the depth through floats, and may change it by a step.
        buffers = gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT | (gl.GL_COLOR_BUFFER_BIT if color else 0)
        gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, buffers, gl.GL_NEAREST)

    def write(self, image: Array) -> None:
        self.bind_texture()
        pixels = np.ascontiguousarray(image[::-1])
        gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, *self.whole, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)

    def read_color(self, rect: Rect | None = None) -> Array:
        self.bind()
        upright = self._read(rect, (4,), np.uint8, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
        # The rows are flipped in place, a few at a time: memory for a second picture costs more than the copying.
        pixels, half = upright[::-1], len(upright) // 2
        for start in range(0, half, 16):
            rows = slice(start, min(start + 16, half))
            pixels[rows], upright[rows] = upright[rows].copy(), pixels[rows].copy()
        return pixels

    def read_depth_stencil(self, rect: Rect | None = None) -> Array:
        """Returns words with the depth in the high 24 bits, and the stencil in the low 8."""
        self.bind()
        return self._read(rect, (), np.uint32, gl.GL_DEPTH_STENCIL, gl.GL_UNSIGNED_INT_24_8)

    def read_capture(self, rect: Rect) -> Array:
        self.bind_extra(gl.GL_RGBA32UI)
        return self._read(rect, (4,), np.uint32, gl.GL_RGBA_INTEGER, gl.GL_UNSIGNED_INT)

    def read_counts(self, rect: Rect) -> Array:
        self.bind_extra(gl.GL_R32F)
        return self._read(rect, (), np.float32, gl.GL_RED, gl.GL_FLOAT)

    def read_bits(self, rows: int) -> Array:
        """Returns the lowest rows of the RGBA16UI buffer, with the bottom row first."""
        self.bind_extra(gl.GL_RGBA16UI)
        rect = Rect(0, self.size[1] - rows, self.size[0], rows)
        return self._read(rect, (4,), np.uint16, gl.GL_RGBA_INTEGER, gl.GL_UNSIGNED_SHORT)[::-1]

    def release(self) -> None:
        framebuffers = [self.framebuffer, self._packed, self._deep, *self._extra.values()]
        gl.glDeleteFramebuffers(len(framebuffers), framebuffers)
        gl.glDeleteRenderbuffers(len(self._renderbuffers), self._renderbuffers)
        gl.glDeleteTextures([self.texture, self._packed_view, self._deep_texture])

    def _read(self, rect: Rect | None, shape: tuple[int, ...], dtype: type, layout: int, kind: int) -> Array:
        rect = rect or self.whole
        pixels: Array = np.empty((rect.height, rect.width, *shape), dtype)
        read_pixels(*self._flipped(rect), layout, kind, ctypes.c_void_p(pixels.ctypes.data))
        return pixels[::-1]

    def _flipped(self, rect: Rect) -> Rect:
        return rect._replace(y=self.size[1] - rect.y - rect.height)

    def _renderbuffer(self, layout: int) -> int:
        self._renderbuffers.append(int(gl.glGenRenderbuffers(1)))
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, self._renderbuffers[-1])
        samples = self.samples if self.samples > 1 else 0
        gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, samples, layout, *self.size)
        return self._renderbuffers[-1]

    def _framebuffer(self) -> int:
        framebuffer = int(gl.glGenFramebuffers(1))
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, gl.GL_DEPTH_STENCIL_ATTACHMENT, gl.GL_RENDERBUFFER, self._depth)
        return framebuffer

    @staticmethod
    def _attach_texture(bound_texture: int) -> None:
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
        gl.glFramebufferTexture2D(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, bound_texture, 0)

    @staticmethod
    def _attach(renderbuffer: int) -> None:
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_RENDERBUFFER, renderbuffer)


class Targets:
    """One target for each use, made again when its size changes."""

    def __init__(self) -> None:
        self._targets: dict[str, tuple[int, Target]] = {}

    def bound(self) -> Target:
        target = self.find_bound()
        assert target is not None
        return target

    def find_bound(self) -> Target | None:
        """Returns the target whose own colours are bound, if any is."""
        framebuffer = gl.glGetIntegerv(gl.GL_DRAW_FRAMEBUFFER_BINDING)
        return next((target for _, target in self._targets.values() if target.framebuffer == framebuffer), None)

    def get(self, use: str, size: tuple[int, int], samples: int = 1) -> Target:
        if use in self._targets and (self._targets[use][0], self._targets[use][1].size) != (samples, size):
            self._targets.pop(use)[1].release()
        if use not in self._targets:
            self._targets[use] = samples, Target(size, samples)
        return self._targets[use][1]
