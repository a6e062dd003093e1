"""What all fixes share: their targets, applying them, and their JSON form."""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self

import msgspec
import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.text import printable
from okeditor.core.edit.remeshing import can_split
from okeditor.core.errors import EditError, LoadError, PathError
from okeditor.core.fix.constraints import Constraints
from okeditor.core.plugins import CHECK_GROUP, load_plugin, plugin_names
from okeditor.core.store.store import Store

FORMAT_VERSION = 1
_CLASS_OF_KIND: dict[str, type["Fix"]] = {}


class Subject(Protocol):
    """An OkScene or a Document."""

    store: Store


def scene_index(scene: Any) -> int:
    """Returns a scene's index in its document, or 0 if it is in none."""
    document = scene.store.document
    return document.scenes.index(scene) if document and scene in document.scenes else 0


@dataclass(frozen=True)
class Target:
    """An object, or one range of it. The scene's index and the path find it again in another reading of the model.

    If the object has been moved there, its `name` finds it. If its ranges have, the name of their `material` does.
    """

    path: str
    range: int | None = None
    scene: int = 0
    node: int = -1
    store: Any = field(default=None, compare=False, repr=False)  # A weak reference to where `node` is its id.
    name: str = field(default="", compare=False)
    material: str | None = field(default=None, compare=False)

    def found_in(self, store: Store, scene_keys: Mapping[int, int]) -> "Target":
        """`scene_keys` has the store's key of each scene, by its index. Raises an OkError if it is not there."""
        if self.scene not in scene_keys:
            raise EditError(f"the fix is for scene {self.scene}, which was not given")
        key = scene_keys[self.scene]
        try:
            node = store.paths(key).find(self.path)
        except PathError:
            nodes = store.snapshot().tree.subtrees(np.array(store.data.children[key], np.int64)).tolist()
            if len(named := [each for each in nodes if self.name and store.data.names[each] == self.name]) != 1:
                raise
            node = named[0]
        return replace(self, node=node, store=weakref.ref(store))

    def range_in(self, store: Store) -> int:
        data, number = store.data, self.range or 0
        names = [data.materials[data.primitives.material[each]].name for each in data.primitives_of(self.node)]
        if 0 <= number < len(names) and self.material in (None, names[number]):
            return number
        if self.material is not None and names.count(self.material) == 1:
            return names.index(self.material)
        which = f" with the material {self.material!r}" if 0 <= number < len(names) else ""
        raise EditError(printable(f"{store.path(self.node)} has no range {number}{which}"))


@dataclass(frozen=True)
class Fix:
    """A subclass is a frozen dataclass that sets `kind` and defines `run`. Its own fields must fit JSON."""

    title: str
    targets: tuple[Target, ...]

    kind: ClassVar[str]
    changes_look: ClassVar[bool] = False
    edits_ranges: ClassVar[bool] = True  # With False, a target may be an object that has no geometry.
    needs_triangles: ClassVar[bool] = False
    saved_in_file: ClassVar[bool] = True
    needs_follow_up: ClassVar[bool] = False  # It may help only with a fix for what it lays bare.
    # Where a search tries several bulk fixes, those of a lower stage come first.
    stage: ClassVar[int] = 0

    def __post_init__(self) -> None:
        if not self.targets:
            raise EditError("a fix needs at least one target")

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _CLASS_OF_KIND[cls.kind] = cls

    def run(self, store: Store) -> Iterator[None] | None:
        """Makes the edit. One with many parts yields between them, so that it can be paused or stopped."""
        raise NotImplementedError

    @property
    def nodes(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(each.node for each in self.targets))

    @property
    def moved_nodes(self) -> Sequence[int]:
        """The nodes that it takes from their ancestors, or whose origin it moves."""
        return ()

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.path for each in self.targets))

    @property
    def keeps_look(self) -> bool:
        """Whether this one is meant to leave the exact frame as it is, even if others of its kind do not."""
        return not self.changes_look

    @property
    def note(self) -> str:
        if not self.saved_in_file:
            return "An engine setting: no loader reads it from the file, so it takes a line of code."
        return f"Saved in the file. {'The exact frame stays as it is.' if self.keeps_look else 'It changes the look.'}"

    @property
    def in_blender(self) -> str:
        """What an artist can do once in Blender to the same effect, or nothing if no export would keep it."""
        return ""

    def apply(self, subject: Subject) -> None:
        """Makes the edit as one undo step, in the model that it was offered for or in another reading of that."""
        subject.store.playback.undo_step_edits()
        self.located_in(subject).make(subject.store)

    def make(self, store: Store, checkpoint: Checkpoint = never_cancelled) -> None:
        """Makes the edit by node ids, so the store must be the one that the fix was offered for, or a fork of it."""
        with store.edit(self.title) as step:
            self._run_to_end(store, checkpoint)
            checkpoint()
            step.fixes.append(self)

    def _run_to_end(self, store: Store, checkpoint: Checkpoint) -> None:
        for _ in self.run(store) or ():
            checkpoint()

    def to_json(self) -> str:
        return json.dumps({"version": FORMAT_VERSION} | self.as_data(), indent=2)

    def as_data(self) -> dict[str, Any]:
        saved = ("path", "name", "range", "material", "scene")
        without_ids = self._with_targets(lambda target: {name: getattr(target, name) for name in saved})
        return {"kind": self.kind, **msgspec.to_builtins(without_ids)}

    @staticmethod
    def from_data(saved: Any) -> "Fix":
        """Returns a fix that has not been located. Raises ValueError or EditError."""
        for name in plugin_names(CHECK_GROUP):  # Importing a check also defines the classes of its fixes.
            load_plugin(CHECK_GROUP, name, object)
        if (kind := msgspec.convert(saved, _Kind).kind) not in _CLASS_OF_KIND:
            raise ValueError(f"no fix is of the kind {kind!r}")
        return msgspec.convert(saved, _CLASS_OF_KIND[kind])

    @staticmethod
    def from_json(text: str | bytes, subject: Subject) -> "Fix":
        """Reads a fix for a scene or a document. Raises an OkError if it cannot be read, or does not fit."""
        try:
            fix = Fix.from_data(versioned_json(text, FORMAT_VERSION))
        except (ValueError, RecursionError) as error:
            raise LoadError(f"the fix cannot be read: {error}") from None
        return fix.located_in(subject)

    def located_in(self, subject: Subject) -> Self:
        """Returns the fix with the node ids of this scene or document. Raises an OkError if it does not fit there."""
        store, keys = subject.store, {scene_index(each): each.key for each in getattr(subject, "scenes", [subject])}
        return self.located(
            store, lambda target: target if target.store == weakref.ref(store) else target.found_in(store, keys)
        )

    def located(self, store: Store, find: Callable[[Target], Target]) -> Self:
        """`find` gives a target the id that its object has in the store."""

        def checked(target: Target) -> Target:
            target = find(target)
            if not self.edits_ranges:
                return target
            number = target.range_in(store)
            if self.needs_triangles and not can_split(
                store.mesh_at_rest(store.data.primitives_of(target.node)[number])
            ):
                raise EditError(f"{store.path(target.node)} has no triangles of its own that could be reordered")
            return replace(target, range=number)

        fix, constraints = self._with_targets(checked), Constraints(store)
        for node in fix.moved_nodes:
            if not constraints.is_free(node):
                raise EditError(f"the fix would part {store.path(node)} from an animation, a skin, a hook or a rule")
        return replace(fix, targets=tuple(dict.fromkeys(fix.targets)))

    def _with_targets(self, convert: Callable[[Target], Any]) -> Self:
        """Converts the targets in every field that is a tuple of them."""
        converted: dict[str, Any] = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, tuple) and value and isinstance(value[0], Target):
                converted[each.name] = tuple(map(convert, value))
        return replace(self, **converted)

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The node and the range of each target. A whole object stands for its first range."""
        return [(each.node, each.range or 0) for each in self.targets]


class _Kind(msgspec.Struct):
    kind: str


class _Version(msgspec.Struct):
    version: int


def versioned_json(text: str | bytes, version: int) -> Any:
    """Decodes a JSON object that must have this version. Raises ValueError."""
    saved = json.loads(text)
    if (found := msgspec.convert(saved, _Version).version) != version:
        raise ValueError(f"it has version {found}, and this okeditor reads {version}")
    return saved


@dataclass(frozen=True)
class EngineSetting(Fix):
    """A change that only the engine's own code can make. The title says what it is."""

    kind, saved_in_file, edits_ranges = "setting", False, False

    def run(self, store: Store) -> None:
        raise EditError(f"'{self.title}' is a setting of the engine, and cannot be tried here")
