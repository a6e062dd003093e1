"""Loads the image files that a model names, in any format but glTF."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from okeditor.core.data.image import Image, unreadable_texture
from okeditor.core.errors import LoadError, NotAnImage
from okeditor.core.formats.archives import archive_of, resolved
from okeditor.core.formats.images import ImageSource, decoded_size, placeholder_for, report_if_unreadable, try_images
from okeditor.core.formats.limits import check_image_bytes
from okeditor.core.formats.load_context import LoadContext, Reference
from okeditor.core.formats.path_resolution import IMAGE_SUFFIXES, FileRole


def load_images(
    references: Iterable[Reference], context: LoadContext, embedded: Mapping[Reference, bytes] | None = None
) -> dict[Reference, Image]:
    """Returns an image or a placeholder for each reference. A file is decoded once, under however many names.

    `embedded` has the images that are inside the model's own file.
    """
    images: dict[Reference, Image] = {}
    sources: dict[Reference, Path | bytes] = {}
    files: dict[Path | bytes, tuple[Reference, bytes]] = {}
    for reference in dict.fromkeys(references):
        name = reference[0][0]
        try:
            if (source := (embedded or {}).get(reference) or _locate(context, reference)) not in files:
                files[source] = reference, source if isinstance(source, bytes) else context.read(source)
                context.reserve(len(files[source][1]), name)
            sources[reference] = source
        except LoadError as error:
            images[reference] = report_if_unreadable(context, placeholder_for(name, error))
    check_image_bytes(sum(decoded_size(data) for _, data in files.values()), "its textures")
    wanted = []
    for source, (reference, data) in files.items():
        is_on_disk = isinstance(source, Path) and not archive_of(source)
        locate = partial(_locate, context, reference) if is_on_disk else None
        wanted.append(ImageSource(reference[0][0], partial(bytes, data), locate))
    decoded: dict[Path | bytes, Image] = {}
    for source, image in zip(files, try_images(context, wanted), strict=True):
        context.progress(0.8, "Decoding textures")
        decoded[source] = report_if_unreadable(context, image)
    return images | {reference: decoded[source] for reference, source in sources.items()}


def _locate(context: LoadContext, reference: Reference) -> Path:
    path = resolved(context.locate(reference[0], FileRole.IMAGE, reference[1]))
    # TGA has no signature, so almost anything could be taken for one.
    if path.suffix and path.suffix.lower() not in IMAGE_SUFFIXES:
        raise NotAnImage("it is not an image in a known format")
    return path


def require_image(context: LoadContext, image: Image) -> None:
    """Keeps the scene from being judged if the image is unreadable, since its alpha picks the render pass."""
    if image.problem:
        context.blocker(unreadable_texture(image))
