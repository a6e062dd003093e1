"""Makes a new mesh out of the triangles of others, with all attributes, skin weights and morph targets."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array, lengths, normalized, read_only, starts_of
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.transforms import cofactors, transform_points
from okeditor.core.data.vertex_mix import VertexMix, turning


def can_split(mesh: Mesh) -> bool:
    return mesh.topology == TRIANGLES and not (mesh.origin and mesh.origin.instanced)


def unposed(mesh: Mesh) -> Mesh:
    return mesh.rig.rest if isinstance(mesh, PosedMesh) else mesh


def faces_of(mesh: Mesh) -> Array:
    """Returns the vertex indices of each triangle: triangles x 3."""
    return mesh.indices.reshape(-1, 3).astype(np.int64)


def face_normals(triangles: Array) -> Array:
    """Takes triangles x 3 x 3. Each normal is as long as twice its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def welded(positions: Array) -> Array:
    """Numbers the distinct positions. Exporters split a vertex at every UV seam and hard edge."""
    rows = np.ascontiguousarray(positions + 0)  # Adding 0 turns -0.0 into 0.0.
    return np.unique(rows.view(f"V{rows.itemsize * 3}").ravel(), return_inverse=True)[1]


def connected(faces: Array) -> Array:
    """Takes triangles x 3 vertex numbers, and labels each triangle with its connected component, counted from 0."""
    # This is union-find on arrays: `root` maps each vertex to the lowest one that it is known to connect to.
    root = np.arange(faces.max() + 1)
    while np.ptp(roots := root[faces], axis=1).any():
        np.minimum.at(root, roots, roots.min(1, keepdims=True))  # Join the three sets of each triangle.
        while not np.array_equal(root[root], root):  # Compress the paths.
            root = root[root]
    return np.unique(root[faces[:, 0]], return_inverse=True)[1]


def _remade(
    mesh: Mesh,
    mix: VertexMix,
    faces: Array,
    is_back: Array | None = None,
    positions: Array | None = None,
    one_sided: bool = False,
    keeps_tangents: bool = False,
) -> Mesh:
    """Makes the vertices that `mix` describes. Those in `is_back` face the other way, and `positions` moves them."""
    rest = unposed(mesh)
    is_back = np.zeros(len(mix.vertices), bool) if is_back is None else is_back
    values = {name: mix.of(column).astype(np.float32) for name, column in rest.attributes.items()}
    for name in values.keys() & {"normals", "tangents"}:
        values[name][is_back] *= turning(name, values[name].shape[1], keeps_tangents)
    if positions is not None:
        values["positions"] = positions.astype(np.float32)
    made = Mesh.unchecked(indices=faces.ravel().astype(np.uint32), topology=TRIANGLES, **values)

    if origin := rest.origin:  # Saving needs the way back to the file's vertices, through any earlier change.
        offsets = None if origin.offsets is None else mix.of(origin.offsets)
        if positions is not None:
            moves = made.positions - mix.of(rest.positions.astype(np.float64))
            offsets = moves if offsets is None else offsets + moves
        made.origin = origin._replace(
            indexed=True,
            boxes=None,  # It is saved with positions of its own.
            mix=mix if origin.mix is None else origin.mix.followed_by(mix),
            flipped=read_only(is_back if origin.flipped is None else is_back ^ origin.flipped[mix.first]),
            offsets=offsets if offsets is None else read_only(offsets),
            one_sided=one_sided or origin.one_sided,
            keeps_tangents=keeps_tangents or origin.keeps_tangents,
        )
    return PosedMesh(mesh.rig.of_part(made, mix, is_back), mesh.palette) if isinstance(mesh, PosedMesh) else made


def submesh(
    mesh: Mesh,
    faces: Array,
    flipped: Array | None = None,
    one_sided: bool = False,
    bands: Array | None = None,
    keeps_tangents: bool = False,
) -> Mesh:
    """Returns a mesh of the triangles `faces`, in that order. Those marked in `flipped` face the other way.

    `one_sided` marks the result as one that needs one-sided materials, in every variant. With `keeps_tangents`, only
    the normals of those that are flipped are reversed.

    Triangles with different numbers in `bands` get no vertex in common. A vertex cache optimiser, such as Godot's or
    gltfpack's, follows shared vertices, and takes the next triangle of the list when it runs out. So it keeps the
    bands in their order. The copies of a vertex are moved one step of a float apart, or they would be welded again.
    """
    flipped = np.zeros(len(faces), bool) if flipped is None else flipped
    triangles, count = faces_of(mesh)[faces], len(unposed(mesh).positions)
    triangles[flipped] = triangles[flipped, ::-1]
    # There is a new vertex for each band, side and old vertex. The two sides need opposite normals.
    group = flipped + 2 * (0 if bands is None else bands.astype(np.int64))
    keys, indices = np.unique(group[:, None] * count + triangles, return_inverse=True)
    group, old_vertex = np.divmod(keys, count)
    positions = None
    if bands is not None and np.ptp(bands):
        positions = _nudged_apart(unposed(mesh).positions[old_vertex], group // 2)
    return _remade(mesh, VertexMix.copies(old_vertex), indices, group % 2 == 1, positions, one_sided, keeps_tangents)


def turnable(mesh: Mesh, material: Material) -> Mesh:
    """Gives tangents to a mesh that has a normal map and none, so that its faces can be turned over.

    Without them, each engine makes up its own for the turned faces, and most then light those differently.
    """
    rest = unposed(mesh)
    if material.normal_texture is None or rest.tangents is not None or rest.normals is None:
        return mesh
    if (uvs := rest.uv_set(material.normal_texture.uv_set)) is None:
        return mesh
    faces, normals = faces_of(rest), normalized(rest.normals.astype(np.float64))
    edges, steps = np.diff(rest.positions[faces].astype(np.float64), axis=1), np.diff(uvs[faces], axis=1)
    turn = np.sign(steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0])[:, None]
    along_u, along_v = np.zeros((2, len(normals), 3))
    np.add.at(
        along_u, faces, normalized((edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:]) * turn)[:, None]
    )
    np.add.at(
        along_v, faces, normalized((edges[:, 1] * steps[:, 0, :1] - edges[:, 0] * steps[:, 1, :1]) * turn)[:, None]
    )
    along_u -= normals * np.einsum("ni,ni->n", normals, along_u)[:, None]
    along_u = np.where(lengths(along_u)[:, None] > 1e-9, normalized(along_u), (1, 0, 0))
    # glTF's V runs down, and the green of a normal map up.
    hand = np.where(np.einsum("ni,ni->n", np.cross(normals, along_u), along_v) > 0, -1, 1)
    made = _remade(mesh, VertexMix.copies(np.arange(len(normals))), faces)
    made.tangents = unposed(made).tangents = read_only(np.column_stack([along_u, hand]).astype(np.float32))
    return made


def _nudged_apart(positions: Array, band: Array) -> Array:
    step = np.spacing(np.abs(positions).max())
    place = welded(np.round(positions / (16 * step)))  # A seam may differ by rounding, and must not be nudged together.
    pairs, which = np.unique(place * (band.max() + 1) + band, return_inverse=True)
    places = pairs // (band.max() + 1)
    rank = (np.arange(len(pairs)) - np.searchsorted(places, places))[which]  # Among the bands that meet there.
    steps = (rank[:, None] // (1, 3, 9) + 1) % 3 - 1  # The 27 neighbours in a grid, of which the first is 0, 0, 0.
    nudged: Array = positions + steps * step
    return nudged


def cut(mesh: Mesh, face: Array, corners: Array) -> Mesh:
    """Returns a mesh of pieces. `corners` has the barycentric weights of each piece in its `face`: pieces x 3 x 3."""
    vertices, weights = np.repeat(faces_of(mesh)[face], 3, axis=0), corners.reshape(-1, 3)
    # A corner on an edge or a vertex is the same for all the faces there, once the unused vertices are left out.
    vertices = np.where(weights > 0, vertices, vertices.max() + 1)
    order = np.argsort(vertices, axis=1)
    vertices, weights = np.take_along_axis(vertices, order, 1), np.take_along_axis(weights, order, 1)
    vertices = np.where(weights > 0, vertices, vertices[:, :1])
    keys = np.column_stack([vertices, np.round(weights * 1e9).astype(np.int64)])
    _, first, indices = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return _remade(mesh, VertexMix(vertices[first], weights[first]), indices)


def recessed(mesh: Mesh, distance: float) -> Mesh:
    """Moves each face of a mesh away from those who see it, so that it loses the depth test against its old self."""
    positions, faces = unposed(mesh).positions.astype(np.float64), faces_of(mesh)
    normals = np.zeros_like(positions)
    np.add.at(normals, faces, normalized(face_normals(positions[faces]))[:, None])
    return _remade(
        mesh, VertexMix.copies(np.arange(len(positions))), faces, None, positions - normalized(normals) * distance
    )


def with_box(mesh: Mesh, low: Array, high: Array) -> Mesh:
    """Widens a mesh's bounds, and so moves the point that engines sort it by, with a triangle that has no area.

    Its vertices come first. three.js grows the sphere of a skinned mesh vertex by vertex, and these then settle it.
    """
    positions = unposed(mesh).positions
    if (positions.min(0) == low).all() and (positions.max(0) == high).all():
        return mesh
    mix = VertexMix.copies(np.append([0, 0, 0], np.arange(len(positions))))
    return _remade(mesh, mix, np.append(mesh.indices + 3, [0, 1, 2]), None, np.vstack([low, low, high, positions]))


def joined(meshes: Sequence[Mesh], matrices: Array) -> Mesh:
    """Makes one mesh of several that have the same attributes and no rig, each transformed by its 4 x 4 matrix."""
    counts = np.array([len(each.positions) for each in meshes])
    values = {name: np.concatenate([each.attributes[name] for each in meshes]) for name in meshes[0].attributes}
    owner, sign = np.repeat(np.arange(len(meshes)), counts), np.where(np.linalg.det(matrices) < 0, -1, 1)
    values["positions"] = transform_points(matrices[owner], values["positions"])
    if "normals" in values:
        to_normals = (cofactors(matrices) * sign[:, None, None])[owner]
        values["normals"] = normalized(np.einsum("nij,nj->ni", to_normals, values["normals"]))
    if "tangents" in values:
        along = normalized(np.einsum("nij,nj->ni", matrices[owner, :3, :3], values["tangents"][:, :3]))
        values["tangents"] = np.column_stack([along, values["tangents"][:, 3] * sign[owner]])
    # An engine reverses the winding of a mirrored object, and here that is no longer one.
    faces = [faces_of(each)[:, ::way] + start for each, way, start in zip(meshes, sign, starts_of(counts), strict=True)]
    columns = {name: column.astype(np.float32) for name, column in values.items()}
    return Mesh.unchecked(indices=np.concatenate(faces).ravel().astype(np.uint32), topology=TRIANGLES, **columns)


def painted(mesh: Mesh, color: Sequence[float]) -> Mesh:
    """Multiplies the vertex colours of a mesh without a rig by a colour."""
    colors = np.ones((len(mesh.positions), 4), np.float32) if mesh.colors is None else mesh.colors
    values = mesh.attributes | {"colors": colors * np.clip(color, 0, 1).astype(np.float32)}
    return Mesh.unchecked(indices=mesh.indices, topology=mesh.topology, **values)
