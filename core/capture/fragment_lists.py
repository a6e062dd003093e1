"""Turns the replay of a captured target into the per-pixel lists that the diagnosis reads."""

from dataclasses import dataclass, field

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.capture.depths import buffer_depth, closeness_of, uncertainty_of
from okeditor.core.capture.record import Clear
from okeditor.core.capture.replay import Outcome, Replay, area_of, as_bytes, colors_in_space
from okeditor.core.capture.tearing import Ties
from okeditor.core.capture.timeline import SortingBegins, Target, Timeline, is_barrier
from okeditor.core.data.arrays import Array, grouped, starts_of
from okeditor.core.diagnose.blending import decoded, encoded
from okeditor.core.diagnose.compositing import SUBPIXEL
from okeditor.core.frame.fragments import COVERAGE_SHIFT, COVERAGE_STEPS, FragmentLists, PassFragments
from okeditor.core.frame.frame import Pass
from okeditor.core.frame.pipeline_state import NO_BLEND, Glass

FURTHEST = np.float32(1e30)
FRAGMENTS_PER_PART = 250_000
# Some of glass is always its own colour, or that could not be worked out from what the shader put out.
MOST_TRANSMITTANCE = 0.95


@dataclass
class Stretch:
    """Each pixel's fragments from where sorting begins, or from a barrier. `before` is the picture at its start.

    Sorted stretches and others take turns. A barrier may cover only some pixels, so each goes on at its own pace.
    `cleared` marks those whose colour was cleared at the start.
    """

    before: Array
    is_sorted: bool
    cleared: Array
    outcomes: list[Outcome] = field(default_factory=list)


class ReplayedTarget:
    """`rebuilt` is the picture that the fragments add up to. The other images have one value for each pixel.

    `blends` counts the fragments that were blended, each of which may be rounded. `last_draw` is the last that changed
    the pixel, or -1, and `misread` has the same for draws that are not understood.
    """

    def __init__(self, timeline: Timeline, target: Target, checkpoint: Checkpoint, on_white: bool = False) -> None:
        self._timeline, self._target, self._checkpoint = timeline, target, checkpoint
        replay, count = Replay(timeline, target, on_white=on_white), target.size[0] * target.size[1]
        self.blends, self.is_dithered = np.zeros(count, np.int32), np.zeros(count, bool)
        self.last_draw, self.misread = np.full((2, count), -1, np.int32)
        self._stretches: list[Stretch] = []
        # The index of the stretch that each pixel has reached, and the least of those.
        self._reached, self._slowest = np.full(target.size[::-1], -1, np.int32), -1
        self.ties = Ties(timeline, target)
        for step in replay:
            checkpoint()
            if not on_white:  # The page's colour changes no depth, so the plain replay has the ties.
                self.ties.follow(step)
            if isinstance(step, Outcome):
                self._note(step)
            elif isinstance(step, SortingBegins):
                self._advance(self._reached + self._reached % 2, replay)
            elif self._stretches and is_barrier(step):
                reached, area = self._reached.copy(), area_of(step)
                reached[area] += 1 + reached[area] % 2
                self._advance(reached, replay)
                for at in np.unique(reached[area]).tolist() if isinstance(step, Clear) and step.color else ():
                    self._stretches[at].cleared[area] |= reached[area] == at
        self.rebuilt = replay.picture()

    def _advance(self, reached: Array, replay: Replay) -> None:
        picture, earlier = replay.picture(), self._reached
        for at in range(self._slowest + 1, int(reached.max()) + 1):
            if at == len(self._stretches):
                self._stretches.append(Stretch(picture.copy(), at % 2 == 0, np.zeros(reached.shape, bool)))
            else:
                np.copyto(self._stretches[at].before, picture, where=((earlier < at) & (at <= reached))[..., None])
        self._reached, self._slowest = reached, int(reached.min())

    def _note(self, outcome: Outcome) -> None:
        (pixel, draw, _, _), state, passed = outcome.fragments, outcome.state, outcome.passed
        if state.problem:
            self.misread[pixel[outcome.due]] = draw[outcome.due]
        if state.alpha_to_coverage:
            self.is_dithered[pixel] = True
        if any(state.pipeline.color_mask):
            pixel, draw = (pixel, draw) if passed.all() else (pixel[passed], draw[passed])
            self.last_draw[pixel] = draw
            if state.pipeline.blend != NO_BLEND:
                self.blends[pixel] += 1
            self._add_to_stretches(outcome)

    def _add_to_stretches(self, outcome: Outcome) -> None:
        if self._stretches and self._slowest == len(self._stretches) - 1:
            self._stretches[-1].outcomes.append(outcome)
        elif self._stretches:
            reached, (fragments, state, *masks) = self._reached.take(outcome.fragments.pixel), outcome
            for at in np.unique(reached).tolist():
                own = reached == at
                self._stretches[at].outcomes.append(Outcome(fragments.only(own), state, *(each[own] for each in masks)))

    @property
    def judged_outcomes(self) -> list[Outcome]:
        return [each for stretch in self._stretches for each in stretch.outcomes if each.state.is_judged]

    def passes(self, render_pass: Pass, real: Array, is_judged: Array) -> list[PassFragments]:
        """Returns a pass for each stretch, of which the last ends with the `real` picture.

        `render_pass` is a depth-sorted pass to the target, and `is_judged` a mask of the pixels that may be listed.
        """
        shape, unsorted = real.shape[:2], Pass("unsorted", False, render_pass.blend_space, camera=render_pass.camera)
        passes, was_listed = [], np.zeros(len(is_judged), bool)
        for at, stretch in enumerate(self._stretches):
            np.copyto(stretch.before, real, where=(self._reached < at)[..., None])
        stretches = self._stretches or [Stretch(real, False, np.zeros(shape, bool))]
        for stretch, after in zip(stretches, [*(each.before for each in stretches[1:]), real], strict=True):
            self._checkpoint()
            counts, tested, has_judged = *np.zeros((2, len(is_judged)), np.int32), np.zeros(len(is_judged), bool)
            kept = [each.due if stretch.is_sorted else each.passed for each in stretch.outcomes]
            for each, mask in zip(stretch.outcomes, kept, strict=True):
                pixel = each.fragments.pixel[mask]
                counts[pixel] += 1
                if each.state.tests_depth:
                    tested[pixel] += 1
                if each.state.is_judged:
                    has_judged[pixel] = True
            was_listed &= ~stretch.cleared.ravel()
            # An order can matter where a see-through fragment meets another. From then on, every draw is followed.
            is_listed = is_judged & (counts > 0) & (was_listed | (has_judged & (tested > 1) & stretch.is_sorted))
            lists = self._lists(stretch, kept, np.where(is_listed, counts, 0))
            was_listed |= is_listed
            changes = counts.reshape(shape) + stretch.cleared
            own = render_pass if stretch.is_sorted else unsorted
            passes.append(PassFragments(own, stretch.before, after, lists, changes, 0, is_checked=True))
        return passes

    def _lists(self, stretch: Stretch, kept: list[Array], counts: Array) -> list[FragmentLists]:
        """Each listed pixel gets as many adjacent places as it has fragments, and pixels with as many are adjacent."""
        pixels = np.flatnonzero(counts)
        groups = grouped(pixels, counts[pixels]) if len(pixels) else []
        ordered, place = np.concatenate([pixels[:0], *groups]), np.zeros(len(counts), np.int64)
        place[ordered] = starts_of(counts[ordered])
        draws, packed = np.empty(counts.sum(), np.int32), np.empty((counts.sum(), 4), np.uint32)
        nearest = np.full(len(counts), FURTHEST)
        for outcome, mask in zip(stretch.outcomes, kept, strict=True):
            if len(chosen := np.flatnonzero(mask & (counts.take(outcome.fragments.pixel) > 0))):
                pixel = outcome.fragments.pixel[chosen]
                at = place[pixel]
                draws[at], packed[at] = outcome.fragments.draw[chosen], self._packed(outcome, chosen, stretch, nearest)
                place[pixel] = at + 1
        lists, start = [], 0
        for group in groups:
            layers = int(counts[group[0]])
            for part in np.array_split(group, -(-len(group) * layers // FRAGMENTS_PER_PART)):
                own, start = slice(start, start + len(part) * layers), start + len(part) * layers
                lists.append(FragmentLists(part, draws[own].reshape(-1, layers), packed[own].reshape(-1, layers, 4)))
        return lists

    def _packed(self, outcome: Outcome, chosen: Array, stretch: Stretch, nearest: Array) -> Array:
        """Returns the four words of FragmentLists. `nearest` follows each pixel's least distance so far."""
        fragments, target = outcome.fragments.only(chosen), self._target
        packed, color = np.zeros((len(chosen), 4), np.uint32), as_bytes(fragments.color)
        if outcome.state.pipeline.glass == Glass.BACKDROP:
            color, coverage = self._glass(outcome, chosen, stretch.before)
            packed[:, 2] = (coverage * COVERAGE_STEPS).astype(np.uint32) << COVERAGE_SHIFT
        packed[:, 0] = color.view(np.uint32)[:, 0]
        closeness = closeness_of(fragments.depth, target)
        distance, slope = 1 / closeness, np.full(len(chosen), 255, np.uint32)
        if outcome.state.tests_depth:
            nearest[fragments.pixel] = np.minimum(nearest[fragments.pixel], distance)
            share = uncertainty_of(outcome.fragments, chosen, self._timeline, target) / SUBPIXEL / closeness
            slope = np.floor(64 - 8 * np.log2(share)).clip(0, 255).astype(np.uint32)
        else:  # It is meant to lie on all that came before it, so it takes the depth of the nearest of those.
            distance = nearest[fragments.pixel]
        packed[:, 1], packed[:, 3] = distance.view(np.uint32), buffer_depth(fragments.depth, target) << 8 | slope
        return packed

    def _glass(self, outcome: Outcome, chosen: Array, backdrop: Array) -> tuple[Array, Array]:
        """A glass shader puts out its own colour mixed with the backdrop. This takes the backdrop out again, by the
        material's transmittance. Returns RGBA bytes, and the share of its pixel that each fragment replaces."""
        fragments, space = outcome.fragments.only(chosen), self._target.blend_space
        draws, inverse = np.unique(fragments.draw, return_inverse=True)
        through = np.array([self._timeline.record.draws[each].transmittance for each in draws.tolist()], np.float32)
        through = np.minimum(through, MOST_TRANSMITTANCE)[inverse, None]
        mixed, coverage = colors_in_space(fragments.color, self._target)
        coverage = np.ones_like(coverage) if outcome.state.pipeline.blend == NO_BLEND else coverage.clip(0, 1)
        own = (mixed - through * decoded(backdrop.reshape(-1, 4)[fragments.pixel, :3], space)) / (1 - through)
        rgba = np.hstack([encoded(own.clip(0), space), coverage * (1 - through) * 255])
        return np.rint(rgba.clip(0, 255)).astype(np.uint8), coverage[:, 0]
