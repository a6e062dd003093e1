"""The Findings panel of a capture: the self-check, the root causes, and their remedies as code."""

import html

from PySide6.QtCore import Signal

from okeditor.core.capture.explaining import self_check_text
from okeditor.core.capture.remedies import Remedy
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.blockers import in_short
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.panels.findings import FindingsList
from okeditor.ui.state.diagnosis import Entry
from okeditor.ui.widgets.basic import abridged, fixed_font, label, link, row, tip

SELF_CHECK_TIP = (
    "The captured fragments are blended again, and held against the pixels that the GPU really drew. "
    "Where the two differ, nothing is judged."
)
CODE_LINES, LIMIT_LINES, LIMIT_LENGTH = 6, 2, 220


class RemediesPanel(FindingsList):
    """`remedies` are those of the chosen row. A link's number is twice a remedy's index, plus 1 if it copies."""

    SHARES = 300, 240, 460  # Lines of code need the room.
    remedies_changed = Signal()

    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__()
        context = self._context = workspace.context
        self._outputs, self.remedies = workspace.outputs, list[Remedy]()
        self._why_not_live = ""
        self.self_check = label(role="hint", wrap=True, tooltip=SELF_CHECK_TIP)
        self.lay_out(row(self.self_check))
        self.view.set_widths(18, 5, 6)
        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(lambda entry: workspace.viewport.frame_selection())
        self.offers.linkActivated.connect(lambda at: (self.try_remedy, self.copy_remedy)[int(at) % 2](int(at) // 2))
        context.report_changed.connect(self._list)
        context.chosen_changed.connect(self._describe)
        context.attachment.changed.connect(self._follow_page)
        self._list()

    def step(self, by: int) -> None:
        self._take(self.next_to(self._context.chosen, by))

    def try_remedy(self, at: int = 0) -> None:
        self._context.attachment.try_remedy(self.remedies[at])

    def copy_remedy(self, at: int = 0) -> None:
        self._outputs.copy(self.remedies[at].code, "the code")

    def _choose(self, entries: Array) -> None:
        self._take(self.model.entries[int(entries[-1])] if len(entries) else None)

    def _take(self, entry: Entry | None) -> None:
        self._context.choose(None if isinstance(entry, Advice) else entry)

    def _list(self) -> None:
        entry, report = self._context.current, self._context.report
        self.model.show(report.root_causes if report else [], [])
        self.self_check.setText(self_check_text(report) if report else "")
        blockers = [f"Not judged: {in_short(report.not_judged)}."] if report and report.not_judged else []
        others = [line for line in (report.limits if report else ()) if line not in "".join(blockers)]
        limits = [*map(printable, (*blockers, *others))]
        short = [line if len(line) <= LIMIT_LENGTH else f"{line[:LIMIT_LENGTH]}…" for line in limits]
        self.limits.setText("\n".join(abridged(short, LIMIT_LINES)))
        self.limits.setToolTip(tip(*limits))
        self.limits.setVisible(bool(limits))
        if entry is None:
            self.view.empty_text = "The findings appear with the first capture."
        elif report is None:
            self.view.empty_text = f"This frame could not be judged: {entry.failure}" if entry.failure else "Judging…"
        else:
            self.view.empty_text = "This frame could not be judged." if blockers else f"{report.summary}."
        self._describe()

    def _describe(self) -> None:
        chosen, report = self._context.chosen, self._context.report
        self.show_chosen(chosen)
        self._context.worker.cancel("remedies")
        self._show_remedies([])
        if chosen and report:
            self.show_crops(report.crops(chosen))
            self.fix.hide()
            self._context.worker.compute("remedies", lambda checkpoint: report.remedies(chosen), self._show_remedies)

    def _follow_page(self) -> None:
        if self._context.why_not_live != self._why_not_live:
            self.show_offers()

    def _show_remedies(self, remedies: list[Remedy]) -> None:
        self.remedies = remedies
        self.fix.setVisible(not remedies)  # It would repeat the first.
        self.show_offers()
        self.remedies_changed.emit()

    def show_offers(self) -> None:
        parts, self._why_not_live = [], self._context.why_not_live
        for at, remedy in enumerate(self.remedies):
            links = [] if self._why_not_live else [link(2 * at, f"Try it in the {self._context.attachment.noun}")]
            links.append(link(2 * at + 1, "Copy the code"))
            title = f"{'Or: ' if at else ''}{html.escape(remedy.title)}."
            parts.append(f'<div style="margin-top: {6 if at else 0}px"><b>{title}</b></div>')
            parts.append(f'<div style="margin-bottom: 2px">{" &nbsp; ".join(links)}</div>')
            parts += map(_code_line, abridged(remedy.code.splitlines(), CODE_LINES))
        self.offers.setText("".join(parts))


def _code_line(line: str) -> str:
    """A line that wraps goes on with an indent."""
    font = f"font-family: '{fixed_font().family()}'; font-size: small"
    indent = 14 * (1 + line.startswith(" "))
    return f'<div style="{font}; margin-left: {indent}px; text-indent: -14px">{html.escape(line[:300])}</div>'
