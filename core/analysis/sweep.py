"""Looks at every state of a survey from a sample of views, to find the one with the largest visible error.

States often share their blended content: a variant repaints a car, or a clip opens its doors. Such a state can differ
from the first only in what its solid objects hide. So the shared content is drawn once more with nothing in its way,
and a later state is drawn only from the views in which that shows more than has been found so far.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from okeditor.core.analysis.close_ups import NEAR, close_view, near_name, radius_of, unblocked
from okeditor.core.analysis.content_keys import blended_key, fights_key, occluder_key
from okeditor.core.analysis.measuring import blamed_pairs, compare, could_be_wrong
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
    close_sample,
    further_views,
    moment_views,
    scaled_down,
)
from okeditor.core.analysis.worst_view import is_over, recount, shares_by_paths, worst
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, lengths, normalized, vec3
from okeditor.core.diagnose.exact import EXPLAINED, Comparison
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.engines.building import blended_rows, build_frame
from okeditor.core.frame.navigation import orbit
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.draw_list import DrawList

# Views are ranked at no more than this size, and the worst is then counted in full.
RANKING_SIDE = 256
# How many fragments of each view are searched for the pairs to blame.
EXPLAINED_IN_SWEEP = 150_000
# From the worst view the sweep steps around the subject by this many radians, and follows a step that shows more.
STEPS = [((0.35, 0.0), (-0.35, 0.0)), ((0.0, 0.3), (0.0, -0.3))]
# While no view fails, it goes up to this many faulty pairs, and looks at more places in this many states.
PAIRS_VISITED, STATES_SEARCHED_FURTHER = 6, 4
# A moment is drawn from every view that could show this many times the worst share so far.
MUCH_MORE = 2
# It is also drawn from this many views that could show only a little more.
MOST_MARGINAL_VIEWS = 2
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
    fights: Hashable
    cameras: set[tuple[Hashable, View]] = field(default_factory=set)
    unoccluded: list[Sample] | None = None


class Sweep:
    """Call `step` until it returns False. If it `recounts`, the worst of `samples` is then counted at full size.

    `max_wrong` is the limit, in percent, that the verdict will use: see `worst`.
    Views are ranked at no more than `side`. `observer` gets each of those with its comparison, if it had to be drawn.
    `planned` is an estimate of how many samples there will be. `blockers` say why the verdict cannot be a pass.
    """

    def __init__(
        self,
        survey: Survey,
        picture: View,
        recounts: bool = True,
        max_wrong: float = MAX_WRONG,
        side: int = RANKING_SIDE,
        observer: Callable[[Sample, Comparison], None] | None = None,
    ) -> None:
        self._side, self._observer = side, observer
        self.survey, self._picture, self._recounts, self._max_wrong = survey, picture, recounts, max_wrong
        self._in_full: tuple[View, SceneState, Comparison] | None = None
        self._worst_rows: dict[tuple[View, SceneState], Array] = {}
        self.samples: list[Sample] = []
        self.blockers = dict.fromkeys(survey.blockers)
        self._states, self._with_own_views = survey.wanted, list[SceneState]()
        self.planned = sum(map(self._expected, self._states))
        self._contents: dict[Hashable, _SweptContent] = {}
        self._content_at_rest: dict[tuple[int, str | None], _SweptContent] = {}
        self._worst_share, self._worst_pairs, self._moments = 0.0, Shares(), 0
        self._steps = self._run()

    def step(self, backend: GlBackend, checkpoint: Checkpoint = never_cancelled) -> bool:
        """Draws one view."""
        self._backend, self._checkpoint = backend, checkpoint
        return next(self._steps, False)

    @property
    def worst(self) -> Sample:
        return worst(self.samples, self._max_wrong)

    def comparison_of_worst(self, backend: GlBackend) -> Comparison:
        sample = self.worst
        if self._in_full and self._in_full[:2] == (sample.view, sample.state):
            return self._in_full[2]
        return compare(backend, self._frame(sample))

    def _frame(self, sample: Sample, side: float = math.inf) -> DrawList:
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
        yield from self._look_closer()
        yield from self._look_further()
        yield from self._step_around()
        if self._recounts:
            yield from recount(self.samples, self._max_wrong, lambda sample: self._measured(sample, math.inf))

    def _sweep_state(self, state: SceneState, to_come: int) -> Iterator[bool]:
        """`to_come` is the number of views that the later states are expected to take."""
        queue = self.survey.queue(state)
        self.blockers.update(dict.fromkeys(queue.blockers()))
        has_order = blended_rows(queue, self._picture.engine).any() or queue.hook_results.listener
        if self.samples and not has_order and not state.main:
            return
        cameras = camera_views(self.survey.copy, state, queue, self._picture)
        key = blended_key(queue, self._picture.engine) if len(self._states) > 1 else None
        content = self._contents.get(key)
        if state.main:
            radius, fights = radius_of(queue.overview), key and fights_key(queue, self._picture.engine)
            if content is None or radius < content.radius * TIGHTER or fights != content.fights:
                views = [*cameras, *map(self._unblocked, all_round_views(state, queue, self._picture))]
                self._with_own_views.append(state)
                occluders = {key and occluder_key(queue, self._picture.engine)}
                content = self._contents[key] = _SweptContent(views, radius, occluders, fights)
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
                content.unoccluded.append(self._measured(sample, self._side, blended_alone=True))
                yield True
            content.unoccluded.sort(key=lambda each: -each.share)
        # With nothing in its way, a view shows an upper bound of what any state can show there.
        own_cameras, marginal_views = {each.view: each for each in cameras}, 0
        for bound in list(content.unoccluded):
            if not self._could_show_more(bound):
                continue
            if not state.main and bound.share <= self._worst_share * MUCH_MORE:
                marginal_views += 1
                if marginal_views > MOST_MARGINAL_VIEWS:
                    continue
                content.unoccluded.remove(bound)  # The next moment takes other views.
                content.unoccluded.append(bound)
            yield self._add(own_cameras.get(bound.view) or Sample(bound.side, bound.view, state, weight=bound.weight))

    def _could_show_more(self, bound: Sample) -> bool:
        """Whether the bound has more wrong pixels than were found so far, in all or for some pair of objects."""
        pairs = (share > self._worst_pairs.get(paths, 0) for paths, share in bound.seen.items())
        return bound.share > self._worst_share or any(pairs)

    def _add(self, sample: Sample) -> bool:
        self.samples.append(sample := self._measured(sample, self._side))
        self.planned = max(self.planned, len(self.samples))
        self._worst_share = max(self._worst_share, sample.share)
        for paths, share in sample.seen.items():
            self._worst_pairs[paths] = max(self._worst_pairs.get(paths, 0), share)
        return True

    def _measured(self, sample: Sample, side: float, blended_alone: bool = False) -> Sample:
        draws = self._frame(sample, side)
        in_full = draws.view.size == sample.view.size
        if not draws.blockers and not could_be_wrong(draws, self._checkpoint):
            return replace(sample, share=0.0, error=0.0, in_full=in_full)
        if blended_alone:
            draws = draws.only(draws.depth_sorted)
        explained = EXPLAINED if side == math.inf else EXPLAINED_IN_SWEEP
        comparison = compare(self._backend, draws, self._checkpoint, explained=explained)
        self.blockers.update(dict.fromkeys(comparison.blockers))
        if self._observer and not blended_alone:
            self._observer(sample, comparison)
        size = comparison.wrong.size
        sample = replace(
            sample,
            share=comparison.counted_wrong / size,
            error=comparison.counted_error / size * sample.weight,
            in_full=in_full,
        )
        if side == math.inf:  # If this stays the worst, its report explains it. `seen` stays as it was ranked.
            self._in_full = sample.view, sample.state, comparison
            return sample
        pairs, pixels, errors = blamed_pairs(comparison, self._checkpoint)
        if len(pairs):
            self._worst_rows[sample.view, sample.state] = draws.rows[pairs[errors.argmax()]]
        return replace(sample, seen=shares_by_paths(draws, pairs, pixels / size))

    def _unblocked(self, sample: Sample) -> Sample:
        if not sample.side.startswith(NEAR):
            return sample
        queue = self.survey.queue(sample.state)
        return close_sample(sample.side, unblocked(self._backend, queue, sample.view), sample.state, queue)

    @property
    def _has_failed(self) -> bool:
        return is_over(self._worst_share, self._max_wrong)

    def _movable_faulty_views(self) -> list[Sample]:
        """The views that show any error, the worst first. A camera's view stays where the file has put it."""
        free = (each for each in self.samples if each.error and each.camera is None and each.view.near is None)
        return sorted(free, key=lambda each: (not is_over(each.share, self._max_wrong), -each.error))

    def _look_closer(self) -> Iterator[bool]:
        """Goes up to the worst pair of the worst view, if that is small there. While nothing fails, also to others."""
        visited = set[tuple[int, ...]]()
        for start in self._movable_faulty_views():
            queue, rows = self.survey.queue(start.state), self._worst_rows.get((start.view, start.state))
            if rows is None or rows.max() >= len(queue) or (pair := tuple(sorted(rows.tolist()))) in visited:
                continue
            visited.add(pair)
            low, high = queue.boxes(rows)
            extent = queue.extent(rows[[smaller := int(lengths(high - low).argmin())]])
            side = vec3(normalized(start.view.eye - extent.mean(0)))
            closer = close_view(queue, self._picture, extent, side if any(side) else THREE_QUARTERS)
            if closer.distance < math.dist(start.view.eye, closer.target) / 1.5:
                yield self._add(close_sample(near_name(queue, int(rows[smaller]), side), closer, start.state, queue))
            if self._has_failed or len(visited) == PAIRS_VISITED:
                return

    def _look_further(self) -> Iterator[bool]:
        """A pass needs more proof than a failure, so less likely places are looked at until one fails."""
        for state in self._with_own_views[:STATES_SEARCHED_FURTHER] if not self._has_failed else ():
            for sample in further_views(self.survey.copy, state, self.survey.queue(state), self._picture):
                yield self._add(self._unblocked(sample))
                if self._has_failed:
                    return

    def _step_around(self) -> Iterator[bool]:
        """Steps around the subject of the worst view: to the left or right, and then up or down."""
        for start in self._movable_faulty_views()[:1]:
            best = start
            for steps in STEPS:
                for step in steps:
                    view, queue = orbit(best.view, *step), self.survey.queue(start.state)
                    yield self._add(close_sample(f"beside {start.side}", view, start.state, queue))
                    if self.samples[-1].error > best.error:
                        best = self.samples[-1]
                        break
