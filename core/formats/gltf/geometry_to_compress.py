"""What both compressors read: the primitives that they may replace, their values, and how finely to round them."""

from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.formats.gltf import draco
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES
from okeditor.core.formats.gltf.copier import DRACO
from okeditor.core.formats.gltf.output import (
    Output,
    get_extension,
)
from okeditor.core.formats.gltf.references import referred_to
from okeditor.core.formats.gltf.source import Json, decode, encode
from okeditor.core.formats.load_context import LoadContext

# The bits for normals and tangents.
DIRECTION_BITS = 12
# UVs are rounded to steps of at most 2 ** -UV_BITS, both of a texture and of their own range.
UV_BITS = 16
_MOST_BITS = 23
_LAYOUT_MEMBERS = ("bufferView", "byteOffset", "sparse")


class Geometry:
    """The primitives that may be compressed, and the values of their accessors."""

    def __init__(self, output: Output, only_new: bool) -> None:
        self._output = output
        self._first_accessor = output.base_count("accessors") if only_new else 0
        first_mesh = output.base_count("meshes") if only_new else 0
        used = referred_to(output.read_only_entries, "meshes")
        self.primitives: list[Json] = []
        meshes = output.array("meshes")
        for index in sorted(used.intersection(range(first_mesh, len(meshes)))):
            meshes[index] = decode(encode(meshes[index]))  # New primitives may share objects, so they are copied.
            self.primitives += meshes[index].get("primitives", ())

    def may_replace(self, accessor: int) -> bool:
        return int(accessor) >= self._first_accessor and self.entry(accessor)["count"] > 0

    def entry(self, accessor: int) -> Json:
        return self._output.entry("accessors", int(accessor))

    def description(self, accessor: int) -> Json:
        """Returns the members of an accessor that do not say where its data is."""
        return {key: value for key, value in self.entry(accessor).items() if key not in _LAYOUT_MEMBERS}

    def values(self, accessor: int) -> Array:
        return self._output.values(int(accessor))

    def from_draco(self, primitive: Json) -> tuple[dict[str, Array], Array | None]:
        """Decodes a primitive. Returns its Draco attributes by name, in their accessors' types, and its indices."""
        extension, accessors = get_extension(primitive, DRACO), primitive["attributes"]
        data = self._output.view_data(int(extension["bufferView"]))
        by_id, indices = draco.decode(bytes(data), LoadContext(Path()), "meshes")
        return {
            name: by_id[unique_id].astype(COMPONENT_TYPES[self.entry(accessors[name])["componentType"]])
            for name, unique_id in extension["attributes"].items()
            if name in accessors
        }, indices


def accessors_of(primitive: Json) -> list[int]:
    """Lists the accessors of a primitive's attributes and indices, without those of its morph targets."""
    return [*primitive.get("attributes", {}).values(), *([primitive["indices"]] if "indices" in primitive else [])]


def uv_bits_for(extent: float) -> int | None:
    """Returns the bits that UVs of this extent need, or None if they are better left as they are."""
    bits = UV_BITS + np.ceil(np.log2(np.maximum(extent, 1)))
    return int(bits) if bits < _MOST_BITS else None
