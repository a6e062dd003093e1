"""Plays the scene frame by frame, and has the worker count the wrong pixels of each frame."""

from collections.abc import Iterator, Sequence

from okeditor.core.analysis.temporal import (
    FRAME_RATE,
    CameraPath,
    FrameResult,
    frame_count,
    judge_frame,
    orbit_path,
    played_frames,
)
from okeditor.core.analysis.viewpoints import WORKING_SIDE, scaled_down
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal
from okeditor.core.context.playback import Playback
from okeditor.core.errors import OkError
from okeditor.core.scene.camera import view_through
from okeditor.core.scene.loop import Event
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.state.background import Background, Priority


class Recording:
    """`results` has an entry for each frame judged so far, out of `planned`. `at` is the frame shown, or -1."""

    def __init__(self, context: DocumentContext, background: Background, playback: Playback) -> None:
        self._context, self._background, self._playback = context, background, playback
        self.changed = Signal[()]()
        self.results: list[FrameResult] = []
        self.planned, self.at = 0, -1
        self._events: Sequence[Event] = ()
        self._shots: Iterator[tuple[float, DrawList]] | None = None
        self._made_for: tuple[object, ...] = ()
        for signal in (context.stop_playing, context.history_changed):
            signal.connect(self.stop)
        context.scene_changed.connect(self._forget)

    @property
    def under_way(self) -> bool:
        return self._shots is not None

    def _state(self) -> tuple[object, ...]:
        """Identifies all that a recording depends on."""
        context = self._context
        return (
            context.document.history.token,
            context.camera.view.engine,
            context.scene.sort_interval,
            context.scene.playing,
        )

    @property
    def outdated(self) -> bool:
        return self._made_for != self._state()

    @property
    def events(self) -> Sequence[Event]:
        """Returns the scene's trigger events. At a recorded frame, those of the later frames are included."""
        scene = self._context.scene
        at_frame = 0 <= self.at < len(self.results) and abs(scene.time - self.results[self.at].time) < 1e-6
        return self._events if at_frame and not self.outdated else scene.events

    def start(self, seconds: float, orbit: bool) -> None:
        context = self._context
        self._playback.play(False)
        view, camera = scaled_down(context.camera.frame_view, WORKING_SIDE), context.camera.node
        path: CameraPath = orbit_path(view, seconds)
        if not orbit:
            path = lambda time: view if camera is None else view_through(context.store, camera, view)  # noqa: E731
        self.results, self.planned, self.at = [], frame_count(seconds, FRAME_RATE), -1
        self._shots, self._made_for = (
            played_frames(context.scene, path, seconds, hidden=context.hidden.mask),
            self._state(),
        )
        context.set_running(True, watched=False)
        self._next(None)

    def _next(self, earlier: DrawList | None) -> None:
        """Advances the scene by a frame and queues its check. After the last frame it goes to the worst one."""
        try:
            shot = next(self._shots, None) if self._shots else None
        except OkError as error:
            self._context.refused.emit(str(error))
            shot = None
        if shot is None:
            self.stop()
            if any(each.wrong_pixels for each in self.results):
                self.go_to(max(self.results, key=lambda each: each.wrong_pixels).index)
            return
        (time, draws), index = shot, len(self.results)

        def done(result: FrameResult) -> None:
            self.results.append(result)
            self._next(draws)

        self._background.render(
            "recording",
            Priority.IDLE,
            lambda backend, check: judge_frame(backend, index, time, draws, earlier, check),
            done,
        )
        self.changed.emit()

    def stop(self) -> None:
        if self._shots:
            self._shots, self._events = None, self._context.scene.events
            self._background.cancel("recording")
            self._context.set_running(False)
        self.changed.emit()

    def _forget(self) -> None:
        self.results, self.planned = [], 0

    def go_to(self, index: int) -> None:
        """Shows a frame as it was drawn, with the order that it had."""
        if not self.results:
            return
        context, self.at = self._context, min(max(index, 0), len(self.results) - 1)
        result, camera = self.results[self.at], context.camera.node
        self._playback.reset()
        context.edit(lambda: context.scene.advance(result.time))
        if context.camera.frozen:
            context.camera.freeze(False)
        if camera is None or result.view.eye != context.camera.view.eye:
            context.camera.set_view(result.view)
        context.keep_order(None if self.outdated else result.kept_order)
        self.changed.emit()
