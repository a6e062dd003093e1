"""Long work that has to be on the window's thread, because it edits the document or must end before anything else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtWidgets import QApplication, QProgressDialog, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.ui.state.background import Background

SLICE_SECONDS, DIALOG_SECONDS = 0.04, 0.25


class Stopped(BaseException):
    """By the user. No `except Exception` in the work may catch it."""


@contextmanager
def waiting(
    window: QWidget, context: DocumentContext, background: Background, doing: str, can_stop: bool = True
) -> Iterator[Callable[[], None]]:
    """Gives a checkpoint for the work to call often, at points where the store is whole.

    Between slices the window paints. Input waits at first, and then goes to a dialog that keeps every command away.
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
