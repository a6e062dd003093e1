"""Starts the window, in our own application or in somebody else's."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar, overload

from okeditor.core.document.document import Document
from okeditor.core.document.script import Subject, document_of, end_script_with
from okeditor.core.errors import OkError, RenderError
from okeditor.core.frame.view import View
from okeditor.core.scene.camera import OkCamera
from okeditor.core.sources import Program, is_capture, is_page

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.ui.base_window import BaseWindow
    from okeditor.ui.capture.window import CaptureWindow
    from okeditor.ui.window import MainWindow

W = TypeVar("W", bound="BaseWindow")

# Nothing else keeps a window alive inside a host application.
_open_windows: set["BaseWindow"] = set()
_when_all_closed: list[Callable[[], None]] = []


def _scene_window() -> type["MainWindow"]:
    from okeditor.ui.window import MainWindow

    return MainWindow


def _capture_window() -> type["CaptureWindow"]:
    from okeditor.ui.capture.window import CaptureWindow

    return CaptureWindow


def run(
    file: str | None, setup: Callable[[Document], View | None], engine: str | None, max_wrong: float | None
) -> None:
    """Opens the window on a file, or on the demo scene, and returns when it is closed."""

    def start(window: "MainWindow") -> None:
        window.workspace.engine_choice.ask_for(engine, max_wrong)
        if file:
            window.workspace.files.open(file, setup, named=True)
        else:
            window.workspace.files.open_demo()
        window.workspace.autosave.offer()

    _run_command(_scene_window, start)


def show_capture(file: str, max_wrong: float | None) -> None:
    def start(window: "CaptureWindow") -> None:
        window.context.captures.max_wrong = max_wrong
        window.open_file(file)

    _run_command(_capture_window, start)


def attach_to(source: str | Program, canvas: str | None, max_wrong: float | None) -> None:
    def start(window: "CaptureWindow") -> None:
        window.context.captures.max_wrong = max_wrong
        window.attach(source, canvas or "")

    _run_command(_capture_window, start)


def _run_command(kind: Callable[[], type[W]], start: Callable[[W], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C. Unsaved edits are recoverable.

    def import_quickly() -> type[W]:
        """What the imports make lasts as long as this process, so the garbage collector need never look at it."""
        window_class = kind()
        gc.freeze()
        gc.enable()
        return window_class

    gc.disable()
    try:
        _launch(import_quickly, start)
    finally:
        gc.enable()


@overload
def show(subject: Subject, view: View | None = None) -> "MainWindow": ...
@overload
def show(subject: "Capture") -> "CaptureWindow": ...
def show(subject: "Subject | Capture", view: View | None = None) -> "BaseWindow":
    """Opens the window on a live scene, a document or a capture.

    It returns when closed, or at once inside a Qt application. In a script that okeditor runs, it hands a scene
    to the command and ends the script.
    """
    from okeditor.core.capture.capture import Capture

    if not isinstance(view, View | None):
        raise TypeError(f"view must be a View, not {type(view).__name__}")
    if isinstance(subject, Capture):
        if view is not None:
            raise TypeError("a capture takes no view: it is a frame as its program drew it")
        return _launch(_capture_window, lambda window: window.context.captures.add(subject))
    document = document_of(subject)
    end_script_with(document, view)

    def start(window: "MainWindow") -> None:
        window.workspace.files.show(document, view, with_its_engine=True)
        window.workspace.autosave.offer()

    return _launch(_scene_window, start)


def open_window(kind: type[W], guest: bool) -> W:
    """Shows a new window, which passes what it cannot open to one of the other kind."""
    from okeditor.ui.error_reports import ErrorReporter

    window = kind(guest)
    ErrorReporter(window, guest)
    _open_windows.add(window)
    window.closed.connect(lambda: _forget(window))
    window.handed_over.connect(partial(_hand_over, guest))
    window.show()
    return window


def _forget(window: "BaseWindow") -> None:
    _open_windows.discard(window)
    while _when_all_closed and not _open_windows:
        _when_all_closed.pop()()


def _hand_over(guest: bool, source: str | Program | Document, canvas: str) -> None:
    def window_of(kind: type[W]) -> W:
        window = next((each for each in _open_windows if isinstance(each, kind)), None) or open_window(kind, guest)
        window.raise_()
        window.activateWindow()
        return window

    if isinstance(source, Document):
        camera = source.scene.cameras[-1]
        assert isinstance(camera, OkCamera)
        window_of(_scene_window()).workspace.files.show(source, _through(camera), with_its_engine=True)
    elif isinstance(source, Program):
        window_of(_capture_window()).attach(source)
    elif is_capture(source):
        window_of(_capture_window()).open_file(source)
    elif is_page(source):
        window_of(_capture_window()).attach(source, canvas)
    else:
        window_of(_scene_window()).open_file(source)


def _through(camera: OkCamera) -> View:
    """Returns the camera's view, turning about a point as far ahead as the middle of the scene."""
    assert camera.scene
    eye, whole = camera.view().eye, camera.scene.draw().view
    return camera.view(View(eye=eye, target=whole.target)) if eye != whole.target else camera.view()


def _launch(kind: Callable[[], type[W]], start: Callable[[W], None]) -> W:
    """`kind` imports the window's class, which is slow."""
    from okeditor.core.render.context import GlThread
    from okeditor.core.render.gl import no_opengl

    # Qt aborts the process if there is no GL driver, so a headless context is tried first, while Qt is imported.
    probe = GlThread()
    answer = probe.submit(lambda backend: None)
    try:
        from PySide6.QtCore import QEventLoop, QThread
        from PySide6.QtGui import QOpenGLContext, QSurfaceFormat
        from PySide6.QtWidgets import QApplication

        from okeditor.ui.viewport.canvas import surface_format

        window_class = kind()
    except ImportError as error:
        raise RenderError(
            f"Qt cannot be loaded ({error}): scripts/okeditor installs the libraries that it needs"
        ) from None
    finally:
        probe.close()

    answer.result()
    existing = QApplication.instance()
    if existing is None:
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            raise OkError("the window needs a display, and there is none. The other commands work without: see --help")
        # macOS shares contexts only within one profile, and Qt makes its own from the default format.
        QSurfaceFormat.setDefaultFormat(surface_format())
        application = QApplication(["okeditor"])
        application.setStyle("Fusion")
        application.setProperty("okeditor", True)
    elif not isinstance(existing, QApplication):
        raise OkError(f"the window needs a QApplication, and this program has made a {type(existing).__name__}")
    elif existing.thread() != QThread.currentThread():
        raise OkError("show() must be called on the thread of the QApplication")
    ours = existing is None or bool(existing.property("okeditor"))
    context = QOpenGLContext()
    context.setFormat(surface_format())
    if not context.create() or (context.format().majorVersion(), context.format().minorVersion()) < (3, 3):
        raise no_opengl("the display offers no such context")

    window = open_window(window_class, guest=not ours)
    if ours:
        QApplication.setWindowIcon(window.windowIcon())  # For dialogs, and the dock on macOS.
    if existing is None:
        QApplication.processEvents()  # The window appears before the scene is made ready.
    start(window)
    if ours and not QThread.currentThread().loopLevel():
        loop = QEventLoop()
        _when_all_closed.append(loop.quit)
        loop.exec()
    return window
