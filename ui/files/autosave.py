"""Keeps a recovery copy of unsaved work, and offers back what a crash left."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import ensure_started
from okeditor.core.data.titles import title_among
from okeditor.core.document.document import Document
from okeditor.core.document.recovery import Abandoned, Recovery, contents, find_abandoned
from okeditor.core.document.script import is_script
from okeditor.core.errors import OkError
from okeditor.ui.files.opening import Files
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import timer

DELAY_MILLISECONDS = 700


class Autosave(QObject):
    _failed = Signal(str)

    def __init__(self, context: DocumentContext, files: Files, banners: Banners) -> None:
        super().__init__(files)
        self._context, self._files, self._banners = context, files, banners
        self._recoveries: dict[Document, Recovery] = {}  # For each open document with unsaved edits.
        self._written_at: dict[Document, object] = {}  # The history's token at the time of its copy.
        self._offers: list[Abandoned] = []
        # One thread, so that writes and removals happen in the order in which they were asked for.
        self._disk = ThreadPoolExecutor(1, "okeditor-recovery")
        self._due = timer(self, DELAY_MILLISECONDS, self.write)
        self._failed.connect(self._complain, Qt.ConnectionType.QueuedConnection)
        context.history_changed.connect(self._follow)
        files.changed.connect(self._follow)

    def _follow(self) -> None:
        unsaved = [tab.document for tab in self._files.tabs.all if tab.document.dirty]
        for document in self._recoveries.keys() - unsaved:
            self._discard(document)
        self._written_at.pop(self._context.document, None)  # Its path or its file may be what has changed.
        self._banners.dismiss("autosave")  # The next write brings it back if that fails too.
        ensure_started(self._due) if unsaved else self._due.stop()

    def _discard(self, document: Document) -> None:
        self._disk.submit(self._recoveries.pop(document).discard)
        self._written_at.pop(document, None)

    def write(self) -> None:
        for document in (tab.document for tab in self._files.tabs.all):
            if document.history.open:
                self._due.start()
            elif document.dirty and self._written_at.get(document) is not document.history.token:
                self._write(document)

    def _write(self, document: Document) -> None:
        recovery, copy = self._recoveries.setdefault(document, Recovery()), document.detached()
        self._written_at[document] = document.history.token
        self._disk.submit(lambda: recovery.write(contents(copy))).add_done_callback(self._written)
        self._disk.submit(copy.store.release)

    def _written(self, future: Future[None]) -> None:
        if error := future.exception():
            self._failed.emit(str(error))

    def _complain(self, message: str) -> None:
        self._written_at.clear()  # The copy may be that of another tab, which must be tried again too.
        self._banners.say("autosave", [f"Your edits would not survive a crash: {message}"], error=True)

    def offer(self) -> None:
        """Shows a banner for the first recovery copy that a crashed window has left."""
        self._offers += find_abandoned()
        self._banners.dismiss("recovery")
        if self._offers:
            offer, more = self._offers[0], len(self._offers) - 1
            others = [*(each.path for each in self._offers if each.path), *map(Path, self._files.names.recent)]
            name = title_among(offer.path, others) if offer.path else "a document that was never saved"
            text = f"There is unsaved work on {name}, from {offer.time:%Y-%m-%d %H:%M}."
            if more:
                text += f" {more} more will follow."
            self._banners.say("recovery", [text], buttons={"Restore": self._restore, "Discard": self._drop})

    def _restore(self) -> None:
        try:
            document = self._offers[0].restore()
        except OkError as error:
            return self._banners.say("file", [str(error)], error=True)
        if document.path and is_script(document.path):
            document.notices.append("This is the scene without the script's code. File > Reload runs the script again.")
        self._files.show(document)
        self._recoveries[document] = self._offers.pop(0).recovery
        self.offer()

    def _drop(self) -> None:
        self._offers.pop(0).recovery.discard()
        self.offer()

    def close(self) -> None:
        """Removes the recovery copies, once the user has saved or given up their edits.

        Unanswered offers stay on disk.
        """
        self._due.stop()
        for document in list(self._recoveries):
            self._discard(document)
        self._disk.shutdown()
        for offer in self._offers:
            offer.recovery.release()
