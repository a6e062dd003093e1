"""What the engines do beyond their sort: import, pre-passes, blend space and settings."""

from dataclasses import replace
from pathlib import Path

import meshopt
import numpy as np
import pytest
from engines.bounds_scenes import BOUNDS_SCENES
from engines.shots import open_scene
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, alpha_texture, listing, pane, scene_of

from okeditor import ALPHA_BLEND, DepthTest, Image, Material, Mesh, OkItem, Renderer, Texture, fixes_for, load
from okeditor.core.analysis.explain import explain
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.data.engine_settings import NO_SETTINGS
from okeditor.core.data.material import MToon
from okeditor.core.data.shapes import sphere
from okeditor.core.engines.introsort import partitioned
from okeditor.core.engines.registry import engine_named
from okeditor.core.engines.vertex_cache import vertex_cache_order
from okeditor.core.plugins import BUILT_IN_ENGINES
from okeditor.core.scene.object import row_of

FAULTS = Path(__file__).parents[2] / "faults"
OTHERS = BUILT_IN_ENGINES[1:]
X, Y = 140, 110


def under(engine):
    return replace(CASE_VIEW, engine=engine)


def causes(renderer, scene, engine):
    report = renderer.check(scene, under(engine))
    assert not report.not_judged
    return [each.cause for each in report.findings]


def with_settings(engine, **values):
    return {"engine_settings": NO_SETTINGS.updated(engine, values)}


def two_layers(name="layers", alpha=1.0, **options):
    """One mesh whose red square comes before the blue one behind it."""
    corners = np.array([[-2, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]])
    indices = np.array([0, 1, 2, 0, 2, 3])
    mesh = Mesh(
        np.vstack([corners + np.array([0, 0, 1]), corners]), [*indices, *indices + 4], colors=[RED] * 4 + [BLUE] * 4
    )
    options = {"alpha_mode": "blend", "unlit": True, **options}
    return OkItem(name, mesh, material=Material((1, 1, 1, alpha), **options))


# Import


@pytest.mark.parametrize("engine", OTHERS)
def test_okinawa_s_materials_are_plain_gltf_elsewhere(renderer, engine):
    def scene(**options):
        return scene_of(pane("a", 1, **options), pane("b", 0, BLUE, **options), pane("wall", 0.5, GREEN, 1, half=1))

    plain = renderer.render(scene(), under(engine))
    for options in ({"alpha_mode": "additive"}, {"depth_write": True}, {"overlay": True}):
        picture = renderer.render(scene(**options), under(engine))
        assert [(each.path, each.render_pass, each.state) for each in picture.draws] == [
            (each.path, each.render_pass, each.state) for each in plain.draws
        ]
        assert np.array_equal(picture.image, plain.image)


@pytest.mark.parametrize("engine", OTHERS)
@pytest.mark.parametrize("traits", [{"sky": {}}, {"billboard": {}}, {"emitter": {}}, {"fog": {}}, {"draw_within": 1}])
def test_kinds_and_rules_act_under_okinawa_alone(renderer, engine, traits):
    scene = scene_of(pane("thing", 0, half=1), pane("wall", -1, BLUE, 1))
    scene.find("/thing").rotation = (0, 0.9, 0)
    before = [renderer.render(scene, view).image for view in (under(engine), CASE_VIEW)]
    scene.find("/thing").set_traits(**traits)
    assert np.array_equal(renderer.render(scene, under(engine)).image, before[0])
    assert not np.array_equal(renderer.render(scene, CASE_VIEW).image, before[1])


@pytest.mark.parametrize("engine", ["ironseed", "unity", "filament"])
def test_a_file_that_relies_on_additive_blending_fails_elsewhere(renderer, engine):
    scene = load(FAULTS / "okinawa-only-extras.gltf").scene
    assert (causes(renderer, scene, "okinawa"), causes(renderer, scene, engine)) == ([], ["same-root"])


@pytest.mark.parametrize(
    ("engine", "red"), [("threejs", 128), ("babylon", 128), ("playcanvas", 128), ("godot", 188), ("filament", 188)]
)
def test_the_blend_space(renderer, engine, red):
    image = renderer.render(scene_of(pane("half")), replace(under(engine), background=(0, 0, 0))).image
    assert abs(int(image[Y, X, 0]) - red) <= 1


# Godot


def test_godot_s_pre_pass_mends_a_solid_that_is_blended(renderer):
    scene = load(FAULTS / "solid-inside-out.gltf").scene
    assert (causes(renderer, scene, "babylon"), causes(renderer, scene, "godot")) == (["self-overlap"], [])


@pytest.mark.parametrize(("texel", "expected"), [(255, []), (253, []), (250, ["self-overlap"])])
def test_godot_s_pre_pass_takes_only_what_is_nearly_solid(renderer, texel, expected):
    item = two_layers(texture=alpha_texture([[texel]]))
    assert causes(renderer, scene_of(item), "godot") == expected
    results = [
        each.result
        for each in renderer.pixel(
            scene_of(two_layers(texture=alpha_texture([[texel]]))), X, Y, under("godot")
        ).fragments
    ]
    assert results == (
        ["cut-out"] * 2 + ["blended"] * 2 if expected else ["depth-only", "failed-depth", "blended", "failed-depth"]
    )


@pytest.mark.parametrize("name", ["leaf-alpha", "leaf_Alpha_2", "a$alphabet"])
@pytest.mark.parametrize("mode", ["opaque", "mask", "blend"])
def test_a_hint_in_a_material_s_name_makes_godot_blend_plainly(renderer, name, mode):
    item = OkItem(
        "item", pane("x").ranges[0].mesh, material=Material((1, 0, 0, 0.25), name=name, alpha_mode=mode, unlit=True)
    )
    picture = renderer.render(scene_of(item), replace(under("godot"), background=(0, 0, 0)))
    assert [(each.render_pass, each.state.blend) for each in picture.draws] == [("blended", ALPHA_BLEND)]
    assert abs(int(picture.image[Y, X, 0]) - 137) <= 1


def shuffled_ball(seed):
    ball = sphere()
    triangles = np.random.default_rng(seed).permutation(ball.indices.reshape(-1, 3))
    return Mesh(ball.positions * 4, triangles, colors=ball.positions + 0.5)


def test_the_vertex_cache_order_is_meshoptimizer_s():
    mesh = shuffled_ball(0)
    clockwise = np.ascontiguousarray(mesh.indices.reshape(-1, 3)[:, [0, 2, 1]])
    expected, renumbered, _ = meshopt.reorder_mesh(clockwise.ravel(), triangles=True, optsize=False)
    assert np.array_equal(renumbered[clockwise[vertex_cache_order(mesh)]].ravel(), expected)


def test_switching_engines_reorders_the_triangles_and_puts_them_back(renderer):
    material = Material((1, 1, 1, 0.7), double_sided=True, unlit=True)
    meshes = [shuffled_ball(seed) for seed in (1, 2)]
    scene = scene_of(OkItem("first", meshes[0], material=material))

    def reference(engine):
        """Has the triangles in that order to begin with, under an engine that leaves them alone."""
        items = []
        for at, mesh in enumerate(meshes[: len(scene.roots)]):
            triangles = mesh.indices.reshape(-1, 3)[vertex_cache_order(mesh) if engine == "godot" else slice(None)]
            items.append(OkItem(str(at), Mesh(mesh.positions, triangles, colors=mesh.colors), material=material))
            items[-1].position = (at * 4.5, 0, 0)
        with Renderer(*renderer.size) as fresh:
            frame = scene_of(*items).draw(replace(under("ironseed"), size=renderer.size))
            space = engine_named(engine).passes[-1].blend_space
            return fresh.render(
                replace(frame, passes=tuple(replace(each, blend_space=space) for each in frame.passes))
            ).image

    for engine in ("godot", "ironseed", "godot"):
        assert np.array_equal(renderer.render(scene, under(engine)).image, reference(engine))
    scene.add_object(second := OkItem("second", meshes[1], material=material))
    second.position = (4.5, 0, 0)
    for engine in ("godot", "ironseed"):
        assert np.array_equal(renderer.render(scene, under(engine)).image, reference(engine))


# Settings


@pytest.mark.parametrize(
    ("engine", "name", "early"),
    [
        ("threejs", "renderOrder", -1),
        ("babylon", "alphaIndex", 5),
        ("godot", "sorting_offset", -3),
        ("playcanvas", "drawBucket", 128),
        ("filament", "priority", 3),
    ],
)
def test_an_explicit_order_overrides_the_sort_under_its_own_engine_only(renderer, engine, name, early):
    scene = scene_of(pane("near", 1), pane("far", 0, BLUE))
    assert causes(renderer, scene, engine) == []
    scene.find("/near").set_engine_settings(engine, **{name: early})
    assert (causes(renderer, scene, engine), causes(renderer, scene, "ironseed")) == (["priority"], [])
    assert name in renderer.check(scene, under(engine)).findings[0].message
    scene.find("/near").set_engine_settings(engine, **{name: None})
    assert causes(renderer, scene, engine) == []


def test_an_explicit_order_can_mend_a_sort(renderer):
    def scene(**options):
        return scene_of(pane("wide", 1, half=9, x=8.5, **options), pane("far", 0, BLUE))

    assert causes(renderer, scene(), "godot") == ["sort-origin"]
    assert causes(renderer, scene(**with_settings("godot", render_priority=1)), "godot") == []


def test_mtoon_s_queue_orders_under_threejs(renderer):
    scene = scene_of(pane("lens", 1, mtoon=MToon(-2)), pane("brow", 0, BLUE, mtoon=MToon(0)))
    [finding] = renderer.check(scene, under("threejs")).findings
    assert (finding.cause, "MToon" in finding.message, causes(renderer, scene, "babylon")) == ("priority", True, [])


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("threejs", with_settings("threejs", depthWrite=True)),
        ("threejs", {"mtoon": MToon(z_write=True)}),
        ("babylon", with_settings("babylon", forceDepthWrite=True)),
        ("babylon", with_settings("babylon", needDepthPrePass=True)),
        ("godot", with_settings("godot", depth_draw_mode="DEPTH_DRAW_ALWAYS", transparency="TRANSPARENCY_ALPHA")),
        ("playcanvas", with_settings("playcanvas", depthWrite=True)),
        ("filament", with_settings("filament", depthWrite=True)),
    ],
)
def test_writing_depth_mends_a_solid_and_loses_a_layer_of_a_film(renderer, engine, options):
    assert causes(renderer, scene_of(two_layers(**options)), engine) == []
    assert causes(renderer, scene_of(two_layers(alpha=0.5, **options)), engine) == ["depth-write"]


@pytest.mark.parametrize("far", [None, 1e9])  # The second gets a logarithmic depth.
@pytest.mark.parametrize(
    ("engine", "values"),
    [
        ("threejs", {"polygonOffset": True, "polygonOffsetFactor": 1, "polygonOffsetUnits": 4}),
        ("babylon", {"zOffset": 1, "zOffsetUnits": 4}),
        ("playcanvas", {"slopeDepthBias": 1, "depthBias": 4}),
        ("filament", {"polygonOffset": 4}),
    ],
)
def test_a_polygon_offset_settles_coplanar_surfaces(renderer, engine, values, far):
    for sign, seen in ((-1, RED), (1, BLUE)):
        signed = {name: value if value is True else value * sign for name, value in values.items()}
        scene = scene_of(pane("floor", 0, BLUE, 1, half=3), pane("decal", 0, RED, 1, **with_settings(engine, **signed)))
        report = renderer.check(scene, replace(under(engine), eye=(3, 4, 8), near=far and 1e-3, far=far))
        assert (report.frame[115:125, 155:165, :3] == np.multiply(seen, 255)).all()
        assert report.advice == []


def test_godot_draws_an_opaque_material_without_a_depth_test_among_the_blended():
    scene = scene_of(pane("label", -1, alpha=1, **with_settings("godot", no_depth_test=True)), pane("film", -2))
    draws = scene.draw(under("godot"))
    assert listing(draws) == [("blended", "/film", 0), ("blended", "/label", 0)]
    assert draws[1].state.depth_test == DepthTest.ALWAYS


# Explanations


def test_an_explanation_is_about_the_object_s_own_pass():
    scene = scene_of(pane("wall", 2, alpha=1), pane("near", 1), pane("far", 0))
    frame = scene.draw(under("threejs"))
    wall, far = (" ".join(explain(frame, row_of(scene.find(path))[1]).details) for path in ("/wall", "/far"))
    assert "by material" in wall and "blended" not in wall
    assert "the 2nd nearest of 2 ranges in that pass" in far


# Linear light


def test_faint_layers_add_up_in_linear_light_and_leave_other_pixels_alone(renderer):
    ramp = np.full((1, 256, 4), 255, np.uint8)
    ramp[0, :, :3] = np.arange(256)[:, None]
    wall = pane("wall", -3, (1, 1, 1), 1, half=8, texture=Texture(Image(ramp, "ramp")))
    view = replace(under("godot"), background=(255, 255, 255))
    veils = [pane(f"veil {at}", at / 100, (0, 0, 0), 0.002, half=0.5) for at in range(100)]
    bare = renderer.render(
        scene_of(pane("wall", -3, (1, 1, 1), 1, half=8, texture=Texture(Image(ramp, "ramp")))), view
    ).image
    veiled = renderer.render(scene_of(wall, *veils), view).image
    assert np.array_equal(veiled[:80], bare[:80])
    assert abs(veiled[128, 128, 0] - to_srgb(to_linear(bare[128, 128, :1] / 255) * 0.998**100)[0] * 255) <= 1


# Ties and instances


def kinds_of_advice(renderer, scene, engine):
    return [each.kind for each in renderer.check(scene, under(engine)).advice]


@pytest.mark.parametrize("engine", ["godot", "filament"])
def test_an_unstable_tie_gets_advice_until_a_setting_parts_it(renderer, engine):
    scene = scene_of(pane("a", 1e-9, half=1), pane("b", 0, BLUE), pane("apart", -3))
    scene.find("/a").rotation = (0, 1, 0)
    [advice] = renderer.check(scene, under(engine)).advice
    assert (advice.kind, advice.paths) == ("sort-tie", ["/a", "/b"])
    assert [bool(renderer.check(scene, under(each)).caveats) for each in (engine, "babylon")] == [True, False]
    scene.find("/a").set_engine_settings(engine, **{"sorting_offset" if engine == "godot" else "priority": 5})
    assert kinds_of_advice(renderer, scene, engine) == []


@pytest.mark.parametrize(("engine", "faulty"), [("godot", "inner"), ("babylon", "outer")])
def test_the_fix_for_a_tie_knows_which_way_ties_fall(renderer, engine, faulty):
    inner, outer = (
        OkItem(name, sphere(), material=Material(color))
        for name, color in {"inner": (*RED, 0.5), "outer": (*BLUE, 0.5)}.items()
    )
    outer.scaling = (3, 3, 3)
    scene = scene_of(*([inner, outer] if faulty == "inner" else [outer, inner]))
    [finding] = renderer.check(scene, under(engine)).findings
    assert finding.cause == "sort-tie"
    assert renderer.try_fix(scene, fixes_for(scene, finding)[0], under(engine)).remaining.wrong_pixels == 0


@pytest.mark.parametrize("seed", range(20))
def test_partitioning_leaves_short_stretches_in_order(seed):
    keys = np.random.default_rng(seed).integers(0, 2 + seed * 3, 10 + seed * 15)
    order = partitioned(keys.tolist())
    assert sorted(order) == list(range(len(keys)))
    assert all(keys[order[:at]].max() <= keys[order[at + 15 :]].min() for at in range(1, len(keys) - 15))


@pytest.mark.parametrize("engine", OTHERS)
def test_gpu_instances_become_one_copy_where_the_loader_ignores_them(renderer, engine):
    scene, ignores = load(FAULTS / "gpu-instances.gltf").scene, engine in ("godot", "filament", "bevy")
    frame, [whole] = scene.draw(under(engine)), scene.roots[0].ranges
    assert (len(frame.queue.mesh(frame.rows[0]).indices) < len(whole.mesh.indices)) == ignores
    assert ("instancing-ignored" in kinds_of_advice(renderer, scene, engine)) == ignores


def test_the_manual_lists_every_setting():
    page = (FAULTS.parents[1] / "docs" / "engine-settings.md").read_text()
    for engine in map(engine_named, BUILT_IN_ENGINES):
        cells = (
            ", ".join(f"`{each.name}`" for each in engine.settings if each.owner == owner)
            for owner in ("object", "material")
        )
        assert not engine.settings or f"| {engine.title} | {' | '.join(cells)} |" in page


def test_glows_add_up_past_white_in_linear_light(renderer):
    """Real Godot blends in floats, so a dark pane over a bright sum leaves it bright."""
    glows = [pane(f"glow {at}", at / 10, (1, 1, 1), 0.9) for at in range(3)]
    scene = scene_of(*glows, pane("smoke", 1, (0, 0, 0), 0.5))
    for each in glows:
        each.set_material_settings("godot", blend_mode="BLEND_MODE_ADD")
    report = renderer.check(scene, under("godot"))
    assert report.passed(0)
    assert tuple(report.frame[128, 128, :3]) == renderer.pixel(scene, 128, 128, under("godot")).fragments[-1].after
    assert report.frame[128, 128, 0] == 255


@pytest.mark.parametrize(("engine", "follows"), [("threejs", False), ("babylon", False), ("godot", True)])
def test_a_skinned_mesh_s_sort_point_follows_its_joints_only_in_some_engines(engine, follows):
    scene = open_scene(BOUNDS_SCENES["skinned-0"]().glb())
    before = scene.draw(under(engine)).sorting.points.copy()

    def lift(dt):
        hip.move(0, 5, 0)

    hip = scene.find("/armature/hip0")
    hip.step_self = lift
    scene.step(0.1)
    moved = np.abs(scene.draw(under(engine)).sorting.points - before).max()
    assert moved == pytest.approx(5 * follows, abs=1e-4)
