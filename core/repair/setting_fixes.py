"""Fixes that work out an engine's settings. They are kept in the file's extras, and act through `fix --code`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.mesh import Mesh
from okeditor.core.edit.mesh_splitting import one_sided_materials, replace_ranges
from okeditor.core.edit.presorting import MAX_TRIANGLES, Spare, object_order, presorted
from okeditor.core.edit.transform_edits import add_geometry_child
from okeditor.core.errors import EditError
from okeditor.core.fix.by_material import ByMaterial, Range
from okeditor.core.fix.presort_fixes import Layering, surface_of
from okeditor.core.repair.poses import a_few, world_poses
from okeditor.core.scene.engine_settings import checked_engine, set_on_materials, set_on_objects
from okeditor.core.store.store import Store


@dataclass(frozen=True)
class SetOrder(Layering):
    """Gives objects the explicit order that suits most directions, such as a renderOrder.

    With `in_layers` it first presorts them, and moves what must come earlier or later, such as the back of a shell, to
    objects of its own. Nothing is merged, so the objects may move.
    """

    engine: str = ""
    in_layers: bool = False

    kind, saved_in_file = "set-order", False

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        if sum(each.triangles for each in ranges) > MAX_TRIANGLES:
            raise EditError(f"it has over {MAX_TRIANGLES:,} triangles to sort")
        worlds = a_few(world_poses(store))[:, [each.node for each in ranges]]
        worlds = worlds[:1] if (worlds == worlds[0]).all() else worlds
        surfaces, *others = (list(map(surface_of, ranges, pose)) for pose in worlds)
        key = worlds.round(9).tobytes(), *(each.key for each in ranges)
        if self.in_layers:
            draws, cut_share = self.spendable(ranges, needs_bounds=False)
            spare = Spare(draws, int(cut_share * sum(each.triangles for each in ranges)))
            nodes = _place(
                store,
                ranges,
                self.remembered((key, spare), partial(presorted, surfaces, (), spare, 1, checkpoint, others)),
            )
        else:
            listed, owner = np.unique([each.node for each in ranges], return_inverse=True)
            nodes = listed[
                self.remembered((key, owner.tobytes()), partial(object_order, surfaces, owner, checkpoint))
            ].tolist()
        for rank, node in enumerate(nodes):
            setting = checked_engine(self.engine).order_values(rank, len(nodes))
            if setting is None or setting[0] != "object":
                raise EditError(f"{checked_engine(self.engine).title} cannot put {len(nodes):,} objects in an order")
            set_on_objects(store, [node], self.engine, setting[1])


def _place(store: Store, ranges: Sequence[Range], layers: list[tuple[int, Mesh]]) -> list[int]:
    """Returns the node of each layer. A node keeps its last layer, and the others go to children."""
    data, material = store.data, one_sided_materials(store, [each.primitive for each in ranges])
    last = {ranges[at].node: number for number, (at, _) in enumerate(layers)}
    kept: dict[int, list[tuple[Mesh, int]]] = {each.primitive: [] for each in ranges}
    nodes = []
    for number, (at, mesh) in enumerate(layers):
        own = ranges[at]
        if last[own.node] == number:
            kept[own.primitive] = [(mesh, material[own.material_id])]
            nodes.append(own.node)
        else:
            name = f"{data.names[own.node]} layer {number + 1}".strip()
            nodes.append(add_geometry_child(store, own.node, name, [data.mesh_id(mesh)], [material[own.material_id]]))
    replace_ranges(store, kept)
    return nodes


@dataclass(frozen=True)
class SetOnMaterials(ByMaterial):
    """Turns on an engine's depth pre-pass, or the polygon offset that brings a decal forward."""

    engine: str = ""
    setting: Literal["pre_pass", "in_front"] = "pre_pass"

    kind, saved_in_file, changes_look = "set-on-materials", False, True

    def suits(self, store: Store, candidate: Range) -> bool:
        return self.setting == "in_front" or candidate.material.blends

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        values = getattr(checked_engine(self.engine), self.setting)
        set_on_materials(store, np.array([each.primitive for each in ranges]), self.engine, values)
