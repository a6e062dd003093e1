"""Opens models and scripts in tabs, and reloads them when they change."""

import gc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import ensure_started
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document, Script
from okeditor.core.document.load import load
from okeditor.core.document.script import ScriptError, is_script
from okeditor.core.errors import OkError
from okeditor.core.formats.archives import file_on_disk
from okeditor.core.frame.view import View
from okeditor.core.sources import is_capture, is_page
from okeditor.resources import DEMO_SCENE
from okeditor.ui.dialogs.questions import may_run
from okeditor.ui.files.file_types import MODELS, OPENABLE, worth_opening
from okeditor.ui.files.loading import Load, Loader, Purpose
from okeditor.ui.files.names import FileNames
from okeditor.ui.files.recipes import Recipes
from okeditor.ui.files.saving import Saving
from okeditor.ui.files.tabs import Setup, Tab, Tabs
from okeditor.ui.files.watching import Stamps, Watch, stamps_of
from okeditor.ui.state.background import Background
from okeditor.ui.state.engine_choice import EngineChoice
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import timer


def _script_of(document: Document) -> Script | None:
    """Returns the script while it is the document's file. A restored document has the path, but no script."""
    return document.script if document.script and document.script.files[0] == document.path else None


def _sources(document: Document) -> tuple[Path, ...]:
    """Returns the files to watch: the script and its modules, or the model."""
    return script.files if (script := _script_of(document)) else (document.path,) if document.path else ()


class Files(QObject):
    """`handed_over` is as for the window: a capture or a page is not opened here."""

    changed = Signal()
    handed_over = Signal(object, str)

    def __init__(
        self,
        window: QWidget,
        context: DocumentContext,
        background: Background,
        banners: Banners,
        settings: QSettings,
        engine_choice: EngineChoice,
    ) -> None:
        super().__init__(window)
        self._window, self._context, self._banners = window, context, banners
        self._engine_choice = engine_choice
        self.watch = Watch(self)
        self.watch.changed.connect(self._changed_on_disk)
        self.tabs = Tabs(context, banners, engine_choice, self.watch)
        self.tabs.changed.connect(self.changed.emit)
        self.names = FileNames(self.tabs, settings)
        self.loader = Loader(window, context, background)
        self._waiting: list[Callable[[], None]] = []  # Files that were asked for while a model was being opened.
        self._failures: list[str] = []  # Those of the files so far, for a banner on the last.
        self._import_folder = ""
        self.saving = Saving(window, context, background, banners, self.names)
        self.recipes = Recipes(window, context, background, banners, self.names)
        self.saving.saved.connect(self.follow_path)
        context.history_changed.connect(self._follow_saves)
        self._followed: tuple[Document, object] = context.document, context.document.saved
        # A closed document is a reference cycle that holds large arrays, which Python might not collect for long.
        self._collection = timer(self, 2000, gc.collect)

    @property
    def loading(self) -> Purpose | None:
        """What the load that is under way is for, if there is one."""
        return self.loader.current.purpose if self.loader.current else None

    @property
    def has_model_file(self) -> bool:
        path = self._context.document.path
        return path is not None and not is_script(path)

    # Opening

    def new(self) -> None:
        self.show(Document())

    def choose(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Open", self.names.recent_folder, OPENABLE)[0]:
            self.open(path)

    def open_dropped(self, paths: list[str]) -> None:
        for path in worth_opening(paths):
            self.open(path)

    def open(self, path: str, setup: Setup | None = None, named: bool = False) -> None:
        """Opens a model or a script. A script runs unasked only if the user has `named` it on the command line.

        `setup` may change the document before it is shown, and returns the first view.
        """
        if is_capture(path) or is_page(path):
            return self.handed_over.emit(path, "")
        # A file waits for a model that is being opened, but not for a script, which may never end.
        if (current := self.loader.current) and current.purpose is Purpose.OPEN and not current.runs_script:
            return self._waiting.append(partial(self.open, path, setup, named))
        file = Path(path).absolute()
        if tab := self.tabs.of_file(file):
            self.switch_to(tab)
            if tab.document.dirty or not (setup or named):
                return
        if is_script(path) and not named and not may_run(self._window, Path(path)):
            return
        if is_script(path) and self.tabs.current.is_placeholder and not self.tabs.current.is_demo:
            # With nothing else to show, the window follows the script even if its first run fails or never ends.
            waiting = Document(path=file)
            waiting.script = Script((file,))
            self.show(waiting)
            self.tabs.current.setup = setup
            return self.reload()
        self._load(
            path,
            Purpose.OPEN,
            lambda document: self.show(document, self._first_view(document, setup)),
            lambda error: self._show_failure(error, lambda: self.open(path, setup, named=True)),
        )

    def _first_view(self, document: Document, setup: Setup | None) -> View | None:
        view = document.script.view if document.script else None
        try:
            document.scene.engine = self._engine_choice.expected_for(document.path, view)
            return setup(document) if setup else view
        except OkError as error:
            document.notices.append(f"{error}")
            return view

    def _open_next(self) -> None:
        while self._waiting and not self.loading:
            self._waiting.pop(0)()
        if self._failures and not self.loading:
            self._banners.say("file", self._failures, error=True)
            self._failures = []

    def _show_failure(self, error: ScriptError, again: Callable[[], object]) -> None:
        kept = ["The previous scene is still shown."] if self._context.scene.root_ids else []
        text = str(error).replace(printable(str(error.files[0])), printable(error.files[0].name), 1)
        self._banners.say("file", [text, *kept], True, {"Run again": again}, error.details)

    def open_demo(self) -> None:
        document = load(DEMO_SCENE)
        document.path = None
        self._add(Tab(document, is_demo=True))
        self._context.camera.look_through(next(iter(document.store.data.lenses)))

    def import_models(self, take: Callable[[Document], bool]) -> None:
        """Asks for files, and hands them over one by one until one is refused."""
        document, notices = self._context.document, list[str]()
        paths = QFileDialog.getOpenFileNames(
            self._window, "Import", self._import_folder or self.names.recent_folder, MODELS
        )[0]

        def done(model: Document) -> None:
            if self._context.document is document and take(model):
                notices.extend(model.notices)
                self._banners.say("file", notices)
                if paths:
                    self._load(paths.pop(0), Purpose.IMPORT, done)

        if paths:
            self._import_folder = str(Path(paths[0]).parent)
            self._load(paths.pop(0), Purpose.IMPORT, done)

    def _load(
        self,
        path: str,
        purpose: Purpose,
        done: Callable[[Document], None],
        script_failed: Callable[[ScriptError], None] | None = None,
    ) -> None:
        """Loads a file on the worker, watches it if it is then shown, and goes on to the next that is waiting."""
        self._break_off_reload()
        file, watched = file_on_disk(Path(path).absolute()), _sources(self._context.document)
        engine = self._context.camera.view.engine if file in watched else self._engine_choice.expected_for(file)

        def watch(files: Iterable[Path], stamps: Stamps) -> None:
            self.watch.follow({path: stamps.get(path, now) for path, now in stamps_of(files).items()})

        def finished(result: Document | ScriptError | None, stamps: Stamps) -> None:
            if isinstance(result, Document):
                done(result)
                if self._context.document is result:
                    watch(_sources(result), stamps)
            elif result and script_failed:
                script_failed(result)
                if self._context.document.path == file:
                    watch((*_sources(self._context.document), *result.files), stamps)
            self._open_next()

        def failed(message: str) -> None:
            self._failures.append(message)
            self._open_next()

        self.loader.start(Load(path, purpose, engine, watched, finished, failed))

    def cancel(self) -> None:
        self._waiting = []
        self.loader.stop()
        self._open_next()

    def close(self) -> None:
        self.cancel()
        self.watch.follow({})
        self.saving.close()

    # Tabs

    def show(self, document: Document, view: View | None = None, with_its_engine: bool = False) -> None:
        """Gives a document a tab. The view gives only the camera, unless it comes `with_its_engine`."""
        self._add(Tab(document), view, with_its_engine)

    def _add(self, tab: Tab, view: View | None = None, with_its_engine: bool = False, old: Tab | None = None) -> None:
        self._settle_before_leaving()
        old = old or self._tab_to_give_way_to(tab.document)
        self.tabs.add(tab, view, with_its_engine, old)
        self._banners.say("file", tab.document.notices)
        self.follow_path()
        if old and old.document.store.data.nodes.count:
            ensure_started(self._collection)

    def _tab_to_give_way_to(self, document: Document) -> Tab | None:
        """Returns a tab that the document can take without any loss."""
        same = next((tab for tab in self.tabs.all if tab.document is document), None)
        if same or ((same := self.tabs.of_file(document.reload_path)) and not same.document.dirty):
            return same
        return self.tabs.current if self.tabs.current.is_placeholder else None

    def switch_to(self, tab: Tab) -> None:
        if tab is not self.tabs.current:
            self._settle_before_leaving()
            self._followed = tab.document, tab.document.saved
            self.tabs.switch_to(tab)
            if tab.must_reload:
                self._changed_on_disk()

    def _settle_before_leaving(self) -> None:
        self._context.commit_typing.emit()
        self.saving.finish()
        self._break_off_reload()

    def _break_off_reload(self) -> None:
        if self.loading is Purpose.RELOAD:
            self.tabs.current.must_reload = True
            self.loader.stop()

    def close_tab(self, tab: Tab) -> None:
        tabs = self.tabs
        if not self._may_close(tab):
            return
        if len(tabs.all) == 1:
            return self._add(Tab(Document()), old=tab)
        if tab is tabs.current:
            self.switch_to(tabs.neighbour(-1 if tab is tabs.all[-1] else 1))
        tabs.remove(tab)
        ensure_started(self._collection)

    def _may_close(self, tab: Tab) -> bool:
        if tab.document.dirty:
            self.switch_to(tab)
        return tab is not self.tabs.current or self.saving.may_discard()

    def may_close_all(self) -> bool:
        """Asks about each document with unsaved edits, the current one first."""
        return all(map(self._may_close, dict.fromkeys([self.tabs.current, *self.tabs.all])))

    def _follow_saves(self) -> None:
        """Notices a save that was made from Python, such as in the Console."""
        document, saved = self._followed
        if document is self._context.document and document.saved is not saved and not document.dirty:
            self.follow_path()

    def follow_path(self) -> None:
        document = self._context.document
        self._followed, path = (document, document.saved), document.path
        self.watch.follow(stamps_of(_sources(document)))
        self._engine_choice.keep_up(document)
        if path and path.exists():
            self.names.add_recent(path)
        self.changed.emit()

    # Changes by other programs

    def _changed_on_disk(self) -> None:
        document = self._context.document
        # A script that is still running may never end, and the change may be what mends that.
        is_running_again = self.loading is Purpose.RELOAD and _script_of(document)
        if self.saving.under_way or (self.loading and not is_running_again):
            return
        if document.dirty or document.history.open:
            text = f"Another program changed {self.names.title}, and you have unsaved edits."
            self._banners.say(
                "disk", [text], buttons={"Reload, losing my edits": self.reload, "Keep mine": self._keep_mine}
            )
        else:
            self.reload()

    def _keep_mine(self) -> None:
        self.watch.accept()
        document = self._context.document
        if document.path:
            document.digests.accept(document.path)
        document.saved = None
        self._banners.dismiss("disk")
        self.changed.emit()

    def revert(self) -> None:
        if self.saving.may_discard():
            self.reload()

    def reload(self) -> None:
        """Reads the file again, and keeps the scene, the camera and the selection as far as it still has them."""
        tab, old = self.tabs.current, self._context.document
        before, script = old.history.token, _script_of(old)
        if old.path is None or (is_script(old.path) and not script and not may_run(self._window, old.path)):
            return

        def done(document: Document) -> None:
            if old.history.token is not before or old.history.open:
                self._changed_on_disk()
            elif script and script.module is None:
                self._add(Tab(document), self._first_view(document, tab.setup), old=tab)
            else:
                self._reopen(document)
                self.recipes.offer_again(tab, old)

        self._load(str(old.reload_path), Purpose.RELOAD, done, lambda error: self._show_failure(error, self.revert))
        tab.must_reload = False
        if script:
            self.watch.accept()

    def _reopen(self, document: Document) -> None:
        for topic in ("edit", "disk", "recipe"):
            self._banners.dismiss(topic)
        self._banners.say("file", document.notices)
        self.tabs.current.document = document
        self._context.reopen(document)
        self.follow_path()
        ensure_started(self._collection)
