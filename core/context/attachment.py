"""The page or the game that a window is attached to, as the window's thread sees it. Every request returns at once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from okeditor.core.capture import changes, moves
from okeditor.core.capture.changes import Edit, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.remedies import Remedy
from okeditor.core.context.events import Signal
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError, OkError
from okeditor.core.live.program import LiveProgram, changes_in
from okeditor.core.live.thread import Command, Ended, Event, LiveThread, ProgramState, Refused, Taken
from okeditor.core.native.capturing import name_of
from okeditor.core.native.live import LiveGame
from okeditor.core.sources import Program
from okeditor.core.web.live import Box, LivePage
from okeditor.core.web.session import public_name

NOT_ATTACHED = "This needs the running page or game. Open it with File > Attach."


class Attachment:
    """`post` has a function called on the window's thread. `state` outlives the link, so its code can be copied."""

    def __init__(self, post: Callable[[Callable[[], object]], None]) -> None:
        self._post = post
        self._thread: LiveThread | None = None
        self._token = object()  # Tells the events of this program from late ones of the one before.
        self.source: str | Program = ""
        self.canvas = ""
        self.state = ProgramState()
        self.is_starting = False
        self.changed = Signal[()]()
        self.taken = Signal[Taken]()
        self.scene_taken = Signal[Document]()
        self.refused = Signal[str]()
        self.changes_lost = Signal[str]()  # The page was loaded again. It gives the code of what was in force.
        self.ended = Signal[str]()  # Gives the error, or "" if the user has closed the page.

    @property
    def name(self) -> str:
        if isinstance(self.source, str):
            return printable(public_name(self.source))
        return printable(self.state.name or (name_of(self.source.command) if self.source.command else "game"))

    @property
    def page(self) -> str:
        """It is empty for a native program."""
        return self.source if isinstance(self.source, str) else ""

    @property
    def noun(self) -> str:
        return self.state.noun if isinstance(self.source, Program) else "page"

    @property
    def has_game(self) -> bool:
        return self.noun == "game" and self.tree is not None

    @property
    def is_open(self) -> bool:
        return self._thread is not None

    @property
    def tree(self) -> Hierarchy | None:
        return self.state.tree if self.is_open else None

    @property
    def code(self) -> str:
        """All the changes that are in force, in the engine's language."""
        return code_of(changes_in(self.state.steps))

    @property
    def hidden(self) -> list[int]:
        """The nodes of `tree` that the user has hidden."""
        return changes.hidden_by(self.tree, changes_in(self.state.steps)) if self.tree else []

    @property
    def status(self) -> str:
        """What the program is doing, in a few words."""
        if not self.is_open:
            return ""
        if self.is_starting:
            return "Starting the browser…" if self.page else "Starting…"
        if not self.state.is_drawing:
            return "Nothing to capture" if self.state.problem else f"Waiting for the {self.noun} to draw…"
        return "Capturing…" if self.state.awaits_frame else "Attached: F9 captures"

    def open(self, source: str | Program, canvas: str = "", box: Box | None = None) -> None:
        """Leaves any program before it. `box` is the place for the browser's window."""
        self.close()
        token = self._token = object()
        self.source, self.canvas, self.is_starting = source, canvas, True
        self._thread = LiveThread(
            partial(LiveGame, *source)
            if isinstance(source, Program)
            else partial(LivePage, source, canvas or None, box=box),
            lambda event: self._post(partial(self._hear, token, event)),
        )
        self._show(ProgramState())

    def close(self) -> None:
        if self._thread:
            self._thread.stop()
            self._thread, self.is_starting = None, False
            self.changed.emit()

    def _hear(self, token: object, event: Event) -> None:
        if isinstance(event, Taken):  # A capture is kept even if its program has been closed since.
            self.taken.emit(event)
        elif token is not self._token or not self.is_open:
            return
        elif isinstance(event, ProgramState):
            self.is_starting = False
            self._show(event)
        elif isinstance(event, Refused):
            self.refused.emit(event.reason)
        elif isinstance(event, Ended):
            self.close()
            if event.error and not isinstance(event.error, OkError):
                raise event.error
            self.ended.emit(str(event.error or ""))

    def _show(self, state: ProgramState) -> None:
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
        self.submit(lambda program: program.request_capture())

    def _edit(self, make: Callable[[LiveProgram, Hierarchy], Edit]) -> None:
        """An edit is worked out from the scene as it is at its turn, so that each of several quick ones counts."""
        load = self.state.load

        def command(program: LiveProgram) -> str | None:
            if program.load != load or (tree := program.hierarchy()) is None:
                raise CaptureError(f"the {program.noun} has been loaded again since")
            title, listed = make(program, tree)
            if not listed:
                return None
            program.apply(tree, listed, title)
            return title

        self.submit(command)

    def set_value(self, object_id: int, material_id: int | None, name: str, value: Value) -> None:
        self._edit(lambda program, tree: changes.set_value(tree, object_id, material_id, name, value))

    def hide_or_show(self, ids: Sequence[int]) -> None:
        self._edit(lambda program, tree: changes.hide_or_show(tree, ids))

    def show_all(self) -> None:
        self._edit(lambda program, tree: changes.show_again(tree, changes_in(program.steps)))

    def try_remedy(self, remedy: Remedy) -> None:
        """Takes a remedy from a capture of the page as it is loaded now."""
        self._edit(lambda program, tree: Edit(*remedy))

    def promote(self, ids: Sequence[int]) -> None:
        self._edit(lambda program, tree: moves.promote(tree, ids))

    def reparent(
        self, ids: Sequence[int], parent: int | None, before: int | None = None, keep_world: bool = True
    ) -> None:
        self._edit(lambda program, tree: moves.reparent(tree, ids, parent, before, keep_world))

    def shift(self, ids: Sequence[int], by: int) -> None:
        self._edit(lambda program, tree: moves.shift(tree, ids, by))

    def _with_game(self, act: Callable[[LiveGame], object]) -> None:
        def command(program: LiveProgram) -> None:
            if isinstance(program, LiveGame):
                act(program)

        self.submit(command)

    def watch(self, id: int) -> None:
        """Has the tree follow this object's transform."""
        self._with_game(lambda game: setattr(game, "watched", id))

    def take_scene(self) -> None:
        self._with_game(lambda game: self._post(partial(self.scene_taken.emit, game.take_scene())))

    def draw_thumbnail(self, id: int, background: tuple[int, int, int], done: Callable[[Array | None], None]) -> None:
        def act(game: LiveGame) -> None:
            pixels = None
            with suppress(CaptureError):  # The object may have gone, or the game may hang. Neither is news here.
                pixels = None if game.problem else game.thumbnail(id, background)
            self._post(partial(done, pixels))

        self._with_game(act)

    def move(self, by: int) -> None:
        """Redoes this many steps, or undoes them if it is negative, as far as there are any."""
        self.submit(lambda program: _moved(program, by))

    def go_to(self, done: int) -> None:
        """Undoes or redoes steps until this many are in force."""
        self.submit(lambda program: _moved(program, done - len(program.steps)))


def _moved(program: LiveProgram, by: int) -> str | None:
    waiting, act, verb = (program.undone, program.redo, "Redo") if by > 0 else (program.steps, program.undo, "Undo")
    if not (count := min(abs(by), len(waiting))):
        return None
    title = f"{verb} “{waiting[-1].title}”" if count == 1 else f"{verb} {count:,} steps"
    for _ in range(count):
        act()
    return title
