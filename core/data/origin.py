"""Where something came from, so that saving can keep what we do not interpret."""

from typing import Any, NamedTuple

from okeditor.core.data.arrays import Array


class Origin(NamedTuple):
    """Entry `entry` of a file, which only the format's own code looks into.

    Nodes that were copied together share a `batch`. With `geometry_only`, a node has just the entry's mesh.
    """

    source: Any
    entry: int
    batch: object = None
    geometry_only: bool = False


class MeshOrigin(NamedTuple):
    """Primitive `part` of a file's mesh `entry`. `vertices` has the file's number of each vertex, if they differ.

    `flipped` is there once the faces were recut, and says which vertices were turned to face the other way.
    A `one_sided` mesh was two-sided, and now has a triangle for each side that it shows.
    With `morphs_color`, a morph target changes its colours or UVs, and so perhaps its alpha.
    """

    source: Any
    entry: int
    part: int
    indexed: bool = True
    instanced: bool = False
    vertices: Array | None = None
    flipped: Array | None = None
    one_sided: bool = False
    morphs_color: bool = False
