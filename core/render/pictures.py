"""Whole pictures: a frame, and the preview of a subtree."""

from collections.abc import Callable

import numpy as np

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.frame.order import seen_alone
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.backend import AS_THE_ENGINE, DrawOverrides, GlBackend, projection_of
from okeditor.core.render.target import Target
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.view_dependent import resolved_for_view

PREVIEW_FOV = 35.0
# A one-sided pane would have no thumbnail from behind.
TWO_SIDED = DrawOverrides(back_faces=True)
TWICE_UP_TO_DRAWS = 1000


def paint_shaded(
    backend: GlBackend,
    draws: DrawList,
    target: Target,
    samples: int = 1,
    style: DrawOverrides = AS_THE_ENGINE,
    between: Callable[[], None] | None = None,
) -> None:
    if samples > 1:
        fine = backend.targets.get(f"multisampled {samples}", target.size, samples)
        backend.frame(draws, fine, style, between)
        fine.copy_to(target.framebuffer)
    else:
        backend.frame(draws, target, style, between)


def framed(draws: DrawList, picture: View, direction: Vec3 = THREE_QUARTERS) -> DrawList:
    """A subtree's list, seen whole from one side at the size and with the background of `picture`."""
    blank, queue = picture.blank(PREVIEW_FOV), draws.queue
    if len(queue) and queue.sky.all():  # It is seen from inside, and there is more to see above the horizon.
        direction = direction[0], -direction[1] / 2, direction[2]
    view = blank.framing(queue.extent(), direction)
    if (faced := resolved_for_view(queue, view)) is not queue:
        view = blank.framing(faced.extent(), direction)
    return seen_alone(draws, view)


def paint_preview(backend: GlBackend, draws: DrawList, target: Target, samples: int) -> None:
    """Back faces show only where nothing else does: a hull that outlines a model would otherwise hide it."""
    paint_shaded(backend, draws, target, samples, TWO_SIDED)
    if len(draws) <= TWICE_UP_TO_DRAWS and draws.queue.states.cull[draws.rows].any():
        both = target.read_color()
        paint_shaded(backend, draws, target, samples)
        fronts = target.read_color()
        covered = (fronts[..., :3] != projection_of(draws).view.background).any(2, keepdims=True)
        target.write(np.where(covered, fronts, both))


def preview_image(backend: GlBackend, draws: DrawList, samples: int) -> Array:
    target = backend.targets.get("preview", projection_of(draws).view.size)
    paint_preview(backend, draws, target, samples)
    return target.read_color()
