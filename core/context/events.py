"""Signals and timers for code that must not import Qt."""

import sys
from collections.abc import Callable
from typing import Generic, Protocol, TypeVarTuple

Arguments = TypeVarTuple("Arguments")


class Signal(Generic[*Arguments]):
    """Calls its listeners at once, on the emitting thread, in the order in which they were connected."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[*Arguments], object]] = []

    def connect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners = [each for each in self._listeners if each != listener]  # An emit may be reading the old list.

    def emit(self, *arguments: *Arguments) -> None:
        for listener in self._listeners:
            try:
                listener(*arguments)
            except Exception as error:
                # As in Qt, a listener's error is reported, and stops neither the emitter nor the other listeners.
                sys.excepthook(type(error), error, error.__traceback__)


class Timer(Protocol):
    """A timer of the host's event loop. The method names are QTimer's, and so is their meaning."""

    def start(self) -> None: ...
    def stop(self) -> None: ...
    def isActive(self) -> bool: ...
    def setInterval(self, milliseconds: int, /) -> None: ...


# Takes the interval in milliseconds, the function to call, and whether the timer repeats.
TimerFactory = Callable[[int, Callable[[], object], bool], Timer]


def ensure_started(timer: Timer) -> None:
    """Starts a timer unless it is running. Restarting it for each event in a stream would keep it from ever firing."""
    if not timer.isActive():
        timer.start()
