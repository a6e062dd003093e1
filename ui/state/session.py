"""What all panels share: the document's state, with the camera, the frame and whether the scene runs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.arrays import Array, Vec3, vec3
from okeditor.core.document.document import Document
from okeditor.core.errors import OkError
from okeditor.core.frame.order import RootSorter, order
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.scene.camera import view_through
from okeditor.core.store.matching import carried, counterparts
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.view_dependent import resolved_for_view
from okeditor.ui.state.document_state import DocumentState
from okeditor.ui.widgets.basic import timer

REST_MILLISECONDS = 200
LIVE_MILLISECONDS = 33
GLIMPSE_MILLISECONDS = 1000
# After a reload the window waits for at most this much of a scene that must be played step by step.
REPLAYED_SECONDS = 10


@dataclass(frozen=True)
class Display:
    """How the viewport shows the frame. `wipe` is a share of its width."""

    mode: Mode = Mode.SHADED
    until: int | None = None
    solo: int | None = None
    wipe: float | None = None
    grid: bool = True
    bounds: bool = True
    smooth: bool = True


class Session(DocumentState):
    scene_changed = Signal()
    # At the end of a reload, with the new node for each old one.
    reopened = Signal(object)
    queue_changed = Signal()
    # While the scene runs, `moved` comes for each frame, and `queue_changed` and `pulsed` a few times a second.
    moved = Signal()
    pulsed = Signal()
    # Whoever has been moving the scene's time is to stop.
    taking_over = Signal()
    listener_failed = Signal(str)
    view_changed = Signal()
    engine_changed = Signal()
    settled = Signal()
    display_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.view, self.display = View(), Display()
        self.frozen: View | None = None
        self.camera: int | None = None
        self.following: int | None = None
        self.moving = self.running = False
        self._watched = True
        self.seconds: dict[str, float] = {}
        self._kept: tuple[Array, Array] | None = None
        self._listener_error = ""
        self._fitted: Array | None = None
        self._frame: DrawList | None = None
        self._sorter = RootSorter()
        self._rest = timer(self, REST_MILLISECONDS, self._settle)
        self._live = timer(self, LIVE_MILLISECONDS, self.refresh, repeat=True)

    # The document

    def open(self, document: Document, view: View | None = None) -> None:
        """Without a view, the scene is framed."""
        self._adopt(document)
        self._show_scene(view)
        self.history_changed.emit()

    def reopen(self, document: Document) -> None:
        """A new reading of the same file. What the user has set up stays, as far as its objects are still there."""
        old, key, selection, hidden = self.store, self.scene.key, self.selection, self.hidden
        camera, frozen, display = self.camera, self.frozen, self.display
        document.set_scene(min(self.document.current_scene_index, len(document.scenes) - 1))
        twins = counterparts(old, key, document.store, document.scene.key)
        earlier, scene = self.document, document.scene
        clips, seconds, posed = old.playback.playing, self.scene.time, bool(old.playback.pose)
        if earlier.variant in document.variants:
            document.variant = earlier.variant
        if clips is not None:
            kept = [each for each in scene.animations if each.name in {clip.name for clip in clips}]
            scene.playing = kept if kept or not clips else scene.playing
        self.open(document, self.view)
        if posed and scene.moves and (seconds <= REPLAYED_SECONDS or not scene.loop.stepwise):
            self.edit(lambda: scene.seek(seconds))
        self.frozen, self._frame = frozen, None
        if camera is not None and int(twins[camera]) in self.store.data.lenses:
            self.look_through(int(twins[camera]))
        self.set_hidden(None if hidden is None else carried(hidden, twins, self.store.data.nodes.count))
        self.select(twins[selection][twins[selection] >= 0])
        self.reopened.emit(twins)
        self.display = replace(self.display, solo=display.solo)
        self.display_changed.emit()

    def close(self) -> None:
        self._rest.stop()
        self._live.stop()
        super().close()

    def _show_scene(self, view: View | None) -> None:
        self._enter_scene()
        self.frozen = self.camera = self.following = self._kept = None
        self.display = replace(self.display, until=None, solo=None)
        if view:
            self.set_view(view)
        else:
            self.view = self.view.blank(View().fov)
            self._fit(resolved_for_view(self.queue, self.view).overview, THREE_QUARTERS)
        self.scene_changed.emit()
        self.refresh(force=True)
        self.selection_changed.emit()
        self.display_changed.emit()

    def refresh(self, force: bool = False) -> None:
        """Asks the scene again, and tells the panels what has changed."""
        self._soon.stop()
        if self.is_held:
            return
        if self.document.scene is not self.scene:
            return self._show_scene(None)
        if self.scene.has_draw_hooks != self._live.isActive():
            (self._live.stop if self._live.isActive() else self._live.start)()
        old, before = self.queue, self.selection
        with self._timed("place and ask"):
            self._ask((self.frozen or self.view).eye)
        if old is not self.queue or force or self._listener_has_changed_its_mind():
            self._frame = None
            self._follow(old)
            if not self._rest.isActive():
                self._rest.start()
            if not self.running or old.traversal is not self.queue.traversal:
                self.queue_changed.emit()
            elif self._watched:
                self.moved.emit()
        if not np.array_equal(before, self.selection):
            self.selection_changed.emit()
        self._gather_hook_errors()

    def _listener_has_changed_its_mind(self) -> bool:
        if not self.store.hooks.render_listeners or (old := self._frame) is None:
            return False
        new = order(self.queue, self.frozen or self.view, old.sorting.kept_order)
        return len(new.queue) > len(self.queue) or not np.array_equal(new.rows, old.rows)

    def _follow(self, old: SceneQueue) -> None:
        inside, node = self.queue.traversal.inside, self.following
        if self.camera is not None:
            self.look_through(self.camera if inside[self.camera] else None)
        elif node is not None and inside[node]:
            shift = self.queue.transforms.matrix[node, :3, 3] - old.transforms.matrix[node, :3, 3]
            if shift.any() and old.snapshot.time != self.queue.snapshot.time:
                self._fitted = None
                eye, target = vec3(self.view.eye + shift), vec3(self.view.target + shift)
                self._place(replace(self.view, eye=eye, target=target), False)

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] = time.perf_counter() - start

    def gesture(self, command: Callable[[], object]) -> bool:
        self._rest.start()
        return super().gesture(command)

    # The view and the frame

    @property
    def frame(self) -> DrawList:
        """The frame that is being debugged: that of the frozen view, if there is one."""
        if self._frame is None:
            view, stale = self.frozen or self.view, self.running or (self.moving and not self.frozen)
            with self._timed("cull and sort"):
                if self._kept and np.array_equal(self._kept[0], self.queue.traversal.roots):
                    self._frame = order(self.queue, view, self._kept[1])
                else:
                    self._frame = self._sorter.frame(self.queue, view, self.scene.sort_interval if stale else 1)
        return self._frame

    def set_running(self, running: bool, watched: bool = True) -> None:
        """While it runs the roots are sorted at the engine's interval, and nothing is diagnosed.

        Unless it is `watched`, the window shows only a glimpse now and then, and leaves the time to other work.
        """
        self._watched = watched
        self._rest.setInterval(REST_MILLISECONDS if watched else GLIMPSE_MILLISECONDS)
        if running != self.running:
            self.running, self._kept = running, None
            self._rest.start()
            if not running:
                self._frame = None
                self.queue_changed.emit()

    def keep_order(self, nearest_first: Array | None) -> None:
        """Holds an earlier sort of the roots, until the camera or the time moves."""
        self._kept, self._frame = None if nearest_first is None else (self.queue.traversal.roots, nearest_first), None
        self._rest.start()
        self.view_changed.emit()

    def set_view(self, view: View, moving: bool = False) -> None:
        self.camera = self._fitted = None
        self._kept = self._kept if self.frozen else None
        self._place(view, moving)

    def set_picture(self, size: tuple[int, int], background: tuple[int, int, int]) -> None:
        view = replace(self.view, size=size, background=background)
        if view != self.view:
            self.view = view
            self._place(view if self._fitted is None else view.framing(self._fitted), False)

    def set_engine(self, engine: str) -> None:
        self.view, self.frozen, self._frame = (
            replace(self.view, engine=engine),
            self.frozen and replace(self.frozen, engine=engine),
            None,
        )
        self._place(self.view, False)
        self.engine_changed.emit()

    def _place(self, view: View, moving: bool) -> None:
        old, self.moving = self.view, moving
        self.view = replace(view, size=old.size, background=old.background, engine=old.engine)
        if not self.frozen:
            self._frame = None
        if not (self.running and self._rest.isActive()):
            self._rest.start()
        self.view_changed.emit()

    def _settle(self) -> None:
        if self.moving and not self.frozen and not self.running:
            self._frame = None
        self.moving = False
        for signal in (self.queue_changed, self.pulsed) if self.running else (self.settled,):
            signal.emit()
        if self._listener_error != (error := self.frame.listener_error):
            self._listener_error = error
            self.listener_failed.emit(error)

    @property
    def at_rest(self) -> bool:
        return not (self.running or self._rest.isActive() or self._soon.isActive())

    def frame_rows(self, rows: Array, direction: Vec3 | None = None) -> None:
        queue = resolved_for_view(self.queue, self.view)
        self._fit(queue.extent(None if len(rows) == len(queue) else rows[~queue.sky[rows]]), direction)

    def frame_selection(self) -> None:
        rows = self.queue.rows_under(self.selection)
        if len(rows) or self.current is None:
            self.frame_rows(rows if len(rows) else np.arange(len(self.queue)))
        else:
            low, high = self.queue.snapshot.bounds(self.queue.snapshot.tree.subtrees(self.selection))
            margin = 0 if (high > low).any() else self.view.distance / 8
            self._fit(np.array([low - margin, high + margin]), None)

    def reveal(self, points: Array) -> None:
        """Steps back, if need be, until the points are in the picture along with what is there now."""
        view, (width, height) = self.view, self.view.size
        places = view.project(points)
        if not ((places > 0).all() and (places[:, :2] < view.size).all()):
            middle = [view.unproject(width * x, height * y, view.distance) for x in (0.3, 0.7) for y in (0.2, 0.8)]
            self.set_view(view.framing(np.vstack([points, middle]), margin=1.25))

    def _fit(self, points: Array, direction: Vec3 | None) -> None:
        """The points stay framed if the viewport is resized."""
        self.set_view(self.view.framing(points, direction))
        self._fitted = points

    def look_through(self, camera: int | None) -> None:
        self.camera = self._fitted = None
        if camera is not None:
            try:
                self._place(view_through(self.store, camera, self.view), False)
                self.camera = camera
            except OkError as error:
                self.refused.emit(str(error))

    def freeze(self, frozen: bool) -> None:
        """Thawing goes back to the frozen view."""
        back, self.frozen, self._frame = self.frozen, self.view if frozen else None, None
        self._place(back or self.view, False)
        self.display_changed.emit()

    def show(self, **changes: object) -> None:
        display = replace(self.display, **changes)  # type: ignore[arg-type]
        if display != self.display:
            self.display = display
            self.display_changed.emit()
