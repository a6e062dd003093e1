"""The step loop: logic at a fixed rate, in three phases, apart from drawing."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from okeditor.core.data.animation import Tracks
from okeditor.core.data.arrays import Array, finite
from okeditor.core.data.transforms import POSITION
from okeditor.core.errors import SceneError
from okeditor.core.scene.object import OkObject, handle
from okeditor.core.scene.triggers import VIEWER, Occupants
from okeditor.core.store.changes import Changed
from okeditor.core.store.pose import Pose
from okeditor.core.store.store import Store
from okeditor.core.traversal.hooks import STEP_HOOKS, HookRunner
from okeditor.core.traversal.rules import apply_rules

if TYPE_CHECKING:
    from okeditor.core.scene.scene import OkScene

MAX_EVENTS = 1000
MAX_STEPS, MAX_SECONDS = 100_000, 1_000_000_000
# A sum of steps can fall short of the time that it stands for by this share of one.
ROUNDING = 1e-6


class Event(NamedTuple):
    """`other` is None for the viewer."""

    time: float
    trigger: OkObject
    other: OkObject | None
    entered: bool

    def __str__(self) -> str:
        who = self.other.path if self.other else "The viewer"
        return f"{who} {'entered' if self.entered else 'left'} {self.trigger.path}"


def _seconds(value: float, what: str) -> float:
    if not 0 <= (seconds := float(finite(value, (), what))) <= MAX_SECONDS:
        raise SceneError(f"{what} must lie between 0 and {MAX_SECONDS:,} seconds")
    return seconds


def _drift(store: Store, pose: Pose, seconds: float, stepping: Array) -> None:
    """Speed and spin. Animations come after, and so win."""
    traits = store.snapshot().traits
    for name in ("speed", "spin"):
        if (own := stepping[traits.having(name)]).any():
            nodes, change = traits.having(name)[own], traits.column(name)[own] * seconds
            if name == "speed":
                pose.hold(store.data, nodes, POSITION, pose.trs(store.data, nodes)[:, POSITION] + change)
            else:
                pose.turn(store.data, nodes, pose.angles(store.data, nodes) + change)


def pose_at(store: Store, tracks: Tracks, time: float) -> Pose:
    """A moment of animations, speeds and spins. No hook is called, and the store's own pose stays."""
    pose = Pose()
    pose.begin_step(time)
    _drift(store, pose, time, np.ones(store.data.nodes.count, bool))
    pose.follow(store.data, tracks)
    return pose


class Loop:
    """`seconds` adds up the time spent in each phase, until whoever watches it clears it.

    `errors` has the tracebacks of the last step by node, and `first_errors` each node's first since the last reset.
    """

    def __init__(self, scene: "OkScene") -> None:
        self._scene = scene
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.errors: dict[int, str] = {}
        self.first_errors: dict[int, str] = {}
        self.seconds: dict[str, float] = {}
        self._pose: Pose | None = None
        self._occupants = Occupants()
        self._tracks: tuple[object, Tracks] | None = None

    def reset(self) -> None:
        store, played = self._scene.store, self._pose is not None
        if store.playback.stepping:
            raise SceneError("a scene cannot be reset or stepped from inside its own step")
        store.playback.reset()
        self._pose, self._occupants, self.errors, self.first_errors = None, Occupants(), {}, {}
        self.events.clear()
        if played:
            runner = HookRunner(store, self._scene.traversal())
            with store.step():  # These hooks edit nothing either.
                runner.call_each(runner.overriding("reset_self"), "reset_self")
            store.playback.reset()
            self.errors = runner.hook_results.errors
        store.announce(Changed.PLAYBACK)

    def _started(self) -> Pose:
        store = self._scene.store
        if self._pose is None or store.playback.pose is not self._pose or store.playback.stepping:
            self.reset()
            self._pose = store.playback.pose = Pose()
            self._pose.follow(store.data, self._current_tracks())
            self._pose.begin_step(0)
        return self._pose

    def _current_tracks(self) -> Tracks:
        store = self._scene.store
        key = store.playback.playing, len(store.data.channels), tuple(store.data.animations)
        if self._tracks is None or self._tracks[0] != key:
            self._tracks = key, Tracks(store.data.channels, self._scene.playing)
        return self._tracks[1]

    @contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - start

    def step(self, dt: float) -> None:
        scene, store, dt = self._scene, self._scene.store, _seconds(dt, "dt")
        pose, traversal, traits = self._started(), scene.traversal(), store.snapshot().traits
        pose.begin_step(dt)
        with store.step():
            with self._phase("pre-update"):
                ruled = len(traits.having("step_within")) or len(traits.having("area"))
                barred = apply_rules(
                    store.shown() if ruled else store.snapshot(), traversal.position, scene.viewer, True
                ).nodes
                runner = HookRunner(store, traversal, barred)
                hooked = runner.ask_to_step(dt)
                stepping = traversal.inside
                if len(refused := np.append(barred, np.array(runner.hook_results.refused, np.int64))):
                    stepping = stepping & ~traversal.tree.under(refused)
                runner.call_each(hooked, "pre_step", dt)
            with self._phase("update"):
                stepping = np.pad(stepping, (0, store.data.nodes.count - len(stepping)))  # What was just added waits.
                _drift(store, pose, dt, stepping)
                pose.follow(store.data, self._current_tracks(), stepping)
                for node in (emitters := traits.having("emitter"))[~stepping[emitters]].tolist():
                    pose.paused_seconds[node] = pose.paused_seconds.get(node, 0) + dt
                runner.call_each(hooked, "step_self", dt)
            with self._phase("post-update"):
                runner.call_each(hooked, "post_step", dt)
                self._fire(pose, runner, (triggers := traits.having("trigger"))[stepping[triggers]])
                runner.finish_step()
        self.errors = runner.hook_results.errors
        self.first_errors = self.errors | self.first_errors
        store.announce(Changed.PLAYBACK)

    def _fire(self, pose: Pose, runner: HookRunner, triggers: Array) -> None:
        store = self._scene.store
        if not len(triggers):
            return
        moving = pose.nodes[self._scene.traversal().inside[pose.nodes]]
        for trigger, node, entered in self._occupants.changes(store.shown(), triggers, moving, self._scene.viewer):
            event = Event(pose.time, handle(store, trigger), None if node == VIEWER else handle(store, node), entered)
            self.events.append(event)
            runner.call_each([trigger], "on_enter" if entered else "on_leave", event.other)

    def advance(self, seconds: float) -> int:
        dt, pose, steps = 1 / self._scene.step_rate, self._started(), 0
        goal = self._within_reach(pose.shown_time + _seconds(seconds, "seconds"))
        while pose.time < goal - dt * ROUNDING:
            self.step(dt)
            steps += 1
        pose.share = min(1 - (pose.time - goal) / pose.step_seconds, 1) if pose.step_seconds else 1
        self._scene.store.announce(Changed.PLAYBACK)
        return steps

    @property
    def stepwise(self) -> bool:
        """Whether anything looks at the states between two times. If not, one long step ends in the same place."""
        store = self._scene.store
        return any(store.hooks.overriding[hook] for hook in STEP_HOOKS) or any(
            len(store.snapshot().traits.having(name)) for name in ("step_within", "area", "trigger")
        )

    def seek(self, time: float) -> None:
        store, time, dt = self._scene.store, _seconds(time, "time"), 1 / self._scene.step_rate
        watched = self.stepwise
        if time < self._started().time - dt * ROUNDING:
            self.reset()
        pose = self._started()
        if watched:
            self._within_reach(time)
        while pose.time < time - dt * ROUNDING:
            self.step(min(dt, time - pose.time) if watched else time - pose.time)
        pose.share = 1.0
        store.announce(Changed.PLAYBACK)

    def _within_reach(self, time: float) -> float:
        if (time - self._scene.time) * self._scene.step_rate > MAX_STEPS:
            raise SceneError(f"reaching {time:g} s would take more than {MAX_STEPS:,} steps")
        return time
