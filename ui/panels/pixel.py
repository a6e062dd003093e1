"""The history of one pixel."""

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QSpinBox, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted
from okeditor.core.diagnose.pixel_history import Fragment, PixelHistory, pixel_history
from okeditor.core.diagnose.wording import ordinal
from okeditor.ui.state.background import Urgency
from okeditor.ui.state.session import Session
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_pass, paint_swatch
from okeditor.ui.widgets.basic import column, label, on_screen, row, tip
from okeditor.ui.widgets.outline import OutlineModel, OutlineView

OBJECT, SOURCE, AFTER, SHOULD = 1, 3, 5, 7


def _rgb(color: tuple[int, ...]) -> str:
    return ", ".join(map(str, color))


class HistoryModel(OutlineModel):
    HEADERS = ("Draw", "Object", "Depth", "Source", "Alpha", "After", "Came", "Should", "Result")
    RIGHT_ALIGNED = (0, 2, 4)

    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[Fragment] = []

    def text(self, entry: int, column: int) -> str:
        f = self.fragments[entry]
        came, should = (ordinal(place) if place else "-" for place in (f.drawn, f.exact))
        return (
            f"{f.draw:,}", f"{f.path.rpartition('/')[2]}  #{f.range}", f"{f.depth:.6g}", _rgb(f.color),
            f"{f.alpha:.2f}", _rgb(f.after), came, should + "  ≠" * (f.drawn != f.exact), f.outcome,
        )[column]  # fmt: skip

    def tooltip(self, entry: int) -> str:
        f = self.fragments[entry]
        return tip(f"{f.path}, range {f.range}", f"In the {f.render_pass} pass: {f.outcome}")

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        fragment = self.fragments[entry]
        if column == SHOULD and fragment.drawn != fragment.exact:
            painter.setPen(QColor(theme().wrong))
        elif fragment.drawn is None:
            painter.setPen(QColor(theme().muted))
        if column == OBJECT:
            paint_pass(painter, rect.left(), rect, PASSES.index(fragment.render_pass))
            return rect.adjusted(20, 0, 0, 0)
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
        self.view.set_widths(4, 21, 8, 14, 5, 14, 5, 6)
        self.verdict = label(wrap=True)
        self._boxes = [QSpinBox(), QSpinBox()]
        for box, name in zip(self._boxes, "XY", strict=True):
            box.setAccessibleName(f"Pixel {name}")
            box.setRange(0, 9999)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda: self.inspect(*(each.value() for each in self._boxes)))
        top = row(label("X"), self._boxes[0], label("Y"), self._boxes[1], self.verdict, grow=self.verdict)
        self.setLayout(column(top, self.view, margin=4))
        self.setFocusProxy(self.view)
        self.view.chosen.connect(self._choose)
        session.settled.connect(self.refresh)
        session.scene_changed.connect(self._forget)
        session.display_changed.connect(lambda: self._show(self.history))
        self._forget()

    def inspect(self, x: int, y: int) -> None:
        self.pixel = x, y
        for box, value in zip(self._boxes, self.pixel, strict=True):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
        self.refresh()
        self.moved.emit()

    def _forget(self) -> None:
        self._session.background.cancel("pixel")
        self.pixel = None
        self._show(None)

    def refresh(self) -> None:
        if self.pixel is None or not on_screen(self):
            return
        draws, (x, y), (width, height) = (
            self._session.frame,
            self.pixel,
            (self._session.frozen or self._session.view).size,
        )
        if x >= width or y >= height:
            return self._forget()
        self._session.background.paint(
            "pixel", Urgency.NOW, lambda painter, check: pixel_history(painter, draws, x, y, check), self._show
        )

    def _show(self, history: PixelHistory | None) -> None:
        self.history, self.model.fragments = history, history.fragments if history else []
        how = "Type a pixel of the frozen frame above" if self._session.frozen else "Click a pixel in the viewport"
        self.view.empty_text = "Nothing is drawn here." if history else f"{how} to see every fragment that reached it."
        self.model.set_flat(len(self.model.fragments))
        verdict = ""
        if history:
            verdict = (
                f"Wrong: it is {_rgb(history.color)}, and should be {_rgb(history.exact)}."
                if history.wrong
                else f"Right: {_rgb(history.color)}."
            )
            more = "" if history.complete else ", and more than can be listed"
            verdict = f"  {verdict}  {counted(len(history.fragments), 'fragment')}{more}."
        self.verdict.setText(verdict)

    def _choose(self, entries: Array) -> None:
        self.view.show_selected(entries, False)
        self._session.select([self.model.fragments[entry].node for entry in entries.tolist()])
