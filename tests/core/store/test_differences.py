import json
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pytest
from support.command import okeditor
from support.files import write_json
from support.random_edits import EDITS, random_edit
from support.scenes import BLUE, alpha_texture, everything, group, pane, scene_of, square

from okeditor import Document, EditError, OkItem, diff, load
from okeditor.core.data.titles import title_among


def town():
    trees = [pane("tree", x=at) for at in range(4)]
    door = pane("door", color=BLUE, texture=alpha_texture([[255, 0]]))
    door.set_material(replace(door.ranges[0].material, name="paint"))
    return Document(scene_of(group("wood", *trees), group("house", door, group("attic", pane("window", z=1)))))


def listed(old, new):
    return [(each.change, each.name, *each.details) for each in diff(old, new)]


def repaint(document, **changes):
    door = document.scene.find("/house/door")
    door.set_material(replace(door.ranges[0].material, **changes))


def assign(name, value):
    return lambda document: setattr(document.scene.find("/house/attic"), name, value)


CHANGES = {
    "move": (assign("position", (0, 2, 0)), [("changed", "/house/attic", "position: (0, 0, 0) -> (0, 2, 0)")]),
    "scale": (assign("scaling", (1, 2, 1)), [("changed", "/house/attic", "scale: (1, 1, 1) -> (1, 2, 1)")]),
    "turn": (assign("rotation", (0, np.pi / 4, 0)), [("changed", "/house/attic", "rotation: (0, 0, 0) -> (0, 45, 0)")]),
    "rename": (assign("name", "loft"), [("changed", "/house/loft", "name: 'attic' -> 'loft'")]),
    "extras": (assign("extras", {"id": 1}), [("changed", "/house/attic", "extras.id: none -> 1")]),
    "reparent": (
        lambda document: document.promote([document.scene.find("/house/attic")]),
        [("changed", "/attic", "parent: moved from /house/attic")],
    ),
    "reorder": (
        lambda document: document.reparent([document.scene.find("/house/attic")], document.scene.find("/house"), 0),
        [("changed", "/house", "order: the children are in another order")],
    ),
    "delete a namesake": (
        lambda document: document.delete([document.scene.find("/wood/tree[2]")]),
        [("removed", "/wood/tree[2]")],
    ),
    "delete a subtree": (
        lambda document: document.delete([document.scene.find("/house/attic")]),
        [("removed", "/house/attic", "with 1 descendant")],
    ),
    "add": (lambda document: document.add("group"), [("added", "/group")]),
    "factor": (lambda document: repaint(document, roughness=0.25), [("changed", "paint", "roughness: 0.6 -> 0.25")]),
    "rename a material": (
        lambda document: repaint(document, name="oil"),
        [("changed", "oil", "name: 'paint' -> 'oil'")],
    ),
    "one texel": (
        lambda document: repaint(document, texture=alpha_texture([[255, 1]])),
        [("changed", "paint", "texture.image: other pixels")],
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_one_change_is_listed_once_and_by_name(name):
    change, expected = CHANGES[name]
    change(new := town())
    assert listed(town(), new) == expected


def test_other_vertices_are_found_and_rounding_is_not():
    def with_half(half):
        return Document(scene_of(OkItem("card", square(half))))

    assert listed(with_half(1), with_half(1.001)) == [("changed", "/card", "mesh: other vertices, or another order")]
    assert listed(with_half(1), with_half(1.0000002)) == []


def described(document):
    """The plain reference: all that the random edits can change, object by object."""
    return [
        (
            each.path,
            each.extras,
            each.world_matrix.round(5).tolist(),
            [(it.material.color, it.material.alpha_mode) for it in getattr(each, "ranges", ())],
        )
        for each in everything(document.scene.roots)
    ]


@pytest.mark.parametrize("kind", EDITS)
def test_any_edit_is_found_and_saving_it_adds_no_difference(kind, tmp_path):
    rng, edited = np.random.default_rng(len(kind)), town()
    for _ in range(3):
        edited.save(tmp_path / "before.glb", overwrite=True)
        before, description = load(tmp_path / "before.glb"), described(edited)
        assert listed(before, edited) == []
        try:
            random_edit(edited, rng, kind)
        except EditError:
            continue
        assert description == described(edited) or diff(before, edited)


def test_the_command_compares_what_okeditor_only_carries_along(tmp_path):
    a, b = tmp_path / "a.gltf", tmp_path / "b.gltf"
    town().save(a)
    gltf = json.loads(a.read_text())
    paint = next(each for each in gltf["materials"] if each.get("name") == "paint")
    paint["name"], paint["extensions"]["KHR_materials_ior"] = "\x1b[2Jpaint", {"ior": 1.3}
    b.write_text(json.dumps(gltf))
    same, other = okeditor("diff", a, a), okeditor("diff", a, b, "--json")
    assert (same.returncode, same.stdout) == (0, "No scene, node or material differs.\n")
    assert other.returncode == 1
    [found] = json.loads(other.stdout)["differences"]
    assert "\x1b" not in found["name"]
    assert found["details"][1] == 'KHR_materials_ior: none -> {"ior": 1.3}'
    gltf["images"] = [{"uri": "gone.png"}]
    b.write_text(json.dumps(gltf))
    assert okeditor("diff", b, b).returncode == 2


def test_titles_tell_namesakes_apart_by_the_folder_that_differs():
    paths = [*map(PurePosixPath, ("/a/fox/src/scene.gltf", "/a/owl/src/scene.gltf", "/b/scene.gltf", "/b/bee.glb"))]
    paths += [PurePosixPath("/c/b/scene.gltf"), PurePosixPath("/scene.gltf")]
    assert [title_among(each, paths) for each in paths] == [
        "fox/src/scene.gltf", "owl/src/scene.gltf", "/b/scene.gltf", "bee.glb", "c/b/scene.gltf", "/scene.gltf"
    ]  # fmt: skip
    assert title_among(paths[0], paths[:2]) == "fox/…/scene.gltf"


def test_fitted_planes_and_missing_normals_do_not_differ_from_what_saving_makes_of_them(tmp_path):
    (tmp_path / "a.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 1\nvn 0 0 0\nf 1//1 2//1 3//1\nf 3//1 2//1 4//1\n"
    )
    document = load(tmp_path / "a.obj")
    document.add("camera")
    document.save(tmp_path / "a.glb")
    assert listed(load(tmp_path / "a.glb"), document) == []


def test_a_volumes_thickness_an_undrawn_sampler_and_a_cameras_aspect_ratio_are_compared(tmp_path):
    document = town()
    document.add("camera")
    document.save(tmp_path / "a.gltf")
    gltf = json.loads((tmp_path / "a.gltf").read_text())
    paint = next(each for each in gltf["materials"] if each.get("name") == "paint")
    gltf["textures"].append({"source": 0})
    paint["extensions"]["KHR_materials_sheen"] = {"sheenColorTexture": {"index": 1}}
    paint["extensions"]["KHR_materials_volume"] = {"thicknessFactor": 1}
    old = load(write_json(tmp_path / "a.gltf", gltf))

    gltf["samplers"].append({"wrapS": 33071, "wrapT": 10497})
    gltf["textures"][1]["sampler"] = len(gltf["samplers"]) - 1
    paint["extensions"]["KHR_materials_volume"] = {"thicknessFactor": 3}
    gltf["cameras"][0]["perspective"]["aspectRatio"] = 2
    new = load(write_json(tmp_path / "b.gltf", gltf))
    assert [line for each in diff(old, new) for line in each.details] == [
        "camera.aspect_ratio: none -> 2",
        "KHR_materials_sheen.sheenColorTexture.wrapS: none -> 33071",
        "KHR_materials_volume.thicknessFactor: 1 -> 3",
    ]

    new.edit_materials(new.materials, absorption=(1, 0, 0))
    new.save(tmp_path / "c.glb")
    assert listed(load(tmp_path / "c.glb"), new) == []
