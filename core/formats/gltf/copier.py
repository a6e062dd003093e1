"""Carries entries of one glTF file into another, with all that they refer to and with new indices."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.buffers import COMPONENTS
from okeditor.core.formats.gltf.output import INDICES, VERTICES, Output, put, put_extension
from okeditor.core.formats.gltf.schema import METADATA_EXTENSIONS
from okeditor.core.formats.gltf.source import Json, Source
from okeditor.core.formats.images import media_type

# Extensions whose indices we can follow. Beside them, those of materials refer to nothing but textures.
FOLLOWED = frozenset((
    "EXT_mesh_gpu_instancing", "EXT_meshopt_compression", "EXT_texture_avif", "EXT_texture_webp",
    "KHR_draco_mesh_compression", "KHR_lights_punctual", "KHR_mesh_quantization", "KHR_meshopt_compression",
    "KHR_node_visibility", "KHR_texture_basisu", "KHR_texture_transform", "MSFT_texture_dds", "KHR_animation_pointer",
))  # fmt: skip
_MAY_BE_EXTENDED = re.compile(rb"extensions|\\u")
DRACO = "KHR_draco_mesh_compression"


def is_followed(extension: str) -> bool:
    return extension in FOLLOWED or extension.startswith("KHR_materials_")


def unknown_extensions(source: Source) -> list[str]:
    """Those that may hold indices which we cannot follow."""
    used = source.member("extensionsUsed", [])
    return [name for name in used if not is_followed(name) and name not in METADATA_EXTENSIONS]


def _mappings(primitive: Json) -> list[Json]:
    mappings: list[Json] = primitive.get("extensions", {}).get("KHR_materials_variants", {}).get("mappings", [])
    return mappings


class Copier:
    """Within one file it is the identity: indices stay, and so does every extension."""

    def __init__(self, source: Source, output: Output) -> None:
        self._source, self._output, self.same = source, output, source is output.base
        self._done: dict[tuple[str, int], int] = {}
        self._required = source.member("extensionsRequired", [])

    def entry(self, name: str, index: int) -> Json:
        """A copy whose own references are still to be followed."""
        entry = self._source.entry(name, index)
        return self._cleaned(entry) if _MAY_BE_EXTENDED.search(self._source.array(name)[index]) else entry

    def _cleaned(self, entry: Json) -> Json:
        waiting: list[Any] = [] if self.same else [entry]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict):
                for name in list(value.get("extensions") or ()):
                    if is_followed(name):
                        self._output.uses(name, name in self._required)
                    else:
                        self._output.note(f"{name} was left out: its references could not be followed into a new file.")
                        del value["extensions"][name]
                put(value, "extensions", value.get("extensions"), {})
                waiting += [each for key, each in value.items() if key != "extras"]
            elif isinstance(value, list):
                waiting += value
        return entry

    def _once(self, name: str, index: int, make: Callable[[], int]) -> int:
        if self.same:
            return index
        if (name, index) not in self._done:
            self._done[name, index] = make()
        return self._done[name, index]

    def plain(self, name: str, index: int) -> int:
        return self._once(name, index, lambda: self._output.append(name, self.entry(name, index)))

    def of_extension(self, extension: str, name: str, index: int) -> Json:
        return self._cleaned(self._source.member("extensions", {})[extension][name][index])

    def in_extension(self, extension: str, name: str, index: int) -> int:
        def make() -> int:
            return self._output.append_to_extension(extension, name, self.of_extension(extension, name, index))

        return self._once(name, index, make)

    def accessor(self, index: int, target: int | None = None) -> int:
        def make() -> int:
            entry = self.entry("accessors", index)
            for key in ("bufferView", "byteOffset", "sparse"):
                entry.pop(key, None)
            values = self._source.buffers.accessor(index, range(17), f"accessors[{index}]")
            return self._output.add_accessor(values, target, **entry)

        return self._once("accessors", index, make)

    def _image(self, index: int) -> int:
        def make() -> int:
            entry = self.entry("images", index)
            try:
                data = self._source.image(index)
            except LoadError:
                return self._output.append("images", {"uri": entry.get("uri", "missing.png")})
            entry.pop("uri", None)
            return self._output.append(
                "images", entry | {"bufferView": self._output.add_view(data), "mimeType": media_type(data)}
            )

        return self._once("images", index, make)

    def _texture(self, index: int) -> int:
        def make() -> int:
            entry = self.entry("textures", index)
            if "sampler" in entry:
                entry["sampler"] = self.plain("samplers", entry["sampler"])
            for holder in (entry, *entry.get("extensions", {}).values()):
                if "source" in holder:
                    holder["source"] = self._image(holder["source"])
            return self._output.append("textures", entry)

        return self._once("textures", index, make)

    def material(self, index: int) -> Json:
        entry = self.entry("materials", index)
        waiting = [entry]
        while waiting:
            for key, value in waiting.pop().items():
                if isinstance(value, dict) and key != "extras":
                    waiting.append(value)
                    if key.endswith("Texture") and "index" in value:
                        value["index"] = self._texture(value["index"])
        return entry

    def primitive(self, entry: Json, material_index: Callable[[int], int]) -> Json:
        """Follows the references of a primitive from `entry("meshes", ...)`, all but its own material."""
        if self.same:
            return entry
        draco = entry.get("extensions", {}).get(DRACO)
        packed = draco["attributes"] if draco else ()
        if draco:
            view = draco["bufferView"]
            draco["bufferView"] = self._once(
                "views", view, lambda: self._output.add_view(self._source.buffers.view(view, ""))
            )
        for name, index in entry["attributes"].items():
            entry["attributes"][name] = self._unbacked(index) if name in packed else self.accessor(index, VERTICES)
        if "indices" in entry:
            entry["indices"] = self._unbacked(entry["indices"]) if draco else self.accessor(entry["indices"], INDICES)
        for target in entry.get("targets", ()):
            target.update({name: self.accessor(index, VERTICES) for name, index in target.items()})
        return self._with_variants(entry, material_index)

    def _with_variants(self, entry: Json, material_index: Callable[[int], int]) -> Json:
        for mapping in _mappings(entry):
            # All of them, in order: one that no range mentions is the way back to the default.
            for variant in range(len(self._source.member("extensions", {})["KHR_materials_variants"]["variants"])):
                self.in_extension("KHR_materials_variants", "variants", variant)
            mapping["material"] = material_index(mapping["material"])
            mapping["variants"] = [
                self.in_extension("KHR_materials_variants", "variants", v) for v in mapping["variants"]
            ]
        if "KHR_mesh_quantization" in self._source.member("extensionsUsed", []):
            self._output.uses("KHR_mesh_quantization", required=True)
        return entry

    def recut(self, entry: Json, mesh: Mesh, origin: MeshOrigin, material_index: Callable[[int], int]) -> Json:
        """A primitive with the mesh's triangles, and every attribute and morph target that the file had for them."""
        assert origin.flipped is not None
        buffers, draco = self._source.buffers, entry.get("extensions", {}).get(DRACO)
        packed = buffers.draco(draco["bufferView"], "")[0] if draco else {}
        for attributes in (entry["attributes"], *entry.get("targets", ())):
            for name, index in attributes.items():
                old = self.entry("accessors", index)
                from_draco = draco and attributes is entry["attributes"] and name in draco["attributes"]
                values = packed[draco["attributes"][name]] if from_draco else buffers.accessor(index, range(17), "")
                values = values[origin.vertices].astype(COMPONENTS[old["componentType"]])
                if name in ("NORMAL", "TANGENT"):
                    if from_draco and values.dtype.kind == "f":  # Draco's rounding leaves them not quite of length 1.
                        values[:, :3] /= np.maximum(lengths(values[:, :3]), 1e-20)[:, None]
                    values[origin.flipped] *= -1
                kept = {key: old[key] for key in ("normalized", "name", "extras") if key in old}
                attributes[name] = self._output.add_accessor(values, VERTICES, bounds=name == "POSITION", **kept)
        put_extension(entry, DRACO, None)
        entry.pop("mode", None)
        entry["indices"] = self._output.add_indices(mesh.indices)
        if not self.same:
            return self._with_variants(entry, material_index)
        for mapping in _mappings(entry):  # A mesh that now has both sides as triangles needs one-sided materials.
            mapping["material"] = material_index(int(mapping["material"]))
        return entry

    def _unbacked(self, index: int) -> int:
        """An accessor whose values are in Draco data."""
        entry = self.entry("accessors", index)
        return self._output.append(
            "accessors", {k: v for k, v in entry.items() if k not in ("bufferView", "byteOffset")}
        )
