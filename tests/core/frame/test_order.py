import logging

import numpy as np
import pytest
from support.files import CASE_VIEW, CASES, EXPECTED
from support.scenes import group, listing, pane, scene_of, square

from okeditor import Material, OkItem, OkObject, View, load
from okeditor.core.analysis.explain import explain
from okeditor.core.scene.object import row_of


class Refusing(OkObject):
    def should_draw(self):
        return False


@pytest.mark.parametrize("case", EXPECTED)
def test_cases_draw_in_their_expected_order(case):
    assert listing(load(CASES / case).scene.draw(CASE_VIEW)) == [tuple(draw) for draw in EXPECTED[case]["order"]]


def test_a_moving_frame_sorts_every_twelfth_frame_and_when_roots_change():
    scene = scene_of(pane("a", 1, alpha=1), pane("b", -1, alpha=1))
    behind = View(eye=(0, 0, -10))
    assert scene.draw(CASE_VIEW)[0].path == "/a"
    assert [scene.draw(behind, fresh=False)[0].path for _ in range(12)] == ["/a"] * 11 + ["/b"]
    assert scene.draw(CASE_VIEW, fresh=False)[0].path == "/b"
    scene.add_object(OkObject("new"))
    assert scene.draw(CASE_VIEW, fresh=False)[0].path == "/a"
    assert scene.draw(behind)[0].path == "/b"


def test_each_object_left_out_has_its_reason_and_a_sentence():
    class Nowhere(OkItem):
        def draws_in_pass(self, blended):
            return False

    flat = group("flat", pane("inside"))
    flat.scaling = (0, 0, 0)
    scene = scene_of(
        group("cellar", pane("barrel"), cls=Refusing), pane("far", x=90), pane("behind", 30), OkObject("empty"), flat,
        pane("shy", cls=Nowhere), pane("hidden"),
    )  # fmt: skip
    hidden = np.arange(scene.store.data.nodes.count) == row_of(scene.find("/hidden"))[1]
    draws = scene.draw(CASE_VIEW, hidden=hidden)
    said = {path: (reason, explain(draws, row_of(scene.find(path))[1]).details[0]) for path, reason in draws.skipped}
    assert said == {
        "/cellar": ("refused", "Its should_draw() said no."),
        "/cellar/barrel": ("ancestor-refused", "Its ancestor 'cellar' said no in should_draw()."),
        "/far": ("culled", "It is outside the frustum: off to the right."),
        "/behind": ("culled", "It is outside the frustum: behind the camera."),
        "/empty": ("no-geometry", "It has no geometry."),
        "/flat/inside": ("zero-scale", "The scale of its ancestor 'flat' is zero."),
        "/shy": ("no-pass", "Its draws_in_pass() or draw_self() put nothing in any pass."),
        "/hidden": ("hidden", "It is hidden in the editor. The file is unchanged."),
    }


def test_a_pane_flattened_along_its_normal_still_draws():
    item = pane("a")
    item.scaling = (1, 1, 0)
    assert len(scene_of(item).draw(CASE_VIEW)) == 1


def test_a_subtree_on_its_own_asks_no_ancestor_and_culls_nothing():
    scene = scene_of(group("cellar", group("shelf", pane("jar", x=90), pane("wood", alpha=1)), cls=Refusing))
    shelf = scene.find("/cellar/shelf")
    assert [draw.path for draw in shelf.draw()] == ["/cellar/shelf/wood", "/cellar/shelf/jar"]
    assert [draw.path for draw in shelf.draw_pass(True)] == ["/cellar/shelf/jar"]
    assert not scene.find("/cellar").draw()


def test_draw_self_knows_which_pass_is_asking():
    class Lamp(OkObject):
        def draws_in_pass(self, blended):
            return True

        def draw_self(self, queue):
            queue.submit(square(), Material(name="glow" if self.in_blended_pass() else "post"))

    draws = scene_of(Lamp("lamp")).draw(CASE_VIEW)
    assert [(draw.render_pass, draw.material.name) for draw in draws] == [("opaque", "post"), ("blended", "glow")]


def test_a_hook_that_raises_is_reported_once_and_the_scene_goes_on(caplog):
    class Broken(OkItem):
        def should_draw(self):
            return 1 / 0

    scene = scene_of(pane("broken", cls=Broken), pane("fine", 1))
    with caplog.at_level(logging.ERROR):
        draws = [scene.draw(CASE_VIEW) for _ in range(3)][-1]
    assert len(draws) == 2
    assert "ZeroDivisionError" in draws.errors["/broken"]
    assert len(caplog.records) == 1


def test_the_place_in_the_order_is_explained():
    scene = scene_of(pane("near", 2), group("house", pane("glass")), pane("far", -2))
    explanation = explain(scene.draw(CASE_VIEW), row_of(scene.find("/near"))[1])
    assert explanation.headline == "Draw #2, last of 3"
    assert "origin 8 from the eye: the nearest of 3 roots" in explanation.details[1]
    assert "3rd in the blended pass" in explanation.details[2]
