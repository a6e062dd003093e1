import math

import numpy as np
import pytest
from support.animated import passing_panes
from support.files import CASE_VIEW, write_json
from support.scenes import everything, group, listing, pane, scene_of

from okeditor import Document, Material, OkCamera, OkObject, SceneError, Trigger, View, load


def logger(log, refusing=()):
    class Logged(OkObject):
        def should_step(self, dt):
            log.append(f"ask {self.name}")
            return self.name not in refusing

        def pre_step(self, dt):
            log.append(f"pre {self.name}")

        def step_self(self, dt):
            log.append(f"step {self.name}")

        def post_step(self, dt):
            log.append(f"post {self.name}")

    return Logged


def test_each_phase_ends_before_the_next_and_a_refusal_prunes_all_three():
    log = []
    cls = logger(log, refusing={"c"})
    below = cls("d")
    below.speed = (1, 0, 0)
    scene = scene_of(group("a", cls("b"), cls=cls), group("c", below, cls=cls), cls("e"))
    scene.step(1)
    phases = [f"{phase} {name}" for phase in ("pre", "step", "post") for name in "abe"]
    assert log == ["ask a", "ask b", "ask c", "ask e", *phases]
    assert below.position == (0, 0, 0)


def test_logic_runs_at_its_own_rate_and_frames_lie_between_steps():
    log = []
    mover = logger(log)("mover")
    mover.speed, mover.spin = (30, 0, 0), (0, 3, 0)
    scene = scene_of(group("root", mover))
    for frame in range(1, 145):
        scene.advance(1 / 144)
        assert scene.time == pytest.approx(frame / 144)
        assert mover.render_matrix[0, 3] == pytest.approx(30 * frame / 144)
        assert mover.render_matrix[0, 0] == pytest.approx(math.cos(3 * frame / 144))
        assert mover.position[0] == pytest.approx(math.ceil(30 * frame / 144 - 1e-9))
    assert log.count("step mover") == 30
    scene.step_rate = 10
    assert scene.advance(1) == 10


@pytest.mark.parametrize("attached", [True, False])
def test_a_following_camera_does_not_jitter(attached):
    car, camera = pane("car"), OkCamera("camera")
    car.speed, camera.position = (7, 0, 0), (0, 0, 10)
    scene = scene_of(car)
    car.attach(camera) if attached else (scene.add_object(camera), camera.follow(car))
    for seconds in np.random.default_rng(1).uniform(0, 0.05, 40):
        scene.advance(seconds)
        draws = scene.draw(camera.view())
        assert draws.view.project(draws.queue.spheres[0])[0, :2] == pytest.approx((640, 360))
    assert camera.view().eye[0] > 5


def test_a_spin_in_pitch_goes_all_the_way_round():
    wheel, turner = OkObject("wheel"), OkObject("turner")
    wheel.spin, turner.step_self = (1, 0, 0), lambda dt: turner.rotate(dt, 0, 0)
    scene_of(wheel, turner).seek(3)
    for each in (wheel, turner):
        assert each.world_matrix[1, 1:3] == pytest.approx((math.cos(3), -math.sin(3)))


def test_the_pose_equals_a_plain_walk_when_only_some_things_move():
    random, nodes = np.random.default_rng(3), [OkObject("0")]
    for at in range(1, 60):
        nodes.append(OkObject(str(at)))
        nodes[random.integers(at)].attach(nodes[at])
        nodes[at].position = random.normal(size=3)
    scene = scene_of(nodes[0])
    nodes[0].step_self = lambda dt: [each.rotate(*random.normal(size=3)) for each in random.choice(nodes, 2)]
    for _ in range(40):
        scene.step(0.1)
        for each in nodes:
            np.testing.assert_allclose(each.render_matrix, each.world_matrix, atol=1e-9)


def test_removals_wait_for_the_end_of_the_step():
    log = []
    cls = logger(log)
    killer, child, root = OkObject("killer"), cls("child"), cls("root")
    scene = scene_of(killer, group("holder", child), root)
    killer.pre_step = lambda dt: (child.delete(), scene.remove_object(root), log.append(len(scene.roots)))
    scene.step(1)
    assert log[2:] == [3, "pre child", "pre root", "step child", "step root", "post child", "post root"]
    assert [each.name for each in everything(scene.roots)] == ["killer", "holder"]
    assert not scene.step_errors


class Vandal(OkObject):
    steps = 0

    def step_self(self, dt):
        scene, self.steps = self.scene, self.steps + 1
        if self.steps == 1:
            scene.find("/red").delete()
        blue = scene.roots[-1 if self.steps > 1 else 1]
        blue.name, blue.extras = f"step {self.steps}", {"step": self.steps}
        blue.edit_material(color=(0, 1 / self.steps, 0, 0.5))
        blue.set_material(Material((1, 1, 0, 0.25)))
        scene.add_object(pane("spawned"))

    def reset_self(self):
        self.steps = 0


@pytest.fixture
def vandalised(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", passing_panes()))
    document.scene.add_object(Vandal("vandal"))
    document.save(tmp_path / "before.gltf")
    frame = [(draw.path, draw.material) for draw in document.scene.draw(CASE_VIEW)]
    document.scene.seek(0.2)
    assert len(document.scene.draw(CASE_VIEW)) == 7
    assert not document.scene.step_errors
    return document, frame


def test_playing_never_changes_the_document(vandalised, tmp_path):
    document, frame = vandalised
    assert not document.dirty
    assert len(document.history.steps) == 1
    document.save(tmp_path / "after.gltf")
    assert (tmp_path / "after.gltf").read_text() == (tmp_path / "before.gltf").read_text()
    assert len(document.scene.draw(CASE_VIEW)) == 7
    document.scene.reset()
    assert [(draw.path, draw.material) for draw in document.scene.draw(CASE_VIEW)] == frame
    assert document.scene.find("/vandal").steps == 0


@pytest.mark.parametrize("act", [Document.undo, lambda document: document.add("group")])
def test_an_edit_or_an_undo_first_takes_back_what_steps_have_restructured(vandalised, act):
    document, frame = vandalised
    act(document)
    assert [(draw.path, draw.material) for draw in document.scene.draw(CASE_VIEW)] == frame
    assert document.scene.time == 0


def test_moving_a_posed_object_edits_its_authored_place():
    item = pane("a")
    item.speed = (1, 0, 0)
    scene = scene_of(item)
    scene.seek(5)
    item.move(0, 1, 0)
    scene.reset()
    assert item.position == (0, 1, 0)


def test_a_hook_that_raises_stops_nothing_else():
    bad, good = OkObject("bad"), pane("good")
    bad.pre_step, good.speed = lambda dt: 1 / 0, (1, 0, 0)
    scene = scene_of(bad, good)
    scene.step(2)
    assert "ZeroDivisionError" in scene.step_errors["/bad"]
    assert good.position == (2, 0, 0)
    bad.pre_step = scene.step
    scene.step(1)
    assert "inside its own step" in scene.step_errors["/bad"]
    assert scene.time == 3


@pytest.mark.parametrize("time", [-1, math.nan, 1e9])
def test_a_time_out_of_reach_is_refused(time):
    with pytest.raises(SceneError):
        scene_of(logger([])("a")).seek(time)


def test_triggers_report_objects_and_the_viewer_once_each_way():
    calls, door, ball = [], OkObject("door"), group("ball", pane("skin"))
    door.set_traits(trigger=Trigger())
    door.scale, door.on_enter, ball.position, ball.speed = (2, 2, 2), calls.append, (-3.01, 0, 0), (1, 0, 0)
    ball.children[0].spin = (0, 1, 0)
    scene = scene_of(door, ball, pane("still"))
    scene.seek(5)
    scene.draw(View(eye=(0, 0, 0.5), target=(0, 0, 0)))
    scene.step(1)
    assert [(round(each.time, 1), str(each)) for each in scene.events] == [
        (2.0, "/ball entered /door"),
        (4.0, "/ball left /door"),
        (6.0, "The viewer entered /door"),
    ]
    assert calls == [ball, None]
    assert listing(scene.draw(CASE_VIEW))
    scene.reset()
    assert not scene.events
