"""Which objects of a scene that was read again are the ones from before."""

from collections import defaultdict

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.store.store import Store


def counterparts(old: Store, old_key: int, new: Store, new_key: int) -> Array:
    """For each old node, the node of the new scene with the same path, or -1."""
    if old.data.names == new.data.names and old.data.children == new.data.children and old_key == new_key:
        return np.arange(old.data.nodes.count)
    found, pairs = np.full(old.data.nodes.count, -1), [(old_key, new_key)]
    for old_parent, new_parent in pairs:
        named = defaultdict[str, list[int]](list)
        for child in reversed(new.data.children.get(new_parent, ())):
            named[new.data.names[child]].append(child)
        for child in old.data.children[old_parent]:
            if left := named[old.data.names[child]]:
                found[child] = twin = left.pop()
                if child in old.data.children:
                    pairs.append((child, twin))
    return found


def carried(mask: Array, twins: Array, count: int) -> Array:
    """A mask of old nodes, as one of the new."""
    moved, kept = np.zeros(count, bool), twins[: len(mask)][mask]
    moved[kept[kept >= 0]] = True
    return moved
