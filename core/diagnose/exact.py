"""The frame beside the exact frame, in which each pixel's blended fragments are sorted far to near."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY
from okeditor.core.diagnose.layers import Layers
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of
from okeditor.core.render.capture import capture
from okeditor.core.render.target import Rect
from okeditor.core.traversal.draw_list import DrawList

# A pixel is wrong when a channel is off by more than this.
TOLERANCE = 2
# Alpha below this rounds to no change at all.
INVISIBLE_ALPHA = 0.5 / 255
# Two builds of one shader may disagree in a stray pixel. With more than this share, the capture has failed.
STRAY_SHARE = 0.001


def differing(a: Array, b: Array) -> Array:
    """A mask of the pixels in which two pictures are further apart than the tolerance."""
    mask = np.zeros(a.shape[:2], bool)
    changed = np.nonzero(a.view(np.uint32)[..., 0] != b.view(np.uint32)[..., 0])
    mask[changed] = np.abs(a[changed].astype(np.int16) - b[changed]).max(1, initial=0) > TOLERANCE
    return mask


@dataclass(frozen=True, eq=False)
class Comparison:
    """`layers` holds the pixels where blended draws overlap. `unjudged` pixels had too many layers to take.

    In `unreproduced` pixels the captured layers do not add up to the frame, out of `layered` that were captured.
    """

    draws: DrawList
    frame: Array
    exact: Array
    layers: list[Layers]
    unjudged: int
    unreproduced: int
    layered: int

    @property
    def capture_failed(self) -> bool:
        return self.unreproduced > self.layered * STRAY_SHARE

    @property
    def counted_wrong(self) -> int:
        """For a verdict, a pixel that could not be judged counts as wrong."""
        return self.wrong_pixels + self.unjudged + self.unreproduced

    @cached_property
    def wrong(self) -> Array:
        """A mask, height x width."""
        return differing(self.frame, self.exact)

    @cached_property
    def wrong_pixels(self) -> int:
        return int(np.count_nonzero(self.wrong))


def compare(
    backend: GlBackend, draws: DrawList, checkpoint: Checkpoint = never_cancelled, rect: Rect | None = None
) -> Comparison:
    """With `rect`, both pictures are only that part."""
    target = backend.targets.get("compare", projection_of(draws).view.size)
    rect = rect or target.whole
    opaque, blended, overlay = (draws.only(draws.render_pass == each) for each in (OPAQUE, BLENDED, OVERLAY))
    target.scissor(rect)
    try:
        backend.frame(opaque, target)
        captured = None
        if len(blended):
            # An invisible fragment matters only where it writes depth.
            writes = draws.queue.states.depth_write[blended.rows].any()
            style = DrawOverrides(faintest=0 if writes else INVISIBLE_ALPHA)
            captured = capture(backend, blended, target, style, rect, 2, checkpoint)
        under = target.read_color(rect) if captured else np.empty(0)
        target.bind()
        backend.draw(blended)
        frame = target.read_color(rect)
        exact = frame.copy()
        layers, unreproduced = list[Layers](), 0
        if captured:
            layers = [Layers(stack, blended) for stack in captured.stacks]
            # Where no fragment was counted, the blended pass must have changed nothing.
            changed = frame.view(np.uint32)[..., 0] != under.view(np.uint32)[..., 0]
            uncounted = np.nonzero(changed & (captured.counts == 0))
            unreproduced = int(differing(frame[uncounted][None], under[uncounted][None]).sum())
        for each in layers:
            checkpoint()
            unreproduced += _correct(each, under, exact, rect, target.size[0])
        if len(overlay):
            for image in (frame, exact):
                target.write(image, rect)
                backend.draw(overlay)
                image[:] = target.read_color(rect)
    finally:
        target.scissor(None)
    layered = sum(len(each.stack.pixel) for each in layers)
    return Comparison(draws, frame, exact, layers, captured.too_deep if captured else 0, unreproduced, layered)


def _correct(layers: Layers, under: Array, image: Array, rect: Rect, width: int) -> int:
    """Turns these pixels of the frame into those of the exact frame. Returns how many the layers do not reproduce.

    It adds the difference between the two orders to the GPU's own result, so that the GPU's rounding cancels out.
    """
    y, x = np.divmod(layers.stack.pixel, width)
    y, x = y - rect.y, x - rect.x
    below = under[y, x, :3]
    rounding = image[y, x, :3] - layers.as_drawn(below)
    # The GPU rounds once for each layer. Any more is a depth tie that it broke the other way, or a faulty capture.
    mismatched = np.abs(rounding).max(1, initial=0) > TOLERANCE + layers.keeps.shape[1]
    rounding[mismatched] = 0
    wrong = layers.disordered
    image[y[wrong], x[wrong], :3] = np.clip(layers.only(wrong).as_exact(below[wrong]) + rounding[wrong] + 0.5, 0, 255)
    return int(np.count_nonzero(~layers.only(mismatched).has_depth_tie))
