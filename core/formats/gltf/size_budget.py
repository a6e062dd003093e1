"""Estimates the memory that a glTF will decode to, and refuses the file before any of it is allocated.

A file of a few hundred bytes can declare an accessor of a billion zeros, or instance one mesh a million times. So the
sizes that its JSON declares are added up first. They are floats, which cannot overflow.
An index that points at nothing counts as size 0 here. The reader reports it later, with its location.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import WIDTHS, Buffers
from okeditor.core.formats.images import decoded_size
from okeditor.core.formats.limits import BYTES_PER_PRIMITIVE_INSTANCE, check_bytes, check_image_bytes

_BYTES_PER_VERTEX = 32  # A position, a normal and a UV.
_BYTES_PER_MORPHED_VERTEX = 24  # The offsets of a position and a normal, in one morph target.
_BYTES_PER_INDEX = 4
_BYTES_PER_INSTANCE = 256  # A GPU instance's transform, while it is being applied.
_BYTES_PER_JOINT = 128


def check_size_budget(gltf: schema.Gltf, buffers: Buffers) -> None:
    """Raises LoadError if the total is over a limit. It names the largest entry of the array that took it over."""
    sizes_by_array = {"accessors": _accessor_bytes(gltf)}
    if gltf.meshes and gltf.nodes:
        sizes_by_array["meshes"], sizes_by_array["nodes"] = _geometry_bytes(gltf)
    total = 0.0
    for name, sizes in sizes_by_array.items():
        if len(sizes):
            total += sizes.sum()
            check_bytes(int(total), f"{name}[{sizes.argmax()}]")
    if len(sizes := _image_bytes(gltf, buffers)):
        check_image_bytes(int(sizes.sum()), f"images[{sizes.argmax()}]")


def _accessor_bytes(gltf: schema.Gltf) -> Array:
    """Returns (accessors,). One takes memory only if it is sparse or has no view: the others point into a buffer."""
    sizes = np.zeros(len(gltf.accessors))
    for index, each in enumerate(gltf.accessors):
        if each.buffer_view is None or each.sparse:
            sizes[index] = each.count * WIDTHS.get(each.type, 1) * 4
    return sizes


def _geometry_bytes(gltf: schema.Gltf) -> tuple[Array, Array]:
    """Returns the bytes that each mesh takes once for all its nodes, and those that each node takes for itself.

    The arrays over accessors and over meshes have an extra last row of zero, which a missing or bad index selects.
    """
    accessor_counts = np.array([*(each.count for each in gltf.accessors), 0], np.float64)

    def counts_of(accessors: Iterable[int | None]) -> Array:
        rows = np.array([len(gltf.accessors) if each is None else each for each in accessors], np.int64)
        return accessor_counts.take(rows, mode="clip")

    # 1. Size every primitive of every mesh. These arrays are (primitives,).
    primitives = [each for mesh in gltf.meshes for each in mesh.primitives]
    vertices = counts_of(each.attributes.get("POSITION") for each in primitives)
    indices = counts_of(each.indices for each in primitives)
    indices = np.where(indices, indices, vertices)  # A primitive without indices is given one for each vertex.
    morph_targets = np.array([len(each.targets) for each in primitives])
    other_bytes = vertices * morph_targets * _BYTES_PER_MORPHED_VERTEX + indices * _BYTES_PER_INDEX

    # 2. Add them up by mesh, into arrays that are (meshes + 1,). A shared mesh keeps only the vertices that its indices
    # name, so at most one for each index. A node's own copy of a mesh keeps them all.
    primitive_counts = np.array([*(len(mesh.primitives) for mesh in gltf.meshes), 0])
    rows, no_mesh = len(primitive_counts), len(gltf.meshes)
    mesh_of_primitive = np.repeat(np.arange(rows), primitive_counts)
    shared_bytes = np.bincount(mesh_of_primitive, np.minimum(vertices, indices) * _BYTES_PER_VERTEX + other_bytes, rows)
    copy_bytes = np.bincount(mesh_of_primitive, vertices * _BYTES_PER_VERTEX + other_bytes, rows)
    has_morph_targets = np.bincount(mesh_of_primitive, morph_targets, rows) > 0

    # 3. A node pays for its primitive instances, for a copy of its mesh if it is morphed or skinned, and for one more
    # copy for each GPU instance. These arrays are (nodes,).
    mesh_of_node = np.minimum([no_mesh if node.mesh is None else node.mesh for node in gltf.nodes], no_mesh)
    node_bytes = primitive_counts[mesh_of_node] * float(BYTES_PER_PRIMITIVE_INSTANCE)
    needs_copy = np.array([*(any(mesh.weights) for mesh in gltf.meshes), False])[mesh_of_node]
    for target in (channel.target for animation in gltf.animations for channel in animation.channels):
        if target.path == "weights" and target.node is not None and target.node < len(gltf.nodes):
            needs_copy[target.node] |= has_morph_targets[mesh_of_node[target.node]]
    for index, node in enumerate(gltf.nodes):
        if node.extensions and node.extensions.instancing:
            instances = counts_of(node.extensions.instancing.attributes.values()).max(initial=0)
            node_bytes[index] += instances * (copy_bytes[mesh_of_node[index]] + _BYTES_PER_INSTANCE)
        elif node.skin is not None or node.weights:
            needs_copy[index] = True
            if node.skin is not None and node.skin < len(gltf.skins):
                node_bytes[index] += len(gltf.skins[node.skin].joints) * _BYTES_PER_JOINT
    node_bytes[needs_copy] += copy_bytes[mesh_of_node[needs_copy]]

    # 4. A mesh that no node uses is never read.
    is_used = np.bincount(mesh_of_node, minlength=rows) > 0
    return np.where(is_used, shared_bytes, 0), node_bytes


def _image_bytes(gltf: schema.Gltf, buffers: Buffers) -> Array:
    """Returns (images,): the size of each image's pixels, from its header."""
    sizes = np.zeros(len(gltf.images))
    for index in range(len(sizes)):
        with suppress(LoadError):
            sizes[index] = decoded_size(buffers.image(index))
    return sizes
