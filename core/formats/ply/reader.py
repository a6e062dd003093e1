"""Reads a PLY file as one node, with its faces, strips and edges, or else with its points."""

from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, concat_ranges, starts_of
from okeditor.core.data.material import Material, Texture
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh
from okeditor.core.data.text import counted
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.formats.ply.elements import TYPES, Column, Table, read_tables
from okeditor.core.formats.polygons import triangulate
from okeditor.core.formats.scene_builder import (
    NodeSpec,
    build_scene,
    default_material,
    finite_float32,
    flip_v,
    vertex_colors,
)
from okeditor.core.formats.texture_files import load_images, require_image

UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
COLOR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))

Attributes = dict[str, Array]


def read_ply(data: bytes, context: LoadContext) -> Model:
    context.reserve(len(data), "its elements")
    tables, comments = read_tables(data, context)
    values = _vertices(tables.get("vertex", {}))
    count, meshes = len(values["positions"]), list[tuple[Mesh, int]]()
    if "face" in tables:
        meshes += _faces(tables["face"], values, context)
    if "tristrips" in tables:
        meshes += _strips(_index_list(tables["tristrips"], "strip").values, values)
    if (ends := _columns(tables.get("edge", {}), ("vertex1", "vertex2"))) is not None:
        meshes.append(
            (Mesh.unchecked(indices=_checked_indices(ends.ravel(), count, "edge", 2), topology=LINES, **values), 0)
        )
    meshes = meshes or [(Mesh.unchecked(indices=np.arange(count, dtype=np.uint32), topology=POINTS, **values), 0)]
    # MeshLab names textures in comments.
    files = [((text.partition(" ")[2].strip(),), None) for text in comments if text.lower().startswith("texturefile ")]
    context.references.update(dict.fromkeys(files))
    used = {at: files[at] for mesh, at in meshes if 0 <= at < len(files) and mesh.uvs is not None}
    images = load_images(used.values(), context)
    textures = {at: Texture(images[file]) for at, file in used.items()}
    for image in images.values():
        if image.may_have_alpha:
            _ = image.has_alpha  # Decoding it shows any damage.
            require_image(context, image)
    primitives = [(mesh, _material(mesh, textures.get(at))) for mesh, at in meshes]
    return build_scene([NodeSpec(context.path.stem, primitives)], context)


def _material(mesh: Mesh, texture: Texture | None) -> Material:
    has_vertex_alpha = mesh.colors is not None and mesh.colors[:, 3].min() < 1
    has_alpha = has_vertex_alpha or (texture is not None and texture.image.has_alpha)
    plain = default_material("default", mesh.colors is not None or texture is not None)
    return replace(plain, texture=texture, alpha_mode="blend" if has_alpha else "opaque")


def _columns(table: Table, *choices: tuple[str, ...]) -> Array | None:
    """Returns the first of these sets of scalar properties that the table has, as (rows, properties)."""
    for names in choices:
        if all(name in table and table[name].sizes is None for name in names):
            with np.errstate(invalid="ignore"):  # A signalling NaN.
                return np.stack([table[name].values for name in names], 1, dtype=np.float64)
    return None


def _colors(table: Table) -> Array | None:
    for names in COLOR_NAMES:
        if (encoded := _columns(table, (*names, "alpha"), names)) is not None:
            kind = TYPES[table[names[0]].type]
            fractions = kind in "efd" and not (encoded > 1.5).any()
            colors = vertex_colors(encoded, 1 if fractions else 65535 if kind == "H" else 255)
            if not colors[:, 3].any():  # Scanners leave an alpha that they do not use at zero.
                colors[:, 3] = 1
            return colors
    return None


def _vertices(table: Table) -> Attributes:
    if (positions := _columns(table, ("x", "y", "z"))) is None:
        raise LoadError("it has no vertices with x, y and z")
    if not (valid := np.abs(positions) < LARGEST_NUMBER).all():
        raise LoadError(f"vertex {valid.all(1).argmin():,}: its position is NaN or beyond {LARGEST_NUMBER:g}")
    values = {"positions": positions}
    if (normals := _columns(table, ("nx", "ny", "nz"))) is not None and normals.any():
        values["normals"] = finite_float32(normals)
    if (uvs := _columns(table, *UV_NAMES)) is not None:
        values["uvs"] = flip_v(uvs)
    if (colors := _colors(table)) is not None:
        values["colors"] = colors
    return values


def _index_list(table: Table, what: str) -> Column:
    """Returns the list property that holds vertex indices. Exporters differ over its name."""
    lists = [column for name, column in table.items() if column.sizes is not None and name != "texcoord"]
    if not lists:
        raise LoadError(f"a {what} has no list of vertices")
    return lists[0]


def _checked_indices(indices: Array, count: int, what: str, sizes: Array | int) -> Array:
    """Checks that the indices are below `count`. `sizes` has the number in each row, to name the row at fault."""
    if not (valid := (indices >= 0) & (indices < count)).all():
        at = int(valid.argmin())
        row = at // sizes if isinstance(sizes, int) else np.searchsorted(np.cumsum(sizes), at, "right")
        raise LoadError(f"{what} {row:,}: there is no vertex {indices[at]:.0f}")
    return indices.astype(np.uint32)


def _faces(table: Table, values: Attributes, context: LoadContext) -> list[tuple[Mesh, int]]:
    """Triangulates the faces. Returns a mesh for each texture, with that texture's number."""
    written, sizes, _ = _index_list(table, "face")
    assert sizes is not None
    vertex_of = _checked_indices(written, len(values["positions"]), "face", sizes)  # (corners,)

    # Only the faces with at least three corners are kept. `triangles` is (triangles, 3) of corner indices.
    faces = np.flatnonzero(sizes >= 3)
    if len(faces) < len(sizes):
        context.notice(f"Skipped {counted(len(sizes) - len(faces), 'face')} with too few corners.")
    if not len(faces):
        return []
    kept = concat_ranges(starts_of(sizes)[faces], sizes[faces])
    triangles, face_of = triangulate(
        values["positions"], vertex_of[kept], sizes[faces], lambda at: f"face {faces[at]:,}"
    )
    triangles = kept[triangles]

    # If the faces have UVs or colours of their own, they cannot share vertices, and every corner becomes one.
    per_corner: Attributes = {}
    if "texcoord" in table and np.array_equal(np.asarray(table["texcoord"].sizes), 2 * sizes):
        per_corner["uvs"] = flip_v(table["texcoord"].values.reshape(-1, 2))
    if "colors" not in values and (colors := _colors(table)) is not None:
        per_corner["colors"] = np.repeat(colors, sizes, axis=0)
    if per_corner:
        values = {name: column[vertex_of] for name, column in values.items()} | per_corner
    indices = triangles.astype(np.uint32) if per_corner else vertex_of[triangles]

    if (numbers := _columns(table, ("texnumber",))) is None:
        return [(Mesh.unchecked(indices=indices.ravel(), topology=TRIANGLES, **values), 0)]
    texture_of = np.nan_to_num(numbers[faces[face_of], 0]).clip(-1, 255).astype(np.int64)  # (triangles,)
    return [
        (Mesh.unchecked(indices=indices[texture_of == at].ravel(), topology=TRIANGLES, **values).compacted(), at)
        for at in np.unique(texture_of).tolist()
    ]


def _strips(indices: Array, values: Attributes) -> list[tuple[Mesh, int]]:
    """Converts triangle strips, each of which ends at an index of -1, to a triangle list."""
    offsets = np.arange(len(indices))
    # Number the indices of each strip from 1, as their distance from the last -1.
    ordinal = offsets - np.maximum.accumulate(np.where(indices == -1, offsets, -1))
    # From the third on, each index ends a triangle. Every other triangle swaps its first two, to keep the winding.
    last, odd = offsets[ordinal >= 3], ordinal[ordinal >= 3] % 2
    triangles = indices[np.stack([last - 1 - odd, last - 2 + odd, last], 1).ravel()]
    corners = _checked_indices(triangles, len(values["positions"]), "triangle", 3)
    return [(Mesh.unchecked(indices=corners, topology=TRIANGLES, **values), 0)] if len(corners) else []
