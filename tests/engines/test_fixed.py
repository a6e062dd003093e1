"""The benchmark of fixes. Its exact frames must agree with models whose order is right by construction."""

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from engines import fixed
from engines.building import SceneBuilder, pane
from engines.fix_views import SIZE, VIEWS
from engines.gltf_file import GltfFile
from engines.real import Godot
from okeditor import load

ENGINES = [
    "threejs",
    pytest.param("godot", marks=pytest.mark.skipif(not Godot.program, reason="name Godot 4 in GODOT")),
]
# An edge may fall on the other side of a pixel's middle when a face is cut in two.
STRAY_SHARE = 0.002


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(fixed, "CACHE", tmp_path / "cache")


def saved(gltf, path):
    path.write_bytes(gltf.glb())
    return path


def cross(is_cut):
    """Two panes cross along y. Cut into four, each lies in a sector of its own, and they sort rightly by distance."""
    gltf = SceneBuilder()
    for name, color, axes in (("red", (1, 0, 0, 0.6), [0, 1, 2]), ("blue", (0, 0, 1, 0.6), [2, 1, 0])):
        material = gltf.material(name, color, doubleSided=True)
        halves = [(pane(at=(x, 0, 0)))[..., axes] for x in (-0.5, 0.5)]
        for at, quads in enumerate(halves if is_cut else [np.vstack(halves)]):
            gltf.item(f"{name} {at}", quads, material)
    return gltf


def textured_pane():
    """One moving pane with every kind of texture. It has no order that could be wrong."""
    gltf, random = SceneBuilder(), np.random.default_rng(0)

    def texture(low):
        image = gltf.stored_picture(Image.fromarray(random.integers(low, 256, (16, 16, 3), np.uint8)))
        return {"index": gltf.add("textures", {"source": gltf.add("images", image)})}

    maps = {"normalTexture": texture(110), "emissiveTexture": texture(0), "occlusionTexture": texture(0)}
    members = maps | {"doubleSided": True, "emissiveFactor": [0.2, 0.1, 0]}
    material = gltf.material("glass", (0.4, 0.9, 0.7, 0.9), alpha_texture=random.random((16, 16)), **members)
    base = gltf.all("materials")[material]["pbrMetallicRoughness"]
    base.update(metallicFactor=0.5, metallicRoughnessTexture=texture(0))
    base["baseColorTexture"]["extensions"] = {"KHR_texture_transform": {"scale": [2, 3], "offset": [0.1, 0]}}
    node = gltf.item("pane", pane(), material)
    gltf.primitives[0]["attributes"]["COLOR_0"] = gltf.add_values(random.uniform(0.5, 1, (4, 4)))
    sampler = {"input": gltf.add_values([0, 1]), "output": gltf.add_values([[9, 0, 0], [30, 0, 0]])}
    channel = {"sampler": 0, "target": {"node": node, "path": "translation"}}
    gltf.add("animations", {"samplers": [sampler], "channels": [channel]})
    return gltf


@pytest.mark.parametrize("engine", ENGINES)
def test_right_models_match_the_exact_frame_and_wrong_ones_do_not(engine, tmp_path):
    whole, cut = (saved(cross(is_cut), tmp_path / f"cross-{is_cut}.glb") for is_cut in (False, True))
    single = saved(textured_pane(), tmp_path / "pane.glb")
    mended, lone = fixed.judge_all([(whole, cut), (single, single)], engine)
    assert mended.blockers == lone.blockers == []
    assert mended.before > 100_000
    assert mended.after <= mended.before * STRAY_SHARE
    assert lone.before == lone.after == 0
    # The views follow the pane, so it would be missing from them if the engine had not played the clip.
    # One of them may see it edge-on.
    assert sum(np.ptp(each.picture, axis=(0, 1)).any() for each in lone.views) >= VIEWS - 1


@pytest.mark.skipif(not Godot.program, reason="name Godot 4 in GODOT")
def test_godot_applies_the_settings_of_a_fixed_file(tmp_path):
    original = saved(cross(is_cut=True), tmp_path / "cross.glb")
    document = load(original)
    document.scene.find("/red 0").set_engine_settings("godot", sorting_offset=100)
    document.save(tmp_path / "harmed.glb")
    before, after = fixed.judged(original, tmp_path / "harmed.glb", "godot")
    assert before <= after * STRAY_SHARE
    assert after > 100_000


def test_the_command_prints_a_row_and_saves_pictures_and_keeps_the_exact_frames(tmp_path):
    whole, cut = (saved(cross(is_cut), tmp_path / f"cross-{is_cut}.glb") for is_cut in (False, True))
    options = ["--engine", "babylon", "--pictures", str(tmp_path / "pictures"), str(whole), str(cut)]
    done = CliRunner().invoke(fixed.main, options)
    assert done.exit_code == 0
    assert float(done.output.partition("the median loses ")[2].partition("%")[0]) > 99
    [picture] = (tmp_path / "pictures").iterdir()
    assert Image.open(picture).size == (4 * SIZE[0], VIEWS * SIZE[1])
    [kept] = (tmp_path / "cache").glob("*/*")
    written = kept.stat().st_mtime_ns
    before, after = fixed.judged(whole, whole, "babylon")
    assert before == after > 0
    assert kept.stat().st_mtime_ns == written


def test_only_threejs_gets_a_copy_of_a_glossy_model(tmp_path):
    gltf = cross(is_cut=False)
    plain = saved(gltf, tmp_path / "plain.glb")
    gltf.all("materials")[0]["extensions"] = {fixed.GLOSSY: {"diffuseFactor": [0, 1, 0, 0.3], "glossinessFactor": 0.75}}
    glossy = saved(gltf, tmp_path / "glossy.glb")
    assert fixed.prepared(plain, "threejs") == plain
    assert fixed.prepared(glossy, "godot") == glossy
    copy = fixed.prepared(glossy, "threejs")
    assert fixed.GLOSSY.encode() not in copy.read_bytes()
    converted = GltfFile.read(copy).all("materials")[0]["pbrMetallicRoughness"]
    assert converted == {"baseColorFactor": [0, 1, 0, 0.3], "metallicFactor": 0, "roughnessFactor": 0.25}
