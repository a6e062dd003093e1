"""The Findings panel: what is wrong with this view, why, and what would fix it. It also starts and plots the sweep."""

import html

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLayout, QScrollArea, QToolTip, QWidget

from okeditor.core.analysis.worst_view import worst
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.diagnose.wording import share
from okeditor.core.fix.fix import Fix
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.state.diagnosis import Diagnosis, Entry
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import (
    IconButton,
    column,
    horizontal_step,
    label,
    link,
    rich_label,
    row,
    splitter,
    tip,
    widget_with,
)
from okeditor.ui.widgets.gallery import Gallery
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace

INTRODUCTION = "Select a row to see its pixels and the fix."
PLAYING = "Pause to check a frame, or press Record in the Motion panel to check them all."
WRONG_PIXEL_TIP = (
    "A pixel is wrong when it differs from the exact frame, in which see-through layers are sorted for every pixel."
)


class FindingsModel(TreeTableModel):
    """Lists each root cause with its findings folded beneath it, and then the advice."""

    HEADERS = ("Cause", "Share", "Pixels", "What happens")
    HEADER_TIPS = (
        "Why the pixels are wrong. A root cause unfolds to its pairs of objects. Advice holds from any view.",
        "How much of this view's visible error would go if this alone were mended.",
        "How many wrong pixels of this view it has a part in. A pixel can count in several rows.",
    )
    RIGHT_ALIGNED = (1, 2)

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []

    def show(self, causes: list[RootCause], advice: list[Advice]) -> None:
        """A root cause that was unfolded stays so."""
        unfolded = {
            each.cause for at in np.flatnonzero(self.expanded) if isinstance(each := self.entries[at], RootCause)
        }
        # A root cause that is just one finding would only repeat itself.
        branches: list[list[Entry]] = [
            *([each, *(each.findings if each.advice or len(each.findings) > 1 else ())] for each in causes),
            *(list[Entry]([each]) for each in advice),
        ]
        self.entries, sizes = [entry for each in branches for entry in each], np.array([*map(len, branches)], np.int64)
        depth, size = np.ones((2, len(self.entries)), np.int64)
        expanded, heads = np.zeros(len(self.entries), bool), starts_of(sizes)
        depth[heads], size[heads], expanded[heads[: len(causes)]] = (
            0,
            sizes,
            [each.cause in unfolded for each in causes],
        )
        self.set_entries(depth, size, expanded)

    def text(self, entry: int, column: int) -> str:
        each = self.entries[entry]
        if isinstance(each, RootCause):
            return (each.cause, each.percent, f"{each.pixels:,}", each.problem)[column]
        if isinstance(each, Finding):
            names = ", ".join(map(each.queue.paths.label, each.nodes))
            return (names, "", f"{each.pixels:,}", f"{each.cause}: {each.wording.message}")[column]
        return (each.kind, "", "advice", each.message)[column]

    def tooltip(self, entry: int) -> str:
        return tip(self.entries[entry].message, self.entries[entry].fix)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        each = self.entries[entry]
        if column == 1 and isinstance(each, RootCause):
            width = round(rect.width() * each.share)
            painter.fillRect(rect.right() + 1 - width, rect.bottom() - 2, width, 2, QColor(theme().wrong))
        if column or isinstance(each, Finding):
            return rect
        look = ("lightbulb-outline", theme().muted) if isinstance(each, Advice) else ("alert-circle", theme().wrong)
        paint_icon(painter, rect.left(), rect, *look)
        return rect.adjusted(21, 0, 0, 0)


class SweepStrip(QWidget):
    """Shows a bar for each swept view, as tall as its visible error. A click goes to that view."""

    def __init__(self, context: DocumentContext, diagnosis: Diagnosis) -> None:
        super().__init__()
        self._context, self._diagnosis, self._at = context, diagnosis, -1
        self.setAccessibleName("Error of each swept view")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setFixedHeight(28)
        self.setMinimumWidth(200)
        self.setMaximumWidth(420)
        context.camera.changed.connect(self.update)

    def bar(self, at: int) -> QRectF:
        width = self.width() / max(self._diagnosis.planned, 1)
        return QRectF(at * width, 0, width - 1, self.height())

    def _sample_at(self, point: QPointF) -> int:
        return next(
            (at for at in range(len(self._diagnosis.samples)) if self.bar(at).adjusted(0, 0, 1, 0).contains(point)), -1
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        samples = self._diagnosis.samples
        top = max((sample.error for sample in samples), default=0) or 1
        with QPainter(self) as painter:
            for at in range(self._diagnosis.planned):
                bar = self.bar(at)
                here = at < len(samples) and samples[at].view.eye == self._context.camera.view.eye
                painter.fillRect(bar, QColor(theme().selection if here else theme().base))
                if at < len(samples):
                    bar.setTop(bar.bottom() - 2 - (bar.height() - 2) * samples[at].error / top)
                    painter.fillRect(
                        bar, QColor(theme().accent if here else theme().wrong if samples[at].share else theme().right)
                    )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (at := self._sample_at(event.position())) >= 0:
            sample = self._diagnosis.samples[at]
            QToolTip.showText(
                event.globalPosition().toPoint(), tip(f"{sample.name}: {share(sample.share)} wrong"), self
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._go_to(self._sample_at(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := horizontal_step(event):
            self._go_to(self._at + step)
        else:
            event.ignore()

    def _go_to(self, at: int) -> None:
        if 0 <= at < len(self._diagnosis.samples):
            self._at = at
            self._diagnosis.go_to(self._diagnosis.samples[at])


class FindingsList(QWidget):
    """The list beside the chosen entry's crops, words and offers. `limits` says what the verdict leaves out."""

    SHARES = 345, 291, 364  # Of the width, for the list, the crops and the words.

    def __init__(self) -> None:
        super().__init__()
        self.model = FindingsModel()
        self.view = TreeTableView(self.model, "Findings", is_tree=True)
        self.view.set_widths(22, 5, 7)
        self.crops, self.message, self.fix = Gallery(3), label(wrap=True), label(role="strong", wrap=True)
        self.crops.setMinimumSize(250, 90)
        self.limits, self.offers = label(role="hint", wrap=True), rich_label()
        words = QScrollArea()
        words.setAccessibleName("The finding and its fixes")
        words.setWidgetResizable(True)
        words.setMinimumWidth(240)
        words.setWidget(widget_with(column(self.message, self.fix, self.offers, None, margin=2)))
        details = row(self.crops, words, margin=2)
        details.setStretch(0, self.SHARES[1])
        details.setStretch(1, self.SHARES[2])
        self.details = widget_with(details)
        self.setFocusProxy(self.view)

    def lay_out(self, top: QLayout) -> None:
        split = splitter(self.view, self.details, [10 * self.SHARES[0], 10 * sum(self.SHARES[1:])])
        self.setLayout(column(top, self.limits, split, margin=4, grow=split))

    def next_to(self, chosen: Entry | None, by: int) -> Entry | None:
        """Goes through the rows that are not folded away."""
        entries = [self.model.entries[at] for at in self.model.rows.tolist()]
        return entries[(entries.index(chosen) + by) % len(entries) if chosen in entries else 0] if entries else None

    def show_chosen(self, chosen: Entry | None) -> None:
        entries = self.model.entries
        self.view.show_selected(np.array([entries.index(chosen)] if chosen in entries else [], np.int64), True)
        self.details.setVisible(chosen is not None)
        self.view.setColumnHidden(3, chosen is not None)  # The details say it in full.
        if chosen is not None:
            self.message.setText(chosen.message)
            self.fix.setText(chosen.fix)

    def show_crops(self, crops: tuple[Array, Array, Array]) -> None:
        self.show_pictures(list(zip(("As drawn", "Exact", "Where"), crops, strict=True)))

    def show_pictures(self, pictures: list[tuple[str, Array]]) -> None:
        self.crops.setVisible(bool(pictures))
        self.crops.show_images(pictures)


class FindingsPanel(FindingsList):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, diagnosis = workspace.context, workspace.diagnosis
        self._background, self._choice = workspace.background, workspace.engine_choice
        self._context, self._diagnosis, self.fixes = context, diagnosis, list[Fix]()
        self.sweep_button = IconButton("radar", "Find the worst view", self.toggle_sweep, show_text=True)
        self.strip, self.sweep_note = SweepStrip(context, diagnosis), label(role="hint", wrap=True)
        self.sweep_note.setToolTip(tip(WRONG_PIXEL_TIP))
        self.fix_all = IconButton("auto-fix", "Fix all…", lambda: self.try_fix(None), show_text=True)
        self.lay_out(row(self.sweep_button, self.fix_all, self.strip, self.sweep_note, grow=self.sweep_note))

        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(lambda entry: context.frame_selection())
        self.offers.linkActivated.connect(lambda at: self.try_fix(self.fixes[int(at)]))
        diagnosis.changed.connect(self._list)
        diagnosis.chosen_changed.connect(self._describe)
        diagnosis.swept.connect(self._show_sweep)
        self._choice.changed.connect(self._show_sweep)
        context.settled.connect(self._show_sweep)
        context.progressed.connect(self._show_sweep)
        self._list()

    def toggle_sweep(self) -> None:
        if self._diagnosis.sweeping:
            self._diagnosis.stop_sweep()
        else:
            self._diagnosis.start_sweep(self._choice.defaults.max_wrong)

    def try_fix(self, fix: Fix | None) -> None:
        """Opens the dialog that tries a fix, or with None searches for plans."""
        self._context.commit_typing.emit()
        FixDialog(self, self._context, self._background, fix).open()

    def try_first_fix(self) -> None:
        if fix := next((each for each in self.fixes if each.saved_in_file), None):
            self.try_fix(fix)

    def step(self, by: int) -> None:
        if entry := self.next_to(self._diagnosis.chosen, by):
            self._diagnosis.choose(entry)

    def _choose(self, entries: Array) -> None:
        self._diagnosis.choose(self.model.entries[int(entries[-1])] if len(entries) else None)

    def _list(self) -> None:
        report = self._diagnosis.report
        self.model.show(report.root_causes if report else [], self._diagnosis.other_advice)
        self._show_sweep()
        blockers = [f"Not judged: {in_short(report.not_judged)}."] if report and report.not_judged else []
        self.limits.setText("\n".join([*blockers, *(report.limits if report else []), *self._diagnosis.notes]))
        self.limits.setVisible(bool(self.limits.text()))
        self._describe()

    def _describe(self) -> None:
        chosen, report = self._diagnosis.chosen, self._diagnosis.report
        self.show_chosen(chosen)
        self.fixes = self._diagnosis.fixes()
        self._background.cancel("advice pictures")
        if chosen is None:
            return
        offers = (
            link(at, f"Try: {fix.title}") + (" (changes the look)" if fix.changes_look else "")
            if fix.saved_in_file
            else html.escape(f"{fix.title}. {fix.note}")
            for at, fix in enumerate(self.fixes)
        )
        self.offers.setText("<br>".join(offers))
        if isinstance(chosen, Advice):
            self.show_pictures([])
            self._background.compute("advice pictures", lambda checkpoint: chosen.pictures, self.show_pictures)
        elif report:
            self.show_crops(report.crops(chosen))

    def _show_sweep(self) -> None:
        diagnosis, samples = self._diagnosis, self._diagnosis.samples
        running, clean = self._context.running, "No pixel is wrong from this view. Another may be worse."
        if diagnosis.report and diagnosis.report.not_judged:
            clean = "This view could not be judged."
        self.view.empty_text = PLAYING if running else clean if diagnosis.report else "Checking this view…"
        self.view.viewport().update()
        self.sweep_button.setText("Stop" if diagnosis.sweeping else "Find the worst view")
        self.strip.setVisible(bool(diagnosis.planned))
        self.strip.update()
        if diagnosis.sweeping:
            note = f"View {len(samples)} of {diagnosis.planned}…"
        elif running:
            note = "These are from before it began to play." if self.model.entries else ""
        elif samples and diagnosis.sweep_is_outdated:
            note = "The scene or the engine has changed since this sweep."
        elif samples or (diagnosis.planned and diagnosis.sweep_blockers):
            note = self._sweep_result()
        else:
            note = f"These are for this view. {INTRODUCTION}"
        self.sweep_note.setText(note)

    def _sweep_result(self) -> str:
        diagnosis = self._diagnosis
        if diagnosis.sweep_blockers:
            return f"Not judged: {in_short(diagnosis.sweep_blockers)}."
        limit = self._choice.defaults.max_wrong
        sample, scope = worst(diagnosis.samples, limit), f" ({diagnosis.sweep_scope})" if diagnosis.sweep_scope else ""
        place = f", {sample.state.name}" if sample.share and sample.state.name else ""
        others = " The other scenes were not swept." if len(self._context.document.scenes) > 1 else ""
        result = f"Worst of {len(diagnosis.samples)} views{scope}: {share(sample.share)}{place}."
        if sample.share:
            result += f" That is {'within' if sample.share * 100 <= limit else 'over'} the limit of {limit:g}%."
        return f"{result} A sweep is only a sample.{others}"
