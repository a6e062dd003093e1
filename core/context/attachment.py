"""The web page that a window is attached to, as the window's thread sees it. Every request returns at once."""

from collections.abc import Callable, Sequence
from functools import partial

from okeditor.core.capture import changes
from okeditor.core.capture.changes import Edit, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.remedies import Remedy
from okeditor.core.context.events import Signal
from okeditor.core.data.text import printable
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError, OkError
from okeditor.core.web.live import Box, LivePage, changes_in
from okeditor.core.web.live_thread import Command, Ended, Event, LiveThread, PageState, Refused, Taken
from okeditor.core.web.session import public_name

NOT_ATTACHED = "This needs the running page. Open it with File > Attach."


class Attachment:
    """`post` has a function called on the window's thread. `state` outlives the browser, so its code can be copied."""

    def __init__(self, post: Callable[[Callable[[], object]], None]) -> None:
        self._post = post
        self._thread: LiveThread | None = None
        self._token = object()  # Tells the events of this browser from late ones of the one before.
        self.page = self.canvas = ""
        self.state = PageState()
        self.is_starting = False
        self.changed = Signal[()]()
        self.taken = Signal[Taken]()
        self.refused = Signal[str]()
        self.changes_lost = Signal[str]()  # The page was loaded again. It gives the code of what was in force.
        self.ended = Signal[str]()  # Gives the error, or "" if the user has closed the page.

    @property
    def name(self) -> str:
        return printable(public_name(self.page))

    @property
    def is_open(self) -> bool:
        return self._thread is not None

    @property
    def tree(self) -> Hierarchy | None:
        return self.state.tree if self.is_open else None

    @property
    def code(self) -> str:
        """All the changes that are in force, as JavaScript."""
        return code_of(changes_in(self.state.steps))

    @property
    def hidden(self) -> list[int]:
        """The nodes of `tree` that the user has hidden."""
        return changes.hidden_by(self.tree, changes_in(self.state.steps)) if self.tree else []

    @property
    def status(self) -> str:
        """What the page is doing, in a few words."""
        if not self.is_open:
            return ""
        if self.is_starting:
            return "Starting the browser…"
        if not self.state.is_drawing:
            return "Nothing to capture" if self.state.problem else "Waiting for the page to draw…"
        return "Capturing…" if self.state.awaits_frame else "Attached: F9 captures"

    def open(self, page: str, canvas: str = "", box: Box | None = None) -> None:
        """Closes any page before it. `box` is the place for the browser's window."""
        self.close()
        token = self._token = object()
        self.page, self.canvas, self.is_starting = page, canvas, True
        self._thread = LiveThread(
            partial(LivePage, page, canvas or None, box=box),
            lambda event: self._post(partial(self._hear, token, event)),
        )
        self._show(PageState())

    def close(self) -> None:
        if self._thread:
            self._thread.stop()
            self._thread, self.is_starting = None, False
            self.changed.emit()

    def _hear(self, token: object, event: Event) -> None:
        if isinstance(event, Taken):  # A capture is kept even if its browser has been closed since.
            self.taken.emit(event)
        elif token is not self._token or not self.is_open:
            return
        elif isinstance(event, PageState):
            self.is_starting = False
            self._show(event)
        elif isinstance(event, Refused):
            self.refused.emit(event.reason)
        elif isinstance(event, Ended):
            self.close()
            if event.error and not isinstance(event.error, OkError):
                raise event.error
            self.ended.emit(str(event.error or ""))

    def _show(self, state: PageState) -> None:
        lost = self.code if state.load != self.state.load else ""
        self.state = state
        self.changed.emit()
        if lost:
            self.changes_lost.emit(lost)

    # Requests

    def submit(self, command: Command) -> None:
        if self._thread:
            self._thread.submit(command)

    def capture(self) -> None:
        self.submit(LivePage.request_capture)

    def _edit(self, make: Callable[[LivePage, Hierarchy], Edit]) -> None:
        """An edit is worked out from the scene as it is at its turn, so that each of several quick ones counts."""
        load = self.state.load

        def command(page: LivePage) -> str | None:
            if page.load != load or (tree := page.hierarchy()) is None:
                raise CaptureError("the page has been loaded again since")
            title, listed = make(page, tree)
            if not listed:
                return None
            page.apply(tree, listed, title)
            return title

        self.submit(command)

    def set_value(self, object_id: int, material_id: int | None, name: str, value: Value) -> None:
        self._edit(lambda page, tree: changes.set_value(tree, object_id, material_id, name, value))

    def hide_or_show(self, ids: Sequence[int]) -> None:
        self._edit(lambda page, tree: changes.hide_or_show(tree, ids))

    def show_all(self) -> None:
        self._edit(lambda page, tree: changes.show_again(tree, changes_in(page.steps)))

    def try_remedy(self, remedy: Remedy) -> None:
        """Takes a remedy from a capture of the page as it is loaded now."""
        self._edit(lambda page, tree: Edit(*remedy))

    def move(self, by: int) -> None:
        """Redoes this many steps, or undoes them if it is negative, as far as there are any."""
        self.submit(lambda page: _moved(page, by))

    def go_to(self, done: int) -> None:
        """Undoes or redoes steps until this many are in force."""
        self.submit(lambda page: _moved(page, done - len(page.steps)))


def _moved(page: LivePage, by: int) -> str | None:
    waiting, act, verb = (page.undone, page.redo, "Redo") if by > 0 else (page.steps, page.undo, "Undo")
    if not (count := min(abs(by), len(waiting))):
        return None
    title = f"{verb} “{waiting[-1].title}”" if count == 1 else f"{verb} {count:,} steps"
    for _ in range(count):
        act()
    return title
