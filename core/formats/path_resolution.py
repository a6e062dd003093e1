"""Resolves the file names in a model to paths, and refuses files that cannot be the model's own.

Whatever is read can end up in a saved model or a report, which is then passed on. docs/files.md has the rules.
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

# The files that an unknown extension may have copied on save. Their contents cannot be checked, so this list is all
# that keeps documents and keys out.
ASSET_SUFFIXES = (
    *IMAGE_SUFFIXES, *BUFFER_SUFFIXES, ".ktx", ".basis", ".hdr", ".exr", ".svg", ".ies", ".mp3", ".wav", ".ogg", ".oga",
    ".opus", ".flac", ".aac", ".m4a", ".mp4", ".webm", ".ogv", ".glb", ".gltf", ".glsl", ".vert", ".frag", ".vs", ".fs",
    ".mtlx", ".mdl", ".ttf", ".otf", ".xmp", ".spz", ".splat", ".subtree",
)  # fmt: skip
# Downloaded models often name a texture without a folder, and keep it in one of these.
_USUAL_FOLDERS = (["textures"], ["..", "textures"])
_TEXTURE_FOLDER = re.compile("textur|material|maps", re.IGNORECASE)
# Folders that hold unrelated projects, written without the leading slash. The empty name is the root.
_GENERAL_FOLDER = re.compile(r"|(private/)?(tmp|var|var/tmp)|mnt|media|Volumes|(home|Users)(/[^/]+)?")
_NETWORK = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


USD_LAYERS = (".usda", ".usd", ".usdc")


class FileRole(Enum):
    """What a model uses a file as. The value has the suffixes that such a file may have."""

    IMAGE = IMAGE_SUFFIXES
    BUFFER = BUFFER_SUFFIXES
    LIBRARY = (".mtl",)
    LAYER = (*USD_LAYERS, ".usdz")
    ASSET = ASSET_SUFFIXES


class PathResolver:
    """Finds the files of one model. Wherever a method takes `names`, they are alternative spellings of one name."""

    def __init__(self, model: Path) -> None:
        self._stem = model.stem.casefold()
        # A model that is a symlink may have its files beside the link, or beside what that points at.
        self._model_folders = list(dict.fromkeys([real_path(model).parent, real_path(model.parent)]))
        self._listings: dict[Path, dict[str, str]] = {}

    def locate(self, names: Sequence[str], role: FileRole, folder: Path | None = None) -> Path:
        """Returns the first candidate that the model may read, or raises a LoadError that says why there is none."""
        if is_on_network(names[0]):
            raise LoadError(f"'{names[0]}' is on the network, which opening a model never touches")
        if len(names[0]) > LONGEST_REFERENCE:
            raise LoadError(f"its name is longer than {LONGEST_REFERENCE:,} characters")
        refusal = ""
        for path in self.candidates(names, folder):
            if not (why := self._refusal(path, role)):
                return path
            refusal = refusal or why
        raise LoadError(f"'{names[0]}' {refusal or 'was not found'}")

    def candidates(self, names: Sequence[str], folder: Path | None = None) -> Iterator[Path]:
        """Yields the existing files that a name may mean, the likeliest first, without opening any.

        The name may have another system's separators, letter case or folders. `folder` is searched first.
        """
        if not is_on_network(names[0]) and len(names[0]) <= LONGEST_REFERENCE:
            folders = list(dict.fromkeys([folder, *self._model_folders])) if folder else self._model_folders
            for start, parts in (guess for name in names for guess in self._guesses(name, folders)):
                if path := self._walk(start, parts):
                    yield path

    def is_inside(self, path: Path) -> bool:
        """Tells whether a file is in the model's folder or below it, and not hidden there."""
        target = real_path(path)
        return any(
            target.is_relative_to(model_folder) and not _is_hidden(target.relative_to(model_folder))
            for model_folder in self._model_folders
        )

    @staticmethod
    def _guesses(reference: str, folders: list[Path]) -> Iterator[tuple[Path, list[str]]]:
        """Yields the places to try, each as a folder to start from and the path components below it."""
        parts = [part for part in reference.replace("\\", "/").replace("\0", "").split("/") if part not in ("", ".")]
        absolute = reference.startswith(("/", "\\")) or reference[1:2] == ":"
        if not absolute:
            yield from ((folder, parts) for folder in folders if parts)
        # The path may be from another machine, so ever shorter tails of it are tried.
        for start in range(0 if absolute else 1, len(parts)):
            if ".." not in parts[start:]:
                yield from ((folder, parts[start:]) for folder in folders)
        names_a_host = reference.startswith(("//", "\\\\", "/\\", "\\/"))
        if absolute and parts and not names_a_host and (anchor := Path(reference).anchor):
            yield Path(anchor), parts[1:] if reference[1] == ":" else parts
        yield from ((folder, [*usual, parts[-1]]) for usual in _USUAL_FOLDERS for folder in folders if parts)

    def _walk(self, folder: Path, parts: list[str]) -> Path | None:
        """Follows the path components, ignoring letter case wherever there is no exact match."""
        for part in parts:
            if not os.path.exists(folder / part) and not (part := self._listing(folder).get(casefolded(part), "")):
                return None
            folder /= part
        return folder if os.path.exists(folder) else None

    def _listing(self, folder: Path) -> dict[str, str]:
        """Maps the case-folded names in a folder to the real ones."""
        if folder not in self._listings:
            try:
                names = sorted(os.listdir(folder), reverse=True)
            except OSError:
                names = []
            self._listings[folder] = {casefolded(name): name for name in names}
        return self._listings[folder]

    def _refusal(self, path: Path, role: FileRole) -> str:
        """Says why the model may not read this file, or returns an empty string if it may."""
        target, inside = real_path(path), self.is_inside(path)
        if role is FileRole.ASSET:
            if not inside:
                return "is outside the model's folder"
            return "" if target.suffix.lower() in role.value else "is not a kind of file that models are known to use"
        # Stores such as git-annex keep a model and its files side by side, as symlinks to files of any name.
        common = _common_folder(self._model_folders[0], target)
        in_link_store = not self._model_folders[-1].is_relative_to(common) and _in_same_project(
            self._model_folders[0], target
        )
        suffix = (path if in_link_store else target).suffix.lower()
        if role is FileRole.BUFFER:
            # Any bytes make a buffer, so its name and place are all that there is to go by.
            if suffix not in role.value:
                return "is not model data: a buffer's file must end in .bin"
            if not (inside or in_link_store or target.stem.casefold() == self._stem):
                return "is outside the model's folder, where a buffer must have the model's own name"
        elif not inside and suffix not in role.value:
            kind = {FileRole.IMAGE: "an image", FileRole.LAYER: "a USD file"}.get(role, "an MTL file")
            return f"is outside the model's folder, and is not {kind}"
        if not inside and not any(_in_same_project(model_folder, target) for model_folder in self._model_folders):
            return "is not in the model's own folders: copy it beside the model"
        return ""


def is_on_network(name: str) -> bool:
    return bool(_NETWORK.match(name))


def _common_folder(model_folder: Path, file: Path) -> Path:
    """Returns the deepest folder that holds both paths or, if they are on different drives, the root of the first."""
    return next(
        (folder for folder in (model_folder, *model_folder.parents) if file.is_relative_to(folder)),
        Path(model_folder.anchor),
    )


def _in_same_project(model_folder: Path, file: Path) -> bool:
    """Tells whether both paths lie in a folder that could be one project's, which /home/me, /tmp and / are not."""
    common = _common_folder(model_folder, file)
    if not file.is_relative_to(common) or _is_hidden(rest := file.relative_to(common)):
        return False
    holds_user_home = real_path(Path(os.path.expanduser("~"))).is_relative_to(common)
    if not holds_user_home and not _GENERAL_FOLDER.fullmatch("/".join(common.parts[1:])):
        return True
    # Even there, a folder of textures next to the model's folder counts.
    return common == model_folder.parent and len(rest.parts) > 1 and bool(_TEXTURE_FOLDER.search(rest.parts[0]))


def _is_hidden(relative: Path) -> bool:
    return any(part.startswith(".") for part in relative.parts)


def real_path(path: Path) -> Path:
    """Follows symlinks. Unlike Path.resolve, it raises nothing for a loop of them."""
    return Path(os.path.realpath(path))


def casefolded(name: str) -> str:
    """Normalises a name for comparison. macOS stores accents as separate characters."""
    return unicodedata.normalize("NFC", name).casefold()
