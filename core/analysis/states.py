"""The states in which a document can be seen: each scene, under each variant, at rest and at moments of its clips."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from okeditor.core.data.animation import Animation, Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.scene.loop import pose_at
from okeditor.core.store.pose import Pose
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store
from okeditor.core.traversal.collecting import build_queue
from okeditor.core.traversal.hooks import HookResults, Traversal
from okeditor.core.traversal.scene_queue import SceneQueue

QUEUES_KEPT = 8

Clips = tuple[Animation, ...]


@dataclass(frozen=True)
class SceneState:
    """`scene` is a key of the store. `time` is None at rest. `name` is empty for the only state of a plain file.

    A `main` state is seen from all round. It is one at rest, or the moment that the scene has been played to.
    A state that is not `wanted` lies outside what the user asked for, and only guards against harm by a fix.
    One that hooks have played cannot be made again, and so keeps its `pose` and its `recorded` queue.
    """

    scene: int
    variant: str | None = None
    playing: Clips = ()
    time: float | None = None
    name: str = field(default="", compare=False)
    wanted: bool = field(default=True, compare=False)
    main: bool = field(default=True, compare=False)
    pose: Pose | None = field(default=None, compare=False, repr=False)
    recorded: SceneQueue | None = field(default=None, compare=False, repr=False)


class DocumentCopy:
    """A private copy of a store, with the same ids and what each scene's hooks answered, for another thread to read.

    `hidden` has, for any scene, a mask of the nodes that the editor hides.
    """

    def __init__(self, store: Store, hook_results: Mapping[int, HookResults], hidden: Mapping[int, Array]) -> None:
        self.store, self.hook_results, self._hidden = store, hook_results, hidden
        self._queues: dict[SceneState, SceneQueue] = {}
        self._traversals: dict[int, Traversal] = {}
        self._materials: dict[str | None, Array] = {}
        self._tracks: dict[Clips, Tracks] = {}

    def queue(self, state: SceneState) -> SceneQueue:
        """Of a state that hooks have played it has the pose, but not what else they changed."""
        self._queues[state] = self._queues.pop(state) if state in self._queues else self._build(state)
        if len(self._queues) > QUEUES_KEPT:
            del self._queues[next(iter(self._queues))]
        return self._queues[state]

    def _build(self, state: SceneState) -> SceneQueue:
        store, pose, hook_results = self.store, state.pose, self.hook_results[state.scene]
        if pose is None and state.time is not None:
            if state.playing not in self._tracks:
                self._tracks = {state.playing: Tracks(store.data.channels, state.playing)}
            pose = pose_at(store, self._tracks[state.playing], state.time)
        # A pose keeps its last snapshot, and there may be hundreds of poses.
        snapshot, roots = (
            pose.copied().snapshot(store.data, store.snapshot()) if pose else store.snapshot(),
            store.data.children[state.scene],
        )
        if state.scene not in self._traversals:
            self._traversals[state.scene] = Traversal(snapshot.tree, np.array(roots, np.int64))
        traversal = self._traversals[state.scene]
        then = hook_results if state.recorded is None else state.recorded.hook_results
        if traversal.inside[then.refused + then.custom].all():  # Otherwise they speak of nodes that a step has spawned.
            hook_results = replace(then, objects=hook_results.objects)
        snapshot = under_variant(store, snapshot, state.variant, self._materials)
        return build_queue(snapshot, traversal, hook_results, tuple(roots), self._hidden.get(state.scene))


def under_variant(store: Store, snapshot: Snapshot, variant: str | None, known: dict[str | None, Array]) -> Snapshot:
    """`known` keeps each variant's materials for the next call."""
    if variant == snapshot.primitives.variant:
        return snapshot
    if variant not in known:
        known[variant] = store.data.materials_under(variant, np.arange(snapshot.primitives.lasting))
    return replace(snapshot, primitives=replace(snapshot.primitives.with_materials(known[variant]), variant=variant))
