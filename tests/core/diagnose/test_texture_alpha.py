"""Advice on cut-outs that dissolve, on dark fringes and on ignored alpha, with its pictures and its fixes."""

from dataclasses import replace

import numpy as np
import pytest
from support import command
from support.files import FAULTS
from support.scenes import differing, scene_of, square

import okeditor
from okeditor import Document, EditError, Fix, Image, Material, Mesh, OkItem, Texture, View
from okeditor.core.analysis.report import advice_on
from okeditor.core.edit.bleeding import with_bled_color
from okeditor.core.engines.building import list_unsorted

KINDS = ("mipmap-coverage", "dark-fringe", "alpha-ignored")
NEAREST = {"mag_filter": "nearest", "min_filter": "nearest"}


def fence(side=256, period=8, wire=1):
    return (np.indices((side, side)) % period < wire).any(0) * 255


def radius(side):
    return np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) / (side / 2)


def disc(side=64):
    return np.clip((0.8 - radius(side)) * side / 2, 0, 1) * 255


def glow():
    return np.clip(1.2 - radius(64) * 1.3, 0, 1) * 255


def in_corner(alpha):
    """An atlas that is solid but for its top left quarter."""
    return np.pad(alpha, (0, len(alpha)), constant_values=255)


def texture(alpha, color=(255, 220, 60), under=None, **sampler):
    pixels = np.empty((*np.shape(alpha), 4), np.uint8)
    pixels[..., :3], pixels[..., 3] = color, alpha
    if under is not None:
        pixels[pixels[..., 3] == 0, :3] = under
    return Texture(Image(pixels), **sampler)


def card(mode, texture=None, low=0.0, high=1.0, color=(1, 1, 1, 1), name="card", **options):
    mesh = square(1, [(low, high), (high, high), (high, low), (low, low)])
    return OkItem(name, mesh, material=Material(color, alpha_mode=mode, texture=texture, unlit=True, **options))


def advice_for(scene):
    return [each for each in advice_on(list_unsorted(scene.queue()))[0] if each.kind in KINDS]


def outlined():
    """A black outline that was painted, on a texture that is black beyond it too."""
    return texture(disc(), np.where(radius(64) < 0.72, 255, 0)[..., None])


def points(texture):
    mesh = Mesh(np.eye(3), uvs=np.eye(3)[:, :2], topology=1)
    return OkItem("points", mesh, material=Material(alpha_mode="mask", texture=texture))


FAULTY = {
    "fence": ("mipmap-coverage", lambda: card("mask", texture(fence()))),
    "fence of an odd size": ("mipmap-coverage", lambda: card("mask", texture(fence(301, 11)))),
    "small fence, tiled": ("mipmap-coverage", lambda: card("mask", texture(fence(16, 16, 2)), -20, 20)),
    "fence in an atlas": ("mipmap-coverage", lambda: card("mask", texture(in_corner(fence(512, 8, 2))))),
    "nearest mipmaps": ("mipmap-coverage", lambda: card("mask", texture(fence(), min_filter="nearest_mipmap_nearest"))),
    "high cut-off": ("mipmap-coverage", lambda: card("mask", texture(fence(wire=4)), alpha_cutoff=0.9)),
    "faded factor": ("mipmap-coverage", lambda: card("mask", texture(fence(wire=4)), color=(1, 1, 1, 0.6))),
    "sticker": ("dark-fringe", lambda: card("blend", texture(disc(), under=0))),
    "large sticker": ("dark-fringe", lambda: card("blend", texture(disc(1024), under=0))),
    "masked sticker": ("dark-fringe", lambda: card("mask", texture((disc(128) > 127) * 255, (230, 30, 30), under=0))),
    "no mipmaps": (
        "dark-fringe",
        lambda: card("blend", texture((disc(32) > 127) * 255, under=20, min_filter="linear")),
    ),
    "factor": ("alpha-ignored", lambda: card("opaque", color=(1, 0, 0, 0.4))),
    "factor and texture": ("alpha-ignored", lambda: card("opaque", texture(glow()), color=(1, 0, 0, 0.4))),
    "leaf": ("alpha-ignored", lambda: card("opaque", texture(disc()))),
    "window in an atlas": ("alpha-ignored", lambda: card("opaque", texture(in_corner(np.full((8, 8), 90))))),
}
SOUND = {
    "fence without mipmaps": lambda: card("mask", texture(fence(), min_filter="linear")),
    "blended fence": lambda: card("blend", texture(fence())),
    "thick fence": lambda: card("mask", texture(fence(wire=4))),
    "fence that is never minified": lambda: card("mask", texture(fence(16))),
    "fence that is not sampled": lambda: card("mask", texture(in_corner(fence())), 0.5, 1),
    "leaf": lambda: card("mask", texture(disc(512))),
    "unfiltered sticker": lambda: card("blend", texture(disc(), under=0, **NEAREST)),
    "dark sticker": lambda: card("blend", texture(disc(), (30, 40, 30), under=0)),
    "sticker with a dark tint": lambda: card("blend", texture(disc(), under=0), color=(0.02, 0.02, 0.02, 1)),
    "painted outline": lambda: card("blend", outlined()),
    "sticker whose edge is not sampled": lambda: card("blend", texture(disc(), under=0), 0.3, 0.7),
    "glow over black": lambda: card("blend", texture(glow(), under=0)),
    "additive sticker": lambda: card("additive", texture(disc(), under=0)),
    "points": lambda: points(texture(fence(), under=0)),
    "holes that are not sampled": lambda: card("opaque", texture(disc()), 0.3, 0.7),
    "padding round an island": lambda: card("opaque", texture(np.pad(np.full((254, 254), 255), 1))),
    "smoothness in alpha": lambda: card("opaque", texture(60 + glow() / 2)),
    "unused alpha channel": lambda: card("opaque", texture(np.zeros((8, 8)))),
    "unused alpha factor": lambda: card("opaque", color=(1, 1, 1, 0)),
    "nearly solid": lambda: card("opaque", color=(1, 1, 1, 0.98)),
    "glass": lambda: card("opaque", color=(1, 1, 1, 0.3), transmission=1),
}


@pytest.mark.parametrize("case", FAULTY)
def test_a_fault_gets_advice_with_pictures_that_differ_and_each_fix_ends_it(case):
    kind, make = FAULTY[case]
    document = Document(scene_of(make()))
    [advice] = advice_for(document.scene)
    assert advice.kind == kind
    drawn, meant = (image for _, image in advice.pictures[-2:])
    assert (drawn.shape, drawn.dtype) == ((256, 256, 4), np.uint8)
    assert differing(drawn, meant, by=10) > 0.01
    fixes = okeditor.fixes_for(document, advice)
    assert fixes
    for fix in fixes:
        fix.apply(document)
        assert fix.changes_look
        assert not advice_for(document.scene)
        document.undo()
    assert [each.message for each in advice_for(document.scene)] == [advice.message]


@pytest.mark.parametrize("case", SOUND)
def test_what_is_sound_gets_none(case):
    assert not advice_for(scene_of(SOUND[case]()))


def test_advice_and_its_fix_reach_only_the_meshes_of_an_atlas_that_have_the_fault():
    atlas = texture(in_corner(fence()))
    scene = scene_of(card("mask", atlas, 0, 0.5, name="fence"), card("mask", atlas, 0.5, 1, name="wall"))
    [advice] = advice_for(scene)
    assert advice.paths == ["/fence"]
    next(fix for fix in okeditor.fixes_for(scene, advice) if fix.kind == "blend").apply(scene)
    assert [each.alpha_mode for each in scene.queue().used_materials()] == ["mask", "blend"]


def test_a_thin_fringe_is_found_among_many_meshes_and_one_image_mends_them_all():
    sticker = texture(disc(512), under=0)
    scene = scene_of(*(card("blend", sticker, name=f"card {at}") for at in range(100)))
    [fix] = okeditor.fixes_for(scene, *advice_for(scene))
    fix.apply(scene)
    [material] = scene.queue().used_materials()
    assert material.texture.image.pixels[..., 0].min() == 255


def test_opaque_is_deliberate_only_if_the_same_texels_are_blended_elsewhere():
    atlas = texture(np.tile(disc(), (2, 2)))
    assert not advice_for(scene_of(card("opaque", atlas, 0, 0.5), card("blend", atlas, 0, 0.5)))
    assert advice_for(scene_of(card("opaque", atlas, 0, 0.5), card("blend", atlas, 0.5, 1)))


@pytest.mark.parametrize(("alpha", "kinds"), [(disc(), ["mask", "blend"]), (glow(), ["blend"]), (fence(), ["blend"])])
def test_mask_is_offered_for_ignored_alpha_only_if_it_is_a_cutout_that_lasts(alpha, kinds):
    scene = scene_of(card("opaque", texture(alpha)))
    assert [fix.kind for fix in okeditor.fixes_for(scene, *advice_for(scene))] == kinds


def test_mask_is_not_advised_for_a_fence_that_it_would_erase():
    scene = okeditor.load(FAULTS / "mask-advice-erases-fence.gltf").scene
    assert "cutout-as-blend" not in [each.kind for each in advice_on(list_unsorted(scene.queue()))[0]]


def test_other_advice_has_no_pictures():
    [advice], _ = advice_on(list_unsorted(scene_of(card("blend")).queue()))
    assert advice.pictures == []


def fixed_files(name, tmp_path, validator):
    """Yields each fix's kind, with the scene that is read back after it."""
    document = okeditor.load(FAULTS / name)
    for fix in [fix for advice in advice_for(document.scene) for fix in okeditor.fixes_for(document, advice)]:
        document = okeditor.load(FAULTS / name)
        fix.apply(document)
        document.save(path := tmp_path / "fixed.glb")
        assert not validator.new_errors(path, FAULTS / name)
        yield fix.kind, okeditor.load(path).scene


def from_front(distance):
    return View(eye=(0, 0, distance), target=(0, 0, 0), fov=50, size=(256, 256), engine="threejs")


def test_the_fence_is_gone_from_afar_and_each_saved_fix_brings_it_back(renderer, tmp_path, validator):
    def coverage(scene, distance):
        green = renderer.render(scene, from_front(distance)).image[..., 1].astype(int)
        empty = renderer.render(scene_of(), from_front(distance)).image[..., 1]
        return ((green - empty) / (220 - empty)).sum() / (256 / np.tan(np.radians(25)) / distance) ** 2

    name = "cutout-vanishes-in-mipmaps.gltf"
    near, far = (coverage(okeditor.load(FAULTS / name).scene, distance) for distance in (3, 25))
    assert far == 0 < near
    after = {kind: coverage(scene, 25) for kind, scene in fixed_files(name, tmp_path, validator)}
    assert after == pytest.approx(dict.fromkeys(["cutoff", "blend", "no-mipmaps"], near), rel=0.4)


def test_the_fringe_is_as_dark_as_the_advice_says_and_is_gone_from_the_saved_file(renderer, tmp_path, validator):
    def darkening(scene):
        """The sticker has the colour of its wall."""
        return int(np.ptp(renderer.render(scene, from_front(2.5)).image[..., 0]))

    name = "black-under-clear-texels.gltf"
    scene = okeditor.load(FAULTS / name).scene
    [advice] = advice_for(scene)
    assert darkening(scene) == pytest.approx(int(advice.message.split("by up to ")[1].split()[0]), abs=3)
    [(_, fixed)] = fixed_files(name, tmp_path, validator)
    assert darkening(fixed) <= 1


def test_both_an_ignored_factor_and_an_ignored_texture_show_after_their_fixes(renderer, tmp_path, validator):
    name = "alpha-ignored-by-opaque.gltf"
    scene = okeditor.load(FAULTS / name).scene
    assert [each.paths for each in advice_for(scene)] == [["/organ"], ["/fin"]]
    before = renderer.render(scene, from_front(7)).image
    after = [renderer.render(fixed, from_front(7)).image for _, fixed in fixed_files(name, tmp_path, validator)]
    assert [differing(before, each) > 0.03 for each in after] == [True, True]


def test_the_command_prints_the_advice_of_a_file_that_passes():
    result = command.okeditor("check", FAULTS / "black-under-clear-texels.gltf", "--size", "32x32")
    assert result.returncode == 0
    assert "[advice, dark-fringe] The material 'sticker'" in result.stdout


def test_a_texture_fix_is_refused_by_an_export_without_the_texture():
    scene = scene_of(card("blend", texture(disc(), under=0)))
    [fix] = okeditor.fixes_for(scene, *advice_for(scene))
    other = scene_of(card("blend"))
    with pytest.raises(EditError, match="no base colour texture"):
        Fix.from_json(fix.to_json(), other).apply(other)


@pytest.mark.parametrize("wrap", ["repeat", "clamp"])
@pytest.mark.parametrize("shape", [(1, 9), (23, 37)])
def test_bleeding_keeps_what_is_seen_and_gives_a_clear_texel_the_mean_of_its_neighbours(shape, wrap):
    rng = np.random.default_rng(3)
    pixels = rng.integers(100, 256, (*shape, 4), np.uint8)
    pixels[rng.random(shape) < 0.8] = 0
    original = Texture(Image(pixels), wrap=(wrap, wrap))
    bled = with_bled_color(original)
    assert replace(bled, image=original.image) == original
    assert np.array_equal(bled.image.pixels[..., 3], pixels[..., 3])
    assert bled.image.pixels[..., :3].min() >= 100
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "wrap" if wrap == "repeat" else "edge")
    for y, x in np.ndindex(shape):
        around = [pixels[y, x]] if pixels[y, x, 3] else padded[y : y + 3, x : x + 3].reshape(-1, 4)
        if seen := [each[:3] for each in around if each[3]]:
            assert bled.image.pixels[y, x, :3] == pytest.approx(np.mean(seen, axis=0), abs=0.51)
