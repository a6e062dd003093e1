"""Captures a program with nobody at it: starts it, waits until it has settled, takes a frame, and ends it."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from okeditor.core.capture.capture import Capture
from okeditor.core.data.text import counted, printable
from okeditor.core.document.document import Document
from okeditor.core.errors import CaptureError
from okeditor.core.native.launching import Launched
from okeditor.core.native.link import Answer, LinkClosed
from okeditor.core.native.session import RECORDING_SECONDS, TIMEOUT, Session, Status, capture_from
from okeditor.core.native.taking import document_from

T = TypeVar("T")
Command = Sequence[str | os.PathLike[str]]
# A program has settled when no frame has had more draws than all before it for this long, and for this many frames.
QUIET_SECONDS, QUIET_FRAMES = 0.7, 3
UNSETTLED = "the program was still adding draws: give a longer --timeout, or a moment with --wait"


class _Stopped(Exception):
    """The program has stopped drawing, or has ended, after this many frames."""

    def __init__(self, frames: int, how: str) -> None:
        self.frames, self.how = frames, how


def capture_program(
    command: Command, *, wait: float | None = None, frame: int | None = None, timeout: float = TIMEOUT
) -> Capture:
    """Runs an OpenGL program, captures one frame, and ends the program.

    `wait` is in seconds after it has settled, and `frame` takes the frame with that number, from 1. A program that ends
    by itself, or draws nothing more within the timeout, is run once more to take its last frame.
    """
    words = [os.fspath(each) for each in command]
    with named_errors(name_of(words)):
        try:
            with _started(words, timeout) as run:
                return run.capture(wait, frame)
        except _Stopped as stopped:
            if frame is not None or not stopped.frames:
                raise
            last = stopped.frames
        with _started(words, timeout) as run:
            return run.capture(None, last, [f"This is the last of the {counted(last, 'frame')} that it drew."])


def take_scene(
    command: Command, *, wait: float | None = None, frame: int | None = None, timeout: float = TIMEOUT
) -> Document:
    """Runs an Okinawa game, takes its scene as a document, and ends the game."""
    words = [os.fspath(each) for each in command]
    with named_errors(name_of(words)), _started(words, timeout) as run:
        run.run_until(wait, frame)
        return run.ask("content", document_from, RECORDING_SECONDS)


def name_of(command: Sequence[str]) -> str:
    """Its arguments are left out, since they may hold a secret."""
    return Path(command[0]).name if command else "the command"


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except _Stopped as stopped:
        after = f"after frame {stopped.frames:,}" if stopped.frames else "before it had swapped its buffers"
        raise CaptureError(printable(f"{name}: it {stopped.how} {after}")) from None
    except CaptureError as error:
        raise CaptureError(printable(f"{name}: {error}")) from None


@contextmanager
def _started(command: list[str], timeout: float) -> Iterator["_Run"]:
    launched = Launched(command, paced=True)
    run = _Run(launched, name_of(command), timeout)
    try:
        yield run
    finally:
        launched.end()
        if run.session:
            run.session.link.close()


class _Run:
    def __init__(self, launched: Launched, name: str, timeout: float) -> None:
        self._launched, self._name, self._timeout = launched, name, timeout
        self.session: Session | None = None
        self._status, self._is_unsettled = Status(), False

    def capture(self, wait: float | None, frame: int | None, notes: Sequence[str] = ()) -> Capture:
        self.run_until(wait, frame)
        read = partial(capture_from, source=self._name, notes=notes, doubts=[UNSETTLED] if self._is_unsettled else [])
        return self.ask("capture", read, RECORDING_SECONDS)

    def run_until(self, wait: float | None, frame: int | None) -> None:
        if frame is not None:
            while self._status.frames < frame - 1:
                self._next_frame()
            return
        give_up, changed, quiet_frames = time.monotonic() + self._timeout, math.inf, 0
        while quiet_frames < QUIET_FRAMES or time.monotonic() - changed < QUIET_SECONDS:
            most = self._status.most_draws
            self._next_frame()
            changed, quiet_frames = (
                (time.monotonic(), 0) if self._status.most_draws > most else (changed, quiet_frames + 1)
            )
            if time.monotonic() > give_up:
                if not self._status.frames:
                    raise CaptureError("it swaps its buffers, but draws nothing that okeditor hears")
                self._is_unsettled = wait is None
                break
        end = time.monotonic() + (wait or 0)
        while time.monotonic() < end:
            self._next_frame()

    def _next_frame(self) -> None:
        self._status = self.ask("next", lambda answer: answer.decoded(Status), self._timeout)

    def ask(self, request: str, read: Callable[[Answer], T], seconds: float) -> T:
        results = list[T]()
        session = self.session = self.session or self._connect()
        try:
            session.begin(request, lambda answer: results.append(read(answer)), self._timeout)
            if not session.finish(seconds):
                raise _Stopped(self._status.frames, "stopped drawing")
        except LinkClosed:
            if announcement := self._launched.new_link():
                session.link.close()
                self.session, self._status = Session(announcement), Status()
                return self.ask(request, read, seconds)
            ending = self._launched.ending
            if self._launched.process.returncode:
                raise CaptureError(f"it {ending}, after {counted(self._status.frames, 'frame')}") from None
            raise _Stopped(self._status.frames, ending) from None
        return results[0]

    def _connect(self) -> Session:
        end = time.monotonic() + self._timeout
        while (announcement := self._launched.first_link()) is None:
            if time.monotonic() > end:
                raise CaptureError(self._launched.why_no_link)
            time.sleep(0.01)
        return Session(announcement)
