"""Exports a scene as a C++ function that builds it in Okinawa."""

import re
from collections.abc import Sequence
from pathlib import Path

from okeditor.core.errors import SaveError
from okeditor.core.formats.atomic_write import not_saved, write_atomically
from okeditor.core.formats.checksums import unedited_export, with_checksum
from okeditor.core.formats.cpp.objects import engine_objects
from okeditor.core.formats.cpp.tables import Tables
from okeditor.core.store.store import Store

_ADD_THE_ROOTS = """\
for (size_t at = 0; at < made.size(); at++) {
  if (OBJECTS[at].parent < 0) scene->addObject(made[at]);
}"""


def function_name(path: Path) -> str:
    """Such as buildOldTown for old-town.cpp."""
    words = re.findall("[A-Za-z0-9]+", path.stem)
    return "build" + ("".join(word[0].upper() + word[1:] for word in words) or "Level")


def write_level(store: Store, roots: Sequence[int], path: Path) -> list[str]:
    """Returns notes for the user."""
    refuse_to_replace_code(path)
    tables, index_of = Tables(), dict[int, int]()
    for node, each in engine_objects(store, roots).items():
        index_of[node] = each.add_to(tables, index_of.get(each.parent, -1), each.transform)
    if not len(tables):
        raise SaveError(not_saved(path, "the scene is empty"))
    signature = f"void {function_name(path)}(OkScene *scene)"
    write_code(path, tables.source(signature, [_ADD_THE_ROOTS]))
    return [f"Add it to the game's build, and call {signature} after OkCore::initialize().", *tables.notes]


def refuse_to_replace_code(path: Path) -> None:
    if path.is_file() and unedited_export(path, b"//") is None:
        cause = "a C++ file is replaced only if okeditor wrote it and it is unchanged: choose another name"
        raise SaveError(not_saved(path, cause))


def write_code(path: Path, code: str) -> None:
    refuse_to_replace_code(path)
    write_atomically(path, with_checksum(code.encode(), b"//"))
