"""Images and samplers on the GPU."""

from collections.abc import Iterable, Iterator

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import FILTERS, MAPS, Image, Texture
from okeditor.core.render.gl import gl

Maps = tuple[Texture | None, ...]

_IS_COLOR = [name in ("texture", "emissive_texture", "specular_glossiness_texture") for name in MAPS]
_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}
_FILTERS = {name: getattr(gl, f"GL_{name.upper()}") for name in FILTERS}


class Textures:
    def __init__(self) -> None:
        self._images: dict[tuple[Image, bool], int] = {}
        self._samplers: dict[tuple[object, ...], int] = {}

    def upload(self, all_maps: Iterable[Maps]) -> Iterator[float]:
        """Yields after each image."""
        wanted = _images_of(all_maps)
        missing = [key for key in wanted if key not in self._images]
        for done, key in enumerate(missing, 1):
            self._images[key] = _create(*key)
            yield done / len(missing)

    def keep_only(self, all_maps: Iterable[Maps]) -> None:
        for key in self._images.keys() - _images_of(all_maps).keys():
            gl.glDeleteTextures([self._images.pop(key)])

    def bind(self, maps: Maps) -> None:
        for unit, texture in enumerate(maps):
            if texture is not None:
                gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
                gl.glBindTexture(gl.GL_TEXTURE_2D, self._images[texture.image, _IS_COLOR[unit]])
                gl.glBindSampler(unit, self._sampler(texture))

    def _sampler(self, texture: Texture) -> int:
        key = texture.wrap, texture.mag_filter, texture.min_filter
        if key not in self._samplers:
            sampler = self._samplers[key] = int(gl.glGenSamplers(1))
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MAG_FILTER, _FILTERS[texture.mag_filter])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MIN_FILTER, _FILTERS[texture.min_filter])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_S, _WRAPS[texture.wrap[0]])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_T, _WRAPS[texture.wrap[1]])
        return self._samplers[key]


def _images_of(all_maps: Iterable[Maps]) -> dict[tuple[Image, bool], None]:
    return {(each.image, _IS_COLOR[unit]): None for maps in all_maps for unit, each in enumerate(maps) if each}


def _fitted(pixels: Array, layout: int) -> Array:
    """The image, scaled down if the driver would not take it."""
    largest = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))
    height, width = (min(side, largest) for side in pixels.shape[:2])
    while width * height > 1:  # Each side may fit while the whole does not.
        gl.glTexImage2D(gl.GL_PROXY_TEXTURE_2D, 0, layout, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, None)
        if gl.glGetTexLevelParameteriv(gl.GL_PROXY_TEXTURE_2D, 0, gl.GL_TEXTURE_WIDTH):
            break
        width, height = (width + 1) // 2, (height + 1) // 2
    if (height, width) == pixels.shape[:2]:
        return pixels
    # Channel by channel: Pillow would weigh an RGBA image by its alpha, and so lose the colour where that is 0.
    bands = PIL.Image.fromarray(pixels).split()
    return np.dstack([np.asarray(band.resize((width, height), PIL.Image.Resampling.BOX)) for band in bands])


def _create(image: Image, is_color: bool) -> int:
    layout = gl.GL_SRGB8_ALPHA8 if is_color else gl.GL_RGBA8
    pixels = _fitted(image.pixels, layout)
    height, width, _ = pixels.shape
    texture = int(gl.glGenTextures(1))
    gl.glActiveTexture(gl.GL_TEXTURE0)
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, layout, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
    gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
    return texture
