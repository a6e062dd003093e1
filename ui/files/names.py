"""What the open documents are called, which files were opened recently, and what to call a new file."""

from collections import Counter
from pathlib import Path

from PySide6.QtCore import QSettings

from okeditor.core.data.titles import title_among
from okeditor.resources import DEMO_SCENE
from okeditor.ui.files.tabs import Tab, Tabs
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
    def __init__(self, tabs: Tabs, settings: QSettings) -> None:
        super().__init__(settings)
        self._tabs = tabs

    @property
    def titles(self) -> list[str]:
        """Names each tab, so that it is told apart from the other tabs and from the recent files."""
        tabs, titles, unnamed = self._tabs.all, [], Counter[str]()
        known = {*map(Path, self.recent), *filter(None, (tab.document.reload_path for tab in tabs))}
        for tab in tabs:
            if path := tab.document.reload_path:
                titles.append(title_among(path, known))
            else:
                unnamed[word := "Demo" if tab.is_demo else "Untitled"] += 1
                titles.append(word if unnamed[word] == 1 else f"{word} {unnamed[word]}")
        return titles

    def title_of(self, tab: Tab) -> str:
        return self.titles[self._tabs.all.index(tab)]

    @property
    def title(self) -> str:
        return self.title_of(self._tabs.current)

    @property
    def source(self) -> Path | None:
        """Returns the file that a shell command would have to name."""
        tab = self._tabs.current
        return tab.document.reload_path or (DEMO_SCENE if tab.is_demo else None)

    def suggested(self, tag: str, suffix: str) -> Path:
        """Returns a path for a file that is made from the open one, such as town-view.png for town.glb."""
        document = self._tabs.current.document
        old = document.path or Path(self.recent_folder) / self.title.lower()
        return old.with_name((document.reload_path or old).stem + tag + suffix)
