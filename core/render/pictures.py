"""Renders whole pictures: a shaded frame with optional multisampling, and the preview of a subtree."""

from collections.abc import Callable

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Frame
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.overrides import NO_OVERRIDES, DrawOverrides, one_sided
from okeditor.core.render.target import Target

# A preview with more draws than this is rendered only once, with back faces everywhere.
MAX_DRAWS_FOR_TWO_RENDERS = 1000


def paint_shaded(
    backend: GlBackend,
    frame: Frame,
    target: Target,
    samples: int = 1,
    overrides: DrawOverrides = NO_OVERRIDES,
    before_blending: Callable[[], None] | None = None,
) -> None:
    if samples > 1:
        multisampled = backend.targets.get(f"multisampled {samples}", target.size, samples)
        backend.render(frame, multisampled, overrides, before_blending)
        target.set_srgb(frame.blends_in_linear_light)  # Resolving needs equal formats.
        multisampled.copy_to(target.framebuffer)
    else:
        backend.render(frame, target, overrides, before_blending)


def paint_preview(backend: GlBackend, frame: Frame, target: Target, samples: int) -> None:
    """Also shows back faces, or a one-sided pane would have no thumbnail from behind.

    They show only where nothing else does, since an inverted hull that outlines a model would otherwise hide it.
    """
    paint_shaded(backend, frame, target, samples, DrawOverrides(back_faces=True))
    if len(frame) <= MAX_DRAWS_FOR_TWO_RENDERS and one_sided(frame).any():
        both = target.read_color()
        paint_shaded(backend, frame, target, samples)
        fronts = target.read_color()
        covered = (fronts[..., :3] != frame.view.background).any(2, keepdims=True)
        target.write(np.where(covered, fronts, both))


def preview_image(backend: GlBackend, frame: Frame, samples: int) -> Array:
    target = backend.targets.get("preview", frame.view.size)
    paint_preview(backend, frame, target, samples)
    return target.read_color()
