"""Gives the draws of a capture the paths that they have in the model, whatever the engine has renamed them to."""

from collections.abc import Sequence

from msgspec.structs import replace

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Call, Node, Record, Scene, Thing
from okeditor.core.data.material import Material
from okeditor.core.data.paths import Paths
from okeditor.core.real.served_model import LoadedModel
from okeditor.core.web.viewer import Part

LONGEST_NAME = 200


class _ModelPaths(Paths):
    """The paths of an engine's own scene graph, but for the objects that stand for `parts` of the model."""

    def __init__(self, hierarchy: Hierarchy, model: LoadedModel, parts: dict[int, Part]) -> None:
        super().__init__(hierarchy.names, hierarchy.parent, hierarchy.children[-1], hierarchy.children.__getitem__)
        self._hierarchy, self._model, self._parts = hierarchy, model, parts

    def of(self, node: int) -> str:
        return self._model.paths.of(self._parts[node][0]) if node in self._parts else super().of(node)

    def label(self, node: int) -> str:
        if node not in self._parts:
            return super().label(node)
        own, number = self._parts[node]
        is_one_of_several = len(self._model.material_ids(own)) > max(len(self._hierarchy.materials_of(node)), 1)
        label = self._model.paths.label(own)
        return f"{label}, range {number}" if is_one_of_several else label


def named(capture: Capture, parts: Sequence[Part | None], model: LoadedModel) -> Capture:
    """`parts` has an entry for each draw.

    Where the probe knows the engine, its scene graph stays, since a line of code must use the engine's own names.
    """
    record, known = capture.record, set(model.nodes)
    parts = [each if each and each[0] in known and model.material_ids(each[0]) else None for each in parts]
    if not record.scene.nodes:
        capture = capture.with_record(_with_scene(record, parts, model))
    hierarchy = capture.hierarchy
    by_id = {call.node: part for call, part in zip(capture.record.draws, parts, strict=True) if part}
    by_node = {node: by_id[each.id] for node, each in enumerate(hierarchy.objects) if each.id in by_id}
    hierarchy.paths = _ModelPaths(hierarchy, model, by_node)
    return capture


def _with_scene(record: Record, parts: Sequence[Part | None], model: LoadedModel) -> Record:
    """Makes the model's own tree the scene, and marks the draws of glass as the probe does for three.js."""
    place, paths = {node: at for at, node in enumerate(model.nodes)}, model.paths
    nodes = tuple(
        Node(
            node,
            paths.names[node][:LONGEST_NAME],
            "node",
            {},
            parent=place.get(int(paths.parent[node]), -1),
            obstacle="",
            materials=tuple(dict.fromkeys(model.material_ids(node))),
        )
        for node in model.nodes
    )
    ids = dict.fromkeys(each for node in nodes for each in node.materials)
    materials = tuple(Thing(each, model.material(each).name[:LONGEST_NAME], "material", {}) for each in ids)
    draws = list(record.draws)
    for at, (call, part) in enumerate(zip(record.draws, parts, strict=True)):
        if part:
            material = _material_of(call, record.states[call.state].blend is not None, part, model)
            through = _transmittance(model.material(material))
            draws[at] = replace(call, node=part[0], material=material, is_glass=through > 0, transmittance=through)
    return replace(record, scene=Scene("", nodes=nodes, materials=materials), draws=tuple(draws))


def _material_of(call: Call, is_blended: bool, part: Part, model: LoadedModel) -> int:
    """Where the engine does not tell which range a draw is for, its number of vertices and its blending do."""
    (node, number), ids = part, model.material_ids(part[0])
    if 0 <= number < len(ids):
        return ids[number]
    fits = (
        ((count == call.vertices, (model.material(each).alpha_mode == "blend") == is_blended), each)
        for count, each in zip(model.vertex_counts(node), ids, strict=True)
    )
    return max(fits, key=lambda each: each[0])[1]


def _transmittance(material: Material) -> float:
    metallic = 0 if material.metallic_roughness_texture else material.metallic
    return min(max(material.transmission * (1 - metallic) * sum(material.color[:3]) / 3, 0.0), 1.0)
