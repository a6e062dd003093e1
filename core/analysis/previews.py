"""Pictures of a subtree on its own: filling their frame, one pass at a time, or as drawn beside exact."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.analysis.measuring import compare
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, Vec3, vec3
from okeditor.core.engines.building import build_preview, framed_preview
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.pictures import preview_image
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

SMOOTH_UP_TO_DRAWS = 3000
MARGIN = 1.04
LARGEST_ZOOM = 8.0


class Compared(NamedTuple):
    """`wrong_pixels` is None if something is missing for a verdict."""

    drawn: Array
    exact: Array
    wrong_pixels: int | None


def filling_preview(backend: GlBackend, queue: SceneQueue, picture: View, direction: Vec3 = THREE_QUARTERS) -> DrawList:
    """Frames a subtree by its bounds, and then zooms in on the pixels that it really covers.

    Bounds alone leave much of the picture empty around cut-outs, lopsided shapes and crowds of objects.
    """
    frame = framed_preview(queue, picture, direction)
    target = backend.targets.get("preview", frame.view.size)
    backend.render(frame, target, DrawOverrides(back_faces=True))
    covered = (target.read_color()[..., :3] != frame.view.background).any(2)
    if not covered.any() or frame.queue.sky.any():
        return frame
    return build_preview(queue, _zoomed(frame.view, covered))


def _zoomed(view: View, covered: Array) -> View:
    """Turns the camera to the middle of a mask of pixels, and narrows its lens until they just fit."""
    xs, ys = (np.flatnonzero(covered.any(axis))[[0, -1]] + (-1, 2) for axis in (0, 1))  # With a pixel to spare.
    corners = np.array([view.unproject(x, y, view.distance) for x in xs for y in ys])
    aimed = replace(view, target=vec3(corners.mean(0)), up=vec3(view.axes[1]))
    local = aimed.to_eye_space(corners)
    share = float((np.abs(local[:, :2]) / local[:, 2:] / view.half_extent).max()) * MARGIN
    half_height = view.half_extent[1] * max(share, 1 / LARGEST_ZOOM)
    return replace(aimed, fov=math.degrees(2 * math.atan(half_height)))


def pass_alone(frame: DrawList, name: str | None) -> DrawList:
    """Returns only the draws of this pass, shown on whichever target they go to. None stands for every pass."""
    if name is None:
        return frame
    return frame.showing_target_of(name).only(frame.pass_mask(lambda each: each.name == name))


def smooth_image(backend: GlBackend, frame: DrawList) -> Array:
    return preview_image(backend, frame, samples=4 if len(frame) <= SMOOTH_UP_TO_DRAWS else 1)


def drawn_and_exact(backend: GlBackend, frame: DrawList, checkpoint: Checkpoint = never_cancelled) -> Compared:
    """Unlike a plain preview, these are as the engine draws them: without culled faces, and not smoothed."""
    comparison = compare(backend, frame, checkpoint, explained=0)
    is_judged = not (frame.queue.blockers() or comparison.blockers or comparison.too_deep)
    return Compared(comparison.drawn, comparison.exact, comparison.wrong_pixels if is_judged else None)
