"""A page that the user is running: its scene as it changes, captures on request, and settings that can be undone."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.changes import Change, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Scene
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError
from okeditor.core.web.browser import Browser
from okeditor.core.web.capturing import explain_no_frame, named_errors, page_notes
from okeditor.core.web.probe_link import Wanted
from okeditor.core.web.session import TIMEOUT, PageCanvas, Session

# A changed material needs a new shader, and some engines leave its object out until that is ready.
SHADER_SECONDS, LONGEST_SHADER_SECONDS = 0.4, 5.0
NUDGE_SECONDS = 0.3


class Step(NamedTuple):
    """Changes that were made together, and the values that the settings had before."""

    title: str
    changes: tuple[Change, ...]
    old: tuple[Value, ...]


class News(NamedTuple):
    """What has happened since the last poll. After a reload, the page has none of the changes any more."""

    capture: Capture | None = None
    reloaded: bool = False


class LivePage:
    """It starts a browser of its own, and must stay on the thread that made it. The page's files are served, and its
    capture key is heard, only during `poll`, `pause` and `capture`.

    `steps` can be undone, and `undone` done again, each with the latest last.
    """

    def __init__(
        self,
        page: str,
        canvas: str | int | None = None,
        size: tuple[int, int] | None = None,
        timeout: float = TIMEOUT,
        visible: bool = True,
    ) -> None:
        self._choice, self._load, self._key_presses = canvas, "", dict[str, int]()
        self.steps, self.undone = list[Step](), list[Step]()
        self._load_of = WeakKeyDictionary[Hierarchy, str]()  # Ids mean something only in one load of the page.
        self._canvas: PageCanvas | None = None
        self._requested: float | None = None
        self._is_armed = self._has_nudged = False
        self._changed = time.monotonic()
        with named_errors(page), ExitStack() as stack:
            self.session = Session(stack.enter_context(Browser(visible)), page, size, timeout)
            self.session.load()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def is_closed(self) -> bool:
        """Whether the user has closed the page or the browser."""
        return self.session.page.is_closed()

    @property
    def is_drawing(self) -> bool:
        """Whether the page had drawn a frame at the last poll."""
        return bool(self._canvas and self._canvas.state.frames)

    @property
    def awaits_frame(self) -> bool:
        return self._requested is not None

    def pause(self, seconds: float) -> None:
        self.session.pause(seconds)

    # Capturing

    def request_capture(self) -> None:
        """Asks for the next frame. A later `poll` brings it: from a page that draws on demand, once that draws."""
        self._requested, self._is_armed, self._has_nudged = time.monotonic(), False, False

    def poll(self) -> News:
        """Raises CaptureError if a capture has failed, or the page is gone."""
        statuses = self.session.statuses(patient=self._is_armed)
        canvas = self._canvas = self.session.choose(self.session.canvases(statuses), self._choice)
        reloaded = bool(canvas and self._load and canvas.status.page != self._load)
        if reloaded:
            self.steps, self.undone, self._is_armed = [], [], False
        self._load = canvas.status.page if canvas else self._load
        presses = {status.page: status.key_presses for _, status in statuses}
        if any(count > self._key_presses.get(page, 0) for page, count in presses.items()):
            self.request_capture()
        self._key_presses = presses
        try:
            return News(self._follow_request(canvas), reloaded)
        except CaptureError:
            self._requested, self._is_armed = None, False
            raise

    def _follow_request(self, canvas: PageCanvas | None) -> Capture | None:
        session, now = self.session, time.monotonic()
        if self._requested is None:
            return None
        if canvas is None or not canvas.state.frames or canvas.state.is_lost:
            if now - self._requested > session.timeout or (canvas and canvas.state.is_lost):
                explain_no_frame(session, session.statuses(), self._choice)
        elif not self._is_armed:
            is_quiet = min(now - self._changed, canvas.state.since_change) > SHADER_SECONDS
            if is_quiet or now - self._changed > LONGEST_SHADER_SECONDS:
                session.ask(canvas.frame, bool, "want", Wanted(canvas.local, hidden=True))
                self._is_armed = True
        elif canvas.status.failure:
            raise CaptureError(f"its frame could not be captured: {canvas.status.failure}")
        elif canvas.status.has_result:
            self._requested, self._is_armed = None, False
            notes = [f"It has these changes: {' '.join(self.code.splitlines())}"[:2000]] if self.steps else []
            capture = session.fetch(canvas, (*notes, *page_notes(session)))
            self._load_of[capture.hierarchy] = self._load
            return capture
        elif not self._has_nudged and canvas.state.since_frame > NUDGE_SECONDS:
            self._has_nudged = True
            session.ask(canvas.frame, bool, "redraw", canvas.local)
        return None

    def capture(self) -> Capture:
        """Waits for the next frame."""
        self.request_capture()
        end = time.monotonic() + self.session.timeout
        while (capture := self.poll().capture) is None:
            if time.monotonic() > end and not (self._canvas and self._canvas.status.is_recording):
                self._requested = None
                explain_no_frame(self.session, self.session.statuses(), self._choice)
            self.pause(0.02)
        return capture

    # The scene, and changes to it

    def hierarchy(self, known: Hierarchy | None = None) -> Hierarchy | None:
        """Returns the app's scene graph as it is now, or `known` itself if that is still the same.

        It is None until a poll has seen the page draw, and for an engine that the probe does not know.
        """
        canvas = self._canvas
        scene = canvas and self.session.ask(canvas.frame, Scene, "scene", canvas.local)
        if not (scene and scene.nodes):
            return None
        if known and known.scene == scene and self.can_change(known):
            return known
        self._load_of[hierarchy := Hierarchy(scene)] = self._load
        return hierarchy

    def can_change(self, hierarchy: Hierarchy) -> bool:
        """Whether a tree, a capture's or a live one, is of the page as it is loaded now."""
        return self._load_of.get(hierarchy) == self._load and not self.is_closed

    def apply(self, hierarchy: Hierarchy, changes: Sequence[Change], title: str = "") -> None:
        """Makes changes that were worked out from this tree, as one step. If one is refused, none is made."""
        if not self.can_change(hierarchy):
            raise CaptureError("that is from before the page was loaded again: capture it anew")
        self.steps.append(Step(title, tuple(changes), self._set(changes, [each.value for each in changes])))
        self.undone = []

    def undo(self) -> None:
        if not self.steps:
            raise CaptureError("there is nothing to undo")
        step = self.steps[-1]
        self._set(step.changes[::-1], step.old[::-1], skips_gone=True)
        self.undone.append(self.steps.pop())

    def redo(self) -> None:
        if not self.undone:
            raise CaptureError("there is nothing to redo")
        step = self.undone[-1]
        self._set(step.changes, [each.value for each in step.changes], skips_gone=True)
        self.steps.append(self.undone.pop())

    @property
    def code(self) -> str:
        """All the changes that are in force, as JavaScript."""
        return code_of(change for step in self.steps for change in step.changes)

    def _set(self, changes: Sequence[Change], values: Sequence[Value], skips_gone: bool = False) -> tuple[Value, ...]:
        if (canvas := self._canvas) is None:
            raise CaptureError("the page has no canvas any more")
        listed = [(each.id, each.name, value) for each, value in zip(changes, values, strict=True)]
        kind: Any = tuple[bool | float | None, ...]
        old: tuple[Value, ...] = (
            self.session.ask(canvas.frame, kind, "set", self._load, canvas.local, listed, skips_gone) or ()
        )
        self._changed, self._is_armed = time.monotonic(), False
        self.session.ask(canvas.frame, bool, "redraw", canvas.local)
        if len(old) != len(changes):
            raise CaptureError("the page's answer is not valid")
        return old
