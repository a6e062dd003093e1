"""Edits that sort the triangles of a range, or split them among new nodes. No vertex moves.

Each takes a node and `number`, the index of one of its ranges.
"""

from functools import lru_cache

import numpy as np

from okeditor.core.data.arrays import Array, lengths, read_only
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.edit.materials import one_sided_copy
from okeditor.core.edit.transform_edits import add_geometry_child, become_group, set_node_ranges
from okeditor.core.edit.triangle_sorting import view_independent_order
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store

MAX_PARTS = 300


def submesh(mesh: Mesh, faces: Array, flipped: Array, one_sided: bool = False) -> Mesh:
    """Returns a mesh of the triangles `faces`, in that order. Those marked in `flipped` face the other way."""
    rest = mesh.rig.rest if isinstance(mesh, PosedMesh) else mesh
    triangles = rest.indices.reshape(-1, 3)[faces].astype(np.int64)  # faces x 3 old vertex indices
    triangles[flipped] = triangles[flipped, ::-1]

    # There is a new vertex for each pair of old vertex and side, since the two sides need opposite normals.
    pairs, indices = np.unique(triangles * 2 + flipped[:, None], return_inverse=True)
    old_vertex, is_back = pairs // 2, pairs % 2 == 1  # One entry for each new vertex.
    values = {name: column[old_vertex] for name, column in rest.attributes.items()}
    for name in values.keys() & {"normals", "tangents"}:
        values[name][is_back] *= -1
    made = Mesh.unchecked(indices=indices.ravel().astype(np.uint32), topology=TRIANGLES, **values)

    if origin := rest.origin:  # Saving needs the mapping to the file's vertices, through any earlier split.
        vertices = old_vertex if origin.vertices is None else origin.vertices[old_vertex]
        negated = is_back if origin.flipped is None else is_back ^ origin.flipped[old_vertex]
        made.origin = origin._replace(
            indexed=True,
            declared_box=None,  # It is saved with positions of its own.
            vertices=read_only(vertices),
            flipped=read_only(negated),
            one_sided=one_sided or origin.one_sided,
        )
    return PosedMesh(mesh.rig.of_part(made, old_vertex, is_back), mesh.palette) if isinstance(mesh, PosedMesh) else made


def can_split(mesh: Mesh) -> bool:
    return mesh.topology == TRIANGLES and not (mesh.origin and mesh.origin.instanced)


@lru_cache(maxsize=16)  # A fix runs in its trials, and again when it is applied.
def with_sorted_triangles(mesh: Mesh, sides: tuple[bool, ...] = (False,), one_sided: bool = False) -> Mesh:
    """Returns the mesh with its triangles in an order that blends correctly from most directions.

    Each triangle appears once for each of `sides`: False as it is, and True flipped. `one_sided` marks the result as
    one that needs one-sided materials, in every variant.
    """
    triangles = mesh.positions[mesh.indices.reshape(-1, 3)].astype(np.float64)  # triangles x 3 vertices x 3
    count = len(triangles)

    # Start from how far each triangle's plane lies in front of the centre. For nested convex shells that is exact.
    a, b, c = triangles.transpose(1, 0, 2)
    normal, centre = np.cross(b - a, c - a), (mesh.positions.min(0) + mesh.positions.max(0)) / 2
    distance = np.einsum("ni,ni->n", normal, a - centre) / np.maximum(lengths(normal), 1e-300)
    # From here on, an index is side * count + triangle.
    distances = np.concatenate([-distance if flipped else distance for flipped in sides])
    candidates = np.concatenate([triangles[:, ::-1] if flipped else triangles for flipped in sides])
    # Coplanar layers must keep their order, so round away the floating-point noise between them.
    order = np.argsort(np.round(distances / (np.abs(distances).max() or 1), 4), kind="stable")

    order = order[view_independent_order(candidates[order])]
    return submesh(mesh, order % count, np.repeat(sides, count)[order], one_sided)


def connected_parts(mesh: Mesh) -> Array:
    """Labels each triangle with its connected component, counted from 0."""
    # Weld the vertices that share a position, since exporters split them at every UV seam and hard edge.
    triangles = np.unique(mesh.positions, axis=0, return_inverse=True)[1].ravel()[mesh.indices].reshape(-1, 3)
    # This is union-find on arrays: `root` maps each welded vertex to the lowest one that it is known to connect to.
    root = np.arange(triangles.max() + 1)
    while np.ptp(roots := root[triangles], axis=1).any():
        np.minimum.at(root, roots, roots.min(1, keepdims=True))  # Join the three sets of each triangle.
        while not np.array_equal(root[root], root):  # Compress the paths.
            root = root[root]
    return np.unique(root[triangles[:, 0]], return_inverse=True)[1]


def _replace_range(store: Store, node: int, number: int, mesh: Mesh | None, material: int = 0) -> None:
    """Gives a range another mesh and material, or with None removes it. A node with no range left becomes a group."""
    data = store.data
    primitives = data.primitives_of(node)
    meshes, materials = data.primitives.mesh[primitives], data.primitives.material[primitives]
    if mesh is None:
        meshes, materials = np.delete(meshes, number), np.delete(materials, number)
    else:
        meshes[number], materials[number] = data.mesh_id(mesh), material
    set_node_ranges(store, node, meshes, materials)
    if not len(meshes):
        become_group(store, node)


def _range(store: Store, node: int, number: int) -> tuple[Mesh, int]:
    primitive = store.data.primitives_of(node)[number]
    return store.mesh_at_rest(primitive), int(store.data.primitives.material[primitive])


def _one_sided(store: Store, node: int, number: int) -> int:
    """Makes one-sided copies of a range's materials, in every variant, and returns the id of the default one's.

    A variant that stayed two-sided would draw each face twice. One that is one-sided already would gain back faces.
    """
    data = store.data
    primitive = np.array([data.primitives_of(node)[number]])
    used = [int(data.materials_under(variant, primitive)[0]) for variant in (None, *data.variants)]
    if not all(data.materials[each].double_sided for each in used):
        raise EditError(f"{store.path(node)} is one-sided in some of its variants")
    for each in set(used):
        store.put_entry("one_sided", each, one_sided_copy(store, each))
    return data.one_sided[used[0]]


def sort_triangles(store: Store, node: int, number: int) -> None:
    mesh, material = _range(store, node, number)
    _replace_range(store, node, number, with_sorted_triangles(mesh), material)


def back_faces_first(store: Store, node: int, number: int) -> None:
    """Turns each two-sided triangle into two one-sided ones, and sorts them all."""
    mesh, material = _range(store, node, number)[0], _one_sided(store, node, number)
    _replace_range(store, node, number, with_sorted_triangles(mesh, (True, False), one_sided=True), material)


def _move_to_children(store: Store, node: int, number: int, parts: dict[str, Mesh], material: int) -> list[int]:
    """Replaces a range by a child for each of `parts`, whose key is added to the node's name. Returns their ids."""
    data = store.data
    children = [
        add_geometry_child(store, node, f"{data.names[node]} {name}".strip(), [data.mesh_id(mesh)], [material], at)
        for at, (name, mesh) in enumerate(parts.items())
    ]
    _replace_range(store, node, number, None)
    return children


def split_parts(store: Store, node: int, number: int) -> list[int]:
    """Moves each connected part of a range to a child of its own."""
    mesh, material = _range(store, node, number)
    label = connected_parts(mesh)
    if not 0 < label.max() < MAX_PARTS:
        raise EditError(f"{store.path(node)} has {label.max() + 1:,} connected parts: 2 to {MAX_PARTS} can be split")
    faces = (np.flatnonzero(label == each) for each in range(label.max() + 1))
    parts = {f"part {at}": submesh(mesh, own, np.zeros(len(own), bool)) for at, own in enumerate(faces, 1)}
    return _move_to_children(store, node, number, parts, material)


def split_sides(store: Store, node: int, number: int) -> list[int]:
    """Moves the back faces of a two-sided range to one child, and its front faces to another."""
    mesh, material = _range(store, node, number)[0], _one_sided(store, node, number)
    parts = {
        "back": with_sorted_triangles(mesh, (True,), one_sided=True),
        "front": with_sorted_triangles(mesh, one_sided=True),
    }
    return _move_to_children(store, node, number, parts, material)


def split_range(store: Store, node: int, number: int) -> int:
    """Moves a range to a child of its own, and returns the child's id."""
    mesh, material = _range(store, node, number)
    return _move_to_children(store, node, number, {store.data.materials[material].name or "range": mesh}, material)[0]
