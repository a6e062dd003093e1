"""Paints the overlay's labels, legend, axes and gizmo.

They are light on dark in both themes, to read over any scene.
"""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen, QPolygonF

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import WRONG_COLOR, Legend
from okeditor.core.data.arrays import Array, lengths
from okeditor.ui.viewport.gizmo import ALL, Gizmo, Tool
from okeditor.ui.widgets.basic import to_qimage

INK, PLATE, HOT = QColor("#eef1f7"), QColor(16, 18, 24, 205), QColor("#ffd84a")
AXIS_COLORS = (QColor("#f0605d"), QColor("#7fcf54"), QColor("#5a9bf5"))
FEW_PIXELS = 200


def _width(painter: QPainter) -> int:
    return painter.device().width()


def _plate(painter: QPainter, box: QRectF, color: QColor = PLATE) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(INK)


def tag_size(painter: QPainter, text: str) -> tuple[int, int]:
    return painter.fontMetrics().horizontalAdvance(text) + 12, painter.fontMetrics().height() + 4


def paint_tag(painter: QPainter, center: QPointF, text: str, strong: bool = False) -> QRectF:
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, _width(painter) - 30)
    box = QRectF(0, 0, *tag_size(painter, text))
    box.moveCenter(center)
    box.moveLeft(min(max(box.left(), 2), _width(painter) - box.width() - 2))
    _plate(painter, box, HOT if strong else PLATE)
    painter.setPen(QColor("black") if strong else INK)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return box


def paint_legend(painter: QPainter, within: QRect, legend: Legend) -> QRectF:
    metrics, line = painter.fontMetrics(), painter.fontMetrics().height() + 3
    labels = [metrics.horizontalAdvance(text) for _, text in legend.entries]
    keys = sum(labels) + (152 if legend.gradient else 30 * len(labels))
    width = min(max(keys, *map(metrics.horizontalAdvance, (legend.title, legend.note))) + 2, within.width() - 110)
    wrap = Qt.TextFlag.TextWordWrap
    note = metrics.boundingRect(QRect(0, 0, width, 0), wrap, legend.note).height() if legend.note else 0
    height = line * (1 + bool(labels)) + note
    x, y = 18, within.height() - height - 16
    _plate(painter, plate := QRectF(x - 8, y - 6, width + 16, height + 12))
    painter.drawText(QRect(x, y, width, line), 0, legend.title)
    painter.drawText(QRect(x, y + height - note, width, note), wrap, legend.note)
    y += line
    if legend.gradient:
        bar = QRectF(x + labels[0] + 6, y + 2, 140, line - 7)
        ramp = QLinearGradient(bar.topLeft(), bar.topRight())
        for place, (color, _) in zip(np.linspace(0, 1, len(labels)), legend.entries, strict=True):
            ramp.setColorAt(place, QColor(*color))
        painter.fillRect(bar, ramp)
        painter.drawText(QRect(x, y, labels[0] + 2, line), 0, legend.entries[0][1])
        painter.drawText(QRect(int(bar.right()) + 6, y, labels[-1] + 2, line), 0, legend.entries[-1][1])
        return plate
    for (color, text), room in zip(legend.entries, labels, strict=True):
        painter.fillRect(QRect(x, y + 2, 14, line - 7), QColor(*color))
        painter.drawText(QRect(x + 19, y, room + 2, line), 0, text)
        x += room + 30
    return plate


def paint_divider(painter: QPainter, x: float, height: int) -> None:
    """Paints the line between the two sides of a wipe, with its handle."""
    painter.setPen(QPen(INK, 1.5))
    painter.drawLine(QPointF(x, 0), QPointF(x, height))
    paint_tag(painter, QPointF(x, height / 2), "↔")


def paint_wipe(painter: QPainter, x: float, height: int) -> None:
    paint_divider(painter, x, height)
    for offset, text in ((-46, "As drawn"), (36, "Exact")):
        paint_tag(painter, QPointF(x + offset, 46), text)


def paint_box(painter: QPainter, start: QPointF, end: QPointF, caption: str, solid: bool) -> None:
    """Paints the box of a selection, with a caption beside the cursor at `end`."""
    box = QRectF(start, end).normalized()
    painter.fillRect(box, QColor(HOT.red(), HOT.green(), HOT.blue(), 36))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(PLATE, 3), QPen(HOT, 1.5, Qt.PenStyle.SolidLine if solid else Qt.PenStyle.DashLine)):
        painter.setPen(pen)
        painter.drawRect(box)
    y = end.y() + (20 if end.y() >= start.y() else -20)
    paint_tag(painter, QPointF(end.x(), min(max(y, 14), painter.device().height() - 14)), caption)


def paint_ring(painter: QPainter, center: QPointF, radius: float = 6) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for color, width in ((QColor("black"), 3.5), (QColor("white"), 1.5)):
        painter.setPen(QPen(color, width))
        painter.drawEllipse(center, radius, radius)


class Hatching:
    """Stripes over a finding's pixels, through which the fault itself can still be seen. A few get a box as well.

    `x` and `y` list device pixels, and `count` is how many the finding has in its frame.
    """

    def __init__(self, x: Array, y: Array, ratio: float, mode: Mode, count: int) -> None:
        color, self._is_small = (255, 255, 255) if mode == Mode.ERRORS else WRONG_COLOR, count < FEW_PIXELS
        image = np.full((np.ptp(y) + 1, np.ptp(x) + 1, 4), (*color, 0), np.uint8)  # It covers only their bounding box.
        stripe = ((x + y) // round(2 * ratio)) % 4 == 0
        image[y - y.min(), x - x.min(), 3] = np.where(stripe | self._is_small, 255, 30)
        self._corner, self._image = QPointF(x.min() / ratio, y.min() / ratio), to_qimage(image, ratio)

    def paint(self, painter: QPainter) -> None:
        painter.drawImage(self._corner, self._image)
        if self._is_small:
            painter.setPen(QPen(QColor(*WRONG_COLOR), 1.5, Qt.PenStyle.DashLine))
            box = QRectF(self._corner, self._image.deviceIndependentSize())
            painter.drawRoundedRect(box.adjusted(-9, -9, 9, 9), 6, 6)


def paint_axes(painter: QPainter, center: QPointF, view_axes: Array) -> None:
    """Paints the world's axes, furthest first. The rows of `view_axes` are the view's right, up and back."""
    for axis in np.argsort(view_axes[2]).tolist():
        tip = center + QPointF(view_axes[0, axis], -view_axes[1, axis]) * 24
        painter.setPen(QPen(AXIS_COLORS[axis], 2))
        painter.setBrush(AXIS_COLORS[axis])
        painter.drawLine(center, tip)
        painter.drawEllipse(tip, 6.5, 6.5)
        painter.setPen(QColor("black"))
        painter.drawText(QRectF(tip.x() - 8, tip.y() - 8, 16, 16), Qt.AlignmentFlag.AlignCenter, "XYZ"[axis])


def paint_gizmo(
    painter: QPainter, gizmo: Gizmo, hot: tuple[int, ...] | None, amount: str, point: Callable[[Array], QPointF]
) -> None:
    for handle in gizmo.handles:
        axis = handle.axes[0] if len(handle.axes) == 1 else 3 - sum(handle.axes)
        color = HOT if handle.axes == hot else INK if handle.axes == ALL else AXIS_COLORS[axis]
        shape = QPolygonF([point(each) for each in handle.points])
        painter.setPen(QPen(color, 2.5 if len(handle.axes) == 1 else 1.5))
        painter.setBrush(QColor(color.red(), color.green(), color.blue(), 255 if len(handle.axes) == 1 else 90))
        if handle.axes == ALL:
            painter.drawEllipse(shape.first(), 6, 6)
        elif len(handle.axes) == 2:
            painter.drawPolygon(shape)
        else:
            painter.drawPolyline(shape)
            tip, along = handle.points[6 if gizmo.tool == Tool.ROTATE else 1], np.diff(handle.points[:2], axis=0)[0]
            ahead = QPointF(*(along / (lengths(along) or 1)))
            across, end = QPointF(-ahead.y(), ahead.x()) * 4, point(tip)
            if gizmo.tool == Tool.MOVE:
                painter.drawPolygon(QPolygonF([end + ahead * 4, end - ahead * 7 + across, end - ahead * 7 - across]))
            elif gizmo.tool == Tool.SCALE:
                painter.drawRect(QRectF(end.x() - 3.5, end.y() - 3.5, 7, 7))
            spot = end + (QPointF(9, -9) if gizmo.tool == Tool.ROTATE else ahead * 16)
            painter.drawText(QRectF(spot.x() - 8, spot.y() - 8, 16, 16), Qt.AlignmentFlag.AlignCenter, "XYZ"[axis])
    if amount:
        paint_tag(painter, point(gizmo.center) + QPointF(0, 30), f"{amount}   (Esc cancels)")
