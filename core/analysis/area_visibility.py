"""Computes each area's potentially visible set, by rendering area ids all around a sample of points in it."""

from collections.abc import Iterator, Mapping

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, lengths, vec3
from okeditor.core.data.transforms import BOX_CORNERS
from okeditor.core.edit.properties import set_traits
from okeditor.core.engines.building import build_preview
from okeditor.core.errors import EditError
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import NO_BLEND
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.store.store import Store
from okeditor.core.traversal.rules import area_corners, area_of
from okeditor.core.traversal.scene_queue import SceneQueue

SIDE = 128
# The middle of a box and a point towards each corner, as shares of its edges.
SAMPLE_POINTS = np.vstack([[0.5] * 3, 0.1 + 0.8 * BOX_CORNERS])
_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])


def _areas_in_sight(backend: GlBackend, queue: SceneQueue, view: View, area_of_node: Array) -> Iterator[int]:
    draws = build_preview(queue, view)
    draws = draws.only(cull(draws.queue, view, ~draws.queue.sky)[0][draws.rows])
    target = backend.targets.get("visibility", view.size)
    target.clear()
    # Glass is seen, and hides nothing.
    for part in (draws.only(draws.before_blending), draws.only(~draws.before_blending)):
        if len(part):
            target.bind()
            tints = area_of_node[part.node].astype("<u4").view(np.uint8).reshape(-1, 4)
            backend.draw(part, DrawOverrides("FLAT", tints, blend=NO_BLEND))
            yield from np.unique(np.ascontiguousarray(target.read_color()).view("<u4") & 0xFFFFFF).tolist()


def sample_visibility(
    backend: GlBackend, queue: SceneQueue, checkpoint: Checkpoint = never_cancelled
) -> dict[int, list[str]]:
    """Returns, for each area, the names of the others that were seen from it, or that it was seen from."""
    snapshot, position = queue.snapshot, queue.traversal.position
    areas = snapshot.traits.having("area")
    areas = areas[position[areas] >= 0]
    if len(areas) < 2:
        raise EditError("visibility needs at least two areas: tick Area in the inspector, under Rules")
    areas = areas[np.argsort(position[areas])]
    area_of_node, names = np.zeros(len(position), np.int64), [area_of(snapshot, node).name for node in areas.tolist()]
    for number, node in enumerate(areas, 1):  # An inner area comes later, and overwrites the outer one's number.
        area_of_node[snapshot.tree.subtrees(node[None])] = number
    sees = np.zeros((len(areas) + 1,) * 2, bool)
    for number, corners in enumerate(area_corners(snapshot, areas), 1):
        edges = corners[[4, 2, 1]] - corners[0]
        for eye in corners[0] + SAMPLE_POINTS @ edges:
            checkpoint()
            for look in _DIRECTIONS * (float(lengths(edges).max()) or 1):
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
            f"These lists are a sample: {len(SAMPLE_POINTS)} points in each of {len(sees):,} areas, "
            "looking all around. A view through a narrow gap can be missed."
        )
