"""The marks for kinds and passes. Each has a letter or a shape, so that colour is never the only signal."""

from functools import cache

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap

from okeditor.core.analysis.modes import pass_color
from okeditor.core.data.kinds import Kind
from okeditor.ui.theme import icon

KIND_ICONS = {
    Kind.OBJECT: "axis-arrow",
    Kind.GROUP: "folder-outline",
    Kind.ITEM: "cube-outline",
    Kind.CAMERA: "video-outline",
    Kind.LIGHT: "lightbulb-outline",
    Kind.TERRAIN: "terrain",
    Kind.SKY: "weather-partly-cloudy",
    Kind.BILLBOARD: "billboard",
    Kind.EMITTER: "creation",
    Kind.FOG: "weather-fog",
    Kind.TRIGGER: "flash-outline",
    Kind.SOUND: "volume-high",
}
PASS_LETTERS = {"overlay": "V", "behind glass": "G", "gui": "U"}  # Any other pass has its initial.
BADGE = 15


def paint_pass(painter: QPainter, x: int, rect: QRect, render_pass: str, own: bool = True) -> None:
    """Paints a pass's letter. The badge is filled if the object's `own` ranges are in that pass, and hollow if not."""
    color, box = QColor(*pass_color(render_pass)), QRectF(x + 0.5, rect.center().y() - 5.5, BADGE - 2, BADGE - 2)
    text = painter.pen().color()
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(color)
    painter.setBrush(color if own else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, 3, 3)
    font = painter.font()
    font.setPixelSize(9)
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor("#10131a") if own else text)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, PASS_LETTERS.get(render_pass, render_pass[:1].upper()))
    painter.restore()


def paint_icon(painter: QPainter, x: int, rect: QRect, name: str, color: str) -> None:
    painter.drawPixmap(x, rect.center().y() - 7, _pixmap(name, color, painter.device().devicePixelRatioF()))


@cache
def _pixmap(name: str, color: str, ratio: float) -> QPixmap:
    return icon(name, color).pixmap(QSize(16, 16), ratio)


def paint_swatch(painter: QPainter, rect: QRect, color: tuple[int, ...]) -> QRect:
    """Paints a colour sample at the left of a cell, and returns the room that is left."""
    box = QRect(rect.left(), rect.center().y() - 5, 18, 12)
    painter.fillRect(box.adjusted(-1, -1, 1, 1), QColor(128, 128, 128))
    painter.fillRect(box, QColor(*color))
    return rect.adjusted(24, 0, 0, 0)
