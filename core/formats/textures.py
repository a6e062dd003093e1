"""Loads the image files that an MTL or a PLY names."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from okeditor.core.data.image import Image, unreadable_texture
from okeditor.core.errors import LoadError, NotAnImage
from okeditor.core.formats.images import decoded_size, noticed, placeholder_for, try_image
from okeditor.core.formats.limits import check_image_bytes
from okeditor.core.formats.path_resolution import IMAGE_SUFFIXES, Side
from okeditor.core.formats.reading import Reading, Reference, read_file


def load_images(references: Iterable[Reference], reading: Reading) -> dict[Reference, Image]:
    """Returns an image or a placeholder for each reference. A file is decoded once, under however many names."""
    images: dict[Reference, Image] = {}
    paths: dict[Reference, Path] = {}
    files: dict[Path, tuple[Reference, bytes]] = {}
    for reference in dict.fromkeys(references):
        name = reference[0][0]
        try:
            if (path := _locate(reading, reference)) not in files:
                files[path] = reference, read_file(path)
                reading.spend(len(files[path][1]), name)
            paths[reference] = path
        except LoadError as error:
            images[reference] = noticed(reading, placeholder_for(name, error))
    check_image_bytes(sum(decoded_size(data) for _, data in files.values()), "its textures")
    decoded: dict[Path, Image] = {}
    for path, (reference, data) in files.items():
        reading.progress(0.8, "Decoding textures")
        image = try_image(reading, reference[0][0], partial(bytes, data), partial(_reread, reading, reference))
        decoded[path] = noticed(reading, image)
    return images | {reference: decoded[path] for reference, path in paths.items()}


def _locate(reading: Reading, reference: Reference) -> Path:
    path = reading.locate(reference[0], Side.IMAGE, reference[1]).resolve()
    # TGA has no signature, so almost anything could be taken for one.
    if path.suffix and path.suffix.lower() not in IMAGE_SUFFIXES:
        raise NotAnImage("it is not an image in a known format")
    return path


def _reread(reading: Reading, reference: Reference) -> bytes:
    return read_file(_locate(reading, reference))


def require_image(reading: Reading, image: Image) -> None:
    """Keeps the scene from being judged if the image is unreadable: in these formats its alpha picks the render pass."""
    if image.problem:
        reading.blocker(unreadable_texture(image))
