import contextlib
import json
import os
import signal
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image
from support.animated import bending_pane
from support.files import CASES, model, models, triangle_gltf, write_json
from support.random_edits import EDITS, random_edit
from support.scenes import differing, everything

from okeditor import Document, EditError, OkItemGroup, SaveError, load
from okeditor.core.document.recovery import Recovery, contents, find_abandoned


def same_picture(renderer, scene, other, share=0.003):
    picture = renderer.render(scene)
    return differing(picture.image, renderer.render(other, picture.draws.view).image, 12) <= share


def edit_randomly(document, seed, count):
    rng = np.random.default_rng(seed)
    for kind in rng.choice(EDITS, count):
        with contextlib.suppress(EditError):
            random_edit(document, rng, kind)


@pytest.mark.parametrize("path", models(".glb", ".gltf"))
def test_public_models_save_byte_for_byte_and_stay_valid_after_edits(path, tmp_path, renderer, validator):
    document, copy = load(path), tmp_path / path.name
    document.save(copy)
    assert copy.read_bytes() == path.read_bytes()
    assert same_picture(renderer, document.scene, load(copy).scene, 0)

    edit_randomly(document, zlib.crc32(path.parent.name.encode()) + int(os.environ.get("EDIT_SEED", 0)), 14)
    assert document.dirty
    other = copy.with_suffix(".glb" if path.suffix == ".gltf" else ".gltf")
    for target, write in ((copy, document.save), (other, document.save), (tmp_path / "compact.glb", document.export)):
        write(target)
        reopened = load(target)
        assert validator.new_errors(target, path) == []
        assert [each.path for each in everything(reopened.scene.roots)] == [
            each.path for each in everything(document.scene.roots)
        ]
        assert same_picture(renderer, document.scene, reopened.scene)

    document.history.go_to(0)
    document.save(copy)
    assert copy.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("path", models(".obj"))
def test_an_obj_is_saved_as_valid_gltf_and_never_overwritten(path, tmp_path, renderer, validator):
    document = load(path)
    for refused in (document.save, lambda: document.save(path), lambda: document.export(path)):
        with pytest.raises(SaveError):
            refused()
    document.export(tmp_path / "again.obj")
    assert same_picture(renderer, document.scene, load(tmp_path / "again.obj").scene)
    document.save(tmp_path / "a.glb")
    assert validator.errors(tmp_path / "a.glb") == []
    assert same_picture(renderer, document.scene, load(tmp_path / "a.glb").scene)


@pytest.mark.parametrize(
    "name", ["Fox", "LittlestTokyo", "MixedLighting", "SheenCloth-quantized", "SimpleInstancing", "AnimatedMorphCube"]
)
def test_an_imported_model_brings_its_skins_animations_and_extensions(name, tmp_path, renderer, validator):
    source, document = load(model(name)), load(CASES / "one-root.gltf")
    document.scene.roots[0].delete()
    document.import_model(source, document.add("group"))
    document.save(tmp_path / "a.gltf")
    saved, original = json.loads((tmp_path / "a.gltf").read_text()), source.store.sources.file
    assert validator.new_errors(tmp_path / "a.gltf", model(name)) == []
    assert same_picture(renderer, source.scene, load(tmp_path / "a.gltf").scene)
    assert len(saved.get("animations", [])) == len(original.array("animations"))
    assert len(saved.get("skins", [])) == len(original.array("skins"))
    assert set(saved["extensionsUsed"]) >= set(original.member("extensionsUsed", []))


def rich_gltf(unknown):
    return triangle_gltf(
        scenes=[{"nodes": [0, 1], "extras": {"k": 1}}, {"name": "second", "nodes": [3]}],
        nodes=[
            {"name": "a", "children": [2], "extras": {"exact": 2**60 + 1}, "futureMember": [1.5]},
            {"name": "b", "mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 0, 0, 1]},
            {"name": "c", "mesh": 0} | ({"extensions": {"ACME_link": {"node": 1}}} if unknown else {}),
            {"name": "d"},
        ],
        animations=[
            {
                "samplers": [{"input": 1, "output": 0}],
                "channels": [{"sampler": 0, "target": {"node": 2, "path": "scale"}}],
            }
        ],
        extras={"author": "é"},
        **({"extensionsUsed": ["ACME_link"], "extensions": {"ACME_link": {"all": [2]}}} if unknown else {}),
    )


def saved_after(tmp_path, gltf, change):
    path = write_json(tmp_path / "a.gltf", gltf)
    document = load(path)
    change(document)
    notes = document.save()
    assert not document.dirty
    return json.loads(path.read_text()), notes


def test_an_edit_changes_only_what_it_touched(tmp_path):
    gltf = rich_gltf(True)
    saved, _ = saved_after(tmp_path, gltf, lambda document: setattr(document.scene.find("/a"), "name", "z"))
    gltf["nodes"][0]["name"] = "z"
    assert saved == gltf
    assert list(saved) == list(gltf)


def test_a_deleted_node_leaves_an_empty_entry_and_takes_its_animation(tmp_path):
    saved, notes = saved_after(tmp_path, rich_gltf(False), lambda document: document.scene.find("/a/c").delete())
    assert saved["nodes"][2] == {}
    assert "children" not in saved["nodes"][0]
    assert "animations" not in saved
    assert not notes


def test_with_an_unknown_extension_a_deleted_node_is_kept_and_compacting_drops_it(tmp_path):
    gltf = rich_gltf(True)
    saved, [note] = saved_after(tmp_path, gltf, lambda document: document.scene.find("/a/c").delete())
    assert saved["nodes"][2] == gltf["nodes"][2]
    assert "children" not in saved["nodes"][0]
    assert "ACME_link" in note
    [note] = load(tmp_path / "a.gltf").export(tmp_path / "b.gltf")
    compact = json.loads((tmp_path / "b.gltf").read_text())
    assert [node["name"] for node in compact["nodes"]] == ["a", "b", "d"]
    assert "ACME_link" in note
    assert compact["extras"] == gltf["extras"]
    assert compact["scenes"][0]["extras"] == {"k": 1}


def test_scenes_can_be_added_renamed_reordered_and_removed(tmp_path):
    def change(document):
        first, second = document.scenes
        third = document.new_scene("third")
        document.add("box")
        first.name = "renamed"
        document.move_scene(third, 0)
        document.remove_scene(second)

    saved, _ = saved_after(tmp_path, rich_gltf(False), change)
    assert saved["scenes"] == [
        {"name": "third", "nodes": [4]},
        {"name": "renamed", "nodes": [0, 1], "extras": {"k": 1}},
    ]
    assert saved["scene"] == 1
    assert saved["nodes"][3] == {}


def test_tags_and_our_material_keys_are_saved_in_extras(tmp_path, validator):
    document, lamps = Document(), OkItemGroup("lamps")
    document.scene.add_object(lamps)
    lamps.add_item(glow := document.add("plane"), "lit")
    glow.edit_material(alpha_mode="additive", depth_write=True, overlay=True, emissive=(4, 2, 0))
    document.save(tmp_path / "a.gltf")
    material = json.loads((tmp_path / "a.gltf").read_text())["materials"][0]
    assert material["extras"] == {"okinawa": {"blend": "additive", "depthWrite": True, "overlay": True}}
    [item] = load(tmp_path / "a.gltf").scene.find("/lamps").get_items_with_tag("lit")
    assert item.ranges[0].material.emissive == (4, 2, 0)
    assert validator.errors(tmp_path / "a.gltf") == []


def test_save_as_takes_textures_along_and_overwrites_no_other_file(tmp_path):
    for folder in ("from/model/maps", "to/maps"):
        (tmp_path / folder).mkdir(parents=True)
    for name, color in (("from/model/maps/a.png", "red"), ("from/b.png", "blue"), ("to/maps/a.png", "green")):
        Image.new("RGB", (1, 1), color).save(tmp_path / name)
    gltf = triangle_gltf(
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "emissiveTexture": {"index": 1}}],
        textures=[{"source": 0}, {"source": 1}],
        images=[{"uri": "maps/a.png"}, {"uri": "../b.png"}],
    )
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    document = load(write_json(tmp_path / "from/model/a.gltf", gltf))
    document.save(tmp_path / "to/a.gltf")
    document.scene.roots[0].name = "again"
    document.save()
    material = load(tmp_path / "to/a.gltf").store.data.materials[0]
    assert [tuple(each.image.pixels[0, 0, :3]) for each in (material.texture, material.emissive_texture)] == [
        (255, 0, 0),
        (0, 0, 255),
    ]
    assert Image.open(tmp_path / "to/maps/a.png").getpixel((0, 0)) == (0, 128, 0)
    assert sorted(each.name for each in (tmp_path / "to").rglob("*.*")) == ["a-2.png", "a.gltf", "a.png", "b.png"]


@pytest.fixture
def edited(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", triangle_gltf()))
    document.add("sphere")
    return document


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
def test_a_save_keeps_permissions_and_symlinks(edited, tmp_path):
    edited.path.chmod(0o640)
    (link := tmp_path / "link.gltf").symlink_to(edited.path)
    edited.save(link)
    assert link.is_symlink()
    assert link.stat().st_mode & 0o777 == 0o640
    assert load(tmp_path / "a.gltf").scene.find("/sphere")


def test_a_read_only_target_stays_whole_and_the_document_dirty(edited):
    before = edited.path.read_bytes()
    edited.path.chmod(0o444)
    with pytest.raises(SaveError, match="read-only"):
        edited.save()
    assert edited.dirty
    assert edited.path.read_bytes() == before


def run(script, *arguments):
    return subprocess.run([sys.executable, "-B", "-c", script, *arguments], capture_output=True, text=True)


# The file size limit makes the kernel refuse a write half way, as a full disk does, or kill the writer there.
LIMITED_SAVE = """
import okeditor, resource, signal, sys
document = okeditor.load(sys.argv[1])
document.add("sphere")
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
try:
    document.save()
except okeditor.SaveError as error:
    print(error, document.dirty)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
def test_a_write_that_fails_or_is_killed_half_way_leaves_the_old_file(edited):
    before = edited.path.read_bytes()
    assert run(LIMITED_SAVE, edited.path, "SIG_IGN").stdout.endswith("not saved: file too large True\n")
    assert os.listdir(edited.path.parent) == ["a.gltf"]
    assert run(LIMITED_SAVE, edited.path, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert edited.path.read_bytes() == before


KILLED = """
import okeditor, os, sys
from okeditor.core.document.recovery import Recovery, contents
document = okeditor.load(sys.argv[1]) if sys.argv[1:] else okeditor.Document()
document.add("cone")
recovery = Recovery()
recovery.write(contents(document))
os.kill(os.getpid(), 9)
"""


def test_killed_work_is_offered_back_but_a_live_program_s_is_not(edited):
    live = Recovery()
    live.write(contents(edited))
    assert run(KILLED, edited.path).returncode == run(KILLED).returncode == -9
    found = find_abandoned()
    assert {each.path for each in found} == {edited.path, None}
    assert len(found) == 2
    assert find_abandoned() == []
    for each in found:
        document = each.restore()
        assert document.dirty
        assert document.scene.find("/cone")
        assert document.path == each.path
        each.recovery.discard()
    assert find_abandoned() == []
    live.discard()


def test_an_index_written_as_a_float_saves_and_true_is_not_1(tmp_path):
    gltf = triangle_gltf(nodes=[{"name": "a", "mesh": 0.0, "extras": {"on": 1}}])
    saved, _ = saved_after(tmp_path, gltf, lambda document: setattr(document.scene.roots[0], "extras", {"on": True}))
    assert saved["nodes"][0]["extras"]["on"] is True


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_bytes(b"other")])
@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_a_saved_model_opens_even_if_its_buffer_was_taken_or_replaced(tmp_path, damage, folder):
    load(CASES / "one-root.gltf").save(tmp_path / "a.glb")
    load(tmp_path / "a.glb").save(tmp_path / "b.gltf")
    (tmp_path / folder).mkdir(exist_ok=True)
    document = load(tmp_path / "b.gltf")
    document.save(tmp_path / folder / "b.gltf")
    damage(tmp_path / folder / "b.bin")
    document.save()
    assert len(load(document.path).scene.draw()) == 2


def test_a_skin_that_has_lost_its_joints_is_saved_in_its_pose(tmp_path):
    gltf = bending_pane()
    gltf["nodes"][2]["translation"] = [3, 0, 0]
    gltf["scenes"] = [{"nodes": [0]}, {"nodes": [1]}]
    document = load(write_json(tmp_path / "a.gltf", gltf))
    posed = document.scene.roots[0].ranges[0].mesh.positions
    document.scenes[1].roots[0].delete()
    document.scene.roots[0].name = "renamed"
    document.save(tmp_path / "b.glb")
    assert posed[:, 0].max() == 4
    assert load(tmp_path / "b.glb").scene.roots[0].ranges[0].mesh.positions == pytest.approx(posed)
