"""Advice on MTL materials whose `d` and `Tr` mean different alphas."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material, MtlConflict
from okeditor.core.data.text import printable
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Wording
from okeditor.core.frame.frame import Frame


def open_conflict(material: Material) -> MtlConflict | None:
    """Giving the material another alpha settles the conflict that it was read with."""
    conflict = material.mtl_conflict
    return conflict if conflict and conflict.d == material.color[3] else None


def _rows_by_conflict(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
    """An exporter makes the same mistake in every material, so those with the same numbers share one piece."""
    primitives, ids = frame.queue.primitives, dict[MtlConflict, list[int]]()
    for at, material in enumerate(primitives.materials):
        if conflict := open_conflict(material):
            ids.setdefault(conflict, []).append(at)
    for alike in ids.values():
        if len(rows := np.flatnonzero(np.isin(primitives.material[frame.queue.primitive], alike))):
            yield rows


def _describe(frame: Frame, rows: Array) -> Wording:
    queue = frame.queue
    material, others = queue.material(rows[0]), len(np.unique(queue.primitives.material[queue.primitive[rows]])) - 1
    conflict = material.mtl_conflict
    assert conflict
    d, tr, alpha = conflict.d, conflict.tr, conflict.alpha_in_threejs
    return Wording(
        f"In the MTL material '{printable(material.name)}'{f' and {others:,} more' if others else ''}, "
        f"d {d:g} and Tr {tr:g} disagree: they mean alphas of {d:g} and {1 - tr:g}. "
        f"Babylon.js takes {d:g}, and three.js takes {alpha:g}{'' if alpha else ' and draws nothing'}.",
        "Delete the wrong one from the MTL file: d 1 and Tr 0 both mean opaque.",
    )


MTL_CONFLICT = FrameCheck("d-tr-conflict", _rows_by_conflict, _describe, caveat="d and Tr disagree")
