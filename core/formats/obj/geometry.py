"""Builds indexed meshes from an OBJ's vertex data (`v`, `vt`, `vn`) and its elements (`f`, `l`, `p`).

Each corner of an element has separate indices for its position, UV and normal. A GPU has one index for all three, so
each distinct combination becomes a vertex.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, concat_ranges, run_starts, starts_of
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.formats.obj.statements import Statements
from okeditor.core.formats.polygons import smooth_normals, triangulate
from okeditor.core.formats.scene_builder import finite_float32, flip_v, vertex_colors
from okeditor.core.formats.text import quoted

VERTEX_DATA = {"v": "vertex", "vt": "UV", "vn": "normal"}

# ZBrush keeps painted colours in comments: a mask byte, red, green and blue for each vertex.
_POLYPAINT = re.compile(rb"\n#MRGB ((?:[0-9a-fA-F]{8})+)")


class Elements(NamedTuple):
    """All the faces, all the lines or all the points of a file."""

    lines: Array  # (elements,): the line number of each.
    sizes: Array  # (elements,): its number of corners.
    corners: Array  # (3, corners): each corner's position, UV and normal index, from 0, or -1 for none.


class Geometry:
    """The vertex data of a file. Positions and colours have a row for each `v`, UVs for each `vt`, normals for each
    `vn`.
    """

    def __init__(self, statements: Statements, context: LoadContext) -> None:
        self._statements, self._context = statements, context
        table = self._read_vertex_data("v", 3, 6, 0.1)
        self.positions = np.ascontiguousarray(table[:, :3])
        self._colors = None
        if (colored := np.isfinite(table[:, 5])).any():
            encoded = np.where(colored[:, None], table[:, 3:], np.nan)
            self._colors = vertex_colors(encoded, 255 if table[colored, 3:].max() > 1.5 else 1)
        elif len(paint := bytes.fromhex(b"".join(_POLYPAINT.findall(statements.text)).decode())) == 4 * len(table):
            self._colors = vertex_colors(np.frombuffer(paint, np.uint8).reshape(-1, 4)[:, 1:], 255)
        # A last row of zeros is what the index -1 selects, for a corner without a UV or a normal.
        self._uvs = np.vstack([flip_v(self._read_vertex_data("vt", 0, 2, 0.25)), np.zeros(2, np.float32)])
        self._normals = np.vstack([finite_float32(self._read_vertex_data("vn", 0, 3, 0.35)), np.zeros(3, np.float32)])

    def _read_vertex_data(self, keyword: str, required: int, width: int, progress: float) -> Array:
        """Returns (statements, width), padded with NaN. The first `required` numbers of each row must be finite."""
        lines, chunks = self._statements.lines[keyword], [np.empty((0, width))]
        self._context.reserve(len(lines) * width * 4, f"its '{keyword}' lines")
        for chunk in self._statements.numbers(keyword, width):
            self._context.progress(progress, "Reading vertices")
            chunks.append(chunk)
        table = np.concatenate(chunks)
        if not (finite := np.abs(table[:, :required]) < LARGEST_NUMBER).all():
            line = int(lines[finite.all(1).argmin()])
            raise LoadError(
                f"line {line + 1}: {quoted(self._statements.line(line))} should be {required} finite numbers"
            )
        return table

    def elements(self, keyword: str) -> Elements:
        """Parses all the `f`, `l` or `p` statements."""
        lines, done = self._statements.lines[keyword], 0
        tables, all_sizes = [], []
        for written, sizes in self._statements.corners(keyword):
            self._context.progress(0.5, "Reading faces")
            self._context.reserve(written.shape[1] * 12, f"line {lines[done] + 1}")
            tables.append(self._resolve(written, np.repeat(lines[done : done + len(sizes)], sizes)))
            all_sizes.append(sizes)
            done += len(sizes)
        return Elements(lines, np.concatenate(all_sizes), np.concatenate(tables, 1))

    def point_cloud(self) -> Elements:
        """Makes a point of every `v`, for a file without elements."""
        lines = self._statements.lines["v"]
        corners = np.full((3, len(lines)), -1)
        corners[0] = np.arange(len(lines))
        return Elements(lines, np.ones_like(lines), corners)

    def _resolve(self, written: Array, lines: Array) -> Array:
        """Converts the indices as written, (3, corners), to indices from 0. `lines` (corners,) has each one's line.

        OBJ counts from 1, and a negative index counts back from the last vertex data before its line.
        """
        resolved = np.full(written.shape, -1, np.int32)
        for row, (keyword, what) in enumerate(VERTEX_DATA.items()):
            data_lines = self._statements.lines[keyword]
            if len(data_lines):  # Exporters leave the references in when told to leave the data out.
                found, relative = written[row] - 1, np.flatnonzero(written[row] < 0)
                found[relative] = np.searchsorted(data_lines, lines[relative]) + written[row, relative]
                wrong = (found >= len(data_lines)) | ((found < 0) & ((written[row] != 0) | (row == 0)))
                for at in np.flatnonzero(wrong)[:1].tolist():
                    raise LoadError(f"line {lines[at] + 1}: there is no {what} {written[row, at]}")
                resolved[row] = found
        return resolved

    def meshes(self, elements: Elements, topology: int, owners: Array, smoothing: Array) -> Iterator[tuple[int, Mesh]]:
        """Yields a mesh for each owner, with the index of its first element. All the meshes are built at once.

        `owners` and `smoothing`, both (elements,), have each element's owner and smoothing group. `topology` is the
        number of corners of a primitive: 1 for a point, 2 for a line segment and 3 for a triangle.
        """
        # 1. Sort the elements by owner, and drop those with too few corners. `order` has their original indices.
        lines, sizes, corners = elements
        order = np.argsort(owners, kind="stable")
        order = order[sizes[order] >= topology]
        if len(order) < len(sizes) or (np.diff(order) < 0).any():
            corners = corners[:, concat_ranges(starts_of(sizes)[order], sizes[order])]
            sizes, owners, smoothing = sizes[order], owners[order], smoothing[order]
        position, uv, normal = corners

        # 2. Split them into `primitives`, (primitives, topology) of corner indices. `element_of` is (primitives,).
        if topology == TRIANGLES:
            primitives, element_of = triangulate(
                self.positions, position, sizes, lambda face: f"line {lines[order[face]] + 1}"
            )
            normals, normal = self._smoothed(position, normal, np.repeat(smoothing, sizes), primitives)
        else:
            element_of = np.repeat(np.arange(len(sizes)), sizes - topology + 1)
            primitives = concat_ranges(starts_of(sizes), sizes - topology + 1)[:, None] + np.arange(topology)
            normals, normal = self._normals, np.full_like(normal, -1)
        self._context.progress(0.7, "Building meshes")

        # 3. Weld equal corners of one owner. `kept` (vertices,) has the corner that each vertex is made from.
        first_equal = _first_equal_corners(position, uv, normal, np.repeat(owners.astype(np.int32), sizes))
        kept = np.flatnonzero(first_equal == np.arange(len(first_equal)))

        # 4. Number each mesh's vertices from 0. The first three arrays are (meshes,), and `vertex_of` is (corners,).
        first_elements = run_starts(owners)
        vertex_starts = np.searchsorted(kept, starts_of(sizes)[first_elements])
        vertex_counts = np.diff(vertex_starts, append=len(kept))
        vertex_of = np.empty(len(first_equal), np.uint32)
        vertex_of[kept] = concat_ranges(np.zeros_like(vertex_counts), vertex_counts)
        indices = vertex_of[first_equal][primitives.ravel()]

        # 5. Gather the attributes of all vertices, and give each mesh its slice of them and of the indices.
        position, uv, normal = position[kept], uv[kept], normal[kept]
        positions, colors = self.positions.take(position, 0), None if self._colors is None else self._colors[position]
        uvs, normals = self._uvs.take(uv, 0), normals.take(normal, 0)
        has_uvs, has_normals = (np.maximum.reduceat(each, vertex_starts) >= 0 for each in (uv, normal))
        vertex_edges = [*vertex_starts.tolist(), len(kept)]
        index_edges = [*(np.searchsorted(element_of, first_elements) * topology).tolist(), len(indices)]
        for at, first_element in enumerate(order[first_elements].tolist()):
            span = slice(vertex_edges[at], vertex_edges[at + 1])
            mesh = Mesh.unchecked(
                positions[span],
                indices[index_edges[at] : index_edges[at + 1]],
                topology,
                normals=normals[span] if has_normals[at] else None,
                uvs=uvs[span] if has_uvs[at] else None,
                colors=None if colors is None else colors[span],
            )
            yield first_element, mesh

    def _smoothed(self, position: Array, normal: Array, smoothing: Array, triangles: Array) -> tuple[Array, Array]:
        """Computes normals for the corners that are in a smoothing group and have none.

        The first three arguments are (corners,). Returns a table of normals, with the new ones before the file's, and
        each corner's index into it.
        """
        lacking = (normal < 0) & (smoothing > 0)
        if not lacking.any():
            return self._normals, normal
        shared = _first_equal_corners(position, np.where(lacking, smoothing, 0))
        made = smooth_normals(self.positions[position], triangles, shared)
        return np.vstack([made, self._normals]), np.where(lacking, shared, np.where(normal < 0, -1, normal + len(made)))


def _first_equal_corners(position: Array, *others: Array) -> Array:
    """Maps each corner to the first one that equals it in all the arrays, each of which is (corners,).

    Sorting every corner would be slow. Most corners with one position agree in all else, so only the rest are sorted.
    """
    # Guess the first corner with the same position. Of repeated assignments the last wins, so they run backwards.
    first_at_position = np.empty(position.max() + 1, np.int32)
    first_at_position[position[::-1]] = np.arange(len(position), dtype=np.int32)[::-1]
    first_equal: Array = first_at_position[position]

    # Sort the corners for which that guess is wrong, and map each run of equal ones to its first.
    columns = [column for column in others if column.min() < column.max()]
    wrong = np.flatnonzero(np.any([column != column[first_equal] for column in columns], axis=0))
    if len(wrong):
        keys = [column[wrong] for column in (*columns, position)]
        order = np.lexsort(keys)
        starts = run_starts(*(key[order] for key in keys))
        first_equal[wrong[order]] = np.repeat(wrong[order[starts]], np.diff(starts, append=len(wrong)))
    return first_equal
