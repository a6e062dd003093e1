"""Reads a glTF file into a store and its scenes. Nodes and materials keep their glTF indices as ids."""

import math
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.animation import WEIGHTS
from okeditor.core.data.arrays import LARGEST_NUMBER, concat_ranges
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.lens import Lens
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.traits import read_traits
from okeditor.core.data.transforms import SCALE, compose, decompose
from okeditor.core.data.tree_index import preorder
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.animation_reader import AnimationReader
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.container import open_gltf
from okeditor.core.formats.gltf.lights import read_light
from okeditor.core.formats.gltf.material_reader import MaterialReader
from okeditor.core.formats.gltf.posed_mesh_reader import PosedMeshReader, posed_nodes, read_skins
from okeditor.core.formats.gltf.primitive_reader import (
    COLOR_ATTRIBUTES,
    PrimitiveReader,
    check_meshes,
    drawable_primitives,
)
from okeditor.core.formats.gltf.schema import METADATA_EXTENSIONS, SUPPORTED_EXTENSIONS, VRM_EXTENSIONS, entry_at
from okeditor.core.formats.gltf.size_budget import check_size_budget
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.limits import BYTES_PER_PRIMITIVE_INSTANCE
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.scene.engine_settings import problems_in
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.scene_data import SceneData
from okeditor.core.store.store import Store
from okeditor.core.store.tables import NO_MATRIX, NO_PARENT


def read_gltf(data: bytes, context: LoadContext) -> Model:
    container, gltf = open_gltf(data)
    source = SourceFile(data, container, context)
    buffers = Buffers(gltf, container.binary, context, source.uses_file)
    check_size_budget(gltf, buffers)
    for name in gltf.extensions_required:
        if name not in SUPPORTED_EXTENSIONS:
            context.notice(f"The file requires {name}, which is not drawn: the picture may be wrong.")
            # These cannot change a verdict.
            if not name.startswith("KHR_materials_") and name not in (*METADATA_EXTENSIONS, *VRM_EXTENSIONS):
                context.blocker(f"the file requires {name}, which okeditor does not draw")
    context.progress(0.1, "Reading the hierarchy")
    store = Store()
    _add_nodes(gltf, store, context)
    _add_node_properties(gltf, store.data, context)
    scenes = _add_scenes(gltf, store, context)
    material_channels = AnimationReader(gltf, buffers, context).read_into(store.data)
    materials = MaterialReader(gltf, buffers, context)
    source.materials = materials.read_all(source, material_channels)
    source.replaced_materials, source.images = materials.replaced, materials.images
    source.is_vrm = any(isinstance(each, dict) for each in (gltf.extensions.vrm, gltf.extensions.vrm1))
    source.skins = read_skins(gltf, buffers)
    store.data.add_materials(source.materials)
    _add_meshes(gltf, store, buffers, source)
    source.meshes = tuple(store.data.meshes)
    _add_variants(gltf, store.data, source)
    buffers.keep_side_files(materials.images)
    source.remember(store)
    if gltf.scene >= len(scenes):
        context.notice(f"The default scene {gltf.scene} does not exist, so the first one is shown.")
    return Model(store, scenes, gltf.scene if gltf.scene < len(scenes) else 0)


def _kind_without_mesh(node: schema.Node) -> Kind:
    if node.camera is not None:
        return Kind.CAMERA
    if node.extensions and node.extensions.light is not None:
        return Kind.LIGHT
    return Kind.GROUP if node.children else Kind.OBJECT


def _fresh_copy(value: Any) -> Any:
    """Makes a deep copy, with lists for tuples.

    The originals are allocated among the parsed nodes, and keeping them would stop Python from freeing that memory.
    """
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value))


def _add_nodes(gltf: schema.Gltf, store: Store, context: LoadContext) -> None:
    nodes, data = gltf.nodes, store.data
    # `trs` is (nodes, 10). `matrices` is (len(with_matrix), 4, 4), transposed from glTF's column-major order.
    numbers = chain.from_iterable(node.translation + node.rotation + node.scale for node in nodes)
    trs = np.fromiter(numbers, np.float64, len(nodes) * 10).reshape(-1, 10)
    with_matrix = [index for index, node in enumerate(nodes) if node.matrix]
    matrices = np.array([nodes[index].matrix for index in with_matrix]).reshape(-1, 4, 4).transpose(0, 2, 1)
    invalid = ~np.all(np.abs(trs) < LARGEST_NUMBER, axis=1)
    invalid[with_matrix] |= ~(np.abs(matrices) < LARGEST_NUMBER).all((1, 2))
    if invalid.any():
        raise LoadError(f"nodes[{invalid.argmax()}]: its transform is NaN or beyond {LARGEST_NUMBER:g}")

    # A matrix is kept as it is, and also decomposed for editing. If composing that gives another matrix, it has shear.
    matrices[:, 3] = 0, 0, 0, 1
    trs[with_matrix] = decomposed = decompose(matrices)
    matrix_row = np.full(len(nodes), NO_MATRIX)
    matrix_row[with_matrix] = data.matrices.append(len(matrices), local=matrices)
    error = np.abs(compose(decomposed) - matrices).max((1, 2), initial=0)
    for at in np.flatnonzero(error > 1e-3 * np.abs(decomposed[:, SCALE]).max(1, initial=0))[:3]:
        context.notice(
            f"The matrix of nodes[{with_matrix[at]}] has shear, which glTF forbids: editing its transform removes it."
        )

    data.children = _fresh_copy({index: node.children for index, node in enumerate(nodes) if node.children})
    item = KINDS.index(Kind.ITEM)
    store.add_nodes(
        _fresh_copy([node.name or "" for node in nodes]),
        parent=_parents(data.children, len(nodes)),
        kind=[item if node.mesh is not None else KINDS.index(_kind_without_mesh(node)) for node in nodes],
        trs=trs,
        matrix=matrix_row,
    )


def _add_node_properties(gltf: schema.Gltf, data: SceneData, context: LoadContext) -> None:
    """Reads what only a few nodes have: cameras, lights, visibility and extras."""
    for index, node in enumerate(gltf.nodes):
        if node.camera is not None:
            data.lenses[index] = _lens(
                entry_at(gltf.cameras, node.camera, "camera", f"nodes[{index}]"), node.camera, context
            )
        if node.extensions:
            data.extended.add(index)
            if node.extensions.light:
                lights, light = gltf.extensions.punctual.lights, node.extensions.light.light
                data.lights[index] = read_light(entry_at(lights, light, "light", f"nodes[{index}]"), light)
            if not node.extensions.visibility.visible:
                data.invisible[index] = True
        if node.extras is not None:
            data.extras[index] = node.extras
            for problem in read_traits(node.extras)[1] + problems_in(node.extras, "object") if node.extras else ():
                context.notice(f"In the extras of nodes[{index}], a value is ignored: {problem}.")


def _parents(children: dict[int, list[int]], count: int) -> list[int]:
    """Returns each node's parent, or NO_PARENT for a root. Raises LoadError unless the nodes form trees."""
    parent = [NO_PARENT] * count
    for node, below in children.items():
        for child in below:
            if child >= count:
                raise LoadError(f"nodes[{node}].children: there is no node {child}")
            if parent[child] != NO_PARENT:
                raise LoadError(f"nodes[{node}].children: node {child} already has a parent")
            parent[child] = node
    reached = preorder([node for node in range(count) if parent[node] == NO_PARENT], children)
    if len(reached) < count:  # A node that no root leads to is in a cycle or below one. Climb until one repeats.
        node, seen = min(set(range(count)).difference(reached)), set()
        while node not in seen:
            seen.add(node)
            node = parent[node]
        raise LoadError(f"nodes[{parent[node]}].children: node {node} is its own ancestor")
    return parent


def _lens(camera: schema.Camera, index: int, context: LoadContext) -> Lens:
    orthographic = camera.type == "orthographic"
    given = camera.orthographic if orthographic else camera.perspective
    # Exporters write the largest float for no far plane at all.
    near, far = (
        plane if plane and 1 / LARGEST_NUMBER < plane < LARGEST_NUMBER else None for plane in (given.znear, given.zfar)
    )
    try:
        if orthographic:
            return Lens(near=0 if given.znear == 0 else near, far=far, ortho_height=2 * abs(given.ymag))
        return Lens(math.degrees(given.yfov), near, far)
    except SceneError as error:
        context.notice(f"cameras[{index}] is given a plain lens in place of its own: {error}.")
        return Lens()


def _add_scenes(gltf: schema.Gltf, store: Store, context: LoadContext) -> list[OkScene]:
    parent = store.data.nodes.parent
    sources = gltf.scenes or (schema.Scene(nodes=tuple(np.flatnonzero(parent == NO_PARENT).tolist())),)
    scenes = []
    for index, source in enumerate(sources):
        scene = OkScene(source.name or "", store=store)
        if source.nodes:
            entry_at(gltf.nodes, max(source.nodes), "node", f"scenes[{index}].nodes")
        listed = np.array(list(dict.fromkeys(source.nodes)), np.int64)
        for node in listed[parent[listed] >= 0][:3]:
            context.notice(
                f"scenes[{index}] lists node {node}, which has a parent: it is drawn under that parent only."
            )
        scene.root_ids.extend(listed[parent[listed] < 0].tolist())
        parent[listed[parent[listed] == NO_PARENT]] = scene.key
        scenes.append(scene)
    return scenes


def _add_meshes(gltf: schema.Gltf, store: Store, buffers: Buffers, source: SourceFile) -> None:
    """Reads the primitives that nodes use, and gives each node its primitive instances."""
    context, data = source.context, store.data
    primitives = PrimitiveReader(gltf, buffers, context)
    posed_meshes = PosedMeshReader(gltf, buffers, primitives, context)
    mesh_of = np.array([-1 if node.mesh is None else node.mesh for node in gltf.nodes], np.int64)  # (nodes,)
    for index in np.flatnonzero(mesh_of >= len(gltf.meshes))[:1].tolist():
        raise LoadError(f"nodes[{index}]: there is no mesh {mesh_of[index]}")
    drawn = [drawable_primitives(gltf, mesh) for mesh in gltf.meshes]
    source.empty_primitives = {
        index: set(range(len(mesh.primitives))).difference(parts)
        for index, (mesh, parts) in enumerate(zip(gltf.meshes, drawn, strict=True))
        if len(parts) < len(mesh.primitives)
    }

    # 1. Group the items (the nodes with a mesh) that can share geometry. One that poses its mesh is a group by itself.
    # `first_items` is (groups,) of indices into `items`, and `group_of` is (items,).
    items = np.flatnonzero(mesh_of >= 0)
    morphed = {node for node, paths in data.animated.items() if WEIGHTS in paths}
    is_posed = posed_nodes(gltf, mesh_of)
    is_posed[list(morphed)] = True
    group_keys = np.where(is_posed[items], -1 - items, mesh_of[items])
    _, first_items, group_of = np.unique(group_keys, return_index=True, return_inverse=True)

    # 2. Read the primitives of each group's first item into `data.meshes`. The two lists run parallel to that.
    first_mesh, locations, materials = np.zeros(len(items), np.int64), list[str](), list[int]()
    for done, at in enumerate(np.sort(first_items).tolist()):
        if done % 512 == 0:
            context.progress(0.5 + 0.35 * done / len(first_items), "Reading meshes")
        index, first_mesh[at] = items.item(at), len(data.meshes)
        mesh_index, posed = mesh_of.item(index), is_posed.item(index)
        mesh = gltf.meshes[mesh_index]
        if (skin := gltf.nodes[index].skin) is not None:
            data.skins[index] = entry_at(source.skins, skin, "skin", f"nodes[{index}]")
        for part in drawn[mesh_index]:
            primitive = mesh.primitives[part]
            locations.append(f"meshes[{mesh_index}].primitives[{part}]")
            if primitive.material is not None:
                entry_at(gltf.materials, primitive.material, "material", locations[-1])
            # The default material comes after the file's own.
            materials.append(len(gltf.materials) if primitive.material is None else primitive.material)
            origin = MeshOrigin(source, mesh_index, part, primitive.indices is not None)
            if primitive.targets and any(COLOR_ATTRIBUTES & target.keys() for target in primitive.targets):
                origin = origin._replace(morphs_color=True)
            data.meshes.append(
                posed_meshes.read(index, mesh, origin, data.skins.get(index), index in morphed)
                if posed
                else primitives.read(primitive, origin, locations[-1])
            )
    check_meshes(data.meshes, locations.__getitem__)

    # 3. Give every item the meshes of its group. `counts` is (items,), and `meshes` is (primitive instances,).
    counts = np.array([len(parts) for parts in drawn], np.int64)[mesh_of[items]]
    context.reserve(int(counts.sum()) * BYTES_PER_PRIMITIVE_INSTANCE, "nodes")
    meshes = concat_ranges(first_mesh[first_items][group_of], counts)
    store.set_ranges(items, counts, meshes, np.array(materials, np.int64)[meshes])


def _add_variants(gltf: schema.Gltf, data: SceneData, source: SourceFile) -> None:
    names: list[str] = []
    for at, variant in enumerate(gltf.extensions.variants.variants):
        needs_number = not variant.name or variant.name in data.variants
        names.append(f"{variant.name} ({at})".strip() if needs_number else variant.name)
        data.variants[names[-1]] = {}
    for index, mesh in enumerate(gltf.meshes if names else ()):
        for part, primitive in enumerate(mesh.primitives):
            for mapping in primitive.extensions.variants.mappings if primitive.extensions else ():
                entry_at(
                    gltf.materials, mapping.material, "material", location := f"meshes[{index}].primitives[{part}]"
                )
                for variant_index in mapping.variants:
                    data.variants[entry_at(names, variant_index, "variant", location)][source, index, part] = (
                        mapping.material
                    )
