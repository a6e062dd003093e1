"""Frames that are built from draw calls, with no scene and no engine."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, square

import okeditor
from okeditor import (
    ADDITIVE_BLEND,
    ALPHA_BLEND,
    Blend,
    BlendEquation,
    BlendFactor,
    Cull,
    DepthTest,
    DrawCall,
    Material,
    Mesh,
    Pass,
    PipelineState,
    SceneError,
    frame_from_calls,
)
from okeditor.core.analysis.modes import pass_color

GLASS = PipelineState(ALPHA_BLEND, depth_write=False)
SOLID, SORTED = Pass("solid"), Pass("glass", depth_sorted=True)
PIXEL = 140, 120


def call(name, z, color=RED, alpha=0.5, state=GLASS, x=0.0, half=2.0):
    matrix = np.eye(4)
    matrix[:3, 3] = x, 0, z
    return DrawCall(name, square(half), Material((*color, alpha), alpha_mode="blend", unlit=True), state, matrix)


def wall(z=-3):
    return call("wall", z, (0.2, 0.3, 0.25), 1, PipelineState(), half=3)


def frame_of(*passes):
    return frame_from_calls(CASE_VIEW, passes)


def far_to_near(calls):
    return sorted(calls, key=lambda each: each.matrix[2, 3])


def largest_difference(a, b):
    return np.abs(a.astype(int) - b).max()


def test_it_is_listed_rendered_and_diagnosed(renderer):
    frame = frame_of((SOLID, [wall()]), (SORTED, [call("near", 1), call("far", 0, BLUE)]))
    assert [(draw.render_pass, draw.path) for draw in frame] == [
        ("solid", "/wall"),
        ("glass", "/near"),
        ("glass", "/far"),
    ]
    report = renderer.check(frame)
    assert np.array_equal(report.frame, renderer.render(frame).image)
    [finding] = report.findings
    assert (finding.cause, finding.draws, finding.paths) == ("draw-order", (1, 2), ["/near", "/far"])
    assert finding.pixels == report.wrong_pixels > 5000
    assert finding.fix == "Draw 'far' before 'near' from this side."
    assert report.engine == ""
    history = renderer.pixel(frame, *PIXEL)
    assert [(each.path, each.drawn, each.exact) for each in history.fragments] == [
        ("/wall", 1, 1),
        ("/near", 2, 3),
        ("/far", 3, 2),
    ]
    with pytest.raises(SceneError, match="without a scene"):
        okeditor.fixes_for(okeditor.OkScene(), finding)


@pytest.mark.parametrize("mode", ["exact", "errors", "overdraw", "passes", "order", "depth", "wireframe"])
def test_every_mode_draws_it(renderer, mode):
    frame = frame_of((SOLID, [wall()]), (SORTED, [call("near", 1), call("far", 0, BLUE)]))
    assert not np.array_equal(renderer.render(frame, mode=mode).image, renderer.render(frame).image)


def test_the_state_decides_and_not_the_material(renderer):
    writes = GLASS._replace(depth_write=True)
    assert (
        renderer.check(frame_of((SORTED, [call("near", 1, state=writes), call("far", 0, BLUE)]))).findings[0].cause
        == "depth-write"
    )
    culled = frame_of((SORTED, [call("pane", 0, state=GLASS._replace(cull=Cull.FRONT))]))
    assert [each.result for each in renderer.pixel(culled, *PIXEL).fragments] == ["front-face"]
    assert (renderer.render(culled).image[..., :3] == CASE_VIEW.background).all()


def test_it_gets_advice(renderer):
    frame = frame_of(
        (SOLID, [wall(), wall()._replace(name="poster", material=Material(RED))]), (SORTED, [call("pane", 0, alpha=1)])
    )
    assert [(each.kind, each.paths) for each in renderer.check(frame).advice][-2:] == [
        ("needless-blend", ["/pane"]), ("z-fighting", ["/wall", "/poster"]),
    ]  # fmt: skip


def test_an_order_is_deliberate_outside_a_depth_sorted_pass(renderer):
    assert renderer.check(frame_of((Pass("ui"), [call("near", 1), call("far", 0, BLUE)]))).wrong_pixels == 0


def test_an_empty_frame_passes(renderer):
    assert renderer.check(frame_of((SORTED, []))).passed(0)


CONSTANTS = [each for each in BlendFactor if "CONSTANT" in each.name]
DESTINATIONS = [each for each in BlendFactor if "DST_COLOR" not in each.name]


def random_state(random):
    blend = Blend(
        *(random.choice(list(each)) for each in (BlendFactor, DESTINATIONS, BlendEquation)), (0.7, 0.1, 0.4, 0.6)
    )
    mask = tuple(map(bool, random.random(3) < 0.85))
    return GLASS._replace(blend=blend if random.random() < 0.5 else ALPHA_BLEND, color_mask=mask)


def random_calls(random, states, depths):
    return [
        call(f"at {z}", z, random.uniform(0.1, 0.9, 3), random.uniform(0.2, 0.9), state, random.uniform(-1, 1))
        for z, state in zip(random.permutation(depths), states, strict=True)
    ]


def check_against_the_gpu(renderer, passes, tolerance=4):
    """The exact frame must be what the GPU itself draws when the calls of each sorted pass come far to near."""
    report = renderer.check(frame_of(*passes))
    in_order = [(each, far_to_near(calls) if each.depth_sorted else calls) for each, calls in passes]
    assert not report.not_judged
    assert report.comparison.unreproduced == 0
    assert largest_difference(report.exact, renderer.render(frame_of(*in_order)).image) <= tolerance
    assert bool(report.findings) == bool(report.wrong_pixels)
    return report


@pytest.mark.parametrize("equation", BlendEquation)
def test_every_blend_is_computed_as_the_gpu_does_it(renderer, equation):
    wrong = 0
    plain = [each for each in BlendFactor if each not in CONSTANTS]
    for source, destination in [*product(plain, plain[:-2]), *zip(CONSTANTS, CONSTANTS[::-1], strict=True)]:
        blend = Blend(source, destination, equation, constant=(0.2, 0.4, 0.9, 0.3))
        near = call("near", 1, (0.7, 0.2, 0.1), 0.6, GLASS._replace(blend=blend))
        wrong += (
            check_against_the_gpu(renderer, [(SOLID, [wall()]), (SORTED, [near, call("far", 0, BLUE)])]).wrong_pixels
            > 0
        )
    assert wrong > 30


@pytest.mark.parametrize("seed", range(20))
def test_mixed_blends_and_later_passes_are_computed_as_the_gpu_does_it(renderer, seed):
    random = np.random.default_rng(seed)
    on_top = GLASS._replace(depth_test=DepthTest.ALWAYS)
    check_against_the_gpu(
        renderer,
        [
            (SOLID, [wall()]),
            (SORTED, random_calls(random, [random_state(random) for _ in range(4)], [-2, -1, 0, 1])),
            (
                Pass("decals"),
                [call("patch", 1.5, GREEN, 1, PipelineState(), x=1, half=0.4), call("tint", 1.2, x=0.5, half=1)],
            ),
            (replace(SORTED, name="more glass"), random_calls(random, [GLASS] * 2, [2, 3])),
            (
                Pass("ui"),
                [
                    call("label", -9, GREEN, 0.3, on_top),
                    call("glow", 0, BLUE, 0.2, on_top._replace(blend=ADDITIVE_BLEND)),
                ],
            ),
        ],
    )


def test_a_pass_blends_in_its_own_space(renderer):
    half_white = [call("white", 0, (1, 1, 1))]
    on_black = replace(CASE_VIEW, background=(0, 0, 0))
    for space, grey in (("srgb", 128), ("linear", 188), ("srgb", 128)):
        frame = frame_from_calls(on_black, [(replace(SORTED, blend_space=space), half_white)])
        assert renderer.render(frame).image[PIXEL[::-1]][0] == pytest.approx(grey, abs=1)
        assert renderer.pixel(frame, *PIXEL).fragments[0].after[0] == pytest.approx(grey, abs=1)
        with okeditor.Renderer(samples=4) as smooth:
            assert smooth.render(frame).image[PIXEL[::-1]][0] == pytest.approx(grey, abs=1)


@pytest.mark.parametrize("seed", range(5))
def test_the_exact_frame_of_a_linear_pass(renderer, seed):
    calls = sorted(
        random_calls(np.random.default_rng(seed), [GLASS] * 3, [-1, 0, 1]), key=lambda each: -each.matrix[2, 3]
    )
    passes = [(SOLID, [wall()]), (replace(SORTED, blend_space="linear"), calls)]
    assert check_against_the_gpu(renderer, passes).wrong_pixels > 1000


@pytest.mark.parametrize("test", DepthTest)
def test_each_depth_test_is_replayed_as_the_gpu_does_it(renderer, test):
    writes = GLASS._replace(depth_write=True)
    calls = [
        call("first", 0, state=writes),
        call("level", 0, GREEN, state=GLASS._replace(depth_test=test)),
        call("behind", -1, BLUE, state=GLASS._replace(depth_test=test)),
    ]
    frame = frame_of((SOLID, calls[:1]), (SORTED, calls[1:]))
    history = renderer.pixel(frame, *PIXEL)
    passed = {"ALWAYS": ["/level", "/behind"], "LESS": [], "LEQUAL": ["/level"], "EQUAL": ["/level"]}[test.name]
    assert [each.path for each in history.fragments[1:] if each.drawn] == passed
    assert history.fragments[-1].after == pytest.approx(history.color, abs=2)
    assert renderer.check(frame_of((SORTED, calls))).comparison.unreproduced == 0


def test_each_pass_has_its_own_camera_and_target(renderer):
    inverted = [call("near", 1), call("far", 0, BLUE)]
    frame = frame_of((replace(SORTED, target="mirror"), inverted), (SOLID, [wall()]))
    assert "go to the target 'mirror'" in renderer.check(frame).not_judged[0]
    assert renderer.check(frame_of((replace(SORTED, target="mirror"), inverted), (SORTED, [wall()]))).notes == [
        "The target 'mirror' was not judged."
    ]
    assert np.array_equal(renderer.render(frame).image, renderer.render(frame_of((SOLID, [wall()]))).image)
    assert renderer.check(replace(frame, target="mirror")).findings[0].paths == ["/near", "/far"]

    from_behind = replace(CASE_VIEW, eye=(0, 0, -10))
    two_sided = [each._replace(state=GLASS._replace(cull=Cull.NONE)) for each in inverted]
    assert renderer.check(frame_of((SOLID, []), (SORTED, two_sided))).wrong_pixels > 0
    assert renderer.check(frame_of((SOLID, []), (SORTED, two_sided, from_behind))).wrong_pixels == 0


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (GLASS._replace(blend=Blend(BlendFactor.ONE, BlendFactor.DST_COLOR)), "DST_COLOR can only be a source factor"),
        (GLASS._replace(cull="back"), "'back' in its state where a Cull belongs"),
        (GLASS._replace(cull=None), "where a Cull belongs"),
        (GLASS._replace(depth_test=True), "where a DepthTest belongs"),
        (GLASS._replace(color_mask=[True] * 3), "where a tuple belongs"),
        (GLASS._replace(color_mask=(True,) * 4), "red, green and blue"),
        (ALPHA_BLEND, "needs a PipelineState"),
    ],
)
def test_a_malformed_state_is_refused(state, message):
    with pytest.raises(SceneError, match=message):
        frame_of((SORTED, [call("pane", 0, state=state)]))


def test_a_malformed_pass_or_call_is_refused():
    with pytest.raises(SceneError, match="srgb or linear"):
        Pass("glass", blend_space="sRGB")
    for entry in [(SORTED, [], replace(CASE_VIEW, size=(9, 9))), (replace(SORTED, camera=CASE_VIEW), [])]:
        with pytest.raises(SceneError, match="a View of the frame's size"):
            frame_of(entry)
    with pytest.raises(SceneError, match="needs a Mesh"):
        frame_of((SORTED, [wall()._replace(mesh=None)]))


def test_sorted_passes_are_judged_as_one_by_how_they_are_declared(renderer):
    near, far = (SORTED, [call("near", 1)]), (replace(SORTED, name="more"), [call("far", 0, BLUE)])
    shadow = Pass("shadow", target="shadow map")
    assert renderer.check(frame_of(near, far)).wrong_pixels > 0
    assert renderer.check(frame_of(near, (shadow, [wall()]), far)).wrong_pixels > 0
    for between in ([], [call("out of view", 0, x=99)]):
        assert renderer.check(frame_of(near, (Pass("decals"), between), far)).wrong_pixels == 0


def test_a_deep_later_pass_is_unknown_only_over_wrong_pixels(renderer, monkeypatch):
    monkeypatch.setattr("okeditor.core.render.capture.MAX_LAYERS", 20)
    deep = (Pass("ui"), [call("label", 2, GREEN, 0.004, half=0.2)] * 30)
    assert renderer.check(frame_of((SORTED, [call("far", 0, BLUE), call("near", 1)]), deep)).passed(0)
    assert renderer.check(frame_of((SORTED, [call("near", 1), call("far", 0, BLUE)]), deep)).comparison.too_deep > 0


def test_faint_linear_glass_on_black_is_judged(renderer):
    fading = Mesh(square().positions, square().indices, colors=[(1, 1, 1, alpha) for alpha in (0, 0.05, 0.05, 0)])
    calls = [call("haze", z, (1, 1, 1), 1)._replace(mesh=fading) for z in (0, 1)]
    on_black = replace(CASE_VIEW, background=(0, 0, 0))
    assert renderer.check(frame_from_calls(on_black, [(replace(SORTED, blend_space="linear"), calls)])).passed(0)


def test_a_later_depth_prepass_is_followed(renderer):
    solid = call("gun", 2, GREEN, 1, PipelineState(color_mask=(False,) * 3), half=0.5)
    shaded = solid._replace(state=PipelineState(depth_test=DepthTest.EQUAL, depth_write=False))
    passes = [(SORTED, [call("near", 1), call("far", 0, BLUE)]), (Pass("depth"), [solid]), (Pass("colour"), [shaded])]
    assert check_against_the_gpu(renderer, passes).wrong_pixels > 0
    wires = renderer.render(frame_of(*passes[1:]), mode="wireframe").image
    assert (wires[..., :3] == pass_color("colour")).all(2).sum() > 50


def test_an_inversion_that_shows_only_through_clamping_is_blamed(renderer):
    takes_away = GLASS._replace(blend=ADDITIVE_BLEND._replace(equation=BlendEquation.FUNC_REVERSE_SUBTRACT))
    calls = [
        call("glow", 1, (1, 1, 1), 0.9, GLASS._replace(blend=ADDITIVE_BLEND)),
        call("shade", 0, (1, 1, 1), 0.9, takes_away),
    ]
    [finding] = check_against_the_gpu(renderer, [(SORTED, calls)]).findings
    assert finding.paths == ["/glow", "/shade"]


def test_advice_follows_the_target_the_colour_mask_and_the_blend(renderer):
    def solid(name, color, **state):
        return wall()._replace(name=name, material=Material(color), state=PipelineState(**state))

    glow = call("glow", 0, alpha=0, state=GLASS._replace(blend=Blend(BlendFactor.ONE, BlendFactor.ONE_MINUS_SRC_ALPHA)))
    frame = frame_of(
        (Pass("shadow", target="shadow map"), [solid("caster", GREEN)]),
        (SOLID, [solid("depth only", BLUE, color_mask=(False,) * 3), solid("wall", RED, depth_test=DepthTest.LEQUAL)]),
        (SORTED, [glow]),
    )
    assert renderer.check(frame).advice == []


FRAGMENTS_FROM_ELSEWHERE = """
import sys
import numpy as np
from okeditor import ALPHA_BLEND, DrawCall, Material, Mesh, PairCheck, Pass, PipelineState, View, frame_from_calls
from okeditor.core.diagnose.exact import compare_with_exact
from okeditor.core.diagnose.findings import find
from okeditor.core.frame.fragments import FragmentLists, Fragments, PassFragments, Rect

state, mesh = PipelineState(ALPHA_BLEND, depth_write=False), Mesh(np.eye(3))
calls = [DrawCall(name, mesh, Material(), state) for name in ("red", "blue")]
frame = frame_from_calls(View(size=(1, 1)), [(Pass("glass", depth_sorted=True), calls)])
# Red at a depth of 5, and then blue at 6, each with an alpha of 128.
packed = np.array([[[0x800000FF, 0, 0, 255], [0x80FF0000, 0, 0, 255]]], np.uint32)
packed[..., 1] = np.float32([5, 6]).view(np.uint32)
before, after = np.uint8([[[0, 0, 0, 255]]]), np.uint8([[[64, 0, 128, 255]]])
lists = [FragmentLists(np.array([0]), np.array([[0, 1]]), packed)]
captured = PassFragments(frame.passes[0], before, after, lists, np.uint8([[2]]), 0)
comparison = compare_with_exact(frame, Fragments(Rect(0, 0, 1, 1), [captured]))
check = PairCheck("any", lambda pairs: pairs.first < pairs.second, lambda finding: (finding.inversion, ""))
print(comparison.exact.ravel().tolist(), find(comparison, [check])[0].message)
print([name for name in sys.modules if name.startswith(("OpenGL", "okeditor.core.store", "okeditor.core.scene"))])
"""


def test_fragments_from_elsewhere_are_diagnosed_without_opengl_or_a_scene():
    done = subprocess.run([sys.executable, "-c", FRAGMENTS_FROM_ELSEWHERE], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [
        "[128, 0, 64, 255] 'red' is drawn before 'blue' but stands in front of it. 1 pixel.",
        "[]",
    ]
