"""Changing materials: for everything that shares one, or for some ranges alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import MAPS, Material
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store
from okeditor.core.store.tables import FREE

UNIT_FACTORS = ("metallic", "roughness", "transmission", "occlusion_strength")


def slots_using(store: Store, material: int, in_any_variant: bool = False) -> Array:
    """The ranges with this material, of every object that has not been deleted."""
    variants, every = (
        [None, *store.data.variants] if in_any_variant else [store.playback.variant],
        np.arange(store.data.primitives.count),
    )
    primitives = np.flatnonzero(
        np.any([store.data.materials_under(each, every) == material for each in variants], axis=0)
    )
    node, nodes = store.data.primitives.node[primitives], store.data.nodes
    own = primitives - nodes.first_primitive[node]
    attached = nodes.parent[node] != FREE
    current: Array = primitives[(own >= 0) & (own < nodes.primitive_count[node]) & attached & ~nodes.deleted[node]]
    return current


def users(store: Store, material: int) -> Array:
    nodes: Array = store.data.primitives.node[slots_using(store, material)]
    return nodes[run_starts(nodes)]


def _refuse_without_uvs(store: Store, primitives: Array, old: Material | None, new: Material) -> None:
    sets = {texture.uv_set for name in MAPS if (texture := getattr(new, name)) and texture != getattr(old, name, None)}
    for primitive in primitives.tolist() if sets else ():
        mesh = store.data.meshes[store.data.primitives.mesh[primitive]]
        if any(mesh.uv_set(uv_set) is None for uv_set in sets):
            raise EditError(
                f"{store.path(int(store.data.primitives.node[primitive]))} has no UVs, so it cannot show a texture"
            )


def change(store: Store, primitives: Array, **values: Any) -> None:
    """Sets fields of the materials of these ranges, for everything that shares them."""
    change_materials(store, np.unique(store.playback.shown_materials(primitives)).tolist(), **values)


def change_materials(store: Store, ids: list[int], **values: Any) -> None:
    with store.edit(f"Set {', '.join(values).replace('_', ' ')}"):
        for index in ids:
            old = store.data.materials[index]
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


def set_color(store: Store, primitives: Array, channels: slice | int, value: Any) -> None:
    """Some channels of each colour. Lowering an opaque material's alpha makes it blend, or nothing would show."""
    with store.edit("Set alpha" if channels == 3 else "Set colour"):
        shown, examples = np.unique(store.playback.shown_materials(primitives), return_index=True)
        for index, primitive in zip(shown.tolist(), primitives[examples].tolist(), strict=True):
            old = store.data.materials[index]
            color = np.clip(old.color, 0, 1)
            color[channels] = value
            fades = channels == 3 and color[3] < 1 and old.alpha_mode == "opaque"
            change(store, np.array([primitive]), color=tuple(color), alpha_mode="blend" if fades else old.alpha_mode)


def _refuse_switched(store: Store, primitives: Array) -> None:
    for primitive in primitives[
        store.playback.shown_materials(primitives) != store.data.primitives.material[primitives]
    ][:1].tolist():
        raise EditError(
            f"the variant '{store.playback.variant}' chooses the material of "
            f"{store.path(int(store.data.primitives.node[primitive]))}: "
            "show the default materials to give it another"
        )


def make_unique(store: Store, primitives: Array) -> None:
    """Gives these ranges copies of their materials, which nothing else uses."""
    _refuse_switched(store, primitives)
    shared, which = np.unique(store.data.primitives.material[primitives], return_inverse=True)
    copies = [replace(old := store.data.materials[index], name=f"{old.name} copy".strip()) for index in shared.tolist()]
    with store.edit("Make material unique"):
        store.put_materials(primitives, store.data.add_materials(copies)[which])


def assign(store: Store, primitives: Array, material: Material) -> None:
    _refuse_switched(store, primitives)
    _refuse_without_uvs(store, primitives, None, material)
    store.put_materials(primitives, store.data.material_id(material))


def one_sided_copy(store: Store, material: int) -> int:
    old = store.data.materials[material]
    return store.data.material_id(replace(old, double_sided=False, name=f"{old.name} one-sided".strip()))


def change_for(store: Store, primitives: Array, material: int, suffix: str, **values: Any) -> None:
    """Sets fields of a material that these ranges have, in some variant. If any other range has it, they get a copy."""
    if np.isin(slots_using(store, material, in_any_variant=True), primitives).all():
        return change_materials(store, [material], **values)
    for primitive in primitives[store.data.primitives.material[primitives] != material][:1].tolist():
        path = store.path(int(store.data.primitives.node[primitive]))
        raise EditError(f"a variant chooses the material of {path}, and other objects share that material")
    old = store.data.materials[material]
    copy = replace(old, name=f"{old.name} {suffix}".strip(), **values)
    store.put_materials(primitives, store.data.add_materials([copy])[0])
