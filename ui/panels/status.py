"""The status bar: the frame's cost, loading, what is hidden, and how wrong the view is."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QStatusBar

from okeditor.core.data.text import counted
from okeditor.core.engines.registry import engine_named
from okeditor.ui.panels.findings import WRONG_PIXEL_TIP
from okeditor.ui.widgets.basic import IconButton, label, tip
from okeditor.ui.workspace import Workspace


class StatusBar(QStatusBar):
    findings_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, diagnosis = workspace.context, workspace.diagnosis
        canvas, files = workspace.viewport.canvas, workspace.files
        self._context, self._diagnosis, self._canvas = context, diagnosis, canvas
        self.cost, self.doing, self.progress = label(role="hint"), label(), QProgressBar()
        self.progress.setFixedSize(160, 14)
        self.progress.setTextVisible(False)
        self.cancel = IconButton("close", "Cancel", files.cancel, show_text=True)
        self.hidden = IconButton("eye-outline", "Show all", lambda: context.hidden.set(None), show_text=True)
        self.wrong = IconButton("timer-sand", "Show the findings", self.findings_wanted.emit, show_text=True)
        self.cost.setToolTip(tip("A draw is one range of faces in one pass. Neighbours in the order share a GL call."))
        self.wrong.setToolTip(tip(WRONG_PIXEL_TIP, "Click to see the findings."))
        self.progress.setAccessibleName("Progress")
        self.cost.setIndent(6)
        self.addWidget(self.cost, 1)
        for widget in (self.doing, self.progress, self.cancel, self.hidden, self.wrong):
            self.addPermanentWidget(widget)
        canvas.painted.connect(self._show_cost)
        files.progressed.connect(self._show_progress)
        files.saving.said.connect(self.showMessage)
        context.queue_changed.connect(self._show_hidden)
        for signal in (diagnosis.changed, context.camera.changed, context.queue_changed):
            signal.connect(self._show_wrong)
        self._show_progress(-1, "")
        self._show_hidden()

    def _show_cost(self) -> None:
        canvas, draws = self._canvas, counted(len(self._context.frame), "draw")
        cost = f", {counted(canvas.calls, 'GL draw call')}, {canvas.seconds * 1000:.1f} ms" if canvas.seconds else ""
        ruled = len(set(self._context.frame.visibility.nodes.tolist()))
        rules = f". Rules leave out {counted(ruled, 'object')} from here" if ruled else ""
        self.cost.setText(draws + cost + rules)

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
        if report is None:
            text, icon = "Not checked while it plays" if running else "Checking this view…", "timer-sand"
        elif report.not_judged:
            text, icon = "Not judged: see Findings", "help-circle-outline"
        else:
            text = f"{report.summary} ({engine_named(report.engine).title})"
            icon = "alert-circle" if report.wrong_pixels else "check-circle-outline"
        self.wrong.setText(text)
        self.wrong.show_icon(icon)
