"""From URIs, buffers and views to arrays. Every read is checked against its bounds."""

import base64
import binascii
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import DracoPy
import meshopt
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.schema import pick
from okeditor.core.formats.images import media_type
from okeditor.core.formats.reading import Reading, read_file

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf")

_DTYPES = {code: np.dtype(name) for code, name in COMPONENTS.items()}
_FLOAT = _DTYPES[5126]
_SCHEME = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)


def as_floats(values: Array, normalized: bool) -> Array:
    if values.dtype == _FLOAT:
        return values
    floats = values.astype(np.float32)
    return np.maximum(floats / np.iinfo(values.dtype).max, -1) if normalized and values.dtype.kind in "iu" else floats


class Buffers:
    def __init__(self, gltf: schema.Gltf, binary: memoryview | None, reading: Reading) -> None:
        self._gltf, self._binary, self._reading = gltf, binary, reading
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}

    def locate(self, uri: str) -> Path:
        if _SCHEME.match(uri):
            raise LoadError(f"'{uri}' is on the network, which opening a model never touches")
        with suppress(LoadError):
            return self._reading.locate(unquote(uri.removeprefix("file://")))
        with suppress(LoadError):  # Exporters often leave a % in a file name unescaped.
            return self._reading.locate(uri)
        raise LoadError(f"'{unquote(uri)}' was not found")

    def image(self, index: int) -> bytes:
        image, place = self._gltf.images[index], f"images[{index}]"
        if image.buffer_view is not None:
            return bytes(self.view(image.buffer_view, place))
        if image.uri is None:
            raise LoadError("it has no data")
        return self._fetch(image.uri, None)

    def keep_side_files(self) -> None:
        """Reads those that nothing drawn has needed, since a save to another folder takes them along."""
        images = [(each.uri, None) for each in self._gltf.images]
        for uri, length in (*images, *((each.uri, each.byte_length) for each in self._gltf.buffers)):
            if uri and not uri.startswith("data:"):
                with suppress(LoadError):
                    self._fetch(uri, length)

    def _fetch(self, uri: str, buffer_length: int | None) -> bytes:
        """Only images and model data get through, or a model could pull a private file into whatever is saved."""
        if uri.startswith("data:"):
            header, _, body = uri.partition(",")
            try:
                return base64.b64decode(unquote(body) + "==") if header.endswith(";base64") else unquote_to_bytes(body)
            except (binascii.Error, ValueError):
                raise LoadError("its embedded data is damaged") from None
        if uri not in self._reading.side_files:
            path = self.locate(uri)
            if buffer_length is not None and not self._is_model_data(path.resolve(), buffer_length):
                raise LoadError(f"'{uri}' is not model data: a buffer's file must end in .bin")
            data = read_file(path)
            if buffer_length is None and not media_type(data):
                raise LoadError("it is not an image in a known format")
            self._reading.spend(len(data), uri)
            self._reading.side_files[uri] = data
        return self._reading.side_files[uri]

    def buffer(self, index: int, place: str) -> memoryview:
        if index not in self._buffers:
            buffer = pick(self._gltf.buffers, index, "buffer", place)
            try:
                self._buffers[index] = self._load(buffer, index)
            except LoadError as error:
                raise LoadError(f"buffers[{index}]: {error}") from None
        return self._buffers[index]

    def _load(self, buffer: schema.Buffer, index: int) -> memoryview:
        if buffer.uri is None:
            if index or self._binary is None:
                raise LoadError("it has no data")
            return self._binary
        data = self._fetch(buffer.uri, buffer.byte_length)
        if len(data) + 3 < buffer.byte_length:
            what = "its data" if buffer.uri.startswith("data:") else f"'{buffer.uri}'"
            raise LoadError(f"{what} is truncated: it has {len(data):,} of {buffer.byte_length:,} bytes")
        return memoryview(data)

    def _is_model_data(self, path: Path, length: int) -> bool:
        if path.suffix.lower() in BUFFER_SUFFIXES:
            return True
        beside = path.parent == self._reading.path.resolve().parent and not path.name.startswith(".")
        return beside and path.stat().st_size == length

    def view(self, index: int, place: str) -> memoryview:
        if index not in self._views:
            view = pick(self._gltf.buffer_views, index, "buffer view", place)
            place = f"bufferViews[{index}]"
            packed = view.extensions and (view.extensions.ext_meshopt or view.extensions.khr_meshopt)
            self._views[index] = self._unpack(packed, place) if packed else self._slice(view, place)
        return self._views[index]

    def _slice(self, span: schema.BufferView | schema.Meshopt, place: str) -> memoryview:
        data = self.buffer(span.buffer, place)[span.byte_offset : span.byte_offset + span.byte_length]
        if len(data) < span.byte_length:
            raise LoadError(f"{place}: it runs past the end of buffer {span.buffer}")
        return data

    def _unpack(self, packed: schema.Meshopt, place: str) -> memoryview:
        self._reading.spend(packed.count * packed.byte_stride, place)
        data = bytes(self._slice(packed, place))
        try:
            rows = meshopt.decode_gltf_buffer(data, packed.count, packed.byte_stride, packed.mode, packed.filter)
        except (ValueError, RuntimeError, KeyError) as error:
            raise LoadError(f"{place}: its meshopt data is damaged ({error})") from None
        return memoryview(rows.tobytes())

    def draco(self, view: int, place: str) -> tuple[dict[int, Array], Array | None]:
        """The attributes by their Draco ids, and the indices."""
        data = bytes(self.view(view, place))
        try:
            decoded = DracoPy.decode(data)
        except Exception as error:  # DracoPy's errors share no base class.
            raise LoadError(f"{place}: its Draco data is damaged ({error})") from None
        faces = getattr(decoded, "faces", None)
        by_id = {attribute["unique_id"]: attribute["data"] for attribute in decoded.attributes}
        return by_id, None if faces is None else np.asarray(faces, np.uint32).ravel()

    def accessor(self, index: int, widths: Collection[int], place: str) -> Array:
        """count x width, in the file's own number type."""
        accessor = pick(self._gltf.accessors, index, "accessor", place)
        dtype, width = _DTYPES.get(accessor.component_type), WIDTHS.get(accessor.type)
        if dtype is None:
            raise LoadError(f"accessors[{index}]: componentType {accessor.component_type} is unknown")
        if width is None or width not in widths:
            raise LoadError(f"{place}: accessor {index} is {accessor.type}, which does not fit here")
        self._reading.spend(accessor.count * width * 4, place)
        if accessor.buffer_view is None:
            values = np.zeros((accessor.count, width), dtype)
        else:
            values = self._read(accessor.buffer_view, accessor.byte_offset, accessor.count, width, dtype, index)
        if sparse := accessor.sparse:
            if sparse.indices.component_type not in (5121, 5123, 5125):
                raise LoadError(f"accessors[{index}].sparse: its indices must be unsigned")
            index_type = _DTYPES[sparse.indices.component_type]
            rows = self._read(
                sparse.indices.buffer_view, sparse.indices.byte_offset, sparse.count, 1, index_type, index
            )
            if rows.max(initial=0) >= len(values):
                raise LoadError(f"accessors[{index}].sparse: index {rows.max(initial=0)} is past the accessor's end")
            values = values.copy()
            values[rows[:, 0]] = self._read(
                sparse.values.buffer_view, sparse.values.byte_offset, sparse.count, width, dtype, index
            )
        return values

    def floats(self, index: int, widths: Collection[int], place: str) -> Array:
        return as_floats(self.accessor(index, widths, place), self._gltf.accessors[index].normalized)

    def _read(self, view: int, offset: int, count: int, width: int, dtype: np.dtype[np.generic], owner: int) -> Array:
        data = self._views[view] if view in self._views else self.view(view, f"accessors[{owner}]")
        size = dtype.itemsize
        stride = self._gltf.buffer_views[view].byte_stride or width * size
        if offset + (stride * (count - 1) + width * size if count else 0) > len(data):
            raise LoadError(f"accessors[{owner}]: it runs past the end of buffer view {view}")
        return np.ndarray((count, width), dtype, data, offset, (stride, size))
