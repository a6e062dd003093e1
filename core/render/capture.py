"""Captures every fragment that some draws make, with its colour, its depth and its draw.

The draws are repeated once for each layer. The stencil counts a pixel's fragments as they arrive, and round k lets
only the first k + 1 through, so the last one written is the k-th. Unlike depth peeling this compares no depths, and
so loses no coplanar layer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.frame.fragments import COVERAGE_SHIFT, FragmentLists, Fragments, PassFragments, Rect
from okeditor.core.frame.frame import Frame, Pass
from okeditor.core.frame.frustum import screen_boxes
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, NO_BLEND
from okeditor.core.render.backend import GlBackend, draw_ids
from okeditor.core.render.gl import gl
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.target import Target

# The stencil has 8 bits, and its last value means "or more".
MAX_LAYERS = 254
MAX_FRAGMENTS = 24_000_000
TILE = 16
# Alpha below this rounds to no change at all.
INVISIBLE_ALPHA = 0.5 / 255


class Capture(NamedTuple):
    """These become the fields of a PassFragments."""

    lists: list[FragmentLists]
    counts: Array
    too_deep: int


def capture_frame(
    backend: GlBackend, frame: Frame, checkpoint: Checkpoint = never_cancelled, rect: Rect | None = None
) -> Fragments:
    """Renders a frame, and captures the fragments of the pixels that another order could change."""
    target = backend.targets.get("compare", frame.view.size)
    rect, passes = rect or target.whole, list[PassFragments]()
    overlapping = np.zeros((rect.height, rect.width), bool)  # The pixels with several depth-sorted fragments so far.
    with target.scissored(rect):
        backend.clear(frame, target)
        image = None
        for render_pass, group in frame.pass_groups(alike_in_capture):
            draws = frame.with_backdrop(group)
            if not render_pass.depth_sorted and not overlapping.any():
                backend.draw(draws)
                image = None
                continue
            can_matter = draws.state_mask(lambda each: each.depth_write or not each.blend.vanishes_at_zero_alpha)
            # In linear light, even the faintest fragment shows on black.
            keeps_faint = can_matter.any() or render_pass.blend_space == "linear"
            overrides = DrawOverrides(min_alpha=0 if keeps_faint else INVISIBLE_ALPHA)
            least = np.where(overlapping, 1, 2 if render_pass.depth_sorted else 256) if passes else 2
            captured = capture(backend, frame, group, target, overrides, rect, least, checkpoint)
            if render_pass.depth_sorted:
                overlapping |= captured.counts > 1
            before = target.read_color(rect) if image is None else image
            target.bind()
            backend.draw(draws)
            image = target.read_color(rect)
            passes.append(PassFragments(render_pass, before, image, *captured))
        return Fragments(rect, target.read_color(rect) if image is None else image, passes)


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
) -> Capture:
    """Captures the draws with these indices, in each pixel of `rect` that gets at least `least` fragments from them.

    They must share a camera. They are tested against the target's depth, and change neither it nor the colours.
    """
    draws, overrides = frame.only(indices), replace(overrides, output="CAPTURE", blend=NO_BLEND, depth_write=False)
    all_counts = count_fragments(backend, draws, target, overrides, rect)

    # The wanted pixels, from the fewest fragments to the most, as far as the limits allow.
    pixels = np.flatnonzero(all_counts >= least)
    counts = all_counts.ravel()[pixels]
    by_count = np.argsort(counts, kind="stable")
    pixels, counts = pixels[by_count], counts[by_count].astype(np.int64)
    kept = int(((counts <= MAX_LAYERS) & (np.cumsum(counts) <= MAX_FRAGMENTS)).sum())
    too_deep, pixels, counts = len(pixels) - kept, pixels[:kept], counts[:kept]
    if not kept:
        return Capture([], all_counts, too_deep)

    # `packed` has the lists end to end: layer k of pixel i is at starts[i] + k.
    y, x = np.divmod(pixels, rect.width)
    x, y, starts = x + rect.x, y + rect.y, starts_of(counts)
    packed = np.empty((int(counts.sum()), 4), np.uint32)
    camera = frame.passes[draws.pass_index[0]].camera or frame.camera
    boxes = screen_boxes(draws.queue, draws.rows, camera.view)
    for layer in range(int(counts[-1])):
        checkpoint()
        # Only the pixels from `first` on have this layer, so only their rectangle and the draws near them are needed.
        first = int(np.searchsorted(counts, layer, "right"))
        xs, ys = x[first:], y[first:]
        area = Rect(int(xs.min()), int(ys.min()), int(np.ptp(xs)) + 1, int(np.ptp(ys)) + 1)
        target.bind(capture=True)
        with target.scissored(area), _counting_in_stencil(layer):
            backend.draw(draws.only(_boxes_touching(boxes, xs, ys, target.size)), overrides)
        packed[starts[first:] + layer] = target.read_capture(area)[ys - area.y, xs - area.x]

    # A faulty driver may return any id. Its capture then fails to reproduce the frame, and is reported as that.
    draw, lists = indices.astype(np.int32).take(draws_in(draws, packed), mode="clip"), []
    for count, at, many in zip(*np.unique(counts, return_index=True, return_counts=True), strict=True):
        own, span = slice(at, at + many), slice(starts[at], starts[at] + many * count)
        pixel = y[own] * target.size[0] + x[own]
        lists.append(FragmentLists(pixel, draw[span].reshape(many, -1), packed[span].reshape(many, -1, 4)))
    return Capture(lists, all_counts, too_deep)


def draws_in(frame: Frame, packed: Array) -> Array:
    """Returns the index of the draw that wrote each packed texel, or -1. The shader writes a draw's id plus 1."""
    ids = draw_ids(frame) + 1
    index_of_id = np.full(ids.max(initial=0) + 2, -1, np.int32)
    index_of_id[ids] = np.arange(len(frame))
    indices: Array = index_of_id.take(packed[..., 2] & (2**COVERAGE_SHIFT - 1), mode="clip")
    return indices


def count_fragments(backend: GlBackend, frame: Frame, target: Target, overrides: DrawOverrides, rect: Rect) -> Array:
    """Counts, up to 255, the fragments that pass the depth test in each pixel of `rect`. No colour changes."""
    target.bind()
    with _counting_in_stencil():
        backend.draw(frame, replace(overrides, output="FLAT", tints=(0, 0, 0, 0), blend=ALPHA_BLEND))
    return (target.read_depth_stencil(rect) & 255).astype(np.uint8)


@contextmanager
def _counting_in_stencil(last_layer: int = 255) -> Iterator[None]:
    """Counts the fragments that pass the depth test, and stops those after `last_layer`, which counts from 0."""
    gl.glClear(gl.GL_STENCIL_BUFFER_BIT)
    gl.glEnable(gl.GL_STENCIL_TEST)
    gl.glStencilFunc(gl.GL_GEQUAL, last_layer, 255)
    gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_INCR)
    try:
        yield
    finally:
        gl.glDisable(gl.GL_STENCIL_TEST)


def _boxes_touching(boxes: Array, xs: Array, ys: Array, size: tuple[int, int]) -> Array:
    """Returns a mask of the screen boxes that reach a tile with one of these pixels, by a summed-area table."""
    tiles = np.zeros((size[1] // TILE + 2, size[0] // TILE + 2), np.int32)
    tiles[ys // TILE + 1, xs // TILE + 1] = 1
    sums = tiles.cumsum(0).cumsum(1)
    left, top, right, bottom = (boxes // TILE).astype(np.int64).T
    found: Array = sums[bottom + 1, right + 1] - sums[top, right + 1] - sums[bottom + 1, left] + sums[top, left] > 0
    return found


def pixels_written(backend: GlBackend, frame: Frame, start: int, stop: int) -> list[int]:
    """Counts the fragments of each of these draws that pass the depth test when its turn comes."""
    overrides, chosen = DrawOverrides("FLAT"), frame.only(slice(start, stop))
    backend.render(frame.only(slice(start)), backend.targets.get("probe", frame.view.size), overrides)
    if not len(chosen):
        return []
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
