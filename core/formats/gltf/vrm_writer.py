"""Keeps the extensions of a VRM true to the file around them.

A save renumbers nothing, but an edited mesh or a copied material is a new entry, and a split moves a mesh to new
nodes. Such an entry is an *heir* of the old one, and whatever the VRM binds to that must be bound to its heirs.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from okeditor.core.data.extras import member_object
from okeditor.core.data.material import Material
from okeditor.core.formats.gltf.output import Output, ensure_object, set_member
from okeditor.core.formats.gltf.references import values_at
from okeditor.core.formats.gltf.source import Json, SourceFile, decode
from okeditor.core.formats.gltf.vrm_reader import GAMMA, MTOON_SHADER
from okeditor.core.store.scene_data import SceneData

# The lists of binds: the path to their holders, the list's key, the key of the target in a bind, and its kind.
_BINDS = (
    ("VRM/blendShapeMaster/blendShapeGroups/*", "binds", "mesh", "meshes"),
    ("VRM/blendShapeMaster/blendShapeGroups/*", "materialValues", "materialName", "names"),
    ("VRM/firstPerson", "meshAnnotations", "mesh", "meshes"),
    ("VRMC_vrm/expressions/*/*", "morphTargetBinds", "node", "nodes"),
    ("VRMC_vrm/expressions/*/*", "materialColorBinds", "material", "materials"),
    ("VRMC_vrm/expressions/*/*", "textureTransformBinds", "material", "materials"),
    ("VRMC_vrm/firstPerson", "meshAnnotations", "node", "nodes"),
)
# The nodes that an avatar is moved by: its humanoid, springs and colliders.
_BONES = (
    "VRM/humanoid/humanBones/*/node",
    "VRM/firstPerson/firstPersonBone",
    "VRM/secondaryAnimation/boneGroups/*/bones/*",
    "VRM/secondaryAnimation/boneGroups/*/center",
    "VRM/secondaryAnimation/colliderGroups/*/node",
    "VRMC_vrm/humanoid/humanBones/*/node",
    "VRMC_springBone/colliders/*/node",
    "VRMC_springBone/springs/*/joints/*/node",
    "VRMC_springBone/springs/*/center",
)
_CONSTRAINT_SOURCES = "extensions/VRMC_node_constraint/constraint/*/source"
# For each alpha mode, MToon 0.x's _BlendMode, Unity's RenderType and render queue, and the unlit shader.
_UNITY_MODES = {
    "opaque": (0, "Opaque", 2000, "VRM/UnlitTexture"),
    "mask": (1, "TransparentCutout", 2450, "VRM/UnlitCutout"),
    "blend": (2, "Transparent", 3000, "VRM/UnlitTransparent"),
}
_ZERO, _ONE, _SOURCE_ALPHA, _ONE_MINUS_SOURCE_ALPHA = 0, 1, 5, 10  # Unity's blend factors.
_GLTF_SHADER: Json = {
    "shader": "VRM_USE_GLTFSHADER",
    "renderQueue": -1,
    **{key: {} for key in ("floatProperties", "vectorProperties", "textureProperties", "keywordMap", "tagMap")},
}


class WrittenMaterial(NamedTuple):
    """A material at `entry` in the output, and the material of the same file that it was made from, if any."""

    entry: int
    material: Material
    made_from: int | None


def follow_edits(
    output: Output,
    base: SourceFile,
    data: SceneData,
    node_heirs: Mapping[int, Sequence[int]],
    materials: Sequence[WrittenMaterial],
) -> None:
    """`node_heirs` has, for each node of the base, the output's nodes that came from it: itself, unless it is gone."""
    if not isinstance(output.members["extensions"], dict):
        output.members["extensions"] = decode(output.members["extensions"])
    extensions, heirs = output.members["extensions"], _heirs(output, base, node_heirs, materials)
    for path, key, target, kind in _BINDS:
        for holder in values_at([extensions], path):
            if isinstance(holder, dict) and isinstance(binds := holder.get(key), list) and binds:
                rebound = [each for bind in binds for each in _rebound(bind, target, heirs[kind])]
                # VRM 1.0 forbids an empty list, and readers of 0.x expect one.
                set_member(holder, key, rebound, [] if path.startswith("VRMC_") else None)
    for listed in values_at([extensions], "VRM/materialProperties"):
        if isinstance(listed, list):
            _write_properties(output, base, listed, materials)
    _note_broken_bones(output, base, data, extensions)


def _heirs(
    output: Output, base: SourceFile, node_heirs: Mapping[int, Sequence[int]], materials: Sequence[WrittenMaterial]
) -> dict[str, dict[Any, list[Any]]]:
    heirs: dict[str, dict[Any, list[Any]]] = defaultdict(dict)
    nodes = output.read_only_entries("nodes")
    for index, old in enumerate(base.read_only_entries("nodes")):
        if "mesh" in old:
            own = heirs["nodes"][index] = [each for each in node_heirs.get(index, ()) if "mesh" in nodes[each]]
            heirs["meshes"].setdefault(int(old["mesh"]), []).extend(int(nodes[each]["mesh"]) for each in own)
    for index, material, made_from in materials:
        if made_from is not None:
            heirs["materials"].setdefault(made_from, []).append(index)
            heirs["names"].setdefault(base.materials[made_from].name, []).append(material.name)
    return heirs


def _rebound(bind: Any, target: str, heirs: Mapping[Any, list[Any]]) -> list[Any]:
    old = bind.get(target) if isinstance(bind, dict) else None
    if not isinstance(old, int | str) or old not in heirs:
        return [bind]
    return [bind | {target: each} for each in dict.fromkeys(heirs[old])]


def _write_properties(
    output: Output, base: SourceFile, listed: list[Any], materials: Sequence[WrittenMaterial]
) -> None:
    """VRM 0.x has a Unity material for each of glTF's, at the same index, and its loaders read that one."""
    originals = deepcopy(listed)
    # three-vrm gives the last of these queues the offset 0, which a material that was not blended has here.
    queues = (listed[at].get("renderQueue") for at in base.replaced_materials if _is_plain_blend(base.materials[at]))
    blend_queue = max((each for each in queues if isinstance(each, int)), default=3000)
    for index, new, made_from in sorted(materials, key=lambda each: each.entry):
        if index == made_from and index < len(originals) and new == base.materials[index]:
            continue
        original = originals[made_from] if made_from is not None and made_from < len(originals) else None
        listed += [None] * (index + 1 - len(listed))
        own = listed[index] = deepcopy(original if isinstance(original, dict) else _GLTF_SHADER)
        own["name"] = new.name
        if made_from is not None and made_from in base.replaced_materials:
            _patch_properties(
                output, own, base.materials[made_from], new, output.entry("materials", index), blend_queue
            )


def _is_plain_blend(material: Material) -> bool:
    return material.alpha_mode == "blend" and material.mtoon is not None and not material.mtoon.z_write


def _patch_properties(output: Output, own: Json, old: Material, new: Material, entry: Json, blend_queue: int) -> None:
    is_mtoon, floats = own["shader"] == MTOON_SHADER, ensure_object(own, "floatProperties")
    mode = new.alpha_mode.replace("additive", "blend")
    if mode != old.alpha_mode:
        number, render_type, queue, unlit_shader = _UNITY_MODES[mode]
        blends = mode == "blend"
        own["renderQueue"] = blend_queue if blends else queue
        own["tagMap"] = member_object(own, "tagMap") | {"RenderType": render_type}
        keywords = ensure_object(own, "keywordMap")
        set_member(keywords, "_ALPHABLEND_ON", blends, False)
        set_member(keywords, "_ALPHATEST_ON", mode == "mask", False)
        floats["_ZWrite"] = int(not blends)
        if is_mtoon:
            factors = (_SOURCE_ALPHA, _ONE_MINUS_SOURCE_ALPHA) if blends else (_ONE, _ZERO)
            floats.update(
                _BlendMode=number, _SrcBlend=factors[0], _DstBlend=factors[1], _AlphaToMask=int(mode == "mask")
            )
        else:
            own["shader"] = unlit_shader
    if mode == "mask":
        floats["_Cutoff"] = new.alpha_cutoff
    if is_mtoon and new.double_sided != old.double_sided:
        floats["_CullMode"] = 0 if new.double_sided else 2
    if new.color != old.color:
        *color, alpha = (max(each, 0) ** (1 / GAMMA) for each in new.color)
        ensure_object(own, "vectorProperties")["_Color"] = [*color, new.color[3] if is_mtoon else alpha]
    if new.texture != old.texture:
        info = entry.get("pbrMetallicRoughness", {}).get("baseColorTexture", {})
        set_member(ensure_object(own, "textureProperties"), "_MainTex", info.get("index"))
        width, sine, x, _, height, y = new.texture.transform if new.texture else (1, 0, 0, 0, 1, 0)
        ensure_object(own, "vectorProperties")["_MainTex"] = [x, 1 - height - y, width, height]
        if sine or (new.texture and new.texture.uv_set):
            output.note(f"VRM 0.x cannot keep the rotation or the UV set of the texture of '{new.name}'.")
    others = ("emissive", "emissive_texture", "normal_texture", "normal_scale", "transmission")
    if any(getattr(old, name) != getattr(new, name) for name in others):
        output.note(
            f"VRM loaders take the glow, normal map and transmission of '{new.name}' from MToon, which is unchanged."
        )


def _note_broken_bones(output: Output, base: SourceFile, data: SceneData, extensions: Json) -> None:
    nodes = base.read_only_entries("nodes")
    named = [
        *(each for path in _BONES for each in values_at([extensions], path)),
        *values_at(nodes, _CONSTRAINT_SOURCES),
    ]
    bones = {each for each in named if type(each) is int and 0 <= each < len(nodes)}
    old_parent = {int(child): index for index, node in enumerate(nodes) for child in node.get("children", ())}
    for bone in sorted(bones):
        above = old_parent.get(bone)
        while above is not None and above not in bones:
            above = old_parent.get(above)
        if data.nodes.deleted[bone]:
            return output.note(
                f"The VRM still refers to the bone '{data.names[bone]}', which is deleted: loaders may fail."
            )
        if above != next((each for each in data.lineage(bone)[-2::-1] if each in bones), None):
            return output.note(f"The VRM's bone '{data.names[bone]}' is under another bone now: it may move wrongly.")
