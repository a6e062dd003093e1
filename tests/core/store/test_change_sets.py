"""Each kind of edit tells the listeners what it has changed, and so do its undo and its redo."""

from functools import reduce
from operator import or_

import pytest
from support.animated import two_panes

from okeditor import Lens, Light, Material, RenderListener
from okeditor.core.store.changes import Changed

# The ids of the nodes. The first three come from the file, and LEAF is a camera among the roots.
NEAR, FAR, ROOT, LEAF, NEW = range(5)
SCENE = -2
PERSPECTIVE = {"yfov": 1, "znear": 0.1}


@pytest.fixture
def document(tmp_path):
    builder = two_panes()
    builder.add("nodes", name="leaf", camera=builder.add("cameras", type="perspective", perspective=PERSPECTIVE))
    builder.variant("blue", {0: 1})
    return builder.load(tmp_path)


def announced(document, action):
    """Returns the kinds, the moved nodes, the relinked nodes and those with new extras, over all change sets."""
    heard = []
    document.store.listeners.append(heard.append)
    action()
    document.store.listeners.remove(heard.append)
    kinds, *nodes = zip(*heard, strict=True)
    return reduce(or_, kinds), *(set().union(*each) for each in nodes)


def changes(kinds, moved=(), relinked=(), new_extras=()):
    return kinds, set(moved), set(relinked), set(new_extras)


EDITS = {
    "move": (lambda near, leaf: near.move(1, 0, 0), changes(Changed.TRANSFORMS, moved=[NEAR])),
    "rotate": (lambda near, leaf: near.rotate(1, 0, 0), changes(Changed.TRANSFORMS, moved=[NEAR])),
    "rename": (lambda near, leaf: setattr(near, "name", "pane"), changes(Changed.NAMES)),
    "extras": (lambda near, leaf: setattr(near, "extras", {"a": 1}), changes(Changed.PROPERTIES, new_extras=[NEAR])),
    "traits": (lambda near, leaf: near.set_traits(draw_within=5), changes(Changed.PROPERTIES, new_extras=[NEAR])),
    "hide": (lambda near, leaf: setattr(near, "visible", False), changes(Changed.PROPERTIES)),
    "light": (lambda near, leaf: setattr(near, "light", Light()), changes(Changed.PROPERTIES)),
    "lens": (lambda near, leaf: setattr(leaf, "lens", Lens(30)), changes(Changed.PROPERTIES)),
    "rename scene": (lambda near, leaf: setattr(near.scene, "name", "new"), changes(Changed.PROPERTIES)),
    "edit material": (lambda near, leaf: near.edit_material(roughness=0.1), changes(Changed.PRIMITIVES)),
    "assign material": (lambda near, leaf: near.set_material(Material()), changes(Changed.PRIMITIVES)),
    "add range": (lambda near, leaf: near.add_range(near.ranges[0].mesh), changes(Changed.PRIMITIVES, moved=[NEAR])),
    "reorder": (lambda near, leaf: near.reparent(near.parent), changes(Changed.HIERARCHY, [NEAR], [ROOT])),
    "reparent": (lambda near, leaf: near.reparent(leaf), changes(Changed.HIERARCHY, [NEAR], [ROOT, LEAF])),
    "promote": (lambda near, leaf: near.reparent(None), changes(Changed.HIERARCHY, [NEAR], [ROOT, SCENE])),
    "delete": (lambda near, leaf: near.delete(), changes(Changed.HIERARCHY | Changed.PROPERTIES, [NEAR], [ROOT])),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_and_its_undo_and_redo_announce_the_same_changes(document, name):
    (edit, expected), find = EDITS[name], document.scene.find
    for action in (lambda: edit(find("/root/near"), find("/leaf")), document.undo, document.redo):
        version = document.store.version
        assert announced(document, action) == expected
        assert document.store.version > version


def test_a_copy_announces_its_new_rows_and_its_undo_only_unlinks_them(document):
    linked = Changed.HIERARCHY | Changed.NAMES | Changed.PROPERTIES
    near = document.scene.find("/root/near")
    assert announced(document, near.duplicate) == changes(linked | Changed.PRIMITIVES, [NEW], [ROOT])
    assert announced(document, document.undo) == changes(linked, [NEW], [ROOT])


def test_choosing_a_variant_changes_the_primitives(document):
    assert announced(document, lambda: setattr(document, "variant", "blue")) == changes(Changed.PRIMITIVES)


def test_playing_and_listeners_leave_the_version_and_the_snapshot_alone(document):
    scene, near = document.scene, document.scene.find("/root/near")
    near.step_self = lambda dt: near.move(dt, 0, 0)
    version, snapshot = document.store.version, document.store.snapshot()
    assert announced(document, lambda: scene.advance(0.1)) == changes(Changed.PLAYBACK)
    assert announced(document, scene.reset) == changes(Changed.PLAYBACK)
    assert announced(document, lambda: setattr(scene, "listener", RenderListener())) == changes(Changed.HOOKS)
    assert document.store.version == version
    assert document.store.snapshot() is snapshot


def test_what_a_step_edits_is_announced_again_when_a_reset_takes_it_back(document):
    scene, near = document.scene, document.scene.find("/root/near")
    near.step_self = lambda dt: near.edit_material(roughness=0.1)
    assert announced(document, lambda: scene.step(0.1)) == changes(Changed.PLAYBACK | Changed.PRIMITIVES)
    assert announced(document, scene.reset) == changes(Changed.PLAYBACK | Changed.PRIMITIVES)
