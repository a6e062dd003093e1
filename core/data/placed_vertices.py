"""Transforms the vertices of many primitive instances on the CPU, for the tools that need more than their boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, along_axes, grouped, starts_of
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.primitives import PrimitiveInstances

BATCH_VERTICES = 50_000


@dataclass(frozen=True, eq=False)
class PlacedVertices:
    """The vertices of some instances, one instance after another."""

    which: Array  # For each instance, its index among those that were asked for.
    meshes: list[Mesh]
    starts: Array  # For each instance, its first row in `points`.
    points: Array

    def triangles(self) -> tuple[Array, Array]:
        """Returns three rows of `points` for each triangle, and its instance as an index into `which`.

        A line or a point becomes a triangle with a repeated corner.
        """
        parts = [
            mesh.indices.reshape(-1, 3)
            if mesh.topology == TRIANGLES
            else mesh.indices.reshape(-1, mesh.topology)[:, [0, -1, -1]]
            for mesh in self.meshes
        ]
        instance = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return np.concatenate(parts) + self.starts[instance, None], instance


def placed_vertices(
    primitives: PrimitiveInstances, ids: Array, matrices: Array, checkpoint: Checkpoint
) -> Iterator[PlacedVertices]:
    """Yields the instances `ids` in batches. `matrices` has an affine map for each, of the shape k x 4 for any k."""
    counts = primitives.vertex_count[ids]
    is_large = counts > BATCH_VERTICES // 20  # These go alone, which spares a copy of the matrix for each vertex.
    batch = np.where(is_large, -1 - np.arange(len(ids)), np.cumsum(np.where(is_large, 0, counts)) // BATCH_VERTICES)
    for which in grouped(np.arange(len(ids)), batch):
        checkpoint()
        meshes = [primitives.meshes[mesh] for mesh in primitives.mesh[ids[which]].tolist()]
        positions = np.concatenate([mesh.positions for mesh in meshes], dtype=np.float64)
        if len(which) == 1:
            points = along_axes(positions, matrices[which[0], :, :3]) + matrices[which[0], :, 3]
        else:
            by_vertex = np.repeat(matrices[which], counts[which], 0)
            points = np.einsum("nij,nj->ni", by_vertex[:, :, :3], positions) + by_vertex[:, :, 3]
        yield PlacedVertices(which, meshes, starts_of(counts[which]), points)
