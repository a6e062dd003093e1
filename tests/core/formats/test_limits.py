"""A file past a limit is refused before memory is allocated. Within the limits, size and depth are no obstacle."""

import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from support.files import triangle_gltf, write_json
from support.samples import Gltf

from okeditor import LoadError, load
from okeditor.core.formats.gltf import json_limits
from okeditor.core.formats.limits import MAX_ENTRIES, MAX_JSON_DEPTH

HEAD = '{"asset": {"version": "2.0"}, "extras": {"a": "[{\\"\\\\"}, '


def zeros(count, meshes=1):
    gltf = Gltf()
    for _ in range(meshes):
        gltf.item({"POSITION": gltf.add("accessors", {"componentType": 5126, "count": count, "type": "VEC3"})})
    return gltf


def instances():
    gltf = Gltf()
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": gltf.accessor(np.zeros((1000, 3)))}}}
    gltf.item({"POSITION": gltf.accessor(np.zeros((30_000, 3)))}, {"extensions": instancing})["nodes"] *= 50
    return gltf


def ranges():
    gltf = triangle_gltf()
    gltf["meshes"][0]["primitives"] *= 5000
    gltf["nodes"] *= 5000
    return gltf


def images():
    materials = [{"emissiveTexture": {"index": at}} for at in range(2100)]
    textures = [{"source": at} for at in range(2100)]
    return triangle_gltf(images=[{"uri": "a.png"}] * 2100, textures=textures, materials=materials)


def far_away():
    return triangle_gltf(
        nodes=[{"name": "a", "scale": [1e14] * 3, "children": [1]}, {"name": "b", "scale": [1e14] * 3, "mesh": 0}]
    )


PAST_A_LIMIT = {
    "nodes": (
        ".gltf",
        lambda: HEAD + '"nodes": [' + "{}," * MAX_ENTRIES + "{}]}",
        "more nodes than the limit of 2,000,000",
    ),
    "nesting": (".gltf", lambda: HEAD + '"a": ' + "[" * 10**6, "limit of 128 levels"),
    "zeros": (".gltf", lambda: zeros(10**7), r"accessors\[0\]: it has 10,000,000 values and no data"),
    "accessors": (".gltf", lambda: zeros(999_999, 500), r"accessors\[0\]: .* limit of 4 GB"),
    "instances": (".gltf", instances, r"nodes\[0\]: .* limit of 4 GB"),
    "ranges": (".gltf", ranges, r"nodes\[0\]: .* limit of 4 GB"),
    "images": (".gltf", images, r"images\[0\]: .* limit of 32 GB"),
    "distance": (".gltf", far_away, "node 1 'b': it reaches further"),
    "objects": (".obj", lambda: "v 0 0 0\n" + "o\n" * (MAX_ENTRIES + 1), "more objects and groups than the limit"),
    "polygon": (".obj", lambda: "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 3 2" + " 1 2 3" * 7000, "line 4: a concave face"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_a_file_is_refused_in_little_memory(tmp_path, name):
    suffix, make, message = PAST_A_LIMIT[name]
    Image.new("1", (2048, 2048)).save(tmp_path / "a.png")
    (path := tmp_path / f"a{suffix}").write_text(made if isinstance(made := make(), str) else json.dumps(made))
    tracemalloc.start()
    try:
        with pytest.raises(LoadError, match=message):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("chunk", [3, 1 << 20])
def test_extras_may_nest_up_to_the_limit_whatever_strings_hold(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(json_limits, "_CHUNK", chunk)
    extras = '[[["\\' * 50
    for _ in range(MAX_JSON_DEPTH - 3):
        extras = {"]\\": extras}
    document = load(write_json(tmp_path / "a.gltf", triangle_gltf(nodes=[{"extras": extras}])))
    document.duplicate(document.scene.roots)
    document.save()
    assert [root.extras for root in load(document.path).scene.roots] == [extras] * 2
    with pytest.raises(LoadError, match="nested"):
        load(write_json(tmp_path / "a.gltf", triangle_gltf(nodes=[{"extras": [extras]}])))


def test_a_chain_50_000_deep_opens_draws_and_saves(tmp_path):
    nodes = [{"translation": [1, 0, 0], "children": [at + 1]} for at in range(50_000)] + [{"mesh": 0}]
    (tmp_path / "a.gltf").write_text(json.dumps(triangle_gltf(nodes=nodes)))
    load(tmp_path / "a.gltf").export(tmp_path / "b.glb")
    scene = load(tmp_path / "b.glb").scene
    assert len(scene.draw()) == 1
    assert scene.queue().extent().min(0).tolist() == [50_000, 0, 0]


def test_notices_and_messages_stay_short(tmp_path):
    names = ["x" * 9999, *map(str, range(500))]
    (tmp_path / "a.obj").write_text("v 0 0 0\n" + "".join(f"mtllib {name}.mtl\n" for name in names))
    notices = load(tmp_path / "a.obj").notices
    assert len(notices) == 51
    assert max(map(len, notices)) < 700
    assert "more notices" in notices[-1]
