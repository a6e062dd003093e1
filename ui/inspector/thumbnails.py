"""A strip with a thumbnail for each child. One is made only when it is on the screen, and then kept."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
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
from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS
from okeditor.core.data.paths import Paths
from okeditor.core.engines.building import framed_preview
from okeditor.core.frame.view import View
from okeditor.core.render.pictures import preview_image
from okeditor.core.scene.object import handle
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.inspector.preview import samples_for
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import icon, theme
from okeditor.ui.widgets.badges import KIND_ICONS
from okeditor.ui.widgets.basic import horizontal_step, timer, tip, to_qimage

SIDE, PITCH = 68, 73
KEPT = 600


def signature(draws: DrawList, context: DocumentContext) -> tuple[object, ...]:
    """Returns a value that differs whenever the picture of a subtree might."""
    return (
        context.appearance_version,
        draws.queue.snapshot.time,
        id(context.store.playback.pose),
        draws.queue.hook_results,
        theme().name,
        context.camera.view.engine,
    )


@dataclass
class _Thumbnail:
    signature: tuple[object, ...] = ()
    image: QImage | None = None
    empty: bool = False
    checked: int = -1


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
        self.setFixedHeight(SIDE + self.fontMetrics().height() + 14)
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
        return QRect(at * PITCH - self.horizontalScrollBar().value(), 0, SIDE, SIDE)

    def _in_view(self) -> range:
        left = self.horizontalScrollBar().value()
        return range(left // PITCH, min((left + self.viewport().width()) // PITCH + 1, len(self.nodes)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(colors.window))
            for at in self._in_view():
                node, tile = self.nodes[at], self.tile(at)
                painter.fillRect(tile, QColor(*colors.studio))
                if isinstance(picture := self.picture_of(node), QImage):
                    painter.drawImage(tile, picture)
                else:
                    icon(picture, colors.text).paint(painter, tile.adjusted(22, 22, -22, -22))
                if self.hasFocus() and at == self._focus:
                    painter.setPen(QColor(colors.accent))
                    painter.drawRect(tile.adjusted(0, 0, -1, -1))
                painter.setPen(QColor(colors.text))
                room, name = tile.translated(0, SIDE + 1), self.paths.label(node)
                if at == len(self.nodes) - 1:
                    wanted = painter.fontMetrics().horizontalAdvance(name) + 2
                    room.setWidth(max(SIDE, min(wanted, self.viewport().width() - room.left())))
                name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room.width())
                painter.drawText(room, Qt.AlignmentFlag.AlignHCenter, name)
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
        if (node := self._at(event.position().x())) is not None:
            self.descend.emit(node)

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar = self.horizontalScrollBar()
        bar.setValue(bar.value() - (event.angleDelta().x() or event.angleDelta().y()) * PITCH // 120)
        event.setAccepted(bar.maximum() > 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := horizontal_step(event):
            self._focus = min(max(self._focus + step, 0), len(self.nodes) - 1)
            self.horizontalScrollBar().setValue(self._focus * PITCH - (self.viewport().width() - SIDE) // 2)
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
        self._context, self._background = context, background
        self.cache: dict[int, _Thumbnail] = {}
        self._round = 0
        self._asked: set[int] = set()
        self._fetch = timer(self, 0, self._fetch_one)
        context.scene_changed.connect(self._forget)

    @property
    def paths(self) -> Paths:
        return self._context.queue.paths

    def picture_of(self, node: int) -> QImage | str:
        if (entry := self.cache.get(node)) and entry.image and not entry.empty:
            return entry.image
        return KIND_ICONS[KINDS[int(self._context.queue.snapshot.kind[node])]]

    def fetch_missing(self) -> None:
        if self._due():
            self._fetch.start()

    def show_nodes(self, nodes: Sequence[int]) -> None:
        """Has the thumbnails in view checked again. Each keeps its old picture until a new one has arrived."""
        self._round += 1
        super().show_nodes(nodes)

    def _forget(self) -> None:
        self._cancel(keep=())
        self.cache.clear()

    def _cancel(self, keep: Sequence[int]) -> None:
        for node in self._asked.difference(keep):
            self._asked.remove(node)
            self._background.cancel(("thumbnail", node))
            self.cache.pop(node, None)

    def _due(self) -> list[int]:
        """Returns the nodes in view that have not been checked since the last `show_nodes`."""
        shown = (self.nodes[at] for at in self._in_view())
        return [node for node in shown if node not in self.cache or self.cache[node].checked != self._round]

    def _fetch_one(self) -> None:
        """Checks one thumbnail for each turn of the event loop, since traversing a subtree can be slow."""
        self._cancel(keep=[self.nodes[at] for at in self._in_view()])
        if not (due := self._due()):
            return
        node, ratio = due[0], self.devicePixelRatioF()
        # Inserting it anew keeps the dictionary in order of use, so that the oldest is evicted below.
        entry = self.cache[node] = self.cache.pop(node, _Thumbnail())
        draws = handle(self._context.store, node).draw()
        entry.checked, entry.empty = self._round, not draws
        if draws and entry.signature != signature(draws, self._context):
            entry.signature = signature(draws, self._context)
            picture = View(
                size=(round(SIDE * ratio),) * 2, background=theme().studio, engine=self._context.camera.view.engine
            )

            def done(pixels: Array) -> None:
                entry.image = to_qimage(pixels, ratio)
                self._asked.discard(node)
                self.viewport().update()

            self._asked.add(node)
            self._background.render(
                ("thumbnail", node),
                Priority.THUMBNAIL,
                lambda backend, _: preview_image(backend, framed_preview(draws.queue, picture), samples_for(draws)),
                done,
            )
        while len(self.cache) > KEPT:
            del self.cache[next(iter(self.cache))]
        self.viewport().update()

    @property
    def settled(self) -> bool:
        return not self.isVisible() or not (self._asked or self._due())
