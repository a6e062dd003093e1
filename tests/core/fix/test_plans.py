"""The search for plans: the shared faults, each remedy, the budget, and stopping."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.animated import Builder, two_panes
from support.files import CASE_VIEW, CASES, FAULTS, write_json
from support.scenes import BLUE, RED, alpha_texture, differing, everything, group, pane, scene_of, square

import okeditor
from okeditor import Document, Fix, Material, Mesh, OkItem, Renderer, StopSearch, View, load
from okeditor.core.data.shapes import sphere
from okeditor.core.diagnose.exact import visible_error
from okeditor.core.edit import mesh_splitting
from okeditor.core.edit.remeshing import joined, submesh
from okeditor.core.engines.registry import default_fix_engines
from okeditor.core.fix.context import FixContext
from okeditor.core.repair.skin_fixes import MergeAsSkin
from okeditor.core.scene.object import row_of

SIDES = [(0.7, 0.5, 0.6), (-0.8, 0.3, 0.4), (0.2, 0.9, -0.5), (-0.4, -0.4, -0.8)]


@pytest.fixture(scope="module")
def small():
    with Renderer(128, 96) as made:
        yield made


def fault(name):
    return next(FAULTS.glob(f"{name}.gl*"))


def fixed(renderer, source, folder, *engines, **options):
    """Returns the repair, and the saved file opened again."""
    document = source if isinstance(source, Document) else load(source)
    repair = renderer.try_fix(document, None, engines=engines, **options)
    for step in repair.applied:
        assert Fix.from_data(json.loads(step.to_json())).as_data() == step.as_data()
    repair.apply(document)
    document.save(folder / "fixed.glb", tidy=True)
    return repair, load(folder / "fixed.glb")


def share_left(renderer, original, document, engine):
    """From sides of its own, and against the original's exact frames."""
    before = after = 0
    for side in SIDES:
        report = renderer.check(
            original.scene, View(engine=engine, size=renderer.size).framing(original.scene.queue().extent(), side)
        )
        before += report.comparison.visible_error
        after += int(visible_error(renderer.render(document.scene, report.view).image, report.exact).sum())
    return after / before


def names(document):
    return sorted(each.name for each in document.store.data.materials[:-1])


@pytest.mark.parametrize(
    ("name", "engine", "most_draws"),
    [
        ("foliage-as-blend", "threejs", 2),
        ("concentric-shells", "threejs", 3),
        ("concentric-shells", "godot", 3),
        ("balls-in-bowl", "threejs", 18),
        ("stacked-planes", "babylon", 2),
        ("smoke-erases-floor", "threejs", 2),
        ("nested-tie-outer-first", "threejs", 2),
        ("shared-mesh-instances", "babylon", 6),
        ("normal-mapped-two-sided", "godot", 1),
    ],
)
def test_a_shared_fault_is_mended_by_the_file_alone(small, validator, tmp_path, name, engine, most_draws):
    repair, document = fixed(small, fault(name), tmp_path, engine)
    assert share_left(small, load(fault(name)), document, engine) < 0.06
    before, after = repair.plan.cost
    assert after.draws == len(document.scene.queue()) <= most_draws
    assert after.triangles <= 3 * before.triangles
    assert after.bytes == pytest.approx((tmp_path / "fixed.glb").stat().st_size, rel=0.5)
    assert not repair.plan.needs_code
    assert validator.new_errors(tmp_path / "fixed.glb", fault(name)) == []
    assert all(any(old in new for new in names(document)) for old in names(load(fault(name))))


def test_an_atlas_is_split_into_solid_faces_and_windows_and_mask_is_not_advised(small, tmp_path):
    original = load(fault("solid-and-glass-in-one-atlas"))
    kinds = [each.kind for each in small.check(original.scene, replace(CASE_VIEW, engine="threejs")).advice]
    assert kinds == ["solid-and-glass"]
    _, document = fixed(small, original.path, tmp_path, "threejs")
    assert {each.material.name: each.material.alpha_mode for each in document.scene.draw()} == {
        "atlas": "blend",
        "atlas solid": "opaque",
    }
    assert share_left(small, original, document, "threejs") < 0.01


def test_a_fence_is_neither_advised_nor_made_to_dissolve(small, tmp_path):
    original, view = load(fault("mask-advice-erases-fence")), View(eye=(0.7, 2.3, 1.5), engine="threejs")
    [finding] = small.check(original.scene, view).findings
    assert "MASK" not in finding.fix
    assert "mask" not in [each.kind for each in okeditor.fixes_for(original, finding)]
    far, document = View(eye=(0, 0, 14), engine="threejs"), fixed(small, original.path, tmp_path, "threejs")[1]
    assert differing(small.render(document.scene, far).image, small.check(original.scene, far).exact) == 0


@pytest.mark.parametrize("name", ["stacked-planes", "liquid-in-bottle"])
def test_with_no_engine_chosen_it_is_mended_in_all(small, tmp_path, name):
    repair, document = fixed(small, fault(name), tmp_path, *default_fix_engines())
    assert {"okinawa", "threejs", "babylon", "godot"} <= repair.plan.errors.keys()
    for engine in ("threejs", "godot"):  # Their ties fall opposite ways.
        assert share_left(small, load(fault(name)), document, engine) < 0.02


def test_glass_that_hides_a_film_is_blended_instead(small, tmp_path):
    original, front = load(fault("blend-behind-transmission")), replace(CASE_VIEW, engine="threejs")
    before = small.check(original.scene, front)
    repair, document = fixed(small, original.path, tmp_path, "threejs")
    assert [each.kind for each in repair.applied] == ["blend-glass"]
    after = visible_error(small.render(document.scene, front).image, before.exact).sum()
    assert after < before.comparison.visible_error / 10


def test_what_helps_one_engine_and_harms_another_is_left_out(small, tmp_path):
    path = fault("blend-behind-transmission")  # Godot draws the glass solid, so blending it would change its look.
    assert not small.try_fix(load(path), None, engines=("threejs", "godot")).applied


@pytest.mark.parametrize(
    ("name", "engine", "setting"),
    [
        ("stacked-planes", "babylon", "alphaIndex"),
        ("concentric-shells", "godot", "sorting_offset"),
        ("coplanar-decal", "threejs", "polygonOffset"),
    ],
)
def test_with_code_the_settings_are_worked_out_and_nothing_is_merged(small, tmp_path, name, engine, setting):
    repair, document = fixed(small, fault(name), tmp_path, engine, with_code=True)
    assert repair.plan.needs_code
    assert setting in document.scene.settings_code(engine)
    assert share_left(small, load(fault(name)), document, engine) < 0.02
    assert not any("merged" in each.name for each in everything(document.scene.roots))


def test_settings_are_only_an_alternative_without_code(small):
    repair = small.try_fix(load(fault("coplanar-decal")), None, engines=["threejs"])
    assert not repair.applied
    assert [(each.needs_code, each.visible_error.after) for each in repair.alternatives] == [(True, 0)]


def test_a_tight_budget_is_kept_and_what_more_would_buy_is_shown(small):
    repair = small.try_fix(load(fault("foliage-as-blend")), None, engines=["threejs"], max_draws=1, max_triangles=80)
    assert repair.plan.cost[1][:2] == (1, 80)
    [more] = [each for each in repair.alternatives if not each.is_within_budget]
    assert more.visible_error.after < repair.visible_error.after <= repair.visible_error.before
    assert repair.techniques


def test_the_look_can_be_kept(small):
    def plans(**options):
        repair = small.try_fix(load(fault("foliage-as-blend")), None, engines=["threejs"], **options)
        return repair.changes_look, {each.title: each.steps for each in (repair.plan, *repair.alternatives)}

    (changed, free), (still_changed, kept) = plans(), plans(keep_look=True)
    assert (changed, still_changed) == (True, False)
    assert [each.kind for each in kept["Best"]] == ["presort"]
    assert len(free) > 1


def test_stopping_keeps_the_best_plan_so_far(small):
    said = []

    def progress(doing):
        said.append(doing)
        if "core" in doing and "best so far: 9" in doing:
            raise StopSearch

    repair = small.try_fix(load(fault("foliage-as-blend")), None, None, progress, engines=["threejs"])
    assert repair.visible_error.after < repair.visible_error.before
    assert "stopped" in repair.caveats[0]
    assert not any("Presort" in each for each in said)


@pytest.mark.parametrize(("shape", "engine"), [("cards", "okinawa"), ("one mesh", "threejs")])
def test_fifty_puffs_of_smoke_are_mended(small, tmp_path, shape, engine):
    random, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:32j, -1:1:32j]
    soft = alpha_texture((255 * (1 - x * x - y * y).clip(0)).astype(int))
    smoke = Material((1, 1, 1, 0.6), name="smoke", unlit=True, double_sided=True, texture=soft)
    base, places = square(0.5), random.uniform(-1, 1, (50, 3)) * (0.6, 1.5, 0.6)
    meshes = [
        Mesh(base.positions + place, base.indices, uvs=base.uvs, colors=[[random.random()] * 3] * len(base.positions))
        for place in places
    ]
    meshes = [joined(meshes, np.array([np.eye(4)] * 50))] if shape == "one mesh" else meshes
    puffs = [OkItem(f"puff {at}", mesh, material=smoke) for at, mesh in enumerate(meshes)]
    Document(scene_of(group("smoke", *puffs))).save(tmp_path / "smoke.glb")
    _, document = fixed(small, tmp_path / "smoke.glb", tmp_path, engine)
    assert share_left(small, load(tmp_path / "smoke.glb"), document, engine) < 0.02


@pytest.mark.parametrize(
    ("engine", "is_painted", "kind"),
    [("threejs", False, "stack-shells"), ("godot", True, "stack-shells"), ("threejs", True, "merge-as-skin")],
)
def test_turning_shells_are_put_in_order_and_go_on_turning(small, validator, tmp_path, engine, is_painted, kind):
    """In three.js, objects that tie go in the order in which their images arrive. Ranges of one object do not."""
    builder, ball = Builder(), sphere()
    for at, (name, size, color) in enumerate([("air", 3, BLUE), ("clouds", 2, RED), ("haze", 1, (0, 1, 0))]):
        mesh = builder.pane([*color, 0.5])
        builder.gltf["materials"][at] |= {"name": name, "doubleSided": name == "air"}
        points = builder.accessor((ball.positions + 0.01 * (1 - at)) * size)
        builder.gltf["meshes"][mesh]["primitives"][0] |= {
            "attributes": {"POSITION": points},
            "indices": builder.accessor(ball.indices, "<u2"),
        }
        builder.add("nodes", name=name, mesh=mesh)
    if is_painted:
        clouds = builder.texture([[[255, 255, 255, 200]]])
        builder.gltf["materials"][1]["pbrMetallicRoughness"]["baseColorTexture"] = clouds
        builder.gltf["meshes"][1]["primitives"][0]["attributes"]["TEXCOORD_0"] = builder.accessor(ball.positions[:, :2])
    builder.add("nodes", name="planet", children=[0, 1, 2])
    builder.clip("turn", (1, "rotation", [0, 1], [[0, 0, 0, 1], [0, 1, 0, 0]], "LINEAR"))
    original = load(path := write_json(tmp_path / "planet.gltf", builder.done()))
    repair, document = fixed(small, path, tmp_path, engine)
    assert [each.kind for each in repair.applied] == [kind]
    for each in (original, document):
        each.scene.seek(0.4)
    assert share_left(small, original, document, engine) < 0.02
    assert validator.new_errors(tmp_path / "fixed.glb", path) == []


def test_the_bounds_of_a_merged_skin_hold_every_clip(tmp_path):
    builder = two_panes()
    for at in range(10):
        builder.clip(f"clip {at}", (0, "translation", [0, 1], [[0, 0, 1], [at * 3, 0, 1]], "LINEAR"))
    document = builder.load(tmp_path)
    context = FixContext(document.store, document.scene.queue())
    MergeAsSkin("Merge", (context.target(0), context.target(1)), tuple(names(document))).apply(document)
    assert [each.mesh.positions[:, 0].max() > 29 for each in document.scene.roots[-1].ranges] == [True, True]


def test_a_cut_carries_over_the_skin_the_morph_and_an_attribute_of_the_app(small, validator, tmp_path):
    builder, random = Builder(), np.random.default_rng(0)
    points = np.array([(-1, -1, 0), (1, -1, 0), (0, 1, 0), (-0.5, -0.5, -1), (0.5, -0.5, -1), (0, 0.5, 1)])
    share = (points[:, 1:2] + 1) / 2
    attributes = {
        "POSITION": builder.accessor(points), "_HEAT": builder.accessor(points[:, 0]),
        "COLOR_0": builder.accessor(np.repeat([[1, 0, 0, 1], [0, 0, 1, 1]], 3, 0)),
        "JOINTS_0": builder.accessor([[0, 1, 0, 0]] * 6, "<u2"),
        "WEIGHTS_0": builder.accessor(np.hstack([share, 1 - share, 0 * share, 0 * share]) * 0.8 + (0.1, 0.1, 0, 0)),
    }  # fmt: skip
    mesh = builder.pane([1, 1, 1, 0.6], targets=[{"POSITION": builder.accessor(random.normal(0, 0.02, (6, 3)))}])
    builder.gltf["meshes"][mesh]["primitives"][0] |= {
        "attributes": attributes,
        "indices": builder.accessor(range(6), "<u2"),
    }
    builder.gltf["materials"][0]["doubleSided"] = True
    builder.gltf["nodes"] = [{"name": "cloth", "mesh": mesh, "skin": 0}, {"children": [2]}, {}]
    builder.add("skins", joints=[1, 2])
    builder.clip(
        "wave", (2, "translation", [0, 1], [[0, 0, 0], [0.3, 0, 0]], "LINEAR"), (0, "weights", [0, 1], [0, 1], "LINEAR")
    )
    original = load(path := write_json(tmp_path / "cloth.gltf", builder.done()))
    repair, document = fixed(small, path, tmp_path, "babylon")
    assert repair.plan.cost[1].triangles <= 6  # Turning and cutting both would be over the budget.
    repair, document = fixed(small, path, tmp_path, "babylon", max_triangles=20)
    assert repair.plan.cost[1].triangles == 8
    for each in (original, document):
        each.scene.seek(0.9)
    assert share_left(small, original, document, "babylon") < 0.25  # Two-sided faces that cross keep one cycle.
    assert validator.new_errors(tmp_path / "fixed.glb", path) == []
    source = document.store.sources.file
    saved = source.entry("meshes", 0)["primitives"][0]["attributes"]
    heat, moved = (source.buffers.floats(saved[name], (1, 3), "") for name in ("_HEAT", "POSITION"))
    assert heat[:, 0] == pytest.approx(moved[:, 0], abs=1e-5)


def test_turned_faces_get_tangents_and_are_lit_as_before(renderer, validator, tmp_path):
    original, document = (load(fault("normal-mapped-two-sided")) for _ in range(2))
    mesh_splitting.back_faces_first(*row_of(document.scene.roots[0]), 0)
    document.save(tmp_path / "turned.gltf", tidy=True)
    assert "TANGENT" in json.loads((tmp_path / "turned.gltf").read_text())["meshes"][0]["primitives"][0]["attributes"]
    for side in SIDES:
        view = View().framing(original.scene.queue().extent(), side)
        before, after = (renderer.check(each.scene, view).exact for each in (original, load(tmp_path / "turned.gltf")))
        assert differing(before, after, 6) < 0.001
    assert validator.errors(tmp_path / "turned.gltf") == []


def test_godot_turns_only_the_normal_of_a_back_face_and_so_does_a_fix_for_it(small, tmp_path):
    path, tangents = fault("normal-mapped-two-sided"), {}
    for engine in ("babylon", "godot"):
        mesh = fixed(small, path, tmp_path, engine)[1].scene.roots[0].ranges[0].mesh
        tangents[engine] = np.abs(mesh.tangents[:, :3].sum(0)).max()  # Reversed ones cancel those of the front.
    assert tangents["babylon"] < 0.01 < 1 < tangents["godot"]
    view = View().framing(load(path).scene.queue().extent(), SIDES[0])
    godot, bevy = (small.check(load(path).scene, replace(view, engine=each)).exact for each in ("godot", "bevy"))
    assert differing(godot, bevy, 8) > 0.005


def test_merging_keeps_mirrored_and_scaled_parts_as_they_looked(small, tmp_path):
    glass = Material((*RED, 0.6), name="glass")
    first, second = OkItem("first", sphere(), material=glass), OkItem("second", sphere(), material=glass)
    first.scaling, second.scaling, second.position = (3, 1, 2), (-1, 3, 2), (0.3, 0, 0)
    Document(scene_of(group("g", first, second))).save(tmp_path / "two.glb")
    repair, document = fixed(small, tmp_path / "two.glb", tmp_path, "threejs")
    assert [each.path for each in document.scene.draw()] == ["/g/glass merged"]
    assert not repair.changes_look


@pytest.mark.parametrize("compress", ["meshopt", "draco"])
def test_presorted_hair_stays_right_when_compressed_and_is_known_when_scrambled(small, tmp_path, compress):
    original, document = (load(fault("hair-cards-skinned")) for _ in range(2))
    hair = next(
        each for each in everything(document.scene.roots) if isinstance(each, OkItem) and each.ranges[0].material.blends
    )
    mesh_splitting.back_faces_first(*row_of(hair), 0)
    document.save(tmp_path / "hair.glb", compress=compress)
    assert share_left(small, original, load(tmp_path / "hair.glb"), "babylon") < 0.05

    def causes():
        view = View(engine="threejs").framing(document.scene.queue().extent(), SIDES[0])
        return {each.cause for each in small.check(document.scene, view).findings}

    assert "scrambled-presort" not in causes()
    store, node = row_of(hair)
    primitive = store.data.primitives_of(node)[0]
    mesh = store.mesh_at_rest(primitive)
    shuffled = submesh(mesh, np.random.default_rng(0).permutation(len(mesh.indices) // 3))
    mesh_splitting.replace_ranges(store, {primitive: [(shuffled, int(store.data.primitives.material[primitive]))]})
    assert causes() == {"scrambled-presort"}


@pytest.mark.parametrize("keep_look", [False, True])
def test_a_fresh_fix_is_neither_taken_for_scrambled_nor_told_to_use_mask(small, tmp_path, keep_look):
    report = small.check(fixed(small, fault("foliage-as-blend"), tmp_path, "okinawa", keep_look=keep_look)[1])
    assert {each.cause for each in report.findings} == {"self-overlap"}
    assert {each.kind for each in report.advice} - {"dark-fringe"} == ({"cutout-as-blend"} if keep_look else set())


def test_an_object_with_an_engine_setting_is_not_merged_away(small, tmp_path):
    document = load(CASES / "intersecting.gltf")
    document.scene.find("/left").set_engine_settings("godot", sorting_offset=1)
    small.try_fix(document, None, engines=["threejs"]).apply(document)
    assert document.scene.find("/left").ranges


@pytest.mark.parametrize(
    "holder",
    [lambda gltf: gltf["meshes"][0], lambda gltf: gltf["meshes"][0]["primitives"][0]],
    ids=["mesh", "primitive"],
)
def test_a_mesh_with_extras_is_not_merged_away(small, tmp_path, holder):
    gltf = json.loads(fault("stacked-planes").read_text())
    holder(gltf)["extras"] = {"licence": "keep me"}
    fixed(small, write_json(tmp_path / "a.gltf", gltf), tmp_path, "threejs")
    assert b"keep me" in (tmp_path / "fixed.glb").read_bytes()


def test_a_clean_scene_gets_no_plan(small):
    repair = small.try_fix(scene_of(pane("near", 1), pane("far", -1, BLUE)), None, engines=["threejs", "godot"])
    assert (repair.applied, repair.alternatives, repair.visible_error) == ((), [], (0, 0))
