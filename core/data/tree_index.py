"""The tree index: all nodes in depth-first preorder, in which every subtree is one slice. Nothing here recurses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, covered, freeze, read_only


def preorder(roots: Sequence[int], children: Mapping[int, list[int]]) -> list[int]:
    """Lists the roots and their descendants depth first, with each node before its children."""
    order: list[int] = []
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        order.append(node)
        if node in children:
            stack += children[node][::-1]
    return order


def combine_with_ancestors(values: Array, parent: Array, combine: np.ufunc) -> None:
    """Combines each node's value with those of all its ancestors, in place: `np.matmul` gives world matrices.

    This is pointer jumping. `values[node]` always covers the path from the node up to, but not including,
    `above[node]`. Each pass doubles the length of that path, so it takes log2(depth) passes.
    """
    above = parent.copy()
    active = np.flatnonzero(above >= 0)
    while len(active):
        values[active] = combine(values.take(above[active], 0), values.take(active, 0))
        above[active] = above[above[active]]
        active = active[above[active] >= 0]


def _inverse_permutation(order: Array) -> Array:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


@dataclass(frozen=True, eq=False)
class TreeIndex:
    """Indexes every tree of a store. The subtree of a node is `order[position[node]:][:size[node]]`."""

    parent: Array  # By node id. It is negative for a root.
    order: Array  # The node ids in preorder. An index into this is a *position*.
    position: Array  # By node id: the inverse of `order`.
    size: Array  # By node id: the number of nodes in its subtree, with itself.

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def of(cls, parent: Array, children: Mapping[int, list[int]]) -> "TreeIndex":
        """Builds the index from scratch."""
        order = np.array(preorder(np.flatnonzero(parent < 0).tolist(), children), np.int64)
        position = _inverse_permutation(order)
        # `last` maps each position to that of the node's last child, or to itself for a leaf.
        last = np.arange(len(order))
        has_parent = np.flatnonzero(parent >= 0)
        np.maximum.at(last, position[parent[has_parent]], position[has_parent])
        # Follow last children down by pointer jumping. The leaf that this reaches is the end of the subtree.
        while not np.array_equal(further := last[last], last):
            last = further
        return cls(parent.copy(), order, position, last[position] - position + 1)

    def relinked(self, parent: Array, children: Mapping[int, list[int]], changed: Collection[int]) -> "TreeIndex":
        """Returns the index after nodes were added, and the lists of children of the nodes `changed` were edited.

        It equals `TreeIndex.of(parent, children)`, but copies each unchanged subtree as a slice of the old order.
        """
        # 1. A node is dirty if its subtree may differ: it is new, or changed, or an old ancestor of a changed node.
        known, count = len(self.order), len(parent)
        dirty = set(range(known, count))
        for node in changed:
            while 0 <= node < known and node not in dirty:
                dirty.add(node)
                node = int(self.parent[node])
        if len(dirty) > count // 8:
            return TreeIndex.of(parent, children)

        # 2. Traverse the new trees, but descend only into dirty nodes. That cuts the new order into pieces, each of
        # which is either one dirty node or a whole clean subtree. On the stack, ~node marks the end of a subtree.
        pieces: list[int] = []  # The first node of each piece.
        last_piece: dict[int, int] = {}  # For each dirty node, the index of the last piece in its subtree.
        stack = np.flatnonzero(parent < 0)[::-1].tolist()
        while stack:
            if (node := stack.pop()) < 0:
                last_piece[~node] = len(pieces) - 1
                continue
            pieces.append(node)
            if node in dirty:
                stack += [~node, *children.get(node, ())[::-1]]

        # 3. Copy the pieces from the old order, with the new nodes appended to it. For now, `size` is a piece's length.
        new, dirty_ids = np.arange(known, count), list(last_piece)
        size = np.append(self.size, np.ones_like(new))
        size[dirty_ids] = 1
        order = np.append(self.order, new)[concat_ranges(np.append(self.position, new)[pieces], size[pieces])]
        position = _inverse_permutation(order)

        # 4. A dirty node's subtree ends where its last piece does.
        size[dirty_ids] = np.cumsum(size[pieces])[list(last_piece.values())] - position[dirty_ids]
        return TreeIndex(parent.copy(), order, position, size)

    @cached_property
    def depth(self) -> Array:
        """The number of ancestors of each node."""
        depth: Array = (self.parent >= 0).astype(np.int32)
        combine_with_ancestors(depth, self.parent, np.add)
        return read_only(depth)

    def subtrees(self, nodes: Array) -> Array:
        """Returns these nodes with their descendants, one subtree after another."""
        return self.order[concat_ranges(self.position[nodes], self.size[nodes])]

    def subtree_labels(self, nodes: Array) -> Array:
        """Takes nodes of which none is under another. Returns by node id the index of the one that it is in, or -1."""
        labels = np.full(len(self.order), -1)
        labels[self.subtrees(nodes)] = np.repeat(np.arange(len(nodes)), self.size[nodes])
        return labels

    def subtree_mask(self, nodes: Array) -> Array:
        """Returns a mask, by node id, of these nodes and their descendants."""
        if self.size[nodes].sum() < len(self.order):
            few = np.zeros(len(self.order), bool)
            few[self.subtrees(nodes)] = True
            return few
        # Nested subtrees would be listed many times over, so mark their ranges of positions instead.
        return covered(self.position[nodes], self.size[nodes], len(self.order))[self.position]

    def outermost(self, nodes: Array) -> Array:
        """Returns those of the nodes that are not descendants of the others, in the order given."""
        parent = self.parent[nodes]
        return nodes[(parent < 0) | ~self.subtree_mask(nodes)[np.maximum(parent, 0)]]

    def subtree_sums(self, values: Array) -> Array:
        """Takes a value for each node, and returns for each node the sum over its subtree."""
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
    """Lists the node's ancestors from its root down, and then the node itself."""
    chain = []
    while node >= 0:
        chain.append(node)
        node = int(parent[node])
    return chain[::-1]
