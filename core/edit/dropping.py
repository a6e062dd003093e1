"""Drops subtrees straight down until their triangles touch those of something else."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, grouped, lengths
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.data.placed_vertices import placed_vertices
from okeditor.core.data.transforms import world_boxes
from okeditor.core.data.vertical_gap import TriangleTree, first_contact, upward_areas
from okeditor.core.edit.dimensions import extents, primitives_under
from okeditor.core.edit.remeshing import face_normals
from okeditor.core.errors import EditError
from okeditor.core.store.snapshot import Snapshot

MAX_DROPPED, MAX_LIFTS = 10_000, 16
# As a share of the falling object's size: how close counts as touching, and how much narrower it is taken to be, so
# that it slides past a neighbour that it is flush with.
TOLERANCE = 1e-5
# A triangle whose normal is closer than this to level is a wall, and bears nothing.
STEEPEST = 1e-4
_NOT_SOLID = [KINDS.index(Kind.FOG), KINDS.index(Kind.BILLBOARD)]


def drop_offsets(
    snapshot: Snapshot,
    nodes: Array,
    roots: Sequence[int],
    hidden: Array | None = None,
    checkpoint: Checkpoint = never_cancelled,
) -> Array:
    """Returns the offsets that set each subtree down on the scene with these `roots`, or else on the plane y = 0.

    The lowest falls first, so that the others can land on it. Invisible nodes and those in the mask `hidden` bear
    nothing. A subtree that is sunk into a surface is lifted onto it, and one that is under that plane stays there.
    """
    if len(nodes) > MAX_DROPPED:
        raise EditError(f"at most {MAX_DROPPED:,} objects can be dropped at once, not {len(nodes):,}")
    surfaces, offsets = _Surfaces(snapshot, roots, hidden, checkpoint), np.zeros((len(nodes), 3))
    falling = surfaces.take_out(nodes)
    low, high = extents(snapshot, nodes, None, checkpoint)
    for at in np.argsort(low[:, 1], kind="stable").tolist():
        size = float(lengths(high[at] - low[at]))
        tolerance = TOLERANCE * size + 1e-12 * (1 + np.abs(low[at]).max())
        own = primitives_under(snapshot, nodes[at : at + 1])[0]
        triangles = _world_triangles(snapshot, own, checkpoint) if len(own) else np.tile(low[at], (1, 3, 1))
        triangles[..., ::2] += ((low[at] + high[at])[::2] / 2 - triangles[..., ::2]) * TOLERANCE
        gap = surfaces.gap_below(TriangleTree(triangles), tolerance)
        if gap == np.inf:
            gap = low[at, 1] if high[at, 1] > 0 else 0
        offsets[at, 1] = -gap if abs(gap) > tolerance * 1e-2 else 0
        surfaces.put_back(falling[at], offsets[at])
    return offsets


def _world_triangles(snapshot: Snapshot, primitives: Array, checkpoint: Checkpoint) -> Array:
    """Returns n x 3 x 3 corners, counter-clockwise from the front even where a node is mirrored."""
    nodes, parts = snapshot.primitives.node[primitives], []
    for batch in placed_vertices(snapshot.primitives, primitives, snapshot.transforms.matrix[nodes, :3], checkpoint):
        corners, instance = batch.triangles()
        is_mirrored = snapshot.transforms.mirrored[nodes[batch.which]][instance]
        parts.append(batch.points[np.where(is_mirrored[:, None], corners[:, ::-1], corners)])
    return np.concatenate(parts)


class _Surfaces:
    """The primitive instances that can bear something. An index here is one into `_primitives`."""

    def __init__(self, snapshot: Snapshot, roots: Sequence[int], hidden: Array | None, checkpoint: Checkpoint) -> None:
        self._snapshot, self._checkpoint, table = snapshot, checkpoint, snapshot.primitives
        passed = snapshot.tree.subtree_mask(np.array([*snapshot.invisible], np.int64))
        passed |= np.isin(snapshot.kind, _NOT_SOLID)
        own = primitives_under(snapshot, np.array(roots, np.int64))[0]
        own = own[(table.topology[own] == TRIANGLES) & ~passed[table.node[own]]]
        self._primitives = own = own if hidden is None else own[~hidden[table.node[own]]]
        self._nodes = table.node[own]
        boxes = world_boxes(snapshot.transforms.matrix[self._nodes], table.low[own].astype(np.float64), table.high[own])
        self._low, self._high = (np.ascontiguousarray(corner.T) for corner in boxes)  # 3 x instances
        self._offsets, self._is_present = np.zeros((len(own), 3)), np.ones(len(own), bool)
        self._trees: dict[int, TriangleTree | None] = {}

    def take_out(self, nodes: Array) -> list[Array]:
        """Sets aside the instances under these nodes, and returns those of each node."""
        owner = self._snapshot.tree.subtree_labels(nodes)[self._nodes]  # For each instance, an index into `nodes`.
        self._is_present = owner < 0
        taken = np.flatnonzero(owner >= 0)
        by_owner = {int(owner[each[0]]): each for each in grouped(taken, owner[taken])}
        return [by_owner.get(at, taken[:0]) for at in range(len(nodes))]

    def put_back(self, instances: Array, offset: Array) -> None:
        self._offsets[instances], self._is_present[instances] = offset, True
        self._low[1, instances] += offset[1]
        self._high[1, instances] += offset[1]

    def gap_below(self, falling: TriangleTree, tolerance: float) -> float:
        """Returns how far the triangles can fall. It is negative if they must rise, and infinite over nothing."""
        self._checkpoint()
        near = self._is_present & (self._low[1] <= falling.high[1] + tolerance)
        for axis in (0, 2):
            near &= (self._low[axis] <= falling.high[axis]) & (self._high[axis] >= falling.low[axis])
        gap, candidates = np.inf, np.flatnonzero(near)
        for at in candidates[np.argsort(-self._high[1, candidates])].tolist():
            if falling.low[1] - self._high[1, at] >= gap:
                break
            if surface := self._tree(at):
                gap = min(gap, self._gap_over(falling, surface, gap, tolerance))
        return gap

    def _gap_over(self, falling: TriangleTree, surface: TriangleTree, within: float, tolerance: float) -> float:
        contact = first_contact(falling, surface, max(within, 0), tolerance, self._checkpoint)
        if contact is None or contact.gap >= -tolerance:
            return contact.gap if contact else np.inf
        # They cut through each other. A small thing that is stuck in the upper half, as a cup in a table, is no floor.
        areas = [np.prod((each.high - each.low)[::2]) for each in (surface, falling)]
        if areas[0] < areas[1] and surface.low[1] > (falling.low[1] + falling.high[1]) / 2 + tolerance:
            return np.inf
        raised = 0.0
        for _ in range(MAX_LIFTS):  # Lifting it out of one layer of the mesh can push it into the next.
            deepest = first_contact(
                falling, surface, 0, tolerance, self._checkpoint, raised, contact.height + tolerance
            )
            raised -= (deepest or contact).gap
            if not (contact := first_contact(falling, surface, -tolerance, tolerance, self._checkpoint, raised)):
                break
        return -raised

    def _tree(self, at: int) -> TriangleTree | None:
        if at not in self._trees:
            triangles = _world_triangles(self._snapshot, self._primitives[at : at + 1], self._checkpoint)
            areas = lengths(face_normals(triangles))
            triangles = triangles[np.abs(upward_areas(triangles)) > STEEPEST * areas] + self._offsets[at]
            self._trees[at] = TriangleTree(triangles) if len(triangles) else None
        return self._trees[at]
