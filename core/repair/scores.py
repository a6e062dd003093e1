"""Scores scratch scenes: the share of the first error that each leaves, plus a price for what it does to the model."""

import math
from dataclasses import dataclass

from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.analysis.worst_view import is_over
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.fix.presort_fixes import Presort
from okeditor.core.repair.cost import Budget
from okeditor.core.repair.judge import Judge, noise_in
from okeditor.core.repair.scratch_scene import ScratchScene
from okeditor.core.repair.skin_fixes import MergeAsSkin

# A step must gain more than its price.
STEP_PRICE, LOOK_PRICE, MERGE_PRICE, MOVE_PRICE, WHOLE_BUDGET_PRICE = 0.002, 0.002, 0.01, 0.005, 0.005
# With several engines, a step costs this many times as much, since most of them may not need it.
SHARED_FACTOR = 3
# The price of layers whose order may not hold, and of still failing `check`.
FRAIL_TIE_PRICE, FAIL_PRICE = 0.03, 0.015
# What makes a view set worse counts this many times.
HARM_FACTOR = 10
# An error of only a few times the noise is not worth rebuilding a model for.
LEAST_ERROR_IN_NOISES = 2


@dataclass(frozen=True)
class Goal:
    """`engines` are those to mend it for, and by default that of the view. `with_code` allows engine settings."""

    engines: tuple[str, ...] = ()
    max_draws: int | None = None
    max_triangles: int | None = None
    with_code: bool = False
    keep_look: bool = False

    @property
    def profiles(self) -> list[Engine]:
        return [engine_named(each) for each in self.engines]

    @property
    def has_frail_ties(self) -> bool:
        """Whether the engines disagree on how layers tie, or one may shuffle them in a larger scene."""
        disagree = len({each.ties_reversed for each in self.profiles}) > 1
        return disagree or not all(each.ties_are_stable for each in self.profiles)


class Scores:
    """Lower is better. `samples` may grow.

    `measured` has each scratch scene that was scored in full, and `least_share` the best that is allowed of those.
    """

    def __init__(self, judge: Judge, samples: list[Sample], goal: Goal) -> None:
        self._judge, self._start, self.samples, self.goal = judge, judge.start, samples, goal
        self.budget = Budget.around(judge.start.cost, goal.max_draws, goal.max_triangles)
        self.measured: dict[ScratchScene, None] = {}
        self.least_share = 1.0
        before = [(judge.reference(each).before, each.weight) for each in samples]
        noise = sum(noise_in(each.view) * each.weight for each in samples) * LEAST_ERROR_IN_NOISES
        self._scale = max(sum(each.of_order * weight for each, weight in before), noise)
        # No fix in the file mends a fault of the depth test. So that a large one hides no gain, it counts for no more
        # than the faults of order do, and only as far as it changes.
        of_depth = sum((each.error - each.of_order) * weight for each, weight in before)
        self._depth_weight = min(self._scale / (of_depth or 1), 1)
        self._floor = of_depth * self._depth_weight

    def share_left(self, scratch: ScratchScene, bound: float = math.inf) -> float:
        """Gives up, with infinity, once the share is over `bound`."""
        share = -self._floor / self._scale
        for each in self.samples:
            error, of_order, _ = self._judge.measure(scratch, each)
            share += (of_order + (error - of_order) * self._depth_weight) * each.weight / self._scale
            if share > bound:
                return math.inf
        return share

    def score(self, scratch: ScratchScene, bound: float = math.inf) -> float:
        price = self._price(scratch)
        if (share := self.share_left(scratch, bound - price)) == math.inf:
            return share
        self.measured[scratch] = None
        harm = sum(self._judge.harm(scratch, self.samples).values()) / self._scale
        if not harm and self.is_allowed(scratch):
            self.least_share = min(self.least_share, max(share, 0) / max(self.share_left(self._start), 1e-9))
        return share + price + harm * HARM_FACTOR + (FAIL_PRICE if self.fails(scratch) else 0)

    def beats(self, scratch: ScratchScene, rival: ScratchScene) -> bool:
        """Stops measuring as soon as the scratch scene has lost."""
        bound = self.score(rival)
        return self.score(scratch, bound) < bound

    def fails(self, scratch: ScratchScene) -> bool:
        """Whether `check` would still fail it, as far as can be told without its own exact frames."""
        if len(self.goal.engines) > 1:  # It is not worth rebuilding a model for the last pixels of one of them.
            return False
        counts = ((self._judge.measure(scratch, each).wrong_pixels, each.view.size) for each in self.samples)
        return any(is_over(wrong / (width * height), MAX_WRONG) for wrong, (width, height) in counts)

    def _price(self, scratch: ScratchScene) -> float:
        price, before, after = 0.0, self._start.cost, scratch.cost
        for fix in scratch.fixes:
            price += STEP_PRICE
            if not fix.keeps_look:
                price += LOOK_PRICE
            if isinstance(fix, MergeAsSkin):
                price += 2 * MERGE_PRICE
            elif isinstance(fix, Presort) and fix.scope != "range":
                price += MERGE_PRICE
            if fix.moved_nodes:
                price += MOVE_PRICE
        price *= SHARED_FACTOR if len(self.goal.engines) > 1 else 1
        if self.goal.has_frail_ties and scratch.tied_draws > self._start.tied_draws:
            price += FRAIL_TIE_PRICE
        for used, allowed, first in zip(after[:2], self.budget, before[:2], strict=True):
            price += WHOLE_BUDGET_PRICE * min(max(used - first, 0) / max(allowed - first, 1), 1)
        return price

    def is_allowed(self, scratch: ScratchScene) -> bool:
        return self.budget.allows(scratch.cost) and (self.goal.with_code or not scratch.needs_code)
