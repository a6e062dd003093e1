"""Tries fixes on scratch scenes, and searches for those that help.

The search is greedy. It proposes fixes for the worst views, screens each on the few views that should show its gain,
counts the survivors in all views, and keeps the first that lowers the total. Then it starts again from there.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from heapq import nlargest

import numpy as np

from okeditor.core.analysis.measuring import compare, findings_in
from okeditor.core.analysis.report import report_on
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import Survey
from okeditor.core.analysis.sweep import Sweep
from okeditor.core.analysis.viewpoints import (
    WORKING_SIDE,
    Sample,
    held_out_views,
    scaled_down,
)
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import alpha_advice
from okeditor.core.diagnose.alpha import AlphaReader
from okeditor.core.diagnose.blockers import in_short, refuse_unjudged
from okeditor.core.diagnose.exact import Comparison, visible_error
from okeditor.core.diagnose.findings import Finding
from okeditor.core.engines.building import build_frame, list_unsorted
from okeditor.core.engines.registry import checks_for
from okeditor.core.errors import EditError, NotJudged
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.fix.mesh_fixes import SortTriangles
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.repair.guard import Guard
from okeditor.core.repair.repair import EDGE_SHARE, Repair, ViewChange, changed_share
from okeditor.core.repair.scratch_scene import ScratchScene

# Less of the visible error than this is not worth an edit.
LEAST_GAIN = 0.01
MAX_TRIALS, MAX_VAIN_TRIALS = 120, 24
FOLLOW_UPS = 2
SCREENING_VIEWS, SEARCHED_VIEWS = 3, 6
FINDINGS_TRIED = 12
# Of the views of moments and the close views, the search uses only the worst.
MOMENT_VIEWS = 12
CLOSE_VIEWS = 14

# Takes a few words on what is being done. It may raise to cancel.
Progress = Callable[[str], None]


class _Search:
    """Measures scratch scenes in some views, and at the end in held-out ones too. `at` is the index of a view."""

    def __init__(self, backend: GlBackend, survey: Survey, views: Sequence[Sample], progress: Progress) -> None:
        self._backend, self._start, self._progress = backend, ScratchScene(survey.copy), progress
        self._states, self._samples, self._held_out = survey.states, views, held_out_views(views)
        self._hooks_edit = survey.hooks_edit
        self._views = [
            each if len(views) == 1 else replace(each, view=scaled_down(each.view, WORKING_SIDE)) for each in views
        ]
        self._status, self._trials, self._last_trial = "Measuring the scene", 0, MAX_VAIN_TRIALS
        self._exact: list[Array] = []
        self._counts: dict[tuple[ScratchScene, int], int | None] = {}
        # The worst views of the scratch scene that was counted last, since its findings are usually wanted next.
        self._worst: dict[tuple[ScratchScene, int], Comparison] = {}
        self._alphas = AlphaReader()

    def _checkpoint(self) -> None:
        self._progress(self._status)

    def _compare(self, scratch: ScratchScene, sample: Sample, with_depth: bool = False) -> Comparison:
        """No fix mends a fault of the depth test, and a large one would hide every gain. Only `_judge` counts it."""
        self._checkpoint()
        frame = build_frame(scratch.queue(sample.state), sample.view)
        comparison = compare(self._backend, frame, self._checkpoint, with_depth=with_depth)
        if comparison.capture_failed:
            refuse_unjudged(comparison.blockers)
        return comparison

    @cached_property
    def _guard(self) -> Guard:
        worst_first = sorted(range(len(self._views)), key=lambda at: -self._total(self._start, [at]))
        searched = [self._samples[at] for at in worst_first]
        return Guard(self._start, self._states, searched, len(searched) == 1, self._compare)

    def _count(self, scratch: ScratchScene, at: int) -> int | None:
        """Returns the weighted visible error of a view, or None if the fixes have changed its exact frame."""
        if (scratch, at) not in self._counts:
            comparison = self._compare(scratch, self._views[at])
            if scratch is self._start:
                self._exact.append(comparison.exact)
            kept = changed_share(comparison.exact, self._exact[at]) <= EDGE_SHARE
            self._counts[scratch, at] = math.ceil(comparison.counted_error * self._views[at].weight) if kept else None
            own = {key: each for key, each in self._worst.items() if key[0] is scratch} | {(scratch, at): comparison}
            self._worst = {key: own[key] for key in nlargest(SEARCHED_VIEWS, own, lambda key: self._counts[key] or 0)}
        return self._counts[scratch, at]

    def _findings(self, scratch: ScratchScene, at: int) -> list[Finding]:
        comparison = self._worst.get((scratch, at)) or self._compare(scratch, self._views[at])
        return findings_in(comparison, self._checkpoint)

    def _total(self, scratch: ScratchScene, views: Sequence[int] | None = None) -> float:
        total = 0
        for at in range(len(self._views)) if views is None else views:
            if (count := self._count(scratch, at)) is None:
                return np.inf
            total += count
        return total

    def _proposals(self, scratch: ScratchScene, about: Collection[int] = ()) -> Iterator[tuple[Fix, list[int]]]:
        """Yields safe fixes for the worst views, each with the views that should show its gain.

        Given `about`, it looks only at findings in those nodes' subtrees.
        """
        wrong = [at for at in range(len(self._views)) if self._counts.get((scratch, at))]
        wrong = sorted(wrong, key=lambda at: -(self._counts[scratch, at] or 0))[:SEARCHED_VIEWS]
        found: list[tuple[Finding, int]] = [
            (finding, at)
            for at in wrong
            for finding in self._findings(scratch, at)
            if not about or any(set(scratch.store.data.lineage(node)).intersection(about) for node in finding.nodes)
        ]
        found.sort(key=lambda each: -each[0].visible_error)
        # A finding's rows are those of its own state's queue, so each state has its own context.
        by_state: defaultdict[SceneState, list[Finding]] = defaultdict(list)
        for finding, at in found:
            by_state[self._views[at].state].append(finding)
        contexts = {state: FixContext(scratch.store, scratch.queue(state)) for state in by_state}
        for state, findings in by_state.items():
            whole = list_unsorted(scratch.queue(state), self._views[0].view.engine)
            advice = [] if about else alpha_advice(whole, checks_for(whole), self._alphas, self._checkpoint)
            bulk = [
                *(fix for each in advice for fix in contexts[state].fixes_for(each)),
                *contexts[state].bulk_fixes(findings),
            ]
            screening = [at for at in wrong if self._views[at].state == state][:SCREENING_VIEWS]
            yield from ((fix, screening) for fix in bulk if not fix.changes_look)
        seen_in: dict[tuple[object, ...], tuple[Finding, list[int]]] = {}
        for finding, at in found:
            pair = finding.cause, *sorted(finding.queue.primitive[finding.rows])
            seen_in.setdefault(pair, (finding, []))[1].append(at)
        for finding, views in list(seen_in.values())[:FINDINGS_TRIED]:
            fixes = contexts[self._views[views[0]].state].fixes_for(finding)
            yield from ((fix, views[:SCREENING_VIEWS]) for fix in fixes if fix.saved_in_file and not fix.changes_look)

    def _helps(self, scratch: ScratchScene, base: ScratchScene, screening: Sequence[int]) -> bool:
        wanted = self._total(base) * (1 - LEAST_GAIN)
        return self._total(scratch, screening) < self._total(base, screening) and self._total(scratch) < wanted

    def _with_follow_ups(
        self, scratch: ScratchScene, base: ScratchScene, screening: Sequence[int], depth: int
    ) -> ScratchScene | None:
        """Returns the scratch scene if it helps. If not, it adds up to `depth` fixes for what the last one exposed."""
        if self._helps(scratch, base, screening):
            return scratch
        if depth and self._total(scratch, screening) < np.inf and (scratch, screening[0]) in self._counts:
            done = {(fix.kind, frozenset(fix.nodes)) for fix in scratch.fixes}
            fresh = (
                fix
                for fix, _ in self._proposals(scratch, scratch.fixes[-1].nodes)
                if (fix.kind, frozenset(fix.nodes)) not in done
            )
            for follow_up in list(dict.fromkeys(fresh))[:depth]:
                if (further := self._try(scratch, follow_up)) and (
                    result := self._with_follow_ups(further, base, screening, depth - 1)
                ):
                    return result
        return None

    def _without_idle_sorts(self, scratch: ScratchScene, base: ScratchScene) -> ScratchScene:
        """Drops triangle sorts that only led to their follow-ups. They would add meshes to the file for nothing."""
        chain = scratch.fixes[len(base.fixes) :]
        kept = [fix for fix in chain if not isinstance(fix, SortTriangles)]
        if not 0 < len(kept) < len(chain):
            return scratch
        shorter = reduce(lambda before, fix: before.after(fix, self._checkpoint), kept, base)
        return shorter if self._total(shorter) <= self._total(scratch) else scratch

    def _try(self, scratch: ScratchScene, fix: Fix) -> ScratchScene | None:
        if self._trials >= self._last_trial:
            return None
        self._trials, self._status = self._trials + 1, f"Trying: {fix.title}"
        try:
            return scratch.after(fix, self._checkpoint)
        except EditError:
            return None

    def _search(self, guarded: bool) -> list[ScratchScene]:
        """Returns the start, and the scene after each step. If `guarded`, each step must hold in every state."""
        scratches, tried = [self._start], set[Fix]()
        self._trials, self._last_trial = 0, MAX_VAIN_TRIALS
        while self._total(scratches[-1]) and self._trials < self._last_trial:
            for fix, screening in self._proposals(scratches[-1]):
                scratch = None if fix in tried else self._try(scratches[-1], fix)
                tried.add(fix)
                if scratch and (better := self._with_follow_ups(scratch, scratches[-1], screening, FOLLOW_UPS)):
                    better = self._without_idle_sorts(better, scratches[-1])
                    if guarded and not self._guard.holds(better):
                        continue
                    scratches.append(better)
                    self._last_trial = min(self._trials + MAX_VAIN_TRIALS, MAX_TRIALS)
                    self._counts = {
                        key: count for key, count in self._counts.items() if key[0] in (self._start, better)
                    }
                    break
            else:
                break
        return scratches

    def fix_all(self) -> Repair:
        """Applies safe fixes while the total falls. The last ones are dropped if they make held-out views worse.

        Most fixes hold in every state, and looking at all states is slow. So only the result is looked at, and the
        search starts again, looking at each step, if that fails.
        """
        repair = self._last_harmless(guarded=False) or self._last_harmless(guarded=True)
        assert repair
        return repair

    def _last_harmless(self, guarded: bool) -> Repair | None:
        """Searches, and goes back step by step until no view is harmed. Unguarded, a harmed state gives None."""
        scratches = self._search(guarded)
        while True:
            repair = self._judge(scratches.pop())
            harms_state = any(each.is_harmed for each in repair.states)
            if harms_state and not guarded:
                return None
            harms = sum(each.after - each.before for each in repair.held_out) > 0 or repair.after > repair.before
            if not scratches or not (harms or harms_state or repair.changes_look):
                return repair

    def one(self, fix: Fix) -> Repair:
        """Tries one fix, with follow-ups if it helps only with them. Raises EditError."""
        scratch = self._start.after(fix, self._checkpoint)
        if self._total(self._start) and not fix.changes_look:
            screening = sorted(range(len(self._views)), key=lambda at: -self._total(self._start, [at]))
            scratch = self._with_follow_ups(scratch, self._start, screening, FOLLOW_UPS) or scratch
        return self._judge(scratch)

    def _judge(self, scratch: ScratchScene) -> Repair:
        self._status = "Checking every scene, variant and clip"
        states = list(self._guard.changes(scratch)) if len(self._states) > 1 else []
        self._status, self._worst = "Counting at full size", {}
        changes, shown, largest = [], None, (-1, 0)
        changed = max((each.changed_share for each in states), default=0.0)
        for at, sample in enumerate((*self._samples, *self._held_out)):
            before = self._compare(self._start, sample, with_depth=True)
            after = before if scratch is self._start else self._compare(scratch, sample, with_depth=True)
            errors = before.visible_error, int(visible_error(after.drawn, before.exact).sum())
            changes.append(ViewChange(sample.name, sample.view, before.wrong_pixels, after.wrong_pixels, *errors))
            changed = max(changed, changed_share(before.exact, after.exact))
            effect = int(np.count_nonzero(before.drawn != after.drawn)), before.wrong_pixels
            if at < len(self._samples) and effect > largest:
                shown, largest = (sample.name, (before.without_fragments(), after.without_fragments())), effect
        assert shown
        views, held_out = changes[: len(self._samples)], changes[len(self._samples) :]
        worst = self._samples[max(range(len(views)), key=lambda at: views[at].error_after)]
        remaining = report_on(self._backend, build_frame(scratch.queue(worst.state), worst.view), self._checkpoint)
        return Repair(
            scratch.fixes,
            views,
            held_out,
            states,
            *shown,
            remaining,
            changed,
            self._hooks_edit,
            self._start.store.version,
        )


def _swept_views(backend: GlBackend, survey: Survey, picture: View, progress: Progress) -> list[Sample]:
    """Returns the views to search on: those of each state at rest, and the worst of the moments."""
    first = survey.wanted[0]
    # The search cannot replay what hooks did beyond moving things, so this sweep does not see that either.
    sweep = Sweep(replace(survey, states=[replace(state, recorded=None) for state in survey.states]), picture, False)
    while sweep.step(backend, lambda: progress("Measuring every scene, variant and clip")):
        pass
    moments = [each for each in sweep.samples if not each.state.main and each.share]
    main = [each for each in sweep.samples if each.state.main]
    # Each close view costs a frame in every trial, so only the worst of those are kept.
    kept = [each for each in main if each.weight == 1] + nlargest(
        CLOSE_VIEWS, (each for each in main if each.weight < 1), lambda each: each.error
    )
    main = [each for each in main if each in kept]
    faulty = {first, *(each.state for each in main if each.share)}
    return [each for each in main if each.state in faulty] + nlargest(MOMENT_VIEWS, moments, lambda each: each.error)


def try_fixes(
    backend: GlBackend, survey: Survey, fix: Fix | None, view: View | None, sweep_as: View | None, progress: Progress
) -> Repair:
    """Tries one fix, or with None all that are safe and help. They are chosen on `view`, on a sweep, or on both.

    `sweep_as` has the size, lens and engine of the sweep. Raises NotJudged rather than search a scene with gaps.
    """
    if fix is None:
        queues = map(survey.queue, survey.states)
        if blockers := list(
            dict.fromkeys([*survey.blockers, *(blocker for queue in queues for blocker in queue.blockers())])
        ):
            raise NotJudged(f"not judged, and so not fixed: {in_short(blockers)}")
    views = [Sample("this view", view, survey.states[0])] if view else []
    views += _swept_views(backend, survey, sweep_as, progress) if sweep_as else []
    trials = _Search(backend, survey, views, progress)
    return trials.one(fix) if fix else trials.fix_all()
