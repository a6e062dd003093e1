"""The sort keys behind a frame's order. Checks read them to say why two draws came in the wrong order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array


@dataclass(frozen=True, eq=False)
class Sorting:
    """A *sort unit* is what an engine sorts as a whole: a root, an object or a single range."""

    rows: Array  # Every row of the queue, culled or not, in draw order.
    unit: Array  # For each row of the queue, its sort unit: an index into the three arrays below.
    node: Array  # The node that stands for each unit.
    points: Array  # The point in the world that each unit is sorted by: units x 3.
    distance: Array  # The sort key: how far the engine takes that point to be from the eye.
    kept_order: Array | None = None  # If the units are the roots, a sort of them that later frames may keep.
    # For each row, a number for the explicit order that is set on it. It is equal for rows that only distance orders.
    explicit: Array | None = None

    @cached_property
    def nearest_first(self) -> Array:
        return np.argsort(self.distance, kind="stable") if self.kept_order is None else self.kept_order

    @cached_property
    def rank(self) -> Array:
        """Each unit's index in `nearest_first`."""
        return np.argsort(self.nearest_first)

    @cached_property
    def fresh_rank(self) -> Array:
        """What `rank` would be if the units were sorted again in this frame."""
        return np.argsort(np.argsort(self.distance, kind="stable"))
