"""OpenGL without a window."""

import importlib
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from okeditor.core.errors import RenderError
from okeditor.core.render.gl import no_opengl
from okeditor.core.render.painter import Painter

T = TypeVar("T")
EGL_PLATFORM_DEVICE, EGL_PLATFORM_SURFACELESS = 0x313F, 0x31DD


class GlThread:
    """A thread that owns a headless context, so that it never competes with a window's or a host program's."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "okeditor-gl")
        self._context = ExitStack()
        self._painter: Painter | None = None
        self._closed = False

    def submit(self, job: Callable[[Painter], T]) -> Future[T]:
        if self._closed:
            raise RenderError("the renderer is closed")
        return self._executor.submit(lambda: job(self._start()))

    def close(self, wait: bool = True) -> None:
        """After the jobs so far. The context takes every GL object with it."""
        if not self._closed:
            self._closed = True
            with suppress(RuntimeError):  # At exit the thread is gone already, and the system cleans up.
                self._executor.submit(self._stop)
            self._executor.shutdown(wait)

    def _start(self) -> Painter:
        if self._painter is None:
            try:
                self._context.enter_context(_platform_context())
            except RenderError:
                raise
            except Exception as error:  # Each platform's loader fails in its own way.
                raise no_opengl(error) from None
            self._painter = Painter()
        return self._painter

    def _stop(self) -> None:
        self._painter = None
        self._context.close()


def _platform_context() -> AbstractContextManager[object]:
    context: AbstractContextManager[object]
    if sys.platform == "darwin":
        context = importlib.import_module("OpenGL.CGL").headless_context(profile="core3")
    elif sys.platform == "win32":
        context = importlib.import_module("OpenGL.WGL.offscreen").headless_context(16, 16)
    else:
        context = _egl_context()
    return context


@contextmanager
def _egl_context() -> Iterator[None]:
    import OpenGL.EGL
    from OpenGL.EGL.devices import devices
    from OpenGL.error import Error

    egl: Any = OpenGL.EGL
    wanted = [
        egl.EGL_CONTEXT_MAJOR_VERSION, 3, egl.EGL_CONTEXT_MINOR_VERSION, 3,
        egl.EGL_CONTEXT_OPENGL_PROFILE_MASK, egl.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT, egl.EGL_NONE,
    ]  # fmt: skip
    hardware = [(EGL_PLATFORM_DEVICE, device.handle) for device in devices() if not device.software]
    for platform, native in [*hardware, (EGL_PLATFORM_SURFACELESS, None)]:
        with suppress(Error):
            display = egl.eglGetPlatformDisplay(platform, native, None)
            egl.eglInitialize(display, None, None)
            egl.eglBindAPI(egl.EGL_OPENGL_API)
            context = egl.eglCreateContext(display, None, None, wanted)
            if context and egl.eglMakeCurrent(display, None, None, context):
                break
    else:
        raise no_opengl("EGL has no driver that can make such a context")
    yield
    # Not in a finally: at exit that would run on another thread. The display is the process's, and stays.
    egl.eglMakeCurrent(display, None, None, None)
    egl.eglDestroyContext(display, context)
    egl.eglReleaseThread()
