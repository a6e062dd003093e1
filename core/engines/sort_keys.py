"""Building blocks for an engine's `sort`. Unless it says otherwise, each key has one entry for each row of a queue."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY
from okeditor.core.traversal.scene_queue import SceneQueue


def sorted_rows(queue: SceneQueue, opaque: Sequence[Array], blended: Sequence[Array]) -> Array:
    """Sorts each pass by its keys, rising, of which the first matters most. Ties and overlays keep tree order."""
    parts = []
    for render_pass, keys in ((OPAQUE, opaque), (BLENDED, blended), (OVERLAY, [])):
        rows = np.flatnonzero(queue.render_pass == render_pass)
        parts.append(rows[np.lexsort([key[rows] for key in reversed(keys)])] if keys else rows)
    return np.concatenate(parts)


def objects_as_units(queue: SceneQueue) -> tuple[Array, Array, Array]:
    """Makes each object a sort unit. Returns each row's unit, and each unit's node and the centre of its bounds."""
    _, example, unit = np.unique(queue.transform, return_index=True, return_inverse=True)
    return unit, queue.node[example], queue.spheres[0][example]


def tree_position(queue: SceneQueue) -> Array:
    """Rises in tree order: by node, and within a node by range."""
    position: Array = queue.traversal.position[queue.node] << 20 | queue.range
    return position


def first_alike(queue: SceneQueue, values: Array) -> Array:
    """Returns the first row in tree order with the same value. A loader makes each thing when it first meets it."""
    in_tree_order = np.argsort(tree_position(queue), kind="stable")
    _, first, alike = np.unique(values[in_tree_order], return_index=True, return_inverse=True)
    result = np.empty(len(queue), np.int64)
    result[in_tree_order] = in_tree_order[first[alike]]
    return result


def material_order(queue: SceneQueue) -> Array:
    """Rises in the order in which a loader creates the materials, and so gives them their ids."""
    order: Array = tree_position(queue)[first_alike(queue, queue.primitives.material[queue.primitive])]
    return order


def is_cut_out(queue: SceneQueue) -> Array:
    return queue.material_mask(lambda material: material.alpha_mode == "mask")
