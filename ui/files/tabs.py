"""The open documents. One of them is in the workspace's context, and the others wait with what the user had set up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal
from okeditor.core.context.place import Place
from okeditor.core.document.document import Document
from okeditor.core.formats.input_protection import same_file
from okeditor.core.frame.view import View
from okeditor.core.repair.recipe import Recipe
from okeditor.ui.files.watching import Stamps, Watch
from okeditor.ui.state.engine_choice import Choice, EngineChoice
from okeditor.ui.widgets.banners import Banner, Banners

# The banners that are about one document, and come and go with its tab.
OWN_TOPICS = ("file", "disk", "recipe")

Setup = Callable[[Document], View | None]


@dataclass(frozen=True)
class _SetAside:
    place: Place
    stamps: Stamps
    engine: Choice
    banners: dict[str, Banner]


@dataclass(eq=False)
class Tab:
    document: Document
    is_demo: bool = False  # The demo has no path, so that Save cannot overwrite the installed file.
    setup: Setup | None = None  # For a script that has not yet run to its end.
    dropped_fixes: Recipe = field(default_factory=lambda: Recipe(()))  # Those that a reload has dropped.
    must_reload: bool = False  # A reload was broken off.
    set_aside: _SetAside | None = None

    @property
    def is_placeholder(self) -> bool:
        """Whether it is the demo or an empty document, as it was opened. The next document takes such a tab."""
        document = self.document
        is_untouched = document.path is None and not document.history.steps and not document.dirty
        return is_untouched and (self.is_demo or not any(scene.root_ids for scene in document.scenes))


class Tabs:
    """`changed` is emitted when tabs come or go, and when another one becomes `current`."""

    def __init__(self, context: DocumentContext, banners: Banners, engine_choice: EngineChoice, watch: Watch) -> None:
        self._context, self._banners, self._engine_choice, self._watch = context, banners, engine_choice, watch
        self.current = Tab(context.document)
        self.all = [self.current]
        self.changed = Signal[()]()

    def of_file(self, path: Path | None) -> Tab | None:
        """Returns the tab in which a file is open."""
        if path is None:
            return None
        tabs = (self.current, *self.all)
        sources = ((tab, tab.document.reload_path) for tab in tabs)  # Each model of a zip has a tab of its own.
        return next((tab for tab, own in sources if own and (own == path or same_file(own, path))), None)

    def neighbour(self, step: int) -> Tab:
        return self.all[(self.all.index(self.current) + step) % len(self.all)]

    def add(self, tab: Tab, view: View | None, with_its_engine: bool, replacing: Tab | None) -> None:
        self._leave()
        self.all.append(tab)
        if replacing:
            self.all.insert(self.all.index(replacing), self.all.pop())
            self._drop(replacing)
        self.current = tab
        self._engine_choice.enter(tab.document, Choice(view if with_its_engine else None))
        self._context.open(tab.document, view)
        self.changed.emit()

    def switch_to(self, tab: Tab) -> None:
        """The watch gets the stamps from when the tab was left, and so reports what has changed on disk since."""
        if aside := tab.set_aside:
            self._leave()
            self.current, tab.set_aside = tab, None
            self._engine_choice.enter(tab.document, aside.engine)
            self._context.return_to(tab.document, aside.place)
            self._banners.put_back(aside.banners)
            self._watch.follow(aside.stamps)
            self.changed.emit()

    def move(self, old_index: int, new_index: int) -> None:
        self.all.insert(new_index, self.all.pop(old_index))

    def remove(self, tab: Tab) -> None:
        """Takes away a tab that is not the current one."""
        self._drop(tab)
        self.changed.emit()

    def _drop(self, tab: Tab) -> None:
        self.all.remove(tab)
        for banner in tab.set_aside.banners.values() if tab.set_aside else ():
            banner.deleteLater()

    def _leave(self) -> None:
        self._context.stop_playing.emit()
        self._banners.dismiss("edit")
        self.current.set_aside = _SetAside(
            self._context.place, self._watch.known, self._engine_choice.choice, self._banners.set_aside(OWN_TOPICS)
        )
