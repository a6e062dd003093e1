"""Render listeners: code that fills a frame's queues in an order of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, Vec3, lengths, vec3
from okeditor.core.data.material import DEFAULT_MATERIAL, PASSES, Material, RenderPass
from okeditor.core.data.mesh import Mesh
from okeditor.core.frame.frame import Draw
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A range that could be drawn. `center` is that of its bounds, and `distance` is from the eye to there."""

    path: str
    range: int
    render_pass: RenderPass
    material: Material
    center: Vec3
    distance: float
    _row: int
    _node: int
    _objects: Callable[[int], Any]

    @property
    def object(self) -> Any:
        return self._objects(self._node)


class RenderQueues:
    """A frame's opaque, blended and overlay queues. Each draws in the order in which it was filled."""

    def __init__(self, queue: SceneQueue, view: View, rows: Array, objects: Callable[[int], Any]) -> None:
        self.view = view
        self._queue, self._rows, self._objects = queue, rows, objects
        self._queued: list[list[int]] = [[] for _ in PASSES]
        self._taken: set[int] = set()
        self._extra: list[tuple[Submission, int]] = []

    @cached_property
    def entries(self) -> list[Entry]:
        """What the engine would draw without a listener, after hooks and culling, in its order."""
        queue, rows = self._queue, self._rows
        centres = queue.centres(rows)
        columns = (rows, queue.node[rows], queue.range[rows], queue.render_pass[rows], lengths(centres - self.view.eye))
        return [
            Entry(
                queue.paths.of(node), number, PASSES[own], queue.material(row), vec3(at), far, row, node, self._objects
            )
            for at, row, node, number, own, far in zip(centres, *(each.tolist() for each in columns), strict=True)
        ]

    def submit(self, entry: Entry, render_pass: str | None = None) -> None:
        """Puts an entry last in the queue of its own pass, or of another."""
        own, queue = PASSES.index(entry.render_pass), self._queue
        if self._objects is not entry._objects or entry._row >= len(queue) or queue.node[entry._row] != entry._node:
            raise ValueError("an entry holds only for the frame that listed it")
        wanted = own if render_pass is None else PASSES.index(RenderPass(render_pass))
        if wanted == own and entry._row not in self._taken:
            self._taken.add(entry._row)
            return self._queued[own].append(entry._row)
        # An entry that goes to another pass, or comes a second time, needs a row of its own.
        world = queue.transforms.matrix
        offset = np.linalg.pinv(world[entry._node]) @ world[queue.transform[entry._row]]
        again = Submission.of(entry._node, wanted, queue.mesh(entry._row), entry.material, offset)
        self._add(again._replace(render_pass=wanted), entry.range)

    def submit_mesh(
        self, owner: Any, mesh: Mesh, material: Material = DEFAULT_MATERIAL, matrix: ArrayLike | None = None
    ) -> None:
        """Puts any mesh last in its material's queue. It is placed relative to `owner`, and listed under its path."""
        node, position = getattr(owner, "_id", -1), self._queue.traversal.position
        if not 0 <= node < len(position) or position[node] < 0 or self._objects(node) is not owner:
            raise ValueError("the owner of a mesh must be an object of this scene")
        made = Submission.of(node, PASSES.index(material.render_pass), mesh, material, matrix)
        self._add(made, int(self._queue.snapshot.primitive_count[node]))

    def _add(self, submission: Submission, number: int) -> None:
        self._queued[submission.render_pass].append(len(self._queue) + len(self._extra))
        self._extra.append((submission, number))

    def filled(self) -> tuple[SceneQueue, Sorting]:
        """Returns the queue with a new row for each extra draw, and the order. Each row is a sort unit of its own."""
        queue, extra = self._queue, [each for each, _ in self._extra]
        if extra:
            primitives, transforms, primitive = with_meshes(queue.primitives, queue.transforms, extra)
            more = {
                "primitive": primitive,
                "render_pass": primitives.render_pass[primitive],
                "range": np.array([number for _, number in self._extra]),
                "root": queue.traversal.root_of(primitives.node[primitive]),
            }
            columns = {name: np.append(getattr(queue, name), values) for name, values in more.items()}
            queue = queue.view_specific(primitives=primitives, transforms=transforms, **columns)
        rows, every = np.array([row for each in self._queued for row in each], np.int64), np.arange(len(queue))
        centres = queue.centres(every)
        return queue, Sorting(rows, every, queue.node, centres, lengths(centres - self.view.eye))


class RenderListener:
    """Subclass it, and give it to a camera or a scene as its `listener`. It must not call OpenGL."""

    def fill_queues(self, queues: RenderQueues) -> None:
        """Called once a frame. The default is the engine's own order."""
        for entry in queues.entries:
            queues.submit(entry)

    def on_draw(self, draw: Draw) -> None:
        """Called for each draw of the frame, in order."""
