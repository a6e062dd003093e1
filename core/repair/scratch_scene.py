"""A scratch scene: a private copy of a document with some fixes made to it, so that they can be measured."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.analysis.states import DocumentCopy, SceneState
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.material import BLENDED
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix, Target
from okeditor.core.repair.cost import Cost, cost_of
from okeditor.core.store.store import Store
from okeditor.core.traversal.scene_queue import SceneQueue


@dataclass(frozen=True, eq=False)
class ScratchScene:
    copy: DocumentCopy
    fixes: tuple[Fix, ...] = ()

    @property
    def store(self) -> Store:
        return self.copy.store

    @cached_property
    def cost(self) -> Cost:
        return cost_of(self.store, self.copy.hook_results)

    @cached_property
    def tied_draws(self) -> int:
        """The number of blended ranges without an engine setting whose centre is also that of another."""
        count = 0
        for queue in (self.queue(SceneState(key)) for key in self.copy.hook_results):
            is_set = np.isin(queue.node, list(queue.snapshot.engine_settings))
            centres = queue.centres(np.flatnonzero((queue.render_pass == BLENDED) & ~is_set))
            alike = np.unique(centres, axis=0, return_counts=True)[1]
            count += int(alike[alike > 1].sum())
        return count

    @property
    def keeps_look(self) -> bool:
        return all(fix.keeps_look for fix in self.fixes)

    @property
    def needs_code(self) -> bool:
        return not all(fix.saved_in_file for fix in self.fixes)

    def queue(self, state: SceneState) -> SceneQueue:
        return self.copy.queue(state)

    def users_of(self, names: Collection[str], scene_keys: Iterable[int]) -> tuple[Target, ...]:
        """Returns the objects of these scenes that have a material with one of these names."""
        targets: dict[int, Target] = {}
        for key in scene_keys:
            context = FixContext(self.store, queue := self.queue(SceneState(key)))
            rows = context.in_file(np.flatnonzero(queue.material_mask(lambda each: each.name in names)))
            targets = {node: context.target(node) for node in queue.nodes_of(rows)} | targets
        return tuple(targets.values())

    def after(self, fix: Fix, checkpoint: Checkpoint) -> "ScratchScene":
        """Returns a further copy with one more fix. Raises EditError."""
        store = self.store.fork()
        fix.make(store, checkpoint)
        return ScratchScene(DocumentCopy(store, self.copy.hook_results, {}), (*self.fixes, fix))
