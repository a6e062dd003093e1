"""Copies and pastes subtrees: as a GLB between programs, and as store rows, which lose nothing, within one."""

import secrets
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from okeditor.core.data.arrays import Array
from okeditor.core.edit.adding import insert
from okeditor.core.edit.transform_edits import outermost, world_matrices
from okeditor.core.errors import EditError
from okeditor.core.formats.gltf.packaging import as_glb_bytes
from okeditor.core.formats.gltf.reader import read_gltf
from okeditor.core.formats.gltf.writer import write_new_file
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.formats.save import copy_to_new_scene
from okeditor.core.store.copying import copy_trees
from okeditor.core.store.store import Store


class Clip:
    """Subtrees as they were when they were copied, with their world transforms."""

    def __init__(self, store: Store, nodes: Sequence[int] | Array) -> None:
        roots = outermost(store, nodes)
        if not len(roots):
            raise EditError("there is nothing to copy")
        self.id = secrets.token_hex(8)
        copies = copy_trees(store, roots.tolist(), store)
        self._store, self._roots = store, [copies[root] for root in roots.tolist()]
        self.size = len(copies)
        self._parent_transforms = world_matrices(store, store.data.nodes.parent[roots])

    def detached(self) -> "Clip":
        """Returns a copy whose `glb` another thread can compute while the document is edited."""
        clip = copy(self)
        clip._store = self._store.fork()
        return clip

    @cached_property
    def glb(self) -> bytes:
        scene, _ = copy_to_new_scene(self._store, self._roots, self._parent_transforms)
        return as_glb_bytes(write_new_file(scene.store, [scene], self._store.sources.file))

    def paste(self, store: Store, parent: int) -> Array:
        return insert(store, self._store, self._roots, parent, "Paste", self._parent_transforms)


def paste_glb(store: Store, data: bytes, parent: int) -> Array:
    model = read_gltf(data, LoadContext(Path("clipboard.glb").absolute(), self_contained=True))
    roots = model.scenes[model.current].root_ids
    return insert(
        store, model.store, roots, parent, "Paste", world_matrices(model.store, model.store.data.nodes.parent[roots])
    )
