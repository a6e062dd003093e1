"""The one place where PyOpenGL is imported, since it must be set up first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from okeditor.core.errors import RenderError

# With debug output on, PyOpenGL 4 misses the errors of a second context.
os.environ.setdefault("PYOPENGL_ERROR_DEBUG_OUTPUT", "0")


def no_opengl(cause: object) -> RenderError:
    return RenderError(
        f"OpenGL 3.3 is not available ({' '.join(str(cause).split())[:240]}). On Debian or Ubuntu run "
        "'sudo apt install libgl1 libegl1 libgl1-mesa-dri'; elsewhere install or update the graphics driver."
    )


try:
    import OpenGL.GL
    from OpenGL.error import GLError

    _raw = import_module("OpenGL.raw.GL.VERSION.GL_1_1")
except (ImportError, OSError, AttributeError) as error:
    raise no_opengl(error) from None

gl: Any = OpenGL.GL
# PyOpenGL's wrapper of this one does not know packed depth and stencil.
read_pixels: Any = _raw.glReadPixels
draw_elements: Any = _raw.glDrawElements


def check_version() -> None:
    version = gl.glGetString(gl.GL_VERSION).decode()
    if version[:3] < "3.3" or not version[0].isdigit():
        raise no_opengl(f"the driver offers {version}")


def has_storage_buffers() -> bool:
    return bool(gl.glGetString(gl.GL_VERSION)[:3] >= b"4.3")


def is_software() -> bool:
    return any(name in gl.glGetString(gl.GL_RENDERER) for name in (b"llvmpipe", b"softpipe", b"Software"))


def is_llvmpipe() -> bool:
    """Whether the driver is Mesa's software rasteriser itself. Zink on top of it only mentions it in its name."""
    return bool(gl.glGetString(gl.GL_RENDERER).startswith(b"llvmpipe"))


def has_llvmpipe_shortcuts() -> bool:
    """Whether to cull triangles and pack colours in shaders of our own, which takes parts of OpenGL 4.3."""
    return is_llvmpipe() and has_storage_buffers()


@contextmanager
def reporting_lack_of_memory() -> Iterator[None]:
    """Turns GL_OUT_OF_MEMORY into a RenderError."""
    try:
        yield
    except GLError as error:
        if error.err != gl.GL_OUT_OF_MEMORY:
            raise
        raise RenderError("OpenGL ran out of memory: try a smaller picture") from None
