"""The tree of a captured frame: the app's scene graph, and then any other draws by pass and program."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from okeditor.core.capture.record import Node, Scene, Thing
from okeditor.core.data.arrays import Array, covered
from okeditor.core.data.paths import Names, Paths
from okeditor.core.engines.app_terms import AppTerms
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.plugins import BUILT_IN_ENGINES

# The words of the probe's adapters. Those in _INHERITED hold for the descendants too.
_OBSTACLES = {
    "invisible": "visible is false",
    "disabled": "it is disabled",
    "mesh invisible": "isVisible is false, or its visibility is 0",
    "layers": "it is on no layer that the camera sees",
    "material invisible": "its material is not visible",
    "empty": "it has no vertices or instances to draw",
    "instance": "it is an instance, and any draw of it is listed under its source mesh",
    "item invisible": "getVisible() is false",
    "should not draw": "shouldDraw() answers no",
    "scene inactive": "the scene is not active",
}
_INHERITED = ("invisible", "disabled", "should not draw")


class Hierarchy:
    """A node is an index in preorder. The first nodes are the app's own, and have an entry in `objects`.

    `groups` gives the names, from a root down, of further nodes. `leaves` has the node at the end of each.
    `parent`, `depth` and `size` have a value for each node, where `size` counts the node and its descendants.
    """

    def __init__(self, scene: Scene, groups: Sequence[tuple[str, ...]] = ()) -> None:
        self.scene, self.objects = scene, scene.nodes
        self.materials = {each.id: each for each in scene.materials}
        names, parent = [each.name or each.type for each in self.objects], [each.parent for each in self.objects]
        below = defaultdict[tuple[str, ...], dict[tuple[str, ...], None]](dict)
        nodes: dict[tuple[str, ...], int] = {(): -1}
        for group in groups:
            for length in range(len(group)):
                below[group[:length]][group[: length + 1]] = None
        waiting = list(reversed(below[()]))
        while waiting:
            nodes[path := waiting.pop()] = len(names)
            names.append(path[-1])
            parent.append(nodes[path[:-1]])
            waiting += reversed(below[path])
        self.leaves = [nodes[group] for group in groups]
        self.children = defaultdict[int, list[int]](list)
        depth, size = [0] * len(names), [1] * len(names)
        for node, above in enumerate(parent):
            self.children[above].append(node)
            depth[node] = depth[above] + 1 if above >= 0 else 0
        for node in reversed(range(len(names))):
            if parent[node] >= 0:
                size[parent[node]] += size[node]
        self.parent, self.depth, self.size = (np.array(each, np.int64) for each in (parent, depth, size))
        self.names = Names(names)
        self.paths = Paths(self.names, self.parent, self.children[-1], self.children.__getitem__)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def engine(self) -> Engine | None:
        """The app's engine, if it is one whose scene graph is known."""
        engine = engine_named(self.scene.engine) if self.scene.engine in BUILT_IN_ENGINES else None
        return engine if engine and engine.app_terms else None

    @property
    def terms(self) -> AppTerms | None:
        return self.engine.app_terms if self.engine else None

    @cached_property
    def keys(self) -> list[int]:
        """For each node, what it is known by in other trees: an object's id, which holds until the page is loaded
        again, and for any other node a negative number, which holds only for one capture."""
        return [*(each.id for each in self.objects), *range(-1, len(self.objects) - len(self) - 1, -1)]

    @cached_property
    def _node_of_key(self) -> dict[int, int]:
        return {key: node for node, key in enumerate(self.keys)}

    def node_with(self, key: int) -> int:
        """Returns -1 if this tree has no such node."""
        return self._node_of_key.get(key, -1)

    def nodes_with(self, keys: Iterable[int]) -> list[int]:
        """Leaves out those that this tree does not have."""
        return [node for key in keys if (node := self.node_with(key)) >= 0]

    def nodes_in(self, other: "Hierarchy") -> Array:
        """Returns, for each node, the same one in another tree of the same page, or -1."""
        return np.arange(len(self)) if other is self else np.array([*map(other.node_with, self.keys)], np.int64)

    def object_at(self, node: int) -> Node | None:
        return self.objects[node] if 0 <= node < len(self.objects) else None

    def kind(self, node: int) -> str:
        """Returns an object's class in its engine, or else "group" or "draw"."""
        own = self.object_at(node)
        return own.type if own else "group" if self.size[node] > 1 else "draw"

    def materials_of(self, node: int) -> list[Thing]:
        own = self.object_at(node)
        return [self.materials[each] for each in (own.materials if own else ()) if each in self.materials]

    @cached_property
    def material_users(self) -> Counter[int]:
        """For the id of each material, the number of objects that have it."""
        return Counter(id for each in self.objects for id in set(each.materials))

    def subtree(self, nodes: int | Sequence[int]) -> Array:
        """Returns a mask of one or more nodes and their descendants."""
        first = np.array(nodes, np.int64, ndmin=1)
        return covered(first, self.size[first], len(self))

    def obstacle(self, node: int) -> str:
        """Says which setting, its own or an ancestor's, keeps an object from being drawn."""
        above = node
        while own := self.object_at(above):
            if own.obstacle in (_OBSTACLES if above == node else _INHERITED):
                reason = _OBSTACLES[own.obstacle]
                return reason if above == node else f"its ancestor '{self.paths.label(above)}' is hidden: {reason}"
            above = own.parent
        return ""
