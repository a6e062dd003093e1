"""Measures subtrees by their vertices, and scales them to a size."""

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, lengths, normalized, run_starts
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.placed_vertices import placed_vertices
from okeditor.core.data.transforms import SCALE, cofactors
from okeditor.core.edit.transform_edits import Nodes, label, outermost, set_trs
from okeditor.core.errors import EditError
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store

# A side that is shorter than this share of the longest is flat, apart from the rounding of 32-bit floats.
FLAT = 1e-6
# Where their meshes are drawn follows from the view or the time.
_WITHOUT_SHAPE = [KINDS.index(Kind.SKY), KINDS.index(Kind.EMITTER)]


def primitives_under(snapshot: Snapshot, nodes: Array) -> tuple[Array, Array]:
    """Returns the primitive instances that give these subtrees their shape, and for each an index into `nodes`."""
    below, owner = snapshot.tree.subtrees(nodes), np.repeat(np.arange(len(nodes)), snapshot.tree.size[nodes])
    shaped = ~np.isin(snapshot.kind[below], _WITHOUT_SHAPE)
    return snapshot.primitives_of(below[shaped]), np.repeat(owner[shaped], snapshot.primitive_count[below[shaped]])


def extents(
    snapshot: Snapshot, nodes: Array, axes: Array | None = None, checkpoint: Checkpoint = never_cancelled
) -> tuple[Array, Array]:
    """Returns the least and the greatest coordinates of each subtree's vertices, or its origin if it has none.

    They are along the world's axes, or along the rows of each node's 3 x 3 matrix in `axes`.
    """
    primitives, world = snapshot.primitives, snapshot.transforms.matrix
    own, owner = primitives_under(snapshot, nodes)
    origins, matrices = world[nodes, :3, 3], world[primitives.node[own], :3]
    if axes is not None:
        origins, matrices = np.einsum("nij,nj->ni", axes, origins), axes[owner] @ matrices
    # How far each subtree reaches in six directions: the three negative ones, and then the three positive ones.
    reach = np.hstack([-origins, origins])

    # A mesh reaches no further than its box. It touches every face of the box, so it reaches at least as far as the
    # rearmost corner of any face. Where the box is not turned, the two bounds are the same.
    low, high = primitives.low[own].astype(np.float64), primitives.high[own]
    centre = np.einsum("nij,nj->ni", matrices[:, :, :3], (low + high) / 2) + matrices[:, :, 3]
    x, y, z = (np.abs(matrices[:, :, axis]) * (high - low)[:, axis, None] / 2 for axis in range(3))
    most = x + y + z
    least = 2 * np.maximum(np.maximum(x, y), z) - most
    least[np.isin(own, primitives.posed)] = -np.inf  # The box of a skinned or morphed mesh is loose.
    starts = run_starts(owner)
    reach[owner[starts]] = np.maximum.reduceat(np.hstack([least - centre, least + centre]), starts)

    # Only the meshes that may reach further than what is known need their vertices transformed.
    most *= 1 - 1e-12
    doubtful = np.flatnonzero((np.hstack([most - centre, most + centre]) > reach[owner]).any(1))
    for batch in placed_vertices(primitives, own[doubtful], matrices[doubtful], checkpoint):
        found = [-np.minimum.reduceat(batch.points, batch.starts), np.maximum.reduceat(batch.points, batch.starts)]
        np.maximum.at(reach, owner[doubtful[batch.which]], np.hstack(found))
    return -reach[:, :3], reach[:, 3:]


def sizes(snapshot: Snapshot, nodes: Array, checkpoint: Checkpoint = never_cancelled) -> Array:
    """Returns the sides, in world units, of the box around each subtree that is turned as its node is: n x 3."""
    edges = snapshot.transforms.matrix[nodes, :3, :3].transpose(0, 2, 1)  # The node's axes in the world, as rows.
    directions = normalized(edges)
    for axis in range(3):  # An axis with a zero scale has no direction, so take it from the other two.
        flattened = lengths(edges[:, axis]) == 0
        directions[flattened, axis] = np.cross(directions[flattened, axis - 2], directions[flattened, axis - 1])
    # Under a stretched parent the axes are not at right angles, and their dual basis gives the coordinates.
    dual = cofactors(directions)
    volume = np.einsum("ni,ni->n", dual[:, 0], directions[:, 0])[:, None, None]
    is_regular = np.abs(volume) > 1e-12
    low, high = extents(
        snapshot, nodes, np.where(is_regular, dual / np.where(is_regular, volume, 1), directions), checkpoint
    )
    sides = high - low
    return np.where(sides > FLAT * sides.max(1, keepdims=True), sides, 0)


def refuse_loose_skins(store: Store, nodes: Array) -> None:
    """Refuses subtrees with a skinned mesh that would not follow, because its joints are outside them."""
    if skins := store.data.skins:
        subtree = store.snapshot().tree.subtree_labels(nodes)
        for node, skin in skins.items():
            if subtree[node] >= 0 and (subtree[skin.joints] != subtree[node]).any():
                raise EditError(f"its joints place '{label(store, node)}': choose or make a group that holds them too")


def set_size(store: Store, nodes: Nodes, axis: int, size: float, linked: bool = False) -> None:
    """Scales each subtree about its origin, until one of its `sizes` is `size`. If `linked`, it keeps its shape."""
    if not size > 0:
        raise EditError(f"a size must be above 0, not {size:g}")
    ids = outermost(store, nodes)
    refuse_loose_skins(store, ids)
    old = sizes(store.snapshot(), ids)[:, axis]
    if not old.any():
        raise EditError(f"'{label(store, int(ids[0]))}' has no size along {'XYZ'[axis]}, so no scale can give it one")
    flat, ids, old = ids[old == 0], ids[old > 0], old[old > 0]
    trs, factors = store.data.nodes.trs[ids], np.ones((len(ids), 3))
    factors[:, slice(None) if linked else [axis]] = np.where(np.isclose(old, size, 1e-12, 0), 1, size / old)[:, None]
    trs[:, SCALE] *= factors
    with store.edit("Set size") as step:
        set_trs(store, ids, trs)
        if len(flat):
            step.notes.append(f"Objects with no size along {'XYZ'[axis]} stay as they are: {len(flat):,} of them.")
