"""Engine settings: what a game's code sets on an object or a material after loading, such as three.js's renderOrder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Value = bool | int | float | str


class Setting(NamedTuple):
    """One setting that an engine declares. While it is not set, the engine's loader decides."""

    name: str  # As the engine spells it.
    owner: Literal["object", "material"]
    kind: type | tuple[str, ...]  # bool, int or float, or the names of an enumeration's members.
    meaning: str  # One sentence, for a tooltip.
    code: str  # The engine's statement that applies it, with {object} or {material}, and {value}.
    limits: tuple[float, float] = (-1e9, 1e9)  # Of a number.


@dataclass(frozen=True)
class EngineSettings:
    """The settings of one object or material, under all engines. They are a value, and never change."""

    entries: tuple[tuple[str, str, Value], ...] = ()  # (engine, name, value), sorted.

    def __bool__(self) -> bool:
        return bool(self.entries)

    def of(self, engine: str) -> dict[str, Value]:
        return {name: value for owner, name, value in self.entries if owner == engine}

    def updated(self, engine: str, values: Mapping[str, Value | None]) -> "EngineSettings":
        """The value None removes a setting."""
        own = [(engine, name, value) for name, value in {**self.of(engine), **values}.items() if value is not None]
        return EngineSettings(tuple(sorted([*own, *(each for each in self.entries if each[0] != engine)])))


NO_SETTINGS = EngineSettings()
