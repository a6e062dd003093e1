"""Writes a mesh that does not come from a glTF file as a glTF primitive."""

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, UV_NAMES, Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.formats.gltf.output import ARRAY_BUFFER, Output, set_member
from okeditor.core.formats.gltf.primitive_reader import ATTRIBUTES
from okeditor.core.formats.gltf.source import Json
from okeditor.core.formats.polygons import with_unit_normals

_MODES = {POINTS: 0, LINES: 1, TRIANGLES: 4}


def write_primitive(output: Output, mesh: Mesh, textured: bool, with_skin: bool = False) -> Json:
    """Without `with_skin`, a skinned mesh is written in its pose."""
    rig = mesh.rig if with_skin and isinstance(mesh, PosedMesh) else None
    values, indices = (
        with_unit_normals(rig.rest, joints=rig.joints, weights=rig.weights) if rig else with_unit_normals(mesh)
    )
    if "colors" in values:
        values["colors"] = values["colors"].clip(0, 1)
    sets = max((number for number, name in enumerate(UV_NAMES, 1) if name in values), default=1 if textured else 0)
    for name in UV_NAMES[:sets]:  # glTF allows no gap in the numbers of the UV sets.
        values.setdefault(name, np.zeros((len(values["positions"]), 2)))
    if (tangents := values.pop("tangents", None)) is not None and (sizes := lengths(tangents[:, :3])).all():
        values["tangents"] = np.column_stack([tangents[:, :3] / sizes[:, None], np.copysign(1, tangents[:, 3])])
    attributes = {
        name: output.add_accessor(values[ours].astype("<f4"), ARRAY_BUFFER, bounds=ours == "positions")
        for name, ours in ATTRIBUTES.items()
        if ours in values
    }
    if rig:
        attributes["JOINTS_0"] = output.add_accessor(values["joints"].astype("<u2"), ARRAY_BUFFER)
        attributes["WEIGHTS_0"] = output.add_accessor(values["weights"].astype("<f4"), ARRAY_BUFFER)
    primitive = {"attributes": attributes, "indices": output.add_indices(indices)}
    set_member(primitive, "mode", _MODES[mesh.topology], _MODES[TRIANGLES])
    return primitive
