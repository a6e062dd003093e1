"""Scenes that are tiny, vast or far from the origin draw, pick and are judged like any other."""

import numpy as np
import pytest
from support.scenes import differing, group, scene_of

from okeditor import Image, Light, Material, Mesh, OkItem, OkObject, Texture, View
from okeditor.core.data.shapes import SHAPES
from okeditor.core.render.picking import pick

BUMPS = Texture(Image(np.array([[[190, 128, 240, 255], [128, 60, 240, 255]]], np.uint8)))
PLACES = {"ball": (-0.3, 0.1, 0), "flat": (0, 0.1, 0), "bumpy": (0.3, 0.1, 0), "decal": (0, -0.25, -0.199)}


def still_life(size, offset, in_vertices):
    """About `size` wide. The size is either in the vertices or in the root's scale."""
    unit = size if in_vertices else 1

    def item(name, shape, extent, place=None, flat=False, **material):
        source = SHAPES[shape]()
        normals = None if flat else source.normals
        mesh = Mesh(source.positions * extent * unit, source.indices, normals=normals, uvs=source.positions[:, :2])
        made = OkItem(name, mesh, material=Material(**material))
        made.position = np.multiply(place or PLACES[name], unit)
        return made

    lamp = OkObject("lamp")
    lamp.light, lamp.position = Light(color=(1, 0.5, 0), intensity=size**2, range=2 * size), (0, 0.4 * unit, 0.4 * unit)
    root = group(
        "root",
        item("ball", "sphere", 0.25, metallic=1, roughness=0.4),
        item("flat", "sphere", 0.25, flat=True),
        item("bumpy", "box", 0.2, normal_texture=BUMPS),
        item("wall", "box", np.array([1, 1, 0.01]), (0, 0, -0.2)),
        item("decal", "box", np.array([0.3, 0.1, 0.01]), color=(0, 0, 1)),
        item("near", "box", 0.1, (0.3, -0.25, 0.2), color=(1, 0, 0, 0.5)),
        item("far", "box", 0.1, (0.3, -0.25, 0.05), color=(0, 1, 0, 0.5)),
        lamp,
    )
    root.position, root.scaling = offset, (size / unit,) * 3
    return scene_of(root)


@pytest.mark.parametrize("ortho", [False, True], ids=["perspective", "orthographic"])
@pytest.mark.parametrize(
    ("size", "offset", "in_vertices"),
    [
        (1e-3, (0, 0, 0), True),
        (1e-3, (0, 0, 0), False),
        (1e5, (0, 0, 0), True),
        (1e5, (0, 0, 0), False),
        (1, (6.4e6, -3e6, 1e8), True),
        (1e-3, (1e5, 1e5, -1e5), False),
    ],
)
def test_picture_picks_and_verdict_do_not_depend_on_size_or_place(renderer, gl, size, offset, in_vertices, ortho):
    def view(size, offset):
        eye = np.array([0.3, 0.2, 1.4]) * size + offset
        return View(eye=eye, target=offset, size=(256, 256), ortho_height=1.2 * size if ortho else None)

    plain = renderer.check(still_life(1, (0, 0, 0), True), view(1, (0, 0, 0)))
    scene, seen = still_life(size, offset, in_vertices), view(size, offset)
    report = renderer.check(scene, seen)
    assert differing(plain.frame, report.frame) < 0.002
    assert report.wrong_pixels == pytest.approx(plain.wrong_pixels, rel=0.03)
    assert plain.wrong_pixels > 100
    draws = scene.draw(seen)
    for name, place in PLACES.items():
        x, y, depth = seen.project(np.multiply(place, size) + offset)
        hit = gl(lambda backend, x=x, y=y: pick(backend, draws, int(x), int(y), np.empty(0)))
        assert draws.queue.paths.of(hit.node) == f"/root/{name}"
        assert 0 < depth - hit.depth < 0.13 * size
    framed = renderer.render(scene).image
    assert differing(framed, renderer.render(still_life(1, (0, 0, 0), True)).image) < 0.002


def test_a_small_thing_is_seen_and_picked_on_a_ground_of_100_km(renderer, gl):
    ground, grain = OkItem("ground", SHAPES["plane"]()), OkItem("grain", SHAPES["box"](), material=Material((1, 0, 0)))
    ground.scaling, grain.scaling, grain.position = (1e5,) * 3, (0.05,) * 3, (0, 0.025, 0)
    ground.rotation = (-np.pi / 2, 0, 0)
    scene, view = scene_of(ground, grain), View(eye=(0, 0.1, 0.3), size=(256, 256), background=(0, 0, 255))
    image, draws = renderer.render(scene, view).image, scene.draw(view)
    assert image[110, 128, 0] > 150 > 60 > image[110, 128, 1]
    assert (image[45:, 10, 1] > 150).all()
    assert not image[:30, 10, 1].any()
    hits = [gl(lambda backend, y=y: pick(backend, draws, 128, y, np.empty(0))) for y in (110, 200, 45)]
    assert [draws.queue.paths.of(hit.node) for hit in hits] == ["/grain", "/ground", "/ground"]
