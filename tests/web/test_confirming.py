"""`fix --real`: a fixed model in a real web engine, held against the exact frame of its original."""

from dataclasses import replace

import pytest
from engines.building import SceneBuilder, pane
from support.command import as_json
from support.files import CASES, FAULTS, write_json
from support.web import TESTS

from okeditor import CaptureError, SceneError, View, check_real, load
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.real.confirming import confirm, require_engine

PROJECT = TESTS / "engines"
FRONT, BACK = (View(eye=(0, 0, z), size=(96, 64)) for z in (10, -10))


def two_panes():
    gltf = SceneBuilder()
    for name, z, color in (("red", 1, (1, 0, 0, 0.6)), ("blue", -1, (0, 0, 1, 0.6))):
        gltf.item(name, pane(4, (0, 0, z)), gltf.material(name, color, doubleSided=True))
    return gltf


@pytest.fixture
def panes(tmp_path):
    (path := tmp_path / "panes.glb").write_bytes(two_panes().glb())
    return path


def at_rest(document, *views):
    return [Sample(f"view {at}", view, SceneState(document.scene.key)) for at, view in enumerate(views)]


def with_order(path, engine, **setting):
    """The red pane is drawn last from any side, which is right only from the front."""
    document = load(path)
    document.scene.find("/red").set_engine_settings(engine, **setting)
    return document


def test_a_fix_is_confirmed_and_the_error_before_is_that_of_a_real_check(panes):
    original, steps = with_order(panes, "threejs", renderOrder=1), []
    samples = at_rest(load(panes), FRONT, BACK)
    result = confirm(original, load(panes), "threejs", samples, lambda *step: steps.append(step), project=PROJECT)
    assert result.title == "three.js 0.188.0"
    assert result.blockers == []
    assert [each.name for each in result.views] == ["view 0", "view 1"]
    assert [each.before > 0 for each in result.views] == [False, True]
    assert result.before == check_real(original, "threejs", BACK, project=PROJECT).comparison.visible_error
    assert result.after == 0
    assert result.is_confirmed
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_the_settings_of_the_fixed_model_are_applied_and_harm_is_not_confirmed(panes):
    original, harmed = load(panes), with_order(panes, "threejs", renderOrder=1)
    result = confirm(original, harmed, "threejs", at_rest(original, FRONT, BACK), project=PROJECT)
    assert result.before == 0
    assert [each.after > 0 for each in result.views] == [False, True]
    assert not result.is_confirmed


@pytest.mark.parametrize("engine", ["threejs", "babylon", "playcanvas", "filament"])
def test_a_model_that_is_left_as_it_is_keeps_exactly_its_error(engine):
    original, same = (load(CASES / "intersecting.gltf") for _ in range(2))
    result = confirm(original, same, engine, at_rest(original, FRONT), project=PROJECT)
    assert result.blockers == []
    assert result.after == result.before > 1000
    assert not result.is_confirmed


@pytest.mark.parametrize("engine", ["babylon", "filament"])
def test_a_changed_look_counts_although_its_order_is_right(panes, tmp_path, engine):
    gltf = two_panes()
    for material in gltf.all("materials"):
        material["alphaMode"] = "OPAQUE"
    (tmp_path / "solid.glb").write_bytes(gltf.glb())
    original = load(panes)
    result = confirm(original, load(tmp_path / "solid.glb"), engine, at_rest(original, FRONT), project=PROJECT)
    assert result.blockers == []
    assert result.before == 0
    assert result.after > 10_000


def test_scenes_and_clips_are_matched_by_index_and_posed_alike(tmp_path):
    """In the second scene, the second clip brings the red pane into the picture."""
    gltf = two_panes()
    gltf.all("nodes")[0]["translation"] = [30, 0, 0]
    gltf.all("scenes").insert(0, {"nodes": [gltf.add("nodes", {"name": "other", "mesh": 1})]})
    for name, end in (("stay", 30), ("enter", 0)):
        sampler = {"input": gltf.add_values([0, 1]), "output": gltf.add_values([[30, 0, 0], [end, 0, 0]])}
        channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
        gltf.add("animations", {"name": name, "samplers": [sampler], "channels": [channel]})
    (tmp_path / "original.glb").write_bytes(gltf.glb())
    for clip in gltf.all("animations"):
        clip["name"] += " renamed"
    (tmp_path / "fixed.glb").write_bytes(gltf.glb())
    third, original = load(tmp_path / "original.glb"), load(tmp_path / "original.glb")
    original.scenes[1].find("/red").set_engine_settings("threejs", renderOrder=1)
    stay, enter = (SceneState(third.scenes[1].key, None, (each,), 1.0) for each in third.store.data.animations)
    samples = [Sample("", BACK, each) for each in (enter, stay, replace(enter, time=0.0), enter)]
    result = confirm(original, load(tmp_path / "fixed.glb"), "threejs", samples, project=PROJECT)
    assert [each.before > 0 for each in result.views] == [True, False, False, True]
    assert result.after == 0
    assert result.is_confirmed


def test_a_variant_is_drawn_in_both_models():
    original, fixed = (load(FAULTS / "fault-in-variant.gltf") for _ in range(2))
    original.scene.find("/g/far").set_engine_settings("threejs", renderOrder=1)
    samples = [Sample("", FRONT, SceneState(original.scene.key, each)) for each in (None, "glass")]
    result = confirm(original, fixed, "threejs", samples, project=PROJECT)
    assert [each.before > 0 for each in result.views] == [False, True]
    assert result.after == 0


def test_views_that_show_nothing_confirm_nothing(panes):
    original, away = load(panes), replace(FRONT, target=(0, 0, 20))
    result = confirm(original, load(panes), "threejs", at_rest(original, away), project=PROJECT)
    assert result.after == result.before == 0
    assert "drew no pixel of the model" in result.blockers[0]
    assert not result.is_confirmed
    assert not confirm(original, load(panes), "threejs", [], project=PROJECT).is_confirmed


def test_an_engine_that_complains_of_the_fixed_model_confirms_nothing(panes, tmp_path):
    gltf = two_panes()
    tree = gltf.json | {"buffers": [{"uri": "panes.bin", "byteLength": len(gltf.data)}]}
    tree |= dict.fromkeys(("extensionsUsed", "extensionsRequired"), ("KHR_materials_pbrSpecularGlossiness",))
    (tmp_path / "panes.bin").write_bytes(gltf.data)
    fixed = load(write_json(tmp_path / "fixed.gltf", {key: value for key, value in tree.items() if value != []}))
    original = with_order(panes, "threejs", renderOrder=1)
    result = confirm(original, fixed, "threejs", at_rest(original, BACK), project=PROJECT)
    assert result.after < result.before
    assert result.blockers[0].startswith("in the fixed model, three.js 0.188.0 reported a problem")
    assert not result.is_confirmed


def test_a_view_of_a_variant_that_the_model_lacks_is_refused(panes):
    original = load(panes)
    samples = [Sample("", FRONT, SceneState(original.scene.key, "glass"))]
    with pytest.raises(SceneError, match="does not have"):
        confirm(original, load(panes), "threejs", samples, project=PROJECT)


def test_what_is_missing_is_named_before_any_search(panes, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    document = load(panes)
    assert require_engine(document, "babylon", PROJECT).title == "Babylon.js 9.28.0"
    with pytest.raises(CaptureError, match="'godot' is no web engine"):
        require_engine(document, "godot", PROJECT)
    with pytest.raises(CaptureError, match="install-engines --engine threejs"):
        require_engine(document, "threejs", tmp_path)
    monkeypatch.setenv("OKEDITOR_BROWSER", str(tmp_path / "absent"))
    with pytest.raises(CaptureError, match="which is no program"):
        require_engine(document, "threejs", PROJECT)


@pytest.mark.parametrize("with_code", [False, True])
def test_the_command_confirms_a_fix_in_real_three_js(tmp_path, monkeypatch, with_code):
    monkeypatch.chdir(PROJECT)
    options = "--engine", "threejs", "--real", "--size", "96x72", *(["--code", tmp_path / "a.js"] if with_code else [])
    result = as_json("fix", FAULTS / "concentric-shells.gltf", "-o", tmp_path / "a.glb", *options)
    [real] = result["real"]
    assert (real["confirmed"], result["needs_code"]) == (True, with_code)
    assert real["visible_error"]["after"] < real["visible_error"]["before"] / 100
