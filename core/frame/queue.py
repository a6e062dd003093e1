"""The render queue: everything that a frame could draw, before culling and sorting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from okeditor.core.data.arrays import Array, grouped, lengths, slices
from okeditor.core.data.image import unreadable_texture
from okeditor.core.data.light import Light
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.paths import Names, Paths
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.transforms import box_corners, transform_points, world_boxes
from okeditor.core.data.world_transforms import WorldTransforms

# Framing uses the meshes' own outlines up to the first two limits, and each row's box up to the third.
OUTLINE_ROWS, OUTLINE_VERTICES, BOX_ROWS = 300, 500_000, 4000


@dataclass(frozen=True, eq=False)
class Queue:
    """Each *row* is one primitive instance: a mesh, a material and a transform. A frame's draws refer to rows.

    A queue outlives many frames, so that the GL backend uploads its geometry once. This class needs no scene;
    `SceneQueue` is the one that is made from a scene.
    """

    names: Names  # By node id.
    primitives: PrimitiveInstances
    transforms: WorldTransforms
    primitive: Array  # For each row, an index into `primitives`.
    range: Array  # For each row, which of its node's ranges it is.

    def __len__(self) -> int:
        return len(self.primitive)

    # What a queue from a scene knows better

    @cached_property
    def paths(self) -> Paths:
        """Names the nodes. Without a scene, each is a root."""
        return Paths(self.names, np.full(len(self.names), -1), range(len(self.names)), lambda node: ())

    @property
    def source(self) -> Self:
        """The queue as it was before billboards, particles and the like were fitted to a view."""
        return self

    @property
    def lights(self) -> Mapping[int, Light]:
        """The lights that are on, by their row in `transforms`."""
        return {}

    def of_kind(self, *kinds: str) -> Array:
        """Returns a mask of the rows that belong to a "sky", an "emitter" and so on."""
        return np.zeros(len(self), bool)

    def range_count(self, nodes: Array) -> Array:
        counts: Array = np.bincount(self.node)[nodes]
        return counts

    def blockers(self) -> list[str]:
        """Lists what keeps the queue from being judged from any view.

        That is any texture that is missing, and one that cannot be decoded if it could change what is seen through.
        """
        found = {}
        for material in self.used_materials():
            images = [texture.image for texture in material.maps if texture]
            needed = images if material.blends else material.alpha_images
            for image in images:
                if image in needed:
                    _ = image.preview  # Damage may show only when the image is decoded.
                if image.missing or (image.problem and image in needed):
                    found[unreadable_texture(image)] = True
        return list(found)

    # Columns, by row

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.primitives.node[self.primitive]
        return nodes

    @cached_property
    def transform(self) -> Array:
        rows: Array = self.primitives.transform[self.primitive]
        return rows

    @cached_property
    def sky(self) -> Array:
        return self.of_kind("sky")

    @cached_property
    def spheres(self) -> tuple[Array, Array]:
        """The centre and the radius of each row's bounding sphere. The rows of one transform share theirs."""
        return self.transforms.center.take(self.transform, 0), self.transforms.radius.take(self.transform)

    def nodes_of(self, rows: Array) -> list[int]:
        """Returns each node of these rows once, in their order."""
        return list(dict.fromkeys(self.node[rows].tolist()))

    def paths_of(self, rows: Array) -> list[str]:
        return [self.paths.of(node) for node in self.nodes_of(rows)]

    def mesh(self, row: int) -> Mesh:
        return self.primitives.meshes[int(self.primitives.mesh[self.primitive[row]])]

    def material(self, row: int) -> Material:
        return self.primitives.materials[int(self.primitives.material[self.primitive[row]])]

    def used_materials(self) -> list[Material]:
        return [self.primitives.materials[at] for at in np.unique(self.primitives.material[self.primitive]).tolist()]

    def by_material(self, rows: Array) -> list[Array]:
        return grouped(rows, self.primitives.material[self.primitive[rows]])

    def material_values(self, value: Callable[[Material], float]) -> Array:
        """Returns a number for the material of each row. Each material is asked once."""
        by_material = np.array([value(each) for each in self.primitives.materials])
        values: Array = by_material[self.primitives.material[self.primitive]]
        return values

    def material_mask(self, test: Callable[[Material], bool]) -> Array:
        return self.material_values(test).astype(bool, copy=False)

    # Bounds

    def local_boxes(self, rows: Array) -> tuple[Array, Array, Array]:
        """Returns each row's world matrix, and the low and the high corner of its mesh's box."""
        primitive = self.primitive[rows]
        low, high = (side[primitive].astype(np.float64) for side in (self.primitives.low, self.primitives.high))
        return self.transforms.matrix[self.transform[rows]], low, high

    def corners(self, rows: Array) -> Array:
        """Returns the corners of each row's oriented box in the world: rows x 8 x 3."""
        return box_corners(*self.local_boxes(rows))

    def centres(self, rows: Array) -> Array:
        matrix, low, high = self.local_boxes(rows)
        return transform_points(matrix, (low + high) / 2)

    def boxes(self, rows: Array) -> tuple[Array, Array]:
        """Returns the low and the high corner of each row's axis-aligned box in the world."""
        low, high = np.empty((2, len(rows), 3))
        for part in slices(len(rows)):
            low[part], high[part] = world_boxes(*self.local_boxes(rows[part]))
        return low, high

    def extent(self, rows: Array | None = None) -> Array:
        """Returns points that surround these rows, or all but the sky, for framing. Fewer rows get a tighter fit."""
        if rows is None:
            return self._extent
        vertices = self.primitives.vertex_count
        if 0 < len(rows) <= OUTLINE_ROWS and vertices[self.primitive[rows]].sum() <= OUTLINE_VERTICES:
            placed = zip(self.transforms.matrix[self.transform[rows]], rows, strict=True)
            return np.vstack([transform_points(matrix, self.mesh(row).extremes()) for matrix, row in placed])
        if len(rows) <= BOX_ROWS:
            return self.corners(rows).reshape(-1, 3)
        low, high = self.boxes(rows)
        return box_corners(np.eye(4)[None], low.min(0)[None], high.max(0)[None]).reshape(-1, 3)

    @cached_property
    def _extent(self) -> Array:
        return self.extent(np.flatnonzero(~self.sky))

    @cached_property
    def overview(self) -> Array:
        """Points that surround the subject."""
        return self.extent(self.subject())

    def subject(self) -> Array:
        """Returns the rows that are worth looking at: all of them, less a ground or a sky that dwarfs the rest."""
        rows = np.flatnonzero(~self.sky)
        if len(rows) < 8:
            return rows
        low, high = self.boxes(rows)
        size = lengths(high - low)
        small = size < lengths(high.max(0) - low.min(0)) / 3
        dwarfed = small.mean() > 0.8 and lengths(high[small].max(0) - low[small].min(0)) < size.max() / 4
        return rows[small] if dwarfed else rows
