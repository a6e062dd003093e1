"""Detects what has entered or left a trigger volume."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import Array, Vec3, along_axes
from okeditor.core.store.snapshot import Snapshot

VIEWER = -1  # Stands for the viewer where a node id is expected.


class TriggerOccupancy:
    """Remembers what is inside each trigger: the viewer, or the origin of a moving node with no moving ancestor."""

    def __init__(self) -> None:
        self._inside: set[tuple[int, int]] = set()  # Pairs of a trigger and an occupant.

    def changes(
        self, snapshot: Snapshot, triggers: Array, moving: Array, viewer: Vec3 | None
    ) -> Iterator[tuple[int, int, bool]]:
        """Yields a trigger, a node or VIEWER, and whether that has entered: first all exits, and then all entries.

        A trigger that is not among `triggers` keeps its occupants. A trigger ignores itself and its ancestors.
        """
        tree, world = snapshot.tree, snapshot.transforms.matrix
        others = tree.outermost(moving)
        points = world[others, :3, 3]
        if viewer is not None:
            others, points = np.append(others, VIEWER), np.vstack([points, viewer])
        tested = set(triggers.tolist())
        inside = {pair for pair in self._inside if pair[0] not in tested}
        for trigger in triggers[snapshot.transforms.rank[triggers] == 3].tolist():
            with np.errstate(over="ignore", invalid="ignore"):  # A box too thin to invert holds nothing.
                local = along_axes(points - world[trigger, :3, 3], np.linalg.inv(world[trigger, :3, :3]))
            within = set(others[np.abs(local).max(1, initial=0) <= 0.5].tolist())
            inside.update((trigger, other) for other in within.difference(tree.lineage(trigger)))
        before, self._inside = self._inside, inside
        yield from ((*pair, False) for pair in sorted(before - inside))
        yield from ((*pair, True) for pair in sorted(inside - before))
