"""One pixel's blended fragments: the order that they came in, the order that they should have, and the colours."""

from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.state import Blend
from okeditor.core.render.capture import Stack
from okeditor.core.traversal.draw_list import DrawList

# Two depths are equal within 16 steps of a 32-bit float, plus what they change across 1/128 of a pixel:
# a GPU snaps corners to 1/256 of a pixel, which tilts a face by that much.
DEPTH_STEPS_EQUAL = 16 * 2.0**-24
SUBPIXEL = 1 / 128
# The shader and the depth buffer may round one depth to values this many steps of 24 bits apart.
TIED_BUFFER_STEPS = 2


def along(values: Array, order: Array) -> Array:
    picked: Array = values[np.arange(len(order))[:, None], order]
    return picked


class Layers:
    """A stack with what each fragment does to the colour under it: under x keeps + adds."""

    def __init__(self, stack: Stack, draws: DrawList) -> None:
        self.stack, self.draws = stack, draws
        self._rows = draws.rows[stack.draw]

    def only(self, chosen: Array | slice) -> "Layers":
        return Layers(self.stack.only(chosen), self.draws)

    @cached_property
    def alpha(self) -> Array:
        opaque = self.draws.queue.states.blend[self._rows] == Blend.OFF
        return np.where(opaque, np.float32(1), self.stack.color[..., 3] / np.float32(255))

    @cached_property
    def adds(self) -> Array:
        adds: Array = self.stack.color[..., :3] * self.alpha[..., None]
        return adds

    @cached_property
    def keeps(self) -> Array:
        return np.where(self.draws.queue.states.blend[self._rows] == Blend.ADDITIVE, np.float32(1), 1 - self.alpha)

    @cached_property
    def level(self) -> Array:
        """0 for the furthest fragments, and one more for each depth that is truly nearer."""
        depth = self.stack.depth
        far_first = np.argsort(-depth, axis=1, kind="stable")
        depth, slope = along(depth, far_first), along(self.stack.slope, far_first)
        slack = depth[:, :-1] * (DEPTH_STEPS_EQUAL + SUBPIXEL * (slope[:, :-1] + slope[:, 1:]) / 2)
        view, planes = self.draws.view, self.draws.planes
        if view and planes and view.ortho_height:  # There, depth is rounded as a share of the far plane.
            slack += DEPTH_STEPS_EQUAL * planes.far
        level = np.zeros(depth.shape, np.int16)
        np.put_along_axis(level, far_first[:, 1:], np.cumsum(depth[:, :-1] - depth[:, 1:] > slack, axis=1), 1)
        return level

    @cached_property
    def exact_order(self) -> Array:
        """Far to near; equal depths keep draw order."""
        return np.argsort(self.level, axis=1, kind="stable")

    @cached_property
    def rejected_by(self) -> Array:
        """The earlier blended fragment whose written depth stopped each one, or -1."""
        writes = self.draws.queue.states.depth_write[self._rows]
        rejected_by = np.full(writes.shape, -1, np.int16)
        if writes.any():
            depth = self.stack.buffer_depth
            nearest, holder = np.full(len(depth), 1 << 24), np.full(len(depth), -1)
            for layer in range(depth.shape[1]):
                passes = depth[:, layer] < nearest
                rejected_by[:, layer] = np.where(passes, -1, holder)
                wrote = passes & writes[:, layer]
                nearest[wrote], holder[wrote] = depth[wrote, layer], layer
        return rejected_by

    @property
    def has_depth_tie(self) -> Array:
        """A mask of the pixels where a fragment writes depth and two are so close that the test may go either way."""
        writes = self.draws.queue.states.depth_write[self._rows].any(1)
        gaps = np.diff(np.sort(self.stack.buffer_depth, axis=1), axis=1)
        mask: Array = np.logical_and(writes, np.any(gaps <= TIED_BUFFER_STEPS, axis=1))
        return mask

    @property
    def disordered(self) -> Array:
        """A mask of the pixels whose fragments did not all arrive, far to near."""
        mask: Array = np.any(np.diff(self.level, axis=1) < 0, axis=1) | np.any(self.rejected_by >= 0, axis=1)
        return mask

    def as_drawn(self, under: Array) -> Array:
        passed = self.rejected_by < 0
        return _composite(under, np.where(passed, self.keeps, np.float32(1)), self.adds * passed[..., None])

    def as_exact(self, under: Array) -> Array:
        return _composite(under, along(self.keeps, self.exact_order), along(self.adds, self.exact_order))


def _composite(under: Array, keeps: Array, adds: Array) -> Array:
    color = under.astype(np.float32)
    for layer in range(keeps.shape[1]):
        color *= keeps[:, layer, None]
        color += adds[:, layer]
        np.minimum(color, 255, out=color)
    return color
