"""Checks that fixes hold in every scene, variant and clip that they touch, not only where they were chosen."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from okeditor.core.analysis.content_keys import blended_key
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.viewpoints import (
    WORKING_SIDE,
    Sample,
    all_round_views,
    camera_views,
    moment_views,
    scaled_down,
)
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.frame.view import View
from okeditor.core.repair.repair import StateChange, changed_share
from okeditor.core.repair.scratch_scene import ScratchScene

# A fix trades one state against another where it changes most, so each is also seen from the search's worst views.
BORROWED_VIEWS = 3


@dataclass(frozen=True)
class Guard:
    """`compare` draws one view of a scratch scene. `searched` are the views that chose the fixes, worst first.

    If the user asked for `one_view`, the states of its scene are seen from that view alone.
    """

    start: ScratchScene
    states: Sequence[SceneState]
    searched: Sequence[Sample]
    one_view: bool
    compare: Callable[[ScratchScene, Sample], Comparison]

    def holds(self, scratch: ScratchScene) -> bool:
        return not any(each.is_harmed for each in self.changes(scratch))

    def changes(self, scratch: ScratchScene) -> Iterator[StateChange]:
        """Measures each state in which the fixes have changed the blended content.

        Of states that have the same blended content before, and the same after, the first stands for all. Moments
        that share theirs only with other moments are all looked at, since each is seen from few sides.
        """
        at_rest = set[tuple[Hashable, Hashable]]()
        for number, state in enumerate(self.states if len(self.states) > 1 and scratch is not self.start else ()):
            keys = (
                blended_key(self.start.queue(state), self._picture.engine),
                blended_key(scratch.queue(state), self._picture.engine),
            )
            if keys[0] != keys[1] and keys not in at_rest:
                if state.time is None:
                    at_rest.add(keys)
                yield self._change(scratch, state, self._views(state, number))

    def _views(self, state: SceneState, number: int) -> list[Sample]:
        borrowed = [replace(each, state=state) for each in self.searched if each.state.scene == state.scene]
        if self.one_view and borrowed:
            return borrowed
        queue, picture = self.start.queue(state), self._picture
        cameras = camera_views(self.start.copy, state, queue, picture)
        if state.main:
            return cameras + all_round_views(state, queue, picture)
        at_rest = self.start.queue(SceneState(state.scene, state.variant))
        own = cameras + moment_views(state, queue, at_rest, picture, number)
        return own + borrowed[:BORROWED_VIEWS]

    @property
    def _picture(self) -> View:
        return replace(self.searched[0].view.blank(), listener=None)

    def _change(self, scratch: ScratchScene, state: SceneState, samples: list[Sample]) -> StateChange:
        small = [replace(each, view=scaled_down(each.view, WORKING_SIDE)) for each in samples]
        before, after, changed = [], [], 0.0
        for sample in small:
            old, new = self.compare(self.start, sample), self.compare(scratch, sample)
            before.append(old.counted_wrong / old.wrong.size)
            after.append(new.counted_wrong / new.wrong.size)
            changed = max(changed, changed_share(old.exact, new.exact))
        return StateChange(state.name or "the scene at rest", before, after, changed)
