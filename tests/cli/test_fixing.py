"""The options of `fix`, through the installed command."""

import json
import shutil

import pytest
from support.command import as_json, okeditor
from support.files import CASES, FAULTS

SMALL = ("--size", "96x72")
PLANES = FAULTS / "stacked-planes.gltf"


def test_with_no_engine_it_reports_each_with_the_cost(tmp_path):
    result = as_json("fix", PLANES, "-o", tmp_path / "a.glb", *SMALL, "--compress", "meshopt")
    errors = {each["engine"]: each["visible_error"] for each in result["engines"]}
    assert {"okinawa", "threejs", "babylon", "godot"} <= errors.keys()
    assert result["visible_error"] == {"before": sum(each["before"] for each in errors.values()), "after": 0}
    assert result["cost"]["draws"] == [2, 1]
    assert result["cost"]["bytes"] == [PLANES.stat().st_size, (tmp_path / "a.glb").stat().st_size]
    assert b"meshopt_compression" in (tmp_path / "a.glb").read_bytes()


def test_the_bytes_of_a_compressed_gltf_are_those_of_its_files(tmp_path):
    result = as_json("fix", PLANES, "-o", tmp_path / "a.gltf", *SMALL, "--engine", "threejs", "--compress", "draco")
    assert result["cost"]["bytes"][1] == sum(each.stat().st_size for each in tmp_path.iterdir())


def test_a_recipe_is_written_and_then_applied_with_its_code(tmp_path):
    recipe, code = tmp_path / "recipe.json", tmp_path / "settings.js"
    options = "--recipe", recipe, *SMALL
    first = okeditor("fix", PLANES, "-o", tmp_path / "a.glb", "--engine", "babylon", "--code", code, *options)
    assert "Babylon.js" in first.stdout
    assert "alphaIndex" in (text := code.read_text())
    assert "export default" in text
    assert "add --code" in okeditor("fix", PLANES, "-o", tmp_path / "b.glb", *options).stderr
    code.unlink()
    assert okeditor("fix", PLANES, "-o", tmp_path / "b.glb", "--code", code, *options).returncode == 0
    assert (tmp_path / "b.glb").read_bytes() == (tmp_path / "a.glb").read_bytes()
    assert code.read_text() == text


def test_a_recipe_that_would_do_harm_writes_nothing(tmp_path):
    targets = [{"path": "/house/far"}, {"path": "/house/near"}]
    (tmp_path / "recipe.json").write_text(
        json.dumps({"version": 1, "steps": [{"kind": "mask", "title": "Mask", "targets": targets}]})
    )
    done = okeditor(
        "fix",
        CASES / "one-root.gltf",
        "-o",
        tmp_path / "a.glb",
        "--recipe",
        tmp_path / "recipe.json",
        "--engine",
        "threejs",
        *SMALL,
    )
    assert (done.returncode, (tmp_path / "a.glb").exists()) == (1, False)
    assert "makes a view worse" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--code", "a.js"], "--code is for one engine"),
        (["--engine", "threejs", "--code", "model.gltf"], "would replace the input"),
        (["--engine", "threejs", "--code", "out.glb"], "different files"),
        (["--recipe", "model.gltf"], "the recipe cannot be read"),
        (["--engine", "unity", "--real"], "--real"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PLANES, "model.gltf")
    done = okeditor("fix", "model.gltf", "-o", "out.glb", *options)
    assert done.returncode == 2
    assert message in done.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["model.gltf"]
    assert (tmp_path / "model.gltf").read_bytes() == PLANES.read_bytes()
