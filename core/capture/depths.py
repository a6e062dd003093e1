"""What the depths of captured fragments say about distance, and how exact they are."""

import numpy as np

from okeditor.core.capture.timeline import LayerArrays, Target, Timeline
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.compositing import SUBPIXEL
from okeditor.core.frame.fragments import FAR_DEPTH

# Two depths this many steps of 24 bits apart may be one depth, rounded two ways.
ROUNDING_STEPS = 4


def closeness_of(depth: Array, target: Target) -> Array:
    """Returns 1 at the near plane, falling towards the far one. Its inverse is about the distance, in near planes."""
    return np.maximum(depth, np.float32(1e-20)) if target.is_reversed else np.maximum(1 - depth, np.float32(2.0**-25))


def _is_reversed_float(target: Target) -> bool:
    return target.is_reversed and target.framebuffer.depth_bits == 32


def buffer_depth(depth: Array, target: Target) -> Array:
    """Returns 24 bits that rise with the distance. A float's own bits rise with it, and keep its precision near 0."""
    if _is_reversed_float(target):
        return np.uint32(FAR_DEPTH) - (np.abs(depth).view(np.uint32) >> 6)
    steps = 2 ** min(target.framebuffer.depth_bits or 24, 24) - 1
    stored = np.rint(depth * np.float32(steps)).astype(np.uint32)
    return np.uint32(steps) - stored if target.is_reversed else stored


def uncertainty_of(fragments: LayerArrays, chosen: Array, timeline: Timeline, target: Target) -> Array:
    """Returns how far rounding can have moved the depths of the fragments with these indices.

    A GPU snaps corners to a grid, which tilts a face. Chromium's software rendering has only 16 steps to a pixel.
    """
    snapping = max(SUBPIXEL, 2 / 2**timeline.record.subpixel_bits)
    steps = 2.0**-24 * closeness_of(fragments.depth[chosen], target) if _is_reversed_float(target) else 2.0**-24
    uncertainty: Array = _gradient(fragments, chosen, target.size[0]) * snapping + ROUNDING_STEPS * steps
    return uncertainty


def _gradient(fragments: LayerArrays, chosen: Array, width: int) -> Array:
    """Returns how much the depth changes across each pixel, as far as neighbours of the same draw tell.

    One of the two neighbours on an axis may be of another surface of that draw, so the smaller difference counts.
    """
    pixel, draw, depth, _ = fragments
    own_pixel, own_draw, own_depth = pixel[chosen], draw[chosen], depth[chosen]
    total = np.zeros(len(chosen), np.float32)
    for step in (1, width):
        least = np.full(len(chosen), np.inf, np.float32)
        for offset in (-step, step):
            at = chosen + offset if step == 1 else np.searchsorted(pixel, own_pixel + offset)
            at = at.clip(0, len(pixel) - 1)
            is_neighbour = (pixel[at] == own_pixel + offset) & (draw[at] == own_draw)
            np.minimum(least, np.abs(depth[at] - own_depth), out=least, where=is_neighbour)
        total += np.where(np.isfinite(least), least, 0)
    return total
