"""Shows a capture's picture, which can be zoomed and panned, with the legend, the wipe and the marks on it."""

import math

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.context.capture_context import CaptureContext
from okeditor.core.context.capture_picture import CapturePicture
from okeditor.core.data.arrays import Array
from okeditor.ui.theme import theme
from okeditor.ui.viewport.canvas import SELECTED
from okeditor.ui.viewport.hud_painting import Hatching, paint_legend, paint_ring, paint_tag, paint_wipe
from okeditor.ui.widgets.basic import ARROWS, column, to_qimage

# A scale is the number of logical pixels to one of the picture.
LARGEST_SCALE, ZOOM_STEP = 64.0, 1.25
KEY_PAN, DRAG_PIXELS, GRIP_PIXELS = 40, 4, 10


class CaptureViewport(QWidget):
    """`marks_pixel` says whether the inspected pixel gets a ring. `empty_text` stands in for a picture."""

    def __init__(self, context: CaptureContext, picture: CapturePicture, banners: QWidget) -> None:
        super().__init__()
        self._context, self._picture, self._banners = context, picture, banners
        self.marks_pixel, self.empty_text = False, ""
        # The scale, and the point in the middle. None fits the picture.
        self._zoom: tuple[float, QPointF] | None = None
        self._size = 0, 0
        self._images: list[tuple[Array, QImage]] = []
        self._marks: tuple[object, Array | None, QImage | None, Hatching | None] = (None, None, None, None)
        self._pressed: QPointF | None = None
        self._is_dragging = self._holds_wipe = False
        self.setAccessibleName("Viewport")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(240, 160)
        self.setMouseTracking(True)
        self.setLayout(column(banners, None))
        picture.changed.connect(self._follow_picture)
        for signal in (picture.pixel_changed, context.chosen_changed):
            signal.connect(self.update)

    def _follow_picture(self) -> None:
        """The zoom stays from capture to capture, so that the same spot can be compared."""
        image = self._picture.image
        if (size := (0, 0) if image is None else (image.shape[1], image.shape[0])) != self._size:
            self._size, self._zoom = size, None
        self.update()

    # Zoom and pan

    @property
    def _fitting_scale(self) -> float:
        return min(self.width() / max(self._size[0], 1), self.height() / max(self._size[1], 1), LARGEST_SCALE)

    @property
    def scale(self) -> float:
        return self._zoom[0] if self._zoom else self._fitting_scale

    @property
    def _middle(self) -> QPointF:
        return self._zoom[1] if self._zoom else QPointF(*self._size) * 0.5

    def to_widget(self, point: QPointF) -> QPointF:
        return (point - self._middle) * self.scale + QRectF(self.rect()).center()

    def to_picture(self, point: QPointF) -> QPointF:
        return (point - QRectF(self.rect()).center()) * (1 / self.scale) + self._middle

    def _look(self, scale: float, middle: QPointF) -> None:
        x, y = (min(max(at, 0), side) for at, side in zip((middle.x(), middle.y()), self._size, strict=True))
        self._zoom = scale, QPointF(x, y)
        self.update()

    def fit(self) -> None:
        self._zoom = None
        self.update()

    def show_actual_size(self) -> None:
        self._look(1 / self.devicePixelRatioF(), self._middle)

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        """The point of the picture under `at` stays there."""
        scale = min(max(self.scale * factor, min(self._fitting_scale, 1) / 2), LARGEST_SCALE)
        fixed = self._middle if at is None else self.to_picture(at)
        self._look(scale, fixed + (self._middle - fixed) * (self.scale / scale))

    def frame_selection(self) -> None:
        """Zooms to the chosen finding's pixels, or else to the selection's."""
        mask = self._finding_mask() if self._context.chosen and self._picture.is_whole else self._picture.selected
        if mask is None or not mask.any():
            return self.fit()
        (top, bottom), (left, right) = (np.flatnonzero(mask.any(axis))[[0, -1]].tolist() for axis in (1, 0))
        box = QRectF(left, top, right + 1 - left, bottom + 1 - top)
        self._look(min(0.8 * min(self.width() / box.width(), self.height() / box.height()), 16), box.center())

    # Painting

    def _qimage(self, pixels: Array) -> QImage:
        """Keeps the latest two, which are the sides of the wipe."""
        if not any(each is pixels for each, _ in self._images):
            self._images = [*self._images[-1:], (pixels, to_qimage(pixels).convertToFormat(QImage.Format.Format_RGB32))]
        return next(image for each, image in self._images if each is pixels)

    def paintEvent(self, event: QPaintEvent) -> None:
        picture, report, wipe = self._picture, self._context.report, self._context.display.wipe
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*theme().backdrop))
            if picture.image is None:
                painter.setPen(QColor(theme().text))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(24, 0, -24, 0), flags, self.empty_text)
                return
            box = QRectF(self.to_widget(QPointF()), self.to_widget(QPointF(*self._size)))
            # An enlarged picture keeps square pixels, since single ones matter here.
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.scale * self.devicePixelRatioF() < 2)
            painter.drawImage(box, self._qimage(picture.image))
            if wipe is not None and report and picture.is_whole:
                painter.setClipRect(QRectF(wipe * self.width(), 0, self.width(), self.height()))
                painter.drawImage(box, self._qimage(report.exact))
                painter.setClipping(False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_marks(painter)
            if wipe is not None:
                paint_wipe(painter, wipe * self.width(), self.height())
            if picture.pixel and self.marks_pixel:
                paint_ring(painter, self.to_widget(QPointF(*picture.pixel) + QPointF(0.5, 0.5)), max(self.scale, 6))
            if picture.legend:
                paint_legend(painter, self.rect(), picture.legend)
            zoom = [f"{self.scale * self.devicePixelRatioF():.0%}"] if self._zoom else []
            if captions := [*picture.captions, *zoom]:
                paint_tag(painter, QPointF(self.width() / 2, self._banners.height() + 18), "   ·   ".join(captions))

    def _finding_mask(self) -> Array | None:
        if self._context.chosen is None or not self._picture.is_whole:
            return None
        mask = np.zeros(self._size[0] * self._size[1], bool)
        mask[self._context.chosen.where] = True
        return mask.reshape(self._size[::-1])

    def _on_screen(self, mask: Array | None) -> Array | None:
        """Samples a mask of the picture at each device pixel, so that marks are equally sharp at any zoom."""
        if mask is None or mask.shape != self._size[::-1]:
            return None
        ratio, corner, padded = self.devicePixelRatioF(), self.to_picture(QPointF()), np.pad(mask, 1)
        for axis, (start, length) in enumerate(((corner.y(), self.height()), (corner.x(), self.width()))):
            at = np.floor(start + (np.arange(round(length * ratio)) + 0.5) / (ratio * self.scale)).astype(np.int64)
            padded = padded.take(at + 1, axis, mode="clip")
        return padded

    def _paint_marks(self, painter: QPainter) -> None:
        context, selected, ratio = self._context, self._picture.selected, self.devicePixelRatioF()
        chosen = context.chosen if context.display.wipe is None and self._picture.is_whole else None
        key = self.size(), self._size, ratio, self.scale, self._middle, chosen, context.display.mode
        if key != self._marks[0] or selected is not self._marks[1]:
            outline = hatching = None
            if (mask := self._on_screen(selected)) is not None:
                outline = _outline(mask, ratio)
            if chosen and (mask := self._on_screen(self._finding_mask())) is not None and mask.any():
                y, x = np.nonzero(mask)
                hatching = Hatching(x, y, ratio, context.display.mode, len(x))
            self._marks = key, selected, outline, hatching
        if self._marks[3]:
            self._marks[3].paint(painter)
        if self._marks[2]:
            painter.drawImage(QPoint(), self._marks[2])

    # Input

    def _is_on_wipe(self, point: QPointF) -> bool:
        wipe = self._context.display.wipe
        return wipe is not None and abs(point.x() - wipe * self.width()) <= GRIP_PIXELS

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._pressed, self._is_dragging = event.position(), False
            self._holds_wipe = self._is_on_wipe(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None:
            self.setCursor(Qt.CursorShape.SplitHCursor if self._is_on_wipe(point) else Qt.CursorShape.ArrowCursor)
        elif self._holds_wipe:
            self._context.set_display(wipe=min(max(point.x() / self.width(), 0), 1))
        elif self._is_dragging or (point - self._pressed).manhattanLength() > DRAG_PIXELS:
            self._look(self.scale, self._middle - (point - self._pressed) * (1 / self.scale))
            self._pressed, self._is_dragging = point, True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, self._pressed = self._pressed is not None and not (self._is_dragging or self._holds_wipe), None
        if is_click and event.button() == Qt.MouseButton.LeftButton:
            point, adds = self.to_picture(event.position()), event.modifiers() & Qt.KeyboardModifier.ControlModifier
            self._context.choose(None)
            self._picture.click(math.floor(point.x()), math.floor(point.y()), bool(adds))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := ARROWS.get(Qt.Key(event.key())):
            self._look(self.scale, self._middle + QPointF(*step) * (KEY_PAN / self.scale))
        else:
            event.ignore()


def _outline(mask: Array, ratio: float) -> QImage:
    """Returns a line around a mask of the screen, just outside it."""
    grown = mask
    for _ in range(round(2 * ratio)):
        padded = np.pad(grown, 1)
        grown = grown | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
    color = np.rint(np.multiply(SELECTED, 255)).astype(np.uint8).view(np.uint32)[0]
    return to_qimage(((grown & ~mask) * color).view(np.uint8).reshape(*mask.shape, 4), ratio)
