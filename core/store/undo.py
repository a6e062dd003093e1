"""The undo stack. A step is a list of swaps, each of which trades the value that it holds for the one in the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import SceneError

MAX_STEPS = 1000

Swap = Callable[[], None]


@dataclass(eq=False)
class UndoStep:
    """One entry of the undo history, which may be made of many changes."""

    name: str
    selected_before: Array
    selected_after: Array | None = None
    swaps: list[Swap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Sentences that tell the user about the step's side effects.
    fixes: list[Any] = field(default_factory=list)  # Those that it has made, for a recipe.
    # The nodes whose old list of children a swap already holds, so that the present list may be changed in place.
    kept: set[object] = field(default_factory=set)


class UndoStack:
    """The first `done` of `steps` are applied, and the others can be redone. `open` is the step being recorded.

    `prepare` is called before anything is undone or redone.
    """

    def __init__(self, prepare: Callable[[], None] = lambda: None) -> None:
        self._prepare = prepare
        self.steps: list[UndoStep] = []
        self.done = 0
        self.open: UndoStep | None = None
        self.selection: Array = np.empty(0, np.int64)
        self.listeners: list[Callable[[], None]] = []
        self._start: object = object()

    @property
    def token(self) -> object:
        """An object that identifies the present state. No other state ever has the same one."""
        return self.steps[self.done - 1] if self.done else self._start

    @property
    def has_dropped_steps(self) -> bool:
        return isinstance(self._start, UndoStep)

    def begin(self, name: str) -> None:
        self._refuse_if_open()
        self.open = UndoStep(name, self.selection)

    def rewind(self, keep: int = 0) -> None:
        """Undoes all but the first `keep` swaps of the open step, which stays open. A drag does so before each move."""
        if step := self.open:
            if len(step.swaps) > keep:
                self._prepare()
            while len(step.swaps) > keep:
                step.swaps.pop()()
            step.kept.clear()

    def cancel(self) -> None:
        self.rewind()
        if self.open:
            self.selection, self.open = self.open.selected_before, None
            self._changed()

    def commit(self) -> None:
        step, self.open = self.open, None
        if step and step.swaps:
            step.selected_after = self.selection
            step.kept.clear()
            self.steps[self.done :] = [step]
            if len(self.steps) > MAX_STEPS:
                self._start = self.steps.pop(0)
            self.done = len(self.steps)
            self._changed()

    @contextmanager
    def edit(self, name: str) -> Iterator[UndoStep]:
        """Records the block as one step, or as a part of the open one. An exception undoes all that the block did."""
        outer = self.open
        step = self.open = outer or UndoStep(name, self.selection)
        swaps, notes = len(step.swaps), len(step.notes)
        step.kept.clear()
        try:
            yield step
        except BaseException:
            self.rewind(swaps)
            del step.notes[notes:]
            if outer is None:
                self.cancel()
            raise
        if outer is None:
            self.commit()

    def go_to(self, done: int) -> None:
        """Undoes or redoes steps until `done` of them are applied."""
        self._refuse_if_open()
        done = min(max(done, 0), len(self.steps))
        if done == self.done:
            return
        self._prepare()
        for step in reversed(self.steps[done : self.done]):
            for swap in reversed(step.swaps):
                swap()
            self.selection = step.selected_before
        for step in self.steps[self.done : done]:
            for swap in step.swaps:
                swap()
            self.selection = step.selected_before if step.selected_after is None else step.selected_after
        self.done = done
        self._changed()

    def _refuse_if_open(self) -> None:
        if self.open:
            raise SceneError(f"the edit '{self.open.name}' is still under way")

    def _changed(self) -> None:
        for listener in list(self.listeners):
            listener()
