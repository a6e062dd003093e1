"""Measures the visible error of a scratch scene against the exact frames of the scene before any fix.

That one number covers a wrong order and a changed look alike. It takes only a picture of the scratch scene, and no
fragments, so a trial costs a frame for each view.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.analysis.measuring import blamed_pairs, compare
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blockers import refuse_unjudged
from okeditor.core.diagnose.exact import EXPLAINED, Comparison, visible_error
from okeditor.core.engines.building import build_frame
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.repair.scratch_scene import ScratchScene

# A new matrix rounds differently, which moves a few pixels on edges. That is up to this much error in each view, for
# each pixel of the picture, or in all if it is a small one.
NOISE_PER_PIXEL, LEAST_NOISE = 0.002, 100
# Any change at all shifts this share of the pixels that z-fight.
NOISE_OF_FIGHTS = 0.02
NOTABLE_NOISES = 20
FRAGMENTS_BLAMED = 150_000


class Measure(NamedTuple):
    """`of_order` is the part of the error that is there even if the depth test's own faults are let pass."""

    error: int
    of_order: int
    wrong_pixels: int


class Reference(NamedTuple):
    """A view of the scene before any fix. If the depth test has faults there, `ordered` is the exact frame with them.

    Each row of `blamed` has the ids of two primitive instances, and the error that their order makes.
    Each of `fights` has the one that should be seen, and the error of the depth test.
    """

    exact: Array
    ordered: Array | None
    before: Measure
    blamed: Array
    fights: list[tuple[int, int]]


def _measured(picture: Array, exact: Array, ordered: Array | None) -> Measure:
    error = visible_error(picture, exact)
    of_order = error if ordered is None else np.minimum(error, visible_error(picture, ordered))
    return Measure(int(error.sum()), int(of_order.sum()), int(np.count_nonzero(error)))


def _refuse_if_not_captured(comparison: Comparison) -> None:
    if comparison.capture_failed:
        refuse_unjudged(comparison.blockers)


def noise_in(view: View) -> float:
    return max(view.size[0] * view.size[1] * NOISE_PER_PIXEL, LEAST_NOISE)


def view_set(sample: Sample) -> tuple[str, SceneState, str]:
    """No fix may make one of these worse: each engine, in each state, from near, from around and from far."""
    return sample.view.engine, sample.state, sample.reach if sample.state.main else ""


class Judge:
    """Each job that uses it first sets `backend` and `checkpoint` to its own."""

    backend: GlBackend
    checkpoint: Checkpoint

    def __init__(self, start: ScratchScene) -> None:
        self.start = start
        self._references: dict[tuple[View, SceneState], Reference] = {}
        self._measures = WeakKeyDictionary[ScratchScene, dict[tuple[View, SceneState], Measure]]()

    def compare(
        self, scratch: ScratchScene, sample: Sample, explained: int = EXPLAINED, with_depth: bool = True
    ) -> Comparison:
        """Compares a scratch scene with its own exact frame."""
        self.checkpoint()
        frame = build_frame(scratch.queue(sample.state), sample.view)
        comparison = compare(self.backend, frame, self.checkpoint, explained=explained, with_depth=with_depth)
        _refuse_if_not_captured(comparison)
        return comparison

    def keep(self, state: SceneState, view: View, comparison: Comparison) -> None:
        """Takes a comparison of the start as the reference of its view."""
        _refuse_if_not_captured(comparison)
        faults, primitive = comparison.depth_faults, comparison.frame.primitive
        draws, _, errors = (each[len(faults) :] for each in blamed_pairs(comparison, self.checkpoint))
        ordered = compare(self.backend, comparison.frame, self.checkpoint, None, 0, False).exact if faults else None
        self._references[view, state] = Reference(
            comparison.exact,
            ordered,
            _measured(comparison.drawn, comparison.exact, ordered),
            np.column_stack([primitive[draws], errors]),
            [(int(primitive[each.draws[0]]), each.gain) for each in faults if each.cause == "z-fighting"],
        )

    def reference(self, sample: Sample) -> Reference:
        if (sample.view, sample.state) not in self._references:
            self.keep(sample.state, sample.view, self.compare(self.start, sample, FRAGMENTS_BLAMED))
        return self._references[sample.view, sample.state]

    def picture(self, scratch: ScratchScene, sample: Sample) -> Array:
        self.checkpoint()
        target = self.backend.targets.get("compare", sample.view.size)
        self.backend.render(build_frame(scratch.queue(sample.state), sample.view), target)
        return target.read_color()

    def measure(self, scratch: ScratchScene, sample: Sample) -> Measure:
        reference, key = self.reference(sample), (sample.view, sample.state)
        if scratch is self.start:
            return reference.before
        if key not in (known := self._measures.setdefault(scratch, {})):
            known[key] = _measured(self.picture(scratch, sample), reference.exact, reference.ordered)
        return known[key]

    def look_error(self, scratch: ScratchScene, sample: Sample) -> int:
        """Returns the error that would be left under a perfect order."""
        return int(visible_error(self.compare(scratch, sample, explained=0).exact, self.reference(sample).exact).sum())

    def error(self, scratch: ScratchScene, samples: Iterable[Sample]) -> int:
        return sum(self.measure(scratch, each).error for each in samples)

    def _loss(self, scratch: ScratchScene, sample: Sample) -> float:
        before = self.reference(sample).before
        noise = noise_in(sample.view) + NOISE_OF_FIGHTS * (before.error - before.of_order)
        return self.measure(scratch, sample).error - before.error - noise

    def harm(self, scratch: ScratchScene, samples: Iterable[Sample]) -> dict[Sample, float]:
        """Returns how much worse each view set gets, for those that do, by the view of it that loses most."""
        losses = defaultdict[object, dict[Sample, float]](dict)
        for each in samples:
            losses[view_set(each)][each] = self._loss(scratch, each)
        return {max(own, key=own.__getitem__): loss for own in losses.values() if (loss := sum(own.values())) > 0}

    def large_losses(self, scratch: ScratchScene, samples: Iterable[Sample]) -> dict[Sample, float]:
        """Returns how much each view loses, of those whose error has more than doubled to something worth a look."""
        errors = {each: (self.reference(each).before.error, self.measure(scratch, each).error) for each in samples}
        return {
            each: after - before
            for each, (before, after) in errors.items()
            if after > 2 * before + NOTABLE_NOISES * noise_in(each.view)
        }

    def blame(self, samples: Iterable[Sample]) -> tuple[Counter[int], Counter[int]]:
        """Returns each primitive instance's part of the error: with any, and with itself."""
        with_any, with_itself = Counter[int](), Counter[int]()
        for sample in samples:
            for first, second, error in self.reference(sample).blamed.tolist():
                with_any[first] += error // 2
                with_any[second] += error // 2
                with_itself[first] += error // 2 * 2 if first == second else 0
        return with_any, with_itself
