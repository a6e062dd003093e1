"""An outside package adds an engine, and a check with its fix. Each is one file of tests/plugins."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from support.command import okeditor
from support.scenes import BLUE, group, pane, scene_of

from okeditor import ALPHA_BLEND, Document, Engine, MaterialDraw, OkError, PipelineState, Renderer, Sorting, View, load
from okeditor.core.engines import unity
from okeditor.core.engines.registry import engine_named

VIEW = ("--eye", "0,0,10", "--target", "0,0,0", "--size", "128x128")
ENTRY_POINTS = """
[okeditor.engines]
prepass = prepass_engine:ENGINE
[okeditor.checks]
buried-decal = decal_check:CHECK
"""


def install(folder, entry_points=ENTRY_POINTS):
    """Lays a package out as pip would, and returns the environment in which it is found."""
    shutil.copytree(Path(__file__).parent / "plugins", folder)
    (info := folder / "studio_tools-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: studio-tools\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(entry_points)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


@pytest.fixture
def installed(tmp_path):
    return install(tmp_path / "site")


@pytest.fixture
def model(tmp_path):
    near, far = pane("near", 1), pane("far", 0, BLUE)
    near.edit_material(name="decal red")
    far.move(0, 0.5, 0)
    Document(scene_of(group("group", near, far, pane("wall", -1, (0, 0, 0), 1, half=9)))).save(tmp_path / "a.glb")
    return tmp_path / "a.glb"


def test_the_engine_orders_draws_and_is_judged(installed, model, tmp_path):
    draws = json.loads(okeditor("order", model, *VIEW, "--engine", "prepass", "--json", **installed).stdout)["draws"]
    assert [(each["pass"], each["path"][7:]) for each in draws] == [
        ("depth", "wall"), ("opaque", "wall"), ("blended", "near"), ("blended", "far"),
    ]  # fmt: skip
    okeditor("render", model, *VIEW, "--engine", "prepass", "-o", tmp_path / "a.png", **installed)
    # Half of blue over half of red over black, blended in linear light.
    assert np.array(PIL.Image.open(tmp_path / "a.png"))[64, 60, :3] == pytest.approx((137, 0, 188), abs=2)
    engines = json.loads(okeditor("engines", model, *VIEW, "--json", **installed).stdout)["engines"]
    assert engines[-1]["engine"] == "prepass"
    assert engines[-1]["wrong_pixels"] > 1000
    assert "prepass" in okeditor("check", "--help", **installed).stdout


def test_the_engine_s_findings_use_its_words(installed, tmp_path):
    near, far = pane("near", 1), pane("far", 0, BLUE)
    far.move(0, 0.5, 0)
    Document(scene_of(near, far)).save(tmp_path / "a.glb")
    done = okeditor("check", tmp_path / "a.glb", *VIEW, "--engine", "prepass", **installed)
    assert done.returncode == 1
    assert "Set layer in Prepass 3D" in done.stdout


def test_the_check_names_its_cause_and_its_fix_mends_it(installed, model, tmp_path):
    def causes(file, **variables):
        [result] = json.loads(okeditor("check", file, *VIEW, "--json", **variables).stdout)["files"]
        return [each["cause"] for each in result["findings"]]

    assert causes(model) == ["same-root"]
    assert causes(model, **installed) == ["buried-decal"]
    fixed = tmp_path / "fixed.glb"
    done = okeditor("fix", model, "-o", fixed, *VIEW, "--json", **installed)
    assert [each["kind"] for each in json.loads(done.stdout)["applied"]] == ["make-overlay"]
    assert load(fixed).scene.find("/group/near").ranges[0].material.overlay
    assert causes(fixed, **installed) == []


def test_the_plugin_s_fix_is_read_from_a_file(installed, model):
    saved = {"version": 1, "kind": "make-overlay", "title": "t", "targets": [{"path": "/group/near", "range": 0}]}
    code = (
        "import okeditor, sys; scene = okeditor.load(sys.argv[1]).scene; okeditor.Fix.from_json(sys.argv[2], scene)"
        ".apply(scene); print(scene.draw()[-1].render_pass)"
    )
    command = [sys.executable, "-c", code, model, json.dumps(saved)]
    assert subprocess.run(command, capture_output=True, text=True, env=os.environ | installed).stdout == "overlay\n"


def test_an_unknown_engine_is_refused_with_the_choices(installed, model):
    done = okeditor("check", model, "--engine", "nothing", **installed)
    assert done.returncode == 2
    assert "'unity'" in done.stderr and "'prepass'" in done.stderr


@pytest.mark.parametrize("target", ["no_such_module:CHECK", "decal_check:is_decal_in_front"])
def test_a_broken_check_is_an_error_and_never_a_pass(model, tmp_path, target):
    broken = install(tmp_path / "site", f"[okeditor.checks]\nbroken = {target}\n")
    done = okeditor("check", model, *VIEW, "--engine", "threejs", **broken)
    assert done.returncode == 2
    assert "the plugin 'broken'" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


class BlendsCutOuts(Engine):
    def import_material(self, material, queued_in):
        return [MaterialDraw("blended", PipelineState(ALPHA_BLEND, depth_write=False))]

    def sort(self, queue, view):
        rows = np.arange(len(queue))
        return Sorting(rows, rows, queue.node, queue.centres(rows), rows)


def test_a_sweep_follows_the_engine_s_passes_and_not_the_materials(monkeypatch):
    monkeypatch.setattr(unity, "ENGINE", BlendsCutOuts())
    engine_named.cache_clear()
    try:
        cut_outs = pane("near", 1, alpha_mode="mask"), pane("far", 0, BLUE, alpha_mode="mask")
        # Such a material has an alpha of 1, so without a depth write the far pane covers the near one.
        document = Document(scene_of(), scene_of(*cut_outs))
        with Renderer(64, 64, framing=View(engine="unity")) as renderer:
            assert renderer.check(document).where.endswith("scene 1 'test'")
            assert not renderer.check(document).passed()
    finally:
        engine_named.cache_clear()


@pytest.mark.parametrize("draws", [[], [MaterialDraw("no such pass", PipelineState())]])
def test_an_engine_that_loses_a_material_is_an_error(draws):
    engine = BlendsCutOuts()
    engine.name, engine.import_material = "lossy", lambda material, queued_in: draws
    with pytest.raises(OkError, match="the engine 'lossy' must draw a blended material"):
        engine.build_frame(scene_of(pane("pane")).queue(), View())
