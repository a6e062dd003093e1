"""The installed command, in a process of its own and with no display."""

import json
import shlex
import sys

import numpy as np
import pytest
from PIL import Image
from support.command import as_json, okeditor
from support.files import CASE_OPTIONS, CASES, EXPECTED, triangle_gltf, write_json

from okeditor import load
from okeditor.resources import DEMO_SCENE

ONE_ROOT = CASES / "one-root.gltf"


def test_tree_is_flat_with_parents_first():
    assert as_json("tree", CASES / "glow-in-group.gltf")["nodes"][1:3] == [
        {"path": "/lamp", "kind": "group", "passes": []},
        {"path": "/lamp/glow", "kind": "item", "passes": ["blended"]},
    ]


@pytest.mark.parametrize("arguments", [["--help"], ["tree", ONE_ROOT]])
def test_help_and_tree_import_neither_qt_nor_opengl(arguments):
    imported = okeditor(*arguments, python=["-X", "importtime"]).stderr
    assert "click" in imported
    assert "PySide6" not in imported
    assert "OpenGL" not in imported


def test_order_lists_draws_and_what_was_skipped():
    draws = as_json("order", CASES / "overlay.gltf", *CASE_OPTIONS)["draws"]
    assert [[draw["pass"], draw["path"], draw["range"]] for draw in draws] == EXPECTED["overlay.gltf"]["order"]
    away = as_json("order", ONE_ROOT, "--eye", "-3,2,9", "--target", "-3,2,20")
    assert away == {
        "draws": [],
        "skipped": [{"path": f"/house/{name}", "reason": "culled"} for name in ("near", "far")],
    }


@pytest.mark.parametrize(
    ("options", "color"),
    [
        ([], (64, 0, 127)),
        (["--mode", "exact"], (127, 0, 64)),
        (["--until", "0"], (127, 0, 0)),
        (["--node", "/house/far"], (0, 0, 127)),
    ],
)
def test_render(tmp_path, options, color):
    assert okeditor("render", ONE_ROOT, "-o", tmp_path / "a.png", *CASE_OPTIONS, *options).returncode == 0
    image = np.asarray(Image.open(tmp_path / "a.png"), int)
    assert image.shape == (256, 256, 3)
    assert np.abs(image[120, 140] - color).max() <= 2


def test_a_mode_prints_its_legend_and_can_draw_it(tmp_path):
    result = okeditor(
        "render", DEMO_SCENE, "-o", tmp_path / "a.png", "--camera", "overview", "--mode", "passes", "--legend"
    )
    assert "blended (30)" in result.stdout
    assert Image.open(tmp_path / "a.png").height > 720


def test_pixel():
    history = as_json("pixel", CASES / "depth-write.gltf", 140, 120, *CASE_OPTIONS)
    assert history["color"][2] == 0
    assert abs(history["exact"][2] - 64) <= 2
    assert [(each["path"], round(each["depth"], 3), each["result"]) for each in history["fragments"]] == [
        ("/house/near", 9, "blended"), ("/house/far", 11, "failed-depth"),
    ]  # fmt: skip


def test_check_has_three_exit_statuses_and_carries_on_past_a_bad_file():
    assert okeditor("check", CASES / "two-roots.gltf", *CASE_OPTIONS).returncode == 0
    assert okeditor("check", ONE_ROOT, *CASE_OPTIONS).returncode == 1
    assert okeditor("check", ONE_ROOT, *CASE_OPTIONS, "--max-wrong", "16").returncode == 0
    result = okeditor("check", "gone.glb", ONE_ROOT, *CASE_OPTIONS, "--json")
    gone, checked = json.loads(result.stdout)["files"]
    assert result.returncode == 2
    assert "error" in gone
    assert checked["wrong_pixels"] == 10_000
    assert checked["findings"][0]["paths"] == ["/house/near", "/house/far"]
    assert checked["advice"][0]["kind"] == "single-root"


def test_a_sweep_prints_the_options_that_reproduce_its_worst_view():
    lines = okeditor("check", ONE_ROOT).stdout.splitlines()
    again = okeditor("check", *shlex.split(lines[2].partition("okeditor ")[2])).stdout.splitlines()
    assert "sample" in lines[1]
    assert again[0] == lines[0]


def test_convert(tmp_path):
    for name in ("a.glb", "a.gltf", "a.obj"):
        assert okeditor("convert", ONE_ROOT, tmp_path / name).returncode == 0
        assert len(load(tmp_path / name).scene.draw()) == 2
    assert (tmp_path / "a.gltf").read_bytes() == ONE_ROOT.read_bytes()
    okeditor("convert", ONE_ROOT, tmp_path / "b.glb", "--node", "/house/far")
    assert [root.name for root in load(tmp_path / "b.glb").scene.roots] == ["far"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tree", "gone.glb"], "gone.glb: no such file"),
        (["tree", CASES], "it is a folder"),
        (["tree", ONE_ROOT, "--scene", "3"], "one-root.gltf: there is no scene 3"),
        (["order", ONE_ROOT, "--eye", "1,2"], "should be X,Y,Z"),
        (["order", ONE_ROOT, "--camera", "x"], "no camera is called 'x'"),
        (["order", ONE_ROOT, "--fov", "nan"], "fov must lie"),
        (["render", ONE_ROOT, "-o", "/nowhere/a.png"], "/nowhere/a.png"),
        (["render", ONE_ROOT, "-o", "a.png", "--size", "99999x9"], "size must lie"),
        (["fix", ONE_ROOT, "-o", "/nowhere/a.glb"], "its folder does not exist"),
        (["pixel", ONE_ROOT, 5000, 0], "outside the picture"),
        (["convert", ONE_ROOT, "a.fbx"], "must end in"),
        ([ONE_ROOT], "needs a display"),
    ],
)
def test_bad_usage_or_input_gets_one_line_and_status_2(arguments, message):
    result = okeditor(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="hides the driver from EGL")
@pytest.mark.parametrize("arguments", [["check", ONE_ROOT], [ONE_ROOT]])
def test_without_opengl_the_message_says_what_to_install(arguments):
    result = okeditor(*arguments, __EGL_VENDOR_LIBRARY_FILENAMES="/nowhere.json")
    assert result.returncode == 2
    assert "libgl1-mesa-dri" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_name_cannot_steer_the_terminal(tmp_path):
    path = write_json(tmp_path / "a.gltf", triangle_gltf(nodes=[{"name": "\x1b[2J\n", "mesh": 0}]))
    assert okeditor("tree", path).stdout == "%1B[2J%0A  (item, opaque)\n"


def test_fix_reports_what_it_did_and_what_remains(tmp_path):
    result = as_json("fix", CASES / "depth-write.gltf", "-o", tmp_path / "a.gltf", *CASE_OPTIONS)
    assert (result["before"], result["after"], result["remaining"]) == (14_884, 0, [])
    assert [each["kind"] for each in result["applied"]] == ["no-depth-write", "promote"]
    assert okeditor("check", tmp_path / "a.gltf", *CASE_OPTIONS, "--max-wrong", "0").returncode == 0
    result = as_json(
        "fix",
        CASES / "intersecting.gltf",
        "-o",
        tmp_path / "b.gltf",
        *CASE_OPTIONS,
        "--max-draws",
        2,
        "--max-triangles",
        4,
    )
    assert result["after"] > 0
    assert result["remaining"][0]["cause"] in ("intersecting", "self-overlap")


def test_every_command_takes_an_engine():
    assert as_json("order", ONE_ROOT, *CASE_OPTIONS, "--engine", "godot")["draws"][0]["path"] == "/house/far"
    assert okeditor("check", ONE_ROOT, *CASE_OPTIONS, "--engine", "threejs").returncode == 0
    engines = {each["engine"]: each for each in as_json("engines", ONE_ROOT, *CASE_OPTIONS)["engines"]}
    assert {name: each["wrong_pixels"] for name, each in engines.items() if each["wrong_pixels"]} == {"okinawa": 10_000}
    assert (engines["threejs"]["evidence"], engines["unity"]["evidence"]) == ("run", "read")
    assert engines["threejs"]["version"]


def test_check_takes_folders_and_writes_one_page_in_which_names_stay_text(tmp_path):
    (folder := tmp_path / "assets" / "deep").mkdir(parents=True)
    (folder / "A.GLTF").write_text(ONE_ROOT.read_text().replace('"near"', '"<script>alert(1)</script>"'))
    (folder / "broken.glb").write_bytes(b"junk")
    (folder.parent / "fine.gltf").write_text((CASES / "two-roots.gltf").read_text())
    result = okeditor("check", folder.parent, *CASE_OPTIONS, "--json", "--html", tmp_path / "a.html", "--jobs", "2")
    files, page = json.loads(result.stdout)["files"], (tmp_path / "a.html").read_text()
    assert result.returncode == 2
    assert [each.get("passed") for each in files] == [False, False, True]
    assert "3 of 3 files checked" in result.stderr
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "--eye 0,0,10" in page
    assert page.count('src="') == page.count('src="data:image/png') == 8
    (tmp_path / "none").mkdir()
    assert okeditor("check", tmp_path / "none").returncode == 2


def test_a_baseline_fails_only_what_is_new_or_worse(tmp_path):
    document, path, baseline = load(ONE_ROOT), tmp_path / "a.gltf", tmp_path / "baseline.json"

    def judged():
        document.save(path)
        result = okeditor("check", path, *CASE_OPTIONS, "--baseline", baseline)
        return result.returncode, result.stdout

    document.save(path)
    baseline.write_text(okeditor("check", path, *CASE_OPTIONS, "--json").stdout)
    status, text = judged()
    assert status == 0
    assert "no worse than the baseline" in text
    far = document.scene.find("/house/far")
    far.scaling = (0.5, 1, 1)
    assert judged()[0] == 0
    far.scaling = (1.2, 1.2, 1)
    status, text = judged()
    assert status == 1
    assert "Worse, from 15% to 22%" in text
    far.scaling = (1, 1, 1)
    far.duplicate().move(0, 0, -1)
    status, text = judged()
    assert status == 1
    assert "New, at" in text
    baseline.write_text("{}")
    assert judged()[0] == 2


def test_on_the_way_to_a_time_the_rules_take_a_named_camera_as_the_viewer(tmp_path):
    rules = {"okinawa": {"speed": [100, 0, 0], "stepWithin": 1}}
    nodes = [{"name": "far", "mesh": 0, "extras": rules}, {"name": "eye", "camera": 0, "translation": [0, 0, 10]}]
    lens = {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}
    path = write_json(tmp_path / "a.gltf", triangle_gltf(nodes=nodes, cameras=[lens], scenes=[{"nodes": [0, 1]}]))
    assert [each["path"] for each in as_json("order", path, "--camera", "eye", "--time", "1")["draws"]] == ["/far"]
