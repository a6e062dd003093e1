"""Text that is shortened to fit its room."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from okeditor.ui.widgets.basic import tip

Elide = Qt.TextElideMode
LONGEST = 300  # No line has room for more characters, and measuring a huge name would be slow.
_WORD_END = re.compile(r"[ _.:/-]+|(?<=[a-z])(?=[A-Z])")


def _shortened(text: str) -> str:
    return text if len(text) <= 2 * LONGEST else f"{text[:LONGEST]}…{text[-LONGEST:]}"


def two_lines(metrics: QFontMetrics, name: str, width: int) -> list[str]:
    """Breaks a name into one or two lines. What does not fit goes from the middle, since names differ at their ends."""
    name = _shortened(name)
    if metrics.horizontalAdvance(name) <= width:
        return [name]
    fitting = len(metrics.elidedText(name, Elide.ElideRight, width)) - 1
    word_end = max((match.end() for match in _WORD_END.finditer(name, 0, fitting + 1)), default=0)
    is_good_break = word_end > fitting * 2 // 3 or metrics.horizontalAdvance(name[word_end:]) <= width
    cut = word_end if is_good_break else fitting
    return [name[:cut].rstrip(), metrics.elidedText(name[cut:], Elide.ElideLeft, width)]


class ElidedLabel(QLabel):
    """One line of plain text, which never changes the layout. Its tooltip has the whole text."""

    def __init__(self, role: str = "", elide: Elide = Elide.ElideRight) -> None:
        super().__init__()
        self._elide = elide
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(_shortened(text))
        self.setToolTip(tip(self.text()) if text else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        with QPainter(self) as painter:
            painter.drawText(
                room, self.alignment(), self.fontMetrics().elidedText(self.text(), self._elide, room.width())
            )
