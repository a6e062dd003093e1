"""World matrices, with the bounding spheres that culling and sorting use."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from okeditor.core.data.arrays import Array, freeze
from okeditor.core.data.transforms import cofactors


@dataclass(frozen=True, eq=False)
class WorldTransforms:
    """One row for each node, and then one for each mesh that was submitted for a single frame."""

    matrix: Array  # rows x 4 x 4
    center: Array  # With `radius`, the sphere around all the ranges that the matrix moves.
    radius: Array
    mirrored: Array  # The determinant is negative, which reverses the winding of triangles.
    rank: Array  # Of the linear part: 3, or less if a zero scale flattens it to a plane, a line or a point.

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def of(cls, matrix: Array, low: Array, high: Array) -> "WorldTransforms":
        """Takes each row's matrix, and the corners of the box that it moves."""
        # The images of the three local axes, each 3 x rows: numpy is fastest along a long last axis.
        x, y, z = np.ascontiguousarray(matrix[:, :3, :3].transpose(2, 1, 0))
        determinant = np.sum([(x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2]) * z[i] for i in range(3)], axis=0)
        rank = np.full(len(matrix), 3, np.int8)
        if len(flat := np.flatnonzero(determinant == 0)):
            axes = matrix[flat, :3, :3]
            rank[flat] = axes.any((1, 2)).astype(np.int8) + cofactors(axes).any((1, 2))

        middle, half = np.ascontiguousarray((low + high).T) / 2, np.ascontiguousarray((high - low).T) / 2
        center = (x * middle[0] + y * middle[1] + z * middle[2]).T + matrix[:, :3, 3]
        # The radius bounds the longest half-diagonal, |±x ± y ± z|. The cross terms are zero unless the matrix shears.
        x, y, z = x * half[0], y * half[1], z * half[2]
        dot = partial(np.einsum, "in,in->n")
        cross_terms = sum(np.abs(dot(a, b)) for a, b in ((x, y), (y, z), (z, x)))
        radius = np.sqrt(dot(x, x) + dot(y, y) + dot(z, z) + 2 * cross_terms)
        return cls(matrix, np.ascontiguousarray(center), radius, determinant < 0, rank)

    @classmethod
    def empty(cls) -> "WorldTransforms":
        return cls.of(np.empty((0, 4, 4)), np.empty((0, 3)), np.empty((0, 3)))

    def patched(self, ids: Array, patch: "WorldTransforms", count: int) -> "WorldTransforms":
        """Returns a copy of `count` rows, with the rows of `patch` at `ids`."""
        if len(ids) == count and (np.diff(ids) == 1).all():
            return patch
        columns = []
        for each in fields(self):
            old = getattr(self, each.name)
            column = np.empty((count, *old.shape[1:]), old.dtype)
            column[: len(old)] = old
            column[ids] = getattr(patch, each.name)
            columns.append(column)
        return WorldTransforms(*columns)
