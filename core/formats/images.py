"""Decodes texture images. One that cannot be read becomes a placeholder and a notice."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Image, Texture
from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading, read_file

# Named one by one because some of Pillow's other readers start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "DDS", "PPM", "TGA")
MAX_PIXELS = 16384**2

# Pillow warns from its limit on and refuses from twice that, which by default is less than a real 16K texture.
PIL.Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)

_SIGNATURES = {
    "png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8\xff"), "webp": (8, b"WEBP"), "ktx2": (0, b"\xabKTX 20"),
    "avif": (4, b"ftypavi"), "vnd-ms.dds": (0, b"DDS |"), "gif": (0, b"GIF8"), "bmp": (0, b"BM"),
}  # fmt: skip
_CHECKER = np.array([[230, 40, 220, 255], [40, 40, 40, 255]], np.uint8)[(np.indices((64, 64)) // 8).sum(0) % 2]
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels"


class _Unreadable(Exception):
    """Unlike a LoadError, it does not stop the model."""


def load_image(reading: Reading, name: str, read: Callable[[], bytes]) -> Image:
    return noticed(reading, try_image(reading, name, read))


def try_image(reading: Reading, name: str, read: Callable[[], bytes]) -> Image:
    """Without a notice, for where another image may stand in."""
    try:
        data = read()
    except LoadError as error:
        return placeholder(name, str(error))

    def admit(width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise _Unreadable(_TOO_LARGE)
        reading.spend(width * height * 4, f"the image '{name}'")

    try:
        return Image((_decode_ktx2 if media_type(data) == "image/ktx2" else _decode)(data, admit), name, encoded=data)
    except _Unreadable as error:
        return placeholder(name, str(error))


def placeholder(name: str, problem: str) -> Image:
    return Image(_CHECKER, name, problem.replace(f"'{name}'", "it"))


def noticed(reading: Reading, image: Image) -> Image:
    if image.problem:
        reading.notice(f"The texture '{image.name}' is shown as a placeholder: {image.problem}.")
    return image


def media_type(data: bytes) -> str | None:
    """None for anything that is not an image."""
    return next((f"image/{name}" for name, (at, start) in _SIGNATURES.items() if data.startswith(start, at)), None)


def portable_bytes(image: Image, keep_alpha: bool = True) -> bytes:
    """As PNG or JPEG, which every reader knows."""
    if media_type(image.encoded) in ("image/png", "image/jpeg") and (keep_alpha or not image.has_alpha):
        return image.encoded
    file = io.BytesIO()
    PIL.Image.fromarray(image.pixels).convert("RGBA" if keep_alpha else "RGB").save(file, "PNG")
    return file.getvalue()


def load_texture(path: str | os.PathLike[str]) -> Texture:
    """An image file as a texture. Raises LoadError."""
    reading = Reading(Path(path), lambda share, doing: None)
    image = load_image(reading, reading.path.name, lambda: read_file(reading.path))
    if image.problem:
        raise LoadError(printable(f"{os.fspath(path)}: {image.problem}"))
    return Texture(image)


def _decode(data: bytes, admit: Callable[[int, int], None]) -> Array:
    try:
        picture: PIL.Image.Image = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
        admit(*picture.size)
        if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 255, not scale them.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return np.asarray(picture.convert("RGBA"))
    except (LoadError, _Unreadable):
        raise
    except PIL.Image.DecompressionBombError:
        raise _Unreadable(_TOO_LARGE) from None
    except PIL.UnidentifiedImageError:
        raise _Unreadable("it is damaged" if media_type(data) else "it is not an image in a known format") from None
    except Exception as error:  # Pillow's readers let nearly any kind escape.
        raise _Unreadable(f"it is damaged ({error})") from None


def ktx2_size(data: bytes) -> tuple[int, int]:
    """From the header, since the transcoder takes memory as soon as it opens a file."""
    return int.from_bytes(data[20:24], "little"), int.from_bytes(data[24:28], "little")


def _decode_ktx2(data: bytes, admit: Callable[[int, int], None]) -> Array:
    try:
        import opengl_basisu  # It has no wheel for Linux on ARM.
    except ImportError:
        raise _Unreadable("KTX2 needs the package opengl-basisu, which is not installed") from None
    admit(*ktx2_size(data))
    try:
        pixels: Array = opengl_basisu.open(data).transcode(opengl_basisu.Target.RGBA8).data
    except opengl_basisu.BasisuError as error:
        raise _Unreadable(f"it is damaged, or not of a kind that glTF allows ({error})") from None
    return pixels
