"""Reads glTF primitives as meshes: indexed lists of points, lines or triangles."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, read_only, run_starts, starts_of
from okeditor.core.data.mesh import ATTRIBUTE_WIDTHS, LINES, POINTS, TRIANGLES, UV_NAMES, Mesh, with_alpha
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import FLOAT, UNSIGNED_BYTE, UNSIGNED_SHORT, Buffers, as_floats
from okeditor.core.formats.gltf.file_boxes import FileBoxReader
from okeditor.core.formats.load_context import LoadContext

ATTRIBUTES = {
    "POSITION": "positions",
    "NORMAL": "normals",
    "TANGENT": "tangents",
    **{f"TEXCOORD_{number}": name for number, name in enumerate(UV_NAMES)},
    "COLOR_0": "colors",
}
# The attributes that can change a vertex's colour and alpha.
COLOR_ATTRIBUTES = frozenset(name for name in ATTRIBUTES if name.startswith(("COLOR", "TEXCOORD")))
TOPOLOGY_OF_MODE = (POINTS, LINES, LINES, LINES, TRIANGLES, TRIANGLES, TRIANGLES)
LINE_LOOP, LINE_STRIP, TRIANGLE_LIST, TRIANGLE_STRIP, TRIANGLE_FAN = range(2, 7)

# For each attribute, the width that we store, and the widths that we accept: some exporters add a component.
_STORED_WIDTHS = {name: ATTRIBUTE_WIDTHS[ours] for name, ours in ATTRIBUTES.items()}
_ACCEPTED_WIDTHS = {name: range(min(width, 3), 5) for name, width in _STORED_WIDTHS.items()} | {"POSITION": (3,)}
_NUMBERS_PER_CHECK = 1 << 22

Attributes = dict[str, Array]


class PrimitiveReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, context: LoadContext) -> None:
        self._gltf, self._buffers, self._context = gltf, buffers, context
        self._boxes = FileBoxReader(gltf, buffers)
        self._position_users = Counter(
            each.attributes.get("POSITION") for mesh in gltf.meshes for each in mesh.primitives
        )

    def read(
        self,
        primitive: schema.Primitive,
        origin: MeshOrigin,
        location: str,
        deform: Callable[[Attributes], None] | None = None,
    ) -> Mesh:
        """Reads one primitive. Its indices and numbers are checked later, by `check_meshes`.

        `deform` is called with the attributes by their glTF names, joints and weights included, and may replace any of
        them.
        """
        draco = primitive.extensions and primitive.extensions.draco
        values, indices = self._decompress(primitive, draco, location) if draco else ({}, None)
        for name, accessor in primitive.attributes.items():
            if name not in values and (
                name in _ACCEPTED_WIDTHS or (deform and name.startswith(("JOINTS_", "WEIGHTS_")))
            ):
                values[name] = self._buffers.floats(accessor, _ACCEPTED_WIDTHS.get(name, (4,)), location)
        count = len(values["POSITION"])
        for name in list(values) if len(values) > 1 else ():
            if values[name].shape != (count, _STORED_WIDTHS.get(name, 4)):
                self._fit(values, name, count, location)
        if "COLOR_0" in values:
            values["COLOR_0"] = _normalize_colors(
                values["COLOR_0"], self._gltf.accessors[primitive.attributes["COLOR_0"]]
            )
        if indices is None and primitive.indices is not None:
            indices = self._buffers.accessor(primitive.indices, (1,), location)[:, 0]
            if indices.dtype.kind != "u":
                indices = self._unsigned(indices, location)
        if indices is None or primitive.mode != TRIANGLE_LIST:
            self._context.reserve(12 * (count if indices is None else len(indices)), location)
        indices = _as_list(np.arange(count, dtype=np.uint32) if indices is None else indices, primitive.mode)
        if not len(indices):  # Draco data may hold less than its accessors say.
            return _degenerate_mesh(origin)
        if not count:
            raise LoadError(f"{location}: it has indices, and no vertices")
        if deform or "NORMAL" not in values:  # Tangents would not follow, and glTF ignores them without normals.
            values.pop("TANGENT", None)
        declared = values["POSITION"]
        if deform:  # It keeps attributes that check_meshes never sees, so they are sanitised here.
            values.update(
                {name: _sanitised(values[name]) for name in values.keys() & _STORED_WIDTHS.keys() - {"POSITION"}}
            )
            deform(values)
        kept = {ATTRIBUTES[name]: column for name, column in values.items() if name in ATTRIBUTES}
        mesh = Mesh.unchecked(indices=indices, topology=TOPOLOGY_OF_MODE[primitive.mode], **kept)
        mesh.origin = origin
        # Vertices that belong to other primitives would widen this one's bounds. A rig relies on their numbering.
        accessor = primitive.attributes["POSITION"]
        if not deform and (self._position_users[accessor] > 1 or len(indices) < count) and indices.max() < count:
            mesh = mesh.compacted()
        if mesh.origin and (primitive.targets or len(mesh.positions) < count):
            mesh.origin = mesh.origin._replace(boxes=self._boxes.read(primitive, origin.entry, declared, indices))
        return mesh

    def _fit(self, values: Attributes, name: str, count: int, location: str) -> None:
        """Trims an attribute to `count` rows of the width that we store, or drops it if it has too few."""
        column = values.pop(name)
        if len(column) < count:
            self._context.notice(
                f"{location}: {name} is left out: it has {len(column):,} values for {count:,} positions."
            )
            if name.startswith(("COLOR_0", "TEXCOORD")):  # Without them, transparency might go unseen.
                self._context.blocker(f"{location}: {name} has too few values")
        else:
            values[name] = (
                with_alpha(column[:count])
                if name in ("COLOR_0", "TANGENT")
                else column[:count, : _STORED_WIDTHS.get(name, 4)]
            )

    def _unsigned(self, indices: Array, location: str) -> Array:
        if not ((indices >= 0) & (indices < 2**31) & (indices == np.floor(indices))).all():
            raise LoadError(f"{location}: its indices must be whole numbers, from 0")
        self._context.reserve(len(indices) * 4, location)
        return indices.astype(np.uint32)

    def _decompress(
        self, primitive: schema.Primitive, draco: schema.Draco, location: str
    ) -> tuple[Attributes, Array | None]:
        by_id, faces = self._buffers.draco(draco.buffer_view, location)
        values = {}
        for name, unique_id in draco.attributes.items():
            if name in primitive.attributes and (name in _ACCEPTED_WIDTHS or name.startswith(("JOINTS_", "WEIGHTS_"))):
                column = by_id.get(unique_id)
                if column is None or column.ndim != 2 or column.shape[1] not in _ACCEPTED_WIDTHS.get(name, (4,)):
                    raise LoadError(f"{location}: its Draco data lacks {name}")
                accessor = schema.entry_at(self._gltf.accessors, primitive.attributes[name], "accessor", location)
                self._context.reserve(column.size * 4, location)
                bytes_for_floats = name == "COLOR_0" and accessor.component_type == FLOAT
                values[name] = as_floats(column, accessor.normalized or bytes_for_floats)
        return values, faces


def drawable_primitives(gltf: schema.Gltf, mesh: schema.Mesh) -> list[int]:
    """Lists the indices of a mesh's primitives that have anything to draw. Optimisers leave empty ones behind."""

    def is_empty(primitive: schema.Primitive) -> bool:
        position, indices = primitive.attributes.get("POSITION"), primitive.indices
        if position is None:
            return True
        counted = position if indices is None else indices
        if max(position, counted) >= len(gltf.accessors):
            return False  # Reading it says what is wrong.
        return gltf.accessors[counted].count < TOPOLOGY_OF_MODE[primitive.mode]

    return [part for part, primitive in enumerate(mesh.primitives) if not is_empty(primitive)]


def _normalize_colors(colors: Array, accessor: schema.Accessor) -> Array:
    """Scales integer colours that lack the `normalized` flag. glTF demands it, and they can mean nothing else."""
    maximum = {UNSIGNED_BYTE: 255, UNSIGNED_SHORT: 65535}.get(accessor.component_type)
    if accessor.normalized or not maximum:
        return colors
    return with_alpha(colors[:, : 3 if accessor.type == "VEC3" else 4] / np.float32(maximum))


def check_meshes(meshes: Sequence[Mesh], location_of: Callable[[int], str]) -> None:
    """Refuses bad indices and positions, and zeroes NaN in the other attributes.

    Meshes are checked in batches, since numpy calls for each mesh would cost more than the work.
    """
    index_counts, vertex_counts = (
        np.fromiter(map(len, map(attrgetter(name), meshes)), np.int64) for name in ("indices", "positions")
    )
    # Start a new batch whenever the running total of numbers passes a multiple of _NUMBERS_PER_CHECK.
    edges = [*run_starts(np.cumsum(index_counts + 12 * vertex_counts) // _NUMBERS_PER_CHECK).tolist(), len(meshes)]
    for start, end in pairwise(edges):
        batch = meshes[start:end]
        highest = np.maximum.reduceat(
            np.concatenate([mesh.indices for mesh in batch]), starts_of(index_counts[start:end])
        )
        for at in np.flatnonzero(highest >= vertex_counts[start:end])[:1].tolist():
            raise LoadError(
                f"{location_of(start + at)}: index {highest[at]:,} is past its {vertex_counts[start + at]:,} vertices"
            )
        for name in ATTRIBUTE_WIDTHS:
            columns = list(map(attrgetter(name), batch))
            if _all_finite([column for column in columns if column is not None]):
                continue
            for at, column in enumerate(columns):
                if column is not None and not _all_finite([column]):
                    if name == "positions":
                        raise LoadError(f"{location_of(start + at)}: a position is NaN or beyond {LARGEST_NUMBER:g}")
                    setattr(batch[at], name, read_only(_sanitised(column)))


def _sanitised(column: Array) -> Array:
    """Replaces NaN and huge numbers with 0. Exporters write NaN for the normals and UVs of a degenerate face."""
    return column if _all_finite([column]) else np.where(np.abs(column) < LARGEST_NUMBER, column, np.float32(0))


def _all_finite(columns: list[Array]) -> bool:
    return not columns or bool(np.abs(np.concatenate(columns)).max() < LARGEST_NUMBER)


def _degenerate_mesh(origin: MeshOrigin) -> Mesh:
    """Makes a mesh of one triangle that covers no pixel."""
    mesh = Mesh([[0, 0, 0]], [0, 0, 0])
    mesh.origin = origin
    return mesh


def _as_list(indices: Array, mode: int) -> Array:
    """Converts the indices of a strip, a loop or a fan to those of a list, and drops an incomplete last primitive."""
    if mode in (LINE_LOOP, LINE_STRIP):
        ends = np.roll(indices, -1) if mode == LINE_LOOP else indices[1:]
        return np.stack([indices[: len(ends)], ends], 1).ravel()
    if mode in (TRIANGLE_STRIP, TRIANGLE_FAN):
        i = np.arange(max(len(indices) - 2, 0))
        corners = [i, i + 1 + i % 2, i + 2 - i % 2] if mode == TRIANGLE_STRIP else [i + 1, i + 2, np.zeros_like(i)]
        return indices[np.stack(corners, 1).ravel()]
    spare = len(indices) % TOPOLOGY_OF_MODE[mode]
    return indices[:-spare] if spare else indices
