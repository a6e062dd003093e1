"""A mesh that has no glTF of its own, as a primitive."""

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, UV_NAMES, Mesh
from okeditor.core.formats.gltf.output import VERTICES, Output, put
from okeditor.core.formats.gltf.primitives import ATTRIBUTES
from okeditor.core.formats.gltf.source import Json

_MODES = {POINTS: 0, LINES: 1, TRIANGLES: 4}


def with_whole_normals(mesh: Mesh) -> tuple[dict[str, Array], Array]:
    """The attributes and indices, with every normal of length 1. We shade flat where one is zero; files cannot."""
    values, indices = {name: np.nan_to_num(column) for name, column in mesh.attributes.items()}, mesh.indices
    if "normals" in values:
        if mesh.topology == TRIANGLES and not lengths(values["normals"]).all():
            values, indices = {name: column[indices] for name, column in values.items()}, np.arange(len(indices))
            a, b, c = values["positions"].reshape(-1, 3, 3).transpose(1, 0, 2).astype(np.float64)
            flat = np.repeat(np.cross(b - a, c - a), 3, axis=0)
            values["normals"] = np.where(values["normals"].any(1, keepdims=True), values["normals"], flat)
        normals = np.where(values["normals"].any(1, keepdims=True), values["normals"], (0.0, 1.0, 0.0))
        values["normals"] = normals / lengths(normals)[:, None]
    return values, indices


def write_primitive(output: Output, mesh: Mesh, textured: bool) -> Json:
    values, indices = with_whole_normals(mesh)
    if "colors" in values:
        values["colors"] = values["colors"].clip(0, 1)
    sets = max((number for number, name in enumerate(UV_NAMES, 1) if name in values), default=int(textured))
    for name in UV_NAMES[:sets]:  # glTF allows no gap in their numbers.
        values.setdefault(name, np.zeros((len(values["positions"]), 2)))
    if (tangents := values.pop("tangents", None)) is not None and (sizes := lengths(tangents[:, :3])).all():
        values["tangents"] = np.column_stack([tangents[:, :3] / sizes[:, None], np.copysign(1, tangents[:, 3])])
    attributes = {
        name: output.add_accessor(values[ours].astype("<f4"), VERTICES, bounds=ours == "positions")
        for name, ours in ATTRIBUTES.items()
        if ours in values
    }
    primitive = {"attributes": attributes, "indices": output.add_indices(indices)}
    put(primitive, "mode", _MODES[mesh.topology], _MODES[TRIANGLES])
    return primitive
