"""What a scene offers to draw, from any view: a row for each (node, range, pass)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array, lengths, starts_of
from okeditor.core.data.material import OVERLAY, PASSES, Material, RenderPass
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.paths import Paths
from okeditor.core.data.snapshot import Placements, Slots, Snapshot
from okeditor.core.data.store import Store
from okeditor.core.data.transforms import box_corners, transform_points, world_boxes
from okeditor.core.frame.hooks import Answers, Asker, Submission, Walk
from okeditor.core.frame.state import States


class Reason(StrEnum):
    """Why a node is left out of a frame."""

    DRAWN = "drawn"
    NO_GEOMETRY = "no-geometry"
    NO_PASS = "no-pass"
    ZERO_SCALE = "zero-scale"
    HIDDEN = "hidden"
    ANCESTOR_REFUSED = "ancestor-refused"
    REFUSED = "refused"
    CULLED = "culled"
    INACTIVE = "inactive"


REASONS = tuple(Reason)


@dataclass(frozen=True, eq=False)
class Queue:
    """Rows by pass, then in tree order. `root` is a place in `walk.roots`; `reason` is by walk position."""

    snapshot: Snapshot
    walk: Walk
    answers: Answers
    scene_roots: Sequence[int]
    slots: Slots
    placements: Placements
    slot: Array
    render_pass: Array
    range: Array
    root: Array
    reason: Array

    def __len__(self) -> int:
        return len(self.slot)

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.slots.node[self.slot]
        return nodes

    @cached_property
    def placement(self) -> Array:
        placements: Array = self.slots.placement[self.slot]
        return placements

    @cached_property
    def spheres(self) -> tuple[Array, Array]:
        """The centre and radius of each row's item."""
        return self.placements.center.take(self.placement, 0), self.placements.radius.take(self.placement)

    @cached_property
    def states(self) -> States:
        return States.of(self.slots, self.placements, self.slot, self.render_pass)

    @cached_property
    def root_origins(self) -> Array:
        return self.placements.matrix[self.walk.roots, :3, 3]

    @cached_property
    def root_rows(self) -> tuple[Array, Array]:
        """The first row and the number of rows, by pass and root."""
        roots = len(self.walk.roots)
        counts = np.bincount(self.render_pass.astype(np.int64) * roots + self.root, minlength=3 * roots)
        return starts_of(counts).reshape(3, roots), counts.reshape(3, roots)

    @cached_property
    def paths(self) -> Paths:
        return self.snapshot.paths(self.scene_roots)

    @cached_property
    def pass_bits(self) -> Array:
        """For each node, bit k says that it draws in pass k."""
        bits = np.zeros(len(self.snapshot.names), np.int8)
        for render_pass in range(3):
            bits[self.node[self.render_pass == render_pass]] |= 1 << render_pass
        return bits

    def passes_of(self, node: int) -> list[RenderPass]:
        return [name for bit, name in enumerate(PASSES) if self.pass_bits[node] >> bit & 1]

    def material(self, row: int) -> Material:
        return self.slots.materials[int(self.slots.material[self.slot[row]])]

    def mesh(self, row: int) -> Mesh:
        return self.slots.meshes[int(self.slots.mesh[self.slot[row]])]

    def corners(self, rows: Array) -> Array:
        """The corners of each row's own box, in the world."""
        return box_corners(*self.local_boxes(rows))

    def boxes(self, rows: Array) -> tuple[Array, Array]:
        return world_boxes(*self.local_boxes(rows))

    def local_boxes(self, rows: Array) -> tuple[Array, Array, Array]:
        """Each row's matrix, and the low and high corner of the box that it moves."""
        slot = self.slot[rows]
        low, high = self.slots.low[slot].astype(np.float64), self.slots.high[slot].astype(np.float64)
        return self.placements.matrix[self.placement[rows]], low, high

    def extent(self, rows: Array | None = None) -> Array:
        """Points around these rows, or around all, for framing them: the fewer the rows, the tighter."""
        if rows is None:
            return self._extent
        if 0 < len(rows) <= 300 and self.slots.vertex_count[self.slot[rows]].sum() <= 500_000:
            matrices = self.placements.matrix[self.placement[rows]]
            return np.vstack(
                [transform_points(m, self.mesh(row).extremes()) for m, row in zip(matrices, rows, strict=True)]
            )
        if len(rows) <= 4000:
            return self.corners(rows).reshape(-1, 3)
        low, high = self.boxes(rows)
        return box_corners(np.eye(4)[None], low.min(0)[None], high.max(0)[None]).reshape(-1, 3)

    @cached_property
    def _extent(self) -> Array:
        return self.extent(np.arange(len(self)))

    def subject(self) -> Array:
        """The rows worth looking at: all, less a ground or sky that dwarfs the rest."""
        rows = np.arange(len(self))
        if len(rows) < 8:
            return rows
        low, high = self.boxes(rows)
        size = lengths(high - low)
        rest = size < lengths(high.max(0) - low.min(0)) / 3
        dwarfed = rest.mean() > 0.8 and lengths(high[rest].max(0) - low[rest].min(0)) < size.max() / 4
        return rows[rest] if dwarfed else rows

    def as_if_drawn(self, node: int) -> "Queue":
        """Just this node's rows. If it has none here, those that its ranges would make."""
        rows = np.flatnonzero(self.node == node)
        if len(rows):
            return replace(
                self,
                slot=self.slot[rows],
                render_pass=self.render_pass[rows],
                range=self.range[rows],
                root=self.root[rows],
            )
        slot = self.snapshot.slots_of(np.array([node]))
        return replace(
            self, slot=slot, render_pass=self.slots.render_pass[slot], range=np.arange(len(slot)), root=0 * slot
        )

    def rows_under(self, nodes: Array) -> Array:
        return np.flatnonzero(self.snapshot.topology.under(nodes)[self.node])


class Collector:
    """Asks the hooks each time, and builds a new queue only when the store or an answer has changed."""

    def __init__(self) -> None:
        self._queue: Queue | None = None
        self._walk: Walk | None = None
        self._hidden: Array | None = None

    def walk(self, store: Store, roots: Sequence[int]) -> Walk:
        topology = store.snapshot().topology
        if self._walk is None or self._walk.topology is not topology:
            self._walk = Walk(topology, np.array(roots, np.int64))
        return self._walk

    def collect(
        self, store: Store, roots: Sequence[int], scene_roots: Sequence[int], hidden: Array | None = None
    ) -> Queue:
        snapshot, walk, old = store.snapshot(), self.walk(store, roots), self._queue
        answers = Asker(store, walk, old.answers.errors if old else {}).draw()
        if old is None or old.answers != answers or hidden is not self._hidden or not _same_rows(old, snapshot):
            old = build_queue(snapshot, walk, answers, tuple(scene_roots), hidden)
        elif old.snapshot is not snapshot:
            old = replace(old, snapshot=snapshot, placements=snapshot.placements)
        self._queue, self._hidden = old, hidden
        return old


def _same_rows(queue: Queue, snapshot: Snapshot) -> bool:
    """Moving and renaming change no row, unless something is scaled to or from zero."""
    old = queue.snapshot
    unchanged = old.topology is snapshot.topology and queue.slots is snapshot.slots
    return old is snapshot or (unchanged and np.array_equal(old.placements.rank, snapshot.placements.rank))


def build_queue(
    snapshot: Snapshot, walk: Walk, answers: Answers, scene_roots: Sequence[int], hidden: Array | None = None
) -> Queue:
    """`hidden` is a mask of the nodes whose own ranges the editor hides."""
    slots, placements = snapshot.slots, snapshot.placements
    slot = snapshot.slots_of(walk.nodes)
    render_pass, number = slots.render_pass[slot], slot - snapshot.first_slot[slots.node[slot]]
    reason = np.where(snapshot.slot_count[walk.nodes] > 0, _code(Reason.NO_PASS), _code(Reason.NO_GEOMETRY))

    if answers.custom:
        kept = (render_pass == OVERLAY) | ~np.isin(slots.node[slot], answers.custom)
        slots, placements, chosen = _with_submissions(snapshot, answers.submissions)
        slot, render_pass, number = (
            np.concatenate([default[kept], chosen[:, column]])
            for column, default in enumerate((slot, render_pass, number))
        )

    position = walk.position[slots.node[slot]]
    reason[position] = _code(Reason.ZERO_SCALE)
    # Flattened in one direction, a triangle can still cover pixels.
    kept = placements.rank[slots.placement[slot]] >= np.maximum(slots.corners[slot] - 1, 1)
    reason[position[kept]] = _code(Reason.DRAWN)
    if hidden is not None:
        reason[hidden[walk.nodes]] = _code(Reason.HIDDEN)
    if answers.refused:
        reason[walk.topology.under(np.array(answers.refused))[walk.nodes]] = _code(Reason.ANCESTOR_REFUSED)
        reason[walk.position[answers.refused]] = _code(Reason.REFUSED)
    rows = np.flatnonzero(kept & (reason[position] == _code(Reason.DRAWN)))
    rows = rows[np.argsort(position[rows], kind="stable")] if answers.custom else rows
    rows = rows[np.argsort(render_pass[rows].astype(np.int8), kind="stable")]
    root = np.repeat(np.arange(len(walk.roots)), walk.topology.size[walk.roots])[position[rows]]
    return Queue(
        snapshot, walk, answers, scene_roots, slots, placements,
        slot[rows], render_pass[rows].astype(np.int8), number[rows], root, reason,
    )  # fmt: skip


def _code(reason: Reason) -> np.int8:
    return np.int8(REASONS.index(reason))


def _with_submissions(snapshot: Snapshot, submissions: list[Submission]) -> tuple[Slots, Placements, Array]:
    """Slots and placements with the submitted meshes added, and (slot, pass, range) for each submission."""
    slots, placements = snapshot.slots, snapshot.placements
    rows, extra, meshes = [], list[Submission](), list[Mesh]()
    submitted: Counter[int] = Counter()
    for each in submissions:
        own_count = int(snapshot.slot_count[each.node])
        if each.mesh is not None:
            rows.append((slots.lasting + len(extra), each.render_pass, own_count + submitted[each.node]))
            submitted[each.node] += 1
            extra.append(each)
            meshes.append(each.mesh)
        elif 0 <= each.own_range < own_count:
            rows.append((snapshot.first_slot[each.node] + each.own_range, each.render_pass, each.own_range))
    if extra:
        nodes, new = np.array([each.node for each in extra]), np.arange(len(extra))
        offsets = np.array([each.matrix or np.eye(4).ravel() for each in extra]).reshape(-1, 4, 4)
        added = measure(meshes)
        known = len(placements.radius)
        placed = Placements.of(placements.matrix[nodes] @ offsets, added["low"], added["high"])
        placements = placements.patched(known + new, placed, known + len(extra))
        materials = {material: at for at, material in enumerate(dict.fromkeys(each.material for each in extra))}
        added |= {
            "node": nodes,
            "placement": known + new,
            "mesh": len(slots.meshes) + new,
            "material": len(slots.materials) + np.array([materials[each.material] for each in extra]),
            "render_pass": np.array([each.render_pass for each in extra], np.int8),
        }
        slots = replace(
            slots,
            meshes=[*slots.meshes, *meshes],
            materials=[*slots.materials, *materials],
            **{name: np.concatenate([getattr(slots, name), column]) for name, column in added.items()},  # type: ignore[arg-type]
        )
    return slots, placements, np.array(rows, np.int64).reshape(-1, 3)
