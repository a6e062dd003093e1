"""Makes the thumbnails of the subtrees that are on the screen, and keeps the latest within a budget."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QImage

from okeditor.core.analysis.previews import filling_preview, smooth_image
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS
from okeditor.core.errors import RenderError
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.scene.object import handle
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import KIND_ICONS
from okeditor.ui.widgets.basic import timer, to_qimage

BUDGET_BYTES = 48 << 20
# Only a few wait for the GL thread, so that scrolling on wastes little, and other pictures get their turn.
MOST_ASKED = 4
SECONDS_AT_A_TIME = 0.008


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
class Thumbnail:
    signature: tuple[object, ...] = ()
    image: QImage | None = None
    empty: bool = False
    checked: int = -1  # The round in which it was last found to be up to date.


class ThumbnailCache(QObject):
    """Its owner says which nodes it shows, with `want`. An outdated picture stays until its successor has arrived.

    `entries` is by node, in order of use.
    """

    changed = Signal()

    def __init__(
        self, parent: QObject, context: DocumentContext, background: Background, priority: Priority = Priority.THUMBNAIL
    ) -> None:
        super().__init__(parent)
        self._context, self._background, self._priority = context, background, priority
        self.entries: dict[int, Thumbnail] = {}
        self.budget = BUDGET_BYTES
        self._wanted: Sequence[int] = ()
        self._size, self._ratio = QSize(1, 1), 1.0  # In device pixels, and how many of those make a logical one.
        self._round = 0
        self._asked: set[int] = set()
        self._fetch = timer(self, 0, self._fetch_some)
        context.scene_changed.connect(self._forget)

    def picture_of(self, node: int) -> QImage | str:
        """Returns the node's picture, or else the name of an icon."""
        if (entry := self.entries.get(node)) and entry.image and not entry.empty:
            return entry.image
        return KIND_ICONS[KINDS[int(self._context.queue.snapshot.kind[node])]]

    def want(self, nodes: Sequence[int], size: QSize, ratio: float) -> None:
        if (size * ratio, ratio) != (self._size, self._ratio):
            self._size, self._ratio = size * ratio, ratio
            self.recheck()
        self._keep_only(nodes)
        if self._due():
            self._fetch.start()

    def rest(self) -> None:
        """Stops all work, for an owner that is not on the screen."""
        self._keep_only(())

    def recheck(self) -> None:
        """Says that the scene may have changed. Each thumbnail is checked again when it is next wanted."""
        self._round += 1

    @property
    def settled(self) -> bool:
        return not (self._asked or self._due())

    def _forget(self) -> None:
        self.rest()
        self.entries.clear()

    def _keep_only(self, nodes: Sequence[int]) -> None:
        self._wanted = nodes
        for node in self._asked.difference(nodes):
            self._asked.remove(node)
            self._background.cancel((self, node))
            self.entries[node].signature, self.entries[node].checked = (), -1

    def _due(self) -> list[int]:
        """Returns the wanted nodes that need a check, with those that have waited longest first."""
        checked = {node: self.entries[node].checked if node in self.entries else -1 for node in self._wanted}
        due = [node for node, when in checked.items() if when != self._round and node not in self._asked]
        return sorted(due, key=checked.__getitem__)

    def _fetch_some(self) -> None:
        """Traverses subtrees, which runs their hooks and so must happen on this thread, for a few milliseconds."""
        deadline, due = time.perf_counter() + SECONDS_AT_A_TIME, self._due()
        for node in due:
            if len(self._asked) >= MOST_ASKED:
                break
            if time.perf_counter() > deadline:
                self._fetch.start()
                break
            self._check(node)
        self._evict()

    def _check(self, node: int) -> None:
        entry = self.entries[node] = self.entries.pop(node, Thumbnail())
        draws, was_empty = handle(self._context.store, node).draw(), entry.empty
        entry.checked, entry.empty = self._round, not draws
        size, ratio = (self._size.width(), self._size.height()), self._ratio
        if entry.empty != was_empty:
            self.changed.emit()
        if not draws or entry.signature == (wanted := (*signature(draws, self._context), size)):
            return
        picture = View(size=size, background=theme().studio, engine=self._context.camera.view.engine)

        def work(backend: GlBackend, checkpoint: object) -> Array | None:
            try:
                return smooth_image(backend, filling_preview(backend, draws.queue, picture))
            except RenderError:  # The viewport reports what cannot be drawn. Here the node keeps its icon.
                return None

        def done(pixels: Array | None) -> None:
            entry.image = None if pixels is None else to_qimage(pixels, ratio)
            self._asked.remove(node)
            self._fetch.start()
            self.changed.emit()

        entry.signature = wanted
        self._asked.add(node)
        self._background.render((self, node), self._priority, work, done)

    def _evict(self) -> None:
        """Drops the pictures that were used longest ago. An entry that has none yet counts as if it had."""
        usual = 4 * self._size.width() * self._size.height()
        costs = {node: entry.image.sizeInBytes() if entry.image else usual for node, entry in self.entries.items()}
        excess, wanted = sum(costs.values()) - self.budget, set(self._wanted)
        for node, cost in costs.items():
            if excess <= 0:
                break
            if node not in wanted:
                excess -= cost
                del self.entries[node]
