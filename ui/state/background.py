"""Runs slow work off the window's thread. A newer request replaces an older one with the same key."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from okeditor.core.cancellation import Checkpoint
from okeditor.core.errors import OkError
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.context import GlThread

T = TypeVar("T")


class Priority(IntEnum):
    """Of the GL jobs that are waiting, the lowest value goes first. A job that is running is never preempted."""

    NOW = 0
    THUMBNAIL = 1
    FINDINGS = 2
    IDLE = 3


class _Cancelled(Exception):
    pass


@dataclass(eq=False)
class _Job:
    key: Hashable
    work: Callable[..., Any]
    done: Callable[[Any], None]
    priority: Priority = Priority.NOW
    failed: Callable[[str], None] | None = None
    cancelled: bool = False

    def checkpoint(self) -> None:
        if self.cancelled:
            raise _Cancelled


class Background(QObject):
    """One GL thread, which takes jobs by priority, and a pool of threads for work that needs no GL.

    Results arrive on the window's thread, and never for a job that was cancelled. Cancelling is cooperative: a running
    job ends at its next call of the checkpoint that it is given.
    """

    failed = Signal(str)
    _finished = Signal(object, object)
    _posted = Signal(object)

    def __init__(self, parent: QObject, threads: int = 3) -> None:
        super().__init__(parent)
        self._gl, self._cpu = GlThread(), ThreadPoolExecutor(threads, "okeditor-work")
        self._waiting: dict[Hashable, _Job] = {}
        self._following: dict[Hashable, _Job] = {}  # Pool jobs that wait for the one with the same key.
        self._running: set[_Job] = set()
        self._rendering: _Job | None = None
        self._held: list[tuple[_Job, Future[Any]]] | None = None
        self._closed = threading.Event()
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._running

    def render(
        self,
        key: Hashable,
        priority: Priority,
        work: Callable[[GlBackend, Checkpoint], T],
        done: Callable[[T], None],
        finish_older: bool = False,
    ) -> None:
        """Queues work for the GL thread.

        With `finish_older`, a running job with this key still delivers. A steady stream of requests would otherwise
        cancel each other and never show anything.
        """
        if not finish_older:
            self.cancel(key)
        self._waiting[key] = _Job(key, work, done, priority)
        self._next()

    def compute(
        self,
        key: Hashable,
        work: Callable[[Checkpoint], T],
        done: Callable[[T], None],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        """Starts work on the pool.

        If it is refused with an OkError, `failed` gets the message in place of the signal.
        """
        self.cancel(key)
        if not self._closed.is_set():
            job = _Job(key, work, done, failed=failed)
            self._watch(job, self._cpu.submit(work, job.checkpoint))

    def compute_in_turn(self, key: Hashable, work: Callable[[Checkpoint], T], done: Callable[[T], None]) -> None:
        """Like `compute`, but a running job with this key still delivers, and only the latest request follows it."""
        if any(job.key == key for job in self._running):
            self._following[key] = _Job(key, work, done)
        else:
            self.compute(key, work, done)

    def post(self, call: Callable[[], object]) -> None:
        """Has a function called on the window's thread. Any thread may ask for that."""
        if not self._closed.is_set():
            self._posted.emit(call)

    def _call(self, call: Callable[[], object]) -> None:
        if not self._closed.is_set():
            call()

    def cancel(self, key: Hashable) -> None:
        self._following.pop(key, None)
        self._waiting.pop(key, None)
        for job in self._running:
            job.cancelled |= job.key == key

    @contextmanager
    def held(self) -> Iterator[None]:
        """Defers all results until the block has ended."""
        held = self._held = []
        try:
            yield
        finally:
            self._held = None
            for each in held:
                self._finished.emit(*each)

    def close(self) -> None:
        self._closed.set()
        self._waiting.clear()
        for job in self._running:
            job.cancelled = True
        self._cpu.shutdown()
        self._gl.close()

    def _next(self) -> None:
        """Submits one GL job at a time, so that those still waiting can be overtaken or replaced."""
        if self._rendering is None and self._waiting and not self._closed.is_set():
            job = self._rendering = self._waiting.pop(min(self._waiting.values(), key=lambda each: each.priority).key)
            self._watch(job, self._gl.submit(lambda backend: job.work(backend, job.checkpoint)))

    def _watch(self, job: _Job, future: Future[Any]) -> None:
        self._running.add(job)
        future.add_done_callback(lambda done: None if self._closed.is_set() else self._finished.emit(job, done))

    def _deliver(self, job: _Job, future: Future[Any]) -> None:
        if self._held is not None:
            return self._held.append((job, future))
        self._running.discard(job)
        if job is self._rendering:
            self._rendering = None
        if following := self._following.pop(job.key, None):
            self.compute_in_turn(following.key, following.work, following.done)
        try:
            if job.cancelled:
                return
            error = future.exception()
            if isinstance(error, OkError | MemoryError):
                (job.failed or self.failed.emit)(str(error) or "There is not enough memory.")
            else:
                if error and job.failed:  # Its owner must stop waiting. The error itself is raised below.
                    job.failed("An unexpected error stopped it.")
                job.done(future.result())
        finally:
            self._next()
