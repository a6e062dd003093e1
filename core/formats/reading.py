"""What every reader shares: progress, notices, limits, and access to the files beside a model."""

import gc
import json
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import MAX_DECODED_BYTES, check_bytes
from okeditor.core.formats.path_resolution import Reach, Side
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store

MAX_NOTICES = 50
LONGEST_MESSAGE = 600
KEPT_IMAGE_BYTES = 256 << 20

# Takes the share done and what is being done. It may raise to cancel the load.
Progress = Callable[[float, str], None]
# A file that a model names: the ways in which the name can be read, and the folder to look in first.
Reference = tuple[tuple[str, ...], Path | None]


@dataclass
class Reading:
    """One load under way. A `closed` one reads no file.

    `outside_files` are those of the `side_files` that lie outside the model's folder.
    `blockers` say what could not be read that a verdict would need.
    `references` are all the files that the model names.
    """

    path: Path
    progress: Progress
    notices: list[str] = field(default_factory=list)
    side_files: dict[str, bytes] = field(default_factory=dict)
    closed: bool = False
    outside_files: set[str] = field(default_factory=set)
    blockers: list[str] = field(default_factory=list)
    references: dict[Reference, None] = field(default_factory=dict)
    _decoded: int = 0
    _kept_images: int = 0

    def notice(self, text: str) -> None:
        if len(self.notices) <= MAX_NOTICES:
            text = "There are more notices than these." if len(self.notices) == MAX_NOTICES else text
            if (text := one_line(text)) not in self.notices:
                self.notices.append(text)

    def spend(self, size: int, place: str) -> None:
        """Called before memory is taken, since a tiny file can declare huge contents."""
        self._decoded += size
        check_bytes(self._decoded, place)

    def blocker(self, cause: str) -> None:
        if len(self.blockers) < MAX_NOTICES and (cause := one_line(cause)) not in self.blockers:
            self.blockers.append(cause)

    def may_keep_image(self, size: int) -> bool:
        """Whether an image of this many bytes may stay decoded in memory. If so, it is counted."""
        fits = self._kept_images + size <= KEPT_IMAGE_BYTES
        self._kept_images += size if fits else 0
        return fits

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self.path)

    def locate(self, names: Sequence[str], side: Side, folder: Path | None = None) -> Path:
        """The file that a model names, if it may have it. `names` are the ways in which the name can be read."""
        if self.closed:
            raise LoadError(f"'{names[0]}' was not found")
        self.references[tuple(names), folder] = None
        return self._reach.locate(names, side, folder)

    def is_inside(self, path: Path) -> bool:
        return self._reach.is_inside(path)

    def files_named(self, more: Iterable[Reference] = ()) -> list[Path]:
        """Those that exist now, whether or not the model may read them."""
        reach, references = Reach(self.path), () if self.closed else (*self.references, *more)
        return [path for names, folder in references for path in reach.candidates(names, folder)]


@dataclass
class Model:
    """What a reader returns."""

    store: Store
    scenes: list[OkScene]
    current: int = 0


@contextmanager
def without_collections() -> Iterator[None]:
    """Parsing a file makes many objects and no garbage, and Python would look through them all again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def one_line(message: str) -> str:
    """Safe to show, and without the middle of any endless name in it."""
    half = LONGEST_MESSAGE // 2
    return printable(message if len(message) <= LONGEST_MESSAGE else f"{message[:half]}...{message[-half:]}")


def read_file(path: Path) -> bytes:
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

    The encodings are tried in order, because guessing by statistics misreads short names. Latin-1 takes any byte.
    """
    from bs4 import UnicodeDammit  # It is slow to import, and most models are ASCII.

    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"]).unicode_markup or ""
