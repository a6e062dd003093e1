"""The open document: its edits, the selection and what is hidden. `Session` adds the camera."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QObject, Signal

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.document.document import Document
from okeditor.core.errors import OkError
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.changes import ChangeSet
from okeditor.core.store.store import Store
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.basic import timer


class DocumentState(QObject):
    # Before the selection, the document or its file changes: whatever is half typed belongs to the old one.
    typing_ends = Signal()
    selection_changed = Signal()
    history_changed = Signal()
    hook_errors_changed = Signal()
    refused = Signal(str)
    noted = Signal(list)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.background = Background(self)
        self.document = Document()
        self.scene: OkScene = self.document.scene
        self.queue: SceneQueue = self.scene.queue()
        self.selection: Array = np.empty(0, np.int64)
        self.hidden: Array | None = None
        self.hook_errors: dict[int, str] = {}
        self.is_held = False
        self._soon = timer(self, 0, self.refresh)
        self._listen(True)
        # The window shows a hook's error on its object. Python would also print it, for every new thumbnail.
        self._quiet = logging.NullHandler()
        logging.getLogger("okeditor").addHandler(self._quiet)

    @property
    def store(self) -> Store:
        return self.document.store

    def refresh(self) -> None:
        """Asks the scene again, which takes a viewer."""
        raise NotImplementedError

    def close(self) -> None:
        self._listen(False)
        self._soon.stop()
        self.background.close()
        logging.getLogger("okeditor").removeHandler(self._quiet)

    def _adopt(self, document: Document) -> None:
        self._listen(False)
        self.document = document
        self._listen(True)

    def _enter_scene(self) -> None:
        self.scene, self.hidden, self.hook_errors = self.document.scene, None, {}
        self.queue = self.scene.queue()
        self.selection = self.document.history.selection = np.empty(0, np.int64)

    def _ask(self, viewer: Vec3) -> None:
        if self.hidden is not None and len(self.hidden) < self.store.data.nodes.count:
            self.hidden = np.pad(self.hidden, (0, self.store.data.nodes.count - len(self.hidden)))
        self.queue = self.scene.queue(self.hidden, viewer)
        wanted = self.document.history.selection
        self.selection = wanted[self.queue.traversal.position[wanted] >= 0]

    def _listen(self, on: bool) -> None:
        changes, steps = self.store.listeners, self.document.history.listeners
        (changes.append if on else changes.remove)(self._changed)
        (steps.append if on else steps.remove)(self._stepped)

    def _changed(self, changes: ChangeSet) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _stepped(self) -> None:
        """An undo in another scene goes there, or it would seem to do nothing."""
        wanted = self.document.history.selection
        scene = self.store.scenes.get(self.store.scene_key(int(wanted[-1]))) if len(wanted) else None
        if scene in self.document.scenes and self.document.scene is self.scene:
            self.document.set_scene(self.document.scenes.index(scene))
        self.refresh()
        self.select(wanted)
        self.history_changed.emit()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For a pause in the middle of an edit: the panels keep the scene from before it, and results wait."""
        self.is_held = True
        try:
            with self.background.held():
                yield
        finally:
            self.is_held = False

    def _gather_hook_errors(self) -> None:
        errors, inside = dict(self.queue.hook_results.errors), self.queue.traversal.inside
        errors |= {node: errors.get(node, "") + text for node, text in self.scene.loop.errors.items() if inside[node]}
        if errors != self.hook_errors:
            self.hook_errors = errors
            self.hook_errors_changed.emit()

    def edit(self, command: Callable[[], object]) -> bool:
        """Runs a command, and tells the user its notes or why it was refused."""
        history = self.document.history
        token = history.token
        try:
            command()
        except OkError as error:
            self.refused.emit(str(error))
            return False
        finally:
            self.refresh()
        if history.token is not token and history.done and history.steps[history.done - 1].notes:
            self.noted.emit(history.steps[history.done - 1].notes)
        return True

    def begin_gesture(self, name: str) -> None:
        self.document.history.begin(name)

    def gesture(self, command: Callable[[], object]) -> bool:
        """Replaces what the drag has done so far."""
        self.document.history.rewind()
        return self.edit(command)

    def end_gesture(self, keep: bool) -> None:
        (self.document.history.commit if keep else self.document.history.cancel)()

    # Selection and hiding

    @property
    def current(self) -> int | None:
        """The node that was selected last."""
        return int(self.selection[-1]) if len(self.selection) else None

    def select(self, nodes: Sequence[int] | Array) -> None:
        nodes = np.asarray(nodes, np.int64)
        nodes = nodes[self.queue.traversal.position[nodes] >= 0]
        if not np.array_equal(nodes, self.selection):
            self.typing_ends.emit()
            self.selection = self.document.history.selection = nodes
            self.selection_changed.emit()

    def toggle(self, node: int) -> None:
        self.select(
            self.selection[self.selection != node] if node in self.selection else np.append(self.selection, node)
        )

    def hide_selection(self) -> None:
        """Or shows it again, if all of it is hidden."""
        chosen = self.queue.snapshot.tree.under(self.selection)
        hidden = np.zeros_like(chosen) if self.hidden is None else self.hidden
        self.set_hidden(hidden & ~chosen if hidden[chosen].all() else hidden | chosen)

    def isolate_selection(self) -> None:
        tree = self.queue.snapshot.tree
        chosen = tree.under(self.selection)
        containers = (tree.subtree_sums(chosen) > 0) & (self.queue.snapshot.primitive_count == 0)
        self.set_hidden(~chosen & ~containers)

    def set_hidden(self, hidden: Array | None) -> None:
        self.hidden = hidden if hidden is not None and hidden[self.queue.traversal.nodes].any() else None
        self.refresh()

    @property
    def hidden_count(self) -> int:
        return 0 if self.hidden is None else int(self.hidden[self.queue.traversal.nodes].sum())
