"""Writes that either happen whole or leave the old file as it was."""

import os
import secrets
import stat
from contextlib import suppress
from itertools import count
from pathlib import Path

from okeditor.core.data.text import printable
from okeditor.core.errors import SaveError
from okeditor.core.formats.images import media_type
from okeditor.core.formats.reach import real


def write_atomically(path: Path, data: bytes) -> None:
    """Through a symlink, keeping the permissions, and flushed to the disk."""
    target = real(path)
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise OSError("it is not a regular file")
        # A rename would get past a read-only file, and root gets past anything.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError("it is read-only")
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with suppress(OSError, AttributeError):  # Only some users and systems can.
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, mode)
        os.replace(temporary, target)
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


class SideFiles:
    """Finds names in a folder for a model's side files, and never takes that of a file with other contents.

    `placed` remembers earlier saves, so that a texture changed there since is not written again.
    `outdated` names the one file that may be replaced. If the model is a symlink, the folder is that of its target.
    """

    def __init__(self, model: Path, placed: dict[tuple[Path, str], str], outdated: str | None = None) -> None:
        self._model, self._folder, self._placed = model, real(model).parent, placed
        self._outdated = outdated
        self._new: dict[Path, bytes] = {}
        self._names: dict[tuple[Path, str], str] = {}

    def place(self, name: str, data: bytes) -> str:
        key = self._folder, f"{len(data)} {hash(data)} {name}"
        if key not in self._placed or not media_type(data) or not (self._folder / self._placed[key]).is_file():
            self._names[key] = self._free_name(name, data)
        return self._names.get(key) or self._placed[key]

    def _free_name(self, name: str, data: bytes) -> str:
        hidden = any(part.startswith(".") and part != "." for part in name.split("/"))
        inside = real(self._folder / name).is_relative_to(self._folder)
        if hidden or not inside:  # A model's names must not reach out of the folder, or into its settings.
            name = name.rpartition("/")[2].lstrip(".") or "file"
        stem, suffix = os.path.splitext(name)
        for number in count(1):
            candidate = name if number == 1 else f"{stem}-{number}{suffix}"
            path = self._folder / candidate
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
                if path.parent != self._folder and self._folder.is_dir():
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
        self._placed.update(self._names)
