"""Keeps the window alive during long work that has to run on the window's own thread."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtWidgets import QApplication, QProgressDialog, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.ui.state.background import Background

SLICE_SECONDS, DIALOG_SECONDS = 0.04, 0.25


class Stopped(BaseException):
    """The user pressed Stop. It is no Exception, so that an `except Exception` in the work cannot catch it."""


@contextmanager
def responsive(
    window: QWidget, context: DocumentContext, background: Background, doing: str, can_stop: bool = True
) -> Iterator[Callable[[], None]]:
    """Yields a checkpoint, which the work must call often and only where the store is consistent.

    The checkpoint lets Qt process events, so that the window paints and Stop works. Input is deferred at first, and
    later goes to a modal dialog, so no command can run meanwhile. The context and the worker's results are held, so no
    panel refreshes from the half-made edit.

    Running the work on a thread would avoid the nested event loop. But a Console entry or a fix changes the live store,
    which the window reads whenever it paints, and runs hooks, which are promised the window's thread.
    """
    dialog: QProgressDialog | None = None
    start = time.monotonic()
    due = start + SLICE_SECONDS

    def checkpoint() -> None:
        nonlocal dialog, due
        if time.monotonic() < due:
            return
        if dialog is None and time.monotonic() > start + DIALOG_SECONDS:
            dialog = QProgressDialog(f"{doing}…", "Stop", 0, 0, window)
            dialog.setWindowTitle("okeditor")
            dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
            if not can_stop:
                dialog.setCancelButton(None)  # type: ignore[arg-type, unused-ignore]
            dialog.show()
        answering, flags = dialog is not None and dialog.isVisible(), QEventLoop.ProcessEventsFlag
        context.is_held = True
        try:
            with background.held():
                QApplication.processEvents(flags.AllEvents if answering else flags.ExcludeUserInputEvents)
        finally:
            context.is_held = False
        due = time.monotonic() + SLICE_SECONDS
        if can_stop and dialog and not dialog.isVisible():
            raise Stopped

    try:
        yield checkpoint
    finally:
        if dialog:
            dialog.hide()
            dialog.deleteLater()
