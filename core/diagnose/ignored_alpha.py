"""Finds alpha that an OPAQUE material ignores, and tells it from an alpha channel that is not meant as opacity."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import UNSEEN_UP_TO, Image
from okeditor.core.data.material import Material
from okeditor.core.diagnose.alpha import SOLID_FROM, alpha_plane
from okeditor.core.diagnose.mipmaps import Mipmaps
from okeditor.core.diagnose.surface import Surface, surfaces
from okeditor.core.frame.queue import Queue

# The clear padding between an atlas's islands reaches less of a surface than this.
LEAST_SHARE = 0.05


def has_ignored_factor(material: Material) -> bool:
    """An alpha of 0 does not count: exporters leave it in colours whose alpha means nothing."""
    return UNSEEN_UP_TO < material.color[3] * 255 < SOLID_FROM


def holds_opacity(image: Image) -> bool:
    """Opacity is wholly solid or clear somewhere. Packed smoothness or height seldom is, and an unused channel is 0."""
    if not image.has_alpha:
        return False
    shares = image.alpha_histogram / image.alpha_histogram.sum()
    clear, solid = shares[: UNSEEN_UP_TO + 1].sum(), shares[-UNSEEN_UP_TO - 1 :].sum()
    return bool(clear + solid >= 0.01 and clear < 1 - 1e-9)


def see_through_points(queue: Queue, rows: Array) -> list[tuple[Surface, Array]]:
    """Takes rows of one material. Returns the surfaces that its texture would open up, each with a mask of points."""
    texture = queue.material(rows[0]).texture
    if texture is None or not holds_opacity(texture.image):
        return []
    mipmaps, found = Mipmaps(texture.image, alpha_plane), []
    for surface in surfaces(queue, rows):
        points = mipmaps.sample(texture, surface.uvs, 0)[0] * 255 < SOLID_FROM
        if points.mean() >= LEAST_SHARE:
            found.append((surface, points))
    # An author who shows the same texels with their alpha elsewhere has chosen OPAQUE here on purpose.
    known = _cells_shown_with_alpha(queue, texture.image) if found else []
    return [(surface, points) for surface, points in found if np.isin(surface.cells[points], known).mean() < 0.9]


def _cells_shown_with_alpha(queue: Queue, image: Image) -> list[int]:
    uses_alpha = queue.material_mask(lambda each: each.alpha_mode != "opaque" and image in each.alpha_images[:1])
    by_material = queue.by_material(np.flatnonzero(uses_alpha))
    return [cell for rows in by_material for each in surfaces(queue, rows) for cell in np.unique(each.cells).tolist()]
