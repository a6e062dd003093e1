"""Finds the programs whose probe is listening, and talks to one. See resources/native/link.hpp."""

import os
import select
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_state_path

from okeditor.core.capture.record import MAX_DATA_BYTES, MAX_RECORD_BYTES, Count, Name
from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError

T = TypeVar("T")
PROTOCOL = 1
_LENGTHS = struct.Struct("<II")


class LinkClosed(CaptureError):
    """The program has ended, or has hung up."""


class Announcement(Struct, frozen=True):
    """What a probe writes into its file. By `tag`, okeditor knows a program that it has started."""

    protocol: Count
    port: Annotated[int, Meta(gt=0, lt=65536)]
    token: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    process: Count
    title: Name
    tag: Name = ""

    @property
    def label(self) -> str:
        return printable(f"{self.title[:80]} (process {self.process})")


class _Refusal(Struct):
    failure: Name = ""


class Answer(NamedTuple):
    text: bytes
    data: bytes

    def decoded(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.text, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise CaptureError(f"its answer is not valid: {str(error)[:300]}") from None


def links_folder() -> Path:
    return user_state_path("okeditor", appauthor=False) / "links"


def running_programs() -> list[Announcement]:
    """Also deletes the files that programs have left behind."""
    found = []
    for path in sorted(links_folder().glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):  # It may be half written, or gone by now.
            announcement = msgspec.json.decode(path.read_text("utf-8", "replace"), type=Announcement)
            if not _deleted_as_stale(path):
                found.append(announcement)
    return found


def _deleted_as_stale(path: Path) -> bool:
    """A running program holds its file: Windows then refuses to delete it, and other systems to lock it."""
    with suppress(BlockingIOError, PermissionError):
        if sys.platform != "win32":
            import fcntl

            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.remove(path)
        return True
    return False


def choose_program(choice: str | int | None) -> Announcement:
    """Takes a process id or a title, or nothing if only one program is listening."""
    running = running_programs()
    matches = [each for each in running if choice is None or str(choice) in (str(each.process), each.title)]
    if len(matches) == 1:
        return matches[0]
    if not running:
        raise CaptureError("no game is running with the link on: a game turns it on by calling okeditor::loop")
    problem = "several games are running" if matches else f"no running game is '{printable(str(choice))}'"
    raise CaptureError(f"{problem}: give --game the process of {', or '.join(each.label for each in running[:9])}")


class Link:
    """It has one request under way at a time. The first is the token."""

    def __init__(self, to: Announcement) -> None:
        if to.protocol != PROTOCOL:
            raise CaptureError("its okeditor.hpp is from another version: write it again with `okeditor header`")
        self._received = bytearray()
        try:
            self._socket = socket.create_connection(("127.0.0.1", to.port), timeout=5)
        except OSError as error:
            raise LinkClosed(f"it cannot be reached: {error.strerror or error}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.send(to.token)

    def close(self) -> None:
        self._socket.close()

    def interrupt(self) -> None:
        """Ends a wait on another thread."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def send(self, request: str) -> None:
        try:
            self._socket.sendall(f"{request}\n".encode())
        except OSError:
            raise LinkClosed("it has ended") from None

    def receive(self, seconds: float) -> Answer | None:
        """Returns None if the answer is not whole by then. Raises CaptureError if it is a refusal."""
        end = time.monotonic() + seconds
        while (answer := self._whole_answer()) is None:
            try:
                if not select.select([self._socket], [], [], max(end - time.monotonic(), 0))[0]:
                    return None
                self._received += (more := self._socket.recv(1 << 22))
            except OSError:
                more = b""
            if not more:
                raise LinkClosed("it has ended")
        if len(answer.text) < 10_000 and (failure := answer.decoded(_Refusal).failure):
            raise CaptureError(printable(failure))
        return answer

    def _whole_answer(self) -> Answer | None:
        if len(self._received) < _LENGTHS.size:
            return None
        text_size, data_size = _LENGTHS.unpack_from(self._received)
        if text_size > MAX_RECORD_BYTES or data_size > MAX_DATA_BYTES:
            raise LinkClosed("its answer is larger than the limit")
        if len(self._received) < (start := _LENGTHS.size + text_size) + data_size:
            return None
        whole, self._received = memoryview(self._received), bytearray()
        # A name in a program is any bytes, and JSON is UTF-8.
        return Answer(str(whole[_LENGTHS.size : start], "utf-8", "replace").encode(), bytes(whole[start:]))
