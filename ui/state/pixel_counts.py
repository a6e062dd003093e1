"""How many pixels each draw of a frame writes. That takes a query for each draw, so only what is read is counted."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frame import Frame
from okeditor.core.render.capture import pixels_written
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.widgets.basic import timer

UNKNOWN = -1
# One job counts a page for the rows in view, or a batch towards a total. Each job first draws all that comes before,
# and nothing else gets the GL thread meanwhile.
PAGE, BATCH = 256, 4096


class PixelCounts(QObject):
    """Asking for a count that is not known gives None, and has it counted once scrolling or scrubbing has stopped."""

    counted = Signal()

    def __init__(self, parent: QObject, background: Background) -> None:
        super().__init__(parent)
        self._background = background
        self._frame: Frame | None = None
        self._counts = np.empty(0, np.int64)
        self._pages: list[int] = []
        self._all_of = np.empty(0, np.int64)
        self._rested = timer(self, 300, self._count_next)

    def follow(self, frame: Frame | None) -> None:
        if frame is not self._frame:
            self._frame, self._counts = frame, np.full(len(frame or ()), UNKNOWN)
            self.rest()

    def rest(self) -> None:
        self._pages, self._all_of = [], self._all_of[:0]
        self._rested.stop()
        self._background.cancel(self)

    def of(self, draw: int) -> int | None:
        if self._counts[draw] != UNKNOWN:
            return int(self._counts[draw])
        if draw // PAGE not in self._pages:
            self._pages = [*self._pages[-1:], draw // PAGE]
            self._rested.start()
        return None

    def of_all(self, draws: Array) -> Array | None:
        """Takes indices in ascending order."""
        counts: Array = self._counts[draws]
        if (counts != UNKNOWN).all():
            return counts
        if not len(self._all_of):
            self._rested.start()
        self._all_of = draws
        return None

    def _count_next(self) -> None:
        frame, counts = self._frame, self._counts
        self._pages = [page for page in self._pages if (counts[page * PAGE :][:PAGE] == UNKNOWN).any()]
        self._all_of = missing = self._all_of[counts[self._all_of] == UNKNOWN]
        if frame is None or not (self._pages or len(missing)):
            return
        start = self._pages[0] * PAGE if self._pages else int(missing[0])
        stop = start + PAGE if self._pages else min(start + BATCH, int(missing[-1]) + 1)

        def done(written: list[int]) -> None:
            counts[start:stop] = written
            self._count_next()
            self.counted.emit()

        self._background.render(
            self, Priority.IDLE, lambda backend, _: pixels_written(backend, frame, start, stop), done
        )
