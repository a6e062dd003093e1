"""Undoes Draco, meshopt and KTX2 in a glTF, for the engines that leave it to an app to supply those decoders.

Decoding keeps the order of the triangles, so the engine draws what its own decoder would have given it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES
from okeditor.core.formats.gltf.output import ARRAY_BUFFER, Output, get_extension, set_extension
from okeditor.core.formats.gltf.schema import MESHOPT_EXTENSIONS
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.images import portable_bytes, try_image
from okeditor.core.formats.load_context import LoadContext

DRACO, BASIS = "KHR_draco_mesh_compression", "KHR_texture_basisu"
KINDS = {DRACO: "Draco", **dict.fromkeys(MESHOPT_EXTENSIONS, "meshopt"), BASIS: "KTX2"}


def compressions_in(source: SourceFile) -> list[str]:
    return list(dict.fromkeys(KINDS[each] for each in source.read_only_entries("extensionsUsed") if each in KINDS))


def decompress(output: Output, source: SourceFile) -> None:
    _undo_meshopt(output, source)
    _undo_draco(output, source)
    _undo_ktx2(output, source)
    for name in ("extensionsUsed", "extensionsRequired"):
        output.members[name] = [each for each in source.read_only_entries(name) if each not in KINDS]


def _undo_meshopt(output: Output, source: SourceFile) -> None:
    for index, view in enumerate(output.base_entries("bufferViews")):
        if any(get_extension(view, each) for each in MESHOPT_EXTENSIONS):
            # Accessors know the view by its index, so the new one moves to the place of the old.
            stride = {"byteStride": view["byteStride"]} if "byteStride" in view else {}
            output.add_view(source.buffers.view(index, "bufferViews"), **stride)
            output.array("bufferViews")[index] = output.array("bufferViews").pop()
    # The buffers that stood for the decoded data have none of their own, and nothing refers to them now.
    buffers = output.array("buffers")
    while len(buffers) > 1 and "uri" not in output.entry("buffers", len(buffers) - 1):
        buffers.pop()


def primitives_of(output: Output) -> Iterator[Json]:
    return (primitive for mesh in output.base_entries("meshes") for primitive in mesh.get("primitives", ()))


def _undo_draco(output: Output, source: SourceFile) -> None:
    for primitive in primitives_of(output):
        if not (draco := get_extension(primitive, DRACO)):
            continue
        by_id, faces = source.buffers.draco(int(draco["bufferView"]), "meshes")
        for name, unique_id in draco["attributes"].items():
            if name in primitive["attributes"] and unique_id in by_id:
                declared = source.entry("accessors", primitive["attributes"][name])
                kept = {key: declared[key] for key in ("min", "max", "normalized") if key in declared}
                values = _as_declared(by_id[unique_id], declared)
                primitive["attributes"][name] = output.add_accessor(values, ARRAY_BUFFER, **kept)
        if faces is not None and len(faces):
            primitive["indices"] = output.add_indices(faces)
        set_extension(primitive, DRACO, None)


def _as_declared(values: Array, accessor: Json) -> Array:
    """Draco may hold an attribute in another type than its accessor has. Loaders ask it for the accessor's."""
    return values.reshape(len(values), -1).astype(np.dtype(COMPONENT_TYPES[accessor["componentType"]]))


def _undo_ktx2(output: Output, source: SourceFile) -> None:
    decoded: set[int] = set()
    for texture in output.base_entries("textures"):
        if (index := get_extension(texture, BASIS).get("source")) is None:
            continue
        if index not in decoded:
            image = try_image(LoadContext(source.context.path), "", partial(source.buffers.image, index), None)
            png = portable_bytes(image)
            if image.problem:
                raise LoadError(f"images[{index}] cannot be decoded: {image.problem}")
            output.array("images")[index] = {"bufferView": output.add_view(png), "mimeType": "image/png"}
            decoded.add(index)
        texture["source"] = index
        set_extension(texture, BASIS, None)
