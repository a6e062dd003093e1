"""Records what the game loop has changed in the scene data, so that a reset can undo it."""

from collections.abc import Iterator
from contextlib import contextmanager

from okeditor.core.store.undo import Swap, UndoStack, UndoStep


class Journal:
    """During a step of the game loop, `history` replaces the document's undo stack. Its one undo step stays open."""

    def __init__(self) -> None:
        self.history = UndoStack()
        self._step = self.history.open = UndoStep("Play", self.history.selection)
        self._first: dict[object, tuple[int, Swap]] = {}  # For each key, its first swap and that swap's index.

    def __bool__(self) -> bool:
        return bool(self._step.swaps)

    def covers(self, key: object, swap: Swap) -> bool:
        """Tells whether a recorded swap already holds the authored value for `key`. If not, record `swap` next.

        This keeps the journal from growing when a hook sets the same property in every step.
        """
        swaps = self._step.swaps
        at, first = self._first.get(key, (0, swap))
        if swaps[at : at + 1] == [first]:  # It is gone if the edit that made it has failed.
            return True
        self._first[key] = len(swaps), swap
        return False

    def undo_all(self) -> None:
        self.history.rewind()
        self._step.notes.clear()
        self._first.clear()

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Undoes all the changes for the length of the block, and then redoes them."""
        swaps, self._step.swaps = self._step.swaps, []
        for swap in reversed(swaps):
            swap()
        try:
            yield
        finally:
            for swap in swaps:
                swap()
            self._step.swaps = swaps
