import contextlib

import numpy as np
import pytest
from support.files import CASES, model, triangle_gltf, write_json
from support.random_edits import KEEP_THE_PICTURE, random_edit
from support.scenes import everything, group, pane, scene_of

from okeditor import Document, EditError, OkItem, SceneError, load
from okeditor.core.document.clipboard import paste_glb
from okeditor.core.edit import hierarchy, materials, transform_edits
from okeditor.core.scene.object import row_of


def state(document):
    return [
        (each.path, each.local_matrix.tobytes(), getattr(each, "ranges", None))
        for each in everything(document.scene.roots)
    ]


def geometry(document):
    """Where each mesh is in the world, whatever the hierarchy."""
    items = (each for each in everything(document.scene.roots) if isinstance(each, OkItem) and each.ranges)
    return {each.ranges[0].mesh: each.world_matrix for each in items}


def crooked(seed=0):
    rng = np.random.default_rng(seed)
    document = Document(
        scene_of(group("a", pane("b"), group("c", pane("d"), pane("e"))), group("f", pane("g"), cls=OkItem))
    )
    for each in everything(document.scene.roots):
        each.position, each.rotation = rng.normal(size=(2, 3))
        each.scaling = rng.uniform(0.5, 2, 3) * (rng.choice([1, -1]), 1, 1)
    return document


@pytest.mark.parametrize("seed", range(25))
def test_restructuring_moves_nothing_and_undoes_exactly(seed):
    document, rng = crooked(seed), np.random.default_rng(seed)
    before, placed, start = state(document), geometry(document), document.history.done
    for kind in rng.choice(KEEP_THE_PICTURE, 12):
        with contextlib.suppress(EditError):
            random_edit(document, rng, kind)
        now = geometry(document)
        assert now.keys() == placed.keys()
        assert all(np.allclose(now[mesh], placed[mesh], atol=1e-4) for mesh in placed)
    after, end = state(document), document.history.done
    document.history.go_to(start)
    assert state(document) == before
    document.history.go_to(end)
    assert state(document) == after != before


def test_an_edit_is_one_step_and_all_or_nothing():
    document = load(CASES / "one-root.gltf")
    before, node = state(document), document.scene.find("/house/near")
    with pytest.raises(SceneError), document.edit("Fails"):
        node.name = "pane"
        node.reparent(None)
        node.position = (0, np.nan, 0)
    assert state(document) == before
    assert not document.dirty
    assert not document.history.steps
    with document.edit("Tidy up"):
        node.name, node.position = "pane", (0, 1, 0)
        node.reparent(None)
        document.scene.find("/house/far").delete()
    assert [step.name for step in document.history.steps] == ["Tidy up"]
    assert [each.path for each in everything(document.scene.roots)] == ["/house", "/pane"]
    document.undo()
    assert state(document) == before
    assert not document.dirty


def test_the_saved_state_never_comes_back_by_chance(tmp_path):
    document = load(CASES / "one-root.gltf")
    document.add("box")
    document.save(tmp_path / "a.glb")
    document.undo()
    document.add("cone")
    assert document.dirty


def test_reordering_counts_places_as_they_are_before_the_move():
    document = Document(scene_of(group("p", *map(pane, "abcde"))))
    parent = document.scene.roots[0]
    a, b, c, d, e = parent.children
    document.reparent([d, a], parent, 2)
    assert parent.children == (b, a, d, c, e)
    document.undo()
    document.duplicate([b, d])
    assert [child.name for child in parent.children] == ["a", "b", "b 2", "c", "d", "d 2", "e"]


def test_shear_gets_a_holder_and_the_modifier_keeps_the_local_transform():
    document = crooked()
    node, parent = document.scene.find("/a/c/d"), document.scene.find("/f")
    local = node.local_matrix
    node.reparent(parent)
    assert node.path == "/f/d holder/d"
    assert "shear" in document.history.steps[-1].notes[0]
    document.undo()
    node.reparent(parent, keep_world=False)
    assert node.path == "/f/d"
    assert np.array_equal(node.local_matrix, local)


def refused(document, match, action):
    before, steps = state(document), len(document.history.steps)
    with pytest.raises(EditError, match=match):
        action()
    assert state(document) == before
    assert len(document.history.steps) == steps


def test_a_cycle_a_singular_parent_and_nan_are_refused():
    document = crooked()
    a, d, f = map(document.scene.find, ("/a", "/a/c/d", "/f"))
    refused(document, "own ancestor", lambda: a.reparent(d))
    f.scaling = (1, 0, 1)
    refused(document, "scaled to zero", lambda: d.reparent(f))
    refused(document, "NaN", lambda: setattr(a, "extras", {"x": float("nan")}))
    refused(document, "NaN", lambda: transform_edits.move(document.store, [row_of(a)[1]], np.array([np.nan, 0, 0])))


def skinned_gltf():
    nodes = [
        {"name": "body", "mesh": 0, "skin": 0},
        {"name": "hip", "children": [2]},
        {"name": "knee"},
        {"name": "prop"},
    ]
    return triangle_gltf(scenes=[{"nodes": [0, 1, 3]}, {"nodes": [3]}], nodes=nodes, skins=[{"joints": [1, 2]}])


def test_skins_and_shared_roots_are_protected(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", skinned_gltf()))
    body, hip, knee, prop = everything(document.scene.roots)
    refused(document, "joint that /body still uses", knee.delete)
    refused(document, "common root", lambda: knee.reparent(None))
    refused(document, "common root", knee.detach_from_parent)
    refused(document, "several scenes", lambda: prop.reparent(hip))
    prop.reparent(None, 0)
    prop.delete()
    document.delete([body, hip])
    assert not document.scene.roots
    assert document.scenes[1].roots == (prop,)


def test_reparenting_an_animated_node_keeps_its_keys_and_says_so():
    document = load(model("BoxAnimated"))
    target = document.add("group", position=(5, 0, 0))
    node = next(each for each in everything(document.scene.roots) if row_of(each)[1] in document.store.data.animated)
    local, world = node.local_matrix, node.world_matrix
    node.reparent(target)
    assert np.array_equal(node.local_matrix, local)
    assert np.allclose(node.world_matrix, world)
    assert any("animation plays as before" in note for note in document.history.steps[-1].notes)


def test_set_origin_moves_the_origin_alone():
    document = load(CASES / "sort-origin.gltf")
    node, placed = document.scene.find("/near"), geometry(document)
    node.set_origin((1, 2, 3))
    assert np.allclose(node.position, (1, 2, 3))
    assert all(np.allclose(geometry(document)[mesh], placed[mesh]) for mesh in placed)


def test_a_shared_material_changes_for_all_until_it_is_made_unique():
    document = Document()
    a = document.add("box")
    b = a.duplicate()
    a.edit_material(color=(1, 0, 0, 1))
    assert b.ranges[0].material.color == (1, 0, 0, 1)
    assert len(materials.users(document.store, 0)) == 2
    b.make_material_unique()
    b.edit_material(alpha_mode="blend")
    assert [draw.render_pass for draw in document.scene.draw()] == ["opaque", "blended"]


def test_paste_keeps_the_place_in_the_world_across_documents_and_programs():
    source, target = crooked(1), crooked(2)
    node = source.scene.find("/a/c/d")
    world, clip = node.world_matrix, source.cut([node])
    target.paste(clip, target.scene.find("/f"))
    paste_glb(target.store, clip.glb, target.scene.key)
    pasted = [each for each in everything(target.scene.roots) if each.name.startswith("d") and each.kind == "item"][1:]
    assert len(pasted) == 2
    assert all(np.allclose(each.world_matrix, world, atol=1e-5) for each in pasted)


def test_world_rotation_turns_about_the_pivot_under_a_mirrored_parent():
    document = Document(scene_of(group("a", pane("b", x=2))))
    parent, child = everything(document.scene.roots)
    parent.scaling, parent.rotation = (-2, 2, 2), (0.3, 0.2, 0.1)
    before = child.world_matrix
    transform_edits.rotate(document.store, [row_of(child)[1]], np.array([0.0, 0, 1]), np.pi / 2, np.zeros(3))
    assert np.allclose(child.world_matrix[:3], np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) @ before[:3])


def test_a_paste_in_its_own_document_keeps_each_material_and_the_skin(tmp_path):
    document = Document()
    a, b = document.add("box"), document.add("box")
    a2, b2 = document.paste(document.copy([a, b]))
    a2.edit_material(color=(1, 0, 0, 1))
    assert [each.ranges[0].material.color[1] for each in (a, a2, b, b2)] == [0, 0, 0.8, 0.8]

    document = load(write_json(tmp_path / "a.gltf", skinned_gltf()))
    clip = document.cut([document.scene.find("/body")])
    [body] = document.paste(clip)
    assert row_of(body)[1] in document.store.data.skins
    assert not document.history.steps[-1].notes
    other = Document()
    other.paste(clip)
    assert "not its skin" in other.history.steps[-1].notes[0]


def test_what_is_deleted_or_undone_cannot_be_edited_or_used_as_a_parent():
    document = load(CASES / "one-root.gltf")
    near, far = document.scene.roots[0].children
    far.delete()
    undone = document.add("group")
    document.undo()
    for gone in (far, undone):
        refused(document, "deleted", lambda gone=gone: near.reparent(gone))
        refused(document, "deleted", lambda gone=gone: gone.attach(near))
        refused(document, "deleted", lambda gone=gone: setattr(gone, "name", "z"))


def test_ungrouping_keeps_a_group_that_has_an_animation_or_an_extension(tmp_path):
    pointer = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/translation"}}}
    nodes = [
        {"name": "moves", "children": [2]},
        {"name": "hides", "children": [3], "extensions": {"KHR_node_visibility": {}}},
        {"name": "a"},
        {"name": "b"},
    ]
    gltf = triangle_gltf(
        scenes=[{"nodes": [0, 1]}],
        nodes=nodes,
        animations=[{"channels": [{"sampler": 0, "target": pointer}], "samplers": [{"input": 1, "output": 0}]}],
    )
    document = load(write_json(tmp_path / "a.gltf", gltf))
    document.ungroup(document.scene.roots)
    assert [root.name for root in document.scene.roots] == ["moves", "a", "hides", "b"]


def test_a_pose_never_leaks_into_an_edit():
    document = load(CASES / "one-root.gltf")
    near = document.scene.find("/house/near")
    near.parent.position = (0, 1, 0)
    near.step_self = lambda dt: near.move(5, 0, 0)
    document.scene.step(0.1)
    near.reparent(None)
    assert near.position == (0, 1, 1)


def test_objects_and_scenes_of_others_are_refused_not_taken():
    document, other = load(CASES / "one-root.gltf"), load(CASES / "two-roots.gltf")
    refused(document, "outside this document", lambda: document.scene.roots[0].attach(other.scene.roots[0]))
    refused(document, "another document", lambda: document.add_scene(other.scene))
    own = scene_of(pane("a"))
    for _ in range(2):
        document.add_scene(own)
        assert len(own.roots) == 1
        refused(document, "different scenes", lambda: document.delete([*own.roots, *document.scene.roots]))
        document.undo()


@pytest.mark.parametrize(
    ("names", "by", "order"), [("c", -1, "acbd"), ("ab", 1, "cabd"), ("a", -1, "abcd"), ("d", 1, "abcd")]
)
def test_shifting_moves_by_one_place_and_stops_at_the_ends(names, by, order):
    scene = scene_of(*map(pane, "abcd"))
    hierarchy.move_among_siblings(scene.store, np.array([scene.root_ids["abcd".index(each)] for each in names]), by)
    assert "".join(each.name for each in scene.roots) == order
