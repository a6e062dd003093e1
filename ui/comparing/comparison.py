"""Keeps another document beside the open one, and the list of their differences up to date."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.events import Signal
from okeditor.core.data.titles import title_among
from okeditor.core.document.differences import Difference, diff, not_compared
from okeditor.core.document.document import Document
from okeditor.core.document.load import document_from, load
from okeditor.core.formats.archives import file_on_disk
from okeditor.core.formats.load_context import LoadContext
from okeditor.ui.comparing.wipe import Wipe
from okeditor.ui.files.file_types import MODELS
from okeditor.ui.files.tabs import Tab
from okeditor.ui.files.watching import Watch, stamps_of
from okeditor.ui.workspace import Workspace

READING, LISTING = "compared file", "differences"
SAVED = "the saved file"


def _as_if_saved(copy: Document) -> Document:
    """Makes a whole document of a detached one, by writing and reading it in memory."""
    source = copy.store.sources.file
    path, side_files = (source.context.path, source.context.side_files) if source else (Path("tab.glb").absolute(), {})
    # What could not be read from an OBJ, a USD or an FBX file leaves no trace in glTF, so it is handed on.
    context = LoadContext(path, side_files=dict(side_files), blockers=list(copy.store.data.blockers))
    try:
        document = document_from(copy.to_bytes(), context)
    finally:
        copy.store.release()
    document.reload_textures()  # The side files are as they were first read, and may have been repainted since.
    return document


class Comparison(QObject):
    """`title` names the other document, and is empty while there is none. `differences` is None until they are known.

    `problem` says why the other document could not be read, and `unread` which parts of either could not.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._context, self._files = workspace, workspace.context, workspace.files
        self.changed = Signal[()]()
        self.title, self.problem, self.unread = "", "", list[str]()
        self.differences: list[Difference] | None = None
        self.wipe: Wipe | None = None
        self._tab: Tab | None = None
        self._other: Document | None = None
        self._listed: tuple[Document, object] | None = None
        self._read_again: Callable[[], None] = lambda: None
        self._file, self._watch = Path(), Watch(self)
        for signal in (self._watch.changed, workspace.textures_repainted):  # The two may share a texture's file.
            signal.connect(lambda: self._read_again())
        self._context.display_changed.connect(self._give_way_to_exact)
        self._files.changed.connect(self._follow_tab)
        self._context.history_changed.connect(self._outdate)
        self._context.settled.connect(self._list)

    def with_saved(self) -> None:
        if path := self._context.document.reload_path:
            self._start(SAVED)
            self._read_file(path)

    def choose_file(self) -> None:
        folder = self._files.names.recent_folder
        if path := QFileDialog.getOpenFileName(self._workspace.window, "Compare with", folder, MODELS)[0]:
            self.with_file(Path(path))

    def with_file(self, path: Path) -> None:
        self._start(title_among(path.absolute(), filter(None, [self._context.document.path])))
        self._read_file(path.absolute())

    def with_tab(self, tab: Tab) -> None:
        """Takes the tab's document as it is now, with its unsaved edits."""
        self._start(self._files.names.title_of(tab))
        self._read_tab(tab)

    def flip(self) -> None:
        if self.wipe:
            self.wipe.slide_to(0 if self.wipe.share == 1 else 1)

    def stop(self) -> None:
        self._watch.follow({})
        self._forget_other()
        self.title, self._tab, self._read_again = "", None, lambda: None
        self.changed.emit()

    def _start(self, title: str) -> None:
        self.stop()
        self._context.set_display(wipe=None)
        self.title, self._tab = title, self._files.tabs.current

    def _give_way_to_exact(self) -> None:
        """With both wipes, the exact frame would stand under this document's name, and pass for a mended one."""
        if self.title and self._context.display.wipe is not None:
            self.stop()

    def _forget_other(self) -> None:
        for key in (READING, LISTING):
            self._workspace.background.cancel(key)
        if self.wipe:
            self.wipe.end()
        self.wipe = self._other = self._listed = self.differences = None
        self.problem, self.unread = "", []

    def _follow_tab(self) -> None:
        if self._tab not in (None, self._files.tabs.current):
            self.stop()
        elif self.title == SAVED and self._file != self._context.document.reload_path:  # After Save as.
            self.with_saved()

    def _read_tab(self, tab: Tab) -> None:
        self._read_again, copy = partial(self._read_tab, tab), tab.document.detached()
        self._read(lambda checkpoint: _as_if_saved(copy))

    def _read_file(self, path: Path) -> None:
        self._file, self._read_again = path, partial(self._read_file, path)
        self._watch.follow(stamps_of([file_on_disk(path)]))
        self._read(lambda checkpoint: load(path, lambda share, doing: checkpoint()))

    def _read(self, read: Callable[[Checkpoint], Document]) -> None:
        def prepare(checkpoint: Checkpoint) -> tuple[Document, Document]:
            document = read(checkpoint)
            return document, document.detached()

        def done(documents: tuple[Document, Document]) -> None:
            # The wipe plays and draws one of them, while the worker reads the other.
            self.wipe, self._other = Wipe(self._workspace, documents[0], self.title, share), documents[1]
            self._list()

        def failed(message: str) -> None:
            self.problem = message
            self.changed.emit()

        share = self.wipe.share if self.wipe else 0.5
        self._forget_other()
        self._workspace.background.compute(READING, prepare, done, failed)
        self.changed.emit()

    def _outdate(self) -> None:
        document = self._context.document
        if self._listed and self._listed != (document, document.history.token):
            self._workspace.background.cancel(LISTING)
            self._listed = self.differences = None
            self.changed.emit()
            if self._context.at_rest or self._context.running:
                self._list()

    def _list(self) -> None:
        document, other = self._context.document, self._other
        if other is None or self._listed or document.history.open:
            return
        self._listed, copy = (document, document.history.token), document.detached()

        def work(checkpoint: Checkpoint) -> tuple[list[Difference], list[str]]:
            try:
                return diff(other, copy, checkpoint), [*not_compared(other), *not_compared(copy)]
            finally:
                copy.store.release()

        def done(result: tuple[list[Difference], list[str]]) -> None:
            self.differences, self.unread = result
            self.changed.emit()

        self._workspace.background.compute(LISTING, work, done)
        self.changed.emit()
