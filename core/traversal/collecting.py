"""Makes the queue: walks the trees, and takes in what the hooks answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, Vec3
from okeditor.core.data.material import OPAQUE, OVERLAY
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store
from okeditor.core.traversal.hooks import DRAW_HOOKS, HookResults, HookRunner, Traversal
from okeditor.core.traversal.rules import apply_rules
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes


class Collector:
    """Asks the hooks each time, and builds a new queue only when the store or an answer has changed."""

    def __init__(self) -> None:
        self._queue: SceneQueue | None = None
        self._traversal: Traversal | None = None

    def traversal(self, store: Store, roots: Sequence[int]) -> Traversal:
        tree = store.snapshot().tree
        if self._traversal is None or self._traversal.tree is not tree:
            self._traversal = Traversal(tree, np.array(roots, np.int64))
        return self._traversal

    def collect(
        self,
        store: Store,
        roots: Sequence[int],
        scene_roots: Sequence[int],
        hidden: Array | None = None,
        viewer: Vec3 | None = None,
        listening: tuple[Any, Callable[[int], Any]] = (None, int),
    ) -> SceneQueue:
        """With a `viewer`, no hook is asked where a rule says no. `listening` is for the answers to carry."""
        snapshot, traversal, old = store.shown(), self.traversal(store, roots), self._queue
        barred = apply_rules(
            snapshot, traversal.position, viewer if traversal.positions_of(store, DRAW_HOOKS) else None
        ).nodes
        hook_results = HookRunner(store, traversal, barred).draw()
        hook_results.listener, hook_results.objects = listening
        if (
            old is None
            or old.hook_results != hook_results
            or hidden is not old.hidden
            or traversal is not old.traversal
        ):
            self._queue = build_queue(snapshot, traversal, hook_results, tuple(scene_roots), hidden)
        else:
            self._queue = at_moment(old, snapshot)
        return self._queue


def at_moment(queue: SceneQueue, snapshot: Snapshot) -> SceneQueue:
    """The same answers, for a snapshot of the same tree."""
    old = queue.snapshot
    if snapshot is old:
        return queue
    # Moving and renaming change no row, unless something is scaled to or from zero.
    if (
        queue.primitives is old.primitives
        and old.primitives.material is snapshot.primitives.material
        and (old.traits is snapshot.traits and old.invisible == snapshot.invisible)
        and np.array_equal(old.transforms.rank, snapshot.transforms.rank)
    ):
        return queue.changed(snapshot=snapshot, primitives=snapshot.primitives, transforms=snapshot.transforms)
    return build_queue(snapshot, queue.traversal, queue.hook_results, queue.scene_roots, queue.hidden)


def build_queue(
    snapshot: Snapshot,
    traversal: Traversal,
    hook_results: HookResults,
    scene_roots: Sequence[int],
    hidden: Array | None = None,
) -> SceneQueue:
    primitives, transforms = snapshot.primitives, snapshot.transforms
    primitive = snapshot.primitives_of(traversal.nodes)
    render_pass, number = (
        primitives.render_pass[primitive],
        primitive - snapshot.first_primitive[primitives.node[primitive]],
    )
    reason = np.where(snapshot.primitive_count[traversal.nodes] > 0, _code(Reason.NO_PASS), _code(Reason.NO_GEOMETRY))

    if hook_results.custom:
        kept = (render_pass == OVERLAY) | ~np.isin(primitives.node[primitive], hook_results.custom)
        primitives, transforms, chosen = _with_submissions(snapshot, hook_results.submissions)
        primitive, render_pass, number = (
            np.concatenate([default[kept], chosen[:, column]])
            for column, default in enumerate((primitive, render_pass, number))
        )

    if len(skies := snapshot.traits.having("sky")):
        render_pass = np.where(np.isin(primitives.node[primitive], skies), OPAQUE, render_pass)
    position = traversal.position[primitives.node[primitive]]
    reason[position] = _code(Reason.ZERO_SCALE)
    # Flattened in one direction, a triangle can still cover pixels.
    kept = transforms.rank[primitives.transform[primitive]] >= np.maximum(primitives.topology[primitive] - 1, 1)
    reason[position[kept]] = _code(Reason.DRAWN)
    if hidden is not None:
        reason[hidden[traversal.nodes]] = _code(Reason.HIDDEN)
    if snapshot.invisible:
        reason[traversal.tree.under(np.fromiter(snapshot.invisible, np.int64))[traversal.nodes]] = _code(
            Reason.INVISIBLE
        )
    if hook_results.refused:
        reason[traversal.tree.under(np.array(hook_results.refused))[traversal.nodes]] = _code(Reason.ANCESTOR_REFUSED)
        reason[traversal.position[hook_results.refused]] = _code(Reason.REFUSED)
    rows = np.flatnonzero(kept & (reason[position] == _code(Reason.DRAWN)))
    rows = rows[np.argsort(position[rows], kind="stable")] if hook_results.custom else rows
    rows = rows[np.argsort(render_pass[rows].astype(np.int8), kind="stable")]
    root = np.repeat(np.arange(len(traversal.roots)), traversal.tree.size[traversal.roots])[position[rows]]
    return SceneQueue(
        snapshot, traversal, hook_results, scene_roots, primitives, transforms,
        primitive[rows], render_pass[rows].astype(np.int8), number[rows], root, reason, hidden,
    )  # fmt: skip


def _code(reason: Reason) -> np.int8:
    return np.int8(REASONS.index(reason))


def _with_submissions(
    snapshot: Snapshot, submissions: list[Submission]
) -> tuple[PrimitiveInstances, WorldTransforms, Array]:
    """Slots and placements with the submitted meshes added, and (slot, pass, range) for each submission."""
    primitives, transforms, new = with_meshes(
        snapshot.primitives, snapshot.transforms, [each for each in submissions if each.mesh]
    )
    rows, passing = [], iter(new.tolist())
    submitted: Counter[int] = Counter()
    for each in submissions:
        own_count = int(snapshot.primitive_count[each.node])
        if each.mesh is not None:
            rows.append((next(passing), each.render_pass, own_count + submitted[each.node]))
            submitted[each.node] += 1
        elif 0 <= each.own_range < own_count:
            rows.append((snapshot.first_primitive[each.node] + each.own_range, each.render_pass, each.own_range))
    return primitives, transforms, np.array(rows, np.int64).reshape(-1, 3)
