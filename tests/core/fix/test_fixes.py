import json
from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW, CASES, EXPECTED, model, write_json
from support.scenes import BLUE, RED, alpha_texture, differing, everything, group, pane, scene_of, square

import okeditor
from okeditor import EditError, Material, Mesh, OkItem, OkObject, fixes_for, load
from okeditor.core.data.shapes import box, sphere
from okeditor.core.edit import mesh_splitting
from okeditor.core.repair import trial
from okeditor.core.scene.object import row_of


def offered(renderer, scene, view=CASE_VIEW):
    return {fix.kind: fix for fix in fixes_for(scene, renderer.check(scene, view).findings[0])}


@pytest.mark.parametrize("case", EXPECTED)
def test_cases_are_cured_or_left_byte_identical(case, renderer, tmp_path, validator):
    document = load(CASES / case)
    before = renderer.check(document.scene, CASE_VIEW)
    repair = okeditor.fix(document.scene, CASE_VIEW)
    document.save(tmp_path / case)
    after = renderer.check(load(tmp_path / case).scene, CASE_VIEW)
    assert (repair.before, repair.after) == (before.wrong_pixels, after.wrong_pixels)
    if not EXPECTED[case]["causes"]:
        assert not repair.applied
        assert (tmp_path / case).read_bytes() == (CASES / case).read_bytes()
    else:
        assert after.wrong_pixels == repair.held_out_after == 0
        assert differing(before.exact, after.exact) == 0
        assert len(document.history.steps) == 1
        assert validator.errors(tmp_path / case) == []


def test_a_fix_that_helps_only_with_its_follow_up_is_judged_with_it(renderer):
    far = pane("far", -1, BLUE, half=1)
    scene = scene_of(group("house", pane("near", 1, depth_write=True), far))
    repair = renderer.try_fix(scene, offered(renderer, scene)["no-depth-write"], CASE_VIEW)
    assert [fix.kind for fix in repair.applied] == ["no-depth-write", "promote"]
    assert repair.after == 0
    far.move(0, 0, -1)
    with pytest.raises(EditError, match="has changed"):
        repair.apply(scene)


def test_a_trial_shows_the_views_that_it_makes_worse(renderer, monkeypatch):
    scene = scene_of(group("house", pane("near", 1, double_sided=True), pane("far", -1, BLUE, double_sided=True)))
    monkeypatch.setattr(trial, "FOLLOW_UPS", 0)  # A promotion would follow, and mend the other side.
    repair = renderer.try_fix(scene, offered(renderer, scene)["reorder"])
    assert "worse" in repair.caveats[0]


def test_mask_says_that_it_changes_the_look_and_that_counts_against_it(renderer):
    scene = load(CASES / "intersecting.gltf").scene
    mask = offered(renderer, scene)["mask"]
    repair = renderer.try_fix(scene, mask, CASE_VIEW)
    assert mask.changes_look
    assert "changes the look" in mask.note
    assert repair.changes_look
    assert repair.after == 0
    assert repair.visible_error.after > repair.visible_error.before


def test_opaque_goes_only_to_the_ranges_that_need_no_blending(renderer):
    atlas = Material(alpha_mode="blend", unlit=True, texture=alpha_texture([[255, 120]]))
    solid, glass = ([(left, 1), (left + 0.4, 1), (left + 0.4, 0), (left, 0)] for left in (0, 0.55))
    scene = scene_of(
        OkItem("solid", square(uvs=solid), material=atlas), OkItem("glass", square(0.1, glass), material=atlas)
    )
    [advice] = [each for each in renderer.check(scene, CASE_VIEW).advice if each.kind == "needless-blend"]
    renderer.try_fix(scene, fixes_for(scene, advice)[0], CASE_VIEW).apply(scene)
    assert [(draw.render_pass, draw.path) for draw in scene.draw(CASE_VIEW)] == [
        ("opaque", "/solid"),
        ("blended", "/glass"),
    ]


def test_promotion_is_not_offered_out_of_an_animation_or_a_rule(renderer, tmp_path):
    class Ruled(OkObject):
        def should_draw(self):
            return True

    assert set(offered(renderer, scene_of(group("house", pane("near", 1), pane("far", -1, BLUE), cls=Ruled)))) == {
        "reorder"
    }
    gltf = json.loads((CASES / "one-root.gltf").read_text())
    house = next(at for at, node in enumerate(gltf["nodes"]) if node["name"] == "house")
    pointer = {"KHR_animation_pointer": {"pointer": f"/nodes/{house}/extensions/KHR_node_visibility/visible"}}
    gltf["animations"] = [{"channels": [{"sampler": 0, "target": {"path": "pointer", "extensions": pointer}}]}]
    assert set(offered(renderer, load(write_json(tmp_path / "a.gltf", gltf)).scene)) == {"reorder"}


def test_other_engines_get_their_own_fixes(renderer):
    scene = scene_of(group("g", pane("wide", 1, half=9, x=8.5), pane("far", 0, BLUE)))
    [setting] = offered(renderer, scene, replace(CASE_VIEW, engine="babylon")).values()
    assert not setting.saved_in_file
    assert "alphaIndex" in setting.title


def shell(name, mesh, color, size):
    item = OkItem(name, mesh, material=Material((*color, 0.5), double_sided=True))
    item.scaling = (size,) * 3
    return item


def test_nested_two_sided_shells_are_cured_from_every_side(renderer):
    scene = scene_of(shell("outer", box(), RED, 3), shell("inner", sphere(), BLUE, 2))
    repair = renderer.try_fix(scene, None)
    assert not repair.changes_look
    assert repair.before > 50_000
    assert repair.after < repair.before / 1000
    assert repair.held_out_after < repair.held_out_before / 1000


@pytest.mark.parametrize("engine", ["okinawa", "unity"])
def test_a_range_splits_into_its_connected_parts(renderer, engine):
    corners = np.vstack([square().positions + np.array([0, 0, z]) for z in (1, -1)])[
        [0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7]
    ]
    mesh = Mesh(corners, colors=[RED] * 6 + [BLUE] * 6)
    scene, view = (
        scene_of(OkItem("two", mesh, material=Material((1, 1, 1, 0.5), unlit=True))),
        replace(CASE_VIEW, engine=engine),
    )
    repair = renderer.try_fix(scene, offered(renderer, scene, view)["split-parts"], view)
    repair.apply(scene)
    assert len(scene.draw(view)) == 2
    assert renderer.check(scene, view).wrong_pixels == 0
    assert not repair.changes_look


@pytest.mark.parametrize(
    "name", ["Fox", "AnimatedMorphCube", "CesiumMilkTruck-Draco", "SheenCloth-quantized", "GlassTable", "obj-spider"]
)
def test_recut_ranges_keep_every_attribute_and_the_picture(name, renderer, tmp_path, validator):
    document = load(model(name))
    for each in [each for each in everything(document.scene.roots) if isinstance(each, OkItem)]:
        each.edit_material(double_sided=True, alpha_mode="opaque", transmission=0)
    picture = renderer.render(document.scene)
    for each in [each for each in everything(document.scene.roots) if isinstance(each, OkItem)]:
        mesh_splitting.back_faces_first(*row_of(each), 0)
    for write, path in ((document.save, tmp_path / "a.gltf"), (document.export, tmp_path / "b.gltf")):
        write(path)
        assert validator.new_errors(path, None if name.startswith("obj") else model(name)) == []
        assert differing(picture.image, renderer.render(load(path).scene, picture.draws.view).image, 12) < 0.003
    if source := document.store.sources.file:
        old, new = source.entry("meshes", 0)["primitives"][0], json.loads(path.read_text())["meshes"]
        assert any(
            set(each["attributes"]) == set(old["attributes"]) and ("targets" in each) == ("targets" in old)
            for mesh in new
            for each in mesh["primitives"]
        )


@pytest.mark.parametrize("name", ["GlassTable", "MuscleCar", "SunglassesKhronos"])
def test_fixed_models_are_better_and_still_valid(name, renderer, tmp_path, validator):
    document = load(model(name))
    repair = renderer.try_fix(document.scene, None)
    repair.apply(document.scene)
    document.save(tmp_path / "a.glb")
    assert repair.after < repair.before
    assert repair.held_out_after <= repair.held_out_before
    assert "sort-triangles" not in [fix.kind for fix in repair.applied]  # In these it gains nothing.
    assert validator.new_errors(tmp_path / "a.glb", model(name)) == []
    view = repair.views[0].view
    assert renderer.check(load(tmp_path / "a.glb").scene, view).wrong_pixels == pytest.approx(
        repair.views[0].after, abs=5
    )


def test_fixing_one_view_also_mends_the_siblings_that_it_does_not_show(renderer):
    panes = pane("near", 1), pane("far", -1, BLUE), pane("near aside", 1, x=50), pane("far aside", -1, BLUE, x=50)
    scene, aside = (
        scene_of(group("house", *panes), pane("other root", -5, alpha=1)),
        replace(CASE_VIEW, eye=(50, 0, 10), target=(50, 0, 0)),
    )
    assert renderer.check(scene, aside).wrong_pixels > 0
    renderer.try_fix(scene, None, CASE_VIEW).apply(scene)
    assert renderer.check(scene, aside).wrong_pixels == 0


def test_z_fighting_that_dwarfs_a_fault_of_order_does_not_hide_its_fix(renderer):
    wall = group("wall", pane("paint", -3, RED, 1, 30), pane("poster", -3, BLUE, 1, 20))
    wall.rotation = (0.3, 0.2, 0.1)
    faint = group("g", pane("near", 1, RED, 0.15, 0.3), pane("far", 0, BLUE, 0.15, 0.3))
    repair = renderer.try_fix(scene_of(wall, faint), None, CASE_VIEW)
    assert repair.applied
    assert [each.cause for each in repair.remaining.root_causes] == ["z-fighting"]
