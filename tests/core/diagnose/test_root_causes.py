"""Root causes, and their shares against what really mending each one gains."""

from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW, FAULTS, model
from support.scenes import BLUE, GREEN, RED, group, pane, scene_of, square

import okeditor
from okeditor import Material, Mesh, OkItem, Renderer, View, load
from okeditor.core.analysis.measuring import compare, findings_in
from okeditor.core.diagnose.root_causes import root_causes


def folded_sheet(name, x, near_first=True):
    """Two squares of different colours in one range."""
    corners = np.vstack([square(0.8).positions + np.array([0, 0, z]) for z in (0.5, -0.5)])
    indices = np.array([[0, 1, 2, 0, 2, 3], [4, 5, 6, 4, 6, 7]])[:: 1 if near_first else -1].ravel()
    colors = np.repeat([(1, 1, 0, 1), (0, 0, 1, 1)], 4, axis=0)
    item = OkItem(name, Mesh(corners, indices, colors=colors), material=Material((1, 1, 1, 0.7), unlit=True))
    item.position = (x, 0, 0)
    return item


def three_faults(mended="", shift=3.0):
    """A solid that is blended for nothing, two siblings in the wrong order, and a range that overlaps itself."""
    mode = "opaque" if mended == "needless-blend" else "blend"
    solid = group(
        "robot",
        pane("armour", 3, RED, 1, 0.6, x=-0.6 * shift, alpha_mode=mode),
        pane("visor", 2.5, GREEN, 0.9, 1.2, x=-0.7 * shift),
    )
    panes = [pane("near", 1.5, GREEN, 0.3, 1), pane("far", 1, BLUE, 0.4, 1)]
    window = group("window", *panes[:: -1 if mended == "same-root" else 1])
    solid.position = (0, 0, 0.01)
    window.position = (0, 0, 0.005)
    return scene_of(solid, window, folded_sheet("sheet", shift, near_first=mended != "self-overlap"))


@pytest.mark.parametrize("shift", [3.0, 0.7], ids=["apart", "over one another"])
def test_a_share_is_what_mending_that_cause_gains(renderer, shift):
    report = renderer.check(three_faults(shift=shift), CASE_VIEW)
    assert {each.cause for each in report.root_causes} == {"needless-blend", "same-root", "self-overlap"}
    for each in report.root_causes:
        left = renderer.check(three_faults(each.cause, shift), CASE_VIEW).visible_error
        assert each.share == pytest.approx(1 - left / report.visible_error, abs=0.02)
    assert [each.share for each in report.root_causes] == sorted(
        (each.share for each in report.root_causes), reverse=True
    )
    assert sorted(id(finding) for each in report.root_causes for finding in each.findings) == sorted(
        map(id, report.findings)
    )


def test_a_root_cause_is_mended_by_its_own_fix(renderer):
    scene = three_faults()
    first = renderer.check(scene, CASE_VIEW).root_causes[0]
    assert (first.cause, first.paths) == ("needless-blend", ["/robot/armour"])
    assert first.message.endswith(f"It causes {first.share:.0%} of the error.")
    repair = renderer.try_fix(scene, okeditor.fixes_for(scene, first)[0], CASE_VIEW)
    before, after = repair.visible_error
    assert 1 - after / before == pytest.approx(first.share, abs=0.02)


def large_and_faint_beside_small_and_strong():
    faint = group("haze", pane("near", 1, (0.5, 0.5, 0.5), 0.3, x=-2), pane("far", 0, (0.3, 0.3, 0.3), 0.3, x=-2))
    return faint, group("sign", pane("near", 1, RED, 0.9, 0.8, x=2), pane("far", 0, BLUE, 0.9, 0.8, x=2))


def test_findings_are_ranked_by_what_the_eye_sees(renderer):
    report = renderer.check(scene_of(*large_and_faint_beside_small_and_strong()), CASE_VIEW)
    strong, faint = report.findings
    assert strong.paths[0] == "/sign/near"
    assert strong.pixels < faint.pixels
    apart = np.abs(report.frame.astype(int) - report.exact).max(2)
    assert report.visible_error == np.maximum(apart - 2, 0).sum() == strong.visible_error + faint.visible_error
    assert report.wrong_pixels == (apart > 2).sum()
    errors = renderer.render(scene_of(*large_and_faint_beside_small_and_strong()), CASE_VIEW, "errors").image.reshape(
        -1, 4
    )
    assert errors[strong.where, :3].sum(1).min() > errors[faint.where, :3].sum(1).max()


def test_a_faint_view_that_fails_comes_before_a_strong_one_that_passes():
    faint, strong = large_and_faint_beside_small_and_strong()
    strong.rotation = (0, np.pi, 0)  # Each pair is seen from one side only.
    with Renderer(400, 300) as renderer:
        lenient = renderer.check(scene_of(faint, strong), max_wrong=100)
        limit = (lenient.wrong_share + max(each.share for each in lenient.samples)) / 2 * 100
        strict = renderer.check(faint.scene, max_wrong=limit)
    assert lenient.root_causes[0].paths[0] == "/sign/near"
    assert strict.root_causes[0].paths[0] == "/haze/near"
    assert strict.wrong_share * 100 > limit > lenient.wrong_share * 100
    assert not strict.passed(limit)
    assert not lenient.passed(limit)


def smoke(count, seed=0):
    random = np.random.default_rng(seed)
    puffs = [
        pane(f"puff {at}", z, random.random(3), 0.2, 1.5, x=x)
        for at, (x, z) in enumerate(random.uniform(-2, 2, (count, 2)))
    ]
    return group("smoke", *puffs)


def test_a_cloud_of_smoke_is_one_root_cause():
    report = okeditor.check(scene_of(smoke(120)), replace(CASE_VIEW, size=(64, 64)))
    [cause] = report.root_causes
    assert len(cause.findings) > 500
    assert (cause.cause, cause.share) == ("same-root", 1)
    assert "other places, all in 'smoke'. It causes all of the error." in cause.message


def test_in_a_deep_list_the_misplaced_layer_is_blamed(renderer):
    haze = [pane(f"haze {at}", at / 20, (0.5, 0.5, 0.5), 0.03) for at in range(40)]
    report = renderer.check(scene_of(group("g", pane("label", 3, RED, 0.5, 1), *haze)), CASE_VIEW)
    assert report.wrong_pixels > 1000
    assert len(report.findings) == 40
    assert {each.paths[0] for each in report.findings} == {"/g/label"}


def test_a_sample_of_the_pixels_gives_the_same_causes_and_shares(renderer):
    whole = renderer.check(three_faults(), CASE_VIEW)
    comparison = renderer._run(lambda backend: compare(backend, whole.draws, explained=1500))
    assert comparison.misordered.stride >= 4
    assert (comparison.exact == whole.exact).all()
    findings = findings_in(comparison)
    for part, full in zip(findings, whole.findings, strict=True):
        assert (part.paths, part.pixels) == (full.paths, pytest.approx(full.pixels, rel=0.1))
    advice = [each for cause in whole.root_causes for each in cause.advice]
    shares = [each.share for each in root_causes(comparison, findings, advice, lambda: None)]
    assert shares == pytest.approx([each.share for each in whole.root_causes], abs=0.04)


def test_one_needless_material_is_all_that_is_wrong_with_the_knight(renderer):
    first = renderer.check(load(model("KnightCat")).scene, View((3, 4, 9), (0, 3, 0), engine="threejs")).root_causes[0]
    assert first.cause == "needless-blend"
    assert "'lambert1'" in first.message
    assert first.share > 0.95


@pytest.mark.parametrize(
    ("name", "engine", "cause", "words"),
    [
        ("spray-over-ocean", "godot", "sort-origin", "'spray' is drawn before 'water'"),
        ("spray-over-ocean", "okinawa", "sort-origin", "'spray' is drawn before 'water'"),
        ("coplanar-decal", "threejs", "z-fighting", "'decal' lies in one plane with 'wall'"),
        ("depth-range-too-wide", "threejs", "depth-precision", "'under' can show through 'over'"),
        ("shared-mesh-instances", "babylon", "instances-unsorted", "one of 3 objects that share a mesh"),
        ("gpu-instances", "threejs", "instances-unsorted", "The instances of 'voxels'"),
        ("point-sprites", "threejs", "instances-unsorted", "The points of 'cloud'"),
    ],
)
def test_a_sweep_fails_each_of_the_faults_for_its_own_reason(name, engine, cause, words):
    with Renderer(320, 240, framing=View(engine=engine)) as renderer:
        report = renderer.check(load(FAULTS / f"{name}.gltf"))
    assert not report.passed()
    assert [each.cause for each in report.root_causes] == [cause]
    assert words in report.root_causes[0].message


@pytest.mark.parametrize(
    ("name", "engine"),
    [("nested-tie-inner-first", "threejs"), ("nested-tie-inner-first", "okinawa"), ("nested-tie-outer-first", "godot")],
)
def test_a_tie_that_falls_right_gets_advice(renderer, name, engine):
    report = renderer.check(load(FAULTS / f"{name}.gltf").scene, View((2, 3, 6), engine=engine))
    assert report.wrong_pixels == 0 or engine == "okinawa"
    assert [(each.kind, len(each.paths)) for each in report.advice] == [("sort-tie", 2)]


@pytest.mark.parametrize(("alpha", "cause"), [(0.97, "nearly-solid"), (0.9, "same-root")])
def test_a_nearly_solid_material_is_named_only_where_it_goes_wrong(renderer, alpha, cause):
    scene = scene_of(group("g", pane("near", 1, RED, alpha), pane("far", 0, BLUE)))
    report = renderer.check(scene, CASE_VIEW)
    assert [each.cause for each in report.root_causes] == [cause]
    assert "nearly-solid" not in [each.kind for each in report.advice]
    first = okeditor.fixes_for(scene, report.root_causes[0])[0]
    assert first.changes_look == (cause == "nearly-solid")
    assert renderer.try_fix(scene, first, CASE_VIEW).after == 0
