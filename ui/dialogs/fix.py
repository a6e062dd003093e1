"""Tries a fix, or all safe ones, and shows what it would do before anything is changed."""

from contextlib import suppress

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QProgressBar, QWidget

from okeditor.core.analysis.survey import survey
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.errors import EditError, NotJudged, RenderError
from okeditor.core.fix.fix import Fix
from okeditor.core.render.backend import GlBackend
from okeditor.core.repair.repair import Repair, ViewChange
from okeditor.core.repair.search import try_fixes
from okeditor.ui.foreground import Stopped, responsive
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import abridged, column, label
from okeditor.ui.widgets.gallery import Gallery
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

LISTED = 6


class _ChangesModel(TreeTableModel):
    HEADERS = ("View", "Wrong before", "Wrong after", "")
    RIGHT_ALIGNED = (1, 2)

    def __init__(self) -> None:
        super().__init__()
        self.changes: list[ViewChange] = []

    def text(self, entry: int, column: int) -> str:
        each = self.changes[entry]
        verdict = "worse" if each.after > each.before else "better" if each.after < each.before else ""
        return (each.name, f"{each.before:,}", f"{each.after:,}", verdict)[column]

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if column == 3:
            worse = self.changes[entry].after > self.changes[entry].before
            painter.setPen(QColor(theme().wrong if worse else theme().right))
        return rect


class FixDialog(QDialog):
    _progressed = Signal(str)

    def __init__(self, parent: QWidget, context: DocumentContext, background: Background, fix: Fix | None) -> None:
        super().__init__(parent)
        self._window, self._context, self._background = parent.window(), context, background
        self.repair: Repair | None = None
        self.summary, self.details = label("Measuring the scene", "strong", wrap=True), label(wrap=True)
        self.busy, self.pictures, self.model = QProgressBar(), Gallery(4), _ChangesModel()
        self.busy.setRange(0, 0)
        self.busy.setFixedHeight(6)
        self.table = TreeTableView(self.model, "Wrong pixels by view")
        self.table.set_widths(50, 14, 14)
        self.pictures.setFixedHeight(min(256, parent.window().height() // 2))
        self.pictures.hide()
        self.caption = label(role="hint", wrap=True)
        self.table.empty_text = "Trying it on a copy of the scene, from many views. Nothing changes until you apply it."
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.apply = buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole)
        self.apply.setEnabled(False)
        self.setLayout(
            column(
                self.summary,
                self.busy,
                self.details,
                self.pictures,
                self.caption,
                self.table,
                buttons,
                margin=10,
                grow=self.table,
            )
        )
        self.setWindowTitle("Try a fix" if fix else "Fix all")
        self.resize(min(980, parent.window().width()), min(700, parent.window().height()))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._finish)
        self._progressed.connect(self.summary.setText, Qt.ConnectionType.QueuedConnection)
        self._start(fix)

    def _start(self, fix: Fix | None) -> None:
        context = self._context
        context.store.playback.undo_step_edits()
        surveyed = survey([context.scene], every_variant=True, with_guards=True)
        view, said = context.camera.frame_view, [""]

        def work(backend: GlBackend, checkpoint: Checkpoint) -> Repair | str:
            def progress(doing: str) -> None:
                checkpoint()
                if doing != said[0]:
                    said[0] = doing
                    self._progressed.emit(doing)

            try:
                return try_fixes(backend, surveyed, fix, view, view, progress)
            except EditError as error:
                return f"The fix cannot be applied: {error}"
            except (NotJudged, RenderError) as error:
                return f"{str(error)[:1].upper()}{str(error)[1:]}."

        self._background.render("fix", Priority.NOW, work, self._show)

    def _show(self, repair: Repair | str) -> None:
        self.busy.hide()
        self.table.empty_text = "Nothing was changed."
        if isinstance(repair, str):
            self.table.viewport().update()
            return self.summary.setText(repair)
        self.repair = repair
        self.summary.setText(repair.summary)
        lines = abridged([f"•  {fix.title}" for fix in repair.applied], LISTED)
        lines += dict.fromkeys(fix.note for fix in repair.applied)
        self.details.setText("\n".join(lines + repair.caveats))
        before, after = repair.shown
        counts = f"Before: {before.wrong_pixels:,} wrong", f"After: {after.wrong_pixels:,} wrong"
        titles = *counts, "Exact, before", "What changes"
        self.caption.setText(f"The pictures show the view that changes most: {repair.shown_name}.")
        for part in (self.pictures, self.caption):
            part.setVisible(bool(repair.applied))
        self.pictures.show_images(list(zip(titles, repair.crops, strict=True)))
        self.model.changes = sorted([*repair.views, *repair.held_out], key=lambda each: each.after <= each.before)
        self.model.set_flat(len(self.model.changes))
        self.apply.setEnabled(bool(repair.applied))
        self.apply.setFocus()

    def _finish(self, accepted: int) -> None:
        context, repair = self._context, self.repair
        self._background.cancel("fix")
        if accepted and repair:
            with (
                suppress(Stopped),
                responsive(self._window, context, self._background, "Applying the fix") as checkpoint,
            ):
                context.edit(lambda: repair.apply(context.scene, checkpoint))
        self.deleteLater()
