"""A fix holds in every scene, variant and clip that it touches."""

import json

import numpy as np
import pytest
from support.animated import Builder, two_panes
from support.files import CASE_VIEW, FAULTS, write_json
from support.scenes import BLUE, differing, group, pane, scene_of

import okeditor
from okeditor import Material, OkItem, Renderer, View, load
from okeditor.core.data import shapes

CORNER = View(eye=(3, 2, 4), target=(0, 0, 0))


@pytest.fixture(scope="module")
def small():
    with Renderer(96, 72) as made:
        yield made


def fixed(renderer, path, tmp_path, view=None):
    """The repair, and the saved file opened again."""
    document = load(path)
    repair = renderer.try_fix(document, None, view)
    repair.apply(document)
    document.save(tmp_path / "fixed.gltf")
    return repair, load(tmp_path / "fixed.gltf")


def exact_frames(renderer, document):
    """Of every scene and variant, at rest and at some times."""
    frames = []
    for index in range(len(document.scenes)):
        document.set_scene(index)
        for variant in (None, *document.variants):
            document.variant = variant
            document.scene.reset()
            for time in (None, 0.1, 0.5, 0.9):
                if time:
                    document.scene.seek(time)
                frames.append(renderer.render(document.scene, CORNER, mode="exact").image)
    document.scene.reset()
    document.variant = None
    return np.vstack(frames)


@pytest.mark.parametrize(
    "name",
    ["animated-alpha", "animated-colour", "two-sided-with-variants", "fault-in-variant", "fault-in-second-scene"],
)
def test_every_state_is_mended_and_looks_as_it_did(small, validator, tmp_path, name):
    path = FAULTS / f"{name}.gltf"
    repair, document = fixed(small, path, tmp_path)
    assert repair.before > repair.after == 0
    assert small.check(document).wrong_pixels == 0
    assert differing(exact_frames(small, document), exact_frames(small, load(path))) < 0.001  # Edges
    assert validator.new_errors(tmp_path / "fixed.gltf", path) == []


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("variant", [None, "clear", "tinted"])
def test_a_variant_keeps_its_two_layers(small, tmp_path, variant, exported):
    document = load(FAULTS / "two-sided-with-variants.gltf")
    small.try_fix(document, None).apply(document)
    document.export(tmp_path / "a.glb", document.scene.roots) if exported else document.save(tmp_path / "a.glb")
    for each in (document, load(tmp_path / "a.glb")):
        each.variant = variant
        assert [f.result for f in small.pixel(each.scene, 40, 30, CORNER).fragments].count("blended") == 2


def test_a_range_that_overlaps_itself_only_in_a_variant_is_sorted(small, tmp_path):
    gltf = json.loads((FAULTS / "two-sided-with-variants.gltf").read_text())
    gltf["materials"][gltf["meshes"][0]["primitives"][0]["material"]]["alphaMode"] = "OPAQUE"
    repair, document = fixed(small, write_json(tmp_path / "a.gltf", gltf), tmp_path)
    assert repair.before > 0 == small.check(document).wrong_pixels


def test_back_faces_are_not_added_to_a_variant_that_has_none(small, tmp_path):
    gltf = json.loads((FAULTS / "two-sided-with-variants.gltf").read_text())
    del gltf["materials"][1]["doubleSided"]
    path = write_json(tmp_path / "a.gltf", gltf)
    assert differing(exact_frames(small, fixed(small, path, tmp_path)[1]), exact_frames(small, load(path))) == 0


@pytest.mark.parametrize("narrowing", ["none", "camera", "time", "clip"])
def test_the_rest_pose_is_not_traded_against_the_animation(small, tmp_path, narrowing):
    builder = two_panes()
    builder.clip("still", (0, "translation", [0, 1], [[0, 0, 1]] * 2, "LINEAR"))
    builder.clip("behind", (0, "translation", [0, 1], [[0, 0, -1]] * 2, "LINEAR"))
    document = builder.load(tmp_path)
    if narrowing == "clip":
        document.scene.playing = "still"
    if narrowing == "time":
        document.scene.seek(0.5)
    assert not small.try_fix(document, None, CASE_VIEW if narrowing == "camera" else None).applied


def test_no_moment_of_the_shared_fault_gets_worse(small, tmp_path):
    _, document = fixed(small, FAULTS / "rest-pose-differs.gltf", tmp_path)
    document.scene.seek(0.5)
    assert small.check(document).wrong_pixels == 0


def test_a_harmful_step_is_left_out_and_the_others_are_kept(small, tmp_path):
    builder = two_panes()
    builder.clip("behind", (0, "translation", [0, 1], [[0, 0, -1]] * 2, "LINEAR"))
    builder.add("nodes", name="front", mesh=0, translation=[5, 0, 1], scale=[0.5] * 3)
    builder.add("nodes", name="back", mesh=1, translation=[5, 0, 0], scale=[0.5] * 3)
    builder.add("nodes", name="other", children=[3, 4])
    repair = small.try_fix(builder.load(tmp_path), None, View(eye=(2, 0, 12), target=(2, 0, 0)))
    assert {path for fix in repair.applied for path in fix.paths} == {"/other/front", "/other/back"}


def test_a_fix_that_is_tried_by_hand_says_which_moment_it_harms(small):
    scene = load(FAULTS / "rest-pose-differs.gltf").scene
    fixes = okeditor.fixes_for(scene, small.check(scene, CASE_VIEW).findings[0])
    repair = small.try_fix(scene, next(each for each in fixes if each.kind == "reorder"), CASE_VIEW)
    assert any("of 'idle' in Okinawa, from 0 to" in line for line in repair.caveats)


def test_a_root_that_scenes_share_is_mended_in_each(small, validator, tmp_path):
    builder = two_panes()
    builder.add("nodes", name="empty")
    path = write_json(
        tmp_path / "a.gltf", builder.done() | {"scenes": [{"nodes": [3]}, {"nodes": [2]}, {"nodes": [3, 2]}]}
    )
    repair, document = fixed(small, path, tmp_path)
    assert [fix.kind for fix in repair.applied] == ["promote"]
    assert [len(scene.roots) for scene in document.scenes] == [1, 3, 4]
    assert small.check(document).wrong_pixels == 0
    assert validator.errors(tmp_path / "fixed.gltf") == []


@pytest.mark.parametrize("animated", [False, True])
def test_a_morphed_fade_is_not_made_opaque(small, tmp_path, animated):
    builder = Builder()
    colors = {"COLOR_0": builder.accessor([[1, 1, 1, 1]] * 4)}
    mesh = builder.pane([1, 0, 0, 1], attributes=colors, targets=[{"COLOR_0": builder.accessor([[0, 0, 0, -1]] * 4)}])
    builder.gltf["materials"][0]["alphaMode"] = "BLEND"
    builder.gltf["nodes"] = [
        {"name": "far", "mesh": builder.pane([0, 0, 1, 0.5])},
        {"name": "near", "mesh": mesh, "translation": [0, 0, 1]},
        {"children": [1, 0]},
    ]
    if animated:
        builder.clip("fade", (1, "weights", [0, 1], [0, 1], "LINEAR"))
    path = write_json(tmp_path / "a.gltf", builder.done())
    assert "needless-blend" not in [each.kind for each in small.check(load(path), CASE_VIEW).advice]
    assert fixed(small, path, tmp_path)[1].store.data.materials[0].alpha_mode == "blend"


def test_a_material_that_a_hook_fades_stays_as_it_is(small):
    class Fading(OkItem):
        def step_self(self, dt):
            self.edit_material(color=(0, 1, 0, max(1 - self.scene.time / 8, 0)))

    ghost = Fading("ghost", shapes.box(), material=Material((0, 1, 0, 1), alpha_mode="blend", double_sided=True))
    repair = small.try_fix(scene_of(ghost), None)
    assert repair.before > 0
    assert not repair.applied


def test_a_fix_is_not_traded_against_what_a_hook_moves(small):
    class Sinking(OkItem):
        def step_self(self, dt):
            self.position = (0, 0, -1)

    assert not small.try_fix(scene_of(group("g", pane("near", 1, cls=Sinking), pane("far", 0, BLUE))), None).applied


def test_opaque_spares_a_variant_that_shares_the_material(small, tmp_path):
    builder = Builder()
    holes = builder.texture([[[255, 0, 0, 255], [255, 0, 0, 60]]])
    solid = builder.textured_pane(holes, attributes={"TEXCOORD_0": builder.accessor([[0.2, 0.5]] * 4)})
    builder.gltf["materials"][0]["alphaMode"] = "BLEND"
    other = builder.textured_pane(holes, (0, 0, 1, 0.5))
    builder.variant("holes", {other: 0})
    builder.gltf["nodes"] = [
        {"name": "solid", "mesh": solid, "translation": [0, 0, 1]},
        {"mesh": other},
        {"children": [0, 1]},
    ]
    document = builder.load(tmp_path)
    [advice] = [each for each in small.check(document, CASE_VIEW).advice if each.kind == "needless-blend"]
    small.try_fix(document, okeditor.fixes_for(document, advice)[0], CASE_VIEW).apply(document)
    document.variant = "holes"
    assert [each.material.alpha_mode for each in document.scene.draw()] == ["opaque", "blend"]


def test_a_fix_is_not_traded_against_a_short_part_of_one_clip(small, tmp_path):
    builder = two_panes()
    for name, z in (("idle", 1), ("attack", -1), ("walk", 1)):
        builder.clip(name, (0, "translation", [0, 1.1, 1.2, 3], [[0, 0, each] for each in (1, z, 1, 1)], "STEP"))
    assert not small.try_fix(builder.load(tmp_path), None).applied
