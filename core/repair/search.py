"""Searches for the fixes that leave the least visible error, within a budget.

It goes in stages, and each keeps what scores best: edits of the tree and the depth state, which cost nothing; alpha
modes, material by material; presorting; and engine settings. Every scratch scene that it has measured is a possible
plan, so it can be stopped at any time.
"""

from collections.abc import Callable, Iterable, Sequence

from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.edit.alpha_splitting import Method
from okeditor.core.errors import EditError
from okeditor.core.fix.alpha_fixes import SplitByAlpha
from okeditor.core.fix.fix import Fix
from okeditor.core.fix.presort_fixes import Presort, Scope
from okeditor.core.repair.judge import Judge
from okeditor.core.repair.proposals import NEARLY_SOLID, Proposals, ties_of
from okeditor.core.repair.scores import Scores
from okeditor.core.repair.scratch_scene import ScratchScene

# With no more than this share left, no further stage is worth its time, unless the model is small and still fails.
GOOD_ENOUGH, SMALL_MODEL = 0.02, 5000
# With more than this share left, the less likely remedies are tried too.
MUCH_LEFT = 0.1
# Presorting each range alone comes first if this share of the error lies within ranges.
MOSTLY_WITHIN, MANY_DRAWS = 0.6, 100
FINDING_VIEWS, MAX_TRIALS, MAX_VAIN_TRIALS, FOLLOW_UPS = 2, 40, 4, 2
CUTOFF_STEPS, HIGHEST_CUTOFF = (0.16, 0.08, 0.04, 0.02), 0.98


class Search:
    """`say` is told what is being tried. It may be run again once the scores have further views."""

    def __init__(self, judge: Judge, scores: Scores, proposals: Proposals, say: Callable[[str], None]) -> None:
        self._judge, self._scores, self._proposals, self._say = judge, scores, proposals, say
        self._start, self._goal, self._budget = judge.start, scores.goal, scores.budget
        self._made: dict[tuple[ScratchScene, Fix], ScratchScene | None] = {}
        self._offers: dict[tuple[ScratchScene, tuple[int, ...]], list[Fix]] = {}
        self._looks: dict[ScratchScene, tuple[Sample, int]] = {}

    def _is_done(self, scratch: ScratchScene) -> bool:
        enough = GOOD_ENOUGH / 10 if self._scores.fails(scratch) and self._is_small else GOOD_ENOUGH
        return self._scores.share_left(scratch) <= enough and not self._judge.harm(scratch, self._scores.samples)

    @property
    def _is_small(self) -> bool:
        return self._start.cost.blended_triangles <= SMALL_MODEL

    def _after(self, scratch: ScratchScene, fix: Fix) -> ScratchScene | None:
        if self._goal.keep_look and not fix.keeps_look:
            return None
        self._say(f"Trying: {fix.title}")
        if (scratch, fix) not in self._made:
            try:
                made = scratch.after(fix, self._judge.checkpoint)
                is_known = isinstance(fix, Presort) and self._was_presorted_alike(scratch, made)
                self._made[scratch, fix] = None if is_known else made
            except EditError:
                self._made[scratch, fix] = None
        return self._made[scratch, fix]

    def _was_presorted_alike(self, base: ScratchScene, made: ScratchScene) -> bool:
        """Two scopes often come to the same groups, and so to the same meshes."""
        earlier = (each for (start, fix), each in self._made.items() if start is base and isinstance(fix, Presort))
        return any(each and each.store.data.meshes == made.store.data.meshes for each in earlier)

    def _best(self, base: ScratchScene, fixes: Iterable[Fix], rival: ScratchScene | None = None) -> ScratchScene:
        """Tries each fix on `base`. Returns the best within the budget, or else `rival`, by default `base`."""
        best = rival or base
        for fix in fixes:
            # One that is over the budget is measured too, since it may be worth showing.
            if (tried := self._after(base, fix)) and self._scores.beats(tried, best):
                best = tried if self._budget.allows(tried.cost) else best
        return best

    # Stages

    def run(self) -> None:
        start, proposals, best = self._start, self._proposals, self._start
        if not self._is_done(best) and (proposals.share_within_ranges < 1 or self._needs_findings):
            best = self._by_findings(start)
        bases, of_findings = [start], best
        if not self._is_done(best):
            best = min(best, split := self._by_alpha(start), key=self._scores.score)
            # Changing alpha modes gains most at first, and yet sorting alone may end better. Blended glass often gains
            # nothing until it is sorted with the rest.
            glass = [self._after(start, fix) for fix in proposals.blend_glass(start, proposals.blamed)]
            bases = list(dict.fromkeys([split, start, *filter(None, glass)]))
        for base in bases:
            if not self._is_done(best) and self._could_beat(base, best):
                best = self._by_presorting(base, best)
            elif base is start and self._is_small and not best.keeps_look:  # The change of look may be needless.
                best = min(best, self._by_presorting(start, start), key=self._scores.score)
        # A scene may have faults of several kinds, in different places.
        if not self._is_done(best) and of_findings.fixes:
            mixed = self._by_alpha(of_findings)
            best = min(best, self._best(mixed, proposals.presort(mixed, "range", self._budget)), key=self._scores.score)
        if len(self._goal.engines) == 1:
            self._by_settings(best, bases)

    def _could_beat(self, base: ScratchScene, best: ScratchScene) -> bool:
        """Whether the change of look alone, under a perfect order, leaves less error than the best has."""
        if base not in self._looks:
            worst = max(self._scores.samples, key=lambda each: self._judge.measure(best, each).error)
            self._looks[base] = worst, self._judge.look_error(base, worst) if base.fixes else 0
        sample, error = self._looks[base]
        return error <= self._judge.measure(best, sample).error

    @property
    def _needs_findings(self) -> bool:
        """Whether a fault within one range may be one that only its finding has a fix for."""
        data = self._start.store.data
        return bool(data.variants) or any(each.blends and each.depth_write for each in data.materials)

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
            in_place = self._best(base, proposals.presort(base, "range", self._budget))
        best = min(best, in_place, key=self._scores.score)
        if proposals.share_within_ranges == 1:
            return best
        engines = self._goal.profiles
        # Merging all takes culling and picking from a large scene, so there the parts that touch come first.
        scopes: tuple[Scope, Scope] = ("touching", "all") if base.cost.draws > MANY_DRAWS else ("all", "touching")
        first, second = (proposals.presort(base, scope, self._budget, **ties_of(engines)) for scope in scopes)
        likely, unlikely = [proposals.for_moving_parts(base, self._budget, engines), first], [second]
        if self._goal.has_frail_ties:
            if proposals.has_colors_to_bake(base):
                likely.insert(0, proposals.presort(base, scopes[0], self._budget, bake_colors=True))
            unlikely.append(proposals.presort(base, "material", self._budget))
        for fixes in (*likely, *unlikely):
            for fix in fixes if fixes in likely or self._scores.share_left(best) > MUCH_LEFT else ():
                best = best if self._is_done(best) else self._best(base, [fix], best)
        if proposals.share_within_ranges < MOSTLY_WITHIN and self._scores.share_left(best) > MUCH_LEFT:
            in_place = self._best(base, proposals.presort(base, "range", self._budget))
            best = min(best, in_place, key=self._scores.score)
        for each in dict.fromkeys([best, in_place]):
            is_from_base = each is not base and each.fixes[: len(base.fixes)] == base.fixes
            if is_from_base and each.fixes and not self._is_done(best):
                best = min(best, self._by_findings(each), key=self._scores.score)
        return best

    def _by_settings(self, best: ScratchScene, bases: Sequence[ScratchScene]) -> None:
        """Without --code they are only an alternative, and are tried only if much is left."""
        engine, proposals = self._goal.profiles[0], self._proposals
        for base in bases:
            is_wanted = self._goal.with_code or self._scores.share_left(best) > MUCH_LEFT
            if is_wanted and self._scores.share_left(self._start) > GOOD_ENOUGH and self._could_beat(base, best):
                best = self._best(base, proposals.settings(base, engine, self._budget), best)
        for fix in proposals.offsets(best, engine):
            best = self._best(best, [fix])

    # Fixes that findings offer

    def _offered(self, scratch: ScratchScene, about: tuple[int, ...] = ()) -> list[Fix]:
        if (scratch, about) not in self._offers:
            errors = {each: self._judge.measure(scratch, each).error * each.weight for each in self._scores.samples}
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
            better = scratch and self._budget.allows(scratch.cost) and self.with_follow_ups(scratch, best, depth)
            best, vain = (better, 0) if better else (best, vain + 1)
        return best

    def with_follow_ups(self, scratch: ScratchScene, base: ScratchScene, depth: int) -> ScratchScene | None:
        """Returns the scratch scene if it helps. If not, it adds up to `depth` fixes for what the last one exposed."""
        if self._scores.beats(scratch, base):
            return scratch
        done = {(fix.kind, frozenset(fix.nodes)) for fix in scratch.fixes}
        offers: Sequence[Fix] = self._offered(scratch, scratch.fixes[-1].nodes) if depth else ()
        for follow_up in [fix for fix in offers if (fix.kind, frozenset(fix.nodes)) not in done][:depth]:
            if (further := self._after(scratch, follow_up)) and (
                found := self.with_follow_ups(further, base, depth - 1)
            ):
                return found
        return None
