"""Edits that sort the triangles of a range, or split them among new nodes.

Most take a node and `number`, the index of one of its ranges.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array, grouped
from okeditor.core.data.mesh import Mesh
from okeditor.core.edit.materials import are_only_users, one_sided_copy
from okeditor.core.edit.presorting import BACK, BOTH, FRONT, Surface, presorted
from okeditor.core.edit.remeshing import connected, faces_of, submesh, welded
from okeditor.core.edit.transform_edits import add_geometry_child, become_group, set_node_ranges
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store

MAX_PARTS = 300


def connected_parts(mesh: Mesh) -> Array:
    """Labels each triangle with its connected component, counted from 0."""
    return connected(welded(mesh.positions)[faces_of(mesh)])


def replace_ranges(store: Store, replacements: Mapping[int, Sequence[tuple[Mesh, int]]]) -> None:
    """Puts any number of meshes and material ids in the place of each of these primitive instances.

    A node with no range left becomes a group.
    """
    data = store.data
    for node in dict.fromkeys(data.primitives.node[list(replacements)].tolist()):
        ranges = []
        for each in data.primitives_of(node):
            if each in replacements:
                ranges += [(data.mesh_id(mesh), material) for mesh, material in replacements[each]]
            else:
                ranges.append((int(data.primitives.mesh[each]), int(data.primitives.material[each])))
        if ranges:
            set_node_ranges(store, node, *np.transpose(ranges))
        else:
            become_group(store, node)


def _in_every_variant(store: Store, primitive: int) -> set[int]:
    data = store.data
    return {int(data.materials_under(variant, np.array([primitive]))[0]) for variant in (None, *data.variants)}


def can_turn(store: Store, primitive: int) -> bool:
    """Whether a range has the same sides in every variant.

    Once its back faces are triangles, a two-sided variant would draw each twice, and a one-sided one would gain them.
    """
    return len({store.data.materials[each].double_sided for each in _in_every_variant(store, primitive)}) == 1


def one_sided_materials(store: Store, primitives: Sequence[int]) -> dict[int, int]:
    """Returns, by the id of each material of these ranges, the id of the one to use once their faces are one-sided."""
    data, ids = store.data, {}
    if stuck := [each for each in primitives if not can_turn(store, each)]:
        raise EditError(f"{store.path(int(data.primitives.node[stuck[0]]))} is one-sided in some of its variants")
    for each in sorted(set[int]().union(*(_in_every_variant(store, each) for each in primitives))):
        ids[each] = each
        if not data.materials[each].double_sided:
            continue
        if are_only_users(store, list(primitives), each):
            store.put_entry("materials", each, replace(data.materials[each], double_sided=False))
        else:
            ids[each] = one_sided_copy(store, each)
        store.put_entry("one_sided", each, ids[each])
    return ids


def _range(store: Store, node: int, number: int) -> tuple[int, Mesh, int]:
    primitive = store.data.primitives_of(node)[number]
    return primitive, store.mesh_at_rest(primitive), int(store.data.primitives.material[primitive])


def _sorted_sides(store: Store, node: int, number: int, sides: tuple[bool, bool]) -> Mesh:
    _, mesh, material = _range(store, node, number)
    return presorted([Surface(mesh, store.data.materials[material], sides)])[0][1]


def sort_triangles(store: Store, node: int, number: int) -> None:
    primitive, _, material = _range(store, node, number)
    replace_ranges(store, {primitive: [(_sorted_sides(store, node, number, FRONT), material)]})


def back_faces_first(store: Store, node: int, number: int) -> None:
    """Turns each two-sided triangle into two one-sided ones, and sorts them all."""
    (primitive, _, material), mesh = _two_sided_range(store, node, number), _sorted_sides(store, node, number, BOTH)
    replace_ranges(store, {primitive: [(mesh, one_sided_materials(store, [primitive])[material])]})


def _two_sided_range(store: Store, node: int, number: int) -> tuple[int, Mesh, int]:
    if not store.data.materials[(found := _range(store, node, number))[2]].double_sided:
        raise EditError(f"{store.path(node)} is one-sided, so it has no back faces")
    return found


def _move_to_children(store: Store, node: int, number: int, parts: dict[str, Mesh], material: int) -> list[int]:
    """Replaces a range by a child for each of `parts`, whose key is added to the node's name. Returns their ids."""
    data = store.data
    children = [
        add_geometry_child(store, node, f"{data.names[node]} {name}".strip(), [data.mesh_id(mesh)], [material], at)
        for at, (name, mesh) in enumerate(parts.items())
    ]
    replace_ranges(store, {data.primitives_of(node)[number]: []})
    return children


def split_parts(store: Store, node: int, number: int) -> list[int]:
    """Moves each connected part of a range to a child of its own."""
    _, mesh, material = _range(store, node, number)
    label = connected_parts(mesh)
    if not 0 < label.max() < MAX_PARTS:
        raise EditError(f"{store.path(node)} has {label.max() + 1:,} connected parts: 2 to {MAX_PARTS} can be split")
    faces = grouped(np.arange(len(label)), label)
    parts = {f"part {at}": submesh(mesh, own) for at, own in enumerate(faces, 1)}
    return _move_to_children(store, node, number, parts, material)


def split_sides(store: Store, node: int, number: int) -> list[int]:
    """Moves the back faces of a two-sided range to one child, and its front faces to another."""
    primitive, _, material = _two_sided_range(store, node, number)
    parts = {name: _sorted_sides(store, node, number, sides) for name, sides in (("back", BACK), ("front", FRONT))}
    return _move_to_children(store, node, number, parts, one_sided_materials(store, [primitive])[material])


def split_range(store: Store, node: int, number: int) -> int:
    """Moves a range to a child of its own, and returns the child's id."""
    _, mesh, material = _range(store, node, number)
    return _move_to_children(store, node, number, {store.data.materials[material].name or "range": mesh}, material)[0]
