"""A program that the user is running: its scene as it changes, captures on request, and changes that can be undone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.changes import Change, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.engines.app_terms import Value
from okeditor.core.errors import CaptureError

Done = Callable[[tuple[Value, ...]], None]  # It gets the values that the settings had.


class Step(NamedTuple):
    """Changes that were made together, and the values that the settings had before."""

    title: str
    changes: tuple[Change, ...]
    old: tuple[Value, ...]


def changes_in(steps: Sequence[Step]) -> list[Change]:
    return [change for step in steps for change in step.changes]


class LiveProgram(ABC):
    """`steps` can be undone, and `undone` done again, each with the latest last. `load` is new each time that the
    program starts anew, which also drops the steps. `problem` says why there is nothing to capture, once that is plain.
    `failure` says why it has closed, unless the user has closed it.
    """

    noun = "program"  # What messages call it.

    def __init__(self) -> None:
        self.load = self.problem = self.failure = self.name = ""
        self.steps, self.undone = list[Step](), list[Step]()
        self._load_of = WeakKeyDictionary[Hierarchy, str]()  # Ids mean something only in one load.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @property
    @abstractmethod
    def is_closed(self) -> bool: ...

    @property
    @abstractmethod
    def is_drawing(self) -> bool:
        """Whether it had drawn a frame at the last poll."""

    @property
    @abstractmethod
    def awaits_frame(self) -> bool: ...

    @property
    def is_still(self) -> bool:
        """Whether a capture is waiting for a program that has stopped drawing."""
        return False

    @abstractmethod
    def pause(self, seconds: float) -> None: ...

    def wake(self, for_good: bool = False) -> None:  # noqa: B027
        """Any thread may call this. It cuts a pause short where that is possible, and `for_good` any other wait too."""

    @abstractmethod
    def request_capture(self) -> None:
        """Asks for the next frame, which a later `poll` brings."""

    @abstractmethod
    def poll(self) -> Capture | None:
        """Returns the capture that was asked for, once it is there. Raises CaptureError if that has failed."""

    @abstractmethod
    def hierarchy(self, known: Hierarchy | None = None) -> Hierarchy | None:
        """Returns the scene graph as it is now, or `known` itself if that is still the same.

        It is None until a poll has seen the program draw, and for an engine that the probe does not know.
        """

    @abstractmethod
    def _set(self, changes: Sequence[Change], values: Sequence[Value], skips_gone: bool, done: Done) -> None: ...

    def can_change(self, hierarchy: Hierarchy) -> bool:
        """Whether a tree, a capture's or a live one, is of the program as it runs now."""
        return self._load_of.get(hierarchy) == self.load and not self.is_closed

    def apply(self, hierarchy: Hierarchy, changes: Sequence[Change], title: str = "") -> None:
        """Makes changes that were worked out from this tree, as one step. If one is refused, none is made."""
        if not self.can_change(hierarchy):
            raise CaptureError(f"that is from before the {self.noun} was loaded again: capture it anew")

        def done(old: tuple[Value, ...]) -> None:
            self.steps.append(Step(title, tuple(changes), old))
            self.undone = []

        self._set(changes, [each.value for each in changes], False, done)

    def undo(self) -> None:
        if not self.steps:
            raise CaptureError("there is nothing to undo")
        step = self.steps[-1]
        self._set(step.changes[::-1], step.old[::-1], True, lambda _: self.undone.append(self.steps.pop()))

    def redo(self) -> None:
        if not self.undone:
            raise CaptureError("there is nothing to redo")
        changes = self.undone[-1].changes
        self._set(changes, [each.value for each in changes], True, lambda _: self.steps.append(self.undone.pop()))

    @property
    def code(self) -> str:
        """All the changes that are in force, in the engine's language."""
        return code_of(changes_in(self.steps))
