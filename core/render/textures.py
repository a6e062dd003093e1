"""Images and samplers on the GPU."""

from collections.abc import Iterable, Iterator

import numpy as np
import PIL.Image

from okeditor.core.data.material import MAPS, Image, Texture
from okeditor.core.render.gl import gl

Maps = tuple[Texture | None, ...]

_IS_COLOR = [name in ("texture", "emissive_texture") for name in MAPS]
_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}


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
        key = texture.wrap, texture.smooth, texture.mipmaps
        if key not in self._samplers:
            sampler = self._samplers[key] = int(gl.glGenSamplers(1))
            near = gl.GL_LINEAR if texture.smooth else gl.GL_NEAREST
            far = gl.GL_LINEAR_MIPMAP_LINEAR if texture.smooth else gl.GL_NEAREST_MIPMAP_LINEAR
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MAG_FILTER, near)
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MIN_FILTER, far if texture.mipmaps else near)
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_S, _WRAPS[texture.wrap[0]])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_T, _WRAPS[texture.wrap[1]])
        return self._samplers[key]


def _images_of(all_maps: Iterable[Maps]) -> dict[tuple[Image, bool], None]:
    return {(each.image, _IS_COLOR[unit]): None for maps in all_maps for unit, each in enumerate(maps) if each}


def _create(image: Image, is_color: bool) -> int:
    pixels, largest = image.pixels, int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))
    if max(pixels.shape[:2]) > largest:
        size = min(pixels.shape[1], largest), min(pixels.shape[0], largest)
        pixels = np.asarray(PIL.Image.fromarray(pixels).resize(size))
    texture = int(gl.glGenTextures(1))
    gl.glActiveTexture(gl.GL_TEXTURE0)
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    layout, (height, width, _) = gl.GL_SRGB8_ALPHA8 if is_color else gl.GL_RGBA8, pixels.shape
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, layout, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
    gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
    return texture
