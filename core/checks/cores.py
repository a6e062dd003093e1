"""Recognises a MASK core under a blended fringe. Advice that suits either alone would undo the pair."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.fix.alpha_fixes import CORE
from okeditor.core.frame.queue import Queue


def is_core_or_fringe(queue: Queue, rows: Array) -> bool:
    """Takes rows of one material. Their partners have its texture, and its name or its objects."""
    own = queue.material(rows[0])
    other_mode = {"mask": "blend", "blend": "mask"}.get(own.alpha_mode)

    def is_partner(each: Material) -> bool:
        return each.alpha_mode == other_mode and each.texture is not None and each.texture == own.texture

    def is_named_so(each: Material) -> bool:
        core, fringe = (own, each) if own.alpha_mode == "mask" else (each, own)
        return is_partner(each) and core.name == f"{fringe.name} {CORE}".strip()

    in_same_objects = np.isin(queue.node[rows], queue.node[queue.material_mask(is_partner)]).all()
    return bool(in_same_objects or queue.material_mask(is_named_so).any())
