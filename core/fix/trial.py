"""Tries fixes on a copy of a scene, and searches for those that help."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from heapq import nlargest

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.store import Store
from okeditor.core.diagnose.advice import Advice, alpha_advice
from okeditor.core.diagnose.alpha import AlphaReader
from okeditor.core.diagnose.exact import Comparison, compare, differing
from okeditor.core.diagnose.findings import Finding, find
from okeditor.core.diagnose.report import report_on
from okeditor.core.diagnose.sweep import RANKING_SIDE, Sample, beside, reduced
from okeditor.core.errors import EditError
from okeditor.core.fix.offers import Fix, Offers
from okeditor.core.fix.repair import EDGE_SHARE, Repair, ViewChange
from okeditor.core.frame.collecting import build_queue
from okeditor.core.frame.engines import ENGINES
from okeditor.core.frame.hooks import Answers, Walk
from okeditor.core.frame.order import order
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View
from okeditor.core.render.painter import Painter
from okeditor.core.scene.object import handle
from okeditor.core.scene.scene import OkScene

# Less of the wrong pixels than this is not worth an edit.
LEAST_GAIN = 0.01
MAX_TRIALS, MAX_VAIN_TRIALS = 120, 24
FOLLOW_UPS = 2
SCREENING_VIEWS, SEARCHED_VIEWS = 3, 6
FINDINGS_TRIED = 12

# Takes what is being done. It may raise to cancel.
Progress = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Draft:
    """A private copy of a scene's store, with the same ids, and the fixes made to it. The hooks' answers are kept."""

    store: Store
    key: int
    answers: Answers
    fixes: tuple[Fix, ...] = ()

    @classmethod
    def of(cls, scene: OkScene) -> "Draft":
        scene.store.settle()
        return cls(scene.store.fork(), scene.key, scene.queue().answers)

    @cached_property
    def queue(self) -> Queue:
        snapshot, roots = self.store.shown(), self.store.children[self.key]
        return build_queue(snapshot, Walk(snapshot.topology, np.array(roots, np.int64)), self.answers, tuple(roots))

    def after(self, fix: Fix, checkpoint: Callable[[], None]) -> "Draft":
        """Raises EditError."""
        if fix.run is None:
            raise EditError(f"'{fix.title}' is a setting of the engine, and cannot be tried here")
        store = self.store.fork()
        with store.edit(fix.title):
            fix.make(store, checkpoint)
        # A render listener gets the user's own objects, and plain ones for those that a fix has added.
        known, objects = self.store.nodes.count, self.answers.objects
        answers = replace(self.answers, objects=lambda node: objects(node) if node < known else handle(store, node))
        return Draft(store, self.key, answers, (*self.fixes, fix))


def _changed(a: Array, b: Array) -> float:
    return float(differing(a, b).mean())


class _Trials:
    """Judges drafts of one scene on some views, and at the end on others too."""

    def __init__(
        self, painter: Painter, start: Draft, views: Sequence[Sample], unseen: Sequence[Sample], progress: Progress
    ) -> None:
        self._painter, self._start, self._progress = painter, start, progress
        self._samples, self._unseen = views, unseen
        self._views = [sample.view if len(views) == 1 else reduced(sample.view, RANKING_SIDE) for sample in views]
        self._doing, self._trials, self._last_trial = "Measuring the scene", 0, MAX_VAIN_TRIALS
        self._exact: list[Array] = []
        self._counts: dict[tuple[Draft, int], int | None] = {}
        # The worst views of the draft that was counted last: its findings are usually wanted next.
        self._worst: dict[tuple[Draft, int], Comparison] = {}
        self._alphas = AlphaReader()

    def _checkpoint(self) -> None:
        self._progress(self._doing)

    def _compare(self, draft: Draft, view: View) -> Comparison:
        self._checkpoint()
        return compare(self._painter, order(draft.queue, view), self._checkpoint)

    def _count(self, draft: Draft, at: int) -> int | None:
        """None if the draft's exact frame is another picture."""
        if (draft, at) not in self._counts:
            comparison = self._compare(draft, self._views[at])
            if draft is self._start:
                self._exact.append(comparison.exact)
            kept = _changed(comparison.exact, self._exact[at]) <= EDGE_SHARE
            self._counts[draft, at] = comparison.wrong_pixels + comparison.unjudged if kept else None
            own = {key: each for key, each in self._worst.items() if key[0] is draft} | {(draft, at): comparison}
            self._worst = {key: own[key] for key in nlargest(SEARCHED_VIEWS, own, lambda key: self._counts[key] or 0)}
        return self._counts[draft, at]

    def _findings(self, draft: Draft, at: int) -> list[Finding]:
        return find(self._worst.get((draft, at)) or self._compare(draft, self._views[at]), self._checkpoint)[0]

    def _total(self, draft: Draft, views: Sequence[int] | None = None) -> float:
        total = 0
        for at in range(len(self._views)) if views is None else views:
            if (count := self._count(draft, at)) is None:
                return np.inf
            total += count
        return total

    def _proposals(self, draft: Draft, about: Collection[int] = ()) -> Iterator[tuple[Fix, list[int]]]:
        """Safe fixes for the draft's worst views, each with the views that should show its gain."""
        wrong = [at for at in range(len(self._views)) if self._counts.get((draft, at))]
        wrong = sorted(wrong, key=lambda at: -(self._counts[draft, at] or 0))[:SEARCHED_VIEWS]
        found: list[tuple[Finding, int]] = [
            (finding, at)
            for at in wrong
            for finding in self._findings(draft, at)
            if not about or any(set(draft.store.lineage(node)).intersection(about) for node in finding.nodes)
        ]
        found.sort(key=lambda each: -each[0].pixels)
        offers = Offers(draft.store, draft.queue, ENGINES[self._views[0].engine])
        advice: list[Advice] = [] if about or not found else alpha_advice(draft.queue, self._alphas, self._checkpoint)
        broad = [
            *(fix for each in advice for fix in offers.of(each)),
            *offers.in_bulk([finding for finding, _ in found]),
        ]
        yield from ((fix, wrong[:SCREENING_VIEWS]) for fix in broad if not fix.changes_look)
        seen_in: dict[tuple[object, ...], tuple[Finding, list[int]]] = {}
        for finding, at in found:
            pair = finding.cause, *sorted(finding.frame.rows[list(finding.draws)])
            seen_in.setdefault(pair, (finding, []))[1].append(at)
        for finding, views in list(seen_in.values())[:FINDINGS_TRIED]:
            yield from (
                (fix, views[:SCREENING_VIEWS]) for fix in offers.of(finding) if fix.run and not fix.changes_look
            )

    def _helps(self, draft: Draft, base: Draft, screening: Sequence[int]) -> bool:
        wanted = self._total(base) * (1 - LEAST_GAIN)
        return self._total(draft, screening) < self._total(base, screening) and self._total(draft) < wanted

    def _with_follow_ups(self, draft: Draft, base: Draft, screening: Sequence[int], depth: int) -> Draft | None:
        """The draft if it helps, or else with the fixes that it exposes, if together they do."""
        if self._helps(draft, base, screening):
            return draft
        if depth and self._total(draft, screening) < np.inf and (draft, screening[0]) in self._counts:
            done = {(fix.kind, frozenset(fix.nodes)) for fix in draft.fixes}
            fresh = (
                fix
                for fix, _ in self._proposals(draft, draft.fixes[-1].nodes)
                if (fix.kind, frozenset(fix.nodes)) not in done
            )
            for follow_up in list(dict.fromkeys(fresh))[:depth]:
                if (further := self._try(draft, follow_up)) and (
                    result := self._with_follow_ups(further, base, screening, depth - 1)
                ):
                    return result
        return None

    def _without_idle_sorts(self, draft: Draft, base: Draft) -> Draft:
        """A sort that only led to its follow-ups would add a mesh to the file for nothing. No fix depends on one."""
        chain = draft.fixes[len(base.fixes) :]
        kept = [fix for fix in chain if fix.kind != "sort-triangles"]
        if not 0 < len(kept) < len(chain):
            return draft
        shorter = reduce(lambda before, fix: before.after(fix, self._checkpoint), kept, base)
        return shorter if self._total(shorter) <= self._total(draft) else draft

    def _try(self, draft: Draft, fix: Fix) -> Draft | None:
        if self._trials >= self._last_trial:
            return None
        self._trials, self._doing = self._trials + 1, f"Trying: {fix.title}"
        try:
            return draft.after(fix, self._checkpoint)
        except EditError:
            return None

    def fix_all(self) -> Repair:
        """Safe fixes, for as long as the total falls. The last ones are dropped if they make unseen views worse."""
        drafts, tried = [self._start], set[Fix]()
        while self._total(drafts[-1]) and self._trials < self._last_trial:
            for fix, screening in self._proposals(drafts[-1]):
                draft = None if fix in tried else self._try(drafts[-1], fix)
                tried.add(fix)
                if draft and (better := self._with_follow_ups(draft, drafts[-1], screening, FOLLOW_UPS)):
                    better = self._without_idle_sorts(better, drafts[-1])
                    drafts.append(better)
                    self._last_trial = min(self._trials + MAX_VAIN_TRIALS, MAX_TRIALS)
                    self._counts = {
                        key: count for key, count in self._counts.items() if key[0] in (self._start, better)
                    }
                    break
            else:
                break
        while True:
            repair = self._judge(drafts.pop())
            harms = sum(each.after - each.before for each in repair.unseen) > 0 or repair.after > repair.before
            if not drafts or not (harms or repair.changes_look):
                return repair

    def one(self, fix: Fix) -> Repair:
        """The fix, with follow-ups if it helps only with them. Raises EditError."""
        draft = self._start.after(fix, self._checkpoint)
        if self._total(self._start) and not fix.changes_look:
            screening = sorted(range(len(self._views)), key=lambda at: -self._total(self._start, [at]))
            draft = self._with_follow_ups(draft, self._start, screening, FOLLOW_UPS) or draft
        return self._judge(draft)

    def _judge(self, draft: Draft) -> Repair:
        self._doing, self._worst = "Counting at full size", {}
        changes, changed, shown, largest = [], 0.0, None, (-1, 0)
        for at, sample in enumerate((*self._samples, *self._unseen)):
            before = self._compare(self._start, sample.view)
            after = before if draft is self._start else self._compare(draft, sample.view)
            changes.append(ViewChange(sample.name, sample.view, before.wrong_pixels, after.wrong_pixels))
            changed = max(changed, _changed(before.exact, after.exact))
            effect = int(np.count_nonzero(before.frame != after.frame)), before.wrong_pixels
            if at < len(self._samples) and effect > largest:
                shown, largest = (replace(before, layers=[]), replace(after, layers=[])), effect
        assert shown
        views, unseen = changes[: len(self._samples)], changes[len(self._samples) :]
        remaining = report_on(
            self._painter, order(draft.queue, max(views, key=lambda each: each.after).view), self._checkpoint
        )
        return Repair(draft.fixes, views, unseen, shown, remaining, changed, self._start.store.version)


def try_fixes(painter: Painter, draft: Draft, fix: Fix | None, views: Sequence[Sample], progress: Progress) -> Repair:
    """One fix, or with None all that are safe and help."""
    trials = _Trials(painter, draft, views, beside(views), progress)
    return trials.one(fix) if fix else trials.fix_all()
