"""Many large textures: decoded on demand, and fitted to the GPU with the verdict unchanged."""

import tracemalloc

import numpy as np
import PIL.Image
import pytest
from support.animated import Builder, png
from support.files import CASE_VIEW
from support.scenes import BLUE, alpha_texture, group, pane, scene_of

from okeditor import Image, Material, Texture
from okeditor.core.formats import load_context
from okeditor.core.render import texture_budget
from okeditor.core.render.texture_budget import fit_textures


@pytest.fixture(scope="module")
def seventy(tmp_path_factory):
    folder, builder = tmp_path_factory.mktemp("seventy"), Builder()
    PIL.Image.new("1", (4096, 4096), 1).save(folder / "a.png")
    for _ in range(70):
        builder.add("nodes", mesh=builder.textured_pane(builder.texture(None, "a.png")))
    tracemalloc.start()
    document = builder.load(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return document, peak


def test_seventy_4k_textures_open_in_little_memory(seventy):
    document, peak = seventy
    assert peak < 500 << 20
    assert not document.notices
    assert document.scene.draw()[-1].material.texture.image.pixels.shape == (4096, 4096, 4)


def test_they_are_fitted_to_the_budget(seventy):
    sizes = [fit.size for fit in fit_textures(seventy[0].store.data.materials).values()]
    assert len(sizes) == 70
    assert (
        texture_budget.COLOR_BUDGET / 2
        < sum(width * height * 4 for width, height in sizes)
        <= texture_budget.COLOR_BUDGET
    )


def test_what_decides_alpha_is_not_reduced_for_the_others(monkeypatch):
    monkeypatch.setattr(texture_budget, "COLOR_BUDGET", 64)
    color, glass, normals = (Texture(Image(np.zeros((16, 16, 4), np.uint8))) for _ in range(3))
    fits = fit_textures([Material(texture=color), Material((1, 1, 1, 0.5), texture=glass, normal_texture=normals)])
    assert fits[glass.image].size == (16, 16)
    assert max(fits[color.image].size + fits[normals.image].size) < 16


def test_advice_reads_every_texel_however_little_fits(renderer, tmp_path, monkeypatch):
    def advice():
        builder = Builder()
        fence, almost_solid, solid = (np.full((64, 64, 4), 255) for _ in range(3))
        fence[::2, :, 3], almost_solid[33, 33, 3] = 0, 254
        for at, texels in enumerate((fence, almost_solid, solid)):
            (tmp_path / f"{at}.png").write_bytes(png(texels))
            builder.add("nodes", name=str(at), mesh=builder.textured_pane(builder.texture(None, f"{at}.png")))
            builder.gltf["materials"][-1]["alphaMode"] = "BLEND"
        report = renderer.check(builder.load(tmp_path), CASE_VIEW)
        return [(each.kind, each.paths) for each in report.advice if each.kind != "sort-tie"], report.notes

    whole, _ = advice()
    monkeypatch.setattr(load_context, "KEPT_IMAGE_BYTES", 0)
    monkeypatch.setattr(texture_budget, "ALPHA_BUDGET", 1024)
    reduced, [note, _] = advice()  # The second is on two-sided materials.
    assert reduced == whole == [("cutout-as-blend", ["/0"]), ("cutout-as-blend", ["/1"]), ("needless-blend", ["/2"])]
    assert "lower resolution" in note


@pytest.mark.parametrize("filters", [{}, {"mag_filter": "linear", "min_filter": "linear_mipmap_linear"}])
def test_a_reduced_texture_gives_the_same_wrong_pixels_at_a_distance(renderer, monkeypatch, filters):
    def wrong_pixels():
        texture = alpha_texture(np.random.default_rng(0).integers(0, 2, (1024, 1024)) * 255, **filters)
        scene = scene_of(group("g", pane("near", 1, alpha=0.9, texture=texture), pane("far", -1, BLUE)))
        return renderer.check(scene, CASE_VIEW).wrong_pixels

    whole = wrong_pixels()
    monkeypatch.setattr(texture_budget, "ALPHA_BUDGET", 256 * 256 * 4)
    assert wrong_pixels() == pytest.approx(whole, rel=0.03)
