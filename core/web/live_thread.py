"""Runs a LivePage on a thread of its own, so that a window never waits for a browser."""

import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.errors import CaptureError
from okeditor.core.web.live import LivePage, Step

IDLE_SECONDS, CAPTURING_SECONDS, FAULT_SECONDS = 0.12, 0.02, 1.5
# Listing a scene holds up the page. The pause after it is this many times as long, within the two limits.
TREE_PAUSE, SHORTEST_SECONDS, LONGEST_SECONDS = 20, 0.5, 5.0

# It returns a title if it has changed the page, and the change is then measured by a new capture.
Command = Callable[[LivePage], str | None]


class PageState(NamedTuple):
    """LivePage's attributes at one moment. `tree` is its scene graph."""

    load: str = ""
    tree: Hierarchy | None = None
    steps: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    is_drawing: bool = False
    awaits_frame: bool = False
    is_still: bool = False
    problem: str = ""


class Taken(NamedTuple):
    """`change` names what was done to the page since the capture before. It is empty if nothing was."""

    capture: Capture
    load: str
    change: str


class Refused(NamedTuple):
    """A capture or a command has failed, and the page goes on."""

    reason: str


class Ended(NamedTuple):
    """Without an error, the user has closed the page."""

    error: Exception | None = None


Event = PageState | Taken | Refused | Ended


class LiveThread:
    """`open_page`, the commands and `tell` are all called on the new thread. Ended is the last that it tells."""

    def __init__(self, open_page: Callable[[], LivePage], tell: Callable[[Event], None]) -> None:
        self._open_page, self._tell = open_page, tell
        self._commands, self._stopping = queue.SimpleQueue[Command](), threading.Event()
        self._state: PageState | None = None
        self._unmeasured: list[str] = []
        self._tree_due = self._answered = time.monotonic()
        # It is no daemon, so that Python waits at its exit until the browser is closed.
        self._thread = threading.Thread(target=self._run, name="okeditor-page")
        self._thread.start()

    def submit(self, command: Command) -> None:
        self._commands.put(command)

    def stop(self) -> None:
        """Returns at once. A page that hangs can hold the thread until its timeout."""
        self._stopping.set()

    def _run(self) -> None:
        try:
            with self._open_page() as page:
                while not (self._stopping.is_set() or page.is_closed) and threading.main_thread().is_alive():
                    self._turn(page)
        except Exception as error:
            return self._tell(Ended(error))
        self._tell(Ended())

    def _turn(self, page: LivePage) -> None:
        while not self._commands.empty():
            self._obey(self._commands.get(), page)
        was_capturing, state = page.awaits_frame, self._state or PageState()
        try:
            if capture := page.poll():
                change, self._unmeasured = "; ".join(self._unmeasured), []
                self._tell(Taken(capture, page.load, change if page.load == state.load else ""))
            self._show(page, self._tree(page, state), page.problem)
            self._answered = time.monotonic()
            page.pause(CAPTURING_SECONDS if page.awaits_frame else IDLE_SECONDS)
        except CaptureError as error:
            if page.is_closed:
                return
            # A page that is being loaded again can fail to answer once. Only a fault that lasts is worth a message.
            has_lasted = time.monotonic() - self._answered > FAULT_SECONDS
            self._show(page, state.tree, page.problem or (str(error) if has_lasted and not was_capturing else ""))
            if was_capturing:
                self._answered = time.monotonic()
                self._tell(Refused(str(error)))
            self._stopping.wait(IDLE_SECONDS)

    def _obey(self, command: Command, page: LivePage) -> None:
        try:
            if title := command(page):
                self._unmeasured.append(title)
                self._tree_due = 0
                page.request_capture()
        except CaptureError as error:
            self._tell(Refused(str(error)))

    def _tree(self, page: LivePage, state: PageState) -> Hierarchy | None:
        if (start := time.monotonic()) < self._tree_due and page.load == state.load:
            return state.tree
        tree = page.hierarchy(state.tree)
        end = time.monotonic()
        self._tree_due = end + min(max((end - start) * TREE_PAUSE, SHORTEST_SECONDS), LONGEST_SECONDS)
        return tree

    def _show(self, page: LivePage, tree: Hierarchy | None, problem: str) -> None:
        if self._state and page.load != self._state.load:
            self._unmeasured = []
        tree = tree if tree and page.can_change(tree) else None
        steps, undone = tuple(page.steps), tuple(page.undone)
        state = PageState(page.load, tree, steps, undone, page.is_drawing, page.awaits_frame, page.is_still, problem)
        if state != self._state:
            self._state = state
            self._tell(state)
