"""Transmission under the engines that draw it over a backdrop. tests/engines holds the same against the real ones."""

from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, pane, scene_of

from okeditor import Material, OkItem, Renderer
from okeditor.core.data.shapes import box

WITH_BACKDROP = ["threejs", "babylon", "playcanvas", "filament"]
X, Y = 140, 110


def glass(name, z, color=(1, 1, 1), alpha=1.0, **options):
    return pane(name, z, color, alpha, **{"unlit": False, "transmission": 1.0, "roughness": 0.0, **options})


def tumbler(name, size, color=(0.6, 1, 0.6), alpha=1.0, **options):
    item = OkItem(name, box(), material=Material((*color, alpha), transmission=1.0, roughness=0.0, **options))
    item.scaling = (size,) * 3
    return item


def under(engine):
    return replace(CASE_VIEW, engine=engine)


def causes(renderer, engine, *items):
    report = renderer.check(scene_of(*items), under(engine))
    assert not report.not_judged
    assert bool(report.findings) == bool(report.wrong_pixels)
    return [(each.cause, each.paths) for each in report.findings]


def shows(renderer, engine, make, other):
    """Whether an object changes the picture where another covers it."""
    with_it, without = (
        renderer.render(scene_of(*items), under(engine)).image for items in ([make(), other()], [other()])
    )
    return np.abs(with_it[Y, X].astype(int) - without[Y, X]).max() > 2


@pytest.mark.parametrize("engine", WITH_BACKDROP)
@pytest.mark.parametrize("order", [1, -1])
def test_glass_behind_glass_vanishes_in_either_order(renderer, engine, order):
    assert not shows(renderer, engine, lambda: glass("far", 0, RED), lambda: glass("near", 1))
    items = [glass("far", 0, RED), glass("near", 1)][::order]
    assert causes(renderer, engine, *items) == [("transmission-hides", ["/near", "/far"])]


@pytest.mark.parametrize("engine", WITH_BACKDROP)
def test_only_babylon_shows_a_blended_film_through_glass(renderer, engine):
    assert shows(renderer, engine, lambda: pane("film", 0), lambda: glass("near", 1)) == (engine == "babylon")
    expected = [] if engine == "babylon" else [("transmission-hides", ["/near", "/film"])]
    assert causes(renderer, engine, pane("film", 0), glass("near", 1)) == expected


@pytest.mark.parametrize("engine", WITH_BACKDROP)
def test_opaque_things_behind_glass_and_films_before_it_are_right(renderer, engine):
    assert shows(renderer, engine, lambda: pane("wall", 0, BLUE, 1), lambda: glass("near", 1))
    assert causes(renderer, engine, pane("wall", 0, BLUE, 1), glass("glass", 1), pane("film", 2)) == []


@pytest.mark.parametrize("engine", WITH_BACKDROP)
def test_glass_that_hides_its_own_far_side_is_no_finding(renderer, engine):
    assert causes(renderer, engine, tumbler("tumbler", 3, double_sided=True)) == []


@pytest.mark.parametrize("alpha", [1.0, 0.5, 0.15])
def test_blended_glass_in_two_draws_is_no_finding(renderer, alpha):
    assert causes(renderer, "threejs", tumbler("tumbler", 3, alpha=alpha, alpha_mode="blend", double_sided=True)) == []


def test_threejs_shows_two_sided_glass_through_one_sided_glass_only(renderer):
    def drink():
        return tumbler("drink", 2, RED, double_sided=True)

    assert shows(renderer, "threejs", drink, lambda: tumbler("cup", 3))
    assert causes(renderer, "threejs", drink(), tumbler("cup", 3)) == []
    assert causes(renderer, "threejs", tumbler("drink", 2, RED), tumbler("cup", 3, double_sided=True)) == [
        ("transmission-hides", ["/cup", "/drink"])
    ]


def test_a_film_behind_blended_glass_is_drawn_over_it(renderer):
    items = glass("glass", 1, GREEN, alpha_mode="blend"), pane("film", 0)
    assert causes(renderer, "threejs", *items) == [("transmission-first", ["/glass", "/film"])]


def test_the_exact_frame_has_what_the_glass_lost(renderer):
    def items():
        return scene_of(pane("film", 0), glass("near", 1))

    # Okinawa blends glass like any other layer, and gets this order right.
    exact, plain = renderer.check(items(), under("threejs")).exact, renderer.render(items(), CASE_VIEW).image
    assert np.abs(exact.astype(int) - plain).max() <= 2


def test_godot_draws_glass_solid_and_says_so(renderer):
    assert not shows(renderer, "godot", lambda: pane("wall", 0, BLUE, 1), lambda: glass("near", 1))
    report = renderer.check(scene_of(pane("film", 0), glass("near", 1)), under("godot"))
    assert (report.findings, [(each.kind, each.paths) for each in report.advice]) == (
        [],
        [("transmission-ignored", ["/near"])],
    )
    assert report.summary == "No wrong pixels, but transmission is ignored"


def random_scene(rng):
    items = [pane("wall", -4, rng.random(3), 1, half=2)]
    for at in range(rng.integers(2, 6)):
        options = {"double_sided": bool(rng.integers(2)), "alpha_mode": rng.choice(["opaque", "blend"])}
        item = tumbler(f"n{at}", rng.uniform(1, 3), rng.random(3), rng.choice([1, 0.7, 0.3]), **options)
        if rng.random() < 0.4:
            item = pane(f"n{at}", 0, rng.random(3), rng.uniform(0.2, 0.9), double_sided=True)
        item.position, item.rotation = rng.uniform(-1.5, 1.5, 3), rng.uniform(-1, 1, 3)
        items.append(item)
    return scene_of(*items)


@pytest.mark.parametrize("engine", WITH_BACKDROP)
@pytest.mark.parametrize("seed", range(6))
def test_the_replay_in_numpy_and_the_pixel_history_give_what_the_gpu_drew(renderer, engine, seed):
    rng = np.random.default_rng(seed)
    scene = random_scene(rng)
    report = renderer.check(scene, under(engine))
    assert (report.not_judged, report.comparison.unreproduced) == ([], 0)
    blamed = np.zeros(report.wrong.size, bool)
    for finding in report.findings:
        blamed[finding.where] = True
    assert np.array_equal(blamed, report.wrong.ravel())
    for x, y in rng.integers((130, 90), (190, 150), (3, 2)).tolist():
        history = renderer.pixel(scene, x, y, under(engine))
        assert history.color == tuple(report.frame[y, x, :3])
        if reached := [each for each in history.fragments if each.drawn]:
            assert np.abs(np.subtract(reached[-1].after, history.color)).max() <= 4


@pytest.mark.parametrize("engine", ["threejs", "filament"])
def test_multisampling_keeps_the_backdrop(renderer, engine):
    scene = scene_of(pane("wall", 0, BLUE, 1), tumbler("cup", 3, double_sided=True))
    with Renderer(*renderer.size, samples=4) as smooth:
        image = smooth.render(scene, under(engine)).image
    assert np.abs(image[Y, X].astype(int) - renderer.render(scene, under(engine)).image[Y, X]).max() <= 2
