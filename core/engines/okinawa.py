"""Okinawa sorts only a scene's roots, by their origins, and only every few frames. Under a root, tree order holds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.checks import order
from okeditor.core.checks.overlap import CYCLE, DEPTH_WRITE, INTERSECTING, self_overlap
from okeditor.core.data.arrays import Array, concat_ranges, lengths
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import ordinal
from okeditor.core.engines import render_listener
from okeditor.core.engines.engine import Engine
from okeditor.core.fix.context import FixContext, of_all_rows
from okeditor.core.fix.hierarchy_fixes import CentreOrigins, Promote, Reorder
from okeditor.core.fix.mesh_fixes import SplitRanges, SplitShell
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND, DepthTest
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue


def _root_names(finding: Finding) -> list[str]:
    sorting, paths = order.sorting_of(finding.frame), finding.queue.paths
    return [f"'{paths.label(root)}'" for root in sorting.node[sorting.unit[finding.rows]].tolist()]


def _split_each_shell(context: FixContext, pairs: Array) -> Iterator[SplitShell]:
    return (fix for rows in pairs if len(context.in_file(rows)) == 2 for fix in SplitShell.offer(context, rows))


def _promote_all_beside(context: FixContext, pairs: Array) -> Iterator[Promote]:
    """Where one pair under a root is inverted, others will be from views that were not sampled."""
    queue = context.queue
    assert isinstance(queue, SceneQueue)
    roots = queue.root[context.in_file(pairs.ravel())]
    beside = np.flatnonzero(np.isin(queue.root, roots) & (queue.render_pass == BLENDED))
    return Promote.offer(context, context.in_file(beside))


def _is_stale(pairs: InvertedPairs) -> Array:
    sorting, (near, far) = order.sorting_of(pairs.frame), order.units_of(pairs)
    mask: Array = (sorting.rank[near] > sorting.rank[far]) & (sorting.fresh_rank[near] < sorting.fresh_rank[far])
    return mask


def _describe_stale_order(finding: Finding) -> Wording:
    near, far = _root_names(finding)
    return Wording(
        f"{finding.inversion} The roots {near} and {far} have passed each other since the last sort.",
        "A fresh sort is right. Shorten the engine's sort interval.",
    )


def _describe_same_root(finding: Finding) -> Wording:
    near, far = finding.names
    return Wording(
        f"{finding.inversion} Both are under the root {_root_names(finding)[0]}, and the engine sorts only roots.",
        f"Promote them to roots, or list {far} before {near} if they are only seen from this side.",
    )


def _describe_tie(finding: Finding) -> Wording:
    near, far = _root_names(finding)
    return Wording(
        f"{finding.inversion} The origins of the roots {near} and {far} are equally far away, "
        "so the scene's order decides.",
        f"List {far} after {near}, since the blended pass runs backwards. Of nested shells, the inner must draw first.",
    )


def _describe_origins(finding: Finding) -> Wording:
    frame, (near, far), (further, nearer) = finding.frame, _root_names(finding), order.distances_of(finding)
    root = order.sorting_of(frame).unit
    boxes = (frame.queue.boxes(np.flatnonzero(root == root[row])) for row in finding.rows)
    near_centre, far_centre = (lengths((low.min(0) + high.max(0)) / 2 - frame.view.eye) for low, high in boxes)
    return Wording(
        f"{finding.inversion} Roots sort by their origins: that of {near} is {further} away, "
        f"and that of {far} only {nearer}.",
        "Move the origin of each root to the centre of its bounds."
        if near_centre < far_centre
        else "The centres of their bounds mislead too: split the larger root into smaller ones.",
    )


def _blended_under_one_root(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
    blended = frame.only(frame.depth_sorted)
    order_matters = blended.state_mask(lambda state: state.blend != ADDITIVE_BLEND).any()
    if len(order.sorting_of(frame).node) == 1 and len(np.unique(blended.node)) > 1 and order_matters:
        yield blended.rows


def _describe_single_root(frame: Frame, rows: Array) -> Wording:
    items, root = len(np.unique(frame.queue.node[rows])), frame.queue.paths.label(int(order.sorting_of(frame).node[0]))
    return Wording(
        f"The {items:,} blended items are all under the only root, '{root}', so the engine never sorts them.",
        "Promote the blended items to roots.",
    )


_reorder = partial(Reorder.offer, roots_reversed=True)
_split_ranges = partial(SplitRanges.offer, as_roots=True)
STALE_ORDER = PairCheck(
    "stale-order", _is_stale, _describe_stale_order, (order.setting("Shorten the engine's sort interval"),)
)
CHECKS = (
    DEPTH_WRITE,
    self_overlap(split_into_roots=True),
    replace(INTERSECTING, fixes=(SplitShell.offer, *INTERSECTING.fixes), bulk_fixes=(_split_each_shell,)),
    CYCLE,
    STALE_ORDER,
    replace(order.unsorted_ranges("root", (_split_ranges,)), bulk_fixes=(_promote_all_beside,)),
    PairCheck("same-root", order.in_one_unit, _describe_same_root, (Promote.offer, _reorder), (_promote_all_beside,)),
    PairCheck("sort-tie", order.tied, _describe_tie, (CentreOrigins.offer, _reorder)),
    PairCheck(
        "sort-origin",
        order.any_pair,
        _describe_origins,
        fixes=(CentreOrigins.offer, Promote.offer),
        bulk_fixes=(of_all_rows(CentreOrigins.offer),),
    ),
    FrameCheck("single-root", _blended_under_one_root, _describe_single_root, (Promote.offer,)),
)


class Okinawa(Engine):
    title = "Okinawa"
    reads_okinawa_extras, depth_test = True, DepthTest.LESS
    sort_unit = "root"
    opaque_order = "Nearest-first"
    checks = CHECKS

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        return self.sort_with_history(queue, view, None)

    def sort_with_history(self, queue: SceneQueue, view: View, kept_order: Array | None) -> Sorting:
        distance = lengths(queue.root_origins - view.eye)
        nearest_first = np.argsort(distance, kind="stable") if kept_order is None else kept_order
        # A root's rows in one pass are adjacent in the queue, so each pass is those stretches in some order of roots.
        starts, counts = queue.root_rows
        orders = {OPAQUE: nearest_first, BLENDED: nearest_first[::-1], OVERLAY: np.arange(len(distance))}
        rows = np.concatenate([concat_ranges(starts[at, roots], counts[at, roots]) for at, roots in orders.items()])
        return Sorting(rows, queue.root, queue.traversal.roots, queue.root_origins, distance, nearest_first)

    def build_frame(self, queue: SceneQueue, view: View, kept_order: Array | None = None) -> DrawList:
        frame = super().build_frame(queue, view, kept_order)
        listener = view.listener or queue.hook_results.listener
        return render_listener.ENGINE.refill(frame, listener) if listener else frame

    def explain_order(self, frame: DrawList, node: int, draws: Array) -> list[str]:
        sorting, (unit, place) = frame.sorting, self.sort_place(frame, draws)
        root, rank, roots = int(sorting.node[unit]), int(sorting.rank[unit]), len(sorting.node)
        subject = "It is a root" if root == node else f"Its root is '{frame.queue.paths.label(root)}'"
        if roots == 1:
            return [f"{subject}, the scene's only one, so nothing is sorted: the tree's order is the draw order."]
        turns = {
            OPAQUE: f"{ordinal(rank + 1)} in the opaque pass",
            BLENDED: f"{ordinal(roots - rank)} in the blended pass, which runs far to near",
        }
        lines = [
            f"{subject}, with its origin {sorting.distance[unit]:.4g} from the eye: {place}.",
            f"So that root comes {' and '.join(text for at, text in turns.items() if at in frame.pass_index[draws])}.",
        ]
        if frame.queue.snapshot.tree.size[root] > 1:
            lines.append("Under a root nothing is sorted: the tree's order decides.")
        return lines


ENGINE = Okinawa()
