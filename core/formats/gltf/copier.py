"""Copies entries from one glTF file into another, with all that they refer to, and gives them new indices."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from okeditor.core.data.mesh import Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES
from okeditor.core.formats.gltf.carried_attributes import Column, carried_over
from okeditor.core.formats.gltf.output import (
    ARRAY_BUFFER,
    ELEMENT_ARRAY_BUFFER,
    Output,
    get_extension,
    set_extension,
    set_member,
)
from okeditor.core.formats.gltf.references import objects_in
from okeditor.core.formats.gltf.schema import METADATA_EXTENSIONS, SUPPORTED_EXTENSIONS
from okeditor.core.formats.gltf.source import Json, SourceFile

_MAY_BE_EXTENDED = re.compile(rb"extensions|\\u")
DRACO, VARIANTS = "KHR_draco_mesh_compression", "KHR_materials_variants"
_ANY_WIDTH = range(17)


def is_followed(extension: str) -> bool:
    """Tells whether we can follow an extension's indices. Those of materials refer to nothing but textures."""
    return extension in SUPPORTED_EXTENSIONS or extension.startswith(("KHR_materials_", "VRMC_materials_"))


def unknown_extensions(source: SourceFile) -> list[str]:
    """Lists the file's extensions that may hold indices which we cannot follow."""
    used = source.member("extensionsUsed", [])
    unknown = [name for name in used if not is_followed(name) and name not in METADATA_EXTENSIONS]
    return unknown or (["VRM"] if source.is_vrm else [])  # Even if the file does not declare it.


def _variant_mappings(primitive: Json) -> list[Json]:
    return list(get_extension(primitive, VARIANTS).get("mappings", ()))


class Copier:
    """Copies entries of `source` into `output`, each only once. Most methods take an old index and return the new one.

    If the output is a save of that same file, nothing is copied: indices stay as they are, and so does every extension.
    """

    def __init__(self, source: SourceFile, output: Output) -> None:
        self._source, self._output, self.same_file = source, output, source is output.base
        self._new_indices: dict[tuple[str, int], int] = {}
        self._required = source.member("extensionsRequired", [])

    def entry(self, name: str, index: int) -> Json:
        """Returns a copy of an entry. The indices in it are still those of the source."""
        entry = self._source.entry(name, index)
        return (
            self._without_unknown_extensions(entry)
            if _MAY_BE_EXTENDED.search(self._source.array(name)[index])
            else entry
        )

    def _without_unknown_extensions(self, entry: Json) -> Json:
        """Removes the extensions that cannot be followed into a new file, and declares the others as used."""
        for value in () if self.same_file else objects_in(entry):
            for name in list(value.get("extensions") or ()):
                if is_followed(name):
                    self._output.declare_extension(name, name in self._required)
                else:
                    self._output.note_left_out(name)
                    del value["extensions"][name]
            set_member(value, "extensions", value.get("extensions"), {})
        return entry

    def _once(self, name: str, index: int, copy: Callable[[], int]) -> int:
        """Returns an entry's new index, and calls `copy` if it has none yet."""
        if self.same_file:
            return index
        if (name, index) not in self._new_indices:
            self._new_indices[name, index] = copy()
        return self._new_indices[name, index]

    def copy_entry(self, name: str, index: int) -> int:
        """Copies an entry that refers to no other, such as a sampler or a camera."""
        return self._once(name, index, lambda: self._output.append(name, self.entry(name, index)))

    def extension_entry(self, extension: str, name: str, index: int) -> Json:
        """Returns a copy of an entry in the array of a root extension, such as a light."""
        return self._without_unknown_extensions(self._source.member("extensions", {})[extension][name][index])

    def copy_extension_entry(self, extension: str, name: str, index: int) -> int:
        def copy() -> int:
            return self._output.append_to_extension(extension, name, self.extension_entry(extension, name, index))

        return self._once(name, index, copy)

    def accessor(self, index: int, target: int | None = None) -> int:
        def copy() -> int:
            entry = self.entry("accessors", index)
            for key in ("bufferView", "byteOffset", "sparse"):
                entry.pop(key, None)
            values = self._source.buffers.accessor(index, _ANY_WIDTH, f"accessors[{index}]")
            return self._output.add_accessor(values, target, **entry)

        return self._once("accessors", index, copy)

    def _image(self, index: int) -> int:
        def copy() -> int:
            entry = self.entry("images", index)
            try:
                data = self._source.image(index)
            except LoadError:
                return self._output.append("images", {"uri": entry.get("uri", "missing.png")})
            uri = entry.get("uri", "data:")
            return self._output.add_image(
                entry, entry.get("name") or "" if uri.startswith("data:") else unquote(uri), data
            )

        return self._once("images", index, copy)

    def texture(self, index: int) -> int:
        def copy() -> int:
            entry = self.entry("textures", index)
            if "sampler" in entry:
                entry["sampler"] = self.copy_entry("samplers", entry["sampler"])
            for holder in (entry, *entry.get("extensions", {}).values()):
                if "source" in holder:
                    holder["source"] = self._image(holder["source"])
            return self._output.append("textures", entry)

        return self._once("textures", index, copy)

    def material(self, index: int) -> Json:
        """Returns a copy of a material's entry, having copied its textures."""
        entry = self.entry("materials", index)
        for holder in objects_in(entry):
            for key, value in holder.items():
                if key.endswith("Texture") and isinstance(value, dict) and "index" in value:
                    value["index"] = self.texture(value["index"])
        return entry

    def primitive(self, entry: Json, material_index: Callable[[int], int]) -> Json:
        """Copies what a primitive from `entry("meshes", ...)` refers to, except its own material, and updates it."""
        if self.same_file:
            return entry
        draco = get_extension(entry, DRACO)
        compressed = draco["attributes"] if draco else ()
        if draco:
            view = draco["bufferView"]
            draco["bufferView"] = self._once(
                "views", view, lambda: self._output.add_view(self._source.buffers.view(view, ""))
            )
        for name, index in entry["attributes"].items():
            entry["attributes"][name] = (
                self._draco_accessor(index) if name in compressed else self.accessor(index, ARRAY_BUFFER)
            )
        if "indices" in entry:
            entry["indices"] = (
                self._draco_accessor(entry["indices"])
                if draco
                else self.accessor(entry["indices"], ELEMENT_ARRAY_BUFFER)
            )
        for target in entry.get("targets", ()):
            target.update({name: self.accessor(index, ARRAY_BUFFER) for name, index in target.items()})
        return self._with_variants(entry, material_index)

    def _with_variants(self, entry: Json, material_index: Callable[[int], int]) -> Json:
        for mapping in _variant_mappings(entry):
            # All variants are copied, in order: choosing one that no primitive maps shows the default materials.
            for variant in range(len(self._source.member("extensions", {})[VARIANTS]["variants"])):
                self.copy_extension_entry(VARIANTS, "variants", variant)
            mapping["material"] = material_index(mapping["material"])
            mapping["variants"] = [self.copy_extension_entry(VARIANTS, "variants", v) for v in mapping["variants"]]
        if "KHR_mesh_quantization" in self._source.member("extensionsUsed", []):
            self._output.declare_extension("KHR_mesh_quantization", required=True)
        return entry

    def split_primitive(
        self, entry: Json, mesh: Mesh, origin: MeshOrigin, material_index: Callable[[int], int]
    ) -> Json:
        """Rewrites a primitive with the triangles of a mesh that was made of it.

        Every attribute and morph target of the file is carried over.
        """
        buffers, draco = self._source.buffers, get_extension(entry, DRACO)
        compressed = buffers.draco(draco["bufferView"], "")[0] if draco else {}
        for attributes in (entry["attributes"], *entry.get("targets", ())):
            is_target, columns = attributes is not entry["attributes"], {}
            for name, index in attributes.items():
                old = self.entry("accessors", index)
                from_draco = draco and not is_target and name in draco["attributes"]
                values = (
                    compressed[draco["attributes"][name]] if from_draco else buffers.accessor(index, _ANY_WIDTH, "")
                )
                kept: Json = {key: old[key] for key in ("normalized", "name", "extras") if key in old}
                columns[name] = Column(values.astype(COMPONENT_TYPES[old["componentType"]]), kept)
            for name, (values, kept) in carried_over(columns, mesh, origin, is_target).items():
                attributes[name] = self._output.add_accessor(values, ARRAY_BUFFER, bounds=name == "POSITION", **kept)
        set_extension(entry, DRACO, None)
        entry.pop("mode", None)
        entry["indices"] = self._output.add_indices(mesh.indices)
        if not self.same_file:
            return self._with_variants(entry, material_index)
        for mapping in _variant_mappings(
            entry
        ):  # A mesh that now has both sides as triangles needs one-sided materials.
            mapping["material"] = material_index(int(mapping["material"]))
        return entry

    def _draco_accessor(self, index: int) -> int:
        """Copies an accessor whose values are in Draco data, and which so needs no buffer view."""
        entry = self.entry("accessors", index)
        return self._output.append(
            "accessors", {k: v for k, v in entry.items() if k not in ("bufferView", "byteOffset")}
        )
