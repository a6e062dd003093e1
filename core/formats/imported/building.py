"""Makes a scene from a `Description`."""

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.transforms import SCALE, compose, decompose
from okeditor.core.edit.transform_edits import factor_shear
from okeditor.core.errors import LoadError
from okeditor.core.formats.imported.description import Description, Node
from okeditor.core.formats.imported.texturing import textured_materials
from okeditor.core.formats.limits import BYTES_PER_PRIMITIVE_INSTANCE
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.formats.scene_builder import NodeSpec, build_scene
from okeditor.core.scene.scene import OkScene


def build_described(description: Description, context: LoadContext) -> Model:
    for cause in description.unread:
        context.notice(f"{cause[0].upper()}{cause[1:]}.")
        context.blocker(cause)
    if not description.nodes:
        if description.unread:
            raise LoadError(next(iter(description.unread)))
        context.notice("It has no objects: it may be a part of another file.")
        return Model((scene := OkScene(context.path.stem)).store, [scene])
    meshes, nodes = description.meshes, _without_shear(description.nodes)
    context.reserve(sum(each.nbytes for mesh in meshes for each in (mesh.indices, *mesh.attributes.values())), "meshes")
    context.reserve(sum(len(node.primitives) for node in nodes) * BYTES_PER_PRIMITIVE_INSTANCE, "nodes")
    materials = textured_materials(description, context)
    if description.is_animated:
        description.leave_out("animations")
        if any(material.blends for material in materials):
            context.blocker(
                "its animation is not read, and may put see-through parts out of order: "
                "export it as glTF, or save it as glTF to judge this one pose"
            )
    context.left_out += sorted(description.left_out)
    if context.left_out:
        context.notice(f"Not read, and left out when it is saved as glTF: {', '.join(context.left_out)}.")

    specs = [
        NodeSpec(node.name, [(meshes[mesh], materials[surface]) for mesh, surface in node.primitives], node.parent)
        for node in nodes
    ]
    model = build_scene(specs, context, decompose(_matrices(nodes)))
    data = model.store.data
    for index, node in enumerate(nodes):
        if not node.visible:
            data.invisible[index] = True
        if node.lens and not node.primitives:
            data.lenses[index], data.nodes.kind[index] = node.lens, KINDS.index(Kind.CAMERA)
    return model


def _matrices(nodes: list[Node]) -> Array:
    matrices = np.array([node.matrix for node in nodes], np.float64)
    for index in np.flatnonzero(~(np.abs(matrices) < LARGEST_NUMBER).all((1, 2)))[:1]:
        raise LoadError(f"'{nodes[index].name}': its transform is NaN or beyond {LARGEST_NUMBER:g}")
    return matrices


def _without_shear(nodes: list[Node]) -> list[Node]:
    """Gives each sheared node a new parent, since glTF forbids shear in one node and allows it across two."""
    matrices = _matrices(nodes)
    trs = decompose(matrices)
    sheared = np.abs(compose(trs) - matrices)[:, :3, :3].max((1, 2)) > 1e-5 * np.abs(trs[:, SCALE]).max(1)
    if not sheared.any():
        return nodes
    new_index = (np.arange(len(nodes)) + np.cumsum(sheared)).tolist()
    result: list[Node] = []
    for node, is_sheared in zip(nodes, sheared.tolist(), strict=True):
        parent, matrix = None if node.parent is None else new_index[node.parent], node.matrix
        if is_sheared:
            outer, matrix = compose(factor_shear(matrix))
            result.append(Node(f"{node.name} shear", parent, outer))
            parent = len(result) - 1
        result.append(node._replace(parent=parent, matrix=matrix))
    return result
