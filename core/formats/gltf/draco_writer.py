"""Moves the attributes and indices of triangle lists into Draco data."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.formats.gltf import draco
from okeditor.core.formats.gltf.buffers import as_floats
from okeditor.core.formats.gltf.copier import DRACO
from okeditor.core.formats.gltf.geometry_to_compress import DIRECTION_BITS, Geometry, accessors_of, uv_bits_for
from okeditor.core.formats.gltf.output import (
    Output,
    get_extension,
    index_column,
    layout_of,
    set_extension,
)
from okeditor.core.formats.gltf.primitive_reader import TRIANGLE_LIST
from okeditor.core.formats.gltf.source import Json


def write_draco(output: Output, geometry: Geometry) -> None:
    left_plain = 0
    for by_accessors in _by_vertex_list(geometry):
        encoded = [_DracoPrimitive(geometry, primitives[0]) for primitives in by_accessors]
        # Draco data holds all its vertices, so primitives that share a list of them would each get a copy.
        accessors = {int(accessor) for primitives in by_accessors for accessor in accessors_of(primitives[0])}
        plain_size = sum(geometry.values(accessor).nbytes for accessor in accessors)
        has_grown = len(encoded) > 1 and sum(len(each.data) for each in encoded) > plain_size
        for each, primitives in zip(encoded, by_accessors, strict=True):
            if each.data and not has_grown:
                each.write(output, primitives)
            else:
                left_plain += len(primitives)
    if left_plain:
        output.note(
            f"Draco was not used for {left_plain:,} of the primitives: they share their vertices with others, "
            "or have attributes that it cannot hold. meshopt can compress them."
        )


def _by_vertex_list(geometry: Geometry) -> Iterator[list[list[Json]]]:
    """Groups the lists of triangles that are not in Draco by their positions, and then by all their accessors."""
    groups = defaultdict[int, defaultdict[object, list[Json]]](lambda: defaultdict(list))
    for primitive in geometry.primitives:
        attributes = primitive.get("attributes", {})
        is_plain_list = primitive.get("mode", TRIANGLE_LIST) == TRIANGLE_LIST and not get_extension(primitive, DRACO)
        if is_plain_list and "POSITION" in attributes and all(map(geometry.may_replace, accessors_of(primitive))):
            groups[int(attributes["POSITION"])][*attributes.items(), primitive.get("indices")].append(primitive)
    return (list(group.values()) for group in groups.values())


class _DracoPrimitive:
    """Encodes a primitive. `data` is empty if Draco cannot hold it. Morph targets stay outside, as glTF demands."""

    def __init__(self, geometry: Geometry, primitive: Json) -> None:
        self.data = b""
        self._accessors: dict[str, Json] = {}
        columns: dict[str, Array] = {}
        for name, accessor in primitive["attributes"].items():
            entry, values = geometry.description(accessor), geometry.values(accessor)
            if name.startswith("JOINTS_") and values.max() > 0xFF:
                return
            columns[name] = _in_draco_type(name, values, entry)
            self._accessors[name] = entry | layout_of(columns[name])
        count, has_indices = len(columns["POSITION"]), "indices" in primitive
        indices = geometry.values(primitive["indices"]).ravel() if has_indices else np.arange(count)
        if len(indices) % 3 or indices.max() >= count or any(len(each) != count for each in columns.values()):
            return
        self._indices = layout_of(index_column(indices))
        uvs = columns.get("TEXCOORD_0")
        uv_bits = None if uvs is None else uv_bits_for(float(np.ptp(uvs, axis=0).max()))
        self.data, self._ids = draco.encode(columns, indices, DIRECTION_BITS, uv_bits)

    def write(self, output: Output, primitives: list[Json]) -> None:
        attributes = {name: output.append("accessors", entry) for name, entry in self._accessors.items()}
        indices, view = output.append("accessors", self._indices), output.add_view(self.data)
        output.declare_extension(DRACO, required=True)
        for primitive in primitives:
            primitive.update(attributes=attributes, indices=indices)
            set_extension(primitive, DRACO, {"bufferView": view, "attributes": self._ids})


def _in_draco_type(name: str, values: Array, accessor: Json) -> Array:
    """Converts an attribute to unsigned bytes or floats, and updates the description of its accessor.

    DracoPy stores other integers with 32 bits, which Babylon.js would then take for their type.
    """
    if name.startswith("JOINTS_") or (values.dtype == np.uint8 and name.startswith(("COLOR_", "WEIGHTS_", "_"))):
        return values.astype(np.uint8)
    normalized = bool(accessor.pop("normalized", False))
    for key in ("min", "max") if normalized else ():
        if key in accessor:
            accessor[key] = as_floats(np.array(accessor[key], float).astype(values.dtype), True).tolist()
    return as_floats(values, normalized)
