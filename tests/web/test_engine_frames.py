"""Apps in the four web engines: clean ones give no finding, and a planted fault is found by name and mended."""

import pytest
from support.web import captured, running

FRONT, BACK = "/Scene/windows/front pane", "/Scene/windows/back pane"


@pytest.mark.parametrize(
    "page",
    [
        "threejs.html?antialias",
        "threejs.html?bloom&reversed",
        "babylon.html?bloom&antialias",
        "playcanvas.html",
        "filament.html?model=/cases/three-layers.gltf",
    ],
)
def test_a_clean_app_is_rebuilt_and_has_no_finding(browser, pages, page):
    capture = captured(browser, f"{pages}/{page}")
    report = capture.check(max_wrong=0)
    assert capture.timeline.is_judged.sum() >= 2
    assert (report.findings, report.wrong_pixels) == ([], 0)
    assert report.self_check.rebuilt_share >= 0.999


@pytest.mark.parametrize(
    ("page", "cause", "paths"),
    [
        ("threejs.html?fault=renderOrder&bloom", "priority", [FRONT, BACK]),
        ("threejs.html?fault=origin&reversed", "sort-origin", [FRONT, BACK]),
        ("threejs.html?fault=depthWrite&antialias", "depth-write", [FRONT, BACK]),
        ("threejs.html?fault=glass&onDemand", "transmission-hides", [FRONT, BACK, "/Scene/shimmer"]),
        ("threejs.html?fault=shell&onDemand", "self-overlap", ["/Scene/bubble"]),
        ("threejs.html?fault=instances&onDemand", "instances-unsorted", ["/Scene/puffs"]),
        ("threejs.html?fault=leaves&onDemand", "depth-write", [FRONT, BACK]),
        ("threejs.html?fault=group&onDemand", "priority", [FRONT, "/Scene/windows/far wall/back pane"]),
        ("threejs.html?fault=awkward&onDemand", "depth-write", [f"/Scene/{'w' * 200}/Mesh[{n}]" for n in (1, 2)]),
        ("threejs.html?fault=decal&onDemand", "z-fighting", ["/Scene/rug", "/Scene/floor"]),
        ("babylon.html?fault=alphaIndex&bloom", "priority", [FRONT, BACK]),
        ("babylon.html?fault=depthWrite", "depth-write", [FRONT, BACK]),
    ],
)
def test_a_planted_fault_is_named_and_its_line_of_code_mends_it_in_the_engine(browser, pages, page, cause, paths):
    with running(browser, f"{pages}/{page}") as capturer:
        report = capturer.capture().check()
        (root,) = report.root_causes
        assert (root.cause, list(root.paths)) == (cause, paths)
        assert report.self_check.rebuilt_share >= 0.999

        capturer.session.page.evaluate(f"() => {{ {report.remedies(root)[0].code} }}")
        capturer.settle()
        mended = capturer.capture()
        assert all(mended.passes_of(mended.hierarchy.paths.find(path)) for path in paths)
        assert (mended.check().wrong_pixels, mended.check().not_judged) == (0, [])


@pytest.mark.parametrize(
    ("page", "cause"),
    [("playcanvas.html?fault&bloom", "draw-order"), ("filament.html?model=/cases/intersecting.gltf", "intersecting")],
)
def test_another_engine_gets_its_fault_found_by_draw(browser, pages, page, cause):
    capture = captured(browser, f"{pages}/{page}")
    report = capture.check()
    assert [each.cause for each in report.root_causes] == [cause]
    assert report.target.startswith("offscreen")
    assert report.self_check.rebuilt_share >= 0.999
    assert all(capture.draws[draw].state.see_through for draw in report.findings[0].draws)


def test_a_page_that_draws_by_itself_is_not_made_to_draw_twice(browser, pages):
    with running(browser, f"{pages}/threejs.html") as capturer:
        capturer.session.page.evaluate("setInterval(() => __okeditor__(['redraw', 0]), 2)")
        assert len(capturer.capture().draws) == 13


def test_the_tree_of_a_bundled_babylon_app_says_why_an_object_is_not_drawn(browser, pages):
    capture = captured(browser, f"{pages}/babylon.html")
    assert capture.title.startswith("Babylon.js 9")
    assert dict(capture.skipped)["/Scene/lamp"] == "it is disabled"
    assert {"/Scene/sparks", "/Scene/stone", FRONT} <= {each.path for each in capture.draws}
