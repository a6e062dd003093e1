"""The history of one pixel."""

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QColor, QPainter, QShowEvent
from PySide6.QtWidgets import QSpinBox, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.history import Fragment, PixelHistory, pixel_history
from okeditor.core.diagnose.wording import ordinal
from okeditor.ui.background import Urgency
from okeditor.ui.badges import paint_swatch
from okeditor.ui.outline import OutlineModel, OutlineView
from okeditor.ui.session import Session
from okeditor.ui.theme import theme
from okeditor.ui.widgets import column, label, row, tip

SOURCE, AFTER, SHOULD = 4, 6, 8


def _rgb(color: tuple[int, ...]) -> str:
    return ", ".join(map(str, color))


class HistoryModel(OutlineModel):
    HEADERS = ("Draw", "Object", "Pass", "Depth", "Source", "Alpha", "After", "Came", "Should come", "Result")
    RIGHT_ALIGNED = (0, 3, 5)

    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[Fragment] = []

    def text(self, entry: int, column: int) -> str:
        f = self.fragments[entry]
        came, should = (ordinal(place) if place else "-" for place in (f.drawn, f.exact))
        return (
            f"{f.draw:,}", f"{f.path.rpartition('/')[2]}  (range {f.range})", f.render_pass, f"{f.depth:.6g}", _rgb(f.color),
            f"{f.alpha:.2f}", _rgb(f.after), came, should + "  ≠" * (f.drawn != f.exact), f.outcome,
        )[column]  # fmt: skip

    def tooltip(self, entry: int) -> str:
        return tip(self.fragments[entry].path, self.fragments[entry].outcome)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        fragment = self.fragments[entry]
        if column == SHOULD and fragment.drawn != fragment.exact:
            painter.setPen(QColor(theme().wrong))
        elif fragment.drawn is None:
            painter.setPen(QColor(theme().muted))
        if column in (SOURCE, AFTER):
            return paint_swatch(painter, rect, fragment.color if column == SOURCE else fragment.after)
        return rect


class PixelPanel(QWidget):
    """`pixel` is in the frame's own pixels, from the top left."""

    moved = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.pixel: tuple[int, int] | None = None
        self.history: PixelHistory | None = None
        self.model = HistoryModel()
        self.view = OutlineView(self.model, "Pixel history", folds=False, many=False)
        self.view.set_widths(5, 28, 8, 9, 16, 6, 16, 6, 12)
        self.verdict = label(wrap=True)
        self._boxes = [QSpinBox(), QSpinBox()]
        for box, name in zip(self._boxes, "XY", strict=True):
            box.setAccessibleName(f"Pixel {name}")
            box.setRange(0, 9999)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda: self.inspect(*(each.value() for each in self._boxes)))
        top = row(label("X"), self._boxes[0], label("Y"), self._boxes[1], self.verdict, grow=self.verdict)
        self.setLayout(column(top, self.view, margin=4))
        self.setFocusProxy(self._boxes[0])
        self.view.chosen.connect(self._choose)
        session.settled.connect(self._request)
        session.scene_changed.connect(self._forget)
        self._forget()

    def inspect(self, x: int, y: int) -> None:
        self.pixel = x, y
        for box, value in zip(self._boxes, self.pixel, strict=True):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
        self._request()
        self.moved.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self._request()

    def _forget(self) -> None:
        self._session.background.cancel("pixel")
        self.pixel = None
        self._show(None)

    def _request(self) -> None:
        if self.pixel is None or not self.isVisible():
            return
        draws, (x, y), (width, height) = self._session.frame, self.pixel, (self._session.frozen or self._session.view).size
        if x >= width or y >= height:
            return self._forget()
        self._session.background.paint("pixel", Urgency.NOW, lambda painter, check: pixel_history(painter, draws, x, y, check), self._show)

    def _show(self, history: PixelHistory | None) -> None:
        self.history, self.model.fragments = history, history.fragments if history else []
        self.view.empty_text = "Nothing is drawn here." if history else "Click a pixel in the viewport to see every fragment that reached it."
        self.model.set_flat(len(self.model.fragments))
        verdict = ""
        if history:
            verdict = f"Wrong: it is {_rgb(history.color)}, and should be {_rgb(history.exact)}." if history.wrong else f"Right: {_rgb(history.color)}."
            verdict = f"  {verdict}  {counted(len(history.fragments), 'fragment')}{'.' if history.complete else ', and more than can be listed.'}"
        self.verdict.setText(verdict)

    def _choose(self, entries: Array) -> None:
        self.view.show_selected(entries, False)
        self._session.select([self.model.fragments[entry].node for entry in entries.tolist()])
