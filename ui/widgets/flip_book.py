"""Pictures of one view, shown one at a time in the same place, so that flipping between them shows what differs."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QTabBar, QWidget

from okeditor.core.data.arrays import Array
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import ARROWS, column, label, menu_text, to_qimage

MAX_ZOOM, ZOOM_STEP, PAN_STEP = 32, 1.25, 40


class ZoomedPicture(QWidget):
    """`zoom` is 1 where the picture just fits. `centre` is the point in the middle, as shares of its sides."""

    def __init__(self) -> None:
        super().__init__()
        self.image, self.empty_text = QImage(), ""
        self.zoom, self.centre, self._grip = 1.0, QPointF(0.5, 0.5), QPointF()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Picture")
        self.setMinimumSize(240, 160)

    @property
    def box(self) -> QRectF:
        size = self.image.size().toSizeF().scaled(self.size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio) * self.zoom
        corner = QPointF(self.centre.x() * size.width(), self.centre.y() * size.height())
        return QRectF(QRectF(self.rect()).center() - corner, size)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.setPen(QColor(theme().text))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty_text)
                return
            painter.fillRect(self.rect(), self.image.pixelColor(0, 0))
            # An enlarged picture keeps square pixels, since single ones matter here.
            is_enlarged = self.box.width() * self.devicePixelRatioF() >= 2 * self.image.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_enlarged)
            painter.drawImage(self.box, self.image)

    def pan(self, by: QPointF) -> None:
        if not self.image.isNull():
            x, y = self.centre.x() - by.x() / self.box.width(), self.centre.y() - by.y() / self.box.height()
            self.centre = QPointF(min(max(x, 0), 1), min(max(y, 0), 1)) if self.zoom > 1 else QPointF(0.5, 0.5)
            self.update()

    def zoom_by(self, factor: float, from_middle: QPointF) -> None:
        """The point at this offset from the widget's middle stays where it is."""
        old, self.zoom = self.zoom, min(max(self.zoom * factor, 1), MAX_ZOOM)
        self.pan(from_middle * (1 - self.zoom / old))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position() - QRectF(self.rect()).center())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pan(event.position() - self._grip)
        self._grip = event.position()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(4 if self.zoom == 1 else 0, event.position() - QRectF(self.rect()).center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("+", "=", "-"):
            self.zoom_by(1 / ZOOM_STEP if event.text() == "-" else ZOOM_STEP, QPointF())
        elif (key := Qt.Key(event.key())) in ARROWS:
            self.pan(QPointF(*ARROWS[key]) * -PAN_STEP)
        else:
            event.ignore()


class FlipBook(QWidget):
    """Space goes back to the page before, and a number goes to that page."""

    def __init__(self) -> None:
        super().__init__()
        self.tabs, self.picture, self.caption = QTabBar(), ZoomedPicture(), label(wrap=True)
        self.tabs.setExpanding(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._pages: list[tuple[QImage, str]] = []
        self._shown = self._previous = 0
        self.tabs.currentChanged.connect(self._turn)
        self._hint = label("Space flips. The wheel zooms, and dragging moves the picture.", "hint", wrap=True)
        self._hint.hide()
        self.caption.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(self.tabs, self.picture, self.caption, self._hint, grow=self.picture))

    def show_pages(self, pages: list[tuple[str, Array, str]], first: int = 0) -> None:
        """Each page has a title, a picture and a caption. The page and the zoom stay, if there were pages before."""
        shown, previous = (self._shown, self._previous) if self._pages else (first, 0)
        self._pages = [(to_qimage(pixels), caption) for _, pixels, caption in pages]
        self._set_titles([title for title, _, _ in pages], min(shown, len(pages) - 1))
        self._shown = min(previous, len(pages) - 1)
        self._turn(self.tabs.currentIndex())
        self._hint.show()

    def clear(self, text: str) -> None:
        self._set_titles([])
        self._pages, self.picture.image, self.picture.empty_text = [], QImage(), text
        self.caption.clear()
        self._hint.hide()
        self.picture.update()

    def _set_titles(self, titles: list[str], current: int = 0) -> None:
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for title in titles:
            self.tabs.addTab(menu_text(title))
        self.tabs.setCurrentIndex(current)
        self.tabs.blockSignals(False)

    def _turn(self, page: int) -> None:
        self._previous, self._shown = self._shown, page
        self.picture.image, caption = self._pages[page]
        self.caption.setText(caption)
        self.picture.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.tabs.setCurrentIndex(self._previous)
        elif 0 <= (at := event.key() - Qt.Key.Key_1) < min(len(self._pages), 9):
            self.tabs.setCurrentIndex(at)
        else:
            event.ignore()
