"""Keeps copies of unsaved work that outlive a crash.

Each open document has a folder, whose files are described under "Recovery" in docs/saving.md.
"""

import json
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import platformdirs

from okeditor.core.document.document import Document
from okeditor.core.document.load import document_from
from okeditor.core.errors import LoadError, SaveError
from okeditor.core.formats.atomic_write import Pieces, write_atomically
from okeditor.core.formats.load_context import LoadContext, read_file

VERSION = 1


def _recovery_root() -> Path:
    return platformdirs.user_state_path("okeditor") / "recovery"


def contents(document: Document) -> dict[str, bytes | Pieces]:
    """Returns the files of a recovery folder, in the order in which to write them: `about.json` comes last."""
    source = document.store.sources.file
    side_files = source.context.side_files if source else {}
    model, released = document.in_memory()
    about = {
        "version": VERSION,
        "path": document.path and str(document.path),
        "source": str(source.context.path) if source else None,
        "side_files": list(side_files),
        "digest": document.path and document.digests.of(document.path),
        "released": released,
        "entry_path": document.entry_path and str(document.entry_path),
        "left_out": document.left_out,
        "blockers": document.store.data.blockers,
        "copied_to": {uri: str(path) for uri, path in source.copied_to.items()} if source else {},
    }
    files = {f"side-{at}": data for at, data in enumerate(side_files.values())}
    return files | {"model": model, "about.json": json.dumps(about).encode()}


class Recovery:
    """One document's recovery folder. While this holds the lock, no other window offers to restore it."""

    def __init__(self, folder: Path | None = None) -> None:
        from filelock import FileLock  # It is slow to import, and a window that has just started needs none.

        self.folder = folder or _recovery_root() / secrets.token_hex(8)
        self._lock = FileLock(self.folder / "lock", thread_local=False)

    def claim(self) -> bool:
        """Creates the folder and takes its lock. Returns False if another window holds that."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        except TimeoutError:
            return False
        return True

    def write(self, files: Mapping[str, bytes | Pieces]) -> None:
        try:
            self.claim()
        except OSError as error:
            raise SaveError(f"{self.folder}: not saved: {error.strerror}") from None
        for name, data in files.items():
            if not name.startswith("side-") or not (self.folder / name).exists():
                write_atomically(self.folder / name, data)

    def release(self) -> None:
        self._lock.release(force=True)

    def discard(self) -> None:
        (self.folder / "about.json").unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Abandoned:
    """Unsaved work whose program is gone. Its `recovery` is claimed, so release it, discard it or go on using it."""

    recovery: Recovery
    path: Path | None
    time: datetime

    def restore(self) -> Document:
        """Loads the work as a dirty document, which saves to the original path."""
        folder = self.recovery.folder
        try:
            about = json.loads(read_file(folder / "about.json"))
            side_files = {uri: read_file(folder / f"side-{at}") for at, uri in enumerate(about["side_files"])}
            source = Path(about["source"] or folder / "model.glb")
            # What was missing from an OBJ, a USD or an FBX file has left no trace in the copy, which is glTF.
            context = LoadContext(source, side_files=side_files, blockers=about.get("blockers", []))
            document = document_from(read_file(folder / "model"), context)
        except LoadError as error:
            raise LoadError(f"{folder}: the unsaved work cannot be read: {error}") from None
        document.path, document.saved = self.path, None
        document.entry_path = Path(about["entry_path"]) if about.get("entry_path") else None
        document.left_out = about.get("left_out", [])
        file = document.store.sources.file
        file.released = about.get("released", {})
        file.copied_to = {uri: Path(path) for uri, path in about.get("copied_to", {}).items()}
        # The bytes that were just read are not those of either file. Without a digest, saving asks first.
        document.digests.record(source, None)
        if self.path:
            document.digests.record(self.path, about.get("digest") or None)
        return document


def find_abandoned() -> list[Abandoned]:
    """Finds and claims the recovery folders of programs that are gone, the newest first."""
    found = []
    for file in _recovery_root().glob("*/about.json"):
        recovery = Recovery(file.parent)
        try:
            about = json.loads(file.read_bytes())
            if about["version"] <= VERSION and recovery.claim():
                time = datetime.fromtimestamp(file.stat().st_mtime)
                found.append(Abandoned(recovery, Path(about["path"]) if about["path"] else None, time))
        except (OSError, ValueError, KeyError, TypeError):  # The folder has just been removed, or is not ours.
            recovery.release()
    return sorted(found, key=lambda each: each.time, reverse=True)
