"""Matches the nodes of a reloaded scene to those from before, so that the selection and the like can be kept."""

from collections import defaultdict

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.store.store import Store


def match_nodes(old: Store, old_key: int, new: Store, new_key: int) -> Array:
    """Returns for each old node the node of the new scene with the same path, or -1.

    Siblings that share a name are matched in order.
    """
    before, after = old.data, new.data
    if before.names == after.names and before.children == after.children and old_key == new_key:
        return np.arange(before.nodes.count)
    found, pairs = np.full(before.nodes.count, -1), [(old_key, new_key)]
    for old_parent, new_parent in pairs:  # A breadth-first search: the list grows while it is read.
        by_name = defaultdict[str, list[int]](list)
        for child in reversed(after.children.get(new_parent, ())):
            by_name[after.names[child]].append(child)
        for child in before.children[old_parent]:
            if unmatched := by_name[before.names[child]]:
                found[child] = match = unmatched.pop()
                if child in before.children:
                    pairs.append((child, match))
    return found


def remap_mask(mask: Array, matches: Array, count: int) -> Array:
    """Converts a mask of old nodes to a mask of the `count` new ones. `matches` comes from `match_nodes`."""
    moved, kept = np.zeros(count, bool), matches[: len(mask)][mask]
    moved[kept[kept >= 0]] = True
    return moved
