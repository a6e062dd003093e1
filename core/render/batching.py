"""Merges a frame's draws into few GL calls, without changing their order.

All geometry is in shared buffers, and the shader looks up each vertex's matrix and material in tables. So adjacent
draws can share a call unless they differ in textures, shader or pipeline state. There are two levels:

- A *run* is a stretch of adjacent draws that are alike in those ways. It becomes one call.
- A *span* is a stretch of a run whose indices also follow one another in the index buffer. A call draws its spans
  with glMultiDrawElements.

For example, draws whose indices lie at 0-6, 6-12 and 30-36 make one run of two spans, 0-12 and 30-36.

With many short spans, or once triangles have been culled, the indices go to a new buffer in draw order. There each run
is one span.
"""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Cull, PipelineState
from okeditor.core.render.geometry import GeometryBuffers
from okeditor.core.render.overrides import DrawOverrides, one_sided
from okeditor.core.render.triangle_culling import KeptTriangles

# With more spans than the first number, and shorter on average than the second, it is faster to copy the indices
# into a new buffer in draw order than to pay the driver's cost for each span.
STREAM_SPANS, STREAM_SPAN_LENGTH = 1000, 150
# A software rasteriser starts on the pixels only at a flush. With one after each piece of a frame, it fills the pixels
# of one piece while this thread works out the triangles of the next.
PIECES, LEAST_PIECE_INDICES = 10, 6000


class Run(NamedTuple):
    """The arguments of one GL call."""

    variant: int  # An index into the queue's shader variants.
    state: int  # An index into `Batch.states`.
    mirrored: int
    repeat: int
    topology: int
    first_draw: int
    draw_count: int
    instanced_indices: int  # If the draws are instances of one shared mesh, its number of indices. Otherwise 0.
    first_span: int
    end_span: int
    flush_after: int


class Batch(NamedTuple):
    runs: list[Run]
    states: list[PipelineState]
    span_counts: Array  # For each span, its number of indices and its offset in bytes.
    span_offsets: Array
    streamed_indices: Array | None  # If given, the offsets point into these in place of the shared index buffer.
    instance_ids: Array  # The primitive instance of each draw, if any run is instanced.


def plan_batch(
    frame: Frame,
    overrides: DrawOverrides,
    geometry: GeometryBuffers,
    variant: Array,
    flushes: bool,
    call_per_draw: bool,
    kept: KeptTriangles | None = None,
) -> Batch:
    """Takes each draw's shader variant, and whether to flush after each piece of the frame."""
    # These arrays have one entry for each draw.
    primitives, primitive = frame.queue.primitives, frame.primitive
    first, count, instanced = (
        geometry.first[primitive],
        primitives.index_count[primitive],
        geometry.instanced[primitive],
    )
    topology, shared_mesh = primitives.topology[primitive], np.where(instanced, first, -1)
    if overrides.faces is not None:
        first, count = (
            first + overrides.faces.start * topology.astype(np.int64),
            len(overrides.faces) * topology.astype(np.int64),
        )
    states, state = overridden_states(frame, overrides)
    culls = np.array([each.cull != Cull.NONE for each in states])[state]
    mirrored = frame.mirrored & culls
    piece_size = max(int(count.sum(dtype=np.int64)) // PIECES, LEAST_PIECE_INDICES)
    piece = starts_of(count) // piece_size if flushes else np.zeros(len(frame), np.int64)

    # `runs` and `spans` hold the index of the first draw of each.
    if call_per_draw:
        runs = np.arange(len(frame))
    else:
        runs = run_starts(piece, variant, state, mirrored, frame.repeat, topology, shared_mesh)
    copied, streamed = ~instanced, None
    spans = runs if kept else _span_starts(first, count, instanced, runs)
    if kept or len(spans) - len(runs) > max(STREAM_SPANS, count[copied].sum() / STREAM_SPAN_LENGTH):
        whole = copied & ~kept.tested if kept else copied
        streamed = geometry.indices[concat_ranges(first[whole], count[whole])]
        first[whole] = starts_of(count[whole])
        if kept:  # What is left of the other draws follows those that are drawn whole.
            first = np.where(kept.tested, len(streamed) + starts_of(kept.counts), first)
            count = np.where(kept.tested, kept.counts, count)
            streamed = np.concatenate([streamed, kept.indices])
        spans = runs

    first_span = np.searchsorted(spans, runs)
    columns = [
        *(column[runs] for column in (variant, state, mirrored, frame.repeat, topology)),
        runs,
        np.diff(runs, append=len(frame)),
        np.where(instanced[runs], count[runs], 0),
        first_span,
        np.append(first_span[1:], len(spans)),
        np.diff(piece[runs], append=piece[-1]),
    ]
    return Batch(
        list(map(Run._make, np.stack(columns, 1).tolist())),
        states,
        np.add.reduceat(np.where(copied, count, 0), spans).astype(np.int32),
        (first[spans] * 4).astype(np.uintp),
        streamed,
        primitive.astype(np.int32) if instanced.any() else primitive[:0],
    )


def overridden_states(frame: Frame, overrides: DrawOverrides) -> tuple[list[PipelineState], Array]:
    """Returns the distinct states after the overrides, and each draw's index among them."""
    states, index = [overrides.applied_to(each) for each in frame.states], frame.state_index
    if overrides.back_faces:  # The table gets a second half, without culling.
        index = np.where(one_sided(frame), index + len(states), index)
        states += [each._replace(cull=Cull.NONE) for each in states]
    distinct = {each: at for at, each in enumerate(dict.fromkeys(states))}
    return list(distinct), np.array([distinct[each] for each in states], np.int32)[index]


def _span_starts(first: Array, count: Array, instanced: Array, runs: Array) -> Array:
    """A span starts with each run, and wherever a draw's indices do not follow those of the draw before it."""
    starts = np.zeros(len(first), bool)
    starts[1:] = (first[1:] != first[:-1] + count[:-1]) & ~instanced[1:]
    starts[runs] = True
    return np.flatnonzero(starts)
