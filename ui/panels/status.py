"""The status bar: the frame's cost, loading, what is hidden, and how wrong the view is."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QStatusBar

from okeditor.core.data.text import counted, printable
from okeditor.core.document.defaults import FILE_NAME
from okeditor.core.engines.evidence import title_with_evidence
from okeditor.core.engines.registry import engine_named
from okeditor.ui.panels.findings import WRONG_PIXEL_TIP
from okeditor.ui.state.engine_choice import REMEMBERED
from okeditor.ui.widgets.basic import IconButton, label, tip
from okeditor.ui.workspace import Workspace


class StatusBar(QStatusBar):
    findings_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, diagnosis = workspace.context, workspace.diagnosis
        canvas, files = workspace.viewport.canvas, workspace.files
        self._context, self._diagnosis, self._canvas = context, diagnosis, canvas
        self._choice = workspace.engine_choice
        self.cost, self.doing, self.progress = label(role="hint"), label(), QProgressBar()
        self.progress.setFixedSize(160, 14)
        self.progress.setTextVisible(False)
        self.cancel = IconButton("close", "Cancel", files.cancel, show_text=True)
        self.hidden = IconButton("eye-outline", "Show all", lambda: context.hidden.set(None), show_text=True)
        self.wrong = IconButton("timer-sand", "Show the findings", self.findings_wanted.emit, show_text=True)
        self.progress.setAccessibleName("Progress")
        self.cost.setIndent(6)
        self.cost.setMinimumWidth(1)  # A long text is cut, and never widens the window.
        self.addWidget(self.cost, 1)
        for widget in (self.doing, self.progress, self.cancel, self.hidden, self.wrong):
            self.addPermanentWidget(widget)
        canvas.painted.connect(self._show_cost)
        self._choice.changed.connect(canvas.update)
        files.loader.progressed.connect(self._show_progress)
        files.saving.said.connect(self.showMessage)
        context.queue_changed.connect(self._show_hidden)
        for signal in (diagnosis.changed, context.camera.changed, context.queue_changed, self._choice.changed):
            signal.connect(self._show_wrong)
        self._show_progress(-1, "")
        self._show_hidden()

    def _show_cost(self) -> None:
        canvas, frame = self._canvas, self._context.frame
        engine = engine_named(frame.view.engine)
        ruled = len(set(frame.visibility.nodes.tolist()))
        rules = f". Rules leave out {counted(ruled, 'object')} from here" if ruled else ""
        calls = counted(engine.draw_calls(frame), "draw call")
        self.cost.setText(f"{calls} in {title_with_evidence(engine)}{self._engine_source()}{rules}")
        self.cost.setToolTip(
            tip(
                f"The draw calls that {engine.title} would make for this view, without shadows and effects.",
                f"okeditor itself drew its {counted(len(frame), 'draw')} with {counted(canvas.calls, 'GL call')}, "
                f"in {canvas.seconds * 1000:.1f} ms.",
                *self._choice.about_engine(),
            )
        )

    def _engine_source(self) -> str:
        """Says why this is the engine, if the user has not just asked for it."""
        source = self._choice.defaults.sources.get("engines", "")
        if self._choice.problem:
            return f". {FILE_NAME} has a fault, and is ignored"
        return f", set by {FILE_NAME}" if source.endswith(FILE_NAME) else f", {source}" if source == REMEMBERED else ""

    def _show_progress(self, share: float, doing: str) -> None:
        self.doing.setText(doing)
        self.progress.setValue(round(share * 100))
        for widget in (self.doing, self.progress, self.cancel):
            widget.setVisible(share >= 0)

    def _show_hidden(self) -> None:
        count = self._context.hidden.count
        self.hidden.setText(f"{count:,} hidden: show all")
        self.hidden.setVisible(count > 0)

    def _show_wrong(self) -> None:
        report, running = self._diagnosis.current, self._context.running
        limit = self._choice.defaults.max_wrong
        if report is None:
            text, icon = "Not checked while it plays" if running else "Checking this view…", "timer-sand"
        elif report.not_judged:
            text, icon = "Not judged: see Findings", "help-circle-outline"
        else:
            passed = report.passed(limit)
            within = f", within the limit of {limit:g}%" if passed and not report.passed(0) else ""
            text = f"{report.summary_with(self._diagnosis.advice)}{within} ({engine_named(report.engine).title})"
            icon = "check-circle-outline" if passed else "alert-circle"
        about_limit = printable(f"The limit of {limit:g}% is {self._choice.origin('max_wrong')}.")
        self.wrong.setToolTip(tip(WRONG_PIXEL_TIP, about_limit, "Click to see the findings."))
        self.wrong.setText(text)
        self.wrong.show_icon(icon)
