"""Which areas can be seen from which, by looking around from a sample of points in each."""

from collections.abc import Iterator, Mapping

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, lengths, vec3
from okeditor.core.data.material import OPAQUE
from okeditor.core.data.transforms import BOX_CORNERS
from okeditor.core.edit.properties import set_traits
from okeditor.core.errors import EditError
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.order import seen_alone, unsorted
from okeditor.core.frame.state import Blend
from okeditor.core.frame.view import View
from okeditor.core.render.backend import DrawOverrides, GlBackend
from okeditor.core.store.store import Store
from okeditor.core.traversal.rules import area_corners, area_of
from okeditor.core.traversal.scene_queue import SceneQueue

SIDE = 128
# The middle of a box and a point towards each corner, as shares of its edges.
PLACES = np.vstack([[0.5] * 3, 0.1 + 0.8 * BOX_CORNERS])
_LOOKS = np.vstack([np.eye(3), -np.eye(3)])


def _areas_in_sight(backend: GlBackend, queue: SceneQueue, view: View, area_of_node: Array) -> Iterator[int]:
    draws = seen_alone(unsorted(queue), view)
    draws = draws.only(cull(draws.queue, view, ~draws.queue.sky)[0][draws.rows])
    target = backend.targets.get("visibility", view.size)
    target.clear()
    # Glass is seen, and hides nothing.
    for part in (draws.only(draws.render_pass == OPAQUE), draws.only(draws.render_pass != OPAQUE)):
        if len(part):
            target.bind()
            tints = area_of_node[part.node].astype("<u4").view(np.uint8).reshape(-1, 4)
            backend.draw(part, DrawOverrides("FLAT", tints, blend=Blend.OFF))
            yield from np.unique(np.ascontiguousarray(target.read_color()).view("<u4") & 0xFFFFFF).tolist()


def sample_visibility(
    backend: GlBackend, queue: SceneQueue, checkpoint: Checkpoint = never_cancelled
) -> dict[int, list[str]]:
    """For each area, the names of the others that were seen from it, or that it was seen from."""
    snapshot, position = queue.snapshot, queue.traversal.position
    areas = snapshot.traits.having("area")
    areas = areas[position[areas] >= 0]
    if len(areas) < 2:
        raise EditError("visibility needs at least two areas: tick Area in the inspector, under Rules")
    areas = areas[np.argsort(position[areas])]
    area_of_node, names = np.zeros(len(position), np.int64), [area_of(snapshot, node).name for node in areas.tolist()]
    for number, node in enumerate(areas, 1):  # An inner area comes later, and takes its nodes back.
        area_of_node[snapshot.tree.subtrees(node[None])] = number
    sees = np.zeros((len(areas) + 1,) * 2, bool)
    for number, corners in enumerate(area_corners(snapshot, areas), 1):
        edges = corners[[4, 2, 1]] - corners[0]
        for eye in corners[0] + PLACES @ edges:
            checkpoint()
            for look in _LOOKS * (float(lengths(edges).max()) or 1):
                view = View(vec3(eye), vec3(eye + look), fov=90, size=(SIDE, SIDE))
                sees[number, list(_areas_in_sight(backend, queue, view, area_of_node))] = True
    mutual = (sees | sees.T)[1:, 1:]
    return {
        node: sorted({names[other] for other in np.flatnonzero(row).tolist()} - {name})
        for node, name, row in zip(areas.tolist(), names, mutual, strict=True)
    }


def apply_visibility(store: Store, sees: Mapping[int, list[str]]) -> None:
    with store.edit("Compute visibility") as step:
        for node, names in sees.items():
            set_traits(store, [node], area={"sees": names})
        step.notes.append(
            f"These lists are a sample: {len(PLACES)} points in each of {len(sees):,} areas, looking all around. "
            "A view through a narrow gap can be missed."
        )
