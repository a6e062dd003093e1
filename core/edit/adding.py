"""New objects, and trees from elsewhere."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.lens import Lens
from okeditor.core.data.light import LIGHT_TYPES, Light
from okeditor.core.data.material import Material
from okeditor.core.data.scenery import SCENERY
from okeditor.core.data.shapes import SHAPES
from okeditor.core.data.traits import RECORD_OF_KIND, Sound
from okeditor.core.data.transforms import POSITION, ROTATION, SCALE, quaternion_from_euler
from okeditor.core.edit.hierarchy import name_apart, refuse_deleted, reparent, select
from okeditor.core.edit.properties import set_traits
from okeditor.core.edit.transform_edits import inverses, set_trs, worlds
from okeditor.core.errors import EditError
from okeditor.core.store.copying import copy_trees
from okeditor.core.store.store import Store

ADDABLE = ("group", *SHAPES, "camera", *(f"{kind} light" for kind in LIGHT_TYPES), *RECORD_OF_KIND, "area")
_SIZES = {"terrain": 10, "fog": 3, "trigger": 2}
_LIGHT_OFFSET, _LIGHT_TILT = (0, 3, 3), np.array([-np.pi / 4, 0, 0])


def add(store: Store, what: str, parent: int, place: Array | None = None, size: float = 1.0) -> int:
    """One of ADDABLE, last under a node or a scene's key. `place` is a point in the world."""
    if what not in ADDABLE:
        raise EditError(f"cannot add {what!r}: choose from {', '.join(ADDABLE)}")
    refuse_deleted(store, parent)
    plain = {"trigger": Kind.OBJECT, "sound": Kind.OBJECT, "area": Kind.GROUP}
    kind = Kind.ITEM if what in SHAPES or what in SCENERY else plain.get(what) or Kind(what.split()[-1])
    with store.edit(f"Add {what}"):
        node = int(store.add_nodes([what], kind=KINDS.index(kind))[0])
        trs = store.data.nodes.trs[node].copy()
        trs[SCALE] = size * _SIZES.get(what, kind == Kind.ITEM) or 1
        if kind == Kind.ITEM:
            mesh, material = (
                SCENERY[what]()
                if what in SCENERY
                else (SHAPES[what](), Material(name=what, double_sided=what == "plane"))
            )
            store.set_ranges(
                np.array([node]),
                np.array([1]),
                np.array([store.data.mesh_id(mesh)]),
                store.data.add_materials([material]),
            )
        elif kind == Kind.CAMERA:
            store.data.lenses[node] = Lens(near=0.1 * size, far=1000 * size)
        elif kind == Kind.LIGHT:
            store.data.lights[node] = _light(store, what.split()[0], parent, size)
            if place is not None:  # In the middle of what is looked at, it would light nothing.
                place, trs[ROTATION] = place + np.multiply(_LIGHT_OFFSET, size), quaternion_from_euler(_LIGHT_TILT)
        if place is not None:
            trs[POSITION] = (inverses(store, np.array([parent]))[0] @ np.append(place, 1))[:3]
        set_trs(store, node, trs)
        name_apart(store, [node], store.data.children.get(parent, ()))
        store.set_parent([node], parent)
        if what in RECORD_OF_KIND:
            set_traits(store, [node], **{what: Sound(range=3 * size) if what == "sound" else RECORD_OF_KIND[what]()})
        elif what == "area":
            set_traits(store, [node], area={"size": [4 * size] * 3})
        select(store, [node])
    return node


def _light(store: Store, kind: str, parent: int, size: float) -> Light:
    """Plain to see a few `size` away. A light's reach is in the world's units, whatever its parent's scale."""
    reach = size * float(np.abs(worlds(store, np.array([parent]))[0, :3, :3]).max())
    return Light(kind, intensity=3.0 if kind == "directional" else float(f"{min(100 * reach**2, 1e29):.3g}"))


def insert(store: Store, source: Store, roots: Sequence[int], parent: int, name: str, above: Array | None) -> Array:
    """Copies of some trees, last under a node or a scene's key. With `above`, they stay under those world matrices."""
    with store.edit(name) as step:
        twins = copy_trees(source, roots, store)
        copies = [twins[root] for root in roots]
        name_apart(store, copies, store.data.children.get(parent, ()))
        reparent(store, copies, parent, keep_world=above is not None, above=above)
        for node in source.data.skins.keys() & twins.keys():
            skin = store.data.skins.get(twins[node])
            if skin is None or store.scene_key(int(skin.joints[0])) != store.scene_key(twins[node]):
                store.data.skins.pop(twins[node], None)
                step.notes.append(
                    f"'{source.data.names[node]}' keeps its pose but not its skin: its joints are not here."
                )
        select(store, copies)
    return np.array(copies, np.int64)
