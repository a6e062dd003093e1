"""Makes the queue: walks the trees, and takes in what the hooks answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.data.material import OPAQUE, OVERLAY
from okeditor.core.data.snapshot import Placements, Slots, Snapshot
from okeditor.core.data.store import Store
from okeditor.core.frame.hooks import DRAW_HOOKS, Answers, Asker, Walk
from okeditor.core.frame.queue import REASONS, Queue, Reason
from okeditor.core.frame.rules import ruling
from okeditor.core.frame.submissions import Submission, with_meshes


class Collector:
    """Asks the hooks each time, and builds a new queue only when the store or an answer has changed."""

    def __init__(self) -> None:
        self._queue: Queue | None = None
        self._walk: Walk | None = None

    def walk(self, store: Store, roots: Sequence[int]) -> Walk:
        topology = store.snapshot().topology
        if self._walk is None or self._walk.topology is not topology:
            self._walk = Walk(topology, np.array(roots, np.int64))
        return self._walk

    def collect(
        self,
        store: Store,
        roots: Sequence[int],
        scene_roots: Sequence[int],
        hidden: Array | None = None,
        viewer: Vec3 | None = None,
        listening: tuple[Any, Callable[[int], Any]] = (None, int),
    ) -> Queue:
        """With a `viewer`, no hook is asked where a rule says no. `listening` is for the answers to carry."""
        snapshot, walk, old = store.shown(), self.walk(store, roots), self._queue
        barred = ruling(snapshot, walk.position, viewer if walk.positions_of(store, DRAW_HOOKS) else None).nodes
        answers = Asker(store, walk, barred).draw()
        answers.listener, answers.objects = listening
        if old is None or old.answers != answers or hidden is not old.hidden or walk is not old.walk:
            self._queue = build_queue(snapshot, walk, answers, tuple(scene_roots), hidden)
        else:
            self._queue = at_moment(old, snapshot)
        return self._queue


def at_moment(queue: Queue, snapshot: Snapshot) -> Queue:
    """The same answers, for a snapshot of the same tree."""
    old = queue.snapshot
    if snapshot is old:
        return queue
    # Moving and renaming change no row, unless something is scaled to or from zero.
    if (
        queue.slots is old.slots
        and old.slots.material is snapshot.slots.material
        and (old.traits is snapshot.traits and old.invisible == snapshot.invisible)
        and np.array_equal(old.placements.rank, snapshot.placements.rank)
    ):
        return queue.changed(snapshot=snapshot, slots=snapshot.slots, placements=snapshot.placements)
    return build_queue(snapshot, queue.walk, queue.answers, queue.scene_roots, queue.hidden)


def build_queue(
    snapshot: Snapshot, walk: Walk, answers: Answers, scene_roots: Sequence[int], hidden: Array | None = None
) -> Queue:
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

    if len(skies := snapshot.traits.having("sky")):
        render_pass = np.where(np.isin(slots.node[slot], skies), OPAQUE, render_pass)
    position = walk.position[slots.node[slot]]
    reason[position] = _code(Reason.ZERO_SCALE)
    # Flattened in one direction, a triangle can still cover pixels.
    kept = placements.rank[slots.placement[slot]] >= np.maximum(slots.corners[slot] - 1, 1)
    reason[position[kept]] = _code(Reason.DRAWN)
    if hidden is not None:
        reason[hidden[walk.nodes]] = _code(Reason.HIDDEN)
    if snapshot.invisible:
        reason[walk.topology.under(np.fromiter(snapshot.invisible, np.int64))[walk.nodes]] = _code(Reason.INVISIBLE)
    if answers.refused:
        reason[walk.topology.under(np.array(answers.refused))[walk.nodes]] = _code(Reason.ANCESTOR_REFUSED)
        reason[walk.position[answers.refused]] = _code(Reason.REFUSED)
    rows = np.flatnonzero(kept & (reason[position] == _code(Reason.DRAWN)))
    rows = rows[np.argsort(position[rows], kind="stable")] if answers.custom else rows
    rows = rows[np.argsort(render_pass[rows].astype(np.int8), kind="stable")]
    root = np.repeat(np.arange(len(walk.roots)), walk.topology.size[walk.roots])[position[rows]]
    return Queue(
        snapshot, walk, answers, scene_roots, slots, placements,
        slot[rows], render_pass[rows].astype(np.int8), number[rows], root, reason, hidden,
    )  # fmt: skip


def _code(reason: Reason) -> np.int8:
    return np.int8(REASONS.index(reason))


def _with_submissions(snapshot: Snapshot, submissions: list[Submission]) -> tuple[Slots, Placements, Array]:
    """Slots and placements with the submitted meshes added, and (slot, pass, range) for each submission."""
    slots, placements, new = with_meshes(
        snapshot.slots, snapshot.placements, [each for each in submissions if each.mesh]
    )
    rows, passing = [], iter(new.tolist())
    submitted: Counter[int] = Counter()
    for each in submissions:
        own_count = int(snapshot.slot_count[each.node])
        if each.mesh is not None:
            rows.append((next(passing), each.render_pass, own_count + submitted[each.node]))
            submitted[each.node] += 1
        elif 0 <= each.own_range < own_count:
            rows.append((snapshot.first_slot[each.node] + each.own_range, each.render_pass, each.own_range))
    return slots, placements, np.array(rows, np.int64).reshape(-1, 3)
