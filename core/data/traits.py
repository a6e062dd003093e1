"""Traits: what an object is and does beyond glTF. They are its keys in `extras.okinawa`, as typed records."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from okeditor.core.data.arrays import Array, read_only
from okeditor.core.data.extras import okinawa_extras

MAX_PARTICLES = 20_000

Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Length = Annotated[float, Meta(ge=0, le=1e12)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Vector = tuple[Number, Number, Number]


class Record(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Terrain(Record, frozen=True):
    """The parameters of a height field one unit across. `hills` is how many hills fit side by side."""

    cells: Annotated[int, Meta(ge=1, le=512)] = 48
    height: Length = 0.12
    hills: Annotated[float, Meta(ge=0.1, le=256)] = 3.0
    seed: Seed = 1


class Sky(Record, frozen=True):
    """Its ranges surround the eye and are drawn first, without depth."""


class Billboard(Record, frozen=True):
    """Its +Z faces the eye. With `upright` it turns about its own Y only."""

    upright: bool = False


class Emitter(Record, frozen=True):
    """`rate` particles a second leave along +Y, within `spread` degrees of it, and live `life` seconds."""

    rate: Annotated[float, Meta(ge=0, le=1e6)] = 30.0
    life: Annotated[float, Meta(ge=0.01, le=1e6)] = 2.0
    speed: Number = 1.0
    spread: Annotated[float, Meta(ge=0, le=180)] = 20.0
    size: Length = 0.35
    gravity: Number = 0.0
    seed: Seed = 1

    def __post_init__(self) -> None:
        if self.rate * self.life > MAX_PARTICLES:
            raise ValueError(f"rate x life must not pass {MAX_PARTICLES:,} particles")


class Fog(Record, frozen=True):
    """A fog volume fills the box around its range. The material's alpha is the opacity straight through that box."""

    slices: Annotated[int, Meta(ge=1, le=64)] = 12


class Trigger(Record, frozen=True):
    """A trigger volume is the unit box around the object's origin."""


class Sound(Record, frozen=True):
    """`file` is only a name for the game: it is never opened."""

    range: Length = 5.0
    file: str = ""


class Area(Record, frozen=True):
    """A box in the object's space. From inside it, other areas are drawn only if `sees` names them, or is None.

    With `pauses`, this area does not step either while it cannot be seen.
    """

    name: str = ""
    center: Vector = (0.0, 0.0, 0.0)
    size: tuple[Length, Length, Length] = (1.0, 1.0, 1.0)
    sees: tuple[str, ...] | None = None
    pauses: bool = False


class Traits(Record, frozen=True):
    """`speed` is in the parent's units a second, and `spin` is pitch, yaw and roll in radians a second."""

    speed: Vector | None = None
    spin: Vector | None = None
    draw_within: Length | None = None
    step_within: Length | None = None
    area: Area | None = None
    terrain: Terrain | None = None
    sky: Sky | None = None
    billboard: Billboard | None = None
    emitter: Emitter | None = None
    fog: Fog | None = None
    trigger: Trigger | None = None
    sound: Sound | None = None

    @property
    def kind(self) -> str | None:
        return next((name for name in RECORD_OF_KIND if getattr(self, name) is not None), None)


RECORD_OF_KIND: dict[str, type[Record]] = {
    record.__name__.lower(): record for record in (Terrain, Sky, Billboard, Emitter, Fog, Trigger, Sound)
}
KEY_OF_TRAIT = dict(zip(Traits.__struct_fields__, Traits.__struct_encode_fields__, strict=True))
NO_TRAITS = Traits()


def read_traits(extras: Any) -> tuple[Traits, list[str]]:
    """Parses the traits in a node's extras. It also returns a message for each invalid key, which it leaves out."""
    ours, good, problems = okinawa_extras(extras), {}, []
    for name, key in KEY_OF_TRAIT.items() if ours else ():
        if key in ours:
            try:
                good[name] = getattr(msgspec.convert({key: ours[key]}, Traits), name)
            except msgspec.ValidationError as error:
                problems.append(str(error).replace("`$.", "`okinawa."))
    return Traits(**good) if good else NO_TRAITS, problems


class TraitTable(Mapping[int, Traits]):
    """The traits of each node that has any. It never changes, so it can cache the arrays that it hands out."""

    def __init__(self, traits: Iterable[tuple[int, Traits]] = ()) -> None:
        self._traits = {node: own for node, own in traits if own != NO_TRAITS}
        self._arrays: dict[str, Array] = {}

    def __getitem__(self, node: int) -> Traits:
        return self._traits[node]

    def __iter__(self) -> Iterator[int]:
        return iter(self._traits)

    def __len__(self) -> int:
        return len(self._traits)

    def updated(self, extras: Mapping[int, Any], nodes: Iterable[int]) -> "TraitTable":
        """Reads these nodes' traits again. If none has changed it returns this table, so that caches stay valid."""
        changed = {node: own for node in nodes if (own := read_traits(extras.get(node))[0]) != self.of(node)}
        return TraitTable((self._traits | changed).items()) if changed else self

    def of(self, node: int) -> Traits:
        return self._traits.get(node, NO_TRAITS)

    def having(self, name: str) -> Array:
        """Returns the nodes with this trait, in ascending order. A node with several kinds counts as the first."""
        if name not in self._arrays:
            if name in RECORD_OF_KIND:
                nodes = [node for node, own in self._traits.items() if own.kind == name]
            else:
                nodes = [node for node, own in self._traits.items() if getattr(own, name) is not None]
            self._arrays[name] = read_only(np.array(sorted(nodes), np.int64))
        return self._arrays[name]

    def column(self, name: str, field: str = "") -> Array:
        """Returns a trait's value, or one field of it, for each node of `having(name)`."""
        if (key := f"{name}.{field}") not in self._arrays:
            values = [getattr(self._traits[node], name) for node in self.having(name).tolist()]
            self._arrays[key] = read_only(np.array([getattr(each, field) for each in values] if field else values))
        return self._arrays[key]
