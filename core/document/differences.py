"""Lists the scenes, nodes and materials in which two documents differ."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import unreadable_texture
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import TOPOLOGY_NAMES, Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.text import counted, printable
from okeditor.core.data.transforms import POSITION, ROTATION, SCALE, decompose, euler_from_quaternion
from okeditor.core.document.compared_side import Side, clips_key
from okeditor.core.document.document import Document
from okeditor.core.document.pairing import Pairing
from okeditor.core.document.value_differences import ROUNDING, ValueComparer, from_to
from okeditor.core.edit.textures import images_of
from okeditor.core.formats.gltf.unread_parts import camera_aspect_ratio, unread_parts
from okeditor.core.formats.polygons import with_unit_normals

Change = Literal["added", "removed", "changed"]


@dataclass(frozen=True)
class Difference:
    """`name` is a node's path, or a scene's or material's name: in the second document, unless it was removed.

    `scene` is the index of a node's scene. `nodes` are the ids of the nodes of the second document that it is about.
    """

    subject: Literal["scene", "node", "material"]
    change: Change
    name: str
    details: tuple[str, ...] = ()
    scene: int | None = None
    nodes: tuple[int, ...] = ()


def diff(old: Document, new: Document, checkpoint: Checkpoint = never_cancelled) -> list[Difference]:
    """Lists what has become different from `old` to `new`, as they would be saved. What no scene uses is left out."""
    with old.store.playback.authored(), new.store.playback.authored():
        numbers: dict[Hashable, int] = {}
        comparison = _Comparison(Side(old, numbers), Side(new, numbers), checkpoint)
        return [*comparison.scenes(), *comparison.nodes(), *comparison.materials()]


def not_compared(document: Document) -> list[str]:
    """Says which parts of a document could not be read, so that a difference there would not be seen."""
    data = document.store.data
    return [*data.blockers, *(unreadable_texture(image) for image in images_of(data.materials) if image.problem)]


def summary_of(differences: list[Difference]) -> str:
    counts = Counter((each.subject, each.change) for each in differences)
    parts = [f"{counted(count, subject)} {change}" for (subject, change), count in counts.items()]
    return ", ".join(parts) or "No scene, node or material differs"


def _differ(old: Array, new: Array) -> Array:
    """Tells for each pair of blocks, shape (n, rows, columns), whether they differ by more than rounding."""
    differs: Array = np.abs(old - new).max((1, 2)) > ROUNDING * np.maximum(np.abs(old), np.abs(new)).max((1, 2))
    return differs


def _only_rounded(old: Mesh, new: Mesh) -> bool:
    """Tells whether two meshes without a rig would be saved the same, but for rounding."""
    if isinstance(old, PosedMesh) or isinstance(new, PosedMesh) or old.topology != new.topology:
        return False
    (before, old_indices), (after, new_indices) = with_unit_normals(old), with_unit_normals(new)
    is_alike = before.keys() == after.keys() and len(before["positions"]) == len(after["positions"])
    if not is_alike or not np.array_equal(old_indices, new_indices):
        return False
    return not any(_differ(before[name][:, None], after[name][:, None]).any() for name in before)


def _material_name(material: Material) -> str:
    return printable(material.name) or "unnamed"


class _Comparison:
    def __init__(self, old: Side, new: Side, checkpoint: Checkpoint) -> None:
        self._old, self._new, self._checkpoint = old, new, checkpoint
        self._pairs, self._values = Pairing(old, new, checkpoint), ValueComparer()

    def scenes(self) -> Iterator[Difference]:
        old, new, pairs = self._old.document, self._new.document, self._pairs.scenes
        for index, scene in enumerate(old.scenes):
            if index not in pairs:
                yield Difference("scene", "removed", printable(scene.name), scene=index)
                continue
            twin, compare = new.scenes[pairs[index]], self._values.differences
            is_default = index == old.store.sources.default_scene, pairs[index] == new.store.sources.default_scene
            details = [
                *compare("name", scene.name, twin.name),
                *compare("index", index, pairs[index]),
                *compare("default", *is_default),
                *(compare("variants", old.variants, new.variants) if index == min(pairs) else ()),
                *self._order_of_children(scene.key),
            ]
            if details:
                yield Difference("scene", "changed", printable(twin.name), tuple(map(printable, details)), pairs[index])
        for index, scene in enumerate(new.scenes):
            if index not in pairs.values():
                yield Difference("scene", "added", printable(scene.name), scene=index)

    # Nodes

    def nodes(self) -> Iterator[Difference]:
        new, pairs, details = self._new, self._pairs, defaultdict[int, list[str]](list)
        yield from self._unpaired(self._old, set(pairs.nodes), "removed")
        yield from self._unpaired(new, pairs.taken, "added")
        for lines in (self._places(), self._transforms(), self._ranges(), self._properties()):
            for node, line in lines:
                self._checkpoint()
                details[pairs.nodes[node]].append(printable(line))
        for node, scene in new.scene_of.items():
            if node in details:
                yield Difference("node", "changed", new.path(node), tuple(details[node]), scene, (node,))

    def _unpaired(self, side: Side, paired: set[int], change: Change) -> Iterator[Difference]:
        """A whole subtree is listed once, by its root."""
        top: dict[int, int] = {}
        for node in side.scene_of:
            if node not in paired:
                top[node] = top.get(side.parent(node), node)
        for node, size in Counter(top.values()).items():
            details = (f"with {counted(size - 1, 'descendant')}",) if size > 1 else ()
            nodes = (node,) if change == "added" else ()
            yield Difference("node", change, side.path(node), details, side.scene_of[node], nodes)

    def _order_of_children(self, parent: int) -> list[str]:
        """Only the children that both sides have under this parent count."""
        after = self._new.children(self._pairs.nodes[parent])
        before = [self._pairs.nodes.get(child, -1) for child in self._old.children(parent)]
        common = set() if before == after else set(before) & set(after)
        is_same = [each for each in before if each in common] == [each for each in after if each in common]
        return [] if is_same else ["order: the children are in another order"]

    # Each of these four yields the old id of a node, and a line on how it differs.

    def _places(self) -> Iterator[tuple[int, str]]:
        old, new, pairs = self._old, self._new, self._pairs
        for node, twin in zip(pairs.old_nodes.tolist(), pairs.new_nodes.tolist(), strict=True):
            if old.data.names[node] != new.data.names[twin]:
                yield node, from_to("name", old.data.names[node], new.data.names[twin])
            if pairs.nodes.get(old.parent(node)) != new.parent(twin):
                yield node, f"parent: moved from {old.path(node)}"
            if len(old.children(node)) > 1:
                yield from ((node, line) for line in self._order_of_children(node))

    def _transforms(self) -> Iterator[tuple[int, str]]:
        pairs = self._pairs
        old, new = self._old.matrices[pairs.old_nodes], self._new.matrices[pairs.new_nodes]
        is_moved, is_reshaped = _differ(old[:, :3, 3:], new[:, :3, 3:]), _differ(old[:, :3, :3], new[:, :3, :3])
        changed = np.flatnonzero(is_moved | is_reshaped)
        before, after = decompose(old[changed]), decompose(new[changed])
        is_scaled = _differ(before[:, None, SCALE], after[:, None, SCALE])
        angles = [np.degrees(euler_from_quaternion(each[:, ROTATION])).round(4) for each in (before, after)]
        for at, pair in enumerate(changed.tolist()):
            node = int(pairs.old_nodes[pair])
            if is_moved[pair]:
                yield node, from_to("position", before[at, POSITION], after[at, POSITION])
            if is_reshaped[pair] and not (is_scaled[at] and np.array_equal(angles[0][at], angles[1][at])):
                yield node, from_to("rotation", angles[0][at], angles[1][at])
            if is_scaled[at]:
                yield node, from_to("scale", before[at, SCALE], after[at, SCALE])

    def _ranges(self) -> Iterator[tuple[int, str]]:
        old, new, pairs = self._old, self._new, self._pairs
        owners = old.data.primitives.node[pairs.old_primitives]
        is_other = old.geometry[pairs.old_primitives] != new.geometry[pairs.new_primitives]
        only_rounded = cache(lambda before, after: _only_rounded(old.data.meshes[before], new.data.meshes[after]))
        for at in np.flatnonzero(is_other).tolist():
            meshes = (
                old.data.primitives.mesh[pairs.old_primitives[at]],
                new.data.primitives.mesh[pairs.new_primitives[at]],
            )
            is_other[at] = not only_rounded(*meshes)
        for node in np.union1d(owners[is_other], pairs.old_nodes[~pairs.is_parallel]).tolist():
            before, after = _mesh_size(old, node), _mesh_size(new, pairs.nodes[node])
            yield node, "mesh: other vertices, or another order" if before == after else f"mesh: {before} -> {after}"
        counterpart = np.full(len(old.data.materials), -1)
        counterpart[list(pairs.materials)] = list(pairs.materials.values())
        for variant in pairs.variants:
            was = old.data.materials_under(variant, pairs.old_primitives)
            now = new.data.materials_under(variant, pairs.new_primitives)
            for at in np.flatnonzero(counterpart[was] != now).tolist():
                names = _material_name(old.data.materials[was[at]]), _material_name(new.data.materials[now[at]])
                yield int(owners[at]), from_to("material" if variant is None else f"material in {variant!r}", *names)

    def _properties(self) -> Iterator[tuple[int, str]]:
        old, new, pairs = self._old, self._new, self._pairs

        def has_any(side: Side, nodes: Array) -> Array:
            data = side.data
            tables = (data.lenses, data.lights, data.extras, data.invisible, data.skins, data.channels, data.extended)
            return np.isin(nodes, [node for table in tables for node in table])

        for node in pairs.old_nodes[has_any(old, pairs.old_nodes) | has_any(new, pairs.new_nodes)].tolist():
            twin = pairs.nodes[node]
            yield from ((node, line) for line in self._values.differences("", _values(old, node), _values(new, twin)))
            if clips_key(old.data.channels.get(node, ())) != clips_key(new.data.channels.get(twin, ())):
                yield node, "animation: changed"
            if not self._same_skin(node, twin):
                yield node, "skin: changed"

    def _same_skin(self, node: int, twin: int) -> bool:
        old, new = self._old.data.skins.get(node), self._new.data.skins.get(twin)
        if old is None or new is None:
            return old is new
        same_joints = [self._pairs.nodes.get(joint) for joint in old.joints.tolist()] == new.joints.tolist()
        return same_joints and not _differ(old.inverse_binds, new.inverse_binds).any()

    # Materials

    def materials(self) -> Iterator[Difference]:
        old, new, pairs = self._old, self._new, self._pairs.materials
        primitives, users = new.primitives(new.nodes), defaultdict[int, dict[int, None]](dict)
        for material, node in zip(
            new.data.primitives.material[primitives].tolist(),
            new.data.primitives.node[primitives].tolist(),
            strict=True,
        ):
            users[material][node] = None
        for each in old.materials:
            self._checkpoint()
            if each not in pairs:
                yield Difference("material", "removed", _material_name(old.data.materials[each]))
            elif details := self._values.differences("", old.data.materials[each], new.data.materials[pairs[each]]):
                name, nodes = _material_name(new.data.materials[pairs[each]]), tuple(users[pairs[each]])
                yield Difference("material", "changed", name, tuple(map(printable, details)), nodes=nodes)
        for each in sorted({*new.materials} - {*pairs.values()}):
            yield Difference("material", "added", _material_name(new.data.materials[each]), nodes=tuple(users[each]))


def _values(side: Side, node: int) -> dict[str, Any]:
    data, origin = side.data, side.document.store.sources.origin(node)
    extensions = unread_parts("nodes", origin) if node in data.extended else {}
    return extensions | {
        "camera": data.lenses[node].as_saved() if node in data.lenses else None,
        "camera.aspect_ratio": camera_aspect_ratio(origin) if node in data.lenses else None,
        "light": data.lights.get(node),
        "visible": not data.invisible.get(node),
        "extras": data.extras.get(node, {}),
    }


def _mesh_size(side: Side, node: int) -> str:
    meshes = [side.data.meshes[side.data.primitives.mesh[each]] for each in side.data.primitives_of(node)]
    faces = Counter[str]()
    for mesh in meshes:
        faces[TOPOLOGY_NAMES[mesh.topology]] += len(mesh.indices) // mesh.topology
    sizes = [counted(count, noun) for noun, count in faces.items()]
    sizes.append(counted(sum(len(mesh.positions) for mesh in meshes), "vertex", "vertices"))
    return ", ".join(sizes + ([counted(len(meshes), "range")] if len(meshes) > 1 else [])) if meshes else "none"
