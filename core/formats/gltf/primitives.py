"""glTF primitives as meshes of points, lines or triangles."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.mesh import ATTRIBUTE_WIDTHS, LINES, POINTS, TRIANGLES, Mesh, with_alpha
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers, as_floats
from okeditor.core.formats.reading import Reading

ATTRIBUTES = {
    "POSITION": "positions",
    "NORMAL": "normals",
    "TEXCOORD_0": "uvs",
    "TEXCOORD_1": "uvs2",
    "COLOR_0": "colors",
}
CORNERS_OF_MODE = (POINTS, LINES, LINES, LINES, TRIANGLES, TRIANGLES, TRIANGLES)
LINE_LOOP, LINE_STRIP, TRIANGLE_STRIP, TRIANGLE_FAN = 2, 3, 5, 6

_WIDTHS = {name: (3, 4) if ours == "colors" else (ATTRIBUTE_WIDTHS[ours],) for name, ours in ATTRIBUTES.items()}

Attributes = dict[str, Array]


class PrimitiveReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, reading: Reading) -> None:
        self._gltf, self._buffers, self._reading = gltf, buffers, reading
        self._users = Counter(each.attributes.get("POSITION") for mesh in gltf.meshes for each in mesh.primitives)

    def read(
        self,
        primitive: schema.Primitive,
        origin: MeshOrigin,
        place: str,
        deform: Callable[[Attributes], None] | None = None,
    ) -> Mesh:
        """`deform` may replace positions and normals, and sees the joints and weights too."""
        if "POSITION" not in primitive.attributes:
            return _nothing(origin)
        draco = primitive.extensions and primitive.extensions.draco
        values, indices = self._decompress(primitive, draco, place) if draco else ({}, None)
        for name, accessor in primitive.attributes.items():
            if name not in values and (name in _WIDTHS or (deform and name.startswith(("JOINTS_", "WEIGHTS_")))):
                values[name] = self._buffers.floats(accessor, _WIDTHS.get(name, (4,)), place)
        count = len(values["POSITION"])
        for name, column in values.items():
            if len(column) != count:
                raise LoadError(f"{place}: {name} has {len(column):,} values for {count:,} positions")
        if indices is None and primitive.indices is not None:
            indices = self._buffers.accessor(primitive.indices, (1,), place)[:, 0]
            if indices.dtype.kind != "u":
                raise LoadError(f"{place}: its indices must be unsigned whole numbers")
        indices = _as_list(np.arange(count, dtype=np.uint32) if indices is None else indices, primitive.mode)
        if not len(indices):
            return _nothing(origin)
        if deform:
            deform(values)
        colors = values.get("COLOR_0")
        mesh = Mesh.unchecked(
            values["POSITION"], indices, CORNERS_OF_MODE[primitive.mode], values.get("NORMAL"),
            values.get("TEXCOORD_0"), values.get("TEXCOORD_1"), None if colors is None else with_alpha(colors),
        )  # fmt: skip
        mesh.origin = origin
        if deform:  # It has seen the vertices under these numbers.
            return mesh
        # Vertices that belong to other primitives would widen this one's bounds.
        shared = self._users[primitive.attributes["POSITION"]] > 1
        return mesh.compacted() if (shared or len(indices) < count) and indices.max() < count else mesh

    def _decompress(
        self, primitive: schema.Primitive, draco: schema.Draco, place: str
    ) -> tuple[Attributes, Array | None]:
        by_id, faces = self._buffers.draco(draco.buffer_view, place)
        values = {}
        for name, unique_id in draco.attributes.items():
            if name in primitive.attributes and (name in _WIDTHS or name.startswith(("JOINTS_", "WEIGHTS_"))):
                column = by_id.get(unique_id)
                if column is None or column.ndim != 2 or column.shape[1] not in _WIDTHS.get(name, (4,)):
                    raise LoadError(f"{place}: its Draco data lacks {name}")
                accessor = schema.pick(self._gltf.accessors, primitive.attributes[name], "accessor", place)
                self._reading.spend(column.size * 4, place)
                values[name] = as_floats(column, accessor.normalized)
        return values, faces


def check_meshes(meshes: Sequence[Mesh], place_of: Callable[[int], str]) -> None:
    """Indices and numbers, checked for the whole file at once: per mesh, the calls would cost more than the work."""
    if not meshes:
        return
    counts = np.array([len(mesh.indices) for mesh in meshes])
    highest = np.maximum.reduceat(np.concatenate([mesh.indices for mesh in meshes]), starts_of(counts))
    for at in np.flatnonzero(highest >= [len(mesh.positions) for mesh in meshes])[:1].tolist():
        raise LoadError(f"{place_of(at)}: index {highest[at]:,} is past its {len(meshes[at].positions):,} vertices")
    if not np.isfinite(np.concatenate([mesh.positions for mesh in meshes])).all():
        at = next(at for at, mesh in enumerate(meshes) if not np.isfinite(mesh.positions).all())
        raise LoadError(f"{place_of(at)}: a position is NaN or infinite")


def _nothing(origin: MeshOrigin) -> Mesh:
    """Stands in for a primitive with nothing to draw, so that the ranges after it keep their numbers."""
    mesh = Mesh([[0, 0, 0]], [0, 0, 0])
    mesh.origin = origin
    return mesh


def _as_list(indices: Array, mode: int) -> Array:
    if mode in (LINE_LOOP, LINE_STRIP):
        ends = np.roll(indices, -1) if mode == LINE_LOOP else indices[1:]
        return np.stack([indices[: len(ends)], ends], 1).ravel()
    if mode in (TRIANGLE_STRIP, TRIANGLE_FAN):
        i = np.arange(max(len(indices) - 2, 0))
        corners = [i, i + 1 + i % 2, i + 2 - i % 2] if mode == TRIANGLE_STRIP else [i + 1, i + 2, 0 * i]
        return indices[np.stack(corners, 1).ravel()]
    spare = len(indices) % CORNERS_OF_MODE[mode]
    return indices[:-spare] if spare else indices
