"""Edits of the hierarchy: reparent, reorder, group, ungroup, duplicate, delete and rename."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.animation import WEIGHTS
from okeditor.core.data.arrays import Array
from okeditor.core.data.skin import Skin
from okeditor.core.data.text import counted
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION
from okeditor.core.data.tree_index import preorder
from okeditor.core.edit.transform_edits import (
    Nodes,
    add_group_node,
    factor_shear,
    inverse_worlds,
    label,
    nearest_trs,
    outermost,
    set_trs,
    world_matrices,
)
from okeditor.core.errors import EditError
from okeditor.core.store.copying import copy_trees
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_PARENT
from okeditor.core.store.undo import UndoStep


def _step_name(store: Store, verb: str, nodes: Nodes) -> str:
    return f"{verb} '{label(store, int(nodes[0]))}'" if len(nodes) == 1 else f"{verb} {counted(len(nodes), 'object')}"


def select(store: Store, nodes: Nodes) -> None:
    """Sets the selection that the open undo step leaves behind."""
    if store.history:
        store.history.selection = np.asarray(nodes, np.int64)


@contextmanager
def restructuring(store: Store, name: str) -> Iterator[UndoStep]:
    """Makes the block one undo step, and refuses it if it breaks a skin that was intact before."""
    data = store.data

    def is_intact(node: int, skin: Skin) -> bool:
        return skin.has_common_root(data.lineage) and store.scene_key(node) == store.scene_key(int(skin.joints[0]))

    intact = {
        node: skin for node, skin in data.skins.items() if store.scene_key(node) != NO_PARENT and is_intact(node, skin)
    }
    with store.edit(name) as step:
        yield step
        for node, skin in intact.items():
            if store.scene_key(node) == NO_PARENT:
                continue
            if len(deleted := skin.joints[data.nodes.deleted[skin.joints]]):
                raise EditError(f"'{data.names[deleted[0]]}' is a joint that {store.path(node)} still uses")
            if not is_intact(node, skin):
                raise EditError(f"that would separate the joints of {store.path(node)} from their common root")


def _refuse_shared_roots(store: Store, nodes: Array) -> None:
    roots = set(nodes[store.data.nodes.parent[nodes] < NO_PARENT].tolist())
    seen: set[int] = set()
    for key in store.scenes if roots else ():
        listed = roots.intersection(store.data.children[key])
        if shared := seen & listed:
            raise EditError(f"{store.path(shared.pop())} is a root of several scenes, and would leave the others")
        seen |= listed


def link(store: Store, node: int, parent: int, index: int | None = None) -> None:
    """Attaches or, with NO_PARENT, detaches a node as the engine does: it keeps its local transform.

    `index` is the node's position among its new siblings after the move.
    """
    if not store.scenes:  # A tree that is still being built has no skins, scenes or history.
        return store.set_parent([node], parent, index)
    refuse_deleted(store, parent)
    _refuse_shared_roots(store, np.array([node]))
    with restructuring(store, "Detach" if parent == NO_PARENT else "Attach"):
        store.set_parent([node], parent, index)
        _undelete(store, [node])


def _undelete(store: Store, nodes: list[int]) -> None:
    """Clears the `deleted` flag on subtrees that have just been linked in: new copies, or objects deleted earlier."""
    if store.data.nodes.deleted[nodes].any():
        store.put(preorder(nodes, store.data.children), deleted=False)


def refuse_deleted(store: Store, node: int) -> None:
    """Raises an EditError for a deleted node. Call it before an edit reads anything.

    It first undoes what steps of the game loop have changed, since one of them may have spawned this very node.
    """
    store.playback.undo_step_edits()
    if node >= 0 and store.data.nodes.deleted[node]:
        raise EditError(f"'{label(store, node)}' has been deleted, or the edit that added it was undone")


def reparent(
    store: Store,
    nodes: Nodes,
    parent: int,
    index: int | None = None,
    keep_world: bool = True,
    above: Array | None = None,
) -> None:
    """Moves the nodes under `parent`: before the child that is now at `index`, or last.

    New copies have no parent yet, so for them `above` gives the world matrix of each original's parent.
    """
    data = store.data
    ids = outermost(store, nodes) if above is None else np.asarray(nodes, np.int64)
    if not len(ids):
        return
    refuse_deleted(store, parent)
    siblings, moving = data.children.get(parent, []), set(ids.tolist())
    if ancestors := moving.intersection(data.lineage(parent)):
        path = store.path(ancestors.pop())
        raise EditError(f"{path} cannot go under {store.path(parent)}: it would be its own ancestor")
    arriving = ~np.isin(ids, siblings)  # A mask of `ids`. The others only change their place among their siblings.
    only_reorders = not arriving.any()
    _refuse_shared_roots(store, ids[arriving])
    at = sum(sibling not in moving for sibling in siblings[:index])
    if only_reorders and siblings[at : at + len(ids)] == ids.tolist():
        return
    with restructuring(store, _step_name(store, "Reorder" if only_reorders else "Reparent", ids)) as step:
        if above is None:
            _note_animation(store, ids[arriving], parent, keep_world, step)
        tops = ids.copy()
        if keep_world and not only_reorders:
            above = world_matrices(store, data.nodes.parent[ids]) if above is None else above
            if (displaced := arriving & (above != world_matrices(store, np.array([parent]))).any((1, 2))).any():
                old_to_new = inverse_worlds(store, np.array([parent])) @ above[displaced]
                tops[displaced] = _keep_world_transforms(store, ids[displaced], old_to_new, step)
        store.set_parent(
            tops.tolist(), parent, at, only_from=parent if parent < NO_PARENT and only_reorders else NO_PARENT
        )
        _undelete(store, ids.tolist())
        _link_under_holders(store, tops, ids)


def _link_under_holders(store: Store, tops: Array, ids: Array) -> None:
    """Puts each node under its innermost holder. `tops` is what `_keep_world_transforms` returned for `ids`."""
    for top, node in np.column_stack([tops, ids])[tops != ids].tolist():
        inner = store.data.children.get(top)
        store.set_parent([node], inner[0] if inner else top)


def _keep_world_transforms(store: Store, ids: Array, old_to_new: Array, step: UndoStep) -> Array:
    """Changes local transforms so that the nodes stay in place in the world under a new parent.

    `old_to_new` is n x 4 x 4: for each node, the matrix from its old parent's space to the new one's. A TRS cannot
    hold shear, and an animation would overwrite it, so such a node needs one or two new groups above it, its *holders*.
    Returns what to link to the new parent: each node itself, or its outermost holder.
    """
    data = store.data
    local = old_to_new @ store.playback.starting_matrices(ids)
    trs, exact = nearest_trs(local)
    # These are masks of `ids`.
    differs = np.abs(old_to_new - np.eye(4)).max((1, 2)) > 1e-14
    only_translates = np.abs(old_to_new[:, :3, :3] - np.eye(3)).max((1, 2)) <= 1e-14
    animated = np.array([bool(data.animated.get(node, set()) - {WEIGHTS}) for node in ids.tolist()], bool)
    fits_trs = differs & exact & ~animated

    # Where a translation is enough, keep the rotation and the scale exactly as they were typed.
    trs[only_translates, 3:] = store.playback.starting_trs(ids[only_translates])[:, 3:]
    set_trs(store, ids[fits_trs], trs[fits_trs])

    tops = ids.copy()
    for at in np.flatnonzero(differs & ~fits_trs).tolist():
        node, name = int(ids[at]), f"{data.names[ids[at]]} holder".strip()
        if animated[at]:
            own, fits = nearest_trs(old_to_new[at : at + 1])
            chain = [add_group_node(store, name, each) for each in (own if fits[0] else factor_shear(old_to_new[at]))]
            if len(chain) > 1:
                store.set_parent(chain[1:], chain[0])
            tops[at] = chain[0]
            note = f"'{label(store, node)}' is animated, so it goes inside '{name}': its animation plays as before."
        else:
            outer, inner = factor_shear(local[at])
            tops[at] = add_group_node(store, name, outer)
            set_trs(store, node, inner)
            note = f"Keeping '{label(store, node)}' in place needs shear, so it goes inside '{name}'."
        step.notes.append(note)
    return tops


def _note_animation(store: Store, ids: Array, parent: int, keep_world: bool, step: UndoStep) -> None:
    """Tells the user which animations the first 20 nodes will start or stop following under their new parent."""
    data = store.data
    moved = {node for node, paths in data.animated.items() if paths - {WEIGHTS}}
    new = moved.intersection(data.lineage(parent))
    for node in ids[:20].tolist() if moved else ():
        old, name = moved.intersection(data.lineage(node)[:-1]), label(store, node)
        if old - new:
            step.notes.append(f"'{name}' no longer follows the animation of '{label(store, min(old - new))}'.")
        if new - old:
            step.notes.append(f"'{name}' now follows the animation of '{label(store, min(new - old))}'.")
        if node in moved:
            how = "with the same keys" if keep_world else "relative to its new parent"
            step.notes.append(f"The animation of '{name}' goes with it, {how}.")


def move_among_siblings(store: Store, nodes: Array, by: int) -> None:
    """Moves the nodes one place earlier, or later if `by` is positive, among the siblings of the last node.

    Those with another parent stay where they are.
    """
    data = store.data
    refuse_deleted(store, int(nodes[-1]))
    parent = _parent_in_scene(store, int(nodes[-1]))
    indices = np.flatnonzero(np.isin(data.children[parent], nodes))
    index = max(int(indices[0]) - 1, 0) if by < 0 else int(indices[-1]) + 2
    reparent(store, [data.children[parent][at] for at in indices.tolist()], parent, index)


def promote(store: Store, nodes: Nodes) -> None:
    """Makes roots of the nodes, and puts them right after the root that held the first one."""
    data = store.data
    ids = outermost(store, nodes)
    ids = ids[data.nodes.parent[ids] >= 0]
    if len(ids):
        root = data.lineage(int(ids[0]))[0]
        key = _parent_in_scene(store, root)
        with store.edit(_step_name(store, "Promote", ids)):
            reparent(store, ids, key, data.children[key].index(root) + 1)


def _parent_in_scene(store: Store, node: int) -> int:
    """Returns the node's parent, or for a root its scene's key. It raises an EditError if there is neither."""
    key = store.parent_key(node)
    if key == NO_PARENT:
        raise EditError(f"{store.path(node)} is in no scene")
    return key


def group(store: Store, nodes: Nodes, name: str = "group") -> int:
    """Puts the nodes in a new group and returns its id. It takes the first node's place among its siblings.

    Its origin is the mean of theirs, unless that would need holders for animated nodes or the parent has a zero scale.
    """
    data = store.data
    ids = outermost(store, nodes)
    if not len(ids):
        raise EditError("there is nothing to group")
    members = ids.tolist()
    key = _parent_in_scene(store, members[0])
    trs = IDENTITY_TRS.copy()
    if data.animated.keys().isdisjoint(members) and (key < 0 or store.snapshot().transforms.rank[key] == 3):
        trs[POSITION] = (inverse_worlds(store, np.array([key]))[0] @ world_matrices(store, ids)[:, :, 3].mean(0))[:3]
    several_roots = data.lineage(members[0])[0] != data.lineage(members[-1])[0]
    with restructuring(store, _step_name(store, "Group", ids)) as step:
        new = add_group_node(store, name, trs)
        store.set_parent([new], key, data.children[key].index(members[0]))
        siblings_in_place = not trs[POSITION].any() and set(members) <= set(data.children[key])
        reparent(store, ids, new, keep_world=not siblings_in_place)
        if several_roots and key >= 0:
            root = label(store, data.lineage(new)[0])
            step.notes.append(f"They are all under the root '{root}' now, and sort with it.")
        select(store, [new])
    return new


def ungroup(store: Store, nodes: Nodes) -> None:
    """Puts each node's children in its place. The node is deleted, unless it has geometry or data of its own."""
    data = store.data
    groups = [node for node in outermost(store, nodes).tolist() if data.children.get(node)]
    if not groups:
        raise EditError("there is nothing to ungroup: no selected object has children")
    ids = np.array(groups)
    _refuse_shared_roots(store, ids)
    parents = [_parent_in_scene(store, node) for node in groups]
    counts = [len(data.children[node]) for node in groups]
    freed = np.concatenate([data.children[node] for node in groups])
    has_data = data.extended.union(data.lenses, data.lights, data.extras, data.animated)
    with restructuring(store, _step_name(store, "Ungroup", ids)) as step:
        _note_animation(store, freed, parents[0], True, step)
        old_to_new = np.repeat(store.playback.starting_matrices(ids), counts, axis=0)
        tops = _keep_world_transforms(store, freed, old_to_new, step)
        for node in groups:
            store.put_entry("children", node, [])
        store.put(freed, parent=NO_PARENT)
        tops_by_group = zip(groups, np.split(tops, np.cumsum(counts)), strict=False)
        _insert_after(store, parents, {node: own.tolist() for node, own in tops_by_group})
        _link_under_holders(store, tops, freed)
        kept = [node for node in groups if node in has_data or data.primitives_of(node)]
        for node in kept:
            step.notes.append(f"'{label(store, node)}' stays, since it has geometry, an animation or data of its own.")
        delete(store, np.setdiff1d(ids, kept))
        select(store, freed)


def _insert_after(store: Store, parents: list[int], after: dict[int, list[int]]) -> None:
    """Links the unlinked nodes `after[node]` in right after each `node`, whose parent is in `parents`.

    It rewrites each list of siblings only once, however many nodes go into it.
    """
    for key in dict.fromkeys(parents):
        siblings = [each for node in store.data.children[key] for each in (node, *after.get(node, ()))]
        store.put_entry("children", key, siblings)
    counts = [len(new) for new in after.values()]
    store.put([each for new in after.values() for each in new], parent=np.repeat(parents, counts))


def duplicate(store: Store, nodes: Nodes) -> Array:
    """Puts a copy right after each node, and returns the copies' ids. They share the meshes and materials."""
    ids = outermost(store, nodes).tolist()
    parents = [_parent_in_scene(store, node) for node in ids]
    if not ids:
        return np.empty(0, np.int64)
    copy_of = copy_trees(store, ids, store)
    copies = [copy_of[node] for node in ids]
    with store.edit(_step_name(store, "Duplicate", ids)):
        for key in dict.fromkeys(parents):
            siblings = store.data.children[key]
            make_names_unique(store, [copy_of[node] for node in siblings if node in copy_of], siblings)
        _insert_after(store, parents, {node: [copy_of[node]] for node in ids})
        _undelete(store, copies)
        select(store, copies)
    return np.array(copies)


def make_names_unique(store: Store, new: Sequence[int], siblings: Sequence[int]) -> None:
    """Numbers each new node whose name a sibling has, as in "box 2", so that the siblings' paths stay the same."""
    data = store.data
    taken, last = {data.names[node] for node in siblings}, dict[str, int]()
    for node in sorted(new):
        name = data.names[node]
        head, _, tail = name.rpartition(" ")
        stem = head if head and tail.isdigit() else name
        while name and name in taken:
            last[stem] = last.get(stem, 1) + 1
            name = f"{stem} {last[stem]}"
        taken.add(name)
        if name != data.names[node]:
            store.put_entry("names", node, name)


def delete(store: Store, nodes: Nodes, scene: int | None = None) -> None:
    """Deletes the subtrees. A root that several scenes share is only removed from its own scene, or from `scene`."""
    data = store.data
    ids = outermost(store, nodes)
    if not len(ids):
        return
    roots = data.nodes.parent[ids] < NO_PARENT
    with restructuring(store, _step_name(store, "Delete", ids)) as step:
        if roots.any():
            store.set_parent(ids[roots].tolist(), NO_PARENT, only_from=scene or store.scene_key(int(ids[roots][0])))
        if not roots.all():
            store.set_parent(ids[~roots].tolist(), NO_PARENT)
        gone = ids[data.nodes.parent[ids] == NO_PARENT]
        if len(gone) < len(ids):
            step.notes.append("Other scenes share that root, and keep it.")
        store.put(np.array(preorder(gone.tolist(), data.children), np.int64), deleted=True)
        select(store, [])


def rename(store: Store, nodes: Nodes, name: str) -> None:
    """Names a node. Several nodes get the name followed by a number."""
    set_names(store, nodes, [name] if len(nodes) == 1 else [f"{name} {at + 1}" for at in range(len(nodes))])


def set_names(store: Store, nodes: Nodes, names: Sequence[str]) -> None:
    """Gives each node a name of its own."""
    ids = np.asarray(nodes, np.int64)
    store.playback.undo_step_edits()
    for node in ids[store.data.nodes.deleted[ids]].tolist():
        refuse_deleted(store, node)
    old = store.data.names
    new = {node: checked_name(name) for node, name in zip(ids.tolist(), names, strict=True) if name != old[node]}
    store.put_names(new, _step_name(store, "Rename", nodes))


def checked_name(name: str) -> str:
    """Returns the name if it can be saved as UTF-8, and otherwise raises an EditError."""
    try:
        name.encode()
    except UnicodeEncodeError:
        raise EditError(f"the name {name!a} is not valid Unicode") from None
    return name
