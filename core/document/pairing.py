"""Finds which scene, node and material of one document has become which of another. glTF gives them no lasting ids."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.document.compared_side import Side

Key = Callable[[Side, int], Hashable]


def _name(side: Side, node: int) -> Hashable:
    return side.data.names[node]


def _name_and_content(side: Side, node: int) -> Hashable:
    return side.data.names[node], side.content_key(node)


def _with_unique_names(old: dict[int, str], new: dict[int, str]) -> dict[int, int]:
    """Pairs the ids whose name stands once on each side."""
    old_counts, new_counts = Counter(old.values()), Counter(new.values())
    new_id = {name: each for each, name in new.items() if name and old_counts[name] == new_counts[name] == 1}
    return {each: new_id[name] for each, name in old.items() if name in new_id}


class Pairing:
    """Each dictionary leads from an old id to a new one. `nodes` has the keys of the scenes too, which are parents.

    A node is paired by its path. Failing that it was moved, if its name is unique among those that are left, or
    renamed, if a sibling has the same geometry and transform.
    """

    def __init__(self, old: Side, new: Side, checkpoint: Checkpoint) -> None:
        self._old, self._new, self._checkpoint = old, new, checkpoint
        self.nodes: dict[int, int] = {}
        self.taken: set[int] = set()
        self.scenes = self._pair_scenes()
        for before, after in self.scenes.items():
            self._pair_subtrees(old.document.scenes[before].key, new.document.scenes[after].key)
        self._pair_moved()
        self._pair_renamed()
        # The paired nodes as two arrays of ids, in the old document's preorder.
        self.old_nodes = np.array([node for node in old.scene_of if node in self.nodes], np.int64)
        self.new_nodes = np.array([self.nodes[node] for node in self.old_nodes.tolist()], np.int64)
        # Which of those pairs have as many ranges on both sides, and those ranges.
        self.is_parallel: Array = (
            old.data.nodes.primitive_count[self.old_nodes] == new.data.nodes.primitive_count[self.new_nodes]
        )
        self.old_primitives = old.primitives(self.old_nodes[self.is_parallel])
        self.new_primitives = new.primitives(self.new_nodes[self.is_parallel])
        # The material variants that both sides have. None stands for the default materials.
        self.variants = (None, *(name for name in old.data.variants if name in new.data.variants))
        self.materials = self._pair_materials()

    def _pair_scenes(self) -> dict[int, int]:
        old, new = ({at: each.name for at, each in enumerate(side.document.scenes)} for side in (self._old, self._new))
        pairs = _with_unique_names(old, new)
        left = sorted(old.keys() - pairs.keys()), sorted(new.keys() - pairs.values())
        return dict(sorted((pairs | dict(zip(*left, strict=False))).items()))

    def _take(self, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        free = [(before, after) for before, after in pairs if before not in self.nodes and after not in self.taken]
        self.nodes.update(free)
        self.taken.update(after for _, after in free)
        return free

    def _pair_subtrees(self, old_root: int, new_root: int) -> None:
        old, new, pairs = self._old, self._new, self._take([(old_root, new_root)])
        for before, after in pairs:  # A breadth-first search: the list grows while it is read.
            if not (children := old.children(before)):
                continue
            self._checkpoint()
            names = [old.data.names[child] for child in children]
            if names == [new.data.names[child] for child in new.children(after)]:
                pairs += self._take(zip(children, new.children(after), strict=True))
                continue
            # Siblings that share a name are first paired by their content, or a deletion would seem to hit the last.
            for key in (_name,) if len(set(names)) == len(names) else (_name_and_content, _name):
                pairs += self._take(self._alike_children(before, after, key))

    def _alike_children(self, old_parent: int, new_parent: int, key: Key) -> list[tuple[int, int]]:
        """Matches the free children that have the same key, in their order."""
        candidates, pairs = defaultdict[Hashable, deque[int]](deque), []
        for child in self._new.children(new_parent):
            if child not in self.taken:
                candidates[key(self._new, child)].append(child)
        for child in self._old.children(old_parent) if candidates else ():
            if child not in self.nodes and (alike := candidates[key(self._old, child)]):
                pairs.append((child, alike.popleft()))
        return pairs

    def _pair_moved(self) -> None:
        old = {node: self._old.data.names[node] for node in self._old.scene_of if node not in self.nodes}
        new = {node: self._new.data.names[node] for node in self._new.scene_of if node not in self.taken}
        for before, after in _with_unique_names(old, new).items():
            self._pair_subtrees(before, after)

    def _pair_renamed(self) -> None:
        old = self._old
        for parent in dict.fromkeys(old.parent(node) for node in old.scene_of if node not in self.nodes):
            if parent in self.nodes:
                for pair in self._alike_children(parent, self.nodes[parent], Side.content_key):
                    self._pair_subtrees(*pair)

    def _pair_materials(self) -> dict[int, int]:
        """Pairs by name, and the rest by the ranges that they are on, the most used first."""
        old, new = self._old, self._new
        pairs = _with_unique_names(
            *({each: side.data.materials[each].name for each in side.materials} for side in (old, new))
        )
        taken, uses = set(pairs.values()), Counter[tuple[int, int]]()
        for variant in self.variants:
            before = old.data.materials_under(variant, self.old_primitives).tolist()
            uses.update(zip(before, new.data.materials_under(variant, self.new_primitives).tolist(), strict=True))
        for (old_id, new_id), _ in uses.most_common():
            if old_id not in pairs and new_id not in taken:
                pairs[old_id] = new_id
                taken.add(new_id)
        return pairs
