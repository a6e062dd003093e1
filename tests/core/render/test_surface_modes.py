"""The modes that show one property of a surface, and the ways to look at one texture."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import CASE_VIEW
from support.scenes import alpha_texture, pane, scene_of, square

from okeditor import Image, Material, OkItem, Texture
from okeditor.core.analysis import texture_views
from okeditor.core.cancellation import never_cancelled
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.data.image import mip_sizes


def flat(*rgba):
    return Texture(Image(np.array([[rgba]], np.uint8)))


def shown(renderer, scene, mode, engine="okinawa", at=(120, 140)):
    return renderer.render(scene, replace(CASE_VIEW, engine=engine), mode).image[at][:3].astype(int)


EVERY_MAP = Material(
    (1, 0.5, 1, 0.5),
    metallic=0.5,
    roughness=0.8,
    emissive=(0.5, 0.5, 0),
    transmission=0.5,
    occlusion_strength=0.5,
    absorption=(0, 2, 0),
    texture=flat(255, 255, 0, 102),
    metallic_roughness_texture=flat(0, 51, 204, 255),
    normal_texture=flat(204, 128, 230, 255),
    occlusion_texture=flat(51, 255, 255, 255),
    emissive_texture=flat(255, 0, 255, 255),
    transmission_texture=flat(153, 0, 0, 255),
    thickness_texture=flat(0, 51, 0, 255),
)
EXPECTED = {
    "normals": (0.8, 0.5, 0.9),
    "base-color": to_srgb((1, 0.5, 0)),
    "alpha": 0.2,
    "metallic": 0.4,
    "roughness": 0.16,
    "specular": to_srgb(0.6 * 0.04 + 0.4 * np.array((1, 0.5, 0))),
    "occlusion": 0.6,
    "emission": to_srgb((0.5, 0, 0)),
    "transmission": 0.3,
    "volume": to_srgb((1, np.exp(-0.4), 1)),
}


@pytest.mark.parametrize("mode", EXPECTED)
def test_a_channel_is_the_nearest_surfaces_factor_times_its_map(renderer, mode):
    scene = scene_of(OkItem("near", square(), material=EVERY_MAP), pane("far", z=-1))
    for engine in ("okinawa", "threejs"):
        assert np.abs(shown(renderer, scene, mode, engine) - np.multiply(EXPECTED[mode], 255)).max() <= 1.5


@pytest.mark.parametrize("engine", ["okinawa", "threejs"])
@pytest.mark.parametrize("double_sided", [False, True])
def test_back_faces_are_red_even_if_culled_and_a_mirror_does_not_make_one(renderer, engine, double_sided):
    scene = scene_of(item := pane("a", double_sided=double_sided))
    for scale, is_front in (((1, 1, 1), True), ((-1, 1, 1), True), ((1, 1, -1), False), ((-1, 1, -1), False)):
        item.scaling = scale
        red, _, blue = shown(renderer, scene, "face-orientation", engine)
        assert (blue > 200, red > 200) == (is_front, not is_front)


def test_the_checker_reddens_along_u_greens_along_v_and_is_grey_without_uvs(renderer):
    scene = scene_of(pane("a"))
    assert shown(renderer, scene, "uv-checker", at=(80, 176)).argmax() == 0
    assert shown(renderer, scene, "uv-checker", at=(176, 80)).argmax() == 1
    for uvs in (None, [(0.3, 7.7)] * 4):
        image = renderer.render(scene_of(OkItem("a", square(uvs=uvs))), CASE_VIEW, "uv-checker").image
        assert not np.ptp(image[..., :3], axis=2).any()
        assert image[128, 128, 0] == 128


def test_only_the_alpha_mode_shows_what_is_cut_out(renderer):
    for mode in ("mask", "blend"):
        scene = scene_of(pane("a", alpha=1, alpha_mode=mode, texture=alpha_texture([[5]])), pane("b", -1, (0, 1, 0), 1))
        assert shown(renderer, scene, "base-color").tolist() == [0, 255, 0]
        assert shown(renderer, scene, "alpha").tolist() == [5, 5, 5]


def test_the_depth_legend_counts_the_blended_draws_that_write_depth(renderer):
    def note(*panes):
        return renderer.render(scene_of(pane("wall", -2, alpha=1), *panes), CASE_VIEW, "depth").legend.note

    assert note() == "Along the view axis."
    assert note(pane("a")).endswith("No blended draw writes depth.")
    assert note(pane("a"), pane("b", 1, depth_write=True)).endswith("Depth is written by 1 of 2 blended draws.")


@pytest.mark.parametrize("is_color", [False, True])
def test_a_mip_level_is_the_mean_of_its_blocks(is_color):
    pixels = np.random.default_rng(1).integers(256, size=(8, 16, 4), dtype=np.uint8)
    blocks = (pixels / 255).reshape(2, 4, 4, 4, 4)
    expected = blocks.mean((1, 3))
    if is_color:
        expected[..., :3] = to_srgb(to_linear(blocks).mean((1, 3)))[..., :3]
    assert np.abs(texture_views.mip_level(pixels, 2, is_color) - expected * 255).max() < 0.6
    assert mip_sizes((5, 2)) == [(5, 2), (2, 1), (1, 1)]


@pytest.mark.parametrize(("cutoff", "factor"), [(0, 1), (0.2, 1), (1, 1), (0.3, 0.5), (0.6, 0.5)])
def test_the_cutoff_keeps_what_gltf_keeps(cutoff, factor):
    pixels = np.arange(256, dtype=np.uint8).repeat(4).reshape(1, 256, 4)
    assert texture_views.kept_by(pixels, cutoff, factor)[0].tolist() == [a / 255 * factor >= cutoff for a in range(256)]


@given(st.lists(st.integers(-40, 60), min_size=4, max_size=4))
def test_a_drawn_edge_stays_within_a_pixel_of_the_segment(numbers):
    start, end = np.reshape(numbers, (2, 2)) + 0.5
    drawn = np.argwhere(texture_views.drawn_edges(np.array([[start, end]]), (20, 10), never_cancelled))[:, ::-1] + 0.5
    points = np.linspace(start, end, 2000)
    inside = points[((points > 0) & (points < (20, 10))).all(1)]
    assert all(np.abs(points - each).max(1).min() < 0.6 for each in drawn)
    assert all(np.abs(drawn - each).max(1).min() <= 1 for each in inside[::20])


@pytest.mark.parametrize(("wrap", "us"), [("repeat", [0.25, 0.5]), ("mirror", [0.5, 0.75]), ("clamp", [3.25, 3.5])])
def test_uvs_are_transformed_and_brought_onto_the_image(wrap, us):
    texture = replace(flat(0, 0, 0, 0), wrap=(wrap, "repeat"), transform=(0.25, 0, 3.25, 0, 1, 0))
    primitives = scene_of(pane("a", texture=texture), pane("b")).queue().primitives
    uses = texture_views.uses_of(primitives.materials, texture.image)
    edges = texture_views.uv_edges(primitives, np.arange(2), uses, never_cancelled)
    assert edges.shape == (6, 2, 2)
    assert np.unique(edges[..., 0]).tolist() == us
