"""The inventory of a model, and the stats command."""

import base64
import gc
import io
import json
import weakref

import numpy as np
import PIL.Image
import pytest
from support.command import okeditor
from support.files import model, triangle_gltf, write_json
from support.scenes import alpha_texture, group, pane, scene_of

from okeditor import Document, inventory, load
from okeditor.core.analysis.assets.records import titled
from okeditor.core.analysis.assets.textures import alpha_content, texture_bytes
from okeditor.core.data.text import byte_size
from okeditor.core.diagnose.wording import draw_numbers


def png(alpha):
    pixels = np.full((4, 4, 4), 200, np.uint8)
    pixels[..., 3] = alpha
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


HOLES, SOLID = png([0, 255, 255, 255]), png(255)


def embedded(name, data):
    return {"name": name, "uri": "data:image/png;base64," + base64.b64encode(data).decode()}


def mesh(name, position, material, **more):
    return {
        "name": name,
        "primitives": [{"attributes": {"POSITION": position}, "indices": 1, "material": material, **more}],
    }


@pytest.fixture
def wasteful(tmp_path):
    """Has one of each kind of unused and duplicate asset, and of each that only looks like one."""
    gltf = triangle_gltf()
    leaf = {"alphaMode": "MASK", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    variant = {"extensions": {"KHR_materials_variants": {"mappings": [{"material": 3, "variants": [0]}]}}}
    gltf |= {
        "scenes": [{"nodes": [0, 1, 2]}, {"nodes": [3]}],
        "nodes": [{"name": name, "mesh": at} for name, at in (("a", 0), ("b", 0), ("c", 1), ("d", 2))],
        "accessors": [*gltf["accessors"], gltf["accessors"][0], gltf["accessors"][0] | {"bufferView": 9}],
        "meshes": [
            mesh("leaf", 0, 0), mesh("shared data", 0, 1, **variant), mesh("copied data", 2, 1), mesh("broken", 3, 4),
        ],
        "materials": [
            leaf | {"name": "leaf"},
            {"name": "coated", "extensions": {"KHR_materials_clearcoat": {"clearcoatTexture": {"index": 1}}}},
            leaf | {"name": "leaf\x1b[31m"},
            {"name": "in variant", "alphaMode": "BLEND"},
            {"name": "of unused mesh", "emissiveTexture": {"index": 2}},
        ],
        "textures": [{"source": 0}, {"source": 1}, {"source": 2}],
        "images": [embedded("holes", HOLES), embedded("coat", SOLID), embedded("again", HOLES), {"uri": "gone.png"}],
        "extensions": {"KHR_materials_variants": {"variants": [{"name": "wet"}]}},
    }  # fmt: skip
    return write_json(tmp_path / "wasteful.gltf", gltf)


def rows(assets):
    return [(each.name, each.users, each.unused, each.duplicate_of and each.duplicate_of.name) for each in assets]


def test_every_entry_of_the_file_is_listed_with_its_users_and_marks(wasteful):
    found = inventory(load(wasteful))
    assert rows(found.meshes) == [
        ("leaf", 2, False, None), ("shared data", 1, False, None), ("copied data", 1, False, "leaf"),
        ("broken", 0, True, None),
    ]  # fmt: skip
    assert rows(found.materials) == [
        ("leaf", 2, False, None), ("coated", 2, False, None), ("leaf\x1b[31m", 0, True, "leaf"),
        ("in variant", 1, False, None), ("of unused mesh", 0, True, None),
    ]  # fmt: skip
    assert rows(found.textures) == [
        ("holes", 2, False, None), ("coat", 2, False, None), ("again", 0, True, "holes"), ("gone.png", 0, True, None),
    ]  # fmt: skip
    holes, coat, _, gone = found.textures
    assert (holes.file_bytes, holes.gpu_bytes) == (len(HOLES), (16 + 4 + 1) * 4)
    assert (holes.alpha, holes.clear_share, holes.see_through) == ("hard", 0.25, ("cut-out",))
    assert (coat.alpha, coat.used_as, coat.see_through) == ("none", ("clearcoat",), ())
    assert (bool(gone.problem), gone.alpha, gone.gpu_bytes) == (True, "unknown", 0)
    assert (found.meshes[0].file_bytes, found.meshes[0].triangles, found.meshes[0].triangles_drawn) == (42, 1, 2)
    assert holes.materials == ("leaf", "leaf\x1b[31m")
    assert found.totals.mesh_gpu_bytes == 3 * 36 + 6  # Shared accessors count once.
    assert (found.totals.triangles, found.totals.see_through_triangles) == (4, 2)


def test_it_follows_edits_and_their_undo(wasteful):
    document = load(wasteful)
    before = inventory(document).to_json()
    document.delete([document.scene.find("/a"), document.scene.find("/b")])
    document.duplicate([document.scene.find("/c")])
    document.add("box")
    found = inventory(document)
    assert [each.users for each in found.meshes] == [0, 2, 1, 0, 1]
    assert (found.meshes[-1].triangles, found.meshes[-1].index) == (12, None)
    assert found.meshes[0].duplicate_of is found.meshes[2]
    assert found.materials[0].unused
    assert found.textures[0].unused
    for _ in range(3):
        document.undo()
    assert inventory(document).to_json() == before


def test_a_scene_from_python_has_an_inventory_too():
    soft = alpha_texture(np.full((2, 2), 128))
    scene = scene_of(group("both", pane("a", texture=soft), pane("b", alpha=1)), pane("small", alpha=1, half=1))
    found = inventory(Document(scene))
    assert rows(found.meshes) == [("a", 1, False, None), ("b", 1, False, "a"), ("small", 1, False, None)]
    assert [(each.users, each.alpha) for each in found.materials] == [(1, "soft"), (2, "none")]
    assert [(each.gpu_bytes, each.see_through) for each in found.textures] == [(16, ("blended",))]
    assert titled("images[2]", "leaf normal") == "images[2]: leaf normal"
    assert titled("bark.png", "leaf normal") == "bark.png"
    assert inventory(Document()).headline == "GPU 0 B. Triangles 0, none see-through."


@pytest.mark.parametrize("name", ["CesiumMilkTruck-Draco", "CesiumMilkTruck-meshopt", "MeshPrimitiveModes", "Fox"])
def test_the_files_counts_are_those_of_the_decoded_meshes(name):
    document = load(model(name))
    found, meshes = inventory(document), document.store.data.meshes
    decoded = [
        sum(len(each.indices) // 3 for each in meshes if each.origin.entry == at and each.topology == 3)
        for at in range(len(found.meshes))
    ]
    assert [each.triangles for each in found.meshes] == decoded
    assert (found.totals.mesh_file_bytes < found.totals.mesh_gpu_bytes) == name.startswith("Cesium")
    assert found.totals.unused == 0


def test_sizes_alpha_and_draw_numbers():
    assert texture_bytes(4, 1, "PNG", mipmapped=True) == (4 + 2 + 1) * 4
    assert texture_bytes(8, 8, "KTX2", mipmapped=True) == (4 + 1 + 1 + 1) * 16
    assert [alpha_content(alpha_texture([row]).image)[0] for row in ([255], [0, 255], [0, 99], [240])] == [
        "none", "hard", "soft", "soft",
    ]  # fmt: skip
    assert list(map(byte_size, (999, 1000, 9_960, 999_999, 12 * 10**11))) == [
        "999 B",
        "1.0 kB",
        "10 kB",
        "1.0 MB",
        "1,200 GB",
    ]
    assert draw_numbers([1], 2) == "Draw #1, last of 2"
    assert draw_numbers([0], 2) == "Draw #0, first of 2"
    assert draw_numbers([0], 1) == "Draw #0, the only one"
    assert draw_numbers(range(5), 9) == "5 draws of 9: from #0 to #4"


def test_the_command_prints_the_same_as_python(wasteful):
    printed = json.loads(okeditor("stats", wasteful, "--json").stdout)
    expected = json.loads(json.dumps(inventory(load(wasteful)).to_json()))
    assert {name: printed[name] for name in expected} == expected
    assert printed["textures"][2]["duplicate_of"] == 0
    assert (printed["frame"]["draws"], printed["frame"]["triangles"]) == (3, 3)
    text = okeditor("stats", wasteful).stdout
    assert "5 unused, 3 duplicates" in text
    assert "unused, duplicate of holes" in text
    assert "leaf\\x1b[31m" in text


def test_a_file_that_has_been_measured_is_freed_with_its_document(tmp_path):
    Document(scene_of(pane("leaf", texture=alpha_texture([[255, 0]])))).save(tmp_path / "leaf.glb")
    document = load(tmp_path / "leaf.glb")
    assert len(inventory(document).textures) == 1
    file = weakref.ref(document.store.sources.file)
    del document
    gc.collect()
    assert file() is None
