"""OkScene: root objects, and the frames that they make."""

from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.copying import adopt
from okeditor.core.data.material import BLENDED, OPAQUE
from okeditor.core.data.store import Store
from okeditor.core.data.tables import FREE
from okeditor.core.data.text import printable
from okeditor.core.edit.hierarchy import link, restructuring, writable
from okeditor.core.errors import PathError, SceneError
from okeditor.core.frame.draw_list import DrawList
from okeditor.core.frame.hooks import DRAW_HOOKS, Answers, Asker
from okeditor.core.frame.order import RootSorter
from okeditor.core.frame.queue import REASONS, Collector, Queue, Reason, build_queue
from okeditor.core.frame.view import THREE_QUARTERS, View

# Imported so that rows of these kinds get handles of these classes.
from okeditor.core.scene import camera, group, item  # noqa: F401
from okeditor.core.scene.object import OkObject, handle, row_of


class OkScene:
    """Holds and owns root objects. It neither steps nor draws until it is activated."""

    def __init__(self, name: str = "", *, store: Store | None = None) -> None:
        self._name = name
        self.sort_interval = 12
        self.store = store or Store()
        self.key = self.store.add_scene(self)
        self._active = False
        self._collector = Collector()
        self._sorter = RootSorter()
        self._step_errors: dict[int, str] = {}

    def __repr__(self) -> str:
        return f"<OkScene {self.name!r}>"

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        held = [writable(str(name))]

        def swap() -> None:
            held[0], self._name = self._name, held[0]
            self.store.touch()

        if held[0] != self._name:
            self.store.change(swap, "Rename scene")

    @property
    def is_active(self) -> bool:
        return self._active

    def activate(self) -> None:
        self._active = True

    def deactivate(self) -> None:
        self._active = False

    @property
    def root_ids(self) -> list[int]:
        return self.store.children[self.key]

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

    def remove_object(self, obj: OkObject) -> None:
        store, node = row_of(obj)
        if store is not self.store or node not in self.root_ids:
            raise SceneError(f"{obj.path} is not a root of the scene {self.name!r}")
        with restructuring(store, "Remove root"):
            store.set_parent([node], FREE, only_from=self.key)

    def move_to(self, store: Store) -> None:
        """Joins a document's store, with all that it holds."""
        roots = self.roots
        for root in roots:
            self.remove_object(root)
        self.store, self.key = store, store.add_scene(self)
        for root in roots:
            self.add_object(root)

    def find(self, path: str) -> OkObject:
        """The object at a path such as "/house/door". Raises PathError if there is none."""
        return handle(self.store, self.store.paths(self.key).find(path))

    @property
    def cameras(self) -> list[OkObject]:
        position = self._collector.walk(self.store, self.root_ids).position
        inside = [node for node in self.store.lenses if position[node] >= 0]
        return [handle(self.store, node) for node in sorted(inside, key=lambda node: int(position[node]))]

    def find_camera(self, name: str) -> OkObject:
        """A camera by its name or its path."""
        cameras = self.cameras
        matches = [each for each in cameras if each.path == name] or [each for each in cameras if each.name == name]
        if len(matches) == 1:
            return matches[0]
        choices = ", ".join(each.path for each in (matches or cameras)[:8])
        problem = "several cameras are" if matches else "no camera is"
        raise PathError(f"{problem} called '{printable(name)}': " + (f"use {choices}" if choices else "there are none"))

    @property
    def has_draw_hooks(self) -> bool:
        """Whether two frames can differ with no change to the scene."""
        return any(self.store.overriding[hook] for hook in DRAW_HOOKS)

    def queue(self, hidden: Array | None = None) -> Queue:
        """Asks this frame's questions. `hidden` is a mask of nodes whose own ranges are left out."""
        if self._active:
            return self._collector.collect(self.store, self.root_ids, self.root_ids, hidden)
        walk = self._collector.walk(self.store, self.root_ids)
        everything = np.ones(len(walk.position), bool)
        empty = build_queue(self.store.snapshot(), walk, Answers(), tuple(self.root_ids), everything)
        return replace(empty, reason=np.full_like(empty.reason, REASONS.index(Reason.INACTIVE)))

    def draw(
        self, view: View | None = None, *, framing: View | None = None, fresh: bool = True, hidden: Array | None = None
    ) -> DrawList:
        """One frame from a view. Without one it frames the scene, with the lens and size of `framing`.

        With `fresh=False` the roots are sorted only every `sort_interval` frames, as in a running game.
        """
        queue = self.queue(hidden)
        view = view or (framing or View()).framing(queue.extent(), THREE_QUARTERS)
        return self._sorter.frame(queue, view, 1 if fresh else self.sort_interval)

    def draw_pass(self, blended: bool, view: View | None = None) -> DrawList:
        draws = self.draw(view)
        return draws.only(draws.render_pass == (BLENDED if blended else OPAQUE))

    def step(self, dt: float) -> None:
        if self._active:
            walk = self._collector.walk(self.store, self.root_ids)
            self._step_errors = Asker(self.store, walk, self._step_errors).step(dt).errors

    @property
    def step_errors(self) -> dict[str, str]:
        """The traceback of each hook that raised in the last step, by path."""
        return {handle(self.store, node).path: text for node, text in self._step_errors.items()}

    def reset_pose(self) -> None:
        """Forgets every transform that a step wrote."""
        self.store.reset_pose()
