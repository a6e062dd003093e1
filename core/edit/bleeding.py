"""Bleeds the colour of a texture's visible texels into its clear ones, so that filtering finds nothing else there."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal
from weakref import WeakValueDictionary

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import UNSEEN_UP_TO, Image
from okeditor.core.data.material import Texture

# Materials that shared an image go on sharing one, so that a file holds it once.
_BLED: WeakValueDictionary[tuple[Image, tuple[str, str]], Image] = WeakValueDictionary()


def with_bled_color(texture: Texture) -> Texture:
    """Alpha, and the colour of every texel that can be seen, stay as they are."""
    key = texture.image, texture.wrap
    if (image := _BLED.get(key)) is None:
        pixels = texture.image.pixels.copy()
        if (is_seen := pixels[..., 3] > UNSEEN_UP_TO).any():
            for channel in range(3):
                pixels[..., channel] = _filled(pixels[..., channel], is_seen, texture.wrap)
        image = _BLED[key] = Image(pixels, f"{PurePosixPath(texture.image.name).stem} bled")
    return replace(texture, image=image)


def _filled(values: Array, known: Array, wrap: tuple[str, str]) -> Array:
    """Fills in the unknown texels: those next to known ones from them, and the rest from a copy of half the size.

    So each mip level, too, finds the nearest colour in the ring around a shape.
    """
    sums, counts = _sum_of_neighbours(values * known, wrap), _sum_of_neighbours(known, wrap)
    values, known = np.where(known, values, _mean(sums, counts)), counts > 0
    if known.all():
        return values
    sums, counts = _sum_of_blocks(values * known), _sum_of_blocks(known)
    coarse = _filled(_mean(sums, counts), counts > 0, wrap)
    return np.where(known, values, coarse.repeat(2, 0).repeat(2, 1)[: known.shape[0], : known.shape[1]])


def _mean(sums: Array, counts: Array) -> Array:
    mean: Array = (sums + counts // 2) // np.maximum(counts, 1)
    return mean


def _sum_of_neighbours(values: Array, wrap: tuple[str, str]) -> Array:
    """Sums each 3 x 3 neighbourhood: down the columns, and after a transpose along the rows."""
    sums = values.astype(np.uint16)
    for mode in wrap[::-1]:
        beyond: Literal["wrap", "edge"] = "wrap" if mode == "repeat" else "edge"
        padded = np.pad(sums, ((1, 1), (0, 0)), beyond)
        sums = (padded[:-2] + padded[1:-1] + padded[2:]).T
    return sums


def _sum_of_blocks(values: Array) -> Array:
    even = np.pad(values.astype(np.uint16), [(0, side % 2) for side in values.shape])
    sums: Array = even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2]
    return sums
