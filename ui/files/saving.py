"""Saves and exports. A copy of the document is written off the window's thread, so that editing can go on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document
from okeditor.core.errors import ChangedOnDisk, OkError
from okeditor.core.scene.object import handle
from okeditor.ui.dialogs.questions import Button, ask, choose_target
from okeditor.ui.files.names import FileNames
from okeditor.ui.foreground import responsive
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.banners import Banners

GLTF = {".glb": "Binary glTF", ".gltf": "glTF"}
VRM = {".vrm": "VRM avatar"}
EXPORTS = GLTF | {".obj": "OBJ with MTL", ".cpp": "C++ for Okinawa"}


@dataclass(eq=False)
class _Write:
    notes: Future[list[str]]
    done: Callable[[], None]
    message: str
    path: Path


class Saving(QObject):
    """`said` gives a message for the status bar and its duration in milliseconds, where 0 means until the next."""

    said = Signal(str, int)
    saved = Signal()
    _ended = Signal(object)

    def __init__(
        self, window: QWidget, context: DocumentContext, background: Background, banners: Banners, names: FileNames
    ) -> None:
        super().__init__(window)
        self._window, self._context, self._banners, self._names = window, context, banners, names
        self._background = background
        self._disk = ThreadPoolExecutor(1, "okeditor-save")
        self._write: _Write | None = None
        self._ended.connect(self._end, Qt.ConnectionType.QueuedConnection)

    @property
    def under_way(self) -> bool:
        return self._write is not None

    def finish(self) -> None:
        """Returns once nothing is being written."""
        while write := self._write:
            with responsive(self._window, self._context, self._background, "Saving", can_stop=False) as checkpoint:
                while not wait([write.notes], 0.02).done:
                    checkpoint()
            self._end(write)

    def close(self) -> None:
        self._disk.shutdown()

    def may_discard(self) -> bool:
        """Offers to save unsaved edits, and returns whether the document may now be replaced or closed."""
        self._context.commit_typing.emit()
        self.finish()
        if not self._context.document.dirty:
            return True
        answer = ask(self._window, f"Save the changes to {self._names.title}?", Button.Save | Button.Discard)
        if answer == Button.Save:
            self.save()
            self.finish()
        return answer == Button.Discard or (answer == Button.Save and not self._context.document.dirty)

    def save(self) -> None:
        self.finish()
        document = self._context.document
        if document.path and document.can_save_in_place:
            self.save_to(document.path)
        else:
            self.save_as()

    def save_as(self) -> None:
        source = self._context.store.sources.file
        kinds = VRM | GLTF if source and source.is_vrm else GLTF
        if path := choose_target(self._window, "Save as", self._suggested("", kinds), kinds):
            self.save_to(path)

    def save_to(self, path: Path, overwrite: bool = False) -> None:
        document, copy = self._context.document, self._copy()

        def done() -> None:
            document.path, document.saved = copy.path, copy.saved
            if document is self._context.document:
                self._banners.dismiss("disk")
                self.saved.emit()

        self._start(lambda: copy.save(path, overwrite=overwrite), done, "Saving", "Saved", path)
        self._disk.submit(copy.store.release)

    def export(self, selection: bool) -> None:
        context = self._context
        document, nodes = context.document, context.selection.nodes.tolist()
        path = choose_target(
            self._window, "Export", self._suggested("-part" if selection else "-compact", GLTF), EXPORTS
        )
        if path is None or document is not context.document:
            return

        def write(source: Document) -> list[str]:
            return source.export(path, [handle(source.store, node) for node in nodes] if selection else None)

        copy = self._copy()
        # An OBJ export holds what the hooks draw, and hooks may run only on this thread.
        if path.suffix.lower() == ".obj" and any(document.store.hooks.overriding.values()):
            notes = list[str]()
            if context.edit(lambda: notes.extend(write(document))):
                self._start(notes.copy, lambda: None, "Exporting", "Exported", path)
        else:
            self._start(lambda: write(copy), lambda: None, "Exporting", "Exported", path)
        self._disk.submit(copy.store.release)

    def _suggested(self, tag: str, kinds: dict[str, str]) -> Path:
        old = self._context.document.path
        return self._names.suggested(tag, old.suffix.lower() if old and old.suffix.lower() in kinds else ".glb")

    def _copy(self) -> Document:
        self._context.commit_typing.emit()
        self.finish()
        return self._context.document.detached()

    def _start(self, work: Callable[[], list[str]], done: Callable[[], None], doing: str, did: str, path: Path) -> None:
        write = self._write = _Write(self._disk.submit(work), done, f"{did} {printable(path.name)}", path)
        self.said.emit(f"{doing} {printable(path.name)}…", 0)
        write.notes.add_done_callback(lambda future: self._ended.emit(write))

    def _end(self, write: _Write) -> None:
        if write is not self._write:
            return
        self._write = None
        self.said.emit("", 0)
        try:
            self._banners.say("file", write.notes.result())
        except ChangedOnDisk:
            question = f"Another program changed {printable(write.path.name)}. Replace its version with yours?"
            if ask(self._window, question, Button.Save) == Button.Save:
                self.save_to(write.path, overwrite=True)
            return
        except (OkError, MemoryError) as error:
            return self._banners.say("file", [str(error) or "Not saved: there is not enough memory."], error=True)
        write.done()
        self.said.emit(write.message, 4000)
