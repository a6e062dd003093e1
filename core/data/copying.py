"""Copies of whole trees, within a store or from one to another."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import concat_ranges, starts_of
from okeditor.core.data.skin import Skin
from okeditor.core.data.store import Store
from okeditor.core.data.tables import FREE, NO_MATRIX
from okeditor.core.data.topology import preorder


def copy_trees(source: Store, roots: Sequence[int], target: Store, merge: bool = False) -> dict[int, int]:
    """Adds unlinked copies to `target`, and returns the id of each node's copy. Meshes are shared.

    With `merge`, a material that equals one of the target's becomes that one.
    """
    if source.skins:
        source.snapshot()  # Poses them, for a copy that leaves its joints behind.
    old = preorder(roots, source.children)
    rows = source.nodes.rows(np.array(old, np.int64))
    new_ids = np.arange(len(old)) + target.nodes.count
    twins = dict(zip(old, new_ids.tolist(), strict=True))
    rows["parent"] = np.array([twins.get(parent, FREE) for parent in rows["parent"].tolist()])
    rows["deleted"][:] = bool(target.history)  # Until it is linked in, and again once that is undone.
    slots = source.slots.rows(concat_ranges(rows["first_slot"], rows["slot_count"]))
    slots["node"] = np.repeat(new_ids, rows["slot_count"])
    if source is not target or source.skins or source.channels:
        own = source is target
        meshes = [(mesh, source.meshes[mesh]) for mesh in slots["mesh"].tolist()]
        slots["mesh"] = np.array([at if own and not mesh.rig else target.mesh_id(mesh) for at, mesh in meshes])
    if source is not target:
        exact = rows["matrix"] != NO_MATRIX
        rows["matrix"][exact] = target.matrices.append(
            int(exact.sum()), local=source.matrices.local[rows["matrix"][exact]]
        )
        used, which = np.unique(slots["material"], return_inverse=True)
        materials = [source.materials[each] for each in used.tolist()]
        ids = (
            np.array([target.material_id(each) for each in materials], np.int32)
            if merge
            else target.add_materials(materials)
        )
        slots["material"] = ids[which]
    rows["first_slot"] = target.slots.count + starts_of(rows["slot_count"])
    target.slots.append(len(slots["node"]), **slots)

    animations = list(target.animations)
    if source is not target:
        recoloured = (channel.animation for each in materials if each.animation for channel in each.animation.channels)
        animations += [each for each in dict.fromkeys(recoloured) if each not in animations]
    batches: dict[tuple[int, int], object] = {}
    for node, twin in twins.items():
        if source.children.get(node):
            target.children[twin] = [twins[child] for child in source.children[node]]
        for table in ("lenses", "lights", "extras", "animated", "channels", "invisible"):
            if node in (values := getattr(source, table)):
                getattr(target, table)[twin] = values[node]
        played = (channel.animation for channel in source.channels.get(node, ()))
        animations += [each for each in dict.fromkeys(played) if each not in animations]
        if node in source.extended:
            target.extended.add(twin)
        if origin := source.origin(node):
            batch = batches.setdefault((id(origin.source), id(origin.batch)), object())
            target.origins[twin] = origin._replace(batch=batch)
        if skin := source.skins.get(node):
            if twins.keys() >= set(skin.joints.tolist()):
                joints = np.array([twins[joint] for joint in skin.joints.tolist()])
                skeleton = None if skin.skeleton is None else twins.get(skin.skeleton)
                target.skins[twin] = Skin(joints, skin.inverse_binds, skeleton)
            elif source is target:
                target.skins[twin] = skin
    target.add_nodes([source.names[node] for node in old], **rows)
    if animations != target.animations:
        target.put_animations(animations)
    target.touch("slots")
    return twins


def adopt(target: Store, source: Store, root: int) -> None:
    """Moves a tree to another store. Its handles follow it."""
    source.refuse_in_step("an object cannot go to another scene, or under an object that is in none,")
    twins = copy_trees(source, [root], target, merge=True)
    if source.scenes:
        with source.edit("Move to another scene"):
            source.set_parent([root], FREE)
            source.put(list(twins), deleted=True)
    for node in source.objects.keys() & twins.keys():
        target.objects[twins[node]] = source.objects.pop(node)
        target.objects[twins[node]].rebind(target, twins[node])
    for hook, nodes in source.overriding.items():
        target.overriding[hook].update(twins[node] for node in nodes & twins.keys())
        nodes.difference_update(twins)
    for node in source.render_listeners.keys() & twins.keys():
        target.render_listeners[twins[node]] = source.render_listeners.pop(node)
    target.followed |= {twins[a]: twins[b] for a, b in source.followed.items() if a in twins and b in twins}
