"""Chooses and orders the subtrees of a contact sheet, and gives the figures for their badges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from okeditor.core.analysis.frame_cost import subtree_costs
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import printable
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.diagnose.findings import Finding
from okeditor.core.engines.registry import engine_named
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.search import Search

_NUMBER = re.compile(r"\d+")


class Order(StrEnum):
    TREE = "tree"
    NAME = "name"
    ERROR = "error"
    TRIANGLES = "triangles"
    DRAWS = "draws"


@dataclass(frozen=True)
class Query:
    """Asks for the children of `parent`, where None is the scene, or with `deep` for every item below it.

    A search narrows those items. Without `deep` it covers the whole scene.
    """

    parent: int | None = None
    deep: bool = False
    search: Search = field(default_factory=Search)
    order: Order = Order.TREE


@dataclass(frozen=True, eq=False)
class Sheet:
    """`nodes` has the ids of the tiles, in their order. The other arrays are by node id, and cover its subtree."""

    query: Query
    queue: SceneQueue
    nodes: Array
    triangles: Array
    draws: Array
    own_passes: Array  # Bit k says that the node itself has a range in PASSES[k].
    passes: Array  # The same, for the node or a descendant.
    is_blamed: Array  # Whether the node itself has a part in a finding.
    findings: Array
    error_share: Array  # The share of the findings' visible error in which it has a part, from 0 to 1.

    def name_of(self, node: int) -> str:
        """Adds the parent's name where objects from all over share theirs, and the material's if an item has none."""
        snapshot, label = self.queue.snapshot, self.queue.paths.label(node)
        name, parent = snapshot.names[node], int(snapshot.tree.parent[node])
        is_mixed = self.query.deep or bool(self.query.search)
        if is_mixed and name and snapshot.names.counts[name] > 1 and parent >= 0 and snapshot.names[parent]:
            return f"{self.queue.paths.label(parent)}/{label}"
        if name or not snapshot.primitive_count[node]:
            return label
        material = snapshot.primitives.materials[snapshot.primitives.material[snapshot.first_primitive[node]]]
        return f"{label}: {printable(material.name)}" if material.name else label

    def passes_of(self, node: int) -> list[tuple[str, bool]]:
        """Returns each pass of the subtree, and whether the node itself draws in it."""
        own, any_below = self.own_passes[node], self.passes[node]
        return [(str(name), bool(own >> bit & 1)) for bit, name in enumerate(PASSES) if any_below >> bit & 1]


def contact_sheet(queue: SceneQueue, engine: str, query: Query, findings: Sequence[Finding] = ()) -> Sheet:
    imported, tree = engine_named(engine).imported(queue), queue.traversal.tree
    count, (triangles, draws) = len(tree.size), subtree_costs(queue, engine)
    own_passes, passes = imported.pass_bits, np.zeros(count, np.int64)
    for bit in range(len(PASSES)):
        passes[tree.subtree_sums(own_passes >> bit & 1) > 0] |= 1 << bit

    pairs = np.array([each.frame.node[list(each.draws)] for each in findings], np.int64).reshape(-1, 2)
    errors = np.array([each.visible_error for each in findings], np.int64)
    is_blamed = np.bincount(pairs.ravel(), minlength=count) > 0
    touching = pair_sums(tree, pairs, np.ones(len(pairs), np.int64))
    error_share = pair_sums(tree, pairs, errors) / max(errors.sum(), 1)

    nodes = _chosen(imported, query)
    if query.order == Order.NAME:
        nodes = _by_name(nodes, queue.names.folded)
    elif query.order != Order.TREE:
        figure = {Order.ERROR: error_share, Order.TRIANGLES: triangles, Order.DRAWS: draws}[query.order]
        nodes = nodes[np.argsort(-figure[nodes], kind="stable")]
    return Sheet(query, queue, nodes, triangles, draws, own_passes, passes, is_blamed, touching, error_share)


def _chosen(queue: SceneQueue, query: Query) -> Array:
    traversal, parent = queue.traversal, query.parent
    if query.deep:
        nodes = traversal.nodes if parent is None else traversal.tree.subtrees(np.array([parent]))[1:]
        nodes = nodes[queue.snapshot.primitive_count[nodes] > 0]
    elif query.search:
        nodes = traversal.nodes
    else:
        nodes = traversal.roots if parent is None else traversal.tree.children(parent)
    return nodes[query.search.nodes(queue)[nodes]] if query.search else nodes


def _by_name(nodes: Array, names: Sequence[str]) -> Array:
    """Numbers are padded with zeros, so that "rock 2" comes before "rock 10"."""
    keys = [_NUMBER.sub(lambda number: number[0].zfill(12), names[node]) for node in nodes.tolist()]
    return nodes[sorted(range(len(keys)), key=keys.__getitem__)]


def pair_sums(tree: TreeIndex, pairs: Array, values: Array) -> Array:
    """Returns for each node the sum of the values of the pairs with a node in its subtree. `pairs` is n x 2 node ids.

    A pair counts once even if both are inside, so its value is taken off again at their lowest common ancestor.
    """
    own, common = np.zeros(len(tree.size), np.int64), _common_ancestors(tree, *pairs.T)
    np.add.at(own, pairs, values[:, None])
    np.subtract.at(own, common[common >= 0], values[common >= 0])
    return tree.subtree_sums(own)


def _common_ancestors(tree: TreeIndex, first: Array, second: Array) -> Array:
    """Returns the lowest node whose subtree has both, or a negative number if they are under different roots."""

    def holds_second(nodes: Array) -> Array:
        offset = tree.position[second] - tree.position[nodes]
        holds: Array = (offset >= 0) & (offset < tree.size[nodes])
        return holds

    # Binary lifting: jumps[k] has each node's ancestor 2**k levels up, or its root if there are fewer levels.
    jumps = [np.where(tree.parent < 0, np.arange(len(tree.parent)), tree.parent)]
    while not np.array_equal(further := jumps[-1][jumps[-1]], jumps[-1]):
        jumps.append(further)
    highest = first  # The highest ancestor of `first` that is known not to hold `second`.
    for jump in reversed(jumps):
        highest = np.where(holds_second(jump[highest]), highest, jump[highest])
    return np.where(holds_second(first), first, tree.parent[highest])


def past_wrappers(queue: SceneQueue, parent: int | None) -> int | None:
    """Descends through only children that are mere wrappers, such as exporters put around a whole model."""
    tree, position = queue.traversal.tree, queue.traversal.position
    start = 0 if parent is None else position[parent] + 1
    below = queue.traversal.nodes[start : None if parent is None else start + tree.size[parent] - 1]
    # In preorder, a chain of only children is a run of nodes each of whose subtrees is all that remains.
    is_all = tree.size[below] == len(below) - np.arange(len(below))
    is_wrapper = is_all & (tree.size[below] > 1) & (queue.snapshot.primitive_count[below] == 0)
    length = int(is_wrapper.argmin()) if len(below) else 0
    return int(below[length - 1]) if length else parent


def level_above(queue: SceneQueue, parent: int) -> int | None:
    """Returns the nearest ancestor whose sheet differs from that of `parent`, or None for the scene."""
    tree = queue.traversal.tree
    node = parent
    while (above := int(tree.parent[node])) >= 0:
        if tree.size[above] > tree.size[node] + 1 or queue.snapshot.primitive_count[node]:
            return above
        node = above
    return None
