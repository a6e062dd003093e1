"""A tidy save removes what edits have left unused, and renumbers the rest."""

import numpy as np
import pytest
from support.animated import Builder, two_panes
from support.files import FAULTS, model, write_json
from support.geometry import corners_of, pane_with_every_attribute, primitives_in, source_of, unused_in
from support.scenes import differing, everything

from okeditor import Material, load


def test_an_unedited_document_keeps_its_bytes(tmp_path):
    load(original := FAULTS / "animated-alpha.gltf").save(tmp_path / "a.gltf", tidy=True)
    assert (tmp_path / "a.gltf").read_bytes() == original.read_bytes()


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
@pytest.mark.parametrize("name", ["LittlestTokyo", "BathDay", "CesiumMilkTruck-Draco", "CesiumMilkTruck-meshopt"])
def test_nothing_is_left_of_deleted_objects(renderer, validator, tmp_path, name, suffix):
    document = load(model(name))
    document.delete(
        [each for each in everything(document.scene.roots) if each.kind == "item" and not each.children][::2]
    )
    document.save(path := tmp_path / f"a{suffix}", tidy=True)
    again = load(path)
    assert unused_in(path) == unused_in(model(name))
    assert validator.new_errors(path, model(name)) == []
    for each in (document, again):
        each.scene.seek(0.4)
    assert differing(renderer.render(again.scene).image, renderer.render(document.scene).image, by=0) == 0


def test_pointers_variants_and_channels_follow(validator, tmp_path):
    builder = Builder()
    gone, kept = (builder.textured_pane(builder.texture(np.full((1, 1, 4), level))) for level in (10, 200))
    builder.gltf["nodes"] = [{"name": "gone", "mesh": gone}, {"name": "kept", "mesh": kept}]
    builder.variant("night", {kept: builder.add("materials", name="dark")})
    color = "/materials/{}/pbrMetallicRoughness/baseColorFactor"
    builder.clip(
        "all",
        *((node, "translation", [0, 1], [[0, 0, 0], [node + 2, 0, 0]], "LINEAR") for node in (0, 1)),
        *((None, color.format(at), [0, 1], [[1, 1, 1, 1], [at, 0, 0, 1]], "LINEAR") for at in (0, 1)),
    )
    document = builder.load(tmp_path)
    document.scene.find("/gone").delete()
    document.save(path := tmp_path / "a.glb", tidy=True)
    again = load(path)
    again.scene.seek(1)
    [node] = again.scene.roots
    assert node.position == (3, 0, 0)
    assert again.scene.draw()[0].material.color == (1, 0, 0, 1)
    assert node.ranges[0].material.texture.image.pixels[0, 0, 0] == 200
    again.variant = "night"
    assert again.scene.draw()[0].material.name == "dark"
    assert len(source_of(path).entry("animations", 0)["samplers"]) == 2
    assert unused_in(path) == {}
    assert validator.errors(path) == []


def test_a_skin_goes_with_its_last_user(validator, tmp_path):
    document = load(write_json(tmp_path / "a.gltf", pane_with_every_attribute()))
    document.scene.find("/pane").delete()
    document.save(tidy=True)
    assert source_of(document.path).members.keys().isdisjoint({"skins", "meshes", "materials"})
    assert load(document.path).scene.find("/hip/knee")
    assert validator.errors(document.path) == []


def test_what_the_file_never_used_stays_valid(validator, tmp_path):
    builder = two_panes()
    builder.add("meshes", name="spare", primitives=[builder.gltf["meshes"][0]["primitives"][0]])
    document = builder.load(tmp_path)
    document.scene.find("/root/near").delete()
    document.save(tidy=True)
    assert [each.get("name") for each in source_of(document.path).read_only_entries("meshes")] == [None, "spare"]
    assert validator.errors(document.path) == []


def test_an_unknown_extension_keeps_the_numbers(tmp_path):
    document = two_panes().load(tmp_path, extensionsUsed=["VENDOR_lod"])
    document.scene.find("/root/near").set_material(Material())
    [note] = document.save(tidy=True)
    assert "VENDOR_lod" in note
    assert source_of(document.path).entry("nodes", 1)["mesh"] == 1


def test_a_shared_view_loses_the_bytes_of_its_unused_accessors(validator, tmp_path):
    gltf = two_panes().done()
    views, size = gltf["bufferViews"], gltf["buffers"][0]["byteLength"]
    views.append({"buffer": 0, "byteLength": size, "byteStride": 12})
    for accessor in (each for each in gltf["accessors"] if each["type"] == "VEC3"):
        accessor.update(byteOffset=views[accessor["bufferView"]]["byteOffset"], bufferView=len(views) - 1)
    document = load(path := write_json(tmp_path / "a.gltf", gltf))
    before = document.store.sources.file
    document.scene.find("/root/near").delete()
    document.save(tidy=True)
    after = source_of(path)
    assert after.read_only_entries("bufferViews")[-1]["byteLength"] == 2 * 4 * 12
    np.testing.assert_equal(corners_of(after, primitives_in(after)[0]), corners_of(before, primitives_in(before)[1]))
    assert validator.errors(path) == []
