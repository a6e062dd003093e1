"""The pixels of a texture."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array, read_only, run_starts, starts_of
from okeditor.core.data.origin import Origin
from okeditor.core.data.text import printable
from okeditor.core.data.threads import map_on_threads
from okeditor.core.errors import SceneError

# Up to this alpha a texel's colour is not meant to be seen. Lossy formats do not keep an alpha of exactly 0.
UNSEEN_UP_TO = 8
# A thread takes images of about this many pixels at a time. Those above the second limit are too large to hold several.
_PIXELS_PER_TASK, _LARGEST_ON_THREADS = 512**2, 4096**2

T = TypeVar("T")
AnyImage = TypeVar("AnyImage", bound="Image")


class Image:
    """RGBA bytes, height x width x 4, top row first. An image never changes, and equals only itself.

    An image with a `problem` is a placeholder for one that could not be read. If it is also `missing`, the file could
    not be found or opened.

    When its file is repainted, a new image becomes its `latest` version. All versions have the same `first` one.
    """

    # The bytes of the file that it was decoded from. Saving writes these, and does not encode the pixels again.
    encoded = b""
    # False if its format or header rules alpha out. Unlike `has_alpha`, this needs no decoding.
    may_have_alpha = True
    # The first entry of `textures` that showed it, if it was read from a glTF. Only the first version has this.
    origin: Origin | None = None
    _first: "Image | None" = None
    _latest: "Image | None" = None  # Only the first version has this, so that those in between can be freed.

    def __init__(self, pixels: Array, name: str = "", problem: str = "", *, missing: bool = False) -> None:
        pixels = np.ascontiguousarray(pixels)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 4 or not pixels.size:
            raise SceneError(f"an image must be uint8, height x width x 4, not {pixels.dtype} {pixels.shape}")
        self._pixels = read_only(pixels.copy()) if pixels.flags.writeable else pixels
        self.size = pixels.shape[1], pixels.shape[0]
        self.name, self.problem, self.missing = name, problem, missing

    def __repr__(self) -> str:
        return f"<Image {self.name!r}, {self.size[0]}x{self.size[1]}>"

    @property
    def pixels(self) -> Array:
        """A model's larger images are decoded for each use, so keep this in a variable while you need it."""
        return self._pixels

    @property
    def preview(self) -> Array:
        """The pixels if they are in memory, or else a small sample of them."""
        return self._pixels

    @cached_property
    def alpha_histogram(self) -> Array:
        return alpha_histogram_of(self.pixels)

    @property
    def has_alpha(self) -> bool:
        """Whether any pixel has an alpha below 255."""
        return self.may_have_alpha and bool(self.alpha_histogram[:255].any())

    def scaled(self, size: tuple[int, int], averaged: bool = True) -> Array:
        """Returns the pixels at a smaller size: with a box filter if `averaged`, and otherwise by nearest neighbour."""
        if size == self.size:
            return self.pixels
        method = PIL.Image.Resampling.BOX if averaged else PIL.Image.Resampling.NEAREST
        # Channel by channel: Pillow would weigh an RGBA image by its alpha, and so lose the colour where that is 0.
        bands = PIL.Image.fromarray(self.pixels).split()
        return np.asarray(PIL.Image.merge("RGBA", [band.resize(size, method) for band in bands]))

    def keep_scaled(self, size: tuple[int, int], averaged: bool) -> None:
        """Caches the result of `scaled`. Only a subclass that decodes its pixels for each use needs to."""

    def current(self) -> "Image":
        """Returns the image as its file holds it now. It may have been repainted since it was read."""
        return self

    def files(self) -> list[Path]:
        """Lists the files that `current` reads. An embedded image has none."""
        return []

    def keep_like(self, other: "Image") -> None:
        """Caches what another version has cached. Only a subclass that decodes its pixels for each use needs to."""

    @property
    def first(self) -> "Image":
        return self._first or self

    @property
    def latest(self) -> "Image":
        return self.first._latest or self.first

    def supersede(self, older: "Image") -> None:
        """Makes this image the latest version of another."""
        self._first = older.first
        self._first._latest = self


def map_images(function: Callable[[AnyImage], T], images: Sequence[AnyImage]) -> Iterator[T]:
    """Calls a function that decodes or scales each image, on several threads, and yields its results in order."""
    pixels = np.array([image.size[0] * image.size[1] for image in images], np.int64)
    if pixels.max(initial=0) > _LARGEST_ON_THREADS:
        return map(function, images)
    edges = [*run_starts(starts_of(pixels) // _PIXELS_PER_TASK).tolist(), len(images)]
    tasks = [images[start:end] for start, end in pairwise(edges)]
    return chain.from_iterable(map_on_threads(lambda task: [function(image) for image in task], tasks))


def mip_sizes(size: tuple[int, int]) -> list[tuple[int, int]]:
    """Returns the width and height of every mipmap level, from level 0 down to 1 x 1."""
    return [(max(size[0] >> level, 1), max(size[1] >> level, 1)) for level in range(max(size).bit_length())]


def alpha_histogram_of(pixels: Array) -> Array:
    """Counts the pixels that have each of the 256 alpha values."""
    return read_only(np.array(PIL.Image.fromarray(pixels).getchannel("A").histogram()))


def unreadable_texture(image: Image) -> str:
    """Returns the blocker for a placeholder image: the sentence that says why its scene cannot be judged."""
    return printable(f"the texture '{image.name}' cannot be read: {image.problem}")
