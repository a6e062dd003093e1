import json
import shlex

import pytest
from support.animated import passing_panes
from support.command import okeditor
from support.files import CASE_OPTIONS, CASE_VIEW, write_json
from support.scenes import BLUE, pane, scene_of

from okeditor import RenderListener, load
from okeditor.core.analysis.temporal import orbit_path


@pytest.fixture
def passing(tmp_path):
    return write_json(tmp_path / "passing.gltf", passing_panes())


def test_the_order_is_stale_from_when_two_roots_pass_until_the_next_sort_pops_it(renderer, passing):
    scene = load(passing).scene
    moments = list(renderer.play(scene, CASE_VIEW, frame_rate=20))
    assert len(moments) == 40
    assert [each.index for each in moments if each.wrong_pixels] == [21, 22, 23]
    assert all(each.cause == "stale-order" and each.stale_pixels == each.wrong_pixels for each in moments[21:24])
    assert [(each.index, each.swaps) for each in moments if each.pop_pixels] == [(24, [("/blue", "/red")])]
    scene.seek(moments[22].time)
    assert not renderer.check(scene, CASE_VIEW).wrong_pixels
    scene.sort_interval = 1
    assert not any(each.wrong_pixels for each in renderer.play(scene, CASE_VIEW, frame_rate=20))


def test_a_swap_that_changes_no_pixel_is_no_pop(renderer):
    apart = scene_of(pane("a", x=-2, half=1, double_sided=True), pane("b", 0, BLUE, x=2, half=1, double_sided=True))
    moments = list(renderer.play(apart, orbit_path(CASE_VIEW, 8), 1, frame_rate=30))
    assert len({tuple(each.kept_order) for each in moments}) == 2
    assert not any(each.pop_pixels for each in moments)


def test_a_fault_that_a_fresh_sort_would_keep_is_not_stale(renderer, tmp_path):
    scene = load(write_json(tmp_path / "a.gltf", passing_panes(same_root=True))).scene
    last = list(renderer.play(scene, CASE_VIEW, frame_rate=5))[-1]
    assert last.wrong_pixels
    assert not last.stale_pixels
    assert last.cause == "same-root"


def test_check_samples_animations_and_its_command_goes_back_to_the_moment(tmp_path):
    gltf = passing_panes(same_root=True)
    for material in gltf["materials"]:
        material["doubleSided"] = False
    path = write_json(tmp_path / "a.gltf", gltf)
    assert okeditor("check", path, "--size", "96x96", "--time", "0").returncode == 0
    result = okeditor("check", path, "--size", "96x96", "--json")
    [checked] = json.loads(result.stdout)["files"]
    assert result.returncode == 1
    assert checked["view"]["time"] > 1
    assert checked["findings"][0]["cause"] == "same-root"
    again = okeditor("check", *shlex.split(checked["command"])[1:], "--size", "96x96", "--json")
    assert json.loads(again.stdout)["files"][0]["wrong_pixels"] == checked["wrong_pixels"]


def test_the_play_command_lists_stale_frames_and_pops(passing):
    text = okeditor("play", passing, *CASE_OPTIONS, "--fps", "20").stdout
    assert text.count("stale-order") == 3
    assert "/blue and /red swap" in text
    frames = json.loads(okeditor("play", passing, *CASE_OPTIONS, "--fps", "20", "--interval", "1", "--json").stdout)[
        "frames"
    ]
    assert [each["index"] for each in frames if each["pop_pixels"]] == [21]


def test_a_listener_that_submits_a_range_twice_makes_no_pop(renderer):
    class Twice(RenderListener):
        def fill_queues(self, queues):
            for entry in [*queues.entries] * 2:
                queues.submit(entry)

    scene = scene_of(pane("near", 1), pane("far", 0, BLUE))
    scene.listener = Twice()
    assert [each.pop_pixels for each in renderer.play(scene, CASE_VIEW, 0.05)] == [0, 0, 0]


def test_a_listener_that_raises_is_reported_even_if_nothing_is_blended(renderer):
    class Broken(RenderListener):
        def fill_queues(self, queues):
            raise ValueError("no")

    scene = scene_of(pane("wall", alpha=1))
    scene.listener = Broken()
    assert next(renderer.play(scene, CASE_VIEW, 0.05)).not_judged == ["the render listener raised ValueError: no"]
