"""An OBJ's positions, UVs and normals, and the meshes that its faces, lines and points make of them."""

import re
from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, concat_ranges, run_starts, starts_of
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.errors import LoadError
from okeditor.core.formats.assembly import as_attribute, flipped, vertex_colors
from okeditor.core.formats.obj.statements import Statements
from okeditor.core.formats.polygons import smooth_normals, triangulate
from okeditor.core.formats.reading import Reading
from okeditor.core.formats.text import shown

COLUMNS = {"v": "vertex", "vt": "UV", "vn": "normal"}

# ZBrush keeps painted colours in comments: a mask byte, red, green and blue for each vertex.
_POLYPAINT = re.compile(rb"\n#MRGB ((?:[0-9a-fA-F]{8})+)")


class Vertices:
    def __init__(self, statements: Statements, reading: Reading) -> None:
        self._statements, self._reading = statements, reading
        table = self._table("v", 3, 6, 0.1)
        self.positions = np.ascontiguousarray(table[:, :3])
        self._colors = None
        if (colored := np.isfinite(table[:, 5])).any():
            encoded = np.where(colored[:, None], table[:, 3:], np.nan)
            self._colors = vertex_colors(encoded, 255 if table[colored, 3:].max() > 1.5 else 1)
        elif len(paint := bytes.fromhex(b"".join(_POLYPAINT.findall(statements.text)).decode())) == 4 * len(table):
            self._colors = vertex_colors(np.frombuffer(paint, np.uint8).reshape(-1, 4)[:, 1:], 255)
        # A last row of zeros answers the index -1 of a corner that has none.
        self._uvs = np.vstack([flipped(self._table("vt", 0, 2, 0.25)), np.zeros(2, np.float32)])
        self._normals = np.vstack([as_attribute(self._table("vn", 0, 3, 0.35)), np.zeros(3, np.float32)])

    def _table(self, keyword: str, least: int, most: int, share: float) -> Array:
        lines, chunks = self._statements.lines[keyword], [np.empty((0, most))]
        self._reading.spend(len(lines) * most * 4, f"its '{keyword}' lines")
        for chunk in self._statements.numbers(keyword, most):
            self._reading.progress(share, "Reading vertices")
            chunks.append(chunk)
        table = np.concatenate(chunks)
        if not (fine := np.abs(table[:, :least]) < LARGEST_NUMBER).all():
            line = int(lines[fine.all(1).argmin()])
            raise LoadError(f"line {line + 1}: {shown(self._statements.line(line))} should be {least} finite numbers")
        return table

    def references(self, keyword: str) -> tuple[Array, Array]:
        """The position, UV and normal of each corner, as three rows with -1 for none; and each statement's size."""
        lines, done = self._statements.lines[keyword], 0
        tables, all_sizes = [], []
        for written, sizes in self._statements.corners(keyword):
            self._reading.progress(0.5, "Reading faces")
            self._reading.spend(written.shape[1] * 12, f"line {lines[done] + 1}")
            tables.append(self._resolve(written, np.repeat(lines[done : done + len(sizes)], sizes)))
            all_sizes.append(sizes)
            done += len(sizes)
        return np.concatenate(tables, 1), np.concatenate(all_sizes)

    def _resolve(self, written: Array, lines: Array) -> Array:
        references = np.full(written.shape, -1, np.int32)
        for row, (keyword, what) in enumerate(COLUMNS.items()):
            known = self._statements.lines[keyword]
            if len(known):  # Exporters leave the references in when told to leave the data out.
                found, relative = written[row] - 1, np.flatnonzero(written[row] < 0)
                found[relative] = np.searchsorted(known, lines[relative]) + written[row, relative]
                wrong = (found >= len(known)) | ((found < 0) & ((written[row] != 0) | (row == 0)))
                for at in np.flatnonzero(wrong)[:1].tolist():
                    raise LoadError(f"line {lines[at] + 1}: there is no {what} {written[row, at]}")
                references[row] = found
        return references

    def meshes(
        self, references: Array, sizes: Array, corners: int, ranges: Array, smoothing: Array, lines: Array
    ) -> Iterator[tuple[int, Mesh]]:
        """For each range, its first element and its mesh. The last three arguments have a value for each element."""
        order = np.argsort(ranges, kind="stable")
        order = order[sizes[order] >= corners]
        if len(order) < len(sizes) or (np.diff(order) < 0).any():
            references = references[:, concat_ranges(starts_of(sizes)[order], sizes[order])]
            sizes, ranges, smoothing = sizes[order], ranges[order], smoothing[order]
        position, uv, normal = references
        if corners == TRIANGLES:
            picked, element = triangulate(self.positions, position, sizes, lambda at: f"line {lines[order[at]] + 1}")
            normals, normal = self._smoothed(position, normal, np.repeat(smoothing, sizes), picked)
        else:
            element = np.repeat(np.arange(len(sizes)), sizes - corners + 1)
            picked = concat_ranges(starts_of(sizes), sizes - corners + 1)[:, None] + np.arange(corners)
            normals, normal = self._normals, np.full_like(normal, -1)
        self._reading.progress(0.7, "Building meshes")
        twin = _first_twins(position, uv, normal, np.repeat(ranges.astype(np.int32), sizes))
        kept = np.flatnonzero(twin == np.arange(len(twin)))
        number = np.empty(len(twin), np.uint32)
        firsts = run_starts(ranges)
        vertex_starts = np.searchsorted(kept, starts_of(sizes)[firsts])
        vertex_counts = np.diff(vertex_starts, append=len(kept))
        number[kept] = concat_ranges(0 * vertex_counts, vertex_counts)
        indices = number[twin][picked.ravel()]
        position, uv, normal = position[kept], uv[kept], normal[kept]
        positions, colors = self.positions.take(position, 0), None if self._colors is None else self._colors[position]
        uvs, normals = self._uvs.take(uv, 0), normals.take(normal, 0)
        has_uvs, has_normals = (np.maximum.reduceat(each, vertex_starts) >= 0 for each in (uv, normal))
        vertex_edges = [*vertex_starts.tolist(), len(kept)]
        index_edges = [*(np.searchsorted(element, firsts) * corners).tolist(), len(indices)]
        for at, first in enumerate(order[firsts].tolist()):
            span = slice(vertex_edges[at], vertex_edges[at + 1])
            mesh = Mesh.unchecked(
                positions[span],
                indices[index_edges[at] : index_edges[at + 1]],
                corners,
                normals=normals[span] if has_normals[at] else None,
                uvs=uvs[span] if has_uvs[at] else None,
                colors=None if colors is None else colors[span],
            )
            yield first, mesh

    def _smoothed(self, position: Array, normal: Array, smoothing: Array, triangles: Array) -> tuple[Array, Array]:
        """The normals and each corner's, with those added that corners in a smoothing group lack."""
        lacking = (normal < 0) & (smoothing > 0)
        if not lacking.any():
            return self._normals, normal
        shared = _first_twins(position, np.where(lacking, smoothing, 0))
        made = smooth_normals(self.positions[position], triangles, shared)
        return np.vstack([made, self._normals]), np.where(lacking, shared, np.where(normal < 0, -1, normal + len(made)))


def _first_twins(position: Array, *others: Array) -> Array:
    """For each corner, one that has the same position and other values, and is the same one for all of those."""
    places = np.arange(len(position), dtype=np.int32)
    one_with = np.empty(position.max() + 1, np.int32)
    one_with[position[::-1]] = places[::-1]
    twin: Array = one_with[position]
    columns = [column for column in others if column.min() < column.max()]
    # Most corners of one position agree in all else, and only the rest need a sort.
    rest = np.flatnonzero(np.any([column != column[twin] for column in columns], axis=0))
    if len(rest):
        keys = [column[rest] for column in (*columns, position)]
        order = np.lexsort(keys)
        starts = run_starts(*(key[order] for key in keys))
        twin[rest[order]] = np.repeat(rest[order[starts]], np.diff(starts, append=len(rest)))
    return twin
