"""Z-fighting and lost depth precision, as wrong pixels."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, alpha_texture, group, pane, scene_of

from okeditor import Document, Lens, Material, OkCamera, OkItem, Renderer, View
from okeditor.core.data.shapes import box

SLANT = replace(CASE_VIEW, eye=(4.3, 2.1, 7.7))


def tilted(*children):
    parent = group("tilted", *children)
    parent.rotation = (0.3, 0.2, 0.1)
    return scene_of(parent)


@pytest.mark.parametrize("engine", ["okinawa", "threejs", "godot"])
@pytest.mark.parametrize("alpha", [1, 0.6])
@pytest.mark.parametrize("decal_first", [False, True])
def test_a_decal_is_judged_against_one_that_lies_on_top(renderer, engine, alpha, decal_first):
    def scene(lift):
        panes = [
            pane("wall", 0, RED, 1, 3),
            pane("decal", lift, BLUE, alpha, 1, x=0.7),
            pane("glass", 1, GREEN, 0.3, 1),
        ]
        return tilted(*panes[:: -1 if decal_first and engine != "okinawa" else 1])

    view = replace(SLANT, engine=engine)
    report, lifted = renderer.check(scene(0), view), renderer.check(scene(1e-3), view)
    [finding] = report.findings
    assert (finding.cause, finding.paths) == ("z-fighting", ["/tilted/decal", "/tilted/wall"])
    assert finding.pixels == report.wrong_pixels > 100
    assert (np.abs(report.exact.astype(int) - lifted.frame).max(2) > 2).sum() < 20  # Only on the decal's edge.
    assert lifted.wrong_pixels == 0
    y, x = np.divmod(finding.where[len(finding.where) // 2], 256)
    assert renderer.pixel(scene(0), x, y, view).wrong


def test_equal_colours_and_a_second_layer_on_the_same_vertices_do_not_fight(renderer):
    view = replace(SLANT, engine="threejs")
    assert renderer.check(tilted(pane("a", 0, RED, 1), pane("b", 0, RED, 1, 1)), view).wrong_pixels == 0
    assert renderer.check(tilted(pane("paint", 0, RED, 1), pane("dirt", 0, BLUE, 0.5)), view).wrong_pixels == 0


def test_a_polygon_offset_ends_the_fight(renderer):
    scene = tilted(pane("wall", 0, RED, 1, 3), decal := pane("decal", 0, BLUE, 0.6, 1))
    decal.set_material_settings("threejs", polygonOffset=True, polygonOffsetFactor=-1, polygonOffsetUnits=-4)
    assert renderer.check(scene, replace(SLANT, engine="threejs")).wrong_pixels == 0


def test_a_small_decal_in_another_scene_with_nothing_blended_is_found():
    document = Document(scene_of(pane("plain", 0, RED, 1)))
    floor = group("street", pane("road", 0, RED, 1, 300), pane("paint", 0, BLUE, 1, 1, x=37.3))
    floor.rotation = (-1.2, 0.2, 0)
    document.new_scene("street").add_object(floor)
    with Renderer(160, 120) as renderer:
        report = renderer.check(document)
    assert not report.passed()
    assert report.where.startswith(("near 'paint'", "beside near 'paint'"))


def plates(over_first=False, alpha=1):
    return tilted(*[pane("under", 0, RED, 1, 10), pane("over", 0.01, BLUE, alpha, 9)][:: -1 if over_first else 1])


@pytest.mark.parametrize("engine", ["okinawa", "threejs"])
@pytest.mark.parametrize(("over_first", "alpha"), [(False, 1), (True, 1), (False, 0.5)])
def test_lost_precision_is_found_however_ties_fall_and_the_near_plane_that_is_named_works(
    renderer, engine, over_first, alpha
):
    view, scene = View((20, 0, 40), near=0.001, far=1e6, engine=engine), plates(over_first, alpha)
    report = renderer.check(scene, view)
    [cause] = report.root_causes
    assert (cause.cause, cause.paths) == ("depth-precision", ["/tilted/over", "/tilted/under"])
    assert report.wrong_share > 0.01
    assert (report.exact[report.wrong][:, 2] > 120).all()
    near = float(re.search(r"out to ([\d.]+)\. ", cause.fix)[1])
    assert near < 1
    assert renderer.check(scene, replace(view, near=near)).wrong_pixels == 0


@pytest.mark.parametrize("engine", ["godot", "filament"])
def test_a_reversed_floating_point_depth_loses_nothing(renderer, engine):
    """Both real engines draw these plates right from this camera."""
    report = renderer.check(plates(over_first=True), View((20, 0, 40), near=0.001, far=1000, engine=engine))
    assert report.passed(0)
    assert tuple(report.frame[128, 128, :3]) == (0, 0, 255)


def test_without_perspective_the_far_plane_is_to_blame(renderer):
    view = View((20, 0, 40), far=1e6, ortho_height=30, engine="threejs")
    [cause] = renderer.check(plates(), view).root_causes
    assert cause.cause == "depth-precision"
    assert "far plane in" in cause.fix
    assert renderer.check(plates(), replace(view, far=100)).wrong_pixels == 0


def test_surfaces_that_cross_under_an_ordinary_camera_are_no_fault(renderer):
    across = pane("across", 0, BLUE, 1, 10)
    across.rotation = (0, 1, 0)
    assert (
        renderer.check(tilted(pane("wall", 0, RED, 1, 10), across), View((8, 5, 20), near=0.1, far=1000)).wrong_pixels
        == 0
    )


def on_a_floor(item, half=20):
    floor = pane("floor", 0, RED, 1, half)
    floor.rotation = (-np.pi / 2, 0, 0)
    return tilted(floor, item)


@pytest.mark.parametrize("mode", ["mask", "blend"])
def test_a_decal_with_a_clear_middle_fights_too(renderer, mode):
    ring = np.pad(np.zeros((6, 6)), 1, constant_values=255)
    scene = tilted(
        pane("wall", 0, RED, 1, 3), pane("ring", 0, BLUE, 1, 1, x=0.7, alpha_mode=mode, texture=alpha_texture(ring))
    )
    assert [each.cause for each in renderer.check(scene, SLANT).findings] == ["z-fighting"]


@pytest.mark.parametrize("engine", ["okinawa", "threejs", "godot"])
@pytest.mark.parametrize("eye", [(3, 4, 6), (0.9, 1.3, 0.8)], ids=["outside", "within its bounds"])
def test_the_underside_of_a_glass_fights_with_the_table_and_is_judged(renderer, engine, eye):
    """From close by the depth is logarithmic, and a tie must fall alike in the count and in the capture."""
    tank = OkItem("tank", box(), material=Material((*BLUE, 0.5), unlit=True, double_sided=True))
    tank.position, tank.scaling = (0.3, 1, 0.2), (2, 2, 2)
    report = renderer.check(on_a_floor(tank, 400), View(eye, engine=engine))
    assert report.comparison.unreproduced == 0
    tank.move(0, 0.002, 0)
    lifted = renderer.render(tank.scene, View(eye, engine=engine)).image
    torn = (np.abs(report.frame.astype(int) - lifted).max(2) > 2).sum()
    assert report.wrong_pixels == pytest.approx(torn, abs=400)
    assert {each.cause for each in report.findings} <= {"z-fighting"}


def test_a_gap_that_was_left_on_purpose_is_no_fight_however_large_the_ground(renderer):
    report = renderer.check(tilted(pane("ground", 0, RED, 1, 500), pane("buried", -0.001, BLUE, 1, 1)), SLANT)
    assert (report.wrong_pixels, report.advice) == (0, [])


def test_a_camera_with_a_bad_near_plane_is_turned_round():
    scene = plates()
    scene.add_object(camera := OkCamera("camera"))
    camera.lens, camera.position, camera.rotation = Lens(50, 0.001, 1e5), (0, 0, 40), (0, 1.6, 0)
    with Renderer(160, 90) as renderer:
        report = renderer.check(scene)
    assert "turned by" in report.where
    assert report.root_causes[0].cause == "depth-precision"
