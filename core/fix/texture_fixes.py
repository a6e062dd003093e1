"""Fixes for a base colour texture whose alpha suffers from filtering."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material, Texture
from okeditor.core.diagnose.mipmap_coverage import steadier_cutoff
from okeditor.core.edit.bleeding import with_bled_color
from okeditor.core.errors import EditError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.material_fixes import MaterialFix


def _texture_of(material: Material) -> Texture:
    """A fix from a file may meet another export of its model."""
    if material.texture is None or material.texture.image.problem:
        raise EditError(f"the material {material.name!r} has no base colour texture that can be read")
    return material.texture


class BleedColor(MaterialFix):
    kind, title_format, changes_look = "bleed-color", "Bleed colour into the clear texels of {}", True

    @staticmethod
    def suitable(context: FixContext, rows: Array) -> Array:
        """It harms no other user of the material, and taking them all spares the file a second image."""
        material = context.queue.primitives.material[context.queue.primitive]
        return context.in_file(np.flatnonzero(np.isin(material, material[rows])))

    def values_for(self, material: Material) -> dict[str, Any]:
        return {"texture": with_bled_color(_texture_of(material))}


class DropMipmaps(MaterialFix):
    kind, title_format, changes_look = "no-mipmaps", "Turn mipmaps off for {}", True

    def values_for(self, material: Material) -> dict[str, Any]:
        texture = _texture_of(material)
        return {"texture": replace(texture, min_filter=texture.min_filter.partition("_")[0])}


@dataclass(frozen=True)
class LowerCutoff(MaterialFix):
    cutoff: float = 0.5

    kind, changes_look = "cutoff", True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.cutoff <= 1:
            raise EditError("a cut-off must lie between 0 and 1")

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        """Takes rows of one material."""
        if cutoff := steadier_cutoff(context.queue, rows):
            title = f"Lower the cut-off of {context.named(rows)} to {cutoff:g}"
            yield cls(title, context.targets(rows), context.queue.primitives.variant, cutoff)

    def values_for(self, material: Material) -> dict[str, Any]:
        return {"alpha_cutoff": self.cutoff}
