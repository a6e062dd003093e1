"""Chooses the views in which fixes are searched for, checked for harm, and counted at the end."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest

from okeditor.core.analysis.content_keys import blended_key
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import Survey
from okeditor.core.analysis.sweep import Sweep
from okeditor.core.analysis.viewpoints import (
    Sample,
    all_round_views,
    camera_views,
    far_views,
    moment_views,
    scaled_down,
    views_beside,
    views_between,
)
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.frame.view import View
from okeditor.core.repair.judge import Judge
from okeditor.core.repair.scratch_scene import ScratchScene

# Fixes are judged at no more than this size, unless the user has asked for one view.
JUDGED_SIDE = 320
# The search uses this many of the first engine's worst views, from around the scene and from elsewhere.
ORBITS_SEARCHED, OTHERS_SEARCHED = 6, 4
# Each further engine takes this many of each of those.
FURTHER_ORBITS, FURTHER_OTHERS = 3, 1
# A state that the sweep has left out is seen from this many sides, and from the search's worst views.
SIDES_OF_A_STATE, BORROWED_VIEWS = 8, 2


def _small(sample: Sample) -> Sample:
    return replace(sample, view=scaled_down(sample.view, JUDGED_SIDE))


class JudgedViews:
    """`searched` choose the fixes, worst first. `held_out` and the guards never do, unless they show harm.

    With a `view` and no `sweep_as`, the states of its scene are seen from that view alone.
    """

    def __init__(
        self, judge: Judge, survey: Survey, engines: Sequence[str], view: View | None, sweep_as: View | None
    ) -> None:
        self._judge, self._states, self._engines, self._is_one_view = judge, survey.states, engines, not sweep_as
        self._guards: dict[ScratchScene, list[Sample]] = {}
        self.picture = replace((sweep_as or view or View()).blank(), engine=engines[0])
        given = [Sample("this view", replace(view, engine=engines[0]), survey.states[0])] if view else []
        given = list(map(_small, given)) if sweep_as else given
        self._swept = self._sweep(survey, replace(sweep_as, engine=engines[0])) if sweep_as else []
        is_orbit = {each: each.state.main and each.reach == "around" for each in self._swept}
        orbits, others = (
            nlargest(
                count,
                (each for each in self._swept if is_orbit[each] == wanted and (wanted or each.error)),
                lambda each: each.error,
            )
            for count, wanted in ((ORBITS_SEARCHED, True), (OTHERS_SEARCHED, False))
        )
        self.searched = [*given, *orbits, *others]
        self.held_out = views_beside(worst := max(self.searched, key=lambda each: each.error))
        if sweep_as:  # Views near the worst would flatter a fix that was chosen on those.
            between = views_between(worst.state, judge.start.queue(worst.state), self.picture)
            self.held_out = [*map(_small, between), *self.held_out[:1]]
        every_orbit = [each for each in self._swept if is_orbit[each]]
        for number, engine in enumerate(engines[1:]):
            # The first engine's worst views need not be another's, so each also takes sides of its own.
            own = [*given, *orbits[:1], *every_orbit[number :: math.ceil(len(every_orbit) / (FURTHER_ORBITS - 1)) or 1]]
            self.searched += self._under(engine, list(dict.fromkeys([*own, *others[:FURTHER_OTHERS]])))
            self.held_out += self._under(engine, [self.held_out[number % len(self.held_out)]])
        self.searched.sort(key=lambda each: -judge.reference(each).before.error * each.weight)

    def _sweep(self, survey: Survey, picture: View) -> list[Sample]:
        def keep(sample: Sample, comparison: Comparison) -> None:
            self._judge.keep(sample.state, _small(sample).view, comparison)

        # The search cannot replay what hooks did beyond moving things, so this sweep does not see that either.
        replayed = replace(survey, states=[replace(state, recorded=None) for state in survey.states])
        sweep = Sweep(replayed, picture, recounts=False, side=JUDGED_SIDE, observer=keep)
        while sweep.step(self._judge.backend, self._judge.checkpoint):
            pass
        return list(map(_small, sweep.samples))

    @staticmethod
    def _under(engine: str, samples: Sequence[Sample]) -> list[Sample]:
        return [replace(each, view=replace(each.view, engine=engine)) for each in samples]

    def guards(self, scratch: ScratchScene) -> list[Sample]:
        """Returns all the views in which a scratch scene must do no harm."""
        if scratch not in self._guards:
            self._guards[scratch] = self._guards_of(scratch)
        return self._guards[scratch]

    def _guards_of(self, scratch: ScratchScene) -> list[Sample]:
        start, swept = self._judge.start, defaultdict[SceneState, list[Sample]](list)
        for each in self._swept:
            swept[each.state].append(each)
        changes_look, samples = any(fix.changes_look for fix in scratch.fixes), [*self.searched]
        for number, state in enumerate(self._changed_states(scratch)):
            own = swept[state] or self._views_of(state, number)
            # A cut-out can vanish in its mipmaps, and a lost window be small from afar.
            far = far_views(state, start.queue(state), self.picture) if changes_look and state.main else []
            own = own + list(map(_small, far))
            samples += own
            for at, engine in enumerate(self._engines[1:]):
                samples += self._under(engine, [own[(at + number) % len(own)], *(own[-1:] if far else ())])
        return list(dict.fromkeys([*samples, *([] if self._is_one_view else self.held_out)]))

    def _changed_states(self, scratch: ScratchScene) -> Iterator[SceneState]:
        """Of states that have the same blended content before, and the same after, the first stands for all.

        Moments that share theirs only with other moments are all looked at, since each is seen from few sides.
        """
        at_rest = set[tuple[Hashable, ...]]()
        for state in self._states:
            keys = tuple(blended_key(each.queue(state), self.picture.engine) for each in (self._judge.start, scratch))
            if (keys[0] != keys[1] or state is self._states[0]) and keys not in at_rest:
                if state.time is None:
                    at_rest.add(keys)
                yield state

    def _views_of(self, state: SceneState, number: int) -> list[Sample]:
        start = self._judge.start
        alike = (
            each for each in self.searched if (each.state.scene, each.view.engine) == (state.scene, self._engines[0])
        )
        borrowed = [replace(each, state=state) for each in alike][:BORROWED_VIEWS]
        if self._is_one_view and borrowed:
            return borrowed if state == self._states[0] else list(map(_small, borrowed))
        queue = start.queue(state)
        own = camera_views(start.copy, state, queue, self.picture)
        if state.main:
            around = all_round_views(state, queue, self.picture)
            own += around[:: math.ceil(len(around) / SIDES_OF_A_STATE)]
        else:
            own += moment_views(state, queue, start.queue(SceneState(state.scene, state.variant)), self.picture, number)
        return [*map(_small, own), *borrowed]
