"""Whole pictures: a frame, and the preview of a subtree."""

from collections.abc import Callable

import numpy as np

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.frame.draw_list import DrawList
from okeditor.core.frame.facing import facing
from okeditor.core.frame.order import seen_alone
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.painter import AS_THE_ENGINE, Painter, Style, projection_of
from okeditor.core.render.target import Target

PREVIEW_FOV = 35.0
# A one-sided pane would have no thumbnail from behind.
TWO_SIDED = Style(back_faces=True)
TWICE_UP_TO_DRAWS = 1000


def paint_shaded(
    painter: Painter,
    draws: DrawList,
    target: Target,
    samples: int = 1,
    style: Style = AS_THE_ENGINE,
    between: Callable[[], None] | None = None,
) -> None:
    if samples > 1:
        fine = painter.targets.get(f"multisampled {samples}", target.size, samples)
        painter.frame(draws, fine, style, between)
        fine.copy_to(target.framebuffer)
    else:
        painter.frame(draws, target, style, between)


def framed(draws: DrawList, picture: View, direction: Vec3 = THREE_QUARTERS) -> DrawList:
    """A subtree's list, seen whole from one side at the size and with the background of `picture`."""
    blank, queue = picture.blank(PREVIEW_FOV), draws.queue
    if len(queue) and queue.sky.all():  # It is seen from inside, and there is more to see above the horizon.
        direction = direction[0], -direction[1] / 2, direction[2]
    view = blank.framing(queue.extent(), direction)
    if (faced := facing(queue, view)) is not queue:
        view = blank.framing(faced.extent(), direction)
    return seen_alone(draws, view)


def paint_preview(painter: Painter, draws: DrawList, target: Target, samples: int) -> None:
    """Back faces show only where nothing else does: a hull that outlines a model would otherwise hide it."""
    paint_shaded(painter, draws, target, samples, TWO_SIDED)
    if len(draws) <= TWICE_UP_TO_DRAWS and draws.queue.states.cull[draws.rows].any():
        both = target.read_color()
        paint_shaded(painter, draws, target, samples)
        fronts = target.read_color()
        covered = (fronts[..., :3] != projection_of(draws).view.background).any(2, keepdims=True)
        target.write(np.where(covered, fronts, both))


def preview_image(painter: Painter, draws: DrawList, samples: int) -> Array:
    target = painter.targets.get("preview", projection_of(draws).view.size)
    paint_preview(painter, draws, target, samples)
    return target.read_color()
