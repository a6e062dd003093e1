"""Reads the geometry of a saved glTF, however it is compressed, and finds its unused entries."""

from okeditor import load
from okeditor.core.formats.gltf.buffers import as_floats
from okeditor.core.formats.gltf.references import referred_to
from support.animated import Builder

DRACO = "KHR_draco_mesh_compression"
KINDS = (
    "nodes",
    "skins",
    "meshes",
    "materials",
    "textures",
    "samplers",
    "images",
    "accessors",
    "bufferViews",
    "buffers",
)


def source_of(path):
    return load(path).store.sources.file


def primitives_in(source):
    """Those of each node, in the order of the nodes."""
    meshes = source.read_only_entries("meshes")
    nodes = source.read_only_entries("nodes")
    return [each for node in nodes if "mesh" in node for each in meshes[node["mesh"]]["primitives"]]


def corners_of(source, primitive):
    """Each attribute and morph target as floats, with a row for each corner in drawing order."""
    buffers, draco = source.buffers, primitive.get("extensions", {}).get(DRACO)
    by_id, indices = buffers.draco(draco["bufferView"], "") if draco else ({}, None)
    if indices is None:
        indices = buffers.accessor(primitive["indices"], [1], "")[:, 0] if "indices" in primitive else slice(None)
    accessors = primitive["attributes"] | {
        f"target {at} {name}": index
        for at, target in enumerate(primitive.get("targets", ()))
        for name, index in target.items()
    }
    corners = {}
    for name, index in accessors.items():
        in_draco = draco and name in draco["attributes"]
        values = by_id[draco["attributes"][name]] if in_draco else buffers.accessor(index, range(5), "")
        corners[name] = as_floats(values, source.entry("accessors", index).get("normalized", False))[indices]
    return corners


def unused_in(path):
    source = source_of(path)
    unused = {kind: len(source.array(kind)) - len(referred_to(source.read_only_entries, kind)) for kind in KINDS}
    return {kind: count for kind, count in unused.items() if count}


def pane_with_every_attribute():
    """A skinned pane with a morph target, a degenerate triangle, and attributes of each type that needs care."""
    builder = Builder()

    def normalized(values, dtype):
        builder.gltf["accessors"][index := builder.accessor(values, dtype)]["normalized"] = True
        return index

    attributes = {
        "TANGENT": builder.accessor([[0.6, 0.8, 0, -1]] * 4),
        "TEXCOORD_0": builder.accessor([[0.123456, 1], [37.7, 1], [1, 0], [0, 0]]),
        "TEXCOORD_1": normalized([[0, 1], [65535, 1], [300, 0], [0, 0]], "<u2"),
        "COLOR_0": normalized([[255, 128, 0, 200], [0, 255, 9, 255]] * 2, "u1"),
        "JOINTS_0": builder.accessor([[0, 1, 0, 0]] * 4, "<u2"),
        "WEIGHTS_0": normalized([[65535 - 20000, 20000, 0, 0]] * 4, "<u2"),
        "_HEAT": builder.accessor([0.1, 0.2, 0.3, 0.4]),
    }
    target = {"POSITION": builder.accessor([[0, 0, 1e-4], [0, 0, 0], [0.3, 0, 0], [0, 0, 0]])}
    mesh = builder.pane([1, 1, 1, 0.5], half=1.2345678, attributes=attributes, targets=[target])
    builder.gltf["meshes"][mesh]["weights"] = [1]
    builder.gltf["meshes"][mesh]["primitives"][0]["indices"] = builder.accessor([2, 3, 0, 1, 1, 1, 1, 2, 0], "<u2")
    builder.gltf["nodes"] = [
        {"name": "pane", "mesh": mesh, "skin": builder.add("skins", joints=[1, 2])},
        {"name": "hip", "children": [2]},
        {"name": "knee", "translation": [0.5, 0.5, 0]},
    ]
    return builder.done()
