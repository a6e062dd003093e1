"""Stores the images that edits have added to a glTF: linked if the file links its own, and otherwise embedded."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from okeditor.core.data.image import Image
from okeditor.core.formats.atomic_write import SideFiles
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.images import FileImage, media_type
from okeditor.core.formats.path_resolution import real_path

LONGEST_STEM = 100


def linked_uris(source: SourceFile) -> list[str]:
    """Lists the URIs of the images that have files of their own."""
    uris = (each.get("uri") for each in source.read_only_entries("images") if isinstance(each, dict))
    return [uri for uri in uris if isinstance(uri, str) and not uri.startswith("data:")]


class ImageLinker:
    """Gives the new images of one save their files, in the folder where most of the model's other images are."""

    def __init__(self, source: SourceFile, side_files: SideFiles) -> None:
        self._side_files = side_files
        folders = (PurePosixPath(unquote(uri).replace("\\", "/")).parent for uri in linked_uris(source))
        inside = Counter(
            each for each in folders if not each.is_absolute() and ".." not in each.parts and ":" not in str(each)
        )
        self._folder = inside.most_common(1)[0][0] if inside else PurePosixPath()
        self.notes: list[str] = []

    def link(self, name: str, data: bytes, image: Image | None) -> str:
        """Returns the URI. A file that is in the model's folder already stays where it is, and any other is copied."""
        model_folder = self._side_files.folder
        own = [real_path(each) for each in image.files()] if isinstance(image, FileImage) else []
        is_converted = image is None or media_type(image.encoded) != media_type(data)
        if own and own[0].is_relative_to(model_folder) and not is_converted:
            wanted = own[0].relative_to(model_folder).as_posix()
        else:
            wanted = (self._folder / _file_name(name, data)).as_posix()
        given = self._side_files.add(wanted, data)
        if isinstance(image, FileImage) and own != [copy := model_folder / given]:
            self.notes.append(f"The texture '{image.name}' was copied to '{given}': repaint that one from now on.")
            self._side_files.when_written.append(lambda: image.move_to(copy))
        return quote(given)


def _file_name(name: str, data: bytes) -> str:
    """An image's name may come from a model, so it gives only the stem, and the data gives the suffix."""
    stem = Path(re.split(r"[/\\]", name)[-1]).stem
    stem = re.sub(r"[^\w .-]", "_", stem)[:LONGEST_STEM].strip(" .") or "texture"
    kind = re.split("[/.]", media_type(data) or "")[-1]
    return f"{stem}.{kind.replace('jpeg', 'jpg')}"
