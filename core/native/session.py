"""The requests that a native probe answers. See resources/native/probe.hpp and okinawa_probe.hpp."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.record import Count, Scene, decode_record
from okeditor.core.errors import CaptureError, LoadError
from okeditor.core.native.link import Announcement, Answer, Link, LinkClosed

T = TypeVar("T")
TIMEOUT = 30.0
RECORDING_SECONDS = 150.0  # The probe takes fragments for at most 120.
NO_ANSWER = "it has stopped drawing: it may hang, be minimised, or stand at a breakpoint"


class Status(Struct, frozen=True):
    frames: Count = 0
    most_draws: Count = 0
    key_presses: Count = 0
    has_scene: bool = False


class Listing(Struct, frozen=True):
    """It has no scene if the checksum is the one that was given."""

    checksum: Count
    scene: Scene | None = None


class Replaced(Struct, frozen=True):
    old: tuple[tuple[float, ...], ...]


class Session:
    """A program answers between its frames, and so may take any time. An answer that comes late is still handled."""

    def __init__(self, announcement: Announcement) -> None:
        self.announcement, self.link = announcement, Link(announcement)
        self.request = "token"  # The one that is under way, or an empty string.
        self._handle: Callable[[Answer], object] = lambda answer: None

    def finish(self, seconds: float) -> bool:
        """Waits for the request that is under way, if there is one. Returns whether none is left."""
        request, self.request = self.request, ""  # A refusal ends it too.
        try:
            answer = self.link.receive(seconds) if request else None
        except LinkClosed:
            if request == "token":
                raise LinkClosed("it has ended, or another okeditor is attached to it") from None
            raise
        if answer is not None:
            self._handle(answer)
        else:
            self.request = request
        return not self.request

    def begin(self, request: str, handle: Callable[[Answer], object], seconds: float = TIMEOUT) -> None:
        if not self.finish(RECORDING_SECONDS if self.request == "capture" else seconds):
            raise CaptureError(NO_ANSWER)
        self.link.send(request)
        self.request, self._handle = request, handle

    def ask(self, request: str, read: Callable[[Answer], T], seconds: float = TIMEOUT) -> T:
        results = list[T]()
        self.begin(request, lambda answer: results.append(read(answer)), seconds)
        if not self.finish(seconds):
            raise CaptureError(NO_ANSWER)
        return results[0]


def capture_from(answer: Answer, source: str, notes: Sequence[str] = (), doubts: Sequence[str] = ()) -> Capture:
    try:
        record = decode_record(answer.text)
        return Capture(
            replace(record, source=source[:2000], notes=tuple(notes), doubts=(*record.doubts, *doubts)), answer.data
        )
    except LoadError as error:
        raise CaptureError(f"the frame that it sent cannot be used: {error}") from None
