"""Each member of a glTF material, against what the specification says or against another way to say the same."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.looks import BEHIND, FRONT, QUARTERS, UNLIT, UVS, matte, middle, painted, quarters, square_file
from support.scenes import differing, group, pane, scene_of, square

from okeditor import Document, Image, LoadError, Material, OkItem, SceneError, Texture, View, load
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.data.shapes import SHAPES
from okeditor.core.edit.mesh_splitting import back_faces_first

(RED, GREEN), (BLUE, YELLOW) = QUARTERS
GLOSSY = "KHR_materials_pbrSpecularGlossiness"


@pytest.fixture
def draw(renderer, tmp_path):
    def picture(*arguments, view=FRONT, **options):
        document = load(square_file(tmp_path, *arguments, **options))
        assert not document.notices
        return renderer.render(document.scene, view).image

    return picture


def test_every_byte_of_an_unlit_texture_comes_back(draw):
    ramp = np.repeat(np.arange(256)[None, :, None], 3, 2)
    image = draw(painted(), [ramp], view=replace(FRONT, ortho_height=2))
    assert np.array_equal(image[128, :, :3], ramp[0])


def test_factor_texture_and_vertex_colour_multiply_in_linear_space(draw):
    material = painted()
    material["pbrMetallicRoughness"]["baseColorFactor"] = [0.5, 1, 1, 0]
    image = draw(material, [[[(200, 200, 200, 0)]]], {"COLOR_0": (1, 0.25, 1)})
    assert middle(image) == pytest.approx(to_srgb(to_linear(200 / 255) * [0.5, 0.25, 1]) * 255, abs=0.7)


@pytest.mark.parametrize(("cutoff", "seen"), [(0.49, True), (0.5, True), (0.51, False), (0, True)])
def test_a_mask_keeps_what_reaches_its_cutoff_and_draws_it_solid(draw, cutoff, seen):
    image = draw(matte((1, 1, 1, 0.5), alphaMode="MASK", alphaCutoff=cutoff, extensions=UNLIT))
    assert (middle(image) == 255 * seen).all()


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ({}, QUARTERS),
        ({"offset": [0.5, 0]}, [[GREEN, RED], [YELLOW, BLUE]]),
        ({"scale": [1, 0.5]}, [[RED, GREEN], [RED, GREEN]]),
        # The UVs turn anticlockwise, so the picture turns clockwise.
        ({"rotation": math.pi / 2}, [[BLUE, RED], [YELLOW, GREEN]]),
        ({"rotation": math.pi / 2, "scale": [0.5, 1], "offset": [0, 0.5]}, [[RED, RED], [GREEN, GREEN]]),
        ({"texCoord": 1}, [[YELLOW, BLUE], [GREEN, RED]]),
    ],
)
def test_texture_transform(draw, transform, expected):
    material = painted({"extensions": {"KHR_texture_transform": transform}})
    assert quarters(draw(material, [QUARTERS], {"TEXCOORD_1": 1 - UVS})) == expected


@pytest.mark.parametrize(("wrap", "row"), [(10497, [RED, GREEN]), (33071, [GREEN, GREEN]), (33648, [GREEN, RED])])
def test_wrapping_is_set_for_each_axis(draw, wrap, row):
    image = draw(painted(), [QUARTERS], {"TEXCOORD_0": UVS + np.array([1, -1])}, {"wrapS": wrap, "wrapT": 33071})
    assert quarters(image) == [row, row]


@pytest.mark.parametrize("magnify", [9728, 9729])
@pytest.mark.parametrize("minify", [9728, 9729, 9984, 9985, 9986, 9987])
def test_min_and_mag_filters_act_apart(draw, magnify, minify):
    sampler = {"magFilter": magnify, "minFilter": minify}
    stripes = np.zeros((1, 16, 3))
    stripes[:, :8] = 255

    def greys(repeats):
        return np.unique(draw(painted(), [stripes], {"TEXCOORD_0": UVS * repeats}, sampler)[128, 10:-10, 0])

    assert (len(greys(1)) > 2) == (magnify == 9729)
    assert (len(greys(21)) > 2) == (minify in (9729, 9985, 9987))
    assert (np.ptp(greys(701)) < 5) == (minify >= 9984)


def bumped(x, y, **info):
    texel = np.round((np.array([x, y, math.sqrt(1 - x * x - y * y)]) + 1) * 127.5)
    return matte((0.5, 0.5, 0.5, 1), normalTexture={"index": 0, **info}, doubleSided=True), [[[texel]]]


def unit(*vector):
    return np.divide(vector, np.linalg.norm(vector))


@pytest.mark.parametrize("view", [FRONT, BEHIND], ids=["front", "behind"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)], ids=["plain", "mirrored"])
@pytest.mark.parametrize(
    ("attributes", "normal"),
    [
        ({}, (0.48, 0.36, 0.8)),
        ({"NORMAL": None}, (0.48, 0.36, 0.8)),
        ({"TEXCOORD_0": UVS * (-1, 1)}, (-0.48, 0.36, 0.8)),
        ({"TEXCOORD_0": UVS * (9, 0.01)}, (0.48, 0.36, 0.8)),
        ({"TEXCOORD_0": UVS[:, ::-1]}, (-0.36, -0.48, 0.8)),
        ({"TANGENT": (0, 1, 0, 1)}, (-0.36, 0.48, 0.8)),
        ({"TANGENT": (0, 1, 0, -1)}, (0.36, 0.48, 0.8)),
        ({"TANGENT": (0, 1, 0)}, (-0.36, 0.48, 0.8)),
        ({"TANGENT": (0, 1, 0, 1), "NORMAL": None}, (0.48, 0.36, 0.8)),
        ({"TANGENT": (math.nan,) * 4}, (0.48, 0.36, 0.8)),
        ({"TANGENT": (0, 0, 0, 1)}, (0.48, 0.36, 0.8)),
    ],
    ids=[
        "upright",
        "flat",
        "mirrored UVs",
        "stretched UVs",
        "swapped UVs",
        "tangents",
        "left-handed",
        "no hand",
        "no normals",
        "NaN",
        "zero",
    ],
)
def test_a_normal_map_lights_like_the_normal_that_it_stands_for(draw, attributes, normal, scale, view):
    options = {"node": {"scale": scale}, "view": view}
    plain = draw(matte((0.5, 0.5, 0.5, 1), doubleSided=True), attributes={"NORMAL": normal}, **options)
    assert differing(draw(*bumped(0.48, 0.36), attributes, **options), plain) == 0
    assert differing(draw(*bumped(0, 0), attributes, **options), plain) > 0.5


@pytest.mark.parametrize("uvs", [(0.3, 0.7), UVS * (1, 0) + 0.3, UVS[:, [0, 0]] * (3, 0.7) + 5])
def test_uvs_without_area_leave_the_normal_alone(draw, uvs):
    view = replace(FRONT, eye=(1, 1, 2))
    flat = draw(*bumped(0, 0), view=view)
    assert differing(draw(*bumped(0.48, 0.36), {"TEXCOORD_0": uvs}, view=view), flat) == 0


def test_faces_that_a_fix_turns_over_keep_their_bumps_and_are_saved_so(renderer, validator, tmp_path):
    document = load(square_file(tmp_path, *bumped(0.48, 0.36), {"TANGENT": (0, 1, 0, 1)}))
    before = renderer.render(document.scene, BEHIND).image
    with document.edit("Split"):
        back_faces_first(document.store, 0, 0)
    document.save(tmp_path / "cut.glb")
    mesh, material = (own := document.scene.roots[0].ranges[0]).mesh, own.material
    Document(scene_of(OkItem("copy", mesh, material=material))).save(tmp_path / "copy.glb")
    for scene in (document.scene, load(tmp_path / "cut.glb").scene, load(tmp_path / "copy.glb").scene):
        assert differing(renderer.render(scene, BEHIND).image, before) == 0
    assert not validator.errors(tmp_path / "copy.glb")


def test_each_map_reads_its_own_uv_set_and_a_fifth_gets_a_notice(draw, renderer, tmp_path):
    sets = {f"TEXCOORD_{at}": uv for at, uv in enumerate([(0.2, 0.2), (0.7, 0.2), (0.2, 0.7), (0.7, 0.7), (0.7, 0.7)])}
    for at, color in enumerate([RED, GREEN, BLUE, YELLOW]):
        assert tuple(middle(draw(painted({"texCoord": at}), [QUARTERS], sets))) == color
    lines = painted(
        {"texCoord": 2}, extensions={}, emissiveFactor=[1, 1, 1], emissiveTexture={"index": 0, "texCoord": 1}
    )
    assert draw(lines, [QUARTERS], sets | {"NORMAL": None}, mode=1).max((0, 1)).tolist() == [0, 255, 255, 255]
    document = load(square_file(tmp_path, painted({"texCoord": 4}), [QUARTERS], sets))
    assert "TEXCOORD_4" in document.notices[0]
    assert tuple(middle(renderer.render(document.scene, FRONT).image)) == RED


def test_advice_reads_alpha_through_the_uv_set_that_is_drawn(renderer, tmp_path):
    sets = {"TEXCOORD_0": (0.2, 0), "TEXCOORD_1": (0.2, 0), "TEXCOORD_2": (0.7, 0)}
    path = square_file(tmp_path, painted({"texCoord": 2}, alphaMode="BLEND"), [[[(9, 9, 9, 0), (9, 9, 9, 255)]]], sets)
    assert [each.kind for each in renderer.check(load(path).scene, FRONT).advice] == ["needless-blend"]


def test_normal_scale_weakens_the_tilt(draw):
    plain = draw(matte((0.5, 0.5, 0.5, 1)), attributes={"NORMAL": unit(0.3, 0, 0.8)})
    assert differing(draw(*bumped(0.6, 0, scale=0.5)), plain) == 0


def test_metal_is_blue_and_roughness_green_and_both_are_linear(draw):
    color = {"baseColorFactor": [0.9, 0.5, 0.2, 1]}
    mapped = draw({"pbrMetallicRoughness": color | {"metallicRoughnessTexture": {"index": 0}}}, [[[(9, 102, 204)]]])
    plain = draw({"pbrMetallicRoughness": color | {"roughnessFactor": 0.4, "metallicFactor": 0.8}})
    assert differing(mapped, plain) == 0
    assert differing(mapped, draw({"pbrMetallicRoughness": color})) > 0.5


def test_occlusion_is_red_has_a_strength_and_spares_direct_light(draw):
    def light(red, strength):
        material = matte((0.5, 0.5, 0.5, 1), occlusionTexture={"index": 0, "strength": strength})
        return to_linear(middle(draw(material, [[[(red, 77, 77)]]]))[0] / 255)

    assert light(0, 0) == light(255, 1) > 1.3 * light(0, 1) > 0.2
    assert light(0, 0.5) == pytest.approx((light(0, 1) + light(255, 1)) / 2, abs=0.005)


def test_emission_is_factor_times_strength_times_an_srgb_texture_with_its_own_uvs(draw):
    strength = {"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    glow = {"emissiveFactor": [0.25, 0.1, 0], "emissiveTexture": {"index": 0, "texCoord": 1}, "extensions": strength}
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1], "baseColorTexture": {"index": 0}}} | glow
    image = draw(material, [[[(0, 0, 0), (188, 188, 188)]]], {"TEXCOORD_1": (0.75, 0)})
    assert image[128, 64, :3] == pytest.approx(to_srgb([0.503, 0.201, 0]) * 255, abs=1)


def test_unlit_ignores_emission_and_normals(draw):
    material = matte((0.214, 0, 0, 1), emissiveFactor=[0, 1, 0], extensions=UNLIT)
    assert middle(draw(material, attributes={"NORMAL": (0, 0.6, 0.8)})) == pytest.approx([127.5, 0, 0], abs=1)


@pytest.mark.parametrize("mode", [0, 1, 3])
def test_points_and_lines_without_normals_are_base_colour_plus_emission(draw, mode):
    image = draw(matte((1, 0, 0, 1), emissiveFactor=[0, 1, 0]), attributes={"NORMAL": None}, mode=mode)
    assert {tuple(each) for each in np.unique(image[..., :3].reshape(-1, 3), axis=0)} == {(0, 0, 0), (255, 255, 0)}


def test_mirroring_does_not_turn_the_normals_of_points(draw):
    plain, mirrored = (draw(matte(), mode=0, node={"scale": [x, 1, 1]}) for x in (1, -1))
    assert plain[..., :3].max() > 150
    assert differing(plain, mirrored) == 0


def test_specular_glossiness_matches_the_metal_or_plastic_that_it_describes(draw):
    def glossy(*images, **members):
        return draw({"extensions": {GLOSSY: members}}, images)

    gold = to_linear(np.array([255, 204, 102]) / 255).tolist()
    metal = draw({"pbrMetallicRoughness": {"baseColorFactor": [*gold, 1], "roughnessFactor": 0.4}})
    assert differing(glossy(specularFactor=gold, glossinessFactor=0.6), metal) == 0
    assert differing(glossy([[(255, 204, 102, 153)]], specularGlossinessTexture={"index": 0}), metal) == 0
    plastic = glossy([[RED]], diffuseTexture={"index": 0}, specularFactor=[0.04] * 3, glossinessFactor=0)
    assert differing(plastic, draw(matte((0.96, 0, 0, 1)))) == 0


def test_a_material_looks_the_same_whatever_shares_its_shader(renderer):
    kinds = [
        {},
        {"unlit": True, "emissive": (1, 0, 0)},
        {"specular": (0.9, 0.2, 0.1)},
        {"emissive": (0, 0.3, 0), "metallic": 1},
        {"transmission": 1, "absorption": (0, 1, 2)},
        {"transmission": 0.5},
    ]
    items = [
        OkItem(str(at), square(0.4), material=Material((0.6, 0.5, 0.4, 0.9), **kind)) for at, kind in enumerate(kinds)
    ]
    scene, alone = scene_of(), []
    for at, item in enumerate(items):
        item.position = (at - 2.5, 0, 0)
        scene.add_object(item)
        alone.append(renderer.preview(item, CASE_VIEW).image)
    assert differing(renderer.render(scene, CASE_VIEW).image, np.max(alone, 0), 1) == 0


def glass(color=(1, 1, 1), **members):
    return Material(color, **{"transmission": 1, "roughness": 0} | members)


def through(renderer, material, wall, scale=1):
    item = OkItem("glass", square(), material=material)
    item.scaling = (scale,) * 3
    return middle(renderer.render(scene_of(item, pane("wall", -1, wall, 1)), CASE_VIEW).image)


def test_glass_is_clear_when_smooth_milky_when_rough_and_solid_when_metal(renderer):
    def contrast(material):
        return (through(renderer, material, (1, 1, 1)) - through(renderer, material, (0, 0, 0)))[0]

    assert 250 > contrast(glass()) > 200 > contrast(glass(roughness=1)) > 80
    assert contrast(glass(transmission=0.5)) == pytest.approx(contrast(glass()) / 2, abs=2)
    assert contrast(glass(metallic=1)) == 0
    no_red = Texture(Image(np.array([[[0, 255, 255, 255]]], np.uint8)))
    assert contrast(glass(transmission_texture=no_red)) == 0


def test_tinted_glass_filters_a_wall_nearly_as_multiplying_would(renderer):
    tint, wall = np.array([0.1, 0.5, 0.9]), 0.45
    assert through(renderer, glass(tint), (wall,) * 3) == pytest.approx(to_srgb(tint * wall) * 255, abs=16)


def test_a_volume_absorbs_by_its_thickness_and_the_scale(renderer, tmp_path):
    volume = {"thicknessFactor": 3, "attenuationDistance": 1.5, "attenuationColor": [0.5, 0.9, 1]}
    extensions = {"KHR_materials_transmission": {"transmissionFactor": 1}, "KHR_materials_volume": volume}

    def seen(scale, *images):
        material = load(square_file(tmp_path, matte(extensions=extensions), images)).scene.roots[0].ranges[0].material
        return through(renderer, replace(material, roughness=0), (1, 1, 1), scale)

    assert seen(1) == pytest.approx(through(renderer, glass((0.25, 0.81, 1)), (1, 1, 1)), abs=1)
    half = through(renderer, glass((0.5, 0.9, 1)), (1, 1, 1))
    assert seen(0.5) == pytest.approx(half, abs=1)
    volume["thicknessTexture"] = {"index": 0}
    assert seen(1, [[(0, 128, 0)]]) == pytest.approx(half, abs=1)


def test_clear_glass_has_a_bright_highlight_and_a_rim(renderer):
    scene = scene_of(OkItem("ball", SHAPES["sphere"](), material=glass(roughness=0.15)))
    image = renderer.render(scene, View(eye=(0, 0, 1.5), background=(0, 0, 0))).image[..., 1].astype(int)
    top = image[:, 128].nonzero()[0][0]
    assert image.max() > 240
    assert image[128, 128] < 60
    assert image[top + 1, 128] > image[128, 128] + 30


def test_glass_in_the_wrong_order_is_a_finding(renderer):
    near, far = (OkItem(name, square(), material=glass(color)) for name, color in (("a", (1, 0, 0)), ("b", (0, 0, 1))))
    near.position = (0, 0, 1)
    scene = scene_of(group("house", near, far))
    [finding] = renderer.check(scene, CASE_VIEW).findings
    assert finding.cause == "same-root"
    assert finding.pixels > 10_000
    near.position = (0, 0, -1)
    assert renderer.check(scene, CASE_VIEW).wrong_pixels == 0


def test_an_orthographic_camera_shows_sizes_whatever_the_distance(renderer, tmp_path):
    camera = {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 2, "znear": 0, "zfar": 60}}
    for distance, covered in ((1, 128**2), (50, 128**2), (61, 0), (-1, 0)):
        nodes = [{"mesh": 0}, {"camera": 0, "translation": [0, 0, distance], "scale": [3, 3, 3]}]
        scene = load(square_file(tmp_path, matte(), nodes=nodes, cameras=[camera], scenes=[{"nodes": [0, 1]}])).scene
        lit = (image := renderer.render(scene, scene.cameras[0].view(FRONT)).image[..., 0])[image > 0]
        assert len(lit) == covered
        assert len(np.unique(lit)) <= 1


def test_wild_numbers_draw_without_harm_or_name_their_material(draw, tmp_path):
    wild = {
        "pbrMetallicRoughness": {"baseColorFactor": [1e25, -5, 0, 1], "roughnessFactor": -3, "metallicFactor": -1e9},
        "normalTexture": {"index": 0, "scale": 1e25, "extensions": {"KHR_texture_transform": {"scale": [0, 0]}}},
        "occlusionTexture": {"index": 0, "strength": 1e25},
    }
    assert middle(draw(wild, [QUARTERS]))[0] > 240
    with pytest.raises(LoadError, match=r"materials\[0\]: emissive must be 3 finite"):
        load(square_file(tmp_path, {"emissiveFactor": [1e300, 0, 0]}))


@pytest.mark.parametrize(
    "make",
    [
        lambda image: Texture(image, min_filter="cubic"),
        lambda image: Texture(image, mag_filter="linear_mipmap_linear"),
        lambda image: Texture(image, uv_set=9),
        lambda image: Texture(image, wrap=("clamp",)),
        lambda image: Texture(image, transform=(1, 0, 0, 0, 1, math.nan)),
        lambda image: Material(normal_scale=math.inf),
        lambda image: Material(specular=(1, 1, 1), metallic=1),
        lambda image: Material(specular_glossiness_texture=Texture(image)),
    ],
)
def test_what_a_driver_could_not_take_is_refused(make):
    with pytest.raises(SceneError):
        make(Image(np.zeros((1, 1, 4), np.uint8)))


@pytest.mark.parametrize(
    "members",
    [
        {"specular": (0.75, 0.5, 0.25), "specular_glossiness_texture": True, "texture": True},
        {"transmission": 1, "absorption": (0.5, 2, 0), "thickness_texture": True, "transmission_texture": True},
    ],
)
def test_materials_made_in_python_are_saved_as_they_look(renderer, validator, tmp_path, members):
    pixels = np.random.default_rng(1).integers(60, 256, size=(4, 4, 4), dtype=np.uint8)
    texture = Texture(Image(pixels), mag_filter="nearest", min_filter="linear_mipmap_nearest")
    material = Material(**{name: texture if value is True else value for name, value in members.items()})
    scene = scene_of(OkItem("a", square(1), material=material))
    Document(scene).save(tmp_path / "a.glb")
    again = load(tmp_path / "a.glb").scene
    assert not validator.errors(tmp_path / "a.glb")
    assert differing(renderer.render(scene, FRONT).image, renderer.render(again, FRONT).image, 1) == 0
    filters = {(each.mag_filter, each.min_filter) for each in again.roots[0].ranges[0].material.maps if each}
    assert filters == {("nearest", "linear_mipmap_nearest")}
