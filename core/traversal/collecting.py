"""Builds a scene's render queue from a snapshot and from what the hooks have answered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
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
from okeditor.core.traversal.scene_queue import Reason, SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes


class Collector:
    """Runs the draw hooks for each frame, and builds a new queue only when the scene or an answer has changed."""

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
        **listening: Any,
    ) -> SceneQueue:
        """With a `viewer`, no hook runs where a rule says no. `listening` sets the last fields of the HookResults."""
        snapshot, traversal, old = store.shown(), self.traversal(store, roots), self._queue
        has_hooks = traversal.positions_of(store, DRAW_HOOKS)
        ruled_out = apply_rules(snapshot, traversal.position, viewer if has_hooks else None).nodes
        results = replace(HookRunner(store, traversal, ruled_out).run_draw_hooks(), **listening)
        if old is None or old.hook_results != results or hidden is not old.hidden or traversal is not old.traversal:
            self._queue = build_queue(snapshot, traversal, results, tuple(scene_roots), hidden)
        else:
            self._queue = _with_snapshot(old, snapshot)
        return self._queue


def _with_snapshot(queue: SceneQueue, snapshot: Snapshot) -> SceneQueue:
    """Returns the queue for another snapshot of the same tree, with the same hook results."""
    old = queue.snapshot
    if snapshot is old:
        return queue
    # Moving and renaming change no row, unless something is scaled to or from zero.
    if (
        queue.primitives is old.primitives
        and old.primitives.material is snapshot.primitives.material
        and (old.traits is snapshot.traits and old.invisible == snapshot.invisible)
        and old.engine_settings is snapshot.engine_settings
        and np.array_equal(old.transforms.rank, snapshot.transforms.rank)
    ):
        return queue.changed(snapshot=snapshot, primitives=snapshot.primitives, transforms=snapshot.transforms)
    return build_queue(snapshot, queue.traversal, queue.hook_results, queue.scene_roots, queue.hidden)


def build_queue(
    snapshot: Snapshot,
    traversal: Traversal,
    results: HookResults,
    scene_roots: Sequence[int],
    hidden: Array | None = None,
) -> SceneQueue:
    # The candidates: each range of each node, in tree order, in the pass that its material asks for.
    primitives, transforms = snapshot.primitives, snapshot.transforms
    primitive = snapshot.primitives_of(traversal.nodes)
    render_pass = primitives.render_pass[primitive]
    number = primitive - snapshot.first_primitive[primitives.node[primitive]]
    if results.custom:  # Such a node's own submissions take the place of all its ranges but overlays.
        kept = (render_pass == OVERLAY) | ~np.isin(primitives.node[primitive], results.custom)
        primitives, transforms, submitted = _with_submissions(snapshot, results.submissions)
        primitive, render_pass, number = (
            np.concatenate([default[kept], submitted[:, column]])
            for column, default in enumerate((primitive, render_pass, number))
        )
    if len(skies := snapshot.traits.having("sky")):
        render_pass = np.where(np.isin(primitives.node[primitive], skies), OPAQUE, render_pass)
    position = traversal.position[primitives.node[primitive]]

    # A reason for each node of the traversal. Each assignment overrides those before it.
    reason = np.where(snapshot.primitive_count[traversal.nodes] > 0, Reason.NO_PASS.code, Reason.NO_GEOMETRY.code)
    reason[position] = Reason.ZERO_SCALE.code
    # A triangle can cover pixels if two dimensions are left, and a line or a point if one is.
    has_size = transforms.rank[primitives.transform[primitive]] >= np.maximum(primitives.topology[primitive] - 1, 1)
    reason[position[has_size]] = Reason.DRAWN.code
    if hidden is not None:
        reason[hidden[traversal.nodes]] = Reason.HIDDEN.code
    if snapshot.invisible:
        invisible = np.fromiter(snapshot.invisible, np.int64)
        reason[traversal.tree.subtree_mask(invisible)[traversal.nodes]] = Reason.INVISIBLE.code
    if results.refused:
        reason[traversal.tree.subtree_mask(np.array(results.refused))[traversal.nodes]] = Reason.ANCESTOR_REFUSED.code
        reason[traversal.position[results.refused]] = Reason.REFUSED.code

    # The candidates that remain, by pass and then in tree order. Stable sorts of 8-bit keys take linear time.
    rows = np.flatnonzero(has_size & (reason[position] == Reason.DRAWN.code))
    if results.custom:
        rows = rows[np.argsort(position[rows], kind="stable")]
    render_pass = render_pass.astype(np.int8)
    rows = rows[np.argsort(render_pass[rows], kind="stable")]
    root = np.repeat(np.arange(len(traversal.roots)), traversal.tree.size[traversal.roots])[position[rows]]
    return SceneQueue(
        snapshot.names, primitives, transforms, primitive[rows], number[rows],
        snapshot, traversal, results, scene_roots, render_pass[rows], root, reason, hidden,
    )  # fmt: skip


def _with_submissions(
    snapshot: Snapshot, submissions: list[Submission]
) -> tuple[PrimitiveInstances, WorldTransforms, Array]:
    """Adds the submitted meshes to the snapshot's tables. Also returns submissions x (primitive, pass, range)."""
    meshes = [each for each in submissions if each.mesh]
    primitives, transforms, added = with_meshes(snapshot.primitives, snapshot.transforms, meshes)
    rows, new_ids = [], iter(added.tolist())
    submitted: Counter[int] = Counter()
    for each in submissions:
        own_count = int(snapshot.primitive_count[each.node])
        if each.mesh is not None:  # Its range is numbered on from the node's own.
            rows.append((next(new_ids), each.render_pass, own_count + submitted[each.node]))
            submitted[each.node] += 1
        elif 0 <= each.own_range < own_count:
            rows.append((snapshot.first_primitive[each.node] + each.own_range, each.render_pass, each.own_range))
    return primitives, transforms, np.array(rows, np.int64).reshape(-1, 3)
