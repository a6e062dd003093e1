"""Finds z-fighting in a captured frame, from its depth tests alone.

Two draws *tie* in a pixel if their depths differ by no more than rounding. They fight if they tie in most of the
pixels where they meet, and each wins in some. Surfaces that cross tie only along a line, and of the passes over one
surface the same one always wins. The faces of one draw can fight in the same way.
"""

from dataclasses import replace

import numpy as np

from okeditor.core.capture.depths import closeness_of, uncertainty_of
from okeditor.core.capture.replay import Outcome, Replay, area_of
from okeditor.core.capture.timeline import Step, Target, Timeline, is_barrier
from okeditor.core.data.arrays import Array, grouped
from okeditor.core.diagnose.exact import Comparison, DepthFault, differing, visible_error
from okeditor.core.frame.pipeline_state import DepthTest

# A fight has at least this many ties, and each draw wins at least this share of them.
FEWEST_TIES, LEAST_WINS = 24, 0.02
# Depths that are further apart than this share of their distance are not looked at.
WIDEST_TIE = 0.01


class Ties:
    """Follows a replay, and notes each fragment that ties with the one whose depth it is tested against."""

    def __init__(self, timeline: Timeline, target: Target) -> None:
        self._timeline, self._target, count = timeline, target, target.size[0] * target.size[1]
        self._owner, self._depth = np.full(count, -1, np.int64), np.zeros(count, np.float32)
        self._fragment_counts = np.zeros(len(timeline.record.draws), np.int64)
        # A pair is one number: the later draw times the number of draws, plus the earlier one.
        self._met: list[Array] = []
        self._tied: list[tuple[Array, Array, Array, Array]] = []  # The pair, the pixel, the gap, and if it passed.

    def follow(self, step: Step | Outcome) -> None:
        if is_barrier(step):
            self._owner.reshape(self._target.size[::-1])[area_of(step)] = -1
        if not isinstance(step, Outcome):
            return
        (pixel, draw, depth, _), state = step.fragments, step.state.pipeline
        if any(state.color_mask) and state.depth_test in (DepthTest.LESS, DepthTest.LEQUAL):
            self._fragment_counts += np.bincount(draw, minlength=len(self._fragment_counts))
            owner = self._owner.take(pixel)
            meets = np.flatnonzero((owner >= 0) & step.passed_stencil)
            pair = draw[meets].astype(np.int64) * len(self._fragment_counts) + owner[meets]
            gap = np.abs(depth[meets] - self._depth.take(pixel[meets]))
            ties = np.flatnonzero(gap < WIDEST_TIE * closeness_of(depth[meets], self._target) + 2.0**-22)
            ties = ties[gap[ties] <= uncertainty_of(step.fragments, meets[ties], self._timeline, self._target)]
            self._met.append(pair)
            self._tied.append((pair[ties], pixel[meets[ties]], gap[ties], step.passed[meets[ties]]))
        if state.depth_write:
            written = pixel[step.passed]
            # What a see-through draw hides by its depth is a fault of order, and is found there.
            self._owner[written] = draw[step.passed] if step.state.is_solid else -1
            self._depth[written] = depth[step.passed]

    def fights(self) -> list[tuple[int, int, Array, float]]:
        """Returns for each the draw that is meant to be seen, the other, their pixels, and their widest gap.

        As in a file, a blended draw is meant to be seen over a solid one, and otherwise the smaller, as a decal is.
        """
        if not sum(len(each[0]) for each in self._tied):
            return []
        pair, pixel, gap, passed = map(np.concatenate, zip(*self._tied, strict=True))
        found, met = [], None
        for own in grouped(np.arange(len(pair)), pair):
            if len(own) < FEWEST_TIES or not LEAST_WINS <= passed[own].mean() <= 1 - LEAST_WINS:
                continue
            met = np.sort(np.concatenate(self._met)) if met is None else met
            if 2 * len(own) >= np.ptp(np.searchsorted(met, [pair[own[0]], pair[own[0]] + 1])):
                above, below = sorted(divmod(int(pair[own[0]]), len(self._fragment_counts)), key=self._rank)
                found.append((above, below, np.unique(pixel[own]), float(gap[own].max())))
        return found

    def _rank(self, draw: int) -> tuple[bool, int]:
        return not self._timeline.state_of(draw).is_seen_through, int(self._fragment_counts[draw])


def with_tears(
    comparison: Comparison, timeline: Timeline, target: Target, ties: Ties, rebuilt: Array, is_judged: Array
) -> Comparison:
    """Corrects the exact frame where the wrong draw has won a fight, and lists those pixels."""
    if not (fights := ties.fights()):
        return comparison
    lift, step = np.zeros((len(timeline.record.draws), 2), np.float32), 2.0 ** -min(target.framebuffer.depth_bits, 24)
    for above, below, _, gap in fights:
        # Within one draw the later face is made to win, by a lift that the depth buffer does not keep.
        lift[above] += 2 * (gap + step) * np.array([1, above != below])
    steady = Replay(timeline, target, lift=lift).finish().picture()
    is_open = (differing(rebuilt, steady) & is_judged & ~comparison.wrong).ravel()
    error, exact, faults = visible_error(comparison.drawn, steady).ravel(), comparison.exact.copy(), []
    for above, below, pixels, _ in fights:
        if len(where := pixels[is_open[pixels] & (error[pixels] > 0)]):
            is_open[where], exact.reshape(-1, 4)[where] = False, steady.reshape(-1, 4)[where]
            faults.append(DepthFault("z-fighting", (above, below), where, int(error[where].sum()), None))
    return replace(comparison, exact=exact, depth_faults=tuple(faults))
