"""The exact frame: the frame as it would be if each pixel's blended fragments were sorted far to near."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.threads import THREADS
from okeditor.core.diagnose.blending import decoded
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.diagnose.glass import GlassPass
from okeditor.core.diagnose.pixel_sample import KeptPixels, PixelSample
from okeditor.core.frame.fragments import FragmentLists, Fragments, PassFragments, Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import DepthTest

# A pixel is wrong when a channel is off by more than this.
TOLERANCE = 2
# Two builds of one shader may disagree in a stray pixel. With more than this share, the capture has failed.
STRAY_SHARE = 0.001
# How much of the wrong pixels' lists is kept to explain them, in fragments or in tests of pairs.
EXPLAINED = 3_000_000
READ_AHEAD = 3_000_000  # In fragments.

T = TypeVar("T")


def visible_error(a: Array, b: Array) -> Array:
    """Returns, for each pixel of two RGBA images, the largest difference of a channel less the tolerance, or else 0."""
    error, changed = np.zeros(a.shape[:2], np.uint8), _words(a) != _words(b)
    first, second = (_words(each)[changed].view(np.uint8) for each in (a, b))
    apart = np.maximum(first, second) - np.minimum(first, second)
    error[changed] = np.maximum(np.maximum(apart[::4], apart[1::4]), apart[2::4].clip(TOLERANCE)) - TOLERANCE
    return error


def differing(a: Array, b: Array) -> Array:
    """Returns a mask of the pixels in which two RGBA images are further apart than the tolerance."""
    return visible_error(a, b) > 0


def largest_channel(values: Array) -> Array:
    """Takes pixels x 3. This is many times faster than a reduction along so short an axis."""
    largest: Array = np.maximum(np.maximum(values[:, 0], values[:, 1]), values[:, 2])
    return largest


def _words(image: Array) -> Array:
    """Views each RGBA pixel as one number, which is much faster to compare."""
    return image.view(np.uint32)[..., 0]


class DepthFault(NamedTuple):
    """Pixels in which the depth test has let the wrong surface win."""

    cause: Literal["z-fighting", "depth-precision"]
    draws: tuple[int, int]  # The draw that should be seen, and the one that is.
    where: Array  # The pixels, as y * width + x.
    gain: int  # The visible error that goes if the right surface wins.
    better_near: float | None  # For lost precision, a near plane that would be enough, if there is one.


@dataclass(frozen=True, eq=False)
class Comparison:
    frame: Frame
    drawn: Array  # The frame's image and the exact frame's: RGBA bytes, height x width x 4.
    exact: Array
    # The pixels that have several fragments in a depth-sorted pass: those that the pass gets wrong, and the others.
    misordered: PixelSample
    well_ordered: PixelSample
    too_deep: int  # The number of pixels that had too many fragments to be judged.
    listed: int  # The number of fragment lists, and of those that do not add up to what the GPU drew.
    unreproduced: int
    depth_faults: tuple[DepthFault, ...] = ()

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

    @property
    def counted_error(self) -> int:
        """For a ranking, such a pixel counts as far off as can be."""
        return self.visible_error + 255 * (self.too_deep + self.unreproduced)

    @cached_property
    def error(self) -> Array:
        """The visible error of each pixel, height x width."""
        return visible_error(self.drawn, self.exact)

    @cached_property
    def visible_error(self) -> int:
        return int(self.error.sum())

    @cached_property
    def wrong(self) -> Array:
        """A mask of the wrong pixels, height x width."""
        return self.error > 0

    @cached_property
    def wrong_pixels(self) -> int:
        return int(np.count_nonzero(self.error))

    def without_fragments(self) -> "Comparison":
        """The fragments are by far its largest part, and only the search for causes reads them."""
        return replace(self, misordered=PixelSample(0), well_ordered=PixelSample(0))


def compare_with_exact(
    frame: Frame, fragments: Fragments, checkpoint: Checkpoint = never_cancelled, explained: int = EXPLAINED
) -> Comparison:
    """Builds the exact frame pass by pass, and checks on the way that the fragments reproduce the drawn image."""
    misordered, well_ordered = PixelSample(explained), PixelSample(explained // 2)
    listed = unreproduced = too_deep = 0
    glass = GlassPass(frame) if frame.has_glass else None
    drawn = exact = np.empty(0)
    for captured in fragments.passes:
        drawn, is_sorted = captured.after, captured.render_pass.depth_sorted
        # Where no fragment was counted, the pass must have changed nothing.
        uncounted = (_words(drawn) != _words(captured.before)) & (captured.counts == 0)
        if uncounted.any() and not captured.is_checked:
            unreproduced += int(differing(drawn[uncounted][None], captured.before[uncounted][None]).sum())
        under = exact if listed else captured.before
        exact = drawn.copy()
        if under is not captured.before:  # Earlier corrections stay wherever this pass draws nothing.
            is_corrected = _words(under) != _words(captured.before)
            np.copyto(_words(exact), _words(under), where=is_corrected & (captured.counts == 0))
        if is_sorted:
            too_deep += captured.too_deep
        elif captured.too_deep:  # Here a pixel without a list is unknown only if it was wrong before the pass.
            too_deep += min(captured.too_deep, int(differing(under, captured.before).sum()))

        correction = _Correction(frame, captured, fragments.rect, glass, under, exact)
        for pixels, is_wrong, faulty in _in_parallel(correction.apply, captured.lists):
            checkpoint()
            listed, unreproduced = listed + len(is_wrong), unreproduced + faulty
            if is_sorted and pixels.compositor.lists.draw.shape[1] > 1:
                misordered.add(pixels, is_wrong)
                well_ordered.add(pixels, ~is_wrong)
    return Comparison(frame, drawn, exact, misordered, well_ordered, too_deep, listed, unreproduced)


def _in_parallel(work: Callable[[FragmentLists], T], inputs: Iterable[FragmentLists]) -> Iterator[T]:
    """Like `map`, on threads, since numpy lets go of the interpreter. The GPU meanwhile captures the next lists."""
    waiting, fragments = deque[tuple[Future[T], int]](), 0
    pool = ThreadPoolExecutor(THREADS)
    try:
        for each in inputs:
            waiting.append((pool.submit(work, each), each.draw.size))
            fragments += each.draw.size
            while waiting and (fragments > READ_AHEAD or waiting[0][0].done()):
                future, size = waiting.popleft()
                fragments -= size
                yield future.result()
        while waiting:
            yield waiting.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


class _Correction:
    """Writes the listed pixels of one pass into `exact`. `under` is the exact frame before that pass."""

    def __init__(
        self, frame: Frame, captured: PassFragments, rect: Rect, glass: GlassPass | None, under: Array, exact: Array
    ) -> None:
        self._frame, self._captured, self._rect, self._glass = frame, captured, rect, glass
        self._under, self._exact = under, exact

    def apply(self, lists: FragmentLists) -> tuple[KeptPixels, Array, int]:
        """Returns the plain fragments, a mask of the pixels that they make wrong, and how many they do not reproduce.

        The GPU rounds after each layer and numpy does not. So the GPU's rounding is added to the result, and cancels
        out when the two images are compared. So does the double tint of glass, which `replayed` has and `plain` lacks.
        """
        captured, render_pass = self._captured, self._captured.render_pass
        y, x = np.divmod(lists.pixel, self._frame.view.size[0])
        y, x = y - self._rect.y, x - self._rect.x
        before, after, below = (
            _words(each)[y, x].view(np.uint8).reshape(-1, 4)[:, :3]
            for each in (captured.before, captured.after, self._under)
        )
        compositor, replayed = Compositor(lists, self._frame, render_pass), None
        if self._glass and compositor.is_glass.any():
            replayed, compositor = self._glass.resolve(compositor, before)
        plain = compositor.as_drawn(before)
        replayed = plain if replayed is None else replayed
        # Any more than one step for each layer is a depth tie that the GPU broke the other way, or a faulty capture.
        allowed = TOLERANCE + lists.draw.shape[1]
        mismatched = np.flatnonzero((largest_channel(np.abs(after - replayed)) > allowed) & (not captured.is_checked))
        if render_pass.blend_space == "linear":  # Near black, one step of alpha is several steps of sRGB.
            apart = decoded(after[mismatched], "linear") - decoded(replayed[mismatched], "linear")
            mismatched = mismatched[largest_channel(np.abs(apart)) > allowed]
        rounding = after - plain
        rounding[mismatched] = replayed[mismatched] - plain[mismatched]

        changes = compositor.disordered if render_pass.depth_sorted else np.zeros(len(y), bool)
        if self._under is not captured.before:
            changes = changes | largest_channel(below != before)
        is_wrong = np.zeros(len(y), bool)
        if changes.any():
            color = (compositor.far_to_near if render_pass.depth_sorted else compositor.as_drawn)(below)
            result = _words(self._exact)[y, x].view(np.uint8).reshape(-1, 4)
            result[:, :3] = np.clip(color + rounding + 0.5, 0, 255)
            _words(self._exact)[y[changes], x[changes]] = _words(result)[changes]
            is_wrong = changes & (largest_channel(np.abs(result[:, :3].astype(np.int16) - after)) > TOLERANCE)
        faulty = np.count_nonzero(~compositor.only(mismatched).has_depth_tie) if len(mismatched) else 0
        # A view of the lists lets go of all that was worked out for them.
        return KeptPixels(compositor.only(slice(None)), below), is_wrong, int(faulty)
