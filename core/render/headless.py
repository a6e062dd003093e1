"""Makes an OpenGL context that has no window, and makes it current on the calling thread."""

import ctypes
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import product
from typing import Any

from okeditor.core.render.gl import no_opengl

EGL_PLATFORM_DEVICE, EGL_PLATFORM_SURFACELESS = 0x313F, 0x31DD
_wgl_bootstrap_lock = threading.Lock()


@contextmanager
def headless_context() -> Iterator[None]:
    """Tries each of the platform's ways in turn. Raises RenderError, with the cause of each failure."""
    others: dict[str, list[Callable[[], AbstractContextManager[None]]]] = {
        "darwin": [_cgl_context],
        "win32": [_wgl_context],
    }
    ways = others.get(sys.platform, [_egl_context, _glx_context])
    causes = []
    with ExitStack() as stack:
        for way in ways:
            try:
                stack.enter_context(way())
                break
            except Exception as error:  # Each platform's loader fails in its own way.
                causes.append(str(error))
        else:
            raise no_opengl("; ".join(causes))
        yield


def _cgl_context() -> AbstractContextManager[None]:
    context: AbstractContextManager[None] = importlib.import_module("OpenGL.CGL").headless_context(profile="core3")
    return context


@contextmanager
def _wgl_context() -> Iterator[None]:
    """PyOpenGL keeps one hidden window for making contexts, and Windows destroys a window when its thread ends.

    So each thread makes that window for itself, and releases it at once. The pbuffer does not depend on it.
    """
    offscreen = importlib.import_module("OpenGL.WGL.offscreen")
    with _wgl_bootstrap_lock:
        try:
            # Any pixel format will do, since we draw only into framebuffer objects.
            context = offscreen.OffscreenContext(16, 16, acceleration="any")
        finally:
            offscreen.release_bootstrap()
    yield
    context.release()


@contextmanager
def _egl_context() -> Iterator[None]:
    import OpenGL.EGL
    from OpenGL.EGL.devices import devices
    from OpenGL.error import Error

    egl: Any = OpenGL.EGL
    hardware = [(EGL_PLATFORM_DEVICE, device.handle) for device in devices() if not device.software]
    # Some drivers give just the version that is asked for, and with 4.3 fragments are captured faster.
    for (platform, native), major in product([*hardware, (EGL_PLATFORM_SURFACELESS, None)], (4, 3)):
        wanted = [
            egl.EGL_CONTEXT_MAJOR_VERSION, major, egl.EGL_CONTEXT_MINOR_VERSION, 3,
            egl.EGL_CONTEXT_OPENGL_PROFILE_MASK, egl.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT, egl.EGL_NONE,
        ]  # fmt: skip
        with suppress(Error):
            display = egl.eglGetPlatformDisplay(platform, native, None)
            egl.eglInitialize(display, None, None)
            egl.eglBindAPI(egl.EGL_OPENGL_API)
            context = egl.eglCreateContext(display, None, None, wanted)
            if context and egl.eglMakeCurrent(display, None, None, context):
                break
    else:
        raise OSError("EGL has no driver that can make such a context")
    yield
    # Not in a finally: at exit that would run on another thread. The display is the process's, and stays.
    egl.eglMakeCurrent(display, None, None, None)
    egl.eglDestroyContext(display, context)
    egl.eglReleaseThread()


@contextmanager
def _glx_context() -> Iterator[None]:
    """Serves an X server whose driver has no EGL, as is common with remote desktops.

    It takes the driver's default context, which has its newest version. Asking for a version that the driver lacks
    is an X error, and Xlib ends the process for those.
    """
    from OpenGL.raw.GLX._types import Display

    glx: Any = importlib.import_module("OpenGL.GLX")
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.POINTER(Display)
    xlib.XInitThreads()
    if not (display := xlib.XOpenDisplay(None)):
        raise OSError("there is no X display for GLX")
    wanted, count = (ctypes.c_int * 3)(glx.GLX_DRAWABLE_TYPE, glx.GLX_PBUFFER_BIT, 0), ctypes.c_int()
    configs = glx.glXChooseFBConfig(display, xlib.XDefaultScreen(display), wanted, ctypes.byref(count))
    if not count.value:
        xlib.XCloseDisplay(display)
        raise OSError("GLX offers no offscreen surface")
    size = (ctypes.c_int * 5)(glx.GLX_PBUFFER_WIDTH, 16, glx.GLX_PBUFFER_HEIGHT, 16, 0)
    surface = glx.glXCreatePbuffer(display, configs[0], size)
    context = glx.glXCreateNewContext(display, configs[0], glx.GLX_RGBA_TYPE, None, True)
    xlib.XFree(configs)
    if not (context and glx.glXMakeContextCurrent(display, surface, surface, context)):
        xlib.XCloseDisplay(display)
        raise OSError("GLX cannot make a context")
    yield
    glx.glXMakeContextCurrent(display, 0, 0, None)
    glx.glXDestroyContext(display, context)
    glx.glXDestroyPbuffer(display, surface)
    xlib.XCloseDisplay(display)
