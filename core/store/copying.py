"""Copies subtrees, within a store or from one to another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from okeditor.core.data.animation import Channel
from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.tree_index import preorder
from okeditor.core.store.changes import Changed
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_MATRIX, NO_PARENT


def copy_trees(source: Store, roots: Sequence[int], target: Store, merge: bool = False) -> dict[int, int]:
    """Adds copies of these subtrees to `target`, in no scene, and returns the id of each node's copy.

    The copies share their meshes with the originals. With `merge`, a material that equals one of the target's is
    replaced by that one. Otherwise it gets an id of its own there.
    """
    old, new = source.data, target.data
    nodes = preorder(roots, old.children)
    new_ids = np.arange(len(nodes)) + new.nodes.count
    copy_of = dict(zip(nodes, new_ids.tolist(), strict=True))

    # Copy the rows of the nodes and of their primitive instances. The ids in them are still those of the source.
    rows = old.nodes.rows(np.array(nodes, np.int64))
    primitives = _primitive_rows(source, concat_ranges(rows["first_primitive"], rows["primitive_count"]), target)

    # Make those ids refer to the target.
    rows["parent"] = np.array([copy_of.get(parent, NO_PARENT) for parent in rows["parent"].tolist()])
    rows["first_primitive"] = new.primitives.count + starts_of(rows["primitive_count"])
    primitives["node"] = np.repeat(new_ids, rows["primitive_count"])
    channels: list[Channel] = []
    if source is not target:
        has_matrix = rows["matrix"] != NO_MATRIX
        matrices = old.matrices.local[rows["matrix"][has_matrix]]
        rows["matrix"][has_matrix] = new.matrices.append(len(matrices), local=matrices)
        used, which = np.unique(primitives["material"], return_inverse=True)
        materials = [old.materials[each] for each in used.tolist()]
        ids = np.array(list(map(new.material_id, materials)), np.int32) if merge else new.add_materials(materials)
        primitives["material"] = ids[which]
        channels += (channel for each in materials if each.animation for channel in each.animation.channels)

    # In a document, a copy counts as deleted until it is linked into a scene, and again once that is undone.
    rows["deleted"][:] = bool(target.history)
    new.primitives.append(len(primitives["node"]), **primitives)
    _copy_node_properties(source, target, copy_of)
    target.add_nodes([old.names[node] for node in nodes], **rows)

    # The target needs every animation that drives a copied material or node.
    channels += (channel for node in nodes for channel in old.channels.get(node, ()))
    animations = list(dict.fromkeys([*new.animations, *(channel.animation for channel in channels)]))
    if animations != new.animations:
        target.put_attribute(new, "animations", animations)
    target.announce(Changed.PRIMITIVES)
    return copy_of


def _primitive_rows(source: Store, primitives: Array, target: Store) -> dict[str, Array]:
    """Returns copies of these rows of the source's primitive table, with mesh ids that are valid in the target."""
    data = source.data
    rows = data.primitives.rows(primitives)
    meshes: Sequence[Mesh] = data.meshes
    if data.skins:  # A copy that leaves its joints behind keeps the pose that they give it now.
        posed = source.snapshot().primitives
        rows["low"], rows["high"], meshes = posed.low[primitives], posed.high[primitives], posed.meshes
    # Within one store, only a skinned or morphed mesh needs a new id, because each use of it is posed on its own.
    if source is not target or data.skins or data.channels:
        rows["mesh"] = np.array([
            target.data.mesh_id(meshes[mesh]) if source is not target or isinstance(meshes[mesh], PosedMesh) else mesh
            for mesh in rows["mesh"].tolist()
        ])  # fmt: skip
    return rows


def _copy_node_properties(source: Store, target: Store, copy_of: dict[int, int]) -> None:
    """Copies what is kept by node id outside the node table."""
    old, new = source.data, target.data
    names = "lenses", "lights", "extras", "animated", "channels", "invisible"
    tables = [(getattr(old, name), getattr(new, name)) for name in names]
    batches = defaultdict[tuple[int, int], object](object)  # A new batch for each file and batch among the originals.
    for node, copy in copy_of.items():
        if children := old.children.get(node):
            new.children[copy] = [copy_of[child] for child in children]
        for old_table, new_table in tables:
            if node in old_table:
                new_table[copy] = old_table[node]
        if node in old.extended:
            new.extended.add(copy)
        if origin := source.sources.origin(node):
            target.sources.origins[copy] = origin._replace(batch=batches[id(origin.source), id(origin.batch)])
        # A skin follows the copies of its joints if they were all copied, or else the originals if they are at hand.
        if skin := old.skins.get(node):
            if copy_of.keys() >= set(skin.joints.tolist()):
                joints = np.array([copy_of[joint] for joint in skin.joints.tolist()])
                skeleton = None if skin.skeleton is None else copy_of.get(skin.skeleton)
                new.skins[copy] = Skin(joints, skin.inverse_binds, skeleton)
            elif source is target:
                new.skins[copy] = skin


def adopt(target: Store, source: Store, root: int) -> None:
    """Moves a subtree to another store. The user's objects, hooks and listeners then refer to the new nodes."""
    source.playback.refuse_in_step("an object cannot go to another scene, or under an object that is in none,")
    copy_of = copy_trees(source, [root], target, merge=True)
    if source.scenes:
        with source.edit("Move to another scene"):
            source.set_parent([root], NO_PARENT)
            source.put(list(copy_of), deleted=True)
    old, new = source.hooks, target.hooks
    for node in old.objects.keys() & copy_of.keys():
        new.objects[copy_of[node]] = handle = old.objects.pop(node)
        handle.rebind(target, copy_of[node])
    for hook, nodes in old.overriding.items():
        new.overriding[hook].update(copy_of[node] for node in nodes & copy_of.keys())
        nodes.difference_update(copy_of)
    for node in old.render_listeners.keys() & copy_of.keys():
        new.render_listeners[copy_of[node]] = old.render_listeners.pop(node)
    new.followed |= {copy_of[a]: copy_of[b] for a, b in old.followed.items() if a in copy_of and b in copy_of}
