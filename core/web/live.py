"""A page that the user is running: its scene as it changes, captures on request, and settings that can be undone."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from weakref import WeakKeyDictionary

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.changes import Change, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Scene
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError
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


class Step(NamedTuple):
    """Changes that were made together, and the values that the settings had before."""

    title: str
    changes: tuple[Change, ...]
    old: tuple[Value, ...]


def changes_in(steps: Sequence[Step]) -> list[Change]:
    return [change for step in steps for change in step.changes]


class LivePage:
    """It starts a browser of its own, and must stay on the thread that made it. The page's files are served, and its
    capture key is heard, only during `poll`, `pause` and `capture`.

    `steps` can be undone, and `undone` done again, each with the latest last. `load` is new each time that the page is
    loaded, which also drops the steps. `problem` says why there is nothing to capture, once that is plain.
    """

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
        self.load = self.problem = ""
        self.steps, self.undone = list[Step](), list[Step]()
        self._load_of = WeakKeyDictionary[Hierarchy, str]()  # Ids mean something only in one load of the page.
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
        """Waits for the next frame."""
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
        """Returns the app's scene graph as it is now, or `known` itself if that is still the same.

        It is None until a poll has seen the page draw, and for an engine that the probe does not know.
        """
        canvas = self._canvas
        scene = canvas and self.session.ask(canvas.frame, Scene, "scene", canvas.local, patient=self._is_armed)
        if not (scene and scene.nodes):
            return None
        if known and known.scene == scene and self.can_change(known):
            return known
        self._load_of[hierarchy := Hierarchy(scene)] = self.load
        return hierarchy

    def can_change(self, hierarchy: Hierarchy) -> bool:
        """Whether a tree, a capture's or a live one, is of the page as it is loaded now."""
        return self._load_of.get(hierarchy) == self.load and not self.is_closed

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
        return code_of(changes_in(self.steps))

    def _set(self, changes: Sequence[Change], values: Sequence[Value], skips_gone: bool = False) -> tuple[Value, ...]:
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
        return old
