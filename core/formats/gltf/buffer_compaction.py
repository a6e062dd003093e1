"""Removes the bytes of unused accessors and buffer views from a glTF's buffers.

A *span* here is a JSON object with a buffer, a byteOffset and a byteLength. It is a buffer view, or the meshopt
extension of one, which says where its compressed data is.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import meshopt
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES, WIDTHS
from okeditor.core.formats.gltf.output import Output, set_member
from okeditor.core.formats.gltf.references import collect_references, spans_of
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.limits import MAX_DECODED_BYTES

_COMPONENT_BYTES = {code: np.dtype(name).itemsize for code, name in COMPONENT_TYPES.items()}
# The columns of a matrix may be padded, so these widths are the most that one can take.
_WIDTHS = WIDTHS | {"MAT2": 8, "MAT3": 12}


class _Region(NamedTuple):
    """Where some of an accessor's data lies: `number` values of `size` bytes each, from `offset` in a buffer view.

    Only `strided` values follow the view's byteStride. Sparse data is always tightly packed.
    """

    view: int
    offset: int
    number: int
    size: int
    strided: bool
    holder: Json  # The accessor, or the part of its sparse member, that has the byteOffset.


def compact_buffers(output: Output, base: SourceFile, accessors: set[int], views: set[int]) -> None:
    """Cuts unused `views` out of their buffers, and zeroes unused `accessors` that share a view with used ones.

    In a tidy output those are cut out too, where the used accessors can move up.
    """
    old_views = output.base_entries("bufferViews")
    unused_masks = _unused_bytes(output, base, old_views, accessors, views)
    used_regions = defaultdict[int, list[_Region]](list)  # By view.
    for index in range(len(output.array("accessors"))) if output.tidy and unused_masks else ():
        for region in _regions(output.entry("accessors", index)):
            used_regions[region.view].append(region)

    # 1. Sort the spans by what happens to them. Each of these is keyed by buffer.
    kept, removed = defaultdict[int, list[Json]](list), defaultdict[int, list[Json]](list)
    zeroed = defaultdict[int, list[tuple[Json, Array]]](list)  # Kept spans, with a mask of the bytes to zero.
    rewritten = defaultdict[int, list[tuple[Json, bytes]]](list)  # Spans with new data.
    for index, view in enumerate(old_views):
        spans = spans_of(view)
        for span in spans:
            buffer = int(span["buffer"])
            if index in views:
                removed[buffer].append(span)
            elif index in unused_masks and span is not view:
                removed[buffer].append(dict(span))
                rewritten[buffer].append((span, _recompress(base, span, unused_masks[index])))
            elif index in unused_masks and len(spans) == 1 and used_regions[index]:
                removed[buffer].append(dict(span))
                rewritten[buffer].append((span, _close_gaps(base, index, unused_masks[index], used_regions[index])))
            else:
                kept[buffer].append(span)
                if index in unused_masks:
                    zeroed[buffer].append((span, unused_masks[index]))
        if index in views:
            output.array("bufferViews")[index] = {"buffer": spans[-1]["buffer"], "byteLength": 1}

    # 2. Rewrite each buffer that changes: zero, cut, and then append the rewritten spans.
    for buffer in {*removed, *zeroed}:
        with suppress(LoadError):  # Some buffers have no data, such as meshopt's fallback.
            data = np.frombuffer(base.buffers.buffer(buffer, "buffers"), np.uint8).copy()
            _zero(data, zeroed[buffer], kept[buffer])
            contents = _cut(data, removed[buffer], kept[buffer])
            for span, encoded in rewritten[buffer]:
                contents += bytes(-len(contents) % 4)
                span.update(byteOffset=len(contents), byteLength=len(encoded))
                contents += encoded
            output.buffers[buffer] = bytes(contents or bytes(4))
            output.entry("buffers", buffer)["byteLength"] = len(output.buffers[buffer])


def _regions(accessor: Json) -> Iterator[_Region]:
    def of(holder: Json, number: int, size: int, strided: bool) -> _Region:
        return _Region(int(holder["bufferView"]), int(holder.get("byteOffset", 0)), int(number), size, strided, holder)

    size = _COMPONENT_BYTES.get(accessor["componentType"], 4) * _WIDTHS.get(accessor["type"], 16)
    if accessor.get("bufferView") is not None:
        yield of(accessor, accessor["count"], size, True)
    if sparse := accessor.get("sparse"):
        index_size = _COMPONENT_BYTES.get(sparse["indices"].get("componentType"), 4)
        yield of(sparse["indices"], sparse["count"], index_size, False)
        yield of(sparse["values"], sparse["count"], size, False)


def _unused_bytes(
    output: Output, base: SourceFile, views: list[Json], accessors: set[int], removed_views: set[int]
) -> dict[int, Array]:
    """Returns a mask, (byteLength,), of the bytes that only unused accessors cover, for each view that stays."""
    whole = defaultdict[str, set[int]](set)  # An image or Draco data needs the whole of its view.
    for kind in ("images", "meshes"):
        collect_references(kind, output.read_only_entries(kind), whole, only=["bufferViews"])
    unused = [each for index in accessors for each in _regions(base.entry("accessors", index))]
    shared = {each.view for each in unused if each.view < len(views)} - removed_views - whole["bufferViews"]
    masks = {view: np.zeros(min(int(views[view]["byteLength"]), MAX_DECODED_BYTES), bool) for view in shared}
    used = (
        each for accessor in (output.read_only_entries("accessors") if masks else ()) for each in _regions(accessor)
    )
    # Accessors may overlap, so the bytes of the unused ones are marked first, and those of the used ones then cleared.
    for regions, is_unused in ((unused, True), (used, False)):
        for view, offset, number, size, strided, _ in regions:
            if view in masks:
                stride = int(views[view].get("byteStride") or size) if strided else size
                if stride == size:
                    masks[view][offset : offset + number * size] = is_unused
                else:  # The values are interleaved with others, so one slice takes the same byte of each.
                    for byte in range(size):
                        masks[view][offset + byte : offset + number * stride : stride] = is_unused
    return {view: mask for view, mask in masks.items() if mask.any()}


def _close_gaps(base: SourceFile, view: int, mask: Array, used: list[_Region]) -> bytes:
    """Returns a view's data without the rows that no used region reaches, and gives the regions their new offsets.

    A row is as long as the view's stride, so that interleaved values keep their places within one.
    """
    stride = int(base.entry("bufferViews", view).get("byteStride") or 0)
    row_size = math.lcm(stride or 4, 4)
    data = np.where(mask, np.uint8(0), np.frombuffer(base.buffers.view(view, "bufferViews"), np.uint8))
    is_kept = np.zeros(len(data) // row_size + 1, bool)  # (rows,)
    for region in used:
        step = stride if region.strided and stride else region.size
        last_byte = region.offset + (region.number - 1) * step + region.size - 1
        is_kept[region.offset // row_size : last_byte // row_size + 1] = True
    cut_before = np.cumsum(~is_kept) * row_size  # (rows,): the bytes that are cut up to each row.
    for region in used:
        row = min(region.offset // row_size, len(is_kept) - 1)
        set_member(region.holder, "byteOffset", region.offset - int(cut_before[row]), 0)
    return bytes(data[np.repeat(is_kept, row_size)[: len(data)]])


def _recompress(base: SourceFile, span: Json, mask: Array) -> bytes:
    """Decodes meshopt data, zeroes the masked bytes and encodes it again.

    Its filter is not applied, so the other bytes stay exactly as they are.
    """
    start, mode = int(span.get("byteOffset", 0)), span["mode"]
    data = bytes(base.buffers.buffer(int(span["buffer"]), "buffers")[start : start + int(span["byteLength"])])
    try:
        rows = meshopt.decode_gltf_buffer(data, int(span["count"]), int(span["byteStride"]), mode).copy()
        flat = rows.reshape(-1).view(np.uint8)
        flat[: len(mask)][mask[: len(flat)]] = 0
        return bytes(meshopt.encode_gltf_buffer(rows, mode, version=data[0] & 15))
    except (ValueError, RuntimeError, KeyError) as error:
        raise LoadError(f"its meshopt data is damaged ({error})") from None


def _bounds(spans: list[Json], length: int) -> tuple[Array, Array]:
    """Returns the byte offsets at which the spans start and end, each (spans,), clipped to a buffer of this length."""
    starts = np.array([min(int(each.get("byteOffset", 0)), length) for each in spans], np.int64)
    sizes = np.array([min(int(each["byteLength"]), length) for each in spans], np.int64)
    return starts, np.minimum(starts + sizes, length)


def _mask_of(spans: list[Json], length: int) -> Array:
    """Returns a mask, (length,), of the bytes that any of the spans covers."""
    mask = np.zeros(length, bool)
    for start, end in zip(*(each.tolist() for each in _bounds(spans, length)), strict=True):
        mask[start:end] = True
    return mask


def _zero(data: Array, masked: list[tuple[Json, Array]], kept: list[Json]) -> None:
    """Zeroes the masked bytes of some views in a buffer. Views may overlap, and a byte that any of them needs stays."""
    if not masked:
        return
    masked_ids = {id(span) for span, _ in masked}
    needed, unused = (
        _mask_of([span for span in kept if id(span) not in masked_ids], len(data)),
        np.zeros(len(data), bool),
    )
    for span, mask in masked:
        start = int(span.get("byteOffset", 0))
        mask = mask[: max(len(data) - start, 0)]
        unused[start : start + len(mask)] |= mask
        needed[start : start + len(mask)] |= ~mask
    data[unused & ~needed] = 0


def _cut(data: Array, removed: list[Json], kept: list[Json]) -> bytearray:
    """Returns the buffer without the bytes of the removed spans, and gives the kept spans their new offsets.

    Only whole words of four bytes are cut, so that every view keeps its alignment. The odd bytes are zeroed.
    """
    unused = _mask_of(removed, len(data)) & ~_mask_of(kept, len(data))  # (bytes,)
    data[unused] = 0
    word_bytes = len(data) // 4 * 4
    is_cut = unused[:word_bytes].view(np.uint32) == 0x01010101  # (words,): all four of its flags are set.

    # Find the runs of cut words, as byte offsets. `cut_before` (runs + 1,) has the total length of the first N runs.
    run_starts, run_ends = (np.flatnonzero(np.diff(is_cut, prepend=False, append=False)) * 4).reshape(-1, 2).T
    cut_before = np.append(0, np.cumsum(run_ends - run_starts))

    # A span moves back by the length of all the runs that start before it.
    starts, _ = _bounds(kept, len(data))
    shifts = cut_before[np.searchsorted(run_starts, starts)]
    for span, start, shift in zip(kept, starts.tolist(), shifts.tolist(), strict=True):
        if shift:
            set_member(span, "byteOffset", max(start - shift, 0), 0)
    return bytearray(data[:word_bytes].view(np.uint32)[~is_cut].tobytes() + data[word_bytes:].tobytes())
