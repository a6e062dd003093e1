"""What playing has done to the nodes. It lies over the authored values, which never change for it."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from okeditor.core.data.animation import PART_OF_PATH, VISIBLE, WEIGHTS, Animation, Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.data.material_animation import MaterialTracks
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.transforms import ROTATION, compose, euler_from_quaternion, quaternion_from_euler, slerp
from okeditor.core.store.scene_data import SceneData
from okeditor.core.store.snapshot import Snapshot


class Pose:
    """The last two logic states. A frame shows the moment `share` of the way from the older to the newer.

    `paused_seconds` has the seconds for which each emitter was not stepped.
    """

    def __init__(self) -> None:
        self.time = self.step_seconds = 0.0
        self.share = 1.0
        self.paused_seconds: dict[int, float] = {}
        self._now, self._before, self._angles = np.zeros((0, 10)), np.zeros((0, 10)), np.zeros((0, 3))
        self._held, self._has_angles = np.zeros((0, 10), bool), np.zeros(0, bool)
        self._weights: dict[int, tuple[Array, Array]] = {}
        self._visible: dict[int, bool] = {}
        self._playing: Sequence[Animation] = ()
        self._material_tracks: MaterialTracks | None = None
        self._nodes = np.empty(0, np.int64)
        self._joined: list[Array] = []
        self._changes = 0
        self._shown: tuple[object, Snapshot, Snapshot, Array, Array] | None = None

    @property
    def shown_time(self) -> float:
        return self.time - (1 - self.share) * self.step_seconds

    @property
    def nodes(self) -> Array:
        """Those whose transform it holds, in rising order."""
        if self._joined:
            self._nodes, self._joined = np.unique(np.concatenate([self._nodes, *self._joined])), []
        return self._nodes

    def copied(self) -> "Pose":
        twin = copy(self)
        twin.__dict__.update({k: v.copy() for k, v in vars(self).items() if isinstance(v, np.ndarray | dict | list)})
        return twin

    def begin_step(self, seconds: float) -> None:
        self._before[self.nodes] = self._now.take(self.nodes, 0)
        self._weights = {node: (now, now) for node, (_, now) in self._weights.items()}
        self.time, self.step_seconds, self.share = self.time + seconds, seconds, 1.0

    def _reserve(self, count: int) -> None:
        if count > (known := len(self._held)):
            for name in ("_now", "_before", "_angles", "_held", "_has_angles"):
                old = getattr(self, name)
                grown = np.zeros((count + known // 2, *old.shape[1:]), old.dtype)
                grown[:known] = old
                setattr(self, name, grown)

    def trs(self, data: SceneData, nodes: Array | int) -> Array:
        """The newer logic state."""
        self._reserve(data.nodes.count)
        return np.where(self._held[nodes], self._now[nodes], data.nodes.trs[nodes])

    def hold(self, data: SceneData, nodes: Array, part: slice, values: Array) -> None:
        self._reserve(data.nodes.count)
        if len(new := nodes[~self._held[nodes, part.start]]):
            self._before[new, part], self._held[new, part] = data.nodes.trs[new, part], True
            self._joined.append(new)
        self._now[nodes, part] = values
        if part == ROTATION:
            self._has_angles[nodes] = False
        self._changes += 1

    def angles(self, data: SceneData, nodes: Array) -> Array:
        """Pitch, yaw and roll as they were last set: from the quaternion, a pitch could never pass straight up."""
        self._reserve(data.nodes.count)
        angles: Array = self._angles[nodes]
        if (unknown := ~self._has_angles[nodes]).any():
            angles[unknown] = euler_from_quaternion(self.trs(data, nodes[unknown])[:, ROTATION])
        return angles

    def turn(self, data: SceneData, nodes: Array, angles: Array) -> None:
        self.hold(data, nodes, ROTATION, quaternion_from_euler(angles))
        self._angles[nodes], self._has_angles[nodes] = angles, True

    def release(self, nodes: Array, changed: Array) -> None:
        """An edit shows at once: `changed` marks the numbers of each node's TRS that it set."""
        known = nodes < len(self._held)
        for part in PART_OF_PATH.values():
            edited = nodes[known & changed[:, part].any(1)]
            self._held[edited, part] = False
            self._has_angles[edited] &= part != ROTATION
        self._changes += 1

    def follow(self, data: SceneData, tracks: Tracks, stepping: Array | None = None) -> None:
        """Takes the animations' values at this pose's time. `stepping` is a mask of the nodes that may."""
        self._playing = tracks.animations
        for path, nodes, values in tracks.at(self.time):
            if stepping is not None:
                nodes, values = nodes[stepping[nodes]], values[stepping[nodes]]
            if path == WEIGHTS:
                for node, weights in zip(nodes.tolist(), values, strict=True):
                    self._weights[node] = self._weights.get(node, (weights,))[0], weights
                self._changes += 1
            elif path == VISIBLE:
                self._visible.update(zip(nodes.tolist(), (values[:, 0] > 0).tolist(), strict=True))
                self._changes += 1
            else:
                self.hold(data, nodes, PART_OF_PATH[path], values)

    def _between(self, data: SceneData, nodes: Array) -> Array:
        trs = self._now.take(nodes, 0)
        if self.share < 1:
            before = self._before.take(nodes, 0)
            turned = slerp(before[:, ROTATION], trs[:, ROTATION], self.share)
            trs = before + (trs - before) * self.share
            trs[:, ROTATION] = turned
        return np.where(self._held.take(nodes, 0), trs, data.nodes.trs.take(nodes, 0))

    def snapshot(self, data: SceneData, rest: Snapshot) -> Snapshot:
        """The moment to draw. Only the matrices of what has moved since the last one are worked out."""
        nodes, key = self.nodes, (self._changes, self.time, self.share)
        if self._shown and self._shown[0] == key and self._shown[1] is rest:
            return self._shown[2]
        trs, base, changed = self._between(data, nodes), rest, nodes
        if self._shown and self._shown[1] is rest and self._shown[3] is nodes:
            base, changed = self._shown[2], nodes[(trs != self._shown[4]).any(1)]

        def locals_of(ids: Array) -> Array:
            if len(ids) == len(nodes) and np.array_equal(ids, nodes):
                return compose(trs)
            matrices, own = data.authored_matrices(ids), np.isin(ids, nodes)
            matrices[own] = compose(trs[np.searchsorted(nodes, ids[own])])
            return matrices

        weights = {node: before + (now - before) * self.share for node, (before, now) in self._weights.items()}
        shown = base.moved(changed, locals_of, data.skins, weights)
        shown = replace(shown, time=self.shown_time, paused_seconds=MappingProxyType(dict(self.paused_seconds)))
        if self._visible:
            hidden = (node for node, visible in self._visible.items() if not visible)
            shown = replace(shown, invisible=rest.invisible.difference(self._visible).union(hidden))
        if rest.primitives.has_animated_materials:
            shown = replace(shown, primitives=self._with_animated_materials(shown.primitives, rest.primitives))
        self._shown = key, rest, shown, nodes, trs
        return shown

    def _with_animated_materials(self, primitives: PrimitiveInstances, rest: PrimitiveInstances) -> PrimitiveInstances:
        """Nothing in a step reads them, so they are sampled at the frame's own time."""
        tracks = self._material_tracks
        if tracks is None or tracks.materials is not rest.materials or tracks.playing is not self._playing:
            tracks = self._material_tracks = MaterialTracks(rest.materials, self._playing)
        if not (now := tracks.at(self.shown_time)):
            return primitives
        materials = tuple(now.get(at, each) for at, each in enumerate(rest.materials))
        if all(each.blends == rest.materials[at].blends for at, each in now.items()):
            return replace(primitives, materials=materials, material=rest.material, render_pass=rest.render_pass)
        # A new `material` array tells a queue that its rows may have changed pass.
        return replace(primitives, materials=materials).with_materials(rest.material.copy())
