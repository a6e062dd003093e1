"""Reads STL, with a node for each solid. trimesh parses it, and we check for the damage that trimesh would overlook."""

import io
import re
from itertools import pairwise

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import check_count
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.formats.scene_builder import NodeSpec, build_scene, default_material
from okeditor.core.formats.text import normalize_numbers, normalize_text, parse_numbers, quoted

HEADER_BYTES, FACET_BYTES = 84, 50

_TEXT_START = re.compile(rb"(?:\xef\xbb\xbf|[\xfe\xff\0\s])*s\0*o\0*l\0*i\0*d", re.IGNORECASE)
_SOLID_BOUNDARY = re.compile(rb"\n(end)? ?solid(.*)", re.IGNORECASE)
_FACET = re.compile(rb"\nfacet", re.IGNORECASE)
_VERTEX = re.compile(rb"\nvertex(.*)", re.IGNORECASE)


def read_stl(data: bytes, context: LoadContext) -> Model:
    count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    # The header of a binary file often starts with "solid" too, but zeros soon follow.
    start = data[: HEADER_BYTES + 2 * FACET_BYTES]
    looks_like_text = b"\0" not in start or b"facet" in data[:1024].replace(b"\0", b"").lower()
    is_text = _TEXT_START.match(data) and looks_like_text and len(data) != HEADER_BYTES + FACET_BYTES * count
    solids = _read_text(normalize_text(data), context) if is_text else [("", _read_binary(data, count))]
    if not solids:
        raise LoadError("it has no triangles")
    parts, material = [], default_material("default", False)
    for name, points in solids:
        context.reserve(len(points) * 16, "its triangles")
        if not (finite := np.abs(points) < LARGEST_NUMBER).all():
            raise LoadError(
                f"facet {finite.all(1).argmin() // 3 + 1:,}: a position is NaN or beyond {LARGEST_NUMBER:g}"
            )
        mesh = Mesh.unchecked(points, np.arange(len(points), dtype=np.uint32), TRIANGLES)
        parts.append(NodeSpec(name or context.path.stem, [(mesh, material)]))
    return build_scene(parts, context)


def _read_binary(data: bytes, count: int) -> Array:
    """Returns the positions, (3 * triangles, 3). `count` is the number of triangles that the header states."""
    from trimesh.exchange.stl import load_stl_binary

    if len(data) < HEADER_BYTES:
        raise LoadError("it is not an STL model: it neither starts with 'solid' nor has a binary header")
    # A program that streams its output may leave the count at zero.
    count = count or (len(data) - HEADER_BYTES) // FACET_BYTES
    if len(data) < HEADER_BYTES + FACET_BYTES * count:
        held = (len(data) - HEADER_BYTES) // FACET_BYTES
        raise LoadError(f"it is truncated, or not STL: its header promises {count:,} triangles, and it has {held:,}")
    if not count:
        raise LoadError("it has no triangles")
    exact = b"".join(
        [bytes(HEADER_BYTES - 4), count.to_bytes(4, "little"), memoryview(data)[HEADER_BYTES:][: FACET_BYTES * count]]
    )
    points: Array = load_stl_binary(io.BytesIO(exact))["vertices"]
    return points


def _read_text(text: bytes, context: LoadContext) -> list[tuple[str, Array]]:
    """Returns the name and the positions of each solid that has any facets."""
    from trimesh.exchange.stl import load_stl_ascii

    text = b"\n" + text
    check_count(text.count(b"\nsolid"), "solids")
    boundaries, solids = list(_SOLID_BOUNDARY.finditer(text)), []
    if not boundaries or not boundaries[-1][1]:
        raise LoadError("it is truncated: it ends without 'endsolid'")
    for start, end in pairwise(boundaries):
        context.progress(0.8 * start.start() / len(text), "Reading triangles")
        body = normalize_numbers(text[start.end() : end.start()])
        if facets := len(_FACET.findall(body)):
            try:
                # Only the vertices matter. trimesh would log a traceback for a normal that it cannot read.
                plain = body.decode("ascii", "ignore").lower().replace("normal", "")
                points = load_stl_ascii(io.BytesIO(f"solid\n{plain}\nendsolid".encode()))["vertices"]
            except (ValueError, KeyError):
                points = ()
            if len(points) != 3 * facets:
                raise _find_error(text, start.end(), end.start())
            solids.append(("" if start[1] else start[2].decode().strip(), points))
    return solids


def _find_error(text: bytes, start: int, end: int) -> LoadError:
    """Finds the line to blame for a solid that could not be parsed."""
    for vertex in _VERTEX.finditer(text, start, end):
        if parse_numbers(normalize_numbers(vertex[1]), 3) is None:
            line = text.count(b"\n", 0, vertex.start()) + 1
            return LoadError(f"line {line}: {quoted(vertex[0])} should be 3 numbers")
    line = text.count(b"\n", 0, start)
    return LoadError(f"line {line}: a facet of this solid does not have 3 vertices")
