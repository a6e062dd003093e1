"""Works out the settings that would mend a finding in a web engine."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from okeditor.core.capture.changes import Change, changes_to
from okeditor.core.capture.record import Thing
from okeditor.core.capture.remedies import Offer, Remedies
from okeditor.core.diagnose.findings import Finding
from okeditor.core.engines.app_terms import ScriptTerms, Values
from okeditor.core.frame.pipeline_state import Cull


def _number(thing: Thing, setting: str) -> float:
    return float(value) if isinstance(value := thing.settings.get(setting), int | float) else 0


class SettingRemedies(Remedies):
    def _offers(self, finding: Finding, moved: set[int]) -> Iterator[Offer]:
        terms = self._hierarchy.terms
        assert isinstance(terms, ScriptTerms)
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
        yield from self._alpha_offer(finding, terms)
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

    # Explicit orders

    def order_of(self, node: int, terms: ScriptTerms) -> float:
        own = self._hierarchy.object_at(node)
        return _number(own, terms.order) if own else 0

    def group_of(self, node: int, terms: ScriptTerms) -> tuple[int, float]:
        """Returns the node whose group order holds for an object, or -1, and that value."""
        while (own := self._hierarchy.object_at(node)) and terms.group_type not in ("", own.type):
            node = own.parent
        return (node, _number(own, terms.group_order)) if own else (-1, 0)

    def can_order(self, near: int, far: int, terms: ScriptTerms) -> bool:
        """Whether the engine sorts the two together. It draws such things as particles apart from the rest."""
        objects = map(self._hierarchy.object_at, (near, far))
        return self._hierarchy.scene.sorts and all(each and terms.order in each.settings for each in objects)

    def _order_changes(self, front: int, back: int, terms: ScriptTerms, moved: set[int]) -> list[Change]:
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
        assert isinstance(terms, ScriptTerms) and self._pairs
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
