"""The code that applies settings in the engines that are not on the web. tests/web runs that of the others."""

import json
import os
import re
import shutil
import subprocess

import pytest
from engines.settings_models import HOSTILE, awkward_model, saved, settings_in, with_settings
from support.scenes import pane, scene_of

from okeditor import SceneError
from okeditor.core.engines.registry import all_engines
from okeditor.core.scene.code_languages import language_named
from okeditor.core.scene.settings_module import settings_module

GODOT = shutil.which(os.environ.get("GODOT", "godot"))
# It applies the settings to each model, and prints them as they then are.
GODOT_SCRIPT = """extends SceneTree
func _initialize() -> void:
	for name in ["out", "in"]:
		var model: Node = load("res://%s.glb" % name).instantiate()
		var result := {"applied": preload("res://settings.gd").apply(model), "parts": []}
		for node in model.find_children("*", "MeshInstance3D", true, false):
			for at in node.mesh.get_surface_count():
				var material: Material = node.get_active_material(at)
				result.parts.append([node.sorting_offset, at, material.render_priority, material.transparency])
		print("RESULT ", JSON.stringify(result))
		model.free()
	quit()
"""


@pytest.mark.parametrize("name", all_engines())
def test_with_no_settings_there_is_no_statement(name):
    code = settings_module(scene_of(pane("pane")).store, name)
    assert all_engines()[name].title in code.splitlines()[0]
    assert "@" not in code
    assert "pane" not in code


def test_an_unknown_engine_is_refused():
    with pytest.raises(SceneError, match="there is no engine"):
        settings_module(scene_of().store, "unreal")


@pytest.mark.parametrize("name", [name for name, engine in all_engines().items() if engine.settings])
def test_every_setting_is_applied_and_names_stay_in_strings(name):
    scene, engine = scene_of(item := pane(HOSTILE)), all_engines()[name]
    item.edit_material(name=HOSTILE)
    language, statements = language_named(engine.module_form.language), []
    for setting in engine.settings:
        value = setting.kind[-1] if isinstance(setting.kind, tuple) else setting.kind(max(1, setting.limits[0]))
        change = item.set_engine_settings if setting.owner == "object" else item.set_material_settings
        change(name, **{setting.name: value})
        statements.append(language.statement(setting, value, "target"))
    code = settings_module(scene.store, name)
    assert set(statements) <= {line.strip() for line in code.splitlines()}
    assert code.isascii()
    assert "script" in code
    assert "script" not in re.sub(r'"(\\.|[^"\\\n])*"', "", code)


def test_a_cpp_string_has_the_bytes_of_the_name(tmp_path):
    literal = language_named("cpp").string(HOSTILE)
    (tmp_path / "name.cpp").write_text(f"#include <cstdio>\nint main() {{ std::fputs({literal}, stdout); }}\n")
    subprocess.run(["g++", "-trigraphs", "name.cpp", "-o", "name"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "name"]).decode() == HOSTILE


def test_unity_gets_the_child_indices_and_says_which_materials_it_cannot_tell_apart(tmp_path):
    document = with_settings(
        awkward_model(), tmp_path, "unity", lambda n: {"sortingOrder": n}, lambda n: {"renderQueue": 3000 + n}
    )
    code = settings_module(document.store, "unity")
    assert 'model.Objects("the object /house/last", "last", new[] { 0, 0 }, 0)' in code
    assert '"", new[] { 0, 3 }, 2)' in code
    assert 'model.Missing.Add("the material glass, which needs a name of its own in the file");' in code
    assert re.findall(r"renderQueue = (\d+)", code) == ["3004"]


@pytest.mark.skipif(not GODOT, reason="Godot is not installed")
def test_godot_applies_the_settings_to_what_it_has_imported(tmp_path):
    def on_material(number):
        return {"render_priority": number, "transparency": "TRANSPARENCY_ALPHA"}

    document = with_settings(awkward_model(), tmp_path, "godot", lambda n: {"sorting_offset": n / 4}, on_material)
    gltf = saved(document, tmp_path)
    (tmp_path / "settings.gd").write_text(settings_module(document.store, "godot"))
    (tmp_path / "run.gd").write_text(GODOT_SCRIPT)
    (tmp_path / "project.godot").write_text("config_version=5\n")
    environment = os.environ | {f"XDG_{kind}_HOME": str(tmp_path / ".home") for kind in ("CONFIG", "DATA", "CACHE")}
    for options in (["--import"], ["--script", "run.gd"]):
        command = [GODOT, "--headless", "--path", tmp_path, *options]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=True)

    results = [json.loads(each) for each in re.findall("RESULT (.*)", done.stdout)]
    assert [each["applied"] for each in results] == [True, False], done.stderr
    assert "it lacks the object /house/last" in done.stderr
    expected = [
        [settings_in(node, "godot")["sorting_offset"], at, primitive["material"] + 1, 1]
        for node in gltf.all("nodes")
        if "mesh" in node
        for at, primitive in enumerate(gltf.all("meshes")[node["mesh"]]["primitives"])
    ]
    assert sorted(results[0]["parts"]) == sorted(expected)
