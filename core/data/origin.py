"""Where something came from, so that saving can keep what we do not interpret."""

from typing import Any, NamedTuple


class Origin(NamedTuple):
    """Entry `entry` of a file, which only the format's own code looks into.

    For a mesh, `part` is the primitive. For a node, `batch` is shared by the nodes that were copied together.
    """

    source: Any
    entry: int
    part: int = 0
    batch: object = None
    geometry_only: bool = False
