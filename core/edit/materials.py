"""Edits materials, either for every object that shares one or for some primitive instances only."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from okeditor.core.data import undrawn
from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import MAPS, Material, emission, split_emission
from okeditor.core.data.text import counted
from okeditor.core.errors import EditError
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_PARENT

UNIT_FACTORS = ("metallic", "roughness", "transmission", "occlusion_strength")


def primitives_using(store: Store, material: int | Sequence[int], in_any_variant: bool = False) -> Array:
    """Returns the primitive instances that have any of these materials, in the variant that is shown or in any."""
    data, nodes = store.data, store.data.nodes
    variants = [None, *data.variants] if in_any_variant else [store.playback.variant]
    every = np.arange(data.primitives.count)
    has_it = [np.isin(data.materials_under(each, every), material) for each in variants]
    primitives = np.flatnonzero(np.any(has_it, axis=0))
    # The table keeps the rows that an edit has replaced, and those of deleted and unlinked nodes. Leave them out.
    node = data.primitives.node[primitives]
    range_index = primitives - nodes.first_primitive[node]
    is_current = (range_index >= 0) & (range_index < nodes.primitive_count[node])
    in_use: Array = primitives[is_current & (nodes.parent[node] != NO_PARENT) & ~nodes.deleted[node]]
    return in_use


def users(store: Store, material: int | Sequence[int]) -> Array:
    """Returns the nodes that have this material, or one of these, in the variant that is shown."""
    nodes: Array = store.data.primitives.node[primitives_using(store, material)]
    return nodes[run_starts(nodes)]


def shown_by(store: Store, primitives: Array) -> list[int]:
    """Returns the materials that these primitive instances show, each once."""
    return np.flatnonzero(np.bincount(store.playback.shown_materials(primitives))).tolist()


def listed(store: Store) -> list[int]:
    """Returns the materials that a save would hold: those that objects use, and those that the file never used."""
    every, file = range(len(store.data.materials)), store.sources.file
    primitives = primitives_using(store, every, in_any_variant=True)
    used = {*shown_by(store, primitives), *np.unique(store.data.primitives.material[primitives]).tolist()}
    return sorted(used.union(range(file.material_count if file else 0)))


def ids_of(store: Store, materials: Sequence[Material]) -> list[int]:
    """Finds materials of a store. Two may be equal, so it prefers the very object."""
    held = store.data.materials
    by_identity = {id(material): index for index, material in reversed(list(enumerate(held)))}

    def find(material: Material) -> int:
        if not isinstance(material, Material):
            raise TypeError(f"material must be a Material, not {type(material).__name__}")
        if id(material) in by_identity:
            return by_identity[id(material)]
        if (latest := material.with_latest_images()) not in held:
            raise EditError(f"the material {material.name!r} is not in this document, or has been edited since")
        return held.index(latest)

    return [find(each) for each in materials]


def _path_of(store: Store, primitive: int) -> str:
    return store.path(int(store.data.primitives.node[primitive]))


def _uv_sets(material: Material) -> set[int]:
    return {texture.uv_set for texture in material.maps if texture}


def _refuse_without_uvs(store: Store, primitives: Array, uv_sets: set[int]) -> None:
    mesh_of, meshes = store.data.primitives.mesh[primitives], store.data.meshes
    for uv_set in sorted(uv_sets):
        if lacking := [mesh for mesh in np.unique(mesh_of).tolist() if meshes[mesh].uv_set(uv_set) is None]:
            path = _path_of(store, primitives[np.argmax(mesh_of == lacking[0])])
            raise EditError(f"{path} has no {f'UV set {uv_set}' if uv_set else 'UVs'}, so it cannot show a texture")


def _refuse_out_of_range(material: Material, values: dict[str, Any]) -> None:
    """Checks only the `values` that are being set, since a file may have others that glTF does not allow."""
    for name in values.keys() & {"color", "specular", *UNIT_FACTORS}:
        value = getattr(material, name)
        if not all(0 <= each <= 1 for each in ([value] if name in UNIT_FACTORS else value or ())):
            raise EditError(f"{name} must lie between 0 and 1")
    if min(material.alpha_cutoff, *material.emissive) < 0:
        raise EditError("alpha_cutoff and emissive must not be negative")


def _with_values(material: Material, values: dict[str, Any]) -> Material:
    """Takes fields, and the factors of extensions that are not drawn."""
    factors = {name: value for name, value in values.items() if name in undrawn.FACTORS}
    new = replace(material, **{name: value for name, value in values.items() if name not in factors})
    return replace(new, undrawn_edits=undrawn.edited(new, factors)) if factors else new


def change(store: Store, primitives: Array, **values: Any) -> None:
    """Sets fields of the materials that these primitive instances show, for everything that shares them."""
    change_materials(store, shown_by(store, primitives), **values)


def change_materials(store: Store, ids: Sequence[int], **values: Any) -> None:
    change_each(store, ids, f"Set {', '.join(values).replace('_', ' ')}", lambda material: values)


def change_each(store: Store, ids: Sequence[int], step: str, values_for: Callable[[Material], dict[str, Any]]) -> None:
    """Sets, in one undo step, fields whose new values may depend on the material."""
    with store.edit(step):
        needing: dict[int, list[int]] = {}  # For each UV set, the materials whose changed maps use it.
        for index in ids:
            old = store.data.materials[index]
            new = _with_values(old, values := values_for(old))
            _refuse_out_of_range(new, values)
            if new != old:
                for name in values.keys() & MAPS:
                    if (texture := getattr(new, name)) and texture != getattr(old, name):
                        needing.setdefault(texture.uv_set, []).append(index)
                store.put_entry("materials", index, new)
        for uv_set, changed in needing.items():
            _refuse_without_uvs(store, primitives_using(store, changed, in_any_variant=True), {uv_set})


def set_color(store: Store, primitives: Array, channels: slice | int, value: Any) -> None:
    """Sets some RGBA channels. Lowering an opaque material's alpha also makes it blend, or nothing would show."""

    def values(old: Material) -> dict[str, Any]:
        color = np.clip(old.color, 0, 1)
        color[channels] = value
        fades = channels == 3 and color[3] < 1 and old.alpha_mode == "opaque"
        return {"color": tuple(color), "alpha_mode": "blend" if fades else old.alpha_mode}

    change_each(store, shown_by(store, primitives), "Set alpha" if channels == 3 else "Set colour", values)


def set_emission(
    store: Store, ids: Sequence[int], color: Sequence[float] | None = None, strength: float | None = None
) -> None:
    """Sets the colour of the emission, its strength, or both."""

    def values(material: Material) -> dict[str, Any]:
        own_color, own_strength = split_emission(material.emissive)
        return {"emissive": emission(color or own_color, own_strength if strength is None else strength)}

    change_each(store, ids, "Set emission", values)


def _unused_names(store: Store, wanted: Sequence[str]) -> list[str]:
    """Numbers each name that another material has. Engines and their scripts find materials by name."""
    taken, names = {store.data.materials[index].name for index in listed(store)}, list[str]()
    numbers = {name: count(1) for name in wanted}
    for name in wanted:
        candidates = (name if number == 1 else f"{name} {number}" for number in numbers[name])
        names.append(next(each for each in candidates if each not in taken))
        taken.add(names[-1])
    return names


def rename(store: Store, ids: Sequence[int], name: str) -> None:
    """Renames a material. Several are numbered from 1."""
    names = iter([name] if len(ids) == 1 else [f"{name} {number}".strip() for number in range(1, len(ids) + 1)])
    change_each(store, ids, "Rename material", lambda material: {"name": next(names)})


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
    originals = [data.materials[index] for index in shared.tolist()]
    names = _unused_names(store, [f"{each.name} copy".strip() for each in originals])
    copies = [replace(each, name=name) for each, name in zip(originals, names, strict=True)]
    with store.edit("Make material unique"):
        store.put_materials(primitives, data.add_materials(copies)[which])


def assign(store: Store, primitives: Array, material: Material | int) -> None:
    """Takes any material, or the id of one."""
    _refuse_chosen_by_variant(store, primitives)
    index = store.data.material_id(material) if isinstance(material, Material) else material
    if len(changed := primitives[store.data.primitives.material[primitives] != index]):
        _refuse_without_uvs(store, changed, _uv_sets(store.data.materials[index]))
        store.put_materials(changed, index)


def assign_copy(store: Store, primitives: Array, material: Material | None = None) -> None:
    """Gives these primitive instances a copy of a material, or with None a new one, which nothing else uses."""
    [name] = _unused_names(store, [f"{material.name} copy".strip() if material else "material"])
    with store.edit("Duplicate material" if material else "New material"):
        assign(store, primitives, int(store.data.add_materials([replace(material or Material(), name=name)])[0]))


def merge(store: Store, ids: Sequence[int], into: int) -> None:
    """Gives every user of these materials, in any scene, the material `into`. A save then drops the others."""
    data, others = store.data, set(ids) - {into}
    for variant, chosen in data.variants.items():
        for index in others.intersection(chosen.values()):
            name = data.materials[index].name
            raise EditError(f"the variant '{variant}' chooses '{name}', which therefore cannot be merged into another")
    with store.edit("Merge materials"):
        if len(primitives := primitives_using(store, list(others), in_any_variant=True)):
            _refuse_without_uvs(store, primitives, _uv_sets(data.materials[into]))
            store.put_materials(primitives, into)


def merge_identical(store: Store) -> int:
    """Merges the materials in use that differ only in their names, and returns how many fewer there are."""
    data, kept = store.data, dict[Hashable, int]()
    primitives = primitives_using(store, range(len(data.materials)))
    chosen = {index for variant in data.variants.values() for index in variant.values()}
    before, into = data.primitives.material[primitives], np.arange(len(data.materials))
    for index in sorted({*np.unique(before).tolist()} - chosen):
        into[index] = kept.setdefault(look_without_name(data.materials[index]), index)
    is_merged = into[before] != before
    if merged := len(np.unique(before[is_merged])):
        with store.edit("Merge identical materials") as step:
            store.put_materials(primitives[is_merged], into[before[is_merged]])
            step.notes.append(f"There {'is' if merged == 1 else 'are'} now {counted(merged, 'material')} fewer.")
    return merged


def look_without_name(material: Material) -> Hashable:
    """Is equal for materials that differ in nothing but their names, even in what okeditor does not interpret."""
    if material.origin and material.origin.source.is_vrm:  # Its expressions and its toon shading tell materials apart.
        return material
    return replace(material, name="", origin=None), _unread_parts(material)


def _unread_parts(material: Material) -> Hashable:
    """Is equal for materials whose entries in their files have the same extensions and extras."""
    origin = material.origin
    unread = origin.source.unread_parts_of_material(origin.entry) if origin else b"[]"
    # The index of a texture means something only in its own file.
    return unread, origin.source if origin and b'"index"' in unread else None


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
    return replace(material, name="", color=(1, 1, 1, 1), origin=None), _unread_parts(material)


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
