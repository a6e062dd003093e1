"""The exact frame: the frame as it would be if each pixel's blended fragments were sorted far to near."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import decoded
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.diagnose.glass import GlassPass
from okeditor.core.frame.fragments import Fragments, PassFragments
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import DepthTest

# A pixel is wrong when a channel is off by more than this.
TOLERANCE = 2
# Two builds of one shader may disagree in a stray pixel. With more than this share, the capture has failed.
STRAY_SHARE = 0.001


def differing(a: Array, b: Array) -> Array:
    """Returns a mask of the pixels in which two RGBA images are further apart than the tolerance."""
    mask = np.zeros(a.shape[:2], bool)
    changed = np.nonzero(_words(a) != _words(b))
    mask[changed] = np.abs(a[changed].astype(np.int16) - b[changed]).max(1, initial=0) > TOLERANCE
    return mask


def _words(image: Array) -> Array:
    """Views each RGBA pixel as one number, which is much faster to compare."""
    return image.view(np.uint32)[..., 0]


@dataclass(frozen=True, eq=False)
class Comparison:
    frame: Frame
    drawn: Array  # The frame's image and the exact frame's: RGBA bytes, height x width x 4.
    exact: Array
    overlaps: list[Compositor]  # The pixels that have several fragments in a depth-sorted pass.
    too_deep: int  # The number of pixels that had too many fragments to be judged.
    listed: int  # The number of fragment lists, and of those that do not add up to what the GPU drew.
    unreproduced: int

    @property
    def capture_failed(self) -> bool:
        return self.unreproduced > self.listed * STRAY_SHARE

    @property
    def blockers(self) -> list[str]:
        """What keeps this one view from being judged. The queue has those that hold from any view."""
        if not self.capture_failed:
            return self.frame.blockers
        cause = "the layers that this OpenGL driver captured do not add up to the frame that it drew"
        if any(each.depth_test == DepthTest.EQUAL for each in self.frame.states):
            cause += ". An EQUAL depth test is followed only against the depth of an earlier pass"
        return [*self.frame.blockers, cause]

    @property
    def counted_wrong(self) -> int:
        """For a verdict, a pixel that could not be judged counts as wrong."""
        return self.wrong_pixels + self.too_deep + self.unreproduced

    @cached_property
    def wrong(self) -> Array:
        """A mask of the wrong pixels, height x width."""
        return differing(self.drawn, self.exact)

    @cached_property
    def wrong_pixels(self) -> int:
        return int(np.count_nonzero(self.wrong))


def compare_with_exact(frame: Frame, fragments: Fragments, checkpoint: Checkpoint = never_cancelled) -> Comparison:
    """Builds the exact frame pass by pass, and checks on the way that the fragments reproduce the drawn image."""
    overlaps, listed, unreproduced, too_deep = list[Compositor](), 0, 0, 0
    exact, glass = fragments.image, GlassPass(frame) if frame.has_glass else None
    for captured in fragments.passes:
        # Where no fragment was counted, the pass must have changed nothing.
        uncounted = np.nonzero((_words(captured.after) != _words(captured.before)) & (captured.counts == 0))
        unreproduced += int(differing(captured.after[uncounted][None], captured.before[uncounted][None]).sum())
        under = exact if overlaps else captured.before
        exact = captured.after.copy()
        if under is not captured.before:  # Earlier corrections stay wherever this pass draws nothing.
            np.copyto(_words(exact), _words(under), where=captured.counts == 0)
        if captured.render_pass.depth_sorted:
            too_deep += captured.too_deep
        elif captured.too_deep:  # Here a pixel without a list is unknown only if it was wrong before the pass.
            too_deep += min(captured.too_deep, int(differing(under, captured.before).sum()))
        for lists in captured.lists:
            checkpoint()
            compositor = Compositor(lists, frame, captured.render_pass)
            y, x = np.divmod(lists.pixel, frame.view.size[0])
            y, x, replayed = y - fragments.rect.y, x - fragments.rect.x, None
            if glass and compositor.is_glass.any():
                replayed, compositor = glass.resolve(compositor, captured.before[y, x, :3])
            unreproduced += _correct(compositor, replayed, captured, under, exact, y, x)
            listed += len(lists.pixel)
            if captured.render_pass.depth_sorted and lists.draw.shape[1] > 1:
                overlaps.append(compositor)
    if not overlaps:  # With nothing to swap, the last passes need not have been captured.
        exact = fragments.image.copy()
    return Comparison(frame, fragments.image, exact, overlaps, too_deep, listed, unreproduced)


def _correct(
    compositor: Compositor,
    replayed: Array | None,
    captured: PassFragments,
    under: Array,
    exact: Array,
    y: Array,
    x: Array,
) -> int:
    """Writes these pixels of `exact`, starting from `under`. Returns how many the fragments do not reproduce.

    The GPU rounds after each layer and numpy does not. So the GPU's rounding is added to the result, and cancels out
    when the two images are compared. So does the double tint of glass, by which `replayed` differs from the compositor.
    """
    before, below = captured.before[y, x, :3], under[y, x, :3]
    after, plain = captured.after[y, x, :3], compositor.as_drawn(before)
    replayed = plain if replayed is None else replayed
    rounding, allowed = after - replayed, TOLERANCE + compositor.lists.draw.shape[1]
    # Any more than one step for each layer is a depth tie that the GPU broke the other way, or a faulty capture.
    mismatched = np.abs(rounding).max(1, initial=0) > allowed
    if captured.render_pass.blend_space == "linear":  # Near black, one step of alpha is several steps of sRGB.
        mismatched &= np.abs(decoded(after, "linear") - decoded(replayed, "linear")).max(1, initial=0) > allowed
    rounding[mismatched] = 0
    rounding += replayed - plain

    is_sorted = captured.render_pass.depth_sorted
    changes = compositor.disordered if is_sorted else np.zeros(len(y), bool)
    if under is not captured.before:
        changes = changes | (below != before).any(1)
    changed = compositor.only(changes)
    color = (changed.far_to_near if is_sorted else changed.as_drawn)(below[changes])
    exact[y[changes], x[changes], :3] = np.clip(color + rounding[changes] + 0.5, 0, 255)
    return int(np.count_nonzero(~compositor.only(mismatched).has_depth_tie))
