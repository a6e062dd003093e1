"""The status bar of the capture window: what was captured, what the page is doing, and the verdict."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStatusBar

from okeditor.core.capture.timeline import ON_SCREEN
from okeditor.core.data.text import counted, printable
from okeditor.ui.capture.captures import verdict_icon
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.panels.findings import WRONG_PIXEL_TIP
from okeditor.ui.widgets.basic import IconButton, label, tip


class CaptureStatusBar(QStatusBar):
    findings_wanted = Signal()

    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__()
        self._context, self._files = workspace.context, workspace.files
        self.cost, self.doing = label(role="hint"), label()
        self.hidden = IconButton("eye-outline", "Show all", self._context.attachment.show_all, show_text=True)
        self.wrong = IconButton("timer-sand", "Show the findings", self.findings_wanted.emit, show_text=True)
        self.cost.setIndent(6)
        self.cost.setMinimumWidth(1)  # A long text is cut, and never widens the window.
        self.addWidget(self.cost, 1)
        for widget in (self.doing, self.hidden, self.wrong):
            self.addPermanentWidget(widget)

    def refresh(self) -> None:
        context, entry, hidden = self._context, self._context.current, len(self._context.attachment.hidden)
        doing = [f"Opening {printable(each.name)}…" for each in context.captures.loading]
        doing += [f"Saving {name}…" for name in self._files.writing]
        self.doing.setText(doing[0][:80] if doing else context.attachment.status)
        self.hidden.setText(f"{hidden:,} hidden: show all")
        self.hidden.setVisible(hidden > 0)
        self.wrong.setVisible(entry is not None)
        self.cost.setText(f"{counted(len(entry.capture.draws), 'draw call')} in {entry.capture.title}" if entry else "")
        if entry is None:
            return
        if (verdict := entry.verdict) is None or verdict.not_judged:
            text = "Not judged: see Findings" if verdict or entry.failure else "Judging this frame…"
        else:
            text = verdict.summary
            text += f", within the limit of {entry.limit:g}%" if verdict.passed(entry.limit) > verdict.passed(0) else ""
            text += "" if verdict.target in ON_SCREEN else f" ({verdict.target})"
        self.wrong.setText(text)
        self.wrong.show_icon(verdict_icon(entry))
        self.wrong.setToolTip(tip(WRONG_PIXEL_TIP, f"The limit is {entry.limit:g}%.", "Click to see the findings."))
