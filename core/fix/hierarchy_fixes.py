"""Fixes that change the tree, so that an engine sorts its objects differently. Nothing moves in the world."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.text import counted
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.edit import hierarchy, transform_edits
from okeditor.core.errors import EditError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix, Target
from okeditor.core.store.store import Store

# An origin within this share of the bounds' radius from their centre is central enough.
CENTRAL = 0.05


class Promote(Fix):
    """Makes the targets roots, for an engine that sorts only those."""

    kind, stage, edits_ranges = "promote", 1, False

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        parent, nodes = context.store.data.nodes.parent, context.queue.node[rows].tolist()
        rows = rows[np.array([parent[node] >= 0 and context.is_free(node) for node in nodes], bool)]
        if count := len(np.unique(context.queue.node[rows])):
            who = context.named(rows) if len(rows) <= 2 else counted(count, "object")
            yield cls(f"Promote {who} to {'roots' if count > 1 else 'a root'}", context.targets(rows))

    @property
    def moved_nodes(self) -> Sequence[int]:
        return self.nodes

    @property
    def in_blender(self) -> str:
        return "use Clear Parent and Keep Transformation, and then Origin to Geometry"

    def run(self, store: Store) -> Iterator[None]:
        return promote_and_centre(store, self.nodes)


@dataclass(frozen=True)
class CentreOrigins(Fix):
    """Moves the origins of `roots`, which hold the targets, to the centres of their bounds."""

    roots: tuple[Target, ...]

    kind, stage, edits_ranges = "centre-origin", 2, False

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        paths, nodes = context.queue.paths, set(context.queue.node[rows].tolist())
        if roots := sorted(filter(context.is_free, {context.store.data.lineage(node)[0] for node in nodes})):
            who = (
                " and ".join(f"'{paths.label(root)}'" for root in roots)
                if len(roots) <= 2
                else counted(len(roots), "root")
            )
            named = tuple(map(context.target, roots))
            yield cls(f"Move the origin of {who} to the centre of the bounds", context.targets(rows), named)

    @property
    def moved_nodes(self) -> Sequence[int]:
        return [each.node for each in self.roots]

    @property
    def in_blender(self) -> str:
        return "use Set Origin, Origin to Geometry, with Bounds Center"

    def run(self, store: Store) -> Iterator[None]:
        return _centre_origins(store, self.moved_nodes)


@dataclass(frozen=True)
class Reorder(Fix):
    """The targets are a near and a far object. Where their branches part, the far one's is moved before the other.

    With `roots_reversed`, the engine draws blended roots last to first, so a far root goes after the near one.
    With `all_reversed`, that holds for any siblings.
    """

    roots_reversed: bool = False
    all_reversed: bool = False

    kind, edits_ranges = "reorder", False

    @classmethod
    def offer(
        cls, context: FixContext, rows: Array, roots_reversed: bool = False, all_reversed: bool = False
    ) -> Iterator[Self]:
        near, far = quoted_apart(context.queue, rows)
        fix = cls(f"Draw {far} before {near}", context.targets(rows), roots_reversed, all_reversed)
        if fix._branches(context.store):
            yield fix

    def _branches(self, store: Store) -> tuple[int, int] | None:
        """Returns the two siblings that hold the targets, or None if one target holds the other."""
        lineages = (store.data.lineage(each.node) for each in self.targets)
        return next((pair for pair in zip(*lineages, strict=False) if len(set(pair)) == len(pair) == 2), None)

    def run(self, store: Store) -> None:
        if not (branches := self._branches(store)):
            raise EditError(f"'{self.title}' needs two objects, neither of which holds the other")
        (near, far), children = branches, store.data.children
        parent = int(store.data.nodes.parent[near])
        scenes = [key for key in store.scenes if {near, far}.issubset(children[key])]
        for holder in [parent] if parent >= 0 else scenes:
            after = self.all_reversed or (parent < 0 and self.roots_reversed)
            hierarchy.reparent(store, [far], holder, children[holder].index(near) + after)


def promote_and_centre(store: Store, nodes: Sequence[int]) -> Iterator[None]:
    """Makes roots of the nodes, each with its origin in its middle, or they would sort no better than before."""
    children = store.data.children
    lineages = sorted((store.data.lineage(node) for node in nodes), key=len, reverse=True)
    promoted_from: dict[int, list[int]] = {lineage[0]: [] for lineage in lineages}
    # A root may be in several scenes, and each of them must keep what was under it.
    scenes = {key: list(children[key]) for key in store.scenes if promoted_from.keys() & children[key]}
    for _, level in groupby(lineages, len):  # The deepest first, so that no promoted node takes another along.
        hierarchy.promote(store, [lineage[-1] for lineage in level])
        yield
    for lineage in lineages:
        if len(lineage) > 1:
            promoted_from[lineage[0]].append(store.data.lineage(lineage[-1])[0])
    # New roots follow their old root in reverse, as the blended pass takes them, so those that tie keep their order.
    for key, roots in scenes.items():
        listed = [each for root in roots for each in (root, *promoted_from.get(root, [])[::-1])]
        store.put_entry("children", key, listed)
    if len(scenes) > 1:
        for root, new in promoted_from.items():
            store.put(np.array(new, np.int64), parent=store.data.nodes.parent[root])
    yield from _centre_origins(store, [store.data.lineage(node)[0] for node in nodes])


def _centre_origins(store: Store, roots: Sequence[int]) -> Iterator[None]:
    snapshot = store.snapshot()  # One serves for all, since setting an origin moves nothing.
    for root in dict.fromkeys(roots):
        yield
        low, high = snapshot.bounds(snapshot.tree.subtrees(np.array([root])))
        if lengths((low + high) / 2 - snapshot.transforms.matrix[root, :3, 3]) > CENTRAL * lengths(high - low) / 2:
            transform_edits.set_origin(store, root, (low + high) / 2)
