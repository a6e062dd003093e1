import json
import shutil

import pytest
from PIL import Image
from support.command import as_json, okeditor
from support.files import CASES
from support.scripts import LEAVES_A_MARK, LINE, has_run, write_script

from okeditor import load

NOISY = """
import os, sys
print("from print")
sys.__stdout__.write("from the first stdout\\n")
os.system("echo from a child")
house.should_draw = lambda: print("from a hook") or True
okeditor.show(scene, View(eye=(0, 0, 10), target=(0, 0, 0)))
"""
VIEW = ("--eye", "0,0,10", "--size", "64x64")


@pytest.mark.parametrize(
    ("command", "key"),
    [(["tree"], "nodes"), (["order"], "draws"), (["pixel", 640, 360], "fragments"), (["engines"], "engines")],
)
def test_prints_do_not_spoil_json(tmp_path, command, key):
    done = okeditor(command[0], write_script(tmp_path / "a.py", NOISY), *command[1:], "--json")
    assert json.loads(done.stdout)[key]
    assert all(f"from {each}" in done.stderr for each in ("print", "the first stdout", "a child", "a hook"))


def test_the_commands_that_write_files(tmp_path):
    script = write_script(tmp_path / "a.py", NOISY)
    assert okeditor("render", script, "-o", tmp_path / "a.png", "--size", "64x48").stdout == ""
    picture = Image.open(tmp_path / "a.png")
    assert picture.getpixel((32, 24)) != picture.getpixel((32, 14)) == picture.getpixel((0, 0))  # From its own view.
    fixed = as_json("fix", script, "-o", tmp_path / "fixed.glb", *VIEW)
    assert fixed["before"] > 0 == fixed["after"]
    converted = okeditor("convert", script, tmp_path / "a.glb")
    assert "should_draw() of /house" in converted.stderr
    assert converted.stdout == ""
    assert load(tmp_path / "a.glb").scene.find("/house/near")


def test_check_sweeps_whatever_view_the_script_shows(tmp_path):
    from_behind = "okeditor.show(scene, View(eye=(0, 0, -10), target=(0, 0, 0)))"
    scripts = [write_script(tmp_path / name, f"print('noise')\n{from_behind}") for name in ("a.py", "b.py")]
    results = as_json("check", *scripts, "--size", "64x64", "--jobs", 2)["files"]
    assert [each["findings"][0]["cause"] for each in results] == ["same-root"] * 2


def test_a_failure_is_one_line(tmp_path):
    done = okeditor("tree", script := write_script(tmp_path / "a.py", "oops"))
    assert done.returncode == 2
    assert done.stderr == f"okeditor: {script}: line {LINE}: NameError: name 'oops' is not defined\n"


def test_check_runs_no_script_that_a_folder_or_a_wildcard_holds(tmp_path):
    script = write_script(tmp_path / "a.py", LEAVES_A_MARK)
    shutil.copy(CASES / "two-roots.gltf", tmp_path)
    assert len(as_json("check", tmp_path, *VIEW)["files"]) == 1
    done = okeditor("check", *tmp_path.iterdir())
    assert done.returncode == 2
    assert "wildcard" in done.stderr
    assert not has_run(script)
