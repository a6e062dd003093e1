"""A picture of the selected subtree on its own, which can be turned, and a check of whether it is wrong on its own."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.measuring import compare
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import ensure_started
from okeditor.core.data.arrays import Array, vec3
from okeditor.core.engines.building import build_preview, framed_preview
from okeditor.core.frame.navigation import turned
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.pictures import preview_image
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import ARROWS, timer, tip, to_qimage

SMOOTH_UP_TO_DRAWS = 3000


def samples_for(draws: DrawList) -> int:
    return 4 if len(draws) <= SMOOTH_UP_TO_DRAWS else 1


class Preview(QWidget):
    """`wrong_alone` counts the subtree's wrong pixels without the scene, from this side and from the viewport's.

    `outline` has the shape (2n, 3): the ends of n lines that stand for an object that draws nothing, such as a light.
    """

    judged = Signal()

    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__()
        self._context, self._background = context, background
        self.draws: DrawList | None = None
        self.image: QImage | None = None
        self.outline: Array = np.empty((0, 3))
        self.wrong_alone: tuple[int, int] | None = None
        self._direction: Array = np.divide(THREE_QUARTERS, np.linalg.norm(THREE_QUARTERS))
        self._last = QPointF()
        self._rested = timer(self, 250, self.judge)
        self.setAccessibleName("Preview of the selected subtree")
        self.setToolTip(tip("The subtree's own draw(). Drag, or use the arrow keys, to turn it."))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setFixedHeight(170)

    def show_draws(self, draws: DrawList | None, same_object: bool) -> None:
        self.draws = draws
        if not same_object or not draws:
            self.image = self.wrong_alone = None
            self._background.cancel("preview")
            self._background.cancel("verdict")
        self._request()
        self.update()

    def _picture(self) -> View:
        ratio = self.devicePixelRatioF()
        return View(
            size=(max(round(self.width() * ratio), 1), round(self.height() * ratio)),
            background=theme().studio,
            engine=self._context.camera.view.engine,
        )

    def _request(self) -> None:
        if draws := self.draws:
            picture, direction = self._picture(), vec3(self._direction)
            self._background.render(
                "preview",
                Priority.NOW,
                lambda backend, _: preview_image(
                    backend, framed_preview(draws.queue, picture, direction), samples_for(draws)
                ),
                self._take,
                finish_older=True,
            )
            ensure_started(self._rested)

    def _take(self, pixels: Array) -> None:
        self.image = to_qimage(pixels, self.devicePixelRatioF())
        self.update()

    def judge(self) -> None:
        if not (draws := self.draws) or self._context.running:
            return
        picture, direction, view = self._picture(), vec3(self._direction), self._context.camera.frame_view

        def work(backend: GlBackend, checkpoint: Checkpoint) -> tuple[int, int]:
            if not draws.depth_sorted.any():
                return 0, 0
            sides = (
                framed_preview(draws.queue, replace(picture, background=view.background), direction),
                build_preview(draws.queue, view),
            )
            here, there = (compare(backend, side, checkpoint).wrong_pixels for side in sides)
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

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*theme().studio))
            if self.image:
                painter.drawImage(int(self.width() - self.image.deviceIndependentSize().width()) // 2, 0, self.image)
            elif not self.draws and len(self.outline):
                view = self._picture().framing(self.outline, vec3(self._direction), margin=1.3)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QColor(theme().text))
                ends = view.project(self.outline)[:, :2].reshape(-1, 4) / self.devicePixelRatioF()
                painter.drawLines([QLineF(*each) for each in ends.tolist()])
            elif not self.draws:
                painter.setPen(QColor(theme().text))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "This subtree draws nothing.")
