"""Matches the text of a search box against nodes or draws."""

from dataclasses import dataclass

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import LISTS
from okeditor.core.data.material import PASSES
from okeditor.core.traversal.scene_queue import SceneQueue

FIELDS = ("kind", "pass", "material")


@dataclass(frozen=True)
class Search:
    """Every word must be in the name. A word such as material:glass, pass:blended or kind:camera tests that instead."""

    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.text.split())

    def terms(self) -> list[tuple[str, str]]:
        split = ((word, *word.partition(":")) for word in self.text.casefold().split())
        return [(field, value) if colon and field in FIELDS else ("name", word) for word, field, colon, value in split]

    def nodes(self, queue: SceneQueue) -> Array:
        """Returns a mask of the matches, by node id."""
        snapshot = queue.snapshot
        mask = np.ones(len(snapshot.kind), bool)
        for field, value in self.terms():
            if field == "pass":
                mask &= queue.pass_bits & sum(1 << at for at, name in enumerate(PASSES) if name.startswith(value)) > 0
            elif field == "material":
                primitives = snapshot.primitives_of(np.flatnonzero(mask))
                using = snapshot.primitives.node[
                    primitives[_materials(queue, value)[snapshot.primitives.material[primitives]]]
                ]
                mask &= np.bincount(using, minlength=len(mask)) > 0
            else:
                mask &= _own(queue, field, value)
        return mask

    def rows(self, queue: SceneQueue, rows: Array) -> Array:
        """Returns a mask of these rows. The pass and the material are the row's own, and a name may be its root's."""
        mask = np.ones(len(rows), bool)
        for field, value in self.terms():
            if field == "pass":
                mask &= np.array([name.startswith(value) for name in PASSES])[queue.render_pass[rows]]
            elif field == "material":
                mask &= _materials(queue, value)[queue.primitives.material[queue.primitive[rows]]]
            else:
                own = _own(queue, field, value)
                mask &= own[queue.node[rows]] | (own[queue.traversal.roots[queue.root[rows]]] & (field == "name"))
        return mask


def _materials(queue: SceneQueue, value: str) -> Array:
    return np.array([value in material.name.casefold() for material in queue.primitives.materials], bool)


def _own(queue: SceneQueue, field: str, value: str) -> Array:
    if field == "kind":
        kinds = np.zeros(len(queue.snapshot.kind), bool)
        for name in LISTS:
            if name.startswith(value):
                kinds[queue.snapshot.listed(name)] = True
        return kinds
    return np.frombuffer(bytes([value in name for name in queue.snapshot.names.folded]), bool)
