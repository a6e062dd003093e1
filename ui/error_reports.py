"""Handles an exception from our own code: the user's work is kept, and a dialog gives the details to report."""

import sys
import traceback
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox

from okeditor.ui.base_window import BaseWindow
from okeditor.ui.dialogs.help import versions
from okeditor.ui.widgets.basic import CodeView, column, label

KEPT_REPORTS = 5


class ErrorDialog(QDialog):
    def __init__(self, window: BaseWindow) -> None:
        super().__init__(window)
        self.details = CodeView("Details of the error")
        roles, buttons = QDialogButtonBox.ButtonRole, QDialogButtonBox()
        self.copy = buttons.addButton("Copy the details", roles.ActionRole)
        self.save = buttons.addButton("Save as…", roles.ActionRole)
        buttons.addButton("Go on", roles.AcceptRole).setDefault(True)
        headline = label("okeditor ran into an unexpected error.", "strong")
        advice = label(
            f"Your work is still open, and the last command may not have finished. {window.AFTER_AN_ERROR} "
            "Please include the details if you report this.",
            wrap=True,
        )
        self.setLayout(column(headline, advice, self.details, buttons, margin=10, grow=self.details))
        self.setWindowTitle("Unexpected error")
        self.resize(720, 420)
        self.copy.clicked.connect(lambda: QApplication.clipboard().setText(self.details.toPlainText()))
        self.save.clicked.connect(lambda: window.save_as())
        buttons.accepted.connect(self.accept)


class ErrorReporter(QObject):
    """Installs itself as sys.excepthook, to which Qt hands whatever a slot raises.

    As a `guest` in another application, it takes only the exceptions that began in our own code.
    """

    _raised = Signal(str)
    _again = Signal(str)

    def __init__(self, window: BaseWindow, guest: bool) -> None:
        super().__init__(window)
        self._window, self._guest = window, guest
        self._places: set[tuple[object, ...]] = set()
        self._reports: list[str] = []
        self.dialog: ErrorDialog | None = None
        self._before, sys.excepthook = sys.excepthook, self._hook
        # Queued, since the error may have come in the middle of a paint.
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._again.connect(self._remind, Qt.ConnectionType.QueuedConnection)
        self._open = True
        window.closed.connect(self._stop)

    def _stop(self) -> None:
        self._open = False
        if sys.excepthook == self._hook:
            sys.excepthook = self._before

    def _hook(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        began_in = trace.tb_frame.f_globals.get("__name__", "") if trace else ""
        if not self._open or not isinstance(error, Exception) or (self._guest and not began_in.startswith("okeditor.")):
            self._before(kind, error, trace)
            return
        place = kind, *((frame.filename, frame.lineno) for frame in traceback.extract_tb(trace)[-1:])
        # An error in a timer or a paint repeats endlessly. Only the first gets a dialog, so that Save stays in reach.
        if place not in self._places:
            self._places.add(place)
            self._raised.emit("".join(traceback.format_exception(error)))
            self._before(kind, error, trace)
        else:
            self._again.emit(f"An unexpected {kind.__name__} came again.")

    def _show(self, report: str) -> None:
        if not self._open:
            return
        self.dialog = self.dialog or ErrorDialog(self._window)
        self._reports = [*self._reports[: KEPT_REPORTS - 1], report]
        self.dialog.details.setPlainText("\n".join([versions(), "", *self._reports]))
        self.dialog.open()
        self._window.write_recovery_copy()

    def _remind(self, text: str) -> None:
        banners = self._window.banners
        if self._open and self.dialog and "error" not in banners.shown:
            banners.say("error", [text], error=True, buttons={"Details": self.dialog.open})
