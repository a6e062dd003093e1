"""Removes entries from a glTF's arrays, and updates the indices of the entries that follow them."""

import re
from bisect import bisect_left
from contextlib import suppress

import msgspec

from okeditor.core.formats.gltf.animation_writer import ANIMATION_POINTER
from okeditor.core.formats.gltf.output import Output, get_extension
from okeditor.core.formats.gltf.references import ALL_PATHS, members_at, values_at
from okeditor.core.formats.gltf.schema import POINTER
from okeditor.core.formats.gltf.source import Json, decode, encode


def renumber(output: Output) -> None:
    """Removes the entries in `output.dropped`, to which nothing may refer.

    This is the last step before the JSON is written, since afterwards the indices are no longer those of the base.
    """
    dropped = {kind: sorted(indices) for kind, indices in output.dropped.items() if indices}
    if not dropped:
        return
    # An entry that is still raw bytes can refer only to entries of the base.
    moved_in_base = {kind for kind, indices in dropped.items() if indices[0] < output.base_count(kind)}
    for kind in dropped:
        output.remove(kind, output.dropped[kind])
    for kind, paths in ALL_PATHS.items():
        targets = set(dropped) if kind == "animations" else set(dropped) & set(paths.values())
        entries = output.array(kind) if targets else []
        for index, entry in enumerate(entries):
            if not isinstance(entry, msgspec.Raw) or targets & moved_in_base:
                # Edited entries may share objects, whose indices must not be shifted twice, so each is copied.
                entries[index] = _renumbered(kind, decode(encode(entry)), dropped)
    output.dropped.clear()


def _renumbered(kind: str, entry: Json, dropped: dict[str, list[int]]) -> Json:
    def shifted(other: str, index: int) -> int:
        return index - bisect_left(dropped.get(other, ()), index)

    for path, other in ALL_PATHS[kind].items():
        for holder, key in members_at(entry, path) if other in dropped else ():
            with suppress(TypeError, ValueError):  # What is no index stays as it is.
                holder[key] = shifted(other, int(holder[key]))
    for target in values_at([entry], "channels/*/target") if kind == "animations" else ():
        holder = get_extension(target, ANIMATION_POINTER)
        if named := POINTER.match(holder.get("pointer", "")):
            holder["pointer"] = f"/{named[1]}/{shifted(named[1], int(named[2]))}/{named[3]}"
    return entry


def undeclare_removed_extensions(output: Output) -> None:
    """Stops declaring the extensions that the base had entries for, and that no entry has now."""
    if (base := output.base) is None or not (declared := output.read_only_entries("extensionsUsed")):
        return
    now, removed = output.json(), []
    for name in declared:
        as_key = re.compile(re.escape(encode(name)) + rb"\s*:")
        if as_key.search(base.container.json) and not as_key.search(now):
            removed.append(name)
    for member in ("extensionsUsed", "extensionsRequired") if removed else ():
        output.members[member] = [each for each in output.read_only_entries(member) if each not in removed]
