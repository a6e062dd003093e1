import numpy as np
import pytest
from support.scenes import group, pane, scene_of

from okeditor import View
from okeditor.core.analysis.not_visible import why_not_visible
from okeditor.core.render.context import GlThread
from okeditor.core.scene.object import row_of

VIEW = View(eye=(0, 0, 10), target=(0, 0, 0), size=(96, 64))


@pytest.fixture(scope="module")
def why():
    thread = GlThread()

    def ask(scene, subject):
        draws = scene.draw(VIEW)
        return thread.submit(lambda backend: why_not_visible(backend, draws, row_of(subject)[1])).result()

    yield ask
    thread.close()


def turned(item):
    item.rotation = (0, np.pi, 0)
    return item


def wall(z, half=3, **options):
    return pane("wall", z, (0, 1, 0), half=half, **{"alpha": 1, **options})


CASES = {
    "plain": (lambda: [pane("it")], None),
    "alpha 0": (lambda: [pane("it", alpha=0)], "alpha is 0"),
    "cut out": (lambda: [pane("it", alpha=0.2, alpha_mode="mask")], "cut-off"),
    "back faces": (lambda: [turned(pane("it", double_sided=False))], "back faces"),
    "two-sided": (lambda: [turned(pane("it", double_sided=True))], None),
    "tiny": (lambda: [pane("it", half=1e-4)], "covers no pixel"),
    "glass behind a wall": (lambda: [pane("it"), wall(1)], "behind or inside 'wall'"),
    "solid behind a wall": (lambda: [pane("it", alpha=1), wall(1)], "behind or inside 'wall'"),
    "partly behind a wall": (lambda: [pane("it"), wall(1, half=1)], None),
    "before a wall": (lambda: [pane("it"), wall(-1)], None),
    "behind glass": (lambda: [pane("it", alpha=1), wall(1, alpha=0.5, depth_write=True)], None),
    "after glass that writes depth": (lambda: [wall(1, alpha=0.5, depth_write=True), pane("it")], "'wall'"),
    "before glass that writes depth": (lambda: [pane("it"), wall(1, alpha=0.5, depth_write=True)], None),
}


@pytest.mark.parametrize("case", CASES)
def test_a_reason_is_given_just_when_the_picture_is_the_same_without_it(case, why, renderer):
    make, words = CASES[case]
    scene = scene_of(group("all", *make()))
    subject = scene.find("/all/it")
    unseen, image = why(scene, subject), renderer.render(scene, VIEW).image
    assert unseen is None if words is None else words in unseen.text
    subject.visible = False
    assert np.array_equal(image, renderer.render(scene, VIEW).image) == (unseen is not None)
    assert why(scene, subject) is None


@pytest.mark.parametrize(("shift", "is_said"), [(0.15, True), (0.3, True), (0.6, False), (2, False)])
@pytest.mark.parametrize("alpha", [0.5, 1])
def test_the_share_is_said_when_nearly_all_is_hidden(shift, is_said, alpha, why, renderer):
    def red_pixels(scene):
        image = renderer.render(scene, VIEW).image.astype(int)
        return (image[..., 0] > image[..., 1] + 50).sum()

    scene = scene_of(pane("it", alpha=alpha), wall(0.01, x=1 + shift))
    hidden = 1 - red_pixels(scene) / red_pixels(scene_of(pane("it", alpha=alpha)))
    unseen = why(scene, scene.find("/it"))
    assert (unseen is not None) == is_said
    if is_said:
        assert unseen.partly
        assert unseen.text == f"it is {int(hidden * 100)}% hidden by 'wall'."


def test_of_several_occluders_the_one_that_hides_most_is_named(why):
    scene = scene_of(pane("it"), pane("post", 0.01, alpha=1, x=-3.7), wall(0.01, x=1.6))
    unseen = why(scene, scene.find("/it"))
    assert unseen.text.endswith("% hidden by 'wall' and 1 other object.")
    assert unseen.cause == row_of(scene.find("/wall"))[1]
