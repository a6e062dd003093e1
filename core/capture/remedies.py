"""Gathers the changes that would mend a finding in the app's own engine. A subclass works them out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.capture.changes import Change, changes_to, code_of
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Call, Record
from okeditor.core.capture.replay import Outcome, as_bytes
from okeditor.core.data.text import counted
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.engines.app_terms import AppTerms, Values
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ALPHA_BLEND

# An alpha below the first is as good as none, and one above the second as good as solid. Both are out of 255.
CLEAR, SOLID = 25, 242
# A cut-out has at least this share of clear fragments, and at most this share of the others in between.
CUT_OUT_CLEAR, CUT_OUT_SOFT = 0.05, 0.2


Offer = tuple[str, str, list[Change]]  # The kind of remedy, its title, and its changes for one finding.


class Remedy(NamedTuple):
    """`title` is a sentence without its full stop."""

    title: str
    changes: tuple[Change, ...]

    @property
    def code(self) -> str:
        return code_of(self.changes)


class Remedies:
    """`outcomes` are the judged fragments, whose alphas tell whether a material needs blending at all.

    `pairs` is None if the frame's order is right. For an engine that is not known there are no remedies.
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
        for finding in findings:
            for kind, title, changes in self._offers(finding, moved):
                if (changes and finding is findings[0]) or kind in kinds:
                    own = kinds.setdefault(kind, (title, {}))[1]
                    helped[kind] += any(each not in own for each in changes)
                    own.update(dict.fromkeys(changes))
        more = {kind: f", and likewise in {counted(n - 1, 'other place')}" for kind, n in helped.items() if n > 1}
        return [Remedy(title + more.get(kind, ""), tuple(own)) for kind, (title, own) in kinds.items()]

    def _offers(self, finding: Finding, moved: set[int]) -> Iterator[Offer]:
        """`moved` has the objects that the offers for earlier findings have moved, and gains those that these move."""
        return iter(())

    def _alpha_offer(self, finding: Finding, terms: AppTerms) -> Iterator[Offer]:
        front, near = finding.draws[0], finding.names[0]
        if finding.frame[front].state.blend == ALPHA_BLEND and (need := self._alpha_need(front)):
            title = f"Make {near} opaque" if need == "opaque" else f"Cut {near} out with an alpha test"
            yield need, f"{title}, so that it needs no order", self._set(front, getattr(terms, need))

    def _set(self, draw: int, values: Values) -> list[Change]:
        return changes_to(self._hierarchy, int(self._frame.node[draw]), values)

    def _owner(self, call: Call) -> int:
        """The id of what holds a draw's blend state."""
        return call.material if call.material >= 0 else call.node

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
            by_material[self._owner(call)] = [a + b for a, b in zip(by_material[self._owner(call)], own, strict=True)]
        return by_material

    def _alpha_need(self, draw: int) -> str:
        """Returns "opaque" or "cut_out" if what is seen of the draw's material would look the same that way."""
        clear, soft, solid = self._alpha_counts[self._owner(self._record.draws[draw])]
        if solid and not clear and not soft:
            return "opaque"
        is_cut_out = clear >= CUT_OUT_CLEAR * (clear + soft + solid) and soft < CUT_OUT_SOFT * (soft + solid)
        return "cut_out" if is_cut_out else ""
