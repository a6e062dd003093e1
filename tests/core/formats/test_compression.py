"""Compressed geometry keeps its order, its exact positions and its declared bounds."""

import numpy as np
import pytest
from support.animated import two_panes
from support.files import FAULTS, model, triangle_gltf, write_json
from support.geometry import DRACO, corners_of, pane_with_every_attribute, primitives_in, source_of, unused_in

from okeditor import Document, SaveError, View, fix, load

MESHOPT = "EXT_meshopt_compression"
EXTENSIONS = {"draco": DRACO, "meshopt": MESHOPT}
# Draco gives normals a length of 1, which those of 8 bits miss by nearly 0.01.
TOLERANCES = {"NORMAL": 0.01, "TANGENT": 2e-3, "TEXCOORD_0": 2**-16, "TEXCOORD_1": 2**-16}
HAIR = FAULTS / "hair-cards-skinned.gltf"
each_method = pytest.mark.parametrize("method", EXTENSIONS)


def compression_of(source, primitive):
    if DRACO in primitive.get("extensions", {}):
        return "draco"
    accessors = [
        source.entry("accessors", each) for each in (primitive["indices"], primitive["attributes"]["POSITION"])
    ]
    views = [source.entry("bufferViews", each["bufferView"]) for each in accessors]
    return "meshopt" if all(MESHOPT in each.get("extensions", {}) for each in views) else None


def compressions_in(path):
    source = source_of(path)
    return [compression_of(source, each) for each in primitives_in(source)]


def assert_same_geometry(path, original):
    source, old = source_of(path), source_of(original)
    for primitive, before in zip(primitives_in(source), primitives_in(old), strict=True):
        corners, expected = corners_of(source, primitive), corners_of(old, before)
        assert corners.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(corners[name], values, rtol=0, atol=TOLERANCES.get(name, 0), err_msg=name)
        box, old_box = (
            each.entry("accessors", own["attributes"]["POSITION"]) for each, own in ((source, primitive), (old, before))
        )
        assert (box["min"], box["max"]) == (old_box["min"], old_box["max"])


@each_method
@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
@pytest.mark.parametrize("name", ["hair", "every attribute", "MuscleCar", "CesiumMilkTruck-meshopt", "Fox"])
def test_geometry_survives_and_the_file_is_valid(validator, tmp_path, method, name, suffix):
    made = {"hair": HAIR, "every attribute": write_json(tmp_path / "in.gltf", pane_with_every_attribute())}
    original, path = made.get(name) or model(name), tmp_path / f"out{suffix}"
    assert load(original).save(path, compress=method) == []
    assert_same_geometry(path, original)
    assert validator.new_errors(path, original) == []
    assert EXTENSIONS[method] in source_of(path).member("extensionsRequired", [])
    assert unused_in(path).items() <= unused_in(original).items()


@each_method
def test_the_file_gets_smaller(tmp_path, method):
    load(HAIR).save(tmp_path / "plain.glb")
    load(HAIR).save(tmp_path / "small.glb", compress=method)
    assert set(compressions_in(tmp_path / "small.glb")) == {method}
    assert (tmp_path / "small.glb").stat().st_size < 0.8 * (tmp_path / "plain.glb").stat().st_size


@pytest.mark.parametrize(("first", "second"), [("draco", "meshopt"), ("meshopt", "draco")])
def test_one_compression_replaces_the_other(validator, tmp_path, first, second):
    document = Document()
    document.add("sphere")
    document.save(tmp_path / "a.glb", compress=first)
    load(tmp_path / "a.glb").save(path := tmp_path / "b.glb", compress=second)
    assert source_of(path).member("extensionsUsed", []) == [EXTENSIONS[second]]
    assert source_of(path).member("extensionsRequired", []) == [EXTENSIONS[second]]
    assert unused_in(path) == {}
    assert validator.errors(path) == []


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
@pytest.mark.parametrize(
    ("name", "method"),
    [("MuscleCar", "draco"), ("CesiumMilkTruck-Draco", "draco"), ("CesiumMilkTruck-meshopt", "meshopt")],
)
def test_new_geometry_is_compressed_as_the_rest_is_and_nothing_is_renumbered(validator, tmp_path, name, method, suffix):
    document = load(model(name))
    document.add("sphere")
    document.import_model(load(HAIR))
    document.save(path := tmp_path / f"a{suffix}")
    before, after = document.store.sources.file, source_of(path)
    assert set(compressions_in(path)) == {method}
    for kind in ("meshes", "accessors"):
        assert after.read_only_entries(kind)[: len(before.array(kind))] == before.read_only_entries(kind)
    assert unused_in(path) == unused_in(model(name))
    assert validator.new_errors(path, model(name)) == []


@each_method
def test_a_fixed_model_stays_compressed_with_the_order_of_the_fix(validator, tmp_path, method):
    load(FAULTS / "concentric-shells.gltf").save(original := tmp_path / "original.glb", compress=method)
    document = load(original)
    fix(document, View(eye=(3, 2, 4), size=(96, 96)))
    assert document.dirty
    document.save(path := tmp_path / "fixed.glb", tidy=True)
    (tmp_path / "plain.glb").write_bytes(document.to_bytes())
    assert set(compressions_in(path)) == {method}
    assert_same_geometry(path, tmp_path / "plain.glb")
    assert unused_in(path) == {}
    assert validator.errors(path) == []


@each_method
def test_beside_an_unknown_extension_only_new_geometry_is_compressed(tmp_path, method):
    document = load(write_json(tmp_path / "a.gltf", triangle_gltf(extensionsUsed=["VENDOR_lod"])))
    document.add("sphere")
    [note] = document.save(compress=method)
    assert "VENDOR_lod" in note
    assert compressions_in(document.path) == [None, method]


def test_draco_does_not_copy_a_shared_list_of_vertices_for_each_primitive(tmp_path):
    builder = two_panes()
    first, second = (mesh["primitives"][0] for mesh in builder.gltf["meshes"])
    first["attributes"] = second["attributes"] = {"POSITION": builder.accessor(np.arange(300).reshape(100, 3))}
    [note] = builder.load(tmp_path).save(compress="draco")
    assert "Draco was not used for 2 of the primitives" in note
    assert compressions_in(tmp_path / "built.gltf") == [None, None]


@each_method
def test_lines_and_points_keep_their_order(validator, tmp_path, method):
    builder = two_panes()
    for mode, mesh in enumerate(builder.gltf["meshes"]):
        mesh["primitives"][0]["mode"] = mode
    builder.load(tmp_path).save(tmp_path / "a.glb", compress=method)
    assert_same_geometry(tmp_path / "a.glb", tmp_path / "built.gltf")
    assert validator.errors(tmp_path / "a.glb") == []


def test_meshopt_leaves_float_weights_plain_for_filament(tmp_path):
    load(HAIR).save(tmp_path / "a.glb", compress="meshopt")
    source = source_of(tmp_path / "a.glb")
    [attributes] = [each["attributes"] for each in primitives_in(source) if "WEIGHTS_0" in each["attributes"]]
    weights = source.entry("accessors", attributes["WEIGHTS_0"])
    assert "extensions" not in source.entry("bufferViews", weights["bufferView"])


def test_an_unknown_method_is_refused(tmp_path):
    with pytest.raises(SaveError, match="use meshopt or draco"):
        load(HAIR).save(tmp_path / "a.glb", compress="zip")
    assert list(tmp_path.iterdir()) == []
