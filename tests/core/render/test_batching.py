"""What is done for speed must not change a picture."""

import os

import numpy as np
import pytest
from support.animated import bending_pane
from support.files import CASE_VIEW, write_json
from support.scenes import differing, scene_of, square

from okeditor import Image, Material, OkItem, Renderer, Texture, load
from okeditor.core.data.shapes import box, sphere
from okeditor.core.render import batching, geometry, textures


def scattered(random, meshes, materials, count):
    items = [OkItem(str(at), meshes[at % len(meshes)], material=materials[at % len(materials)]) for at in range(count)]
    for item in items:
        item.position, item.rotation = random.uniform(-4, 4, 3), random.uniform(-0.5, 0.5, 3)
    return items


def drawn(scene, mode="shaded"):
    with Renderer(128, 128) as renderer:
        images = [renderer.render(scene, CASE_VIEW, mode).image for _ in range(2)]
        return np.array(images), renderer._run(lambda backend: backend.calls) // 2


def test_many_textures_of_one_size_share_a_call_and_look_as_they_do_alone(monkeypatch):
    random = np.random.default_rng(1)

    def texture():
        return Texture(Image(random.integers(0, 256, (4, 4, 4), np.uint8)))

    materials = [
        Material(
            (1, 1, 1), texture=texture(), metallic_roughness_texture=texture(), normal_texture=texture(), metallic=1
        )
        for _ in range(40)
    ]
    scene = scene_of(*scattered(random, [square(0.7)], materials, 80))
    together, calls = drawn(scene)
    monkeypatch.setattr(textures, "LEAST_TO_SHARE", 1000)
    alone, calls_alone = drawn(scene)
    assert (together == alone).all()
    assert calls == 1
    assert calls_alone > 60


@pytest.mark.parametrize("mode", ["shaded", "order", "errors"])
def test_a_frame_drawn_in_pieces_from_a_small_cache_is_the_same(monkeypatch, tmp_path, mode):
    scene = load(write_json(tmp_path / "a.gltf", bending_pane())).scene
    materials = [Material((1, 0, 0, 0.5)), Material((0, 1, 0)), Material((0, 0, 1, 0.5))]
    for item in scattered(np.random.default_rng(2), [box(), square(0.5)] * 5 + [sphere()], materials, 150):
        scene.add_object(item)
    scene.add("emitter")
    scene.seek(0.5)
    monkeypatch.setattr(geometry, "LARGEST_COPIED_MESH", 100)
    whole, calls = drawn(scene, mode)
    for name, value in (("MOST_COPIES_IN_RAM", 10), ("CACHED_VERTICES", 300), ("PART_VERTICES", 100)):
        monkeypatch.setattr(geometry, name, value)
    monkeypatch.setattr(batching, "LEAST_PIECE_INDICES", 50)
    pieces, more_calls = drawn(scene, mode)
    if os.environ.get("GALLIUM_DRIVER") == "softpipe":  # It blends in floats, and rounds at each flush.
        assert differing(np.vstack(whole), np.vstack(pieces)) < 0.01
    else:
        assert (whole == pieces).all()
    assert more_calls > calls


def test_occlusion_in_the_metallic_map_looks_as_it_does_in_an_image_of_its_own(renderer):
    pixels = np.random.default_rng(3).integers(0, 256, (2, 4, 4, 4), np.uint8)
    shared = Texture(Image(pixels[0]))

    def picture(occlusion):
        material = Material((1, 1, 1), metallic_roughness_texture=shared, occlusion_texture=occlusion)
        return renderer.render(scene_of(OkItem("wall", square(), material=material)), CASE_VIEW).image

    assert (picture(shared) == picture(Texture(Image(pixels[0].copy())))).all()
    assert (picture(shared) != picture(Texture(Image(pixels[1])))).any()
