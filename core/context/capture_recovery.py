"""Keeps a copy on disk of each capture that is not saved, and finds the copies that a crash has left."""

import secrets
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs

from okeditor.core.capture.capture import Capture, load_capture
from okeditor.core.context.capture_list import CaptureList, Listed, Worker
from okeditor.core.context.events import Signal
from okeditor.core.document.recovery import Recovery

FILE_NAME = "frame.okframe"


def _root() -> Path:
    return platformdirs.user_state_path("okeditor") / "captures"


class CaptureRecovery:
    """Each copy has a folder of its own, which is locked while its window lives.

    `abandoned` has the folders of windows that are gone, the oldest first. `failed` says why a copy was not written.
    """

    def __init__(self, captures: CaptureList, worker: Worker) -> None:
        self._captures, self._worker = captures, worker
        self._copies: dict[Listed, Recovery] = {}
        # One thread, so that writes and removals happen in the order in which they were asked for.
        self._disk = ThreadPoolExecutor(1, "okeditor-recovery")
        self._is_closed = False
        self.abandoned = _claim_abandoned()
        self.failed = Signal[str]()
        captures.changed.connect(self._follow)

    def _follow(self) -> None:
        if self._is_closed:
            return
        unsaved = self._captures.unsaved
        for entry in self._copies.keys() - unsaved:
            self._disk.submit(self._copies.pop(entry).discard)
        for entry in unsaved:
            if entry not in self._copies:
                copy = self._copies[entry] = Recovery(_root() / secrets.token_hex(8))
                self._disk.submit(_write, entry.capture, copy).add_done_callback(self._written)

    def _written(self, future: Future[None]) -> None:
        if error := future.exception():
            self._worker.post(partial(self.failed.emit, str(error)))

    def restore(self) -> None:
        """Lists the abandoned captures as unsaved ones, each after the one before it has been read."""
        if not self.abandoned:
            return
        copy = self.abandoned[0]

        def done(capture: Capture) -> None:
            entry = self._captures.unsaved_entry(capture)
            self._copies[entry] = self.abandoned.pop(0)  # Before it is listed, which would write another copy.
            self._captures.add_entry(entry)
            self.restore()

        def failed(message: str) -> None:
            self.abandoned.pop(0).release()
            self._captures.failed.emit(message)
            self.restore()

        self._worker.compute("restore", lambda checkpoint: load_capture(copy.folder / FILE_NAME), done, failed)

    def discard_abandoned(self) -> None:
        while self.abandoned:
            self._disk.submit(self.abandoned.pop().discard)

    def close(self) -> None:
        """Removes the copies, once the user has saved or given up the captures. Abandoned ones stay on disk."""
        if self._is_closed:
            return
        self._is_closed = True
        for copy in self._copies.values():
            self._disk.submit(copy.discard)
        self._disk.shutdown()
        for copy in self.abandoned:
            copy.release()


def _write(capture: Capture, copy: Recovery) -> None:
    copy.claim()
    capture.save(copy.folder / FILE_NAME)


def _claim_abandoned() -> list[Recovery]:
    written_at: dict[Recovery, float] = {}
    for file in _root().glob(f"*/{FILE_NAME}"):
        copy = Recovery(file.parent)
        with suppress(OSError):  # Its window has just removed it.
            time = file.stat().st_mtime
            if copy.claim():
                written_at[copy] = time
    return sorted(written_at, key=written_at.__getitem__)
