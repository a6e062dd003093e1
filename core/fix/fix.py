"""What all fixes share: their targets, applying them, and their JSON form."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Protocol, Self

import msgspec

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.errors import EditError, LoadError
from okeditor.core.plugins import CHECK_GROUP, load_plugin, plugin_names
from okeditor.core.store.store import Store

FORMAT_VERSION = 1
_CLASS_OF_KIND: dict[str, type["Fix"]] = {}


class Scene(Protocol):
    """What a fix needs of an OkScene."""

    store: Store
    key: int


@dataclass(frozen=True)
class Target:
    """An object, or one range of it. The path finds it again in another reading of the model, where ids may differ."""

    path: str
    range: int | None = None
    node: int = -1


@dataclass(frozen=True)
class Fix:
    """A subclass is a frozen dataclass that sets `kind` and defines `run`. Its own fields must fit JSON."""

    title: str
    targets: tuple[Target, ...]

    kind: ClassVar[str]
    changes_look: ClassVar[bool] = False
    edits_ranges: ClassVar[bool] = True  # With False, a target may be an object that has no geometry.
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

    def apply(self, scene: Scene) -> None:
        """Makes the edit as one undo step, on the objects that have the targets' paths in this scene."""
        scene.store.playback.undo_step_edits()
        self._found_in(scene).make(scene.store)

    def make(self, store: Store, checkpoint: Checkpoint = never_cancelled) -> None:
        """Makes the edit by node ids, so the store must be the one that the fix was offered for, or a fork of it."""
        with store.edit(self.title):
            for _ in self.run(store) or ():
                checkpoint()
            checkpoint()

    def to_json(self) -> str:
        without_ids = self._with_targets(lambda target: {"path": target.path, "range": target.range})
        return json.dumps({"version": FORMAT_VERSION, "kind": self.kind} | msgspec.to_builtins(without_ids), indent=2)

    @staticmethod
    def from_json(text: str | bytes, scene: Scene) -> "Fix":
        """Reads a fix for a scene. Raises LoadError, or PathError if the scene lacks one of its objects."""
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
        return fix._found_in(scene)

    def _found_in(self, scene: Scene) -> Self:
        paths, data = scene.store.paths(scene.key), scene.store.data

        def found(target: Target) -> Target:
            node = paths.find(target.path)
            number = target.range or 0
            if (self.edits_ranges or target.range is not None) and not 0 <= number < len(data.primitives_of(node)):
                raise EditError(f"{paths.of(node)} has no range {number}")
            return replace(target, node=node)

        return self._with_targets(found)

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

    kind = "setting"
    saved_in_file = False

    def run(self, store: Store) -> None:
        raise EditError(f"'{self.title}' is a setting of the engine, and cannot be tried here")
