"""A check and its fix, as another package would add them: a studio whose decals are meant to be overlays."""

from dataclasses import dataclass

import numpy as np

from okeditor import Fix, PairCheck, Wording
from okeditor.core.edit import materials


@dataclass(frozen=True)
class MakeOverlay(Fix):
    kind = "make-overlay"

    @classmethod
    def offer(cls, context, rows):
        yield cls(f"Make {context.named(rows[:1])} an overlay", context.targets(rows[:1]))

    def run(self, store):
        for node, number in self.ranges:
            materials.change(store, np.array([store.data.primitives_of(node)[number]]), overlay=True)


def is_decal_in_front(pairs):
    queue = pairs.frame.queue
    return queue.material_mask(lambda material: material.name.startswith("decal"))[pairs.frame.rows[pairs.first]]


CHECK = PairCheck(
    "buried-decal",
    detect=is_decal_in_front,
    describe=lambda finding: Wording(finding.inversion, f"Make the decal {finding.names[0]} an overlay."),
    fixes=(MakeOverlay.offer,),
)
