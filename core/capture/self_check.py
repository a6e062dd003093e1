"""Holds the picture that a capture's fragments add up to against the one that the GPU really drew."""

from dataclasses import dataclass

import numpy as np

from okeditor.core.capture.fragment_lists import ReplayedTarget
from okeditor.core.capture.timeline import Target, Timeline
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.exact import TOLERANCE, largest_channel

UNEXPLAINED = "its fragments do not add up to the real pixels"
TOO_DEEP = "it has more layers in a pixel than can be captured"


@dataclass(frozen=True, eq=False)
class SelfCheck:
    """`unjudged` is a mask of the pixels of which nothing can be said, height x width.

    `edges` counts the pixels of a multisampled target that differ only as an edge does. Each is judged at its middle.
    `not_understood` has the draw, the reason and the number of pixels, with the most pixels first. Its draw is -1
    where no draw is known to have reached the pixels.
    """

    unjudged: Array
    edges: int
    not_understood: list[tuple[int, str, int]]

    @property
    def unjudged_pixels(self) -> int:
        return int(np.count_nonzero(self.unjudged))

    @property
    def rebuilt_share(self) -> float:
        """The share of all pixels but the edges that came out as the real ones."""
        return 1 - self.unjudged_pixels / max(self.unjudged.size - self.edges, 1)


def self_check(timeline: Timeline, target: Target, replayed: ReplayedTarget, real: Array) -> SelfCheck:
    shape, bits = real.shape[:2], target.framebuffer.color_bits
    rebuilt, wanted = replayed.rebuilt.reshape(-1, 4), real.reshape(-1, 4)
    pixel = np.flatnonzero(rebuilt.view(np.uint32) != wanted.view(np.uint32))
    # The GPU rounds after each blend, in steps of the target's format. A small float has 5 bits fewer to round with.
    step = 2.0 ** max(12 - bits if target.blend_space == "hdr" else 8 - bits, 0)
    allowed = (TOLERANCE + replayed.blends[pixel]) * step
    differs = largest_channel(np.abs(rebuilt[pixel].astype(np.int16) - wanted[pixel])) > allowed
    pixel, allowed = pixel[differs], allowed[differs]
    mismatched = np.zeros(len(rebuilt), bool)
    mismatched[pixel] = True
    if target.framebuffer.samples > 1:
        mismatched[pixel[_is_mix_of_neighbours(replayed.rebuilt, wanted[pixel], pixel, allowed)]] = False
        mismatched = _without_thin_parts((mismatched & ~replayed.is_dithered).reshape(shape)).ravel()
    edges = len(pixel) - int(np.count_nonzero(mismatched))

    too_deep, is_misread = np.zeros(len(rebuilt), bool), replayed.misread >= 0
    for each in target.too_deep:
        too_deep[each] = True
    named = [(draw, timeline.state_of(draw).problem, count) for draw, count in _tally(replayed.misread[is_misread])]
    for mask, reason in ((too_deep, TOO_DEEP), (mismatched & ~too_deep, UNEXPLAINED)):
        named += [(draw, reason, count) for draw, count in _tally(replayed.last_draw[mask & ~is_misread])]
    unjudged = (mismatched | too_deep | is_misread).reshape(shape)
    return SelfCheck(unjudged, edges, sorted(named, key=lambda each: -each[2]))


def _tally(draws: Array) -> list[tuple[int, int]]:
    return list(zip(*(each.tolist() for each in np.unique(draws, return_counts=True)), strict=True))


def _is_mix_of_neighbours(rebuilt: Array, real: Array, pixel: Array, allowed: Array) -> Array:
    """An edge pixel averages samples that lie towards its neighbours, so its colour lies within the range of theirs."""
    (height, width), (y, x) = rebuilt.shape[:2], np.divmod(pixel, rebuilt.shape[1])
    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    around = np.stack(
        [rebuilt[(y + down).clip(0, height - 1), (x + right).clip(0, width - 1)] for down, right in steps]
    )
    outside = np.maximum(around.min(0).astype(np.int16) - real, real.astype(np.int16) - around.max(0))
    is_within: Array = largest_channel(outside) <= allowed
    return is_within


def _without_thin_parts(mask: Array) -> Array:
    """Keeps what a square of 3 x 3 fits in. Geometry thinner than a pixel can miss every middle, and still show."""
    if not mask.any():
        return mask
    for combine, beyond_edge in ((np.logical_and, True), (np.logical_or, False)):
        padded = np.pad(mask, 1, constant_values=beyond_edge)
        rows = combine(combine(padded[:-2], padded[1:-1]), padded[2:])
        mask = combine(combine(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
    return mask
