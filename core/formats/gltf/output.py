"""A glTF file being written. What is not asked for by name passes through as the bytes that it was."""

from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.formats.gltf.buffers import COMPONENTS, WIDTHS
from okeditor.core.formats.gltf.source import Json, Source, decode, encode

VERTICES, INDICES = 34962, 34963

_CODES = {np.dtype(name): code for code, name in COMPONENTS.items()}
_TYPES = {width: name for name, width in WIDTHS.items()}


def put(entry: Json, key: str, value: Any, default: Any = None) -> None:
    """Sets a member, or leaves it out where glTF's default says the same."""
    if value == default or value is None:
        entry.pop(key, None)
    else:
        entry[key] = value


def inner(entry: Json, *keys: str) -> Json:
    for key in keys:
        entry = entry.setdefault(key, {})
    return entry


def put_extension(entry: Json, name: str, value: Json | None) -> None:
    extensions = entry.get("extensions") or {}
    put(extensions, name, value)
    put(entry, "extensions", extensions, {})


class Output:
    """Entries are only ever added to an array, since unknown extensions may hold indices into it."""

    def __init__(self, base: Source | None) -> None:
        self.base = base
        self.members: Json = dict(base.members) if base else {"asset": {"version": "2.0", "generator": "okeditor"}}
        self.binary = bytearray()
        self.new_views: list[Json] = []
        self.notes: list[str] = []
        # New contents for buffers of the base, and the URIs of files that must not be copied or embedded.
        self.buffers: dict[int, bytes] = {}
        self.withheld: set[str] = set()
        self._plain: dict[str, list[Any]] = {}

    def note(self, text: str) -> None:
        if (text := printable(text)) not in self.notes:
            self.notes.append(text)

    def array(self, name: str) -> list[Any]:
        if not isinstance(self.members.get(name), list):
            self.members[name] = list(self.base.array(name)) if self.base else []
        entries: list[Any] = self.members[name]
        return entries

    def entry(self, name: str, index: int) -> Json:
        """To be changed in place."""
        entries = self.array(name)
        if isinstance(entries[index], msgspec.Raw):
            entries[index] = decode(entries[index])
        entry: Json = entries[index]
        return entry

    def plain_entries(self, name: str) -> list[Any]:
        """A whole list as it is now, quickly and for reading only. What is still the base's bytes is decoded once."""
        if name not in self._plain:
            self._plain[name] = self.base.plain_entries(name) if self.base else []
        if not isinstance(entries := self.members.get(name), list):
            return self._plain[name]
        return [self._plain[name][at] if isinstance(each, msgspec.Raw) else each for at, each in enumerate(entries)]

    def append(self, name: str, entry: Any) -> int:
        self.array(name).append(entry)
        return len(self.array(name)) - 1

    def append_to_extension(self, extension: str, name: str, entry: Json) -> int:
        if isinstance(self.members.get("extensions"), msgspec.Raw):
            self.members["extensions"] = decode(self.members["extensions"])
        self.uses(extension)
        entries = inner(self.members, "extensions", extension).setdefault(name, [])
        entries.append(entry)
        return len(entries) - 1

    def uses(self, extension: str, required: bool = False) -> None:
        for name in ("extensionsUsed", "extensionsRequired")[: 1 + required]:
            if extension not in (decode(each) if isinstance(each, msgspec.Raw) else each for each in self.array(name)):
                self.append(name, extension)

    def add_view(self, data: bytes | memoryview, **members: int) -> int:
        self.binary += bytes(-len(self.binary) % 4)
        self.new_views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **members})
        self.binary += data
        return self.append("bufferViews", self.new_views[-1])

    def add_accessor(self, values: Array, target: int | None = None, bounds: bool = False, **members: Any) -> int:
        """`values` is count x width, in the number type to be stored."""
        rows = np.ascontiguousarray(values).view(np.uint8)
        view: dict[str, int] = {} if target is None else {"target": target}
        if target == VERTICES and rows.shape[1] % 4:
            rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
            view["byteStride"] = rows.shape[1]
        accessor = members | {
            "bufferView": self.add_view(rows.tobytes(), **view),
            "componentType": _CODES[values.dtype],
            "count": len(values),
            "type": _TYPES[values.shape[1]],
        }
        if bounds:
            accessor |= {"min": values.min(0).tolist(), "max": values.max(0).tolist()}
        return self.append("accessors", accessor)

    def add_indices(self, indices: Array) -> int:
        return self.add_accessor(indices.astype("<u2" if indices.max() < 0xFFFF else "<u4")[:, None], INDICES)

    def json(self) -> bytes:
        """Empty arrays are left out, as glTF demands."""
        return encode({name: value for name, value in self.members.items() if not isinstance(value, list) or value})
