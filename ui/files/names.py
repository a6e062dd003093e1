"""What the open document is called, which files were opened recently, and what to call a new file."""

from pathlib import Path

from PySide6.QtCore import QSettings

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document
from okeditor.resources import DEMO_SCENE
from okeditor.ui.widgets.basic import stored_list

RECENT_FILES = 10


class RecentFiles:
    def __init__(self, settings: QSettings) -> None:
        self._settings = settings

    @property
    def recent(self) -> list[str]:
        return stored_list(self._settings, "recent")

    @property
    def recent_folder(self) -> str:
        return str(Path(self.recent[0]).parent) if self.recent else ""

    def add_recent(self, path: Path) -> None:
        self._settings.setValue("recent", list(dict.fromkeys([str(path), *self.recent]))[:RECENT_FILES])


class FileNames(RecentFiles):
    def __init__(self, context: DocumentContext, settings: QSettings) -> None:
        super().__init__(settings)
        self._context = context
        self.demo: Document | None = None  # It has no path, so that Save cannot overwrite the installed file.

    @property
    def title(self) -> str:
        path = self._context.document.path
        return printable(path.name) if path else "Demo" if self._context.document is self.demo else "Untitled"

    @property
    def source(self) -> Path | None:
        """Returns the file that a shell command would have to name."""
        return self._context.document.path or (DEMO_SCENE if self._context.document is self.demo else None)

    def suggested(self, tag: str, suffix: str) -> Path:
        """Returns a path for a file that is made from the open one, such as town-view.png for town.glb."""
        old = self._context.document.path or Path(self.recent_folder) / self.title.lower()
        return old.with_name(old.stem + tag + suffix)
