"""Reads models inside .zip files. Nothing is unpacked: an entry is decompressed in memory when a reader asks for it.

An entry has a path as if its archive were a folder, such as downloads/tree.zip/textures/bark.png. No file on disk can
have such a path, so whatever takes it for a real one finds nothing.
"""

import io
import os
import re
import stat
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import (
    MAX_ARCHIVE_DEPTH,
    MAX_ARCHIVE_ENTRIES,
    check_count,
    check_unpacked_bytes,
)
from okeditor.core.formats.path_resolution import IMAGE_SUFFIXES, FileRole, PathResolver, casefolded, is_on_network

ZIP = ".zip"
ARCHIVE_SUFFIXES = (ZIP, ".usdz")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # Bits of an entry's flags.
# Download sites convert these to PNG, and leave the old name in the model.
_CONVERTED_TO_PNG = re.compile(r"(\.(tga|psd|tif|tiff|dds|bmp))(\.png)?$")


def archive_of(path: Path) -> Path | None:
    """Returns the archive on disk that a path leads into, if it does."""
    for parent in reversed(path.parents):
        if parent.suffix.lower() in ARCHIVE_SUFFIXES and not os.path.isdir(parent):
            return parent
    return None


def file_on_disk(path: Path) -> Path:
    """Returns the file itself, or the archive that its path leads into."""
    return archive_of(path) or path


def resolved(path: Path) -> Path:
    """Follows the symlinks in the path of a file on disk. An entry of an archive keeps the path that it is known by."""
    return path if archive_of(path) else path.resolve()


class Archives:
    """The archives that one model has opened. `files` has their entries, in order, by path."""

    def __init__(self) -> None:
        self.files: dict[Path, tuple[zipfile.ZipFile, zipfile.ZipInfo]] = {}
        # Whether the archives hold only one model, to which any file in them must then belong.
        self.has_one_model = True
        # Both are keyed by the path without any "..", which that of the archive itself may have.
        self._by_path: dict[str, Path] = {}
        self._by_folded_path: dict[str, Path] = {}
        self._by_loose_name: dict[str, list[Path]] = defaultdict(list)
        self._entries: dict[Path, list[Path]] = {}
        self._packed_bytes = self._unpacked_bytes = self._entry_count = 0

    def open(self, path: Path, data: bytes, depth: int = 1) -> list[Path]:
        """Adds the entries of an archive, and those of each .zip in it, after checking their sizes. Returns them."""
        if path in self._entries:
            return self._entries[path]
        if depth > MAX_ARCHIVE_DEPTH:
            raise LoadError(f"it has archives within archives, past the limit of {MAX_ARCHIVE_DEPTH} levels")
        with _reporting_damage("it is not a zip archive, or its download was cut short"):
            archive = zipfile.ZipFile(io.BytesIO(data))
        self._packed_bytes += 0 if path in self.files else len(data)
        self._unpacked_bytes += sum(entry.file_size for entry in archive.infolist())
        self._entry_count += len(archive.infolist())
        check_count(self._entry_count, "files", MAX_ARCHIVE_ENTRIES)
        check_unpacked_bytes(self._unpacked_bytes, self._packed_bytes)
        own = {path.joinpath(*parts): entry for entry in archive.infolist() if (parts := _parts_of(entry))}
        for each, entry in own.items():
            self.files[each] = archive, entry
            plain = os.path.normpath(each)
            self._by_path[plain] = self._by_folded_path[casefolded(plain)] = each
            self._by_loose_name[_loose_name(each.name)].append(each)
        entries = self._entries[path] = list(own)
        for inner in (each for each in own if each.suffix.lower() == ZIP):
            try:
                entries += self.open(inner, self.read(inner), depth + 1)
            except LoadError as error:
                raise LoadError(f"{inner.name}: {error}") from None
        return entries

    def read(self, path: Path) -> bytes:
        if path not in self.files:
            raise LoadError("the archive has no such file")
        archive, entry = self.files[path]
        if entry.flag_bits & _ENCRYPTED:
            raise LoadError("it is protected by a password: unpack the archive first")
        # Python's decoders for the other methods do not stop at the size that an entry declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LoadError("it is compressed by a method other than Deflate: unpack the archive first")
        with _reporting_damage("it is damaged in the archive"), archive.open(entry) as file:
            # The extra byte takes the reader to the end, where it tests the checksum.
            return file.read(entry.file_size + 1)

    def find(self, path: Path) -> Path | None:
        """Returns the entry at a path, ignoring letter case if there is no exact match."""
        plain = os.path.normpath(path)
        return self._by_path.get(plain) or self._by_folded_path.get(casefolded(plain))

    def named_like(self, name: str) -> list[Path]:
        return self._by_loose_name.get(_loose_name(name), [])


class ArchiveResolver(PathResolver):
    """Finds the files of a model in an archive. It may read any entry, and nothing outside."""

    def __init__(self, model: Path, archives: Archives) -> None:
        super().__init__(model)
        self._model_folders, self._archives = [model.parent], archives

    def candidates(self, names: Sequence[str], folder: Path | None = None) -> Iterator[Path]:
        """After the usual places, tries the archive's other folders, as for source/model.zip beside textures/."""
        yield from super().candidates(names, folder)
        if is_on_network(names[0]):
            return
        start = folder or self._model_folders[0]
        for name in names:
            alike = self._archives.named_like(name.replace("\\", "/").rpartition("/")[2])
            if self._archives.has_one_model and len(alike) == 1:
                yield from alike
            for above in (start, *start.parents):
                yield from (each for each in alike if _is_texture_of(each, above))

    def is_inside(self, path: Path) -> bool:
        return True

    def _walk(self, folder: Path, parts: list[str]) -> Path | None:
        return self._archives.find(folder.joinpath(*parts))

    def _refusal(self, path: Path, role: FileRole) -> str:
        return "" if role is not FileRole.ASSET else super()._refusal(path, role)


def _is_texture_of(file: Path, folder: Path) -> bool:
    in_textures = file.parent.parent == folder and file.parent.name.lower() == "textures"
    return in_textures and file.suffix.lower() in IMAGE_SUFFIXES


def _loose_name(name: str) -> str:
    """Undoes what download sites do to a texture's name."""
    return _CONVERTED_TO_PNG.sub(".png", re.sub(r"\.jpeg$", ".jpg", casefolded(name).replace(" ", "_")))


def _parts_of(entry: zipfile.ZipInfo) -> list[str]:
    """Splits an entry's name into a relative path. It is empty for a folder, a link, or what a system has left."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    parts = [part.replace(":", "_") for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    is_file = not name.endswith(("/", "\\")) and not stat.S_ISLNK(entry.external_attr >> 16)
    return parts if is_file and not any(part.startswith(".") or part == "__MACOSX" for part in parts) else []


@contextmanager
def _reporting_damage(cause: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError):
        raise LoadError(cause) from None
