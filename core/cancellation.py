"""Cooperative cancellation: slow work calls a checkpoint between its steps, and the checkpoint may raise."""

from collections.abc import Callable

Checkpoint = Callable[[], None]


def never_cancelled() -> None:
    """The checkpoint of work that nobody can cancel."""
