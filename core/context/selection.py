"""Which nodes are selected, and which are hidden."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.context.events import Signal
from okeditor.core.context.owner import Owner
from okeditor.core.data.arrays import Array


class Selection:
    """`nodes` has the ids of the selected nodes of the current scene, with the most recently selected one last.

    The document's undo stack has a copy, so that an edit can select what it makes and undo can restore the selection.
    Two contexts on one document therefore share their selection.
    """

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.nodes: Array = np.empty(0, np.int64)
        self.changed = Signal[()]()

    @property
    def current(self) -> int | None:
        """Returns the node that was selected last."""
        return int(self.nodes[-1]) if len(self.nodes) else None

    def in_scene(self, nodes: Array) -> Array:
        """Returns those of the nodes that are in the current scene, and not deleted."""
        kept: Array = nodes[self._owner.queue.traversal.position[nodes] >= 0]
        return kept

    def set(self, nodes: Sequence[int] | Array) -> None:
        nodes = self.in_scene(np.asarray(nodes, np.int64))
        if not np.array_equal(nodes, self.nodes):
            self._owner.commit_typing.emit()
            self.nodes = self._owner.document.history.selection = nodes
            self.changed.emit()

    def toggle(self, node: int) -> None:
        self.set(self.nodes[self.nodes != node] if node in self.nodes else np.append(self.nodes, node))


class HiddenSet:
    """`mask` has a flag for each node id, or is None while nothing is hidden. It is replaced, never changed in place.

    A flag hides the node's own primitives and not its descendants'. Hiding is no edit, and is never saved.
    """

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.mask: Array | None = None
        self.changed = Signal[()]()

    @property
    def count(self) -> int:
        return 0 if self.mask is None else int(self.mask[self._owner.queue.traversal.nodes].sum())

    def set(self, mask: Array | None) -> None:
        self.mask = mask if mask is not None and mask[self._owner.queue.traversal.nodes].any() else None
        self.changed.emit()

    def toggle(self, nodes: Array) -> None:
        """Hides these subtrees, or shows them again if they are hidden entirely."""
        chosen = self._owner.queue.snapshot.tree.subtree_mask(nodes)
        mask = np.zeros_like(chosen) if self.mask is None else self.mask
        self.set(mask & ~chosen if mask[chosen].all() else mask | chosen)

    def isolate(self, nodes: Array) -> None:
        """Hides everything but these subtrees and those of their ancestors that have no geometry."""
        snapshot = self._owner.queue.snapshot
        chosen = snapshot.tree.subtree_mask(nodes)
        empty_ancestors = (snapshot.tree.subtree_sums(chosen) > 0) & (snapshot.primitive_count == 0)
        self.set(~chosen & ~empty_ancestors)
