"""Starts the window, in our own application or in somebody else's."""

import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from okeditor.core.document.document import Document
from okeditor.core.document.script import Subject, document_of, end_script_with
from okeditor.core.errors import OkError, RenderError
from okeditor.core.frame.view import View

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow

# Nothing else keeps a window alive inside a host application.
_open_windows: set["MainWindow"] = set()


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

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C. Unsaved work is recoverable.
    _launch(start)


def show_capture(file: str, max_wrong: float | None) -> None:
    raise OkError("the window cannot show a capture yet")


def attach_to(page: str, canvas: str | None, max_wrong: float | None) -> None:
    raise OkError("the window cannot attach to a page yet")


def show(subject: Subject, view: View | None = None) -> "MainWindow":
    """Opens the window on a live scene or a document. It returns when closed, or at once inside a Qt application.

    In a script that okeditor runs, it hands the scene to the command and ends the script.
    """
    if not isinstance(view, View | None):
        raise TypeError(f"view must be a View, not {type(view).__name__}")
    document = document_of(subject)
    end_script_with(document, view)

    return _launch(lambda window: window.workspace.files.show(document, view, with_its_engine=True))


def _launch(start: Callable[["MainWindow"], None]) -> "MainWindow":
    from okeditor.core.render.context import GlThread
    from okeditor.core.render.gl import no_opengl

    # Qt aborts the process if there is no GL driver, so a headless context is tried first, while Qt is imported.
    probe = GlThread()
    answer = probe.submit(lambda backend: None)
    try:
        from PySide6.QtCore import QEventLoop, QThread
        from PySide6.QtGui import QOpenGLContext, QSurfaceFormat
        from PySide6.QtWidgets import QApplication

        from okeditor.ui.error_reports import ErrorReporter
        from okeditor.ui.viewport.canvas import surface_format
        from okeditor.ui.window import MainWindow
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

    window = MainWindow(guest=not ours)
    ErrorReporter(window, guest=not ours)
    if ours:
        QApplication.setWindowIcon(window.windowIcon())  # For dialogs, and the dock on macOS.
    _open_windows.add(window)
    window.closed.connect(lambda: _open_windows.discard(window))
    window.show()
    if existing is None:
        QApplication.processEvents()  # The window appears before the scene is made ready.
    start(window)
    window.workspace.autosave.offer()
    if ours and not QThread.currentThread().loopLevel():
        loop = QEventLoop()
        window.closed.connect(loop.quit)
        loop.exec()
    return window
