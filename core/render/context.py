"""A thread that renders without a window."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TypeVar

from okeditor.core.errors import RenderError
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.gl import reporting_lack_of_memory
from okeditor.core.render.headless import headless_context

T = TypeVar("T")


class GlThread:
    """A thread that owns a headless context, so that it never competes with a window's or a host program's."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "okeditor-gl")
        self._context = ExitStack()
        self._backend: GlBackend | None = None
        self._closed = False

    def submit(self, job: Callable[[GlBackend], T]) -> Future[T]:
        if self._closed:
            raise RenderError("the renderer is closed")
        return self._executor.submit(self._run, job)

    def close(self, wait: bool = True) -> None:
        """Ends the thread after the jobs that were submitted. Destroying the context frees every GL object."""
        if not self._closed:
            self._closed = True
            with suppress(RuntimeError):  # At exit the thread is gone already, and the system cleans up.
                self._executor.submit(self._stop)
            self._executor.shutdown(wait)

    def _run(self, job: Callable[[GlBackend], T]) -> T:
        try:
            with reporting_lack_of_memory():
                if self._backend is None:
                    self._context.enter_context(headless_context())
                    self._backend = GlBackend()
                return job(self._backend)
        except (RenderError, MemoryError):
            # After GL_OUT_OF_MEMORY the state of a context is undefined, so the next job gets a new one.
            self._stop()
            raise

    def _stop(self) -> None:
        self._backend = None
        self._context.close()
