"""OkObject: a handle on one row of a store."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, Vec3, finite, vec3
from okeditor.core.data.extras import checked_extras
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.light import Light
from okeditor.core.data.traits import Traits, read_traits
from okeditor.core.data.transforms import POSITION, ROTATION, SCALE, euler_from_quaternion, world_from_locals
from okeditor.core.edit import hierarchy, properties, transform_edits
from okeditor.core.engines.building import list_unsorted
from okeditor.core.errors import EditError
from okeditor.core.scene.engine_settings import problems_in
from okeditor.core.store.copying import adopt
from okeditor.core.store.store import STAND_IN, Store
from okeditor.core.store.tables import NO_PARENT
from okeditor.core.traversal.collecting import Collector
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.hooks import HOOKS, DrawQueue
from okeditor.core.traversal.rules import apply_rules

if TYPE_CHECKING:
    from okeditor.core.scene.scene import OkScene

_SPELLINGS = {hook.replace("_", ""): hook for hook in (*HOOKS, "in_blended_pass")}
_CLASS_OF_KIND: dict[Kind, type["OkObject"]] = {}


def handle(store: Store, node: int) -> "OkObject":
    """Returns the one OkObject that stands for a node. It is made when it is first asked for."""
    if node not in store.hooks.objects:
        cls = _CLASS_OF_KIND.get(KINDS[store.data.nodes.kind[node]], OkObject)
        store.hooks.objects[node] = cls.__new__(cls)
        store.hooks.objects[node].rebind(store, node)
    found: OkObject = store.hooks.objects[node]
    return found


def _check_spelling(owner: str, name: str) -> None:
    right = _SPELLINGS.get(name.lower())
    if right is not None and name != name.lower():
        raise TypeError(f"{owner} defines {name}, which would never be called: spell it {right}")


class OkObject:
    """A node with a name, a transform and children. Subclass it to override the hooks."""

    _kind: ClassVar[Kind] = Kind.OBJECT
    _overridden: ClassVar[tuple[str, ...]] = ()
    _own_store: Store
    _id: int

    def __init_subclass__(cls, kind: Kind | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls._kind, _CLASS_OF_KIND[kind] = kind, cls
        for name in dir(cls):
            _check_spelling(cls.__name__, name)
        built_in = _CLASS_OF_KIND.get(cls._kind, OkObject)
        cls._overridden = tuple(hook for hook in HOOKS if getattr(cls, hook) is not getattr(built_in, hook))

    def __init__(self, name: str = "") -> None:
        store = Store()
        self.rebind(store, int(store.add_nodes([str(name)], kind=KINDS.index(self._kind))[0]))
        store.hooks.objects[self._id] = self
        for hook in HOOKS:
            if hook in self._overridden or hook in self.__dict__:
                store.hooks.overriding[hook].add(self._id)

    def __setattr__(self, name: str, value: Any) -> None:
        _check_spelling(type(self).__name__, name)
        if name in HOOKS and "_own_store" in self.__dict__:
            self._store.hooks.overriding[name].add(self._id)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path}>"

    def rebind(self, store: Store, node: int) -> None:
        """Points this handle at another row. The store calls it when it adopts the node."""
        self.__dict__.update(_own_store=store, _id=node)

    @property
    def _store(self) -> Store:
        """The store that holds this object's row, or a fork that is standing in for it on this thread."""
        fork = STAND_IN.get()
        if fork is not None and fork.family is self._own_store.family and self._id < fork.data.nodes.count:
            return fork
        return self._own_store

    @property
    def name(self) -> str:
        return self._store.data.names[self._id]

    @name.setter
    def name(self, name: str) -> None:
        hierarchy.rename(self._store, [self._id], str(name))

    @property
    def kind(self) -> Kind:
        return Kind(self.traits.kind or KINDS[int(self._store.data.nodes.kind[self._id])])

    @property
    def path(self) -> str:
        return self._store.path(self._id)

    @property
    def extras(self) -> Any:
        """A copy of the node's glTF `extras`, or None. To change them, assign."""
        return deepcopy(self._store.data.extras.get(self._id))

    @extras.setter
    def extras(self, extras: Any) -> None:
        known = problems_in(self._store.data.extras.get(self._id), "object")
        if problems := [each for each in problems_in(checked_extras(extras), "object") if each not in known]:
            raise EditError(problems[0])
        properties.set_extras(self._store, self._id, extras)

    @property
    def traits(self) -> Traits:
        """Its motion, rules and kind, which are saved in `extras.okinawa`."""
        return read_traits(self._store.data.extras.get(self._id))[0]

    def set_traits(self, **traits: Any) -> None:
        """Sets traits such as `emitter=Emitter(rate=10)`. A dict sets some of the fields, and None removes a trait."""
        properties.set_traits(self._store, [self._id], **traits)

    @property
    def speed(self) -> Vec3:
        """Units a second, in the parent's space."""
        return self.traits.speed or (0.0, 0.0, 0.0)

    @speed.setter
    def speed(self, speed: ArrayLike) -> None:
        self.set_traits(speed=vec3(finite(speed, (3,), "speed")))

    @property
    def spin(self) -> Vec3:
        """Pitch, yaw and roll in radians a second."""
        return self.traits.spin or (0.0, 0.0, 0.0)

    @spin.setter
    def spin(self, spin: ArrayLike) -> None:
        self.set_traits(spin=vec3(finite(spin, (3,), "spin")))

    @property
    def visible(self) -> bool:
        """KHR_node_visibility: when false, nothing in this subtree is drawn."""
        return self._id not in self._store.data.invisible

    @visible.setter
    def visible(self, visible: bool) -> None:
        properties.set_visible(self._store, [self._id], bool(visible))

    @property
    def light(self) -> Light | None:
        return self._store.data.lights.get(self._id)

    @light.setter
    def light(self, light: Light) -> None:
        if not isinstance(light, Light):
            raise TypeError(f"light must be a Light, not {type(light).__name__}")
        hierarchy.refuse_deleted(self._store, self._id)
        self._store.put_entry("lights", self._id, light, "Set light")

    # Transform

    @property
    def position(self) -> Vec3:
        return vec3(self._store.playback.trs(self._id)[POSITION])

    @position.setter
    def position(self, position: ArrayLike) -> None:
        self._set_trs(POSITION, finite(position, (3,), "position"))

    @property
    def rotation(self) -> Vec3:
        """Pitch (X), yaw (Y) and roll (Z) in radians, applied as yaw x pitch x roll."""
        return vec3(self._store.playback.angles(self._id))

    @rotation.setter
    def rotation(self, angles: ArrayLike) -> None:
        hierarchy.refuse_deleted(self._store, self._id)
        self._store.set_angles(self._id, finite(angles, (3,), "rotation"))

    @property
    def scaling(self) -> Vec3:
        return vec3(self._store.playback.trs(self._id)[SCALE])

    @scaling.setter
    def scaling(self, factors: ArrayLike) -> None:
        self._set_trs(SCALE, finite(factors, (3,), "scaling"))

    scale = scaling

    def _set_trs(self, part: slice, values: Array) -> None:
        hierarchy.refuse_deleted(self._store, self._id)
        self._store.set_trs(self._id, part, values)

    # Outside a step these are edits, so they start from the authored transform. Otherwise a pose would be saved.

    def move(self, dx: float, dy: float, dz: float) -> None:
        hierarchy.refuse_deleted(self._store, self._id)
        self.position = np.add(self._store.playback.starting_trs(self._id)[POSITION], (dx, dy, dz))

    def rotate(self, pitch: float, yaw: float, roll: float) -> None:
        hierarchy.refuse_deleted(self._store, self._id)
        authored = self._store.data.nodes.trs[self._id, ROTATION]
        start = self.rotation if self._store.playback.stepping else euler_from_quaternion(authored)
        self.rotation = np.add(start, (pitch, yaw, roll))

    @property
    def local_matrix(self) -> Array:
        return np.array(self._store.playback.local_matrices(np.array([self._id]))[0])

    @property
    def world_matrix(self) -> Array:
        """The world matrix as the last step left it."""
        return world_from_locals(self._store.playback.local_matrices(np.array(self._store.data.lineage(self._id))))

    @property
    def render_matrix(self) -> Array:
        """The world matrix that a frame draws: between the last two steps."""
        return np.array(self._store.shown().transforms.matrix[self._id])

    # Hierarchy

    @property
    def parent(self) -> "OkObject | None":
        parent = int(self._store.data.nodes.parent[self._id])
        return handle(self._store, parent) if parent >= 0 else None

    @property
    def children(self) -> tuple["OkObject", ...]:
        """The children, in the order in which they are drawn."""
        return tuple(handle(self._store, child) for child in self._store.data.children.get(self._id, ()))

    @property
    def scene(self) -> "OkScene | None":
        return self._store.scenes.get(self._store.scene_key(self._id))

    def attach(self, child: "OkObject", index: int = 0) -> None:
        """Makes `child` the first child, as the engine does, or the one at `index`. It keeps its local transform."""
        mine, other = self._store, child._store
        if other is mine:
            if child is self or (mine.data.children.get(child._id) and child._id in mine.data.lineage(self._id)):
                raise EditError(f"{child.path} cannot go under {self.path}: it would be its own ancestor")
        elif mine.history and other.scenes and child.scene:
            raise EditError(f"{child.path} is in a scene outside this document: remove it there first")
        elif not mine.scenes and not other.scenes and other.data.nodes.count > mine.data.nodes.count:
            # Moving the smaller side keeps building from the leaves up linear.
            adopt(other, mine, mine.data.lineage(self._id)[0])
        else:
            adopt(mine, other, child._id)
        hierarchy.link(self._store, child._id, self._id, index)

    def attach_to(self, parent: "OkObject", index: int = 0) -> None:
        parent.attach(self, index)

    def detach_from_parent(self) -> None:
        """Takes the object from its parent. It then belongs to no scene."""
        if self.parent is not None:
            put_off(self, partial(hierarchy.link, self._store, self._id, NO_PARENT))

    def detach_all_children(self) -> None:
        for child in self.children:
            child.detach_from_parent()

    def reparent(self, parent: "OkObject | None", index: int | None = None, keep_world: bool = True) -> None:
        """Moves it under an object of this document, or with None to the roots. It goes before `index`, or last."""
        if parent is not None and parent._store is not self._store:
            raise EditError(f"{parent.path} belongs to another document: copy and paste, or use attach()")
        key = self._store.scene_key(self._id) if parent is None else parent._id
        if key == NO_PARENT:
            raise EditError(f"{self.path} is in no scene, so it cannot become a root")
        hierarchy.reparent(self._store, [self._id], key, index, keep_world)

    def duplicate(self) -> "OkObject":
        return handle(self._store, int(hierarchy.duplicate(self._store, [self._id])[0]))

    def delete(self) -> None:
        put_off(self, partial(hierarchy.delete, self._store, [self._id]))

    def set_origin(self, point: ArrayLike | None = None) -> None:
        """Moves the origin to a point in the world, or to the centre of the bounds. Nothing that is drawn moves."""
        transform_edits.set_origin(self._store, self._id, None if point is None else finite(point, (3,), "the origin"))

    # Drawing

    def draw(self) -> DrawList:
        """Lists the draws of this subtree on its own, pass by pass. Nothing is culled, and no ancestor is asked."""
        store = self._store
        return list_unsorted(Collector().collect(store, [self._id], store.roots_around(self._id)))

    def draw_pass(self, blended: bool) -> DrawList:
        draws = self.draw()
        return draws.only(draws.depth_sorted if blended else draws.before_blending)

    def in_blended_pass(self) -> bool:
        """Inside `draw_self`: whether the blended pass is the one asking."""
        return self._store.hooks.in_blended_pass

    # Hooks

    def should_draw(self) -> bool:
        """Asked once a frame. After a no, nothing in this subtree is asked or drawn. Its rules are asked first."""
        return self._passes_rules(stepping=False)

    def should_step(self, dt: float) -> bool:
        """Asked once a step. After a no, nothing in this subtree is asked or stepped. Its rules are asked first."""
        return self._passes_rules(stepping=True)

    def _passes_rules(self, stepping: bool) -> bool:
        if self._store.hooks.running or (scene := self.scene) is None or not scene.reads_traits:
            return True
        return (
            self._id not in apply_rules(self._store.shown(), scene.traversal().position, scene.viewer, stepping).nodes
        )

    def is_blended(self) -> bool:
        return False

    def draws_in_pass(self, blended: bool) -> bool:
        return bool(self.is_blended()) == blended

    def draw_self(self, queue: DrawQueue) -> None:
        """Submits this object's geometry, once for each pass that it draws in. It must not call OpenGL."""

    def pre_step(self, dt: float) -> None:
        """The first phase of a step. Every object's comes before any object's step_self."""

    def step_self(self, dt: float) -> None:
        """Advances this object by `dt` seconds. What a step changes is no edit, and resetting takes it back."""

    def post_step(self, dt: float) -> None:
        """The last phase of a step, when everything has moved."""

    def reset_self(self) -> None:
        """The scene was reset: put back any Python state that the steps have changed."""

    def on_enter(self, other: "OkObject | None") -> None:
        """Called on a trigger when a moving object, or with None the viewer, has come into its box."""

    def on_leave(self, other: "OkObject | None") -> None:
        """Called on a trigger when that object has left its box again."""


def put_off(obj: OkObject, removal: Callable[[], object]) -> None:
    """Runs a removal now, or during a step at the end of that step."""
    store, node = row_of(obj)
    if store.playback.stepping:
        store.playback.after_step.append((node, removal))
    else:
        removal()


def row_of(obj: OkObject) -> tuple[Store, int]:
    return obj._store, obj._id
