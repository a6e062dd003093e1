"""Opening, saving and exporting from the window, and noticing when another program changes the file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from okeditor.core.data.text import printable
from okeditor.core.errors import OkError, PathError
from okeditor.core.formats.document import Document
from okeditor.core.formats.load import READERS, load
from okeditor.core.frame.view import View
from okeditor.core.render.fragments import Checkpoint
from okeditor.core.scene.object import handle
from okeditor.resources import DEMO_SCENE
from okeditor.ui.banners import Banners
from okeditor.ui.session import Session
from okeditor.ui.widgets import timer

MODELS = f"Models ({' '.join(f'*{suffix} *{suffix.upper()}' for suffix in READERS)});;All files (*)"
FORMATS = {".glb": "Binary glTF (*.glb)", ".gltf": "glTF (*.gltf)", ".obj": "OBJ with MTL (*.obj)"}
RECENT = 10

Button = QMessageBox.StandardButton
Setup = Callable[[Document], View | None]


def _stamp(path: Path | None) -> tuple[int, ...] | None:
    with suppress(OSError):
        return ((status := path.stat()).st_mtime_ns, status.st_size, status.st_ino) if path else None
    return None


class Files(QObject):
    """`progressed` gives a share and what is being done, and a negative share when nothing is."""

    progressed = Signal(float, str)
    changed = Signal()
    saved = Signal(str)
    _reported = Signal(object, float, str)

    def __init__(self, window: QWidget, session: Session, banners: Banners, settings: QSettings) -> None:
        super().__init__(window)
        self._window, self._session, self._banners, self._settings = window, session, banners, settings
        self.loading: object = None
        self.untitled = "Untitled"
        self._stamp: tuple[int, ...] | None = None
        self._watcher = QFileSystemWatcher(self)
        self._quiet = timer(self, 300, self._check_disk)
        # The folder too, since most programs save by replacing the file.
        self._watcher.fileChanged.connect(lambda: self._quiet.start())
        self._watcher.directoryChanged.connect(lambda: self._quiet.isActive() or self._quiet.start())
        self._reported.connect(self._progress, Qt.ConnectionType.QueuedConnection)

    @property
    def title(self) -> str:
        path = self._session.document.path
        return printable(path.name) if path else self.untitled

    @property
    def recent(self) -> list[str]:
        listed = self._settings.value("recent") or []
        return [listed] if isinstance(listed, str) else list(listed) if isinstance(listed, list) else []

    # Opening

    def new(self) -> None:
        if self.may_discard():
            self.show(Document())

    def choose(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Open", self._folder(), MODELS)[0]:
            self.open(path)

    def open(self, path: str, setup: Setup | None = None) -> None:
        if not self.may_discard():
            return
        before = self._session.document.history.token

        def done(document: Document) -> None:
            # The old scene could be edited while the new one loaded.
            if self._session.document.history.token is before or self.may_discard():
                view = None
                try:
                    view = setup(document) if setup else None
                except OkError as error:
                    document.notices.append(f"{error}")
                self.show(document, view)

        self._load(path, done)

    def open_demo(self) -> None:
        if self.may_discard():
            document = load(DEMO_SCENE)
            document.path = None
            self.show(document, untitled="Demo")
            self._session.look_through(next(iter(document.store.lenses)))

    def import_model(self) -> None:
        session, document, parent = self._session, self._session.document, self._session.current
        if not (path := QFileDialog.getOpenFileName(self._window, "Import", self._folder(), MODELS)[0]):
            return

        def done(other: Document) -> None:
            there = parent is not None and session.queue.walk.position[parent] >= 0
            session.edit(lambda: document.import_model(other, handle(document.store, parent or 0) if there else None))
            self._banners.say("file", other.notices)

        self._load(path, done)

    def _load(self, path: str, done: Callable[[Document], None]) -> None:
        token = self.loading = object()
        self.progressed.emit(0.0, f"Opening {printable(Path(path).name)}")

        def work(checkpoint: Checkpoint) -> tuple[Document, tuple[int, ...] | None]:
            def progress(share: float, doing: str) -> None:
                checkpoint()
                self._reported.emit(token, share, doing)

            stamp = _stamp(Path(path))
            return load(path, progress), stamp

        def finished(result: tuple[Document, tuple[int, ...] | None]) -> None:
            self.cancel()
            done(result[0])
            if self._session.document is result[0]:
                self._stamp = result[1]
                self._quiet.start()

        def failed(message: str) -> None:
            self.cancel()
            self._banners.say("file", [message], error=True)

        self._session.background.compute("load", work, finished, failed)

    def _progress(self, token: object, share: float, doing: str) -> None:
        if token is self.loading:
            self.progressed.emit(share, doing)

    def cancel(self) -> None:
        self._session.background.cancel("load")
        self.loading = None
        self.progressed.emit(-1.0, "")

    def show(self, document: Document, view: View | None = None, untitled: str = "Untitled") -> None:
        self.cancel()
        self.untitled = untitled
        for topic in ("edit", "disk"):
            self._banners.dismiss(topic)
        self._banners.say("file", document.notices)
        self._session.open(document, view)
        self._adopt_path()

    def _adopt_path(self) -> None:
        path = self._session.document.path
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        self._stamp = _stamp(path)
        if path and self._stamp:
            self._watcher.addPaths([str(path), str(path.resolve().parent)])
            self._settings.setValue(
                "recent", [str(path), *(each for each in self.recent if each != str(path))][:RECENT]
            )
        self.changed.emit()

    def _folder(self) -> str:
        return str(Path(self.recent[0]).parent) if self.recent else ""

    # Changes by other programs

    def _check_disk(self) -> None:
        document = self._session.document
        stamp = _stamp(document.path)
        if stamp is None or stamp == self._stamp or self.loading:
            return
        self._watcher.addPath(str(document.path))
        if document.dirty or document.history.open:
            text = f"Another program changed {self.title}, and you have unsaved edits."
            self._banners.say(
                "disk", [text], buttons={"Reload, losing my edits": self.reload, "Keep mine": self._keep_mine}
            )
        else:
            self.reload()

    def _keep_mine(self) -> None:
        self._stamp = _stamp(self._session.document.path)
        self._session.document.saved = None
        self._banners.dismiss("disk")
        self.changed.emit()

    def reload(self) -> None:
        """Keeps the scene, the camera and the selection, as far as the new file still has them."""
        session, old = self._session, self._session.document
        before = old.history.token

        def done(document: Document) -> None:
            if old.history.token is not before or old.history.open:
                return self._check_disk()
            paths = [session.queue.paths.of(node) for node in session.selection.tolist()]
            document.set_scene(min(old.current_scene_index, len(document.scenes) - 1))
            hidden, same_nodes = session.hidden, document.store.names == old.store.names
            self.show(document, session.view)
            session.set_hidden(hidden if same_nodes else None)
            found = []
            for path in paths:
                with suppress(PathError):
                    found.append(session.queue.paths.find(path))
            session.select(found)

        self._load(str(old.path), done)

    # Saving

    def _ask(self, question: str, buttons: QMessageBox.StandardButton) -> int:
        box = QMessageBox(QMessageBox.Icon.Question, "okeditor", "", buttons | Button.Cancel, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(question)
        try:
            return box.exec()
        finally:
            box.deleteLater()

    def may_discard(self) -> bool:
        self._session.typing_ends.emit()
        if not self._session.document.dirty:
            return True
        answer = self._ask(f"Save the changes to {self.title}?", Button.Save | Button.Discard)
        return self.save() if answer == Button.Save else answer == Button.Discard

    def save(self) -> bool:
        document = self._session.document
        if not document.can_save_in_place:
            return self.save_as()
        theirs = _stamp(document.path) not in (self._stamp, None)
        if (
            theirs
            and self._ask(f"Another program changed {self.title}. Replace its version with yours?", Button.Save)
            != Button.Save
        ):
            return False
        return self._write(document.save, "Saved")

    def save_as(self) -> bool:
        path = self._choose_target("Save as", (".glb", ".gltf"), "")
        return path is not None and self._write(lambda: self._session.document.save(path), "Saved")

    def export(self, selection: bool) -> None:
        session = self._session
        objects = [handle(session.store, node) for node in session.selection.tolist()] if selection else None
        if path := self._choose_target("Export", (".glb", ".gltf", ".obj"), "-part" if selection else "-compact"):
            self._write(lambda: session.document.export(path, objects), "Exported", path)

    def _choose_target(self, title: str, suffixes: tuple[str, ...], tag: str) -> Path | None:
        old = self._session.document.path or Path(self._folder()) / self.untitled.lower()
        first = old.suffix.lower() if old.suffix.lower() in suffixes[:2] else suffixes[0]
        dialog = QFileDialog(self._window, title, str(old.with_name(old.stem + tag)))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters([FORMATS[suffix] for suffix in suffixes])
        dialog.selectNameFilter(FORMATS[first])
        dialog.setDefaultSuffix(first)
        dialog.filterSelected.connect(
            lambda chosen: dialog.setDefaultSuffix(next(s for s in suffixes if FORMATS[s] == chosen))
        )
        try:
            return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        finally:
            dialog.deleteLater()

    def _write(self, write: Callable[[], list[str]], verb: str, copy: Path | None = None) -> bool:
        self._session.typing_ends.emit()
        try:
            self._banners.say("file", write())
        except OkError as error:
            self._banners.say("file", [str(error)], error=True)
            return False
        if copy is None:
            self._banners.dismiss("disk")
            self._adopt_path()
        self.saved.emit(f"{verb} {printable(copy.name) if copy else self.title}")
        return True
