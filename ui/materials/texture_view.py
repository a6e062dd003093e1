"""A picture of a texture that can be zoomed and panned, with UV edges over it."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.texture_views import drawn_edges
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.ui.state.background import Background
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import ARROWS, to_qimage

MARGIN, SQUARE, PAN_PIXELS, ZOOM_STEP = 12, 8, 40, 1.25
LEAST_ZOOM, LARGEST_TEXEL = 0.1, 128
UV_COLOR, UV_SHADOW = (255, 200, 50, 255), (0, 0, 0, 110)


class _Overlay(NamedTuple):
    """Edges as they were drawn for one view. Until they are drawn again, the picture is stretched to the next."""

    picture: QImage
    covers: QRectF  # In UVs.


class TextureView(QWidget):
    """`pointed` gives the UV under the cursor, or None."""

    pointed = Signal(object)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self.picture: QImage | None = None
        self.overlay: _Overlay | None = None
        self.edges: Array | None = None
        self._size = QSizeF(1, 1)  # Of level 0, so that every level takes the same room.
        self._zoom, self._center = 1.0, QPointF(0.5, 0.5)  # A zoom of 1 fits the widget. The centre is a UV.
        self._grabbed: QPointF | None = None
        greys = np.array([[150, 150, 150, 255], [110, 110, 110, 255]], np.uint8)
        self._chequer = QBrush(to_qimage(greys[(np.indices((2 * SQUARE, 2 * SQUARE)) // SQUARE).sum(0) % 2]))
        self.setAccessibleName("Texture")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(200, 200)

    def show_picture(self, picture: QImage | None, size: tuple[int, int]) -> None:
        self.picture = picture
        if QSizeF(*size) != self._size:
            self._size = QSizeF(*size)
            self._moved()
        self.update()

    def show_edges(self, edges: Array | None) -> None:
        self._background.cancel("uv overlay")
        self.edges, self.overlay = edges, None
        self._moved()

    # Where the picture is

    @property
    def _fitted(self) -> QSizeF:
        room = QSizeF(self.width() - 2 * MARGIN, self.height() - 2 * MARGIN)
        return self._size.scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

    @property
    def place(self) -> QRectF:
        """The rectangle of the widget that the UVs from 0 to 1 take."""
        size = self._fitted * self._zoom
        corner = QPointF(self._center.x() * size.width(), self._center.y() * size.height())
        return QRectF(QRectF(self.rect()).center() - corner, size)

    def uv_at(self, point: QPointF) -> QPointF:
        place = self.place
        return QPointF((point.x() - place.x()) / place.width(), (point.y() - place.y()) / place.height())

    def fit(self) -> None:
        self._zoom, self._center = 1.0, QPointF(0.5, 0.5)
        self._moved()

    def _zoom_by(self, factor: float, around: QPointF) -> None:
        held, most = self.uv_at(around), max(LARGEST_TEXEL * self._size.width() / self._fitted.width(), 1)
        self._zoom = min(max(self._zoom * factor, LEAST_ZOOM), most)
        self._put(held, around)

    def _put(self, uv: QPointF, point: QPointF) -> None:
        self._center += uv - self.uv_at(point)
        self._moved()

    def _moved(self) -> None:
        self.update()
        if (edges := self.edges) is None:
            return
        ratio, place = self.devicePixelRatioF(), self.place
        size = round(self.width() * ratio), round(self.height() * ratio)
        covers = QRectF(self.uv_at(QPointF(0, 0)), self.uv_at(QPointF(self.width(), self.height())))
        scale, offset = np.array([place.width(), place.height()]) * ratio, np.array([place.x(), place.y()]) * ratio

        def work(checkpoint: Checkpoint) -> _Overlay:
            mask = drawn_edges(edges * scale + offset, size, checkpoint)
            # A shadow keeps the lines apart from a texture of their own colour.
            pixels = np.zeros((*mask.shape, 4), np.uint8)
            pixels[1:, 1:][mask[:-1, :-1]] = UV_SHADOW
            pixels[mask] = UV_COLOR
            return _Overlay(to_qimage(pixels), covers)

        self._background.compute_in_turn("uv overlay", work, self._show_overlay)

    def _show_overlay(self, overlay: _Overlay) -> None:
        self.overlay = overlay
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        place = self.place
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().base))
            painter.fillRect(place.intersected(QRectF(self.rect())), self._chequer)
            if self.picture is not None:
                is_reduced = place.width() * self.devicePixelRatioF() < self.picture.width()
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_reduced)
                painter.drawImage(place, self.picture)
            if self.overlay:
                covers = self.overlay.covers
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
                painter.translate(place.topLeft())
                painter.scale(place.width(), place.height())
                painter.drawImage(covers, self.overlay.picture)

    # Mouse and keys

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._moved()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = self.uv_at(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is not None:
            self._put(self._grabbed, event.position())
        self.pointed.emit(self.uv_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grabbed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, middle = Qt.Key(event.key()), QRectF(self.rect()).center()
        if key in ARROWS:
            self._put(self.uv_at(middle + QPointF(*ARROWS[key]) * PAN_PIXELS), middle)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self._zoom_by(1 / ZOOM_STEP if key == Qt.Key.Key_Minus else ZOOM_STEP, middle)
        else:
            super().keyPressEvent(event)
