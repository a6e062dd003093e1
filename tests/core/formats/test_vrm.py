"""The expected numbers of VRM 0.x are those that three-vrm 3.5.5 gives for the same properties."""

import json

import pytest
from support.command import okeditor
from support.files import MODELS, triangle_gltf, write_json

from okeditor import Material, SaveError, load
from okeditor.core.data.material import MToon
from okeditor.core.edit import mesh_splitting
from okeditor.core.formats.gltf.container import unpack
from okeditor.core.scene.object import row_of

BLEND = {"_ALPHABLEND_ON": True}


def unity(queue=2000, keywords=None, shader="VRM/MToon", color=(1, 1, 1, 1), **floats):
    properties = {"floatProperties": floats, "vectorProperties": {"_Color": color}, "keywordMap": keywords or {}}
    return {"shader": shader, "renderQueue": queue, **properties}


def avatar(folder, materials, extensions):
    """A node with a mesh of its own for each material, and then the bones hips and head."""
    gltf, count = triangle_gltf(), len(materials)
    primitive = gltf["meshes"][0]["primitives"][0] | {"targets": [{"POSITION": 0}]}
    gltf |= {
        "materials": [{"name": f"m{at}"} | each for at, each in enumerate(materials)],
        "meshes": [{"primitives": [primitive | {"material": at}]} for at in range(count)],
        "nodes": [{"name": f"n{at}", "mesh": at} for at in range(count)],
        "scenes": [{"nodes": list(range(count + 1))}],
        "extensions": extensions,
        "extensionsUsed": [*extensions, "VRMC_materials_mtoon"],
    }
    gltf["nodes"] += [{"name": "hips", "children": [count + 1]}, {"name": "head"}]
    load(write_json(folder / "avatar.gltf", gltf)).save(folder / "avatar.vrm")
    return load(folder / "avatar.vrm")


def version_0(folder, *properties, **more):
    return avatar(folder, [{}] * len(properties), {"VRM": {"materialProperties": list(properties), **more}})


def mtoon(**values):
    return {"alphaMode": "BLEND", "extensions": {"VRMC_materials_mtoon": {"specVersion": "1.0", **values}}}


def materials_of(document):
    return [root.ranges[0].material for root in document.scene.roots if root.kind == "item"]


def saved(document):
    notes = document.save()
    data = document.path.read_bytes()
    assert data.startswith(b"glTF")
    return json.loads(bytes(unpack(data).json)), notes


def test_mtoon_of_version_1_is_read_and_survives_an_export(tmp_path):
    outlined = mtoon(renderQueueOffsetNumber=-3, outlineWidthMode="worldCoordinates", outlineWidthFactor=0.1)
    listed = [outlined, mtoon(transparentWithZWrite=True), mtoon(specVersion="2.0"), {}]
    document = avatar(tmp_path, listed, {"VRMC_vrm": {}})
    assert len(document.notices) == 1
    assert "VRMC_vrm was left out" in document.export(tmp_path / "out.glb")[0]
    for each in (document, load(tmp_path / "out.glb")):
        assert [own.mtoon for own in materials_of(each)] == [MToon(-3, False, True), MToon(0, True), None, None]


def test_version_0_stands_in_for_the_gltf_materials(tmp_path):
    document = version_0(
        tmp_path,
        unity(3005, BLEND, color=(0.5, 0.5, 0.5, 0.5), _CullMode=0),
        unity(2990, BLEND, _CullMode=1),
        unity(2600, BLEND, _ZWrite=1),
        unity(2501, shader="VRM/UnlitTransparentZWrite"),
        unity(2450, {"_ALPHATEST_ON": True}, _Cutoff=0.25, _ZWrite=1),
        unity(2000, {"_ALPHABLEND_ON": False}, _ZWrite=1, _OutlineWidthMode=2, _OutlineWidth=1),
        unity(3000, shader="VRM_USE_GLTFSHADER"),
    )
    found = materials_of(document)
    assert [(each.alpha_mode, each.double_sided, each.mtoon) for each in found] == [
        ("blend", True, MToon(0)),
        ("blend", False, MToon(-1)),
        ("blend", False, MToon(2, True)),
        ("blend", False, MToon(1, True)),
        ("mask", False, MToon()),
        ("opaque", False, MToon(outline=True)),
        ("opaque", False, None),
    ]
    assert (*found[0].color, found[4].alpha_cutoff) == pytest.approx((*[0.5**2.2] * 3, 0.5, 0.25))
    assert any("MToon of VRM 0.x was left out" in note for note in document.export(tmp_path / "out.glb"))
    exported = materials_of(load(tmp_path / "out.glb"))
    assert [(each.alpha_mode, each.color) for each in exported] == [(each.alpha_mode, each.color) for each in found]


@pytest.mark.parametrize("broken", [unity("late", BLEND), unity(color=[1]), None])
def test_unreadable_properties_keep_a_model_from_being_judged(tmp_path, broken):
    document = version_0(tmp_path, broken)
    assert "materialProperties[0]" in document.notices[0]
    assert "materialProperties[0]" in document.scene.queue().blockers()[0]


def test_edits_reach_the_unity_materials_of_version_0(tmp_path, validator):
    group = {"binds": [{"mesh": 0, "index": 0, "weight": 100}], "materialValues": [{"materialName": "m0"}]}
    properties = unity(_ZWrite=1), unity(3010, BLEND), unity(shader="VRM/UnlitTexture"), unity()
    document = version_0(tmp_path, *properties, blendShapeMaster={"blendShapeGroups": [group]})
    first, second, unlit, last = document.scene.roots[:4]
    first.make_material_unique()
    first.edit_material(alpha_mode="blend", color=(0.25, 0.5, 1, 0.5), double_sided=True)
    second.edit_material(name="renamed")
    unlit.edit_material(alpha_mode="mask", alpha_cutoff=0.75)
    last.set_material(Material(name="new"))
    gltf, _ = saved(document)
    assert not validator.errors(document.path)
    vrm = gltf["extensions"]["VRM"]
    assert len(vrm["materialProperties"]) == len(gltf["materials"])
    [group] = vrm["blendShapeMaster"]["blendShapeGroups"]
    assert [each["mesh"] for each in group["binds"]] == [gltf["nodes"][0]["mesh"]] != [0]
    assert [each["materialName"] for each in group["materialValues"]] == ["m0", "m0 copy"]
    for ours, read in zip(materials_of(document), materials_of(load(document.path)), strict=True):
        fields = ("name", "alpha_mode", "alpha_cutoff", "double_sided", "mtoon")
        assert [getattr(read, name) for name in fields] == [getattr(ours, name) for name in fields]
        assert read.color == pytest.approx(ours.color)


def test_binds_of_version_1_follow_splits_copies_and_deletions(tmp_path):
    happy = {"morphTargetBinds": [{"node": 0, "index": 0}], "materialColorBinds": [{"material": 0}]}
    expressions = {"preset": {"happy": happy}, "custom": {"gone": {"morphTargetBinds": [{"node": 1, "index": 0}]}}}
    document = avatar(tmp_path, [mtoon() | {"doubleSided": True}, {}], {"VRMC_vrm": {"expressions": expressions}})
    with document.edit("Split"):
        mesh_splitting.split_sides(*row_of(document.scene.roots[0]), 0)
    document.scene.roots[1].delete()
    gltf, _ = saved(document)
    expressions = gltf["extensions"]["VRMC_vrm"]["expressions"]
    bound = [each["node"] for each in expressions["preset"]["happy"]["morphTargetBinds"]]
    assert bound == gltf["nodes"][0]["children"]
    for [primitive] in (gltf["meshes"][gltf["nodes"][node]["mesh"]]["primitives"] for node in bound):
        assert primitive["targets"]
        assert {"material": primitive["material"]} in expressions["preset"]["happy"]["materialColorBinds"]
        assert "VRMC_materials_mtoon" in gltf["materials"][primitive["material"]]["extensions"]
    assert expressions["custom"]["gone"] == {}


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        (lambda head: head.delete(), "'head', which is deleted"),
        (lambda head: head.reparent(None), "'head' is under another bone"),
        (lambda head: head.scene.store.document.group([head.parent]), None),
    ],
)
def test_an_edit_that_breaks_the_humanoid_is_warned_of(tmp_path, edit, warning):
    document = avatar(
        tmp_path, [{}], {"VRMC_vrm": {"humanoid": {"humanBones": {"hips": {"node": 1}, "head": {"node": 2}}}}}
    )
    edit(document.scene.find("/hips/head"))
    notes = saved(document)[1]
    assert warning in notes[-1] if warning else not notes


def test_only_a_whole_vrm_is_written_as_one(tmp_path):
    with pytest.raises(SaveError, match="it is not a VRM"):
        load(write_json(tmp_path / "plain.gltf", triangle_gltf())).save(tmp_path / "plain.vrm")
    with pytest.raises(SaveError, match="renumbers"):
        version_0(tmp_path, unity()).export(tmp_path / "compact.vrm")


def test_a_folder_of_avatars_is_checked(tmp_path):
    version_0(tmp_path, unity())
    (tmp_path / "avatar.gltf").unlink()
    result = okeditor("check", tmp_path, "--size", "32x32")
    assert result.returncode == 0
    assert "avatar.vrm" in result.stdout


def test_a_public_avatar_saves_as_it_was_and_keeps_its_expressions(tmp_path):
    if not (path := MODELS / "vrm-Godette" / "Godette_vrm_v4.vrm").exists():
        pytest.skip("no public models: set OKEDITOR_MODELS to a folder of them")
    document = load(path)
    document.save(tmp_path / "copy.vrm")
    assert document.path.read_bytes() == path.read_bytes()
    face = next(each for each in document.scene.objects_of("item") if each.name == "Face")
    face.make_material_unique()
    gltf, _ = saved(document)
    groups = gltf["extensions"]["VRM"]["blendShapeMaster"]["blendShapeGroups"]
    assert (
        {bind["mesh"] for group in groups for bind in group["binds"]} == {gltf["nodes"][row_of(face)[1]]["mesh"]} != {0}
    )
