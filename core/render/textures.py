"""Images and samplers on the GPU.

Every image is a layer of an array texture, its page. Where a scene has many images of one size they share pages,
so that going from one to another does not end a draw call.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image, map_images
from okeditor.core.data.material import COLOR_MAPS, FILTERS, MAPS, Material, Texture
from okeditor.core.render.gl import gl
from okeditor.core.render.mipmaps import mipmapped_texture
from okeditor.core.render.programs import Programs
from okeditor.core.render.texture_budget import Fit, fit_textures

LEAST_TO_SHARE = 16
PAGE_BYTES = 64 << 20
# The shader takes two layer numbers from one float.
LAYER_CODES = 4096

_IS_COLOR = [name in COLOR_MAPS for name in MAPS]
_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}
_FILTERS = {name: getattr(gl, f"GL_{name.upper()}") for name in FILTERS}


@dataclass(eq=False)
class Page:
    """One array texture. Its `id` is 0 until it is uploaded."""

    images: list[Image]
    is_color: bool
    fit: Fit
    id: int = 0

    @property
    def layout(self) -> int:
        return int(gl.GL_SRGB8_ALPHA8 if self.is_color else gl.GL_RGBA8)


class Binding(NamedTuple):
    """The parts of a texture that must be equal throughout a GL call. The layer may vary."""

    page: Page
    sampler: int
    uv_set: int
    transform: tuple[float, ...]


Bindings = tuple[Binding | None, ...]


class Textures:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._locations: dict[tuple[Image, bool], tuple[Page, int]] = {}  # (image, is sRGB): (page, layer)
        self._samplers: dict[tuple[object, ...], int] = {}

    def plan(self, materials: Sequence[Material]) -> Array:
        """Gives new images a page, and frees the pages that are no longer used.

        Returns materials x 4 codes, each of which holds the layers of two of the material's maps.
        """
        wanted = {
            (texture.image, _IS_COLOR[unit]): None
            for each in materials
            for unit, texture in enumerate(each.maps)
            if texture
        }
        fits = fit_textures(materials)
        placed = [(self._locations[key][0], key[0]) for key in wanted if key in self._locations]
        kept = {page for page, _ in placed} - {page for page, image in placed if page.fit != fits[image]}
        for page in {page for page, _ in self._locations.values()} - kept:
            gl.glDeleteTextures([page.id])
        self._locations = {key: place for key, place in self._locations.items() if place[0] in kept}
        alike: defaultdict[tuple[Fit, bool], list[Image]] = defaultdict(list)
        for image, is_color in wanted:
            if (image, is_color) not in self._locations:
                alike[fits[image], is_color].append(image)
        most = min(int(gl.glGetIntegerv(gl.GL_MAX_ARRAY_TEXTURE_LAYERS)), LAYER_CODES)
        for (fit, is_color), images in alike.items():
            layer_bytes = fit.size[0] * fit.size[1] * 4
            layers = min(PAGE_BYTES // layer_bytes or 1, most) if len(images) >= LEAST_TO_SHARE else 1
            for start in range(0, len(images), layers):
                page = Page(images[start : start + layers], is_color, fit)
                self._locations.update({(image, is_color): (page, layer) for layer, image in enumerate(page.images)})
        layer = [
            self._locations[texture.image, _IS_COLOR[unit]][1] if texture else 0
            for each in materials
            for unit, texture in enumerate(each.maps)
        ]
        codes: Array = np.reshape(layer, (-1, len(MAPS) // 2, 2)) @ (1, LAYER_CODES)
        return codes

    def bindings(self, maps: Iterable[Texture | None]) -> Bindings:
        return tuple(None if each is None else self._binding(each, unit) for unit, each in enumerate(maps))

    def _binding(self, texture: Texture, unit: int) -> Binding:
        page, _ = self._locations[texture.image, _IS_COLOR[unit]]
        return Binding(page, self._sampler(texture), texture.uv_set, texture.transform)

    def upload(self, all_bindings: Iterable[Bindings]) -> Iterator[float]:
        """Uploads the pages that are missing, and yields the share done after each."""
        missing = list({each.page: None for bindings in all_bindings for each in bindings if each and not each.page.id})
        fits: dict[Image, Fit] = {}
        for page in missing:
            size = _taken_by_driver(page.fit.size, page.layout)
            fits |= dict.fromkeys(page.images, page.fit._replace(size=size))
        # Images that are not in memory are decoded ahead, while the pages before them are uploaded.
        decoded = map_images(
            lambda image: image.scaled(*fits[image]), [image for page in missing for image in page.images]
        )
        for done, page in enumerate(missing, 1):
            layers = list(islice(decoded, len(page.images)))
            page.id = mipmapped_texture(
                self._programs, page.layout, np.stack(layers) if layers[1:] else layers[0][None]
            )
            yield done / len(missing)

    @staticmethod
    def bind(bindings: Bindings, bound: Bindings) -> None:
        """Skips what equals `bound`, the bindings of the call before."""
        for unit, (each, old) in enumerate(zip(bindings, bound, strict=True)):
            if each and (not old or each.page is not old.page):
                gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
                gl.glBindTexture(gl.GL_TEXTURE_2D_ARRAY, each.page.id)
            if each and (not old or each.sampler != old.sampler):
                gl.glBindSampler(unit, each.sampler)

    def _sampler(self, texture: Texture) -> int:
        key = texture.sampler
        if key not in self._samplers:
            sampler = self._samplers[key] = int(gl.glGenSamplers(1))
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MAG_FILTER, _FILTERS[texture.mag_filter])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MIN_FILTER, _FILTERS[texture.min_filter])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_S, _WRAPS[texture.wrap[0]])
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_WRAP_T, _WRAPS[texture.wrap[1]])
        return self._samplers[key]


def _taken_by_driver(size: tuple[int, int], layout: int) -> tuple[int, int]:
    """Returns this size, or a smaller one if the driver would not take it."""
    largest = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))
    width, height = (min(side, largest) for side in size)
    while width * height > 1:  # Each side may fit while the whole does not.
        gl.glTexImage2D(gl.GL_PROXY_TEXTURE_2D, 0, layout, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, None)
        if gl.glGetTexLevelParameteriv(gl.GL_PROXY_TEXTURE_2D, 0, gl.GL_TEXTURE_WIDTH):
            break
        width, height = (width + 1) // 2, (height + 1) // 2
    return width, height
