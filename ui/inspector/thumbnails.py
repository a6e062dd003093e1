"""A strip with a thumbnail for each child."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QHideEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.paths import Paths
from okeditor.ui.previews.thumbnail_cache import ThumbnailCache
from okeditor.ui.previews.tiles import paint_name, paint_picture
from okeditor.ui.state.background import Background
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import horizontal_step, on_screen, tip

WIDTH, SIDE = 88, 68  # A picture's width and height.
PITCH = WIDTH + 6


class ThumbnailStrip(QAbstractScrollArea):
    """The tiles, with their scrolling and keys. A subclass gives the names and the pictures."""

    descend = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.nodes: Sequence[int] = ()
        self._focus = 0
        self.setAccessibleName("Children")
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(SIDE + 2 * self.fontMetrics().height() + 14)
        self.horizontalScrollBar().setSingleStep(PITCH)

    @property
    def paths(self) -> Paths:
        raise NotImplementedError

    def picture_of(self, node: int) -> QImage | str:
        """Returns the node's picture, or else the name of an icon."""
        raise NotImplementedError

    def fetch_missing(self) -> None:
        """Is called after each paint."""
        raise NotImplementedError

    def show_nodes(self, nodes: Sequence[int]) -> None:
        if list(nodes) != self.nodes:
            self.nodes, self._focus = list(nodes), 0
            self.horizontalScrollBar().setValue(0)
        self._set_range()
        self.viewport().update()

    def _set_range(self) -> None:
        self.horizontalScrollBar().setRange(0, max(len(self.nodes) * PITCH - self.viewport().width(), 0))
        self.horizontalScrollBar().setPageStep(self.viewport().width())

    def tile(self, at: int) -> QRect:
        return QRect(at * PITCH - self.horizontalScrollBar().value(), 0, WIDTH, SIDE)

    def _in_view(self) -> range:
        left = self.horizontalScrollBar().value()
        return range(left // PITCH, min((left + self.viewport().width()) // PITCH + 1, len(self.nodes)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(colors.window))
            for at in self._in_view():
                node, tile = self.nodes[at], self.tile(at)
                paint_picture(painter, tile, self.picture_of(node))
                paint_name(painter, tile, self.paths.label(node))
                if self.hasFocus() and at == self._focus:
                    painter.setPen(QColor(colors.accent))
                    painter.drawRect(tile.adjusted(0, 0, -1, -1))
        self.fetch_missing()

    def _at(self, x: float) -> int | None:
        at = int(x + self.horizontalScrollBar().value()) // PITCH
        return self.nodes[at] if 0 <= at < len(self.nodes) else None

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (node := self._at(event.pos().x())) is not None:
            QToolTip.showText(event.globalPos(), tip(self.paths.of(node), "Click to select it."), self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (node := self._at(event.position().x())) is not None:
            self.descend.emit(node)

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar = self.horizontalScrollBar()
        bar.setValue(bar.value() - (event.angleDelta().x() or event.angleDelta().y()) * PITCH // 120)
        event.setAccepted(bar.maximum() > 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := horizontal_step(event):
            self._focus = min(max(self._focus + step, 0), len(self.nodes) - 1)
            self.horizontalScrollBar().setValue(self._focus * PITCH - (self.viewport().width() - WIDTH) // 2)
            self.viewport().update()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.nodes:
            self.descend.emit(self.nodes[self._focus])
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_range()


class Thumbnails(ThumbnailStrip):
    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__()
        self._context = context
        self.cache = ThumbnailCache(self, context, background)
        self.cache.changed.connect(self.viewport().update)

    @property
    def paths(self) -> Paths:
        return self._context.queue.paths

    def picture_of(self, node: int) -> QImage | str:
        return self.cache.picture_of(node)

    def fetch_missing(self) -> None:
        self.cache.want([self.nodes[at] for at in self._in_view()], QSize(WIDTH, SIDE), self.devicePixelRatioF())

    def show_nodes(self, nodes: Sequence[int]) -> None:
        self.cache.recheck()
        super().show_nodes(nodes)
        if on_screen(self):
            self.fetch_missing()

    def hideEvent(self, event: QHideEvent) -> None:
        self.cache.rest()

    @property
    def settled(self) -> bool:
        return not on_screen(self) or self.cache.settled
