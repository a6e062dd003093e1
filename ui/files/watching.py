"""Notices when another program changes the open file, or a module of the open script."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from okeditor.core.context.events import ensure_started
from okeditor.ui.widgets.basic import timer

QUIET_MILLISECONDS = 300

Stamps = dict[Path, tuple[int, ...] | None]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    """Returns each file's modification time, size and inode, or None for a missing file."""

    def stamp(path: Path) -> tuple[int, ...] | None:
        try:
            return (status := path.stat()).st_mtime_ns, status.st_size, status.st_ino
        except OSError:
            return None

    return {path: stamp(path) for path in paths}


class Watch(QObject):
    """Emits `changed` once the writing has stopped, and again after any later change until `follow` is called."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.known: Stamps = {}
        self._watcher = QFileSystemWatcher(self)
        self._quiet = timer(self, QUIET_MILLISECONDS, self._check)
        # The folder is watched too, since most programs save by replacing the file.
        self._watcher.fileChanged.connect(lambda: self._quiet.start())
        self._watcher.directoryChanged.connect(lambda: ensure_started(self._quiet))

    def follow(self, known: Stamps) -> None:
        """Watches these files, given their stamps from when they were read. A change since then is reported too."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        self.known = known
        self._add_paths()
        self._quiet.start() if known else self._quiet.stop()

    def accept(self) -> None:
        self.known = stamps_of(self.known)

    @property
    def stale(self) -> bool:
        """Tells whether a file has changed. One that is gone has not: there is nothing newer to read or to lose."""
        return any(stamp not in (None, self.known[path]) for path, stamp in stamps_of(self.known).items())

    def _add_paths(self) -> None:
        wanted = {str(each) for path in self.known for each in (path, path.resolve().parent) if each.exists()}
        if new := wanted - {*self._watcher.files(), *self._watcher.directories()}:
            self._watcher.addPaths(list(new))

    def _check(self) -> None:
        self._add_paths()
        if self.stale:
            self.changed.emit()
