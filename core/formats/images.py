"""Decodes texture images. One that cannot be read becomes a placeholder and a notice."""

import io
from collections.abc import Callable

import numpy as np
import PIL.Image

from okeditor.core.data.material import Image
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading

# Named one by one because some of Pillow's other readers start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "TGA")

_CHECKER = np.array([[230, 40, 220, 255], [40, 40, 40, 255]], np.uint8)[(np.indices((64, 64)) // 8).sum(0) % 2]


def load_image(reading: Reading, name: str, read: Callable[[], bytes]) -> Image:
    try:
        picture = _open(read())
    except LoadError as error:
        return placeholder(reading, name, str(error))
    reading.spend(picture.width * picture.height * 4, f"the image '{name}'")
    try:
        if picture.mode.startswith("I;16"):  # Pillow would clip these to 255, not scale them.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return Image(np.asarray(picture.convert("RGBA")), name)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        return placeholder(reading, name, f"it is damaged ({error})")


def placeholder(reading: Reading, name: str, problem: str) -> Image:
    problem = problem.replace(f"'{name}'", "it")
    reading.notice(f"The texture '{name}' is shown as a placeholder: {problem}.")
    return Image(_CHECKER, name, problem)


def _open(data: bytes) -> PIL.Image.Image:
    if data.startswith(b"\xabKTX 20"):
        raise LoadError("KTX2 images cannot be decoded")
    try:
        return PIL.Image.open(io.BytesIO(data), formats=FORMATS)
    except PIL.Image.DecompressionBombError:
        raise LoadError("it has too many pixels") from None
    except (OSError, ValueError, NotImplementedError):
        raise LoadError("it is not an image in a known format") from None
