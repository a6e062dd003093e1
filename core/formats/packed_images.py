"""An image made from channels of other images, such as the colours of one with the brightness of another as alpha."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.formats.images import LazyImage

ALPHA_OR_BRIGHTNESS = "A or L"


class ChannelSource(NamedTuple):
    """A channel of an image, times `scale` and plus `bias`. `channel` is R, G, B, A, L for brightness, or the above."""

    image: Image
    channel: str
    scale: float = 1.0
    bias: float = 0.0

    @property
    def band(self) -> str:
        if self.channel == ALPHA_OR_BRIGHTNESS:
            return "A" if self.image.has_alpha else "L"
        return self.channel


def colors_of(image: Image | None) -> tuple[ChannelSource | None, ...]:
    return tuple(ChannelSource(image, channel) if image else None for channel in "RGB")


class PackedImage(LazyImage):
    """`sources` are for red, green, blue and alpha. None stands for 255. It is as large as the largest of them."""

    def __init__(self, sources: tuple[ChannelSource | None, ...]) -> None:
        images = [each.image for each in sources if each]
        size = max(each.size[0] for each in images), max(each.size[1] for each in images)
        super().__init__(images[0].name, size)
        self._sources, self.problem, self.may_have_alpha = sources, images[0].problem, sources[3] is not None

    def _decode(self) -> Array:
        images = {each.image for each in self._sources if each}
        pictures = {image: PIL.Image.fromarray(image.pixels) for image in images}
        bands = [
            _band(pictures[each.image], each).resize(self.size) if each else PIL.Image.new("L", self.size, 255)
            for each in self._sources
        ]
        return np.asarray(PIL.Image.merge("RGBA", bands))

    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for each in self._sources if each for file in each.image.files()))

    def current(self) -> Image:
        now = {image: image.current() for image in {each.image for each in self._sources if each}}
        sources = tuple(each and each._replace(image=now[each.image]) for each in self._sources)
        return self if sources == self._sources else PackedImage(sources)


def _band(picture: PIL.Image.Image, source: ChannelSource) -> PIL.Image.Image:
    band = picture.convert("L") if source.band == "L" else picture.getchannel(source.band)
    table = np.nan_to_num(np.arange(256) * source.scale + 255 * source.bias).round().clip(0, 255)
    return band.point(table.astype(int).tolist())
