"""A sweep finds a small blended thing near a large one, and looks from no closer than anyone would."""

import numpy as np
import pytest
from support.scenes import BLUE, RED, pane, scene_of

from okeditor import Renderer, View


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
