import numpy as np
import pytest
from support.files import CASE_VIEW, CASES, EXPECTED
from support.ray_caster import Cast
from support.scenes import BLUE, GREEN, RED, alpha_texture, group, pane, scene_of

import okeditor
from okeditor import OkCamera, Renderer, SceneError, View, load


@pytest.mark.parametrize("case", EXPECTED)
def test_cases_have_their_exact_frame_count_and_cause(renderer, case):
    expected, scene = EXPECTED[case], load(CASES / case).scene
    report, history = renderer.check(scene, CASE_VIEW), renderer.pixel(scene, 140, 120, CASE_VIEW)
    for exact in (
        report.exact[120, 140, :3],
        history.exact,
        renderer.render(scene, CASE_VIEW, "exact").image[120, 140, :3],
    ):
        assert np.abs(np.array(exact, int) - expected["probe_exact"]).max() <= 2
    assert report.wrong_pixels == pytest.approx(expected["wrong_pixels"], rel=0.03)
    assert [finding.cause for finding in report.findings[:1]] == expected["causes"]


def tilted_panes(rng, count, stacked=False, coplanar=False):
    panes = []
    for number in range(count):
        mode = "blend" if stacked else str(rng.choice(["blend"] * 4 + ["additive", "mask", "opaque"]))
        textured = not stacked and rng.random() < 0.4
        item = pane(
            f"p{number}",
            0,
            rng.random(3),
            rng.uniform(0.15, 0.4) if stacked else rng.uniform(0.4, 1),
            rng.uniform(1.5, 3),
            alpha_mode=mode,
            double_sided=stacked or rng.random() < 0.7,
            depth_write=not stacked and rng.random() < 0.15,
            overlay=not stacked and rng.random() < 0.05,
            texture=alpha_texture(rng.choice([0, 90, 200, 255], (3, 3))) if textured else None,
        )
        item.position = (*rng.uniform(-1, 1, 2), rng.integers(3) if coplanar else rng.uniform(-3, 3))
        item.rotation = (0, 0, rng.normal()) if coplanar else rng.normal(size=3) * (0.02 if stacked else 0.9)
        item.scaling = (rng.choice([1, -1]), 1, 1)
        panes.append(item)
    house = group("house", *panes[2:])
    house.rotation = (0.3, 0.5, 0)
    return scene_of(*panes[: 0 if coplanar else 2], house)


@pytest.mark.parametrize(
    ("seed", "count", "options"),
    [
        *((seed, 9, {}) for seed in range(10)),
        (20, 30, {"stacked": True}),
        (21, 32, {"stacked": True}),
        *((seed, 12, {"stacked": True, "coplanar": True}) for seed in (30, 31, 32)),
    ],
)
def test_frame_exact_frame_and_history_agree_with_a_ray_caster(renderer, seed, count, options):
    rng = np.random.default_rng(seed)
    scene = tilted_panes(rng, count, **options)
    view = View(eye=(1, 0.5, 10), size=(256, 256), background=(20, 40, 60))
    report, cast = renderer.check(scene, view), Cast(scene, view)
    sure = np.argwhere(~cast.unsure[64:192, 64:192]) + 64
    assert len(sure) > 1500
    # Each 8-bit blend may round by one step, though the older errors fade under later layers.
    slack, wrong = 5 if options else 3, 0
    for at, (y, x) in enumerate(sure[rng.choice(len(sure), 500, replace=False)]):
        color, exact, results = cast.pixel(x, y)
        assert np.abs(report.frame[y, x, :3] - color).max() <= slack
        assert np.abs(report.exact[y, x, :3] - exact).max() <= slack
        if not 1 < np.abs(color - exact).max() < 4:
            assert report.wrong[y, x] == (np.abs(color - exact).max() > 2)
        wrong += report.wrong[y, x]
        if at < 8:
            history = renderer.pixel(scene, int(x), int(y), view)
            assert [(each.path, each.result) for each in history.fragments] == results
            assert (history.color, history.exact) == (tuple(report.frame[y, x, :3]), tuple(report.exact[y, x, :3]))
    assert wrong or not options
    blamed = np.zeros(report.wrong.size, bool)
    for finding in report.findings:
        blamed[finding.where] = True
    assert np.array_equal(blamed, report.wrong.ravel())


def test_a_finding_reads_as_a_sentence():
    [finding] = okeditor.check(load(CASES / "one-root.gltf").scene, CASE_VIEW).findings
    assert finding.paths == ["/house/near", "/house/far"]
    assert finding.message == (
        "'near' is drawn before 'far' but stands in front of it. "
        "Both are under the root 'house', and the engine sorts only roots. 10,000 pixels."
    )


@pytest.mark.parametrize("view", [CASE_VIEW, View(eye=(6, 4, 9)), View(eye=(6, 4, 9), ortho_height=8)])
def test_coplanar_layers_keep_their_draw_order_and_are_not_wrong(renderer, view):
    panes = [pane(f"p{n}", color=(RED, GREEN, BLUE)[n % 3], half=1 + n / 7) for n in range(9)]
    for number, item in enumerate(panes):
        item.rotation = (0, 0, number)
    house = group("house", *panes)
    house.rotation, house.position = (0.4, 0.3, 0.1), (0.3, 0.1, 0.7)
    assert renderer.check(scene_of(house), view).wrong_pixels == 0


def test_what_changes_no_pixel_is_no_finding(renderer):
    alike = group("alike", *(pane(f"p{n}", 3 - n / 10, (0.3, 0.6, 0.1), 0.05 + n / 200) for n in range(40)))
    assert renderer.check(scene_of(alike), CASE_VIEW).findings == []
    covered = group(
        "covered",
        pane("near", 1),
        pane("far", 0, BLUE),
        pane("lid", 2, GREEN, 1, 3, alpha_mode="blend"),
        pane("b", 4, BLUE),
        pane("a", 3),
    )
    assert [finding.paths for finding in renderer.check(scene_of(covered), CASE_VIEW).findings] == [
        ["/covered/b", "/covered/a"]
    ]


def test_too_many_layers_make_the_count_a_lower_bound(monkeypatch):
    monkeypatch.setattr("okeditor.core.render.capture.MAX_LAYERS", 20)
    deep = scene_of(group("deep", *(pane(f"p{n}", -n / 100, (RED, BLUE)[n % 2], 0.1) for n in range(21))))
    with Renderer(16, 16) as small:
        report = small.check(deep, CASE_VIEW)
    assert report.summary.startswith("At least")
    assert "lower bound" in report.notes[0]


def test_history_names_what_a_fragment_failed_against_and_the_right_order(renderer):
    near, far = renderer.pixel(load(CASES / "depth-write.gltf").scene, 140, 120, CASE_VIEW).fragments
    assert (near.result, near.drawn, near.exact, near.depth) == ("blended", 1, 2, pytest.approx(9))
    assert (far.result, far.against, far.drawn, far.exact) == ("failed-depth", "/house/near", None, 1)
    with pytest.raises(SceneError, match="outside the picture"):
        renderer.pixel(scene_of(), 256, 0)


def test_a_sweep_finds_a_fault_that_only_shows_from_behind(renderer):
    scene = scene_of(group("house", pane("far", -1, BLUE, double_sided=True), pane("near", 1, double_sided=True)))
    scene.add_object(OkCamera("cam"))
    assert renderer.check(scene, CASE_VIEW).wrong_pixels == 0
    report = renderer.check(scene)
    assert report.view.eye[2] < 0
    assert report.findings[0].cause == "same-root"
    assert report.view == max(report.samples, key=lambda sample: sample.error).view
    assert {sample.name.split()[0] for sample in report.samples} == {"camera", "orbit", "beside"}


def test_modes_show_what_their_legends_say(renderer):
    scene = scene_of(pane("far", -1, alpha=1), pane("near", 1, alpha=1), pane("glass", 2, x=3, half=0.5))
    pictures = {
        mode: renderer.render(scene, CASE_VIEW, mode) for mode in ("overdraw", "depth", "passes", "order", "wireframe")
    }
    assert pictures["overdraw"].legend.note.startswith("1.00 per covered pixel. Nearest-first saves 38.")
    assert tuple(pictures["overdraw"].image[128, 128, :3]) == pictures["overdraw"].legend.entries[0][0]
    assert pictures["depth"].legend.entries[0][1] == "9"
    assert [label for _, label in pictures["passes"].legend.entries] == ["opaque (2)", "blended (1)", "overlay (0)"]
    opaque, blended = pictures["passes"].image[128, [128, 230], :3].astype(int)
    assert opaque[2] > opaque[0]
    assert blended[0] > blended[2]
    first, last = pictures["order"].image[128, [128, 230], :3].astype(int)
    assert first[2] > first[1]
    assert last[1] > last[2]
    assert 200 < (pictures["wireframe"].image[..., 2] > 200).sum() < 2000
    errors = renderer.render(load(CASES / "one-root.gltf").scene, CASE_VIEW, "errors")
    assert (errors.image[..., 0] > 150).sum() == 10_000
    assert not renderer.render(scene, CASE_VIEW, until=1).image[128, 230, :3].any()
