"""Moving nodes in the world, exactly or not at all."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, lengths
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.transforms import (
    POSITION,
    ROTATION,
    SCALE,
    compose,
    decompose,
    euler_from_quaternion,
    quaternion_from_euler,
    quaternion_product,
    world_along,
)
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_MATRIX

# Less shear than this is the rounding of 32-bit floats in a file.
SHEAR_TOLERANCE = 1e-6


def outermost(store: Store, nodes: Sequence[int] | Array) -> Array:
    """The nodes that are under no other of them, in tree order."""
    store.playback.undo_step_edits()
    if len(given := np.unique(np.asarray(nodes, np.int64))) < 2:  # Then the size of the scene does not matter.
        return given
    tree = store.snapshot().tree
    ids = tree.outermost(given)
    if len(ids) < 2:
        return ids
    place = np.full(len(tree.order), len(tree.order))
    walk = tree.subtrees(np.array(store.roots_around(int(ids[0]))))
    place[walk] = np.arange(len(walk))
    ordered: Array = ids[np.argsort(place[ids], kind="stable")]
    return ordered


def worlds(store: Store, keys: Array) -> Array:
    """The world matrix of each node. A scene's is the identity."""
    matrices = np.tile(np.eye(4), (len(keys), 1, 1))
    if len(keys) == 1:
        matrices[0] = world_along(
            store.playback.starting_matrices(np.array(store.data.lineage(int(keys[0])), np.int64))
        )
    else:
        matrices[keys >= 0] = store.starting_snapshot().transforms.matrix[keys[keys >= 0]]
    return matrices


def inverses(store: Store, keys: Array) -> Array:
    matrices = worlds(store, keys)
    scales = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    for at in np.flatnonzero(scales[:, 2] <= scales[:, 0] * 1e-12)[:1]:
        raise EditError(
            f"{store.path(int(keys[at]))} is scaled to zero, so nothing under it can keep a place in the world"
        )
    return np.linalg.inv(matrices)


def as_trs(matrices: Array) -> tuple[Array, Array]:
    """The nearest TRS of each matrix, and a mask of those that it is."""
    if not (np.abs(matrices) < LARGEST_NUMBER).all():
        raise EditError(f"the result would be NaN or beyond {LARGEST_NUMBER:g}")
    trs = decompose(matrices)
    error = lengths((compose(trs) - matrices)[:, :3, :3].transpose(0, 2, 1))
    return trs, np.all(error <= SHEAR_TOLERANCE * np.abs(trs[:, SCALE]), axis=1)


def unshear(matrix: Array) -> Array:
    """Two TRS whose product is the matrix: a place, turn and stretch, then a turn alone."""
    left, stretch, right = np.linalg.svd(matrix[:3, :3])
    outer, inner = matrix.copy(), np.eye(4)
    handed = np.array([np.sign(np.linalg.det(right)), 1, 1])
    outer[:3, :3], inner[:3, :3] = left * stretch * handed, right * handed[:, None]
    return decompose(np.array([outer, inner]))


def set_trs(store: Store, nodes: Array | int, trs: Array) -> None:
    if not (np.abs(trs) < LARGEST_NUMBER).all():
        raise EditError(f"a transform cannot be NaN or beyond {LARGEST_NUMBER:g}")
    if store.playback.pose and store.playback.stepping:  # It jumps there, as its parent may be another.
        store.playback.pose.release(np.atleast_1d(nodes), np.ones(np.atleast_2d(trs).shape, bool))
    if (trs != store.data.nodes.trs[nodes]).any():
        store.put(nodes, trs=trs, matrix=NO_MATRIX)


def add_helper(store: Store, name: str, trs: Array) -> int:
    return int(store.add_nodes([name], kind=KINDS.index(Kind.GROUP), trs=trs)[0])


def add_geometry_child(store: Store, node: int, name: str, meshes: Array, materials: Array, index: int = 0) -> int:
    """A child in the node's own place, to take over some of its ranges."""
    child = int(store.add_nodes([name], kind=KINDS.index(Kind.ITEM))[0])
    if origin := store.sources.origin(node):
        store.sources.origins[child] = origin._replace(geometry_only=True, batch=object())
    store.set_ranges(np.array([child]), np.array([len(meshes)]), meshes, materials)
    store.set_parent([child], node, index)
    return child


def move(store: Store, nodes: Sequence[int] | Array, offset: Array) -> None:
    """By an offset in the world."""
    ids = outermost(store, nodes)
    trs = store.data.nodes.trs[ids]
    trs[:, POSITION] += inverses(store, store.data.nodes.parent[ids])[:, :3, :3] @ offset
    with store.edit("Move"):
        set_trs(store, ids, trs)


def _swing(store: Store, ids: Array, linear: Array, pivot: Array) -> tuple[Array, Array]:
    """The nodes' TRS with their origins moved by a linear map about a point, and their parents' inverses."""
    trs, into = store.data.nodes.trs[ids], inverses(store, store.data.nodes.parent[ids])
    arms = worlds(store, ids)[:, :3, 3] - pivot
    trs[:, POSITION] += np.einsum("nij,nj->ni", into[:, :3, :3], arms @ linear.T - arms)
    return trs, into[:, :3, :3]


def rotate(store: Store, nodes: Sequence[int] | Array, axis: Array, angle: float, pivot: Array) -> None:
    """About an axis in the world. Under a stretched parent a node turns in that parent's space, as it must."""
    ids = outermost(store, nodes)
    turn = np.append(axis / lengths(axis) * np.sin(angle / 2), np.cos(angle / 2))
    trs, into = _swing(store, ids, compose(np.array([0, 0, 0, *turn, 1, 1, 1]))[:3, :3], pivot)
    axes = into @ axis * np.sign(np.linalg.det(into))[:, None]
    turns = np.column_stack([axes / lengths(axes)[:, None] * np.sin(angle / 2), np.full(len(ids), turn[3])])
    trs[:, ROTATION] = quaternion_product(turns, trs[:, ROTATION])
    with store.edit("Rotate"):
        set_trs(store, ids, trs)


def scale(store: Store, nodes: Sequence[int] | Array, factors: Array, axes: Array, pivot: Array) -> None:
    """Along each node's own axes, so that none is sheared. Their origins spread along `axes` from the pivot."""
    ids = outermost(store, nodes)
    trs, _ = _swing(store, ids, axes.T @ np.diag(factors) @ np.linalg.pinv(axes.T), pivot)
    trs[:, SCALE] *= factors
    with store.edit("Scale"):
        set_trs(store, ids, trs)


def components(store: Store, nodes: Array) -> Array:
    """Position, pitch-yaw-roll in degrees, and scale: nine numbers for each node."""
    trs = store.data.nodes.trs[nodes]
    return np.hstack([trs[:, POSITION], np.degrees(euler_from_quaternion(trs[:, ROTATION])), trs[:, SCALE]])


def set_component(store: Store, nodes: Array, which: int, value: float) -> None:
    """Sets one of the nine numbers of `components` on every node."""
    store.playback.undo_step_edits()
    trs = store.data.nodes.trs[nodes]
    if 3 <= which < 6:
        angles = euler_from_quaternion(trs[:, ROTATION])
        angles[:, which - 3] = np.radians(value)
        trs[:, ROTATION] = quaternion_from_euler(angles)
    else:
        trs[:, which + (which > 5)] = value
    with store.edit(("Move", "Rotate", "Scale")[which // 3]):
        set_trs(store, nodes, trs)


def bounds_centre(store: Store, node: int) -> Array:
    snapshot = store.starting_snapshot()
    low, high = snapshot.bounds(snapshot.tree.subtrees(np.array([node])))
    centre: Array = (low + high) / 2
    return centre


def set_origin(store: Store, node: int, point: Array | None = None) -> None:
    """Moves a node's origin to a point in the world, or to the centre of its bounds, and nothing that is drawn.

    glTF has no pivot and vertices may be shared, so the node's own geometry goes into a new first child.
    """
    store.playback.undo_step_edits()
    children = np.array(store.data.children.get(node, ()), np.int64)
    for refused, why in (
        (node in store.data.lenses or node in store.data.lights, "the origin of {} is where its camera or light is"),
        (
            node in store.data.animated
            or any("translation" in store.data.animated.get(each, ()) for each in children.tolist()),
            "an animation moves {} or a child of it from the old origin",
        ),
        (
            node in store.data.skins or any(node in skin.joints for skin in store.data.skins.values()),
            "{} is part of a skin, which is bound to its origin",
        ),
    ):
        if refused:
            raise EditError(f"{why.format(store.path(node))}: group it, and set the group's")
    point = bounds_centre(store, node) if point is None else point
    shift = (inverses(store, np.array([node]))[0] @ np.append(point, 1))[:3]
    if not shift.any():
        return
    with store.edit("Set origin") as step:
        if primitives := store.data.primitives_of(node):
            name = f"{store.data.names[node]} geometry".strip()
            part = add_geometry_child(
                store, node, name, store.data.primitives.mesh[primitives], store.data.primitives.material[primitives]
            )
            store.put(node, first_primitive=0, primitive_count=0, kind=KINDS.index(Kind.GROUP))
            children, whose = np.append(children, part), store.data.names[node] or store.path(node)
            step.notes.append(f"glTF has no pivot, so the geometry of '{whose}' is now in a child of it.")
        own, below = store.playback.starting_trs(node), store.playback.starting_trs(children)
        own[POSITION] += store.playback.starting_matrices(np.array([node]))[0, :3, :3] @ shift
        below[:, POSITION] -= shift
        set_trs(store, node, own)
        set_trs(store, children, below)
