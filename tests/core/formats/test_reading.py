import base64
import json

import numpy as np
import pytest
from PIL import Image
from support.files import CASES, model, triangle_gltf, write_json
from support.scenes import everything

from okeditor import LoadError, load

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
QUAD_OBJ = "mtllib a.mtl\no größe\n" + TRIANGLE + "v 1.5 1.5 0\nvt 0 0\nusemtl rot é\nf 1/1 2/1 4/1 3/1\n"
QUAD_MTL = "newmtl rot é\nKd 1 0.5 0\nd 0.5\n"


def obj(tmp_path, text, mtl=None):
    if mtl is not None:
        (tmp_path / "a.mtl").write_text(mtl)
    (tmp_path / "a.obj").write_text(text)
    return load(tmp_path / "a.obj")


def area(mesh):
    a, b, c = mesh.positions[mesh.indices.reshape(-1, 3).T]
    return np.cross(b - a, c - a)[:, 2] / 2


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
        ("a.fbx", b"Kaydara", "cannot be opened"),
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


@pytest.mark.parametrize("suffix", [".gltf", ".glb", ".obj"])
def test_mutated_files_open_or_are_refused(tmp_path, renderer, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"a{suffix}"
    load(CASES / "self-overlap.gltf").export(path)
    original, opened = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(300):
        data = original.copy()
        data[rng.integers(len(data), size=2)] = rng.choice(list(b"0123456789-e. \xff"), 2)
        path.write_bytes(data.tobytes())
        try:
            renderer.render(load(path).scene)
            opened += 1
        except LoadError:
            pass
    assert 10 < opened < 300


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
    assert not document.notices and document.scene.roots[0].ranges[0].material.texture.image.pixels.shape == (2, 3, 4)


def test_a_private_file_gets_into_no_saved_model(tmp_path):
    (tmp_path / "secret.txt").write_text("hunter2 " * 9)
    (folder := tmp_path / "model").mkdir()
    gltf = triangle_gltf(images=[{"uri": "../secret.txt"}])
    gltf["buffers"].append({"uri": "../secret.txt", "byteLength": 72})
    (out := tmp_path / "out").mkdir()
    for name in ("a.glb", "a.gltf"):
        load(write_json(folder / "a.gltf", gltf)).save(out / name)
    assert not any(b"hunter2" in each.read_bytes() for each in out.iterdir())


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
    assert len(shares) > 2 and shares == sorted(shares)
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


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace(" ", "\t").encode(),
        lambda text: text.replace(".5", ",5").encode(),
        lambda text: text.replace("\n", "  # a note\n").replace(" 2/1", " \\\n2/1").encode(),
    ],
)
def test_an_obj_saved_another_way_is_the_same_scene(tmp_path, save):
    (tmp_path / "a.mtl").write_bytes(save(QUAD_MTL))
    (tmp_path / "A.OBJ").write_bytes(save(QUAD_OBJ))
    document = load(tmp_path / "A.OBJ")
    [(mesh, material)] = document.scene.find("/größe").ranges
    assert not document.notices and area(mesh).sum() == 1.5
    assert material.name == "rot é" and material.color == pytest.approx((1, 0.214, 0, 0.5), abs=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_gltf_saved_in_another_encoding_is_the_same_scene(tmp_path, encoding):
    text = json.dumps(triangle_gltf(nodes=[{"name": "größe", "mesh": 0}]), ensure_ascii=False)
    (tmp_path / "a.gltf").write_bytes(text.encode(encoding))
    assert len(load(tmp_path / "a.gltf").scene.find("/größe").ranges) == 1


def test_utf_8_is_never_taken_for_another_encoding(tmp_path):
    assert obj(tmp_path, f"o ℃℃👩✅\n{TRIANGLE}f 1 2 3").scene.roots[0].name == "℃℃👩✅"


def test_lines_and_materials_that_mean_nothing_get_a_notice(tmp_path):
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl m\0\n{TRIANGLE}face 1 2 3\nf 1 2 3", "")
    assert document.notices == [
        "Skipped 1 line not understood, from line 6: 'face 1 2 3'.",
        "The material 'm' is shown in grey: no MTL file defines it.",
    ]


def test_obj_objects_groups_and_materials_become_nodes_and_ranges(tmp_path):
    faces = "o house\ng wall\nusemtl a\nf -3 -2 -1\nusemtl b\nf 1 2 3\ng roof\nf 1 2 3\no car\nl 1 2 3\n"
    scene = obj(tmp_path, TRIANGLE + faces).scene
    assert [(d.path, d.range) for root in scene.roots for d in root.draw()] == [
        ("/house/wall", 0), ("/house/wall", 1), ("/house/roof", 0), ("/car", 0),
    ]  # fmt: skip


@pytest.mark.parametrize("corners", ["1 2 3 4 5 6", "3 4 5 6 1 2", "6 5 4 3 2 1", "5 6 1 2 3 4"])
def test_a_concave_polygon_keeps_its_shape_and_winding(tmp_path, corners):
    ell = "".join(f"v {x} {y} 0\n" for x, y in ((0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)))
    areas = area(obj(tmp_path, f"{ell}f {corners}").scene.roots[0].ranges[0].mesh) * (-1 if corners[0] == "6" else 1)
    assert areas.min() >= 0 and areas.sum() == 5


def test_mtl_prefers_d_and_finds_textures_named_on_another_machine(tmp_path):
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "maps" / "old wood.png")
    Image.new("L", (2, 2), 100).save(tmp_path / "holes.png")
    mtl = (
        "newmtl Material #25\nTr 0.9\nd 0.75\nmap_Kd -s 2 2 1 -clamp on C:\\Art\\Maps\\Old Wood.PNG\nmap_d holes.png\n"
    )
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl Material #25\n{TRIANGLE}f 1 2 3", mtl)
    material = document.scene.roots[0].ranges[0].material
    assert not document.notices and (material.name, material.color[3]) == ("Material #25", 0.75)
    assert tuple(material.texture.image.pixels[0, 0]) == (255, 0, 0, 100) and material.texture.wrap[0] == "clamp"


def test_a_missing_mtl_gives_grey_and_a_notice(tmp_path):
    document = obj(tmp_path, f"mtllib gone.mtl\nusemtl m\n{TRIANGLE}f 1 2 3")
    assert document.notices == ["The materials of 'gone.mtl' are shown in grey: it was not found."]
