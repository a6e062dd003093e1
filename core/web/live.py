"""A page that the user is running: its scene as it changes, captures on request, and settings that can be undone."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.changes import Change
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Scene
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError
from okeditor.core.live.program import Done, LiveProgram
from okeditor.core.web.browser import Browser
from okeditor.core.web.capturing import FAILED_SECONDS, named_errors
from okeditor.core.web.probe_link import Status, Wanted
from okeditor.core.web.problems import page_notes, why_no_frame
from okeditor.core.web.session import TIMEOUT, PageCanvas, Session

if TYPE_CHECKING:
    from playwright.sync_api import Frame

# A changed material needs a new shader, and some engines leave its object out until that is ready.
SHADER_SECONDS, LONGEST_SHADER_SECONDS = 0.4, 5.0
# A page that has drawn nothing for the first time is nudged. After the second, the user has to make it draw.
NUDGE_SECONDS, STILL_SECONDS = 0.3, 2.0

Box = tuple[int, int, int, int]  # The left, top, width and height on the screen.


class LivePage(LiveProgram):
    """It starts a browser of its own, and must stay on the thread that made it. The page's files are served, and its
    capture key is heard, only during `poll`, `pause` and `capture`.
    """

    noun = "page"

    def __init__(
        self,
        page: str,
        canvas: str | int | None = None,
        size: tuple[int, int] | None = None,
        timeout: float = TIMEOUT,
        visible: bool = True,
        box: Box | None = None,
    ) -> None:
        self._choice, self._key_presses = canvas, dict[str, int]()
        super().__init__()
        self._canvas: PageCanvas | None = None
        self._requested: float | None = None
        self._is_armed = self._has_nudged = False
        self._changed = self._last_drawing = time.monotonic()
        with named_errors(page), ExitStack() as stack:
            self.session = Session(stack.enter_context(Browser(visible)), page, size, timeout)
            if box:
                self._place(box)
            self.session.load()
            with self.session.talking():
                self.session.page.bring_to_front()  # The address bar has the focus, and would take the capture key.
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def is_closed(self) -> bool:
        """Whether the user has closed the page or the browser."""
        return self.session.page.is_closed()

    @property
    def is_drawing(self) -> bool:
        return bool(self._canvas and self._canvas.state.frames and not self._canvas.state.is_lost)

    @property
    def awaits_frame(self) -> bool:
        return self._requested is not None

    @property
    def is_still(self) -> bool:
        """Whether a capture is waiting for a page that has stopped drawing, and that a nudge has not moved."""
        if self._requested is None or not (self._canvas and self._has_nudged):
            return False
        return min(self._canvas.state.since_frame, time.monotonic() - self._requested) > STILL_SECONDS

    def _place(self, box: Box) -> None:
        """Moves the browser's window, where the desktop allows that."""
        page, bounds = self.session.page, dict(zip(("left", "top", "width", "height"), box, strict=True))
        with suppress(CaptureError), self.session.talking():
            link = page.context.new_cdp_session(page)
            window = link.send("Browser.getWindowForTarget")["windowId"]
            link.send("Browser.setWindowBounds", {"windowId": window, "bounds": bounds})
            link.detach()

    def pause(self, seconds: float) -> None:
        self.session.pause(seconds)

    # Capturing

    def request_capture(self) -> None:
        """Asks for the next frame. A later `poll` brings it: from a page that draws on demand, once that draws."""
        self._requested, self._is_armed, self._has_nudged = time.monotonic(), False, False

    def poll(self) -> Capture | None:
        """Returns the capture that was asked for, once it is there. Raises CaptureError if that has failed, or the
        page is gone."""
        try:
            statuses = self.session.statuses(patient=self._is_armed)
            canvas = self._canvas = self.session.choose(self.session.canvases(statuses), self._choice)
            presses = {status.page: status.key_presses for _, status in statuses}
            # Without a canvas, the load is still the same as long as its document answers.
            load = canvas.status.page if canvas else self.load if self.load in presses or not presses else ""
            if load != self.load:
                self.load, self.steps, self.undone, self._is_armed = load, [], [], False
            if any(count > self._key_presses.get(page, 0) for page, count in presses.items()):
                self.request_capture()
            self._key_presses, self.problem = presses, self._find_problem(statuses)
            return self._follow_request(canvas)
        except CaptureError:
            self._requested, self._is_armed = None, False
            raise

    def _find_problem(self, statuses: list[tuple["Frame", Status]]) -> str:
        """A page that is still loading may yet draw, and so is given the whole timeout."""
        session, now = self.session, time.monotonic()
        if self.is_drawing:
            self._last_drawing = now
            return ""
        waited, is_lost = now - self._last_drawing, self._canvas and self._canvas.state.is_lost
        if is_lost or waited > session.timeout or min(waited, session.since_loading) > FAILED_SECONDS:
            return why_no_frame(session, statuses, self._choice)
        return ""

    def _follow_request(self, canvas: PageCanvas | None) -> Capture | None:
        session, now = self.session, time.monotonic()
        if self._requested is None:
            return None
        if canvas is None or not self.is_drawing:
            if self.problem:
                raise CaptureError(self.problem)
        elif not self._is_armed:
            is_quiet = min(now - self._changed, canvas.state.since_change) > SHADER_SECONDS
            if is_quiet or now - self._changed > LONGEST_SHADER_SECONDS:
                session.ask(canvas.frame, bool, "want", Wanted(canvas.local), patient=True)
                self._is_armed = True
        elif canvas.status.failure:
            raise CaptureError(f"its frame could not be captured: {canvas.status.failure}")
        elif canvas.status.has_result:
            self._requested, self._is_armed = None, False
            notes = [f"It has these changes: {' '.join(self.code.splitlines())}"[:2000]] if self.steps else []
            capture = session.fetch(canvas, (*notes, *page_notes(session)))
            self._load_of[capture.hierarchy] = self.load
            return capture
        elif not self._has_nudged and canvas.state.since_frame > NUDGE_SECONDS:
            self._has_nudged = True
            session.ask(canvas.frame, bool, "redraw", canvas.local, patient=True)
        return None

    def capture(self) -> Capture:
        """Waits for the next frame. A page that is slow to start has the whole timeout to draw its first."""
        end = time.monotonic() + self.session.timeout
        while not self.is_drawing and time.monotonic() < end:
            self.poll()
            self.pause(0.02)
        self.request_capture()
        end = time.monotonic() + self.session.timeout
        while (capture := self.poll()) is None:
            if time.monotonic() > end and not (self._canvas and self._canvas.status.is_recording):
                self._requested = None
                raise CaptureError(why_no_frame(self.session, self.session.statuses(), self._choice))
            self.pause(0.02)
        return capture

    # The scene, and changes to it

    def hierarchy(self, known: Hierarchy | None = None) -> Hierarchy | None:
        canvas = self._canvas
        scene = canvas and self.session.ask(canvas.frame, Scene, "scene", canvas.local, patient=self._is_armed)
        if not (scene and scene.nodes):
            return None
        if known and known.scene == scene and self.can_change(known):
            return known
        self._load_of[hierarchy := Hierarchy(scene)] = self.load
        return hierarchy

    def _set(self, changes: Sequence[Change], values: Sequence[Value], skips_gone: bool, done: Done) -> None:
        if (canvas := self._canvas) is None:
            raise CaptureError("the page has no canvas any more")
        listed = [(each.id, each.name, value) for each, value in zip(changes, values, strict=True)]
        kind: Any = tuple[bool | float | None, ...]
        old: tuple[Value, ...] = (
            self.session.ask(canvas.frame, kind, "set", self.load, canvas.local, listed, skips_gone) or ()
        )
        self._changed, self._is_armed = time.monotonic(), False
        self.session.ask(canvas.frame, bool, "redraw", canvas.local)
        if len(old) != len(changes):
            raise CaptureError("the page's answer is not valid")
        done(old)
