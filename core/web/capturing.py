"""Captures a page with nobody at it: waits until it has settled, and then takes a frame."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from okeditor.core.capture.capture import Capture
from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError
from okeditor.core.sources import is_url
from okeditor.core.web.browser import Browser, on_own_thread
from okeditor.core.web.probe_link import Status, Wanted
from okeditor.core.web.problems import has_failed, missed_canvases, page_notes, why_no_frame
from okeditor.core.web.session import RECORDING_SECONDS, TIMEOUT, PageCanvas, Session, public_name

if TYPE_CHECKING:
    from playwright.sync_api import Frame

SIZE = (1280, 720)
# A page has settled when it has loaded no file, made no shader, added no draws and awaited no worker for this long.
QUIET_SECONDS = 0.7
# A page that has settled and draws nothing for this long, and for this many of the browser's frames, has stopped.
STILL_SECONDS, STILL_TICKS = 1.0, 3
# A page that has loaded all its files, and shows by its own failure that it will not draw, gets only this long.
FAILED_SECONDS = 3.0
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class PageRequest:
    """`canvas` is a CSS selector or a number from 0. `script` is JavaScript to run in the page once it has loaded.

    `wait` is in seconds after the page has settled, or has failed to. `frame` takes the frame with that number, from 1.
    """

    canvas: str | int | None = None
    size: tuple[int, int] = SIZE
    script: str = ""
    wait: float | None = None
    frame: int | None = None
    timeout: float = TIMEOUT


def capture_page(page: str | os.PathLike[str], **options: object) -> Capture:
    """Opens a URL or an HTML file in Chrome or Chromium, and captures one frame. The options are PageRequest's."""
    request = PageRequest(**options)  # type: ignore[arg-type]
    return on_own_thread(lambda: capture_with(os.fspath(page), request))


def capture_with(page: str, request: PageRequest) -> Capture:
    with named_errors(page), Browser() as browser, opened(browser, page, request) as capturer:
        return capturer.capture()


def capture_every_canvas(page: str, request: PageRequest) -> dict[str, Capture]:
    """Returns a capture of each canvas that draws, by its name, unless the request chooses one."""
    with named_errors(page), Browser() as browser, opened(browser, page, request) as capturer:
        canvases = capturer.drawing_canvases() if request.canvas is None else []
        if len(canvases) < 2:
            return {"": capturer.capture()}
        names = [each.name for each in canvases]
        names = names if len(set(names)) == len(names) else [str(each.number) for each in canvases]
        return {
            name: capturer.capture(each.number, names_others=False) for name, each in zip(names, canvases, strict=True)
        }


@contextmanager
def named_errors(page: str) -> Iterator[None]:
    try:
        yield
    except CaptureError as error:
        raise CaptureError(printable(f"{public_name(page) if is_url(page) else page}: {error}")) from None


@contextmanager
def opened(browser: Browser, page: str, request: PageRequest) -> Iterator["Capturer"]:
    with closing(Session(browser, page, request.size, request.timeout)) as session:
        capturer = Capturer(session, request)
        capturer.start()
        yield capturer


class Capturer:
    def __init__(self, session: Session, request: PageRequest) -> None:
        self.session, self._request, self._is_unsettled = session, request, False
        self._statuses: list[tuple[Frame, Status]] = []
        self._records = False  # Whether the probe was asked for frames before the page loaded.

    def start(self, wanted: Wanted | None = None) -> None:
        """Loads the page, runs the script, and waits for the moment."""
        request, self._records = self._request, wanted is not None
        self.session.load(wanted)
        if request.frame is not None and not request.script:
            self._wait_for(lambda canvas: True)
            return
        self.settle()
        if request.script:
            self._run_script()
            self.settle()
        if request.wait:
            self.session.pause(request.wait)
            self._wait_for(lambda canvas: True)

    def drawing_canvases(self) -> list[PageCanvas]:
        """Returns those that had drawn at the last look, since each look waits for several of the page's frames.

        One that is not on show counts if it keeps drawing: the page may copy it to another.
        """
        drawn = [each for each in self.session.canvases(self._statuses) if each.state.frames and not each.state.is_lost]
        return [each for each in drawn if each.state.is_shown or each.state.since_frame < STILL_SECONDS]

    def capture(self, choice: str | int | None = None, names_others: bool = True) -> Capture:
        """Takes the next frame of a canvas. If the page draws no more, it is loaded again to take the last one."""
        session, request = self.session, self._request
        canvas = self._wait_for(lambda canvas: True, choice)
        first = 0 if request.frame is None else request.frame - 1
        if request.frame is None or canvas.state.frames <= first:
            wanted = Wanted(canvas.local, first, by_number=request.frame is not None)
            session.ask(canvas.frame, bool, "want", wanted, patient=True)
            canvas = await_frame(session, canvas, nudges=request.frame is None)
        has_passed = request.frame is not None and canvas.state.frames > first
        if not canvas.status.has_result and (request.frame is None or has_passed):
            last = first if has_passed else max(canvas.state.frames - 2, 0)
            canvas = self._load_again(canvas, Wanted(canvas.local, last, goes_on=not has_passed, by_number=has_passed))
            # A page that stops by the clock may not get that far this time. Recording every frame is slow but sure.
            if not canvas.status.has_result and not has_passed and last:
                canvas = self._load_again(canvas, Wanted(canvas.local, goes_on=True))
        if not canvas.status.has_result:
            count = f"stopped after frame {canvas.state.frames}" if request.frame else "drew no frame to its canvas"
            raise CaptureError(f"it {count}")
        others = [each.label for each in self.drawing_canvases() if names_others and each.number != canvas.number]
        notes = (
            [f"This is the canvas {canvas.label}. The page also draws to {', '.join(others[:9])}."] if others else []
        )
        doubts = missed_canvases(session, self._statuses, canvas) if request.canvas is None else []
        if self._is_unsettled and request.wait is None and request.frame is None:
            doubts.append("the page was still loading or changing: give a longer --timeout, or a moment with --wait")
        if canvas.state.builds_up and request.frame is None:
            doubts.append("the page builds its picture over several frames: choose one with --frame")
        return session.fetch(canvas, (*notes, *page_notes(session)), tuple(doubts))

    def _load_again(self, canvas: PageCanvas, wanted: Wanted) -> PageCanvas:
        self.start(wanted)
        return await_frame(self.session, self._wait_for(lambda canvas: True, canvas.number), nudges=False)

    def _run_script(self) -> None:
        """The script is the body of an async function. A wait is used to run it, since that has a time limit."""
        script = f"() => (async () => {{\n{self._request.script}\n}})().then(() => true)"
        try:
            with self.session.talking():
                self.session.page.wait_for_function(script, timeout=self._request.timeout * 1000)
        except CaptureError as error:
            raise CaptureError(f"the script failed: {error}") from None

    def settle(self) -> None:
        """Waits until the page is quiet. One that is not within the timeout is marked as unsettled."""
        give_up, quiet_since = time.monotonic() + self._request.timeout, None

        def has_settled(canvas: PageCanvas) -> bool:
            nonlocal quiet_since
            status = canvas.status
            # A canvas that is not on show may be a test of the GPU, with the app itself still to come.
            needed = QUIET_SECONDS if canvas.state.is_shown else FAILED_SECONDS
            if min(self.session.since_loading, canvas.state.since_change, status.since_work) < needed:
                quiet_since = None
            elif quiet_since is None:
                quiet_since = status.ticks
            # A page that was busy all that time has yet to draw what it has built.
            has_drawn = quiet_since is not None and status.ticks > quiet_since
            self._is_unsettled = quiet_since is None
            return has_drawn or time.monotonic() > give_up

        self._wait_for(has_settled)

    def _wait_for(self, is_ready: Callable[[PageCanvas], bool], choice: str | int | None = None) -> PageCanvas:
        """Waits until the canvas has drawn a frame, and is ready."""
        session, end = self.session, time.monotonic() + self._request.timeout
        choice = self._request.canvas if choice is None else choice
        last_drawn = -math.inf
        while True:
            statuses = self._statuses = session.statuses(patient=self._records)
            canvases, now = session.canvases(statuses), time.monotonic()
            canvas = session.choose(canvases, choice)
            if canvas and canvas.state.frames and not canvas.state.is_lost:
                if is_ready(canvas):
                    return canvas
                last_drawn = now
            else:
                # A context that is lost for a moment, or replaced by another, is waited for too.
                has_waited = min(session.since_loading, now - last_drawn) > FAILED_SECONDS
                if now > end or (has_waited and (has_failed(session, statuses) or (canvases and choice))):
                    raise CaptureError(why_no_frame(session, statuses, choice))
            session.pause(POLL_SECONDS)


def await_frame(session: Session, canvas: PageCanvas, nudges: bool) -> PageCanvas:
    """Waits until the probe has recorded a frame, or the page has stopped drawing. Returns the canvas as it is then."""
    start = last_frame = time.monotonic()
    last_ticks = canvas.status.ticks
    while True:
        statuses = [(frame, status) for frame, status in session.statuses(patient=True) if frame is canvas.frame]
        if not statuses or statuses[0][1].page != canvas.status.page:
            raise CaptureError("the page was loaded again while it was being captured")
        status, before, now = statuses[0][1], canvas.state, time.monotonic()
        if len(status.canvases) <= canvas.local or status.canvases[canvas.local].is_lost:
            raise CaptureError("its WebGL context was lost")
        if status.failure:
            raise CaptureError(f"its frame could not be captured: {status.failure}")
        canvas = canvas._replace(state=status.canvases[canvas.local], status=status)
        if status.is_recording or canvas.state.frames != before.frames:
            last_frame, last_ticks = now, status.ticks
        still_for = now - last_frame if status.ticks - last_ticks >= STILL_TICKS else 0
        is_late = now - start > (RECORDING_SECONDS if status.is_recording else session.timeout)
        if status.has_result or is_late or (still_for > STILL_SECONDS and not nudges):
            return canvas
        if nudges and still_for > STILL_SECONDS / 4:
            session.ask(canvas.frame, bool, "redraw", canvas.local, patient=True)
            nudges, last_frame, last_ticks = False, time.monotonic(), status.ticks
        session.pause(0.005)
