"""Plays the context's scene in real time, or a step or a frame at a time."""

import time
from collections.abc import Callable, Sequence

from okeditor.core.analysis.temporal import FRAME_RATE
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal, TimerFactory
from okeditor.core.data.animation import Animation

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
# In seconds. After a longer frame the scene falls behind the clock, since catching up would make the next one longer.
LONGEST_FRAME = 0.25


class Playback:
    def __init__(self, context: DocumentContext, make_timer: TimerFactory) -> None:
        self._context = context
        self.speed = 1.0
        self.changed = Signal[()]()
        self._last = 0.0
        self._clock = make_timer(int(1000 / FRAME_RATE), self._tick, True)
        self._interrupted = False  # Whether it was playing when the scene was last replaced.
        context.stop_playing.connect(self._pause)
        context.scene_changed.connect(self._leave_scene)
        context.reloaded.connect(lambda new_ids: self.play(self._interrupted))

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def play(self, on: bool) -> None:
        self._context.stop_playing.emit()
        if on:
            self._last = time.perf_counter()
            self._clock.start()
            self._context.set_running(True)
            self.changed.emit()

    def _leave_scene(self) -> None:
        self._interrupted = self.playing

    def _pause(self) -> None:
        if self.playing:
            self._clock.stop()
            self._context.set_running(False)
            self.changed.emit()

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        self.changed.emit()

    def _tick(self) -> None:
        now = time.perf_counter()
        seconds, self._last = min(now - self._last, LONGEST_FRAME), now
        if not self._context.is_held and not self._context.edit(
            lambda: self._context.scene.advance(seconds * self.speed)
        ):
            self.play(False)

    def _run_one_frame(self, command: Callable[[], object]) -> None:
        """Runs one frame as the game would, and then holds the order of roots that this frame had."""
        context = self._context
        self.play(False)
        context.set_running(True)
        self._context.edit(command)
        kept = context.frame.sorting.kept_order
        context.set_running(False)
        context.keep_order(kept)

    def one_step(self) -> None:
        self._run_one_frame(lambda: self._context.scene.step(1 / self._context.scene.step_rate))

    def one_frame(self) -> None:
        self._run_one_frame(lambda: self._context.scene.advance(self.speed / FRAME_RATE))

    def seek(self, seconds: float) -> None:
        self.play(False)
        self._context.keep_order(None)
        self._context.edit(lambda: self._context.scene.seek(seconds))

    def reset(self) -> None:
        self.play(False)
        self._context.edit(self._context.scene.reset)

    def choose(self, animations: Sequence[Animation]) -> None:
        """Plays these animation clips from their start."""
        playing, self._context.scene.playing = self.playing, animations
        self.seek(0)
        self.play(playing)
        self.changed.emit()
