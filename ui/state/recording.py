"""Plays the scene frame by frame in the background, and keeps what was wrong with each."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QObject, Signal

from okeditor.core.analysis.sweep import RANKING_SIDE
from okeditor.core.analysis.temporal import FRAME_RATE, CameraPath, FrameResult, frame_count, judge, orbit_path, shots
from okeditor.core.analysis.viewpoints import reduced
from okeditor.core.errors import OkError
from okeditor.core.scene.camera import view_through
from okeditor.core.scene.loop import Event
from okeditor.core.traversal.draw_list import DrawList
from okeditor.ui.state.background import Urgency
from okeditor.ui.state.playback import Playback
from okeditor.ui.state.session import Session


class Recording(QObject):
    """`at` is the moment that the viewport was last sent to."""

    changed = Signal()

    def __init__(self, session: Session, playback: Playback) -> None:
        super().__init__(session)
        self._session, self._playback = session, playback
        self.moments: list[FrameResult] = []
        self.planned, self.at = 0, -1
        self._events: Sequence[Event] = ()
        self._shots: Iterator[tuple[float, DrawList]] | None = None
        self._made_for: tuple[object, ...] = ()
        for signal in (session.taking_over, session.history_changed):
            signal.connect(self.stop)
        session.scene_changed.connect(self._forget)

    @property
    def under_way(self) -> bool:
        return self._shots is not None

    def _state(self) -> tuple[object, ...]:
        session = self._session
        return session.document.history.token, session.view.engine, session.scene.sort_interval, session.scene.playing

    @property
    def outdated(self) -> bool:
        return self._made_for != self._state()

    @property
    def events(self) -> Sequence[Event]:
        """The scene's trigger events. At a frame of the recording they are all of its events, the later ones too."""
        scene = self._session.scene
        at_frame = 0 <= self.at < len(self.moments) and abs(scene.time - self.moments[self.at].time) < 1e-6
        return self._events if at_frame and not self.outdated else scene.events

    def start(self, seconds: float, orbit: bool) -> None:
        session = self._session
        self._playback.play(False)
        view, camera = reduced(session.frozen or session.view, RANKING_SIDE), session.camera
        path: CameraPath = orbit_path(view, seconds)
        if not orbit:
            path = lambda time: view if camera is None else view_through(session.store, camera, view)  # noqa: E731
        self.moments, self.planned, self.at = [], frame_count(seconds, FRAME_RATE), -1
        self._shots, self._made_for = shots(session.scene, path, seconds, hidden=session.hidden), self._state()
        session.set_running(True, watched=False)
        self._next(None)

    def _next(self, earlier: DrawList | None) -> None:
        try:
            shot = next(self._shots, None) if self._shots else None
        except OkError as error:
            self._session.refused.emit(str(error))
            shot = None
        if shot is None:
            self.stop()
            if any(each.wrong_pixels for each in self.moments):
                self.go_to(max(self.moments, key=lambda each: each.wrong_pixels).index)
            return
        (time, draws), index = shot, len(self.moments)

        def done(moment: FrameResult) -> None:
            self.moments.append(moment)
            self._next(draws)

        self._session.background.paint(
            "recording", Urgency.IDLE, lambda backend, check: judge(backend, index, time, draws, earlier, check), done
        )
        self.changed.emit()

    def stop(self) -> None:
        if self._shots:
            self._shots, self._events = None, self._session.scene.events
            self._session.background.cancel("recording")
            self._session.set_running(False)
        self.changed.emit()

    def _forget(self) -> None:
        self.moments, self.planned = [], 0
        self.stop()

    def go_to(self, index: int) -> None:
        """Shows a frame as it was drawn, with the order that it had."""
        if not self.moments:
            return
        session, self.at = self._session, min(max(index, 0), len(self.moments) - 1)
        moment, camera = self.moments[self.at], session.camera
        self._playback.reset()
        session.edit(lambda: session.scene.advance(moment.time))
        if session.frozen:
            session.freeze(False)
        if camera is None or moment.view.eye != session.view.eye:
            session.set_view(moment.view)
        session.keep_order(None if self.outdated else moment.kept)
        self.changed.emit()
