"""Changes that move the objects of a running game in its tree: reparenting, reordering and promotion."""

from collections.abc import Iterable, Sequence

import numpy as np

from okeditor.core.capture.changes import GONE, PLACE, Change, Edit, layout_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Node
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.data.transforms import compose, decompose
from okeditor.core.engines.app_terms import TreeTerms
from okeditor.core.errors import CaptureError
from okeditor.core.formats.cpp.layout import IDENTITY, SCENE, TRANSFORM, Place
from okeditor.core.formats.cpp.objects import engine_transforms, trs_from_engine


def transform_of(node: Node) -> tuple[float, ...]:
    """Returns an object's position, rotation and scaling."""
    parts = [node.settings.get(name) for name in TRANSFORM]
    is_whole = all(isinstance(part, tuple) for part in parts)
    return tuple(np.ravel(parts).tolist()) if is_whole else IDENTITY  # type: ignore[arg-type]


class Mover:
    """Works out a series of moves, each on the tree as the earlier ones have left it. It takes nodes of that tree."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        if not isinstance(hierarchy.terms, TreeTerms):
            raise CaptureError("only the objects of an Okinawa game can be moved in the tree")
        self._hierarchy, self.layout = hierarchy, layout_of(hierarchy).copied()
        self._transforms: dict[int, tuple[float, ...]] = {}
        self.changes: list[Change] = []

    def world_matrix(self, node: int) -> Array:
        matrix = np.eye(4)
        while node != SCENE:
            transform = self._transforms.get(node) or transform_of(self._hierarchy.objects[node])
            matrix = compose(trs_from_engine(np.array([transform])))[0] @ matrix
            node = SCENE if self.layout.is_member(node) else self.layout.parent_of(node)
        return matrix

    def move(self, node: int, place: Place, keep_world: bool = True) -> None:
        layout, objects = self.layout, self._hierarchy.objects
        if place == layout.place_of(node):
            return
        if place.parent != SCENE and node in layout.lineage(place.parent):
            raise CaptureError(f"'{self._hierarchy.paths.label(node)}' would be its own ancestor")
        transform = self._transform_under(node, place) if keep_world else ()
        parent = SCENE if place.parent == SCENE else objects[place.parent].id
        value = (parent, place.at, int(place.is_member), *transform)
        self.changes.append(Change(objects[node].id, PLACE, value, layout.move(node, place, transform)))
        self._transforms |= {node: transform} if transform else {}

    def _transform_under(self, node: int, place: Place) -> tuple[float, ...]:
        """Returns the transform that keeps an object where it is in the world, or nothing if its own does."""
        old = self.world_matrix(SCENE if self.layout.is_member(node) else self.layout.parent_of(node))
        new = self.world_matrix(SCENE if place.is_member else place.parent)
        if np.array_equal(old, new):
            return ()
        world = self.world_matrix(node)
        trs = decompose((np.linalg.pinv(new) @ world)[None])
        if not np.allclose(new @ compose(trs)[0], world, rtol=1e-4, atol=1e-4 * np.abs(world[:3, :3]).max()):
            raise CaptureError(
                f"'{self._hierarchy.paths.label(node)}' cannot stay where it is in the world: uneven scales above it "
                "shear it, which a position, a rotation and a scaling cannot express"
            )
        return tuple(np.round(engine_transforms(trs)[0], 7).tolist())

    def promote(self, node: int) -> None:
        """Makes an object the last root."""
        self.move(node, Place(SCENE, len(self.layout.under(SCENE)) - (self.layout.parent_of(node) == SCENE)))

    def arrange(self, siblings: Sequence[int]) -> None:
        for node, place in self.layout.moves_to(siblings):
            self.move(node, place)


def _chosen(hierarchy: Hierarchy, ids: Iterable[int]) -> tuple[list[int], str]:
    """Returns their nodes in the tree's order, and what to call them."""
    ids = list(ids)
    nodes = sorted(hierarchy.nodes_with(each for each in ids if each >= 0))
    if not nodes or len(nodes) < len(ids):
        raise CaptureError(GONE)
    return nodes, f"'{hierarchy.paths.label(nodes[0])}'" if len(nodes) == 1 else counted(len(nodes), "object")


def promote(hierarchy: Hierarchy, ids: Iterable[int]) -> Edit:
    """Makes objects roots. They stay where they are in the world."""
    (nodes, what), mover = _chosen(hierarchy, ids), Mover(hierarchy)
    for node in nodes:
        if hierarchy.parent[node] != SCENE:
            mover.promote(node)
    return Edit(f"Promote {what}", mover.changes)


def reparent(
    hierarchy: Hierarchy, ids: Iterable[int], parent: int | None, before: int | None = None, keep_world: bool = True
) -> Edit:
    """Moves objects under the one with the id `parent`, or to the roots: in front of its child `before`, or last."""
    (nodes, what), mover = _chosen(hierarchy, ids), Mover(hierarchy)
    above = SCENE if parent is None else _chosen(hierarchy, [parent])[0][0]
    following = None if before is None else _chosen(hierarchy, [before])[0][0]
    inside = np.zeros(len(hierarchy), bool)  # These move with an ancestor.
    for node in nodes:
        inside[node + 1 : node + int(hierarchy.size[node])] = True
    is_reorder = all(hierarchy.parent[node] == above for node in nodes)
    for node in (node for node in nodes if not inside[node]):
        is_member = mover.layout.is_member(node) and hierarchy.parent[node] == above
        others = [each for each in mover.layout.under(above, is_member) if each != node]
        # Members come before children, so a child that goes in front of one becomes the first.
        passes_members = following is not None and not is_member and mover.layout.is_member(following)
        at = others.index(following) if following in others else 0 if passes_members else len(others)
        if node != following:
            mover.move(node, Place(above, at, is_member), keep_world)
    return Edit(f"{'Reorder' if is_reorder else 'Reparent'} {what}", mover.changes)


def shift(hierarchy: Hierarchy, ids: Iterable[int], by: int) -> Edit:
    """Moves objects one place up among their siblings, or with a `by` of 1 down."""
    (nodes, what), mover = _chosen(hierarchy, ids), Mover(hierarchy)
    for node in nodes[::-by]:
        place = mover.layout.place_of(node)
        siblings = mover.layout.under(place.parent, place.is_member)
        if 0 <= place.at + by < len(siblings) and siblings[place.at + by] not in nodes:
            mover.move(node, place._replace(at=place.at + by))
    return Edit(f"Move {what} {'down' if by > 0 else 'up'}", mover.changes)
