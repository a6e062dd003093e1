"""Runs the session's scene against the clock."""

import time
from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Signal

from okeditor.core.analysis.temporal import FRAME_RATE
from okeditor.core.data.animation import Animation
from okeditor.ui.state.session import Session
from okeditor.ui.widgets.basic import timer

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
# After a longer frame the scene falls behind the clock, or catching up would make the next one longer still.
LONGEST_FRAME = 0.25


class Playback(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.speed = 1.0
        self._last = 0.0
        self._clock = timer(self, int(1000 / FRAME_RATE), self._tick, repeat=True)
        self._interrupted = False
        session.taking_over.connect(self._pause)
        session.scene_changed.connect(self._leave_scene)
        session.reopened.connect(lambda: self.play(self._interrupted))

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def play(self, on: bool) -> None:
        self._session.taking_over.emit()
        if on:
            self._last = time.perf_counter()
            self._clock.start()
            self._session.set_running(True)
            self.changed.emit()

    def _leave_scene(self) -> None:
        self._interrupted = self.playing
        self._pause()

    def _pause(self) -> None:
        if self.playing:
            self._clock.stop()
            self._session.set_running(False)
            self.changed.emit()

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        self.changed.emit()

    def _tick(self) -> None:
        now = time.perf_counter()
        seconds, self._last = min(now - self._last, LONGEST_FRAME), now
        if not self._session.is_held and not self._session.edit(
            lambda: self._session.scene.advance(seconds * self.speed)
        ):
            self.play(False)

    def _nudge(self, command: Callable[[], object]) -> None:
        """One frame of a running game, which then stands still with the order that it had."""
        session = self._session
        self.play(False)
        session.set_running(True)
        self._session.edit(command)
        kept = session.frame.sorting.kept_order
        session.set_running(False)
        session.keep_order(kept)

    def one_step(self) -> None:
        self._nudge(lambda: self._session.scene.step(1 / self._session.scene.step_rate))

    def one_frame(self) -> None:
        self._nudge(lambda: self._session.scene.advance(self.speed / FRAME_RATE))

    def seek(self, seconds: float) -> None:
        self.play(False)
        self._session.keep_order(None)
        self._session.edit(lambda: self._session.scene.seek(seconds))

    def reset(self) -> None:
        self.play(False)
        self._session.edit(self._session.scene.reset)

    def choose(self, animations: Sequence[Animation]) -> None:
        playing, self._session.scene.playing = self.playing, animations
        self.seek(0)
        self.play(playing)
        self.changed.emit()
