"""Searches for the fixes that leave the least visible error, within a budget.

It goes in stages, and each keeps what scores best: edits of the tree and the depth state, which cost nothing; alpha
modes, material by material; presorting; and engine settings. Every scratch scene that it has measured is a possible
plan, so it can be stopped at any time.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from okeditor.core.analysis.sweep import is_over
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.edit.alpha_splitting import Method
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import EditError
from okeditor.core.fix.alpha_fixes import SplitByAlpha
from okeditor.core.fix.fix import Fix
from okeditor.core.fix.presort_fixes import Presort, Scope
from okeditor.core.repair.cost import Budget
from okeditor.core.repair.judge import Judge, noise_in
from okeditor.core.repair.proposals import NEARLY_SOLID, Proposals, ties_of
from okeditor.core.repair.scratch_scene import ScratchScene
from okeditor.core.repair.skin_fixes import MergeAsSkin

# A score is the share of the first error that is left, plus these prices. A step must so gain more than its price.
STEP_PRICE, LOOK_PRICE, MERGE_PRICE, MOVE_PRICE, WHOLE_BUDGET_PRICE = 0.002, 0.002, 0.01, 0.005, 0.005
# What makes a view set worse counts this many times.
HARM_FACTOR = 10
FRAIL_TIE_PRICE, SHARED_FACTOR = 0.03, 3
# It is also worth this much to pass `check`.
FAIL_PRICE = 0.015
# With no more than this share left, no further stage is worth its time, unless the model is small and still fails.
GOOD_ENOUGH, SMALL_MODEL = 0.02, 5000
# With more than this share left, the less likely remedies are tried too.
MUCH_LEFT = 0.1
# Presorting each range alone comes first if this share of the error lies within ranges.
MOSTLY_WITHIN, MANY_DRAWS = 0.6, 100
# An error of only a few times the noise is not worth rebuilding a model for.
LEAST_ERROR_IN_NOISES = 2
FINDING_VIEWS, MAX_TRIALS, MAX_VAIN_TRIALS, FOLLOW_UPS = 2, 40, 4, 2
CUTOFF_STEPS, HIGHEST_CUTOFF = (0.16, 0.08, 0.04, 0.02), 0.98


@dataclass(frozen=True)
class Goal:
    """`engines` are those to mend it for, and by default that of the view. `with_code` allows engine settings."""

    engines: tuple[str, ...] = ()
    max_draws: int | None = None
    max_triangles: int | None = None
    with_code: bool = False
    keep_look: bool = False


class Search:
    """`samples` may grow between runs. `say` is told what is being tried, and the least share of the error so far."""

    def __init__(
        self, judge: Judge, samples: list[Sample], proposals: Proposals, goal: Goal, say: Callable[[str, float], None]
    ) -> None:
        self._judge, self._start, self.samples, self._proposals, self._goal = (
            judge,
            judge.start,
            samples,
            proposals,
            goal,
        )
        self.budget, self._say = Budget.around(judge.start.cost, goal.max_draws, goal.max_triangles), say
        self._made: dict[tuple[ScratchScene, Fix], ScratchScene | None] = {}
        self._offers: dict[tuple[ScratchScene, tuple[int, ...]], list[Fix]] = {}
        self.measured: dict[ScratchScene, None] = {}
        self._looks: dict[ScratchScene, tuple[Sample, int]] = {}
        self._least = 1.0
        before = [(judge.reference(each).before, each.weight) for each in samples]
        noise = sum(noise_in(each.view) * each.weight for each in samples) * LEAST_ERROR_IN_NOISES
        self._scale = max(sum(each.of_order * weight for each, weight in before), noise)
        # No fix in the file mends a fault of the depth test. So that a large one hides no gain, it counts for no more
        # than the faults of order do, and only as far as it changes.
        of_depth = sum((each.error - each.of_order) * weight for each, weight in before)
        self._depth_weight = min(self._scale / (of_depth or 1), 1)
        self._floor = of_depth * self._depth_weight

    # Scores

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
            self._least = min(self._least, max(share, 0) / max(self.share_left(self._start), 1e-9))
        return share + price + harm * HARM_FACTOR + FAIL_PRICE * self._fails(scratch)

    def _fails(self, scratch: ScratchScene) -> bool:
        """Whether `check` would still fail it, as far as can be told without its own exact frames."""
        if len(self._goal.engines) > 1:  # It is not worth rebuilding a model for the last pixels of one of them.
            return False
        counts = ((self._judge.measure(scratch, each).wrong_pixels, each.view.size) for each in self.samples)
        return any(is_over(wrong / (width * height), MAX_WRONG) for wrong, (width, height) in counts)

    def _price(self, scratch: ScratchScene) -> float:
        price, before, after = 0.0, self._start.cost, scratch.cost
        for fix in scratch.fixes:
            merges = (isinstance(fix, Presort) and fix.scope != "range") + 2 * isinstance(fix, MergeAsSkin)
            price += (
                STEP_PRICE
                + LOOK_PRICE * (not fix.keeps_look)
                + MERGE_PRICE * merges
                + MOVE_PRICE * bool(fix.moved_nodes)
            )
        price *= SHARED_FACTOR if len(self._goal.engines) > 1 else 1
        price += FRAIL_TIE_PRICE * (self._has_frail_ties and scratch.tied_draws > self._start.tied_draws)
        for used, allowed, first in zip(after[:2], self.budget, before[:2], strict=True):
            price += WHOLE_BUDGET_PRICE * min(max(used - first, 0) / max(allowed - first, 1), 1)
        return price

    def is_allowed(self, scratch: ScratchScene) -> bool:
        return self.budget.allows(scratch.cost) and (self._goal.with_code or not scratch.needs_code)

    def _is_done(self, scratch: ScratchScene) -> bool:
        enough = GOOD_ENOUGH / 10 if self._fails(scratch) and self._is_small else GOOD_ENOUGH
        return self.share_left(scratch) <= enough and not self._judge.harm(scratch, self.samples)

    @property
    def _is_small(self) -> bool:
        return self._start.cost.blended_triangles <= SMALL_MODEL

    def _after(self, scratch: ScratchScene, fix: Fix) -> ScratchScene | None:
        if self._goal.keep_look and not fix.keeps_look:
            return None
        self._say(f"Trying: {fix.title}", self._least)
        if (scratch, fix) not in self._made:
            try:
                made = scratch.after(fix, self._judge.checkpoint)
                # Two scopes often come to the same groups.
                twins = (
                    each
                    for (base, _), each in self._made.items()
                    if each and base is scratch and isinstance(fix, Presort)
                )
                is_known = any(
                    isinstance(each.fixes[-1], Presort) and each.store.data.meshes == made.store.data.meshes
                    for each in twins
                )
                self._made[scratch, fix] = None if is_known else made
            except EditError:
                self._made[scratch, fix] = None
        return self._made[scratch, fix]

    def _best(self, base: ScratchScene, fixes: Iterable[Fix], rival: ScratchScene | None = None) -> ScratchScene:
        """Tries each fix on `base`. Returns the best within the budget, or else `rival`, by default `base`."""
        best = rival or base
        for fix in fixes:
            # One that is over the budget is measured too, since it may be worth showing.
            if (tried := self._after(base, fix)) and self.score(tried, self.score(best)) < self.score(best):
                best = tried if self.budget.allows(tried.cost) else best
        return best

    # Stages

    def run(self) -> None:
        start, proposals, best = self._start, self._proposals, self._start
        if not self._is_done(best) and (proposals.share_within_ranges < 1 or self._writes_depth):
            best = self._by_findings(start)
        bases, of_findings = [start], best
        if not self._is_done(best):
            best = min(best, split := self._by_alpha(start), key=self.score)
            # Changing alpha modes gains most at first, and yet sorting alone may end better. Blended glass often gains
            # nothing until it is sorted with the rest.
            glass = [self._after(start, fix) for fix in proposals.blend_glass(start, proposals.blamed)]
            bases = list(dict.fromkeys([split, start, *filter(None, glass)]))
        for base in bases:
            if not self._is_done(best) and self._could_beat(base, best):
                best = self._by_presorting(base, best)
            elif base is start and self._is_small and not best.keeps_look:  # The change of look may be needless.
                best = min(best, self._by_presorting(start, start), key=self.score)
        # A scene may have faults of several kinds, in different places.
        if not self._is_done(best) and of_findings.fixes:
            mixed = self._by_alpha(of_findings)
            best = min(best, self._best(mixed, proposals.presort(mixed, "range", self.budget)), key=self.score)
        if len(self._goal.engines) == 1:
            self._by_settings(best, bases)

    def _could_beat(self, base: ScratchScene, best: ScratchScene) -> bool:
        """Whether the change of look alone, under a perfect order, leaves less error than the best has."""
        if base not in self._looks:
            worst = max(self.samples, key=lambda each: self._judge.measure(best, each).error)
            self._looks[base] = worst, self._judge.look_error(base, worst) if base.fixes else 0
        sample, error = self._looks[base]
        return error <= self._judge.measure(best, sample).error

    @property
    def _engines(self) -> list[Engine]:
        return [engine_named(each) for each in self._goal.engines]

    @property
    def _has_frail_ties(self) -> bool:
        """Whether the engines disagree on how layers tie, or one may shuffle them in a larger scene."""
        return len({each.ties_reversed for each in self._engines}) > 1 or not all(
            each.ties_are_stable for each in self._engines
        )

    @property
    def _writes_depth(self) -> bool:
        return any(each.blends and each.depth_write for each in self._start.store.data.materials)

    def _by_alpha(self, best: ScratchScene) -> ScratchScene:
        proposals = self._proposals
        for names in proposals.material_groups:
            base, ways = best, proposals.alpha_ways(names)
            best = self._best(base, proposals.blend_glass(base, names))
            for way in ways:
                if not self._is_done(best):
                    best = self._best(base, proposals.split_by_alpha(base, names, *way), best)
            if best is not base and len(ways) > 1:
                best = self._with_best_cutoff(base, names, best)
        return best

    def _with_best_cutoff(self, base: ScratchScene, names: list[str], best: ScratchScene) -> ScratchScene:
        """Steps to either side of the best cut-off so far, by less each time.

        The best often lies just under the alpha that most of a leaf has. A core that loses at first may so still win.
        """
        last = best.fixes[-1]
        method: Method
        method, level = (
            ("mask", last.level) if isinstance(last, SplitByAlpha) and last.method == "mask" else ("core", NEARLY_SOLID)
        )
        for step in CUTOFF_STEPS:
            for tried in (round(level - step, 2), round(min(level + step, HIGHEST_CUTOFF), 2)):
                if tried > 0 and not self._is_done(best):
                    better = self._best(base, self._proposals.split_by_alpha(base, names, method, tried), best)
                    if better is not best:
                        best, level = better, tried
                        break
        return best

    def _by_presorting(self, base: ScratchScene, best: ScratchScene) -> ScratchScene:
        proposals = self._proposals
        in_place = base
        if proposals.share_within_ranges >= MOSTLY_WITHIN:
            in_place = self._best(base, proposals.presort(base, "range", self.budget))
        best = min(best, in_place, key=self.score)
        if proposals.share_within_ranges == 1:
            return best
        engines = self._engines
        # Merging all takes culling and picking from a large scene, so there the parts that touch come first.
        scopes: tuple[Scope, Scope] = ("touching", "all") if base.cost.draws > MANY_DRAWS else ("all", "touching")
        first, second = (proposals.presort(base, scope, self.budget, **ties_of(engines)) for scope in scopes)
        likely, unlikely = [proposals.for_moving_parts(base, self.budget, engines), first], [second]
        if self._has_frail_ties:
            if proposals.has_colors_to_bake(base):
                likely.insert(0, proposals.presort(base, scopes[0], self.budget, bake_colors=True))
            unlikely.append(proposals.presort(base, "material", self.budget))
        for fixes in (*likely, *unlikely):
            for fix in fixes if fixes in likely or self.share_left(best) > MUCH_LEFT else ():
                best = best if self._is_done(best) else self._best(base, [fix], best)
        if proposals.share_within_ranges < MOSTLY_WITHIN and self.share_left(best) > MUCH_LEFT:
            in_place = self._best(base, proposals.presort(base, "range", self.budget))
            best = min(best, in_place, key=self.score)
        for each in dict.fromkeys([best, in_place]):
            if (
                not self._is_done(best)
                and each.fixes
                and each.fixes[: len(base.fixes)] == base.fixes
                and each is not base
            ):
                best = min(best, self._by_findings(each), key=self.score)
        return best

    def _by_settings(self, best: ScratchScene, bases: Sequence[ScratchScene]) -> None:
        """Without --code they are only an alternative, and are tried only if much is left."""
        engine, proposals = engine_named(self._goal.engines[0]), self._proposals
        for base in bases:
            is_wanted = self._goal.with_code or self.share_left(best) > MUCH_LEFT
            if is_wanted and self.share_left(self._start) > GOOD_ENOUGH and self._could_beat(base, best):
                best = self._best(base, proposals.settings(base, engine, self.budget), best)
        for fix in proposals.offsets(best, engine):
            best = self._best(best, [fix])

    # Fixes that findings offer

    def _offered(self, scratch: ScratchScene, about: tuple[int, ...] = ()) -> list[Fix]:
        if (scratch, about) not in self._offers:
            errors = {each: self._judge.measure(scratch, each).error * each.weight for each in self.samples}
            worst = [each for each in sorted(errors, key=lambda each: -errors[each]) if errors[each]]
            self._offers[scratch, about] = list(self._proposals.for_findings(scratch, worst[:FINDING_VIEWS], about))
        return self._offers[scratch, about]

    def _by_findings(self, best: ScratchScene) -> ScratchScene:
        """Takes the first offer that helps, and looks again from there."""
        tried, vain = set[Fix](), 0
        while not self._is_done(best) and vain < MAX_VAIN_TRIALS and len(tried) < MAX_TRIALS:
            if (fix := next((each for each in self._offered(best) if each not in tried), None)) is None:
                break
            tried.add(fix)
            scratch = self._after(best, fix)
            # Most offers act alone. One that has turned off a depth write only lays bare the order behind it.
            depth = FOLLOW_UPS if fix.needs_follow_up else 0
            better = scratch and self.budget.allows(scratch.cost) and self.with_follow_ups(scratch, best, depth)
            best, vain = (better, 0) if better else (best, vain + 1)
        return best

    def with_follow_ups(self, scratch: ScratchScene, base: ScratchScene, depth: int) -> ScratchScene | None:
        """Returns the scratch scene if it helps. If not, it adds up to `depth` fixes for what the last one exposed."""
        if self.score(scratch, self.score(base)) < self.score(base):
            return scratch
        done = {(fix.kind, frozenset(fix.nodes)) for fix in scratch.fixes}
        offers: Sequence[Fix] = self._offered(scratch, scratch.fixes[-1].nodes) if depth else ()
        for follow_up in [fix for fix in offers if (fix.kind, frozenset(fix.nodes)) not in done][:depth]:
            if (further := self._after(scratch, follow_up)) and (
                found := self.with_follow_ups(further, base, depth - 1)
            ):
                return found
        return None
