"""The pose: the transforms, morph weights and visibility that playback shows in place of the authored ones."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from okeditor.core.data.animation import PART_OF_PATH, VISIBLE, WEIGHTS, Animation, Tracks
from okeditor.core.data.arrays import Array, copy_with_attributes
from okeditor.core.data.material_animation import MaterialTracks
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.transforms import ROTATION, compose, euler_from_quaternion, quaternion_from_euler, slerp
from okeditor.core.store.scene_data import SceneData
from okeditor.core.store.snapshot import Snapshot


class _LastFrame(NamedTuple):
    """The last posed snapshot, and what it was made from."""

    snapshot: Snapshot
    moment: object
    rest: Snapshot
    nodes: Array
    trs: Array  # One row for each of `nodes`.


class Pose:
    """Holds the states after the last two steps of the game loop. A frame interpolates between them.

    The translation, rotation and scale of a node are overridden separately. A part that is not overridden comes from
    the scene data, so an edit to it shows while playback is paused.
    """

    def __init__(self) -> None:
        self.time = self.step_seconds = 0.0  # The time of the current state, and the length of the step that led to it.
        self.interpolation = 1.0  # Where a frame lies between the previous state, 0, and the current one, 1.
        self.paused_seconds: dict[int, float] = {}  # For how long each emitter was not stepped.

        # These are indexed by node id, and grow on demand. A number of a TRS counts only where it is `_overridden`.
        self._current, self._previous, self._overridden = np.zeros((0, 10)), np.zeros((0, 10)), np.zeros((0, 10), bool)
        self._angles, self._has_angles = np.zeros((0, 3)), np.zeros(0, bool)

        self._weights: dict[int, tuple[Array, Array]] = {}  # The previous and current morph weights of a node.
        self._visible: dict[int, bool] = {}
        self._playing: Sequence[Animation] = ()
        self._material_tracks: MaterialTracks | None = None
        self._nodes = np.empty(0, np.int64)
        self._added: list[Array] = []  # Nodes that have yet to be merged into `_nodes`.
        self._version = 0
        self._last: _LastFrame | None = None

    @property
    def shown_time(self) -> float:
        return self.time - (1 - self.interpolation) * self.step_seconds

    @property
    def nodes(self) -> Array:
        """The ids of the nodes whose transform has been overridden, in ascending order."""
        if self._added:
            self._nodes, self._added = np.unique(np.concatenate([self._nodes, *self._added])), []
        return self._nodes

    def copied(self) -> "Pose":
        return copy_with_attributes(self)

    def begin_step(self, seconds: float) -> None:
        """Makes the current state the previous one, and advances the time."""
        self._previous[self.nodes] = self._current.take(self.nodes, 0)
        self._weights = {node: (now, now) for node, (_, now) in self._weights.items()}
        self.time, self.step_seconds, self.interpolation = self.time + seconds, seconds, 1.0

    def _reserve(self, count: int) -> None:
        if count > (known := len(self._overridden)):
            for name in ("_current", "_previous", "_angles", "_overridden", "_has_angles"):
                old = getattr(self, name)
                grown = np.zeros((count + known // 2, *old.shape[1:]), old.dtype)
                grown[:known] = old
                setattr(self, name, grown)

    def trs(self, data: SceneData, nodes: Array | int) -> Array:
        """Returns the nodes' local transforms in the current state."""
        self._reserve(data.nodes.count)
        return np.where(self._overridden[nodes], self._current[nodes], data.nodes.trs[nodes])

    def set_part(self, data: SceneData, nodes: Array, part: slice, values: Array) -> None:
        """Overrides the translation, rotation or scale of these nodes in the current state."""
        self._reserve(data.nodes.count)
        # A part that is overridden for the first time is interpolated from its authored value.
        if len(new := nodes[~self._overridden[nodes, part.start]]):
            self._previous[new, part], self._overridden[new, part] = data.nodes.trs[new, part], True
            self._added.append(new)
        self._current[nodes, part] = values
        if part == ROTATION:
            self._has_angles[nodes] = False
        self._version += 1

    def angles(self, data: SceneData, nodes: Array) -> Array:
        """Returns pitch, yaw and roll as they were last set.

        Angles that were recovered from the quaternion would keep a spinning node's pitch from passing 90 degrees.
        """
        self._reserve(data.nodes.count)
        angles: Array = self._angles[nodes]
        if (unknown := ~self._has_angles[nodes]).any():
            angles[unknown] = euler_from_quaternion(self.trs(data, nodes[unknown])[:, ROTATION])
        return angles

    def set_angles(self, data: SceneData, nodes: Array, angles: Array) -> None:
        """Overrides the rotation of these nodes with Euler angles."""
        self.set_part(data, nodes, ROTATION, quaternion_from_euler(angles))
        self._angles[nodes], self._has_angles[nodes] = angles, True

    def release(self, nodes: Array, changed: Array) -> None:
        """Stops overriding the parts that an edit sets, so that it shows at once. `changed` is a nodes x 10 mask."""
        known = nodes < len(self._overridden)
        for part in PART_OF_PATH.values():
            edited = nodes[known & changed[:, part].any(1)]
            self._overridden[edited, part] = False
            self._has_angles[edited] &= part != ROTATION
        self._version += 1

    def apply_animations(self, data: SceneData, tracks: Tracks, stepping: Array | None = None) -> None:
        """Samples the animations at this pose's time. `stepping` is a mask, by node id, of the nodes that follow."""
        self._playing = tracks.animations
        for path, nodes, values in tracks.at(self.time):
            if stepping is not None:
                nodes, values = nodes[stepping[nodes]], values[stepping[nodes]]
            if path == WEIGHTS:
                for node, weights in zip(nodes.tolist(), values, strict=True):
                    self._weights[node] = self._weights.get(node, (weights,))[0], weights
                self._version += 1
            elif path == VISIBLE:
                self._visible.update(zip(nodes.tolist(), (values[:, 0] > 0).tolist(), strict=True))
                self._version += 1
            else:
                self.set_part(data, nodes, PART_OF_PATH[path], values)

    def _interpolated(self, data: SceneData, nodes: Array) -> Array:
        """Returns the nodes' local transforms as a frame shows them: nodes x 10."""
        trs = self._current.take(nodes, 0)
        if self.interpolation < 1:
            before = self._previous.take(nodes, 0)
            rotation = slerp(before[:, ROTATION], trs[:, ROTATION], self.interpolation)
            trs = before + (trs - before) * self.interpolation
            trs[:, ROTATION] = rotation
        return np.where(self._overridden.take(nodes, 0), trs, data.nodes.trs.take(nodes, 0))

    def snapshot(self, data: SceneData, rest: Snapshot) -> Snapshot:
        """Returns the authored snapshot `rest` with this pose applied."""
        nodes, moment = self.nodes, (self._version, self.time, self.interpolation)
        last = self._last if self._last and self._last.rest is rest else None
        if last and last.moment == moment:
            return last.snapshot

        # Start from the last frame if it posed the same nodes, so that only those that have moved since are computed.
        trs, base, moved = self._interpolated(data, nodes), rest, nodes
        if last and last.nodes is nodes:
            base, moved = last.snapshot, nodes[(trs != last.trs).any(1)]

        def local_matrices(ids: Array) -> Array:
            """`ids` are the moved nodes and their descendants, which need not be posed themselves."""
            if np.array_equal(ids, nodes):
                return compose(trs)
            matrices, is_posed = data.authored_matrices(ids), np.isin(ids, nodes)
            matrices[is_posed] = compose(trs[np.searchsorted(nodes, ids[is_posed])])
            return matrices

        weights = {node: before + (now - before) * self.interpolation for node, (before, now) in self._weights.items()}
        shown = base.moved(moved, local_matrices, data.skins, weights, playing=True)
        shown = replace(shown, time=self.shown_time, paused_seconds=MappingProxyType(dict(self.paused_seconds)))
        if self._visible:
            hidden = (node for node, visible in self._visible.items() if not visible)
            shown = replace(shown, invisible=rest.invisible.difference(self._visible).union(hidden))
        if rest.primitives.has_animated_materials:
            shown = replace(shown, primitives=self._with_animated_materials(shown.primitives, rest.primitives))
        self._last = _LastFrame(shown, moment, rest, nodes, trs)
        return shown

    def _with_animated_materials(self, primitives: PrimitiveInstances, rest: PrimitiveInstances) -> PrimitiveInstances:
        """Samples the animated materials. No step reads them, so this uses the frame's own time."""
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
