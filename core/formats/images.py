"""Decodes texture images. One that cannot be read becomes a placeholder and a notice."""

import io
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image

from okeditor.core.data.material import Image, Texture
from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading, read_file

# Named one by one because some of Pillow's other readers start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "TGA")

_SIGNATURES = {
    "png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8\xff"), "webp": (8, b"WEBP"), "ktx2": (0, b"\xabKTX 20"),
    "avif": (4, b"ftypavi"), "vnd-ms.dds": (0, b"DDS |"), "gif": (0, b"GIF8"), "bmp": (0, b"BM"),
}  # fmt: skip
_CHECKER = np.array([[230, 40, 220, 255], [40, 40, 40, 255]], np.uint8)[(np.indices((64, 64)) // 8).sum(0) % 2]


def load_image(reading: Reading, name: str, read: Callable[[], bytes]) -> Image:
    try:
        picture = _open(data := read())
    except LoadError as error:
        return placeholder(reading, name, str(error))
    reading.spend(picture.width * picture.height * 4, f"the image '{name}'")
    try:
        if picture.mode.startswith("I;16"):  # Pillow would clip these to 255, not scale them.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return Image(np.asarray(picture.convert("RGBA")), name, encoded=data)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        return placeholder(reading, name, f"it is damaged ({error})")


def placeholder(reading: Reading, name: str, problem: str) -> Image:
    problem = problem.replace(f"'{name}'", "it")
    reading.notice(f"The texture '{name}' is shown as a placeholder: {problem}.")
    return Image(_CHECKER, name, problem)


def media_type(data: bytes) -> str | None:
    """None for anything that is not an image."""
    return next((f"image/{name}" for name, (at, start) in _SIGNATURES.items() if data.startswith(start, at)), None)


def portable_bytes(image: Image, keep_alpha: bool = True) -> bytes:
    """As PNG or JPEG, which every reader knows."""
    if media_type(image.encoded) in ("image/png", "image/jpeg") and (
        keep_alpha or not image.alpha_histogram[:255].any()
    ):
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


def _open(data: bytes) -> PIL.Image.Image:
    if media_type(data) == "image/ktx2":
        raise LoadError("KTX2 images cannot be decoded")
    try:
        return PIL.Image.open(io.BytesIO(data), formats=FORMATS)
    except PIL.Image.DecompressionBombError:
        raise LoadError("it has too many pixels") from None
    except (OSError, ValueError, NotImplementedError):
        raise LoadError("it is not an image in a known format") from None
