"""Preorder, depth and subtree extents, derived from the child lists. Nothing here recurses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, covered, freeze, read_only


def preorder(roots: Sequence[int], children: Mapping[int, list[int]]) -> list[int]:
    order: list[int] = []
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        order.append(node)
        if node in children:
            stack += children[node][::-1]
    return order


def fold_down(values: Array, parent: Array, combine: np.ufunc) -> None:
    """Replaces each value by `combine` over its ancestors' values and its own, in log(depth) passes."""
    above = parent.copy()
    active = np.flatnonzero(above >= 0)
    while len(active):
        values[active] = combine(values.take(above[active], 0), values.take(active, 0))
        above[active] = above[above[active]]
        active = active[above[active] >= 0]


@dataclass(frozen=True, eq=False)
class TreeIndex:
    """Every tree of a store. The subtree of a node is `order[position[node]:][:size[node]]`."""

    parent: Array
    order: Array
    position: Array
    size: Array

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def of(cls, parent: Array, children: Mapping[int, list[int]]) -> "TreeIndex":
        order = np.array(preorder(np.flatnonzero(parent < 0).tolist(), children), np.int64)
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        last = np.arange(len(order))
        attached = order[parent[order] >= 0]
        np.maximum.at(last, position[parent[attached]], position[attached])
        while not np.array_equal(further := last[last], last):
            last = further
        return cls(parent.copy(), order, position, last[position] - position + 1)

    def relinked(self, parent: Array, children: Mapping[int, list[int]], changed: Collection[int]) -> "TreeIndex":
        """After the child lists of some nodes have changed. Any subtree without one of them moves as a slice."""
        known, count = len(self.order), len(parent)
        opened = set(range(known, count))
        for node in changed:
            while 0 <= node < known and node not in opened:
                opened.add(node)
                node = int(self.parent[node])
        if len(opened) > count // 8:
            return TreeIndex.of(parent, children)
        # Each piece is an opened node alone or an unchanged subtree. ~node marks where an opened one ends.
        pieces, ends, stack = list[int](), dict[int, int](), np.flatnonzero(parent < 0)[::-1].tolist()
        while stack:
            if (node := stack.pop()) < 0:
                ends[~node] = len(pieces)
                continue
            pieces.append(node)
            if node in opened:
                stack += [~node, *children.get(node, ())[::-1]]
        new = np.arange(known, count)
        size, alone = np.append(self.size, 0 * new), list(ends)
        size[alone] = 1
        order = np.append(self.order, new)[concat_ranges(np.append(self.position, new)[pieces], size[pieces])]
        position = np.empty_like(order)
        position[order] = np.arange(count)
        size[alone] = np.cumsum(size[pieces])[np.array(list(ends.values()), np.int64) - 1] - position[alone]
        return TreeIndex(parent.copy(), order, position, size)

    @cached_property
    def depth(self) -> Array:
        depth: Array = (self.parent >= 0).astype(np.int32)
        fold_down(depth, self.parent, np.add)
        return read_only(depth)

    def subtrees(self, nodes: Array) -> Array:
        """These nodes with their descendants, tree after tree."""
        found: Array = self.order[concat_ranges(self.position[nodes], self.size[nodes])]
        return found

    def under(self, nodes: Array) -> Array:
        """A mask of these nodes and their descendants."""
        if self.size[nodes].sum() < len(self.order):
            few = np.zeros(len(self.order), bool)
            few[self.subtrees(nodes)] = True
            return few
        mask: Array = covered(self.position[nodes], self.size[nodes], len(self.order))[self.position]
        return mask

    def outermost(self, nodes: Array) -> Array:
        """Those that are under no other of them, in the order given."""
        parent = self.parent[nodes]
        tops: Array = nodes[(parent < 0) | ~self.under(nodes)[np.maximum(parent, 0)]]
        return tops

    def subtree_sums(self, values: Array) -> Array:
        """For each node, the sum of the values in its subtree."""
        running = np.concatenate([[0], np.cumsum(values[self.order])])
        sums: Array = running[self.position + self.size] - running[self.position]
        return sums

    def children(self, node: int) -> Array:
        below = self.order[self.position[node] + 1 : self.position[node] + self.size[node]]
        found: Array = below[self.parent[below] == node]
        return found

    def lineage(self, node: int) -> list[int]:
        return lineage(self.parent, node)


def lineage(parent: Array, node: int) -> list[int]:
    """The node's root first, the node last."""
    chain = []
    while node >= 0:
        chain.append(node)
        node = int(parent[node])
    return chain[::-1]
