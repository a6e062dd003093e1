"""Reads buffers, buffer views, accessors and image data, checking every read against its bounds.

A buffer is a block of bytes, from a file, a data URI or the GLB's binary chunk. A buffer view is a slice of one, which
may be compressed. An accessor reads a view as `count` values of `width` numbers each, perhaps interleaved with others.
"""

import base64
import binascii
from collections.abc import Callable, Collection
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import meshopt
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError, NotAnImage
from okeditor.core.formats.archives import resolved
from okeditor.core.formats.gltf import draco, schema
from okeditor.core.formats.gltf.schema import entry_at
from okeditor.core.formats.images import media_type
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.formats.path_resolution import IMAGE_SUFFIXES, FileRole

# The values of an accessor's componentType, and their numpy types.
BYTE, UNSIGNED_BYTE, SHORT, UNSIGNED_SHORT, INT, UNSIGNED_INT, FLOAT = range(5120, 5127)
COMPONENT_TYPES = {
    BYTE: "i1",
    UNSIGNED_BYTE: "u1",
    SHORT: "<i2",
    UNSIGNED_SHORT: "<u2",
    UNSIGNED_INT: "<u4",
    FLOAT: "<f4",
}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
# An accessor without a buffer view may have this many values, or one for each byte of the buffers if that is more.
MAX_ZEROS = 1_000_000
# This is twice the best compression ratio that meshopt can reach.
MAX_MESHOPT_RATIO = 2048

# glTF does not allow INT, but exporters use it for indices.
_DTYPES = {code: np.dtype(name) for code, name in (COMPONENT_TYPES | {INT: "<i4"}).items()}
_FLOAT = _DTYPES[FLOAT]
_TYPES_WITH_LONG_SIGNATURES = ("image/png", "image/jpeg", "image/webp", "image/ktx2")


def as_floats(values: Array, normalized: bool) -> Array:
    """Converts to 32-bit floats. `normalized` integers are scaled to the range from 0, or from -1, to 1."""
    if values.dtype == _FLOAT:
        return values
    floats = values.astype(np.float32)
    return np.maximum(floats / np.iinfo(values.dtype).max, -1) if normalized and values.dtype.kind in "iu" else floats


def file_names_of(uri: str) -> tuple[str, ...]:
    """Returns the file names that a URI may mean."""
    name = uri.removeprefix("file://")
    # Exporters often leave a % in a file name unescaped, or escape the bytes of a Windows code page.
    return tuple(dict.fromkeys((unquote(name), unquote(name, "cp1252"), name)))


class Buffers:
    """Reads the binary data of one glTF, and caches it. Every `location` says who refers to the data, for a message.

    `is_used` tells whether any object needs the file at a URI. Only then may it lie outside the model's folder.
    """

    def __init__(
        self, gltf: schema.Gltf, binary: memoryview | None, context: LoadContext, is_used: Callable[[str], bool]
    ) -> None:
        self._gltf, self._binary, self._context, self._is_used = gltf, binary, context, is_used
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self._files: dict[Path, bytes] = {}
        self._built: dict[int, Array] = {}
        self._floats: dict[int, Array] = {}
        self._draco: dict[int, tuple[dict[int, Array], Array | None]] = {}

    def locate(self, uri: str, role: FileRole) -> Path:
        path = self._context.locate(file_names_of(uri), role)
        if not self._context.is_inside(path) and not self._is_used(uri):
            raise LoadError("it is outside the model's folder, and no object uses it")
        return path

    def image(self, index: int) -> bytes:
        image, location = self._gltf.images[index], f"images[{index}]"
        if image.buffer_view is not None:
            return bytes(self.view(image.buffer_view, location))
        if image.uri is None:
            raise LoadError("it has no data")
        return self._fetch(image.uri, FileRole.IMAGE)

    def keep_side_files(self, drawn: Collection[int]) -> None:
        """Reads the side files that drawing did not need, since saving to another folder copies them too.

        `drawn` are the images that a material has asked for already.
        """
        images = [each.uri for index, each in enumerate(self._gltf.images) if index not in drawn]
        for uris, role in ((images, FileRole.IMAGE), ([each.uri for each in self._gltf.buffers], FileRole.BUFFER)):
            for uri in (each for each in dict.fromkeys(uris) if each and not each.startswith("data:")):
                try:
                    self._fetch(uri, role)
                except LoadError as error:
                    if role is FileRole.IMAGE and not isinstance(error, NotAnImage) and self._is_used(uri):
                        self._context.notice(f"A texture that is not drawn cannot be read: {error}.")
                        self._context.blocker(f"a texture cannot be read: {error}")

    def _fetch(self, uri: str, role: FileRole) -> bytes:
        """Returns the bytes at a URI.

        A file must be an image or model data. Otherwise a model could pull a private file into whatever is saved.
        """
        if uri.startswith("data:"):
            header, _, body = uri.partition(",")
            try:
                return base64.b64decode(unquote(body) + "==") if header.endswith(";base64") else unquote_to_bytes(body)
            except (binascii.Error, ValueError):
                raise LoadError("its embedded data is damaged") from None
        if uri not in self._context.side_files:
            path = resolved(self.locate(uri, role))
            data = self._files.get(path) or self._context.read(path)
            # Some signatures are only two letters, with which any text may start.
            kind, named = media_type(data), path.suffix.lower() in IMAGE_SUFFIXES
            if role is FileRole.IMAGE and not (kind in _TYPES_WITH_LONG_SIGNATURES or (kind and named)):
                raise NotAnImage("it is not an image in a known format")
            self._context.reserve(0 if path in self._files else len(data), uri)
            if not self._context.is_inside(path):
                self._context.outside_files.add(uri)
            self._files[path] = self._context.side_files[uri] = data
        return self._context.side_files[uri]

    def buffer(self, index: int, location: str) -> memoryview:
        if index not in self._buffers:
            buffer = entry_at(self._gltf.buffers, index, "buffer", location)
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
        data = self._fetch(buffer.uri, FileRole.BUFFER)
        if len(data) + 3 < buffer.byte_length:
            what = "its data" if buffer.uri.startswith("data:") else f"'{buffer.uri}'"
            raise LoadError(f"{what} is truncated: it has {len(data):,} of {buffer.byte_length:,} bytes")
        return memoryview(data)

    def view(self, index: int, location: str) -> memoryview:
        if index not in self._views:
            view = entry_at(self._gltf.buffer_views, index, "buffer view", location)
            location = f"bufferViews[{index}]"
            compressed = view.extensions and (view.extensions.ext_meshopt or view.extensions.khr_meshopt)
            self._views[index] = self._decompress(compressed, location) if compressed else self._slice(view, location)
        return self._views[index]

    def _slice(self, span: schema.BufferView | schema.Meshopt, location: str) -> memoryview:
        data = self.buffer(span.buffer, location)[span.byte_offset : span.byte_offset + span.byte_length]
        if len(data) < span.byte_length:
            raise LoadError(f"{location}: it runs past the end of buffer {span.buffer}")
        return data

    def _decompress(self, compressed: schema.Meshopt, location: str) -> memoryview:
        self._context.reserve(size := compressed.count * compressed.byte_stride, location)
        data = bytes(self._slice(compressed, location))
        if size > MAX_MESHOPT_RATIO * len(data) or not compressed.byte_stride:
            raise LoadError(f"{location}: its meshopt data is damaged (it cannot hold {compressed.count:,} values)")
        try:
            rows = meshopt.decode_gltf_buffer(
                data, compressed.count, compressed.byte_stride, compressed.mode, compressed.filter
            )
        except (ValueError, RuntimeError, KeyError) as error:
            raise LoadError(f"{location}: its meshopt data is damaged ({error})") from None
        return memoryview(rows.tobytes())

    def draco(self, view: int, location: str) -> tuple[dict[int, Array], Array | None]:
        """Decodes a Draco buffer view. Returns the attributes by their Draco ids, and the indices, all read-only."""
        if view not in self._draco:
            by_id, indices = draco.decode(bytes(self.view(view, location)), self._context, location)
            for values in (each for each in (*by_id.values(), indices) if each is not None):
                values.flags.writeable = False
            self._draco[view] = by_id, indices
        return self._draco[view]

    def accessor(self, index: int, widths: Collection[int], location: str) -> Array:
        """Returns an accessor's values, (count, width), in the file's number type. Its width must be in `widths`."""
        accessor = entry_at(self._gltf.accessors, index, "accessor", location)
        dtype, width = _DTYPES.get(accessor.component_type), WIDTHS.get(accessor.type)
        if dtype is None:
            raise LoadError(f"accessors[{index}]: componentType {accessor.component_type} is unknown")
        if width is None or width not in widths:
            raise LoadError(f"{location}: accessor {index} is {accessor.type}, which does not fit here")
        if accessor.buffer_view is not None and not accessor.sparse:
            return self._read(accessor.buffer_view, accessor.byte_offset, accessor.count, width, dtype, index)
        if index not in self._built:
            self._built[index] = self._build(accessor, width, dtype, index)
        return self._built[index]

    def _build(self, accessor: schema.Accessor, width: int, dtype: np.dtype[np.generic], index: int) -> Array:
        """Builds the values of an accessor that is sparse, or has no buffer view and so starts as zeros."""
        location = f"accessors[{index}]"
        self._context.reserve(accessor.count * width * dtype.itemsize, location)
        if accessor.buffer_view is not None:
            values = self._read(accessor.buffer_view, accessor.byte_offset, accessor.count, width, dtype, index).copy()
        elif accessor.count > MAX_ZEROS and accessor.count > sum(map(len, self._buffers.values())):
            raise LoadError(
                f"{location}: it has {accessor.count:,} values and no data, past the limit of {MAX_ZEROS:,}"
            )
        else:
            values = np.zeros((accessor.count, width), dtype)
        if sparse := accessor.sparse:
            # Overwrite the rows that `indices`, (sparse.count, 1), names with those of `patch`, (sparse.count, width).
            indices, patch = sparse.indices, sparse.values
            if indices.component_type not in (UNSIGNED_BYTE, UNSIGNED_SHORT, UNSIGNED_INT):
                raise LoadError(f"{location}.sparse: its indices must be unsigned")
            rows = self._read(
                indices.buffer_view, indices.byte_offset, sparse.count, 1, _DTYPES[indices.component_type], index
            )
            if len(rows) and rows.max() >= len(values):
                raise LoadError(f"{location}.sparse: index {rows.max()} is past the accessor's end")
            values[rows[:, 0]] = self._read(patch.buffer_view, patch.byte_offset, sparse.count, width, dtype, index)
        values.flags.writeable = False
        return values

    def floats(self, index: int, widths: Collection[int], location: str) -> Array:
        """Returns an accessor's values as 32-bit floats. The array is shared between callers, and so is read-only."""
        values = self.accessor(index, widths, location)
        if values.dtype == _FLOAT:
            return values
        if index not in self._floats:
            self._context.reserve(values.size * 4, location)
            self._floats[index] = as_floats(values, self._gltf.accessors[index].normalized)
            self._floats[index].flags.writeable = False
        return self._floats[index]

    def _read(
        self, view: int, offset: int, count: int, width: int, dtype: np.dtype[np.generic], accessor: int
    ) -> Array:
        """Returns a (count, width) array that points into a buffer view, without copying.

        Value N starts at byte `offset + N * stride`. The stride is the view's byteStride, or else the size of a value.
        """
        data = self._views[view] if view in self._views else self.view(view, f"accessors[{accessor}]")
        size = dtype.itemsize
        stride = self._gltf.buffer_views[view].byte_stride or width * size
        if stride < width * size and count > 1:
            raise LoadError(f"accessors[{accessor}]: its values are longer than the byteStride of buffer view {view}")
        if offset + (stride * (count - 1) + width * size if count else 0) > len(data):
            raise LoadError(f"accessors[{accessor}]: it runs past the end of buffer view {view}")
        return np.ndarray((count, width), dtype, data, offset, (stride, size))
