"""Where in a file something came from, so that saving can keep what okeditor does not interpret."""

from typing import Any, NamedTuple

from okeditor.core.data.arrays import Array


class Origin(NamedTuple):
    """The entry of a file that a node or a material was read from."""

    source: Any  # The opened file. Only its own format's code looks into it.
    entry: int
    batch: object = None  # A token that nodes share if they were copied together.
    geometry_only: bool = False  # The node has taken over the entry's mesh, and nothing else of it.


class MeshOrigin(NamedTuple):
    """The glTF primitive that a mesh was read from: `meshes[entry].primitives[part]` of `source`."""

    source: Any
    entry: int
    part: int
    indexed: bool = True
    instanced: Any = None  # If the mesh holds all the copies that EXT_mesh_gpu_instancing asks for, the Mesh they copy.
    vertices: Array | None = None  # Each vertex's index in the file, if the vertices were renumbered.
    flipped: Array | None = None  # Set once the mesh was split or sorted: whether each vertex's normal was reversed.
    one_sided: bool = False  # The mesh was two-sided, and now has a triangle for each side that it shows.
    # The corners of the box around the file's positions, if this mesh uses only some of those or has morphed them.
    declared_box: tuple[tuple[float, ...], ...] | None = None
    morphs_color: bool = False  # A morph target changes its colours or UVs, and so perhaps its alpha.
