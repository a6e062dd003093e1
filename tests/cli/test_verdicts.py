"""What `check` and the other commands say, and their exit status, for files that are hard to judge."""

import json
import os
import shlex
import shutil

import pytest
from support.command import as_json, okeditor
from support.files import CASE_OPTIONS, CASES, FAULTS

SMALL = ["--size", "96x72"]
CLEAN = CASES / "two-roots.gltf"


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("fault-in-second-scene.gltf", "scene", 1), ("fault-in-variant.gltf", "variant", "glass")],
)
def test_the_result_says_where_the_worst_view_is_and_its_command_goes_there(name, key, value):
    run = okeditor("check", FAULTS / name, *SMALL, "--json")
    [result] = json.loads(run.stdout)["files"]
    assert run.returncode == 1
    assert result["view"][key] == value
    assert str(value) in result["where"]
    [again] = as_json("check", *shlex.split(result["command"])[1:], *SMALL)["files"]
    assert again["wrong_pixels"] == result["wrong_pixels"] > 0


def test_one_view_says_what_it_left_out():
    run = okeditor("check", FAULTS / "fault-in-variant.gltf", *CASE_OPTIONS)
    assert run.returncode == 0
    assert "says nothing of the file's variants" in run.stdout


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_that_is_not_judged_fails_and_the_others_and_the_report_are_done(tmp_path, jobs):
    files = [FAULTS / "missing-texture.gltf", FAULTS / "missing-mtl.obj", tmp_path / "gone.glb", CLEAN]
    run = okeditor(
        "check", *files, *CASE_OPTIONS, "--json", "--html", tmp_path / "a.html", "--jobs", jobs, "--engine", "godot"
    )
    results, page = json.loads(run.stdout)["files"], (tmp_path / "a.html").read_text()
    assert run.returncode == 2
    assert [each["passed"] for each in results] == [False, False, False, True]
    assert [each["engine"] for each in results] == ["godot"] * 4
    for result, cause in zip(results, ("pal.png", "panes.mtl", "no such file"), strict=False):
        assert cause in result["error"]
        assert cause in page


def test_a_baseline_does_not_let_it_pass(tmp_path):
    path = shutil.copy(FAULTS / "missing-texture.gltf", tmp_path)
    (tmp_path / "known.json").write_text(okeditor("check", path, *CASE_OPTIONS, "--json").stdout)
    assert okeditor("check", path, *CASE_OPTIONS, "--baseline", tmp_path / "known.json").returncode == 2


@pytest.mark.parametrize("command", [["fix", "-o", "out.glb"], ["engines"], ["play", "--seconds", "0.1"]])
def test_no_other_command_gives_an_all_clear_for_it(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    run = okeditor(*command, FAULTS / "missing-texture.gltf", *CASE_OPTIONS)
    assert (run.returncode, run.stdout) == (2, "")
    assert "not judged" in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["check"], ["play", "--seconds", "0.2"]])
def test_a_step_hook_that_raises(tmp_path, command):
    (tmp_path / "a.py").write_text(
        "import okeditor\nscene = okeditor.OkScene()\nscene.add('box').step_self = lambda dt: {}['speed']\n"
    )
    run = okeditor(*command, tmp_path / "a.py", *SMALL)
    assert run.returncode == 2
    assert "not judged: a hook of /box raised KeyError: 'speed'" in run.stderr


def test_a_folder_walk_follows_links_once_and_lists_what_it_skips(tmp_path):
    assets = tmp_path / "assets"
    for folder in (assets / "real", assets / ".cache", tmp_path / "library"):
        folder.mkdir(parents=True)
    for source, target in (
        (CLEAN, "assets/real/a.gltf"),
        (CLEAN, "assets/.cache/b.gltf"),
        (CASES / "one-root.gltf", "library/c.gltf"),
    ):
        shutil.copy(source, tmp_path / target)
    for name in ("hero.DAE", "tree.glb.gz", "notes.txt"):
        (assets / name).touch()
    for name, target in (("linked", "../library"), ("alias", "real"), ("real/loop", ".."), ("broken", "../gone")):
        (assets / name).symlink_to(target, target_is_directory=True)
    run = okeditor("check", assets, *CASE_OPTIONS, "--json", "--html", tmp_path / "a.html")
    listed = {
        key: [os.path.relpath(each["file"], assets) for each in own] for key, own in json.loads(run.stdout).items()
    }
    assert run.returncode == 1
    assert listed["files"] == [os.path.join("linked", "c.gltf"), os.path.join("real", "a.gltf")]
    assert listed["skipped"] == [os.path.join(".cache", "b.gltf"), "broken", "hero.DAE", "tree.glb.gz"]
    assert "hero.DAE" in (tmp_path / "a.html").read_text()
    assert "hero.DAE: okeditor does not read .dae files" in okeditor("check", assets, *CASE_OPTIONS).stdout


@pytest.mark.parametrize("hook", ["step_self = lambda dt: exit(0)", "reset_self = lambda: 1 / 0"])
def test_a_hook_that_exits_or_fails_to_reset(tmp_path, hook):
    lines = [
        "import okeditor",
        "scene = okeditor.OkScene()",
        "box = scene.add('box')",
        "box.post_step = print",
        f"box.{hook}",
    ]
    (tmp_path / "a.py").write_text("\n".join(lines))
    run = okeditor("check", tmp_path / "a.py", *SMALL, "--json")
    assert run.returncode == 2
    assert "a hook of /box raised" in json.loads(run.stdout)["files"][0]["error"]


@pytest.mark.parametrize(("seconds", "faulty"), [(0.1, "t > 3"), (9, "t > 8")])
def test_a_script_that_has_played_its_scene_is_checked_there_and_from_the_start(tmp_path, seconds, faulty):
    (tmp_path / "a.py").write_text(f"""
import okeditor
scene = okeditor.load({str(CASES / "one-root.gltf")!r}).scene
near = scene.find("/house/near")
near.position = (0, 0, -5)
def step(dt):
    t = scene.time
    near.position = (0, 0, 1 if {faulty} else -5)
near.step_self = step
scene.seek({seconds})
""")
    assert okeditor("check", tmp_path / "a.py", *SMALL).returncode == 1
