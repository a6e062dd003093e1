import struct
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image
from support.files import CASES
from support.samples import PLY_FACES, PLY_POINTS, STL_TEXT, ply

from okeditor import LoadError, SaveError, load

SAVED_AGAIN = [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.encode("utf-16"),
    lambda text: text.encode("latin-1"),
    lambda text: text.replace(" ", "\t").encode(),
    lambda text: ("\n" + text.replace("\n", " \n\n  ").rstrip()).encode(),
    lambda text: text.replace(".5", ",5").encode(),
]


def opened(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return load(tmp_path / name)


def corners(mesh, name="positions"):
    return getattr(mesh, name)[mesh.indices]


def test_trimesh_is_imported_only_for_its_formats():
    script = "import okeditor, sys; okeditor.load(sys.argv[1]); sys.exit('trimesh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, CASES / "cycle.gltf"]).returncode == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.PLY", {}), ("a.ply", {"encoding": "ascii"}), ("a.STL", {}), ("a.stl", {"file_type": "stl_ascii"})],
)
def test_what_trimesh_writes_opens_and_is_saved_as_gltf(tmp_path, validator, name, options):
    ball = trimesh.creation.icosphere(1)
    ball.export(tmp_path / name, **options)
    document = load(tmp_path / name)
    with pytest.raises(SaveError):
        document.save()
    document.save(tmp_path / "a.glb")
    [(mesh, _)] = load(tmp_path / "a.glb").scene.roots[0].ranges
    assert np.allclose(corners(mesh), ball.triangles.reshape(-1, 3), atol=1e-6)
    assert validator.errors(tmp_path / "a.glb") == []


@pytest.mark.parametrize(
    "data", [ply("<"), ply(">") + b"\n", ply(""), *(save(ply("").decode()) for save in SAVED_AGAIN)], ids=range(10)
)
def test_a_ply_of_triangles_among_quads_is_the_same_in_every_form(tmp_path, data):
    document = opened(tmp_path, "a.ply", data)
    [(mesh, material)] = document.scene.find("/a").ranges
    assert corners(mesh).tolist() == [list(PLY_POINTS[at][:3]) for at in (0, 1, 2, 0, 2, 3, *PLY_FACES[1])]
    assert corners(mesh, "colors")[0] == pytest.approx((1, 0.216, 0, 1), abs=1e-3)
    assert (material.color, material.alpha_mode, document.notices) == ((1, 1, 1, 1), "opaque", [])


def small_ply(tmp_path, header, rows, comment=""):
    points = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    text = f"ply\nformat ascii 1.0\n{comment}{points}{header}end_header\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n{rows}"
    return opened(tmp_path, "a.ply", text.encode()).scene.roots[0].ranges


def test_ply_points_edges_and_strips(tmp_path):
    [(points, _)] = small_ply(tmp_path, "element face 0\nproperty list uchar int vertex_index\n", "")
    [(edges, _)] = small_ply(tmp_path, "element edge 1\nproperty int vertex1\nproperty int vertex2\n", "3 1")
    [(strips, _)] = small_ply(
        tmp_path, "element tristrips 1\nproperty list int int vertex_indices\n", "8 0 1 2 3 -1 3 2 1"
    )
    assert [(each.topology, each.indices.tolist()) for each in (points, edges, strips)] == [
        (1, [0, 1, 2, 3]), (2, [3, 1]), (3, [0, 1, 2, 2, 1, 3, 3, 2, 1]),
    ]  # fmt: skip


def test_ply_faces_have_their_own_colours_uvs_and_textures(tmp_path):
    Image.new("RGB", (3, 2)).save(tmp_path / "old wall.png")
    lists = "element face 2\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\n"
    header = lists + "".join(f"property uchar {name}\n" for name in ("red", "green", "blue", "alpha"))
    rows = "3 0 1 2 6 0 0 1 0 0 1 255 0 0 255\n3 2 1 3 6 0 0 0 0 1 0.25 0 0 255 51\n"
    [(mesh, material)] = small_ply(tmp_path, header, rows, "comment TextureFile Old Wall.png\n")
    assert np.allclose(corners(mesh, "colors")[[1, 4]], [(1, 0, 0, 1), (0, 0, 1, 0.2)])
    assert corners(mesh, "uvs")[[1, 5]].tolist() == [[1, 1], [1, 0.75]]
    assert material.texture.image.pixels.shape == (2, 3, 4)
    assert material.alpha_mode == "blend"


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.upper().encode(),
        lambda text: text.replace("ce\n", "ce\0\n").encode(),
        *SAVED_AGAIN,
    ],
)
def test_each_solid_of_a_text_stl_is_a_node(tmp_path, save):
    roots = opened(tmp_path, "a.stl", save(STL_TEXT)).scene.roots
    assert [root.name.lower() for root in roots] == ["vertex pièce", "a"]
    assert corners(roots[1].ranges[0].mesh).tolist() == [[0, 0, 0], [1.5, 0, 0], [0, 1, 0]]


def binary_stl(count, header=b"solid made by a CAD program", x=1):
    return header.ljust(80) + struct.pack("<I12fH", count, 0, 0, 1, 0, 0, 0, x, 0, 0, 0, 1, 0, 0)


@pytest.mark.parametrize(
    "data", [binary_stl(1), binary_stl(0), binary_stl(1) + b"\r\n", binary_stl(1, bytes(80)), binary_stl(1, b"\0solid")]
)
def test_a_binary_stl_may_start_with_solid_lack_its_count_or_have_a_tail(tmp_path, data):
    [(mesh, _)] = opened(tmp_path, "a.stl", data).scene.roots[0].ranges
    assert corners(mesh).tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


BAD = [
    ("a.stl", binary_stl(2**31), "truncated, or not STL: its header promises 2,147,483,648 triangles, and it has 1"),
    ("a.stl", binary_stl(1, x=np.nan), "facet 1: a position is NaN"),
    ("a.stl", STL_TEXT[:-30].encode(), "truncated"),
    ("a.stl", STL_TEXT.replace("1.5", "x").encode(), "line 5: 'vertex x 0 0' should be 3 numbers"),
    ("a.stl", STL_TEXT.replace("1.5 0 0", "1.5 0").encode(), "line 5"),
    ("a.stl", STL_TEXT.replace("vertex 0 1 0", "").encode(), "line 1: a facet"),
    ("a.stl", b"solid\nendsolid", "no triangles"),
    ("a.stl", b"Dear diary", "not an STL"),
    ("a.ply", b"Dear diary", "not a PLY"),
    ("a.ply", ply("").replace(b"property list", b"?"), "gives the element 'face' no property"),
    ("a.ply", ply("")[:60], "truncated"),
    ("a.ply", ply("<")[:-3], "truncated: it ends in face 2 of 2"),
    ("a.ply", ply("<").replace(b"vertex 5", b"vertex 99999999999"), "truncated: it ends in vertex"),
    ("a.ply", ply("").replace(b"face 2", b"face 99999999999"), "truncated: it ends in face 3"),
    ("a.ply", ply("").replace(b"float x", b"real x"), "line 5: 'property real x' is not understood"),
    ("a.ply", ply("").replace(b"1.5", b"x"), "line 15: .* should be numbers"),
    ("a.ply", ply("").replace(b"1.5", b"nan"), "vertex 1: its position is NaN"),
    ("a.ply", ply("").replace(b"3 1 4 2", b"3 1 5 2"), "face 1: there is no vertex 5"),
    ("a.ply", ply("").replace(b"3 1 4 2", b"3 1 4"), "line 20: '3 1 4' is too short for a face"),
]


@pytest.mark.parametrize(("name", "data", "message"), BAD, ids=[each[2] for each in BAD])
def test_a_bad_file_names_the_place_and_the_cause(tmp_path, name, data, message):
    with pytest.raises(LoadError, match=f"{name}: .*{message}"):
        opened(tmp_path, name, data)
