import pytest
from support.files import models
from support.scenes import differing

from okeditor import Renderer, load


@pytest.fixture(scope="module")
def small():
    with Renderer(64, 64) as made:
        yield made


@pytest.mark.parametrize("path", models(".glb", ".gltf", ".obj", ".fbx", ".usdz"))
def test_a_public_model_opens_renders_checks_and_converts(path, tmp_path, small):
    document = load(path)
    picture = small.render(document.scene)
    view = picture.draws.view
    assert (picture.image != picture.image[0, 0]).any()
    report = small.check(document.scene, view)
    assert report.wrong_pixels == round(
        differing(picture.image, small.render(document.scene, view, "exact").image, 2) * 64**2
    )

    document.save(converted := tmp_path / ("a.gltf" if path.suffix == ".glb" else "a.glb"))
    assert differing(picture.image, small.render(load(converted).scene, view).image, 12) < 0.01
