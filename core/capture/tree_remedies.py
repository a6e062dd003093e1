"""Works out the moves in the tree that would mend a finding in an Okinawa game."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

import numpy as np

from okeditor.core.capture.changes import layout_of
from okeditor.core.capture.moves import Mover, transform_of
from okeditor.core.capture.remedies import Offer, Remedies, Remedy
from okeditor.core.data.text import counted
from okeditor.core.diagnose.findings import Finding
from okeditor.core.errors import CaptureError
from okeditor.core.formats.cpp.layout import SCENE

Pair = tuple[int, int]  # The nodes of the nearer object and of the further one.
# A stale sort can leave a few roots in their listed order by chance, but hardly this many.
TELLING_ROOTS = 5
_MENDED_BY_ORDER = ("same-root", "draw-order", "depth-write")


class TreeRemedies(Remedies):
    def root_of(self, node: int) -> int:
        """Returns -1 for a draw of no known object."""
        return layout_of(self._hierarchy).lineage(node)[0] if self._hierarchy.object_at(node) else -1

    def distance_of(self, root: int) -> float:
        position = transform_of(self._hierarchy.objects[root])[:3]
        return float(np.linalg.norm(np.subtract(position, self._hierarchy.scene.eye)))

    @cached_property
    def sorts_roots(self) -> bool:
        """Whether the blended pass draws the roots far to near, and not as they are listed. Versions differ in that.

        It is read from this frame's order. Where that cannot tell, an engine that has drawPass is taken to sort.
        """
        frame, ours = self._frame, len(self._hierarchy.objects)
        nodes = frame.node[frame.depth_sorted & frame.state_mask(lambda state: state.see_through)].tolist()
        roots = list(dict.fromkeys(self.root_of(node) for node in dict.fromkeys(nodes) if node < ours))
        is_listed, is_far_first = roots == sorted(roots), roots == sorted(roots, key=self.distance_of, reverse=True)
        if not is_listed or (len(roots) >= TELLING_ROOTS and not is_far_first):
            return not is_listed
        return self._hierarchy.scene.sorts

    def _offers(self, finding: Finding, moved: set[int]) -> Iterator[Offer]:
        terms, own = self._hierarchy.terms, self._hierarchy.object_at(int(self._frame.node[finding.draws[0]]))
        if terms and own and len(own.materials) == 1:  # setBlendMode does not reach a range with its own material.
            yield from self._alpha_offer(finding, terms)

    def of(self, findings: list[Finding]) -> list[Remedy]:
        nodes = [
            tuple(self._frame.node[list(each.draws)].tolist()) for each in findings if each.cause in _MENDED_BY_ORDER
        ]
        pairs = [(near, far) for near, far in nodes if near != far and max(near, far) < len(self._hierarchy.objects)]
        moving = []
        for plan in (self._promoted, self._reordered)[:: 1 if self.sorts_roots else -1] if pairs else ():
            with suppress(CaptureError, CycleError):  # A shear or a cycle rules this plan out.
                moving.append(plan(pairs))
        return [*super().of(findings), *(each for each in moving if each.changes)]

    @cached_property
    def _nearer_than(self) -> dict[int, set[int]]:
        """For each object, the see-through ones in front of it, which have to be drawn after it."""
        assert self._pairs
        found, ours = defaultdict[int, set[int]](set), len(self._hierarchy.objects)
        front, back = self._pairs.in_front
        is_seen_through = self._frame.state_mask(lambda state: state.see_through)[front]
        for near, far in zip(
            *(self._frame.node[each[is_seen_through]].tolist() for each in (front, back)), strict=True
        ):
            if near != far and max(near, far) < ours:
                found[far].add(near)
        return dict(found)

    def _names(self, nodes: list[int]) -> str:
        labels = [f"'{self._hierarchy.paths.label(node)}'" for node in nodes[:2]]
        return " and ".join(labels) if len(nodes) <= 2 else f"{labels[0]} and {counted(len(nodes) - 1, 'other object')}"

    def _promoted(self, pairs: list[Pair]) -> Remedy:
        """An engine that sorts needs both objects as roots. In one that does not, the nearer goes to the end."""
        hierarchy, is_blended = (
            self._hierarchy,
            set(self._frame.node[self._frame.state_mask(lambda s: s.see_through)].tolist()),
        )
        waiting = [node for pair in pairs for node in (pair if self.sorts_roots else pair[:1]) if node in is_blended]
        chosen = set[int]()
        while waiting:  # All that is in front of what has moved must move too, or it would now come too early.
            if (node := waiting.pop()) not in chosen:
                chosen.add(node)
                for each in range(node, node + int(hierarchy.size[node])):
                    waiting += self._nearer_than.get(each, ())
        nodes, mover = _far_to_near(sorted(chosen), self._nearer_than), Mover(hierarchy)
        nodes = [node for node in nodes if not (self.sorts_roots and hierarchy.parent[node] == SCENE)]
        for node in nodes:
            mover.promote(node)
        why = "which the engine sorts" if self.sorts_roots else "after all else"
        return Remedy(f"Promote {self._names(nodes)} to the roots, {why}", tuple(mover.changes))

    def _reordered(self, pairs: list[Pair]) -> Remedy:
        layout, mover = layout_of(self._hierarchy), Mover(self._hierarchy)
        after = defaultdict[int, set[int]](set)
        for far, nearer in self._nearer_than.items():
            for near_branch, far_branch in filter(None, (self._branches((near, far)) for near in nearer)):
                after[far_branch].add(near_branch)
        places = {layout.place_of(each[0])._replace(at=0): None for each in map(self._branches, pairs) if each}
        for parent, _, is_member in places:
            mover.arrange(_far_to_near(layout.under(parent, is_member), after))
        first, second = (self._names([node]) for node in pairs[0][::-1])
        return Remedy(f"List {first} before {second}, which is right only from this side", tuple(mover.changes))

    def _branches(self, pair: Pair) -> Pair | None:
        """Returns the two siblings that the objects are, or are under, if their listed order decides."""
        layout = layout_of(self._hierarchy)
        forks = ((a, b) for a, b in zip(*map(layout.lineage, pair), strict=False) if a != b)
        if (fork := next(forks, None)) is None or layout.is_member(fork[0]) != layout.is_member(fork[1]):
            return None
        return None if self.sorts_roots and layout.parent_of(fork[0]) == SCENE else fork


def _far_to_near(nodes: list[int], after: dict[int, set[int]]) -> list[int]:
    """Orders nodes so that each comes before those that `after` has for it, and otherwise as they are."""
    rank, sorter, ordered = {node: at for at, node in enumerate(nodes)}, TopologicalSorter[int](), list[int]()
    for node in nodes:
        sorter.add(node)
        for later in after.get(node, set()) & rank.keys():
            sorter.add(later, node)
    sorter.prepare()
    ready = list[int]()
    while sorter.is_active():
        for node in sorter.get_ready():
            heappush(ready, rank[node])
        ordered.append(nodes[heappop(ready)])
        sorter.done(ordered[-1])
    return ordered
