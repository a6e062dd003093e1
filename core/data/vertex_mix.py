"""Describes new vertices as weighted means of old ones, so that any attribute can be carried over to them."""

from typing import NamedTuple, Self

import numpy as np

from okeditor.core.data.arrays import Array, read_only


class VertexMix(NamedTuple):
    """Both arrays are new vertices x old vertices in each. Without `weights`, each new vertex copies one old one."""

    vertices: Array
    weights: Array | None = None

    @classmethod
    def copies(cls, vertices: Array) -> Self:
        return cls(read_only(vertices[:, None]))

    @property
    def first(self) -> Array:
        """One old vertex for each new one, for what cannot be interpolated."""
        return self.vertices[:, 0]

    def of(self, values: Array) -> Array:
        """Takes a row for each old vertex, and returns one for each new vertex."""
        rows: Array = values[self.first]
        if self.weights is not None:
            rows = np.einsum("nk,nk...->n...", self.weights, values[self.vertices])
        return rows

    def followed_by(self, later: "VertexMix") -> "VertexMix":
        count = len(later.vertices)
        vertices = read_only(self.vertices[later.vertices].reshape(count, -1))
        if self.weights is None:
            return VertexMix(vertices, later.weights)
        shares = 1 if later.weights is None else later.weights[..., None]
        return VertexMix(vertices, read_only((self.weights[later.vertices] * shares).reshape(count, -1)))

    def of_skin(self, joints: Array, weights: Array) -> tuple[Array, Array]:
        """Mixes influences, vertices x influences. Where there are then too many, the strongest stay."""
        if self.weights is None or not joints.shape[1]:
            return joints[self.first], weights[self.first]
        count, kept = len(self.vertices), joints.shape[1]
        joint = joints[self.vertices].reshape(count, -1)
        weight = (weights[self.vertices] * self.weights[..., None]).reshape(count, -1)
        # Each joint's weights are gathered in its first place.
        gathered = np.zeros_like(weight)
        for column in range(joint.shape[1]):
            gathered[np.arange(count), (joint == joint[:, column, None]).argmax(1)] += weight[:, column]
        strongest = np.argsort(-gathered, axis=1, kind="stable")[:, :kept]
        joint, weight = np.take_along_axis(joint, strongest, 1), np.take_along_axis(gathered, strongest, 1)
        weight = weight / np.maximum(weight.sum(1, keepdims=True), 1e-30)
        return np.where(weight > 0, joint, 0), weight.astype(np.float32)


def turning(name: str, width: int, keeps_tangents: bool) -> Array:
    """Returns the factors that turn "normals" or "tangents" over. A tangent's fourth number is its handedness."""
    return np.array((1, 1, 1, -1) if keeps_tangents and name == "tangents" else (-1,) * 4, np.int8)[:width]
