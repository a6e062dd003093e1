"""A copy of a document with some fixes made to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from okeditor.core.analysis.states import DocumentCopy, SceneState
from okeditor.core.errors import EditError
from okeditor.core.fix.offers import Fix
from okeditor.core.scene.object import handle
from okeditor.core.store.store import Store
from okeditor.core.traversal.scene_queue import SceneQueue


@dataclass(frozen=True, eq=False)
class ScratchScene:
    copy: DocumentCopy
    fixes: tuple[Fix, ...] = ()

    @property
    def store(self) -> Store:
        return self.copy.store

    def queue(self, state: SceneState) -> SceneQueue:
        return self.copy.queue(state)

    def after(self, fix: Fix, checkpoint: Callable[[], None]) -> "ScratchScene":
        """Raises EditError."""
        if fix.run is None:
            raise EditError(f"'{fix.title}' is a setting of the engine, and cannot be tried here")
        store, known = self.store.fork(), self.store.data.nodes.count
        with store.edit(fix.title):
            fix.make(store, checkpoint)

        def object_of(objects: Callable[[int], Any], node: int) -> Any:
            """A render listener gets the user's own objects, and plain ones for those that a fix has added."""
            return objects(node) if node < known else handle(store, node)

        hook_results = {
            key: replace(own, objects=partial(object_of, own.objects)) for key, own in self.copy.hook_results.items()
        }
        return ScratchScene(DocumentCopy(store, hook_results, {}), (*self.fixes, fix))
