"""What a model costs to draw and to ship, and how much a fix may add to that."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from okeditor.core.data.material import BLENDED
from okeditor.core.store.store import Store

# By default a fix may leave twice the draws plus four, and three times the blended triangles.
DRAW_FACTOR, EXTRA_DRAWS, TRIANGLE_FACTOR = 2, 4, 3


class Cost(NamedTuple):
    """Over all scenes. A draw is one range of one object. `bytes` is the size as saved, or 0 until it is known."""

    draws: int
    triangles: int
    nodes: int
    blended_triangles: int
    bytes: int = 0


def cost_of(store: Store, scene_keys: Iterable[int]) -> Cost:
    """A range counts as blended if it is in any variant."""
    snapshot, data = store.snapshot(), store.data
    roots = dict.fromkeys(root for key in scene_keys for root in data.children[key])
    nodes = snapshot.tree.subtrees(np.array(list(roots), np.int64))
    own, table = snapshot.primitives_of(nodes), snapshot.primitives
    triangles = table.triangle_counts(own)
    blends = table.render_pass[own] == BLENDED
    for variant in data.variants:
        blends |= np.array([each.blends for each in data.materials])[data.materials_under(variant, own)]
    return Cost(len(own), int(triangles.sum()), len(nodes), int(triangles[blends].sum()))


class Budget(NamedTuple):
    """The most draws and triangles that the fixed model may have."""

    draws: int
    triangles: int

    @classmethod
    def around(cls, cost: Cost, draws: int | None = None, triangles: int | None = None) -> "Budget":
        """Fills in the defaults. A fix that adds nothing is always allowed."""
        draws = cost.draws * DRAW_FACTOR + EXTRA_DRAWS if draws is None else draws
        triangles = cost.triangles + cost.blended_triangles * (TRIANGLE_FACTOR - 1) if triangles is None else triangles
        return cls(max(draws, cost.draws), max(triangles, cost.triangles))

    def allows(self, cost: Cost) -> bool:
        return cost.draws <= self.draws and cost.triangles <= self.triangles

    def left_over(self, cost: Cost) -> dict[str, int]:
        return {"draws": max(self.draws - cost.draws, 0), "triangles": max(self.triangles - cost.triangles, 0)}
