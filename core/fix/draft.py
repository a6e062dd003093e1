"""A copy of a document with some fixes made to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from okeditor.core.data.store import Store
from okeditor.core.diagnose.states import DocumentCopy, SceneState
from okeditor.core.errors import EditError
from okeditor.core.fix.offers import Fix
from okeditor.core.frame.queue import Queue
from okeditor.core.scene.object import handle


@dataclass(frozen=True, eq=False)
class Draft:
    copy: DocumentCopy
    fixes: tuple[Fix, ...] = ()

    @property
    def store(self) -> Store:
        return self.copy.store

    def queue(self, state: SceneState) -> Queue:
        return self.copy.queue(state)

    def after(self, fix: Fix, checkpoint: Callable[[], None]) -> "Draft":
        """Raises EditError."""
        if fix.run is None:
            raise EditError(f"'{fix.title}' is a setting of the engine, and cannot be tried here")
        store, known = self.store.fork(), self.store.nodes.count
        with store.edit(fix.title):
            fix.make(store, checkpoint)

        def object_of(objects: Callable[[int], Any], node: int) -> Any:
            """A render listener gets the user's own objects, and plain ones for those that a fix has added."""
            return objects(node) if node < known else handle(store, node)

        answers = {key: replace(own, objects=partial(object_of, own.objects)) for key, own in self.copy.answers.items()}
        return Draft(DocumentCopy(store, answers, {}), (*self.fixes, fix))
