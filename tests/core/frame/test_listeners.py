from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.files import CASE_VIEW, CASES
from support.scenes import BLUE, GREEN, group, listing, pane, scene_of, square

import okeditor
from okeditor import Document, Material, OkCamera, RenderListener
from okeditor.core.analysis.survey import survey
from okeditor.core.engines.building import build_frame


class NearFirst(RenderListener):
    def __init__(self):
        self.drawn = []

    def fill_queues(self, queues):
        for entry in sorted(queues.entries, key=lambda each: each.distance):
            if entry.object.name != "skipped":
                queues.submit(entry)

    def on_draw(self, draw):
        self.drawn.append(draw.path)


def panes():
    return scene_of(pane("near", 1), pane("far", 0, BLUE), pane("skipped", 2, GREEN))


@pytest.mark.parametrize("path", sorted(CASES.glob("*.gltf")), ids=lambda path: path.stem)
def test_the_default_listener_is_the_scenes_own_walk(path):
    scene = okeditor.load(path).scene
    own = listing(scene.draw(CASE_VIEW))
    scene.listener = RenderListener()
    assert listing(scene.draw(CASE_VIEW)) == own


def test_every_verdict_is_about_the_listeners_order(renderer):
    scene = panes()
    assert not renderer.check(scene, CASE_VIEW).wrong_pixels
    scene.listener = NearFirst()
    draws = scene.draw(CASE_VIEW)
    assert [draw.path for draw in draws] == scene.listener.drawn == ["/near", "/far"]
    assert draws.skipped == [("/skipped", "not-submitted")]
    [finding] = renderer.check(scene, CASE_VIEW).findings
    assert finding.cause == "listener-order"
    assert "queue 'far' before 'near'" in finding.fix
    assert [each.path for each in renderer.pixel(scene, 128, 128, CASE_VIEW).fragments] == ["/near", "/far"]
    assert renderer.check(scene).findings[0].cause == "listener-order"
    assert not renderer.check(scene, replace(CASE_VIEW, engine="unity")).wrong_pixels


def test_a_camera_asks_its_own_listener_and_a_free_view_the_first_cameras(tmp_path):
    scene, first, second = panes(), OkCamera("first"), OkCamera("second")
    first.listener, second.listener, second.position = NearFirst(), RenderListener(), (0, 0, 10)
    scene.add_object(group("cameras", first, second))
    assert len(scene.draw(second.view())) == 3
    assert len(scene.draw(CASE_VIEW)) == 2
    assert "render listener of /cameras/first" in Document(scene).save(tmp_path / "a.glb")[-1]


def test_a_listener_can_repeat_a_draw_change_its_pass_and_add_meshes(renderer):
    class Anything(RenderListener):
        def fill_queues(self, queues):
            far = queues.entries[0]
            queues.submit(far, "overlay")
            queues.submit(far)
            queues.submit_mesh(far.object, square(), Material((0, 1, 0, 1), unlit=True))
            queues.submit(far)

    scene = scene_of(pane("far", 0, BLUE))
    scene.listener = Anything()
    picture = renderer.render(scene, CASE_VIEW)
    assert listing(picture.draws) == [("opaque", "/far", 1), *[("blended", "/far", 0)] * 2, ("overlay", "/far", 0)]
    assert picture.image[128, 128, :3] == pytest.approx((0, 127.5, 127.5), abs=1)
    assert [each.draw for each in renderer.pixel(scene, 140, 120, CASE_VIEW).fragments] == [0, 1, 2, 3]


def test_a_listener_that_raises_leaves_the_scenes_order_and_a_traceback():
    scene = panes()
    own, scene.listener = listing(scene.draw(CASE_VIEW)), NearFirst()
    scene.listener.drawn = None
    draws = scene.draw(CASE_VIEW)
    assert listing(draws) == own
    assert "AttributeError" in draws.errors["listener"]


class ByDepthOfOrigin(RenderListener):
    """It sorts rightly, but only if each object's matrix is that of the moment that is being drawn."""

    def __init__(self):
        self.seen = []

    def fill_queues(self, queues):
        for entry in sorted(
            queues.entries, key=lambda each: queues.view.to_eye_space(each.object.render_matrix[:3, 3])[2]
        )[::-1]:
            self.seen.append((entry.object, entry.object.name, entry.object.position[2]))
            queues.submit(entry)


def test_a_listener_on_a_worker_reads_the_copy_and_not_the_live_scene():
    scene = scene_of(mine := pane("pane", 1))
    scene.listener = ByDepthOfOrigin()
    surveyed = survey([scene])
    mine.name, mine.position = "edited meanwhile", (0, 0, 5)
    with ThreadPoolExecutor(1) as worker:
        worker.submit(lambda: build_frame(surveyed.queue(surveyed.states[0]), CASE_VIEW)).result()
    assert scene.listener.seen == [(mine, "pane", 1)]
    assert mine.name == "edited meanwhile"


def test_a_listener_in_a_sweep_reads_each_moment_s_own_pose(renderer):
    scene = scene_of(mover := pane("mover", -1), pane("still", 0, BLUE))
    mover.speed, scene.listener = (0, 0, 0.6), ByDepthOfOrigin()
    report = renderer.check(scene)
    assert max(z for each, _, z in scene.listener.seen if each is mover) > 1
    assert report.wrong_pixels == 0
