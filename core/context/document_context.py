"""One open document with all that the panels share about it. It turns changes to the store into a frame and signals."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.context.camera import Camera
from okeditor.core.context.events import Signal, TimerFactory, ensure_started
from okeditor.core.context.place import Place, choose_alike
from okeditor.core.context.selection import HiddenSet, Selection
from okeditor.core.data.arrays import Array
from okeditor.core.document.document import Document
from okeditor.core.engines.building import FrameSequence, build_frame
from okeditor.core.errors import OkError
from okeditor.core.frame.view import View
from okeditor.core.store.changes import NOT_SAVED, Changed, ChangeSet
from okeditor.core.store.matching import match_nodes
from okeditor.core.store.store import Store
from okeditor.core.traversal.draw_list import DrawList

SETTLE_MILLISECONDS = 200
UNWATCHED_MILLISECONDS = 1000
# A draw hook can depend on any Python variable, and nothing announces a change to one, so such a scene is polled.
POLL_MILLISECONDS = 33
# After a reload or a change of engine, a scene that may have to be stepped is replayed only up to this time.
REPLAYED_SECONDS = 10
_SAME_APPEARANCE = Changed.NAMES | NOT_SAVED


@dataclass(frozen=True)
class Display:
    """How the viewport shows the frame."""

    mode: Mode = Mode.SHADED
    until: int | None = None  # The last draw that is shown while the frame is scrubbed.
    solo: str | None = None  # The name of the only pass that is shown.
    wipe: float | None = None  # Where the exact frame begins, as a fraction of the viewport's width.
    grid: bool = True
    bounds: bool = True
    smooth: bool = True


class DocumentContext:
    """Panels read `queue`, which is the latest traversal of the scene, and `frame`, which is culled and sorted from it.

    A change to the store only starts a timer, so a burst of changes costs one `refresh`. Once the scene and the camera
    have stood still for a moment the context *settles*, which is the cue for slow work such as diagnosis.
    """

    def __init__(self, make_timer: TimerFactory) -> None:
        self.document = Document()
        self.scene = self.document.scene
        self.queue = self.scene.queue()
        self.camera, self.selection, self.hidden = Camera(self), Selection(self), HiddenSet(self)
        self.display = Display()
        self.hook_errors: dict[int, str] = {}  # The traceback for each node whose hook raised.
        self.seconds: dict[str, float] = {}  # What each phase of the latest frame took.
        self.appearance_version = 0  # Like the store's version, except that renaming leaves it as it is.
        self.running = False
        self.is_held = False  # Set while the window paints in the middle of an edit, which no panel may see.

        self.scene_changed = Signal[()]()  # Another scene or document is shown.
        self.reloaded = Signal[Array]()  # Gives the new node id for each old one, or -1.
        self.queue_changed = Signal[()]()
        self.settled = Signal[()]()
        # A running scene never settles. It gives `advanced` for each frame, and `queue_changed` and `progressed` only a
        # few times a second, so that the slower panels do not hold it up.
        self.advanced = Signal[()]()
        self.progressed = Signal[()]()
        self.display_changed = Signal[()]()
        self.history_changed = Signal[()]()
        self.hook_errors_changed = Signal[()]()
        self.listener_failed = Signal[str]()  # Gives the render listener's traceback, or "" once it works again.
        self.refused = Signal[str]()
        self.noted = Signal[list[str]]()
        self.commit_typing = Signal[()]()  # Asks for half-typed input to be applied before its object or file changes.
        self.stop_playing = Signal[()]()  # Asks whatever is advancing the scene's time to stop.

        self._watched = True
        self._listener_error = ""
        self._frame: DrawList | None = None
        self._frames = FrameSequence()
        self._refresh_timer = make_timer(0, self.refresh, False)
        self._settle_timer = make_timer(SETTLE_MILLISECONDS, self._settle, False)
        self._poll_timer = make_timer(POLL_MILLISECONDS, self.refresh, True)
        self.camera.frame_view_changed.connect(self._drop_frame)
        self.camera.changed.connect(self._postpone_settling)
        self.camera.mode_changed.connect(self.display_changed.emit)
        self.camera.engine_changed.connect(self._change_engine)
        self.hidden.changed.connect(self.refresh)
        self._subscribe()

    @property
    def store(self) -> Store:
        return self.document.store

    # Opening and closing

    def open(self, document: Document, view: View | None = None) -> None:
        """Shows another document. Without a view, its scene is framed."""
        self._unsubscribe()
        self.document = document
        self._subscribe()
        self._enter_scene(view)
        self.history_changed.emit()

    @property
    def place(self) -> Place:
        camera = self.camera
        return Place(camera.view, camera.frozen, camera.node, self.selection.nodes, self.hidden.mask, self.display.solo)

    def return_to(self, document: Document, place: Place) -> None:
        """Shows a document again that was left at this place."""
        self.open(document, place.view)
        count = document.store.data.nodes.count  # Code in the console may have added some meanwhile.
        self._take_up(place.remapped(np.arange(count), count))

    def reopen(self, document: Document) -> None:
        """Shows a new reading of the same file. What the user has set up stays, as far as its nodes are still there."""
        old, place = self.document, self.place
        choose_alike(old, document)
        new_ids = match_nodes(old.store, self.scene.key, document.store, document.scene.key)
        self.open(document, place.view)
        self.go_to_time_of(old, REPLAYED_SECONDS)
        self._take_up(place.remapped(new_ids, self.store.data.nodes.count))
        self.reloaded.emit(new_ids)

    def go_to_time_of(self, other: Document, most_replayed: float = math.inf) -> None:
        """Plays to where another version of the document is. A scene that has to be stepped there has a limit."""
        scene, seconds = self.scene, other.scene.time
        if not other.store.playback.pose:
            if self.store.playback.pose:
                self.edit(scene.reset)
        elif self.store.playback.pose and scene.time == seconds:
            return
        elif scene.moves and (seconds <= most_replayed or not scene.loop.stepwise):
            self.edit(lambda: scene.seek(seconds))

    def _take_up(self, place: Place) -> None:
        camera = self.camera
        frozen = place.frozen and replace(place.frozen, engine=camera.view.engine)
        camera.frozen, self._frame = frozen, None
        if place.camera_node in self.store.data.lenses:
            camera.look_through(place.camera_node)
        self.hidden.set(place.hidden)
        self.selection.set(place.selected)
        self.display = replace(self.display, solo=place.solo)
        self.display_changed.emit()

    def close(self) -> None:
        self._unsubscribe()
        for timer in (self._refresh_timer, self._settle_timer, self._poll_timer):
            timer.stop()

    def _subscribe(self) -> None:
        self.store.listeners.append(self._on_store_change)
        self.document.history.listeners.append(self._on_history_change)

    def _unsubscribe(self) -> None:
        self.store.listeners.remove(self._on_store_change)
        self.document.history.listeners.remove(self._on_history_change)

    def _enter_scene(self, view: View | None) -> None:
        self.scene, self.hidden.mask, self.hook_errors = self.document.scene, None, {}
        self._play_under_engine()
        self.queue = self.scene.queue()
        self.selection.nodes = self.document.history.selection = np.empty(0, np.int64)
        self.display = replace(self.display, until=None, solo=None)
        self.camera.reset(view)
        self.scene_changed.emit()
        # Pausing emits `queue_changed`, which no panel may get before it has heard of the new scene.
        self.stop_playing.emit()
        self.refresh(force=True)
        self.selection.changed.emit()
        self.display_changed.emit()

    # Following the document

    def _on_store_change(self, changes: ChangeSet) -> None:
        if changes.kinds not in _SAME_APPEARANCE:
            self.appearance_version += 1
        ensure_started(self._refresh_timer)

    def _change_engine(self) -> None:
        self.refresh(force=True)

    def _play_under_engine(self) -> None:
        """Plays the scene under the camera's engine, even after code in the console has drawn it under another."""
        scene, engine = self.scene, self.camera.view.engine
        if scene.engine != engine:
            if scene.time > REPLAYED_SECONDS and scene.plays_differently_under(engine):
                scene.reset()
            scene.engine = engine

    def _on_history_change(self) -> None:
        """Goes to the scene of the restored selection, since an undo in another scene would seem to do nothing."""
        wanted = self.document.history.selection
        scene = self.store.scenes.get(self.store.scene_key(int(wanted[-1]))) if len(wanted) else None
        if scene in self.document.scenes and self.document.scene is self.scene:
            self.document.set_scene(self.document.scenes.index(scene))
        self.refresh()
        self.selection.set(wanted)
        self.history_changed.emit()

    def refresh(self, force: bool = False) -> None:
        """Traverses the scene again, which runs its draw hooks, and signals what has changed."""
        self._refresh_timer.stop()
        if self.is_held:
            return
        if self.document.scene is not self.scene:
            return self._enter_scene(None)
        self._play_under_engine()
        if self.scene.has_draw_hooks:
            ensure_started(self._poll_timer)
        else:
            self._poll_timer.stop()
        old, selection, hidden, selected = self.queue, self.selection, self.hidden, self.selection.nodes
        with self._timed("traversal and hooks"):
            if hidden.mask is not None and (added := self.store.data.nodes.count - len(hidden.mask)) > 0:
                hidden.mask = np.pad(hidden.mask, (0, added))
            self.queue = self.scene.queue(hidden.mask, self.camera.frame_view.eye)
            selection.nodes = selection.in_scene(self.document.history.selection)
        if old is not self.queue or force or self._listener_order_changed():
            self._frame = None
            self.camera.track(old)
            ensure_started(self._settle_timer)
            if not self.running or old.traversal is not self.queue.traversal:
                self.queue_changed.emit()
            elif self._watched:
                self.advanced.emit()
        if not np.array_equal(selected, selection.nodes):
            selection.changed.emit()
        self._gather_hook_errors()

    def _listener_order_changed(self) -> bool:
        """A render listener is the user's code, and may give another order for the same scene and view."""
        if not self.store.hooks.render_listeners or (old := self._frame) is None:
            return False
        new = build_frame(self.queue, self.camera.frame_view, old.sorting.kept_order)
        return len(new.queue) > len(self.queue) or not np.array_equal(new.rows, old.rows)

    def _gather_hook_errors(self) -> None:
        errors, inside = dict(self.queue.hook_results.errors), self.queue.traversal.inside
        errors |= {node: errors.get(node, "") + text for node, text in self.scene.loop.errors.items() if inside[node]}
        if errors != self.hook_errors:
            self.hook_errors = errors
            self.hook_errors_changed.emit()

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] = time.perf_counter() - start

    # Editing

    def edit(self, command: Callable[[], object]) -> bool:
        """Runs a command, and signals its notes or why it was refused. Returns whether it was carried out."""
        history = self.document.history
        token = history.token
        try:
            command()
        except OkError as error:
            self.refused.emit(str(error))
            return False
        finally:
            self.refresh()
        if history.token is not token and history.done and (notes := history.steps[history.done - 1].notes):
            self.noted.emit(notes)
        return True

    def edit_after_typing(self, command: Callable[[], object]) -> bool:
        """Runs a menu's command. Half-typed input is applied first, as the command may select or delete objects."""
        self.commit_typing.emit()
        return self.edit(command)

    def begin_drag(self, name: str) -> None:
        """Opens the one undo step that a whole drag of the mouse becomes."""
        self.document.history.begin(name)

    def drag(self, command: Callable[[], object]) -> bool:
        """Takes back what the drag has done so far, and runs a command in its place."""
        self._settle_timer.start()
        self.document.history.rewind()
        return self.edit(command)

    def end_drag(self, keep: bool) -> None:
        (self.document.history.commit if keep else self.document.history.cancel)()

    # The frame

    @property
    def frame(self) -> DrawList:
        """Returns the frame that is being debugged. While the camera is frozen, it is that of the frozen view."""
        if self._frame is None:
            camera, kept = self.camera, self.camera.kept_sort
            with self._timed("cull and sort"):
                if kept and np.array_equal(kept[0], self.queue.traversal.roots):
                    self._frame = build_frame(self.queue, camera.frame_view, kept[1])
                else:
                    # In motion the roots are sorted only at the engine's interval, as they would be in the game.
                    in_motion = self.running or (camera.moving and not camera.frozen)
                    interval = self.scene.sort_interval if in_motion else 1
                    self._frame = self._frames.frame(self.queue, camera.frame_view, interval)
        return self._frame

    def _drop_frame(self) -> None:
        self._frame = None

    def set_running(self, running: bool, watched: bool = True) -> None:
        """Says whether the scene's time is advancing. While it is, nothing is diagnosed.

        A run that is not `watched`, such as a recording, updates the panels only once a second.
        """
        self._watched = watched
        self._settle_timer.setInterval(SETTLE_MILLISECONDS if watched else UNWATCHED_MILLISECONDS)
        if running != self.running:
            self.running, self.camera.kept_sort = running, None
            self._settle_timer.start()
            if not running:
                self._frame = None
                self.queue_changed.emit()

    def keep_order(self, nearest_first: Array | None) -> None:
        """Holds an earlier sort of the roots, until the camera or the time moves."""
        self.camera.kept_sort = None if nearest_first is None else (self.queue.traversal.roots, nearest_first)
        self._frame = None
        self.camera.changed.emit()

    def set_display(self, **changes: Any) -> None:
        display = replace(self.display, **changes)
        if display != self.display:
            self.display = display
            self.display_changed.emit()

    def frame_selection(self) -> None:
        self.camera.frame_nodes(self.selection.nodes)

    # Settling

    @property
    def at_rest(self) -> bool:
        return not (self.running or self._settle_timer.isActive() or self._refresh_timer.isActive())

    def _postpone_settling(self) -> None:
        if not (self.running and self._settle_timer.isActive()):
            self._settle_timer.start()

    def _settle(self) -> None:
        if self.camera.moving and not self.camera.frozen and not self.running:
            self._frame = None  # Its sort of the roots may be some frames old.
        self.camera.moving = False
        for signal in (self.queue_changed, self.progressed) if self.running else (self.settled,):
            signal.emit()
        if self._listener_error != (error := self.frame.listener_error):
            self._listener_error = error
            self.listener_failed.emit(error)
