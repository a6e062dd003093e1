"""Where in a file something came from, so that saving can keep what okeditor does not interpret."""

from typing import Any, NamedTuple

from okeditor.core.data.arrays import Array
from okeditor.core.data.vertex_mix import VertexMix


class Origin(NamedTuple):
    """The entry of a file that a node or a material was read from."""

    source: Any  # The opened file. Only its own format's code looks into it.
    entry: int
    batch: object = None  # A token that nodes share if they were copied together.
    geometry_only: bool = False  # The node has taken over the entry's mesh, and nothing else of it.


Box = tuple[tuple[float, ...], tuple[float, ...]]  # The low and the high corner.


class FileBoxes(NamedTuple):
    """The bounds that loaders give a primitive, which may differ from the box around the vertices that it draws."""

    declared: Box | None = None  # Around all its positions in the file, used or not, and unmorphed.
    widened: Box | None = None  # That box, moved outwards by the largest offsets of any morph target.
    of_shapes: Box | None = None  # Around the vertices that it uses, unmorphed and under each morph target.


class MeshOrigin(NamedTuple):
    """The glTF primitive that a mesh was read from: `meshes[entry].primitives[part]` of `source`."""

    source: Any
    entry: int
    part: int
    indexed: bool = True
    instanced: Any = None  # If the mesh holds all the copies that EXT_mesh_gpu_instancing asks for, the Mesh they copy.
    mix: VertexMix | None = None  # How its vertices follow from those of the file, if they are not the same.
    offsets: Array | None = None  # How far each vertex has been moved from there, if any has.
    flipped: Array | None = None  # Set once the mesh was split or sorted: whether each vertex's normal was reversed.
    keeps_tangents: bool = False  # Where the normal was reversed, the tangent and the bitangent were not.
    one_sided: bool = False  # The mesh was two-sided, and now has a triangle for each side that it shows.
    boxes: FileBoxes | None = None
    morphs_color: bool = False  # A morph target changes its colours or UVs, and so perhaps its alpha.
