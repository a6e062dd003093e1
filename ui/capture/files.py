"""Opens and saves captures, exports their reports, and asks before any is lost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.capture_context import CaptureContext
from okeditor.core.context.capture_list import Listed
from okeditor.core.context.capture_recovery import CaptureRecovery
from okeditor.core.data.text import counted, printable
from okeditor.core.reports.captures import write_report
from okeditor.core.sources import CAPTURE_SUFFIX, is_capture
from okeditor.ui.commands.sharing import Outputs
from okeditor.ui.dialogs.questions import Button, ask, choose_target
from okeditor.ui.files.file_types import OPENABLE
from okeditor.ui.files.names import RecentFiles
from okeditor.ui.widgets.banners import Banners


def offer_recovery(recovery: CaptureRecovery, banners: Banners) -> None:
    """Offers back the captures that a crash has left, and says so if new ones get no recovery copy."""

    def complain(message: str) -> None:
        banners.say("autosave", [f"Your captures would not survive a crash: {message}"], error=True)

    def answer(action: Callable[[], None]) -> None:
        banners.dismiss("recovery")
        action()

    recovery.failed.connect(complain)
    if recovery.abandoned:
        text = f"A window that is gone has left {counted(len(recovery.abandoned), 'unsaved capture')}."
        buttons = {"Restore": partial(answer, recovery.restore), "Discard": partial(answer, recovery.discard_abandoned)}
        banners.say("recovery", [text], buttons=buttons)


class CaptureFiles(QObject):
    """`writing` names the files that are being written. `handed_over` is as for the window."""

    handed_over = Signal(object, str)
    changed = Signal()

    def __init__(
        self, window: QWidget, context: CaptureContext, banners: Banners, outputs: Outputs, settings: QSettings
    ) -> None:
        super().__init__(window)
        self._window, self._context, self._banners, self._outputs = window, context, banners, outputs
        self._recent, self.writing = RecentFiles(settings), list[str]()
        self._afterwards: Callable[[], object] | None = None
        context.captures.wanted.connect(lambda entry: self._recent.add_recent(entry.path) if entry.path else None)
        context.captures.failed.connect(lambda text: banners.say("file", [text], error=True))

    def choose(self) -> None:
        for path in QFileDialog.getOpenFileNames(self._window, "Open", self._recent.recent_folder, OPENABLE)[0]:
            self.open(path)

    def open(self, path: str) -> None:
        """A capture joins the list. Anything else is handed over: a model opens in a scene window."""
        if is_capture(path):
            self._banners.dismiss("file")
            self._context.captures.open(Path(path))
        else:
            self.handed_over.emit(path, "")

    def suggested(self, entry: Listed, suffix: str) -> Path:
        return (entry.path.parent if entry.path else Path(self._recent.recent_folder)) / f"{entry.stem}{suffix}"

    # Writing

    def save_as(self, entry: Listed | None = None) -> bool:
        """Returns whether the user has chosen a file. It is written in the background."""
        if (entry := entry or self._context.current) is None:
            return False
        suggested = self.suggested(entry, CAPTURE_SUFFIX)
        if path := choose_target(self._window, "Save the capture", suggested, {CAPTURE_SUFFIX: "Captured frame"}):
            self.save_to(entry, path)
        return path is not None

    def save_all(self) -> bool:
        """Like `save_as`, for each capture that is unsaved."""
        captures = self._context.captures
        if len(captures.unsaved) == 1:
            return self.save_as(captures.unsaved[0])
        title = f"Choose a folder for {counted(len(captures.unsaved), 'capture')}"
        if folder := QFileDialog.getExistingDirectory(self._window, title, self._recent.recent_folder):
            for entry, path in captures.free_paths(Path(folder)):
                self.save_to(entry, path)
        return bool(folder)

    def save_to(self, entry: Listed, path: Path) -> None:
        end = self._begin(path)

        def ended(error: str) -> None:
            if not error:
                self._recent.add_recent(path.absolute())
            end(error)

        self._context.captures.save(entry, path, ended)

    def export_report(self) -> None:
        entry = self._context.current
        if entry and (path := choose_target(self._window, "Export", self.suggested(entry, ".html"), {".html": "HTML"})):

            def work(checkpoint: Checkpoint) -> str:
                write_report(entry.capture, entry.stem, path, entry.limit, checkpoint)
                return ""

            end = self._begin(path)
            self._context.worker.compute(object(), work, end, end)

    def _begin(self, path: Path) -> Callable[[str], None]:
        """Returns the function to call with the error, or with "" once the file is written."""
        name = printable(path.name)

        def end(error: str) -> None:
            self.writing.remove(name)
            self.changed.emit()
            if error:
                self._afterwards = None
                return self._banners.say("file", [error], error=True)
            self._outputs.say(f"Saved {name}")
            if self._afterwards and not self.writing:
                afterwards, self._afterwards = self._afterwards, None
                afterwards()

        self._banners.dismiss("file")
        self.writing.append(name)
        self.changed.emit()
        return end

    # Losing captures

    def remove_current(self) -> None:
        if entry := self._context.current:
            question = f"{entry.name} is not saved. Remove it from the list?"
            if not entry.is_unsaved or ask(self._window, question, Button.Discard) == Button.Discard:
                self._context.remove(entry)

    def may_close(self, try_again: Callable[[], object]) -> bool:
        """Offers to save what is unsaved. While files are being written it refuses, and calls `try_again` after."""
        if not self.writing:
            if not (unsaved := self._context.captures.unsaved):
                return True
            what = unsaved[0].name if len(unsaved) == 1 else f"the {len(unsaved):,} unsaved captures"
            answer = ask(self._window, f"Save {what} before closing?", Button.Save | Button.Discard)
            if answer != Button.Save or not self.save_all():
                return answer == Button.Discard
        self._afterwards = try_again
        return False
