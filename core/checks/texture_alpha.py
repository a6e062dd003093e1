"""Advice on alpha that is lost on its way to the screen: in mipmaps, in filtering, or in an OPAQUE material."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from okeditor.core.checks.cores import is_core_or_fringe
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.diagnose import texture_pictures
from okeditor.core.diagnose.advice import MaterialCheck, MaterialFault
from okeditor.core.diagnose.alpha import AlphaReader
from okeditor.core.diagnose.fringe import fringes
from okeditor.core.diagnose.ignored_alpha import has_ignored_factor, see_through_points
from okeditor.core.diagnose.mipmap_coverage import dissolving_surfaces
from okeditor.core.diagnose.surface import surfaces
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.material_fixes import MakeBlend, MakeMask
from okeditor.core.fix.texture_fixes import BleedColor, DropMipmaps, LowerCutoff
from okeditor.core.frame.queue import Queue


def _has_alpha_texture(material: Material) -> bool:
    return material.texture is not None and material.texture.image.has_alpha


def _examine_coverage(queue: Queue, rows: Array) -> MaterialFault | None:
    material = queue.material(rows[0])
    if not (found := dissolving_surfaces(queue, rows, material.alpha_cutoff)) or is_core_or_fringe(queue, rows):
        return None
    worst = max(found, key=lambda each: (each.size, -each.kept))
    what = "it" if worst.is_whole else "a part of it"
    left = f"keeps only {worst.kept:.0%} of its coverage" if worst.kept >= 0.005 else "is gone"
    return MaterialFault(
        np.concatenate([each.surface.rows for each in found]),
        f"is a cut-out that dissolves with distance: its mipmaps average its alpha to below the cut-off of "
        f"{material.alpha_cutoff:g}. When the object is {worst.size:,} pixels across, {what} {left}.",
        "Have the engine build mipmaps that preserve coverage. In the file, make it BLEND, which needs sorting; "
        "lower the cut-off, which thickens it; or turn its mipmaps off, which makes it shimmer.",
        partial(texture_pictures.of_dissolving, material, worst),
    )


MIPMAP_COVERAGE = MaterialCheck(
    "mipmap-coverage",
    concerns=lambda material: material.alpha_mode == "mask" and _has_alpha_texture(material),
    examine=_examine_coverage,
    fixes=(LowerCutoff.offer, MakeBlend.offer, DropMipmaps.offer),
    caveat="a cut-out dissolves at a distance",
)


def _examine_fringe(queue: Queue, rows: Array) -> MaterialFault | None:
    if not (found := fringes(queue, rows)):
        return None
    worst = max(found, key=lambda each: (each.size, each.share))
    return MaterialFault(
        np.concatenate([each.surface.rows for each in found]),
        f"has a dark fringe: its texture is dark under the clear texels, and filtering mixes that into the edges. "
        f"When the object is {worst.size:,} pixels across, {worst.share:.0%} of it is darkened, "
        f"by up to {worst.darkening} of 255.",
        "Bleed the colour of the visible texels into the clear ones, which texture tools call dilation or padding.",
        partial(texture_pictures.of_fringe, queue.material(rows[0]), worst),
    )


DARK_FRINGE = MaterialCheck(
    "dark-fringe",
    concerns=lambda material: material.alpha_mode in ("mask", "blend") and _has_alpha_texture(material),
    examine=_examine_fringe,
    fixes=(BleedColor.offer,),
    caveat="a texture has a dark fringe",
)


def _examine_ignored(queue: Queue, rows: Array) -> MaterialFault | None:
    material = queue.material(rows[0])
    if has_ignored_factor(material):
        surface, ignored = next(surfaces(queue, rows), None), f"the alpha of {material.color[3]:.2g} in its base colour"
    elif found := see_through_points(queue, rows):
        surface, points = max(found, key=lambda each: each[1].mean())
        rows = np.concatenate([each.rows for each, _ in found])
        ignored = f"its texture's alpha, by which {points.mean():.0%} of the surface would be see-through"
    else:
        return None
    return MaterialFault(
        rows,
        f"is drawn solid: it is OPAQUE, and so ignores {ignored}.",
        "Make it BLEND, or MASK if it is a cut-out. If it is meant to be solid, set that alpha to 1.",
        partial(texture_pictures.of_ignored_alpha, material, surface),
    )


def _mask_for_cutouts(context: FixContext, rows: Array) -> Iterator[MakeMask]:
    queue, reader = context.queue, AlphaReader()
    is_cutout = all(reader.of(queue.mesh(row), queue.material(row)).is_cutout for row in rows.tolist())
    if is_cutout and not MakeMask.would_dissolve(queue, rows):
        yield MakeMask.for_rows(context, rows)


ALPHA_IGNORED = MaterialCheck(
    "alpha-ignored",
    concerns=lambda material: (
        material.alpha_mode == "opaque"
        and not material.transmission
        and (has_ignored_factor(material) or _has_alpha_texture(material))
    ),
    examine=_examine_ignored,
    fixes=(_mask_for_cutouts, MakeBlend.offer),
    caveat="an OPAQUE material ignores its alpha",
)
