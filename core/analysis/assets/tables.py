"""The inventory as tables: their columns, search and order. The window and the command line show the same ones."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from okeditor.core.analysis.assets.records import ALPHA_CONTENTS, Asset, MeshAsset, TextureAsset
from okeditor.core.data.text import byte_size, printable


class Column(NamedTuple):
    """`value` is what it sorts by. `width` is in characters."""

    title: str
    value: Callable[[Any], Any]
    text: Callable[[Any], str]
    width: int
    tip: str = ""
    is_number: bool = False


def _words(title: str, text: Callable[[Any], str], width: int, tip: str = "") -> Column:
    """Empty cells sort last."""
    return Column(title, lambda each: text(each).casefold() or "\U0010ffff", text, width, tip)


def _number(title: str, name: str, width: int, tip: str = "", written: Callable[[int], str] = "{:,}".format) -> Column:
    value = attrgetter(name)
    return Column(title, value, lambda each: written(value(each)), width, tip, is_number=True)


def _bytes(count: int) -> str:
    return byte_size(count) if count else "-"


def note(asset: Asset) -> str:
    notes = ["unreadable"] if isinstance(asset, TextureAsset) and asset.problem else []
    notes += ["unused"] if asset.unused else []
    notes += [f"duplicate of {printable(asset.duplicate_of.name)}"] if asset.duplicate_of else []
    return ", ".join(notes)


def _pixels(texture: TextureAsset) -> str:
    return "-" if texture.problem else f"{texture.width}x{texture.height}"


def _what(asset: MeshAsset | TextureAsset) -> str:
    return "mesh" if isinstance(asset, MeshAsset) else "texture" if asset.problem else f"{_pixels(asset)} texture"


NAME = _words("Name", lambda each: printable(each.title), 32)
GPU = _number("GPU", "gpu_bytes", 8, "An estimate of the memory that it takes in an engine.", _bytes)
FILE = _number("File", "file_bytes", 7, "Its bytes as they are stored, after any compression.", _bytes)
USERS = _number("Users", "users", 6, "How many objects use it, in any scene and any material variant.")
TRIANGLES = _number("Triangles", "triangles_drawn", 9, "The triangles that are drawn with it, over all its users.")
SEE_THROUGH = _words("See-through", lambda each: ", ".join(each.see_through), 16, "How it lets what is behind it show.")
NOTE = _words("Note", note, 10, "Whether it is unused, a duplicate or unreadable.")
ALPHA = Column(
    "Alpha",
    lambda each: -ALPHA_CONTENTS.index(each.alpha),
    attrgetter("alpha"),
    6,
    "What alpha it holds, whether or not that is used. Hard is nearly all 0 or 1, and soft has many values between.",
)
_SIZE = Column("Size", lambda each: each.width * each.height, _pixels, 9, "In texels.", is_number=True)

# The keys are attributes of an Inventory.
TABLES: dict[str, tuple[Column, ...]] = {
    "heaviest": (NAME, _words("Kind", _what, 16), GPU, FILE, TRIANGLES, USERS, SEE_THROUGH, NOTE),
    "meshes": (
        NAME, GPU, FILE, TRIANGLES, _number("Each", "triangles", 7, "The triangles of one copy."),
        _number("Vertices", "vertices", 8, "Of one copy."), USERS, SEE_THROUGH, NOTE,
    ),
    "materials": (
        NAME, GPU._replace(tip="That of its textures."), FILE._replace(tip="That of its textures."),
        _number("Textures", "textures", 8), TRIANGLES, USERS, ALPHA, SEE_THROUGH, NOTE,
    ),
    "textures": (
        NAME, GPU, FILE, _SIZE, _words("Format", lambda each: printable(each.format), 6), USERS, ALPHA, SEE_THROUGH,
        _words("Used as", lambda each: printable(", ".join(each.used_as)), 11), NOTE,
    ),
}  # fmt: skip


def matching(assets: Sequence[Asset], columns: Sequence[Column], search: str) -> list[Asset]:
    """Every word must be in one of the columns that are no numbers, so "unused" and "blended" work as filters."""
    words, texts = search.casefold().split(), [each.text for each in columns if not each.is_number]

    def matches(asset: Asset) -> bool:
        row = " ".join([text(asset) for text in texts]).casefold()
        return all(word in row for word in words)

    return list(filter(matches, assets) if words else assets)
