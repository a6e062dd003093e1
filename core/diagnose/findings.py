"""Findings: each pair of draws that makes wrong pixels, with its cause in a sentence and what would mend it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.material import OPAQUE
from okeditor.core.data.text import counted
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.pairs import Overlaps, find_culprits
from okeditor.core.diagnose.wording import quoted_apart, told_apart
from okeditor.core.traversal.draw_list import DrawList


class Cause(StrEnum):
    """In the order in which they are tried."""

    DEPTH_WRITE = "depth-write"
    SELF_OVERLAP = "self-overlap"
    INTERSECTING = "intersecting"
    CYCLE = "cycle"
    LISTENER_ORDER = "listener-order"
    STALE_ORDER = "stale-order"
    SAME_ROOT = "same-root"
    SORT_TIE = "sort-tie"
    SORT_ORIGIN = "sort-origin"


CAUSES = tuple(Cause)
# Distances this close are one 32-bit float to the engine.
TIE = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """`draws` are two places in the frame's list, the earlier first. `where` holds pixels as y * width + x."""

    cause: Cause
    draws: tuple[int, int]
    where: Array
    frame: DrawList
    ring: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return f"<Finding {self.cause}: {self.message}>"

    @property
    def pixels(self) -> int:
        return len(self.where)

    @property
    def nodes(self) -> list[int]:
        return list(dict.fromkeys(int(self.frame.node[draw]) for draw in self.draws))

    @property
    def paths(self) -> list[str]:
        return [self.frame.queue.paths.of(node) for node in self.nodes]

    @property
    def message(self) -> str:
        return f"{self._story[0]} {counted(self.pixels, 'pixel')}."

    @property
    def fix(self) -> str:
        """What would mend it, or why no order can."""
        return self._story[1]

    @cached_property
    def _story(self) -> tuple[str, str]:
        frame, queue = self.frame, self.frame.queue
        rows = frame.rows[list(self.draws)]
        near, far = quoted_apart(queue, rows)
        inverted = f"{near} is drawn before {far} but stands in front of it."
        engine, roots = frame.engine, frame.unit[list(self.draws)]
        near_root, far_root = (f"'{queue.paths.label(int(node))}'" for node in frame.sorting.node[roots])
        by_roots, override = engine.unit == "root", f"Set {engine.setting} in {engine.title}"
        match self.cause:
            case Cause.DEPTH_WRITE:
                lost = "its own faces behind it are" if rows[0] == rows[1] else f"{far}, drawn later behind it, is"
                return (
                    f"{near} is see-through but writes depth, so {lost} thrown away.",
                    f"Turn depth write off for {near}, or make it MASK if it is a cut-out.",
                )
            case Cause.SELF_OVERLAP:
                return (
                    f"{near} overlaps itself: near triangles come before far ones, and nothing sorts within a range.",
                    "Draw its back faces first, sort its triangles, or split it by connected part. "
                    "Triangles that cross have no right order: cut them there, or use MASK.",
                )
            case Cause.INTERSECTING:
                return (
                    f"{near} and {far} are each in front of the other somewhere: they cross, or one wraps the other.",
                    "No order helps. Split them where they cross (shells into back and front faces), or use MASK.",
                )
            case Cause.CYCLE:
                others = [draw for draw in self.ring if draw not in self.draws]
                named = quoted_apart(queue, frame.rows[others[:1]])[0]
                rest = f"{named} and {len(others) - 1:,} more" if len(others) > 1 else named
                return (
                    f"{inverted} With {rest} they form a ring in which each lies over the next.",
                    "No order helps. Split one of them in two.",
                )
            case Cause.LISTENER_ORDER:
                return (
                    f"{inverted} The render listener queued them in that order.",
                    f"Make the listener queue {far} before {near} from this side.",
                )
            case Cause.STALE_ORDER:
                return (
                    f"{inverted} The roots {near_root} and {far_root} have passed each other since the last sort.",
                    "A fresh sort is right. Shorten the engine's sort interval.",
                )
            case Cause.SAME_ROOT if len(self.nodes) == 1:
                return (
                    f"{inverted} They are ranges of one item, which always draw in their listed order.",
                    f"Make each range a separate {'root' if by_roots else 'object'}.",
                )
            case Cause.SAME_ROOT if not by_roots:
                return (
                    f"{inverted} They share a mesh, and {engine.title} draws its instances together, unsorted.",
                    "Give each a mesh of its own, or load the file with createInstances off.",
                )
            case Cause.SORT_TIE if not by_roots:
                return (
                    f"{inverted} The centres of their bounds are equally far away, so the file's order decides.",
                    f"List {far} before {near}: of nested shells, the inner first. Or: {override}.",
                )
            case Cause.SORT_ORIGIN if not by_roots:
                further, nearer = told_apart(*frame.sorting.distance[roots])
                return (
                    f"{inverted} {engine.title} sorts by the centres of their bounds, at {further} and {nearer}.",
                    f"Split the larger into smaller parts. Or: {override}.",
                )
            case Cause.SAME_ROOT:
                return (
                    f"{inverted} Both are under the root {near_root}, and the engine sorts only roots.",
                    f"Promote them to roots, or list {far} before {near} if they are only seen from this side.",
                )
            case Cause.SORT_TIE:
                return (
                    f"{inverted} The origins of the roots {near_root} and {far_root} are equally far away, "
                    "so the scene's order decides.",
                    f"List {far_root} after {near_root}, since the blended pass runs backwards. "
                    "Of nested shells, the inner must draw first.",
                )
            case Cause.SORT_ORIGIN:
                further, nearer = told_apart(*frame.sorting.distance[roots])
                return (
                    f"{inverted} Roots sort by their origins: that of {near_root} is {further} away, "
                    f"and that of {far_root} only {nearer}.",
                    "Move the origin of each root to the centre of its bounds."
                    if self._centres_help(roots)
                    else "The centres of their bounds mislead too: split the larger root into smaller ones.",
                )

    def _centres_help(self, roots: Array) -> bool:
        queue, view = self.frame.queue, self.frame.view
        boxes = (queue.boxes(np.flatnonzero(queue.root == root)) for root in roots)
        near, far = (lengths((low.min(0) + high.max(0)) / 2 - (view.eye if view else 0)) for low, high in boxes)
        return bool(near < far)


def find(comparison: Comparison, checkpoint: Checkpoint = never_cancelled) -> tuple[list[Finding], bool]:
    """The findings, most pixels first, and whether their pixels are only a sample."""
    if not comparison.wrong_pixels:
        return [], False
    frame, sorting = comparison.draws, comparison.draws.sorting
    culprits, overlaps = find_culprits(comparison, checkpoint), Overlaps(comparison, checkpoint)
    first, second = culprits.first, culprits.second
    offset = int(np.count_nonzero(frame.render_pass == OPAQUE))
    first_root, second_root = (frame.unit[offset + draw] for draw in (first, second))
    applies = [
        culprits.by_depth_write,
        first == second,
        overlaps.in_front(second, first),
        overlaps.in_one_cycle(first, second),
        np.full(len(first), frame.offered is not None),
        (sorting.rank[first_root] > sorting.rank[second_root])
        & (sorting.fresh_rank[first_root] < sorting.fresh_rank[second_root]),
        first_root == second_root,
        np.isclose(sorting.distance[first_root], sorting.distance[second_root], rtol=TIE, atol=0),
        np.ones(len(first), bool),
    ]
    ranked = np.argsort(-culprits.counts, kind="stable")
    table = np.stack([np.argmax(applies, axis=0), first, second, culprits.starts, culprits.counts], 1)[ranked]
    findings = []
    for code, a, b, start, count in table.tolist():
        ring = tuple((overlaps.ring_of(a) + offset).tolist()) if CAUSES[code] == Cause.CYCLE else ()
        findings.append(
            Finding(CAUSES[code], (offset + a, offset + b), culprits.pixels[start : start + count], frame, ring)
        )
    return findings, culprits.sampled
