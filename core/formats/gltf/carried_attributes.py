"""Carries a primitive's attributes over to the vertices of a mesh that was cut, sorted or turned over."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.vertex_mix import VertexMix, turning
from okeditor.core.formats.gltf.buffers import as_floats
from okeditor.core.formats.gltf.source import Json


class Column(NamedTuple):
    """An attribute's values in the file's own number type, and the members of its accessor that stay."""

    values: Array
    members: Json

    @property
    def floats(self) -> Array:
        return as_floats(self.values, bool(self.members.get("normalized")))

    def with_floats(self, values: Array) -> "Column":
        return Column(values.astype("<f4"), {key: each for key, each in self.members.items() if key != "normalized"})


def carried_over(columns: dict[str, Column], mesh: Mesh, origin: MeshOrigin, is_target: bool) -> dict[str, Column]:
    """Takes the attributes of a primitive, or of one of its morph targets, by their glTF names."""
    mix = origin.mix
    assert mix is not None
    made = {name: _mixed(name, column, mix) for name, column in columns.items()}
    if not is_target and (origin.offsets is not None or mix.weights is not None):
        positions = mix.of(columns["POSITION"].floats.astype(np.float64))
        made["POSITION"] = columns["POSITION"].with_floats(
            positions + (0 if origin.offsets is None else origin.offsets)
        )
    for name in made.keys() & {"NORMAL", "TANGENT"}:
        values = made[name].values
        values[origin.flipped] *= turning(f"{name.lower()}s", values.shape[1], origin.keeps_tangents)
        # Interpolation and Draco's rounding leave them not quite of length 1.
        if not is_target and (values.dtype.kind == "f" or mix.weights is not None):
            values = made[name].floats.copy()
            size = lengths(values[:, :3])[:, None]
            values[:, :3] = np.where(size > 1e-20, values[:, :3] / np.maximum(size, 1e-20), (0, 0, 1))
            values[:, 3:] = np.copysign(1, values[:, 3:])
            made[name] = made[name].with_floats(values)
    if not is_target and mesh.tangents is not None and "TANGENT" not in made:
        tangents = mesh.tangents[:, :3] / np.maximum(lengths(mesh.tangents[:, :3]), 1e-20)[:, None]
        made["TANGENT"] = Column(np.column_stack([tangents, np.copysign(1, mesh.tangents[:, 3])]).astype("<f4"), {})
    sets = [name[7:] for name in columns if name.startswith("JOINTS_") and f"WEIGHTS_{name[7:]}" in columns]
    if sets and mix.weights is not None:
        joints = np.hstack([columns[f"JOINTS_{each}"].values.astype("<u2") for each in sets])
        joints, weights = mix.of_skin(joints, np.hstack([columns[f"WEIGHTS_{each}"].floats for each in sets]))
        for at, each in enumerate(sets):
            made[f"JOINTS_{each}"] = made[f"JOINTS_{each}"]._replace(values=joints[:, at * 4 : at * 4 + 4])
            made[f"WEIGHTS_{each}"] = made[f"WEIGHTS_{each}"].with_floats(weights[:, at * 4 : at * 4 + 4])
    return made


def _mixed(name: str, column: Column, mix: VertexMix) -> Column:
    values = column.values
    is_whole = values.dtype.kind != "f"
    # A whole number of an application's own is an id, and between two ids there is none.
    if name.startswith(("JOINTS_", "_FEATURE_ID", "_BATCHID")) or (
        name[0] == "_" and is_whole and not column.members.get("normalized")
    ):
        return column._replace(values=values[mix.first])
    mixed = mix.of(values)
    return column._replace(values=(mixed.round() if is_whole else mixed).astype(values.dtype))
