"""What the inventory says about one mesh, material or texture."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material

# The ways of being see-through, in the order in which they are listed.
SEE_THROUGH = ("blended", "additive", "glass", "cut-out")
# What alpha values there are: all 1, nearly all 0 or 1, or many in between.
NO_ALPHA, HARD_ALPHA, SOFT_ALPHA, UNKNOWN_ALPHA = ALPHA_CONTENTS = ("none", "hard", "soft", "unknown")


@dataclass(kw_only=True, eq=False)
class Asset:
    """`users` counts the objects of any scene that use it, under any material variant."""

    kind: ClassVar[str]
    name: str
    # What lists call it. A name that the reader made up, such as "images[3]", is followed by what it is for.
    title: str = field(repr=False)
    index: int | None  # Its place in the glTF's meshes, materials or images, if it comes from there.
    users: int
    triangles_drawn: int  # Over all its users.
    file_bytes: int
    gpu_bytes: int
    see_through: tuple[str, ...]  # Some of SEE_THROUGH.
    unused: bool
    duplicate_of: "Asset | None" = field(default=None, repr=False)  # An earlier one that is the same.
    # The node ids of its users, and the ids of their primitive instances.
    nodes: Array = field(repr=False)
    primitive_ids: Array = field(repr=False)


@dataclass(kw_only=True, eq=False)
class MeshAsset(Asset):
    """The counts and sizes are those of one copy."""

    kind: ClassVar[str] = "mesh"
    primitives: int
    triangles: int
    vertices: int


@dataclass(kw_only=True, eq=False)
class MaterialAsset(Asset):
    """Its sizes are those of its textures, which other materials may share."""

    kind: ClassVar[str] = "material"
    alpha: str  # One of ALPHA_CONTENTS, from its colour, its texture and its users' vertex colours.
    textures: int
    material: Material = field(repr=False)


@dataclass(kw_only=True, eq=False)
class TextureAsset(Asset):
    """One image, however many glTF textures sample it. If it has a `problem`, its width and height are 0."""

    kind: ClassVar[str] = "texture"
    width: int
    height: int
    format: str
    used_as: tuple[str, ...]
    materials: tuple[str, ...]  # The names of those that have it.
    alpha: str  # One of ALPHA_CONTENTS.
    clear_share: float  # Of its texels, as is `soft_share`.
    soft_share: float
    problem: str
    image: Image = field(repr=False)


def titled(name: str, purpose: str) -> str:
    return f"{name}: {purpose}" if purpose and re.fullmatch(r"(images|meshes)\[\d+\]|unnamed", name) else name


def see_through_way(material: Material) -> str:
    """Returns one of SEE_THROUGH, or "" for an opaque material."""
    if material.transmission > 0:
        return "glass"
    return {"blend": "blended", "additive": "additive", "mask": "cut-out"}.get(material.alpha_mode, "")


def see_through_ways(materials: Iterable[Material]) -> tuple[str, ...]:
    ways = set(map(see_through_way, materials))
    return tuple(each for each in SEE_THROUGH if each in ways)


T = TypeVar("T")


def alike(items: Sequence[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Returns the groups of two or more items with equal keys. A key of None equals no other."""
    groups = defaultdict[Hashable, list[T]](list)
    for item in items:
        groups[key(item)].append(item)
    return [group for value, group in groups.items() if value is not None and len(group) > 1]


def mark_duplicates(same: Sequence[Asset]) -> None:
    """Makes the first that is in use the original of the others."""
    original = min(same, key=lambda each: each.unused)
    for each in same:
        each.duplicate_of = None if each is original else original
