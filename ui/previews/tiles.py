"""Paints the parts of a tile: a thumbnail, badges and a caption on it, and the name under it."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from okeditor.ui.theme import icon, theme
from okeditor.ui.widgets.badges import paint_icon, paint_pass
from okeditor.ui.widgets.elided import two_lines

ICON_SIDE, BADGE_SIDE, CAPTION_PIXELS = 24, 17, 11


def paint_picture(painter: QPainter, box: QRect, picture: QImage | str) -> None:
    """Paints an image as large as fits, or the icon with this name, in the middle of the studio's background."""
    painter.fillRect(box, QColor(*theme().studio))
    if isinstance(picture, QImage):
        place = QRect(box.topLeft(), picture.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(box.center())
        painter.drawImage(place, picture)
    else:
        place = QRect(0, 0, ICON_SIDE, ICON_SIDE)
        place.moveCenter(box.center())
        icon(picture).paint(painter, place)


def paint_name(painter: QPainter, box: QRect, name: str) -> None:
    """Paints a name on one or two lines under a picture's box."""
    metrics = painter.fontMetrics()
    painter.setPen(QColor(theme().text))
    for at, line in enumerate(two_lines(metrics, name, box.width())):
        room = QRect(box.left() - 2, box.bottom() + 2 + at * metrics.height(), box.width() + 4, metrics.height())
        painter.drawText(room, Qt.AlignmentFlag.AlignCenter, line)


def _plate_color() -> QColor:
    """Returns the colour behind words and badges that lie on a picture."""
    color = QColor(theme().base)
    color.setAlpha(215)
    return color


def paint_caption(painter: QPainter, box: QRect, text: str, is_alarm: bool = False) -> None:
    """Paints a few small words on a plate, in the bottom left corner of a picture's box."""
    painter.save()
    font = painter.font()
    font.setPixelSize(CAPTION_PIXELS)
    painter.setFont(font)
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() - 6)
    plate = QRect(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
    plate.moveBottomLeft(box.bottomLeft())
    painter.fillRect(plate, _plate_color())
    painter.setPen(QColor(theme().wrong if is_alarm else theme().text))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def paint_badges(painter: QPainter, box: QRect, icons: list[tuple[str, str]], passes: list[tuple[str, bool]]) -> None:
    """Paints icons down the left edge of a picture and passes down the right, where they hide the least of it.

    An icon is its name and colour. A pass is its name, and whether the object itself draws in it.
    """

    def plate(left: int, index: int) -> QRect:
        place = QRect(left, box.top() + index * BADGE_SIDE, BADGE_SIDE, BADGE_SIDE)
        painter.fillRect(place, _plate_color())
        return place

    for index, (name, color) in enumerate(icons):
        paint_icon(painter, box.left() + 1, plate(box.left(), index), name, color)
    painter.setPen(QColor(theme().text))
    left = box.right() + 1 - BADGE_SIDE
    for index, (name, is_own) in enumerate(passes):
        paint_pass(painter, left + 1, plate(left, index), name, is_own)
