"""Punctual lights, against the formulas of KHR_lights_punctual."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.looks import FRONT, matte, middle, square_file
from support.scenes import differing, group, pane, scene_of, square

from okeditor import Document, Light, Material, OkItem, OkObject, SceneError, load
from okeditor.core.data.color import to_linear
from okeditor.core.edit.adding import add
from okeditor.core.render.lights import BRIGHTEST, MAX_LIGHTS
from okeditor.core.scene.object import handle

TOP = replace(FRONT, ortho_height=2)
ACROSS = (np.arange(256) + 0.5) / 128 - 1


def lamp(*arguments, at=(0, 0, 1), cls=OkObject, **options):
    made = cls("lamp")
    made.light, made.position = Light(*arguments, **options), at
    return made


def wall(color=(0.5, 0.5, 0.5), **members):
    return OkItem("wall", square(1), material=Material(color, **members))


def received(renderer, light):
    """What a red light gives along the wall's middle row, with the most as 1. Green shows the studio's part."""
    scene = scene_of(wall(specular=(0, 0, 0), roughness=1))
    studio = to_linear(renderer.render(scene, TOP).image[128, :, :2] / 255)
    scene.add_object(light)
    red, green = to_linear(renderer.render(scene, TOP).image[128, :, :2] / 255).T
    rolled = (red - green * studio[:, 0] / studio[:, 1]) / 0.5
    whole = rolled / (1 - rolled / BRIGHTEST)
    return whole / whole.max()


@pytest.mark.parametrize(
    "options",
    [
        {"type": "point"},
        {"type": "point", "range": 0.9},
        {"type": "spot", "cone": 50},
        {"type": "spot", "cone": 45, "inner_cone": 30, "range": 2},
    ],
)
def test_light_falls_off_as_the_specification_says(renderer, options):
    light = lamp(color=(1, 0, 0), at=(0, 0, 0.6), **options)
    light.scaling = (5, 2, 3)
    distance = np.hypot(ACROSS, 0.6)
    cosine = 0.6 / distance
    expected = cosine / distance**2 * np.clip(1 - (distance / options.get("range", np.inf)) ** 4, 0, 1)
    if "cone" in options:
        outer, inner = np.cos(np.radians([options["cone"], options.get("inner_cone", 0)]))
        expected *= np.clip((cosine - outer) / (inner - outer), 0, 1) ** 2
    assert received(renderer, light) == pytest.approx(expected / expected.max(), abs=0.05)


@pytest.mark.parametrize("kind", ["directional", "spot"])
def test_a_light_shines_down_the_minus_z_of_its_node(renderer, kind):
    light = lamp(kind, (1, 0, 0), 3)
    scene, reds = scene_of(wall(), holder := group("holder", light)), []
    for yaw in (0, 1.1, math.pi):
        holder.rotation = (0, yaw, 0)
        red, green, _ = middle(renderer.render(scene, FRONT).image)
        reds.append(red - green)
    assert reds[0] > reds[1] + 10 > 25
    assert abs(reds[2]) <= 2


@pytest.mark.parametrize("kind", ["point", "spot", "directional"])
def test_no_intensity_blacks_out_or_burns_out_and_more_is_never_darker(renderer, kind):
    scene = scene_of(wall((0.6, 0.4, 0.2), roughness=1), light := lamp(kind, at=(0, 0, 0.3)))
    studio, centres = middle(renderer.preview(scene.roots[0], FRONT).image), []
    for intensity in (0, 1e-6, 0.3, 3, 683, 54351, 1e25):
        light.light = replace(light.light, intensity=intensity)
        pixels = renderer.render(scene, TOP).image[..., :3].astype(int)
        assert pixels[..., 0].min() > 80
        assert pixels.max() < 245
        assert (pixels[..., 0] > pixels[..., 2] + 25).all()
        centres.append(pixels[128, 128, 0])
    assert centres == sorted(centres)
    assert centres[0] == centres[1] == studio[0] < centres[-1] - 20


def test_a_lamp_that_touches_a_wall_or_is_scaled_to_nothing_does_no_harm(renderer):
    light = lamp(intensity=1e6, at=(0, 0, 0))
    light.scaling = (0, 0, 0)
    pixels = renderer.render(scene_of(wall(), light), TOP).image[..., :3]
    assert 70 < pixels.min() <= pixels.max() < 245


def test_a_light_that_is_left_out_of_the_frame_is_off(renderer):
    class Switch(OkObject):
        on = True

        def should_draw(self):
            return self.on

    switch = group("switch", lamp(color=(0, 1, 0), intensity=5), cls=Switch)
    plain, scene = renderer.render(scene_of(wall()), FRONT).image, scene_of(wall(), switch)
    assert differing(renderer.render(scene, FRONT).image, plain) > 0.5
    switch.on = False
    assert np.array_equal(renderer.render(scene, FRONT).image, plain)


def test_a_light_of_another_scene_or_an_invisible_node_is_off(renderer, tmp_path):
    def picture(roots, **more):
        nodes = [{"mesh": 0}, {"extensions": {"KHR_lights_punctual": {"light": 0}, **more}}]
        lights = {"KHR_lights_punctual": {"lights": [{"type": "directional", "color": [1, 0, 0]}]}}
        path = square_file(tmp_path, matte(), nodes=nodes, extensions=lights, scenes=[{"nodes": roots}, {"nodes": [1]}])
        return renderer.render(load(path).scene, FRONT).image

    assert np.array_equal(picture([0]), picture([0, 1], KHR_node_visibility={"visible": False}))
    assert differing(picture([0]), picture([0, 1])) > 0.5


def test_thumbnails_and_unlit_materials_ignore_lights(renderer):
    plain = renderer.preview(group("room", wall())).image
    assert np.array_equal(renderer.preview(group("room", wall(), lamp(color=(1, 0, 0), intensity=9))).image, plain)
    scene = scene_of(pane("sign", alpha=1, color=(0, 0.214, 0)), wall(), lamp(intensity=900))
    assert middle(renderer.render(scene, FRONT).image) == pytest.approx([0, 127.5, 0], abs=1)


@pytest.mark.parametrize("count", [3, MAX_LIGHTS + 9])
def test_of_many_lights_those_near_what_is_looked_at_shine(renderer, count):
    row = [lamp(color=(1, 0, 0), at=(3 * at, 0, 0.5), range=1) for at in range(count)]
    scene = scene_of(OkItem("floor", square(200)), *row)
    for x in (0, 3 * (count - 1)):
        red, green, _ = middle(renderer.render(scene, replace(FRONT, eye=(x, 0, 3), target=(x, 0, 0))).image)
        assert red > green + 50


def test_the_exact_frame_and_fixes_see_the_same_light(renderer):
    near, far = (pane(str(z), z, color, unlit=False) for z, color in ((1, (1, 0, 0)), (0, (0, 0, 1))))
    scene = scene_of(group("house", near, far), lamp(intensity=2000, at=(1, 1, 3)))
    before = renderer.check(scene, CASE_VIEW)
    renderer.try_fix(scene, None, CASE_VIEW).apply(scene)
    assert before.wrong_pixels > 5000
    assert differing(renderer.render(scene, CASE_VIEW).image, before.exact) == 0


def test_range_and_cones_are_read_and_saved(validator, tmp_path):
    spot = lamp("spot", (1, 0.5, 0), 7, cone=40, inner_cone=25, range=12)
    Document(scene_of(spot, lamp("spot", inner_cone=60), lamp("directional", range=3))).save(tmp_path / "a.glb")
    assert not validator.errors(tmp_path / "a.glb")
    first, hard, sun = (each.light for each in load(tmp_path / "a.glb").scene.roots)
    assert (first.cone, first.inner_cone, first.range) == pytest.approx((40, 25, 12))
    assert hard.inner_cone == pytest.approx(45, abs=0.01)
    assert hard.range is sun.range is None


@pytest.mark.parametrize("options", [{"range": 0}, {"range": math.nan}, {"inner_cone": -1}, {"intensity": 1e40}])
def test_a_light_refuses_numbers_that_mean_nothing(options):
    with pytest.raises(SceneError):
        Light(**options)


@pytest.mark.parametrize("size", [1e-3, 100])
@pytest.mark.parametrize("kind", ["point", "spot", "directional"])
def test_an_added_light_is_plain_to_see_at_any_scale(renderer, kind, size):
    scene, view = scene_of(item := wall()), replace(FRONT, eye=(0, 0, 2.2 * size))
    item.scaling = (size,) * 3
    light = handle(scene.store, add(scene.store, f"{kind} light", scene.key, np.zeros(3), size))
    light.light = replace(light.light, color=(1, 0, 0))
    red, green, _ = middle(renderer.render(scene, view).image)
    assert red > green + 30
