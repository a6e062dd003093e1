"""The image files that an MTL or a PLY names, and what any image will take in memory."""

import io
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import PIL.Image

from okeditor.core.data.material import Image
from okeditor.core.errors import LoadError
from okeditor.core.formats.images import FORMATS, MAX_PIXELS, ktx2_size, load_image, media_type, noticed, placeholder
from okeditor.core.formats.limits import check_bytes
from okeditor.core.formats.reach import IMAGE_SUFFIXES, Side
from okeditor.core.formats.reading import Reading, read_file

# The ways in which a name can be read, and the folder of the file that it stands in.
Reference = tuple[tuple[str, ...], Path | None]


def load_images(references: Iterable[Reference], reading: Reading) -> dict[Reference, Image]:
    """A file is decoded once, however it is named."""
    images: dict[Reference, Image] = {}
    found: dict[Reference, Path] = {}
    files: dict[Path, tuple[str, bytes]] = {}
    for reference in dict.fromkeys(references):
        try:
            (name, *_), folder = reference
            if (path := reading.locate(reference[0], Side.IMAGE, folder).resolve()) not in files:
                # TGA has no signature, so almost anything could be taken for one.
                if path.suffix and path.suffix.lower() not in IMAGE_SUFFIXES:
                    raise LoadError("it is not an image in a known format")
                files[path] = name, read_file(path)
                reading.spend(len(files[path][1]), name)
            found[reference] = path
        except LoadError as error:
            images[reference] = noticed(reading, placeholder(reference[0][0], str(error)))
    check_bytes(sum(decoded_size(data) for _, data in files.values()), "its textures")
    decoded: dict[Path, Image] = {}
    for path, (name, data) in files.items():
        reading.progress(0.8, "Decoding textures")
        decoded[path] = load_image(reading, name, partial(bytes, data))
    return images | {reference: decoded[path] for reference, path in found.items()}


def decoded_size(image: bytes) -> int:
    """From the header alone. Nothing, for an image that will not be decoded."""
    width = height = 0
    if media_type(image) == "image/ktx2":
        width, height = ktx2_size(image)
    with suppress(Exception):  # Pillow's readers let nearly any kind escape.
        width, height = PIL.Image.open(io.BytesIO(image), formats=FORMATS).size
    return width * height * 4 if width * height <= MAX_PIXELS else 0
