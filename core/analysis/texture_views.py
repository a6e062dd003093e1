"""Ways to look at one image: a channel, a mip level, a cut-off, and the UVs that sample it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.clipping import clip_segments
from okeditor.core.data.color import BYTE_TO_LINEAR, to_srgb
from okeditor.core.data.image import Image, mip_sizes
from okeditor.core.data.material import MAPS, Material, Texture
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.primitives import PrimitiveInstances

CHANNELS = ("RGBA", "RGB", "R", "G", "B", "A")
_LINEAR_STEPS = 2**14
_LINEAR_TO_BYTE = (to_srgb(np.arange(_LINEAR_STEPS + 1) / _LINEAR_STEPS) * 255).round().astype(np.uint8)
_POINTS_AT_ONCE = 500_000


class Use(NamedTuple):
    """One map of one material that shows an image."""

    material: int
    map: str
    texture: Texture


def uses_of(materials: Sequence[Material], image: Image) -> list[Use]:
    return [
        Use(index, name, texture)
        for index, material in enumerate(materials)
        for name in MAPS
        if (texture := getattr(material, name)) and texture.image.first is image.first
    ]


def mip_level(pixels: Array, level: int, is_color: bool) -> Array:
    """Reduces RGBA bytes with a box filter. As on a GPU, colours are averaged in linear light and alpha as it is."""
    if level == 0:
        return pixels
    size, planes = mip_sizes((pixels.shape[1], pixels.shape[0]))[level], []
    for channel, band in enumerate(PIL.Image.fromarray(pixels).split()):
        is_srgb = is_color and channel < 3
        values = band.point(BYTE_TO_LINEAR.tolist(), "F") if is_srgb else band.convert("F")
        mean = np.asarray(values.resize(size, PIL.Image.Resampling.BOX))
        planes.append(_LINEAR_TO_BYTE[(mean * _LINEAR_STEPS + 0.5).astype(np.int32)] if is_srgb else mean + 0.5)
    return np.stack(planes, -1, dtype=np.uint8, casting="unsafe")


def kept_by(pixels: Array, cutoff: float, factor: float = 1) -> Array:
    """Returns a mask of the texels that a cut-off keeps. `factor` is the alpha of the material's colour."""
    least = np.searchsorted(np.arange(256) / 255 * factor, cutoff)
    kept: Array = pixels[..., 3] >= int(least) if least < 256 else np.zeros(pixels.shape[:2], bool)
    return kept


def channel_picture(pixels: Array, channel: str, kept: Array | None = None) -> Array:
    """Returns one of CHANNELS as RGBA bytes. With a mask from `kept_by`, texels are either solid or clear."""
    if channel == "RGBA" and kept is None:
        return pixels
    picture = pixels.copy()
    if len(channel) == 1:
        for grey in range(3):
            picture[..., grey] = pixels[..., "RGBA".index(channel)]
    picture[..., 3] = 255 if kept is None else kept * np.uint8(255)
    return picture


def uv_edges(primitives: PrimitiveInstances, chosen: Array, uses: Sequence[Use], checkpoint: Checkpoint) -> Array:
    """Returns the edges, n x 2 ends x (u, v), along which the `chosen` primitive instances sample an image.

    Where a texture repeats, each face is moved onto the image by the tile that its centre lies in.
    """
    # Maps that differ only in their filters, or in the slot that they fill, have the same UVs.
    placements: dict[tuple[object, ...], tuple[Texture, list[int]]] = {}
    for material, _, texture in uses:
        placements.setdefault((texture.uv_set, texture.transform, texture.wrap), (texture, []))[1].append(material)
    edges = [np.empty((0, 2, 2), np.float32)]
    for texture, materials in placements.values():
        checkpoint()
        own = chosen[np.isin(primitives.material[chosen], materials)]
        for topology in np.unique(primitives.topology[own]).tolist():
            used = np.unique(primitives.mesh[own[primitives.topology[own] == topology]]).tolist()
            corners = _corners([primitives.meshes[mesh] for mesh in used], texture.uv_set)
            faces = _on_the_image(texture.mapped(corners).reshape(-1, topology, 2), texture.wrap).astype(np.float32)
            edges.append(np.stack([faces, np.roll(faces, -1, 1)], 2).reshape(-1, 2, 2))
    return np.concatenate(edges)


def _corners(meshes: Sequence[Mesh], uv_set: int) -> Array:
    """Returns the UVs of every corner of every face."""
    having = [(uvs, mesh.indices) for mesh in meshes if (uvs := mesh.uv_set(uv_set)) is not None]
    return np.concatenate([np.empty((0, 2)), *(uvs[indices] for uvs, indices in having)])


def _on_the_image(faces: Array, wrap: tuple[str, str]) -> Array:
    """Takes and returns faces x corners x (u, v)."""
    tiles = np.floor(faces.mean(1, keepdims=True))
    for axis, mode in enumerate(wrap):
        if mode != "clamp":
            within, is_flipped = faces[..., axis] - tiles[..., axis], (tiles[..., axis] % 2 == 1) & (mode == "mirror")
            faces[..., axis] = np.where(is_flipped, 1 - within, within)
    return faces.clip(-1e6, 1e6)


def drawn_edges(edges: Array, size: tuple[int, int], checkpoint: Checkpoint) -> Array:
    """Returns a mask, height x width, of the pixels that edges cross. The edges are n x 2 ends x (x, y) in pixels."""
    mask = np.zeros(size[::-1], bool)
    start, end = _inside(edges[:, 0].astype(np.float64), edges[:, 1].astype(np.float64), np.array(size) - 1e-3)
    # Each edge gets a point for every pixel along its longer axis. Batches keep the points few enough for memory.
    counts = np.ceil(np.abs(end - start).max(1)).astype(np.int64) + 1
    steps = (end - start) / np.maximum(counts - 1, 1)[:, None]
    firsts = np.searchsorted(starts_of(counts), np.arange(_POINTS_AT_ONCE, counts.sum(), _POINTS_AT_ONCE))
    for batch in np.split(np.arange(len(counts)), firsts):
        checkpoint()
        edge, along = np.repeat(batch, counts[batch]), concat_ranges(np.zeros_like(batch), counts[batch])
        x, y = ((start[:, axis][edge] + steps[:, axis][edge] * along).astype(np.int32) for axis in range(2))
        mask[y, x] = True
    return mask


def _inside(start: Array, end: Array, size: Array) -> tuple[Array, Array]:
    """Clips segments, whose ends are n x 2, to the rectangle from 0 to `size`, and drops those that miss it."""
    enters, leaves = clip_segments(np.hstack([start, size - start]), np.hstack([end, size - end]))
    hits = enters <= leaves
    first, last = (start[hits] + (end - start)[hits] * share[hits, None] for share in (enters, leaves))
    return first.clip(0, size), last.clip(0, size)
