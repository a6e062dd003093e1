"""The pictures of subtrees in a capture's inspector. A game draws them, or they are made from fragments."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.context.capture_context import CaptureContext
from okeditor.core.context.events import Signal
from okeditor.core.data.arrays import Array
from okeditor.core.data.paths import Paths
from okeditor.ui.capture.tree import icon_of
from okeditor.ui.inspector.thumbnails import SIDE, ThumbnailStrip
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import to_qimage

KEPT, LARGEST_SIDE, PREVIEW_HEIGHT = 200, 600, 150


class SubtreePictures:
    """A cache by key. Only one picture of each `purpose` is made at a time, since each is a replay."""

    def __init__(self, context: CaptureContext) -> None:
        self._context = context
        self._source: tuple[object, ...] = ()
        self._images: dict[int, QImage | None] = {}
        self._outdated = set[int]()  # These are shown until the game has drawn them again.
        self._asked: dict[str, tuple[object, int]] = {}
        self.changed = Signal[()]()
        context.selection_changed.connect(lambda: self._outdated.update(filter(self.is_in_game, self._images)))

    def _keep_up(self) -> None:
        context = self._context
        if (source := (context.capture, theme().name, context.attachment.has_game and context.keys_of)) != self._source:
            kept = self._images if source[1:] == self._source[1:] and source[2] else {}
            self._source, self._images, self._outdated = source, kept, set(kept)

    def is_in_game(self, key: int) -> bool:
        tree = self._context.tree
        return (
            not self._context.why_no_game
            and tree is not None
            and tree is self._context.live_tree
            and tree.node_with(key) >= 0
        )

    def get(self, key: int) -> QImage | None:
        self._keep_up()
        return self._images.get(key)

    def is_known(self, key: int) -> bool:
        """Whether it has been made, or there is nothing to make it from."""
        self._keep_up()
        capture = self._context.capture
        is_captured = capture is not None and capture.hierarchy.node_with(key) >= 0
        return (key in self._images and key not in self._outdated) or not (is_captured or self.is_in_game(key))

    def fetch(self, key: int, purpose: str) -> None:
        if self.is_known(key) or self._asked.get(purpose) == (self._source, key):
            return
        source, capture, studio = self._source, self._context.capture, theme().studio

        def done(pixels: Array | None) -> None:
            if self._asked.get(purpose) == (source, key):
                del self._asked[purpose]
            if source == self._source:
                image = None if pixels is None else to_qimage(pixels)
                if image and max(image.width(), image.height()) > LARGEST_SIDE:
                    image = _fitted(image, QSize(LARGEST_SIDE, LARGEST_SIDE))
                self._images = dict([*self._images.items()][-KEPT:]) | {key: image}
                self._outdated = self._outdated.intersection(self._images) - {key}
            self.changed.emit()

        def from_fragments(pixels: Array | None = None) -> None:
            """The game may have no picture of it, as for instances, whose places it does not tell."""
            if pixels is not None or capture is None or (node := capture.hierarchy.node_with(key)) < 0:
                return done(pixels)
            self._context.worker.compute_in_turn(purpose, lambda _: capture.thumbnail(node, background=studio), done)

        self._asked[purpose] = source, key
        if self.is_in_game(key):
            self._context.attachment.draw_thumbnail(key, studio, from_fragments)
        else:
            from_fragments()


def _fitted(image: QImage, size: QSize) -> QImage:
    return image.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


def _on_studio(image: QImage, size: QSize, ratio: float) -> QImage:
    """Returns the image in the middle of a tile with this logical size."""
    tile, fitted = QImage(size * ratio, QImage.Format.Format_RGB32), _fitted(image, size * ratio)
    tile.fill(QColor(*theme().studio))
    with QPainter(tile) as painter:
        painter.drawImage((tile.width() - fitted.width()) // 2, (tile.height() - fitted.height()) // 2, fitted)
    return tile


class SubtreePreview(QWidget):
    def __init__(self, pictures: SubtreePictures) -> None:
        super().__init__()
        self._pictures, self.key = pictures, 0
        self.setAccessibleName("Preview")
        self.setFixedHeight(PREVIEW_HEIGHT)
        pictures.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*theme().studio))
            if image := self._pictures.get(self.key):
                painter.drawImage(QRect(self.rect()), _on_studio(image, self.size(), self.devicePixelRatioF()))
            elif self._pictures.is_known(self.key):
                empty = (
                    "It draws nothing." if self._pictures.is_in_game(self.key) else "No fragment of it was captured."
                )
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, empty)
        self._pictures.fetch(self.key, "preview")


class ChildThumbnails(ThumbnailStrip):
    def __init__(self, pictures: SubtreePictures) -> None:
        super().__init__()
        self._pictures = pictures
        self.tree: Hierarchy | None = None
        pictures.changed.connect(self.viewport().update)

    @property
    def paths(self) -> Paths:
        assert self.tree
        return self.tree.paths

    def picture_of(self, node: int) -> QImage | str:
        assert self.tree
        image = self._pictures.get(self.tree.keys[node])
        return _on_studio(image, QSize(SIDE, SIDE), self.devicePixelRatioF()) if image else icon_of(self.tree, node)

    def fetch_missing(self) -> None:
        keys = [self.tree.keys[self.nodes[at]] for at in self._in_view()] if self.tree else []
        if missing := [key for key in keys if not self._pictures.is_known(key)]:
            self._pictures.fetch(missing[0], "thumbnail")
