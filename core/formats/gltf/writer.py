"""Writes a store as glTF: as changes to the file that it came from, or as a new file with only what its scenes use."""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, cast

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.data.extras import same_json
from okeditor.core.data.lens import Lens
from okeditor.core.data.light import Light
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.origin import Origin
from okeditor.core.data.skin import PosedMesh, Skin
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION, ROTATION, SCALE
from okeditor.core.edit.materials import one_sided_copy
from okeditor.core.formats.gltf.animation_writer import Target, copy_channels, drop_channels, uncopied_pointers
from okeditor.core.formats.gltf.copier import Copier, is_followed, unknown_extensions
from okeditor.core.formats.gltf.lights import patch_light
from okeditor.core.formats.gltf.material_writer import GLTF_DEFAULT, MaterialWriter
from okeditor.core.formats.gltf.mesh_writer import write_primitive
from okeditor.core.formats.gltf.new_images import ImageLinker
from okeditor.core.formats.gltf.output import Output, ensure_object, get_extension, set_extension, set_member
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.gltf.vrm_writer import WrittenMaterial, follow_edits
from okeditor.core.formats.load_context import gc_paused
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_PARENT

LIGHTS, INSTANCING, VISIBILITY = "KHR_lights_punctual", "EXT_mesh_gpu_instancing", "KHR_node_visibility"


def write_changes(store: Store, scenes: Sequence[OkScene], linker: ImageLinker | None = None) -> Output:
    with store.playback.authored():
        return _Writer(store, store.sources.file, linker).write(scenes)


def write_new_file(store: Store, scenes: Sequence[OkScene], credit: SourceFile | None) -> Output:
    """Writes a new file. `credit` is the file whose `asset`, with its copyright, and root extras are carried over."""
    with store.playback.authored(), gc_paused():
        output = _Writer(store, None).write(scenes)
    if credit:
        output.members["asset"] = {k: v for k, v in credit.member("asset", {}).items() if k != "extensions"}
        set_member(output.members, "extras", credit.member("extras", None))
        for name in credit.member("extensionsUsed", []):
            if not is_followed(name) and name in credit.member("extensions", {}):
                output.note_left_out(name)
            if name == "KHR_animation_pointer" and (lost := uncopied_pointers(credit)):
                output.note(f"The animation of {lost[0]} was left out: only nodes, meshes and materials keep theirs.")
    return output


def _is_split(mesh: Mesh) -> bool:
    return mesh.origin is not None and mesh.origin.flipped is not None


def _is_skinned(mesh: Mesh) -> bool:
    return isinstance(mesh, PosedMesh) and mesh.rig.skinned


class _Writer:
    """Writes one file. The nodes of a `base` file keep their indices, and only those that changed are rewritten."""

    def __init__(self, store: Store, base: SourceFile | None, linker: ImageLinker | None = None) -> None:
        self._store, self._data, self._base, self._output = store, store.data, base, Output(base, linker)
        self._loaded = store.sources.loaded if base else 0
        self._material_writer = MaterialWriter(self._output, self._copier)
        self._copiers: dict[SourceFile, Copier] = {}
        self._new_index: dict[int, int] = {}  # The glTF index of each node that is not in the base.
        self._written: dict[tuple[object, ...], Any] = {}  # The meshes, materials and skins so far, for nodes to share.
        # For each file, and each set of entries that were copied from it together: the index of each copy.
        self._copies: defaultdict[SourceFile, defaultdict[object, dict[Target, int]]] = defaultdict(
            lambda: defaultdict(dict)
        )

    def write(self, scenes: Sequence[OkScene]) -> Output:
        store, output, loaded = self._store, self._output, self._loaded
        tree, deleted = store.snapshot().tree, self._data.nodes.deleted
        in_no_scene = np.flatnonzero((tree.parent[:loaded] == NO_PARENT) & ~deleted[:loaded]).tolist()
        roots = dict.fromkeys([*(root for scene in scenes for root in scene.root_ids), *in_no_scene])
        alive = tree.subtrees(np.array(list(roots), np.int64))
        new = np.sort(alive[alive >= loaded]).tolist()
        self._new_index = {node: loaded + at for at, node in enumerate(new)}
        removed = set(np.flatnonzero(deleted[:loaded]).tolist())
        for node in new:
            origin = store.sources.origin(node)
            entry = self._copier(origin.source).entry("nodes", origin.entry) if origin else {}
            output.append("nodes", self._node(node, entry, origin))
        touched = self._patch_materials() | store.sources.touched
        for node in sorted({node for node in touched if 0 <= node < loaded} - removed):
            self._node(node, output.entry("nodes", node), store.sources.origin(node))
        self._copy_animations(new)
        if self._base:
            self._remove_deleted(self._base, removed)
        if self._base and self._base.is_vrm:
            self._follow_in_vrm(self._base, np.sort(alive).tolist())
        self._scenes(scenes)
        return output

    def _follow_in_vrm(self, base: SourceFile, nodes: list[int]) -> None:
        heirs = defaultdict[int, list[int]](list)
        for node in nodes:
            if (origin := self._store.sources.origin(node)) and origin.source is base:
                heirs[origin.entry] += self._indices([node])
        listed = base.material_count
        materials = [WrittenMaterial(at, self._edited_material(at), at) for at in range(listed)]
        for (kind, *key), index in self._written.items():
            if kind == "material" and index is not None:
                material = self._edited_material(cast(int, key[0]))
                is_own = (origin := material.origin) and origin.source is base and origin.entry < listed
                materials.append(WrittenMaterial(index, material, origin.entry if origin and is_own else None))
        follow_edits(self._output, base, self._data, heirs, materials)

    def _copier(self, source: SourceFile) -> Copier:
        if source not in self._copiers:
            self._copiers[source] = Copier(source, self._output)
        return self._copiers[source]

    def _indices(self, nodes: Sequence[int]) -> list[int]:
        """Converts node ids to glTF indices, leaving out the nodes that are not written."""
        return [self._new_index.get(node, node) for node in nodes if node < self._loaded or node in self._new_index]

    # Nodes

    def _node(self, node: int, entry: Json, origin: Origin | None) -> Json:
        """Updates a node's entry, which is empty or that of its origin, wherever the node differs from that."""
        data = self._data
        source: SourceFile | None = origin.source if origin and not origin.geometry_only else None
        if origin and origin.geometry_only:
            instancing = entry.get("extensions", {}).get(INSTANCING)
            entry = {key: entry[key] for key in ("mesh", "weights") if key in entry}
            set_extension(entry, INSTANCING, instancing)

        def original(table: str) -> Any:
            return getattr(source, table).get(origin.entry) if source and origin else None

        if not (source and origin) or data.names[node] != source.names[origin.entry]:
            set_member(entry, "name", data.names[node], "")
        self._transform(entry, data.nodes.trs[node], source.trs[origin.entry] if source and origin else IDENTITY_TRS)
        set_member(entry, "children", self._indices(data.children.get(node, ())), [])
        if not same_json(data.extras.get(node), original("extras")):
            set_member(entry, "extras", data.extras.get(node))
        visible = node not in data.invisible
        if (not visible) == get_extension(entry, VISIBILITY).get("visible", True):
            ensure_object(entry, "extensions", VISIBILITY)["visible"] = visible
            self._output.declare_extension(VISIBILITY)
        self._geometry(node, entry, origin)
        copier = self._copier(source) if source else None
        if lens := data.lenses.get(node):
            entry["camera"] = self._camera(lens, original("lenses"), entry.get("camera"), copier)
        if light := data.lights.get(node):
            holder = ensure_object(entry, "extensions", LIGHTS)
            holder["light"] = self._light(light, original("lights"), holder.get("light"), copier)
        return entry

    @staticmethod
    def _transform(entry: Json, trs: Any, old: Any) -> None:
        if not any(differs := (trs != old).tolist()):
            return
        had_matrix = entry.pop("matrix", None) is not None
        for key, part in (("translation", POSITION), ("rotation", ROTATION), ("scale", SCALE)):
            if had_matrix or any(differs[part]):
                values = (trs[part] / lengths(trs[part])).clip(-1, 1) if key == "rotation" else trs[part]
                set_member(entry, key, values.tolist(), IDENTITY_TRS[part].tolist())

    def _camera(self, lens: Lens, old: Lens | None, index: int | None, copier: Copier | None) -> int:
        if copier and index is not None and lens == old:
            return copier.copy_entry("cameras", index)
        entry = copier.entry("cameras", index) if copier and index is not None else {}
        kind, other = ("orthographic", "perspective") if lens.ortho_height else ("perspective", "orthographic")
        entry.pop(other, None)
        projection = ensure_object(entry, kind)
        if lens.near is None or (lens.ortho_height and lens.far is None):
            self._output.note("glTF cannot say that a camera's planes are fitted, so fixed ones are saved.")
        lens = lens.as_saved()
        if lens.ortho_height:
            aspect = float(projection.get("xmag", 1)) / float(projection.get("ymag", 1))
            half = lens.ortho_height / 2
            projection.update(xmag=half * aspect, ymag=half, znear=lens.near, zfar=lens.far)
        else:
            projection.update(yfov=math.radians(lens.fov), znear=lens.near)
            set_member(projection, "zfar", lens.far)
        return self._output.append("cameras", entry | {"type": kind})

    def _light(self, light: Light, old: Light | None, index: int | None, copier: Copier | None) -> int:
        if copier and index is not None and light == old:
            return copier.copy_extension_entry(LIGHTS, "lights", index)
        entry = copier.extension_entry(LIGHTS, "lights", index) if copier and index is not None else {}
        return self._output.append_to_extension(LIGHTS, "lights", patch_light(entry, light))

    # Meshes, materials and skins

    def _geometry(self, node: int, entry: Json, origin: Origin | None) -> None:
        """Sets the mesh, the skin and the GPU instances in a node's entry."""
        data, primitives = self._data, self._data.primitives_of(node)
        meshes = [self._store.mesh_at_rest(each) for each in primitives]
        skin = data.skins.get(node)
        joints = skin.joints[~data.nodes.deleted[skin.joints]].tolist() if skin else []
        skinned = skin is not None and len(self._indices(joints)) == len(skin.joints)
        if not skinned and any(map(_is_skinned, meshes)):
            self._output.note(f"'{data.names[node]}' is saved in its pose, without a skin: its joints are not with it.")
        # For each mesh, the index of the file's primitive that it was read from, or None if it must be written anew. A
        # skinned primitive can be reused only while the node has its joints.
        parts = [
            mesh.origin.part
            if origin
            and mesh.origin
            and mesh.origin[:2] == (origin.source, entry.get("mesh"))
            and (skinned or not _is_skinned(mesh))
            else None
            for mesh in meshes
        ]
        if origin and any(part is not None for part in parts):
            copier = self._copier(origin.source)
            instancing = get_extension(entry, INSTANCING).get("attributes", {})
            instancing.update({name: copier.accessor(index) for name, index in instancing.items()})
            set_member(entry, "skin", self._skin(node, origin, entry["skin"]) if skinned and "skin" in entry else None)
        else:
            origin = None
            for name in ("mesh", "skin", "weights"):
                entry.pop(name, None)
            set_extension(entry, INSTANCING, None)
            if skin and skinned and meshes and all(_is_skinned(each) and not each.origin for each in meshes):
                entry["skin"] = self._new_skin(skin)
        if meshes:
            materials = [self._material(material) for material in data.primitives.material[primitives].tolist()]
            shapes = [
                mesh if part is None or _is_split(mesh) else part for mesh, part in zip(meshes, parts, strict=True)
            ]
            key = ("mesh", origin and origin.source, entry.get("mesh"), "skin" in entry, *shapes, *materials)
            if key not in self._written:
                self._written[key] = self._mesh(node, origin, entry, meshes, parts, materials)
            entry["mesh"] = self._written[key]

    def _mesh(
        self,
        node: int,
        origin: Origin | None,
        node_entry: Json,
        meshes: list[Mesh],
        parts: list[int | None],
        materials: list[int | None],
    ) -> int:
        """Returns the index of a glTF mesh with these primitives. If nothing differs, that is the node's own."""
        data, index, has_skin = self._data, int(node_entry.get("mesh", 0)), "skin" in node_entry
        entry = self._copier(origin.source).entry("meshes", index) if origin else {"primitives": []}
        old = entry["primitives"]
        empty = origin.source.empty_primitives.get(index, ()) if origin else ()
        drawn = [part for part in range(len(old)) if part not in empty]
        unchanged = parts == drawn and materials == [old[part].get("material") for part in drawn]

        if origin and origin.source is self._base and unchanged and not any(map(_is_split, meshes)):
            return index
        entry["primitives"], repeats_a_part = [], len(set(parts)) < len(parts)
        for instance, mesh, part, material in zip(data.primitives_of(node), meshes, parts, materials, strict=True):
            if origin and mesh.origin and part is not None:
                # The entry is changed in place, and a node may draw one part twice.
                copier = self._copier(origin.source)
                primitive = deepcopy(old[part]) if repeats_a_part else old[part]
                variant = partial(self._variant, origin.source, mesh.origin.one_sided)
                primitive = (
                    copier.split_primitive(primitive, mesh, mesh.origin, variant)
                    if _is_split(mesh)
                    else copier.primitive(primitive, variant)
                )
            else:
                textured = any(data.materials[data.primitives.material[instance]].maps)
                if (key := (mesh, textured, has_skin)) not in self._written:
                    self._written[key] = write_primitive(self._output, mesh, textured, has_skin)
                primitive = dict(self._written[key])
            set_member(primitive, "material", material)
            entry["primitives"].append(primitive)
        made = self._output.append("meshes", entry)
        if origin and origin.source.has_pointers:
            self._copies[origin.source]["mesh", made]["meshes", index] = made
        return made

    def _variant(self, source: SourceFile, one_sided: bool, index: int) -> int:
        """Returns the new index of a material that a variant can switch to, even if no primitive has it now."""
        store, data = self._store, self._data
        material = index if source is store.sources.file else data.material_id(source.materials[index])
        if one_sided:
            material = data.one_sided[material] if material in data.one_sided else one_sided_copy(store, material)
        return self._material(material) or 0

    def _edited_material(self, index: int) -> Material:
        """Returns a material as edits have left it. A repainted image is still the same image of the file."""
        return self._data.materials[index].with_first_images()

    def _patch_materials(self) -> set[int]:
        """Writes the changes to the file's own materials.

        If the default material was edited it needs an entry, and the nodes that use it are returned, to be rewritten.
        """
        if self._base is None:
            return set()
        loaded = self._base.materials
        current = [self._edited_material(index) for index in range(len(loaded))]
        for index, (old, new) in enumerate(zip(loaded[:-1], current, strict=False)):
            if old != new:
                self._material_writer.patch(
                    self._output.entry("materials", index), self._base.described_material(index), new
                )
        default = self._base.material_count
        if current[default] == loaded[default]:
            return set()
        primitives = self._store.snapshot().primitives
        return set(primitives.node[primitives.material == default].tolist())

    def _material(self, index: int) -> int | None:
        """Returns a material's glTF index, and writes it if need be. An unedited default material has none."""
        if self._base and index < self._base.material_count:
            return index
        if ("material", index) not in self._written:
            material, made = self._edited_material(index), None
            origin = material.origin
            listed = origin is not None and origin.entry < origin.source.material_count
            if origin is None or listed or material != origin.source.materials[-1]:
                entry = self._copier(origin.source).material(origin.entry) if origin and listed else {}
                old = origin.source.described_material(origin.entry) if origin and listed else GLTF_DEFAULT
                made = self._output.append("materials", self._material_writer.patch(entry, old, material))
                if origin and origin.source is not self._base and origin.entry in origin.source.replaced_materials:
                    self._output.note("MToon of VRM 0.x was left out, with its render queues and depth writes.")
                if origin and listed and origin.source.has_pointers:
                    self._copies[origin.source]["material", made]["materials", origin.entry] = made
            self._written["material", index] = made
        found: int | None = self._written["material", index]
        return found

    def _new_skin(self, skin: Skin) -> int:
        binds = self._output.add_accessor(skin.inverse_binds.transpose(0, 2, 1).reshape(-1, 16).astype("<f4"))
        return self._output.append(
            "skins", {"joints": self._indices(skin.joints.tolist()), "inverseBindMatrices": binds}
        )

    def _skin(self, node: int, origin: Origin, index: int) -> int:
        skin, copier = self._data.skins[node], self._copier(origin.source)
        if self._base and origin.source is self._base and skin is self._base.skins[index]:
            return index
        key = ("skin", origin.source, index, *skin.joints.tolist())
        if key not in self._written:
            entry: Json = copier.entry("skins", index) | {"joints": self._indices(skin.joints.tolist())}
            set_member(
                entry, "skeleton", None if skin.skeleton is None else next(iter(self._indices([skin.skeleton])), None)
            )
            if "inverseBindMatrices" in entry:
                entry["inverseBindMatrices"] = copier.accessor(entry["inverseBindMatrices"])
            self._written[key] = self._output.append("skins", entry)
        return int(self._written[key])

    # Animations, deleted nodes and scenes

    def _copy_animations(self, new: list[int]) -> None:
        for node in new:
            if node in self._data.animated and (origin := self._store.sources.origin(node)):
                self._copies[origin.source][origin.batch]["nodes", origin.entry] = self._new_index[node]
        for source, maps in self._copies.items():
            copy_channels(self._output, source, self._copier(source), list(maps.values()))

    def _remove_deleted(self, base: SourceFile, removed: set[int]) -> None:
        """Empties the deleted nodes, and the unused skins that edits have left invalid."""
        store, data, output = self._store, self._data, self._output
        unknown = unknown_extensions(base)
        used = {id(skin) for node, skin in data.skins.items() if store.scene_key(node) != NO_PARENT}
        emptied = set()
        for index, skin in enumerate(base.skins):
            lost = not removed.isdisjoint([*skin.joints.tolist(), skin.skeleton])
            moved = any(store.sources.touched.intersection(data.lineage(joint)) for joint in skin.joints.tolist())
            if id(skin) not in used and (lost or (moved and not skin.has_common_root(data.lineage))):
                # Removing the entry would renumber the rest.
                output.array("skins")[index] = {"joints": [int(skin.joints[0])]}
                emptied.add(index)
        for node in range(self._loaded) if emptied else ():
            if node in data.skins and output.entry("nodes", node).get("skin") in emptied:
                del output.entry("nodes", node)["skin"]
        for node in removed:
            if unknown:
                set_member(output.entry("nodes", node), "children", self._indices(data.children.get(node, ())), [])
            else:
                output.array("nodes")[node] = {}
        if removed and unknown:
            output.note(
                f"Deleted objects are in no scene but still in the file, because {unknown[0]} may refer to them. "
                "Export compacted to drop them."
            )
        elif removed and base.array("animations"):
            drop_channels(output, {("nodes", node) for node in removed})

    def _scenes(self, scenes: Sequence[OkScene]) -> None:
        source: SourceFile | None = self._store.sources.file
        listed = len(source.array("scenes")) if source else 0
        entries = []
        for scene in scenes:
            index = NO_PARENT - 1 - scene.key
            entry = self._copier(source).entry("scenes", index) if source and index < listed else {}
            if scene.name != (entry.get("name") or ""):
                set_member(entry, "name", scene.name, "")
            if not self._base or index >= listed or scene.root_ids != self._base.roots[scene.key]:
                set_member(entry, "nodes", self._indices(scene.root_ids), [])
            entries.append(entry)
        self._output.members["scenes"] = entries
        if not listed or not self._base or "scene" in self._base.members:
            default = NO_PARENT - 1 - (source.member("scene", 0) if source else 0)
            self._output.members["scene"] = next((at for at, scene in enumerate(scenes) if scene.key == default), 0)
