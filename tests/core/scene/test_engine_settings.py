"""Engine settings as data: what is read, saved, refused and written as code. Their effect on frames is elsewhere."""

import json
import subprocess

import numpy as np
import pytest
from support.files import CASE_VIEW, triangle_gltf, write_json
from support.scenes import group, pane, scene_of

from okeditor import Document, EditError, Material, Renderer, SceneError, View, load
from okeditor.core.analysis.content_keys import blended_key, occluder_key
from okeditor.core.data.engine_settings import Setting
from okeditor.core.document.clipboard import paste_glb
from okeditor.core.document.recovery import Recovery, contents, find_abandoned
from okeditor.core.edit import mesh_splitting
from okeditor.core.engines.registry import all_engines, engine_named
from okeditor.core.scene.object import row_of

SET = {"renderOrder": 2}, {"depthWrite": True}


def settings_of(item):
    return item.engine_settings("threejs"), item.material_settings("threejs")


@pytest.fixture
def document():
    made = Document(scene_of(group("root", pane("pane", double_sided=True))))
    item = made.scene.find("/root/pane")
    item.set_engine_settings("threejs", renderOrder=2)
    item.set_material_settings("threejs", depthWrite=True)
    return made


def opened(folder, node=None, material=None):
    gltf = triangle_gltf(materials=[{"name": "m", "alphaMode": "BLEND", "extras": {"engineSettings": material}}])
    gltf["nodes"][0]["extras"] = {"engineSettings": node, "team": "red"}
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    return load(write_json(folder / "in.gltf", gltf))


def saved_settings(document, folder):
    document.save(folder / "out.gltf")
    gltf = json.loads((folder / "out.gltf").read_text())
    return [gltf[table][0].get("extras", {}).get("engineSettings") for table in ("nodes", "materials")]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (bool, [True, False], [0, 1, "true", None]),
        (int, [-2, 5, 3.0], [True, 2.5, 6, -3, "1", float("nan"), float("inf"), 10**400]),
        (float, [-2, 4.5], [False, 5.01, "1", float("nan"), [1]]),
        (("A", "B"), ["A"], ["a", 0, None, ["A"]]),
    ],
)
def test_what_a_setting_accepts(kind, good, bad):
    setting = Setting("x", "object", kind, "", "", (-2, 5))
    assert all(map(setting.accepts, good))
    assert not any(map(setting.accepts, bad))


def test_each_is_one_undo_step_and_the_snapshot_follows(document):
    item, store = document.scene.find("/root/pane"), document.store
    table = store.snapshot().engine_settings
    assert table[row_of(item)[1]].of("threejs") == {"renderOrder": 2}
    item.position = (1, 0, 0)
    assert store.snapshot().engine_settings is table
    for _ in range(3):
        document.undo()
    assert settings_of(item) == ({}, {})
    assert not store.snapshot().engine_settings
    document.redo()
    document.redo()
    assert settings_of(item) == SET
    item.set_engine_settings("threejs", renderOrder=None)
    assert item.extras is None


def test_they_survive_copies_exports_and_recovery(document, tmp_path, validator):
    item, other = document.scene.find("/root/pane"), Document()
    copies = [item.duplicate(), *other.paste(document.copy([item]))]
    paste_glb(other.store, document.copy([item]).glb, other.scene.key)
    copies.append(other.scene.roots[-1])
    document.save(tmp_path / "saved.glb")
    load(tmp_path / "saved.glb").export(tmp_path / "compact.gltf")
    assert not validator.errors(tmp_path / "compact.gltf")
    recovery = Recovery()
    recovery.write(contents(document))
    recovery.release()
    [left] = find_abandoned()
    copies += [each.scene.find("/root/pane") for each in (load(tmp_path / "compact.gltf"), left.restore())]
    left.recovery.release()
    item.make_material_unique()
    assert [settings_of(each) for each in (*copies, item)] == [SET] * 6
    assert "engine settings are left out" in document.export(tmp_path / "out.obj")[-1]
    assert len(Document(scene_of(pane("plain"))).export(tmp_path / "plain.obj")) == 1


@pytest.mark.parametrize(
    "split",
    [
        lambda item: mesh_splitting.split_sides(*row_of(item), 0),
        lambda item: mesh_splitting.split_range(*row_of(item), 0),
        lambda item: item.set_origin((1, 1, 1)),
    ],
)
def test_they_go_with_geometry_that_moves_to_children(document, tmp_path, split):
    document.save(tmp_path / "a.glb")
    document = load(tmp_path / "a.glb")
    with document.edit("Split"):
        split(document.scene.find("/root/pane"))
    document.save(tmp_path / "b.glb")
    holder = load(tmp_path / "b.glb").scene.find("/root/pane")
    assert holder.extras is None
    assert holder.children
    assert all(settings_of(each) == SET for each in holder.children)
    document.undo()
    assert settings_of(document.scene.find("/root/pane")) == SET


def test_what_is_not_understood_is_reported_not_applied_and_kept(tmp_path):
    node = {"version": 1, "threejs": {"renderOrdr": 1, "depthWrite": True, "renderOrder": 1e30}, "mine": {"a": [1]}}
    material = {"version": 1, "threejs": {"depthWrite": 1, "blending": ["x"]}, "babylon": 3, "mine": {"b": None}}
    document = opened(tmp_path, node, material)
    causes = ["the nearest is renderOrder", "belongs to a material", "renderOrder must be a number from"]
    causes += ["depthWrite must be true or false, not 1", "blending", "babylon must be a JSON object"]
    assert all(cause in notice for cause, notice in zip(causes, document.notices, strict=True))
    item = document.scene.find("/a")
    assert settings_of(item) == ({}, {})
    item.set_engine_settings("threejs", renderOrder=2, renderOrdr=None)
    item.set_material_settings("threejs", depthWrite=True)
    node["threejs"], material["threejs"]["depthWrite"] = {"depthWrite": True, "renderOrder": 2}, True
    assert json.dumps(saved_settings(document, tmp_path), sort_keys=True) == json.dumps(
        [node, material], sort_keys=True
    )
    assert item.extras["team"] == "red"


@pytest.mark.parametrize("owner", ["node", "material"])
def test_a_newer_version_is_kept_and_never_judged_clean(tmp_path, renderer, owner):
    newer = {"version": 2, "threejs": {"renderOrder": 2, "depthWrite": True}}
    document, other = opened(tmp_path, **{owner: newer}), Document()
    item = document.scene.find("/a")
    assert "has version 2" in document.notices[0]
    assert settings_of(item) == ({}, {})
    other.paste(document.copy([item]))
    for each in (document, other):
        assert "need a newer okeditor" in renderer.check(each, CASE_VIEW).not_judged[0]
    change, name = (
        (item.set_engine_settings, "renderOrder") if owner == "node" else (item.set_material_settings, "depthWrite")
    )
    with pytest.raises(EditError, match="cannot be changed"):
        change("threejs", **{name: None})
    item.name = "b"
    item.edit_material(overlay=True)
    assert newer in saved_settings(document, tmp_path)


def test_extras_that_are_no_object_are_not_overwritten(tmp_path):
    gltf = triangle_gltf(materials=[{"extras": "mine"}], nodes=[{"name": "a", "mesh": 0, "extras": [1]}])
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    item = load(write_json(tmp_path / "in.gltf", gltf)).scene.find("/a")
    with pytest.raises(EditError, match="not a JSON object"):
        item.set_engine_settings("threejs", renderOrder=1)
    with pytest.raises(EditError, match="not a JSON object"):
        item.set_material_settings("threejs", depthWrite=True)


def test_bad_input_is_refused_and_changes_nothing(document):
    item, steps = document.scene.find("/root/pane"), document.history.done
    for engine, values, message in (
        ("three", {"renderOrder": 1}, "no engine 'three': use okinawa"),
        ("threejs", {"renderorder": 1}, "the nearest is renderOrder"),
        ("threejs", {"renderOrder": 5, "zzz": None}, "no object setting 'zzz': it has renderOrder"),
        ("threejs", {"renderOrder": True}, "must be a number"),
        ("threejs", {"renderOrder": float("nan")}, "must be a number"),
        ("threejs", {"depthWrite": True}, "belongs to a material"),
    ):
        with pytest.raises(SceneError, match=message):
            item.set_engine_settings(engine, **values)
    with pytest.raises(EditError, match="must be a number"):
        item.extras = {"engineSettings": {"threejs": {"renderOrder": "2"}}}
    with pytest.raises(TypeError, match="set_material_settings"):
        Material(engine_settings={"depthWrite": True})
    assert (settings_of(item), document.history.done) == (SET, steps)
    item.set_engine_settings("threejs", renderOrder=np.int64(4))
    assert item.engine_settings("threejs") == {"renderOrder": 4}


def test_sweeps_tell_queues_apart_by_their_settings():
    scene = scene_of(pane("glass"), pane("wall", alpha=1))
    glass, wall = scene.roots

    def keys():
        return blended_key(scene.queue(), "threejs"), occluder_key(scene.queue(), "threejs")

    seen = {keys()}
    for item in (glass, wall):
        item.set_engine_settings("threejs", renderOrder=1)
        seen.add(keys())
        item.set_material_settings("threejs", depthWrite=False)
        seen.add(keys())
    assert len(seen) == 5


def test_a_verdict_says_how_many_settings_it_assumes(document):
    document.new_scene().add("box")
    with Renderer(32, 32, framing=View(engine="threejs")) as renderer:
        assert "assumes 2 three.js settings" in renderer.check(document).notes[0]
        assert not renderer.check(document.scene).assumed_settings
        document.set_scene(0)
        assert renderer.check(document, View(engine="threejs")).assumed_settings == 2
        assert not renderer.check(document, View(engine="babylon")).notes


def test_the_code_runs_whatever_the_names_are(validator):
    names = ["a\nthrow 1", "a\u2028throw 1 */", "</script>\\", "3", "", "class", "{value}", "ガラス"]
    scene = scene_of(*(pane(name) for name in names))
    for at, item in enumerate(scene.roots):
        item.edit_material(name=item.name)
        item.set_engine_settings("threejs", renderOrder=at)
    scene.roots[0].set_material_settings("threejs", depthWrite=False)
    code = scene.settings_code("threejs")
    assert "</" not in code
    variables = [line.split()[1] for line in code.splitlines() if line.startswith("//")]
    made = "{isMesh: true, children: [], traverse(visit) { visit(this) }}"
    program = "".join(f"const {each} = {made};\n" for each in variables) + code
    program += f"console.log(JSON.stringify([{', '.join(variables)}].map(each => each.renderOrder ?? each.depthWrite)))"
    printed = subprocess.run(["node", "-"], input=program, capture_output=True, encoding="utf-8", check=True).stdout
    assert json.loads(printed) == [*range(len(names)), False]
    assert scene.settings_code("threejs", scene.roots[1:2]).count("renderOrder") == 1
    scene.roots[0].add_range(scene.roots[0].ranges[0].mesh)
    assert "makes 2 meshes of it" in scene.settings_code("threejs")


@pytest.mark.parametrize("engine", [name for name, engine in all_engines().items() if engine.settings])
def test_every_declared_setting_can_be_set_and_becomes_a_statement(engine):
    scene, declared = scene_of(item := pane("pane")), engine_named(engine).settings
    for setting in declared:
        value = setting.kind[-1] if isinstance(setting.kind, tuple) else setting.kind(min(1, setting.limits[1]) or 1)
        value = value if setting.accepts(value) else setting.limits[0]
        change = item.set_engine_settings if setting.owner == "object" else item.set_material_settings
        change(engine, **{setting.name: value})
    statements = [line for line in scene.settings_code(engine).splitlines() if not line.startswith(("//", "#"))]
    assert len(statements) >= len(declared)
    assert not [each for each in statements if any(part in each for part in ("{value", "{object", "{material", "{{"))]
