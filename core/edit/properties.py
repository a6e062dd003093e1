"""Setting a node's extras, and the traits that live in them."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.extras import checked_extras, okinawa_extras, same_json, with_okinawa
from okeditor.core.data.scenery import terrain_mesh
from okeditor.core.data.traits import KEY_OF_TRAIT, RECORD_OF_KIND, Area, Terrain, Traits, read_traits
from okeditor.core.data.transforms import world_boxes
from okeditor.core.edit.hierarchy import refuse_deleted
from okeditor.core.edit.transform_edits import inverses
from okeditor.core.errors import EditError
from okeditor.core.store.store import ABSENT, Store


def set_extras(store: Store, node: int, extras: Any) -> None:
    refuse_deleted(store, node)
    extras, old = checked_extras(extras), store.data.extras.get(node)
    for problem in set(read_traits(extras)[1]).difference(read_traits(old)[1]):
        raise EditError(problem)
    if not same_json(extras, old):
        store.put_entry("extras", node, ABSENT if extras is None else extras, "Set extras")


def set_traits(store: Store, nodes: Sequence[int], **traits: Any) -> None:
    """A record or a dict is laid over the keys that are there. None, or a speed or spin of zero, removes a trait."""
    for name in traits.keys() - KEY_OF_TRAIT.keys():
        raise EditError(f"there is no trait '{name}': choose from {', '.join(KEY_OF_TRAIT)}")
    new = {KEY_OF_TRAIT[name]: msgspec.to_builtins(value, enc_hook=_as_list) for name, value in traits.items()}
    new |= {name: None for name in ("speed", "spin") if name in new and not np.any(new[name])}
    if any(new.get(kind) is not None for kind in RECORD_OF_KIND):
        new = dict.fromkeys(RECORD_OF_KIND) | new
    with store.edit(f"Set {', '.join(traits).replace('_', ' ')}"):
        for node in nodes:
            before, ours = read_traits(store.data.extras.get(node))[0], okinawa_extras(store.data.extras.get(node))
            merged = {key: _over(ours.get(key), value) for key, value in new.items()}
            if isinstance(merged.get("area"), dict) and not before.area:
                given = {key: value for key, value in merged["area"].items() if value != getattr(Area(), key, None)}
                merged["area"] = _fitted_area(store, node) | given
            set_extras(store, node, with_okinawa(store.data.extras.get(node), **merged))
            _follow(store, node, before, read_traits(store.data.extras.get(node))[0])


def _as_list(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise EditError(f"a trait cannot hold {value!r}")
    return value.tolist()


def _over(old: Any, new: Any) -> Any:
    if not isinstance(new, dict):
        return new
    merged = (old if isinstance(old, dict) else {}) | new
    return {key: value for key, value in merged.items() if value is not None}


def _fitted_area(store: Store, node: int) -> dict[str, Any]:
    """Around what is under the node, and with a name that no other area has."""
    snapshot = store.snapshot()
    primitive, low, high = (
        snapshot.primitives_of(snapshot.tree.subtrees(np.array([node]))),
        np.full(3, -0.5),
        np.full(3, 0.5),
    )
    if len(primitive):
        matrices = inverses(store, np.array([node])) @ snapshot.transforms.matrix[snapshot.primitives.node[primitive]]
        lows, highs = world_boxes(matrices, snapshot.primitives.low[primitive], snapshot.primitives.high[primitive])
        low, high = lows.min(0), highs.max(0)
    taken = {
        own.area.name for other, own in snapshot.traits.items() if own.area and not store.data.nodes.deleted[other]
    }
    stem = store.data.names[node] or "area"
    name = next(each for each in (stem, *(f"{stem} {at}" for at in range(2, len(taken) + 3))) if each not in taken)
    return {"name": name, "center": ((low + high) / 2).round(6).tolist(), "size": (high - low).round(6).tolist()}


def _follow(store: Store, node: int, before: Traits, after: Traits) -> None:
    """What else a change of traits changes."""
    if before.terrain and after.terrain and before.terrain != after.terrain:
        _rebuild(store, node, after.terrain)
    if before.area and after.area and before.area.name != after.area.name:
        areas = {other: own.area for other, own in store.snapshot().traits.items() if own.area}
        old, new = before.area.name, after.area.name
        shared = any(area.name == old and not store.data.nodes.deleted[other] for other, area in areas.items())
        for other, area in areas.items():
            if area.sees and old in area.sees and not store.data.nodes.deleted[other]:
                kept = [name for name in area.sees if shared or name != old]
                set_traits(store, [other], area={"sees": list(dict.fromkeys([*kept, new]))})


def _rebuild(store: Store, node: int, terrain: Terrain) -> None:
    primitives = store.data.primitives_of(node)
    meshes = store.data.primitives.mesh[primitives]
    if len(meshes):
        meshes[0] = store.data.mesh_id(terrain_mesh(terrain))
        store.set_ranges(np.array([node]), np.array([len(meshes)]), meshes, store.data.primitives.material[primitives])


def set_visible(store: Store, nodes: Sequence[int], visible: bool) -> None:
    with store.edit("Make visible" if visible else "Make invisible"):
        for node in nodes:
            refuse_deleted(store, node)
            if visible == (node in store.data.invisible):
                store.put_entry("invisible", node, ABSENT if visible else True)
