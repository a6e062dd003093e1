import base64
import json

import numpy as np
import pytest
from PIL import Image
from support.files import CASES, model, triangle_gltf, write_json
from support.scenes import everything

from okeditor import LoadError, load

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def changed(path, value):
    gltf = holder = triangle_gltf()
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return gltf


NAN_BUFFER = "data:;base64," + base64.b64encode(np.full(9, np.nan, "<f4").tobytes() + bytes(8)).decode()


@pytest.mark.parametrize(
    ("gltf", "message"),
    [
        (
            changed(["nodes"], [{"children": [2]}, {"children": [2]}, {}]),
            r"nodes\[1\].children: node 2 already has a parent",
        ),
        (changed(["nodes"], [{"children": [1]}, {"children": [0]}]), "its own ancestor"),
        (changed(["nodes", 0, "mesh"], 7), r"nodes\[0\]: there is no mesh 7"),
        (changed(["nodes", 0, "scale"], "big"), r"nodes\[0\].scale: Expected"),
        (changed(["accessors", 0, "count"], 9), r"accessors\[0\]: it runs past"),
        (changed(["accessors", 0, "count"], 0), "it has indices, and no vertices"),
        (changed(["accessors", 0, "count"], 2), "index 2 is past its 2 vertices"),
        (changed(["accessors", 0], {"componentType": 5126, "count": 2**40, "type": "VEC3"}), "limit"),
        (changed(["buffers", 0, "uri"], NAN_BUFFER), "NaN"),
        (changed(["buffers", 0, "uri"], "gone.bin"), "'gone.bin' was not found"),
        (changed(["buffers", 0, "uri"], "https://example.invalid/a.bin"), "network"),
        (changed(["asset", "version"], "1.0"), "glTF 1.0"),
        ({"name": "a package"}, "not glTF"),
    ],
)
def test_a_bad_gltf_names_the_file_the_place_and_the_cause(tmp_path, gltf, message):
    with pytest.raises(LoadError, match=rf"bad\.gltf: .*{message}"):
        load(write_json(tmp_path / "bad.gltf", gltf))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.glb", b"", "empty"),
        ("a.glb", b"glTF\2\0\0\0\xff\0\0\0" + bytes(30), "truncated"),
        ("a.gltf", b'{"asset": {"vers', "truncated"),
        ("a.gltf", b'{\n"asset": oops}', "line 2"),
        ("a.glb", b"\x89PNG\r\n", "not a glTF"),
        ("a.glb", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.blend", b"BLENDER", "cannot be opened"),
        ("a.obj", b"Dear diary", "no vertices"),
        ("a.obj", TRIANGLE.encode() + b"f 1 2 9", "line 4: there is no vertex 9"),
        ("a.obj", b"v 0 0 0\nv 1 x 0\n", "line 2"),
        ("a.obj", b"v 0 0 0\nv 1 0\n", "line 2"),
    ],
)
def test_a_foreign_or_truncated_file_gets_one_line(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(LoadError, match=message) as caught:
        load(tmp_path / name)
    assert "\n" not in str(caught.value)


def test_a_missing_texture_is_a_placeholder_with_a_notice(tmp_path):
    gltf = triangle_gltf(
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        textures=[{"source": 0}],
        images=[{"uri": "wo%20od.png"}],
    )
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    path = write_json(tmp_path / "a.gltf", gltf)
    assert load(path).notices == ["The texture 'wo od.png' is shown as a placeholder: it was not found."]
    Image.new("RGB", (3, 2)).save(tmp_path / "WO OD.png")
    document = load(path)
    assert not document.notices
    assert document.scene.roots[0].ranges[0].material.texture.image.pixels.shape == (2, 3, 4)


def test_all_scenes_load_and_a_root_can_be_shared(tmp_path):
    gltf = triangle_gltf(
        scene=1,
        scenes=[{"nodes": [0]}, {"name": "both", "nodes": [1, 0]}],
        nodes=[{"name": "a", "mesh": 0}, {"name": "b"}],
    )
    document = load(write_json(tmp_path / "a.gltf", gltf))
    assert [[root.name for root in scene.roots] for scene in document.scenes] == [["a"], ["b", "a"]]
    assert [scene.is_active for scene in document.scenes] == [False, True]
    assert document.scene.find("/a").scene is document.scene


def test_a_load_reports_progress_and_can_be_cancelled():
    shares = []
    load(CASES / "cycle.gltf", lambda share, doing: shares.append(share))
    assert len(shares) > 2
    assert shares == sorted(shares)
    with pytest.raises(ZeroDivisionError):
        load(CASES / "cycle.gltf", lambda share, doing: 1 / (share < 0.5))


def test_a_skinned_mesh_follows_its_joints_and_not_its_node():
    scene = load(model("Fox")).scene
    fox = next(each for each in everything(scene.roots) if each.kind == "item")
    before = scene.queue().extent().mean(0)
    fox.move(50, 0, 0)
    assert np.allclose(scene.queue().extent().mean(0), before, atol=0.5)
    next(each for each in everything(scene.roots) if each.name == "_rootJoint").move(50, 0, 0)
    assert np.allclose(scene.queue().extent().mean(0) - before, (50, 0, 0), atol=0.5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_a_gltf_saved_in_another_encoding_is_the_same_scene(tmp_path, encoding):
    text = json.dumps(triangle_gltf(nodes=[{"name": "größe", "mesh": 0}]), ensure_ascii=False)
    (tmp_path / "a.gltf").write_bytes(text.encode(encoding))
    assert len(load(tmp_path / "a.gltf").scene.find("/größe").ranges) == 1


@pytest.mark.parametrize("uri", ["caf%C3%A9.bin", "caf%E9.bin", "café.bin"])
def test_a_uri_may_be_escaped_as_utf_8_or_as_windows_1252(tmp_path, uri):
    (tmp_path / "café.bin").write_bytes(bytes(44))
    path = write_json(tmp_path / "a.gltf", triangle_gltf(buffers=[{"byteLength": 44, "uri": uri}]))
    assert len(load(path).scene.find("/a").ranges) == 1


def test_one_name_in_windows_1252_does_not_garble_those_in_utf_8(tmp_path):
    text = json.dumps(triangle_gltf(nodes=[{"name": "chêne", "mesh": 0}, {"name": "OTHER"}]), ensure_ascii=False)
    (tmp_path / "a.gltf").write_bytes(text.encode().replace(b"OTHER", "érable".encode("cp1252")))
    assert load(tmp_path / "a.gltf").store.data.names == ["chêne", "érable"]
