"""The commands that take a page or a capture, as a user types them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support.command import as_json, okeditor
from support.web import SAVED_FRAME, TESTS

from okeditor.cli.baseline import Baseline
from okeditor.core.sources import with_query_hidden
from okeditor.core.web.browser import find_browser

MENDING_LINE = 'scene.getObjectByName("front pane").renderOrder = 2;'


def test_capture_writes_a_file_that_check_fails(pages, tmp_path):
    done = okeditor("capture", f"{pages}/raw.html?case=misordered", "-o", tmp_path / "a b.okframe", "--size", "320x240")
    assert (done.returncode, done.stderr) == (0, "")
    assert "3 draws of WebGL 2. 12.5% of pixels wrong" in done.stdout
    (result,) = as_json("check", tmp_path / "a b.okframe")["files"]
    assert (result["passed"], result["wrong_pixels"], result["capture"]["rebuilt_percent"]) == (False, 9600, 100)


def test_capture_takes_its_size_from_okeditor_toml(tmp_path):
    (tmp_path / "okeditor.toml").write_text("size = [200, 100]")
    shutil.copy(TESTS / "web/pages/raw.js", tmp_path)
    (tmp_path / "page.html").write_text('<body><script type="module" src="raw.js"></script>')
    (tmp_path / "fit.js").write_text("Object.assign(main, { width: innerWidth, height: innerHeight });")
    okeditor(
        "capture", f"{tmp_path}/page.html?case=ordered", "--script", tmp_path / "fit.js", "-o", tmp_path / "a.okframe"
    )
    assert as_json("check", tmp_path / "a.okframe")["files"][0]["view"]["size"] == [200, 100]


@pytest.mark.parametrize("command", [["check", "--fov", 30], ["tree"]])
def test_a_refusal_does_not_repeat_a_password(pages, command):
    done = okeditor(*command, pages.replace("//", "//user:secret@"))
    assert pages in done.stderr
    assert "secret" not in done.stderr


def test_an_error_drops_the_query_of_a_url_that_has_no_scheme(pages, tmp_path):
    done = okeditor("capture", f"{pages.removeprefix('http://')}/gone.html?key=secret", "-o", tmp_path / "a.okframe")
    assert "status 404" in done.stderr
    assert "secret" not in done.stderr


def test_check_judges_every_canvas_and_a_baseline_lets_only_what_is_known_pass(pages, tmp_path):
    page, baseline = f"{pages}/raw.html?case=twoCanvases&key=secret", tmp_path / "baseline.json"
    first = okeditor("check", page, "--json", "--html", tmp_path / "report.html")
    assert first.returncode == 1
    assert "secret" not in first.stdout + (tmp_path / "report.html").read_text()
    assert [each["wrong_pixels"] for each in json.loads(first.stdout)["files"]] == [0, 2400]
    baseline.write_text(first.stdout)
    assert okeditor("check", page, "--baseline", baseline).returncode == 0

    (tmp_path / "worse.js").write_text("afterFrame = () => { afterFrame = null; query.set('case', 'misordered'); };")
    worse = okeditor("check", page, "--baseline", baseline, "--script", tmp_path / "worse.js")
    assert worse.returncode == 1
    assert "(canvas #main)" in next(line for line in worse.stdout.splitlines() if line.startswith("FAIL"))


@pytest.mark.parametrize(
    "page", ["http://localhost/app?key=secret", "localhost:1/#key=secret", "a#b/c.html?key=secret"]
)
def test_a_baseline_that_names_a_query_still_matches_its_page_and_no_other(page, tmp_path):
    def entry(name):
        seen = [{"paths": ["/a", "/b"], "wrong_percent": 5}]
        verdict = {"passed": False, "lower_bound": False, "notes": [], "seen": seen}
        return {"file": f"{name} (canvas #main)", "engine": "webgl", "view": {"engine": "webgl"}, **verdict}

    (tmp_path / "baseline.json").write_text(json.dumps({"files": [entry(page)]}))
    same, other = entry(with_query_hidden(page)), entry(with_query_hidden(f"{page}2"))
    for result in (same, other):
        Baseline(tmp_path / "baseline.json").judge_frame(result)
    assert "secret" not in same["file"]
    assert (same["passed"], other["passed"]) == (True, False)


def test_the_json_of_a_page_that_cannot_be_opened_has_no_query(tmp_path):
    done = okeditor("check", f"{tmp_path}/gone.html?key=secret", "--json")
    assert "gone.html" in json.loads(done.stdout)["files"][0]["error"]
    assert "secret" not in done.stdout


def test_a_page_that_stops_sooner_when_it_is_loaded_again_gives_its_last_frame(pages, tmp_path):
    (script := tmp_path / "stop.js").write_text(
        "if (!localStorage.seen) await new Promise((done) => setTimeout(done, 3000));\n"
        "localStorage.seen = true;\n"
        "query.set('case', 'misordered');\n"
        "query.set('frames', 1);\n"
    )
    done = okeditor("check", f"{pages}/raw.html?case=ordered", "--script", script, "--json")
    assert (done.returncode, done.stderr) == (1, "")
    assert json.loads(done.stdout)["files"][0]["wrong_pixels"] == 9600


def test_the_lines_that_check_prints_mend_the_example_app(tmp_path):
    app = shutil.copytree(TESTS.parent / "examples/aquarium", tmp_path / "app", ignore=lambda *_: ["node_modules"])
    shutil.copytree(TESTS / "engines/node_modules/three/build", app / "node_modules/three/build")
    before = okeditor("check", app / "index.html", "--size", "320x200")
    assert before.returncode == 1
    assert "[transmission-hides]" in before.stdout
    with (app / "main.js").open("a") as code:
        code.writelines(line for line in before.stdout.splitlines() if line.strip().startswith("scene."))
    (after,) = as_json("check", app / "index.html", "--size", "320x200")["files"]
    assert (after["passed"], after["wrong_pixels"], after["capture"]["draws"]) == (True, 0, 6)


def test_a_browser_without_webgl_cannot_judge(pages, tmp_path):
    (program := tmp_path / "chrome").write_text(f'#!/bin/sh\nexec "{find_browser()}" "$@" --disable-3d-apis\n')
    program.chmod(0o755)
    done = okeditor("check", f"{pages}/raw.html?case=ordered", OKEDITOR_BROWSER=str(program))
    assert done.returncode == 2
    assert "this browser gave it no WebGL context" in done.stdout + done.stderr


def test_a_saved_capture_needs_no_browser_and_gives_the_line_of_code(tmp_path):
    done = okeditor("check", SAVED_FRAME, "--html", tmp_path / "report.html", OKEDITOR_BROWSER="none")
    assert done.returncode == 1
    assert MENDING_LINE in done.stdout
    assert "renderOrder = 2;" in (tmp_path / "report.html").read_text()


def test_tree_order_pixel_and_render_take_a_capture(tmp_path):
    assert "\n  windows  (Group)\n    front pane  (Mesh, blended)" in okeditor("tree", SAVED_FRAME).stdout
    order = okeditor("order", SAVED_FRAME).stdout
    assert order.index("front pane") < order.index("back pane") < order.index("its ancestor 'cellar' is hidden")
    assert "colour 154,133,181, exact 177,133,158: WRONG" in okeditor("pixel", SAVED_FRAME, 80, 60).stdout
    okeditor("render", SAVED_FRAME, "--mode", "exact", "-o", tmp_path / "exact.png")
    assert np.asarray(Image.open(tmp_path / "exact.png"))[60, 80, :3].tolist() == [177, 133, 158]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", SAVED_FRAME, "--eye", "0,0,5"], "--eye needs a scene"),
        (["render", SAVED_FRAME, "--samples", 4, "-o", "a.png"], "--samples needs a scene"),
        (["capture", "model.glb", "-o", "a.okframe"], "a page is a URL"),
        (["capture", "page.html", "-o", "a.glb"], "must end in .okframe"),
        (["capture", "page.html", "-o", "a.okframe", "--wait", 1, "--frame", 1], "give one of them"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(arguments, message):
    done = okeditor(*arguments)
    assert done.returncode == 2
    assert message in done.stderr
