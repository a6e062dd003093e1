"""The parts of occlusion culling: which triangles to draw in advance, bounds on their depth, and what that may hide.

Draws are never reordered, since their order decides between coplanar faces. The largest opaque triangles, the
*occluders*, only put their depth in first, a little too far away. Whatever lies behind that would have been painted
over, so it need not be sent, or if it is, need not be shaded.
"""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import DepthTest, PipelineState

CELL = 4  # The side, in pixels, of the squares whose depth is bounded.
# Triangles of at least these areas in pixels are occluders. The next size down is taken too until they are sure to
# add up to this share of the picture. Beyond that they mostly hide one another.
OCCLUDER_AREAS, ENOUGH_COVER = (8192, 1024, 128), 0.5
LEAST_COVER = 0.02  # With less, a second test costs more than it saves.


def choose_occluders(by_area: Array, pixels: int) -> Array | None:
    """Takes OCCLUDER_AREAS x clusters sets of bits, and returns the best row, or None if no row is worth drawing."""
    cover = np.cumsum(np.bitwise_count(by_area).sum(1) * OCCLUDER_AREAS) / pixels
    if cover[-1] < LEAST_COVER:
        return None
    bits: Array = by_area[np.count_nonzero(cover[:-1] < ENOUGH_COVER)]
    return bits


def furthest_depths(depth_stencil: Array) -> Array:
    """Takes a depth buffer, and returns levels x rows x columns of depths from 0 to 1.

    Level k has, for each cell, the furthest depth in the square of 2**k cells a side that starts there.
    """
    cells = _merged_rows(_merged_rows(depth_stencil).T).T
    levels = np.empty((max(cells.shape).bit_length(), *cells.shape), np.float32)
    levels[0] = (cells >> 8) / (2**24 - 1)
    for at in range(1, len(levels)):
        below, level, step = levels[at - 1], levels[at], 2 ** (at - 1)
        level[:] = below
        np.maximum(below[:-step], below[step:], out=level[:-step])
        level[:, :-step] = np.maximum(level[:, :-step], level[:, step:])
    return levels


def _merged_rows(rows: Array) -> Array:
    """Returns the maximum of each CELL rows. The last group may have fewer."""
    merged = rows[::CELL].copy(order="K")
    for offset in range(1, CELL):
        part = rows[offset::CELL]
        np.maximum(merged[: len(part)], part, out=merged[: len(part)])
    return merged


def may_be_hidden(states: Sequence[PipelineState], state: Array) -> Array:
    """Returns a mask of the draws that show nothing behind the depth that was there before the first of them."""
    is_tested = np.array([each.depth_test != DepthTest.ALWAYS and not any(each.polygon_offset) for each in states])
    may_push_back = np.array([each.depth_test == DepthTest.ALWAYS and each.depth_write for each in states])
    mask: Array = is_tested[state] & ~np.logical_or.accumulate(may_push_back[state])
    return mask


def may_hide(frame: Frame, states: Sequence[PipelineState], state: Array) -> Array:
    """Returns a mask of the draws that can have occluders: opaque ones with no holes.

    None comes after a draw that writes depth without being opaque, since that may keep it from painting over a pixel.
    """
    is_opaque = np.array([_is_opaque(each) for each in states])
    is_plain = is_opaque & [each.alpha_cutoff is None and not any(each.polygon_offset) for each in states]
    is_harmless = is_opaque | [not each.depth_write for each in states]
    is_solid = frame.queue.material_mask(lambda each: each.alpha_mode == "opaque")[frame.rows]
    mask: Array = is_plain[state] & is_solid & np.logical_and.accumulate(is_harmless[state])
    return mask


def _is_opaque(state: PipelineState) -> bool:
    return state.replaces_color and state.depth_write and state.depth_test in (DepthTest.LESS, DepthTest.LEQUAL)
