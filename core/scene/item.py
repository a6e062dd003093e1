"""OkItem: an object with geometry."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import Value, read_settings
from okeditor.core.data.kinds import Kind
from okeditor.core.data.material import DEFAULT_MATERIAL, Material, RenderPass
from okeditor.core.data.mesh import Mesh
from okeditor.core.edit import materials
from okeditor.core.edit.hierarchy import refuse_deleted
from okeditor.core.edit.transform_edits import set_node_ranges
from okeditor.core.scene.engine_settings import by_name, set_on_materials, set_on_objects
from okeditor.core.scene.object import OkObject
from okeditor.core.traversal.hooks import DrawQueue


class Range(NamedTuple):
    mesh: Mesh
    material: Material


class OkItem(OkObject, kind=Kind.ITEM):
    """An object with ranges, each a mesh with one material. Give it a Mesh, or the positions and indices for one."""

    def __init__(
        self,
        name: str = "",
        positions: Mesh | ArrayLike | None = None,
        indices: ArrayLike | None = None,
        material: Material = DEFAULT_MATERIAL,
    ) -> None:
        super().__init__(name)
        if positions is not None:
            self.add_range(positions, indices, material)

    @property
    def ranges(self) -> tuple[Range, ...]:
        store, data = self._store, self._store.data
        return tuple(
            Range(store.mesh_at_rest(primitive), data.materials[data.primitives.material[primitive]])
            for primitive in data.primitives_of(self._id)
        )

    def add_range(
        self, positions: Mesh | ArrayLike, indices: ArrayLike | None = None, material: Material = DEFAULT_MATERIAL
    ) -> None:
        if not isinstance(material, Material):
            raise TypeError(f"material must be a Material, not {type(material).__name__}")
        data = self._store.data
        mesh = positions if isinstance(positions, Mesh) else Mesh(positions, indices)
        primitives = self._primitives(None)
        meshes = np.append(data.primitives.mesh[primitives], [data.mesh_id(mesh)])
        used = np.append(data.primitives.material[primitives], [data.material_id(material)])
        set_node_ranges(self._store, self._id, meshes, used)

    def set_material(self, material: Material, index: int | None = None) -> None:
        """Gives one range, or all, another material."""
        materials.assign(self._store, self._primitives(index), material)

    def edit_material(self, index: int | None = None, **values: Any) -> None:
        """Sets fields of the material of one range, or of all, for every object that shares it."""
        materials.change(self._store, self._primitives(index), **values)

    def make_material_unique(self, index: int | None = None) -> None:
        materials.make_unique(self._store, self._primitives(index))

    def engine_settings(self, engine: str) -> dict[str, Value]:
        """Returns the settings that this engine applies to the item, such as {"renderOrder": 2}."""
        return by_name(read_settings(self._store.data.extras.get(self._id)), engine, "object")

    def set_engine_settings(self, engine: str, /, **values: Value | None) -> None:
        """Sets them for its own ranges, and not for its children. None leaves one to the engine's loader again."""
        set_on_objects(self._store, [self._id], engine, values)

    def material_settings(self, engine: str, index: int = 0) -> dict[str, Value]:
        """Returns the settings that this engine applies to the material that a range shows."""
        store = self._store
        [shown] = store.playback.shown_materials(np.array([store.data.primitives_of(self._id)[index]]))
        return by_name(store.data.materials[shown].engine_settings, engine, "material")

    def set_material_settings(self, engine: str, /, index: int | None = None, **values: Value | None) -> None:
        """Sets them on the material of one range, or of all, for every object that shares it."""
        set_on_materials(self._store, self._primitives(index), engine, values)

    def _primitives(self, index: int | None) -> Array:
        """Prepares an edit, and returns the ids of the primitive instances of one range, or with None of all."""
        refuse_deleted(self._store, self._id)
        primitives = self._store.data.primitives_of(self._id)
        return np.array(primitives if index is None else [primitives[index]], np.int64)

    def is_blended(self) -> bool:
        return RenderPass.BLENDED in self._range_passes()

    def draws_in_pass(self, blended: bool) -> bool:
        return self._is_mixed() or super().draws_in_pass(blended)

    def draw_self(self, queue: DrawQueue) -> None:
        """Submits the ranges. An item with both opaque and blended ranges submits only those of the present pass."""
        present_pass = RenderPass.BLENDED if self.in_blended_pass() else RenderPass.OPAQUE
        mixed = self._is_mixed()
        for index, own in enumerate(self._range_passes()):
            if own == present_pass or (not mixed and own != RenderPass.OVERLAY):
                queue.submit_range(index)

    def _range_passes(self) -> list[RenderPass]:
        return [each.material.render_pass for each in self.ranges]

    def _is_mixed(self) -> bool:
        return {RenderPass.OPAQUE, RenderPass.BLENDED} <= set(self._range_passes())
