"""Works out the bounds that engines' loaders give a primitive, which is what they sort it by."""

from contextlib import suppress

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.origin import Box, FileBoxes
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers


class FileBoxReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers) -> None:
        self._gltf, self._buffers = gltf, buffers
        self._of_accessor: dict[int, Box] = {}  # Many primitives may share one accessor.

    def read(self, primitive: schema.Primitive, mesh: int, positions: Array, indices: Array) -> FileBoxes:
        """`positions` are the file's own. Morph targets are read only if the mesh is one that gets sorted."""
        declared = self._box(primitive.attributes["POSITION"], positions)
        if not (primitive.targets and indices.max() < len(positions) and self._is_sorted(mesh)):
            return FileBoxes(declared)
        used = np.unique(indices)
        moves, corners = [np.zeros((2, 3))], [_box_around(positions[used])]
        for accessor in (each["POSITION"] for each in primitive.targets if "POSITION" in each):
            with (
                suppress(LoadError),
                np.errstate(all="ignore"),
            ):  # A damaged target is an error only where it is applied.
                if (offsets := self._buffers.floats(accessor, (3,), "")).shape == positions.shape:
                    moves.append(np.array(self._box(accessor, offsets)))
                    corners.append(_box_around(positions[used].astype(np.float64) + offsets[used]))
        widened = np.add(declared, _box_around(np.concatenate(moves)))
        return FileBoxes(declared, _box_around(widened), _box_around(np.concatenate(corners)))

    def _box(self, accessor: int, values: Array) -> Box:
        if accessor not in self._of_accessor:
            self._of_accessor[accessor] = _box_around(values)
        return self._of_accessor[accessor]

    def _is_sorted(self, mesh: int) -> bool:
        used = {each.material for each in self._gltf.meshes[mesh].primitives}
        materials = (self._gltf.materials[at] for at in used if at is not None and at < len(self._gltf.materials))
        return any(
            each.alpha_mode.upper() == "BLEND" or each.extensions.transmission.transmission_factor for each in materials
        )


def _box_around(points: Array) -> Box:
    points = np.nan_to_num(points, posinf=0, neginf=0)  # Nothing else checks values that are not drawn.
    return tuple(points.min(0).tolist()), tuple(points.max(0).tolist())
