"""A picture of the selected subtree on its own, which can be turned, and a check of whether it is wrong on its own."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from okeditor.core.analysis.measuring import compare, could_be_wrong
from okeditor.core.analysis.previews import Compared, drawn_and_exact, filling_preview, pass_alone, smooth_image
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import ensure_started
from okeditor.core.data.arrays import Array, vec3
from okeditor.core.data.text import pass_title
from okeditor.core.engines.building import build_preview, list_unsorted
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.navigation import turned
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.previews.tiles import paint_caption
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import ARROWS, IconButton, set_items, timer, tip, to_qimage

HEIGHT, GAP = 140, 2


class Preview(QWidget):
    """`wrong_alone` counts the subtree's wrong pixels without the scene, from this side and from the viewport's.

    `outline` has the shape (2n, 3): the ends of n lines that stand for an object that draws nothing, such as a light.
    `pass_box` and `compare_button` are for the owner to place. While the button is down, `exact` is beside `image`.
    """

    judged = Signal()

    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__()
        self._context, self._background = context, background
        self.draws: DrawList | None = None
        self.image: QImage | None = None
        self.exact: QImage | None = None
        self.wrong_beside: int | None = None  # The pixels in which those two differ, if they could be judged.
        self.solo: str | None = None  # The name of the only pass that is shown.
        self.outline: Array = np.empty((0, 3))
        self.wrong_alone: tuple[int, int] | None = None
        self._direction: Array = np.divide(THREE_QUARTERS, np.linalg.norm(THREE_QUARTERS))
        self._last = QPointF()
        self._rested = timer(self, 250, self.judge)
        self.setAccessibleName("Preview of the selected subtree")
        self.setToolTip(tip("The subtree's own draw(). Drag, or use the arrow keys, to turn it."))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setFixedHeight(HEIGHT)
        self._passes: list[str] = []  # Those that the box lists, and those in which the subtree draws.
        self._drawn_passes: list[str] = []
        self.pass_box = QComboBox()
        self.pass_box.setAccessibleName("Pass to preview")
        self.pass_box.setToolTip(tip("Shows one of the engine's passes alone."))
        self.pass_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.pass_box.setMinimumContentsLength(10)
        self.pass_box.activated.connect(self._choose_pass)
        self.compare_button = IconButton("compare", "Show it as drawn beside exact", self._request)
        self.compare_button.setCheckable(True)
        self._list_passes()

    def show_draws(self, draws: DrawList | None, same_object: bool) -> None:
        self.draws = draws
        if not same_object or not draws:
            self.image = self.exact = self.wrong_alone = None
            self._background.cancel("preview")
            self._background.cancel("verdict")
        self._list_passes()
        self._request()
        self.update()

    def _list_passes(self) -> None:
        """Offers the passes in which the subtree draws. The chosen one stays, to look at one object after another."""
        engine = engine_named(self._context.camera.view.engine)
        counts = list_unsorted(self.draws.queue, engine.name).pass_counts if self.draws else [0] * len(engine.passes)
        self._drawn_passes = [each.name for each, count in zip(engine.passes, counts, strict=True) if count]
        self._passes = [each.name for each in engine.passes if each.name in (*self._drawn_passes, self.solo)]
        if self.solo not in self._passes:
            self.solo = None
        titles = ["All passes", *(name.capitalize() for name in self._passes)]
        set_items(self.pass_box, titles, [None, *self._passes].index(self.solo))

    def _choose_pass(self, index: int) -> None:
        self.solo = [None, *self._passes][index]
        self._request()
        self.update()

    def _picture(self, halved: bool = False) -> View:
        ratio, width = self.devicePixelRatioF(), (self.width() - GAP) // 2 if halved else self.width()
        return View(
            size=(max(round(width * ratio), 1), round(self.height() * ratio)),
            background=theme().studio,
            engine=self._context.camera.view.engine,
        )

    def _request(self) -> None:
        if not (draws := self.draws):
            return
        ensure_started(self._rested)
        if self.isHidden():
            return
        compares, solo = self.compare_button.isChecked(), self.solo
        picture, direction = self._picture(compares), vec3(self._direction)

        def work(backend: GlBackend, checkpoint: Checkpoint) -> Array | Compared:
            frame = pass_alone(filling_preview(backend, draws.queue, picture, direction), solo)
            checkpoint()
            return drawn_and_exact(backend, frame, checkpoint) if compares else smooth_image(backend, frame)

        self._background.render("preview", Priority.NOW, work, self._take, finish_older=True)

    def _take(self, result: Array | Compared) -> None:
        ratio = self.devicePixelRatioF()
        if isinstance(result, Compared):
            self.image, self.exact = to_qimage(result.drawn, ratio), to_qimage(result.exact, ratio)
            self.wrong_beside = result.wrong_pixels
        else:
            self.image, self.exact = to_qimage(result, ratio), None
        self.update()

    def judge(self) -> None:
        if not (draws := self.draws) or self._context.running:
            return
        picture, view = self._picture(self.compare_button.isChecked()), self._context.camera.frame_view
        picture, direction = replace(picture, background=view.background), vec3(self._direction)

        def work(backend: GlBackend, checkpoint: Checkpoint) -> tuple[int, int]:
            sides = filling_preview(backend, draws.queue, picture, direction), build_preview(draws.queue, view)
            here, there = (
                compare(backend, side, checkpoint, explained=0).wrong_pixels if could_be_wrong(side, checkpoint) else 0
                for side in sides
            )
            return here, there

        def done(counts: tuple[int, int]) -> None:
            self.wrong_alone = counts
            self.judged.emit()

        self._background.render("verdict", Priority.IDLE, work, done)

    def _turn(self, dx: float, dy: float) -> None:
        self._direction = turned(self._direction, np.array([0, 0, -1]), -dx * 0.012, dy * 0.012)
        self.update()
        self._request()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._last = event.position() - self._last, event.position()
        self._turn(moved.x(), moved.y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := ARROWS.get(Qt.Key(event.key())):
            self._turn(*np.multiply(step, 20))
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._request()

    def showEvent(self, event: QShowEvent) -> None:
        self._request()

    def _paint_pair(self, painter: QPainter, drawn: QImage, exact: QImage) -> None:
        half, wrong = (self.width() - GAP) // 2, self.wrong_beside
        painter.drawImage(0, 0, drawn)
        painter.drawImage(half + GAP, 0, exact)
        painter.fillRect(half, 0, GAP, self.height(), QColor(theme().window))
        verdict = "not judged" if wrong is None else f"{wrong:,} wrong" if wrong else "right"
        paint_caption(painter, QRect(0, 0, half, self.height()), f"As drawn: {verdict}", is_alarm=bool(wrong))
        paint_caption(painter, QRect(half + GAP, 0, half, self.height()), "Exact")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*theme().studio))
            painter.setPen(QColor(theme().text))
            if self.draws and self.solo not in (None, *self._drawn_passes):
                nothing = f"It draws nothing in the {pass_title(str(self.solo))}."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, nothing)
            elif self.image and self.exact:
                self._paint_pair(painter, self.image, self.exact)
            elif self.image:
                painter.drawImage(int(self.width() - self.image.deviceIndependentSize().width()) // 2, 0, self.image)
            elif not self.draws and len(self.outline):
                view = self._picture().framing(self.outline, vec3(self._direction), margin=1.3)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                ends = view.project(self.outline)[:, :2].reshape(-1, 4) / self.devicePixelRatioF()
                painter.drawLines([QLineF(*each) for each in ends.tolist()])
            elif not self.draws:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "This subtree draws nothing.")
