"""Samples a texture in numpy as a GPU does: with its wrap modes, its filters and a chain of mipmaps."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.image import Image, mip_sizes
from okeditor.core.data.material import Texture
from okeditor.core.diagnose.alpha import wrapped

# Turns RGBA bytes, in the last axis, into the float32 planes that are to be filtered.
Planes = Callable[[Array], list[Array]]

_STRIP_ROWS = 128


def has_mipmaps(texture: Texture) -> bool:
    return "mipmap" in texture.min_filter


def is_filtered(texture: Texture) -> bool:
    """Whether its sampler ever mixes texels."""
    return (texture.mag_filter, texture.min_filter) != ("nearest", "nearest")


class Mipmaps:
    """The box-filtered levels of some planes of an image. Level 0 stays in bytes, since it is by far the largest."""

    def __init__(self, image: Image, planes: Planes) -> None:
        self._image, self._planes = image, planes
        self._widths, self._heights = np.transpose(mip_sizes(image.size))
        self._last = len(self._widths) - 1
        self._starts = np.append(0, starts_of((self._widths * self._heights)[1:]))

    @cached_property
    def pixels(self) -> Array:
        return self._image.pixels

    @cached_property
    def _reduced(self) -> Array:
        """The levels from 1 on, end to end: planes x texels."""
        # Strips keep the floats of level 0 in the cache. A last odd row joins the strip before it.
        strips = np.split(self.pixels, range(_STRIP_ROWS, len(self.pixels) - 1, _STRIP_ROWS))
        level = np.concatenate([[_halved(plane) for plane in self._planes(strip)] for strip in strips], axis=1)
        levels = [level]
        for _ in range(1, self._last):
            levels.append(np.array([_halved(plane) for plane in levels[-1]]))
        return np.concatenate([each.reshape(len(each), -1) for each in levels], axis=1)

    def sample(self, texture: Texture, uvs: Array, lod: Array | float) -> Array:
        """Returns planes x the shape that `uvs`, less its last axis, and `lod` broadcast to.

        `lod` is the level of detail: log2 of the texels that one pixel spans. Up to 0, the texture is magnified.
        """
        u, v, lod = np.broadcast_arrays(uvs[..., 0], uvs[..., 1], lod)
        shape, u, v, lod = u.shape, u.ravel(), v.ravel(), lod.ravel()
        is_linear = np.where(lod > 0, texture.min_filter.startswith("linear"), texture.mag_filter == "linear")
        lod = lod.clip(0, self._last if has_mipmaps(texture) else 0)
        if texture.min_filter.endswith("mipmap_nearest"):
            lod = np.ceil(lod - 0.5)
        level = lod.astype(np.int64)
        values = self._within_level(texture, u, v, level, is_linear)
        if len(at := np.flatnonzero(lod > level)):
            coarser = self._within_level(texture, u[at], v[at], level[at] + 1, is_linear[at])
            values[:, at] += (coarser - values[:, at]) * (lod - level)[at]
        return values.reshape(-1, *shape)

    def _within_level(self, texture: Texture, u: Array, v: Array, level: Array, is_linear: Array) -> Array:
        width = self._widths[level]
        columns, across = _neighbours(u, width, texture.wrap[0], is_linear)
        rows, down = _neighbours(v, self._heights[level], texture.wrap[1], is_linear)
        texels = self._texels(rows[:, None] * width + columns + self._starts[level], level == 0)
        left, right = np.moveaxis(texels[:, 0] + (texels[:, 1] - texels[:, 0]) * down, 1, 0)
        mixed: Array = left + (right - left) * across
        return mixed

    def _texels(self, index: Array, in_level_0: Array) -> Array:
        if not in_level_0.any():
            return self._reduced.take(index, axis=1)
        full_size = np.array(self._planes(self.pixels.reshape(-1, 4).take(index, axis=0, mode="clip")))
        if in_level_0.all():
            return full_size
        return np.where(in_level_0, full_size, self._reduced.take(index, axis=1, mode="clip"))


def _halved(plane: Array) -> Array:
    height, width = plane.shape
    if height % 2 or width % 2:
        size = max(width // 2, 1), max(height // 2, 1)
        return np.asarray(PIL.Image.fromarray(plane).resize(size, PIL.Image.Resampling.BOX))
    rows = plane[::2] + plane[1::2]
    halved: Array = (rows[:, ::2] + rows[:, 1::2]) / 4
    return halved


def _neighbours(coordinate: Array, size: Array, wrap: str, is_linear: Array) -> tuple[Array, Array]:
    """Returns the two texels around each coordinate along one axis, and the weight of the second."""
    position = coordinate * size - 0.5 * is_linear
    first = np.floor(position)
    pair = first.astype(np.int64) + np.arange(2)[:, None]
    return wrapped(pair, size, wrap), ((position - first) * is_linear).astype(np.float32)
