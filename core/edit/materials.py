"""Changing materials: for everything that shares one, or for some ranges alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import MAPS, Material
from okeditor.core.data.store import Store
from okeditor.core.data.tables import FREE
from okeditor.core.errors import EditError

UNIT_FACTORS = ("metallic", "roughness", "transmission", "occlusion_strength")


def slots_using(store: Store, material: int, in_any_variant: bool = False) -> Array:
    """The ranges with this material, of every object that has not been deleted."""
    variants, every = [None, *store.variants] if in_any_variant else [store.variant], np.arange(store.slots.count)
    slots = np.flatnonzero(np.any([store.materials_under(each, every) == material for each in variants], axis=0))
    node, nodes = store.slots.node[slots], store.nodes
    own = slots - nodes.first_slot[node]
    attached = nodes.parent[node] != FREE
    current: Array = slots[(own >= 0) & (own < nodes.slot_count[node]) & attached & ~nodes.deleted[node]]
    return current


def users(store: Store, material: int) -> Array:
    nodes: Array = store.slots.node[slots_using(store, material)]
    return nodes[run_starts(nodes)]


def _refuse_without_uvs(store: Store, slots: Array, old: Material | None, new: Material) -> None:
    sets = {texture.uv_set for name in MAPS if (texture := getattr(new, name)) and texture != getattr(old, name, None)}
    for slot in slots.tolist() if sets else ():
        mesh = store.meshes[store.slots.mesh[slot]]
        if any(mesh.uv_set(uv_set) is None for uv_set in sets):
            raise EditError(f"{store.path(int(store.slots.node[slot]))} has no UVs, so it cannot show a texture")


def change(store: Store, slots: Array, **values: Any) -> None:
    """Sets fields of the materials of these ranges, for everything that shares them."""
    change_materials(store, np.unique(store.shown_materials(slots)).tolist(), **values)


def change_materials(store: Store, ids: list[int], **values: Any) -> None:
    with store.edit(f"Set {', '.join(values).replace('_', ' ')}"):
        for index in ids:
            old = store.materials[index]
            new = replace(old, **values)
            numbers = {"color": new.color, **{name: [getattr(new, name)] for name in UNIT_FACTORS}}
            for name in numbers.keys() & values.keys():
                if not all(0 <= value <= 1 for value in numbers[name]):
                    raise EditError(f"{name} must lie between 0 and 1")
            if min(new.alpha_cutoff, *new.emissive) < 0:
                raise EditError("alpha_cutoff and emissive must not be negative")
            if new != old:
                if values.keys() & set(MAPS):
                    _refuse_without_uvs(store, slots_using(store, index), old, new)
                store.put_entry("materials", index, new)


def set_color(store: Store, slots: Array, channels: slice | int, value: Any) -> None:
    """Some channels of each colour. Lowering an opaque material's alpha makes it blend, or nothing would show."""
    with store.edit("Set alpha" if channels == 3 else "Set colour"):
        shown, examples = np.unique(store.shown_materials(slots), return_index=True)
        for index, slot in zip(shown.tolist(), slots[examples].tolist(), strict=True):
            old = store.materials[index]
            color = np.clip(old.color, 0, 1)
            color[channels] = value
            fades = channels == 3 and color[3] < 1 and old.alpha_mode == "opaque"
            change(store, np.array([slot]), color=tuple(color), alpha_mode="blend" if fades else old.alpha_mode)


def _refuse_switched(store: Store, slots: Array) -> None:
    for slot in slots[store.shown_materials(slots) != store.slots.material[slots]][:1].tolist():
        raise EditError(
            f"the variant '{store.variant}' chooses the material of {store.path(int(store.slots.node[slot]))}: "
            "show the default materials to give it another"
        )


def make_unique(store: Store, slots: Array) -> None:
    """Gives these ranges copies of their materials, which nothing else uses."""
    _refuse_switched(store, slots)
    shared, which = np.unique(store.slots.material[slots], return_inverse=True)
    copies = [replace(old := store.materials[index], name=f"{old.name} copy".strip()) for index in shared.tolist()]
    with store.edit("Make material unique"):
        store.put_materials(slots, store.add_materials(copies)[which])


def assign(store: Store, slots: Array, material: Material) -> None:
    _refuse_switched(store, slots)
    _refuse_without_uvs(store, slots, None, material)
    store.put_materials(slots, store.material_id(material))


def one_sided_copy(store: Store, material: int) -> int:
    old = store.materials[material]
    return store.material_id(replace(old, double_sided=False, name=f"{old.name} one-sided".strip()))


def change_for(store: Store, slots: Array, material: int, suffix: str, **values: Any) -> None:
    """Sets fields of a material that these ranges have, in some variant. If any other range has it, they get a copy."""
    if np.isin(slots_using(store, material, in_any_variant=True), slots).all():
        return change_materials(store, [material], **values)
    for slot in slots[store.slots.material[slots] != material][:1].tolist():
        path = store.path(int(store.slots.node[slot]))
        raise EditError(f"a variant chooses the material of {path}, and other objects share that material")
    old = store.materials[material]
    copy = replace(old, name=f"{old.name} {suffix}".strip(), **values)
    store.put_materials(slots, store.add_materials([copy])[0])
