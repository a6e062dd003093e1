"""Turns polygons with values at each corner, as USD and FBX have them, into indexed triangle meshes."""

from dataclasses import dataclass

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, concat_ranges, normalized, starts_of
from okeditor.core.data.mesh import TRIANGLES, UV_NAMES, Mesh
from okeditor.core.errors import LoadError
from okeditor.core.formats.polygons import triangulate
from okeditor.core.formats.scene_builder import finite_float32, flip_v


@dataclass
class Polygons:
    """`positions` is (vertices, 3), `corners` has the vertex at each corner, and `sizes` each face's corner count.

    `normals` and the linear RGBA `colors` have a row for each corner. `location` names the mesh in a message.
    """

    location: str
    positions: Array
    corners: Array
    sizes: Array
    normals: Array | None = None
    colors: Array | None = None
    clockwise: bool = False

    def __post_init__(self) -> None:
        check_positions(self.positions, self.location)
        if (self.sizes < 0).any() or self.sizes.sum() != len(self.corners):
            raise LoadError(f"{self.location}: its faces do not add up to its {len(self.corners):,} corners")
        if len(self.corners) and not 0 <= self.corners.min() <= self.corners.max() < len(self.positions):
            raise LoadError(f"{self.location}: a face uses a vertex that it does not have")

    def mesh(self, faces: Array, uv_sets: list[Array | None]) -> Mesh | None:
        """Returns the mesh of some of the faces, if any has an area. A UV set has a row for each corner, with V up."""
        faces = faces[self.sizes[faces] >= TRIANGLES]
        if not len(faces):
            return None
        used = concat_ranges(starts_of(self.sizes)[faces], self.sizes[faces])  # Indices into all the corners.
        vertices = self.corners[used]
        triangles, _ = triangulate(self.positions, vertices, self.sizes[faces], lambda _: self.location)
        attributes = {
            name: flip_v(np.zeros((len(used), 2)) if uvs is None else uvs[used])
            for name, uvs in zip(UV_NAMES, uv_sets if any(each is not None for each in uv_sets) else (), strict=False)
        }
        if self.normals is not None:
            attributes["normals"] = normalized(finite_float32(self.normals[used]).astype(np.float64)).astype(np.float32)
        if self.colors is not None:
            attributes["colors"] = finite_float32(self.colors[used]).clip(0, 1)

        # Corners that agree in their vertex and in all their values become one vertex. Each is compared as one string
        # of bytes, which starts with its vertex as a big-endian number, so that the vertices keep the file's order.
        columns = [vertices.astype(">u4")[:, None], *attributes.values()]
        rows = np.hstack([np.ascontiguousarray(each).view(np.uint8) for each in columns])
        _, kept, vertex_of = np.unique(rows.view(f"V{rows.shape[1]}").ravel(), return_index=True, return_inverse=True)
        indices = vertex_of[triangles[:, ::-1] if self.clockwise else triangles].ravel().astype(np.uint32)
        positions = self.positions[vertices[kept]].astype(np.float32)
        return Mesh.unchecked(positions, indices, TRIANGLES, **{name: each[kept] for name, each in attributes.items()})


def check_positions(positions: Array, location: str) -> None:
    if not (np.abs(positions) < LARGEST_NUMBER).all():
        raise LoadError(f"{location}: a position is NaN or beyond {LARGEST_NUMBER:g}")
