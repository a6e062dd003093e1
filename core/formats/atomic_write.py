"""Writes a file atomically, or a model with its side files. If a write fails, the old files stay as they were."""

import glob
import hashlib
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from okeditor.core.data.text import printable
from okeditor.core.errors import SaveError
from okeditor.core.formats.path_resolution import real_path

# Windows refuses to replace a file that any program has open, as a virus scanner or a viewer does for a moment.
REPLACE_WAITS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6) if sys.platform == "win32" else ()


# The contents of a file, in order. Most of a saved model is views of the opened one, and joining them would copy it.
Pieces = list[bytes | memoryview]


def _pieces_of(data: bytes | Pieces) -> Pieces:
    return data if isinstance(data, list) else [data]


def digest_of(data: bytes | Pieces) -> str:
    digest = hashlib.sha256()
    for piece in _pieces_of(data):
        digest.update(piece)
    return digest.hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def not_saved(path: Path, cause: str) -> str:
    """Words the message of a SaveError."""
    return printable(f"{path}: not saved: {cause}")


def write_atomically(path: Path, data: bytes | Pieces) -> None:
    """Replaces a file by renaming a temporary one. It follows symlinks, keeps permissions and flushes to the disk."""
    target = real_path(path)
    prefix = f".{target.name[:100]}."
    _remove_stale_temporaries(target.parent, prefix)
    temporary = target.with_name(f"{prefix}{secrets.token_hex(4)}.tmp")
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise OSError("it is not a regular file")
        # A rename would replace even a read-only file. The mode is checked too, since root has access to anything.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError("it is read-only")
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # Some network file systems have no locks.
                _lock(file.fileno())
            file.writelines(_pieces_of(data))
            file.flush()
            os.fsync(file.fileno())
        if old:
            with suppress(OSError, AttributeError):  # Not every user or system can change an owner.
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, mode)
        _replace(temporary, target)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise SaveError(not_saved(path, (error.strerror or str(error)).lower())) from None
    with suppress(OSError):  # Windows cannot open a folder, and needs no such flush.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _lock(descriptor: int) -> None:
    """Marks a temporary file as in use until it is closed. Windows needs no mark: it does not remove an open file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_stale_temporaries(folder: Path, prefix: str) -> None:
    """Removes the temporary files that earlier writes of the same file left when they were killed."""
    for stale in folder.glob(glob.escape(prefix) + "[0-9a-f]" * 8 + ".tmp"):
        with suppress(OSError):
            if stale.is_file() and not stale.is_symlink():
                with stale.open("rb") as file:
                    _lock(file.fileno())
                stale.unlink()


def _replace(temporary: Path, target: Path) -> None:
    for seconds in REPLACE_WAITS:
        with suppress(PermissionError):
            return os.replace(temporary, target)
        time.sleep(seconds)
    os.replace(temporary, target)


class SideFiles:
    """Collects the side files of a model that is being saved, under names that overwrite no file with other contents.

    `replaceable` names the one file that may be overwritten. If the model is a symlink, the folder is that of its
    target.
    """

    def __init__(self, model: Path, replaceable: str | None = None) -> None:
        self._model, self.folder, self._replaceable = model, real_path(model).parent, replaceable
        self._queued: dict[Path, bytes] = {}
        self.when_written: list[Callable[[], None]] = []

    def add(self, name: str, data: bytes) -> str:
        """Queues a file for writing. Takes the relative name wanted for it, and returns the name that it gets."""
        hidden = any(part.startswith(".") and part != "." for part in name.split("/"))
        inside = real_path(self.folder / name).is_relative_to(self.folder)
        if hidden or not inside:  # A model must not write outside its folder, or into hidden settings.
            name = name.rpartition("/")[2].lstrip(".") or "file"
        stem, suffix = os.path.splitext(name)
        for number in count(1):
            candidate = name if number == 1 else f"{stem}-{number}{suffix}"
            path = self.folder / candidate
            occupied = candidate != self._replaceable and (os.path.lexists(path) or path == real_path(self._model))
            if path not in self._queued and not occupied:
                self._queued[path] = data
                break
            with suppress(OSError):
                if self._queued.get(path) == data or (path.is_file() and path.read_bytes() == data):
                    break
        return candidate

    def write_with(self, model: bytes | Pieces) -> None:
        """Writes the side files first, so that the model never names a missing one. A failure undoes them all."""
        written: dict[Path, bytes | None] = {}
        try:
            for path, data in self._queued.items():
                if path.parent != self.folder and self.folder.is_dir():
                    with suppress(OSError):  # The write reports it.
                        path.parent.mkdir(parents=True, exist_ok=True)
                old = path.read_bytes() if path.is_file() else None
                write_atomically(path, data)
                written[path] = old
            write_atomically(self._model, model)
        except SaveError:
            for path, old in written.items():
                if old is None:
                    path.unlink(missing_ok=True)
                else:
                    with suppress(SaveError):
                        write_atomically(path, old)
            raise
        for each in self.when_written:
            each()
