"""Recognises a mesh that was presorted, and whose triangles an optimiser or a compressor has since reordered.

Optimisers drop extras, so no mark would survive. But presorting leaves each two-sided triangle as two one-sided twins.
"""

from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.checks.cores import is_core_or_fringe
from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.edit.presorting import FRONT, MAX_TRIANGLES, Surface, misordered_share, presorted
from okeditor.core.edit.remeshing import can_split, face_normals, faces_of, unposed
from okeditor.core.fix.context import of_all_rows, of_front_row
from okeditor.core.fix.mesh_fixes import SortTriangles

# Twins lie within a cell of a grid with this many along the mesh, even after quantising. Some fall across a border.
CELLS, LEAST_TWINS = 200, 0.6
# A presort gets a tenth or so of its overlaps wrong, and a random order half. This much more is no presort.
LOST, QUICK = 0.25, 0.05


def _share_with_twin(mesh: Mesh) -> float:
    """Returns the share of the triangles that have another in the same place, which faces the other way."""
    corners = mesh.positions[faces_of(mesh)].astype(np.float64)  # triangles x 3 x 3
    centres, size = corners.mean(1) - corners.min((0, 1)), np.ptp(corners, axis=(0, 1)).max() or 1
    # The grid is shifted by an odd amount, since regular geometry would put its centres on the borders of cells.
    cell = (centres * (CELLS / size) + 0.37).astype(np.int64) @ (1 << 16, 1 << 8, 1)
    # Each component of a normal becomes a digit from -3 to 3 in base 7, so the opposite normal is the negative number.
    facing = np.round(normalized(face_normals(corners)) * 3.3).astype(np.int64) @ (49, 7, 1)
    has_twin = np.isin(cell * 512 - facing, cell * 512 + facing) & (facing != 0)
    return float(has_twin.mean())


def is_scrambled(mesh: Mesh, material: Material) -> bool:
    if material.double_sided or not can_split(mesh) or not 4 <= len(mesh.indices) // 3 <= MAX_TRIANGLES:
        return False
    rest = unposed(mesh)
    surface = Surface(rest, material, FRONT)
    if _share_with_twin(rest) < LEAST_TWINS or (wrong := misordered_share(surface)) < LOST:
        return False
    # Cards that cross are half wrong in any order.
    return wrong - misordered_share(surface._replace(mesh=presorted([surface], effort=QUICK)[0][1])) > LOST


_known = WeakKeyDictionary[object, dict[tuple[int, Material], bool]]()


def _in_scrambled_range(pairs: InvertedPairs) -> Array:
    queue = pairs.frame.queue
    mask: Array = pairs.first == pairs.second
    known = _known.setdefault(queue.source, {})
    for pair in np.flatnonzero(mask).tolist():
        row = pairs.frame.rows[pairs.first[pair]]
        if (key := (id(queue.mesh(row).indices), queue.material(row))) not in known:
            known[key] = not is_core_or_fringe(queue, np.array([row])) and is_scrambled(
                queue.mesh(row), queue.material(row)
            )
        mask[pair] = known[key]
    return mask


def _describe(finding: Finding) -> Wording:
    return Wording(
        f"{finding.names[0]} has each of its faces twice, as a presorted mesh has, but in no useful order. "
        "If it was presorted, a compressor such as Draco, or an optimiser, has since reordered them.",
        "Fix the model after that step, or let 'okeditor fix --compress' compress it, which keeps the order.",
    )


SCRAMBLED = PairCheck(
    "scrambled-presort",
    _in_scrambled_range,
    _describe,
    (of_front_row(SortTriangles.offer),),
    (of_all_rows(SortTriangles.offer),),
)
