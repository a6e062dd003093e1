"""Keeps the triangles in the index buffer in the order that a queue asks for, which depends on its engine.

Reordering them in place is much cheaper than uploading all the geometry again whenever the engine changes.
"""

from collections.abc import Mapping

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.primitives import PrimitiveInstances


class TriangleOrders:
    def __init__(self) -> None:
        self._followed: Mapping[int, Array] | None = None
        self._applied: dict[int, Array] = {}  # By the first index of a copy of a mesh, the order that it is in.

    def follow(self, primitives: PrimitiveInstances, first: Array, indices: Array, has_grown: bool) -> slice | None:
        """Reorders `indices`, in which each primitive instance starts at `first`. Returns the part that has changed.

        `has_grown` says that meshes were added since the last call. They come in the order of their file.
        """
        by_mesh = primitives.triangle_order
        if by_mesh is self._followed and not (has_grown and by_mesh):
            return None
        mesh, first = primitives.mesh[: primitives.lasting], first[: primitives.lasting]
        resident = np.isin(mesh, list(by_mesh or ())) & (first >= 0)
        wanted = {start: (by_mesh or {})[own] for start, own in np.stack([first, mesh], 1)[resident].tolist()}
        low, high = len(indices), 0
        for start in {*wanted, *self._applied}:
            old, new = self._applied.get(start), wanted.get(start)
            if old is new:
                continue
            end = start + 3 * len(wanted[start] if old is None else old)
            triangles, low, high = indices[start:end].reshape(-1, 3), min(low, start), max(high, end)
            if old is not None:
                triangles[old] = triangles.copy()
            if new is not None:
                triangles[:] = triangles[new]
        self._followed, self._applied = by_mesh, wanted
        return slice(low, high) if high else None
