"""How each engine orders a queue. A new one is a function, a line in ENGINES and a name in engine_names.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths, starts_of
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.data.transforms import transform_points
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue


@dataclass(frozen=True, eq=False)
class Sorting:
    """`rows` is the whole queue in draw order. `unit` says, for each row of the queue, what it was sorted as part of.

    The rest is by unit: the node that stands for it, its sort point and its distance.
    """

    rows: Array
    unit: Array
    node: Array
    points: Array
    distance: Array
    kept_order: Array | None = None

    @cached_property
    def nearest_first(self) -> Array:
        return np.argsort(self.distance, kind="stable") if self.kept_order is None else self.kept_order

    @cached_property
    def rank(self) -> Array:
        return np.argsort(self.nearest_first)

    @cached_property
    def fresh_rank(self) -> Array:
        """As `rank` would be after a sort in this frame."""
        return np.argsort(np.argsort(self.distance, kind="stable"))


def okinawa(queue: SceneQueue, view: View, nearest_first: Array | None = None) -> Sorting:
    """Roots by their origins, and nothing under a root. `nearest_first` is an earlier sort to keep."""
    distance = lengths(queue.root_origins - view.eye)
    roots = np.argsort(distance, kind="stable") if nearest_first is None else nearest_first
    starts, counts = queue.root_rows
    walks = ((OPAQUE, roots), (BLENDED, roots[::-1]), (OVERLAY, np.arange(len(roots))))
    rows = np.concatenate([concat_ranges(starts[at, each], counts[at, each]) for at, each in walks])
    return Sorting(rows, queue.root, queue.traversal.roots, queue.root_origins, distance, roots)


def _arranged(queue: SceneQueue, opaque: list[Array], blended: list[Array]) -> Array:
    """Each pass by its keys, the first deciding most. Ties, and the overlay pass, keep tree order."""
    parts = []
    for render_pass, keys in ((OPAQUE, opaque), (BLENDED, blended), (OVERLAY, [])):
        rows = np.flatnonzero(queue.render_pass == render_pass)
        parts.append(rows[np.lexsort([key[rows] for key in reversed(keys)])] if keys else rows)
    return np.concatenate(parts)


def _of_materials(queue: SceneQueue, test: Callable[..., bool]) -> Array:
    hook_results: Array = np.array([test(each) for each in queue.primitives.materials], bool)[
        queue.primitives.material[queue.primitive]
    ]
    return hook_results


def _first_alike(queue: SceneQueue, values: Array) -> Array:
    """For each row, the first row in tree order with the same value: loaders make things as they meet them."""
    in_tree_order = np.lexsort((queue.range, queue.traversal.position[queue.node]))
    _, first, alike = np.unique(values[in_tree_order], return_index=True, return_inverse=True)
    result = np.empty(len(queue), np.int64)
    result[in_tree_order] = in_tree_order[first[alike]]
    return result


def _tree_place(queue: SceneQueue) -> Array:
    place: Array = queue.traversal.position[queue.node] << 20 | queue.range
    return place


def _material_age(queue: SceneQueue) -> Array:
    age: Array = _tree_place(queue)[_first_alike(queue, queue.primitives.material[queue.primitive])]
    return age


def _objects(queue: SceneQueue) -> tuple[Array, Array, Array]:
    """Each row's object as a unit; and for each unit a row of it, and the centre of its bounds."""
    _, example, unit = np.unique(queue.transform, return_index=True, return_inverse=True)
    return unit, example, queue.spheres[0][example]


def range_centres(queue: SceneQueue, rows: Array) -> Array:
    matrix, low, high = queue.local_boxes(rows)
    return transform_points(matrix, (low + high) / 2)


def _ironseed(queue: SceneQueue, view: View) -> Sorting:
    unit, example, points = _objects(queue)
    distance = lengths(points - view.eye)
    return Sorting(_arranged(queue, [distance[unit]], [-distance[unit]]), unit, queue.node[example], points, distance)


def _unity(queue: SceneQueue, view: View) -> Sorting:
    unit, example, points = _objects(queue)
    distance = view.to_eye_space(points)[:, 2] if view.ortho_height else lengths(points - view.eye)
    cut_out = _of_materials(queue, lambda material: material.alpha_mode == "mask")
    rows = _arranged(queue, [cut_out, distance[unit]], [-distance[unit]])
    return Sorting(rows, unit, queue.node[example], points, distance)


def _godot(queue: SceneQueue, view: View) -> Sorting:
    unit, example, points = _objects(queue)
    distance = lengths(points - view.eye)
    if view.ortho_height:  # There it takes the corner of the box that is nearest along the view.
        low, high = queue.boxes(np.arange(len(queue)))
        by_unit, starts = np.argsort(unit), starts_of(np.bincount(unit))
        points = np.where(
            view.axes[2] > 0, np.maximum.reduceat(high[by_unit], starts), np.minimum.reduceat(low[by_unit], starts)
        )
        distance = view.to_eye_space(points)[:, 2]
    rows = _arranged(
        queue, [_material_age(queue), queue.primitives.mesh[queue.primitive], distance[unit]], [-distance[unit]]
    )
    return Sorting(rows, unit, queue.node[example], points, distance)


def _threejs(queue: SceneQueue, view: View) -> Sorting:
    points = range_centres(queue, np.arange(len(queue)))
    depth = view.to_eye_space(points)[:, 2]
    plain = _of_materials(queue, lambda material: material.transmission == 0)
    # Ties go by object id, so by when the loader has a mesh's data, and indices are fetched last.
    # A mesh with several users is cloned for each, after all the others have been made.
    mesh = queue.primitives.mesh[queue.primitive]
    first_user = queue.node[_first_alike(queue, mesh)]
    indexed = (
        np.bincount(queue.node, queue.primitives.attribute_mask[queue.primitive] & AttributeMask.INDICES)[first_user]
        > 0
    )
    ids = [np.bincount(mesh)[mesh] > 1, indexed, queue.traversal.position[first_user], _tree_place(queue)]
    rows = _arranged(queue, [_material_age(queue), depth, *ids], [plain, -depth, *ids])
    return Sorting(rows, np.arange(len(queue)), queue.node, points, depth)


def _babylon(queue: SceneQueue, view: View) -> Sorting:
    # Its loader makes later users of a mesh instances, which draw with the first, unless mirrored against it.
    primitive, mirrored = queue.primitive, queue.transforms.mirrored[queue.transform]
    source = _first_alike(
        queue, queue.primitives.mesh[primitive].astype(np.int64) << 32 | queue.primitives.material[primitive]
    )
    source = np.where(mirrored == mirrored[source], source, np.arange(len(queue)))
    heads, unit = np.unique(source, return_inverse=True)
    # It never works out the bounds of a primitive without indices, and sorts that by its node's origin.
    indexed = queue.primitives.attribute_mask[primitive] & AttributeMask.INDICES > 0
    origins = queue.transforms.matrix[queue.transform[heads], :3, 3]
    points = np.where(indexed[heads, None], range_centres(queue, heads), origins)
    distance, age = lengths(points - view.eye), _tree_place(queue)[source]
    cut_out = _of_materials(queue, lambda material: material.alpha_mode == "mask")
    rows = _arranged(queue, [cut_out, _material_age(queue), age], [-distance[unit], age])
    return Sorting(rows, unit, queue.node[heads], points, distance)


@dataclass(frozen=True)
class Engine:
    """`unit` and `point` are what sentences call what is sorted, and by what. `setting` overrides its order."""

    title: str
    sort: Callable[[SceneQueue, View], Sorting]
    unit: str
    point: str
    setting: str = ""
    opaque_by_material: bool = False
    back_faces_first: bool = False


ENGINES = {
    "okinawa": Engine("Okinawa", okinawa, "root", "origin"),
    "ironseed": Engine("Ironseed", _ironseed, "object", "centre", "a render listener that queues them in order"),
    "threejs": Engine(
        "three.js", _threejs, "range", "centre", "renderOrder", opaque_by_material=True, back_faces_first=True
    ),
    "babylon": Engine("Babylon.js", _babylon, "range", "centre", "alphaIndex", opaque_by_material=True),
    "godot": Engine("Godot", _godot, "object", "centre", "sorting_offset or render_priority", opaque_by_material=True),
    "unity": Engine("Unity", _unity, "object", "centre", "the material's render queue"),
}
LISTENER = Engine("the render listener", okinawa, "range", "centre", "another order")
