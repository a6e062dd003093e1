"""What every reader shares: progress, notices, limits, and access to the files beside a model."""

import codecs
import json
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from okeditor.core.data.store import Store
from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError
from okeditor.core.scene.scene import OkScene

MAX_DECODED_BYTES = 4 << 30

# Takes the share done and what is being done. It may raise to cancel the load.
Progress = Callable[[float, str], None]


@dataclass
class Reading:
    """One load under way. A `closed` one reads no file."""

    path: Path
    progress: Progress
    notices: list[str] = field(default_factory=list)
    side_files: dict[str, bytes] = field(default_factory=dict)
    closed: bool = False
    _decoded: int = 0

    def notice(self, text: str) -> None:
        if (text := printable(text)) not in self.notices:
            self.notices.append(text)

    def spend(self, size: int, place: str) -> None:
        """Called before memory is taken, since a tiny file can declare huge contents."""
        self._decoded += size
        if self._decoded > MAX_DECODED_BYTES:
            raise LoadError(f"{place}: the model would decode to more than the limit of {MAX_DECODED_BYTES >> 30} GB")

    def locate(self, reference: str, folder: Path | None = None) -> Path:
        """The file that a model names, also when written with another system's separators, case or folders."""
        if self.closed:
            raise LoadError(f"'{reference}' was not found")
        folder = folder or self.path.parent
        parts = [part for part in reference.replace("\\", "/").replace("\0", "").split("/") if part not in ("", ".")]
        # An absolute path is another machine's: only its tail means anything here, and //host/share is the network.
        absolute = reference.startswith(("/", "\\")) or reference[1:2] == ":"
        for start in range(len(parts)):
            if absolute and ".." in parts[start:]:
                continue
            if found := _walk_ignoring_case(folder, parts[start:]):
                return found
        if reference.startswith("/") and reference[1:2] not in "/\\" and _exists(Path(reference)):
            return Path(reference)
        raise LoadError(f"'{reference}' was not found")


@dataclass
class Model:
    """What a reader returns."""

    store: Store
    scenes: list[OkScene]
    current: int = 0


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
    """UTF-8, -16 or -32, with any stray byte read as Windows-1252. Guessing by statistics misreads short names."""
    return data.decode(json.detect_encoding(data), "okeditor-1252")


def _as_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("okeditor-1252", _as_1252)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def _walk_ignoring_case(folder: Path, parts: list[str]) -> Path | None:
    for part in parts:
        if not _exists(folder / part):
            try:
                part = min(each.name for each in folder.iterdir() if each.name.casefold() == part.casefold())
            except (OSError, ValueError):
                return None
        folder /= part
    return folder
