import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.engine_scenes import engine_scenes
from support.files import CASE_VIEW, CASES, write_json
from support.scenes import BLUE, RED, group, pane, scene_of, square

from okeditor import Material, Mesh, OkItem, View, load
from okeditor.core.data.shapes import box
from okeditor.core.frame.engine_names import ENGINE_NAMES
from okeditor.core.frame.engines import ENGINES

RECORD = json.loads((Path(__file__).parents[2] / "engines" / "orders.json").read_text())
SCENES = engine_scenes()


@pytest.mark.parametrize("engine", ["threejs", "babylon"])
@pytest.mark.parametrize("name", SCENES)
def test_the_blended_order_equals_the_real_library_s(name, engine, tmp_path):
    gltf, eye = SCENES[name]
    ours = []
    for draw in load(write_json(tmp_path / "a.gltf", gltf)).scene.draw(View(eye=eye, size=(64, 64), engine=engine)):
        if draw.render_pass == "blended":
            label = f"{draw.path.rpartition('/')[2]} {draw.range}"
            ours += [f"{label} back"] * (draw.material.double_sided and ENGINES[engine].back_faces_first) + [label]
    assert ours == RECORD[name][engine]


def test_every_name_is_an_engine():
    assert tuple(ENGINES) == ENGINE_NAMES


def names(scene, view, engine):
    return [draw.path[1:] for draw in scene.draw(replace(view, engine=engine))]


def test_engines_differ_in_how_they_measure_distance():
    scene = scene_of(pane("aside", 1, x=6), pane("ahead", 0))
    flat = replace(CASE_VIEW, ortho_height=20)
    assert {engine: names(scene, CASE_VIEW, engine)[0] for engine in ENGINES} == dict.fromkeys(ENGINES, "aside") | {
        "threejs": "ahead"
    }
    assert [engine for engine in ENGINES if names(scene, flat, engine)[0] == "ahead"] == ["threejs", "godot", "unity"]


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


@pytest.mark.parametrize("engine", ENGINE_NAMES[1:])
def test_causes_and_advice_follow_the_engine(renderer, engine):
    view = replace(CASE_VIEW, engine=engine)
    report = renderer.check(load(CASES / "one-root.gltf").scene, view)
    assert (report.wrong_pixels, report.advice) == (0, [])
    [finding] = renderer.check(
        scene_of(group("g", pane("wide", 1, half=9, x=8.5), pane("far", 0, BLUE))), view
    ).findings or [None]
    assert (
        finding is None
        if engine == "threejs"
        else (finding.cause == "sort-origin" and "root" not in finding.message + finding.fix)
    )
    assert renderer.check(scene_of(), view).wrong_pixels == 0


def test_threejs_draws_the_back_faces_of_a_two_sided_range_first(renderer):
    near = square()
    corners = np.vstack([near.positions + np.array([0, 0, 1]), near.positions[::-1]])
    mesh = Mesh(corners, np.append(near.indices, near.indices + 4), colors=[RED] * 4 + [BLUE] * 4)
    scene = scene_of(OkItem("shell", mesh, material=Material((1, 1, 1, 0.5), double_sided=True, unlit=True)))
    view = replace(CASE_VIEW, engine="threejs")
    assert renderer.check(scene, CASE_VIEW).wrong_pixels > 0 and renderer.check(scene, view).wrong_pixels == 0
    assert [round(each.depth) for each in renderer.pixel(scene, 140, 120, view).fragments] == [10, 9]
