"""What a capture has to say about each node of a tree, which is its own or that of the page as it runs on."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.data.arrays import Array
from okeditor.core.traversal.search import Search


class Outline:
    """`captured` has the capture's node for each of the tree's, and `placed` the reverse. Both have -1 for none."""

    def __init__(self, tree: Hierarchy, capture: Capture | None) -> None:
        self.tree, self.capture = tree, capture
        self.captured = tree.nodes_in(capture.hierarchy) if capture else np.full(len(tree), -1)
        self.placed = capture.hierarchy.nodes_in(tree) if capture else np.empty(0, np.int64)

    @cached_property
    def by_pass(self) -> dict[str, Array]:
        """For the name of each pass, the node of each of its draws, sorted. A subtree is then a run of them."""
        found = {name: np.array(nodes) for name, nodes in self._declared_passes().items()}
        if self.capture is None:
            return found
        frame, numbers = self.capture.draws, defaultdict[str, list[int]](list)
        for at, each in enumerate(frame.passes):
            numbers[each.name].append(at)
        nodes = self.placed[frame.node]
        for name, own in numbers.items():
            found[name] = np.sort(np.append(nodes[np.isin(frame.pass_index, own)], found.pop(name, nodes[:0])))
        return found

    def _declared_passes(self) -> dict[str, list[int]]:
        """An engine may say which pass an object is in, which counts where the capture has no draw of it."""
        passes, materials = defaultdict[str, list[int]](list), self.tree.materials
        is_drawn = (self.captured >= 0) & (self.capture.draw_counts[self.captured] > 0 if self.capture else False)
        for node in np.flatnonzero(~is_drawn[: len(self.tree.objects)]).tolist():
            if (own := self.tree.objects[node]).has_mesh and "isBlended" in own.answers:
                modes = [materials[each].name in ("alpha", "additive") for each in own.materials if each in materials]
                for is_blended in modes if len(modes) > 1 else [bool(own.answers["isBlended"])]:
                    passes["blended" if is_blended else "opaque"].append(node)
        return passes

    def why_not_drawn(self, node: int) -> str:
        """A setting counts as the tree has it. Of culling, only the capture knows."""
        if reason := self.tree.obstacle(node):
            return reason
        own = int(self.captured[node])
        if self.capture is None or own < 0 or self.capture.hierarchy.obstacle(own):
            return ""
        return self.capture.why_not_drawn(own)

    def matching_nodes(self, search: Search) -> Array:
        mask = np.ones(len(self.tree), bool)
        for field, value in search.terms():
            mask &= self._nodes_with(field, value)
        return mask

    def matching_draws(self, search: Search) -> Array:
        """The pass and the material are the draw's own, and a name may be that of an ancestor."""
        assert self.capture
        frame = self.capture.draws
        mask, nodes = np.ones(len(frame), bool), self.placed[frame.node]
        for field, value in search.terms():
            if field == "pass":
                mask &= np.array([each.name.startswith(value) for each in frame.passes])[frame.pass_index]
            elif field == "material":
                primitives = frame.queue.primitives
                named = np.array([value in each.name.casefold() for each in primitives.materials])
                mask &= named[primitives.material[frame.primitive]] | self._nodes_with(field, value)[nodes]
            else:
                own = self._nodes_with(field, value)
                mask &= (self.tree.subtree(np.flatnonzero(own).tolist()) if field == "name" else own)[nodes]
        return mask

    def _nodes_with(self, field: str, value: str) -> Array:
        tree, mask = self.tree, np.zeros(len(self.tree), bool)
        if field == "name":
            mask[:] = [value in name for name in tree.names.folded]
        elif field == "kind":
            mask[:] = [value in tree.kind(node).casefold() for node in range(len(tree))]
        elif field == "material":
            ids = {id for id, each in tree.materials.items() if value in f"{each.name} {each.type}".casefold()}
            mask[: len(tree.objects)] = [not ids.isdisjoint(each.materials) for each in tree.objects]
        else:
            for name, nodes in self.by_pass.items():
                mask[nodes[nodes >= 0]] |= name.startswith(value)
        return mask
