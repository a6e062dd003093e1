"""Reads a model, or runs a script, on the worker, and hands the document over when the window is free to take it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document
from okeditor.core.document.load import load
from okeditor.core.document.script import ScriptError, is_script, run_script
from okeditor.core.engines.building import list_unsorted
from okeditor.core.errors import SeveralModels
from okeditor.core.formats.archives import file_on_disk
from okeditor.core.formats.load_context import Progress
from okeditor.core.render.texture_budget import fit_textures
from okeditor.ui.dialogs.picker import Picker
from okeditor.ui.files.watching import Stamps, stamps_of
from okeditor.ui.state.background import Background

JOB = "load"
RETRY_MILLISECONDS = 50

_Outcome = tuple[Document | ScriptError | SeveralModels, Stamps]


class Purpose(Enum):
    OPEN = auto()
    RELOAD = auto()
    IMPORT = auto()


@dataclass(frozen=True, eq=False)
class Load:
    """A request for one file, which is prepared for drawing under `engine`.

    `finished` gets the result, or None if the user has chosen no model of a zip. It also gets the stamps that the file
    and the `watched` ones had before the reading, so that a change during it is not missed.
    """

    path: str
    purpose: Purpose
    engine: str
    watched: Sequence[Path]
    finished: Callable[[Document | ScriptError | None, Stamps], None]
    failed: Callable[[str], None]

    @property
    def file(self) -> Path:
        return file_on_disk(Path(self.path).absolute())

    @property
    def runs_script(self) -> bool:
        """An import never runs code."""
        return self.purpose is not Purpose.IMPORT and is_script(self.path)


class Loader(QObject):
    """`current` is the load under way. A new one takes its place.

    `progressed` gives the fraction done and a description. The fraction is negative when nothing is loading.
    """

    progressed = Signal(float, str)
    _reported = Signal(object, float, str)

    def __init__(self, window: QWidget, context: DocumentContext, background: Background) -> None:
        super().__init__(window)
        self._window, self._context, self._background = window, context, background
        self.current: Load | None = None
        self._reported.connect(self._show_progress, Qt.ConnectionType.QueuedConnection)

    def start(self, request: Load) -> None:
        self.current, file = request, request.file
        self.progressed.emit(0.0, f"{'Running' if request.runs_script else 'Opening'} {printable(file.name)}")

        def work(checkpoint: Checkpoint) -> _Outcome:
            def progress(share: float, doing: str) -> None:
                checkpoint()
                self._reported.emit(request, share, doing)

            stamps = stamps_of([file, *request.watched])
            try:
                if request.runs_script:
                    return run_script(request.path, checkpoint), stamps
                return _warm_caches(load(request.path, progress), request.engine, progress), stamps
            except (ScriptError, SeveralModels) as error:
                return error, stamps

        def failed(message: str) -> None:
            self.stop()
            request.failed(message)

        self._background.compute(JOB, work, partial(self._hand_over, request), failed)

    def stop(self) -> None:
        self._background.cancel(JOB)
        self.current = None
        self.progressed.emit(-1.0, "")

    def _show_progress(self, request: Load, share: float, doing: str) -> None:
        if request is self.current:  # The reports of an earlier load may arrive late.
            self.progressed.emit(share, doing)

    def _hand_over(self, request: Load, outcome: _Outcome) -> None:
        if request is not self.current:
            return
        is_busy = self._context.document.history.open or QApplication.activeModalWidget()
        if is_busy and request.purpose is not Purpose.RELOAD:
            # A drag or a dialog is about the document that is shown, which must stay until that is over.
            return QTimer.singleShot(RETRY_MILLISECONDS, self, partial(self._hand_over, request, outcome))
        self.stop()
        result, stamps = outcome
        if not isinstance(result, SeveralModels):
            request.finished(result, stamps)
        elif request.purpose is Purpose.RELOAD:
            request.failed(str(result))
        elif chosen := self._choose_model(request.file, result.names):
            self.start(replace(request, path=str(chosen)))
        else:
            request.finished(None, stamps)

    def _choose_model(self, archive: Path, names: list[str]) -> Path | None:
        question, chosen = f"{printable(archive.name)} holds {len(names):,} models.", list[int]()
        Picker(self._window, "Choose a model", question, names, chosen.append).exec()
        return archive / names[chosen[0]] if chosen else None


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
