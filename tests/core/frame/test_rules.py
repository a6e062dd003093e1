import pytest
from support.files import CASE_VIEW, triangle_gltf, write_json
from support.scenes import group, pane, scene_of

from okeditor import Area, Document, EditError, Light, OkItem, View, load
from okeditor.core.analysis.explain import explain
from okeditor.core.data.shapes import box
from okeditor.core.scene.object import row_of


def from_z(z):
    return View(eye=(0, 0, z), target=(0, 0, z - 1), fov=120, size=(64, 64))


def why(scene, view, path):
    return explain(scene.draw(view), row_of(scene.find(path))[1]).details[0]


def test_a_distance_rule_prunes_the_subtree_and_its_hooks():
    asked, glass = [], pane("glass")
    glass.should_draw = lambda: asked.append("draw") or True
    glass.step_self = lambda dt: asked.append("step")
    house = group("house", glass)
    house.set_traits(draw_within=10, step_within=5)
    scene = scene_of(house)
    assert not len(scene.draw(from_z(10.5)))
    assert not asked
    assert not house.should_draw()
    assert [each.reason for each in scene.draw(from_z(10.5)).skipped] == ["too-far"] * 2
    assert why(scene, from_z(12), "/house/glass") == "'house' is 12 from the viewer, and is drawn only within 10."
    assert len(scene.draw(from_z(9))) == 1
    assert house.should_draw()
    assert not house.should_step(1)
    scene.step(1)
    scene.draw(from_z(4))
    scene.step(1)
    assert asked == ["draw", "draw", "step"]


def rooms(walls=()):
    """Three rooms in a row down -Z, each with a pane, and a wall behind those in `walls`."""
    roots = []
    for at, name in enumerate(("roof", "hall", "cellar")):
        roots.append(group(name, pane("glass", half=1)))
        roots[-1].position = (0, 0, -10 * at)
        roots[-1].set_traits(area=Area(size=(9, 9, 9)))
        if name in walls:
            roots.append(OkItem("wall", box()))
            roots[-1].position, roots[-1].scale = (0, 0, -10 * at - 5), (500, 500, 0.1)
    return Document(scene_of(*roots))


def test_an_area_is_drawn_only_from_those_that_see_it():
    scene = rooms().scene
    assert len(scene.draw(from_z(4))) == 3
    scene.find("/roof").set_traits(area={"sees": ["hall"]})
    assert {draw.path for draw in scene.draw(from_z(4))} == {"/roof/glass", "/hall/glass"}
    assert why(scene, from_z(4), "/cellar/glass") == "'cellar' cannot be seen from 'roof'."
    assert len(scene.draw(from_z(6))) == 3
    scene.find("/hall").set_traits(area={"name": "lobby"})
    assert scene.find("/roof").traits.area.sees == ("lobby",)
    assert len(scene.draw(from_z(4))) == 2


def test_only_an_area_that_pauses_stops_stepping_while_unseen():
    scene = rooms().scene
    roof, hall, cellar = scene.roots
    roof.set_traits(area={"sees": []})
    cellar.set_traits(area={"pauses": True})
    for each in (hall, cellar):
        each.children[0].speed = (1, 0, 0)
    scene.draw(from_z(4))
    scene.step(1)
    assert [each.children[0].position[0] for each in (hall, cellar)] == [1, 0]


def test_computed_visibility_stops_at_walls_not_glass_and_is_one_undo_step(renderer, tmp_path, validator):
    document = rooms(walls={"hall"})
    renderer.compute_visibility(document.scene)
    assert "sample" in document.history.steps[-1].notes[0]
    document.save(tmp_path / "a.glb")
    saved = load(tmp_path / "a.glb").scene.objects_of("area")
    assert [each.traits.area.sees for each in saved] == [("hall",), ("roof",), ()]
    assert not validator.errors(tmp_path / "a.glb")
    document.undo()
    assert [each.traits.area.sees for each in document.scene.objects_of("area")] == [None] * 3


def test_a_sweep_applies_the_rules_of_each_of_its_views(renderer):
    pair = group("pair", pane("near", 1), pane("far", 0, (0, 0, 1)))
    scene = scene_of(pair)
    assert renderer.check(scene).wrong_pixels
    pair.set_traits(draw_within=0.1)
    assert not renderer.check(scene).wrong_pixels


def test_a_light_that_a_rule_refuses_is_off(renderer):
    scene = scene_of(pane("wall", alpha=1, unlit=False))
    unlit = renderer.render(scene, CASE_VIEW).image
    lamp = scene.add("point light", position=(0, 0, 1))
    lamp.light = Light(intensity=20)
    assert (renderer.render(scene, CASE_VIEW).image != unlit).any()
    lamp.set_traits(draw_within=1)
    assert (renderer.render(scene, CASE_VIEW).image == unlit).all()


def test_a_bad_value_is_refused_when_typed_and_kept_with_a_notice_when_read(tmp_path):
    extras = {"okinawa": {"drawWithin": "far", "speed": [1, 0, 0], "future": 1}}
    document = load(write_json(tmp_path / "a.gltf", triangle_gltf(nodes=[{"mesh": 0, "extras": extras}])))
    node = document.scene.roots[0]
    assert "okinawa.drawWithin" in document.notices[0]
    assert node.speed == (1, 0, 0)
    for traits in ({"step_within": -1}, {"emitter": {"rate": 1e5}}, {"colour": 1}, {"step_within": float("nan")}):
        with pytest.raises(EditError):
            node.set_traits(**traits)
    node.speed = (0, 0, 0)
    assert node.extras == {"okinawa": {"drawWithin": "far", "future": 1}}


def test_node_visibility_hides_a_subtree_and_saves(tmp_path, validator):
    nodes = [{"name": "a", "children": [1], "extensions": {"KHR_node_visibility": {"visible": False}}}, {"mesh": 0}]
    gltf = triangle_gltf(nodes=nodes, extensionsUsed=["KHR_node_visibility"])
    document = load(write_json(tmp_path / "a.gltf", gltf))
    parent = document.scene.roots[0]
    assert "'a' is marked invisible" in why(document.scene, CASE_VIEW, parent.children[0].path)
    for visible in (True, False):
        parent.visible = visible
        parent.duplicate()
        document.save(tmp_path / "b.gltf")
        assert [each.visible for each in load(tmp_path / "b.gltf").scene.roots[:2]] == [visible] * 2
        assert not validator.errors(tmp_path / "b.gltf")
    assert len(document.scene.draw(CASE_VIEW)) == 1
