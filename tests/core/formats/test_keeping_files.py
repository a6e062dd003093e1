"""No save or export loses a file, or takes along one that is not the model's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.animated import Builder, png
from support.files import CASES, triangle_gltf, write_json

from okeditor import ChangedOnDisk, Document, SaveError, load, run_script
from okeditor.core.document.recovery import Recovery, contents, find_abandoned
from okeditor.core.formats import atomic_write
from okeditor.core.formats.gltf import writer

RED, GREEN, BLUE = ([[[*color, 255]]] for color in np.eye(3, dtype=int) * 255)
OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"


@pytest.fixture
def home(tmp_path):
    """A project with the folders `model`, `out` and `scans`."""
    for name in ("model", "out", "scans"):
        (tmp_path / name).mkdir()
    return tmp_path


def textured(folder, form="gltf", uri="a.png", **members):
    (folder / uri).write_bytes(png(RED))
    if form == "gltf":
        builder = Builder()
        builder.add("nodes", name="a", mesh=builder.textured_pane(builder.texture(None, uri)))
        return write_json(folder / "a.gltf", builder.done() | members)
    (folder / "a.mtl").write_text(f"newmtl m\nmap_Kd {uri}\n" + (f"map_d {uri}\n" if form == "obj with map_d" else ""))
    (folder / "a.obj").write_text(OBJ)
    return folder / "a.obj"


def color_of(path):
    return load(path).scene.draw()[0].material.texture.image.pixels[0, 0, :3].tolist()


# Changes by other programs


def test_a_save_does_not_replace_an_outside_change(tmp_path):
    document = load(path := write_json(tmp_path / "a.gltf", triangle_gltf()))
    for name in ("first", "second"):
        document.scene.roots[0].name = name
        theirs = write_json(path, triangle_gltf(extras=name)).read_bytes()
        with pytest.raises(ChangedOnDisk, match="another program has changed it"):
            document.save()
        assert path.read_bytes() == theirs
        assert document.dirty
        document.save(overwrite=True)
        assert load(path).scene.roots[0].name == name


def test_a_touched_or_deleted_file_is_no_outside_change(tmp_path):
    document = load(path := write_json(tmp_path / "a.gltf", triangle_gltf()))
    path.write_bytes(path.read_bytes())
    document.save()
    path.unlink()
    document.save()
    assert path.exists()


@pytest.mark.parametrize("case", ["unchanged", "changed", "from the first release"])
def test_restored_work_does_not_replace_a_newer_file(tmp_path, case):
    document, recovery = load(path := write_json(tmp_path / "a.gltf", triangle_gltf())), Recovery()
    document.scene.roots[0].name = "mine"
    files = contents(document)
    if case == "from the first release":
        about = json.loads(files["about.json"])
        files["about.json"] = json.dumps(
            {key: about[key] for key in ("version", "path", "source", "side_files")}
        ).encode()
    recovery.write(files)
    recovery.release()
    if case != "unchanged":
        write_json(path, triangle_gltf(nodes=[{"name": "theirs"}]))
    [offer] = find_abandoned()
    restored = offer.restore()
    offer.recovery.discard()
    if case == "unchanged":
        restored.save()
    else:
        with pytest.raises(ChangedOnDisk):
            restored.save()
    assert load(path).scene.roots[0].name == ("mine" if case == "unchanged" else "theirs")


@pytest.mark.parametrize("form", ["gltf", "obj", "obj with map_d"])
@pytest.mark.parametrize("target", ["save a.gltf", "save a.glb", "export a.glb", "export a.obj"])
def test_a_repainted_texture_is_saved_as_it_is_now(home, form, target):
    document, (verb, name) = load(textured(home / "model", form)), target.split()
    (home / "model/a.png").write_bytes(png(GREEN))
    getattr(document, verb)(home / "out" / name)
    assert color_of(home / "out" / name) == [0, 255, 0]


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(png(GREEN)[:45])])
def test_a_texture_that_is_gone_or_half_written_is_saved_as_it_was(home, damage):
    document = load(textured(home / "model"))
    damage(home / "model/a.png")
    document.save(home / "out/a.gltf")
    assert color_of(home / "out/a.gltf") == [255, 0, 0]


def test_after_save_as_the_copied_texture_is_the_one_that_counts(home):
    document = load(textured(home / "model"))
    document.save(home / "out/a.gltf")
    (home / "out/a.png").write_bytes(png(GREEN))
    (home / "model/a.png").write_bytes(png(BLUE))
    document.save()
    document.save(home / "scans/a.glb")
    assert sorted(each.name for each in (home / "out").iterdir()) == ["a.gltf", "a.png"]
    assert color_of(home / "out/a.gltf") == color_of(home / "scans/a.glb") == [0, 255, 0]


def test_a_buffer_that_another_program_has_changed_is_kept_with_a_notice(tmp_path):
    load(write_json(tmp_path / "a.gltf", triangle_gltf())).save(tmp_path / "a.glb")
    load(tmp_path / "a.glb").save(tmp_path / "b.gltf")
    document, buffer = load(tmp_path / "b.gltf"), tmp_path / "b.bin"
    buffer.write_bytes(b"\1" + buffer.read_bytes()[1:])
    assert "'b.bin' has changed" in document.save()[0]
    assert buffer.read_bytes()[0] == 1


def test_restored_work_knows_where_save_as_put_its_textures(home):
    document, recovery = load(textured(home / "model")), Recovery()
    document.save(home / "out/a.gltf")
    (home / "out/a.png").write_bytes(png(GREEN))
    document.scene.roots[0].name = "mine"
    recovery.write(contents(document))
    recovery.release()
    [offer] = find_abandoned()
    offer.restore().save()
    offer.recovery.discard()
    assert color_of(home / "out/a.gltf") == [0, 255, 0]


# Side files


def with_sound(folder, uri):
    sound = {"extensionsUsed": ["KHR_audio"], "extensions": {"KHR_audio": {"audio": [{"uri": uri}]}}}
    return load(write_json(folder / "a.gltf", triangle_gltf(**sound)))


@pytest.mark.parametrize("name", ["a.gltf", "a.glb"])
@pytest.mark.parametrize("taken", [False, True])
def test_an_unknown_extensions_side_file_goes_along(home, name, taken):
    (home / "model/door.mp3").write_bytes(b"creak")
    if taken:
        (home / "out/door.mp3").write_bytes(b"slam")
    assert with_sound(home / "model", "door.mp3").save(home / "out" / name) == []
    uri = load(home / "out" / name).store.sources.file.member("extensions", {})["KHR_audio"]["audio"][0]["uri"]
    assert (home / "out" / uri).read_bytes() == b"creak"
    assert (home / "out/door.mp3").read_bytes() == (b"slam" if taken else b"creak")


@pytest.mark.parametrize("uri", ["../scans/voice.mp3", "taxes.pdf", ".env", "link.mp3"])
def test_an_extension_takes_no_private_file_along(home, uri):
    for name in ("scans/voice.mp3", "model/taxes.pdf", "model/.env"):
        (home / name).write_bytes(b"private")
    (home / "model/link.mp3").symlink_to(home / "scans/voice.mp3")
    assert "was not copied" in with_sound(home / "model", uri).save(home / "out/a.gltf")[0]
    assert [each.name for each in (home / "out").iterdir()] == ["a.gltf"]


@pytest.mark.parametrize("user", ["nothing", "a texture", "a material", "a mesh", "a node in no scene"])
@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_an_outside_file_that_no_object_uses_is_never_read(home, monkeypatch, user, name):
    passport, opened, read = png(GREEN), [], Path.read_bytes
    (home / "scans/passport.png").write_bytes(passport)
    gltf = triangle_gltf(images=[{"uri": "../scans/passport.png"}])
    steps = ["nothing", "a texture", "a material", "a mesh", "a node in no scene"].index(user)
    entries = {
        "textures": {"source": 0}, "materials": {"emissiveTexture": {"index": 0}},
        "meshes": {"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}, "nodes": {"mesh": 1},
    }  # fmt: skip
    for kind, entry in list(entries.items())[:steps]:
        gltf.setdefault(kind, []).append(entry)
    monkeypatch.setattr(Path, "read_bytes", lambda path: opened.append(path.name) or read(path))
    document = load(write_json(home / "model/a.gltf", gltf))
    assert "passport.png" in document.save(home / "out" / name)[0]
    document.export(home / "out/compact.glb")
    (recovery := Recovery(home / "recovery")).write(contents(document))
    recovery.release()
    written = [*map(read, recovery.folder.iterdir()), *map(read, (home / "out").iterdir())]
    assert "passport.png" not in opened
    assert not any(passport in each for each in written)


def test_an_outside_texture_that_is_used_but_not_drawn_goes_along(home):
    (home / "scans/coat.png").write_bytes(png(GREEN))
    coat = {"extensions": {"KHR_materials_clearcoat": {"clearcoatTexture": {"index": 0}}}}
    gltf = triangle_gltf(images=[{"uri": "../scans/coat.png"}], textures=[{"source": 0}], materials=[coat])
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    load(write_json(home / "model/a.gltf", gltf)).save(home / "out/a.glb")
    assert png(GREEN) in (home / "out/a.glb").read_bytes()


def test_a_deleted_objects_outside_texture_stays_behind_even_beside_an_unknown_extension(home):
    document = load(textured(home / "model", uri="../scans/a.png", extensionsUsed=["VENDOR_lod"]))
    document.scene.roots[0].delete()
    document.save(home / "out/a.glb")
    assert png(RED) not in (home / "out/a.glb").read_bytes()


def test_a_ply_reads_only_the_textures_that_its_faces_use(home):
    for name in ("model/a.png", "scans/passport.png"):
        (home / name).write_bytes(b"\x89PNG, damaged")
    header = ["ply", "format ascii 1.0", "comment TextureFile a.png", "comment TextureFile ../scans/passport.png"]
    header += ["element vertex 1", *(f"property float {name}" for name in "xyzst"), "end_header", "0 0 0 0 0\n"]
    (home / "model/a.ply").write_text("\n".join(header))
    [notice] = load(home / "model/a.ply").notices
    assert "'a.png'" in notice


# Inputs


def test_an_obj_is_replaced_only_if_it_is_an_unchanged_export(tmp_path):
    original = textured(tmp_path, "obj")
    load(original).save(tmp_path / "a.glb")
    document = load(tmp_path / "a.glb")
    with pytest.raises(SaveError, match="only if okeditor exported it"):
        document.export(original)
    assert original.read_text() == OBJ
    for _ in range(2):
        document.export(tmp_path / "b.obj")
    with (tmp_path / "b.obj").open("a") as file:
        file.write("v 1 2 3\n")
    with pytest.raises(SaveError, match="only if okeditor exported it"):
        document.export(tmp_path / "b.obj")


def test_an_export_spares_an_earlier_mtl_that_its_input_names(tmp_path):
    load(CASES / "one-root.gltf").export(tmp_path / "a.obj")
    library = (tmp_path / "a.mtl").read_bytes()
    document = load(shutil.copy(tmp_path / "a.obj", tmp_path / "b.obj"))
    document.scene.roots[0].edit_material(color=(0, 1, 0, 1))
    document.export(tmp_path / "a.obj")
    assert (tmp_path / "a.mtl").read_bytes() == library


@pytest.mark.parametrize("verb", ["save", "export"])
@pytest.mark.parametrize("way", ["named by an extension", "through a link", "imported", "loaded by a script"])
def test_no_model_is_written_over_an_input(tmp_path, verb, way):
    load(CASES / "one-root.gltf").save(target := tmp_path / "input.glb")
    if way == "named by an extension":
        document = with_sound(tmp_path, "input.glb")
    elif way == "through a link":
        document = load(textured(tmp_path))
        (target := tmp_path / "link.glb").symlink_to(tmp_path / "a.png")
    elif way == "imported":
        document = Document()
        document.import_model(load(target))
    else:
        (tmp_path / "a.py").write_text(f"import okeditor\ndocument = okeditor.load({str(target)!r})")
        document = run_script(tmp_path / "a.py")
    before = target.read_bytes()
    with pytest.raises(SaveError, match="would replace the input"):
        getattr(document, verb)(target)
    assert target.read_bytes() == before


# Writing


def test_a_killed_writes_temporary_file_is_cleared_and_a_live_one_is_not(tmp_path):
    program = (
        "import os, sys, pathlib; from okeditor.core.formats.atomic_write import write_atomically\n"
        "os.fsync = lambda descriptor: print(flush=True) or input()\n"
        "write_atomically(pathlib.Path(sys.argv[1]), b'theirs')"
    )
    path = tmp_path / "a[1].glb"
    (tmp_path / ".other.glb.0123abcd.tmp").touch()
    with subprocess.Popen(
        [sys.executable, "-c", program, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        atomic_write.write_atomically(path, b"first")
        assert len(list(tmp_path.iterdir())) == 3
        other.kill()
    atomic_write.write_atomically(path, b"second")
    assert sorted(each.name for each in tmp_path.iterdir()) == [".other.glb.0123abcd.tmp", "a[1].glb"]


@pytest.mark.parametrize("refusals", [2, 3])
def test_replacing_a_file_that_is_open_elsewhere_is_tried_again(tmp_path, monkeypatch, refusals):
    """As Windows refuses it."""
    hook_results, replace = [PermissionError(13, "Access is denied")] * refusals, os.replace

    def reluctant(old, new):
        if hook_results:
            raise hook_results.pop()
        replace(old, new)

    (path := tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(atomic_write, "REPLACE_WAITS", (0, 0))
    monkeypatch.setattr(os, "replace", reluctant)
    if refusals == 3:
        with pytest.raises(SaveError, match="access is denied"):
            atomic_write.write_atomically(path, b"new")
    else:
        atomic_write.write_atomically(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old" if refusals == 3 else b"new"]


def test_our_own_error_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    document = load(write_json(tmp_path / "a.gltf", triangle_gltf()))
    document.add("box")
    monkeypatch.setattr(writer, "write_primitive", lambda *arguments: None.oops)
    with pytest.raises(AttributeError, match="oops"):
        document.save()


def test_a_fault_that_only_rewriting_meets_is_blamed_on_its_place(tmp_path):
    coat = {"extensions": {"KHR_materials_clearcoat": {"clearcoatTexture": {"index": 7}}}}
    gltf = triangle_gltf(materials=[coat])
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    with pytest.raises(SaveError, match=r"the source file has a fault: materials\[0\]: .* is 7"):
        load(write_json(tmp_path / "a.gltf", gltf)).export(tmp_path / "b.glb")
