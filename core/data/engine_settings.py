"""Engine settings: what a game's code sets on an object or a material after loading, such as three.js's renderOrder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from okeditor.core.data.extras import member_object, with_members
from okeditor.core.errors import EditError

# They are saved in the extras of a node or a material: {KEY: {"version": VERSION, engine: {name: value}}}.
KEY, VERSION = "engineSettings", 1
_NOT_EDITABLE = "its engine settings are of a version that this okeditor cannot read, so they cannot be changed"

Value = bool | int | float | str
Owner = Literal["object", "material"]


class Setting(NamedTuple):
    """One setting that an engine declares. While it is not set, the engine's loader decides."""

    name: str  # As the engine spells it.
    owner: Owner
    kind: type | tuple[str, ...]  # bool, int or float, or the names of an enumeration's members.
    meaning: str  # One sentence, for a tooltip.
    code: str  # The engine's statement that applies it, with {object} or {material}, and {value}.
    limits: tuple[float, float] = (-1e9, 1e9)  # Of a number.

    @classmethod
    def assigned(
        cls,
        name: str,
        owner: Owner,
        kind: type | tuple[str, ...],
        meaning: str,
        limits: tuple[float, float] = (-1e9, 1e9),
        prefix: str = "",
        end: str = ";",
    ) -> "Setting":
        """Declares a property that code assigns to. `prefix` goes before the value, and `end` after it."""
        return cls(name, owner, kind, meaning, f"{{{owner}}}.{name} = {prefix}{{value}}{end}", limits)

    def accepts(self, value: object) -> bool:
        if isinstance(self.kind, tuple):
            return value in self.kind
        if self.kind is bool or isinstance(value, bool):  # To Python, true is also the number 1.
            return self.kind is bool and isinstance(value, bool)
        if not (isinstance(value, int | float) and self.limits[0] <= value <= self.limits[1]):
            return False
        return self.kind is float or value == int(value)  # JSON may write 3 as 3.0.

    @property
    def expects(self) -> str:
        """What it accepts, in words."""
        if isinstance(self.kind, tuple):
            return f"one of {', '.join(self.kind)}"
        if self.kind is bool:
            return "true or false"
        number = "whole number" if self.kind is int else "number"
        return f"a {number} from {self.limits[0]:,.10g} to {self.limits[1]:,.10g}"


@dataclass(frozen=True)
class EngineSettings:
    """The settings of one object or material, under all engines. They are a value, and never change.

    They are as the file has them, so a name or a value may be one that its engine does not take: see `applied`.
    """

    entries: tuple[tuple[str, str, Value], ...] = ()  # (engine, name, value), sorted.
    unknown_version: bool = False  # They could not be read, and must be neither changed nor taken for none.
    has_room: bool = field(default=True, compare=False, repr=False)  # Extras that are no JSON object cannot hold any.
    _is_bool: tuple[bool, ...] = field(init=False, repr=False)  # Keeps true apart from 1 in comparisons.

    def __post_init__(self) -> None:
        object.__setattr__(self, "_is_bool", tuple(isinstance(value, bool) for _, _, value in self.entries))

    def __bool__(self) -> bool:
        return bool(self.entries)

    def of(self, engine: str) -> dict[str, Value]:
        return {name: value for owner, name, value in self.entries if owner == engine}

    def applied(self, engine: str, declared: Iterable[Setting], owner: Owner) -> dict[Setting, Value]:
        """Returns those that an engine with these declarations takes from this kind of owner, in their order."""
        own = self.of(engine)
        return {each: own[each.name] for each in declared if each.owner == owner and each.accepts(own.get(each.name))}

    def updated(self, engine: str, values: Mapping[str, Value | None]) -> "EngineSettings":
        """The value None removes a setting."""
        if self.unknown_version:
            raise EditError(_NOT_EDITABLE)
        if not self.has_room:
            raise EditError("its extras are not a JSON object, so engine settings cannot be added to them")
        own = [(engine, name, value) for name, value in {**self.of(engine), **values}.items() if value is not None]
        return EngineSettings(tuple(sorted([*own, *(each for each in self.entries if each[0] != engine)])))


NO_SETTINGS = EngineSettings()
NO_NODE_SETTINGS: Mapping[int, EngineSettings] = MappingProxyType({})


def is_known_version(extras: Any) -> bool:
    """Settings that were written by hand may leave the version out."""
    version = member_object(extras, KEY).get("version", VERSION)
    return version == VERSION and version is not True


def sections_in(extras: Any) -> dict[str, Any]:
    """Returns what the extras of a node or a material hold for each engine."""
    return {engine: values for engine, values in member_object(extras, KEY).items() if engine != "version"}


def read_settings(extras: Any) -> EngineSettings:
    if not member_object(extras, KEY):
        return NO_SETTINGS if extras is None or isinstance(extras, dict) else EngineSettings(has_room=False)
    if not is_known_version(extras):
        return EngineSettings(unknown_version=True)
    entries = [
        (engine, name, value)
        for engine in sections_in(extras)
        for name, value in member_object(extras[KEY], engine).items()
        if isinstance(value, Value)
    ]
    return EngineSettings(tuple(sorted(entries)))


def with_settings(extras: Any, engine: str, values: Mapping[str, Value | None]) -> Any:
    """Returns the extras with these settings of one engine set, and all else kept. The value None removes one."""
    if not is_known_version(extras):
        raise EditError(_NOT_EDITABLE)
    sections = with_members(sections_in(extras), engine, values)
    if sections:
        return with_members(extras, KEY, {"version": VERSION}) | {KEY: {"version": VERSION, **sections}}
    return without_settings(extras) if member_object(extras, KEY) else extras


def without_settings(extras: dict[str, Any]) -> dict[str, Any] | None:
    return {key: value for key, value in extras.items() if key != KEY} or None


def with_changes(extras: Any, old: EngineSettings, new: EngineSettings) -> Any:
    """Takes extras that hold the settings `old`, and returns them with the settings `new`."""
    for engine in sorted({each[0] for each in (*old.entries, *new.entries)}):
        extras = with_settings(extras, engine, {**dict.fromkeys(old.of(engine)), **new.of(engine)})
    return extras


def updated_table(
    table: Mapping[int, EngineSettings], extras: Mapping[int, Any], nodes: Iterable[int]
) -> Mapping[int, EngineSettings]:
    """Reads these nodes' settings again. If none has changed it returns `table` itself, so that caches stay valid."""
    changed = {node: own for node in nodes if (own := read_settings(extras.get(node))) != table.get(node, NO_SETTINGS)}
    if not changed:
        return table
    return MappingProxyType({node: own for node, own in {**table, **changed}.items() if own != NO_SETTINGS})
