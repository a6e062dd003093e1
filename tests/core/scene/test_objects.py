import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import CASE_VIEW
from support.scenes import everything, group, pane, scene_of

from okeditor import (
    Material,
    Mesh,
    OkCamera,
    OkItem,
    OkItemGroup,
    OkObject,
    OkScene,
    OkSceneHandler,
    PathError,
    SceneError,
)
from okeditor.core.data.transforms import compose, decompose


def test_attach_puts_the_child_first_unless_told_where():
    parent = OkObject("parent")
    for name in "abc":
        parent.attach(OkObject(name))
    parent.attach(OkObject("d"), index=1)
    assert [child.name for child in parent.children] == ["c", "d", "b", "a"]


def test_a_scene_holds_and_owns_only_roots():
    scene = scene_of(group("a", OkObject("b")), OkObject("c"))
    a, b, c = everything(scene.roots)
    with pytest.raises(SceneError, match="has a parent"):
        OkScene().add_object(b)
    with pytest.raises(SceneError, match="already belongs"):
        OkScene().add_object(a)
    with pytest.raises(SceneError, match="own ancestor"):
        b.attach(a)
    b.attach(c)
    assert scene.roots == (a,)
    assert scene.find("/a/b/c") is c
    scene.remove_object(a)
    other = scene_of(a)
    assert not scene.roots
    assert c.scene is other
    assert other.find("/a/b/c") is c


def test_an_inactive_scene_neither_steps_nor_draws():
    class Mover(OkItem):
        def step_self(self, dt):
            self.move(dt, 0, 0)

    scene = scene_of(pane("a", cls=Mover))
    scene.deactivate()
    scene.step(1)
    assert scene.roots[0].position == (0, 0, 0)
    assert not scene.draw(CASE_VIEW)
    assert scene.draw(CASE_VIEW).skipped == [("/a", "inactive")]


def test_should_step_prunes_and_a_step_writes_only_the_pose():
    class Mover(OkObject):
        def step_self(self, dt):
            self.move(dt, 0, 0)

    class Asleep(Mover):
        def should_step(self, dt):
            return False

    scene = scene_of(group("asleep", Mover("under"), cls=Asleep), Mover("awake"))
    scene.step(0.5)
    scene.step(0.5)
    assert [each.position[0] for each in everything(scene.roots)] == [0, 0, 1]
    scene.reset()
    assert scene.find("/awake").world_matrix[0, 3] == 0


def test_the_handler_keeps_one_scene_active():
    handler, a, b = OkSceneHandler(), OkScene("a"), OkScene("b")
    handler.add_scene(a)
    handler.add_scene(b)
    handler.set_scene(0)
    handler.advance()
    handler.advance()
    assert (handler.current_scene, a.is_active, b.is_active) == (b, False, True)
    handler.go_back()
    assert handler.current_scene is a


def test_a_camel_case_hook_names_the_right_spelling():
    with pytest.raises(TypeError, match="should_draw"):
        type("Wrong", (OkObject,), {"shouldDraw": lambda self: False})
    with pytest.raises(TypeError, match="draws_in_pass"):
        OkObject().drawsInPass = print


def test_a_hook_can_be_set_on_one_object():
    scene = scene_of(pane("a"))
    assert len(scene.draw(CASE_VIEW)) == 1
    scene.roots[0].should_draw = lambda: False
    assert len(scene.draw(CASE_VIEW)) == 0


def test_euler_angles_are_yaw_pitch_roll_and_the_matrix_is_trs():
    def turn(axis, angle):
        matrix, (i, j) = np.eye(3), ((axis + 1) % 3, (axis + 2) % 3)
        matrix[[i, i, j, j], [i, j, i, j]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        return matrix

    node = OkObject()
    node.position, node.rotation, node.scaling = (1, 2, 3), (0.3, -1.1, 2.0), (2, 3, 4)
    assert np.allclose(node.local_matrix[:3, :3], turn(1, -1.1) @ turn(0, 0.3) @ turn(2, 2.0) @ np.diag([2, 3, 4]))
    assert np.allclose(node.local_matrix[:3, 3], (1, 2, 3))
    assert np.allclose(node.rotation, (0.3, -1.1, 2.0))


def test_decompose_undoes_compose_even_mirrored_or_flattened():
    trs = np.random.default_rng(0).normal(size=(300, 10))
    trs[::3, 8] = 0
    assert np.allclose(compose(decompose(compose(trs))), compose(trs))


@given(st.lists(st.text("a/%2F[1]\n\x1b ", max_size=5), min_size=1, max_size=6))
def test_every_path_is_printable_and_finds_its_own_object(names):
    scene = scene_of(*(group(name, *map(OkObject, names)) for name in names))
    for each in everything(scene.roots):
        assert each.path.isprintable()
        assert scene.find(each.path) is each


def test_a_path_that_fits_several_objects_or_none_says_so():
    scene = scene_of(OkObject("a"), OkObject("a"))
    with pytest.raises(PathError, match=r"/a\[1\] to /a\[2\]"):
        scene.find("/a")
    with pytest.raises(PathError, match="no 'b' under"):
        scene.find("/a[2]/b")


def test_a_group_finds_its_items_by_tag():
    lamps, a, b = OkItemGroup("lamps"), pane("a"), pane("b")
    lamps.add_item(a, "lit")
    lamps.add_item(b, ["lit", "red"])
    lamps.remove_tag_from_item(a, "lit")
    assert (lamps.get_all_items(), lamps.get_items_with_tag("lit"), lamps.get_all_tags()) == (
        [a, b],
        [b],
        ["lit", "red"],
    )


def test_a_camera_looks_down_its_minus_z():
    camera = OkCamera("c", fov=30)
    camera.position, camera.rotation = (5, 0, 0), (0, np.pi / 2, 0)
    view = camera.view()
    assert view.fov == 30
    assert view.eye == (5, 0, 0)
    assert np.allclose(view.axes[2], (1, 0, 0))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Mesh([[0, 0, 0]], [0, 0, 1]),
        lambda: Mesh([[0, 0, np.nan]] * 3),
        lambda: Mesh([[0, 0, 0]] * 3, [0, 1]),
        lambda: Material(alpha_mode="glass"),
        lambda: setattr(OkObject(), "position", (0, np.nan, 0)),
    ],
)
def test_bad_values_are_refused(make):
    with pytest.raises(SceneError):
        make()


def test_a_deep_chain_needs_no_recursion():
    top = tip = pane("tip")
    for _ in range(3000):
        top = group("link", top)
        top.position = (0, 0, -0.001)
    assert len(scene_of(top).draw(CASE_VIEW)) == 1
    assert np.isclose(tip.world_matrix[2, 3], -3)
