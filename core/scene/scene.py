"""OkScene: root objects, and the frames that they make."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.animation import Animation
from okeditor.core.data.arrays import Array, Vec3, finite
from okeditor.core.data.kinds import LISTS
from okeditor.core.data.text import printable
from okeditor.core.edit import adding
from okeditor.core.edit.hierarchy import checked_name, link, restructuring
from okeditor.core.engines.building import FrameSequence
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import EditError, PathError, SceneError
from okeditor.core.frame.view import THREE_QUARTERS, View

# Imported so that rows of these kinds get handles of these classes.
from okeditor.core.scene import group, item  # noqa: F401
from okeditor.core.scene.camera import set_listener
from okeditor.core.scene.engine_settings import checked_engine
from okeditor.core.scene.loop import Event, Loop, acting_traits
from okeditor.core.scene.object import OkObject, handle, put_off, row_of
from okeditor.core.scene.settings_code import settings_code
from okeditor.core.store.copying import adopt
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_PARENT
from okeditor.core.traversal.collecting import Collector, build_queue
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.hooks import DRAW_HOOKS, STEP_HOOKS, HookResults, Traversal
from okeditor.core.traversal.listeners import RenderListener
from okeditor.core.traversal.scene_queue import Reason, SceneQueue

_MOVING_TRAITS = ("speed", "spin", "emitter", "trigger")


class OkScene:
    """Holds and owns root objects. It neither steps nor draws until it is activated.

    `viewer` is where rules and triggers take the eye to be. Each frame that is drawn sets it.
    """

    def __init__(self, name: str = "", *, store: Store | None = None) -> None:
        self._name = name
        self.sort_interval = 12
        self.step_rate = 30.0
        self.viewer: Vec3 | None = None
        self.store = store or Store()
        self.key = self.store.add_scene(self)
        self._active = False
        self._collector = Collector()
        self._frames = FrameSequence()
        self.loop = Loop(self)

    def __repr__(self) -> str:
        return f"<OkScene {self.name!r}>"

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if (name := checked_name(str(name))) != self._name:
            self.store.put_attribute(self, "_name", name, "Rename scene")

    @property
    def is_active(self) -> bool:
        return self._active

    def activate(self) -> None:
        self._active = True

    def deactivate(self) -> None:
        self._active = False

    @property
    def root_ids(self) -> list[int]:
        return self.store.data.children[self.key]

    @property
    def roots(self) -> tuple[OkObject, ...]:
        return tuple(handle(self.store, root) for root in self.root_ids)

    def add_object(self, obj: OkObject) -> None:
        """Adds a root, last."""
        if obj.parent is not None:
            raise SceneError(f"{obj.path} has a parent, and a scene holds only roots: detach it first")
        if obj.scene is not None:
            raise SceneError(f"{obj.path} already belongs to the scene {obj.scene.name!r}: remove it there first")
        if row_of(obj)[0] is not self.store:
            adopt(self.store, *row_of(obj))
        link(self.store, row_of(obj)[1], self.key)

    def add(self, what: str, parent: OkObject | None = None, position: ArrayLike | None = None) -> OkObject:
        """Adds a "group", "box", "camera", "emitter" and so on: last under `parent`, at a point in the world."""
        if parent is not None and row_of(parent)[0] is not self.store:
            raise EditError(f"{parent.path} belongs to another document")
        place = None if position is None else finite(position, (3,), "position")
        return handle(self.store, adding.add(self.store, what, row_of(parent)[1] if parent else self.key, place))

    def remove_object(self, obj: OkObject) -> None:
        store, node = row_of(obj)
        if store is not self.store or node not in self.root_ids:
            raise SceneError(f"{obj.path} is not a root of the scene {self.name!r}")

        def remove() -> None:
            with restructuring(store, "Remove root"):
                store.set_parent([node], NO_PARENT, only_from=self.key)

        put_off(obj, remove)

    def move_to(self, store: Store) -> None:
        """Moves the scene and all its objects into a document's store."""
        self.reset()
        roots, listener = self.roots, self.listener
        for root in roots:
            self.remove_object(root)
        self.store, self.key = store, store.add_scene(self)
        self.listener = listener
        for root in roots:
            self.add_object(root)

    def find(self, path: str) -> OkObject:
        """Returns the object at a path such as "/house/door". Raises PathError if there is none."""
        return handle(self.store, self.store.paths(self.key).find(path))

    def traversal(self) -> Traversal:
        return self._collector.traversal(self.store, self.root_ids)

    def _in_tree_order(self, nodes: Array) -> list[OkObject]:
        traversal = self.traversal()
        positions = np.sort(traversal.position[nodes])
        return [handle(self.store, node) for node in traversal.nodes[positions[positions >= 0]].tolist()]

    def objects_of(self, kind: str) -> list[OkObject]:
        """Lists the objects of a kind in tree order. "static", "animated" and "area" count as kinds too."""
        if kind not in LISTS:
            raise SceneError(f"kind must be one of {', '.join(LISTS)}, not {kind!r}")
        return self._in_tree_order(self.store.snapshot().listed(kind))

    @property
    def cameras(self) -> list[OkObject]:
        return self._in_tree_order(np.fromiter(self.store.data.lenses, np.int64))

    def find_camera(self, name: str) -> OkObject:
        """Finds a camera by its name or its path."""
        cameras = self.cameras
        matches = [each for each in cameras if each.path == name] or [each for each in cameras if each.name == name]
        if len(matches) == 1:
            return matches[0]
        choices = ", ".join(each.path for each in (matches or cameras)[:8])
        problem = "several cameras are" if matches else "no camera is"
        raise PathError(f"{problem} called '{printable(name)}': " + (f"use {choices}" if choices else "there are none"))

    # Drawing

    @property
    def listener(self) -> RenderListener | None:
        """Fills the queues of each view whose camera has no listener. Without one, the first camera's serves."""
        return self.store.hooks.render_listeners.get(self.key)

    @listener.setter
    def listener(self, listener: RenderListener | None) -> None:
        set_listener(self.store, self.key, listener)

    @property
    def has_draw_hooks(self) -> bool:
        """Whether two frames can differ with no change to the scene."""
        return bool(self.store.hooks.render_listeners) or any(self.store.hooks.overriding[hook] for hook in DRAW_HOOKS)

    def queue(self, hidden: Array | None = None, viewer: Vec3 | None = None) -> SceneQueue:
        """Runs the draw hooks, and returns the render queue. `hidden` masks nodes whose own ranges are left out.

        Without a viewer the queue holds for any view, since hooks then run even where a rule may say no.
        """
        store, listeners, self.viewer = self.store, self.store.hooks.render_listeners, viewer or self.viewer
        if self._active:
            cameras = map(row_of, self.cameras) if listeners else ()
            listener = self.listener or next((listeners[node] for _, node in cameras if node in listeners), None)
            roots, objects, ruled_from = self.root_ids, partial(handle, store), viewer if self.reads_traits else None
            return self._collector.collect(store, roots, roots, hidden, ruled_from, listener=listener, objects=objects)
        traversal = self.traversal()
        everything = np.ones(len(traversal.position), bool)
        empty = build_queue(self.store.snapshot(), traversal, HookResults(), tuple(self.root_ids), everything)
        return replace(empty, reason=np.full_like(empty.reason, Reason.INACTIVE.code))

    def with_step_errors(self, queue: SceneQueue) -> SceneQueue:
        """Adds to a queue's hook errors those of the step hooks that have raised since the scene began to play."""
        if not (self.store.playback.pose and self.loop.first_errors):
            return queue
        errors = self.loop.first_errors | queue.hook_results.errors
        return queue.changed(hook_results=replace(queue.hook_results, errors=errors))

    def draw(
        self, view: View | None = None, *, framing: View | None = None, fresh: bool = True, hidden: Array | None = None
    ) -> DrawList:
        """Builds one frame from a view. Without one it frames the scene, with the lens and size of `framing`.

        With `fresh=False` the roots are sorted only every `sort_interval` frames, as in a running game.
        """
        self.engine = (view or framing or View()).engine
        queue = self.queue(hidden, view.eye if view else None)
        view = view or (framing or View()).framing(queue.extent(), THREE_QUARTERS)
        self.viewer = view.eye
        return self._frames.frame(queue, view, 1 if fresh else self.sort_interval)

    def draw_pass(self, blended: bool, view: View | None = None) -> DrawList:
        draws = self.draw(view)
        return draws.only(draws.depth_sorted if blended else draws.before_blending)

    def settings_code(self, engine: str, objects: Iterable[OkObject] | None = None) -> str:
        """Returns the engine's statements that apply the settings of these objects, or of all, and their materials."""
        nodes = self.traversal().nodes
        if objects is not None:
            objects = list(objects)
            if stranger := next((each for each in objects if row_of(each)[0] is not self.store), None):
                raise EditError(f"{stranger.path} belongs to another document")
            nodes = np.array([row_of(each)[1] for each in objects], np.int64)
        return settings_code(self.store, engine, nodes)

    # Playing

    @property
    def engine(self) -> str:
        """The engine that the document is played under. Each frame that is drawn sets it.

        If that changes whether speeds, rules and triggers act, the scene is played again up to its present time.
        """
        return self.store.playback.engine

    @engine.setter
    def engine(self, name: str) -> None:
        playback, time = self.store.playback, self.time
        if name == playback.engine or playback.stepping:  # A step keeps the engine that it began with.
            return
        must_replay, playback.engine = self.plays_differently_under(name), name
        if must_replay:
            self.reset()
            self.seek(time)

    @property
    def reads_traits(self) -> bool:
        return engine_named(self.engine).reads_okinawa_extras

    def plays_differently_under(self, engine: str) -> bool:
        """Whether it has been played to a state that this engine would not reach."""
        if checked_engine(engine).reads_okinawa_extras == self.reads_traits or not self.store.playback.pose:
            return False
        return any(len(self.store.snapshot().traits.having(name)) for name in (*_MOVING_TRAITS, "step_within", "area"))

    @property
    def animations(self) -> tuple[Animation, ...]:
        return tuple(self.store.data.animations)

    @property
    def playing(self) -> tuple[Animation, ...]:
        """The animations that a step follows. Assign some of `animations`, or their names; that resets the scene."""
        store = self.store
        return store.data.default_animations() if store.playback.playing is None else store.playback.playing

    @playing.setter
    def playing(self, animations: Animation | str | Iterable[Animation | str]) -> None:
        wanted = [animations] if isinstance(animations, Animation | str) else animations
        chosen = tuple(self.find_animation(each) if isinstance(each, str) else each for each in wanted)
        self.reset()
        self.store.playback.playing = chosen

    def find_animation(self, name: str) -> Animation:
        """Finds a clip by its name, or by its number from 0."""
        for matches in (lambda at, each: each.name == name, lambda at, each: str(at) == name):
            for at, each in enumerate(self.animations):
                if matches(at, each):
                    return each
        choices = ", ".join(f"'{each.name}'" for each in self.animations[:12])
        raise PathError(
            printable(f"no clip is called '{name}': " + (f"use {choices}" if choices else "there are none"))
        )

    @property
    def duration(self) -> float:
        """The length in seconds of the longest animation that is playing."""
        return max((each.duration for each in self.playing), default=0.0)

    @property
    def moves(self) -> bool:
        """Whether playing can change anything."""
        traits, hooked = acting_traits(self.store), any(self.store.hooks.overriding[hook] for hook in STEP_HOOKS)
        return hooked or bool(self.store.data.animations) or any(len(traits.having(name)) for name in _MOVING_TRAITS)

    @property
    def time(self) -> float:
        """The moment that a frame would show, in seconds since playing began."""
        return self.store.playback.pose.shown_time if self.store.playback.pose else 0.0

    def step(self, dt: float) -> None:
        """Runs one step: every pre_step, then animation, motion and every step_self, then every post_step."""
        if self._active:
            self.loop.step(dt)

    def advance(self, seconds: float) -> int:
        """Lets time pass, in steps of 1 / step_rate, and returns how many. Frames then lie between the last two."""
        return self.loop.advance(seconds) if self._active else 0

    def seek(self, time: float) -> None:
        """Plays up to exactly this time. If that has passed, it starts again."""
        if self._active:
            self.loop.seek(time)

    def reset(self) -> None:
        """Takes back all that playing has done."""
        self.loop.reset()

    @property
    def events(self) -> Sequence[Event]:
        """The latest entries into triggers and exits from them, oldest first."""
        return tuple(self.loop.events)

    @property
    def step_errors(self) -> dict[str, str]:
        """The traceback of each hook that raised in the last step, by path."""
        return {handle(self.store, node).path: text for node, text in self.loop.errors.items()}
