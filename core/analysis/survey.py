"""Chooses the states of a document that a sweep or a fix must look at, and plays the step hooks that lead to them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from okeditor.core.analysis.content_keys import is_plain_solid
from okeditor.core.analysis.moments import distinct_times
from okeditor.core.analysis.states import Clips, DocumentCopy, SceneState, under_variant
from okeditor.core.data.animation import Animation
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted, printable
from okeditor.core.scene.loop import acting_traits
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store
from okeditor.core.traversal.collecting import build_queue
from okeditor.core.traversal.hooks import STEP_HOOKS, HookResults, Traversal
from okeditor.core.traversal.scene_queue import SceneQueue

# How long a scene is played when no clip gives it a length.
DEFAULT_SECONDS = 4.0
# What hooks do cannot be known beforehand, so their moments are evenly spaced.
HOOK_MOMENTS, MAX_HOOK_STEPS = 12, 3600


@dataclass(frozen=True, eq=False)
class Survey:
    """The states to look at, and a copy of the document to make them from. The first state is the one shown now.

    `blockers` say what went wrong while the scenes were played. `scope` says in words what the wanted states cover.
    With `hooks_edit`, step hooks have done more than move things.
    """

    copy: DocumentCopy
    states: list[SceneState]
    blockers: list[str]
    scope: str
    hooks_edit: bool

    @property
    def wanted(self) -> list[SceneState]:
        return [state for state in self.states if state.wanted]

    def queue(self, state: SceneState) -> SceneQueue:
        """Returns a state's queue. If hooks have played the state, it has everything that they changed."""
        if state.recorded is None:
            return self.copy.queue(state)
        if not self.copy.store.hooks.render_listeners:
            return state.recorded
        return state.recorded.changed(hook_results=self.copy.isolated(state.recorded.hook_results, state.pose))


def survey(
    scenes: Sequence[OkScene],
    hidden: Array | None = None,
    every_variant: bool = False,
    every_moment: bool = False,
    with_guards: bool = False,
) -> Survey:
    """Plays the scenes' step hooks, so it must run on the thread that owns them. `hidden` is for the first scene.

    A chosen variant, chosen clips or a time that the scene has been played to narrow the survey to those,
    unless `every_variant` or `every_moment` says otherwise. The latter resets the scene.
    `with_guards` adds every other state of the document, as not wanted.
    """
    store, first = scenes[0].store, scenes[0]
    others = [each for each in all_scenes(first) if each not in scenes] if with_guards else []
    variants = [store.playback.variant]
    if store.playback.variant is None or every_variant:
        variants += [each for each in (None, *store.data.variants) if each != store.playback.variant]
    planner = _Planner(first, variants, with_guards, {} if hidden is None else {first.key: hidden})
    if every_moment and store.playback.pose:
        planner.add_present_moment(first, wanted=True, has_hooks=False)
        first.reset()
    for scene in (*scenes, *others):
        with _active(scene):
            planner.add(scene, wanted=scene in scenes)
    # Playing and resetting leave the document as it was, under a new version number.
    states = [_with_version(state, store.version) for state in (*planner.at_rest, *planner.moments)]
    counts = {"scene": len(scenes) if len(scenes) > 1 else 0, "variant": len(variants) - 1, "clip": len(planner.clips)}
    scope = [counted(count, noun) for noun, count in counts.items() if count]
    scope += ["its step hooks"] if planner.played_hooks else []
    copy = DocumentCopy(store.fork(), planner.hook_results, planner.hidden)
    return Survey(copy, states, list(dict.fromkeys(planner.blockers)), ", ".join(scope), planner.hooks_edit)


def all_scenes(scene: OkScene) -> Sequence[OkScene]:
    """Returns the scenes of the scene's document, or just the scene if it has none."""
    document = scene.store.document
    return document.scenes if document and scene in document.scenes else [scene]


def _with_version(state: SceneState, version: int) -> SceneState:
    if state.recorded is None or state.recorded.snapshot.version == version:
        return state
    return replace(state, recorded=state.recorded.changed(snapshot=replace(state.recorded.snapshot, version=version)))


@contextmanager
def _active(scene: OkScene) -> Iterator[None]:
    was_active = scene.is_active
    scene.activate()
    try:
        yield
    finally:
        if not was_active:
            scene.deactivate()


class _Planner:
    """Lists the states of one scene after another. Those at rest are kept apart, since they are swept first."""

    def __init__(self, first: OkScene, variants: list[str | None], with_guards: bool, hidden: dict[int, Array]) -> None:
        self._first, self._store, self._with_guards, self.hidden = first, first.store, with_guards, hidden
        guarded = [each for each in (None, *first.store.data.variants) if with_guards and each not in variants]
        # Each variant that is worth drawing, and whether it is wanted.
        self._variants = {each: each in variants for each in _distinct_variants(first.store, variants + guarded)}
        self._numbers = {scene: at for at, scene in enumerate(all_scenes(first))}
        self.at_rest: list[SceneState] = []
        self.moments: list[SceneState] = []
        self.hook_results: dict[int, HookResults] = {}
        self.blockers: list[str] = []
        self.clips: set[Animation] = set()
        self.played_hooks = self.hooks_edit = False
        self._times: dict[tuple[Clips, bool], list[float]] = {}

    def add(self, scene: OkScene, wanted: bool) -> None:
        store, queue = self._store, scene.queue(self.hidden.get(scene.key))
        self.hook_results[scene.key] = queue.hook_results
        has_hooks = bool(queue.traversal.positions_of(store, (*STEP_HOOKS, "on_enter", "on_leave")))
        if store.playback.pose:
            self.add_present_moment(scene, wanted, has_hooks)
            if not self._with_guards:
                return
            wanted = has_hooks = False  # Playing the hooks again would lose the present moment.
        self.at_rest += self._states(scene, wanted)
        drifts = any(
            queue.traversal.inside[acting_traits(store).having(name)].any() for name in ("speed", "spin", "emitter")
        )
        if not (store.data.animations or drifts or has_hooks):
            return
        can_blend = (
            has_hooks
            or scene.has_draw_hooks
            or bool(queue.snapshot.engine_settings)  # A setting can make anything blend.
            or any(each.engine_settings for each in store.data.materials)
            or any(each.alpha_mode != "opaque" or each.blends or each.animation for each in store.data.materials)
        )
        for playing, is_chosen in self._clip_choices(scene).items():
            self.clips.update(playing if wanted and is_chosen else ())
            # Most clips of a file with several scenes move nothing in this one.
            if can_blend and (drifts or has_hooks or any(self._acts_in(queue.traversal, clip) for clip in playing)):
                self._add_moments(scene, wanted and is_chosen, playing, drifts, has_hooks)

    @cached_property
    def _nodes_moved_by(self) -> dict[Animation, list[int]]:
        """For each clip, the nodes that it animates, and those whose skins it may pull."""
        store, moved = self._store, defaultdict[Animation, list[int]](lambda: list(self._store.data.skins))
        for node, channels in store.data.channels.items():
            for channel in channels:
                moved[channel.animation].append(node)
        return moved

    @cached_property
    def _material_clips(self) -> set[Animation]:
        animations = filter(None, (each.animation for each in self._store.data.materials))
        return {channel.animation for each in animations for channel in each.channels}

    def _acts_in(self, traversal: Traversal, clip: Animation) -> bool:
        return clip in self._material_clips or bool(traversal.inside[self._nodes_moved_by[clip]].any())

    def _add_moments(self, scene: OkScene, wanted: bool, playing: Clips, drifts: bool, has_hooks: bool) -> None:
        duration = max((each.duration for each in playing), default=0) or DEFAULT_SECONDS
        if (playing, drifts) not in self._times:
            self._times[playing, drifts] = distinct_times(self._store, playing, duration, drifts)
        times = self._times[playing, drifts]
        if has_hooks:
            return self._play_hooks(scene, wanted, playing, duration, times if playing else [])
        for time in times:
            self.moments += self._states(scene, wanted, playing, time, main=False)

    def _clip_choices(self, scene: OkScene) -> dict[Clips, bool]:
        """Returns what is playing, and each clip alone, each with whether it is wanted."""
        is_free = self._store.playback.playing is None
        alone = [(each,) for each in scene.animations if is_free or self._with_guards]
        return dict.fromkeys([scene.playing, *alone], is_free) | {scene.playing: True}

    def add_present_moment(self, scene: OkScene, wanted: bool, has_hooks: bool) -> None:
        if scene is self._first:
            self.at_rest += self._recorded(scene, wanted, scene.time, main=True)
            return
        self.at_rest += self._states(scene, wanted, scene.playing, self._first.time)
        if wanted and has_hooks:
            self.blockers.append(
                f"the hooks of scene {self._numbers[scene]} were not played to this time: choose one scene"
            )

    def _play_hooks(self, scene: OkScene, wanted: bool, playing: Clips, duration: float, times: list[float]) -> None:
        """Plays to the clips' `times` and to evenly spaced ones, on whole steps so that a later seek agrees."""
        store, chosen = self._store, self._store.playback.playing
        steps = min(math.ceil(max(duration, DEFAULT_SECONDS) * scene.step_rate), MAX_HOOK_STEPS)
        evenly, of_clips = np.linspace(1, steps, HOOK_MOMENTS), np.multiply(times, scene.step_rate)
        moments = np.append(evenly, of_clips).round().clip(1, steps)
        store.playback.playing, self.played_hooks = playing, self.played_hooks or wanted
        try:
            for step in np.unique(moments).tolist():
                scene.seek(step / scene.step_rate)
                self.moments += self._recorded(scene, wanted, step / scene.step_rate, main=False)
        finally:
            store.playback.playing = chosen
            scene.reset()
        self.blockers += scene.queue().hook_blockers(scene.loop.errors)  # Those of reset_self().

    def _recorded(self, scene: OkScene, wanted: bool, time: float, main: bool) -> list[SceneState]:
        """Records the scene as it has been played so far."""
        store, hidden = self._store, self.hidden.get(scene.key)
        if hidden is not None:  # A step may have added nodes.
            hidden = self.hidden[scene.key] = np.pad(hidden, (0, store.data.nodes.count - len(hidden)))
        queue, pose = scene.with_step_errors(scene.queue(hidden)), store.playback.pose and store.playback.pose.copied()

        def under(variant: str | None) -> SceneQueue:
            snapshot = under_variant(store, queue.snapshot, variant, {})
            return build_queue(snapshot, queue.traversal, queue.hook_results, queue.scene_roots, hidden)

        self.hooks_edit |= bool(store.playback.journal)
        states = self._states(scene, wanted, scene.playing, time, main)
        return [replace(state, pose=pose, recorded=under(state.variant)) for state in states]

    def _states(
        self, scene: OkScene, wanted: bool, playing: Clips = (), time: float | None = None, main: bool = True
    ) -> list[SceneState]:
        """Returns a state for each variant."""
        where, when = [], []
        if len(self._numbers) > 1:
            where = [f"scene {self._numbers[scene]} '{scene.name}'".removesuffix(" ''")]
        if time is not None:
            when = [f"at {time:.4g} s" + (f" of '{playing[0].name}'" if len(playing) == 1 else "")]
        states = []
        for variant, is_chosen in self._variants.items():
            name = ", ".join([*where, *([] if variant is None else [f"variant '{variant}'"]), *when])
            states.append(SceneState(scene.key, variant, playing, time, printable(name), wanted and is_chosen, main))
        return states


def _distinct_variants(store: Store, variants: list[str | None]) -> list[str | None]:
    """Of variants that differ only in the colours of solid surfaces, the first stands for all.

    The default materials always stay, since a fix may copy one of them and leave a variant with the original.
    """
    if len(variants) < 2:
        return variants
    # Solid materials that cull and draw alike share a negative number.
    alike = np.array([
        -1 - each.double_sided - 2 * each.overlay if is_plain_solid(each) else at
        for at, each in enumerate(store.data.materials)
    ])  # fmt: skip
    primitives, distinct = np.arange(store.data.primitives.count), dict[object, str | None]()
    for variant in variants:
        distinct.setdefault(variant and alike[store.data.materials_under(variant, primitives)].tobytes(), variant)
    return list(distinct.values())
