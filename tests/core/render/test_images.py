"""Image formats, images that cannot be read, and images too large for the driver."""

import io
import json
import struct
import sys
import zlib

import numpy as np
import PIL.Image
import pytest
from support.command import okeditor
from support.files import model
from support.looks import FRONT, QUARTERS, encoded, matte, painted, quarters, square_file
from support.scenes import differing

from okeditor import load
from okeditor.core.render.gl import gl as opengl

BLOCKS = np.repeat(np.repeat(QUARTERS, 16, 0), 16, 1)


def ktx2(colors):
    """UASTC, with a solid block of 4x4 texels for each RGBA colour."""
    rows = np.array(colors, np.uint8)
    blocks = b"".join(
        (0x17 | int.from_bytes(each.tobytes(), "little") << 5).to_bytes(16, "little") for each in rows.reshape(-1, 4)
    )
    layout = struct.pack("<IIHH8B8xHBB8xI", 44, 0, 2, 40, 166, 1, 2, 0, 3, 3, 0, 0, 0, 127, 3, 0xFFFFFFFF)
    layout = layout[:20] + b"\x10" + layout[21:]
    header = struct.pack("<13I2Q", 0, 1, rows.shape[1] * 4, rows.shape[0] * 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0)
    level = struct.pack("<3Q", 160, len(blocks), len(blocks))
    return (b"\xabKTX 20\xbb\r\n\x1a\n" + header + level + layout).ljust(160, b"\0") + blocks


KTX2 = ktx2(np.dstack([QUARTERS, [[255, 255], [255, 51]]]))
IN_KTX2 = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]


@pytest.fixture
def decoder():
    pytest.importorskip("opengl_basisu", reason="no wheel for this platform: install the extra 'ktx2'")


def image_of(document):
    return document.scene.roots[0].ranges[0].material.texture.image


@pytest.mark.parametrize(
    ("extension", "kind"), [("EXT_texture_webp", "WEBP"), ("EXT_texture_avif", "AVIF"), ("MSFT_texture_dds", "DDS")]
)
def test_images_of_extensions_draw_and_a_damaged_one_yields_to_its_fallback(renderer, tmp_path, extension, kind):
    data, texture = encoded(BLOCKS, kind, quality=95), {"extensions": {extension: {"source": 0}}}
    for images, fallback in (([data], {}), ([data[:40], BLOCKS], {"source": 1})):
        document = load(square_file(tmp_path, painted(), images, textures=[texture | fallback]))
        assert not document.notices
        assert np.abs(np.subtract(quarters(renderer.render(document.scene, FRONT).image), QUARTERS)).max() < 8


@pytest.mark.parametrize(
    ("picture", "options", "texel"),
    [
        (PIL.Image.new("L", (2, 2), 90), {}, (90, 90, 90, 255)),
        (PIL.Image.new("LA", (2, 2), (90, 30)), {}, (90, 90, 90, 30)),
        (PIL.Image.new("1", (2, 2), 1), {}, (255, 255, 255, 255)),
        (PIL.Image.new("I;16", (2, 2), 90 * 257), {}, (90, 90, 90, 255)),
        (PIL.Image.new("P", (2, 2), (1, 2, 3)), {"transparency": b"\x1e"}, (1, 2, 3, 30)),
        (PIL.Image.new("RGB", (2, 2), (1, 2, 3)), {"transparency": (1, 2, 3)}, (1, 2, 3, 0)),
    ],
    ids=lambda value: getattr(value, "mode", ""),
)
def test_every_kind_of_png_gives_its_colour_and_alpha(tmp_path, picture, options, texel):
    picture.save(file := io.BytesIO(), "PNG", **options)
    assert (image_of(load(square_file(tmp_path, painted(), [file.getvalue()]))).pixels == texel).all()


def test_ktx2_is_decoded_with_its_alpha(decoder, renderer, tmp_path):
    document = load(square_file(tmp_path, painted(alphaMode="BLEND"), [KTX2], textures=IN_KTX2))
    assert quarters(renderer.render(document.scene, FRONT).image) == [QUARTERS[0], [(0, 0, 255), (51, 51, 0)]]
    assert not document.notices
    assert not renderer.check(document.scene, FRONT).notes


def test_a_public_ktx2_file_is_decoded(decoder):
    red, green, blue, _ = image_of(load(model("ktx2-quad"))).pixels[0, 0]
    assert red > 180
    assert max(green, blue) < 60


def test_without_a_decoder_ktx2_is_a_placeholder_that_is_not_judged_and_is_saved(renderer, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    document = load(square_file(tmp_path, painted(alphaMode="BLEND"), [KTX2], textures=IN_KTX2))
    assert "placeholder: KTX2 needs the package opengl-basisu" in document.notices[0]
    report = renderer.check(document.scene, FRONT)
    assert not report.advice
    assert report.summary.startswith("Not judged: the texture 'images[0]' cannot be read: KTX2")
    document.export(tmp_path / "copy.glb")
    assert KTX2 in (tmp_path / "copy.glb").read_bytes()


def test_check_says_in_every_form_what_it_could_not_judge(tmp_path):
    path = square_file(tmp_path, painted(alphaMode="BLEND"), [KTX2[:150]], textures=IN_KTX2)
    view, page = ["--eye", "0,0,3", "--size", "32x32"], tmp_path / "report.html"
    text, data = okeditor("check", path, *view, "--html", page), okeditor("check", path, *view, "--json")
    for said in (text.stdout, page.read_text(), json.loads(data.stdout)["files"][0]["error"]):
        assert "images[0]" in said
        assert "cannot be read" in said
    assert text.returncode == 2
    assert "placeholder" in text.stderr


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "DDS", "KTX2"])
def test_damaged_images_never_stop_a_file(tmp_path, kind):
    whole, rng = KTX2 if kind == "KTX2" else encoded(BLOCKS[8:24, 8:24], kind), np.random.default_rng(7)
    problems = 0
    for _ in range(25):
        data = bytearray(whole[: rng.integers(12, len(whole) * 2)])
        data[rng.integers(12, len(data) + 1) - 1] = rng.integers(256)
        document = load(square_file(tmp_path, painted(), [bytes(data)]))
        assert bool(document.notices) == bool(image_of(document).problem)
        problems += len(document.notices)
    assert problems


def test_an_image_that_declares_too_many_pixels_is_not_decoded(tmp_path):
    png = bytearray(encoded(QUARTERS))
    png[16:24] = struct.pack(">II", 16385, 16384)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    assert "limit of 268,435,456 pixels" in load(square_file(tmp_path, painted(), [bytes(png)])).notices[0]


@pytest.mark.parametrize("name", ["normalTexture", "occlusionTexture", "emissiveTexture"])
def test_a_placeholder_stands_in_for_the_colour_only(renderer, tmp_path, name):
    plain = renderer.render(load(square_file(tmp_path, matte((0.2, 0.2, 0.2, 1)))).scene, FRONT).image
    material = matte((0.2, 0.2, 0.2, 1), **{name: {"index": 0}}, emissiveFactor=[int(name == "emissiveTexture")] * 3)
    document = load(square_file(tmp_path, material, [b"\x89PNG"]))
    assert document.notices
    assert differing(renderer.render(document.scene, FRONT).image, plain) == 0


@pytest.mark.parametrize("tall", [False, True])
def test_a_texture_past_the_drivers_limit_is_scaled_for_display_only(renderer, gl, tmp_path, tall):
    largest = gl(lambda backend: int(opengl.glGetIntegerv(opengl.GL_MAX_TEXTURE_SIZE)))
    # An opaque material shows the colour even where the alpha is 0.
    pixels = np.repeat(np.dstack([QUARTERS, np.zeros((2, 2))]), largest // 2 + 7, 0 if tall else 1)
    document = load(square_file(tmp_path, painted(), [data := encoded(pixels)]))
    image = renderer.render(document.scene, FRONT).image
    assert quarters(image) == QUARTERS
    assert image_of(document).pixels.shape == pixels.shape
    document.export(tmp_path / "copy.glb")
    assert data in (tmp_path / "copy.glb").read_bytes()
