"""Follows a LiveProgram on a thread of its own, so that a window never waits for a browser or a game."""

import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.errors import CaptureError
from okeditor.core.live.program import LiveProgram, Step

IDLE_SECONDS, CAPTURING_SECONDS, FAULT_SECONDS = 0.12, 0.02, 1.5
# Listing a scene holds up the program. The pause after it is this many times as long, within the two limits.
TREE_PAUSE, SHORTEST_SECONDS, LONGEST_SECONDS = 30, 0.5, 5.0

# It returns a title if it has changed the program, and the change is then measured by a new capture.
Command = Callable[[LiveProgram], str | None]


class ProgramState(NamedTuple):
    """LiveProgram's attributes at one moment. `tree` is its scene graph."""

    load: str = ""
    tree: Hierarchy | None = None
    steps: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    is_drawing: bool = False
    awaits_frame: bool = False
    is_still: bool = False
    problem: str = ""
    noun: str = "program"
    name: str = ""


class Taken(NamedTuple):
    """`change` names what was done to the program since the capture before. It is empty if nothing was."""

    capture: Capture
    load: str
    change: str


class Refused(NamedTuple):
    """A capture or a command has failed, and the program goes on."""

    reason: str


class Ended(NamedTuple):
    """Without an error, the user has closed the program."""

    error: Exception | None = None


Event = ProgramState | Taken | Refused | Ended


class LiveThread:
    """`open_program`, the commands and `tell` are all called on the new thread. Ended is the last that it tells."""

    def __init__(self, open_program: Callable[[], LiveProgram], tell: Callable[[Event], None]) -> None:
        self._open_program, self._tell = open_program, tell
        self._commands, self._stopping = queue.SimpleQueue[Command](), threading.Event()
        self._state: ProgramState | None = None
        self._program: LiveProgram | None = None
        self._unmeasured: list[str] = []
        self._tree_due = self._answered = time.monotonic()
        # It is no daemon, so that Python waits at its exit until the browser is closed.
        self._thread = threading.Thread(target=self._run, name="okeditor-program")
        self._thread.start()

    def submit(self, command: Command) -> None:
        self._commands.put(command)
        if self._program:
            self._program.wake()

    def stop(self) -> None:
        """Returns at once. A page that hangs can hold the thread until its timeout."""
        self._stopping.set()
        if self._program:
            self._program.wake(for_good=True)

    def _run(self) -> None:
        try:
            with self._open_program() as program:
                self._program = program
                while not (self._stopping.is_set() or program.is_closed) and threading.main_thread().is_alive():
                    self._turn(program)
                if program.failure and not self._stopping.is_set():
                    raise CaptureError(program.failure)
        except Exception as error:
            return self._tell(Ended(error))
        self._tell(Ended())

    def _turn(self, program: LiveProgram) -> None:
        while not self._commands.empty():
            self._obey(self._commands.get(), program)
        was_capturing, state = program.awaits_frame, self._state or ProgramState()
        try:
            if capture := program.poll():
                change, self._unmeasured = "; ".join(self._unmeasured), []
                self._tell(Taken(capture, program.load, change if program.load == state.load else ""))
            self._show(program, self._tree(program, state), program.problem)
            self._answered = time.monotonic()
            program.pause(CAPTURING_SECONDS if program.awaits_frame else IDLE_SECONDS)
        except CaptureError as error:
            if program.is_closed:
                return
            # A page that is being loaded again can fail to answer once. Only a fault that lasts is worth a message.
            has_lasted = time.monotonic() - self._answered > FAULT_SECONDS
            self._show(program, state.tree, program.problem or (str(error) if has_lasted and not was_capturing else ""))
            if was_capturing:
                self._answered = time.monotonic()
                self._tell(Refused(str(error)))
            self._stopping.wait(IDLE_SECONDS)

    def _obey(self, command: Command, program: LiveProgram) -> None:
        try:
            if title := command(program):
                self._unmeasured.append(title)
                self._tree_due = 0
                program.request_capture()
        except CaptureError as error:
            self._tell(Refused(str(error)))

    def _tree(self, program: LiveProgram, state: ProgramState) -> Hierarchy | None:
        has_begun = program.load != state.load or (program.is_drawing and not state.is_drawing)
        if (start := time.monotonic()) < self._tree_due and not has_begun:
            return state.tree
        tree = program.hierarchy(state.tree)
        end = time.monotonic()
        self._tree_due = end + min(max((end - start) * TREE_PAUSE, SHORTEST_SECONDS), LONGEST_SECONDS)
        return tree

    def _show(self, program: LiveProgram, tree: Hierarchy | None, problem: str) -> None:
        if self._state and program.load != self._state.load:
            self._unmeasured = []
        tree = tree if tree and program.can_change(tree) else None
        steps, undone = tuple(program.steps), tuple(program.undone)
        state = ProgramState(
            program.load,
            tree,
            steps,
            undone,
            program.is_drawing,
            program.awaits_frame,
            program.is_still,
            problem,
            program.noun,
            program.name,
        )
        if state != self._state:
            self._state = state
            self._tell(state)
