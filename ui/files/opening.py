"""Opens models and scripts in the window, and reloads them when they change."""

import gc
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import ensure_started
from okeditor.core.data.text import counted, printable
from okeditor.core.document.document import Document, Script
from okeditor.core.document.load import READERS, load
from okeditor.core.document.script import ScriptError, is_script, run_script
from okeditor.core.engines.building import list_unsorted
from okeditor.core.errors import OkError
from okeditor.core.formats.load_context import Progress
from okeditor.core.frame.view import View
from okeditor.core.render.texture_budget import fit_textures
from okeditor.core.repair.recipe import Recipe
from okeditor.core.sources import CAPTURE_SUFFIX, is_capture, is_page
from okeditor.resources import DEMO_SCENE
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.dialogs.questions import may_run
from okeditor.ui.files.names import FileNames
from okeditor.ui.files.saving import Saving
from okeditor.ui.files.watching import Stamps, Watch, stamps_of
from okeditor.ui.state.background import Background
from okeditor.ui.state.engine_choice import EngineChoice
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import timer

PATTERNS = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in READERS)
MODELS = f"Models ({PATTERNS});;All files (*)"
OPENABLE = f"Models, scripts and captures ({PATTERNS} *.py *{CAPTURE_SUFFIX});;All files (*)"

Setup = Callable[[Document], View | None]


def worth_opening(dropped: list[str]) -> list[str]:
    """Returns the first model or script, since one is often dropped together with its textures, and all captures."""
    models = [path for path in dropped if path.lower().endswith(tuple(READERS))] or [*filter(is_script, dropped)]
    return [*models[:1], *filter(is_capture, dropped)] or dropped[:1]


def _script_of(document: Document) -> Script | None:
    """Returns the script while it is the document's file. A restored document has the path, but no script."""
    return document.script if document.script and document.script.files[0] == document.path else None


def _sources(document: Document) -> tuple[Path, ...]:
    """Returns the files to watch: the script and its modules, or the model."""
    return script.files if (script := _script_of(document)) else (document.path,) if document.path else ()


def _warm_caches(document: Document, engine: str, progress: Progress) -> Document:
    """Fills, off the window's thread, the caches that showing the document would otherwise wait for."""
    queue = document.scene.queue()
    _ = queue.overview, queue.spheres, list_unsorted(queue, engine), queue.root_rows, queue.snapshot.tree.depth
    reduced = [
        (image, fit) for image, fit in fit_textures(queue.primitives.materials).items() if fit.size != image.size
    ]
    for done, (image, fit) in enumerate(reduced):
        progress(done / len(reduced), "Scaling textures to fit the GPU")
        image.keep_scaled(*fit)
    return document


class Files(QObject):
    """`progressed` gives the fraction done and a description. The fraction is negative when nothing is loading.

    `loading` is a token for the load under way, by which late progress reports of an earlier load are told apart.
    `handed_over` is as for the window: a capture or a page is not opened here.
    """

    progressed = Signal(float, str)
    changed = Signal()
    handed_over = Signal(object, str)
    _reported = Signal(object, float, str)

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
        self._window, self._context, self._background, self._banners = window, context, background, banners
        self._engine_choice = engine_choice
        self.names = FileNames(context, settings)
        self.loading: object = None
        self._reloading: object = None
        self._setup: Setup | None = None
        self._import_folder = ""
        self._dropped = Recipe(())  # The fixes that a reload has dropped.
        self.saving = Saving(window, context, background, banners, self.names)
        self.saving.saved.connect(self.follow_path)
        self.watch = Watch(self)
        self.watch.changed.connect(self._changed_on_disk)
        context.history_changed.connect(self._follow_saves)
        self._followed: tuple[Document, object] = context.document, context.document.saved
        # A closed document is a reference cycle that holds large arrays, which Python might not collect for long.
        self._collection = timer(self, 2000, gc.collect)
        self._reported.connect(self._progress, Qt.ConnectionType.QueuedConnection)

    # Opening

    def new(self) -> None:
        if self.saving.may_discard():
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
        if (is_script(path) and not named and not may_run(self._window, Path(path))) or not self.saving.may_discard():
            return
        old = self._context.document
        if is_script(path) and old.path is None and not old.history.steps and not old.scene.root_ids:
            # With nothing else to show, the window follows the script even if its first run fails or never ends.
            waiting = Document(path=Path(path).absolute())
            waiting.script, self._setup = Script((Path(path).absolute(),)), setup
            self.show(waiting)
            return self.reload()
        before = old.history.token

        def done(document: Document) -> None:
            # The old scene could be edited while the new one loaded.
            if self._context.document.history.token is before or self.saving.may_discard():
                self._show_first(document, setup)

        self._load(path, done, lambda error: self._show_failure(error, lambda: self.open(path, setup, named=True)))

    def _show_first(self, document: Document, setup: Setup | None) -> None:
        view = document.script.view if document.script else None
        try:
            document.scene.engine = self._engine_choice.expected_for(document.path, view)
            view = setup(document) if setup else view
        except OkError as error:
            document.notices.append(f"{error}")
        self.show(document, view)

    def _show_failure(self, error: ScriptError, again: Callable[[], object]) -> None:
        kept = ["The previous scene is still shown."] if self._context.scene.root_ids else []
        text = str(error).replace(printable(str(error.files[0])), printable(error.files[0].name), 1)
        self._banners.say("file", [text, *kept], True, {"Run again": again}, error.details)

    def open_demo(self) -> None:
        if self.saving.may_discard():
            document = self.names.demo = load(DEMO_SCENE)
            document.path = None
            self.show(document)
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
                    self._load(paths.pop(0), done)

        if paths:
            self._import_folder = str(Path(paths[0]).parent)
            self._load(paths.pop(0), done)

    def _load(
        self, path: str, done: Callable[[Document], None], script_failed: Callable[[ScriptError], None] | None = None
    ) -> None:
        """Loads a file on the worker. A script is run only if the caller passes `script_failed`."""
        token = self.loading = object()
        runs, file = script_failed is not None and is_script(path), Path(path).absolute()
        self.progressed.emit(0.0, f"{'Running' if runs else 'Opening'} {printable(file.name)}")
        known = _sources(self._context.document)
        engine = self._context.camera.view.engine if file in known else self._engine_choice.expected_for(file)

        def work(checkpoint: Checkpoint) -> tuple[Document | ScriptError, Stamps]:
            def progress(share: float, doing: str) -> None:
                checkpoint()
                self._reported.emit(token, share, doing)

            stamps = stamps_of([file, *known])
            try:
                if runs:
                    return run_script(path, checkpoint), stamps
                return _warm_caches(load(path, progress), engine, progress), stamps
            except ScriptError as error:
                return error, stamps

        def finished(outcome: tuple[Document | ScriptError, Stamps]) -> None:
            result, stamps = outcome
            self.cancel()
            if isinstance(result, Document):
                done(result)
            elif script_failed:
                script_failed(result)
            document = self._context.document
            if document is result or (isinstance(result, ScriptError) and document.path == file):
                files = (*_sources(document), *(result.files if isinstance(result, ScriptError) else ()))
                self.watch.follow({path: stamps.get(path, now) for path, now in stamps_of(files).items()})

        def failed(message: str) -> None:
            self.cancel()
            self._banners.say("file", [message], error=True)

        self._background.compute("load", work, finished, failed)

    def _progress(self, token: object, share: float, doing: str) -> None:
        if token is self.loading:
            self.progressed.emit(share, doing)

    def cancel(self) -> None:
        self._background.cancel("load")
        self.loading = None
        self.progressed.emit(-1.0, "")

    def close(self) -> None:
        self.cancel()
        self.watch.follow({})
        self.saving.close()

    def show(self, document: Document, view: View | None = None, with_its_engine: bool = False) -> None:
        """The view gives only the camera, unless it comes `with_its_engine`."""
        self._engine_choice.enter(document, view if with_its_engine else None)
        self._replace(document, lambda: self._context.open(document, view))

    def _replace(self, document: Document, show: Callable[[], None]) -> None:
        self.cancel()
        self._dropped = Recipe(())
        for topic in ("edit", "disk", "recipe"):
            self._banners.dismiss(topic)
        self._banners.say("file", document.notices)
        self.names.demo = self.names.demo if document is self.names.demo else None
        self._followed = document, document.saved
        if self._context.store.data.nodes.count:
            ensure_started(self._collection)
        show()
        self.follow_path()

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
        if self.saving.under_way or (self.loading and not (self.loading is self._reloading and _script_of(document))):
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
        self._context.document.accept_file()
        self._context.document.saved = None
        self._banners.dismiss("disk")
        self.changed.emit()

    def revert(self) -> None:
        if self.saving.may_discard():
            self.reload()

    def reload(self) -> None:
        """Reads the file again, and keeps the scene, the camera and the selection as far as it still has them."""
        context, old = self._context, self._context.document
        before, script = old.history.token, _script_of(old)
        if old.path is None or (is_script(old.path) and not script and not may_run(self._window, old.path)):
            return

        def done(document: Document) -> None:
            if old.history.token is not before or old.history.open:
                self._changed_on_disk()
            elif script and script.module is None:
                self._show_first(document, self._setup)
            else:
                lost = self._lost_fixes(old, document)
                self._replace(document, lambda: context.reopen(document))
                self._offer(lost)

        self._load(str(old.path), done, lambda error: self._show_failure(error, self.revert))
        if script:
            self._reloading = self.loading
            self.watch.accept()

    # Recipes

    def _lost_fixes(self, old: Document, new: Document) -> Recipe:
        """A file that we saved ourselves has its fixes. Any other is a new export, which lacks them."""
        if not (made := Recipe.of(old)).steps:
            return self._dropped
        is_ours = (
            old.path and old.history.token is old.saved and new.known_digest(old.path) == old.known_digest(old.path)
        )
        return Recipe(()) if is_ours else made

    def _offer(self, recipe: Recipe) -> None:
        self._dropped = recipe
        if recipe.steps:
            text = f"The model was read again, without the {counted(len(recipe.steps), 'step')} that had fixed it."
            self._banners.say("recipe", [text], buttons={"Apply again…": lambda: self._try_recipe(recipe)})

    def choose_recipe(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self._window, "Apply a recipe", self.names.recent_folder, "Recipes (*.json)"
        )[0]:
            try:
                self._try_recipe(Recipe.load(path))
            except OkError as error:
                self._banners.say("recipe", [str(error)], error=True)

    def _try_recipe(self, recipe: Recipe) -> None:
        self._context.commit_typing.emit()
        dialog = FixDialog(self._window, self._context, self._background, recipe)
        dialog.accepted.connect(lambda: self._banners.dismiss("recipe"))
        dialog.open()
