"""Root causes: the few problems behind a frame's findings, each with its share of the visible error."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.gains import Gains
from okeditor.core.frame.queue import Queue

# A material or a sort unit is a root cause of its own if it has this share of the blame. Smaller ones are put together.
OWN_SHARE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class RootCause:
    """Findings that have one remedy, the worst first.

    `share` is the part of the frame's visible error, from 0 to 1, that would go if this alone were mended.
    If the fault is a material that need not be blended, `advice` is about that material and any others like it.
    Otherwise `common` may name what the findings have in common.
    """

    findings: list[Finding]
    share: float = 0.0
    advice: Sequence[Advice] = ()
    common: str = ""

    def __repr__(self) -> str:
        return f"<RootCause {self.cause}: {self.message}>"

    @property
    def cause(self) -> str:
        return self.advice[0].kind if self.advice else self.findings[0].cause

    @property
    def queue(self) -> Queue:
        return self.findings[0].queue

    @cached_property
    def rows(self) -> Array:
        """The rows of the queue that are to blame, the worst first."""
        rows = self.findings[0].frame.rows[np.array([each.draws for each in self.findings]).ravel()]
        if self.advice:
            rows = np.concatenate(
                [rows[np.isin(rows, own := np.concatenate([each.rows for each in self.advice]))], own]
            )
        distinct: Array = rows[np.sort(np.unique(rows, return_index=True)[1])]
        return distinct

    @property
    def nodes(self) -> list[int]:
        return self.queue.nodes_of(self.rows)

    @property
    def paths(self) -> list[str]:
        return self.queue.paths_of(self.rows)

    @cached_property
    def where(self) -> Array:
        """The pixels of its findings, as y * width + x."""
        return np.flatnonzero(np.bincount(np.concatenate([each.where for each in self.findings])))

    @property
    def pixels(self) -> int:
        """From a sample, this is an estimate."""
        return len(self.where) * self.findings[0].pixels // len(self.findings[0].where)

    @property
    def problem(self) -> str:
        """The message without the share."""
        first, *others = self.advice or self.findings
        if isinstance(first, Advice):
            return first.message + (f" The same holds for {counted(len(others), 'other material')}." if others else "")
        common = f", {'all' if len(others) > 1 else 'also'} {self.common}" if self.common else ""
        alike = f" The same goes wrong in {counted(len(others), 'other place')}{common}." if others else ""
        return first.wording.message + alike

    @property
    def percent(self) -> str:
        return "<1%" if self.share < 0.005 else ">99%" if 0.995 < self.share < 1 else f"{self.share:.0%}"

    @property
    def message(self) -> str:
        share = {"100%": "all", "<1%": "under 1%", ">99%": "over 99%"}.get(self.percent, self.percent)
        return f"{self.problem} It causes {share} of the error."

    @property
    def fix(self) -> str:
        return (self.advice or self.findings)[0].fix


def root_causes(
    comparison: Comparison, findings: Sequence[Finding], advice: Sequence[Advice], checkpoint: Checkpoint
) -> list[RootCause]:
    """Returns them with the largest share first. `advice` is on materials that need no sorting, surest first."""
    if not findings:
        return []
    blame = _blame(comparison, findings)
    groups = sorted(_grouped(findings, blame / blame.sum(), advice), key=lambda each: -each[1])
    causes = [cause for cause, _ in groups]
    if len(causes) == 1:
        return [replace(causes[0], share=1.0)]
    gains = Gains(comparison, checkpoint)
    shares = np.array([gains.of(each.findings, each.rows if each.advice else None) for each in causes]).clip(0, 1)
    return [replace(causes[at], share=float(shares[at])) for at in np.argsort(-shares, kind="stable")]


def _blame(comparison: Comparison, findings: Sequence[Finding]) -> Array:
    """Divides each pixel's visible error evenly among its findings. That is enough to group them by."""
    pixels = np.concatenate([each.where for each in findings])
    owner = np.repeat(np.arange(len(findings)), [len(each.where) for each in findings])
    weight = np.array([each.pixels / len(each.where) for each in findings])
    blame: Array = np.bincount(owner, comparison.error.ravel()[pixels] / np.bincount(pixels)[pixels]) * weight
    return blame


def _grouped(findings: Sequence[Finding], blame: Array, advice: Sequence[Advice]) -> Iterator[tuple[RootCause, float]]:
    """Puts each finding in one root cause, and yields that with its blame."""
    frame, causes = findings[0].frame, np.array([each.cause for each in findings])
    queue, rows = frame.queue, frame.rows[np.array([each.draws for each in findings])]
    left = np.ones(len(findings), bool)

    def taken(chosen: Array, about: Sequence[Advice] = (), common: str = "") -> tuple[RootCause, float]:
        left[chosen] = False
        return RootCause([findings[at] for at in chosen.tolist()], 0.0, about, common), float(blame[chosen].sum())

    # Once either of two surfaces writes depth in the opaque pass, their order no longer matters.
    by_kind = defaultdict[str, list[Advice]](list)
    for each in advice:
        by_kind[each.kind].append(each)
    is_of_order = ~np.isin(causes, ("z-fighting", "depth-precision"))
    for alike in by_kind.values():
        advice_of_row = np.full(len(queue), -1)
        for at, each in enumerate(alike):
            advice_of_row[each.rows] = at
        keys = advice_of_row[rows]
        for chosen, own in _largest_first(np.flatnonzero(left & is_of_order & (keys >= 0).any(1)), keys, blame):
            yield taken(chosen, [alike[at] for at in own])

    # Two ranges that are sorted as one have that unit in common. Other findings are grouped by their materials.
    materials = queue.primitives.materials
    keys = queue.primitives.material[queue.primitive[rows]].astype(np.int64)
    if frame.sorting:
        unit = frame.sorting.unit[rows]
        keys = np.where((causes == "same-root")[:, None], len(materials) + unit, keys)
    keys[causes == "depth-precision"] = 0  # The camera is to blame for them all.
    for cause in dict.fromkeys(causes[left].tolist()):
        for chosen, (key, *others) in _largest_first(np.flatnonzero(left & (causes == cause)), keys, blame):
            if others or cause == "depth-precision":
                yield taken(chosen)
            elif frame.sorting and key >= len(materials):
                yield taken(chosen, common=f"in '{queue.paths.label(int(frame.sorting.node[key - len(materials)]))}'")
            else:
                name = printable(materials[key].name)
                yield taken(chosen, common=f"with the material '{name}'" if name else "")


def _largest_first(chosen: Array, keys: Array, blame: Array) -> Iterator[tuple[Array, list[int]]]:
    """Groups the chosen findings by either of their two keys, and yields each group with its keys.

    The key with the most blame takes all its findings, then the next, and all the small ones make the last group.
    """
    while len(chosen):
        own, weights = keys[chosen], np.repeat(blame[chosen], 2).reshape(-1, 2)
        weights[own[:, 0] == own[:, 1], 1] = 0
        by_key = np.bincount(own[own >= 0], weights[own >= 0])
        has_best = (own == (best := int(by_key.argmax()))).any(1)
        if by_key[best] < OWN_SHARE and not has_best.all():
            yield chosen, sorted(np.flatnonzero(by_key).tolist(), key=lambda key: -by_key[key])
            return
        yield chosen[has_best], [best]
        chosen = chosen[~has_best]
