"""What every reader shares: progress, notices, limits, and access to the files beside a model."""

import gc
import json
import logging
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError
from okeditor.core.formats.archives import ArchiveResolver, Archives, archive_of
from okeditor.core.formats.limits import MAX_DECODED_BYTES, check_bytes
from okeditor.core.formats.path_resolution import FileRole, PathResolver
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store

MAX_NOTICES = 50
LONGEST_MESSAGE = 600
KEPT_IMAGE_BYTES = 256 << 20
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
# UnicodeDammit warns that it has replaced characters whenever the text is empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

# Takes the fraction that is done and a description of the current step. It may raise to cancel the load.
Progress = Callable[[float, str], None]
# A file that a model names: the alternative spellings of its name, and the folder to search first.
Reference = tuple[tuple[str, ...], Path | None]


def no_progress(fraction: float, step: str) -> None:
    pass


@dataclass
class LoadContext:
    """The state of loading one model.

    - `notices` tell the user what is not shown as the file means it.
    - `side_files` has the contents of the buffers and images that a glTF names, by URI.
    - `self_contained` forbids reading any other file, as for a model on the clipboard.
    - `outside_files` are those URIs of `side_files` that lie outside the model's folder.
    - `blockers` say what could not be read that judging the scene would need.
    - `references` are all the files that the model names, as an ordered set.
    - `left_out` names what the file has and okeditor does not read, such as "animations". A glTF keeps all that.
    - `archives` are the zip files that have been opened. `path` may lead into one.
    """

    path: Path
    progress: Progress = no_progress
    notices: list[str] = field(default_factory=list)
    side_files: dict[str, bytes] = field(default_factory=dict)
    self_contained: bool = False
    outside_files: set[str] = field(default_factory=set)
    blockers: list[str] = field(default_factory=list)
    references: dict[Reference, None] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    archives: Archives = field(default_factory=Archives)
    _reserved_bytes: int = 0
    _kept_image_bytes: int = 0

    def notice(self, text: str) -> None:
        if len(self.notices) <= MAX_NOTICES:
            text = "There are more notices than these." if len(self.notices) == MAX_NOTICES else text
            if (text := one_line(text)) not in self.notices:
                self.notices.append(text)

    def reserve(self, size: int, location: str) -> None:
        """Counts bytes against the model's memory limit. Call it before allocating, since a tiny file can declare huge
        contents.
        """
        self._reserved_bytes += size
        check_bytes(self._reserved_bytes, location)

    def blocker(self, cause: str) -> None:
        if len(self.blockers) < MAX_NOTICES and (cause := one_line(cause)) not in self.blockers:
            self.blockers.append(cause)

    def may_keep_image(self, size: int) -> bool:
        """Tells whether an image of this many bytes may stay decoded in memory, and if so counts it."""
        fits = self._kept_image_bytes + size <= KEPT_IMAGE_BYTES
        self._kept_image_bytes += size if fits else 0
        return fits

    @cached_property
    def _resolver(self) -> PathResolver:
        return ArchiveResolver(self.path, self.archives) if archive_of(self.path) else PathResolver(self.path)

    def read(self, path: Path) -> bytes:
        """Reads a file that `locate` has returned, from the disk or from an archive."""
        return self.archives.read(path) if archive_of(path) else read_file(path)

    def locate(self, names: Sequence[str], role: FileRole, folder: Path | None = None) -> Path:
        """Records that the model names a file, and returns its path. Raises LoadError if it is missing or forbidden."""
        if self.self_contained:
            raise LoadError(f"'{names[0]}' was not found")
        self.references[tuple(names), folder] = None
        return self._resolver_for(folder).locate(names, role, folder)

    def candidates(self, reference: Reference) -> Iterator[Path]:
        return self._resolver_for(reference[1]).candidates(*reference)

    def _resolver_for(self, folder: Path | None) -> PathResolver:
        """A layer in a .usdz reaches only into archives, even if the model that names it is on the disk."""
        if folder and archive_of(layer := folder / "layer") and not archive_of(self.path):
            return ArchiveResolver(layer, self.archives)
        return self._resolver

    def is_inside(self, path: Path) -> bool:
        return self._resolver.is_inside(path)

    def files_named(self, more: Iterable[Reference] = ()) -> list[Path]:
        """Lists the existing files that the model names, whether or not it may read them."""
        if archive := archive_of(self.path):
            return [archive]
        resolver, references = PathResolver(self.path), () if self.self_contained else (*self.references, *more)
        return [path for names, folder in references for path in resolver.candidates(names, folder)]


@dataclass
class Model:
    """What a reader returns. `current` is the index of the scene to show."""

    store: Store
    scenes: list[OkScene]
    current: int = 0


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses the garbage collector, which would keep scanning the many objects that parsing makes, and free none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def one_line(message: str) -> str:
    """Makes a message safe to show, and cuts the middle out of one that is too long."""
    half = LONGEST_MESSAGE // 2
    return printable(message if len(message) <= LONGEST_MESSAGE else f"{message[:half]}...{message[-half:]}")


def read_file(path: Path) -> bytes:
    """Reads a regular file of a size within the limit. Raises LoadError with the cause, but not the path."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise LoadError("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
        if status.st_size > MAX_DECODED_BYTES:
            raise LoadError(f"it is larger than the limit of {MAX_DECODED_BYTES >> 30} GB")
        data = path.read_bytes()
    except OSError as error:
        raise LoadError((error.strerror or str(error)).lower()) from None
    if data.startswith(b"version https://git-lfs"):
        raise LoadError("it is a Git LFS pointer, not the file itself: run 'git lfs pull'")
    return data


def decode_text(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, with or without a byte order mark, or else Windows-1252.

    In 8-bit text each word is decoded on its own. Otherwise one comment that was typed in Windows-1252 would garble
    every UTF-8 name, and the model would no longer find its materials and textures.
    """
    if b"\0" in data.rstrip(b"\0"):
        return _decoded(data)
    return _NOT_ASCII.sub(lambda word: _word_as_utf8(word[0]), data).decode().removeprefix("\ufeff")


@lru_cache(4096)
def _word_as_utf8(word: bytes) -> bytes:
    return _decoded(word).encode()


def _decoded(data: bytes) -> str:
    """The encodings are tried in order, because guessing by statistics misreads short names. Latin-1 takes any byte."""
    from bs4 import UnicodeDammit  # It is slow to import, and most models are ASCII.

    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"]).unicode_markup or ""
