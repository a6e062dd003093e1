"""Fixes that change a material. Objects that share it and are not targets keep the original."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.diagnose.advice import alpha_can_change
from okeditor.core.diagnose.mipmap_coverage import dissolving_surfaces
from okeditor.core.edit import materials
from okeditor.core.errors import EditError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.frame.queue import Queue
from okeditor.core.store.store import Store


@dataclass(frozen=True)
class MaterialFix(Fix):
    """Sets `values` in the material that each target has under a variant."""

    variant: str | None = None

    values: ClassVar[dict[str, Any]]
    title_format: ClassVar[str]

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        if len(rows := cls.suitable(context, rows)):
            yield cls.for_rows(context, rows)

    @classmethod
    def for_rows(cls, context: FixContext, rows: Array) -> Self:
        title = cls.title_format.format(context.named(rows))
        return cls(title, context.targets(rows), context.queue.primitives.variant)

    @staticmethod
    def suitable(context: FixContext, rows: Array) -> Array:
        """Returns those of the rows that the fix can be offered for."""
        return rows

    def values_for(self, material: Material) -> dict[str, Any]:
        """A fix whose values depend on the material, or on its own fields, overrides this."""
        return self.values

    @property
    def in_blender(self) -> str:
        return {
            "opaque": "set the material's Alpha to 1, with nothing linked to it",
            "mask": "lead the material's Alpha through a Math node that is set to Round",
            "blend": "link the texture's alpha straight to the material's Alpha",
        }.get(getattr(self, "values", {}).get("alpha_mode", ""), "")

    def run(self, store: Store) -> Iterator[None]:
        if self.variant is not None and self.variant not in store.data.variants:
            raise EditError(f"the fix is for the variant {self.variant!r}, which this document lacks")
        primitives = np.array([store.data.primitives_of(node)[number] for node, number in self.ranges], np.int64)
        shown = store.data.materials_under(self.variant, primitives)
        for material in np.unique(shown).tolist():
            values = self.values_for(store.data.materials[material])
            materials.change_for(store, primitives[shown == material], material, self.kind, **values)
            yield


class MakeOpaque(MaterialFix):
    kind, title_format = "opaque", "Make {} OPAQUE"
    values: ClassVar = {"alpha_mode": "opaque"}


class MakeBlend(MaterialFix):
    kind, title_format, changes_look = "blend", "Make {} BLEND", True
    values: ClassVar = {"alpha_mode": "blend"}


class RoundUpToOpaque(MakeOpaque):
    kind, changes_look = "solid", True


class MakeMask(MaterialFix):
    kind, title_format, changes_look = "mask", "Make {} MASK", True
    values: ClassVar = {"alpha_mode": "mask", "alpha_cutoff": 0.5}

    @staticmethod
    def suitable(context: FixContext, rows: Array) -> Array:
        queue = context.queue
        blends = rows[queue.material_mask(lambda each: each.alpha_mode == "blend" and not each.transmission)[rows]]
        steady = np.array([row for row in blends.tolist() if not alpha_can_change(queue, row)], np.int64)
        lost = [own for own in queue.by_material(steady) if MakeMask.would_dissolve(queue, own)] if len(steady) else []
        kept: Array = steady[~np.isin(steady, np.concatenate([steady[:0], *lost]))]
        return kept

    @classmethod
    def would_dissolve(cls, queue: Queue, rows: Array) -> bool:
        """Whether these rows of one material would then vanish in their mipmaps, as a wire fence does."""
        return bool(dissolving_surfaces(queue, rows, cls.values["alpha_cutoff"]))


class TurnOffDepthWrite(MaterialFix):
    kind, title_format, needs_follow_up = "no-depth-write", "Turn depth write off for {}", True
    values: ClassVar = {"depth_write": False}

    @staticmethod
    def suitable(context: FixContext, rows: Array) -> Array:
        kept: Array = rows[~context.is_stepped(rows)]
        return kept
