"""Finds cut-outs that dissolve with distance: mipmaps average thin shapes with their holes, to below the cut-off."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.alpha import alpha_plane
from okeditor.core.diagnose.mipmaps import Mipmaps, has_mipmaps
from okeditor.core.diagnose.surface import CELLS, ENOUGH_POINTS, SCREEN_SIZES, Surface, surfaces
from okeditor.core.frame.queue import Queue

# A cut-out has dissolved when it keeps less than this share of its coverage, and has lost this many pixels.
LEAST_KEPT, LEAST_LOST_PIXELS = 0.5, 40
# A cell of an atlas is judged alone only where it spans this many pixels, and has at least this coverage.
CELL_PIXELS, CELL_COVERAGE = 4, 0.1
# Such cells count if they lose this share of the whole surface's coverage, which a hairline round a panel does not.
LEAST_PART = 0.08
# Another cut-off is worth offering if coverage then stays within this factor of what it should be.
TOLERATED_FACTOR = 1.6


class Dissolving(NamedTuple):
    """When the object is `size` pixels across, the part that dissolves keeps the share `kept` of its coverage."""

    surface: Surface
    size: int
    kept: float
    lost: Array  # A mask of the surface's points.
    is_whole: bool


def dissolving_surfaces(queue: Queue, rows: Array, cutoff: float) -> list[Dissolving]:
    """Takes rows of one material, and returns what would dissolve under an alpha test with this cut-off."""
    texture = queue.material(rows[0]).texture
    if texture is None or not has_mipmaps(texture):
        return []
    mipmaps = Mipmaps(texture.image, alpha_plane)
    found = (_dissolving(each, *_alphas(mipmaps, each, SCREEN_SIZES), cutoff) for each in surfaces(queue, rows))
    return [each for each in found if each]


def _alphas(mipmaps: Mipmaps, surface: Surface, sizes: Array) -> tuple[Array, Array]:
    """Returns the alpha of each point from close up, and at each screen size."""
    near, far = (mipmaps.sample(surface.texture, surface.uvs, lod)[0] for lod in (0, surface.lod(sizes)))
    return near * surface.tint[:, 3], far * surface.tint[:, 3]


def _dissolving(surface: Surface, near_alpha: Array, far_alpha: Array, cutoff: float) -> Dissolving | None:
    """Returns the largest size at which all of the surface dissolves, or else a part of it."""
    near, at_sizes = near_alpha >= cutoff, far_alpha >= cutoff
    for is_whole in (True, False):
        for size, far in zip(SCREEN_SIZES.tolist(), at_sizes, strict=True):
            part = np.ones_like(near) if is_whole else _in_dissolved_cells(surface, size, near, far)
            before, after = int(near[part].sum()), int(far[part].sum())
            enough = max(ENOUGH_POINTS, LEAST_LOST_PIXELS / (surface.point_area * size**2), near.sum() * LEAST_PART)
            if after < before * LEAST_KEPT and before - after >= enough:
                return Dissolving(surface, size, after / before, part & near & ~far, is_whole)
    return None


def _in_dissolved_cells(surface: Surface, size: int, near: Array, far: Array) -> Array:
    """Marks the points in cells that lose nearly all they had, such as a fence in an atlas of walls.

    Any outline shifts by a pixel under filtering, which would empty a cell that is hardly larger than that.
    """
    cells = surface.cells
    is_resolved = np.sqrt(np.prod(surface.texture.image.size)) / CELLS >= CELL_PIXELS * 2 ** surface.lod(size)
    total, before, after = (np.bincount(cells, each & is_resolved) for each in (is_resolved, near, far))
    dissolved = (before >= np.maximum(total * CELL_COVERAGE, ENOUGH_POINTS / 2)) & (after < before * LEAST_KEPT / 2)
    marked: Array = dissolved[cells] & is_resolved
    return marked


def steadier_cutoff(queue: Queue, rows: Array) -> float | None:
    """Takes rows of one material, and returns the lower cut-off that best keeps their close-up coverage at any size.

    There may be none: where a fence has blurred to one even alpha, it is either gone or a solid sheet.
    """
    material = queue.material(rows[0])
    if material.texture is None:
        return None
    mipmaps, cutoff = Mipmaps(material.texture.image, alpha_plane), material.alpha_cutoff
    candidates = np.arange(0.05, min(cutoff, 1) - 0.01, 0.025).round(3)
    worst = np.ones(len(candidates))
    for surface in surfaces(queue, rows):
        # With one size more, a cut-off that only puts the fault a little further off does not pass.
        near, far = _alphas(mipmaps, surface, np.append(SCREEN_SIZES, SCREEN_SIZES[-1] // 2))
        covered = (np.vstack([near, far]) >= candidates[:, None, None]).sum(2)
        ratio = (covered + 1) / ((near >= cutoff).sum() + 1)
        worst = np.maximum(worst, np.maximum(ratio, 1 / ratio).max(1))
    steady = (float(candidates[at]) for at in np.argsort(worst, kind="stable") if worst[at] <= TOLERATED_FACTOR)
    return next((each for each in steady if not dissolving_surfaces(queue, rows, each)), None)
