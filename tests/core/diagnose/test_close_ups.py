"""A sweep finds a small blended thing near a large one, and looks from no closer than anyone would."""

import numpy as np
import pytest
from support.scenes import BLUE, GREEN, RED, pane, scene_of

from okeditor import Material, OkItem, Renderer, View
from okeditor.core.data.shapes import box


@pytest.mark.parametrize("engine", ["okinawa", "threejs", "godot"])
@pytest.mark.parametrize("seed", range(4))
def test_a_label_anywhere_on_a_large_floor_is_found(engine, seed):
    random = np.random.default_rng(seed)
    floor, label = pane("floor", 0, BLUE, 0.7, 400), pane("label", 0, RED, 0.8, 0.8)
    angle, reach = random.uniform(0, 7), random.uniform(2, 5)
    floor.rotation = label.rotation = (-np.pi / 2, 0, 0)
    label.position = (reach * np.cos(angle), 0.02, reach * np.sin(angle))
    with Renderer(160, 120, framing=View(engine=engine)) as renderer:
        report = renderer.check(scene_of(floor, label))
    assert report.wrong_share > 0.005
    assert report.findings[0].paths == ["/label", "/floor"]


def test_a_bubble_is_not_seen_from_a_few_centimetres():
    room = pane("wall", -1, alpha=1, half=3)
    bubbles = [pane(name, z, color, half=0.01, x=1) for name, z, color in (("a", 0, RED), ("b", 0.01, BLUE))]
    with Renderer(160, 120) as renderer:
        samples = renderer.check(scene_of(room, *bubbles)).samples
    assert any(each.side.startswith("near") for each in samples)
    assert min(each.view.distance for each in samples) > 1


def flat(name, color, alpha, half, position):
    item = pane(name, 0, color, alpha, half)
    item.rotation, item.position = (-np.pi / 2, 0, 0), position
    return item


def body(name, size, color, alpha, position, **material):
    item = OkItem(name, box(), material=Material((*color, alpha), unlit=True, **material))
    item.position, item.scaling = position, size
    return item


def crossed_panes_among_harmless_crowds():
    rows = [pane(f"window {row} {at}", 30 * row, RED, half=0.5, x=at) for row in range(5) for at in range(4)]
    across = pane("across", -50, BLUE, half=0.5, x=60, double_sided=True)
    across.rotation = (0, 1.2, 0)
    return [*rows, pane("culprit", -50, RED, half=0.5, x=60, double_sided=True), across]


HARD_TO_FIND = {
    "deep under the sea": lambda: [
        flat("sea", BLUE, 0.6, 150, (0, 0, 0)),
        body("culprit", (0.8,) * 3, RED, 0.7, (60, -3.5, 40)),
    ],
    "in a dome": lambda: [
        body("dome", (60, 20, 60), BLUE, 0.4, (0, 10, 0)),
        body("culprit", (1, 1, 1), RED, 0.8, (27, 2, 20)),
    ],
    "under a ceiling": lambda: [
        body("house", (10, 2.9, 8), GREEN, 1, (0, 1.25, 0)),
        flat("floor", BLUE, 1, 3.9, (0, 0, 0)),
        flat("culprit", RED, 1, 1.5, (1.3, 0, 0.7)),
    ],
    "among harmless crowds": crossed_panes_among_harmless_crowds,
}


@pytest.mark.parametrize("engine", ["okinawa", "threejs"])
@pytest.mark.parametrize("place", HARD_TO_FIND)
def test_a_fault_that_no_first_look_shows_is_found(place, engine):
    with Renderer(160, 90, framing=View(engine=engine)) as renderer:
        report = renderer.check(scene_of(*HARD_TO_FIND[place]()))
    assert not report.passed()
    assert "/culprit" in report.root_causes[0].paths
