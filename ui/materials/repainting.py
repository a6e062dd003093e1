"""Reloads a texture whose file another program has repainted. The edits and their undo history stay."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QFileSystemWatcher, QObject

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.events import ensure_started
from okeditor.core.data.image import Image
from okeditor.core.data.text import counted, printable
from okeditor.core.document.repainting import read_repainted
from okeditor.core.edit.textures import images_of
from okeditor.ui.files.watching import QUIET_MILLISECONDS, Stamps, stamps_of
from okeditor.ui.widgets.basic import timer
from okeditor.ui.workspace import Workspace

MESSAGE_MILLISECONDS = 5000


class _Reading(NamedTuple):
    stamps: dict[Image, Stamps]  # By the first version of each image.
    repainted: dict[Image, Image]
    to_watch: set[str]
    is_behind: bool  # Another document has taken in a new version of an image that this one shares.


class TextureWatcher(QObject):
    """It follows the document that is shown. The files are looked at on a worker, since there may be thousands."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._context = workspace, workspace.context
        self._checked = WeakKeyDictionary[Image, Stamps]()
        self._materials: object = None
        self._watcher = QFileSystemWatcher(self)
        self._quiet = timer(self, QUIET_MILLISECONDS, self.check)
        # The folders are watched too, since most programs save by replacing the file.
        self._watcher.fileChanged.connect(lambda: self._quiet.start())
        self._watcher.directoryChanged.connect(lambda: ensure_started(self._quiet))
        self._context.history_changed.connect(self._follow_materials)
        workspace.files.changed.connect(self.check)  # After Save as, the images are the copies.

    def _follow_materials(self) -> None:
        if self._context.store.snapshot().primitives.materials is not self._materials:
            self.check()

    def check(self) -> None:
        document, checked = self._context.document, self._checked
        materials = self._materials = document.store.snapshot().primitives.materials

        def work(checkpoint: Checkpoint) -> _Reading:
            images = images_of(materials)
            stamps = {image.first: own for image in images if (own := stamps_of(image.files()))}
            repainted = read_repainted((each for each in stamps if stamps[each] != checked.get(each)), checkpoint)
            files = [path.resolve() for own in stamps.values() for path in own]
            return _Reading(
                stamps,
                repainted,
                {str(path) for path in (*files, *(each.parent for each in files))},
                any(image.latest is not image for image in images),
            )

        def done(reading: _Reading) -> None:
            if document is self._context.document:
                self._take(reading)

        self._workspace.background.compute("repainted textures", work, done)

    def _take(self, reading: _Reading) -> None:
        self._checked.update(reading.stamps)
        watched = {*self._watcher.files(), *self._watcher.directories()}
        # A folder stays watched while its file is missing, as it is for a moment when a program replaces it.
        if gone := {*self._watcher.files()} - reading.to_watch:
            self._watcher.removePaths(list(gone))
        if new := reading.to_watch - watched:
            refused = self._watcher.addPaths(list(new))
            if len(refused) < len(new):  # A file may have changed between its reading and the start of its watch.
                self._quiet.start()
        if reading.repainted or reading.is_behind:
            self._context.document.take_repainted(reading.repainted)
            self._workspace.textures_repainted.emit()
        if names := [printable(image.name) for image in reading.repainted]:
            what = f"'{names[0]}'" if len(names) == 1 else counted(len(names), "texture")
            self._workspace.window.statusBar().showMessage(f"Reloaded {what}.", MESSAGE_MILLISECONDS)
            self._workspace.files.changed.emit()
