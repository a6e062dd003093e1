"""Edits of materials and their maps, and what a save makes of them."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.animated import Builder, png
from support.files import FAULTS, write_json

from okeditor import EditError, Image, Material, Texture, load, load_texture
from okeditor.core.data.material import MAPS, uv_transform, uv_transform_parts
from okeditor.core.data.undrawn import FACTORS, factors_of
from okeditor.core.edit import materials, textures

RED, GREEN, BLUE = ([[[*color, 255]]] for color in np.eye(3, dtype=int) * 255)
COAT = {"KHR_materials_clearcoat": {"clearcoatFactor": 1}}


def three_panes(folder, linked=True):
    """'a', 'b' and 'c' each have a material of their name. They differ only in that 'c' has a clearcoat."""
    builder = Builder()
    (folder / "maps").mkdir(parents=True)
    (folder / "maps/paint.png").write_bytes(png(RED))
    texture = builder.texture(RED, "maps/paint.png" if linked else None) | {"extras": {"layer": 3}}
    for name in "abc":
        builder.add("nodes", name=name, mesh=builder.textured_pane(texture))
        builder.gltf["materials"][-1]["name"] = name
    builder.gltf["materials"][-1]["extensions"] = COAT
    builder.uses("KHR_materials_clearcoat")
    return write_json(folder / "model.gltf", builder.done())


def material_names(document):
    return [each.ranges[0].material.name for each in document.scene.roots]


def color_of(document, name="a"):
    return document.scene.find(name).ranges[0].material.texture.image.pixels[0, 0].tolist()


def test_assigning_renaming_duplicating_and_merging_are_one_step_each_and_are_saved(tmp_path, validator):
    document = load(path := three_panes(tmp_path))
    a, b, c = document.scene.roots
    steps = [
        (lambda: document.edit_materials(document.materials[2:], name="coat"), ["a", "b", "coat"]),
        (lambda: a.set_material(c.ranges[0].material), ["coat", "b", "coat"]),
        (lambda: c.edit_material(name="shared"), ["shared", "b", "shared"]),
        (a.make_material_unique, ["shared copy", "b", "shared"]),
        (c.make_material_unique, ["shared copy", "b", "shared copy 2"]),
        (
            lambda: document.merge_materials([b.ranges[0].material], a.ranges[0].material),
            ["shared copy"] * 2 + ["shared copy 2"],
        ),
    ]
    for count, (step, names) in enumerate(steps, 1):
        step()
        assert material_names(document) == names
        assert len(document.history.steps) == count
    document.save(tidy=True)
    saved = json.loads(path.read_text())
    assert material_names(load(path)) == steps[-1][1]
    assert [each["extensions"] for each in saved["materials"]] == [COAT, COAT]
    assert saved["images"] == [{"uri": "maps/paint.png"}]
    assert not validator.errors(path)
    document.history.go_to(0)
    assert [each.name for each in document.materials] == ["a", "b", "c"]


def test_only_materials_that_agree_in_what_is_not_drawn_are_identical(tmp_path):
    document = load(three_panes(tmp_path))
    assert document.merge_identical_materials() == 1
    assert material_names(document) == ["a", "a", "c"]
    assert document.merge_identical_materials() == 0
    assert len(document.history.steps) == 1


def test_an_edit_that_would_break_the_model_is_refused_whole(tmp_path):
    document = load(FAULTS / "fault-in-variant.gltf")
    red, blue, red_glass, _ = document.materials
    with pytest.raises(EditError, match="the variant 'glass' chooses 'rg'"):
        document.merge_materials([blue, red_glass], red)
    with pytest.raises(EditError, match="has no UVs"):
        document.edit_materials([red_glass], normal_texture=Texture(Image(np.array(BLUE, np.uint8))))
    with pytest.raises(EditError, match="is not in this document"):
        document.edit_materials([Material()], roughness=0)
    with pytest.raises(EditError, match="between 0 and 1"):
        document.edit_materials([red, blue], specular=(2, 0, 0))
    assert not document.history.steps
    assert document.materials[:3] == (red, blue, red_glass)


def test_every_factor_and_map_is_read_back_and_the_image_is_stored_once(tmp_path, validator):
    document = load(path := three_panes(tmp_path))
    store, ids, image = document.store, [0, 2], document.materials[0].texture.image
    for name in set(MAPS) - {"specular_glossiness_texture"}:
        textures.set_image(store, ids, name, image)
    textures.change_map(store, ids, "texture", lambda old: replace(old, wrap=("clamp", "mirror")))
    textures.change_map(store, ids, "normal_texture", lambda old: textures.placed(old, scale_u=-2, offset_v=0.5))
    materials.set_emission(store, ids, color=(1, 0.5, 0), strength=4)
    materials.change_materials(store, ids, normal_scale=2, occlusion_strength=0.5, metallic=0.25, absorption=(2, 0, 0))
    document.save()
    saved = json.loads(path.read_text())
    for before, after in zip(document.materials, load(path).materials, strict=True):
        same_image = {name: replace(each, image=image) for name in MAPS if (each := getattr(after, name))}
        assert after.absorption == pytest.approx(before.absorption)
        assert replace(after, origin=before.origin, absorption=before.absorption, **same_image) == before
    assert document.materials[0].transmission == 1
    assert saved["images"] == [{"uri": "maps/paint.png"}]
    assert saved["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extras"] == {"layer": 3}
    assert saved["materials"][2]["extensions"].items() >= COAT.items()
    assert not validator.errors(path)


@given(st.floats(-7, 7), *[st.sampled_from([-3, -1, 0, 0.5, 2])] * 2)
def test_a_uv_transform_is_taken_apart_without_loss(rotation, scale_u, scale_v):
    matrix = uv_transform((0.25, -1), rotation, (scale_u, scale_v))
    parts = uv_transform_parts(matrix)
    assert uv_transform(*parts) == pytest.approx(matrix, abs=1e-9)
    assert abs(parts[1]) <= math.pi / 2


@pytest.mark.parametrize(
    ("linked", "picked", "name", "uri"),
    [
        (True, "elsewhere/new one.png", "model.gltf", "maps/new%20one.png"),
        (True, "elsewhere/paint.png", "model.gltf", "maps/paint-2.png"),
        (True, "model/own/new.png", "model.gltf", "own/new.png"),
        (True, "model/own/new.png", "model.glb", None),
        (False, "model/own/new.png", "model.gltf", None),
    ],
)
def test_a_new_texture_is_linked_if_the_others_are(tmp_path, validator, linked, picked, name, uri):
    document, saved = load(three_panes(tmp_path / "model", linked)), tmp_path / "model" / name
    (tmp_path / picked).parent.mkdir()
    (tmp_path / picked).write_bytes(png(GREEN))
    document.scene.find("a").edit_material(texture=load_texture(tmp_path / picked))
    document.save(saved)
    files = sorted(tmp_path.rglob("*"))
    document.save(saved)
    reopened = load(saved)
    assert sorted(tmp_path.rglob("*")) == files
    assert reopened.store.sources.file.entry("images", 1).get("uri") == uri
    assert [color_of(reopened, each) for each in "ab"] == [GREEN[0][0], RED[0][0]]
    assert not validator.errors(saved)
    # The file to repaint is the one that the model links. A model that has embedded it must be saved again.
    [file] = reopened.materials[0].texture.image.files() or [tmp_path / picked]
    file.write_bytes(png(BLUE))
    assert document.reload_textures() == [(tmp_path / picked).name]
    assert document.dirty == (uri is None)


def test_an_imported_texture_is_linked_too_and_its_name_cannot_choose_the_place(tmp_path):
    document = load(path := three_panes(tmp_path / "model"))
    other = json.loads(three_panes(tmp_path / "other", linked=False).read_text())
    other["images"][0]["name"] = "../../.config/run.py"
    document.import_model(load(write_json(tmp_path / "other/model.gltf", other)))
    document.save()
    assert [each["uri"] for each in json.loads(path.read_text())["images"]] == ["maps/paint.png", "maps/run.png"]


def test_a_repainted_texture_is_no_edit_and_outlasts_undo_and_redo(tmp_path):
    document = load(path := three_panes(tmp_path))
    original, paint = path.read_bytes(), tmp_path / "maps/paint.png"
    document.scene.find("a").edit_material(roughness=0.1)
    paint.write_bytes(png(GREEN)[:40])  # The paint program is still writing.
    assert document.reload_textures() == []
    for color in (GREEN, BLUE):
        paint.write_bytes(png(color))
        assert document.reload_textures() == ["maps/paint.png"]
        assert document.reload_textures() == []
        for move in (document.undo, document.redo):
            move()
            assert color_of(document) == color[0][0]
    assert len(document.history.steps) == 1
    document.save()
    expected = json.loads(original)
    expected["materials"][0]["pbrMetallicRoughness"]["roughnessFactor"] = 0.1
    assert json.loads(path.read_text()) == expected
    assert [each.name for each in paint.parent.iterdir()] == ["paint.png"]


def test_the_factors_that_are_not_drawn_are_edited_and_saved(tmp_path, validator):
    document = load(path := three_panes(tmp_path))
    document.edit_materials(document.materials[2:], clearcoat=1, ior=1.5)
    assert not document.history.steps  # It has these values already.
    with pytest.raises(EditError, match="ior must be at least 1"):
        document.edit_materials(document.materials, ior=0.5)
    values = {
        name: np.add(factor.default, -0.25 if factor.default in (1, (1, 1, 1)) else 0.25)
        for name, factor in FACTORS.items()
    }
    document.edit_materials(document.materials[1:], normal_texture=document.materials[0].texture, **values)
    document.scene.find("a").set_material(Material(name="new"))
    document.scene.find("a").edit_material(ior=2)
    document.save()
    a, b, c = (factors_of(each.ranges[0].material) for each in load(path).scene.roots)
    assert a == {name: factor.default for name, factor in FACTORS.items()} | {"ior": 2}
    assert b == c == {name: FACTORS[name].parsed(name, value) for name, value in values.items()}
    assert not validator.errors(path)
