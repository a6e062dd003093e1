"""Counts the fragments of each pixel, by adding them up in a floating-point target."""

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

_SUM = Blend(BlendFactor.ONE, BlendFactor.ONE)


def count_fragments(backend: GlBackend, frame: Frame, target: Target, overrides: DrawOverrides, rect: Rect) -> Array:
    """Counts the fragments that pass the depth test in each pixel of `rect`. No colour changes."""
    with target.scissored(rect):
        target.bind_extra(gl.GL_R32F)
        gl.glClearBufferfv(gl.GL_COLOR, 0, np.zeros(4, np.float32))
        backend.draw(frame, replace(overrides, output="COUNT", blend=_SUM))
    return target.read_counts(rect).astype(np.int32)
