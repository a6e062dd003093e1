"""A trial of fixes on a copy of a document: from the search, or a recipe, to plans that are known to harm nothing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

from okeditor.core.analysis.report import report_on
from okeditor.core.analysis.survey import Survey
from okeditor.core.analysis.techniques import Technique, techniques
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.exact import differing
from okeditor.core.engines.building import build_frame
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import NotJudged, SaveError
from okeditor.core.fix.fix import Fix
from okeditor.core.formats.save import saved_size
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.repair.cost import Cost
from okeditor.core.repair.judge import Judge
from okeditor.core.repair.judged_views import JudgedViews
from okeditor.core.repair.plan import KEEPS_LOOK, OF_FIX, OF_RECIPE, ErrorChange, Plan
from okeditor.core.repair.proposals import Proposals
from okeditor.core.repair.recipe import Recipe, replayed
from okeditor.core.repair.repair import Repair, StateChange, ViewChange
from okeditor.core.repair.scores import Goal, Scores
from okeditor.core.repair.scratch_scene import ScratchScene
from okeditor.core.repair.search import FOLLOW_UPS, MUCH_LEFT, Search
from okeditor.core.scene.settings_module import settings_module

# If the best plan harms a view that the search did not use, the search takes that view in, and runs again.
MAX_RUNS = 3
# A cheaper plan is offered if it has this share of the best one's gain, and a dearer one if it leaves at most this
# share of the best one's error.
CHEAP_ENOUGH, CLEARLY_BETTER, MOST_ALTERNATIVES = 0.3, 0.75, 2
# A new matrix rounds differently, which moves a few pixels on edges. More than these are another picture.
EDGE_SHARE, EDGE_PIXELS = 0.0003, 8

# Takes a few words on what is being done. It may raise StopSearch, or anything else to cancel.
Progress = Callable[[str], None]


class StopSearch(Exception):
    """Ends a search early, with the best plan so far."""


class Trial:
    """Fixes are chosen on `view`, on a sweep, or on both. `sweep_as` has the size, lens and engine of the sweep.

    Each public method is one job on the thread of the GL backend.
    """

    def __init__(self, survey: Survey, view: View | None, sweep_as: View | None, goal: Goal) -> None:
        self._survey, self._view, self._sweep_as, self._start = survey, view, sweep_as, ScratchScene(survey.copy)
        self._goal = replace(goal, engines=goal.engines or ((view or sweep_as or View()).engine,))
        self._status, self._was_stopped, self._is_searching = "Measuring every scene, variant and clip", False, False
        self._judge = Judge(self._start)
        self._harmful = set[ScratchScene]()
        self._scratch_of: dict[Plan, ScratchScene] = {}

    def _use(self, backend: GlBackend, progress: Progress) -> None:
        def checkpoint() -> None:
            try:
                progress(self._status)
            except StopSearch:
                self._was_stopped = True
            if self._was_stopped and self._is_searching:
                raise StopSearch

        self._judge.backend, self._judge.checkpoint = backend, checkpoint

    @cached_property
    def _views(self) -> JudgedViews:
        return JudgedViews(self._judge, self._survey, self._goal.engines, self._view, self._sweep_as)

    @cached_property
    def _scores(self) -> Scores:
        return Scores(self._judge, list(self._views.searched), self._goal)

    @cached_property
    def _search(self) -> Search:
        def say(doing: str) -> None:
            left = self._scores.least_share
            self._status = doing + (f" (best so far: {int(100 - left * 100)}% gone)" if left < 1 else "")

        proposals = Proposals(self._judge, self._views.searched, self._survey.states)
        return Search(self._judge, self._scores, proposals, say)

    def run(self, backend: GlBackend, wanted: Fix | Recipe | None, progress: Progress) -> Repair:
        """Tries one fix or a recipe, or with None searches. Raises NotJudged rather than mend a scene with gaps."""
        self._use(backend, progress)
        if isinstance(wanted, Fix):
            scratch = self._start.after(wanted, self._judge.checkpoint)
            if not wanted.changes_look and self._judge.error(self._start, self._views.searched):
                scratch = self._search.with_follow_ups(scratch, self._start, FOLLOW_UPS) or scratch
            return self._repair(self._plan(OF_FIX, scratch), [])
        queues = map(self._survey.queue, self._survey.states)
        if blockers := [*self._survey.blockers, *(blocker for queue in queues for blocker in queue.blockers())]:
            raise NotJudged(f"not judged, and so not fixed: {in_short(list(dict.fromkeys(blockers)))}")
        if wanted and wanted.steps:
            budget, checkpoint = self._scores.budget, self._judge.checkpoint
            scratch, misfits = replayed(self._start, wanted.steps, budget, checkpoint, keep_look=self._goal.keep_look)
            return self._repair(self._plan(OF_RECIPE, scratch, misfits), [])
        best = self._searched()
        return self._repair(self._plan("Best", best), self._alternatives(best))

    def with_steps(self, backend: GlBackend, title: str, steps: Sequence[Fix], progress: Progress) -> Plan:
        """Measures some of the steps of a plan of this trial."""
        self._use(backend, progress)
        return self._plan(
            title, *replayed(self._start, steps, self._scores.budget, self._judge.checkpoint, same_model=True)
        )

    # Choosing plans

    def _searched(self) -> ScratchScene:
        search = self._search
        for _ in range(MAX_RUNS):
            self._is_searching = True
            with suppress(StopSearch):
                search.run()
            self._is_searching, self._status = False, "Checking every scene, variant and clip"
            # A plan that fails here adds its harmed views to the search's, so the next one is chosen with them.
            if self._is_harmless(best := self._best(self._allowed)):
                return best
        # Each failure rules one plan out, so this ends with a harmless one, or at worst with the unchanged scene.
        while not self._is_harmless(best := self._best(self._allowed)):
            pass
        return best

    def _best(self, candidates: Sequence[ScratchScene]) -> ScratchScene:
        """Returns the best of those that harm none of the search's views, or else the start."""
        scores, best = self._scores, self._start
        for each in candidates:
            if scores.beats(each, best) and each not in self._harmful:
                best = best if self._judge.harm(each, scores.samples) else each
        return best

    @property
    def _allowed(self) -> list[ScratchScene]:
        return list(filter(self._scores.is_allowed, self._scores.measured))

    def _is_harmless(self, scratch: ScratchScene) -> bool:
        if harmed := self._harm(scratch):
            self._harmful.add(scratch)
            self._scores.samples += [each for each in harmed if each not in self._scores.samples]
        return not harmed

    def _harm(self, scratch: ScratchScene) -> dict[Sample, float]:
        return self._judge.harm(scratch, self._views.guards(scratch)) if scratch.fixes else {}

    def _alternatives(self, best: ScratchScene) -> list[Plan]:
        """Returns up to two: the dearer plans first, since the search could not have chosen those."""
        scores, found = self._scores, dict[ScratchScene, str]()
        first, left = scores.share_left(self._start), scores.share_left(best)
        others = [each for each in scores.measured if not scores.is_allowed(each)]
        for title, dearer in (
            ("With engine settings", self._best([each for each in others if scores.budget.allows(each.cost)])),
            ("Over the budget", self._best([each for each in others if not scores.budget.allows(each.cost)])),
        ):
            if scores.share_left(dearer) < min(left * CLEARLY_BETTER, left - 0.01):
                found[dearer] = title

        def effort(scratch: ScratchScene) -> tuple[int, int, int]:
            return scratch.cost.triangles, max(scratch.cost.draws, self._start.cost.draws), len(scratch.fixes)

        useful = [
            each for each in self._allowed if first - scores.share_left(each) >= CHEAP_ENOUGH * (first - left) > 0
        ]
        cheaper = [each for each in useful if effort(each) < effort(best)]
        least = min(map(effort, cheaper), default=(0,))[0]
        found.setdefault(self._best([each for each in cheaper if each.cost.triangles <= least * 1.1]), "Cheapest")
        if not best.keeps_look:
            found.setdefault(self._best([each for each in useful if each.keeps_look]), KEEPS_LOOK)
        sound = (each for each in found if each.fixes and not self._harm(each))
        return [self._plan(found[each], each) for each in islice(sound, MOST_ALTERNATIVES)]

    # Describing them

    def _errors(self, scratch: ScratchScene, samples: Sequence[Sample]) -> dict[str, ErrorChange]:
        by_engine = {name: [each for each in samples if each.view.engine == name] for name in self._goal.engines}
        error = self._judge.error
        return {name: ErrorChange(error(self._start, own), error(scratch, own)) for name, own in by_engine.items()}

    def _cost(self, scratch: ScratchScene) -> Cost:
        scenes = [self._start.store.scenes[key] for key in sorted(self._start.copy.hook_results, reverse=True)]
        with suppress(SaveError):  # Saving it will say why.
            return scratch.cost._replace(bytes=saved_size(scratch.store.fork(), scenes))
        return scratch.cost

    @cached_property
    def _first_cost(self) -> Cost:
        return self._cost(self._start)

    def _plan(self, title: str, scratch: ScratchScene, misfits: Sequence[str] = ()) -> Plan:
        self._status = "Checking every scene, variant and clip"
        errors = self._errors(scratch, self._views.searched), self._errors(scratch, self._views.held_out)
        cost = self._first_cost, self._cost(scratch) if scratch.fixes else self._first_cost
        losses = self._judge.large_losses(scratch, self._views.guards(scratch)) if scratch.fixes else {}
        harms, worse_views = (
            [self._described(scratch, each) for each in sorted(own, key=own.__getitem__, reverse=True)]
            for own in (self._harm(scratch), losses)
        )
        adds_ties = scratch.tied_draws > self._start.tied_draws
        is_within, version = self._scores.budget.allows(scratch.cost), self._start.store.version
        plan = Plan(
            title, scratch.fixes, *errors, cost, is_within, harms, worse_views, list(misfits), adds_ties, version
        )
        self._scratch_of[plan] = scratch
        return plan

    def _described(self, scratch: ScratchScene, sample: Sample) -> str:
        before, after = (self._judge.measure(each, sample).error for each in (self._start, scratch))
        return f"{sample.name} in {engine_named(sample.view.engine).title}, from {before:,} to {after:,}"

    def _repair(self, plan: Plan, alternatives: list[Plan]) -> Repair:
        judge, scratch, changed = self._judge, self._scratch_of[plan], [0.0]
        self._status = "Counting what remains"

        def change(sample: Sample) -> ViewChange:
            reference = judge.reference(sample)
            if not scratch.fixes:
                return ViewChange(sample, reference.before.wrong_pixels, reference.before.wrong_pixels)
            after = judge.compare(scratch, sample, explained=0)
            other = differing(after.exact, reference.exact)
            changed.append(float(other.mean()) if other.sum() > max(EDGE_PIXELS, EDGE_SHARE * other.size) else 0)
            return ViewChange(sample, reference.before.wrong_pixels, after.wrong_pixels)

        views, held_out = (
            [change(each) for each in samples if each.view.engine == self._goal.engines[0]]
            for samples in (self._views.searched, self._views.held_out)
        )
        worst = self._in_full(max(self._views.searched, key=lambda each: judge.measure(scratch, each).error))
        remaining = report_on(judge.backend, build_frame(scratch.queue(worst.state), worst.view), judge.checkpoint)
        shown, error = self._views.searched[0], plan.visible_error
        own = self._techniques(shown) if error.after > error.before * MUCH_LEFT and plan.title != OF_FIX else []
        beside = ErrorChange(*(judge.measure(each, shown).error for each in (self._start, scratch)))
        return Repair(
            plan, alternatives, views, held_out, self._states(scratch), remaining, own, beside, max(changed),
            self._was_stopped, self._survey.hooks_edit,
        )  # fmt: skip

    def _states(self, scratch: ScratchScene) -> list[StateChange]:
        by_state = defaultdict[str, list[Sample]](list)
        for each in self._views.guards(scratch) if scratch.fixes and len(self._survey.states) > 1 else ():
            by_state[each.state.name or "the scene at rest"].append(each)

        def most(scene: ScratchScene, samples: list[Sample]) -> float:
            return max(
                self._judge.measure(scene, each).wrong_pixels / (each.view.size[0] * each.view.size[1])
                for each in samples
            )

        return [StateChange(name, most(self._start, own), most(scratch, own)) for name, own in by_state.items()]

    def _in_full(self, sample: Sample) -> Sample:
        size = self._view.size if self._view and sample.side == "this view" else self._views.picture.size
        return replace(sample, view=replace(sample.view, size=size))

    def _techniques(self, sample: Sample) -> list[Technique]:
        judge = self._judge
        return techniques(judge.backend, build_frame(self._start.queue(sample.state), sample.view), judge.checkpoint)

    def code(self, plan: Plan) -> str:
        """Returns the module that applies a plan's engine settings. It needs no GL."""
        return settings_module(self._scratch_of[plan].store, self._goal.engines[0])

    # Pictures

    @property
    def shown_views(self) -> list[Sample]:
        """The views that are worth a picture, at full size, with the worst before any fix first."""
        return list(map(self._in_full, self._views.searched))

    def pictures(
        self, backend: GlBackend, plan: Plan, sample: Sample, progress: Progress
    ) -> tuple[Array, Array, Array]:
        """Returns a view before, after, and as it should be."""
        self._use(backend, progress)
        before, after = (self._judge.picture(each, sample) for each in (self._start, self._scratch_of[plan]))
        return before, after, self._judge.reference(sample).exact

    def techniques(self, backend: GlBackend, sample: Sample, progress: Progress) -> list[Technique]:
        self._use(backend, progress)
        return self._techniques(sample)
