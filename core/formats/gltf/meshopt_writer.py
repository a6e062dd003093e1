"""Moves attributes, morph targets and indices into buffer views that are compressed with meshopt."""

import meshopt
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.formats.gltf.copier import DRACO
from okeditor.core.formats.gltf.geometry_to_compress import DIRECTION_BITS, Geometry, accessors_of, uv_bits_for
from okeditor.core.formats.gltf.output import (
    ARRAY_BUFFER,
    ELEMENT_ARRAY_BUFFER,
    Output,
    get_extension,
    index_column,
    layout_of,
    set_extension,
    set_member,
    vertex_rows,
)
from okeditor.core.formats.gltf.references import spans_of
from okeditor.core.formats.gltf.source import Json


def _must_stay_plain(role: str, values: Array) -> bool:
    """Filament 1.53 aborts on a skin whose weights are compressed floats."""
    return role.startswith("WEIGHTS_") and values.dtype == np.float32


class MeshoptWriter:
    """Gives each accessor a compressed buffer view of its own."""

    def __init__(self, output: Output, geometry: Geometry, extension: str) -> None:
        self._output, self._geometry, self._extension = output, geometry, extension
        self._replacements: dict[tuple[int, int], int] = {}  # By the old accessor, and the Draco view that it was in.

    def compress(self) -> None:
        geometry = self._geometry
        for primitive in geometry.primitives:
            if get_extension(primitive, DRACO) and all(map(geometry.may_replace, accessors_of(primitive))):
                self._replace_draco(primitive)
            if not get_extension(primitive, DRACO):
                self._replace_plain(primitive.get("attributes", {}), "")
                if "indices" in primitive:
                    primitive["indices"] = self._plain(primitive["indices"], "indices")
            for target in primitive.get("targets", ()):
                self._replace_plain(target, "target ")

    def _replace_draco(self, primitive: Json) -> None:
        attributes, indices = self._geometry.from_draco(primitive)
        view = int(get_extension(primitive, DRACO)["bufferView"])
        for name, values in attributes.items():
            primitive["attributes"][name] = self._replaced(primitive["attributes"][name], name, values, view)
        if indices is not None and "indices" in primitive:
            primitive["indices"] = self._replaced(primitive["indices"], "indices", indices, view)
        set_extension(primitive, DRACO, None)

    def _replace_plain(self, attributes: Json, prefix: str) -> None:
        attributes.update({name: self._plain(accessor, prefix + name) for name, accessor in attributes.items()})

    def _plain(self, accessor: int, role: str) -> int:
        """Returns the accessor to use. One that is sparse, all zeros or compressed already is small as it is."""
        entry = self._geometry.entry(accessor)
        if not self._geometry.may_replace(accessor) or "sparse" in entry or "bufferView" not in entry:
            return accessor
        if len(spans_of(self._output.entry("bufferViews", int(entry["bufferView"])))) > 1:
            return accessor
        values = self._geometry.values(accessor)
        return accessor if _must_stay_plain(role, values) else self._replaced(accessor, role, values)

    def _replaced(self, accessor: int, role: str, values: Array, draco_view: int = -1) -> int:
        if (key := (int(accessor), draco_view)) not in self._replacements:
            entry = self._geometry.description(accessor)
            if role == "indices":
                # The mode for triangles is smaller, but rotates their corners, which can change a depth's last bit.
                values = index_column(values.ravel())
                view = self._add_view(values, "INDICES", target=ELEMENT_ARRAY_BUFFER)
            elif _must_stay_plain(role, values):
                view = self._output.add_view(values.tobytes(), target=ARRAY_BUFFER)
            else:
                rows, name_of_filter = vertex_rows(values), None
                if bits := self._bits(role, values):
                    rows, name_of_filter = meshopt.encode_filter_exp(values, bits, "SharedComponent"), "EXPONENTIAL"
                    entry = {key: value for key, value in entry.items() if key not in ("min", "max")}
                view = self._add_view(rows, "ATTRIBUTES", name_of_filter, target=ARRAY_BUFFER, byteStride=rows.shape[1])
            self._replacements[key] = self._output.append("accessors", entry | layout_of(values) | {"bufferView": view})
        return self._replacements[key]

    @staticmethod
    def _bits(role: str, values: Array) -> int | None:
        """Returns the bits to round an attribute to, counting the sign and a spare one, or None to keep it exact."""
        if values.dtype != np.float32 or not np.isfinite(values).all():
            return None
        if role in ("NORMAL", "TANGENT"):
            return DIRECTION_BITS + 2
        if role.startswith("TEXCOORD_"):
            # The steps follow the largest value, so UVs that span a small part of that need more bits.
            largest, span = float(np.abs(values).max()), float(np.ptp(values, axis=0).max())
            bits = uv_bits_for(largest / (min(span, 1) or 1))
            return bits and bits + 2
        return None

    def _add_view(self, rows: Array, mode: str, name_of_filter: str | None = None, **members: int) -> int:
        span = self._output.add_span(meshopt.encode_gltf_buffer(rows.ravel() if mode == "INDICES" else rows, mode))
        span.update(byteStride=rows.nbytes // len(rows), count=len(rows), mode=mode)
        set_member(span, "filter", name_of_filter)
        self._output.declare_extension(self._extension, required=True)
        view = {"byteLength": rows.nbytes, **members, "extensions": {self._extension: span}}
        self._output.meshopt_views.append(view)
        return self._output.append("bufferViews", view)
