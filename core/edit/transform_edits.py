"""Moves, rotates and scales nodes in world space, and moves their origins. An edit is exact, or it is refused."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, lengths, normalized, run_starts
from okeditor.core.data.engine_settings import KEY as SETTINGS_KEY
from okeditor.core.data.engine_settings import without_settings
from okeditor.core.data.extras import member_object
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
    world_from_locals,
)
from okeditor.core.errors import EditError
from okeditor.core.store.store import ABSENT, Store
from okeditor.core.store.tables import NO_MATRIX

Nodes = Sequence[int] | Array

# Less shear than this is the rounding of 32-bit floats in a file.
SHEAR_TOLERANCE = 1e-6


def label(store: Store, node: int) -> str:
    """Returns what a message calls the node: its name, or its path if it has none."""
    return store.data.names[node] or store.path(node)


def outermost(store: Store, nodes: Nodes) -> Array:
    """Returns those of the nodes that are not descendants of the others, in the order of their scene's tree."""
    store.playback.undo_step_edits()
    given = np.sort(np.asarray(nodes, np.int64))  # For many ids, sorting is quicker than np.unique's hashing.
    if len(given := given[run_starts(given)]) < 2:  # This spares a snapshot of the whole scene.
        return given
    tree = store.snapshot().tree
    ids = tree.outermost(given)
    if len(ids) < 2:
        return ids
    # The tree index orders roots by id, so rank the nodes by a traversal of the scene. Nodes outside it come last.
    rank = np.full(len(tree.order), len(tree.order))
    traversal = tree.subtrees(np.array(store.roots_around(int(ids[0]))))
    rank[traversal] = np.arange(len(traversal))
    return ids[np.argsort(rank[ids], kind="stable")]


def world_matrices(store: Store, keys: Array) -> Array:
    """Returns the world matrix of each node, n x 4 x 4. For a scene's key, or NO_PARENT, it is the identity."""
    if len(keys) == 1:  # Multiplying along its ancestors is quicker than a snapshot of the whole scene.
        lineage = np.array(store.data.lineage(int(keys[0])), np.int64)
        return world_from_locals(store.playback.starting_matrices(lineage))[None]
    matrices = np.tile(np.eye(4), (len(keys), 1, 1))
    matrices[keys >= 0] = store.starting_snapshot().transforms.matrix[keys[keys >= 0]]
    return matrices


def inverse_worlds(store: Store, keys: Array) -> Array:
    """Returns the inverse of each world matrix, or raises an EditError if one is singular."""
    keys, which = np.unique(keys, return_inverse=True)  # Siblings share a parent, which is inverted once.
    matrices = world_matrices(store, keys)
    scales = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)  # n x 3, largest first.
    if len(singular := keys[scales[:, 2] <= scales[:, 0] * 1e-12]):
        path = store.path(int(singular[0]))
        raise EditError(f"{path} is scaled to zero, so nothing under it can keep a place in the world")
    inverses: Array = np.linalg.inv(matrices)[which]
    return inverses


def to_local(store: Store, key: int, point: Array) -> Array:
    """Converts a point in the world to the space of a node or a scene."""
    local: Array = inverse_worlds(store, np.array([key]))[0] @ np.append(point, 1)
    return local[:3]


def nearest_trs(matrices: Array) -> tuple[Array, Array]:
    """Decomposes matrices into TRS. It also returns a mask of the exact ones, whose matrix has no shear."""
    if not (np.abs(matrices) < LARGEST_NUMBER).all():
        raise EditError(f"the result would be NaN or beyond {LARGEST_NUMBER:g}")
    trs = decompose(matrices)
    error = lengths((compose(trs) - matrices)[:, :3, :3].transpose(0, 2, 1))  # n x 3: one for each axis.
    return trs, np.all(error <= SHEAR_TOLERANCE * np.abs(trs[:, SCALE]), axis=1)


def factor_shear(matrix: Array) -> Array:
    """Factors a matrix that may shear into two TRS: an outer one, and an inner one that only rotates.

    The singular value decomposition gives rotation @ scale @ rotation. If the last factor is a reflection, the
    reflection is moved into the scale.
    """
    left, scales, right = np.linalg.svd(matrix[:3, :3])
    outer, inner = matrix.copy(), np.eye(4)
    reflection = np.array([np.sign(np.linalg.det(right)), 1, 1])
    outer[:3, :3], inner[:3, :3] = left * scales * reflection, right * reflection[:, None]
    return decompose(np.array([outer, inner]))


def set_trs(store: Store, nodes: Array | int, trs: Array) -> None:
    """Sets the whole local transform of each node."""
    if not (np.abs(trs) < LARGEST_NUMBER).all():
        raise EditError(f"a transform cannot be NaN or beyond {LARGEST_NUMBER:g}")
    if store.playback.pose and store.playback.stepping:
        # The node may have a new parent, so it must not be interpolated from its posed transform.
        store.playback.pose.release(np.atleast_1d(nodes), np.ones(np.atleast_2d(trs).shape, bool))
    if (trs != store.data.nodes.trs[nodes]).any():
        store.put(nodes, trs=trs, matrix=NO_MATRIX)


def add_group_node(store: Store, name: str, trs: Array) -> int:
    """Adds an empty group that is not yet linked to a parent."""
    return int(store.add_nodes([name], kind=KINDS.index(Kind.GROUP), trs=trs)[0])


def set_node_ranges(store: Store, node: int, meshes: ArrayLike, materials: ArrayLike) -> None:
    """Replaces the ranges of one node by these pairs of mesh id and material id."""
    store.set_ranges(np.array([node]), np.array([np.size(meshes)]), np.asarray(meshes), np.asarray(materials))


def add_geometry_child(
    store: Store, node: int, name: str, meshes: ArrayLike, materials: ArrayLike, index: int = 0
) -> int:
    """Adds a child with the identity transform, to take over some of the node's ranges and its engine settings."""
    child = int(store.add_nodes([name], kind=KINDS.index(Kind.ITEM))[0])
    if origin := store.sources.origin(node):
        store.sources.origins[child] = origin._replace(geometry_only=True, batch=object())
    if settings := member_object(store.data.extras.get(node), SETTINGS_KEY):
        store.put_entry("extras", child, {SETTINGS_KEY: settings})
    set_node_ranges(store, child, meshes, materials)
    store.set_parent([child], node, index)
    return child


def become_group(store: Store, node: int) -> None:
    """Makes a group of a node whose children have taken over all of its ranges, and with them its engine settings."""
    store.put(node, first_primitive=0, primitive_count=0, kind=KINDS.index(Kind.GROUP))
    if member_object(extras := store.data.extras.get(node, {}), SETTINGS_KEY):
        store.put_entry("extras", node, without_settings(extras) or ABSENT)


def move(store: Store, nodes: Nodes, offset: Array) -> None:
    """Moves the nodes by an offset in world space."""
    ids = outermost(store, nodes)
    move_each(store, ids, np.broadcast_to(offset, (len(ids), 3)), "Move")


def move_each(store: Store, nodes: Array, offsets: Array, name: str) -> None:
    """Moves each node by its own offset in world space, as the undo step `name`. None may be under another."""
    is_moved = offsets.any(1)
    ids, trs = nodes[is_moved], store.data.nodes.trs[nodes[is_moved]]
    to_parent = inverse_worlds(store, store.data.nodes.parent[ids])[:, :3, :3]
    trs[:, POSITION] += np.einsum("nij,nj->ni", to_parent, offsets[is_moved])
    with store.edit(name):
        set_trs(store, ids, trs)


def _move_about_pivot(store: Store, ids: Array, linear: Array, pivot: Array) -> tuple[Array, Array]:
    """Applies a 3 x 3 world-space matrix about `pivot` to the nodes' origins only.

    Returns the nodes' new TRS, n x 10, and the n x 3 x 3 matrices from world space to their parents' spaces.
    """
    trs, to_parent = store.data.nodes.trs[ids], inverse_worlds(store, store.data.nodes.parent[ids])[:, :3, :3]
    from_pivot = world_matrices(store, ids)[:, :3, 3] - pivot
    trs[:, POSITION] += np.einsum("nij,nj->ni", to_parent, from_pivot @ linear.T - from_pivot)
    return trs, to_parent


def rotate(store: Store, nodes: Nodes, axis: Array, angle: float, pivot: Array) -> None:
    """Rotates the nodes by `angle` radians about a world axis through `pivot`.

    Under a parent with a non-uniform scale, a true world rotation would need shear, so a node rotates in that parent's
    space.
    """
    ids = outermost(store, nodes)
    quaternion = np.append(axis / lengths(axis) * np.sin(angle / 2), np.cos(angle / 2))
    trs, to_parent = _move_about_pivot(store, ids, compose(np.array([0, 0, 0, *quaternion, 1, 1, 1]))[:3, :3], pivot)
    # The axis in each parent's space, n x 3. A mirrored parent reverses the sense of the rotation.
    axes = to_parent @ axis * np.sign(np.linalg.det(to_parent))[:, None]
    local_quaternions = np.column_stack([normalized(axes) * np.sin(angle / 2), np.full(len(ids), quaternion[3])])
    trs[:, ROTATION] = quaternion_product(local_quaternions, trs[:, ROTATION])
    with store.edit("Rotate"):
        set_trs(store, ids, trs)


def scale(store: Store, nodes: Nodes, factors: Array, axes: Array, pivot: Array) -> None:
    """Scales each node along its own axes, so that none is sheared.

    Their origins move away from `pivot` by the same factors, along the world directions in the rows of `axes`.
    """
    ids = outermost(store, nodes)
    trs, _ = _move_about_pivot(store, ids, axes.T @ np.diag(factors) @ np.linalg.pinv(axes.T), pivot)
    trs[:, SCALE] *= factors
    with store.edit("Scale"):
        set_trs(store, ids, trs)


def components(store: Store, nodes: Array) -> Array:
    """Returns nine numbers for each node: its position, its pitch, yaw and roll in degrees, and its scale."""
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
        trs[:, which if which < 3 else which + 1] = value  # The rotation takes four numbers of a TRS.
    with store.edit(("Move", "Rotate", "Scale")[which // 3]):
        set_trs(store, nodes, trs)


def set_linked_scale(store: Store, nodes: Array, axis: int, value: float) -> None:
    """Sets the scale along one axis on every node, and changes the other two in proportion. They keep their signs.

    A scale that was zero gives no proportion, so then only the axes that are zero take the value.
    """
    store.playback.undo_step_edits()
    trs = store.data.nodes.trs[nodes]
    scales, old = trs[:, SCALE], np.abs(trs[:, SCALE][:, [axis]])
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = scales * (abs(value) / np.where(old > 0, old, 1))
    scales[:] = np.where(old > 0, scaled, np.where(scales == 0, abs(value), scales))
    scales[:, axis] = value
    with store.edit("Scale"):
        set_trs(store, nodes, trs)


def bounds_centre(store: Store, node: int) -> Array:
    """Returns the centre of the world box around the node's subtree."""
    snapshot = store.starting_snapshot()
    low, high = snapshot.bounds(snapshot.tree.subtrees(np.array([node])))
    centre: Array = (low + high) / 2
    return centre


def _refuse_fixed_origin(store: Store, node: int) -> None:
    data = store.data
    children = data.children.get(node, ())
    if node in data.lenses or node in data.lights:
        why = "the origin of {} is where its camera or light is"
    elif node in data.animated or any("translation" in data.animated.get(child, ()) for child in children):
        why = "an animation moves {} or a child of it from the old origin"
    elif node in data.skins or any(node in skin.joints for skin in data.skins.values()):
        why = "{} is part of a skin, which is bound to its origin"
    else:
        return
    raise EditError(f"{why.format(store.path(node))}: group it, and set the group's")


def set_origin(store: Store, node: int, point: Array | None = None) -> None:
    """Moves a node's origin to a point in the world, or to the centre of its bounds. Nothing that is drawn moves.

    glTF has no pivot and vertices may be shared, so the node's own geometry goes into a new first child.
    """
    data, playback = store.data, store.playback
    playback.undo_step_edits()
    _refuse_fixed_origin(store, node)
    offset = to_local(store, node, bounds_centre(store, node) if point is None else point)
    if not offset.any():
        return
    children = np.array(data.children.get(node, ()), np.int64)
    with store.edit("Set origin") as step:
        if own := data.primitives_of(node):
            name = f"{data.names[node]} geometry".strip()
            child = add_geometry_child(store, node, name, data.primitives.mesh[own], data.primitives.material[own])
            become_group(store, node)
            children = np.append(children, child)
            step.notes.append(f"glTF has no pivot, so the geometry of '{label(store, node)}' is now in a child of it.")
        # The node moves by the offset, which is in its own space, and its children move back by as much.
        node_trs, children_trs = playback.starting_trs(node), playback.starting_trs(children)
        node_trs[POSITION] += playback.starting_matrices(np.array([node]))[0, :3, :3] @ offset
        children_trs[:, POSITION] -= offset
        set_trs(store, node, node_trs)
        set_trs(store, children, children_trs)
