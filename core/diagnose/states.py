"""The states in which a document can be seen: each scene, under each variant, at rest and at moments of its clips."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from okeditor.core.data.animation import Animation, Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.data.pose import Pose
from okeditor.core.data.snapshot import Snapshot
from okeditor.core.data.store import Store
from okeditor.core.frame.collecting import build_queue
from okeditor.core.frame.hooks import Answers, Walk
from okeditor.core.frame.queue import Queue
from okeditor.core.scene.loop import pose_at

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
    recorded: Queue | None = field(default=None, compare=False, repr=False)


class DocumentCopy:
    """A private copy of a store, with the same ids and what each scene's hooks answered, for another thread to read.

    `hidden` has, for any scene, a mask of the nodes that the editor hides.
    """

    def __init__(self, store: Store, answers: Mapping[int, Answers], hidden: Mapping[int, Array]) -> None:
        self.store, self.answers, self._hidden = store, answers, hidden
        self._queues: dict[SceneState, Queue] = {}
        self._walks: dict[int, Walk] = {}
        self._materials: dict[str | None, Array] = {}
        self._tracks: dict[Clips, Tracks] = {}

    def queue(self, state: SceneState) -> Queue:
        """Of a state that hooks have played it has the pose, but not what else they changed."""
        self._queues[state] = self._queues.pop(state) if state in self._queues else self._build(state)
        if len(self._queues) > QUEUES_KEPT:
            del self._queues[next(iter(self._queues))]
        return self._queues[state]

    def _build(self, state: SceneState) -> Queue:
        store, pose, answers = self.store, state.pose, self.answers[state.scene]
        if pose is None and state.time is not None:
            if state.playing not in self._tracks:
                self._tracks = {state.playing: Tracks(store.channels, state.playing)}
            pose = pose_at(store, self._tracks[state.playing], state.time)
        # A pose keeps its last snapshot, and there may be hundreds of poses.
        snapshot, roots = pose.copied().snapshot(store) if pose else store.snapshot(), store.children[state.scene]
        if state.scene not in self._walks:
            self._walks[state.scene] = Walk(snapshot.topology, np.array(roots, np.int64))
        walk = self._walks[state.scene]
        then = answers if state.recorded is None else state.recorded.answers
        if walk.inside[then.refused + then.custom].all():  # Otherwise they speak of nodes that a step has spawned.
            answers = replace(then, objects=answers.objects)
        snapshot = under_variant(store, snapshot, state.variant, self._materials)
        return build_queue(snapshot, walk, answers, tuple(roots), self._hidden.get(state.scene))


def under_variant(store: Store, snapshot: Snapshot, variant: str | None, known: dict[str | None, Array]) -> Snapshot:
    """`known` keeps each variant's materials for the next call."""
    if variant == snapshot.slots.variant:
        return snapshot
    if variant not in known:
        known[variant] = store.materials_under(variant, np.arange(snapshot.slots.lasting))
    return replace(snapshot, slots=replace(snapshot.slots.with_materials(known[variant]), variant=variant))
