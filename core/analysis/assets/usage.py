"""Which objects draw which meshes with which materials."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypedDict

import numpy as np

from okeditor.core.data.arrays import Array, copy_with_attributes, grouped, run_starts
from okeditor.core.document.document import Document


class Users(TypedDict):
    """The fields of an asset that follow from the primitive instances that use it."""

    users: int
    triangles_drawn: int
    nodes: Array
    primitive_ids: Array


class Usage:
    """`nodes` are the objects of all scenes, and `ids` their primitive instances, node by node.

    `triangles` has a value for each of `ids`. A *place* is an index into those two. Later edits change
    nothing that the inventory reads here, so a worker can use it.
    """

    def __init__(self, document: Document) -> None:
        store = document.store
        with store.playback.authored():
            self.file, self.data, self.snapshot = store.sources.file, copy_with_attributes(store.data), store.snapshot()
            roots = list(dict.fromkeys(root for scene in document.scenes for root in scene.root_ids))
        self.nodes = self.snapshot.tree.subtrees(np.array(roots, np.int64))
        self.ids = self.snapshot.primitives_of(self.nodes)
        self.triangles = self.snapshot.primitives.triangle_counts(self.ids)

    @cached_property
    def by_material(self) -> dict[int, Array]:
        """The places that have each material id under any variant, in ascending order."""
        count, variants = len(self.ids), (None, *self.data.variants)
        # Each pair of a material and a place is packed into one number, so that sorting groups them.
        packed = [
            self.data.materials_under(each, self.ids).astype(np.int64) * count + np.arange(count) for each in variants
        ]
        materials, places = np.divmod(np.unique(np.concatenate(packed)), max(count, 1))
        return dict(zip(materials[run_starts(materials)].tolist(), grouped(places, materials), strict=True))

    def places_of(self, materials: Iterable[int]) -> Array:
        parts = [self.by_material[each] for each in materials if each in self.by_material]
        return parts[0] if len(parts) == 1 else np.unique(np.concatenate([np.empty(0, np.int64), *parts]))

    def users(self, places: Array) -> Users:
        """Takes places in ascending order."""
        ids = self.ids[places]
        nodes = self.snapshot.primitives.node[ids]
        nodes = nodes[run_starts(nodes)]
        return Users(
            users=len(nodes), triangles_drawn=int(self.triangles[places].sum()), nodes=nodes, primitive_ids=ids
        )
