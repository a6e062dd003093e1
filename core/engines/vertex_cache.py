"""The order of a mesh's triangles after Godot's importer has optimised it for the vertex cache, with meshoptimizer."""

import weakref

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import Mesh

# By the id of a mesh's indices, which all its poses share. An entry goes when those do.
_known: dict[int, Array | None] = {}


def vertex_cache_order(mesh: Mesh) -> Array | None:
    """Returns the triangles' numbers in their new order, or None if that is the old one."""
    if (key := id(mesh.indices)) not in _known:
        # Godot's front faces are clockwise, so it swaps two corners first. That changes how the optimiser's ties fall.
        _known[key] = _optimised(mesh.indices.reshape(-1, 3)[:, [0, 2, 1]])
        weakref.finalize(mesh.indices, _known.pop, key, None)
    return _known[key]


def _optimised(triangles: Array) -> Array | None:
    import meshopt

    moved, new_number, _ = meshopt.reorder_mesh(triangles.astype(np.uint32).ravel(), triangles=True, optsize=False)
    # It returns the same triangles with their vertices renumbered. Sorting both lists matches them up.
    order = np.empty(len(triangles), np.int32)
    order[np.lexsort(moved.reshape(-1, 3).T)] = np.lexsort(new_number[triangles].T)
    return None if (np.diff(order) > 0).all() else order
