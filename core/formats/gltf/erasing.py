"""Takes the bytes of unused accessors and buffer views out of a glTF's buffers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import meshopt
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.buffers import COMPONENTS, WIDTHS
from okeditor.core.formats.gltf.output import Output, put
from okeditor.core.formats.gltf.references import referred_to
from okeditor.core.formats.gltf.schema import MESHOPT_EXTENSIONS
from okeditor.core.formats.gltf.source import Json, Source
from okeditor.core.formats.limits import MAX_DECODED_BYTES

_COMPONENT_BYTES = {code: np.dtype(name).itemsize for code, name in COMPONENTS.items()}
# A matrix pads its columns, so its size is taken to be the most that it can be.
_WIDTHS = WIDTHS | {"MAT2": 8, "MAT3": 12}


class _Elements(NamedTuple):
    """`number` values of `size` bytes each, from `offset` in a view. Only `strided` ones follow its byteStride."""

    view: int
    offset: int
    number: int
    size: int
    strided: bool


def erase(output: Output, base: Source, accessors: set[int], views: set[int]) -> None:
    """An unused view is cut out of its buffer. Where accessors share a view, the unused ones are set to zero."""
    old_views = [output.entry("bufferViews", index) for index in range(len(base.array("bufferViews")))]
    secret = _unused_bytes(output, base, old_views, accessors, views)
    # For each buffer, the spans that stay and those that go. A span is a view, or the compressed data of one.
    staying, going = defaultdict[int, list[Json]](list), defaultdict[int, list[Json]](list)
    # Also for each buffer: spans with a mask of the bytes to zero, and compressed spans with their new data.
    zeroed = defaultdict[int, list[tuple[Json, Array]]](list)
    appended = defaultdict[int, list[tuple[Json, bytes]]](list)
    for index, view in enumerate(old_views):
        packed = next((each for name, each in view.get("extensions", {}).items() if name in MESHOPT_EXTENSIONS), None)
        spans: list[Json] = [view, packed] if packed else [view]
        for span in spans:
            buffer = int(span["buffer"])
            if index in views:
                going[buffer].append(span)
            elif index in secret and span is packed:
                going[buffer].append(dict(span))
                appended[buffer].append((span, _packed_again(base, span, secret[index])))
            else:
                staying[buffer].append(span)
                zeroed[buffer] += [(span, secret[index])] if index in secret else []
        if index in views:
            output.array("bufferViews")[index] = {"buffer": (packed or view)["buffer"], "byteLength": 1}
    for buffer in {*going, *(buffer for buffer, own in zeroed.items() if own)}:
        with suppress(LoadError):  # Such as meshopt's fallback buffer, which has no data.
            data = np.frombuffer(base.buffers.buffer(buffer, "buffers"), np.uint8).copy()
            _zero(data, zeroed[buffer], staying[buffer])
            contents = _cut(data, going[buffer], staying[buffer])
            for span, encoded in appended[buffer]:
                contents += bytes(-len(contents) % 4)
                span.update(byteOffset=len(contents), byteLength=len(encoded))
                contents += encoded
            output.buffers[buffer] = bytes(contents or bytes(4))
            output.entry("buffers", buffer)["byteLength"] = len(output.buffers[buffer])


def _elements(accessor: Json) -> Iterator[_Elements]:
    def of(holder: Json, number: int, size: int, strided: bool) -> _Elements:
        return _Elements(int(holder["bufferView"]), int(holder.get("byteOffset", 0)), int(number), size, strided)

    size = _COMPONENT_BYTES.get(accessor["componentType"], 4) * _WIDTHS.get(accessor["type"], 16)
    if accessor.get("bufferView") is not None:
        yield of(accessor, accessor["count"], size, True)
    if sparse := accessor.get("sparse"):
        index_size = _COMPONENT_BYTES.get(sparse["indices"].get("componentType"), 4)
        yield of(sparse["indices"], sparse["count"], index_size, False)
        yield of(sparse["values"], sparse["count"], size, False)


def _unused_bytes(
    output: Output, base: Source, views: list[Json], accessors: set[int], gone: set[int]
) -> dict[int, Array]:
    """For each view that stays and holds unused accessors, a mask of the bytes that only those use."""
    whole = defaultdict[str, set[int]](set)  # Images and Draco data fill their views.
    for kind in ("images", "meshes"):
        referred_to(kind, output.plain_entries(kind), whole, only=["bufferViews"])
    unused = [each for index in accessors for each in _elements(base.entry("accessors", index))]
    shared = {each.view for each in unused if each.view < len(views)} - gone - whole["bufferViews"]
    masks = {view: np.zeros(min(int(views[view]["byteLength"]), MAX_DECODED_BYTES), bool) for view in shared}
    used = (each for accessor in (output.plain_entries("accessors") if masks else ()) for each in _elements(accessor))
    for elements, value in ((unused, True), (used, False)):
        for view, offset, number, size, strided in elements:
            if view in masks:
                stride = int(views[view].get("byteStride") or size) if strided else size
                if stride == size:
                    masks[view][offset : offset + number * size] = value
                for byte in range(size if stride != size else 0):
                    masks[view][offset + byte : offset + number * stride : stride] = value
    return {view: mask for view, mask in masks.items() if mask.any()}


def _packed_again(base: Source, span: Json, secret: Array) -> bytes:
    """Meshopt data with some bytes set to zero. Its filter is not applied, so the others stay exactly as they are."""
    start, mode = int(span.get("byteOffset", 0)), span["mode"]
    data = bytes(base.buffers.buffer(int(span["buffer"]), "buffers")[start : start + int(span["byteLength"])])
    try:
        rows = meshopt.decode_gltf_buffer(data, int(span["count"]), int(span["byteStride"]), mode).copy()
        flat = rows.reshape(-1).view(np.uint8)
        flat[: len(secret)][secret[: len(flat)]] = 0
        return bytes(meshopt.encode_gltf_buffer(rows, mode, version=data[0] & 15))
    except (ValueError, RuntimeError, KeyError) as error:
        raise LoadError(f"its meshopt data is damaged ({error})") from None


def _bounds(spans: list[Json], length: int) -> tuple[Array, Array]:
    """Where each span starts and ends, within a buffer of this length."""
    starts = np.array([min(int(each.get("byteOffset", 0)), length) for each in spans], np.int64)
    sizes = np.array([min(int(each["byteLength"]), length) for each in spans], np.int64)
    return starts, np.minimum(starts + sizes, length)


def _mask_of(spans: list[Json], length: int) -> Array:
    mask = np.zeros(length, bool)
    for start, end in zip(*(each.tolist() for each in _bounds(spans, length)), strict=True):
        mask[start:end] = True
    return mask


def _zero(data: Array, masked: list[tuple[Json, Array]], staying: list[Json]) -> None:
    """Sets the masked bytes of some views to zero. Views may overlap, and what any other view needs stays."""
    if not masked:
        return
    own = {id(span) for span, _ in masked}
    needed, wanted = _mask_of([span for span in staying if id(span) not in own], len(data)), np.zeros(len(data), bool)
    for span, mask in masked:
        start = int(span.get("byteOffset", 0))
        mask = mask[: max(len(data) - start, 0)]
        wanted[start : start + len(mask)] |= mask
        needed[start : start + len(mask)] |= ~mask
    data[wanted & ~needed] = 0


def _cut(data: Array, going: list[Json], staying: list[Json]) -> bytearray:
    """The buffer without the bytes of the spans that go. Those that stay get their new offsets.

    Only whole words of four bytes are cut, so that every view keeps its alignment. Odd bytes are set to zero.
    """
    unused = _mask_of(going, len(data)) & ~_mask_of(staying, len(data))
    data[unused] = 0
    words = len(data) // 4
    is_cut = unused[: words * 4].view(np.uint32) == 0x01010101
    # Runs of cut words: a span moves back by the length of all the runs that start before it.
    edges = np.flatnonzero(np.diff(is_cut, prepend=False, append=False)) * 4
    run_starts, cut_before = edges[::2], np.append(0, np.cumsum(edges[1::2] - edges[::2]))
    starts, _ = _bounds(staying, len(data))
    for span, start, shift in zip(
        staying, starts.tolist(), cut_before[np.searchsorted(run_starts, starts)].tolist(), strict=True
    ):
        if shift:
            put(span, "byteOffset", max(start - shift, 0), 0)
    return bytearray(data[: words * 4].view(np.uint32)[~is_cut].tobytes() + data[words * 4 :].tobytes())
