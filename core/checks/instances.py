"""Points and GPU instances: many things in one draw, which no engine sorts."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import POINTS
from okeditor.core.data.transforms import transform_points
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.fix.material_fixes import MakeMask

PROBED_PIXELS = 32


def _within_one_draw(pairs: InvertedPairs) -> Array:
    frame, primitives = pairs.frame, pairs.frame.queue.primitives
    primitive, is_own = frame.primitive[pairs.first], pairs.first == pairs.second
    mask: Array = is_own & (primitives.topology[primitive] == POINTS)
    for pair in np.flatnonzero(is_own & ~mask).tolist():
        origin = frame.queue.mesh(frame.rows[pairs.first[pair]]).origin
        mask[pair] = bool(origin and origin.instanced) and _instances_meet(pairs, pair)
    return mask


def _instances_meet(pairs: InvertedPairs, pair: int) -> bool:
    """Whether several instances reach most of the wrong pixels. If not, each only overlaps itself."""
    queue, view, row = pairs.frame.queue, pairs.frame.view, pairs.frame.rows[pairs.first[pair]]
    mesh, pixels = queue.mesh(row), pairs.pixels_of(pair)
    assert mesh.origin
    corners = view.project(transform_points(queue.transforms.matrix[queue.transform[row]], mesh.positions))
    corners = corners[:, :2].reshape(-1, len(mesh.origin.instanced.positions), 2)
    y, x = np.divmod(pixels[:: -(-len(pixels) // PROBED_PIXELS)], view.size[0])
    probes = np.column_stack([x, y])[:, None] + 0.5
    reach = ((corners.min(1) <= probes) & (probes <= corners.max(1))).all(2).sum(1)
    return bool(np.median(reach) > 1)


def _describe(finding: Finding) -> Wording:
    what = "points" if finding.queue.mesh(finding.rows[0]).topology == POINTS else "instances"
    return Wording(
        f"The {what} of {finding.names[0]} are one draw, in the order of the file, so near ones come before far ones.",
        f"Sort the {what} far to near whenever the camera moves. Additive blending and MASK need no order.",
    )


INSTANCES_UNSORTED = PairCheck("instances-unsorted", _within_one_draw, _describe, (MakeMask.offer,))
