"""A native program that the user is running. If it is an Okinawa game, its scene can be followed and changed."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from okeditor.core.capture import changes, moves
from okeditor.core.capture.capture import STUDIO, Capture
from okeditor.core.capture.changes import Change, Edit
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.pictures import cropped
from okeditor.core.data.arrays import Array
from okeditor.core.document.document import Document
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError
from okeditor.core.live.program import Done, LiveProgram
from okeditor.core.native.capturing import Command, name_of, named_errors
from okeditor.core.native.launching import Launched
from okeditor.core.native.link import Answer, LinkClosed, choose_program
from okeditor.core.native.session import (
    NO_ANSWER,
    RECORDING_SECONDS,
    TIMEOUT,
    Listing,
    Replaced,
    Session,
    Status,
    capture_from,
)
from okeditor.core.native.taking import document_from

T = TypeVar("T")
POLL_SECONDS = 0.25  # How long a poll waits for an answer.
STILL_SECONDS = 3.0  # A program that has not answered for this long is said to have stopped.
THUMBNAIL_SIDE = 384


class _TakenOver(CaptureError):
    """A game's own probe has taken over from the preloaded one."""


class LiveGame(LiveProgram):
    """Starts a command, or without one attaches to the `game` with this process id or title, or to the only one.

    Closing it leaves the program running, with the changes that are in force. `watched` is the id of an object whose
    moves count as a change of the tree: to list all that moves would slow the game.
    """

    def __init__(self, command: Command = (), game: str | int | None = None, timeout: float = TIMEOUT) -> None:
        super().__init__()
        words = [os.fspath(each) for each in command]
        self._timeout, self._status, self._arrived = timeout, Status(), list[Capture]()
        self._session: Session | None = None
        self._launched: Launched | None = None
        self._listed: tuple[Hierarchy | None, int] = None, -1  # The latest tree, and the game's checksum of it.
        self._is_wanted = self._is_closed = False
        self._waking, self._answered, self.watched = threading.Event(), time.monotonic(), -1
        if words:
            with named_errors(name := name_of(words)):
                self.name, self._launched = name, Launched(words)
        else:
            self.name = (announcement := choose_program(game)).title
            with named_errors(announcement.label):
                self._connect(Session(announcement))

    def _connect(self, session: Session) -> None:
        self._session, self.load, self._status = session, secrets.token_hex(8), Status()
        self._answered = time.monotonic()

    def close(self) -> None:
        self._is_closed = True
        if self._session:
            self._session.link.close()

    @property
    def process(self) -> int | None:
        """The id of the process that draws, once it has."""
        return self._session.announcement.process if self._session else None

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def is_drawing(self) -> bool:
        return self._status.frames > 0 and not self.problem

    @property
    def awaits_frame(self) -> bool:
        return self._is_wanted

    def pause(self, seconds: float) -> None:
        self._waking.wait(seconds)
        self._waking.clear()

    def wake(self, for_good: bool = False) -> None:
        self._waking.set()
        if for_good and self._session:
            self._session.link.interrupt()

    @contextmanager
    def _talking(self) -> Iterator[Session]:
        """Notices the end of the program."""
        if self._session is None or self._is_closed:
            raise CaptureError(f"the {self.noun} is not running")
        try:
            yield self._session
        except LinkClosed as error:
            self._session.link.close()
            if self._launched and (announcement := self._launched.new_link()):
                self._connect(Session(announcement))
                raise _TakenOver("the game has only now turned its link on") from None
            self._is_closed = True
            ending = self._launched.ending if self._launched else "ended"
            if ending != "ended" or not self._status.frames or str(error) != "it has ended":
                self.failure = f"{self.name}: {error if ending == 'ended' else f'it {ending}'}"
            raise CaptureError(self.failure or f"the {self.noun} has ended") from None

    # Capturing

    def request_capture(self) -> None:
        self._is_wanted = True

    def poll(self) -> Capture | None:
        if self._session is None and not self._find_link():
            return None
        try:
            with self._talking() as session:
                if not (session.request or self._arrived):
                    is_due = self._is_wanted and self._status.frames
                    session.begin(*(("capture", self._take_capture) if is_due else ("status", self._take_status)))
                if session.finish(POLL_SECONDS):
                    self._answered = time.monotonic()
                patience = RECORDING_SECONDS if session.request == "capture" else STILL_SECONDS
                self.problem = NO_ANSWER if time.monotonic() - self._answered > patience else ""
        except _TakenOver:
            return None
        except CaptureError:
            self._is_wanted = False
            raise
        if not self._arrived:
            return None
        self._is_wanted = False
        return self._arrived.pop()

    def _find_link(self) -> bool:
        assert self._launched
        try:
            with named_errors(self.name):
                if announcement := self._launched.first_link():
                    self._connect(Session(announcement))
        except CaptureError as error:
            self.failure, self._is_closed = str(error), True
            raise
        is_late = self._session is None and time.monotonic() - self._answered > self._timeout
        self.problem = self._launched.why_no_link if is_late else ""
        return self._session is not None

    def _take_status(self, answer: Answer) -> None:
        before, self._status = self._status, answer.decoded(Status)
        self.noun = "game" if self._status.has_scene else "program"
        self._is_wanted |= self._status.key_presses > before.key_presses and before.frames > 0

    def _take_capture(self, answer: Answer) -> None:
        notes = [f"It has these changes: {'; '.join(each.title for each in self.steps)}."[:2000]] if self.steps else []
        self._arrived = [capture := capture_from(answer, self.name, notes)]
        self._load_of[capture.hierarchy] = self.load

    def _wait_for(self, found: Callable[[Capture | None], T | None]) -> T:
        """Polls until `found`, which gets what the poll has brought, returns something."""
        start = time.monotonic()
        while (result := found(self.poll())) is None:
            if self.problem and time.monotonic() - start > self._timeout:
                raise CaptureError(f"{self.name}: {self.problem}")
            self.pause(0.005)
        return result

    def wait_until_drawing(self) -> None:
        if not self._status.frames:
            self._wait_for(lambda capture: self._status.frames or None)

    def capture(self) -> Capture:
        """Waits for the next frame."""
        self.request_capture()
        return self._wait_for(lambda capture: capture)

    # The scene

    def hierarchy(self, known: Hierarchy | None = None) -> Hierarchy | None:
        if not self._status.has_scene:
            return None
        with self._talking() as session:
            if known and session.request:  # It is busy with a capture, or has stopped.
                return known
            given = self._listed[1] if known is not None and known is self._listed[0] else -1
            listing = session.ask(
                f"scene {given} {self.watched}",
                lambda answer: answer.decoded(Listing),
                STILL_SECONDS if known else self._timeout,
            )
        if listing.scene is None:
            return known
        self._load_of[hierarchy := Hierarchy(listing.scene)] = self.load
        self._listed = hierarchy, listing.checksum
        return hierarchy

    def thumbnail(self, id: int, background: tuple[int, int, int] = STUDIO) -> Array | None:
        """Returns a subtree as the game's own draw() paints it, cropped to it. It is None if that draws nothing."""
        words = [id, THUMBNAIL_SIDE, THUMBNAIL_SIDE, *(each / 255 for each in background)]
        with self._talking() as session:
            data = session.ask(f"thumbnail {' '.join(map(str, words))}", lambda answer: answer.data, STILL_SECONDS)
        if len(data) != THUMBNAIL_SIDE**2 * 4:
            return None
        image = np.frombuffer(data, np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 4).copy()
        image[..., 3], covered = 255, (image[..., :3] != background).any(2)
        return cropped(image, covered) if covered.any() else None

    def take_scene(self) -> Document:
        """Returns the scene as an ordinary document, with its meshes, its textures and the camera."""
        self.wait_until_drawing()
        with self._talking() as session:
            return session.ask("content", document_from, RECORDING_SECONDS)

    def _set(self, changes: Sequence[Change], values: Sequence[Value], skips_gone: bool, done: Done) -> None:
        def take(answer: Answer) -> None:
            if len(old := answer.decoded(Replaced).old) != len(changes):
                raise CaptureError("the game's answer is not valid")
            self._arrived = []  # A frame from before the change does not measure it.
            done(old)

        words = ["set", int(skips_gone)]
        for change, value in zip(changes, values, strict=True):
            numbers = value if isinstance(value, tuple) else (value or 0,)
            words += [change.id, change.name, len(numbers), *map(float, np.clip(numbers, -3e38, 3e38))]
        with self._talking() as session:
            session.ask(" ".join(map(str, words)), take, self._timeout)

    # Edits by path, each of them one step

    def _edit(self, make: Callable[..., Edit], paths: Sequence[str | None]) -> None:
        """`make` gets the tree, and the id of each path."""
        self.wait_until_drawing()
        if (tree := self.hierarchy()) is None:
            raise CaptureError("the program has no scene that okeditor knows")
        title, listed = make(tree, *(path and tree.keys[tree.paths.find(path)] for path in paths))
        if listed:
            self.apply(tree, listed, title)

    def set(self, path: str, name: str, value: Value) -> None:
        """Sets "position", "rotation" or "scaling" of an object, or "visible", "blendMode" or "opacity" of an item."""
        self._edit(lambda tree, id: changes.set_value(tree, id, None, name, value), [path])

    def promote(self, *paths: str) -> None:
        self._edit(lambda tree, *ids: moves.promote(tree, ids), paths)

    def reparent(self, path: str, parent: str | None, before: str | None = None, keep_world: bool = True) -> None:
        """Moves an object under `parent`, or with None to the roots: in front of the sibling `before`, or last."""
        self._edit(lambda tree, id, to, next: moves.reparent(tree, [id], to, next, keep_world), [path, parent, before])
