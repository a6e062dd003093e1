"""Copies of whole trees, within a store or from one to another."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import concat_ranges, starts_of
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.tree_index import preorder
from okeditor.core.store.changes import Changed
from okeditor.core.store.store import Store
from okeditor.core.store.tables import FREE, NO_MATRIX


def copy_trees(source: Store, roots: Sequence[int], target: Store, merge: bool = False) -> dict[int, int]:
    """Adds unlinked copies to `target`, and returns the id of each node's copy. Meshes are shared.

    With `merge`, a material that equals one of the target's becomes that one.
    """
    old = preorder(roots, source.data.children)
    rows = source.data.nodes.rows(np.array(old, np.int64))
    new_ids = np.arange(len(old)) + target.data.nodes.count
    twins = dict(zip(old, new_ids.tolist(), strict=True))
    rows["parent"] = np.array([twins.get(parent, FREE) for parent in rows["parent"].tolist()])
    rows["deleted"][:] = bool(target.history)  # Until it is linked in, and again once that is undone.
    copied = concat_ranges(rows["first_primitive"], rows["primitive_count"])
    primitives, all_meshes = source.data.primitives.rows(copied), tuple[Mesh, ...]()
    if source.data.skins:  # A copy that leaves its joints behind keeps the pose that they give it now.
        posed = source.snapshot().primitives
        primitives["low"], primitives["high"], all_meshes = posed.low[copied], posed.high[copied], tuple(posed.meshes)
    primitives["node"] = np.repeat(new_ids, rows["primitive_count"])
    if source is not target or source.data.skins or source.data.channels:
        own = source is target
        meshes = [(mesh, (all_meshes or source.data.meshes)[mesh]) for mesh in primitives["mesh"].tolist()]
        primitives["mesh"] = np.array(
            [at if own and not isinstance(mesh, PosedMesh) else target.data.mesh_id(mesh) for at, mesh in meshes]
        )
    if source is not target:
        exact = rows["matrix"] != NO_MATRIX
        rows["matrix"][exact] = target.data.matrices.append(
            int(exact.sum()), local=source.data.matrices.local[rows["matrix"][exact]]
        )
        used, which = np.unique(primitives["material"], return_inverse=True)
        materials = [source.data.materials[each] for each in used.tolist()]
        ids = (
            np.array([target.data.material_id(each) for each in materials], np.int32)
            if merge
            else target.data.add_materials(materials)
        )
        primitives["material"] = ids[which]
    rows["first_primitive"] = target.data.primitives.count + starts_of(rows["primitive_count"])
    target.data.primitives.append(len(primitives["node"]), **primitives)

    animations = list(target.data.animations)
    if source is not target:
        recoloured = (channel.animation for each in materials if each.animation for channel in each.animation.channels)
        animations += [each for each in dict.fromkeys(recoloured) if each not in animations]
    batches: dict[tuple[int, int], object] = {}
    for node, twin in twins.items():
        if source.data.children.get(node):
            target.data.children[twin] = [twins[child] for child in source.data.children[node]]
        for table in ("lenses", "lights", "extras", "animated", "channels", "invisible"):
            if node in (values := getattr(source.data, table)):
                getattr(target.data, table)[twin] = values[node]
        played = (channel.animation for channel in source.data.channels.get(node, ()))
        animations += [each for each in dict.fromkeys(played) if each not in animations]
        if node in source.data.extended:
            target.data.extended.add(twin)
        if origin := source.sources.origin(node):
            batch = batches.setdefault((id(origin.source), id(origin.batch)), object())
            target.sources.origins[twin] = origin._replace(batch=batch)
        if skin := source.data.skins.get(node):
            if twins.keys() >= set(skin.joints.tolist()):
                joints = np.array([twins[joint] for joint in skin.joints.tolist()])
                skeleton = None if skin.skeleton is None else twins.get(skin.skeleton)
                target.data.skins[twin] = Skin(joints, skin.inverse_binds, skeleton)
            elif source is target:
                target.data.skins[twin] = skin
    target.add_nodes([source.data.names[node] for node in old], **rows)
    if animations != target.data.animations:
        target.put_attribute(target.data, "animations", animations)
    target.announce(Changed.PRIMITIVES)
    return twins


def adopt(target: Store, source: Store, root: int) -> None:
    """Moves a tree to another store. Its handles follow it."""
    source.playback.refuse_in_step("an object cannot go to another scene, or under an object that is in none,")
    twins = copy_trees(source, [root], target, merge=True)
    if source.scenes:
        with source.edit("Move to another scene"):
            source.set_parent([root], FREE)
            source.put(list(twins), deleted=True)
    for node in source.hooks.objects.keys() & twins.keys():
        target.hooks.objects[twins[node]] = source.hooks.objects.pop(node)
        target.hooks.objects[twins[node]].rebind(target, twins[node])
    for hook, nodes in source.hooks.overriding.items():
        target.hooks.overriding[hook].update(twins[node] for node in nodes & twins.keys())
        nodes.difference_update(twins)
    for node in source.hooks.render_listeners.keys() & twins.keys():
        target.hooks.render_listeners[twins[node]] = source.hooks.render_listeners.pop(node)
    target.hooks.followed |= {twins[a]: twins[b] for a, b in source.hooks.followed.items() if a in twins and b in twins}
