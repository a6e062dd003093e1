"""Which entries of a glTF refer to which. It works on plain JSON, and passes over anything of the wrong shape."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

# For each top-level list: where its entries hold indices, and into which list. A * stands for every element or member,
# and ** for everything at any depth.
_PATHS = {
    "scenes": {"nodes/*": "nodes"},
    "nodes": {"mesh": "meshes", "extensions/EXT_mesh_gpu_instancing/attributes/*": "accessors"},
    "skins": {"inverseBindMatrices": "accessors"},
    "animations": {"samplers/*/input": "accessors", "samplers/*/output": "accessors"},
    "meshes": {
        "primitives/*/material": "materials",
        "primitives/*/extensions/KHR_materials_variants/mappings/*/material": "materials",
        "primitives/*/attributes/*": "accessors",
        "primitives/*/indices": "accessors",
        "primitives/*/targets/*/*": "accessors",
        "primitives/*/extensions/KHR_draco_mesh_compression/bufferView": "bufferViews",
    },
    "materials": {
        "*/index": "textures",
        "pbrMetallicRoughness/*/index": "textures",
        "extensions/**/index": "textures",
    },
    "textures": {"source": "images", "extensions/*/source": "images"},
    "images": {"bufferView": "bufferViews"},
    "accessors": {"bufferView": "bufferViews", "sparse/*/bufferView": "bufferViews"},
    "bufferViews": {"buffer": "buffers", "extensions/*/buffer": "buffers"},
}
# No list refers to one before it.
KINDS = tuple(_PATHS)

# Indices, by the name of their list.
Indices = defaultdict[str, set[int]]
# Gives the entries of a top-level list.
Entries = Callable[[str], list[Any]]


def values_at(entries: list[Any], path: str) -> list[Any]:
    for step in path.split("/"):
        if step == "*":
            entries = [each for entry in entries for each in _members(entry)]
        elif step == "**":
            entries = list(entries)
            for entry in entries:  # The list grows as it is read.
                entries.extend(_members(entry))
        else:
            entries = [entry[step] for entry in entries if isinstance(entry, dict) and step in entry]
    return entries


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return (each for key, each in value.items() if key != "extras")
    return value if isinstance(value, list) else ()


def _as_indices(values: list[Any]) -> set[int]:
    """Exporters also write 3.0 and "3"."""
    indices = {value for value in values if type(value) is int}
    for value in (value for value in values if type(value) is not int):
        with suppress(TypeError, ValueError, OverflowError):
            indices.add(int(value))
    return {index for index in indices if index >= 0}


def referred_to(kind: str, entries: list[Any], into: Indices, only: Collection[str] | None = None) -> Indices:
    """Adds what these entries of a list refer to directly: in every other list, or `only` in some."""
    for path, other in _PATHS[kind].items():
        if only is None or other in only:
            into[other].update(_as_indices(values_at(entries, path)))
    return into


def referring_kinds(kind: str) -> list[str]:
    return [other for other, paths in _PATHS.items() if kind in paths.values()]


def used_uris(entries_of: Entries) -> set[str]:
    """The images that the materials of objects in a scene use, and the buffers that any node or animation uses."""
    nodes = entries_of("nodes")
    in_scenes = referred_to("scenes", entries_of("scenes"), defaultdict(set))["nodes"]
    waiting = list(in_scenes)
    while waiting:
        below = _as_indices(values_at(_picked(nodes, waiting), "children/*")) - in_scenes
        in_scenes |= below
        waiting = list(below)
    every = {kind: set(range(len(entries_of(kind)))) for kind in ("nodes", "skins", "animations")}
    shown = reached_from(entries_of, {"nodes": in_scenes if entries_of("scenes") else every["nodes"]})
    files = _picked(entries_of("images"), shown["images"])
    files += _picked(entries_of("buffers"), reached_from(entries_of, every)["buffers"])
    return {uri for uri in values_at(files, "uri") if isinstance(uri, str)}


def reached_from(entries_of: Entries, start: dict[str, set[int]], until: str | None = None) -> Indices:
    """All that these entries refer to, directly or not. Only the lists up to `until` are filled."""
    reached: Indices = defaultdict(set, {kind: set(own) for kind, own in start.items()})
    wanted = KINDS[: KINDS.index(until) + 1] if until else None
    for kind in wanted[:-1] if wanted else KINDS:
        if reached[kind]:
            referred_to(kind, _picked(entries_of(kind), reached[kind]), reached, wanted)
    return reached


def _picked(entries: list[Any], indices: Iterable[int]) -> list[Any]:
    return [entries[index] for index in indices if index < len(entries)]


def is_index(value: Any, entries: Any) -> bool:
    return isinstance(entries, list) and isinstance(value, int | float) and 0 <= value < len(entries)


def broken_reference(entries_of: Entries) -> str | None:
    """The first place that should hold an index, and holds something else."""
    for kind, paths in _PATHS.items():
        for path, other in paths.items():
            targets = entries_of(other)
            for at, entry in enumerate(entries_of(kind)):
                for value in values_at([entry], path):
                    if not is_index(value, targets):
                        return (
                            f"{kind}[{at}]: {path.replace('/', '.')} is {value!r:.40}, which is not one of the {other}"
                        )
    return None
