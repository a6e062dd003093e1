"""Works out the settings that would mend a finding in the app's own engine."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from okeditor.core.capture.changes import Change, changes_to, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Record, Thing
from okeditor.core.capture.replay import Outcome, as_bytes
from okeditor.core.data.text import counted
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.engines.app_terms import AppTerms, Values
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, Cull

# An alpha below the first is as good as none, and one above the second as good as solid. Both are out of 255.
CLEAR, SOLID = 25, 242
# A cut-out has at least this share of clear fragments, and at most this share of the others in between.
CUT_OUT_CLEAR, CUT_OUT_SOFT = 0.05, 0.2


class Remedy(NamedTuple):
    """`title` is a sentence without its full stop."""

    title: str
    changes: tuple[Change, ...]

    @property
    def code(self) -> str:
        return code_of(self.changes)


class Remedies:
    """`outcomes` are the judged fragments, whose alphas tell whether a material needs blending at all.

    `pairs` is None if the frame's order is right.
    """

    def __init__(
        self, record: Record, hierarchy: Hierarchy, frame: Frame, pairs: InvertedPairs | None, outcomes: list[Outcome]
    ) -> None:
        self._record, self._hierarchy, self._frame = record, hierarchy, frame
        self._pairs, self._outcomes = pairs, outcomes

    def of(self, findings: list[Finding]) -> list[Remedy]:
        """Takes findings with one cause. Returns what to try, the best first: each kind of remedy, for them all."""
        kinds: dict[str, tuple[str, dict[Change, None]]] = {}
        helped, moved = Counter[str](), set[int]()
        for finding in findings if self._hierarchy.terms else ():
            for kind, title, changes in self._offers(finding, self._hierarchy.terms, moved):  # type: ignore[arg-type]
                if (changes and finding is findings[0]) or kind in kinds:
                    own = kinds.setdefault(kind, (title, {}))[1]
                    helped[kind] += any(each not in own for each in changes)
                    own.update(dict.fromkeys(changes))
        more = {kind: f", and likewise in {counted(n - 1, 'other place')}" for kind, n in helped.items() if n > 1}
        return [Remedy(title + more.get(kind, ""), tuple(own)) for kind, (title, own) in kinds.items()]

    def _offers(self, finding: Finding, terms: AppTerms, moved: set[int]) -> Iterator[tuple[str, str, list[Change]]]:
        (front, back), (near, far), cause = finding.draws, finding.names, finding.cause
        state, is_alone = finding.frame[front].state, front == back
        if cause == "z-fighting":
            # An offset on a material that both have would move them alike.
            changes = self._set(front, terms.in_front) if self._material(front) != self._material(back) else []
            yield "offset", f"Give {near} a polygon offset", changes
            return
        if cause == "transmission-hides":
            changes = self._set(front, terms.glass_as_blend)
            changes += self._order_changes(front, back, terms, moved) if terms.glass_as_blend else []
            yield "glass", f"Blend {near} in place of transmission, which loses its refraction", changes
            return
        if state.blend == ALPHA_BLEND and (need := self._alpha_need(front)):
            title = f"Make {near} opaque" if need == "opaque" else f"Cut {near} out with an alpha test"
            yield need, f"{title}, so that it needs no order", self._set(front, getattr(terms, need))
        changes = self._set(front, terms.no_depth_write) if state.depth_write else []
        steps = [f"turn depth write off for {near}"] if changes else []
        if is_alone and state.cull == Cull.NONE and (own := self._set(front, terms.back_faces_first)):
            changes, steps = changes + own, [*steps, f"draw the back faces of {near} first"]
        if not is_alone and cause not in ("intersecting", "cycle"):
            own = self._set(front, terms.sorted_as_blended) + self._order_changes(front, back, terms, moved)
            changes, steps = changes + own, [*steps, f"draw {far} before {near}"] if own else steps
        title = " and ".join(steps)
        yield "order", title[:1].upper() + title[1:], changes
        if (is_alone or cause in ("intersecting", "cycle")) and cause in terms.needs_no_order_causes:
            yield "no order", terms.needs_no_order_title.format(near), self._set(front, terms.needs_no_order)

    def _material(self, draw: int) -> Thing | None:
        return self._hierarchy.materials.get(self._record.draws[draw].material)

    def _set(self, draw: int, values: Values) -> list[Change]:
        material = self._material(draw)
        return changes_to(self._hierarchy, int(self._frame.node[draw]), values, material) if material else []

    # Alpha

    @cached_property
    def _alpha_counts(self) -> dict[int, list[int]]:
        """For each material, the number of its fragments that are clear, in between and solid."""
        counts = np.zeros(len(self._record.draws) * 3, np.int64)
        for each in self._outcomes:
            alpha = as_bytes(each.fragments.color)[:, 3]
            counts += np.bincount(each.fragments.draw * 3 + (alpha > CLEAR) + (alpha > SOLID), minlength=len(counts))
        by_material = defaultdict[int, list[int]](lambda: [0, 0, 0])
        for call, own in zip(self._record.draws, counts.reshape(-1, 3).tolist(), strict=True):
            by_material[call.material] = [a + b for a, b in zip(by_material[call.material], own, strict=True)]
        return by_material

    def _alpha_need(self, draw: int) -> str:
        """Returns "opaque" or "cut_out" if what is seen of the draw's material would look the same that way."""
        clear, soft, solid = self._alpha_counts[self._record.draws[draw].material]
        if solid and not clear and not soft:
            return "opaque"
        is_cut_out = clear >= CUT_OUT_CLEAR * (clear + soft + solid) and soft < CUT_OUT_SOFT * (soft + solid)
        return "cut_out" if is_cut_out else ""

    # Explicit orders

    def order_of(self, node: int, terms: AppTerms) -> float:
        own = self._hierarchy.object_at(node)
        return float(own.settings.get(terms.order) or 0) if own else 0

    def group_of(self, node: int, terms: AppTerms) -> tuple[int, float]:
        """Returns the node whose group order holds for an object, or -1, and that value."""
        while (own := self._hierarchy.object_at(node)) and terms.group_type not in ("", own.type):
            node = own.parent
        return (node, float(own.settings.get(terms.group_order) or 0)) if own else (-1, 0)

    def can_order(self, near: int, far: int, terms: AppTerms) -> bool:
        """Whether the engine sorts the two together. It draws such things as particles apart from the rest."""
        objects = map(self._hierarchy.object_at, (near, far))
        return self._hierarchy.scene.sorts and all(each and terms.order in each.settings for each in objects)

    def _order_changes(self, front: int, back: int, terms: AppTerms, moved: set[int]) -> list[Change]:
        """Returns the new order of the object that has to move, and of all that must then move to stay ahead of it.

        It leaves out those in `moved`, and adds the others to that.
        """
        near, far = (int(self._frame.node[each]) for each in (front, back))
        if not self.can_order(near, far, terms):
            return []
        (near_group, near_value), (far_group, far_value) = self.group_of(near, terms), self.group_of(far, terms)
        if near_value < far_value:  # Once their groups are level, the two are sorted by distance.
            group, value = (far_group, near_value) if far_value else (near_group, far_value)
            return changes_to(self._hierarchy, group, {terms.group_order: value})
        values, followers = self._plan
        first, found = int(self._frame.node[back if terms.order_starts_high else front]), list[int]()
        waiting = [first]
        while waiting:
            if (node := waiting.pop()) in values and node not in moved:
                moved.add(node)
                found.append(node)
                waiting += followers[node]
        return [change for node in found for change in changes_to(self._hierarchy, node, {terms.order: values[node]})]

    @cached_property
    def _plan(self) -> tuple[dict[int, float], dict[int, list[int]]]:
        """Gives as few objects as it can a new order, so that each is drawn after all that it stands in front of.

        An object *leads* another that must have a higher rank. The rank is the order setting, or where that starts
        high its negative. Returns the new values, and the objects that each one leads.
        """
        terms, frame = self._hierarchy.terms, self._frame
        assert terms and self._pairs
        sign, leaders = -1 if terms.order_starts_high else 1, defaultdict[int, dict[int, bool]](dict)
        for front, back in zip(*(each.tolist() for each in self._pairs.in_front), strict=True):
            leader, follower = (int(frame.node[each]) for each in (back, front)[::sign])
            if leader != follower:
                leaders[follower][leader] = front > back  # Whether the two are in the right order as it is.
        nodes = {*leaders, *(leader for each in leaders.values() for leader in each)}
        given = {node: sign * self.order_of(node, terms) for node in nodes}
        # A default that is beyond all numbers cannot be counted from. The first value lies just short of it.
        start = min((each for each in given.values() if abs(each) < 1e15), default=0) - len(nodes)
        rank, followers = dict(given), defaultdict[int, list[int]](list)
        try:
            ordered = list(TopologicalSorter(leaders).static_order())
        except CycleError:  # The draws have an order, but the objects that they belong to have none.
            ordered = []
        for node in ordered:
            for leader, is_right in leaders.get(node, {}).items():
                followers[leader].append(node)
                sorts_right = is_right and given[node] == given[leader] and rank[node] == rank[leader]
                if rank[node] <= rank[leader] and not sorts_right:
                    rank[node] = max(rank[leader], start) + 1
        return {node: sign * rank[node] for node in nodes if rank[node] != given[node]}, followers
