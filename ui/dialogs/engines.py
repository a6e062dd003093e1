"""The dialog that shows one view as every engine draws it."""

from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import from_comparison
from okeditor.core.analysis.report import Report, report_on, under_each_engine
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import counted
from okeditor.core.engines.evidence import title_with_evidence
from okeditor.core.engines.registry import engine_named
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.widgets.basic import column, label, row
from okeditor.ui.widgets.gallery import Gallery


def _verdict(report: Report) -> str:
    assert isinstance(report.draws, DrawList)
    calls = counted(engine_named(report.engine).draw_calls(report.draws), "draw call")
    wrong = f"{'At least ' if report.comparison.too_deep else ''}{report.wrong_pixels:,} wrong"
    if not report.wrong_pixels and report.quick_caveats:
        wrong += f", but {report.quick_caveats[0]}"
    return f"{'Not judged' if report.not_judged else wrong}, {calls}"


class EnginesDialog(QDialog):
    def __init__(self, parent: QWidget, context: DocumentContext, background: Background) -> None:
        super().__init__(parent)
        self._context = context
        self.reports: dict[str, Report] = {}
        self.note, self.gallery, self.errors = (
            label("Drawing this view as each engine would…", wrap=True),
            Gallery(),
            QCheckBox("Mark the wrong pixels"),
        )
        self.setLayout(column(row(self.note, self.errors, grow=self.note), self.gallery, margin=10, grow=self.gallery))
        self.setWindowTitle("Compare engines")
        self.resize(min(1200, parent.window().width()), min(820, parent.window().height()))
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
            "Engines differ in order, passes and blend space. The lighting is the same, and “run” marks a profile that "
            "was checked against the real engine.\nClick a picture, or press its number, to work in that engine."
        )
        self.gallery.show_images([
            (
                f"{number}  {title_with_evidence(engine_named(name))}\n{_verdict(report)}",
                from_comparison(report.comparison, Mode.ERRORS)[0] if self.errors.isChecked() else report.frame,
            )
            for number, (name, report) in enumerate(reports.items(), 1)
        ])  # fmt: skip

    def _choose(self, at: int) -> None:
        self._context.camera.set_engine(list(self.reports)[at])
        self.accept()
