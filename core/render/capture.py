"""Captures every fragment that some draws make, with its colour, its depth and its draw.

A first pass counts each pixel's fragments, which gives every fragment a place in one array. The array is then filled
a band of rows at a time, by `fragment_buffer.py` where the driver can, and otherwise by `layer_peeling.py`.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, run_starts, starts_of
from okeditor.core.frame.fragments import COVERAGE_SHIFT, MAX_LAYERS, FragmentLists, Fragments, PassFragments, Rect
from okeditor.core.frame.frame import Frame, Pass
from okeditor.core.frame.frustum import screen_boxes
from okeditor.core.frame.pipeline_state import NO_BLEND
from okeditor.core.render.backend import GlBackend, draw_ids
from okeditor.core.render.counting import count_fragments, draw_and_count
from okeditor.core.render.gl import gl
from okeditor.core.render.layer_peeling import LayerPeeling
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.target import Target

# A band can have half as many again. They take 16 bytes each, and OpenGL promises storage buffers of 128 MB.
BAND_FRAGMENTS = 4_000_000
# Peeling keeps no copy on the GPU, and makes more calls for each band, so its bands are this many times as large.
PEELED_BANDS = 3
# Lists are handed on in pieces of about this size, which numpy works on in the processor's cache.
PIECE_FRAGMENTS = 60_000
# Alpha below this rounds to no change at all.
INVISIBLE_ALPHA = 0.5 / 255


class Capture(NamedTuple):
    """These become the fields of a PassFragments."""

    lists: Iterator[FragmentLists]
    counts: Array
    too_deep: int


def capture_frame(
    backend: GlBackend,
    frame: Frame,
    checkpoint: Checkpoint = never_cancelled,
    rect: Rect | None = None,
    every_fragment: bool = False,
) -> Fragments:
    """Renders a frame as its passes are read, and captures the pixels that another order could change.

    With `every_fragment`, it also captures those with just one depth-sorted fragment, and keeps invisible fragments.
    """
    rect = rect or Rect(0, 0, *frame.view.size)
    return Fragments(rect, _captured_passes(backend, frame, checkpoint, rect, every_fragment))


def _captured_passes(
    backend: GlBackend, frame: Frame, checkpoint: Checkpoint, rect: Rect, every_fragment: bool
) -> Iterator[PassFragments]:
    fewest = 1 if every_fragment else 2  # A pixel gets lists once a depth-sorted pass has given it this many fragments.
    target = backend.targets.get("compare", frame.view.size)
    overlapping = np.zeros((rect.height, rect.width), bool)  # The pixels that have had that many so far.
    image = None
    with target.scissored(rect):
        backend.clear(frame, target)
    for render_pass, group in frame.pass_groups(alike_in_capture):
        draws = frame.with_backdrop(group)
        if not render_pass.depth_sorted and not overlapping.any():
            with target.scissored(rect):
                target.bind()
                backend.draw(draws)
            image = None
            continue
        can_matter = draws.state_mask(lambda each: each.depth_write or not each.blend.vanishes_at_zero_alpha)
        # In linear light, even the faintest fragment shows on black.
        keeps_faint = every_fragment or can_matter.any() or render_pass.blend_space == "linear"
        overrides = DrawOverrides(min_alpha=0 if keeps_faint else INVISIBLE_ALPHA)
        elsewhere = fewest if render_pass.depth_sorted else MAX_LAYERS + 2
        least = np.where(overlapping, 1, elsewhere) if overlapping.any() else fewest
        # The lists are captured after the pass is drawn, so they need a copy of the depth from before it.
        tested_against = backend.targets.get("capture", frame.view.size)
        with target.scissored(rect):
            tested_against.copy_from(target.framebuffer, color=False)
        before = target.read_color(rect) if image is None else image
        counts = draw_and_count(backend, draws, target, overrides, rect)
        captured = capture(backend, frame, group, tested_against, overrides, rect, least, checkpoint, counts)
        if render_pass.depth_sorted:
            overlapping |= captured.counts >= fewest
        yield PassFragments(render_pass, before, image := target.read_color(rect), *captured)
    if image is None:
        image = target.read_color(rect)
        yield PassFragments(Pass("finished"), image, image, (), overlapping, 0)


def alike_in_capture(render_pass: Pass) -> object:
    """Adjacent passes with equal keys are captured together. Only depth-sorted ones share a key."""
    return render_pass.depth_sorted or render_pass.name, render_pass.blend_space, render_pass.camera


def capture(
    backend: GlBackend,
    frame: Frame,
    indices: Array,
    target: Target,
    overrides: DrawOverrides,
    rect: Rect,
    least: Array | int,
    checkpoint: Checkpoint,
    counts: Array | None = None,
) -> Capture:
    """Captures the draws with these indices, in each pixel of `rect` that gets at least `least` fragments from them.

    They must share a camera. They are tested against the target's depth, and change neither it nor the colours.
    """
    draws, overrides = frame.only(indices), replace(overrides, blend=NO_BLEND, depth_write=False)
    if counts is None:
        counts = count_fragments(backend, draws, target, overrides, rect)
    wanted = counts * (counts >= least)
    too_deep = wanted > MAX_LAYERS
    wanted[too_deep] = 0
    lists = _lists(backend, draws, indices, target, overrides, rect, wanted.astype(np.uint16), checkpoint)
    return Capture(lists, counts, int(np.count_nonzero(too_deep)))


def _lists(
    backend: GlBackend,
    draws: Frame,
    indices: Array,
    target: Target,
    overrides: DrawOverrides,
    rect: Rect,
    wanted: Array,
    checkpoint: Checkpoint,
) -> Iterator[FragmentLists]:
    """`wanted` has the length of each pixel's list, or 0. `indices` has the index of each draw in the whole frame."""
    if not wanted.any():
        return
    camera = draws.passes[draws.pass_index[0]].camera or draws.camera
    boxes = screen_boxes(draws.queue, draws.rows, camera.view)
    # A faulty driver may return any id. Its capture then fails to reproduce the frame, and is reported as that.
    index_of_id = indices.astype(np.int32).take(_index_of_id(draws), mode="clip")
    for band in _bands(wanted, rect, BAND_FRAGMENTS * (1 if backend.fragment_buffer else PEELED_BANDS)):
        checkpoint()
        # `packed` has the lists end to end, from the shortest to the longest: layer k of a pixel is at first + k.
        counts = np.ascontiguousarray(wanted[band.within(rect)])
        pixels = np.flatnonzero(counts)
        pixels = pixels[np.argsort(counts.ravel()[pixels], kind="stable")]
        lengths, first = counts.ravel()[pixels], np.zeros(counts.shape, np.uint32)
        first.ravel()[pixels] = starts = starts_of(lengths)

        near = band.touches(boxes)
        own, order = draws.only(near), None
        if backend.fragment_buffer:
            with target.scissored(band), backend.fragment_buffer.filling(target, draws, band, first, counts):
                backend.draw(own, replace(overrides, output="APPEND"))
            packed, order = backend.fragment_buffer.read()
        else:
            peeling = LayerPeeling(backend, target, overrides, band, first, counts, checkpoint)
            packed = peeling.capture(own, boxes[near])

        y, x = np.divmod(pixels, band.width)
        pixels = (y + band.y) * target.size[0] + x + band.x
        pieces = run_starts(lengths, starts // PIECE_FRAGMENTS).tolist()
        for at, end in zip(pieces, [*pieces[1:], len(pixels)], strict=True):
            shape = end - at, int(lengths[at])
            span = slice(starts[at], starts[at] + shape[0] * shape[1])
            words = packed[span].reshape(*shape, 4)
            lists = FragmentLists(pixels[at:end], _look_up(index_of_id, words), words)
            yield lists if order is None else in_draw_order(lists, order[span].reshape(shape))


def _bands(wanted: Array, rect: Rect, size: int) -> Iterator[Rect]:
    """Covers the wanted pixels with rectangles of about `size` fragments. Only a very deep row is cut."""
    by_row = wanted.sum(1, dtype=np.int64) + rect.width // 4  # Every pixel of a band takes four bytes.
    is_deep = by_row > size / 2
    tops = run_starts(starts_of(by_row) // size, np.cumsum(is_deep) * 2 - is_deep).tolist()
    for top, bottom in zip(tops, [*tops[1:], rect.height], strict=True):
        lefts = run_starts(starts_of(wanted[top]) // size).tolist() if is_deep[top] else [0]
        for left, right in zip(lefts, [*lefts[1:], rect.width], strict=True):
            if (mask := wanted[top:bottom, left:right] > 0).any():
                yield Rect.around(mask, Rect(rect.x + left, rect.y + top, right - left, bottom - top))


def in_draw_order(lists: FragmentLists, face: Array) -> FragmentLists:
    """A GPU shades triangles in any order, and only blends them in order. `face` numbers those of each draw."""
    key = lists.draw.astype(np.int64) << 32
    key |= face
    if not np.any(key[:, 1:] < key[:, :-1]):
        return lists
    chosen = np.arange(len(key))[:, None], np.argsort(key, axis=1, kind="stable")
    return FragmentLists(lists.pixel, lists.draw[chosen], lists.packed[chosen])


def last_fragments(backend: GlBackend, frame: Frame, rect: Rect, overrides: DrawOverrides) -> Array:
    """Returns the last fragment that passes in each pixel of `rect`, packed. The output must be CAPTURE."""
    target = backend.targets.get("probe", frame.view.size)
    with target.scissored(rect):
        target.clear()
        target.bind_extra(gl.GL_RGBA32UI)
        gl.glClearBufferuiv(gl.GL_COLOR, 0, np.zeros(4, np.uint32))
        backend.draw(frame, overrides)
    return target.read_capture(rect)


def draws_in(frame: Frame, packed: Array) -> Array:
    """Returns the index of the draw that wrote each packed texel, or -1."""
    return _look_up(_index_of_id(frame), packed)


def _index_of_id(frame: Frame) -> Array:
    """The shader writes a draw's id plus 1."""
    ids = draw_ids(frame) + 1
    index_of_id = np.full(ids.max(initial=0) + 2, -1, np.int32)
    index_of_id[ids] = np.arange(len(frame))
    return index_of_id


def _look_up(by_id: Array, packed: Array) -> Array:
    values: Array = by_id.take(packed[..., 2] & (2**COVERAGE_SHIFT - 1), mode="clip")
    return values


def pixels_written(backend: GlBackend, frame: Frame, start: int, stop: int) -> list[int]:
    """Counts the fragments of each of these draws that pass the depth test when its turn comes."""
    overrides, chosen = DrawOverrides("FLAT"), frame.only(slice(start, stop))
    backend.render(frame.only(slice(start)), backend.targets.get("probe", frame.view.size), overrides)
    if not len(chosen):
        return []
    deque(backend.upload(frame.queue), maxlen=0)  # Mipmaps may be drawn, and no query must count them.
    queries = np.atleast_1d(gl.glGenQueries(len(chosen))).tolist()
    steps = backend.draw_stepwise(chosen, overrides, call_per_draw=True)
    for query, is_shown in zip(queries, chosen.pass_mask(lambda each: each.target == frame.target), strict=True):
        gl.glBeginQuery(gl.GL_SAMPLES_PASSED, query)
        if is_shown:
            next(steps)
        gl.glEndQuery(gl.GL_SAMPLES_PASSED)
    next(steps, None)
    written = [int(gl.glGetQueryObjectuiv(query, gl.GL_QUERY_RESULT)) for query in queries]
    gl.glDeleteQueries(len(queries), queries)
    return written
