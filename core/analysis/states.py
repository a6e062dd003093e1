"""The states in which a document can be seen: each scene, under each variant, at rest and at moments of its clips."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from okeditor.core.data.animation import Animation, Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.scene.loop import pose_at
from okeditor.core.scene.object import handle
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
    """One scene under one variant at one moment. Only the first four fields tell states apart."""

    scene: int  # Its key in the store.
    variant: str | None = None
    playing: Clips = ()
    time: float | None = None  # None stands for the rest pose.
    name: str = field(default="", compare=False)  # It is empty for the only state of a plain file.
    # A state that is not wanted lies outside what the user asked for, and only guards against harm by a fix.
    wanted: bool = field(default=True, compare=False)
    # A main state is seen from all round. It is one at rest, or the moment that the scene has been played to.
    main: bool = field(default=True, compare=False)
    # A state that step hooks have played cannot be made again, so it keeps its pose and its queue.
    pose: Pose | None = field(default=None, compare=False, repr=False)
    recorded: SceneQueue | None = field(default=None, compare=False, repr=False)


class DocumentCopy:
    """A fork of a store with each scene's hook results, from which another thread can build any state's queue.

    `hidden` has, for any scene, a mask of the nodes that the editor hides.
    """

    def __init__(self, store: Store, hook_results: Mapping[int, HookResults], hidden: Mapping[int, Array]) -> None:
        self.store, self.hook_results, self._hidden = store, hook_results, hidden
        self._queues: dict[SceneState, SceneQueue] = {}
        self._traversals: dict[int, Traversal] = {}
        self._materials: dict[str | None, Array] = {}
        self._tracks: dict[Clips, Tracks] = {}

    def queue(self, state: SceneState) -> SceneQueue:
        """Builds a state's queue. If hooks have played the state, it has their moves but not their other changes."""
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
        if traversal.inside[then.refused + then.custom].all():  # Otherwise they name nodes that a step has spawned.
            hook_results = then
        snapshot = under_variant(store, snapshot, state.variant, self._materials)
        return build_queue(
            snapshot, traversal, self.isolated(hook_results, pose), tuple(roots), self._hidden.get(state.scene)
        )

    def isolated(self, results: HookResults, pose: Pose | None) -> HookResults:
        """Makes a render listener read this copy in this pose, and never the live scene that the user is editing."""
        return replace(results, objects=partial(handle, self.store), reading=partial(self._reading, pose))

    @contextmanager
    def _reading(self, pose: Pose | None) -> Iterator[None]:
        playback = self.store.playback
        kept, playback.pose = playback.pose, pose and pose.copied()
        try:
            with self.store.standing_in():
                yield
        finally:
            playback.pose = kept


def under_variant(store: Store, snapshot: Snapshot, variant: str | None, known: dict[str | None, Array]) -> Snapshot:
    """Returns the snapshot under another variant. `known` caches each variant's materials."""
    if variant == snapshot.primitives.variant:
        return snapshot
    if variant not in known:
        known[variant] = store.data.materials_under(variant, np.arange(snapshot.primitives.lasting))
    return replace(snapshot, primitives=replace(snapshot.primitives.with_materials(known[variant]), variant=variant))
