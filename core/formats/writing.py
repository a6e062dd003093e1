"""Writes that either happen whole or leave the old file as it was."""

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
from okeditor.core.formats.path_resolution import real

# Windows refuses to replace a file that any program has open, as a virus scanner or a viewer does for a moment.
REPLACE_WAITS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6) if sys.platform == "win32" else ()


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_atomically(path: Path, data: bytes) -> None:
    """Through a symlink, keeping the permissions, and flushed to the disk."""
    target = real(path)
    prefix = f".{target.name[:100]}."
    _remove_stale_temporaries(target.parent, prefix)
    temporary = target.with_name(f"{prefix}{secrets.token_hex(4)}.tmp")
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise OSError("it is not a regular file")
        # A rename would get past a read-only file, and root gets past anything.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError("it is read-only")
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # Some network file systems have no locks.
                _lock(file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with suppress(OSError, AttributeError):  # Only some users and systems can.
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, mode)
        _replace(temporary, target)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise SaveError(printable(f"{path}: not saved: {(error.strerror or str(error)).lower()}")) from None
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
    """Those that an earlier write of the same file left when it was killed."""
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
    """Finds names in a folder for a model's side files, and never takes that of a file with other contents.

    `outdated` names the one file that may be replaced. If the model is a symlink, the folder is that of its target.
    """

    def __init__(self, model: Path, outdated: str | None = None) -> None:
        self._model, self.folder, self._outdated = model, real(model).parent, outdated
        self._new: dict[Path, bytes] = {}
        self.when_written: list[Callable[[], None]] = []

    def place(self, name: str, data: bytes) -> str:
        """Takes the relative name wanted for a file, and returns the one that it gets."""
        hidden = any(part.startswith(".") and part != "." for part in name.split("/"))
        inside = real(self.folder / name).is_relative_to(self.folder)
        if hidden or not inside:  # A model's names must not reach out of the folder, or into its settings.
            name = name.rpartition("/")[2].lstrip(".") or "file"
        stem, suffix = os.path.splitext(name)
        for number in count(1):
            candidate = name if number == 1 else f"{stem}-{number}{suffix}"
            path = self.folder / candidate
            if candidate == self._outdated and path not in self._new:
                self._new[path] = data
                break
            if path in self._new or os.path.lexists(path) or path == real(self._model):
                with suppress(OSError):
                    if self._new.get(path) == data or (path.is_file() and path.read_bytes() == data):
                        break
            else:
                self._new[path] = data
                break
        return candidate

    def write_with(self, model: bytes) -> None:
        """The model goes last, so that it never names a file that is not there."""
        written: dict[Path, bytes | None] = {}
        try:
            for path, data in self._new.items():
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
