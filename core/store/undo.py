"""Undo. A step is a list of swaps, each of which trades the value that it holds for the one in the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import SceneError

MAX_STEPS = 1000

Swap = Callable[[], None]


@dataclass(eq=False)
class UndoStep:
    """`notes` tell the user what else the step did. `kept` has the keys whose old value it holds already."""

    name: str
    selected_before: Array
    selected_after: Array | None = None
    swaps: list[Swap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    kept: set[object] = field(default_factory=set)


class UndoStack:
    """The first `done` of `steps` are applied. `prepare` is called before anything is undone or redone."""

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
        """Stands for the present state, and for no other ever."""
        return self.steps[self.done - 1] if self.done else self._start

    def begin(self, name: str) -> None:
        self._refuse_if_open()
        self.open = UndoStep(name, self.selection)

    def rewind(self, keep: int = 0) -> None:
        """Takes back the open step, or all but its first swaps. A drag does so before each move."""
        step = self.open
        if step and len(step.swaps) > keep:
            self._prepare()
        while step and len(step.swaps) > keep:
            step.swaps.pop()()
        if step:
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
        """One step, or a part of the open one. An exception takes back all that the block did."""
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
