"""Loads the image files that an MTL or a PLY names."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from okeditor.core.data.image import Image, unreadable_texture
from okeditor.core.errors import LoadError, NotAnImage
from okeditor.core.formats.images import decoded_size, placeholder_for, report_if_unreadable, try_image
from okeditor.core.formats.limits import check_image_bytes
from okeditor.core.formats.load_context import LoadContext, Reference, read_file
from okeditor.core.formats.path_resolution import IMAGE_SUFFIXES, FileRole


def load_images(references: Iterable[Reference], context: LoadContext) -> dict[Reference, Image]:
    """Returns an image or a placeholder for each reference. A file is decoded once, under however many names."""
    images: dict[Reference, Image] = {}
    paths: dict[Reference, Path] = {}
    files: dict[Path, tuple[Reference, bytes]] = {}
    for reference in dict.fromkeys(references):
        name = reference[0][0]
        try:
            if (path := _locate(context, reference)) not in files:
                files[path] = reference, read_file(path)
                context.reserve(len(files[path][1]), name)
            paths[reference] = path
        except LoadError as error:
            images[reference] = report_if_unreadable(context, placeholder_for(name, error))
    check_image_bytes(sum(decoded_size(data) for _, data in files.values()), "its textures")
    decoded: dict[Path, Image] = {}
    for path, (reference, data) in files.items():
        context.progress(0.8, "Decoding textures")
        image = try_image(context, reference[0][0], partial(bytes, data), partial(_reread, context, reference))
        decoded[path] = report_if_unreadable(context, image)
    return images | {reference: decoded[path] for reference, path in paths.items()}


def _locate(context: LoadContext, reference: Reference) -> Path:
    path = context.locate(reference[0], FileRole.IMAGE, reference[1]).resolve()
    # TGA has no signature, so almost anything could be taken for one.
    if path.suffix and path.suffix.lower() not in IMAGE_SUFFIXES:
        raise NotAnImage("it is not an image in a known format")
    return path


def _reread(context: LoadContext, reference: Reference) -> bytes:
    return read_file(_locate(context, reference))


def require_image(context: LoadContext, image: Image) -> None:
    """Keeps the scene from being judged if the image is unreadable, since its alpha picks the render pass."""
    if image.problem:
        context.blocker(unreadable_texture(image))
