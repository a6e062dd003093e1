"""The base of the fixes that find their ranges by the name of a material, and so survive a change of the geometry."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.edit.remeshing import can_split, unposed
from okeditor.core.errors import EditError
from okeditor.core.fix.constraints import Constraints
from okeditor.core.fix.fix import Fix
from okeditor.core.store.store import Store

T = TypeVar("T")


@dataclass(eq=False)
class _Result:
    value: Any


_RESULTS = WeakValueDictionary[Hashable, _Result]()


class Range(NamedTuple):
    node: int
    primitive: int
    mesh: Mesh
    material_id: int
    material: Material
    keeps_tangents: bool = False

    @property
    def triangles(self) -> int:
        return len(self.mesh.indices) // 3

    @property
    def key(self) -> Hashable:
        """It is equal in every fork of a store that has the same range."""
        return unposed(self.mesh), self.material, self.keeps_tangents


def ranges_of(store: Store, node: int) -> list[Range]:
    data = store.data
    materials = ((each, int(data.primitives.material[each])) for each in data.primitives_of(node))
    return [Range(node, each, store.mesh_at_rest(each), at, data.materials[at]) for each, at in materials]


@dataclass(frozen=True)
class ByMaterial(Fix):
    """It acts on those see-through ranges of its targets that have one of `materials`.

    With `every_user`, the targets were all the objects with those materials, so a recipe takes in any new ones too.
    `keeps_tangents` says how the engine lights a back face, which a turned face must match: see PipelineState.
    """

    materials: tuple[str, ...]
    every_user: bool = False
    keeps_tangents: bool = field(default=False, kw_only=True)

    edits_ranges = False

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        raise NotImplementedError

    def suits(self, store: Store, candidate: Range) -> bool:
        """MToon's outline is the mesh's back faces drawn again, so it would show on turned or copied faces."""
        material = candidate.material
        return material.blends and can_split(candidate.mesh) and not (material.mtoon and material.mtoon.outline)

    def _run_to_end(self, store: Store, checkpoint: Checkpoint) -> None:
        hooked, stepped = Constraints(store).hooked, store.playback.stepped_materials
        ranges = [
            each._replace(keeps_tangents=self.keeps_tangents)
            for node in self.nodes
            for each in ranges_of(store, node)
            if each.material.name in self.materials and node not in hooked and each.material_id not in stepped
            if self.suits(store, each)
        ]
        if not ranges:
            raise EditError("none of its objects has such a see-through material now")
        self.edit(store, ranges, checkpoint)

    @cached_property
    def _held(self) -> list[_Result]:
        return []

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """Keeps a result for as long as any fix that has used it. `key` must cover all that the work depends on.

        A fix runs in its trials and again when it is applied, and objects that share a mesh must go on sharing it.
        """
        if (result := _RESULTS.get((self.kind, key))) is None:
            result = _RESULTS[self.kind, key] = _Result(work())
        self._held.append(result)
        value: T = result.value
        return value
