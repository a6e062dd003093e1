"""The game loop: logic runs in fixed time steps of three phases each, independently of drawing."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from okeditor.core.data.animation import Tracks
from okeditor.core.data.arrays import Array, finite
from okeditor.core.data.traits import TraitTable
from okeditor.core.data.transforms import POSITION
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import SceneError
from okeditor.core.scene.object import OkObject, handle
from okeditor.core.scene.triggers import VIEWER, TriggerOccupancy
from okeditor.core.store.changes import Changed
from okeditor.core.store.pose import Pose
from okeditor.core.store.store import Store
from okeditor.core.traversal.hooks import STEP_HOOKS, HookRunner
from okeditor.core.traversal.rules import apply_rules

if TYPE_CHECKING:
    from okeditor.core.scene.scene import OkScene

MAX_EVENTS = 1000
MAX_STEPS, MAX_SECONDS = 100_000, 1_000_000_000
# Rounding can leave a sum of steps short of the time that it stands for, by up to this fraction of a step.
STEP_TOLERANCE = 1e-6
_NO_TRAITS = TraitTable()


class Event(NamedTuple):
    """Something has entered or left a trigger. `other` is None for the viewer."""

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


def acting_traits(store: Store) -> TraitTable:
    """Returns the traits that playing follows: none, under an engine that does not read `extras.okinawa`."""
    return store.snapshot().traits if engine_named(store.playback.engine).reads_okinawa_extras else _NO_TRAITS


def _apply_speed_and_spin(store: Store, pose: Pose, seconds: float, stepping: Array) -> None:
    """Moves and turns the nodes in the mask `stepping`. Animations are applied afterwards, and so override this."""
    traits = acting_traits(store)
    for name in ("speed", "spin"):
        nodes = traits.having(name)
        if (own := stepping[nodes]).any():
            nodes, delta = nodes[own], traits.column(name)[own] * seconds
            if name == "speed":
                pose.set_part(store.data, nodes, POSITION, pose.trs(store.data, nodes)[:, POSITION] + delta)
            else:
                pose.set_angles(store.data, nodes, pose.angles(store.data, nodes) + delta)


def pose_at(store: Store, tracks: Tracks, time: float) -> Pose:
    """Returns the pose that animations, speeds and spins give at a time. It calls no hook, and changes no store."""
    pose = Pose()
    pose.begin_step(time)
    _apply_speed_and_spin(store, pose, time, np.ones(store.data.nodes.count, bool))
    pose.apply_animations(store.data, tracks)
    return pose


class Loop:
    """Steps one scene. `seconds` adds up the time spent in each phase, until its reader clears it.

    `errors` has the tracebacks of the last step by node, and `first_errors` each node's first since the last reset.
    """

    def __init__(self, scene: "OkScene") -> None:
        self._scene = scene
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.errors: dict[int, str] = {}
        self.first_errors: dict[int, str] = {}
        self.seconds: dict[str, float] = {}
        self._pose: Pose | None = None
        self._occupancy = TriggerOccupancy()
        self._tracks: tuple[object, Tracks] | None = None

    def reset(self) -> None:
        store, played = self._scene.store, self._pose is not None
        if store.playback.stepping:
            raise SceneError("a scene cannot be reset or stepped from inside its own step")
        store.playback.reset()
        self._pose, self._occupancy, self.errors, self.first_errors = None, TriggerOccupancy(), {}, {}
        self.events.clear()
        if played:
            runner = HookRunner(store, self._scene.traversal())
            with store.step():  # What these hooks change is taken back too.
                runner.call_each(runner.overriding("reset_self"), "reset_self")
            store.playback.reset()
            self.errors = runner.hook_results.errors
        store.announce(Changed.PLAYBACK)

    def _start(self) -> Pose:
        """Returns this scene's pose. If it has none, or an edit or another scene has reset it, playback starts at 0."""
        store = self._scene.store
        if self._pose is None or store.playback.pose is not self._pose or store.playback.stepping:
            self.reset()
            self._pose = store.playback.pose = Pose()
            self._pose.apply_animations(store.data, self._current_tracks())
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
        pose, traversal, traits = self._start(), scene.traversal(), acting_traits(store)
        pose.begin_step(dt)
        with store.step():
            with self._phase("pre-update"):
                has_rules = len(traits.having("step_within")) or len(traits.having("area"))
                snapshot = store.shown() if has_rules else store.snapshot()  # Only rules need the costly pose.
                paused_by_rules = apply_rules(
                    snapshot, traversal.position, scene.viewer if has_rules else None, True
                ).nodes
                runner = HookRunner(store, traversal, paused_by_rules)
                hooked = runner.ask_to_step(dt)
                stepping = traversal.inside  # A mask, by node id, of the nodes that take part in this step.
                if len(refused := np.append(paused_by_rules, np.array(runner.hook_results.refused, np.int64))):
                    stepping = stepping & ~traversal.tree.subtree_mask(refused)
                runner.call_each(hooked, "pre_step", dt)
            with self._phase("update"):
                # Nodes that a hook has just added wait for the next step.
                stepping = np.pad(stepping, (0, store.data.nodes.count - len(stepping)))
                _apply_speed_and_spin(store, pose, dt, stepping)
                pose.apply_animations(store.data, self._current_tracks(), stepping)
                for node in (emitters := traits.having("emitter"))[~stepping[emitters]].tolist():
                    pose.paused_seconds[node] = pose.paused_seconds.get(node, 0) + dt
                runner.call_each(hooked, "step_self", dt)
            with self._phase("post-update"):
                runner.call_each(hooked, "post_step", dt)
                self._fire_triggers(pose, runner, (triggers := traits.having("trigger"))[stepping[triggers]])
                runner.finish_step()
        self.errors = runner.hook_results.errors
        self.first_errors = self.errors | self.first_errors
        store.announce(Changed.PLAYBACK)

    def _fire_triggers(self, pose: Pose, runner: HookRunner, triggers: Array) -> None:
        store = self._scene.store
        if not len(triggers):
            return
        moving = pose.nodes[self._scene.traversal().inside[pose.nodes]]
        for trigger, node, entered in self._occupancy.changes(store.shown(), triggers, moving, self._scene.viewer):
            event = Event(pose.time, handle(store, trigger), None if node == VIEWER else handle(store, node), entered)
            self.events.append(event)
            runner.call_each([trigger], "on_enter" if entered else "on_leave", event.other)

    def advance(self, seconds: float) -> int:
        """Steps until the logic has reached or passed the new frame time, and returns the number of steps."""
        dt, pose, steps = 1 / self._scene.step_rate, self._start(), 0
        goal = self._check_step_limit(pose.shown_time + _seconds(seconds, "seconds"))
        while pose.time < goal - dt * STEP_TOLERANCE:
            self.step(dt)
            steps += 1
        pose.interpolation = min(1 - (pose.time - goal) / pose.step_seconds, 1) if pose.step_seconds else 1
        self._scene.store.announce(Changed.PLAYBACK)
        return steps

    @property
    def stepwise(self) -> bool:
        """Whether a hook, rule or trigger sees the states between two times. If not, one long step will do."""
        store = self._scene.store
        return any(store.hooks.overriding[hook] for hook in STEP_HOOKS) or any(
            len(acting_traits(store).having(name)) for name in ("step_within", "area", "trigger")
        )

    def seek(self, time: float) -> None:
        """Plays up to exactly this time. To go back, it starts again from 0."""
        store, time, dt = self._scene.store, _seconds(time, "time"), 1 / self._scene.step_rate
        stepwise = self.stepwise
        if time < self._start().time - dt * STEP_TOLERANCE:
            self.reset()
        pose = self._start()
        if stepwise:
            self._check_step_limit(time)
        while pose.time < time - dt * STEP_TOLERANCE:
            self.step(min(dt, time - pose.time) if stepwise else time - pose.time)
        pose.interpolation = 1.0
        store.announce(Changed.PLAYBACK)

    def _check_step_limit(self, time: float) -> float:
        if (time - self._scene.time) * self._scene.step_rate > MAX_STEPS:
            raise SceneError(f"reaching {time:g} s would take more than {MAX_STEPS:,} steps")
        return time
