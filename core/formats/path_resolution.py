"""Finds the files that a model names, and keeps it from naming any that are not its own.

Whatever is read can end up in a saved model or a report, which is then passed on.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path

from okeditor.core.errors import LoadError

LONGEST_REFERENCE = 1024
IMAGE_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".jfif", ".webp", ".ktx2", ".avif", ".dds", ".bmp", ".gif", ".tif", ".tiff", ".tga",
    ".ppm", ".pgm",
)  # fmt: skip
BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf", ".buf", ".drc")

# What an unknown extension may take along. Its contents cannot be checked, so documents and keys are left out by name.
ASSET_SUFFIXES = (
    *IMAGE_SUFFIXES, *BUFFER_SUFFIXES, ".ktx", ".basis", ".hdr", ".exr", ".svg", ".ies", ".mp3", ".wav", ".ogg", ".oga",
    ".opus", ".flac", ".aac", ".m4a", ".mp4", ".webm", ".ogv", ".glb", ".gltf", ".glsl", ".vert", ".frag", ".vs", ".fs",
    ".mtlx", ".mdl", ".ttf", ".otf", ".xmp", ".spz", ".splat", ".subtree",
)  # fmt: skip
# Where downloads keep the textures that their models name without a folder.
_USUAL_FOLDERS = (["textures"], ["..", "textures"])
_TEXTURE_FOLDER = re.compile("textur|material|maps", re.IGNORECASE)
_EVERYONE_S = re.compile(r"|(private/)?(tmp|var|var/tmp)|mnt|media|Volumes|(home|Users)(/[^/]+)?")
_NETWORK = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


class Side(Enum):
    """What a file is wanted as."""

    IMAGE = IMAGE_SUFFIXES
    BUFFER = BUFFER_SUFFIXES
    LIBRARY = (".mtl",)
    ASSET = ASSET_SUFFIXES


class Reach:
    def __init__(self, model: Path) -> None:
        self._stem = model.stem.casefold()
        # A model that is a symlink may have its files beside the link, or beside what that points at.
        self._homes = list(dict.fromkeys([real(model).parent, real(model.parent)]))
        self._listings: dict[Path, dict[str, str]] = {}

    def locate(self, names: Sequence[str], side: Side, folder: Path | None = None) -> Path:
        """Also when written with another system's separators, case or folders. `folder` is looked in first."""
        if _NETWORK.match(names[0]):
            raise LoadError(f"'{names[0]}' is on the network, which opening a model never touches")
        if len(names[0]) > LONGEST_REFERENCE:
            raise LoadError(f"its name is longer than {LONGEST_REFERENCE:,} characters")
        refusal = ""
        for path in self.candidates(names, folder):
            if not (why := self._refusal(path, side)):
                return path
            refusal = refusal or why
        raise LoadError(f"'{names[0]}' {refusal or 'was not found'}")

    def candidates(self, names: Sequence[str], folder: Path | None = None) -> Iterator[Path]:
        """The existing files that a name may mean, the likeliest first. None is opened."""
        if not _NETWORK.match(names[0]) and len(names[0]) <= LONGEST_REFERENCE:
            folders = list(dict.fromkeys([folder, *self._homes])) if folder else self._homes
            for start, parts in (guess for name in names for guess in self._guesses(name, folders)):
                if path := self._walk(start, parts):
                    yield path

    def is_inside(self, path: Path) -> bool:
        """Whether a file is in the model's folder or below it, and not hidden there."""
        target = real(path)
        return any(target.is_relative_to(home) and not _hidden(target.relative_to(home)) for home in self._homes)

    @staticmethod
    def _guesses(reference: str, folders: list[Path]) -> Iterator[tuple[Path, list[str]]]:
        parts = [part for part in reference.replace("\\", "/").replace("\0", "").split("/") if part not in ("", ".")]
        absolute = reference.startswith(("/", "\\")) or reference[1:2] == ":"
        if not absolute:
            yield from ((folder, parts) for folder in folders if parts)
        # Of a path from another machine only the tail means anything here.
        for start in range(not absolute, len(parts)):
            if ".." not in parts[start:]:
                yield from ((folder, parts[start:]) for folder in folders)
        if absolute and parts and not reference.startswith(("//", "\\\\", "/\\", "\\/")):  # Those name a host.
            anchor = Path(reference).anchor
            yield from [(Path(anchor), parts[reference[1] == ":" :])] if anchor else ()
        yield from ((folder, [*usual, parts[-1]]) for usual in _USUAL_FOLDERS for folder in folders if parts)

    def _walk(self, folder: Path, parts: list[str]) -> Path | None:
        for part in parts:
            if not os.path.exists(folder / part) and not (part := self._listing(folder).get(_folded(part), "")):
                return None
            folder /= part
        return folder if os.path.exists(folder) else None

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            try:
                names = sorted(os.listdir(folder), reverse=True)
            except OSError:
                names = []
            self._listings[folder] = {_folded(name): name for name in names}
        return self._listings[folder]

    def _refusal(self, path: Path, side: Side) -> str:
        target, inside = real(path), self.is_inside(path)
        if side is Side.ASSET:
            if not inside:
                return "is outside the model's folder"
            return "" if target.suffix.lower() in side.value else "is not a kind of file that models are known to use"
        # Stores such as git-annex keep a model and its files side by side, as symlinks to files of any name.
        store = _shared(self._homes[0], target)
        stored = not self._homes[-1].is_relative_to(store) and _nearby(self._homes[0], target)
        suffix = (path if stored else target).suffix.lower()
        if side is Side.BUFFER:
            # Any bytes make a buffer, so its name and place are all that there is to go by.
            if suffix not in side.value:
                return "is not model data: a buffer's file must end in .bin"
            if not (inside or stored or target.stem.casefold() == self._stem):
                return "is outside the model's folder, where a buffer must have the model's own name"
        elif not inside and suffix not in side.value:
            return f"is outside the model's folder, and is not {'an image' if side is Side.IMAGE else 'an MTL file'}"
        if not inside and not any(_nearby(home, target) for home in self._homes):
            return "is not in the model's own folders: copy it beside the model"
        return ""


def _shared(home: Path, file: Path) -> Path:
    """The deepest folder that holds both. On different drives there is none, and this is the top of the first."""
    return next((folder for folder in (home, *home.parents) if file.is_relative_to(folder)), Path(home.anchor))


def _nearby(home: Path, file: Path) -> bool:
    """Whether both lie in a folder that could be one project's, which /home/me, /tmp and / are not."""
    shared = _shared(home, file)
    if not file.is_relative_to(shared) or _hidden(rest := file.relative_to(shared)):
        return False
    if not _EVERYONE_S.fullmatch("/".join(shared.parts[1:])) and not real(Path(os.path.expanduser("~"))).is_relative_to(
        shared
    ):
        return True
    return shared == home.parent and len(rest.parts) > 1 and bool(_TEXTURE_FOLDER.search(rest.parts[0]))


def _hidden(relative: Path) -> bool:
    return any(part.startswith(".") for part in relative.parts)


def real(path: Path) -> Path:
    """With symlinks followed. Unlike Path.resolve, it raises nothing for a loop of them."""
    return Path(os.path.realpath(path))


def _folded(name: str) -> str:
    """macOS stores accents as separate characters."""
    return unicodedata.normalize("NFC", name).casefold()
