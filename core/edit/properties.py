"""Sets a node's extras, the traits that are saved in them, and its visibility."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.extras import checked_extras, okinawa_extras, same_json, with_okinawa
from okeditor.core.data.scenery import terrain_mesh
from okeditor.core.data.traits import KEY_OF_TRAIT, RECORD_OF_KIND, Area, Traits, read_traits
from okeditor.core.data.transforms import world_boxes
from okeditor.core.edit.hierarchy import refuse_deleted
from okeditor.core.edit.transform_edits import inverse_worlds, set_node_ranges
from okeditor.core.errors import EditError
from okeditor.core.store.store import ABSENT, Store


def set_extras(store: Store, node: int, extras: Any) -> None:
    """Replaces a node's extras. It refuses a newly invalid trait, but keeps one that was invalid already."""
    refuse_deleted(store, node)
    extras, old = checked_extras(extras), store.data.extras.get(node)
    if problems := set(read_traits(extras)[1]).difference(read_traits(old)[1]):
        raise EditError(problems.pop())
    if not same_json(extras, old):
        store.put_entry("extras", node, ABSENT if extras is None else extras, "Set extras")


def set_traits(store: Store, nodes: Sequence[int], **traits: Any) -> None:
    """Merges each record or dict into the trait's present fields. None, or a zero speed or spin, removes a trait."""
    if unknown := traits.keys() - KEY_OF_TRAIT.keys():
        raise EditError(f"there is no trait '{unknown.pop()}': choose from {', '.join(KEY_OF_TRAIT)}")
    new = {KEY_OF_TRAIT[name]: msgspec.to_builtins(value, enc_hook=_as_list) for name, value in traits.items()}
    new |= {name: None for name in ("speed", "spin") if name in new and not np.any(new[name])}
    if any(new.get(kind) is not None for kind in RECORD_OF_KIND):  # A node has one kind, so remove the others.
        new = dict.fromkeys(RECORD_OF_KIND) | new
    with store.edit(f"Set {', '.join(traits).replace('_', ' ')}"):
        for node in nodes:
            extras = store.data.extras.get(node)
            before, ours = read_traits(extras)[0], okinawa_extras(extras)
            merged = {key: _merged(ours.get(key), value) for key, value in new.items()}
            if isinstance(merged.get("area"), dict) and not before.area:
                given = {key: value for key, value in merged["area"].items() if value != getattr(Area(), key, None)}
                merged["area"] = _fitted_area(store, node) | given
            set_extras(store, node, with_okinawa(extras, **merged))
            _update_dependents(store, node, before, read_traits(store.data.extras.get(node))[0])


def _as_list(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise EditError(f"a trait cannot hold {value!r}")
    return value.tolist()


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(new, dict):
        return new
    merged = (old if isinstance(old, dict) else {}) | new
    return {key: value for key, value in merged.items() if value is not None}


def _fitted_area(store: Store, node: int) -> dict[str, Any]:
    """Returns the fields of a new area: a box around the node's subtree, and a name that no other area has."""
    snapshot = store.snapshot()
    primitives, own = snapshot.primitives, snapshot.primitives_of(snapshot.tree.subtrees(np.array([node])))
    low, high = np.full(3, -0.5), np.full(3, 0.5)
    if len(own):
        to_node = inverse_worlds(store, np.array([node])) @ snapshot.transforms.matrix[primitives.node[own]]
        lows, highs = world_boxes(to_node, primitives.low[own], primitives.high[own])
        low, high = lows.min(0), highs.max(0)
    taken = {area.name for area in _areas(store).values()}
    stem = store.data.names[node] or "area"
    name = next(each for each in (stem, *(f"{stem} {at}" for at in range(2, len(taken) + 3))) if each not in taken)
    return {"name": name, "center": ((low + high) / 2).round(6).tolist(), "size": (high - low).round(6).tolist()}


def _areas(store: Store) -> dict[int, Area]:
    deleted = store.data.nodes.deleted
    return {node: own.area for node, own in store.snapshot().traits.items() if own.area and not deleted[node]}


def _update_dependents(store: Store, node: int, before: Traits, after: Traits) -> None:
    """Rebuilds the mesh of a changed terrain, and renames a renamed area in the `sees` of the others."""
    data = store.data
    if before.terrain and after.terrain and before.terrain != after.terrain and (own := data.primitives_of(node)):
        meshes = data.primitives.mesh[own]
        meshes[0] = data.mesh_id(terrain_mesh(after.terrain))
        set_node_ranges(store, node, meshes, data.primitives.material[own])
    if before.area and after.area and before.area.name != after.area.name:
        areas, old, new = _areas(store), before.area.name, after.area.name
        old_is_in_use = any(area.name == old for area in areas.values())
        for other, area in areas.items():
            if area.sees and old in area.sees:
                kept = [name for name in area.sees if old_is_in_use or name != old]
                set_traits(store, [other], area={"sees": list(dict.fromkeys([*kept, new]))})


def set_visible(store: Store, nodes: Sequence[int], visible: bool) -> None:
    with store.edit("Make visible" if visible else "Make invisible"):
        for node in nodes:
            refuse_deleted(store, node)
            if visible == (node in store.data.invisible):
                store.put_entry("invisible", node, ABSENT if visible else True)
