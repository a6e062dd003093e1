"""A glTF file that is being written. Whatever is not changed passes through as its original bytes."""

from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES, WIDTHS
from okeditor.core.formats.gltf.source import Json, SourceFile, decode, encode

# The values of a buffer view's target.
ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER = 34962, 34963

_CODES = {np.dtype(name): code for code, name in COMPONENT_TYPES.items()}
_TYPES = {width: name for name, width in WIDTHS.items()}


def set_member(entry: Json, key: str, value: Any, default: Any = None) -> None:
    """Sets a member of a JSON object, or removes it if the value is None or glTF's default."""
    if value == default or value is None:
        entry.pop(key, None)
    else:
        entry[key] = value


def get_extension(entry: Json, name: str) -> Json:
    """Returns an entry's extension, or an empty object if it has none."""
    extension: Json = entry.get("extensions", {}).get(name, {})
    return extension


def ensure_object(entry: Json, *keys: str) -> Json:
    """Returns the object that these keys lead to, and creates any that is missing on the way."""
    for key in keys:
        entry = entry.setdefault(key, {})
    return entry


def set_extension(entry: Json, name: str, value: Json | None) -> None:
    extensions = entry.get("extensions") or {}
    set_member(extensions, name, value)
    set_member(entry, "extensions", extensions, {})


class Output:
    """The JSON and the new binary data of a file, as changes to the file `base`, if there is one.

    An entry stays a `msgspec.Raw` until it is asked for. Entries are appended and never removed or reordered, since
    unknown extensions may hold indices.
    """

    def __init__(self, base: SourceFile | None) -> None:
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

    def note_left_out(self, extension: str) -> None:
        self.note(f"{extension} was left out: its references could not be followed into a new file.")

    def array(self, name: str) -> list[Any]:
        if not isinstance(self.members.get(name), list):
            self.members[name] = list(self.base.array(name)) if self.base else []
        entries: list[Any] = self.members[name]
        return entries

    def entry(self, name: str, index: int) -> Json:
        """Returns an entry, to be changed in place."""
        entries = self.array(name)
        if isinstance(entries[index], msgspec.Raw):
            entries[index] = decode(entries[index])
        entry: Json = entries[index]
        return entry

    def base_entries(self, name: str) -> list[Json]:
        """Returns the entries that came from the base, without those appended since, to be changed in place."""
        return [self.entry(name, index) for index in range(len(self.base.array(name)) if self.base else 0)]

    def read_only_entries(self, name: str) -> list[Any]:
        """Returns a whole array as it is now, for reading only. That is much faster than calling `entry` for each."""
        if name not in self._plain:
            self._plain[name] = self.base.read_only_entries(name) if self.base else []
        if not isinstance(entries := self.members.get(name), list):
            return self._plain[name]
        return [self._plain[name][at] if isinstance(each, msgspec.Raw) else each for at, each in enumerate(entries)]

    def append(self, name: str, entry: Any) -> int:
        self.array(name).append(entry)
        return len(self.array(name)) - 1

    def append_to_extension(self, extension: str, name: str, entry: Json) -> int:
        if isinstance(self.members.get("extensions"), msgspec.Raw):
            self.members["extensions"] = decode(self.members["extensions"])
        self.declare_extension(extension)
        entries = ensure_object(self.members, "extensions", extension).setdefault(name, [])
        entries.append(entry)
        return len(entries) - 1

    def declare_extension(self, extension: str, required: bool = False) -> None:
        for name in ("extensionsUsed", "extensionsRequired") if required else ("extensionsUsed",):
            if extension not in (decode(each) if isinstance(each, msgspec.Raw) else each for each in self.array(name)):
                self.append(name, extension)

    def add_view(self, data: bytes | memoryview, **members: int) -> int:
        self.binary += bytes(-len(self.binary) % 4)
        self.new_views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **members})
        self.binary += data
        return self.append("bufferViews", self.new_views[-1])

    def add_accessor(self, values: Array, target: int | None = None, bounds: bool = False, **members: Any) -> int:
        """Appends an accessor with its own buffer view. `values` is (count, width), in the number type to be stored."""
        rows = np.ascontiguousarray(values).view(np.uint8)
        view: dict[str, int] = {} if target is None else {"target": target}
        if target == ARRAY_BUFFER and rows.shape[1] % 4:  # glTF aligns each vertex attribute to four bytes.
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
        return self.add_accessor(
            indices.astype("<u2" if indices.max() < 0xFFFF else "<u4")[:, None], ELEMENT_ARRAY_BUFFER
        )

    def json(self) -> bytes:
        """Encodes the JSON. Empty arrays are left out, as glTF demands."""
        return encode({name: value for name, value in self.members.items() if not isinstance(value, list) or value})
