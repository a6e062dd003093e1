"""Adds new objects, and copies of subtrees from this or another document."""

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
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION, ROTATION, SCALE, quaternion_from_euler
from okeditor.core.edit.hierarchy import make_names_unique, refuse_deleted, reparent, select
from okeditor.core.edit.properties import set_traits
from okeditor.core.edit.transform_edits import set_node_ranges, set_trs, to_local, world_matrices
from okeditor.core.errors import EditError
from okeditor.core.store.copying import copy_trees
from okeditor.core.store.store import Store

ADDABLE = ("group", *SHAPES, "camera", *(f"{kind} light" for kind in LIGHT_TYPES), *RECORD_OF_KIND, "area")
_SIZES = {"terrain": 10, "fog": 3, "trigger": 2}
_OTHER_KINDS = {"trigger": Kind.OBJECT, "sound": Kind.OBJECT, "area": Kind.GROUP}
_LIGHT_OFFSET, _LIGHT_TILT = (0, 3, 3), np.array([-np.pi / 4, 0, 0])


def add(store: Store, what: str, parent: int, place: Array | None = None, size: float = 1.0) -> int:
    """Adds one of ADDABLE as the last child of `parent`, at the world point `place`, and returns its id."""
    data = store.data
    if what not in ADDABLE:
        raise EditError(f"cannot add {what!r}: choose from {', '.join(ADDABLE)}")
    refuse_deleted(store, parent)
    kind = Kind.ITEM if what in SHAPES or what in SCENERY else _OTHER_KINDS.get(what) or Kind(what.split()[-1])
    with store.edit(f"Add {what}"):
        node = int(store.add_nodes([what], kind=KINDS.index(kind))[0])
        trs = IDENTITY_TRS.copy()
        if kind == Kind.ITEM or what in _SIZES:
            trs[SCALE] = size * _SIZES.get(what, 1) or 1
        if kind == Kind.ITEM:
            if what in SCENERY:
                mesh, material = SCENERY[what]()
            else:
                mesh, material = SHAPES[what](), Material(name=what, double_sided=what == "plane")
            set_node_ranges(store, node, [data.mesh_id(mesh)], data.add_materials([material]))
        elif kind == Kind.CAMERA:
            data.lenses[node] = Lens(near=0.1 * size, far=1000 * size)
        elif kind == Kind.LIGHT:
            data.lights[node] = _light(store, what.split()[0], parent, size)
            if place is not None:  # `place` is usually inside the model, where a light would light nothing.
                place, trs[ROTATION] = place + np.multiply(_LIGHT_OFFSET, size), quaternion_from_euler(_LIGHT_TILT)
        if place is not None:
            trs[POSITION] = to_local(store, parent, place)
        set_trs(store, node, trs)
        make_names_unique(store, [node], data.children.get(parent, ()))
        store.set_parent([node], parent)
        if what in RECORD_OF_KIND:
            set_traits(store, [node], **{what: Sound(range=3 * size) if what == "sound" else RECORD_OF_KIND[what]()})
        elif what == "area":
            set_traits(store, [node], area={"size": [4 * size] * 3})
        select(store, [node])
    return node


def _light(store: Store, kind: str, parent: int, size: float) -> Light:
    """Returns a light that is bright a few times `size` away. Light falls off in world units, whatever the scale."""
    distance = size * float(np.abs(world_matrices(store, np.array([parent]))[0, :3, :3]).max())
    return Light(kind, intensity=3.0 if kind == "directional" else float(f"{min(100 * distance**2, 1e29):.3g}"))


def insert(store: Store, source: Store, roots: Sequence[int], parent: int, name: str, above: Array | None) -> Array:
    """Adds copies of subtrees of `source` as the last children of `parent`, and returns the ids of their roots.

    `name` names the undo step. `above` may give for each root the world matrix of its old parent: the copy then keeps
    its place in the world, and otherwise its local transform.
    """
    with store.edit(name) as step:
        store.add_blockers(source.data.blockers)  # What could not be read there is missing from the copies too.
        copy_of = copy_trees(source, roots, store)
        copies = [copy_of[root] for root in roots]
        make_names_unique(store, copies, store.data.children.get(parent, ()))
        reparent(store, copies, parent, keep_world=above is not None, above=above)
        for node in source.data.skins.keys() & copy_of.keys():
            skin = store.data.skins.get(copy_of[node])
            if skin is None or store.scene_key(int(skin.joints[0])) != store.scene_key(copy_of[node]):
                store.data.skins.pop(copy_of[node], None)
                step.notes.append(
                    f"'{source.data.names[node]}' keeps its pose but not its skin: its joints are not here."
                )
        select(store, copies)
    return np.array(copies, np.int64)
