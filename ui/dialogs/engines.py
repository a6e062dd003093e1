"""The dialog that shows one view in every engine's draw order."""

from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import from_comparison
from okeditor.core.analysis.report import Report, report_on, under_each_engine
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.engines.registry import engine_named
from okeditor.core.render.backend import GlBackend
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.widgets.basic import column, label, row
from okeditor.ui.widgets.gallery import Gallery


class EnginesDialog(QDialog):
    def __init__(self, parent: QWidget, context: DocumentContext, background: Background) -> None:
        super().__init__(parent)
        self._context = context
        self.reports: dict[str, Report] = {}
        self.note, self.gallery, self.errors = (
            label("Drawing this view in each engine's order…"),
            Gallery(3),
            QCheckBox("Mark the wrong pixels"),
        )
        self.setLayout(column(row(self.note, None, self.errors), self.gallery, margin=10, grow=self.gallery))
        self.setWindowTitle("Compare engines")
        self.resize(min(1100, parent.window().width()), min(560, parent.window().height()))
        self.gallery.setFocus()
        self.errors.setChecked(True)
        self.errors.toggled.connect(lambda: self._show(self.reports))
        self.gallery.chosen.connect(self._choose)
        self.finished.connect(lambda: background.cancel("engines"))
        self.finished.connect(self.deleteLater)
        frames = under_each_engine(context.scene, context.camera.frame_view, context.hidden.mask)

        def work(backend: GlBackend, checkpoint: Checkpoint) -> dict[str, Report]:
            return {name: report_on(backend, frame, checkpoint) for name, frame in frames.items()}

        background.render("engines", Priority.NOW, work, self._show)

    def _show(self, reports: dict[str, Report]) -> None:
        self.reports = reports
        self.note.setText(
            "Only the order differs, never the shading. Click a picture, or press its number, to work in that engine."
        )
        self.gallery.show_images([
            (
                f"{number}  {engine_named(name).title}: {report.wrong_pixels:,} wrong",
                from_comparison(report.comparison, Mode.ERRORS)[0] if self.errors.isChecked() else report.frame,
            )
            for number, (name, report) in enumerate(reports.items(), 1)
        ])  # fmt: skip

    def _choose(self, at: int) -> None:
        self._context.camera.set_engine(list(self.reports)[at])
        self.accept()
