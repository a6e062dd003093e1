"""Decodes texture images. One that cannot be read becomes a placeholder and a notice."""

import io
import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image, alpha_histogram_of, map_images
from okeditor.core.data.material import Texture
from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError, NotAnImage
from okeditor.core.formats.archives import archive_of
from okeditor.core.formats.input_protection import record_loaded
from okeditor.core.formats.load_context import LoadContext, read_file
from okeditor.core.optional_parts import not_installed

# The formats are listed because some of Pillow's other readers start external programs.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "DDS", "PPM", "TGA")
MAX_PIXELS = 16384**2
PREVIEW_SIDE = 512
# Pillow warns above this limit and refuses above twice it. Its default would refuse a real 16K texture.
PIL.Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
# For each media subtype, the offset and the bytes of its magic number.
_SIGNATURES = {
    "png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8\xff"), "webp": (8, b"WEBP"), "ktx2": (0, b"\xabKTX 20"),
    "avif": (4, b"ftypavi"), "vnd-ms.dds": (0, b"DDS |"), "gif": (0, b"GIF8"), "bmp": (0, b"BM"),
}  # fmt: skip
_CHECKER = np.array([[230, 40, 220, 255], [40, 40, 40, 255]], np.uint8)[(np.indices((64, 64)) // 8).sum(0) % 2]
_ktx2_lock = threading.Lock()  # The transcoder fills global tables when it is first used.
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels"


class _Unreadable(Exception):
    """An image cannot be decoded. Unlike a LoadError, this does not stop the model from opening."""


class LazyImage(Image, ABC):
    """An image that is decoded whenever its pixels are needed, since a model's images may not all fit in memory.

    Its alpha histogram and a small preview are cached at the first decoding. Only then does damage that the header does
    not show set `problem`.
    """

    def __init__(self, name: str, size: tuple[int, int]) -> None:
        self.name, self.size, self.problem, self.missing = name, size, "", False
        self._cached_pixels: Array | None = None
        self._summary: tuple[Array, Array] | None = None
        self._scaled: tuple[tuple[tuple[int, int], bool], Array] | None = None

    @abstractmethod
    def _decode(self) -> Array: ...

    def keep_if_room(self, context: LoadContext) -> None:
        """Decodes the image now and caches its pixels, if the model's budget for that is not yet used up."""
        if self.claim_room(context):
            self.keep()

    def claim_room(self, context: LoadContext) -> bool:
        return context.may_keep_image(self.size[0] * self.size[1] * 4)

    def keep(self) -> None:
        self._cached_pixels = self._decode_or_placeholder()

    def _decode_or_placeholder(self) -> Array:
        try:
            return self._decode()
        except _Unreadable as error:
            self.problem = str(error)
            return np.asarray(PIL.Image.fromarray(_CHECKER).resize(self.size, PIL.Image.Resampling.NEAREST))

    @property
    def pixels(self) -> Array:
        if self._cached_pixels is not None:
            return self._cached_pixels
        pixels = self._decode_or_placeholder()
        self._summary = self._summary or self._summarize(pixels)
        return pixels

    def _summarize(self, pixels: Array) -> tuple[Array, Array]:
        """Returns the alpha histogram and the preview."""
        step = -(-max(self.size) // PREVIEW_SIDE)
        return alpha_histogram_of(pixels), pixels[::step, ::step].copy()

    def _cached_summary(self) -> tuple[Array, Array]:
        self._summary = self._summary or self._summarize(
            self._decode_or_placeholder() if self._cached_pixels is None else self._cached_pixels
        )
        return self._summary

    @cached_property
    def alpha_histogram(self) -> Array:
        return self._cached_summary()[0]

    @property
    def preview(self) -> Array:
        return self._cached_summary()[1] if self._cached_pixels is None else self._cached_pixels

    def scaled(self, size: tuple[int, int], averaged: bool = True) -> Array:
        kept = self._scaled
        return kept[1] if kept and kept[0] == (size, averaged) else super().scaled(size, averaged)

    def keep_scaled(self, size: tuple[int, int], averaged: bool) -> None:
        self._scaled = (size, averaged), self.scaled(size, averaged)

    def keep_like(self, other: Image) -> None:
        if isinstance(other, LazyImage) and other._cached_pixels is not None:
            self.keep_if_room(LoadContext(Path()))
        if isinstance(other, LazyImage) and other._scaled and other.size == self.size:
            self.keep_scaled(*other._scaled[0])
        _ = self.alpha_histogram


class FileImage(LazyImage):
    """An image from the bytes of an image file. If it has a file of its own, `locate` finds it or raises LoadError."""

    def __init__(self, data: bytes, name: str, locate: Callable[[], Path] | None = None) -> None:
        size, self.may_have_alpha = _read_header(data)
        super().__init__(name, size)
        self.encoded, self._locate = data, locate

    def _decode(self) -> Array:
        return _decode_ktx2(self.encoded) if media_type(self.encoded) == "image/ktx2" else _decode(self.encoded)

    def files(self) -> list[Path]:
        if self.first is not self:
            return self.first.files()
        with suppress(LoadError):
            # An entry of an archive cannot be repainted, watched or linked to.
            return [path] if self._locate and not archive_of(path := self._locate()) else []
        return []

    def move_to(self, path: Path) -> None:
        """Follows a copy of the image's file from now on, in all its versions."""
        assert isinstance(self.first, FileImage)
        self.first._locate = lambda: path

    def current(self) -> Image:
        for path in self.files():
            with suppress(LoadError, _Unreadable):
                if (data := read_file(path)) != self.encoded and is_complete_image(data):
                    return FileImage(data, self.name, self._locate)
        return self


class ImageSource(NamedTuple):
    """`read` returns an image's bytes. If it has a file of its own, `locate` finds it. Both may raise LoadError."""

    name: str
    read: Callable[[], bytes]
    locate: Callable[[], Path] | None


def try_images(context: LoadContext, sources: Sequence[ImageSource]) -> Iterator[Image]:
    """Yields each image, or else a placeholder. It gives no notice, since the caller may have another image to try.

    Those that there is room for in memory are decoded now, on several threads.
    """
    images = [_undecoded(each) for each in sources]
    kept = {each: None for each in images if isinstance(each, FileImage) and each.claim_room(context)}
    decoded = map_images(LazyImage.keep, list(kept))
    for image in images:
        if image in kept:
            next(decoded)
        yield _stand_in(image.name, image.problem, image.encoded) if image in kept and image.problem else image


def try_image(context: LoadContext, name: str, read: Callable[[], bytes], locate: Callable[[], Path] | None) -> Image:
    [image] = try_images(context, [ImageSource(name, read, locate)])
    return image


def _undecoded(source: ImageSource) -> Image:
    try:
        data = source.read()
    except LoadError as error:
        return placeholder_for(source.name, error)
    try:
        return FileImage(data, source.name, source.locate)
    except _Unreadable as error:
        return _stand_in(source.name, str(error), data)


def _stand_in(name: str, problem: str, data: bytes) -> Image:
    image = placeholder(name, problem)
    image.may_have_alpha = media_type(data) != "image/jpeg"
    return image


def placeholder(name: str, problem: str, missing: bool = False) -> Image:
    return Image(_CHECKER, name, problem.replace(f"'{name}'", "it"), missing=missing)


def placeholder_for(name: str, error: LoadError) -> Image:
    return placeholder(name, str(error), missing=not isinstance(error, NotAnImage))


def report_if_unreadable(context: LoadContext, image: Image) -> Image:
    if image.problem:
        context.notice(f"The texture '{image.name}' is shown as a placeholder: {image.problem}.")
    return image


def media_type(data: bytes) -> str | None:
    """Returns the MIME type that the magic number shows, or None if it is not that of an image."""
    return next((f"image/{name}" for name, (at, start) in _SIGNATURES.items() if data.startswith(start, at)), None)


def is_complete_image(data: bytes) -> bool:
    """Tells whether the data decodes, which a file that a paint program is still writing does not.

    KTX2 is taken on trust, since its decoder may not be installed.
    """
    try:
        return media_type(data) == "image/ktx2" or bool(_read_header(data) and _decode(data).size)
    except _Unreadable:
        return False


def portable_bytes(image: Image, keep_alpha: bool = True) -> bytes:
    """Returns what the image's file holds now, as PNG or JPEG, which every reader supports."""
    image = image.latest.current()
    if media_type(image.encoded) in ("image/png", "image/jpeg") and (keep_alpha or not image.has_alpha):
        return image.encoded
    file = io.BytesIO()
    PIL.Image.fromarray(image.pixels).convert("RGBA" if keep_alpha else "RGB").save(file, "PNG")
    return file.getvalue()


def load_texture(path: str | os.PathLike[str]) -> Texture:
    """Loads an image file as a texture. Raises LoadError."""
    file = Path(path).absolute()
    image = try_image(LoadContext(file), file.name, partial(read_file, file), lambda: file)
    if not image.problem:
        _ = image.preview  # This decodes an image that was too large to be cached, and so finds any damage.
    if image.problem:
        raise LoadError(printable(f"{os.fspath(path)}: {image.problem}"))
    record_loaded(lambda: [file])
    return Texture(image)


def decoded_size(data: bytes) -> int:
    """Returns the size of the pixels in bytes, from the header alone, or 0 if the image is unreadable."""
    try:
        (width, height), _ = _read_header(data)
    except _Unreadable:
        return 0
    return width * height * 4


def _read_header(data: bytes) -> tuple[tuple[int, int], bool]:
    """Returns the width and height, and whether the image may have alpha."""
    if media_type(data) == "image/ktx2":
        _ktx2_decoder()
        # We read the size ourselves, because the transcoder allocates memory as soon as it opens a file.
        size, alpha = (int.from_bytes(data[20:24], "little"), int.from_bytes(data[24:28], "little")), True
    else:
        with _reporting_damage(data):
            picture = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
            size, alpha = picture.size, picture.has_transparency_data or picture.mode == "P"
    if not 0 < size[0] * size[1] <= MAX_PIXELS:
        raise _Unreadable(_TOO_LARGE if all(size) else "it is damaged")
    return size, alpha


@contextmanager
def _reporting_damage(data: bytes) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except PIL.Image.DecompressionBombError:
        raise _Unreadable(_TOO_LARGE) from None
    except PIL.UnidentifiedImageError:
        raise _Unreadable("it is damaged" if media_type(data) else "it is not an image in a known format") from None
    except Exception as error:  # Pillow's readers raise nearly any kind of exception.
        raise _Unreadable(f"it is damaged ({error})") from None


def _decode(data: bytes) -> Array:
    with _reporting_damage(data):
        picture: PIL.Image.Image = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
        if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 255, not scale them.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return np.asarray(picture if picture.mode == "RGBA" else picture.convert("RGBA"))


def _ktx2_decoder() -> Any:
    try:
        import opengl_basisu  # It has no wheel for Linux on ARM.
    except ImportError:
        raise _Unreadable(not_installed("KTX2", "opengl-basisu")) from None
    return opengl_basisu


def _decode_ktx2(data: bytes) -> Array:
    basisu = _ktx2_decoder()
    try:
        with _ktx2_lock:
            return np.ascontiguousarray(basisu.open(data).transcode(basisu.Target.RGBA8).data)
    except basisu.BasisuError as error:
        raise _Unreadable(f"it is damaged, or not of a kind that glTF allows ({error})") from None
