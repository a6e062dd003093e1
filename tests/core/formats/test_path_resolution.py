"""A model gets the files that are its own, and no others."""

import base64
import os

import pytest
from PIL import Image
from support.files import CASES, triangle_gltf, write_json

from okeditor import LoadError, load

SECRET = b"BMW hunter2 " * 6


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("game/models/car/a.png", "game/models/textures/wood.png", "game/art/b.png", "game/.git/c.png",
                 "Pictures/passport.png", "textures/d.png"):  # fmt: skip
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (3, 2)).save(tmp_path / name)
    for name in ("secret.txt", "secret.bin", "secret", "car/notes.txt", "car/.env"):
        (tmp_path / "game/models" / name).write_bytes(SECRET)
    (tmp_path / "out").mkdir()
    return tmp_path


def textured(folder, suffix, uri):
    folder.mkdir(exist_ok=True)
    if suffix == ".obj":
        (folder / "m.mtl").write_text(f"newmtl m\nmap_Kd {uri}")
        (folder / "m.obj").write_text("mtllib m.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3")
    else:
        materials = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
        gltf = triangle_gltf(materials=materials, textures=[{"source": 0}], images=[{"uri": uri}])
        gltf["meshes"][0]["primitives"][0]["material"] = 0
        write_json(folder / "m.gltf", gltf)
    return load(folder / f"m{suffix}")


def everything_written(document, folder):
    for name in ("a.glb", "a.gltf"):
        document.save(folder / name)
    for name in ("b.glb", "b.obj"):
        document.export(folder / name)
    return b"".join(each.read_bytes() for each in folder.rglob("*") if each.is_file()) + str(document.notices).encode()


@pytest.mark.parametrize("suffix", [".gltf", ".obj"])
@pytest.mark.parametrize(
    ("folder", "uri", "allowed"),
    [
        ("game/models/car", "../textures/wood.png", True),
        ("game/models/car", "../../art/b.png", True),
        ("game/models/car", "{}/game/art/b.png", True),
        ("game/models/car", "file://{}/game/art/b.png", True),
        ("Downloads", "../textures/d.png", True),
        ("Downloads", "../Pictures/passport.png", False),
        ("game/models/car", "../../../Pictures/passport.png", False),
        ("game/models/car", "{}/Pictures/passport.png", False),
        ("game/models/car", "file://{}/Pictures/passport.png", False),
        ("game/models/car", "../../.git/c.png", False),
        ("game/models/car", "link.png", False),
    ],
)
def test_a_picture_must_lie_in_the_model_s_own_project(home, suffix, folder, uri, allowed):
    (home / "game/models/car/link.png").symlink_to(home / "Pictures/passport.png")
    document = textured(home / folder, suffix, uri.format(home))
    assert ["not in the model's own folders" in each for each in document.notices] == ([] if allowed else [True])
    assert ((home / "Pictures/passport.png").read_bytes() in everything_written(document, home / "out")) == allowed


@pytest.mark.parametrize(
    "uri",
    ["../secret.txt", "../secret.bin", "../secret", "%2E%2E/secret.bin", "notes.txt", ".env", "link.bin", "link.png"],
)
def test_a_private_file_gets_into_nothing_that_is_written(home, uri):
    folder = home / "game/models/car"
    for name in ("link.bin", "link.png"):
        (folder / name).symlink_to("../secret.bin")
    gltf = triangle_gltf(images=[{"uri": uri}])
    gltf["buffers"].append({"uri": uri, "byteLength": len(SECRET)})
    for document in (load(write_json(folder / "a.gltf", gltf)), textured(folder, ".obj", uri)):
        written = everything_written(document, home / "out")
        assert b"hunter2" not in written
        assert base64.b64encode(SECRET)[:24] not in written
    with pytest.raises(LoadError, match=r"buffers\[0\]: .*(not model data|outside the model's folder)"):
        load(write_json(folder / "a.gltf", gltf | {"buffers": gltf["buffers"][1:]}))


def test_a_model_that_is_a_link_may_read_no_more_files(home):
    folder = home / "game/models/car"
    (folder / ".store").mkdir()
    (folder / "link.bin").symlink_to("../secret.txt")
    gltf = triangle_gltf(buffers=[{"uri": "link.bin", "byteLength": 44}])
    (folder / "a.gltf").symlink_to(write_json(folder / ".store" / "blob", gltf))
    with pytest.raises(LoadError, match="not model data"):
        load(folder / "a.gltf")


@pytest.mark.parametrize("make", [getattr(os, name) for name in ("mkfifo", "mkdir") if hasattr(os, name)])
def test_only_regular_files_are_read(tmp_path, make):
    for name in ("a.png", "a.bin", "a.glb"):
        make(tmp_path / name)
    for suffix in (".gltf", ".obj"):
        [notice] = textured(tmp_path, suffix, "a.png").notices
        assert "a folder" in notice or "not a regular file" in notice
    write_json(tmp_path / "a.gltf", triangle_gltf(buffers=[{"uri": "a.bin", "byteLength": 44}]))
    for name in ("a.gltf", "a.glb"):
        with pytest.raises(LoadError, match=r"a folder|not a regular file"):
            load(tmp_path / name)


@pytest.mark.parametrize("suffix", [".gltf", ".obj"])
def test_a_web_address_is_only_named(tmp_path, suffix):
    [notice] = textured(tmp_path, suffix, "https://example.invalid/a.png").notices
    assert "on the network" in notice


@pytest.mark.parametrize("name", ["a.gltf", "a.obj"])
def test_saving_through_a_symlink_puts_side_files_beside_its_target(home, name):
    folder = home / "game/models/car"
    document = textured(folder, ".gltf", "a.png")
    (folder / name).symlink_to(home / "out" / name)
    (document.save if name == "a.gltf" else document.export)(folder / name)
    for path in (folder / name, home / "out" / name):
        reopened = load(path)
        assert not reopened.notices
        assert reopened.scene.roots[0].ranges[0].material.texture


def test_a_model_and_its_buffer_may_both_be_links_into_a_store(tmp_path):
    load(CASES / "one-root.gltf").save(tmp_path / "a.glb")
    load(tmp_path / "a.glb").save(tmp_path / "b.gltf")
    for at, name in enumerate(("b.gltf", "b.bin")):
        (blob := tmp_path / ".store" / str(at) / "blob").parent.mkdir(parents=True)
        (tmp_path / name).symlink_to((tmp_path / name).rename(blob))
    assert len(load(tmp_path / "b.gltf").scene.draw()) == 2
