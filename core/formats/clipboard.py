"""Copied subtrees. Between programs they travel as a GLB; within a document, as rows that lose nothing."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.store import Store
from okeditor.core.edit.adding import insert
from okeditor.core.edit.placing import outermost
from okeditor.core.errors import EditError
from okeditor.core.formats.gltf.packaging import package
from okeditor.core.formats.gltf.reader import read_gltf
from okeditor.core.formats.gltf.writer import write_anew
from okeditor.core.formats.reading import Reading
from okeditor.core.formats.save import scene_of


class Clip:
    """Subtrees as they were when copied, in their places in the world."""

    def __init__(self, store: Store, nodes: Sequence[int] | Array) -> None:
        roots = outermost(store, nodes).tolist()
        if not roots:
            raise EditError("there is nothing to copy")
        self.id = secrets.token_hex(8)
        self._home, self._scene = store, scene_of(store, roots)
        self._materials = {store.materials[each]: each for each in _materials_under(store, roots)}

    @cached_property
    def glb(self) -> bytes:
        return package(write_anew(self._scene.store, [self._scene], self._home.source), True, "", None)

    def paste(self, store: Store, parent: int) -> Array:
        with store.edit("Paste"):
            pasted = insert(store, self._scene.store, self._scene.root_ids, parent, "Paste", keep_world=True)
            if store is self._home:  # There, a copy shares its original's materials, even if they have changed since.
                slots = store.snapshot().slots_of(store.snapshot().topology.subtrees(pasted))
                own = store.slots.material[slots].tolist()
                store.put_materials(
                    slots, np.array([self._materials.get(store.materials[at], at) for at in own], np.int32)
                )
        return pasted


def _materials_under(store: Store, roots: list[int]) -> list[int]:
    snapshot = store.snapshot()
    used: list[int] = np.unique(
        store.slots.material[snapshot.slots_of(snapshot.topology.subtrees(np.array(roots)))]
    ).tolist()
    return used


def paste_glb(store: Store, data: bytes, parent: int) -> Array:
    model = read_gltf(data, Reading(Path("clipboard.glb").absolute(), lambda share, doing: None, closed=True))
    return insert(store, model.store, model.scenes[model.current].root_ids, parent, "Paste", keep_world=True)
