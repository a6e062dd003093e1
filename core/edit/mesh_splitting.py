"""Edits that put a range's triangles in another order, or in other nodes. No vertex moves."""

from functools import lru_cache

import numpy as np

from okeditor.core.data.arrays import Array, lengths, read_only
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.edit.materials import one_sided_copy
from okeditor.core.edit.transform_edits import add_geometry_child
from okeditor.core.edit.triangle_sorting import presorted
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store

MAX_PARTS = 300


def recut(mesh: Mesh, faces: Array, flipped: Array, one_sided: bool = False) -> Mesh:
    """These triangles in this order, those marked turned to face the other way."""
    rest = mesh.rig.rest if isinstance(mesh, PosedMesh) else mesh
    corners = rest.indices.reshape(-1, 3)[faces].astype(np.int64)
    corners[flipped] = corners[flipped, ::-1]
    keys, indices = np.unique(corners * 2 + flipped[:, None], return_inverse=True)
    used, turned = keys // 2, keys % 2 == 1
    values = {name: column[used] for name, column in rest.attributes.items()}
    for name in values.keys() & {"normals", "tangents"}:
        values[name][turned] *= -1
    made = Mesh.unchecked(indices=indices.ravel().astype(np.uint32), topology=TRIANGLES, **values)
    if origin := rest.origin:
        vertices = used if origin.vertices is None else origin.vertices[used]
        turned = turned if origin.flipped is None else turned ^ origin.flipped[used]
        made.origin = origin._replace(
            indexed=True,
            vertices=read_only(vertices),
            flipped=read_only(turned),
            one_sided=one_sided or origin.one_sided,
        )
    return PosedMesh(mesh.rig.of_part(made, used, keys % 2 == 1), mesh.palette) if isinstance(mesh, PosedMesh) else made


def can_recut(mesh: Mesh) -> bool:
    return mesh.topology == TRIANGLES and not (mesh.origin and mesh.origin.instanced)


@lru_cache(maxsize=16)  # A fix runs in its trials, and again when it is applied.
def resorted(mesh: Mesh, sides: tuple[bool, ...] = (False,), one_sided: bool = False) -> Mesh:
    """The triangles once for each of `sides`, which says whether they are flipped, in an order that suits most views.

    It starts from how far their planes lie in front of the centre, which for nested convex shells is always right.
    `one_sided` marks the result as one that needs one-sided materials, in every variant.
    """
    corners = mesh.positions[mesh.indices.reshape(-1, 3)].astype(np.float64)
    a, b, c = corners.transpose(1, 0, 2)
    normal, centre = np.cross(b - a, c - a), (mesh.positions.min(0) + mesh.positions.max(0)) / 2
    height = np.einsum("ni,ni->n", normal, a - centre) / np.maximum(lengths(normal), 1e-300)
    heights = np.concatenate([-height if flipped else height for flipped in sides])
    # Coplanar layers must keep their order, so rounding may not tell them apart.
    order = np.argsort(np.round(heights / (np.abs(heights).max() or 1), 4), kind="stable")
    order = order[presorted(np.concatenate([corners[:, ::-1] if flipped else corners for flipped in sides])[order])]
    return recut(mesh, order % len(height), np.repeat(sides, len(height))[order], one_sided)


def connected_parts(mesh: Mesh) -> Array:
    """A label for each triangle. Vertices in one place count as one, as they are split at every seam."""
    corners = np.unique(mesh.positions, axis=0, return_inverse=True)[1].ravel()[mesh.indices].reshape(-1, 3)
    label = np.arange(corners.max() + 1)
    while np.ptp(own := label[corners], axis=1).any():
        np.minimum.at(label, own, own.min(1, keepdims=True))
        while not np.array_equal(label[label], label):
            label = label[label]
    return np.unique(label[corners[:, 0]], return_inverse=True)[1]


def _replace_range(store: Store, node: int, number: int, mesh: Mesh | None, material: int = 0) -> None:
    primitives = store.data.primitives_of(node)
    meshes, materials = store.data.primitives.mesh[primitives], store.data.primitives.material[primitives]
    if mesh is None:
        meshes, materials = np.delete(meshes, number), np.delete(materials, number)
    else:
        meshes[number], materials[number] = store.data.mesh_id(mesh), material
    store.set_ranges(np.array([node]), np.array([len(meshes)]), meshes, materials)
    if not len(meshes):
        store.put(node, kind=KINDS.index(Kind.GROUP))


def _range(store: Store, node: int, number: int) -> tuple[Mesh, int]:
    primitive = store.data.primitives_of(node)[number]
    return store.mesh_at_rest(primitive), int(store.data.primitives.material[primitive])


def _one_sided(store: Store, node: int, number: int) -> int:
    """Makes one-sided copies of a range's materials, in every variant. Returns that of its default material.

    A variant that stayed two-sided would draw each face twice. One that is one-sided already would gain back faces.
    """
    primitive = np.array([store.data.primitives_of(node)[number]])
    used = [int(store.data.materials_under(variant, primitive)[0]) for variant in (None, *store.data.variants)]
    if not all(store.data.materials[each].double_sided for each in used):
        raise EditError(f"{store.path(node)} is one-sided in some of its variants")
    for each in set(used):
        store.put_entry("one_sided", each, one_sided_copy(store, each))
    return store.data.one_sided[used[0]]


def sort_triangles(store: Store, node: int, number: int) -> None:
    mesh, material = _range(store, node, number)
    _replace_range(store, node, number, resorted(mesh), material)


def back_faces_first(store: Store, node: int, number: int) -> None:
    """Each two-sided triangle becomes two one-sided ones, which can then be sorted apart."""
    mesh, material = _range(store, node, number)[0], _one_sided(store, node, number)
    _replace_range(store, node, number, resorted(mesh, (True, False), one_sided=True), material)


def _move_to_children(store: Store, node: int, number: int, parts: dict[str, Mesh], material: int) -> list[int]:
    children = [
        add_geometry_child(
            store,
            node,
            f"{store.data.names[node]} {name}".strip(),
            np.array([store.data.mesh_id(mesh)]),
            np.array([material]),
            at,
        )
        for at, (name, mesh) in enumerate(parts.items())
    ]
    _replace_range(store, node, number, None)
    return children


def split_parts(store: Store, node: int, number: int) -> list[int]:
    """A child for each connected part of a range."""
    mesh, material = _range(store, node, number)
    label = connected_parts(mesh)
    if not 0 < label.max() < MAX_PARTS:
        raise EditError(f"{store.path(node)} has {label.max() + 1:,} connected parts: 2 to {MAX_PARTS} can be split")
    faces = (np.flatnonzero(label == each) for each in range(label.max() + 1))
    parts = {f"part {at}": recut(mesh, own, np.zeros(len(own), bool)) for at, own in enumerate(faces, 1)}
    return _move_to_children(store, node, number, parts, material)


def split_sides(store: Store, node: int, number: int) -> list[int]:
    """A child for the back faces of a two-sided range, and one for its front faces."""
    mesh, material = _range(store, node, number)[0], _one_sided(store, node, number)
    parts = {"back": resorted(mesh, (True,), one_sided=True), "front": resorted(mesh, one_sided=True)}
    return _move_to_children(store, node, number, parts, material)


def split_range(store: Store, node: int, number: int) -> int:
    mesh, material = _range(store, node, number)
    return _move_to_children(store, node, number, {store.data.materials[material].name or "range": mesh}, material)[0]
