"""What all fixes share: their targets, applying them, and their JSON form."""

import json
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self

import msgspec

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.edit.mesh_splitting import can_split
from okeditor.core.errors import EditError, LoadError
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
    """An object, or one range of it. The scene's index and the path find it again in another reading of the model."""

    path: str
    range: int | None = None
    scene: int = 0
    node: int = -1
    store: Any = field(default=None, compare=False, repr=False)  # A weak reference to where `node` is its id.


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
    def note(self) -> str:
        if not self.saved_in_file:
            return "An engine setting: it cannot be saved in the file."
        look = (
            "It changes the look, so it is never automatic." if self.changes_look else "The exact frame stays as it is."
        )
        return f"Saved in the file. {look}"

    def apply(self, subject: Subject) -> None:
        """Makes the edit as one undo step, in the model that it was offered for or in another reading of that."""
        subject.store.playback.undo_step_edits()
        self.located_in(subject).make(subject.store)

    def make(self, store: Store, checkpoint: Checkpoint = never_cancelled) -> None:
        """Makes the edit by node ids, so the store must be the one that the fix was offered for, or a fork of it."""
        with store.edit(self.title):
            for _ in self.run(store) or ():
                checkpoint()
            checkpoint()

    def to_json(self) -> str:
        without_ids = self._with_targets(
            lambda target: {"path": target.path, "range": target.range, "scene": target.scene}
        )
        return json.dumps({"version": FORMAT_VERSION, "kind": self.kind} | msgspec.to_builtins(without_ids), indent=2)

    @staticmethod
    def from_json(text: str | bytes, subject: Subject) -> "Fix":
        """Reads a fix for a scene or a document. Raises an OkError if it cannot be read, or does not fit."""
        try:
            saved = json.loads(text)
            header = msgspec.convert(saved, _Header)
            if header.version != FORMAT_VERSION:
                raise ValueError(f"it has version {header.version}, and this okeditor reads {FORMAT_VERSION}")
            for name in plugin_names(CHECK_GROUP):  # Importing a check also defines the classes of its fixes.
                load_plugin(CHECK_GROUP, name, object)
            if header.kind not in _CLASS_OF_KIND:
                raise ValueError(f"no fix is of the kind {header.kind!r}")
            fix = msgspec.convert(saved, _CLASS_OF_KIND[header.kind])
        except (ValueError, RecursionError) as error:
            raise LoadError(f"the fix cannot be read: {error}") from None
        return fix.located_in(subject)

    def located_in(self, subject: Subject) -> Self:
        """Returns the fix with the node ids of this scene or document. Raises an OkError if it does not fit there."""
        store = subject.store
        scenes: dict[int, Any] = {scene_index(each): each for each in getattr(subject, "scenes", [subject])}

        def located(target: Target) -> Target:
            if target.store != weakref.ref(store):
                if target.scene not in scenes:
                    raise EditError(f"the fix is for scene {target.scene}, which was not given")
                node = store.paths(scenes[target.scene].key).find(target.path)
                target = replace(target, node=node, store=weakref.ref(store))
            primitives, number = store.data.primitives_of(target.node), target.range or 0
            if self.edits_ranges and not 0 <= number < len(primitives):
                raise EditError(f"{store.path(target.node)} has no range {number}")
            if self.needs_triangles and not can_split(store.mesh_at_rest(primitives[number])):
                raise EditError(f"{store.path(target.node)} has no triangles of its own that could be reordered")
            return replace(target, range=number) if self.edits_ranges else target

        fix, constraints = self._with_targets(located), Constraints(store)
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


class _Header(msgspec.Struct):
    version: int
    kind: str


@dataclass(frozen=True)
class EngineSetting(Fix):
    """A change that only the engine's own code can make. The title says what it is."""

    kind, saved_in_file, edits_ranges = "setting", False, False

    def run(self, store: Store) -> None:
        raise EditError(f"'{self.title}' is a setting of the engine, and cannot be tried here")
