"""Decides how large each image may be on the GPU, so that a model with many large textures still fits."""

import heapq
from collections.abc import Collection, Sequence
from typing import NamedTuple

from okeditor.core.data.image import Image
from okeditor.core.data.material import Material

# Images that decide alpha also decide the verdict, so they have a larger budget of their own. Mipmaps add a third.
ALPHA_BUDGET, COLOR_BUDGET = 1024 << 20, 384 << 20


class Fit(NamedTuple):
    """The arguments of `Image.scaled`."""

    size: tuple[int, int]
    averaged: bool


def fit_textures(materials: Sequence[Material]) -> dict[Image, Fit]:
    """A halved image is its own next mipmap level, so it draws the same unless it is seen from very close.

    One that is sampled without mipmaps keeps every other texel instead, and so keeps its hard edges.
    """
    textures = [texture for material in materials for texture in material.maps if texture]
    sharp = {texture.image for texture in textures if "mipmap" not in texture.min_filter}
    alpha = _deciding_alpha(materials)
    others = dict.fromkeys(texture.image for texture in textures if texture.image not in alpha)
    sizes = _within(alpha, ALPHA_BUDGET) | _within(others, COLOR_BUDGET)
    return {image: Fit(size, image not in sharp) for image, size in sizes.items()}


def with_reduced_alpha(materials: Sequence[Material]) -> list[Image]:
    """Lists the images that decide alpha and do not fit at full size."""
    return [image for image, size in _within(_deciding_alpha(materials), ALPHA_BUDGET).items() if size != image.size]


def _deciding_alpha(materials: Sequence[Material]) -> dict[Image, None]:
    """Returns them as an ordered set. An image without alpha counts only if it says how much a glass transmits."""
    return {
        image: None
        for material in materials
        for image in material.alpha_images
        if image.may_have_alpha or (material.transmission_texture and image is material.transmission_texture.image)
    }


def _within(images: Collection[Image], budget: int) -> dict[Image, tuple[int, int]]:
    """Halves the largest image until all fit."""
    sizes = {image: image.size for image in images}
    # A heap with the largest area on top. The index breaks ties, since images cannot be compared.
    largest = [(-width * height, at, image) for at, (image, (width, height)) in enumerate(sizes.items())]
    heapq.heapify(largest)
    texels = -sum(each[0] for each in largest)
    while texels * 4 > budget:
        negative_area, at, image = largest[0]
        width, height = sizes[image] = (sizes[image][0] + 1) // 2, (sizes[image][1] + 1) // 2
        texels += negative_area + width * height
        heapq.heapreplace(largest, (-width * height, at, image))
    return sizes
