"""The fragments of a frame, as a list for each pixel. They are plain arrays, so any renderer can supply them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Pass

# The depth buffer has 24 bits, and is cleared to this.
FAR_DEPTH = 2**24 - 1
COVERAGE_SHIFT, COVERAGE_STEPS, CUT_OUT_BIT, BACK_FACE_BIT = 24, 63, 1 << 30, 1 << 31

# A pixel with more fragments than this in one pass gets no list.
MAX_LAYERS = 2**15 - 1
SLOPES: Array = np.exp2((64 - np.arange(256, dtype=np.float32)) / 8)


class Rect(NamedTuple):
    """In pixels, from the top left."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, mask: Array, origin: "Rect") -> "Rect":
        """Returns the bounds of a mask that covers `origin`, and has at least one pixel set."""
        rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
        left, top, right, bottom = int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1])
        return cls(origin.x + left, origin.y + top, right - left + 1, bottom - top + 1)

    def touches(self, boxes: Array) -> Array:
        """Takes the left, top, right and bottom of some boxes, and returns a mask of those that reach into it."""
        mask: Array = np.all((boxes[:, :2] < np.add(self[:2], self[2:])) & (boxes[:, 2:] > self[:2]), axis=1)
        return mask

    def within(self, outer: "Rect") -> tuple[slice, slice]:
        """Returns its rows and columns in an image of a rectangle that holds it."""
        top, left = self.y - outer.y, self.x - outer.x
        return slice(top, top + self.height), slice(left, left + self.width)


@dataclass(frozen=True, eq=False)
class FragmentLists:
    """Pixels that all have the same number of fragments, so that each array is pixels x layers, in draw order.

    `packed` has four 32-bit words for each fragment, which the properties below decode:

    0. The shaded colour as RGBA bytes, sRGB-encoded and not yet blended.
    1. The depth along the view axis, in scene units, as a float.
    2. The flags CUT_OUT_BIT and BACK_FACE_BIT, and 6 bits of `coverage`. The low 24 bits are the renderer's own.
    3. The depth buffer's value in the high 24 bits, and in the low 8 an index into SLOPES: how much the depth changes
       across the pixel, as a share of the depth.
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


@dataclass(frozen=True, eq=False)
class PassFragments:
    """The fragments of a pass, or of adjacent passes that are alike, which pass the depth left by earlier passes.

    A pixel needs a list only if an order could change it: if it has several fragments in a depth-sorted pass, or
    any fragment in a later pass after that. The lists may be captured as they are read, so that a deep frame is never
    in memory at once. So read them only once, and before asking for the next pass.
    """

    render_pass: Pass
    before: Array  # The target before and after the pass: RGBA bytes, height x width x 4.
    after: Array
    lists: Iterable[FragmentLists]
    counts: Array  # The number of fragments in every pixel, listed or not: height x width.
    too_deep: int  # The number of pixels that needed a list, and had too many fragments to get one.
    # Whether the lists are known to add up to `after`, from finer values than they hold. They are not checked again.
    is_checked: bool = False


@dataclass(frozen=True, eq=False)
class Fragments:
    """Every image covers `rect`. There is at least one of `passes`, and the last ends with the finished frame.

    Passes that no order could change may be left out, as long as no earlier one has any lists.
    """

    rect: Rect
    passes: Iterable[PassFragments]
