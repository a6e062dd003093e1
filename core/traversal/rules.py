"""Visibility rules that need no code: a draw or step distance, and areas with potentially visible sets."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, Vec3, lengths
from okeditor.core.data.traits import Area
from okeditor.core.data.transforms import box_corners
from okeditor.core.store.snapshot import Snapshot

_NONE = np.empty(0, np.int64)


class VisibilityResult(NamedTuple):
    """The nodes that a rule refuses, and with them their subtrees. `around` has the areas that the viewer is in."""

    too_far: Array = _NONE
    culled_by_area: Array = _NONE
    around: Array = _NONE

    @property
    def nodes(self) -> Array:
        return np.concatenate([self.too_far, self.culled_by_area])


ALL_VISIBLE = VisibilityResult()


def area_of(snapshot: Snapshot, node: int) -> Area:
    area = snapshot.traits[node].area
    assert area is not None
    return area


def area_corners(snapshot: Snapshot, nodes: Array) -> Array:
    areas = [area_of(snapshot, node) for node in nodes.tolist()]
    center, size = (np.reshape([getattr(each, name) for each in areas], (-1, 3)) for name in ("center", "size"))
    return box_corners(snapshot.transforms.matrix[nodes], center - size / 2, center + size / 2)


def _areas_around(snapshot: Snapshot, viewer: Vec3) -> Array:
    """Returns a mask of all areas: whether the viewer is inside the box."""
    traits = snapshot.traits
    matrix = snapshot.transforms.matrix[traits.having("area")]
    local = np.einsum("nij,nj->ni", np.linalg.pinv(matrix[:, :3, :3]), viewer - matrix[:, :3, 3])
    inside: Array = (np.abs(local - traits.column("area", "center")) <= traits.column("area", "size") / 2).all(1)
    inside &= snapshot.transforms.rank[traits.having("area")] == 3
    return inside


def apply_rules(snapshot: Snapshot, position: Array, viewer: Vec3 | None, stepping: bool = False) -> VisibilityResult:
    """Applies the rules of the nodes whose `position` in a traversal is not -1.

    With no viewer nothing is refused, and with a viewer that is in no area, no area is.
    """
    traits, limit = snapshot.traits, "step_within" if stepping else "draw_within"
    if viewer is None or not traits:
        return ALL_VISIBLE
    nodes, areas = traits.having(limit), traits.having("area")
    far = (lengths(snapshot.transforms.matrix[nodes, :3, 3] - viewer) > traits.column(limit)) & (position[nodes] >= 0)
    around = areas[_areas_around(snapshot, viewer) & (position[areas] >= 0)] if len(areas) else _NONE
    homes = [area_of(snapshot, node) for node in around.tolist()]
    if not homes or any(home.sees is None for home in homes):
        return VisibilityResult(nodes[far], _NONE, around)
    names = [name for home in homes for name in (home.name, *(home.sees or ()))]
    seen = np.zeros(len(position), bool)
    seen[areas[np.isin(traits.column("area", "name"), names) & (position[areas] >= 0)]] = True
    # An area that holds a seen one must be traversed to reach it.
    culled_by_area = (snapshot.tree.subtree_sums(seen)[areas] == 0) & (position[areas] >= 0)
    return VisibilityResult(
        nodes[far], areas[culled_by_area & traits.column("area", "pauses") if stepping else culled_by_area], around
    )
