import numpy as np
import pytest
from support.files import CASE_VIEW, CASES, EXPECTED, model, models
from support.scenes import BLUE, GREEN, RED, alpha_texture, differing, group, pane, scene_of, square

from okeditor import Material, Mesh, OkItem, OkObject, Renderer, RenderError, View, load
from okeditor.core.data.shapes import box, lathe
from okeditor.core.render.capture import pixels_written
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.picking import pick


def centre(renderer, scene, view=CASE_VIEW):
    return tuple(renderer.render(scene, view).image[120, 140, :3])


@pytest.mark.parametrize("case", EXPECTED)
def test_cases_have_their_probe_colour(renderer, case):
    image = renderer.render(load(CASES / case).scene, CASE_VIEW).image
    assert image.shape == (256, 256, 4)
    assert (image[..., 3] == 255).all()
    assert np.abs(image[120, 140, :3].astype(int) - EXPECTED[case]["probe"]).max() <= 2


def mixed_scene(rng, count):
    angles = np.linspace(-1.5, 1.5, 70)
    large = lathe(np.stack([np.cos(angles), np.sin(angles)] * 2, 1) / 2)
    holes = alpha_texture(rng.integers(256, size=(4, 4)))
    materials = [
        Material(
            tuple(rng.random(4)),
            alpha_mode=mode,
            unlit=rng.random() < 0.3,
            double_sided=rng.random() < 0.5,
            texture=texture,
        )
        for mode in ("opaque", "blend", "mask", "additive")
        for texture in (None, None, holes)
    ]
    items = []
    for number in range(count):
        mesh = large if rng.random() < 20 / count else (box(), square(0.5))[number % 2]
        items.append(OkItem(f"i{number}", mesh, material=materials[rng.integers(len(materials))]))
        items[-1].position, items[-1].rotation = rng.uniform(-4, 4, 3), rng.normal(size=3)
        items[-1].scaling = (rng.choice([1, -1]), 1, 1)
    return scene_of(*items)


@pytest.mark.parametrize("count", [80, 2500])
def test_batches_equal_one_call_for_each_draw(gl, count):
    scene = mixed_scene(np.random.default_rng(count), count)
    if count > 1000:  # Long runs of scattered rows, which are streamed.
        for index, item in enumerate(scene.roots):
            item.scaling = (1, 1, 1)
            item.set_material(Material((index % 7 / 7, index % 5 / 5, 0.5, 0.5)))
    draws = scene.draw(CASE_VIEW)

    def paint(backend, apart):
        target, before = backend.targets.get("test", CASE_VIEW.size), backend.calls
        target.clear()
        list(backend.draw_stepwise(draws, DrawOverrides(), apart))
        return target.read_color(), backend.calls - before

    (together, calls), (apart, each) = gl(lambda p: paint(p, False)), gl(lambda p: paint(p, True))
    assert np.array_equal(together, apart)
    assert together[..., :3].any()
    assert each == len(draws)
    assert calls < (each if count < 1000 else 60)


def test_a_mirrored_one_sided_face_keeps_its_front(renderer):
    item = pane("a", alpha=1)
    scene = scene_of(item)
    item.scaling = (-1, 1, 1)
    assert centre(renderer, scene) == (255, 0, 0)
    item.scaling = (1, 1, -1)
    assert centre(renderer, scene) == (0, 0, 0)
    assert (renderer.preview(item).image[128, 128, :3] == (255, 0, 0)).all()


def test_a_mirrored_body_is_lit_like_the_plain_one(renderer):
    item = OkItem("box", box())
    scene, view = scene_of(item), View(eye=(2, 2, 3))
    plain = renderer.render(scene, view).image
    item.scaling = (-1, 1, 1)
    assert differing(plain, renderer.render(scene, view).image) < 0.001


def test_colours_are_encoded_before_they_blend(renderer):
    scene = scene_of(pane("grey", color=(0.214, 0.214, 0.214), alpha=0.5))
    assert np.abs(np.array(centre(renderer, scene), int) - 64).max() <= 1


def test_nothing_in_front_is_clipped_and_far_decals_do_not_fight(renderer):
    speck = pane("speck", 9.999, GREEN, 1, half=1e-4, x=-3e-4)
    scene = scene_of(
        speck, group("far", pane("wall", -5000, BLUE, 1, half=3000), pane("decal", -4999, RED, 1, half=900))
    )
    image = renderer.render(scene, CASE_VIEW).image
    assert tuple(image[128, 45, :3]) == (0, 255, 0)
    assert (image[100:150, 100:150, :3] == (255, 0, 0)).all()


def test_edits_and_custom_draws_reach_the_gpu(renderer):
    class Flag(OkObject):
        color = RED

        def draw_self(self, queue):
            queue.submit(square(), Material(self.color, unlit=True))

    flag = Flag("flag")
    scene = scene_of(flag)
    assert centre(renderer, scene) == (255, 0, 0)
    flag.color = GREEN
    assert centre(renderer, scene) == (0, 255, 0)
    scene.add_object(pane("cover", 1, BLUE, 1))
    assert centre(renderer, scene) == (0, 0, 255)
    scene.find("/cover").move(0, 0, -2)
    assert centre(renderer, scene) == (0, 255, 0)


def test_vertex_colours_lines_and_points_draw(renderer):
    line = OkItem(
        "line", Mesh([[-3, 0.28, 0], [3, 0.28, 0]], topology=2, colors=[GREEN] * 2), material=Material((1, 1, 1))
    )
    assert centre(renderer, scene_of(pane("other", x=-3, half=0.2, alpha=1), line)) == (0, 255, 0)


def test_a_pick_looks_through_cut_outs_and_past_what_was_picked(gl):
    leaf = pane("leaf", 2, alpha=1, alpha_mode="mask", texture=alpha_texture([[255, 0]]))
    scene = scene_of(leaf, pane("glass", 1), pane("wall", 0, alpha=1))
    draws, picked = scene.draw(CASE_VIEW), []
    while hit := gl(lambda backend: pick(backend, draws, 100, 128, np.array(picked))):
        picked.append(hit.node)
    assert [draws.queue.paths.of(node) for node in picked] == ["/leaf", "/glass", "/wall"]
    hit = gl(lambda backend: pick(backend, draws, 150, 128, np.array([])))
    assert hit.node == picked[1]
    assert hit.depth == pytest.approx(9)


def test_pixels_written_counts_what_passes_the_depth_test(gl):
    draws = load(CASES / "behind-wall.gltf").scene.draw(CASE_VIEW)
    wall, *hidden = gl(lambda backend: pixels_written(backend, draws, 0, 3))
    assert wall > 10_000
    assert hidden == [0, 0]
    draws = load(CASES / "one-root.gltf").scene.draw(CASE_VIEW)
    assert gl(lambda backend: pixels_written(backend, draws, 1, 2)) == [10_000]


def test_samples_soften_edges_and_a_closed_renderer_says_so():
    item = pane("a", alpha=1)
    item.rotation = (0, 0, 0.3)
    with Renderer(64, 64, samples=4) as smooth:
        if smooth._run(lambda backend: backend.targets.get("probe", (1, 1), 4).samples) < 4:
            pytest.skip("this driver has no multisampling")
        assert len(np.unique(smooth.render(scene_of(item), CASE_VIEW).image[..., 0])) > 2
    with pytest.raises(RenderError, match="closed"):
        smooth.preview(item)


@pytest.mark.parametrize("path", models(".glb", ".gltf", ".obj"))
def test_every_public_model_fills_its_picture(renderer, path):
    image = renderer.render(load(path).scene).image
    assert (image != image[0, 0]).any(2).mean() > 0.01


@pytest.mark.parametrize("twin", ["CesiumMilkTruck-Draco", "CesiumMilkTruck-meshopt"])
def test_compressed_twins_look_alike(renderer, twin):
    view = View(eye=(5, 4, 6), target=(0, 1, 0))
    plain, packed = (renderer.render(load(model(name)).scene, view).image for name in ("CesiumMilkTruck", twin))
    assert differing(plain, packed, 25) < 0.01
