"""Follows the indices by which the entries of a glTF refer to each other.

It works on plain JSON, and skips anything of the wrong shape. A *kind* is the name of a top-level array.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from okeditor.core.formats.gltf.schema import MESHOPT_EXTENSIONS

# For each kind: the paths at which its entries hold indices, and the kind that those point into. A * stands for every
# element or member, and ** for everything at any depth.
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
# No kind refers to one before it.
KINDS = tuple(_PATHS)
# These paths lead to no data, or back to an earlier kind. They matter only when entries are removed.
_OTHER_PATHS = {
    "nodes": {"children/*": "nodes", "skin": "skins"},
    "skins": {"joints/*": "nodes", "skeleton": "nodes"},
    "animations": {"channels/*/target/node": "nodes"},
    "textures": {"sampler": "samplers"},
}
ALL_PATHS = {kind: paths | _OTHER_PATHS.get(kind, {}) for kind, paths in _PATHS.items()}

# Sets of indices, by kind.
Indices = defaultdict[str, set[int]]
# Returns the entries of a kind.
Entries = Callable[[str], list[Any]]


def values_at(entries: list[Any], path: str) -> list[Any]:
    """Returns all the values that a path, such as "primitives/*/material", leads to in these entries."""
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


def members_at(entry: Any, path: str) -> Iterator[tuple[Any, str | int]]:
    """Yields the object or list that holds each value at a path, with the value's key in it."""
    parent, _, last = path.rpartition("/")
    for holder in values_at([entry], parent) if parent else [entry]:
        if isinstance(holder, dict):
            yield from ((holder, key) for key in holder if key == last or (last == "*" and key != "extras"))
        elif isinstance(holder, list) and last == "*":
            yield from ((holder, at) for at in range(len(holder)))


def objects_in(root: Any) -> Iterator[dict[str, Any]]:
    """Yields every JSON object at any depth, except in extras. The caller may change one before its children come."""
    pending = [root]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
        pending += [each for each in _members(value) if isinstance(each, dict | list)]


def spans_of(view: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the objects that point into a buffer: the buffer view itself, and its meshopt extension if it has one."""
    return [view, *(each for name, each in view.get("extensions", {}).items() if name in MESHOPT_EXTENSIONS)]


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return (each for key, each in value.items() if key != "extras")
    return value if isinstance(value, list) else ()


def _as_indices(values: list[Any]) -> set[int]:
    """Returns the values that are indices. Exporters also write 3 as 3.0 or "3"."""
    indices = {value for value in values if type(value) is int}
    for value in (value for value in values if type(value) is not int):
        with suppress(TypeError, ValueError, OverflowError):
            indices.add(int(value))
    return {index for index in indices if index >= 0}


def collect_references(kind: str, entries: list[Any], into: Indices, only: Collection[str] | None = None) -> Indices:
    """Adds the indices that these entries hold to `into`, and returns that. `only` limits it to some kinds."""
    for path, other in _PATHS[kind].items():
        if only is None or other in only:
            into[other].update(_as_indices(values_at(entries, path)))
    return into


def referred_to(entries_of: Entries, kind: str) -> set[int]:
    """Returns the indices of the entries of a kind that any entry refers to."""
    found: set[int] = set()
    for other, paths in ALL_PATHS.items():
        own = [path for path, target in paths.items() if target == kind]
        entries = entries_of(other) if own else []
        for path in own:
            found |= _as_indices(values_at(entries, path))
    return found


def used_uris(entries_of: Entries) -> set[str]:
    """Returns the URIs of the images that objects in a scene use, and of the buffers that nodes or animations use."""
    nodes = entries_of("nodes")
    in_scenes = collect_references("scenes", entries_of("scenes"), defaultdict(set))["nodes"]
    pending = list(in_scenes)
    while pending:
        below = _as_indices(values_at(_picked(nodes, pending), "children/*")) - in_scenes
        in_scenes |= below
        pending = list(below)
    every = {kind: set(range(len(entries_of(kind)))) for kind in ("nodes", "skins", "animations")}
    reached = reachable_from(entries_of, {"nodes": in_scenes if entries_of("scenes") else every["nodes"]})
    files = _picked(entries_of("images"), reached["images"])
    files += _picked(entries_of("buffers"), reachable_from(entries_of, every)["buffers"])
    return {uri for uri in values_at(files, "uri") if isinstance(uri, str)}


def reachable_from(entries_of: Entries, start: dict[str, set[int]], until: str | None = None) -> Indices:
    """Returns all that the `start` entries refer to, directly or not. Only the kinds up to `until` are followed."""
    reached: Indices = defaultdict(set, {kind: set(indices) for kind, indices in start.items()})
    wanted = KINDS[: KINDS.index(until) + 1] if until else None
    for kind in wanted[:-1] if wanted else KINDS:
        if reached[kind]:
            collect_references(kind, _picked(entries_of(kind), reached[kind]), reached, wanted)
    return reached


def _picked(entries: list[Any], indices: Iterable[int]) -> list[Any]:
    return [entries[index] for index in indices if index < len(entries)]


def is_index(value: Any, entries: Any) -> bool:
    return isinstance(entries, list) and isinstance(value, int | float) and 0 <= value < len(entries)


def broken_reference(entries_of: Entries) -> str | None:
    """Describes the first member that should hold an index, and holds something else."""
    for kind, paths in _PATHS.items():
        for path, other in paths.items():
            targets = entries_of(other)
            for at, entry in enumerate(entries_of(kind)):
                for value in values_at([entry], path):
                    if not is_index(value, targets):
                        member = path.replace("/", ".")
                        return f"{kind}[{at}]: {member} is {value!r:.40}, which is not one of the {other}"
    return None
