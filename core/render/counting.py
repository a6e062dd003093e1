"""Counts the fragments of each pixel, in a pass of its own or while they are drawn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Blend, BlendFactor
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.gl import gl
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.target import Target

STENCIL_FULL = 255
_SUM = Blend(BlendFactor.ONE, BlendFactor.ONE)


def count_fragments(backend: GlBackend, frame: Frame, target: Target, overrides: DrawOverrides, rect: Rect) -> Array:
    """Counts the fragments that pass the depth test in each pixel of `rect`, in a floating-point buffer."""
    with target.scissored(rect):
        target.bind_extra(gl.GL_R32F)
        gl.glClearBufferfv(gl.GL_COLOR, 0, np.zeros(4, np.float32))
        backend.draw(frame, replace(overrides, output="COUNT", blend=_SUM))
    return target.read_counts(rect).astype(np.int32)


@contextmanager
def counting_in_stencil(last_layer: int = STENCIL_FULL) -> Iterator[None]:
    """Counts the fragments that pass the depth test, and stops those after `last_layer`, which counts from 0."""
    gl.glClear(gl.GL_STENCIL_BUFFER_BIT)
    gl.glEnable(gl.GL_STENCIL_TEST)
    gl.glStencilFunc(gl.GL_GEQUAL, last_layer, STENCIL_FULL)
    gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_INCR)
    try:
        yield
    finally:
        gl.glDisable(gl.GL_STENCIL_TEST)


def draw_and_count(
    backend: GlBackend, frame: Frame, target: Target, overrides: DrawOverrides, rect: Rect
) -> Array | None:
    """Draws one pass. Returns its counts if the stencil could take them on the way, which saves a pass.

    It cannot if the draws reject one another, if the pass copies its picture, or beyond 254 layers.
    """
    target.bind()
    with target.scissored(rect):
        if frame.state_mask(lambda each: each.depth_write).any() or frame.has_glass or frame.blends_in_linear_light:
            backend.draw(frame)
            return None
        with counting_in_stencil():
            backend.draw(frame, overrides)
    counts = (target.read_depth_stencil(rect) & STENCIL_FULL).astype(np.int32)
    return counts if counts.max() < STENCIL_FULL else None
