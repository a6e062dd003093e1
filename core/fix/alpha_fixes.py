"""Fixes that take faces out of the blended pass, or glass out of the transmission pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, grouped
from okeditor.core.data.material import Material
from okeditor.core.edit import materials
from okeditor.core.edit.alpha_splitting import Method, Role, split_by_alpha
from okeditor.core.edit.mesh_splitting import replace_ranges
from okeditor.core.errors import EditError
from okeditor.core.fix.by_material import ByMaterial, Range
from okeditor.core.fix.context import FixContext
from okeditor.core.store.store import Store

# The first three are those of glass.glsl. Highlights and edges cover about the share MIRRORED of clear glass.
LEAST_HAZE, ROUGH_HAZE, LEAST_CLEAR, MIRRORED, GAMMA = 0.05, 0.45, 0.33, 0.08, 2.2
CORE = "core"  # What a copy of a material has after its name.
_SUFFIXES = {"opaque": "solid", "mask": "cut-out"}


def _by_material(ranges: Sequence[Range]) -> list[list[Range]]:
    groups = grouped(np.arange(len(ranges)), np.array([each.material_id for each in ranges]))
    return [[ranges[at] for at in group] for group in groups]


@dataclass(frozen=True)
class SplitByAlpha(ByMaterial):
    """Gives the faces that need no blending a material that is OPAQUE or MASK. See `split_by_alpha`."""

    method: Method = "solid"
    level: float = 1.0

    kind, changes_look = "split-by-alpha", True

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        names = tuple(dict.fromkeys(context.queue.material(row).name for row in rows.tolist()))
        targets = tuple(map(context.target, context.queue.nodes_of(rows)))
        yield cls(f"Make the solid faces of {context.named(rows)} OPAQUE", targets, names)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.level <= 1:
            raise EditError("the alpha that counts as solid must lie between 0 and 1")

    @property
    def in_blender(self) -> str:
        return {
            "solid": "select the solid faces, and give them a copy of the material with nothing linked to Alpha",
            "core": "",
        }.get(self.method, f"give the cut-out faces a material whose Alpha goes through Greater Than {self.level:g}")

    @property
    def keeps_look(self) -> bool:
        return (self.method, self.level) == ("solid", 1)

    def suits(self, store: Store, candidate: Range) -> bool:
        material, origin = candidate.material, candidate.mesh.origin
        is_plain = material.alpha_mode == "blend" and not material.transmission and not material.overlay
        can_change = material.alpha_is_animated or bool(origin and origin.morphs_color)
        is_repainted = store.data.is_repainted(candidate.mesh)
        return super().suits(store, candidate) and is_plain and not can_change and not is_repainted

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        replacements = {}
        for users in _by_material(ranges):
            old, splits = users[0].material, []
            for each in users:
                checkpoint()
                splits.append(
                    self.remembered(
                        (each.key, self.method, self.level),
                        partial(split_by_alpha, each.mesh, old, self.method, self.level, self.keeps_tangents),
                    )
                )
            # The material itself goes on to the first of these that is used, and the others get copies.
            wanted: list[list[tuple[Role, bool]]] = [
                [(role, self.method == "core" and role == "blend" and len(split) == 2) for role in split]
                for split in splits
            ]
            uses = sorted({use for each in wanted for use in each}, key=lambda use: (use[0] != "blend", use))
            if uses == [("blend", False)]:
                continue
            ids = {}
            for use in uses:
                new = self._material_for(old, *use)
                if use == uses[0] and materials.are_only_users(
                    store, [each.primitive for each in users], users[0].material_id
                ):
                    store.put_entry("materials", users[0].material_id, new)
                    ids[use] = users[0].material_id
                elif new == old:
                    ids[use] = users[0].material_id
                else:
                    suffix = CORE if (self.method, use[0]) == ("core", "mask") else _SUFFIXES.get(use[0], "")
                    ids[use] = store.data.material_id(replace(new, name=f"{old.name} {suffix}".strip()))
            for each, split, own in zip(users, splits, wanted, strict=True):
                replacements[each.primitive] = [(split[use[0]], ids[use]) for use in own]
        if not replacements:
            raise EditError("all of its faces need blending")
        replace_ranges(store, replacements)

    def _material_for(self, old: Material, role: Role, is_fringe: bool) -> Material:
        if role == "mask":
            return replace(old, alpha_mode=role, alpha_cutoff=self.level, depth_write=False)
        if role == "opaque":
            return replace(old, alpha_mode=role, depth_write=False)
        return replace(old, double_sided=False) if is_fringe else old


class BlendGlass(ByMaterial):
    """Gives glass an alpha in place of its transmission. It no longer refracts, and shows all that is behind it."""

    kind, changes_look = "blend-glass", True

    @property
    def in_blender(self) -> str:
        return "set the material's Transmission Weight to 0, and lower its Alpha"

    def suits(self, store: Store, candidate: Range) -> bool:
        material = candidate.material
        return material.transmission > 0 and not material.transmission_texture and not material.alpha_is_animated

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        for users in _by_material(ranges):
            old = users[0].material
            primitives = np.array([each.primitive for each in users])
            values = {"transmission": 0.0, "alpha_mode": "blend", "color": _as_blended(old)}
            materials.change_for(store, primitives, users[0].material_id, "", **values)


def _as_blended(glass: Material) -> tuple[float, ...]:
    """Returns the colour and the alpha that blend most like the layer which `glass.glsl` makes of this material."""
    tint, through = np.clip(glass.color[:3], 0, 1) ** (1 / GAMMA), glass.transmission * (1 - min(glass.metallic, 1))
    haze, keeps = LEAST_HAZE + ROUGH_HAZE * glass.roughness, max(tint.min(), LEAST_CLEAR * tint.max())
    alpha = 1 - through * keeps * (1 - haze) * (1 - MIRRORED)
    color = (
        (1 - through) * tint + through * (haze * tint + (1 - haze) * (tint - keeps).clip(0)) + through * MIRRORED
    ) / alpha
    coverage = glass.color[3] if glass.alpha_mode == "blend" else 1
    return tuple(np.append(color.clip(0, 1) ** GAMMA, alpha * coverage).clip(0, 1).round(3).tolist())
