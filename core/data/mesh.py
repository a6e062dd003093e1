"""The vertices and indices of one primitive, which Okinawa calls a range."""

from collections.abc import Sequence
from enum import IntFlag
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, along_axes, read_only, starts_of
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.vertex_mix import VertexMix
from okeditor.core.errors import SceneError

# A topology is stored as the number of indices in each point, line or triangle.
POINTS, LINES, TRIANGLES = 1, 2, 3
TOPOLOGY_NAMES = {POINTS: "point", LINES: "line", TRIANGLES: "triangle"}
ATTRIBUTE_WIDTHS = {"positions": 3, "normals": 3, "uvs": 2, "uvs2": 2, "colors": 4, "uvs3": 2, "uvs4": 2, "tangents": 4}
UV_NAMES = ("uvs", "uvs2", "uvs3", "uvs4")
# The directions from a cube's centre to its faces, edges and corners: one of each of the 13 opposite pairs.
_DIRECTIONS = (np.indices((3, 3, 3)).reshape(3, -1).T[:13] - 1).astype(np.float32)


class AttributeMask(IntFlag):
    """The optional data that a mesh has. INDICES is unset only for a mesh that its file draws without indices."""

    NORMALS = 1
    COLORS = 2
    INDICES = 4
    TANGENTS = 8


class Mesh:
    """Vertices and indices that never change, so any number of items can share them.

    Without indices the vertices are taken in order. Without normals the faces are shaded flat.
    """

    __slots__ = (*ATTRIBUTE_WIDTHS, "topology", "indices", "origin")

    positions: Array
    indices: Array
    topology: int
    normals: Array | None
    uvs: Array | None
    uvs2: Array | None
    uvs3: Array | None
    uvs4: Array | None
    tangents: Array | None
    colors: Array | None
    origin: MeshOrigin | None

    def __init__(
        self,
        positions: ArrayLike,
        indices: ArrayLike | None = None,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        topology: int = TRIANGLES,
    ) -> None:
        if topology not in TOPOLOGY_NAMES:
            raise SceneError(f"topology must be 1 (points), 2 (lines) or 3 (triangles), not {topology!r}")
        self.positions = _vectors(positions, "positions", (3,), None)
        count = len(self.positions)
        self.topology = topology
        self.indices = _indices(np.arange(count) if indices is None else indices, count, topology)
        self.normals = None if normals is None else _vectors(normals, "normals", (3,), count)
        self.uvs = None if uvs is None else _vectors(uvs, "uvs", (2,), count)
        self.uvs2 = self.uvs3 = self.uvs4 = self.tangents = self.origin = None
        self.colors = None if colors is None else read_only(with_alpha(_vectors(colors, "colors", (3, 4), count)))

    @classmethod
    def unchecked(
        cls,
        positions: Array,
        indices: Array,
        topology: int,
        normals: Array | None = None,
        uvs: Array | None = None,
        uvs2: Array | None = None,
        colors: Array | None = None,
        uvs3: Array | None = None,
        uvs4: Array | None = None,
        tangents: Array | None = None,
    ) -> Self:
        """Makes a mesh without checking or copying, for readers that check a whole file at once.

        The arrays become read-only. If they are views, the caller must not write to what they are views of.
        """
        for array in (positions, indices, normals, uvs, uvs2, colors, uvs3, uvs4, tangents):
            if array is not None:  # This is a few times quicker than `read_only`, and a file can have 100,000 meshes.
                array.setflags(False)  # type: ignore[call-arg, unused-ignore]
        mesh = cls.__new__(cls)
        mesh.positions, mesh.indices, mesh.topology = positions, indices, topology
        mesh.normals, mesh.uvs, mesh.uvs2, mesh.colors = normals, uvs, uvs2, colors
        mesh.uvs3, mesh.uvs4, mesh.tangents = uvs3, uvs4, tangents
        mesh.origin = None
        return mesh

    @property
    def attributes(self) -> dict[str, Array]:
        return {name: values for name in ATTRIBUTE_WIDTHS if (values := getattr(self, name)) is not None}

    def uv_set(self, number: int) -> Array | None:
        uvs: Array | None = getattr(self, UV_NAMES[number])
        return uvs

    def extremes(self) -> Array:
        """Returns the outermost vertex along each of 26 directions, which approximates the convex hull."""
        spread = np.ptp(self.positions, axis=0)
        distances = along_axes(self.positions, _DIRECTIONS / np.where(spread > 1e-20, spread, np.inf)).T
        points: Array = self.positions[np.append(distances.argmin(1), distances.argmax(1))]
        return points

    def collapsed(self) -> "Mesh":
        """Returns a stand-in of one degenerate triangle, which covers no pixel."""
        return Mesh(self.positions[:1], [0, 0, 0])

    def compacted(self) -> "Mesh":
        """Returns the mesh without the vertices that no index refers to."""
        used, indices = np.unique(self.indices, return_inverse=True)
        kept = {name: values[used] for name, values in self.attributes.items()}
        mesh = Mesh.unchecked(indices=indices.astype(np.uint32), topology=self.topology, **kept)
        mesh.origin = self.origin and self.origin._replace(mix=VertexMix.copies(used))
        return mesh


def with_alpha(colors: Array) -> Array:
    return colors if colors.shape[1] == 4 else np.hstack([colors, np.ones((len(colors), 1), np.float32)])


def measure(meshes: Sequence[Mesh]) -> dict[str, Array]:
    """Returns the sizes, attribute masks and bounds of non-empty meshes, as columns of the primitive table."""
    vertex_count = np.array([len(mesh.positions) for mesh in meshes], np.int32)
    positions = np.concatenate([np.empty((0, 3), np.float32), *(mesh.positions for mesh in meshes)])
    starts = starts_of(vertex_count)
    normals, colors, indices, tangents = map(int, AttributeMask)
    masks = [
        (0 if mesh.normals is None else normals)
        | (0 if mesh.colors is None else colors)
        | (0 if mesh.origin and not mesh.origin.indexed else indices)
        | (0 if mesh.tangents is None else tangents)
        for mesh in meshes
    ]
    return {
        "vertex_count": vertex_count,
        "index_count": np.array([len(mesh.indices) for mesh in meshes], np.int32),
        "topology": np.array([mesh.topology for mesh in meshes], np.int8),
        "attribute_mask": np.array(masks, np.int8),
        "low": np.minimum.reduceat(positions, starts),
        "high": np.maximum.reduceat(positions, starts),
    }


def _vectors(values: ArrayLike, what: str, widths: tuple[int, ...], count: int | None) -> Array:
    array = np.array(values, np.float32)
    if array.ndim == 1 and len(array) % widths[0] == 0:
        array = array.reshape(-1, widths[0])
    if array.ndim != 2 or array.shape[1] not in widths or count not in (None, len(array)):
        raise SceneError(f"{what} must be {count or 'n'} x {' or '.join(map(str, widths))}, not {array.shape}")
    if not np.isfinite(array).all():
        raise SceneError(f"{what} must be finite numbers")
    return read_only(array)


def _indices(values: ArrayLike, vertex_count: int, topology: int) -> Array:
    array = np.asarray(values).ravel()
    if not len(array) or len(array) % topology or array.dtype.kind not in "iu":
        raise SceneError(
            f"indices must be whole numbers, {topology} for each of at least one {TOPOLOGY_NAMES[topology]}"
        )
    if array.min() < 0 or array.max() >= vertex_count:
        raise SceneError(f"indices must lie between 0 and {vertex_count - 1}")
    return read_only(array.astype(np.uint32))
