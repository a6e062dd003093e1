"""What `extras.okinawa` says about motion acts only under an engine that reads it. Hooks act under all."""

from dataclasses import replace

import pytest
from support.command import as_json
from support.files import CASE_OPTIONS, CASE_VIEW
from support.scenes import BLUE, group, pane, scene_of

from okeditor import Document, OkItem, Renderer, Trigger, View

THREE = replace(CASE_VIEW, engine="threejs")


class Climber(OkItem):
    def step_self(self, dt):
        self.move(0, dt, 0)


def passing():
    """The far pane passes the near one after a second. As one root they keep their tree order under Okinawa."""
    far = pane("far", z=-1, color=BLUE)
    far.speed = (0, 0, 1)
    return scene_of(group("root", far, pane("near"))), far


def test_a_played_scene_is_played_again_for_the_engine_of_each_frame():
    scene, far = passing()
    far.spin = (0, 0, 1)
    scene.seek(2)
    for view, z, roll in ((THREE, -1, 0), (CASE_VIEW, 1, 2)):
        scene.draw(view)
        assert (far.position[2], far.rotation[2], scene.time) == pytest.approx((z, roll, 2))
        assert scene.moves == (view is CASE_VIEW)


@pytest.mark.parametrize(("engine", "height", "events"), [("okinawa", 0, 1), ("threejs", 1, 0)])
def test_rules_and_triggers_are_ignored_but_hooks_run(engine, height, events):
    scene = scene_of(climber := pane("climber", cls=Climber, x=50), gate := group("gate"))
    climber.set_traits(step_within=5, draw_within=5)
    gate.set_traits(trigger=Trigger())
    scene.engine, scene.viewer = engine, (0, 0, 0)
    scene.seek(1)
    assert (climber.position[1], len(scene.events)) == pytest.approx((height, events))
    assert climber.should_draw() == bool(height)


def test_sweeps_and_recordings_follow_the_engine():
    scene, far = passing()
    with Renderer(32, 32, framing=View(engine="threejs")) as three, Renderer(32, 32) as okinawa:
        for renderer, view, moves in ((three, THREE, False), (okinawa, CASE_VIEW, True)):
            scene.reset()
            assert any(" s" in each.name and "at " in each.name for each in renderer.check(scene).samples) == moves
            assert len(list(renderer.play(scene, view, 2, frame_rate=2))) == 4
            assert (far.position[2] > 0) == moves
        reports = okinawa.compare_engines(scene, CASE_VIEW)
    assert [reports[name].draws[-1].path for name in ("threejs", "okinawa")] == ["/root/near"] * 2
    assert far.position[2] > 0


def test_the_time_option_follows_the_engine(tmp_path):
    Document(passing()[0]).save(path := tmp_path / "passing.glb")
    order = as_json("order", path, *CASE_OPTIONS, "--time", "2", "--engine", "threejs")
    assert [each["path"] for each in order["draws"]] == ["/root/far", "/root/near"]
