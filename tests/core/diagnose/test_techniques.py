"""What the engines' own techniques would draw, against colours that are worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from support.scenes import BLUE, GREEN, RED, pane, scene_of

from okeditor import View
from okeditor.core.analysis.measuring import compare
from okeditor.core.analysis.techniques import techniques
from okeditor.core.data.color import to_srgb
from okeditor.core.diagnose.exact import visible_error
from okeditor.core.diagnose.order_free import METHODS
from okeditor.core.engines.registry import all_engines
from okeditor.core.render.context import GlThread

VIEW = View(eye=(0, 0, 10), size=(128, 128), background=(0, 0, 0))
MIDDLE = np.s_[44:84, 44:84, :3]


@pytest.fixture(scope="module")
def gl():
    thread = GlThread()
    yield lambda job: thread.submit(job).result()
    thread.close()


def offered(gl, scene, engine):
    frame = scene.draw(replace(VIEW, engine=engine))
    return {each.name: each for each in gl(lambda backend: techniques(backend, frame))}


def misordered(near_alpha=0.5):
    near, far = pane("near", 1, RED, near_alpha, double_sided=True), pane("far", 0, BLUE, double_sided=True)
    far.set_engine_settings("threejs", renderOrder=1)
    near.set_engine_settings("babylon", alphaIndex=0)
    return scene_of(near, far)


@pytest.mark.parametrize("name", all_engines())
def test_each_technique_has_its_error_against_the_exact_frame_and_the_least_comes_first(gl, name):
    scene = misordered()
    found, frame = offered(gl, scene, name), scene.draw(replace(VIEW, engine=name))
    exact = gl(lambda backend: compare(backend, frame)).exact
    assert {key: each.how for key, each in found.items()} == all_engines()[name].techniques
    errors = [each.visible_error for each in found.values()]
    assert errors == sorted(visible_error(each.image, exact).sum() for each in found.values())


def test_every_method_belongs_to_some_engine():
    assert {name for engine in all_engines().values() for name in engine.techniques} == set(METHODS)


def test_a_frame_with_nothing_blended_has_none(gl):
    assert not offered(gl, scene_of(pane("wall", alpha=1)), "threejs")


def test_alpha_hash_is_grain_whose_average_is_right(gl):
    middle = offered(gl, misordered(), "threejs")["alpha-hash"].image[MIDDLE].reshape(-1, 3)
    assert np.unique(middle, axis=0).tolist() == [[0, 0, 0], [0, 0, 255], [255, 0, 0]]
    assert middle.mean(0) == pytest.approx([128, 0, 64], abs=12)


def test_a_lone_layer_is_hashed_too(gl):
    assert offered(gl, scene_of(pane("lone")), "godot")["alpha-hash"].visible_error > 100 * 40 * 40


@pytest.mark.parametrize(("alpha", "color"), [(0.5, [128, 0, 0]), (0.3, [64, 0, 64]), (0.1, [0, 0, 128])])
def test_alpha_to_coverage_rounds_to_samples_that_the_layers_share(gl, alpha, color):
    assert offered(gl, misordered(alpha), "threejs")["alpha-to-coverage"].image[64, 64, :3].tolist() == color


def test_a_weighted_average_favours_the_nearer_layer_a_little(gl):
    weights = np.array([2128, 0, 1846])  # Those of the depths 9 and 10.
    color = offered(gl, misordered(), "threejs")["weighted-blending"].image[64, 64, :3]
    assert color == pytest.approx(to_srgb(0.75 * weights / weights.sum()) * 255, abs=1.5)


@pytest.mark.parametrize(("count", "is_exact"), [(10, True), (11, False)])
def test_peeling_loses_the_middle_of_more_than_ten_layers(gl, count, is_exact):
    scene = scene_of(*(pane(f"{at}", at / 10, GREEN if at == 5 else RED, 0.1) for at in range(count)))
    found = offered(gl, scene, "babylon")["depth-peeling"]
    assert (found.image[64, 64, 1] > 0) == is_exact
    assert (found.visible_error == 0) == is_exact


def test_peeling_shows_the_back_of_a_one_sided_pane(gl):
    frame = scene_of(pane("away")).draw(replace(VIEW, eye=(0, 0, -10), engine="babylon"))
    [found] = gl(lambda backend: techniques(backend, frame))
    assert found.image[64, 64, :3].tolist() == [128, 0, 0]
    assert found.visible_error > 0


def test_a_hashed_layer_is_seen_through_glass_that_hid_it(gl):
    glass = pane("glass", 1, (1, 1, 1), 1.0, transmission=1.0, unlit=False, metallic=0)
    scene = scene_of(glass, pane("behind", 0, GREEN, 0.99))
    drawn = gl(lambda backend: compare(backend, scene.draw(replace(VIEW, engine="threejs"))))
    assert offered(gl, scene, "threejs")["alpha-to-coverage"].visible_error < drawn.visible_error / 10
