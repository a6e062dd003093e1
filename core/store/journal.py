"""What steps have changed beyond the pose, kept so that a reset can take it back."""

from collections.abc import Iterator
from contextlib import contextmanager

from okeditor.core.store.undo import Swap, UndoStack, UndoStep


class Journal:
    """`history` stands in for the document's during a step. Its one step is never closed."""

    def __init__(self) -> None:
        self.history = UndoStack()
        self._step = self.history.open = UndoStep("Play", self.history.selection)
        self._first: dict[object, tuple[int, Swap]] = {}

    def __bool__(self) -> bool:
        return bool(self._step.swaps)

    def covers(self, key: object, swap: Swap) -> bool:
        """Whether an earlier swap holds the authored value for this key. If not, this one must be recorded next."""
        swaps = self._step.swaps
        at, first = self._first.get(key, (0, swap))
        if swaps[at : at + 1] == [first]:
            return True
        self._first[key] = len(swaps), swap
        return False

    def take_back(self) -> None:
        self.history.rewind()
        self._step.notes.clear()
        self._first.clear()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        swaps, self._step.swaps = self._step.swaps, []
        for swap in reversed(swaps):
            swap()
        try:
            yield
        finally:
            for swap in swaps:
                swap()
            self._step.swaps = swaps
