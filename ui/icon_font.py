"""Icons from the Material Design font.

The font comes with the package qtawesome. We read it from there without importing that package, which loads eleven more
fonts and every class of Qt, and so would take a seventh of the window's start.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

# The glyph's height as a share of the icon's.
_GLYPH_SHARE = 0.875


@cache
def _font() -> tuple[str, dict[str, str]]:
    """Returns the font's family, and the code point of each icon by its name, in hexadecimal."""
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    font, names = (next(folder.glob(f"materialdesignicons6-webfont*.{suffix}")) for suffix in ("ttf", "json"))
    [family, *_] = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFontFromData(font.read_bytes()))
    return family, json.loads(names.read_bytes())


class _GlyphEngine(QIconEngine):
    def __init__(self, glyph: str, color: str, disabled_color: str) -> None:
        super().__init__()
        self._glyph, self._color, self._disabled_color = glyph, color, disabled_color

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(_font()[0])
        font.setPixelSize(max(round(_GLYPH_SHARE * rect.height()), 1))
        painter.save()
        painter.setFont(font)
        painter.setPen(QColor(self._disabled_color if mode == QIcon.Mode.Disabled else self._color))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._glyph)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        picture = QPixmap(size)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return picture


def font_icon(name: str, color: str, disabled_color: str) -> QIcon:
    return QIcon(_GlyphEngine(chr(int(_font()[1][name], 16)), color, disabled_color))
