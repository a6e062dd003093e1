"""Skinning and morph targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, freeze, lengths, normalized, read_only
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import cofactors, transform_points, world_boxes
from okeditor.core.data.vertex_mix import VertexMix


def _clamped(values: Array) -> Array:
    return values.clip(-LARGEST_NUMBER, LARGEST_NUMBER)


@dataclass(frozen=True, eq=False)
class Skin:
    """A glTF skin. `joints` are node ids, and so is `skeleton`, whose subtree must hold them all."""

    joints: Array
    inverse_binds: Array
    skeleton: int | None = None

    def has_common_root(self, lineage: Callable[[int], list[int]]) -> bool:
        """Tells whether the joints have one root and are all in the subtree of `skeleton`, as glTF requires."""
        lines = [lineage(joint) for joint in self.joints.tolist()]
        return len({line[0] for line in lines}) == 1 and all(self.skeleton in (None, *line) for line in lines)

    def palette(self, world: Array, node: int) -> Array:
        """Returns the matrix palette, joints x 4 x 4, from the world matrices of all nodes.

        It is in the space of `node`, because glTF ignores a skinned node's transform while a draw applies it.
        """
        return _clamped(np.linalg.pinv(world[node]) @ world[self.joints] @ self.inverse_binds)


@dataclass(frozen=True, eq=False)
class Rig:
    """A mesh in its bind pose, with its skinning weights and morph targets."""

    rest: Mesh
    joints: Array  # vertices x influences: indices into the skin's joints. Without a skin there are no influences.
    weights: Array  # vertices x influences. Each row sums to 1.
    targets: Array  # morph targets x vertices x 6: the offsets of the position and of the normal.
    morph: Array  # The weight of each morph target when nothing is playing.
    color_targets: Mapping[str, Array]  # For the colours and each morphed UV set: morph targets x vertices x width.

    def __post_init__(self) -> None:
        freeze(self)
        offsets = {name: read_only(each) for name, each in self.color_targets.items()}
        object.__setattr__(self, "color_targets", MappingProxyType(offsets))

    @property
    def skinned(self) -> bool:
        return bool(self.joints.shape[1])

    def of_part(self, part: Mesh, mix: VertexMix, flipped: Array) -> "Rig":
        """Returns the rig of `part`, a mesh made of these vertices. `flipped` marks those with reversed normals."""

        def mixed(offsets: Array) -> Array:
            return np.ascontiguousarray(mix.of(offsets.swapaxes(0, 1)).swapaxes(0, 1), np.float32)

        targets = mixed(self.targets)
        targets[:, flipped, 3:] *= -1
        color_targets = {name: mixed(offsets) for name, offsets in self.color_targets.items()}
        return Rig(part, *mix.of_skin(self.joints, self.weights), targets, self.morph, color_targets)

    @cached_property
    def _joint_boxes(self) -> tuple[Array, Array, Array]:
        """The joints that are used, and for each the two corners of the box around the vertices that it influences."""
        if not self.skinned:
            return np.zeros(1, np.int64), self.rest.positions.min(0)[None], self.rest.positions.max(0)[None]
        # List every (vertex, joint) influence, sort them by joint, and reduce each joint's run of positions.
        vertex, column = np.nonzero(self.weights)
        joint = self.joints[vertex, column]
        by_joint = np.argsort(joint, kind="stable")
        used, starts = np.unique(joint[by_joint], return_index=True)
        points = self.rest.positions[vertex[by_joint]]
        return used, np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)

    @cached_property
    def _offset_range(self) -> Array:
        """The least and the greatest position offset of each morph target: 2 x morph targets x 3."""
        return np.array([self.targets[..., :3].min(1), self.targets[..., :3].max(1)])

    def bounds(self, palette: Array | None, morph: Array) -> tuple[Array, Array]:
        """Returns a conservative box around the posed mesh, at a cost that does not grow with its vertices."""
        used, low, high = self._joint_boxes
        if len(morph):
            # A negative weight swaps a target's least and greatest offsets.
            offsets = self._offset_range * morph[:, None]
            low, high = low + offsets.min(0).sum(0), high + offsets.max(0).sum(0)
        if palette is not None:
            low, high = world_boxes(palette[used], low, high)
        return _clamped(low.min(0)), _clamped(high.max(0))


class PosedMesh(Mesh):
    """A rig in one pose. The GPU poses it for drawing, so positions and normals are computed only if they are read.

    Morphed colours and UVs are rare, and are computed at once.
    """

    rig: Rig

    def __init__(
        self, rig: Rig, palette: Array | None = None, morph: Array | None = None, at_rest: "PosedMesh | None" = None
    ) -> None:
        """A pose that playing has made knows the one that the file has, `at_rest`."""
        self.at_rest = at_rest
        for name in set(Mesh.__slots__) - {"positions", "normals"}:
            setattr(self, name, getattr(rig.rest, name))
        self.rig, self.palette = rig, palette if rig.skinned else None
        self.morph = rig.morph if morph is None or len(morph) != len(rig.morph) else morph
        for name, offsets in rig.color_targets.items():
            values = getattr(rig.rest, name) + np.einsum("t,tni->ni", self.morph, offsets)
            values = values.clip(0, 1) if name == "colors" else _clamped(values)
            setattr(self, name, read_only(values.astype(np.float32)))
        freeze(self)

    @cached_property
    def _vertex_matrices(self) -> Array:
        """The linear blend skinning matrix of each vertex, vertices x 3 x 4, or the identity without a palette."""
        if self.palette is None:
            return np.eye(4)
        matrices = np.zeros((len(self.rig.joints), 3, 4))
        for joints, weights in zip(self.rig.joints.T, self.rig.weights.T, strict=True):
            matrices += self.palette[joints, :3] * weights[:, None, None]
        return matrices

    @cached_property
    def positions(self) -> Array:  # type: ignore[override]
        morphed = self.rig.rest.positions + np.einsum("t,tni->ni", self.morph, self.rig.targets[..., :3])
        return read_only(_clamped(transform_points(self._vertex_matrices, morphed)).astype(np.float32))

    @cached_property
    def normals(self) -> Array | None:  # type: ignore[override]
        if self.rig.rest.normals is None:
            return None
        morphed = self.rig.rest.normals + np.einsum("t,tni->ni", self.morph, self.rig.targets[..., 3:])
        normals = np.einsum("...ij,...j->...i", cofactors(self._vertex_matrices), morphed)
        return read_only(normalized(normals).astype(np.float32))

    @cached_property
    def tight_box(self) -> tuple[Array, Array]:
        return read_only(self.positions.min(0)), read_only(self.positions.max(0))

    @cached_property
    def grown_sphere_centre(self) -> Array:
        """The centre of a sphere that starts at the first vertex, and grows just enough to take in each next one."""
        points = self.positions.astype(np.float64)
        centre, radius, done = points[0], 0.0, 1
        while done < len(points):
            # Most vertices are inside already, so a stretch of them is tested at once.
            distance = lengths(points[done : done + 256] - centre)
            at = int(np.argmax(distance > radius))
            if distance[at] > radius:
                growth = (distance[at] - radius) / 2
                centre, radius = centre + (points[done + at] - centre) * growth / distance[at], radius + growth
                done += at + 1
            else:
                done += len(distance)
        return read_only(centre)
