"""A bar of the frame's draws, coloured by pass, that scrubs through them."""

import math
from itertools import groupby
from typing import Any, Protocol

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.modes import pass_color
from okeditor.core.context.document_context import Display
from okeditor.core.context.events import Signal as CoreSignal
from okeditor.core.frame.frame import Frame
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import timer, tip

# However few its draws, a pass gets enough of the bar to be scrubbed.
LEAST_SHARE = 0.18
PLAY_STEPS = 120


class Scrubbed(Protocol):
    """A scene's context or a capture's. The latter has no frame until it has a capture."""

    display: Display
    display_changed: CoreSignal[()]
    scene_changed: CoreSignal[()]

    @property
    def frame(self) -> Frame | None: ...
    def set_display(self, **changes: Any) -> None: ...


class Timeline(QWidget):
    playing_changed = Signal()

    def __init__(self, context: Scrubbed) -> None:
        super().__init__()
        self._context = context
        self._player = timer(self, 70, self._advance, repeat=True)
        self.setAccessibleName("Timeline of draws")
        self.setToolTip(
            tip("Drag to see the frame draw by draw.", "Left and Right step; End or Esc shows the whole frame.")
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(160, 26)
        context.display_changed.connect(self.update)
        context.scene_changed.connect(self.stop)

    @property
    def playing(self) -> bool:
        return self._player.isActive()

    @property
    def _count(self) -> int:
        return len(self._context.frame or ())

    def go_to(self, draw: int) -> None:
        count = self._count
        self._context.set_display(until=min(max(draw, 0), count - 1) if count else None)

    def step(self, by: int) -> None:
        until, count = self._context.display.until, self._count
        self.go_to(min(until, count - 1) + by if until is not None else 0 if by > 0 else count - 1)

    def stop(self) -> None:
        self._player.stop()
        self._context.set_display(until=None)
        self.playing_changed.emit()

    def play(self, on: bool) -> None:
        (self._player.start if on else self._player.stop)()
        self.playing_changed.emit()

    def _advance(self) -> None:
        until, count = self._context.display.until, self._count
        if not count or (until is not None and until >= count - 1):
            self.stop()
        else:
            self.step(math.ceil(count / PLAY_STEPS))

    def _scale(self) -> tuple[list[str], list[int], list[float]]:
        """Returns the name of each stretch of the bar. Then it gives where each starts and the last one ends, both as
        draw indices and as x coordinates. Interpolating between those maps a draw to its place on the bar, and back.

        Neighbouring passes with one name, such as the steps of a bloom, are one stretch.
        """
        frame = self._context.frame
        passes = zip(frame.passes, frame.pass_counts.tolist(), strict=True) if frame else ()
        stretches = [(name, sum(count for _, count in own)) for name, own in groupby(passes, lambda each: each[0].name)]
        counts = np.array([count for _, count in stretches], np.int64)
        shares = np.maximum(counts / max(int(counts.sum()), 1), LEAST_SHARE)
        shares[counts == 0] = 0
        xs = np.cumulative_sum(shares / (shares.sum() or 1), include_initial=True) * self.width()
        return [name for name, _ in stretches], np.cumulative_sum(counts, include_initial=True).tolist(), xs.tolist()

    def paintEvent(self, event: QPaintEvent) -> None:
        (names, draws, xs), until, height = self._scale(), self._context.display.until, self.height() - 4
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 2, self.width(), height), QColor(theme().line))
            head = self.width() if until is None else float(np.interp(until + 1, draws, xs))
            # A captured frame can have more passes than the bar has pixels. Those within one pixel are left out.
            for at in np.flatnonzero(np.diff(np.floor(xs))).tolist():
                name = names[at]
                box, color = QRectF(xs[at], 2, max(xs[at + 1] - xs[at], 1), height), QColor(*pass_color(name))
                painter.fillRect(box, color.lighter(135) if head < box.right() else color)
                painter.fillRect(box.intersected(QRectF(0, 0, head, self.height())), color)
                count, metrics = f" {draws[at + 1] - draws[at]:,}", self.fontMetrics()
                if (room := int(box.width()) - metrics.horizontalAdvance(count) - 4) >= 0:
                    painter.setPen(QColor("#10131a"))
                    text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, room).lstrip("…") + count
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            if until is not None:
                painter.fillRect(QRectF(min(head, self.width() - 2) - 2, 0, 4, self.height()), QColor(theme().text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.play(False)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        _, draws, xs = self._scale()
        self.go_to(int(np.interp(event.position().x(), xs, draws)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_PageUp: -10, Qt.Key.Key_PageDown: 10}
        key = Qt.Key(event.key())
        if key in steps:
            self.step(steps[key])
        elif key == Qt.Key.Key_Home:
            self.go_to(0)
        elif key in (Qt.Key.Key_End, Qt.Key.Key_Escape):
            self.stop()
        else:
            event.ignore()
