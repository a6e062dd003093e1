"""Keeps the viewport's picture of a capture, the selection's pixels and one pixel's history up to date.

Each takes a replay of the fragments, and so is made on the worker. While the user scrubs, steps are skipped.
"""

from typing import NamedTuple

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import Legend
from okeditor.core.cancellation import Checkpoint
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.timeline import ON_SCREEN
from okeditor.core.context.capture_context import JUDGED_MODES, CaptureContext
from okeditor.core.context.events import Signal
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import pass_title
from okeditor.core.diagnose.pixel_history import PixelHistory
from okeditor.core.diagnose.wording import draw_numbers


class Subject(NamedTuple):
    """All that a picture depends on."""

    capture: Capture
    target: str
    mode: Mode
    until: int | None
    solo: str | None


class CapturePicture:
    """`image` and `legend` are those of `shown`, which may lag behind what the context asks for.

    `selected` is a mask of the pixels that the selection reaches, and `pixel` the x and y of the inspected one.
    """

    def __init__(self, context: CaptureContext) -> None:
        self._context, self._worker = context, context.worker
        self._asked: Subject | None = None
        self._outlined: tuple[object, ...] = ()
        self.shown: Subject | None = None
        self.image: Array | None = None
        self.legend: Legend | None = None
        self.selected: Array | None = None
        self.pixel: tuple[int, int] | None = None
        self.history: PixelHistory | None = None
        self.changed, self.pixel_changed = Signal[()](), Signal[()]()
        for signal in (context.report_changed, context.display_changed):
            signal.connect(self._refresh)
        context.report_changed.connect(self._find_history)
        context.selection_changed.connect(self._find_selected)

    def _subject(self) -> Subject | None:
        """The picture follows the scrubber into whichever target is being drawn to, if that was captured."""
        context, display = self._context, self._context.display
        if (capture := context.capture) is None:
            return None
        target = context.target if display.until is None else capture.target_of(display.until)
        mode = Mode.SHADED if display.mode in JUDGED_MODES and context.report is None else display.mode
        target = target if target in capture.targets else context.target
        return Subject(capture, target, mode, display.until, display.solo)

    def _refresh(self) -> None:
        if (subject := self._subject()) == self._asked:
            return self.changed.emit()
        before, self._asked = self._asked, subject
        if subject is None:
            self._worker.cancel("picture")
            self.shown = self.image = self.legend = None
            return self.changed.emit()

        def work(checkpoint: Checkpoint) -> tuple[Array, Legend]:
            return subject.capture.picture(subject.mode, subject.until, subject.solo, subject.target)

        def done(result: tuple[Array, Legend]) -> None:
            self.shown, self.image = subject, result[0]
            self.legend = None if subject.mode == Mode.SHADED else result[1]
            self.changed.emit()

        self._worker.compute_in_turn("picture", work, done)
        if before is None or before[:2] != subject[:2]:
            self._find_selected()
            self._find_history()

    @property
    def captions(self) -> list[str]:
        """What is special about the picture that is shown."""
        context, shown, captions = self._context, self.shown, []
        if shown is None:
            return []
        draws = shown.capture.draws
        if shown.target not in ON_SCREEN:
            captions.append(f"The target '{shown.target}'")
        if shown.solo is not None:
            captions.append(f"Only the {pass_title(shown.solo)}")
        if shown.until is not None:
            name, target = draws.queue.paths.label(int(draws.node[shown.until])), shown.capture.target_of(shown.until)
            elsewhere = "" if target == shown.target else f", to '{target}', which has no picture"
            captions.append(f"{draw_numbers([shown.until], len(draws))}: {name}{elsewhere}   (Esc shows all)")
        if context.report is None and (context.display.mode in JUDGED_MODES or context.display.wipe is not None):
            captions.append("It could not be judged" if context.current and context.current.failure else "Judging…")
        return captions

    @property
    def is_whole(self) -> bool:
        """Whether it shows all the draws of the target that the context's report is about."""
        shown, context = self.shown, self._context
        return shown is not None and shown == (context.capture, context.target, shown.mode, None, None)

    def _find_selected(self) -> None:
        subject, nodes = self._subject(), self._context.selected_captured
        if (key := (subject and subject[:2], nodes)) == self._outlined:
            return
        self._outlined, self.selected = key, None
        self.changed.emit()

        def done(mask: Array) -> None:
            if key == self._outlined:
                self.selected = mask
                self.changed.emit()

        if subject and nodes:
            capture, target = subject.capture, subject.target
            self._worker.compute_in_turn(
                "selected", lambda _: capture.coverage(capture.draws_under(nodes), target), done
            )

    # Pixels

    def _has_pixel(self, subject: Subject, x: int, y: int) -> bool:
        width, height = subject.capture.target(subject.target).size
        return 0 <= x < width and 0 <= y < height

    def click(self, x: int, y: int, adds: bool = False) -> None:
        """Inspects a pixel, and selects what is on top there. If that is selected, it takes the object behind."""
        context, subject = self._context, self._asked
        if subject is None or not self._has_pixel(subject, x, y):
            return context.select([])
        capture = subject.capture

        def done(nodes: list[int]) -> None:
            keys, old = [capture.hierarchy.keys[node] for node in nodes], context.selection
            if capture is not context.capture:
                return
            if adds:
                context.select([*old, *keys[:1]])
            elif len(old) == 1 and old[0] in keys and is_again:
                context.select([keys[(keys.index(old[0]) + 1) % len(keys)]])
            else:
                context.select(keys[:1])

        is_again = self.pixel is not None and max(abs(x - self.pixel[0]), abs(y - self.pixel[1])) <= 3
        self._worker.compute(
            "pick", lambda _: capture.nodes_at(x, y, subject.until, subject.solo, subject.target), done
        )
        self.inspect(x, y)

    def inspect(self, x: int, y: int) -> None:
        self.pixel = x, y
        self._find_history()

    def _find_history(self) -> None:
        """The pixel stays the same from capture to capture, to show what a change has done to it."""
        subject, pixel = self._subject(), self.pixel

        def done(history: PixelHistory) -> None:
            self.history = history
            self.pixel_changed.emit()

        self._worker.cancel("history")
        self.history = None
        if subject and pixel and not self._has_pixel(subject, *pixel):
            self.pixel = None
        elif subject and pixel and self._context.report:
            self._worker.compute("history", lambda _: subject.capture.pixel(*pixel, subject.target), done)
        self.pixel_changed.emit()
