"""Keeps the fragment lists of some pixels, so that their faults can be explained in bounded time and memory."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.compositing import Compositor

# In a list of up to ALL_PAIRS_LAYERS, every pair is tested. In a longer one, a few suspects are tested against all.
ALL_PAIRS_LAYERS, SUSPECTS = 9, 4


def pair_tests(layers: int) -> int:
    return layers * (layers - 1) // 2 if layers <= ALL_PAIRS_LAYERS else layers * SUSPECTS


def one_in(pixel: Array, stride: int) -> Array:
    """Chooses evenly spread pixels by a Fibonacci hash. A larger stride chooses some of those of a smaller one."""
    mask: Array = (pixel * 2654435769 & 0xFFFFFFFF) < 2**32 // stride
    return mask


class KeptPixels(NamedTuple):
    compositor: Compositor
    under: Array  # The colour that each pixel's fragments are blended over.

    def only(self, chosen: Array | slice) -> "KeptPixels":
        return KeptPixels(self.compositor.only(chosen), self.under[chosen])

    @property
    def cost(self) -> int:
        pixels, layers = self.compositor.lists.draw.shape
        return int(pixels * max(layers, pair_tests(layers)))


class PixelSample:
    """It keeps all the pixels that it is given until they cost more than `budget`, and from then on one in `stride`."""

    def __init__(self, budget: int) -> None:
        self.stride, self._budget, self._cost = 1, budget, 0
        self._parts: list[KeptPixels] = []

    def add(self, pixels: KeptPixels, chosen: Array) -> None:
        if self._budget:
            self._keep(pixels, chosen)
        while self._cost > self._budget and sum(len(each.under) for each in self._parts) > 1:
            parts, self._parts, self._cost, self.stride = self._parts, [], 0, self.stride * 2
            for each in parts:
                self._keep(each, True)

    def _keep(self, pixels: KeptPixels, chosen: Array | bool) -> None:
        if len(kept := np.flatnonzero(one_in(pixels.compositor.lists.pixel, self.stride) & chosen)):
            self._parts.append(pixels.only(kept))
            self._cost += self._parts[-1].cost

    @cached_property
    def groups(self) -> list[KeptPixels]:
        """The pixels, in as few arrays as they allow. Read it only when all have been added."""
        alike = defaultdict[object, list[KeptPixels]](list)
        while self._parts:
            own = (each := self._parts.pop()).compositor
            alike[id(own.render_pass), own.lists.draw.shape[1], own.losses is None].append(each)
        return [
            KeptPixels(
                Compositor.joined([each.compositor for each in parts]), np.vstack([each.under for each in parts])
            )
            for parts in alike.values()
        ]
