"""Finds dark fringes: a filter mixes colour without regard to alpha, so what clear texels hold seeps into the edges."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.color import BYTE_TO_LINEAR, to_srgb
from okeditor.core.data.image import UNSEEN_UP_TO
from okeditor.core.data.material import Material
from okeditor.core.diagnose.alpha import shown_alpha
from okeditor.core.diagnose.mipmaps import Mipmaps, is_filtered
from okeditor.core.diagnose.surface import ENOUGH_POINTS, SCREEN_SIZES, Surface, surfaces
from okeditor.core.frame.queue import Queue

# A pixel is on the outline if it shows, and clear texels have this much of its filter's weight.
OUTLINE_WEIGHT = 0.15
# It is darkened if it loses this much of 255, to clear texels that have at most this share of its brightness.
LEAST_DARKENING, DARK_SHARE = 14, 0.1
# A fringe darkens this share of the outline, and this share of all that shows.
LEAST_OF_OUTLINE, LEAST_OF_SURFACE = 0.5, 0.005
# An object that is smaller than this is all edge, and too small for its outline to be noticed.
SIZES = SCREEN_SIZES[SCREEN_SIZES >= 128]


class Fringe(NamedTuple):
    """When the object is `size` pixels across, `share` of what shows is darkened, by up to `darkening` of 255."""

    surface: Surface
    size: int
    share: float
    darkening: int
    darkened: Array  # A mask of the surface's points.


def fringes(queue: Queue, rows: Array) -> list[Fringe]:
    """Takes rows of one material, and returns a fringe for each mesh that has one."""
    material = queue.material(rows[0])
    texture = material.texture
    if texture is None or not is_filtered(texture):
        return []
    mipmaps = Mipmaps(texture.image, _brightness_planes)
    if not _has_dark_clear_texels(mipmaps.pixels):
        return []
    return [fringe for surface in surfaces(queue, rows) if (fringe := _fringe_of(mipmaps, surface, material))]


def _has_dark_clear_texels(pixels: Array) -> bool:
    """A quick test on a sample of the texels, which spares most textures their mipmaps."""
    step = max(pixels.shape[:2]) // 256 | 1  # An even step could pass between all the wires of a fence.
    _, brightness, is_seen, seen = _brightness_planes(pixels[::step, ::step])
    return bool((brightness[is_seen == 0] <= seen.max() * DARK_SHARE).any())


def _brightness_planes(pixels: Array) -> list[Array]:
    """Alpha, brightness, the mask of the texels that can be seen, and their brightness.

    A texel's brightness is its largest channel in linear light: that which changes most when black is mixed in.
    """
    largest = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    alpha, brightness = pixels[..., 3].astype(np.float32), BYTE_TO_LINEAR.take(largest)
    is_seen = (alpha > UNSEEN_UP_TO).astype(np.float32)
    return [alpha / 255, brightness, is_seen, brightness * is_seen]


def _fringe_of(mipmaps: Mipmaps, surface: Surface, material: Material) -> Fringe | None:
    """Compares the filtered colour with that of the seen texels alone.

    A dark outline that was painted is in both, and so is no fringe. Returns the largest size that shows one.
    """
    if mipmaps.sample(surface.texture, surface.uvs, 0)[2].min() >= 1:  # It has no clear texel, and so no outline.
        return None
    alpha, drawn, weight, seen = mipmaps.sample(surface.texture, surface.uvs, surface.lod(SIZES))
    shown = shown_alpha(material, alpha * surface.tint[:, 3])
    tint = surface.tint[:, :3].max(1)
    meant = seen / np.maximum(weight, 1e-6)
    darkening = (to_srgb(meant * tint) - to_srgb(drawn * tint)) * shown * 255
    shows = shown > UNSEEN_UP_TO / 255
    on_outline = (shown >= OUTLINE_WEIGHT) & (1 - weight >= OUTLINE_WEIGHT)
    is_darkened = (darkening >= LEAST_DARKENING) & (drawn - seen <= DARK_SHARE * meant * (1 - weight))
    for at, size in enumerate(SIZES.tolist()):
        count, showing, outline = int(is_darkened[at].sum()), int(shows[at].sum()), on_outline[at]
        if count >= max(ENOUGH_POINTS, showing * LEAST_OF_SURFACE, outline.sum() * LEAST_OF_OUTLINE):
            return Fringe(surface, size, count / showing, round(float(darkening[at].max())), is_darkened[at])
    return None
