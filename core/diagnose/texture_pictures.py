"""Pictures of a fault in a texture's alpha: a flat patch of the texture, as it is drawn and as it is meant."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.color import BYTE_TO_LINEAR, to_srgb
from okeditor.core.data.image import UNSEEN_UP_TO
from okeditor.core.data.material import Material
from okeditor.core.diagnose.alpha import alpha_plane, shown_alpha
from okeditor.core.diagnose.fringe import Fringe
from okeditor.core.diagnose.mipmap_coverage import Dissolving
from okeditor.core.diagnose.mipmaps import Mipmaps
from okeditor.core.diagnose.surface import Surface

Pictures = list[tuple[str, Array]]

SIDE = 256
# A patch is at most this many pixels of the screen across, so that each of them can be made out.
PATCH_PIXELS = 64
_DARK, _LIGHT = 0.16, 0.9


def of_dissolving(material: Material, fault: Dissolving) -> Pictures:
    surface, mipmaps = fault.surface, Mipmaps(fault.surface.texture.image, _color_planes)
    lod = float(np.median(surface.lod(fault.size)[fault.lost]))
    low, span = _patch(surface, fault.lost, lod)
    near = _Sampled(mipmaps, surface, _grid(low, span, SIDE), 0)
    far_uvs = _grid(low, span, _pixels_across(surface, span, lod))
    far = _Sampled(mipmaps, surface, far_uvs, lod)
    near_alpha, tint = shown_alpha(material, near.alpha), surface.tint[:, 3].mean()
    # What is meant is the alpha test first and the filter after it.
    tested = Mipmaps(surface.texture.image, lambda pixels: [shown_alpha(material, alpha_plane(pixels)[0] * tint)])
    is_dark = np.average(to_srgb(near.color.mean(2)), weights=near_alpha + 1e-9) < 0.5
    backdrop = _LIGHT if is_dark else _DARK
    return [
        ("Close up", _over(near.color, near_alpha, backdrop)),
        ("Far, as drawn", _over(far.color, shown_alpha(material, far.alpha), backdrop)),
        ("Far, as meant", _over(far.seen_color, tested.sample(surface.texture, far_uvs, lod)[0], backdrop)),
    ]


def of_fringe(material: Material, fault: Fringe) -> Pictures:
    surface, mipmaps = fault.surface, Mipmaps(fault.surface.texture.image, _color_planes)
    lod = float(np.median(surface.lod(fault.size)[fault.darkened]))
    # A magnified texture gets a patch of as many texels, drawn smoothly.
    low, span = _patch(surface, fault.darkened, max(lod, 0))
    patch = _Sampled(mipmaps, surface, _grid(low, span, _pixels_across(surface, span, lod)), lod)
    alpha = shown_alpha(material, patch.alpha)
    return [("As drawn", _over(patch.color, alpha, _LIGHT)), ("As meant", _over(patch.seen_color, alpha, _LIGHT))]


def of_ignored_alpha(material: Material, surface: Surface | None) -> Pictures:
    """Without a surface, it shows the material's colour alone."""
    color, alpha = np.broadcast_to(material.color[:3], (SIDE, SIDE, 3)), np.full((SIDE, SIDE), material.color[3])
    if surface is not None:
        low, span = surface.uvs.min(0), np.minimum(np.ptp(surface.uvs, axis=0), 1)
        lod = np.log2(max(float((span * surface.texture.image.size).max()), 1) / SIDE)
        patch = _Sampled(Mipmaps(surface.texture.image, _color_planes), surface, _grid(low, span, SIDE), lod)
        color, alpha = patch.color, patch.alpha
    checker = np.where((np.indices((SIDE, SIDE)) // 32).sum(0) % 2, _LIGHT, 0.45)[..., None]
    return [("As drawn", _over(color, np.ones_like(alpha), checker)), ("As meant", _over(color, alpha, checker))]


def _color_planes(pixels: Array) -> list[Array]:
    color = [BYTE_TO_LINEAR.take(pixels[..., at]) for at in range(3)]
    is_seen = (pixels[..., 3] > UNSEEN_UP_TO).astype(np.float32)
    return [*color, *(each * is_seen for each in color), is_seen, pixels[..., 3] / np.float32(255)]


class _Sampled:
    """The linear `color` and the `alpha` of a grid of UVs. `seen_color` leaves the clear texels out of the filter."""

    def __init__(self, mipmaps: Mipmaps, surface: Surface, uvs: Array, lod: float) -> None:
        planes, tint = np.moveaxis(mipmaps.sample(surface.texture, uvs, lod), 0, -1), surface.tint.mean(0)
        self.color, self.alpha = planes[..., :3] * tint[:3], planes[..., 7] * tint[3]
        self.seen_color = planes[..., 3:6] / np.maximum(planes[..., 6:7], 1e-6) * tint[:3]


def _patch(surface: Surface, points: Array, lod: float) -> tuple[Array, Array]:
    """Returns the low corner and the span of a square of texels, in UVs, where these points are densest."""
    size, low, high = np.array(surface.texture.image.size), surface.uvs.min(0), surface.uvs.max(0)
    span = np.clip(((high - low) * size).max(), 1, PATCH_PIXELS * 2**lod) / size
    uvs = surface.uvs[points]
    uvs = uvs[:: len(uvs) // 500 + 1]
    is_near = (np.abs(uvs[:, None] - uvs) <= span / 2).all(2)
    centre = uvs[is_near[is_near.sum(1).argmax()]].mean(0)
    # It stays within what the mesh samples, or is centred on that if it is the larger.
    slack = np.maximum(high - low - span, 0) / 2
    return np.clip(centre, (low + high) / 2 - slack, (low + high) / 2 + slack) - span / 2, span


def _pixels_across(surface: Surface, span: Array, lod: float) -> int:
    """It is one more than fits, since pixels that all fell on the centres of texels would show no filtering."""
    return int(min(round(span[0] * surface.texture.image.size[0] / 2**lod) + 1, SIDE))


def _grid(low: Array, span: Array, pixels: int) -> Array:
    """Returns SIDE x SIDE UVs that take `pixels` values along each axis, so that each screen pixel is a block."""
    steps = (np.arange(SIDE) * pixels // SIDE + 0.5) / pixels
    grid: Array = low + np.stack(np.meshgrid(steps, steps), -1) * span
    return grid


def _over(color: Array, alpha: Array, backdrop: Array | float) -> Array:
    mixed = backdrop + (to_srgb(color) - backdrop) * alpha.clip(0, 1)[..., None]
    image: Array = np.rint(np.dstack([mixed, np.ones_like(alpha)]) * 255).astype(np.uint8)
    return image
