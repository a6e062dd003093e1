"""Edits materials, either for every object that shares one or for some primitive instances only."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import MAPS, Material
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_PARENT

UNIT_FACTORS = ("metallic", "roughness", "transmission", "occlusion_strength")


def primitives_using(store: Store, material: int, in_any_variant: bool = False) -> Array:
    """Returns the primitive instances that have this material, in the variant that is shown or in any."""
    data, nodes = store.data, store.data.nodes
    variants = [None, *data.variants] if in_any_variant else [store.playback.variant]
    every = np.arange(data.primitives.count)
    primitives = np.flatnonzero(np.any([data.materials_under(each, every) == material for each in variants], axis=0))
    # The table keeps the rows that an edit has replaced, and those of deleted and unlinked nodes. Leave them out.
    node = data.primitives.node[primitives]
    range_index = primitives - nodes.first_primitive[node]
    is_current = (range_index >= 0) & (range_index < nodes.primitive_count[node])
    in_use: Array = primitives[is_current & (nodes.parent[node] != NO_PARENT) & ~nodes.deleted[node]]
    return in_use


def users(store: Store, material: int) -> Array:
    """Returns the nodes that have this material in the variant that is shown."""
    nodes: Array = store.data.primitives.node[primitives_using(store, material)]
    return nodes[run_starts(nodes)]


def _path_of(store: Store, primitive: int) -> str:
    return store.path(int(store.data.primitives.node[primitive]))


def _refuse_without_uvs(store: Store, primitives: Array, old: Material | None, new: Material) -> None:
    sets = {texture.uv_set for name in MAPS if (texture := getattr(new, name)) and texture != getattr(old, name, None)}
    for primitive in primitives.tolist() if sets else ():
        mesh = store.data.meshes[store.data.primitives.mesh[primitive]]
        if any(mesh.uv_set(uv_set) is None for uv_set in sets):
            raise EditError(f"{_path_of(store, primitive)} has no UVs, so it cannot show a texture")


def change(store: Store, primitives: Array, **values: Any) -> None:
    """Sets fields of the materials that these primitive instances show, for everything that shares them."""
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
                    _refuse_without_uvs(store, primitives_using(store, index), old, new)
                store.put_entry("materials", index, new)


def set_color(store: Store, primitives: Array, channels: slice | int, value: Any) -> None:
    """Sets some RGBA channels. Lowering an opaque material's alpha also makes it blend, or nothing would show."""
    with store.edit("Set alpha" if channels == 3 else "Set colour"):
        for index in np.unique(store.playback.shown_materials(primitives)).tolist():
            old = store.data.materials[index]
            color = np.clip(old.color, 0, 1)
            color[channels] = value
            fades = channels == 3 and color[3] < 1 and old.alpha_mode == "opaque"
            change_materials(store, [index], color=tuple(color), alpha_mode="blend" if fades else old.alpha_mode)


def _refuse_chosen_by_variant(store: Store, primitives: Array) -> None:
    chosen = primitives[store.playback.shown_materials(primitives) != store.data.primitives.material[primitives]]
    if len(chosen):
        raise EditError(
            f"the variant '{store.playback.variant}' chooses the material of {_path_of(store, chosen[0])}: "
            "show the default materials to give it another"
        )


def make_unique(store: Store, primitives: Array) -> None:
    """Gives these primitive instances copies of their materials, which nothing else uses."""
    data = store.data
    _refuse_chosen_by_variant(store, primitives)
    shared, which = np.unique(data.primitives.material[primitives], return_inverse=True)
    copies = [replace(old := data.materials[index], name=f"{old.name} copy".strip()) for index in shared.tolist()]
    with store.edit("Make material unique"):
        store.put_materials(primitives, data.add_materials(copies)[which])


def assign(store: Store, primitives: Array, material: Material) -> None:
    _refuse_chosen_by_variant(store, primitives)
    _refuse_without_uvs(store, primitives, None, material)
    store.put_materials(primitives, store.data.material_id(material))


def one_sided_copy(store: Store, material: int) -> int:
    """Returns the id of a material like this one that culls back faces. It has the same name."""
    old = store.data.materials[material]
    return store.data.material_id(replace(old, double_sided=False))


def look_without_color(material: Material) -> Hashable:
    """Is equal for materials whose difference vertex colours can stand in for, and None for one that is not sure.

    An engine that ignores specular-glossiness ignores its colour too, and would not ignore a vertex colour.
    """
    if material.animation or material.specular is not None or material.mtoon:
        return None
    unread = material.origin.source.unread_parts_of_material(material.origin.entry) if material.origin else b"[]"
    return replace(material, name="", color=(1, 1, 1, 1), origin=None), unread


def are_only_users(store: Store, primitives: Array | list[int], material: int) -> bool:
    return bool(np.isin(primitives_using(store, material, in_any_variant=True), primitives).all())


def change_for(store: Store, primitives: Array, material: int, suffix: str, **values: Any) -> None:
    """Sets fields of a material for these primitive instances only.

    If anything else uses the material, in any variant, they get a copy of it with `suffix` added to its name.
    """
    data = store.data
    if are_only_users(store, primitives, material):
        return change_materials(store, [material], **values)
    if len(chosen := primitives[data.primitives.material[primitives] != material]):
        path = _path_of(store, chosen[0])
        raise EditError(f"a variant chooses the material of {path}, and other objects share that material")
    old = data.materials[material]
    copy = replace(old, name=f"{old.name} {suffix}".strip(), **values)
    store.put_materials(primitives, data.add_materials([copy])[0])
