"""What a deleted or fixed object used leaves the saved file, and nothing else changes."""

import base64
import json

import numpy as np
import pytest
from support.animated import Builder, png, two_panes
from support.files import FAULTS, models, write_json
from support.scenes import differing, everything

from okeditor import Material, View, load
from okeditor.core.document.recovery import Recovery, contents, find_abandoned

SECRET_TEXELS = np.random.default_rng(5).integers(0, 256, (8, 8, 4))
SECRET_POSITION = np.float32(1.2345678).tobytes()


def with_secret(one_view=False):
    """'secret' has a mesh, a material and a texture of its own, and shares its normals with 'public'."""
    builder = Builder()
    public = builder.textured_pane(builder.texture(np.full((2, 2, 4), 200)))
    secret = builder.textured_pane(builder.texture(SECRET_TEXELS), half=1.2345678)
    gltf = builder.gltf
    for name in ("meshes", "materials", "textures", "images"):
        gltf[name][-1]["name"] = "classified"
    gltf["meshes"][secret]["primitives"][0]["attributes"]["NORMAL"] = gltf["meshes"][public]["primitives"][0][
        "attributes"
    ]["NORMAL"]
    gltf["nodes"] = [{"name": "secret", "mesh": secret}, {"name": "public", "mesh": public, "translation": [0, 0, -1]}]
    builder.add("materials", name="never used")
    done = builder.done()
    if one_view:  # As optimisers write them: every VEC3 in one view.
        done["bufferViews"].append({"buffer": 0, "byteLength": done["buffers"][0]["byteLength"], "byteStride": 12})
        for accessor in (each for each in done["accessors"] if each["type"] == "VEC3"):
            old = done["bufferViews"][accessor["bufferView"]]
            accessor.update(bufferView=len(done["bufferViews"]) - 1, byteOffset=old["byteOffset"])
            old.update(byteOffset=0, byteLength=1)
    return done


def all_bytes(path):
    """Of a model and of the files that it names, with embedded data decoded."""
    source = load(path).store.sources.file
    uris = [each.get("uri", "") for name in ("buffers", "images") for each in source.read_only_entries(name)]
    embedded = [base64.b64decode(uri.partition(",")[2]) for uri in uris if uri.startswith("data:")]
    return b"".join([source.data, *source.context.side_files.values(), *embedded])


def secrets_in(path):
    data = all_bytes(path)
    return [each for each in (b"classified", b"1.234567", SECRET_POSITION, png(SECRET_TEXELS)) if each in data]


def in_form(gltf, folder, form):
    path = write_json(folder / "built.gltf", gltf)
    if form == "embedded":
        return path
    load(path).save(folder / "packed.glb")
    if form == "glb":
        return folder / "packed.glb"
    load(folder / "packed.glb").save(folder / "split.gltf")
    return folder / "split.gltf"


@pytest.mark.parametrize("one_view", [False, True])
@pytest.mark.parametrize("target", ["in place", "out/a.glb", "out/a.gltf"])
@pytest.mark.parametrize("form", ["embedded", "glb", "side files"])
def test_a_deleted_objects_content_is_dropped(renderer, validator, tmp_path, form, target, one_view):
    path = in_form(with_secret(one_view), tmp_path, form)
    (tmp_path / "out").mkdir()
    before, known = load(path).store.sources.file, {each["code"] for each in validator.errors(path)}
    assert len(secrets_in(path)) == 4
    document, saved = load(path), path if target == "in place" else tmp_path / target
    document.scene.find("/secret").delete()
    document.save(saved)
    assert secrets_in(saved) == []
    assert [each for each in validator.errors(saved) if each["code"] not in known] == []
    after = load(saved)
    assert differing(renderer.render(after.scene).image, renderer.render(document.scene).image, by=0) == 0
    assert after.store.sources.file.read_only_entries("materials") == [
        before.entry("materials", 0),
        {},
        {"name": "never used"},
    ]
    assert after.store.sources.file.entry("meshes", 0) == before.entry("meshes", 0)
    document.undo()
    document.save(saved)
    assert len(secrets_in(saved)) == 4


def test_a_side_buffer_is_never_changed_in_place_since_another_model_may_use_it(tmp_path):
    path = in_form(with_secret(), tmp_path, "side files")
    old, document = (tmp_path / "split.bin").read_bytes(), load(path)
    document.scene.find("/secret").delete()
    assert "'split.bin' still holds what was taken out" in document.save()[0]
    assert (tmp_path / "split.bin").read_bytes() == old


def test_a_deleted_objects_texture_file_is_not_copied(tmp_path):
    gltf = with_secret()
    gltf["images"][1]["uri"] = "classified.png"
    (tmp_path / "classified.png").write_bytes(png(SECRET_TEXELS))
    (tmp_path / "out").mkdir()
    document = load(write_json(tmp_path / "a.gltf", gltf))
    document.scene.find("/secret").delete()
    document.save(tmp_path / "out/a.gltf")
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["a.gltf"]
    assert (tmp_path / "classified.png").exists()


def test_what_another_object_still_uses_stays(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", with_secret()))
    document.scene.find("/secret").duplicate()
    document.scene.roots[0].delete()
    document.save()
    assert len(secrets_in(tmp_path / "a.gltf")) == 4


def test_a_replaced_texture_is_dropped(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", with_secret()))
    document.scene.find("/secret").edit_material(texture=None)
    document.save()
    assert png(SECRET_TEXELS) not in all_bytes(tmp_path / "a.gltf")


@pytest.mark.parametrize(("extension", "kept"), [("VENDOR_lod", 4), ("KHR_xmp_json_ld", 0)])
def test_an_unknown_extension_may_refer_to_it(tmp_path, extension, kept):
    document = load(write_json(tmp_path / "a.gltf", with_secret() | {"extensionsUsed": [extension]}))
    document.scene.find("/secret").delete()
    notes = document.save()
    assert len(secrets_in(tmp_path / "a.gltf")) == kept
    assert bool(notes) == bool(kept)


def test_a_fixed_objects_old_mesh_is_dropped_and_its_material_stays_in_place(renderer, tmp_path):
    document = load(FAULTS / "animated-alpha.gltf")
    renderer.try_fix(document, None, View(eye=(3, 2, 4))).apply(document)
    document.save(tmp_path / "a.gltf")
    gltf = json.loads((tmp_path / "a.gltf").read_text())
    assert [each.get("doubleSided") for each in gltf["materials"]] == [None]
    assert gltf["accessors"][0]["count"] == 1
    assert [
        each["target"]["extensions"]["KHR_animation_pointer"]["pointer"][:13]
        for each in gltf["animations"][0]["channels"]
    ] == ["/materials/0/"]


def test_work_that_is_restored_after_a_crash_is_pruned_too(tmp_path):
    document, recovery = load(write_json(tmp_path / "a.gltf", with_secret())), Recovery()
    document.scene.find("/secret").delete()
    recovery.write(contents(document))
    recovery.release()
    [offer] = find_abandoned()
    offer.restore().save()
    offer.recovery.discard()
    assert secrets_in(tmp_path / "a.gltf") == []


@pytest.mark.parametrize("path", models(".glb", ".gltf"))
def test_public_models_draw_the_same_after_half_of_their_items_are_deleted(renderer, validator, tmp_path, path):
    document = load(path)
    joints = {joint for skin in document.store.data.skins.values() for joint in skin.joints.tolist()}
    leaves = [each for each in everything(document.scene.roots) if each.kind == "item" and not each.children]
    document.delete([each for each in leaves[::2] if each._id not in joints])
    document.save(saved := tmp_path / "a.glb")
    again = load(saved)
    for each in (document, again):
        each.scene.playing = each.scene.animations[:0]
    assert differing(renderer.render(again.scene).image, renderer.render(document.scene).image, by=0) == 0
    assert validator.new_errors(saved, path) == []


def test_entries_that_no_object_uses_do_not_keep_a_texture(validator, tmp_path):
    gltf = with_secret()
    gltf["meshes"].append({"primitives": [gltf["meshes"][0]["primitives"][0] | {"material": 1}]})
    gltf["textures"].append({"source": 1})
    gltf["materials"].append({"emissiveTexture": {"index": 2}})
    document = load(path := write_json(tmp_path / "a.gltf", gltf))
    document.scene.find("/secret").delete()
    document.save()
    assert secrets_in(path) == []
    assert validator.errors(path) == []


def test_a_texture_deep_in_a_material_extension_counts_as_used(tmp_path):
    gltf = with_secret()
    gltf["materials"][0]["extensions"] = {"KHR_materials_common": {"layers": [{"texture": {"index": 1}}]}}
    document = load(write_json(tmp_path / "a.gltf", gltf))
    document.scene.find("/secret").delete()
    document.save()
    assert png(SECRET_TEXELS) in all_bytes(tmp_path / "a.gltf")


def test_a_deleted_objects_keys_leave_a_clip_that_stays(validator, tmp_path):
    builder = two_panes()
    moves = ((node, "translation", [0, 1], [[0, 0, 0], [x, 0, 0]], "LINEAR") for node, x in ((0, 1.2345678), (1, 3)))
    builder.clip("both", *moves)
    document = builder.load(tmp_path)
    document.scene.find("/root/near").delete()
    document.save(path := tmp_path / "a.glb")
    assert secrets_in(path) == []
    assert validator.errors(path) == []
    scene = load(path).scene
    scene.seek(1)
    assert scene.find("/root/far").position == (3, 0, 0)


def test_vertices_that_other_meshes_share_stay_with_a_notice(tmp_path):
    builder = two_panes()
    first, second = (mesh["primitives"][0] for mesh in builder.gltf["meshes"])
    second["attributes"] = first["attributes"]
    document = builder.load(tmp_path)
    document.scene.find("/root/near").delete()
    assert "its vertices stay" in document.save()[0]


def test_a_replaced_mesh_takes_its_pointers_along(tmp_path):
    builder = Builder()
    builder.add("nodes", mesh=builder.pane([1, 1, 1, 1], targets=[{"POSITION": builder.accessor([[0, 1, 0]] * 4)}]))
    builder.clip("a", (None, "/meshes/0/weights", [0, 1], [0, 1], "LINEAR"))
    document = builder.load(tmp_path)
    document.scene.roots[0].set_material(Material())
    document.save()
    [channel] = json.loads(document.path.read_text())["animations"][0]["channels"]
    assert channel["target"]["extensions"]["KHR_animation_pointer"]["pointer"] == "/meshes/1/weights"
