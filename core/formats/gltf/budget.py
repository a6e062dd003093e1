"""What a glTF says that it will decode to, added up before any of that memory is taken."""

from contextlib import suppress

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import WIDTHS, Buffers
from okeditor.core.formats.images import decoded_size
from okeditor.core.formats.limits import BYTES_PER_RANGE, check_bytes, check_image_bytes

# A position, a normal and a UV; and an instance's transform, while it is applied.
_BYTES_PER_VERTEX, _BYTES_PER_INSTANCE = 32, 256
_BYTES_PER_JOINT = 128


def check_declared(gltf: schema.Gltf, buffers: Buffers) -> None:
    """References that lead nowhere count as nothing here: reading them says what is wrong."""
    counts = np.array([*(each.count for each in gltf.accessors), 0], np.float64)
    total = 0.0
    for name, sizes in (("accessors", _unbacked(gltf)), *_geometry(gltf, counts)):
        if len(sizes):
            total += sizes.sum()
            check_bytes(int(total), f"{name}[{sizes.argmax()}]")
    if len(sizes := _images(gltf, buffers)):
        check_image_bytes(int(sizes.sum()), f"images[{sizes.argmax()}]")


def _unbacked(gltf: schema.Gltf) -> Array:
    sizes = np.zeros(len(gltf.accessors))
    for index, each in enumerate(gltf.accessors):
        if each.buffer_view is None or each.sparse:
            sizes[index] = each.count * WIDTHS.get(each.type, 1) * 4
    return sizes


def _geometry(gltf: schema.Gltf, counts: Array) -> list[tuple[str, Array]]:
    """For each mesh that is used, its size once; for each node, that of its ranges and of the copies that it needs."""

    def count(accessors: list[int | None]) -> Array:
        found: Array = counts.take([len(counts) if each is None else each for each in accessors], mode="clip")
        return found

    if not gltf.meshes or not gltf.nodes:
        return []
    primitives = [each for mesh in gltf.meshes for each in mesh.primitives]
    vertices = count([each.attributes.get("POSITION") for each in primitives] or [None])[: len(primitives)]
    indices = count([each.indices for each in primitives] or [None])[: len(primitives)]
    indices = np.where(indices, indices, vertices)
    targets = np.array([len(each.targets) for each in primitives])
    # A primitive keeps only the vertices that it names, unless it is deformed.
    ranges = np.array([*(len(mesh.primitives) for mesh in gltf.meshes), 0])
    owner = np.repeat(np.arange(len(ranges)), ranges)
    kept, whole = (
        np.bincount(owner, each * _BYTES_PER_VERTEX + vertices * targets * 24 + indices * 4, len(ranges))
        for each in (np.minimum(vertices, indices), vertices)
    )
    mesh = np.minimum([len(gltf.meshes) if node.mesh is None else node.mesh for node in gltf.nodes], len(gltf.meshes))
    own = ranges[mesh] * float(BYTES_PER_RANGE)
    morphs = np.bincount(owner, targets, len(ranges)) > 0
    copied = np.array([*(any(each.weights) for each in gltf.meshes), False])[mesh]
    for target in (each.target for animation in gltf.animations for each in animation.channels):
        if target.path == "weights" and target.node is not None and target.node < len(mesh):
            copied[target.node] |= morphs[mesh[target.node]]
    joints = [len(skin.joints) for skin in gltf.skins]
    for index, node in enumerate(gltf.nodes):
        if node.extensions and node.extensions.instancing:
            instances = count([None, *node.extensions.instancing.attributes.values()]).max()
            own[index] += instances * (whole[mesh[index]] + _BYTES_PER_INSTANCE)
        elif node.skin is not None or node.weights:
            copied[index] = True
            own[index] += sum(joints[node.skin : node.skin + 1]) * _BYTES_PER_JOINT if node.skin is not None else 0
    own += whole[mesh] * copied
    return [("meshes", kept * (np.bincount(mesh, minlength=len(ranges)) > 0)), ("nodes", own)]


def _images(gltf: schema.Gltf, buffers: Buffers) -> Array:
    sizes = np.zeros(len(gltf.images))
    for index in range(len(sizes)):
        with suppress(LoadError):
            sizes[index] = decoded_size(buffers.image(index))
    return sizes
