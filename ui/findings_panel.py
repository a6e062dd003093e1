"""What is wrong with this view, why, and what would mend it; and the search for the worst view."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollArea, QSplitter, QToolTip, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.report import Report
from okeditor.core.diagnose.sweep import worst
from okeditor.core.diagnose.wording import share
from okeditor.ui.badges import paint_icon
from okeditor.ui.diagnosis import Diagnosis
from okeditor.ui.outline import OutlineModel, OutlineView
from okeditor.ui.session import Session
from okeditor.ui.theme import theme
from okeditor.ui.widgets import IconButton, column, holding, label, row, tip, to_qimage

INTRODUCTION = (
    "A pixel is wrong when it differs from the exact frame, in which see-through layers are sorted far to near for "
    "every pixel. Select a finding to see its pixels, its cause and the fix."
)


class FindingsModel(OutlineModel):
    HEADERS = ("Cause", "Pixels", "What happens")
    RIGHT_ALIGNED = (1,)

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Finding | Advice] = []

    def text(self, entry: int, column: int) -> str:
        each = self.entries[entry]
        if column == 2:
            return each.message
        return (each.cause, f"{each.pixels:,}")[column] if isinstance(each, Finding) else (each.kind, "advice")[column]

    def tooltip(self, entry: int) -> str:
        return tip(self.entries[entry].message, self.entries[entry].fix)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if column:
            return rect
        found = isinstance(self.entries[entry], Finding)
        paint_icon(
            painter,
            rect.left(),
            rect,
            *(("alert-circle", theme().wrong) if found else ("lightbulb-outline", theme().muted)),
        )
        return rect.adjusted(21, 0, 0, 0)


class Crops(QWidget):
    """The frame beside the exact frame, around a finding."""

    def __init__(self) -> None:
        super().__init__()
        self.images: list[QImage] = []
        self.setAccessibleName("The frame beside the exact frame")
        self.setMinimumSize(240, 90)
        self.setMaximumWidth(420)

    def show_around(self, report: Report, finding: Finding) -> None:
        height, width = report.wrong.shape
        y, x = np.divmod(finding.where, width)
        side = min(max(int(max(np.ptp(x), np.ptp(y)) * 1.35), 40), width, height)
        left, top = (
            int(np.clip((at.min() + at.max() - side) // 2, 0, size - side)) for at, size in ((x, width), (y, height))
        )
        self.images = [to_qimage(image[top : top + side, left : left + side]) for image in (report.frame, report.exact)]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height() + 2
        side = min((self.width() - 6) // 2, self.height() - line)
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().muted))
            for at, (image, title) in enumerate(zip(self.images, ("As drawn", "Exact"), strict=False)):
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, image.width() > side)
                painter.drawImage(QRect(at * (side + 6), line, side, side), image)
                painter.drawText(QRect(at * (side + 6), 0, side, line), Qt.AlignmentFlag.AlignLeft, title)


class SweepStrip(QWidget):
    """A bar for each swept view, as tall as its error. A click goes there."""

    def __init__(self, session: Session, diagnosis: Diagnosis) -> None:
        super().__init__()
        self._session, self._diagnosis, self._at = session, diagnosis, -1
        self.setAccessibleName("Error of each swept view")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setFixedHeight(28)
        self.setMinimumWidth(200)
        self.setMaximumWidth(420)
        session.view_changed.connect(self.update)

    def bar(self, at: int) -> QRectF:
        width = self.width() / max(self._diagnosis.planned, 1)
        return QRectF(at * width, 0, width - 1, self.height())

    def _sample_at(self, point: QPointF) -> int:
        return next(
            (at for at in range(len(self._diagnosis.samples)) if self.bar(at).adjusted(0, 0, 1, 0).contains(point)), -1
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        samples = self._diagnosis.samples
        top = max((sample.share for sample in samples), default=0) or 1
        with QPainter(self) as painter:
            for at in range(self._diagnosis.planned):
                bar = self.bar(at)
                here = at < len(samples) and samples[at].view.eye == self._session.view.eye
                painter.fillRect(bar, QColor(theme().selection if here else theme().base))
                if at < len(samples):
                    bar.setTop(bar.bottom() - 2 - (bar.height() - 2) * samples[at].share / top)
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
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if step:
            self._go_to(self._at + step)
        else:
            event.ignore()

    def _go_to(self, at: int) -> None:
        if 0 <= at < len(self._diagnosis.samples):
            self._at = at
            self._session.set_view(self._diagnosis.samples[at].view)


class FindingsPanel(QWidget):
    def __init__(self, session: Session, diagnosis: Diagnosis) -> None:
        super().__init__()
        self._session, self._diagnosis = session, diagnosis
        self.model = FindingsModel()
        self.view = OutlineView(self.model, "Findings", folds=False, many=False)
        self.view.set_widths(17, 8)
        self.sweep_button = IconButton("radar", "Find the worst view", self.toggle_sweep, show_text=True)
        self.strip, self.sweep_note = SweepStrip(session, diagnosis), label(role="hint", wrap=True)
        self.crops, self.message, self.fix = Crops(), label(wrap=True), label(role="strong", wrap=True)
        self.limits = label(role="hint", wrap=True)
        words = QScrollArea()
        words.setWidgetResizable(True)
        words.setMinimumWidth(220)
        words.setWidget(holding(column(self.message, self.fix, self.limits, None, margin=2)))
        split = QSplitter()
        split.setChildrenCollapsible(False)
        split.addWidget(
            holding(column(row(self.sweep_button, self.strip, self.sweep_note, grow=self.sweep_note), self.view))
        )
        details = row(self.crops, words, margin=2)
        details.setStretch(0, 1)
        details.setStretch(1, 1)
        split.addWidget(holding(details))
        split.setSizes([5500, 4500])
        self.setLayout(column(split, margin=4))
        self.setFocusProxy(self.view)

        self.view.chosen.connect(self._choose)
        self.view.entered_entry.connect(lambda entry: session.frame_selection())
        diagnosis.changed.connect(self._list)
        diagnosis.chosen_changed.connect(self._describe)
        diagnosis.swept.connect(self._show_sweep)
        session.settled.connect(self._show_sweep)
        self._list()
        self._show_sweep()

    def toggle_sweep(self) -> None:
        (self._diagnosis.stop_sweep if self._diagnosis.sweeping else self._diagnosis.start_sweep)()

    def step(self, by: int) -> None:
        entries, chosen = self.model.entries, self._diagnosis.chosen
        if entries:
            self._diagnosis.choose(entries[(entries.index(chosen) + by) % len(entries) if chosen in entries else 0])

    def _choose(self, entries: Array) -> None:
        self._diagnosis.choose(self.model.entries[int(entries[0])] if len(entries) else None)

    def _list(self) -> None:
        report = self._diagnosis.report
        self.model.entries = [*(report.findings if report else []), *self._diagnosis.advice]
        self.view.empty_text = (
            "No pixel is wrong from this view. Another may be worse." if report else "Checking this view…"
        )
        self.model.set_flat(len(self.model.entries))
        self.limits.setText("\n".join([*(report.limits if report else []), *self._diagnosis.notes]))
        self._describe()

    def _describe(self) -> None:
        chosen, report, entries = self._diagnosis.chosen, self._diagnosis.report, self.model.entries
        self.view.show_selected(np.array([entries.index(chosen)] if chosen in entries else [], np.int64), True)
        self.message.setText(chosen.message if chosen else INTRODUCTION)
        self.fix.setText(chosen.fix if chosen else "")
        self.crops.setVisible(isinstance(chosen, Finding))
        if isinstance(chosen, Finding) and report:
            self.crops.show_around(report, chosen)

    def _show_sweep(self) -> None:
        diagnosis, samples = self._diagnosis, self._diagnosis.samples
        self.sweep_button.setText("Stop" if diagnosis.sweeping else "Find the worst view")
        self.strip.setVisible(bool(diagnosis.planned))
        self.strip.update()
        if diagnosis.sweeping:
            note = f"View {len(samples)} of {diagnosis.planned}…"
        elif samples and diagnosis.sweep_is_outdated:
            note = "The scene has changed since this sweep."
        elif samples:
            note = f"Worst of {len(samples)} views: {share(worst(samples).share)}. A sweep is only a sample."
        else:
            note = "The findings below are for this view."
        self.sweep_note.setText(note)
