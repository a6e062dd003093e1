"""A glTF file that is being written. Whatever is not changed passes through as its original bytes."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.text import printable
from okeditor.core.formats.atomic_write import Pieces
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES, WIDTHS
from okeditor.core.formats.gltf.new_images import ImageLinker
from okeditor.core.formats.gltf.references import Indices
from okeditor.core.formats.gltf.source import Json, SourceFile, decode, encode
from okeditor.core.formats.images import media_type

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


def layout_of(values: Array) -> Json:
    """Returns the members of an accessor that describe an array of (count, width)."""
    return {"componentType": _CODES[values.dtype], "count": len(values), "type": _TYPES[values.shape[1]]}


def vertex_rows(values: Array) -> Array:
    """Returns the bytes of an attribute, (count, stride). glTF aligns each value to four bytes."""
    rows = np.ascontiguousarray(values).view(np.uint8)
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))) if rows.shape[1] % 4 else rows


def index_column(indices: Array) -> Array:
    """Returns indices as (count, 1), in 16 bits if they fit."""
    return indices.astype("<u2" if indices.max() < 0xFFFF else "<u4")[:, None]


class Output:
    """The JSON and the new binary data of a file, as changes to the file `base`, if there is one.

    An entry stays a `msgspec.Raw` until it is asked for. Entries are appended, and keep their indices while the
    file is put together. Those in `dropped` are removed at the very end. Without a `linker`, new images are embedded.
    """

    def __init__(self, base: SourceFile | None, linker: ImageLinker | None = None) -> None:
        self.base, self._linker = base, linker
        self.members: Json = dict(base.members) if base else {"asset": {"version": "2.0", "generator": "okeditor"}}
        self.binary = bytearray()
        # The buffer views, and meshopt extensions of views, that point into `binary`.
        self.new_spans: list[Json] = []
        # The new views whose data is compressed. They need a place in a buffer that stands for the decoded data.
        self.meshopt_views: list[Json] = []
        self.dropped: Indices = defaultdict(set)
        # Whether entries of the base that edits have left unused are dropped, and not just emptied.
        self.tidy = False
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
        return [self.entry(name, index) for index in range(self.base_count(name))]

    def read_only_entries(self, name: str) -> list[Any]:
        """Returns a whole array as it is now, for reading only. That is much faster than calling `entry` for each."""
        if name not in self._plain:
            self._plain[name] = self.base.read_only_entries(name) if self.base else []
        if not isinstance(entries := self.members.get(name), list):
            return self._plain[name]
        return [self._plain[name][at] if isinstance(each, msgspec.Raw) else each for at, each in enumerate(entries)]

    def kept_entries(self, name: str) -> list[Any]:
        """Returns the entries that are not dropped, for reading only."""
        entries, dropped = self.read_only_entries(name), self.dropped[name]
        return [each for at, each in enumerate(entries) if at not in dropped] if dropped else entries

    def base_count(self, name: str) -> int:
        return len(self.base.array(name)) if self.base else 0

    def remove(self, name: str, indices: Collection[int]) -> None:
        """Takes entries out of an array. What refers to the later ones must be updated by the caller."""
        self._plain[name] = [each for at, each in enumerate(self.read_only_entries(name)) if at not in indices]
        self.members[name] = [each for at, each in enumerate(self.array(name)) if at not in indices]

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

    def add_span(self, data: bytes | memoryview) -> Json:
        """Appends new data, and returns the members that say where it is."""
        self.binary += bytes(-len(self.binary) % 4)
        self.new_spans.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data
        return self.new_spans[-1]

    def add_view(self, data: bytes | memoryview, **members: int) -> int:
        view = self.add_span(data)
        view.update(members)
        return self.append("bufferViews", view)

    def add_image(self, entry: Json, name: str, data: bytes, image: Image | None = None) -> int:
        """Appends an entry of `images` with this data. If it is linked, its file is called after `name`."""
        if self._linker and media_type(data):
            entry.pop("bufferView", None)
            entry["uri"] = self._linker.link(name, data, image)
        else:
            entry.pop("uri", None)
            entry["bufferView"] = self.add_view(data)
        return self.append("images", entry | {"mimeType": media_type(data)})

    def add_accessor(self, values: Array, target: int | None = None, bounds: bool = False, **members: Any) -> int:
        """Appends an accessor with its own buffer view. `values` is (count, width), in the number type to be stored."""
        rows = vertex_rows(values) if target == ARRAY_BUFFER else values
        view: dict[str, int] = {} if target is None else {"target": target}
        if rows.nbytes != values.nbytes:
            view["byteStride"] = rows.shape[1]
        accessor = members | {"bufferView": self.add_view(rows.tobytes(), **view)} | layout_of(values)
        if bounds:
            accessor |= {"min": values.min(0).tolist(), "max": values.max(0).tolist()}
        return self.append("accessors", accessor)

    def add_indices(self, indices: Array) -> int:
        return self.add_accessor(index_column(indices), ELEMENT_ARRAY_BUFFER)

    def view_data(self, index: int) -> bytes | memoryview:
        """Returns the bytes of a buffer view of the base, or of one from `add_view`."""
        if self.base and index < self.base_count("bufferViews"):
            return self.base.buffers.view(index, "bufferViews")
        view = self.entry("bufferViews", index)
        return bytes(self.binary[view["byteOffset"] : view["byteOffset"] + view["byteLength"]])

    def values(self, index: int) -> Array:
        """Returns the values, (count, width), of an accessor of the base, or of one from `add_accessor`."""
        if self.base and index < self.base_count("accessors"):
            return self.base.buffers.accessor(index, WIDTHS.values(), f"accessors[{index}]")
        accessor = self.entry("accessors", index)
        rows = np.frombuffer(self.view_data(accessor["bufferView"]), COMPONENT_TYPES[accessor["componentType"]])
        return rows.reshape(accessor["count"], -1)[:, : WIDTHS[accessor["type"]]]

    def is_unchanged(self) -> bool:
        """Tells whether the JSON says just what that of the base does."""
        if self.base is None or self.binary:
            return False
        return bool(decode(self.json()) == decode(Output(self.base).json()))

    def json(self) -> bytes:
        return b"".join(self.json_pieces())

    def json_pieces(self) -> Pieces:
        """Encodes the JSON, without copying the members that are unchanged. glTF demands that empty arrays go."""
        pieces: Pieces = [b"{"]
        for name, value in self.members.items():
            if not isinstance(value, list) or value:
                text = memoryview(value) if isinstance(value, msgspec.Raw) else encode(value)
                pieces += [b"," if pieces[1:] else b"", encode(name), b":", text]
        return [*pieces, b"}"]
