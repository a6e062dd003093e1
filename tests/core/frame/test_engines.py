import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.engine_scenes import engine_scenes
from support.files import CASE_VIEW, CASES, write_json
from support.scenes import BLUE, RED, group, pane, scene_of, square

from okeditor import Cull, Material, Mesh, OkItem, View, load
from okeditor.core.data.shapes import box
from okeditor.core.plugins import BUILT_IN_ENGINES

RECORD = json.loads((Path(__file__).parents[2] / "engines" / "orders.json").read_text())
SCENES = engine_scenes()
BY_VIEW_DEPTH = {"threejs", "playcanvas", "filament", "bevy"}


@pytest.mark.parametrize("engine", ["threejs", "babylon"])
@pytest.mark.parametrize("name", SCENES)
def test_the_blended_order_equals_the_real_library_s(name, engine, tmp_path):
    gltf, eye = SCENES[name]
    frame = load(write_json(tmp_path / "a.gltf", gltf)).scene.draw(View(eye=eye, size=(64, 64), engine=engine))
    ours = [
        f"{draw.path.rpartition('/')[2]} {draw.range}" + (" back" if draw.state.cull == Cull.FRONT else "")
        for draw in frame
        if draw.render_pass == "blended"
    ]
    assert ours == RECORD[name][engine]


def names(scene, view, engine):
    return [draw.path[1:] for draw in scene.draw(replace(view, engine=engine))]


def test_engines_differ_in_how_they_measure_distance():
    scene = scene_of(pane("aside", 1, x=6), pane("ahead", 0))
    flat = replace(CASE_VIEW, ortho_height=20)
    by_depth = {engine for engine in BUILT_IN_ENGINES if names(scene, CASE_VIEW, engine)[0] == "ahead"}
    by_depth_if_flat = {engine for engine in BUILT_IN_ENGINES if names(scene, flat, engine)[0] == "ahead"}
    assert (by_depth, by_depth_if_flat) == (BY_VIEW_DEPTH, BY_VIEW_DEPTH | {"godot", "unity"})


def test_godot_sorts_by_the_nearest_corner_when_orthographic():
    deep = OkItem("deep", box(), material=Material((1, 0, 0, 0.5)))
    deep.scaling = (1, 1, 6)
    scene, flat = scene_of(deep, pane("thin", 1)), replace(CASE_VIEW, ortho_height=20)
    assert (names(scene, flat, "godot"), names(scene, flat, "unity")) == (["thin", "deep"], ["deep", "thin"])


def test_opaque_orders_differ():
    scene = scene_of(pane("far", -1, alpha=1), pane("cut", 2, alpha=1, alpha_mode="mask"), pane("near", 1, BLUE, 1))
    assert [names(scene, CASE_VIEW, engine) for engine in ("ironseed", "unity", "threejs", "babylon")] == [
        ["cut", "near", "far"], ["near", "far", "cut"], ["far", "cut", "near"], ["far", "near", "cut"],
    ]  # fmt: skip


@pytest.mark.parametrize("engine", BUILT_IN_ENGINES[1:])
def test_causes_and_advice_follow_the_engine(renderer, engine):
    view = replace(CASE_VIEW, engine=engine)
    report = renderer.check(load(CASES / "one-root.gltf").scene, view)
    assert (report.wrong_pixels, report.advice) == (0, [])
    [finding] = renderer.check(
        scene_of(group("g", pane("wide", 1, half=9, x=8.5), pane("far", 0, BLUE))), view
    ).findings or [None]
    assert (
        finding is None
        if engine in BY_VIEW_DEPTH
        else (finding.cause == "sort-origin" and "root" not in finding.message + finding.fix)
    )
    assert renderer.check(scene_of(), view).wrong_pixels == 0


def test_threejs_draws_the_back_faces_of_a_two_sided_range_first(renderer):
    near = square()
    corners = np.vstack([near.positions + np.array([0, 0, 1]), near.positions[::-1]])
    mesh = Mesh(corners, np.append(near.indices, near.indices + 4), colors=[RED] * 4 + [BLUE] * 4)
    scene = scene_of(OkItem("shell", mesh, material=Material((1, 1, 1, 0.5), double_sided=True, unlit=True)))
    view = replace(CASE_VIEW, engine="threejs")
    assert renderer.check(scene, CASE_VIEW).wrong_pixels > 0
    assert renderer.check(scene, view).wrong_pixels == 0
    assert [round(each.depth) for each in renderer.pixel(scene, 140, 120, view).fragments] == [10, 9]


def test_threejs_lists_both_draws_but_blames_the_range_once(renderer):
    scene = scene_of(pane("near", 0, half=9, x=8.5, double_sided=True), pane("far", 0.5, BLUE, double_sided=True))
    scene.find("/far").rotation = (0, np.pi, 0)
    scene.find("/near").rotation = (0, 0.15, 0)
    view = replace(CASE_VIEW, engine="threejs")
    assert [(draw.path, draw.state.cull) for draw in scene.draw(view)] == [
        ("/near", Cull.FRONT), ("/near", Cull.BACK), ("/far", Cull.FRONT), ("/far", Cull.BACK),
    ]  # fmt: skip
    # We see the front of one and the back of the other, so a fragment must name the draw that really made it.
    assert [each.draw for each in renderer.pixel(scene, 140, 120, view).fragments] == [1, 2]
    [finding] = renderer.check(scene, view).findings
    assert finding.paths == ["/near", "/far"]


def test_threejs_draws_a_two_sided_line_once():
    line = OkItem(
        "line", Mesh([(0, 0, 0), (1, 0, 0)], topology=2), material=Material((1, 0, 0, 0.5), double_sided=True)
    )
    assert names(scene_of(line), CASE_VIEW, "threejs") == ["line"]
