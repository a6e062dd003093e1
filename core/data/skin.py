"""Meshes that follow joints or morph targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np

from okeditor.core.data.arrays import Array, freeze, normalized, read_only, starts_of
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import cofactors, transform_points, world_boxes

_FURTHEST = 1e30


@dataclass(frozen=True, eq=False)
class Skin:
    """`joints` and `skeleton`, which must be above them all, are nodes."""

    joints: Array
    inverse_binds: Array
    skeleton: int | None = None

    def holds_together(self, lineage: Callable[[int], list[int]]) -> bool:
        lines = [lineage(joint) for joint in self.joints.tolist()]
        return len({line[0] for line in lines}) == 1 and all(self.skeleton in (None, *line) for line in lines)

    def palette(self, world: Array, node: int) -> Array:
        """Each joint's matrix in the node's space: glTF ignores a skinned node's transform, and a frame applies it."""
        matrices: Array = np.linalg.pinv(world[node]) @ world[self.joints] @ self.inverse_binds
        return matrices.clip(-_FURTHEST, _FURTHEST)


@dataclass(frozen=True, eq=False)
class Rig:
    """A mesh as it was bound. Each vertex has places in the skin's joints with `weights` that sum to 1, or none.

    `targets` is morph targets x vertices x 6: offsets of the position and of the normal. `morph` is their rest weights.
    `color_targets` has the offsets of the colours and of each UV set that is morphed: targets x vertices x width.
    """

    rest: Mesh
    joints: Array
    weights: Array
    targets: Array
    morph: Array
    color_targets: Mapping[str, Array]

    def __post_init__(self) -> None:
        freeze(self)
        offsets = {name: read_only(each) for name, each in self.color_targets.items()}
        object.__setattr__(self, "color_targets", MappingProxyType(offsets))

    @property
    def skinned(self) -> bool:
        return bool(self.joints.shape[1])

    def of_part(self, part: Mesh, vertices: Array, flipped: Array) -> "Rig":
        targets = self.targets[:, vertices]
        targets[:, flipped, 3:] *= -1
        color_targets = {name: offsets[:, vertices] for name, offsets in self.color_targets.items()}
        return Rig(part, self.joints[vertices], self.weights[vertices], targets, self.morph, color_targets)

    @cached_property
    def _boxes(self) -> tuple[Array, Array, Array]:
        """The joints in use, and for each the box around the vertices that it pulls."""
        if not self.skinned:
            return np.zeros(1, np.int64), self.rest.positions.min(0)[None], self.rest.positions.max(0)[None]
        vertex, column = np.nonzero(self.weights)
        joint = self.joints[vertex, column]
        used, counts = np.unique(joint, return_counts=True)
        points = self.rest.positions[vertex[np.argsort(joint, kind="stable")]]
        return used, np.minimum.reduceat(points, starts_of(counts)), np.maximum.reduceat(points, starts_of(counts))

    @cached_property
    def _reach(self) -> Array:
        return np.array([self.targets[..., :3].min(1), self.targets[..., :3].max(1)])

    def bounds(self, palette: Array | None, morph: Array) -> tuple[Array, Array]:
        """A box that holds the posed mesh, at a cost that does not grow with its vertices."""
        used, low, high = self._boxes
        if len(morph):
            reach = self._reach * morph[:, None]
            low, high = low + reach.min(0).sum(0), high + reach.max(0).sum(0)
        if palette is not None:
            low, high = world_boxes(palette[used], low, high)
        return low.min(0).clip(-_FURTHEST, _FURTHEST), high.max(0).clip(-_FURTHEST, _FURTHEST)


class PosedMesh(Mesh):
    """A rig in one pose. The GPU poses it for drawing; the vertices here are worked out only if they are read.

    Morphed colours and UVs are rare, and are worked out here at once.
    """

    rig: Rig

    def __init__(self, rig: Rig, palette: Array | None = None, morph: Array | None = None) -> None:
        for name in set(Mesh.__slots__) - {"positions", "normals"}:
            setattr(self, name, getattr(rig.rest, name))
        self.rig, self.palette = rig, palette if rig.skinned else None
        self.morph = rig.morph if morph is None or len(morph) != len(rig.morph) else morph
        for name, offsets in rig.color_targets.items():
            values = getattr(rig.rest, name) + np.einsum("t,tni->ni", self.morph, offsets)
            limits = (0, 1) if name == "colors" else (-_FURTHEST, _FURTHEST)
            setattr(self, name, read_only(values.clip(*limits).astype(np.float32)))
        freeze(self)

    @cached_property
    def _matrices(self) -> Array:
        if self.palette is None:
            return np.eye(4)
        matrices = np.zeros((len(self.rig.joints), 3, 4))
        for joints, weights in zip(self.rig.joints.T, self.rig.weights.T, strict=True):
            matrices += self.palette[joints, :3] * weights[:, None, None]
        return matrices

    @cached_property
    def positions(self) -> Array:  # type: ignore[override]
        morphed = self.rig.rest.positions + np.einsum("t,tni->ni", self.morph, self.rig.targets[..., :3])
        return read_only(transform_points(self._matrices, morphed).clip(-_FURTHEST, _FURTHEST).astype(np.float32))

    @cached_property
    def normals(self) -> Array | None:  # type: ignore[override]
        if self.rig.rest.normals is None:
            return None
        morphed = self.rig.rest.normals + np.einsum("t,tni->ni", self.morph, self.rig.targets[..., 3:])
        normals = np.einsum("...ij,...j->...i", cofactors(self._matrices), morphed)
        return read_only(normalized(normals).astype(np.float32))
