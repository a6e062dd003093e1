"""Root causes, caveats and pictures in the terminal, in JSON and in the HTML report."""

import json

import pytest
from click.testing import CliRunner
from support.files import FAULTS
from support.scenes import BLUE, GREEN, RED, group, pane, scene_of

from okeditor import Document
from okeditor.cli.main import cli
from okeditor.core.reports import verdicts

VIEW = ["--eye", "0,0,10", "--size", "64x64"]


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False).stdout


@pytest.fixture
def model(tmp_path):
    solids = [
        pane("<b>armour", 2, RED, 1, alpha_mode="blend", x=-2),
        pane("skin", 1, GREEN, 0.9, x=-2),
        pane("bone", 0, BLUE, 0.9, 1, x=-2),
    ]
    window = group("window", pane("near", 1, GREEN, 0.3, 1, x=2.5), pane("far", 0, BLUE, 0.3, 1, x=2.5))
    Document(scene_of(group("robot", *solids), window)).save(tmp_path / "a.gltf")
    return tmp_path / "a.gltf"


def test_the_terminal_leads_with_the_root_cause_and_does_not_repeat_it_as_advice(model):
    lines = run("check", model, *VIEW).splitlines()
    assert "root causes (engine okinawa)" in lines[0]
    assert lines[2].startswith("  [needless-blend] The material")
    assert lines[2].endswith("% of the error.")
    assert lines[4].startswith("      - same-root, ")
    assert not any("advice, needless-blend" in line for line in lines)


def test_json_has_the_shares_and_only_the_worst_findings(model, monkeypatch):
    monkeypatch.setattr(verdicts, "WORDED_FINDINGS", 2)
    [result] = json.loads(run("check", model, *VIEW, "--json"))["files"]
    first, *others = result["root_causes"]
    assert (first["cause"], first["paths"]) == ("needless-blend", ["/robot/<b>armour"])
    assert 1 > first["share"] > 0.8 > others[0]["share"] > 0
    assert "OPAQUE" in first["fix"]
    assert sum(each["finding_count"] for each in result["root_causes"]) == result["finding_count"] > 2
    assert len(result["findings"]) == 2
    assert result["visible_error"] > result["findings"][0]["visible_error"] >= result["findings"][1]["visible_error"]
    fixed = json.loads(run("fix", model, "-o", model.with_name("b.glb"), *VIEW, "--json"))
    assert fixed["visible_error"] == {"before": result["visible_error"], "after": 0}


def test_the_page_folds_findings_under_their_cause_and_shows_what_advice_means(model):
    fence, page = FAULTS / "cutout-vanishes-in-mipmaps.gltf", model.with_name("report.html")
    run("check", model, fence, *VIEW, "--jobs", 1, "--html", page)
    text = page.read_text()
    assert text.count("<details>") == text.count("<meter") >= 2
    assert "&lt;b&gt;armour" in text
    assert "<b>armour" not in text
    assert text.partition('class="swatches"')[2].count("<img") >= 2


def test_a_caveat_reaches_the_verdict_the_table_and_json():
    file = FAULTS / "transmission-behind-transmission.gltf"
    assert "No wrong pixels, but transmission is ignored" in run("check", file, *VIEW, "--engine", "godot")
    assert "ok 0.0% !" in run("check", file, *VIEW, "--engine", "godot,threejs", "--jobs", 1)
    [result] = json.loads(run("check", FAULTS / "black-under-clear-texels.gltf", *VIEW, "--json"))["files"]
    assert (result["passed"], result["caveats"]) == (True, ["a texture has a dark fringe"])


def test_a_fault_that_only_another_view_shows_is_named(tmp_path):
    back = group("back", pane("near", 1, RED, 0.3, 1), pane("far", 0, BLUE, 0.3, 1))
    back.rotation = (0, 3.14, 0)  # Each pair is seen from one side only.
    Document(scene_of(group("front", pane("near", 1), pane("far", 0, BLUE)), back)).save(tmp_path / "a.gltf")
    text = run("check", tmp_path / "a.gltf", "--size", "64x64")
    assert "[same-root] 'front/near'" in text
    assert "In another view, /back/far with /back/near makes" in text
