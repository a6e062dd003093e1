"""Turns a mesh and its material into what Okinawa can draw: one texture of raw colours, and one-sided faces."""

import io
from typing import NamedTuple

import numpy as np
import PIL.Image

from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.color import BYTE_TO_LINEAR, to_srgb
from okeditor.core.data.image import Image
from okeditor.core.data.material import GLASS_CLEARNESS, Material, Texture
from okeditor.core.data.mesh import TRIANGLES, UV_NAMES, Mesh
from okeditor.core.data.transforms import cofactors, transform_points
from okeditor.core.formats.images import portable_bytes
from okeditor.core.formats.polygons import with_unit_normals

PALETTE_SIDE, LARGEST_CELL = 256, 32  # In texels, of a texture that stands for vertex colours.


class BakedMaterial(NamedTuple):
    """`file` is a PNG or a JPEG. Without one the colour is `texel`. `sampler` is as a Texture names it."""

    file: bytes
    texel: tuple[int, ...]
    sampler: tuple[str, str, str, str]
    blend: str
    unlit: bool


class BakedMesh(NamedTuple):
    """`vertices` is n x 5 for a position and UVs, or n x 8 with a normal. `colors` are those that it needs."""

    vertices: Array
    indices: Array
    colors: Texture | tuple[float, ...] | None


def color_map(material: Material) -> Texture | None:
    """The texture whose UVs and size the baked one has."""
    return next(
        (each for each in (material.texture, material.emissive_texture) if each and not each.image.problem), None
    )


def has_colors_and_texture(mesh: Mesh, material: Material) -> bool:
    return mesh.colors is not None and color_map(material) is not None and bool(np.ptp(mesh.colors, axis=0).any())


def bakes_emissive_map(material: Material) -> bool:
    own, glow = color_map(material), material.emissive_texture
    return bool(
        own and glow and not glow.image.problem and (own.uv_set, own.transform) == (glow.uv_set, glow.transform)
    )


def bake_material(material: Material, colors: Texture | tuple[float, ...] | None) -> BakedMaterial:
    """`colors` are a mesh's: a texture that stands for them, or their mean."""
    texture = colors if isinstance(colors, Texture) else color_map(material)
    base = texture if texture is colors or texture is material.texture else None
    factor = np.array(material.color) * (colors if isinstance(colors, tuple) else 1)
    mode = "blend" if material.transmission > 0 and material.alpha_mode != "additive" else material.alpha_mode
    if material.alpha_mode == "mask":
        # The engine cuts at one half. Scaling the alpha moves that to the cut-off.
        factor[3] = factor[3] * 0.5 / material.alpha_cutoff if material.alpha_cutoff > 0 else 1
    ignores_alpha = material.alpha_mode == "opaque" or (material.alpha_mode == "mask" and material.alpha_cutoff <= 0)
    mode = "opaque" if ignores_alpha and mode == "mask" else mode
    glow = np.zeros(3) if material.unlit else np.array(material.emissive)
    sampler = (
        (*texture.wrap, texture.mag_filter, texture.min_filter)
        if texture
        else ("repeat", "repeat", "nearest", "nearest")
    )
    unlit = material.unlit or (glow.any() and not factor[:3].any())
    if base and (factor == 1).all() and not glow.any() and not material.transmission:
        return BakedMaterial(portable_bytes(base.image), (255,) * 4, sampler, mode, bool(unlit))

    pixels = base.image.current().pixels if base else np.full((1, 1, 4), 255, np.uint8)
    light = BYTE_TO_LINEAR[pixels[..., :3]] * factor[:3].astype(np.float32)
    if glow.any() and texture and material.emissive_texture and bakes_emissive_map(material):
        shape = PIL.Image.fromarray(material.emissive_texture.image.current().pixels[..., :3])
        light = light + BYTE_TO_LINEAR[np.asarray(shape.resize(texture.image.size))] * glow
    elif not material.emissive_texture:
        light = light + glow
    alpha = np.ones(1) if ignores_alpha else np.clip(pixels[..., 3:] / 255 * factor[3], 0, 1)
    alpha = np.broadcast_to(alpha * (1 - GLASS_CLEARNESS * material.transmission), (*light.shape[:2], 1))
    baked = np.rint(np.concatenate([to_srgb(light), alpha], 2) * 255).astype(np.uint8)
    if baked.size == 4:
        return BakedMaterial(b"", tuple(baked.ravel().tolist()), sampler, mode, bool(unlit))
    file = io.BytesIO()
    PIL.Image.fromarray(baked).save(file, "PNG", compress_level=3)
    return BakedMaterial(file.getvalue(), (255,) * 4, sampler, mode, bool(unlit))


def bake_mesh(mesh: Mesh, material: Material, is_mirrored: bool, residual: Array | None = None) -> BakedMesh:
    """`residual` is what the engine's position, rotation and scaling cannot express of the object's transform."""
    values, indices = with_unit_normals(mesh)
    indices = indices.astype(np.int64)  # A file may have them as bytes, which the back faces would overflow.
    texture, colors = color_map(material), values.get("colors")
    uvs = values.get(UV_NAMES[texture.uv_set]) if texture else None
    positions, normals = values["positions"], values.get("normals") if mesh.topology == TRIANGLES else None
    uvs = texture.mapped(uvs) if texture and uvs is not None else np.zeros((len(positions), 2))
    if residual is not None:
        positions = transform_points(residual, positions)
        normals = None if normals is None else normalized(normals @ cofactors(residual).T)
    vertices = np.hstack([positions, uvs] if normals is None else [positions, uvs, normals]).astype(np.float32)

    needs_palette = colors is not None and texture is None and bool(np.ptp(colors, axis=0).any())
    baked_colors: Texture | tuple[float, ...] | None = None if colors is None else tuple(colors.mean(0).tolist())
    # The engine smooths the normals of shared vertices, so a mesh without normals shares none.
    if needs_palette or (normals is None and mesh.topology == TRIANGLES and not material.unlit):
        vertices = vertices[indices]
        if colors is not None and needs_palette:
            baked_colors, vertices[:, 3:5] = _palette(colors[indices].reshape(-1, mesh.topology, 4))
        indices = np.arange(len(indices))
    if mesh.topology != TRIANGLES:
        return BakedMesh(vertices, indices, baked_colors)

    # The engine always culls back faces, and takes no notice of a mirroring transform.
    faces = indices.reshape(-1, 3)[:, ::-1] if is_mirrored else indices.reshape(-1, 3)
    if material.double_sided:
        backs = vertices.copy()
        backs[:, 5:] *= -1
        # Each face is followed by its back, so that what is seen of them comes in the same order as before.
        faces, vertices = np.hstack([faces, faces[:, ::-1] + len(vertices)]), np.vstack([vertices, backs])
    return BakedMesh(vertices, faces.ravel(), baked_colors)


def _palette(corners: Array) -> tuple[Texture, Array]:
    """Takes the colours of each face's corners, faces x corners x 4. Returns a texture for them, and the corners' UVs.

    Each face gets a square of texels, with its corners in three of the square's. The engine filters raw colours, and
    a colour should run between corners in linear light, so few faces get larger squares.
    """
    count, side = len(corners), int(np.ceil(np.sqrt(len(corners))))
    cell = int(np.clip(PALETTE_SIDE // side, 2, LARGEST_CELL)) if np.ptp(corners, axis=1).any() else 2
    a, b, c = (corners[:, min(at, corners.shape[1] - 1), None, None].astype(np.float32) for at in range(3))
    steps = np.linspace(0, 1, cell, dtype=np.float32)
    cells = np.zeros((side * side, cell, cell, 4), np.float32)  # faces x rows x columns x RGBA
    cells[:count] = (a + (b - a) * steps[:, None] + (c - a) * steps[:, None, None]).clip(0, 1)
    cells[..., :3] = to_srgb(cells[..., :3])
    pixels = np.rint(cells * 255).astype(np.uint8).reshape(side, side, cell, cell, 4).transpose(0, 2, 1, 3, 4)
    origins = np.stack(np.divmod(np.arange(count), side)[::-1], 1) * cell + 0.5
    uvs = (origins[:, None] + np.array([(0, 0), (cell - 1, 0), (0, cell - 1)])[: corners.shape[1]]) / (side * cell)
    image = Image(pixels.reshape(side * cell, side * cell, 4), "vertex colours")
    return Texture(image, ("clamp", "clamp"), "linear", "linear"), uvs.reshape(-1, 2)
