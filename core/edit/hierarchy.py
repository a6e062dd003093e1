"""Reparent, group, ungroup, duplicate and delete."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.skin import Skin
from okeditor.core.data.text import counted
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION
from okeditor.core.data.tree_index import preorder
from okeditor.core.edit.transform_edits import add_helper, as_trs, inverses, outermost, set_trs, unshear, worlds
from okeditor.core.errors import EditError
from okeditor.core.store.copying import copy_trees
from okeditor.core.store.store import Store
from okeditor.core.store.tables import FREE
from okeditor.core.store.undo import UndoStep

Nodes = Sequence[int] | Array


def _label(store: Store, node: int) -> str:
    return store.data.names[node] or store.path(node)


def _named(store: Store, verb: str, nodes: Array) -> str:
    return f"{verb} '{_label(store, int(nodes[0]))}'" if len(nodes) == 1 else f"{verb} {counted(len(nodes), 'object')}"


def select(store: Store, nodes: Nodes) -> None:
    if store.history:
        store.history.selection = np.asarray(nodes, np.int64)


@contextmanager
def restructuring(store: Store, name: str) -> Iterator[UndoStep]:
    """A step that is refused if it breaks a skin that was whole."""

    def whole(node: int, skin: Skin) -> bool:
        return skin.holds_together(store.data.lineage) and store.scene_key(node) == store.scene_key(int(skin.joints[0]))

    before = [
        (node, skin) for node, skin in store.data.skins.items() if store.scene_key(node) != FREE and whole(node, skin)
    ]
    with store.edit(name) as step:
        yield step
        for node, skin in before:
            if store.scene_key(node) == FREE:
                continue
            for joint in skin.joints[store.data.nodes.deleted[skin.joints]][:1].tolist():
                raise EditError(f"'{store.data.names[joint]}' is a joint that {store.path(node)} still uses")
            if not whole(node, skin):
                raise EditError(f"that would part the joints of {store.path(node)} from their common root")


def _refuse_shared(store: Store, nodes: Array) -> None:
    roots = set(nodes[store.data.nodes.parent[nodes] < FREE].tolist())
    seen: set[int] = set()
    for key in store.scenes if roots else ():
        listed = roots.intersection(store.data.children[key])
        for root in seen & listed:
            raise EditError(f"{store.path(root)} is a root of several scenes, and would leave the others")
        seen |= listed


def link(store: Store, node: int, parent: int, index: int | None = None) -> None:
    """The engine's attach and detach: the local transform stays, and `index` is the node's new place."""
    if not store.scenes:  # A tree being built has no skins, scenes or history to mind.
        return store.set_parent([node], parent, index)
    refuse_deleted(store, parent)
    _refuse_shared(store, np.array([node]))
    with restructuring(store, "Detach" if parent == FREE else "Attach"):
        store.set_parent([node], parent, index)
        _revive(store, [node])


def _revive(store: Store, nodes: list[int]) -> None:
    """Copies, and deleted objects whose handles are linked in again, come to life."""
    if store.data.nodes.deleted[nodes].any():
        store.put(preorder(nodes, store.data.children), deleted=False)


def refuse_deleted(store: Store, node: int) -> None:
    """To be called before an edit reads anything. It takes back what steps have changed, which may be this node."""
    store.playback.undo_step_edits()
    if node >= 0 and store.data.nodes.deleted[node]:
        raise EditError(f"'{_label(store, node)}' has been deleted, or its making undone")


def reparent(
    store: Store,
    nodes: Nodes,
    parent: int,
    index: int | None = None,
    keep_world: bool = True,
    above: Array | None = None,
) -> None:
    """Under a node or a scene's key: before the child that is now at `index`, or last.

    For new copies, `above` has the world matrix that each is to be kept under.
    """
    ids = outermost(store, nodes) if above is None else np.asarray(nodes, np.int64)
    if not len(ids):
        return
    refuse_deleted(store, parent)
    for node in set(store.data.lineage(parent)).intersection(ids.tolist()):
        raise EditError(f"{store.path(node)} cannot go under {store.path(parent)}: it would be its own ancestor")
    siblings, moving = store.data.children.get(parent, []), set(ids.tolist())
    staying = np.isin(ids, siblings)
    _refuse_shared(store, ids[~staying])
    at = sum(sibling not in moving for sibling in siblings[:index])
    if staying.all() and siblings[at : at + len(ids)] == ids.tolist():
        return
    with restructuring(store, _named(store, "Reorder" if staying.all() else "Reparent", ids)) as step:
        _note_animation(store, ids[~staying] if above is None else ids[:0], parent, keep_world, step)
        tops = ids.copy()
        if keep_world and not staying.all():
            above = worlds(store, store.data.nodes.parent[ids]) if above is None else above
            displaced = ~staying & (above != worlds(store, np.array([parent]))).any((1, 2))
            change = inverses(store, np.array([parent])) @ above[displaced] if displaced.any() else above[:0]
            tops[displaced] = _compensate(store, ids[displaced], change, step)
        store.set_parent(tops.tolist(), parent, at, only_from=parent if parent < FREE and staying.all() else FREE)
        _revive(store, ids.tolist())
        _enter_helpers(store, tops, ids)


def _enter_helpers(store: Store, tops: Array, ids: Array) -> None:
    for top, node in zip(tops[tops != ids].tolist(), ids[tops != ids].tolist(), strict=True):
        store.set_parent([node], store.data.children[top][0] if store.data.children.get(top) else top)


def _compensate(store: Store, ids: Array, change: Array, step: UndoStep) -> Array:
    """Makes up for a new parent. Returns each node, or the top of the helpers that must go above it."""
    tops, needed = ids.copy(), np.abs(change - np.eye(4)).max((1, 2)) > 1e-14
    animated = np.array([bool(store.data.animated.get(node, set()) - {"weights"}) for node in ids.tolist()], bool)
    local = change @ store.playback.starting_matrices(ids)
    trs, exact = as_trs(local)
    plain = needed & exact & ~animated
    # A mere shift leaves the rotation and scale as they were typed.
    shifted = np.abs(change[:, :3, :3] - np.eye(3)).max((1, 2)) <= 1e-14
    trs[shifted, 3:] = store.playback.starting_trs(ids[shifted])[:, 3:]
    set_trs(store, ids[plain], trs[plain])
    for at in np.flatnonzero(needed & ~plain).tolist():
        node, name = int(ids[at]), f"{store.data.names[ids[at]]} holder".strip()
        if animated[at]:
            own, fits = as_trs(change[at : at + 1])
            chain = [add_helper(store, name, each) for each in (own if fits[0] else unshear(change[at]))]
            if len(chain) > 1:
                store.set_parent(chain[1:], chain[0])
            tops[at] = chain[0]
            step.notes.append(
                f"'{_label(store, node)}' is animated, so it goes inside '{name}': its animation plays as before."
            )
        else:
            outer, inner = unshear(local[at])
            tops[at] = add_helper(store, name, outer)
            set_trs(store, node, inner)
            step.notes.append(f"Keeping '{_label(store, node)}' in place needs shear, so it goes inside '{name}'.")
    return tops


def _note_animation(store: Store, ids: Array, parent: int, keep_world: bool, step: UndoStep) -> None:
    moved = {node for node, paths in store.data.animated.items() if paths - {"weights"}}
    new = moved.intersection(store.data.lineage(parent))
    for node in ids[:20].tolist() if moved else ():
        old, name = moved.intersection(store.data.lineage(node)[:-1]), _label(store, node)
        if old - new:
            step.notes.append(f"'{name}' no longer follows the animation of '{_label(store, min(old - new))}'.")
        if new - old:
            step.notes.append(f"'{name}' now follows the animation of '{_label(store, min(new - old))}'.")
        if node in moved:
            how = "with the same keys" if keep_world else "relative to its new parent"
            step.notes.append(f"The animation of '{name}' goes with it, {how}.")


def shift(store: Store, nodes: Array, by: int) -> None:
    """Earlier or later among the siblings of the last node. Those with another parent stay."""
    refuse_deleted(store, int(nodes[-1]))
    parent = _holder(store, int(nodes[-1]))
    places = np.flatnonzero(np.isin(store.data.children[parent], nodes))
    index = max(int(places[0]) - 1, 0) if by < 0 else int(places[-1]) + 2
    reparent(store, [store.data.children[parent][at] for at in places.tolist()], parent, index)


def promote(store: Store, nodes: Nodes) -> None:
    """Makes roots of the nodes, just after the root that held the first."""
    ids = outermost(store, nodes)
    ids = ids[store.data.nodes.parent[ids] >= 0]
    if len(ids):
        root = store.data.lineage(int(ids[0]))[0]
        key = _holder(store, root)
        with store.edit(_named(store, "Promote", ids)):
            reparent(store, ids, key, store.data.children[key].index(root) + 1)


def _holder(store: Store, node: int) -> int:
    key = store.parent_key(node)
    if key == FREE:
        raise EditError(f"{store.path(node)} is in no scene")
    return key


def group(store: Store, nodes: Nodes, name: str = "group") -> int:
    """Puts the nodes in a new group, in the first one's place, with its origin amid theirs."""
    ids = outermost(store, nodes)
    if not len(ids):
        raise EditError("there is nothing to group")
    key = _holder(store, int(ids[0]))
    trs = IDENTITY_TRS.copy()
    if not any(node in store.data.animated for node in ids.tolist()) and (
        key < 0 or store.snapshot().transforms.rank[key] == 3
    ):
        trs[POSITION] = (inverses(store, np.array([key]))[0] @ worlds(store, ids)[:, :, 3].mean(0))[:3]
    several_roots = store.data.lineage(int(ids[0]))[0] != store.data.lineage(int(ids[-1]))[0]
    with restructuring(store, _named(store, "Group", ids)) as step:
        new = add_helper(store, name, trs)
        store.set_parent([new], key, store.data.children[key].index(int(ids[0])))
        siblings_in_place = not trs[POSITION].any() and set(ids.tolist()) <= set(store.data.children[key])
        reparent(store, ids, new, keep_world=not siblings_in_place)
        if several_roots and key >= 0:
            step.notes.append(
                f"They are all under the root '{_label(store, store.data.lineage(new)[0])}' now, and sort with it."
            )
        select(store, [new])
    return new


def ungroup(store: Store, nodes: Nodes) -> None:
    """Puts each node's children in its place. The node goes too, unless it is more than a group."""
    ids = np.array([node for node in outermost(store, nodes).tolist() if store.data.children.get(node)], np.int64)
    if not len(ids):
        raise EditError("there is nothing to ungroup: no selected object has children")
    _refuse_shared(store, ids)
    holders = [_holder(store, node) for node in ids.tolist()]
    counts = [len(store.data.children[node]) for node in ids.tolist()]
    freed = np.array([child for node in ids.tolist() for child in store.data.children[node]])
    data = (
        store.data.lenses.keys()
        | store.data.lights.keys()
        | store.data.extras.keys()
        | store.data.animated.keys()
        | store.data.extended
    )
    with restructuring(store, _named(store, "Ungroup", ids)) as step:
        _note_animation(store, freed, holders[0], True, step)
        tops = _compensate(store, freed, np.repeat(store.playback.starting_matrices(ids), counts, axis=0), step)
        after = dict(zip(ids.tolist(), np.split(tops, np.cumsum(counts)), strict=False))
        for node in ids.tolist():
            store.put_entry("children", node, [])
        store.put(freed, parent=FREE)
        _insert_after(store, holders, {node: each.tolist() for node, each in after.items()})
        _enter_helpers(store, tops, freed)
        kept = [node for node in ids.tolist() if node in data or store.data.primitives_of(node)]
        step.notes += [
            f"'{_label(store, node)}' stays, since it has geometry, an animation or data of its own." for node in kept
        ]
        delete(store, np.setdiff1d(ids, kept))
        select(store, freed)


def _insert_after(store: Store, holders: list[int], after: dict[int, list[int]]) -> None:
    """Links free nodes in after others, touching each list of siblings once."""
    for key in dict.fromkeys(holders):
        store.put_entry(
            "children", key, [each for node in store.data.children[key] for each in (node, *after.get(node, ()))]
        )
    store.put(
        [each for new in after.values() for each in new],
        parent=np.repeat(holders, [len(new) for new in after.values()]),
    )


def duplicate(store: Store, nodes: Nodes) -> Array:
    """Each copy comes right after its original, and shares its meshes and materials."""
    ids = outermost(store, nodes).tolist()
    holders = [_holder(store, node) for node in ids]
    if not ids:
        return np.empty(0, np.int64)
    twins = copy_trees(store, ids, store)
    with store.edit(_named(store, "Duplicate", np.array(ids))):
        for key in dict.fromkeys(holders):
            name_apart(
                store, [twins[node] for node in store.data.children[key] if node in twins], store.data.children[key]
            )
        _insert_after(store, holders, {node: [twins[node]] for node in ids})
        _revive(store, [twins[node] for node in ids])
        select(store, copies := np.array([twins[node] for node in ids]))
    return copies


def name_apart(store: Store, new: Sequence[int], siblings: Sequence[int]) -> None:
    """Numbers new nodes whose names are taken, so that the paths of the old ones hold."""
    taken, last = {store.data.names[node] for node in siblings}, dict[str, int]()
    for node in sorted(new):
        name = store.data.names[node]
        stem = head if (head := name.rpartition(" ")[0]) and name.rpartition(" ")[2].isdigit() else name
        while name and name in taken:
            last[stem] = last.get(stem, 1) + 1
            name = f"{stem} {last[stem]}"
        taken.add(name)
        if name != store.data.names[node]:
            store.put_entry("names", node, name)


def delete(store: Store, nodes: Nodes, scene: int | None = None) -> None:
    """A root that other scenes share leaves only its own scene, or `scene`."""
    ids = outermost(store, nodes)
    if not len(ids):
        return
    roots = store.data.nodes.parent[ids] < FREE
    with restructuring(store, _named(store, "Delete", ids)) as step:
        if roots.any():
            store.set_parent(ids[roots].tolist(), FREE, only_from=scene or store.scene_key(int(ids[roots][0])))
        if not roots.all():
            store.set_parent(ids[~roots].tolist(), FREE)
        gone = ids[store.data.nodes.parent[ids] == FREE]
        if len(gone) < len(ids):
            step.notes.append("Other scenes share that root, and keep it.")
        store.put(np.array(preorder(gone.tolist(), store.data.children), np.int64), deleted=True)
        select(store, [])


def rename(store: Store, nodes: Nodes, name: str) -> None:
    """Several nodes get the name with a number."""
    with store.edit(_named(store, "Rename", np.asarray(nodes))):
        for number, node in enumerate(np.asarray(nodes).tolist(), 1):
            refuse_deleted(store, node)
            new = name if len(nodes) == 1 else f"{name} {number}"
            if new != store.data.names[node]:
                store.put_entry("names", node, writable(new))


def writable(name: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise EditError(f"the name {name!a} is not valid Unicode") from None
    return name
