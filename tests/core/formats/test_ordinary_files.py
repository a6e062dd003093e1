"""Files that real tools write, and that must open as they are meant."""

import json
import struct

import numpy as np
import pytest
from support.files import FAULTS, triangle_gltf, write_json

from okeditor import LoadError, load

MAP = np.array([500_000.25, 4_649_776.5, 120.0])
TRIANGLE = np.array([[0, 0, 0], [0.013, 0, 0], [0, 0.007, 0.001]])


def world_points(document):
    items = [document.scene.find(each.path) for each in document.scene.roots[0].draw()]
    items += [each for each in document.scene.roots[1:] if each.kind == "item"]
    return np.vstack([each.ranges[0].mesh.positions + each.world_matrix[:3, 3] for each in items])


@pytest.mark.parametrize("name", ["as opened", "a.glb", "a.obj"])
def test_a_sphere_at_map_coordinates_stays_a_sphere(tmp_path, name):
    document = load(FAULTS / "far-from-origin.obj")
    if name != "as opened":
        document.export(tmp_path / name)
        document = load(tmp_path / name)
    assert np.abs(np.linalg.norm(world_points(document) - (500_000, 4_649_776, 0), axis=1) - 1).max() < 2e-4


def rows(points, form):
    return "".join(form.format(" ".join(map(repr, point))) for point in points.tolist())


@pytest.mark.parametrize("form", ["obj", "stl", "ply", "binary ply"])
def test_every_text_and_double_format_keeps_its_millimetres(tmp_path, form):
    points = MAP + TRIANGLE
    properties = "element vertex 3\n" + "".join(f"property double {name}\n" for name in "xyz") + "end_header\n"
    corners = rows(points, "vertex {}\n")
    data = {
        "obj": (rows(points, "v {}\n") + "f 1 2 3\n").encode(),
        "stl": f"solid\nfacet normal 0 0 1\nouter loop\n{corners}endloop\nendfacet\nendsolid\n".encode(),
        "ply": ("ply\nformat ascii 1.0\n" + properties + rows(points, "{}\n")).encode(),
        "binary ply": f"ply\nformat binary_little_endian 1.0\n{properties}".encode()
        + struct.pack("<9d", *points.ravel()),
    }[form]
    (path := tmp_path / f"a.{form[-3:]}").write_bytes(data)
    assert np.abs(world_points(load(path)) - points).max() < 1e-7


def objects_at(tmp_path, *places, size=1000):
    text = "".join(f"o part\n{rows(place + TRIANGLE * size, 'v {}' + chr(10))}f -3 -2 -1\n" for place in places)
    (tmp_path / "a.obj").write_text(text)
    return load(tmp_path / "a.obj")


def test_roots_share_one_origin_so_that_they_sort_as_before(tmp_path):
    first, second = objects_at(tmp_path, MAP, MAP + 50).scene.roots
    assert first.position == second.position != (0, 0, 0)


def test_an_ordinary_model_is_not_moved(tmp_path):
    assert {each.position for each in objects_at(tmp_path, 300, 900).scene.roots} == {(0, 0, 0)}


def test_a_stray_object_at_the_origin_does_not_cost_the_others_their_shape(tmp_path):
    expected = np.vstack([TRIANGLE, MAP + TRIANGLE])
    assert np.abs(world_points(objects_at(tmp_path, 0, MAP, size=1)) - expected).max() < 1e-7


def test_an_empty_primitive_is_left_out_and_kept_on_save(tmp_path):
    document = load(FAULTS / "empty-primitive.gltf")
    [pane] = document.scene.roots
    assert len(pane.ranges) == len(document.scene.draw()) == 1
    pane.name = "renamed"
    document.save(tmp_path / "a.gltf")
    assert (
        json.loads((tmp_path / "a.gltf").read_text())["meshes"]
        == json.loads((FAULTS / "empty-primitive.gltf").read_text())["meshes"]
    )
    document.export(tmp_path / "a.glb")
    assert len(load(tmp_path / "a.glb").scene.draw()) == 1


@pytest.mark.parametrize("keep_one", [False, True])
def test_empty_primitives_of_every_kind(validator, tmp_path, keep_one):
    gltf = triangle_gltf()
    gltf["accessors"] += [
        {"componentType": 5126, "count": 0, "type": "VEC3"},
        {"componentType": 5123, "count": 0, "type": "SCALAR"},
    ]
    empty = [{"attributes": {}}, {"attributes": {"POSITION": 2}}, {"attributes": {"POSITION": 0}, "indices": 3}]
    gltf["meshes"][0]["primitives"] = empty + (gltf["meshes"][0]["primitives"] if keep_one else [])
    document = load(write_json(tmp_path / "a.gltf", gltf))
    document.scene.roots[0].duplicate()
    document.save()
    document.export(tmp_path / "a.glb")
    assert (
        len(load(tmp_path / "a.gltf").scene.draw())
        == len(load(tmp_path / "a.glb").scene.draw())
        == (2 if keep_one else 0)
    )
    assert validator.errors(tmp_path / "a.glb") == []


@pytest.mark.parametrize(
    "asset", [{"version": "2.1"}, {"version": "2.3", "minVersion": "2.0"}, {"version": 2, "minVersion": 2}]
)
def test_a_later_minor_version_opens(tmp_path, asset):
    assert len(load(write_json(tmp_path / "a.gltf", triangle_gltf(asset=asset))).scene.draw()) == 1


@pytest.mark.parametrize("least", ["2.1", "2.10", "3.0"])
def test_min_version_is_honoured(tmp_path, least):
    with pytest.raises(LoadError, match=f"minVersion: it needs a reader of glTF {least}"):
        load(write_json(tmp_path / "a.gltf", triangle_gltf(asset={"version": "2.10", "minVersion": least})))
