import json
import struct
import unicodedata

import DracoPy
import meshopt
import numpy as np
import pytest
from support.files import triangle_gltf, write_json
from support.samples import Gltf

from okeditor import LoadError, load

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 2, 0], [1, 2, 0]], "f4")


@pytest.fixture
def mesh_of(tmp_path):
    return lambda gltf: load(write_json(tmp_path / "a.gltf", gltf)).scene.roots[0].ranges[0].mesh


@pytest.mark.parametrize("index_type", [None, "u1", "u2", "u4", "i4", "f4"])
@pytest.mark.parametrize(
    ("mode", "expected"),
    list(enumerate(["0 1 2 3 4", "01 23", "01 12 23 34 40", "01 12 23 34", "012", "012 132 234", "120 230 340"])),
)
def test_the_seven_modes_follow_the_specification(mesh_of, mode, expected, index_type):
    gltf = Gltf()
    indices = {"indices": gltf.accessor([4, 3, 2, 1, 0], index_type)} if index_type else {}
    mesh = mesh_of(gltf.item({"POSITION": gltf.accessor(POINTS[:5][:: -1 if indices else 1])}, mode=mode, **indices))
    wanted = POINTS[[[int(digit) for digit in word] for word in expected.split()]]
    assert np.array_equal(mesh.positions[mesh.indices].reshape(-1, mesh.topology, 3), wanted)
    assert mesh.normals is None


@pytest.mark.parametrize("backed", [True, False])
def test_a_sparse_accessor_replaces_values_or_zeros(mesh_of, backed):
    gltf = Gltf()
    sparse = {
        "count": 2,
        "indices": {"bufferView": gltf.view(bytes([9, 0, 2])), "byteOffset": 1, "componentType": 5121},
        "values": {"bufferView": gltf.view(POINTS.tobytes()), "byteOffset": 48},
    }
    gltf.item({"POSITION": gltf.accessor(POINTS[:3], sparse=sparse)})
    if not backed:
        del gltf["accessors"][0]["bufferView"]
    assert mesh_of(gltf).positions.tolist() == [[0, 2, 0], [backed, 0, 0], [1, 2, 0]]


def test_interleaved_and_quantized_attributes(mesh_of):
    rows = [(-300, 0, 7, -128, 127, 0, 65535, 0, 255, 51, 0), (1, 2, 3, 0, 0, -127, 0, 13107, 0, 0, 255)] * 3
    gltf = Gltf()
    view = gltf.view(b"".join(struct.pack("<3h2x3bx2H3Bx", *row) for row in rows)[:-1], byteStride=20)
    layout = {"POSITION": (0, 5122, 3), "NORMAL": (8, 5120, 3), "TEXCOORD_0": (12, 5123, 2), "COLOR_0": (16, 5121, 3)}
    for offset, kind, width in layout.values():
        entry = {"byteOffset": offset, "componentType": kind, "type": f"VEC{width}", "normalized": offset > 0}
        gltf.add("accessors", entry | {"bufferView": view, "count": 6})
    mesh = mesh_of(gltf.item({name: at for at, name in enumerate(layout)}))
    assert np.allclose(
        np.hstack([mesh.positions, mesh.normals, mesh.uvs, mesh.colors])[4:],
        [(-300, 0, 7, -1, 1, 0, 1, 0, 1, 0.2, 0, 1), (1, 2, 3, 0, 0, -1, 0, 0.2, 0, 0, 1, 1)],
    )


def draco_gltf(change=bytes, **options):
    gltf = Gltf()
    data = DracoPy.encode(POINTS[:4], np.array([[0, 1, 2], [2, 1, 3]]), **options)
    [position] = DracoPy.decode(data).attributes
    packed = {"bufferView": gltf.view(change(data)), "attributes": {"POSITION": position["unique_id"]}}
    accessor = gltf.add("accessors", {"componentType": 5126, "count": 4, "type": "VEC3"})
    return gltf.item({"POSITION": accessor}, extensions={"KHR_draco_mesh_compression": packed})


@pytest.mark.parametrize("options", [{}, {"preserve_order": True}, {"create_metadata": True}])
def test_draco_in_each_encoding(mesh_of, options):
    mesh = mesh_of(draco_gltf(**options))
    a, b, c = mesh.positions[mesh.indices.reshape(-1, 3).T]
    assert np.allclose(np.cross(b - a, c - a), [(0, 0, 1)] * 2, atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [lambda data: data[:40], lambda data: data[1:], lambda data: data[:13] + b"\xff\xff\xff\xff\1" + data[14:]],
)
def test_damaged_draco_is_refused(mesh_of, change):
    with pytest.raises(LoadError, match=r"meshes\[0\].primitives\[0\]: its Draco data is damaged"):
        mesh_of(draco_gltf(change))


@pytest.mark.parametrize(("extension", "version"), [("EXT_meshopt_compression", 0), ("KHR_meshopt_compression", 1)])
def test_meshopt_with_a_filter_and_a_fallback_buffer(mesh_of, extension, version):
    gltf = Gltf(buffers=[{"byteLength": 96, "extensions": {extension: {"fallback": True}}}])
    for values, mode, stride, more in (
        (meshopt.encode_filter_exp(POINTS, 15), "ATTRIBUTES", 12, {"filter": "EXPONENTIAL"}),
        (np.arange(6, dtype="u4"), "TRIANGLES", 4, {}),
    ):
        data = meshopt.encode_gltf_buffer(values, mode, version)
        packed = {"buffer": gltf.buffer(data), "byteLength": len(data), "byteStride": stride, "count": 6, "mode": mode}
        gltf.add("bufferViews", {"buffer": 0, "byteLength": 6 * stride, "extensions": {extension: packed | more}})
    gltf.item({"POSITION": gltf.accessor(POINTS * 0, bufferView=0)}, indices=gltf.accessor([0] * 6, "u4", bufferView=1))
    mesh = mesh_of(gltf)
    assert np.array_equal(mesh.positions[mesh.indices], POINTS)


def test_instances_are_placed_inside_their_node_and_a_mirrored_one_keeps_its_front(mesh_of):
    gltf = Gltf()
    attributes = {
        "TRANSLATION": gltf.accessor([[5, 0, 0], [0, 0, 0]]),
        "ROTATION": gltf.accessor([[0, 0, 23170, 23170], [0, 0, 0, 32767]], "i2", normalized=True),
        "SCALE": gltf.accessor([[2, 2, 2], [-1, 1, 1]]),
    }
    node = {"extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}
    mesh = mesh_of(gltf.item({"POSITION": gltf.accessor(POINTS[:3])}, node))
    assert np.allclose(mesh.positions[mesh.indices, :2], [(5, 0), (5, 2), (3, 0), (0, 1), (-1, 0), (0, 0)], atol=1e-3)


def test_attributes_with_small_faults_are_mended(tmp_path):
    gltf = Gltf()
    attributes = {
        "POSITION": gltf.accessor(POINTS[:3]),
        "NORMAL": gltf.accessor([[np.nan] * 3, [0, np.inf, 1], [0, 0, 1], [0, 0, 1]]),
        "TEXCOORD_0": gltf.accessor(POINTS[:3]),
        "TEXCOORD_1": gltf.accessor(POINTS[:2, :2]),
        "COLOR_0": gltf.accessor([[255, 51, 0]] * 3, "u1"),
    }
    document = load(write_json(tmp_path / "a.gltf", gltf.item(attributes)))
    mesh = document.scene.roots[0].ranges[0].mesh
    assert mesh.normals.tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 1]]
    assert np.array_equal(mesh.uvs, POINTS[:3, :2])
    assert np.allclose(mesh.colors, (1, 0.2, 0, 1))
    assert mesh.uvs2 is None
    assert document.notices == ["meshes[0].primitives[0]: TEXCOORD_1 is left out: it has 2 values for 3 positions."]


def test_json_with_small_faults_opens_and_is_mended_only_by_an_edit(tmp_path, validator):
    gltf = triangle_gltf(
        nodes=[{"name": 7, "mesh": 0, "children": None, "matrix": [], "extensions": [], "extras": {"kept": None}}],
        materials=[{"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0]}, "emissiveFactor": [0, 0, 0, 1]}],
        animations=None,
    )
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    document = load(path := write_json(tmp_path / "a.gltf", gltf))
    item = document.scene.find("/7")
    assert item.ranges[0].material.color == (1, 0, 0, 1)
    assert item.extras == {"kept": None}
    assert document.to_bytes()
    assert not document.save()
    assert json.loads(path.read_text()) == gltf
    item.name = "seven"
    document.save()
    assert validator.errors(path) == []


def test_half_a_character_in_a_name_is_replaced(tmp_path):
    gltf = triangle_gltf(nodes=[{"name": "\\ud83d 👩 \ud83d"}])
    assert load(write_json(tmp_path / "a.gltf", gltf)).scene.roots[0].name == "\\ud83d 👩 \ufffd"


def test_a_buffer_longer_than_it_says_is_converted_whole(tmp_path, validator):
    gltf = triangle_gltf()
    gltf["buffers"][0]["byteLength"] = 1
    load(write_json(tmp_path / "a.gltf", gltf)).save(tmp_path / "b.glb")
    assert validator.errors(tmp_path / "b.glb") == []
    (tmp_path / "c.glb").write_bytes((tmp_path / "b.glb").read_bytes().replace(b'"byteLength":44', b'"byteLength": 1'))
    load(tmp_path / "c.glb").save(tmp_path / "d.gltf")
    assert validator.errors(tmp_path / "d.gltf") == []


def test_a_camera_that_cannot_be_does_not_stop_its_file(tmp_path):
    gltf = triangle_gltf(nodes=[{"camera": 0}], cameras=[{"type": "perspective", "perspective": {"yfov": 45}}])
    [notice] = load(write_json(tmp_path / "a.gltf", gltf)).notices
    assert notice.startswith("cameras[0] is given a plain lens")


@pytest.mark.parametrize(("start", "pad", "over"), [(b"", b"\0\0", 0), (b"\xef\xbb\xbf", b"", 0), (b"", b" ", 2)])
def test_a_glb_with_careless_padding_opens(tmp_path, start, pad, over):
    text = start + json.dumps(triangle_gltf(nodes=[{"name": "é"}]), ensure_ascii=False).encode() + pad
    (tmp_path / "A.GLB").write_bytes(
        struct.pack("<4s3I4s", b"glTF", 2, 20 + len(text) + over, len(text), b"JSON") + text
    )
    assert load(tmp_path / "A.GLB").scene.roots[0].name == "é"


@pytest.mark.parametrize(
    "uri",
    [
        "ma%C3%AFs%20100%25.bin",
        "maïs 100%.bin",
        "ma%EFs 100%25.bin",
        ".\\MAÏS 100%.bin",
        unicodedata.normalize("NFD", "maïs 100%.bin"),
    ],
)
def test_a_buffer_is_found_by_its_name_as_exporters_write_it(tmp_path, mesh_of, uri):
    (tmp_path / "maïs 100%.bin").write_bytes(POINTS[3:].tobytes() + bytes([0, 0, 1, 0, 2, 0, 0, 0]))
    assert np.array_equal(mesh_of(triangle_gltf(buffers=[{"uri": uri, "byteLength": 44}])).positions, POINTS[3:])


def test_primitives_that_share_one_large_accessor_do_not_each_count_it(tmp_path):
    gltf = Gltf()
    attributes = {"POSITION": gltf.accessor(np.tile(POINTS, (40_000, 1)), "i2")}
    gltf.item(attributes, indices=gltf.accessor([0, 1, 2], "u1"))["meshes"][0]["primitives"] *= 2000
    ranges = load(write_json(tmp_path / "a.gltf", gltf)).scene.roots[0].ranges
    assert len(ranges) == 2000
    assert len(ranges[-1].mesh.positions) == 3
