"""Every fragment that some draws make, with its colour, depth and draw.

The stencil counts a pixel's fragments as they arrive, and pass k lets only the first k + 1 through, so the last
one written is the k-th. Unlike depth peeling this compares no depths, and so loses no coplanar layer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.frame.frustum import screen_boxes
from okeditor.core.frame.state import Blend
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of
from okeditor.core.render.gl import gl
from okeditor.core.render.target import Rect, Target
from okeditor.core.traversal.draw_list import DrawList

# The stencil has 8 bits, and its last value means "or more".
MAX_LAYERS = 254
MAX_FRAGMENTS = 24_000_000
TILE = 16

_SLOT_BITS, _CUT_OUT, _BACK_FACE = (1 << 28) - 1, 1 << 28, 1 << 29


def slots_in(raw: Array) -> Array:
    """The slot of each captured texel, or -1."""
    return (raw[..., 2] & _SLOT_BITS).astype(np.int64) - 1


@dataclass(frozen=True, eq=False)
class Stack:
    """Pixels with equally many fragments: a row for each pixel, in draw order. `draw` indexes the captured list."""

    pixel: Array
    draw: Array
    raw: Array

    def only(self, chosen: Array | slice) -> "Stack":
        return Stack(self.pixel[chosen], self.draw[chosen], self.raw[chosen])

    @property
    def color(self) -> Array:
        """RGBA bytes, as the shader gave them to the blend."""
        return np.ascontiguousarray(self.raw[..., 0]).view(np.uint8).reshape(*self.draw.shape, 4)

    @property
    def depth(self) -> Array:
        """Along the view axis, in scene units."""
        return self.raw[..., 1].view(np.float32)

    @property
    def slope(self) -> Array:
        """How much the depth changes across the pixel, as a share of the depth."""
        slope: Array = np.exp2((64 - (self.raw[..., 3] & 255).astype(np.float32)) / 8)
        return slope

    @property
    def buffer_depth(self) -> Array:
        """What the depth test compares."""
        return self.raw[..., 3] >> 8

    @property
    def cut_out(self) -> Array:
        return self.raw[..., 2] & _CUT_OUT > 0

    @property
    def back_face(self) -> Array:
        return self.raw[..., 2] & _BACK_FACE > 0


class Capture(NamedTuple):
    """`counts` has the number of fragments of each pixel in the rectangle. `too_deep` pixels had too many to take."""

    stacks: list[Stack]
    counts: Array
    too_deep: int


@contextmanager
def counting(most: int = 255) -> Iterator[None]:
    """Counts in the stencil the fragments that pass the depth test, and stops those after the first `most` + 1."""
    gl.glClear(gl.GL_STENCIL_BUFFER_BIT)
    gl.glEnable(gl.GL_STENCIL_TEST)
    gl.glStencilFunc(gl.GL_GEQUAL, most, 255)
    gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_INCR)
    try:
        yield
    finally:
        gl.glDisable(gl.GL_STENCIL_TEST)


def count_fragments(backend: GlBackend, draws: DrawList, target: Target, style: DrawOverrides, rect: Rect) -> Array:
    """For each pixel of `rect`, up to 255. The colours stay as they are."""
    target.bind()
    with counting():
        backend.draw(draws, replace(style, output="FLAT", tints=(0, 0, 0, 0), blend=Blend.ALPHA))
    return (target.read_depth_stencil(rect) & 255).astype(np.uint8)


def capture(
    backend: GlBackend,
    draws: DrawList,
    target: Target,
    style: DrawOverrides,
    rect: Rect,
    least: int,
    checkpoint: Checkpoint,
) -> Capture:
    """The fragments of the pixels in `rect` that have at least `least`.

    The draws must be of one pass, and are tested against the target's depth without writing it.
    """
    style = replace(style, output="CAPTURE", blend=Blend.OFF, depth_write=False)
    all_counts = count_fragments(backend, draws, target, style, rect)
    counts = all_counts.ravel()
    pixels = np.flatnonzero(counts >= least)
    pixels = pixels[np.argsort(counts[pixels], kind="stable")]
    counts = counts[pixels].astype(np.int64)
    kept = int(((counts <= MAX_LAYERS) & (np.cumsum(counts) <= MAX_FRAGMENTS)).sum())
    too_deep, pixels, counts = len(pixels) - kept, pixels[:kept], counts[:kept]
    if not kept:
        return Capture([], all_counts, too_deep)
    y, x = np.divmod(pixels, rect.width)
    x, y, starts = x + rect.x, y + rect.y, starts_of(counts)
    raw = np.empty((int(counts.sum()), 4), np.uint32)
    boxes = screen_boxes(draws.queue, draws.rows, projection_of(draws).view)
    try:
        for layer in range(int(counts[-1])):
            checkpoint()
            first = int(np.searchsorted(counts, layer, "right"))
            xs, ys = x[first:], y[first:]
            area = Rect(int(xs.min()), int(ys.min()), int(np.ptp(xs)) + 1, int(np.ptp(ys)) + 1)
            target.bind(capture=True)
            target.scissor(area)
            with counting(layer):
                backend.draw(draws.only(_touching(boxes, xs, ys, target.size)), style)
            raw[starts[first:] + layer] = target.read_capture(area)[ys - area.y, xs - area.x]
    finally:
        target.scissor(rect)

    draw_of_slot = np.zeros(len(draws.queue.primitives.node), np.int32)
    draw_of_slot[draws.queue.primitive[draws.rows]] = np.arange(len(draws))
    # A faulty driver may return any slot. Its capture then fails to reproduce the frame, and is reported as that.
    draw, stacks = draw_of_slot.take(slots_in(raw), mode="clip"), []
    for count, at, many in zip(*np.unique(counts, return_index=True, return_counts=True), strict=True):
        own, span = slice(at, at + many), slice(starts[at], starts[at] + many * count)
        stacks.append(
            Stack(y[own] * target.size[0] + x[own], draw[span].reshape(many, -1), raw[span].reshape(many, -1, 4))
        )
    return Capture(stacks, all_counts, too_deep)


def _touching(boxes: Array, xs: Array, ys: Array, size: tuple[int, int]) -> Array:
    """A mask of the screen boxes that reach a tile with one of these pixels."""
    tiles = np.zeros((size[1] // TILE + 2, size[0] // TILE + 2), np.int32)
    tiles[ys // TILE + 1, xs // TILE + 1] = 1
    sums = tiles.cumsum(0).cumsum(1)
    left, top, right, bottom = (boxes // TILE).astype(np.int64).T
    found: Array = sums[bottom + 1, right + 1] - sums[top, right + 1] - sums[bottom + 1, left] + sums[top, left] > 0
    return found


def pixels_written(backend: GlBackend, draws: DrawList, start: int, stop: int) -> list[int]:
    """How many fragments of each of these draws pass the depth test, when their turn comes."""
    style = DrawOverrides("FLAT")
    backend.frame(draws.only(slice(start)), backend.targets.get("probe", projection_of(draws).view.size), style)
    chosen = draws.only(slice(start, stop))
    if not len(chosen):
        return []
    queries = np.atleast_1d(gl.glGenQueries(len(chosen))).tolist()
    batch = backend.batch(chosen, style, apart=True)
    steps = batch.runs()
    for query, calls in zip(queries, batch.calls_per_draw.tolist(), strict=True):
        gl.glBeginQuery(gl.GL_SAMPLES_PASSED, query)
        for _ in range(calls):
            next(steps)
        gl.glEndQuery(gl.GL_SAMPLES_PASSED)
    next(steps, None)
    written = [int(gl.glGetQueryObjectuiv(query, gl.GL_QUERY_RESULT)) for query in queries]
    gl.glDeleteQueries(len(queries), queries)
    return written
