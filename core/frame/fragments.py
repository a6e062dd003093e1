"""The fragments of a frame, as a list for each pixel. They are plain arrays, so any renderer can supply them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Pass

# The depth buffer has 24 bits, and is cleared to this.
FAR_DEPTH = 2**24 - 1
COVERAGE_SHIFT, COVERAGE_STEPS, CUT_OUT_BIT, BACK_FACE_BIT = 24, 63, 1 << 30, 1 << 31


class Rect(NamedTuple):
    """In pixels, from the top left."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class FragmentLists:
    """Pixels that all have the same number of fragments, so that each array is pixels x layers, in draw order.

    `packed` has four 32-bit words for each fragment, which the properties below decode:

    0. The shaded colour as RGBA bytes, sRGB-encoded and not yet blended.
    1. The depth along the view axis, in scene units, as a float.
    2. The flags CUT_OUT_BIT and BACK_FACE_BIT, and 6 bits of `coverage`. The low 24 bits are the renderer's own.
    3. The depth buffer's value in the high 24 bits, and the logarithm of the depth's slope in the low 8.
    """

    pixel: Array  # One for each list: y * width + x, in the whole picture.
    draw: Array  # The index in the frame of the draw that made each fragment.
    packed: Array

    def only(self, chosen: Array | slice) -> "FragmentLists":
        return FragmentLists(self.pixel[chosen], self.draw[chosen], self.packed[chosen])

    @property
    def color(self) -> Array:
        return np.ascontiguousarray(self.packed[..., 0]).view(np.uint8).reshape(*self.draw.shape, 4)

    @property
    def depth(self) -> Array:
        return self.packed[..., 1].view(np.float32)

    @property
    def coverage(self) -> Array:
        """The alpha before transmission has lowered it, from 0 to 1 and rounded down."""
        coverage: Array = (self.packed[..., 2] >> COVERAGE_SHIFT & COVERAGE_STEPS) / np.float32(COVERAGE_STEPS)
        return coverage.astype(np.float32)

    @property
    def cut_out(self) -> Array:
        """Whether the fragment fails the alpha test."""
        return self.packed[..., 2] & CUT_OUT_BIT > 0

    @property
    def back_face(self) -> Array:
        return self.packed[..., 2] & BACK_FACE_BIT > 0

    @property
    def buffer_depth(self) -> Array:
        """The value that the depth test compares."""
        return self.packed[..., 3] >> 8

    @property
    def slope(self) -> Array:
        """How much the depth changes across the pixel, as a share of the depth."""
        slope: Array = np.exp2((64 - (self.packed[..., 3] & 255).astype(np.float32)) / 8)
        return slope


@dataclass(frozen=True, eq=False)
class PassFragments:
    """The fragments of a pass, or of adjacent passes that are alike, which pass the depth left by earlier passes.

    A pixel needs a list only if an order could change it: if it has several fragments in a depth-sorted pass, or
    any fragment in a later pass after that.
    """

    render_pass: Pass
    before: Array  # The target before and after the pass: RGBA bytes, height x width x 4.
    after: Array
    lists: list[FragmentLists]
    counts: Array  # The number of fragments in every pixel, listed or not: height x width.
    too_deep: int  # The number of pixels that needed a list, and had too many fragments to get one.


@dataclass(frozen=True, eq=False)
class Fragments:
    """`image` is the finished frame. `passes` start at the first depth-sorted one. Every image covers `rect`."""

    rect: Rect
    image: Array
    passes: list[PassFragments]
