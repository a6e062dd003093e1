"""Frames in plain WebGL, whose right answers can be worked out by hand. See pages/raw.js."""

import itertools

import numpy as np
import pytest
from support.web import captured, running

from okeditor import load_capture

OVERLAP = 80 * 120
WRONG_PIXELS = {
    "ordered": 0,
    "misordered": OVERLAP,
    "depthWrite": OVERLAP,
    "reversed": OVERLAP,
    "reversedOrdered": 0,
    "crossing": OVERLAP,
    "coplanar": 0,
    "shore": 0,
    "detour": OVERLAP,
    "partlyCleared": OVERLAP // 2,
    "twoViewports": 0,
    "opaqueLast": OVERLAP,
    "hiddenByOpaque": 0,
    "additive": 0,
    "overlay": 0,
    "overlayBetween": OVERLAP,
    "clearedBetween": 0,
    "clearedAfter": OVERLAP,
    "prePass": 0,
    "stencil": 80 * 60,
    "scissor": 40 * 60,
    "instanced": OVERLAP,
    "multiDraw": 28 * 60,
    "rewriting": 0,
    "offscreen": OVERLAP,
}


@pytest.fixture(scope="module", params=["webgl=2", "webgl=1", "antialias"])
def any_context(browser, pages, request):
    with running(browser, f"{pages}/raw.html?case=ordered&{request.param}") as capturer:
        yield capturer


@pytest.fixture(scope="module")
def plain(browser, pages):
    with running(browser, f"{pages}/raw.html?case=ordered") as capturer:
        yield capturer


def next_frame(capturer):
    script = "new Promise((done) => { afterFrame = (canvas) => { afterFrame = null; done(canvas.toDataURL()); }; })"
    return capturer.session.page.evaluate(script)


def choose(capturer, **query):
    capturer.session.page.evaluate("(own) => Object.entries(own).forEach((each) => query.set(...each))", query)
    return next_frame(capturer)


def frame_of(capturer, **query):
    choose(capturer, **query)
    return capturer.capture()


@pytest.mark.parametrize("case", WRONG_PIXELS)
def test_a_frame_is_rebuilt_and_judged_and_the_page_looks_the_same_afterwards(any_context, case):
    before = choose(any_context, case=case)
    report = any_context.capture().check()
    assert (report.wrong_pixels, report.self_check.unjudged_pixels, report.not_judged) == (WRONG_PIXELS[case], 0, [])
    assert bool(report.findings) == bool(WRONG_PIXELS[case])
    assert before.startswith("data:image/png")
    assert next_frame(any_context) == before
    assert any_context.session.page.evaluate("glErrors.splice(0)") == []


@pytest.mark.parametrize(
    ("case", "cause", "draws"),
    [
        ("misordered", "draw-order", {1, 2}),
        ("depthWrite", "depth-write", {1, 2}),
        ("crossing", "intersecting", {1, 2}),
        ("fightingInstances", "z-fighting", {1}),
        ("instanced", "instances-unsorted", {1}),
    ],
)
def test_a_finding_names_its_cause_and_its_draws(plain, case, cause, draws):
    (finding,) = frame_of(plain, case=case).check().findings
    assert (finding.cause, set(finding.draws)) == (cause, draws)


def test_coplanar_solids_that_tear_are_found_and_the_smaller_is_meant_to_be_seen(plain):
    report = frame_of(plain, case="fighting").check()
    (finding,) = report.findings
    inside = np.s_[72:168, 96:224, :3]
    assert (finding.cause, finding.draws) == ("z-fighting", (2, 1))
    assert report.wrong_pixels == (report.frame[inside] == (255, 0, 0)).all(-1).sum() > 1000
    assert (report.exact[inside] == (0, 0, 255)).all()


BLENDS = [
    *itertools.product(("FUNC_ADD", "FUNC_SUBTRACT", "FUNC_REVERSE_SUBTRACT", "MIN", "MAX"), ["SRC_ALPHA"], ["ONE"]),
    ("FUNC_ADD", "DST_COLOR", "ZERO"),
    ("FUNC_ADD", "ONE_MINUS_DST_COLOR", "ONE_MINUS_SRC_COLOR"),
    ("FUNC_ADD", "CONSTANT_COLOR", "ONE_MINUS_CONSTANT_COLOR"),
    ("FUNC_REVERSE_SUBTRACT", "ONE_MINUS_CONSTANT_ALPHA", "CONSTANT_ALPHA"),
    ("FUNC_ADD", "DST_ALPHA", "SRC_COLOR"),
]


@pytest.mark.parametrize(("equation", "source", "destination"), BLENDS)
def test_every_blend_equation_is_followed(plain, equation, source, destination):
    capture = frame_of(plain, case="equation", equation=equation, source=source, destination=destination)
    assert capture.check().self_check.unjudged_pixels == 0
    rebuilt, real = capture.picture(until=2)[0], capture.picture()[0]
    assert np.abs(rebuilt.astype(int) - real).max() <= 2


def test_a_draw_that_is_not_understood_is_named_and_withholds_the_verdict(plain):
    capture = frame_of(plain, case="equation", equation="FUNC_ADD", source="ONE", destination="DST_COLOR")
    report = capture.check()
    assert report.self_check.unjudged_pixels == 160 * 120
    assert not report.passed()
    assert "Draw 2" in report.not_judged[0]
    assert "DST_COLOR" in report.not_judged[0]


def test_more_layers_than_can_be_taken_are_not_judged(browser, pages):
    report = captured(browser, f"{pages}/raw.html?case=deep").check(max_wrong=0)
    assert report.self_check.unjudged_pixels == 32 * 24
    assert "more layers" in report.not_judged[0]


def exact_frame(quads):
    """The slow reference: paints all of a scene's quads from far to near."""
    backdrop = {"color": [0.5, 0.5, 0.5, 1], "place": [0, 0, 0.9, 0.9], "isOpaque": True}
    image = np.full((240, 320, 3), [0.1, 0.2, 0.3])
    for quad in sorted([backdrop, *quads], key=lambda each: -each["place"][2]):
        (x, y, _, half), alpha = quad["place"], 1 if quad["isOpaque"] else quad["color"][3]
        rows = slice(round((1 - y - half) * 120), round((1 - y + half) * 120))
        area = image[rows, round((1 + x - half) * 160) : round((1 + x + half) * 160)]
        area += (np.array(quad["color"][:3]) - area) * alpha
    return image * 255


@pytest.mark.parametrize(("seed", "count"), [(1, 10), (2, 40), (3, 40), (4, 300)])
def test_the_exact_frame_of_a_random_scene_is_that_of_the_slow_reference(plain, seed, count):
    capture = frame_of(plain, case="random", seed=seed, count=count)
    wanted, report = exact_frame(plain.session.page.evaluate("quads")), capture.check()
    assert report.self_check.unjudged_pixels == 0
    assert np.abs(capture.picture("exact")[0][..., :3] - wanted).max() <= 5
    error = np.abs(capture.picture()[0][..., :3] - wanted).max(-1)
    assert (error > 8).any()
    assert report.wrong[error > 8].all()
    assert not report.wrong[error < 1].any()


def test_a_capture_is_a_document(plain, tmp_path):
    frame_of(plain, case="misordered").save(tmp_path / "frame.okframe")
    capture = load_capture(tmp_path / "frame.okframe")
    assert (len(capture.draws), capture.targets, capture.title) == (3, ["canvas"], "WebGL 2")

    def middle(**options):
        return capture.picture(**options)[0][120, 160, :3].astype(int)

    assert middle(until=0) == pytest.approx([128, 128, 128], abs=1)
    assert middle(until=1) == pytest.approx([191, 64, 64], abs=1)
    assert middle() == pytest.approx([96, 32, 159], abs=1)
    assert middle(mode="exact") == pytest.approx([159, 32, 96], abs=1)
    history = capture.pixel(160, 120)
    assert [each.draw for each in history.fragments] == [0, 1, 2]
    assert [each.depth for each in history.fragments] == pytest.approx([0.95, 0.55, 0.75], abs=1e-4)

    # The thumbnail of the red quad has nothing of the blue one, which was drawn over it.
    thumbnail = capture.thumbnail(int(capture.draws.node[1]), background=(0, 0, 0))
    assert {tuple(each) for each in thumbnail[..., :3].reshape(-1, 3) // 4} <= {(0, 0, 0), (32, 0, 0), (31, 0, 0)}
    assert (thumbnail[..., 0] > 0).sum() == 160 * 120


def test_a_fault_before_post_processing_is_found_in_its_own_target(plain):
    capture = frame_of(plain, case="offscreen")
    assert (capture.targets, capture.check().target) == (["offscreen", "canvas"], "offscreen")


def test_an_occlusion_query_does_not_count_the_probe(plain):
    assert frame_of(plain, case="occlusion").check().passed(0)
    plain.session.pause(0.3)
    assert plain.session.page.evaluate("[...answers]") == [0]


def test_dark_layers_on_a_clear_canvas_are_judged_over_white(browser, pages):
    capture = captured(browser, f"{pages}/raw.html?case=darkOnClear&alpha")
    report = capture.check()
    assert capture.picture()[0][120, 160, 0] == pytest.approx(255 * 0.8, abs=2)
    assert (report.wrong_pixels, report.findings[0].cause) == (OVERLAP, "depth-write")
    assert report.exact[120, 160, 0] == pytest.approx(255 * 0.8 * 0.1, abs=2)


def test_a_frame_that_only_shows_an_earlier_picture_gets_no_all_clear(browser, pages):
    assert "Try --frame 1," in captured(browser, f"{pages}/raw.html?case=cached").check().not_judged[0]
    assert captured(browser, f"{pages}/raw.html?case=cached", frame=1).check().wrong_pixels == OVERLAP


def test_a_picture_that_is_spread_over_frames_gets_no_all_clear(browser, pages):
    assert "over several frames" in captured(browser, f"{pages}/raw.html?case=spread&preserve").check().not_judged[0]
