"""Looks at every state of a survey from a sample of views, to find the one in which the most pixels are wrong.

States often share their blended content: a variant repaints a car, or a clip opens its doors. Such a state can differ
from the first only in what its solid objects hide. So the shared content is drawn once more with nothing in its way,
and a later state is drawn only from the views in which that shows more than has been found so far.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from okeditor.core.analysis.content_keys import blended_key, occluder_key
from okeditor.core.analysis.measuring import compare, findings_in
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import Survey
from okeditor.core.analysis.viewpoints import (
    MOMENT_SIDES,
    ORBIT,
    Sample,
    Shares,
    all_round_views,
    camera_views,
    changed_rows,
    moment_views,
    scaled_down,
)
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import lengths
from okeditor.core.diagnose.findings import Finding
from okeditor.core.engines.building import blended_rows, build_frame
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.draw_list import DrawList

# Views are ranked at no more than this size, and the worst few are then counted in full.
RANKING_SIDE = 512
RECOUNTED = 2
# A moment is drawn from every view that could show this many times the worst share so far, and from a few that
# could show only a little more.
MUCH_MORE, LESSER_SUSPECTS = 2, 2
# A scene that is framed this much tighter than the first with its content gets views of its own.
TIGHTER = 0.8


@dataclass
class _SweptContent:
    """Blended content that has been swept from `views`, behind each of `occluders`. Its orbits were `radius` wide.

    `unoccluded` has those views as measured with nothing in the way, once a second state has needed them.
    """

    views: list[Sample]
    radius: float
    occluders: set[Hashable]
    cameras: set[tuple[Hashable, View]] = field(default_factory=set)
    unoccluded: list[Sample] | None = None


class Sweep:
    """Call `step` until it returns False. If it `recounts`, the worst of `samples` is then counted at full size.

    `planned` is an estimate of how many samples there will be. `blockers` say why the verdict cannot be a pass.
    """

    def __init__(self, survey: Survey, picture: View, recounts: bool = True) -> None:
        self.survey, self._picture, self._recounts = survey, picture, recounts
        self.samples: list[Sample] = []
        self.blockers = dict.fromkeys(survey.blockers)
        self._states = survey.wanted
        self.planned = sum(map(self._expected, self._states))
        self._contents: dict[Hashable, _SweptContent] = {}
        self._content_at_rest: dict[tuple[int, str | None], _SweptContent] = {}
        self._worst_share, self._worst_pairs, self._moments = 0.0, Shares(), 0
        self._steps = self._run()

    def step(self, backend: GlBackend, checkpoint: Checkpoint = never_cancelled) -> bool:
        """Draws one view."""
        self._backend, self._checkpoint = backend, checkpoint
        return next(self._steps, False)

    def frame(self, sample: Sample, side: float = math.inf) -> DrawList:
        return build_frame(self.survey.queue(sample.state), scaled_down(sample.view, side))

    def _expected(self, state: SceneState) -> int:
        return len(ORBIT) if state.main else len(MOMENT_SIDES)

    def _run(self) -> Iterator[bool]:
        to_come = self.planned
        for state in self._states:
            self._checkpoint()
            to_come -= self._expected(state)
            yield from self._sweep_state(state, to_come)
            self.planned = len(self.samples) + to_come
        yield from self._recount()

    def _sweep_state(self, state: SceneState, to_come: int) -> Iterator[bool]:
        queue = self.survey.queue(state)
        self.blockers.update(dict.fromkeys(queue.blockers()))
        if self.samples and not blended_rows(queue, self._picture.engine).any() and not queue.hook_results.listener:
            return
        cameras = camera_views(self.survey.copy, state, queue, self._picture)
        key = blended_key(queue, self._picture.engine) if len(self._states) > 1 else None
        content = self._contents.get(key)
        if state.main:
            radius = float(lengths(np.ptp(queue.overview, axis=0))) / 2 if len(queue.overview) else 0.0
            if content is None or radius < content.radius * TIGHTER:
                views = cameras + all_round_views(state, queue, self._picture)
                content = self._contents[key] = _SweptContent(
                    views, radius, {key and occluder_key(queue, self._picture.engine)}
                )
                yield from self._add_all(views, to_come)
            self._content_at_rest[state.scene, state.variant] = content
        if content:
            yield from self._own_cameras(content, state, cameras)
            yield from self._where_uncovered(content, state, cameras)
            return
        at_rest = self.survey.copy.queue(SceneState(state.scene, state.variant))
        self._moments += 1
        yield from self._add_all(cameras + moment_views(state, queue, at_rest, self._picture, self._moments), to_come)
        # Those views frame only what has moved. The rest is not in them, and the moment may uncover it.
        content = self._content_at_rest.get((state.scene, state.variant))
        if content and len(changed_rows(queue, at_rest, self._picture.engine)[1]):
            yield from self._where_uncovered(content, state, cameras)

    def _add_all(self, views: list[Sample], to_come: int) -> Iterator[bool]:
        self.planned = len(self.samples) + len(views) + to_come
        yield from map(self._add, views)

    def _own_cameras(self, content: _SweptContent, state: SceneState, cameras: list[Sample]) -> Iterator[bool]:
        """Measures the state's cameras that stand where no view of the shared content did."""
        swept = {each.view for each in content.views}
        own = [each for each in cameras if each.view not in swept]
        occluders = occluder_key(self.survey.queue(state), self._picture.engine) if own else None
        for sample in own:
            if (key := (occluders, sample.view)) not in content.cameras:
                content.cameras.add(key)
                yield self._add(sample)

    def _where_uncovered(self, content: _SweptContent, state: SceneState, cameras: list[Sample]) -> Iterator[bool]:
        """Draws a state from the views in which its own solid objects might hide less of the shared content."""
        if (
            len(self._states) == 1
            or (occluders := occluder_key(self.survey.queue(state), self._picture.engine)) in content.occluders
        ):
            return
        content.occluders.add(occluders)
        if content.unoccluded is None:
            content.unoccluded = []
            for sample in content.views:
                content.unoccluded.append(self._measured(sample, RANKING_SIDE, blended_alone=True))
                yield True
            content.unoccluded.sort(key=lambda each: -each.share)
        own_cameras, lesser = {each.view: each for each in cameras}, 0
        for bound in list(content.unoccluded):
            if not self._could_show_more(bound):
                continue
            if not state.main and bound.share <= self._worst_share * MUCH_MORE:
                if (lesser := lesser + 1) > LESSER_SUSPECTS:
                    continue
                content.unoccluded.remove(bound)  # The next moment takes other views.
                content.unoccluded.append(bound)
            yield self._add(own_cameras.get(bound.view) or Sample(bound.side, bound.view, state))

    def _could_show_more(self, bound: Sample) -> bool:
        """Whether the bound has more wrong pixels than were found so far, in all or for some pair of objects."""
        pairs = (share > self._worst_pairs.get(paths, 0) for paths, share in bound.seen.items())
        return bound.share > self._worst_share or any(pairs)

    def _add(self, sample: Sample) -> bool:
        self.samples.append(sample := self._measured(sample, RANKING_SIDE))
        self.planned = max(self.planned, len(self.samples))
        self._worst_share = max(self._worst_share, sample.share)
        for paths, share in sample.seen.items():
            self._worst_pairs[paths] = max(self._worst_pairs.get(paths, 0), share)
        return True

    def _measured(self, sample: Sample, side: float, blended_alone: bool = False) -> Sample:
        draws = self.frame(sample, side)
        if not draws.depth_sorted.any() and not draws.blockers:
            return replace(sample, share=0.0)
        comparison = compare(
            self._backend, draws.only(draws.depth_sorted) if blended_alone else draws, self._checkpoint
        )
        self.blockers.update(dict.fromkeys(comparison.blockers))
        seen = largest_shares(findings_in(comparison, self._checkpoint)[0], comparison.wrong.size)
        return replace(sample, share=comparison.counted_wrong / comparison.wrong.size, seen=seen)

    def _recount(self) -> Iterator[bool]:
        """Goes on until the worst view is one that was counted at full size."""
        samples, recounted = self.samples, set[int]()
        while self._recounts and max(self._picture.size) > RANKING_SIDE:
            ranked = sorted(range(len(samples)), key=lambda at: -samples[at].share)
            due = [at for at in ranked[: 1 if recounted else RECOUNTED] if at not in recounted]
            if not due:
                return
            for at in due:
                samples[at] = self._measured(samples[at], math.inf)
                recounted.add(at)
                yield True


def largest_shares(findings: Sequence[Finding], pixels: int, samples: Sequence[Sample] = ()) -> Shares:
    """Returns, for each pair of objects, the largest share of any view that it makes wrong."""
    shares: Shares = {}
    here = ((tuple(sorted(each.paths)), each.pixels / pixels) for each in findings)
    for paths, share in (*here, *(item for sample in samples for item in sample.seen.items())):
        shares[paths] = max(shares.get(paths, 0), share)
    return shares


def worst(samples: Sequence[Sample]) -> Sample:
    return max(samples, key=lambda sample: sample.share)
