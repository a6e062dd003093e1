import json
import zipfile
from random import Random

import pytest
from support.downloads import gltf_with_side_files, named_gltf, png, write_zip, zipped

from okeditor import LoadError, SaveError, load
from okeditor.cli.folders import find_models
from okeditor.core.document.recovery import Abandoned, Recovery, contents
from okeditor.core.errors import SeveralModels

BARK = (10, 20, 30, 40)
OBJ = "mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n"


def texel(document):
    return tuple(document.store.data.materials[0].texture.image.pixels[0, 0])


def download(folder="", separator="/"):
    text, data = gltf_with_side_files()
    files = {"scene.gltf": text, "scene.bin": data, "Textures/Bark.PNG": png(BARK), "license.txt": "CC-BY"}
    return {(folder + name).replace("/", separator): data for name, data in files.items()}


@pytest.mark.parametrize(
    "files",
    [
        download(),
        download("tree/", "\\"),
        download("../../"),
        download("/etc/"),
        download("tree/") | {"__MACOSX/tree/._scene.gltf": "junk", "tree/._scene.gltf": "junk", "tree/empty/": ""},
        download() | {"obj/scene.obj": OBJ},
        {"outer/inner.zip": zipped(download())},
        {
            "source/inner.zip": zipped({"m.obj": OBJ, "m.mtl": "newmtl m\nmap_Kd C:\\art\\old bark.tga\n"}),
            "textures/old_bark.tga.png": png(BARK),
        },
    ],
)
def test_a_download_opens_and_saves_whole_and_nothing_is_unpacked(tmp_path, files):
    path = write_zip(tmp_path / "tree.ZIP", files)
    document = load(path)
    assert texel(document) == BARK
    assert document.scene.queue().blockers() == []
    assert list(tmp_path.iterdir()) == [path]
    assert document.inputs == {path}
    with pytest.raises(SaveError, match="no glTF file yet"):
        document.save()
    for name in ("out.gltf", "out.glb"):
        document.save(tmp_path / name)
        assert texel(load(tmp_path / name)) == BARK


@pytest.mark.parametrize(
    "name", ["../bark.png", "../textures/bark.png", "{folder}/bark.png", "http://localhost:9/bark.png"]
)
def test_a_model_in_a_zip_reaches_nothing_outside_even_after_a_crash(tmp_path, name):
    (tmp_path / "textures").mkdir()
    for file in ("bark.png", "textures/bark.png"):
        (tmp_path / file).write_bytes(png(BARK))
    text, data = gltf_with_side_files(name.format(folder=tmp_path.as_posix()))
    document = load(write_zip(tmp_path / "a.zip", {"scene.gltf": text, "scene.bin": data}))
    for each in (document, recovered(document, tmp_path)):
        assert texel(each) != BARK
        assert each.scene.queue().blockers()


def recovered(document, folder):
    recovery = Recovery(folder / "recovery")
    recovery.write(contents(document))
    recovery.release()
    return Abandoned(recovery, document.path, None).restore()


def test_recovery_needs_no_zip_and_remembers_what_was_missing(tmp_path):
    path = write_zip(tmp_path / "pack.zip", download("tree/") | {"rock.obj": OBJ})
    tree, rock = load(path / "tree/scene.gltf"), load(path / "rock.obj")
    path.unlink()
    tree = recovered(tree, tmp_path)
    assert (tree.path, tree.reload_path) == (path, path / "tree/scene.gltf")
    tree.save(tmp_path / "out.gltf")
    assert texel(load(tmp_path / "out.gltf")) == BARK
    assert tree.reload_path == tmp_path / "out.gltf"
    assert "m.mtl" in recovered(rock, tmp_path).scene.queue().blockers()[0]


def test_several_models_are_named_and_all_are_checked(tmp_path):
    bare, data = gltf_with_side_files(name="bare")
    path = write_zip(tmp_path / "pack.zip", download("a/") | {"b/scene.gltf": bare, "b/scene.bin": data, "c.blend": ""})
    with pytest.raises(SeveralModels, match=r"2 models.*pack\.zip/a/scene\.gltf") as raised:
        load(path)
    assert raised.value.names == ["a/scene.gltf", "b/scene.gltf"]
    assert load(path / "b/scene.gltf").scene.queue().blockers(), "it must not borrow the other model's texture"
    with pytest.raises(LoadError, match="no such model"):
        load(path / "d.gltf")

    one = write_zip(tmp_path / "one.zip", {"a.gltf": named_gltf("a")})
    write_zip(tmp_path / "papers.zip", {"a.txt": ""})
    found = find_models((str(tmp_path),))
    assert list(found.files) == [str(one), str(path / "a/scene.gltf"), str(path / "b/scene.gltf")]
    assert list(found.skipped) == [str(path / "c.blend")]


def test_a_file_of_an_unknown_extension_is_saved_too(tmp_path):
    gltf = json.loads(named_gltf("a")) | {"extensions": {"X_audio": {"uri": "hum.wav"}}, "extensionsUsed": ["X_audio"]}
    load(write_zip(tmp_path / "a.zip", {"a.gltf": json.dumps(gltf), "hum.wav": "hum"})).save(tmp_path / "a.gltf")
    assert (tmp_path / "hum.wav").read_text() == "hum"


def with_header_field(data, offset, value):
    """Changes a field of the first entry in a zip's directory."""
    at = data.index(b"PK\1\2") + offset
    return data[:at] + value + data[at + len(value) :]


ONE = zipped({"a.gltf": named_gltf("a")})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ONE[:-30], "cut short"),
        (zipped({"a.blend": "", "b.png": ""}), r"no model in it.*\.blend, \.png"),
        (with_header_field(ONE, 24, (1 << 30).to_bytes(4, "little")), "100 times its size"),
        (zipped({"in.zip": with_header_field(ONE, 24, (1 << 30).to_bytes(4, "little"))}), "100 times its size"),
        (with_header_field(ONE, 24, (10).to_bytes(4, "little")), "damaged"),
        (with_header_field(ONE, 8, b"\1"), "password"),
        (zipped({"a.gltf": named_gltf("a")}, zipfile.ZIP_BZIP2), "unpack the archive first"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": ONE})})}), "3 levels"),
        (zipped({"a.py": "raise SystemExit"}), "no model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(LoadError, match=cause):
        load(tmp_path / "a.zip")


def test_a_zip_with_random_damage_opens_or_gives_a_message(tmp_path):
    whole, random, refused = zipped(download() | {"in.zip": zipped({"é.txt": ""})}), Random(1), 0
    for _ in range(300):
        data = bytearray(whole)
        for _ in range(3):
            data[random.randrange(len(data))] = random.choice([0, 255, random.randrange(256)])
        (tmp_path / "a.zip").write_bytes(data)
        try:
            load(tmp_path / "a.zip")
        except LoadError:
            refused += 1
    assert 0 < refused < 300


def test_a_texture_in_a_zip_has_no_file_to_watch_or_link_to(tmp_path):
    document = load(write_zip(tmp_path / "pack.zip", download()))
    assert texel(document) == BARK
    assert document.materials[0].texture.image.files() == []
