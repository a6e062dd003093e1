"""These profiles were read and not run, so the tests hold them to what their sources say."""

from dataclasses import replace

import pytest
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, pane, scene_of, square

from okeditor import Cull, Material, Mesh, OkItem
from okeditor.core.data.engine_settings import NO_SETTINGS
from okeditor.core.data.material import MToon
from okeditor.core.engines.registry import engine_named

UNITY, BEVY = (replace(CASE_VIEW, engine=name) for name in ("unity", "bevy"))
both = pytest.mark.parametrize("view", [UNITY, BEVY], ids=lambda view: view.engine)


def setting(view, **values):
    return {"engine_settings": NO_SETTINGS.updated(view.engine, values)}


def glass(name, z, color=(1, 1, 1), **material):
    return pane(name, z, color, 1, **{"unlit": False, "transmission": 1, **material})


def names(scene, view):
    return [draw.path[1:] for draw in scene.draw(view)]


def causes(renderer, scene, view):
    return [each.cause for each in renderer.check(scene, view).findings]


def middle(renderer, scene, view):
    return renderer.check(scene, view).frame[120, 140, :3].tolist()


@both
def test_blend_is_one_draw_in_linear_light_with_no_depth_write(renderer, view):
    scene = scene_of(pane("veil", 1, (1, 1, 1), double_sided=True), pane("wall", 0, (0, 0, 0), 1))
    _, veil = scene.draw(view)
    assert (veil.state.cull, veil.state.depth_write) == (Cull.NONE, False)
    assert middle(renderer, scene, view) == pytest.approx([188] * 3, abs=1)


@both
def test_the_later_of_two_coplanar_solids_is_seen(renderer, view):
    assert middle(renderer, scene_of(pane("a", 0, RED, 1), pane("b", 0, BLUE, 1)), view) == [0, 0, 255]


@both
def test_glass_shows_only_opaque_objects(renderer, view):
    for behind, expected in (
        (pane("solid", 0, RED, 1), []),
        (pane("film", 0, RED), ["transmission-hides"]),
        (glass("wine", 0, RED), ["transmission-hides"]),
    ):
        assert causes(renderer, scene_of(glass("glass", 1), behind, pane("wall", -1, (1, 1, 1), 1)), view) == expected
    assert causes(renderer, scene_of(glass("glass", 1), pane("film", 2, RED)), view) == []


def test_glass_is_blended_in_unity_and_has_a_phase_with_depth_in_bevy():
    scene = scene_of(glass("glass", 1), pane("film", 0), glass("blended glass", 2, alpha_mode="blend"))
    drawn = [[(d.path[1:], d.render_pass, d.state.depth_write) for d in scene.draw(view)] for view in (UNITY, BEVY)]
    assert drawn == [
        [("film", "blended", False), ("glass", "blended", False), ("blended glass", "blended", False)],
        [("glass", "transmission", True), ("film", "blended", False), ("blended glass", "blended", False)],
    ]


@both
def test_an_unlit_material_has_no_transmission(renderer, view):
    scene = scene_of(glass("glass", 1, GREEN, unlit=True), pane("film", 0))
    assert middle(renderer, scene, view) == [0, 255, 0]
    report = renderer.check(scene, view)
    assert (report.findings, [each.kind for each in report.advice]) == ([], ["transmission-ignored"])


@pytest.mark.parametrize(
    ("far", "in_unity", "in_bevy"),
    [({}, [0, 1], [1, 0]), ({"colors": [RED] * 4}, [1, 0], [1, 0]), ({"uvs": None}, [1, 0], [1, 0])],
)
def test_unity_sorts_ranges_apart_only_if_their_attributes_differ(far, in_unity, in_bevy):
    near, item = square(), OkItem("item")
    for mesh in (near, Mesh(near.positions - (0, 0, 1), near.indices, **{"uvs": near.uvs, **far})):
        item.add_range(mesh, material=Material((*RED, 0.5)))
    scene = scene_of(item)
    assert [[draw.range for draw in scene.draw(view)] for view in (UNITY, BEVY)] == [in_unity, in_bevy]


def test_unity_breaks_a_tie_by_the_submesh():
    scene = scene_of(pane("a"), pane("b"))
    for item in scene.roots:
        item.add_range(square(), material=Material((*BLUE, 0.5)))
    assert [(draw.path, draw.range) for draw in scene.draw(UNITY)] == [("/a", 0), ("/b", 0), ("/a", 1), ("/b", 1)]


def test_mtoon_has_its_queue_and_depth_write_in_unity_and_none_in_bevy():
    scene = scene_of(
        pane("clamped", 0, mtoon=MToon(5)),
        pane("plain", 1),
        pane("early", 2, mtoon=MToon(-1)),
        pane("writes late", 3, mtoon=MToon(9, True)),
        pane("writes", 4, mtoon=MToon(0, True), **setting(UNITY, _ZWrite=False)),
    )
    assert [(draw.path[1:], draw.state.depth_write) for draw in scene.draw(UNITY)] == [
        ("writes", True), ("writes late", True), ("early", False), ("clamped", False), ("plain", False),
    ]  # fmt: skip
    assert names(scene, BEVY) == ["clamped", "plain", "early", "writes late", "writes"]
    assert not any(draw.state.depth_write for draw in scene.draw(BEVY))


@pytest.mark.parametrize(("view", "values"), [(UNITY, {"renderQueue": 3001}), (BEVY, {"depth_bias": 1.5})])
def test_an_explicit_order_overrides_the_distance(renderer, view, values):
    scene = scene_of(pane("near", 1), pane("far", 0, BLUE, **setting(view, **values)))
    assert causes(renderer, scene, view) == ["priority"]
    assert causes(renderer, scene, BEVY if view is UNITY else UNITY) == []


def test_unity_s_sorting_order_comes_before_its_queue():
    scene = scene_of(pane("near", 1, **setting(UNITY, renderQueue=5000)), pane("far", 0))
    scene.find("/far").extras = {"engineSettings": {"unity": {"sortingOrder": 1}}}
    assert names(scene, UNITY) == ["near", "far"]


def test_unity_s_depth_write_and_blend_can_be_set(renderer):
    def with_near(**values):
        return scene_of(pane("near", 1, **setting(UNITY, renderQueue=2999, **values)), pane("far", 0, BLUE))

    assert causes(renderer, with_near(_ZWrite=True), UNITY) == ["depth-write"]
    scene = scene_of(pane("glow", 1, **setting(UNITY, _DstBlend="One")), pane("wall", 0, BLUE, 1))
    assert middle(renderer, scene, UNITY) == pytest.approx([188, 0, 255], abs=1)


def test_a_solid_in_a_transparent_queue_of_unity_stays_solid(renderer):
    scene = scene_of(pane("solid", 0, GREEN, 1, **setting(UNITY, renderQueue=3001)), pane("film", 1))
    assert middle(renderer, scene, UNITY) == [0, 255, 0]
    assert causes(renderer, scene, UNITY) == ["priority"]


def test_bevy_s_depth_bias_is_a_distance_in_the_sort_and_steps_in_the_depth_test(renderer):
    assert names(scene_of(pane("near", 1), pane("far", 0, **setting(BEVY, depth_bias=0.5))), BEVY) == ["far", "near"]
    decal = pane("decal", 0, RED, 1, **setting(BEVY, depth_bias=100))
    assert middle(renderer, scene_of(decal, pane("wall", 0, BLUE, 1)), BEVY) == [255, 0, 0]


@pytest.mark.parametrize(
    ("imported", "alpha", "mode", "color"),
    [
        ("blend", 0.5, "Opaque", [255, 0, 0]),
        ("blend", 0, "Opaque", [255, 0, 0]),
        ("blend", 0.6, "Mask(0.5)", [255, 0, 0]),
        ("blend", 0.4, "Mask(0.5)", [0, 0, 255]),
        ("opaque", 0.5, "Blend", [188, 0, 188]),
        ("blend", 0.5, "Add", [188, 0, 255]),
    ],
)
def test_bevy_s_alpha_mode_replaces_the_file_s(renderer, imported, alpha, mode, color):
    front = pane("front", 1, RED, alpha, alpha_mode=imported, **setting(BEVY, alpha_mode=mode))
    assert middle(renderer, scene_of(front, pane("wall", 0, BLUE, 1)), BEVY) == pytest.approx(color, abs=1)


def test_bevy_batches_adjacent_draws_of_one_mesh_and_material():
    mesh, scene = square(), scene_of()
    for z, color in enumerate([(*RED, 0.5), (*RED, 0.5), (*BLUE, 0.5), (*RED, 0.5), RED, BLUE, RED]):
        item = OkItem(str(z), mesh, material=Material(color))
        item.position = (0, 0, z)
        scene.add_object(item)
    assert [engine_named(view.engine).draw_calls(scene.draw(view)) for view in (UNITY, BEVY)] == [7, 5]
