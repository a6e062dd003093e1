"""Okinawa sorts a scene's roots by their origins, every few frames, and the blended ranges within each item.

Between the objects under a root, tree order holds.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.checks import order
from okeditor.core.checks.instances import INSTANCES_UNSORTED
from okeditor.core.checks.overlap import CYCLE, DEPTH_WRITE, INTERSECTING, self_overlap
from okeditor.core.checks.scrambled import SCRAMBLED
from okeditor.core.checks.ties import TIED_ROOTS
from okeditor.core.data.arrays import Array, concat_ranges, lengths
from okeditor.core.data.material import BLEND_MODES, BLENDED, OPAQUE, OVERLAY
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import ordinal, told_apart
from okeditor.core.engines import render_listener
from okeditor.core.engines.app_terms import TreeTerms
from okeditor.core.engines.engine import Engine
from okeditor.core.fix.context import FixContext, of_all_rows
from okeditor.core.fix.hierarchy_fixes import CentreOrigins, Promote, Reorder
from okeditor.core.fix.mesh_fixes import SplitRanges, SplitShell
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND, LARGEST_POINT, DepthTest
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue


def _sorted_ranges(queue: SceneQueue) -> tuple[Array, Array]:
    """Returns the blended rows of the items that have several, and for each a number that rises from item to item."""
    if (key := "okinawa's sorted ranges") not in queue.engine_cache:
        rows = np.flatnonzero(queue.render_pass == BLENDED)
        # An item's own ranges share its transform. A mesh that a hook submits has another, and so keeps its place.
        item = np.cumsum(np.diff(queue.transform[rows], prepend=-1) != 0)
        is_one_of_several = np.bincount(item)[item] > 1
        queue.engine_cache[key] = rows[is_one_of_several], item[is_one_of_several]
    found: tuple[Array, Array] = queue.engine_cache[key]
    return found


def _range_depths(queue: Queue, view: View, rows: Array) -> Array:
    """The engine's tests show that these ranges draw furthest first, but not its key. This one fits them."""
    return view.to_eye_space(queue.centres(rows))[:, 2].astype(np.float32)  # What ties there must tie here.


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


def _in_one_range_sort(pairs: InvertedPairs) -> Array:
    queue, rows = pairs.frame.queue, pairs.frame.rows
    assert isinstance(queue, SceneQueue)
    item = -1 - np.arange(len(queue))  # A row that is sorted with no other gets a number of its own.
    ranges, numbers = _sorted_ranges(queue)
    item[ranges] = numbers
    mask: Array = item[rows[pairs.first]] == item[rows[pairs.second]]
    return mask


def _ranges_tie(pairs: InvertedPairs) -> Array:
    frame = pairs.frame
    near, far = (_range_depths(frame.queue, frame.view, frame.rows[draws]) for draws in (pairs.first, pairs.second))
    mask: Array = _in_one_range_sort(pairs) & np.isclose(near, far, rtol=order.TIE, atol=0)
    return mask


def _describe_range_tie(finding: Finding) -> Wording:
    near, far = finding.names
    return Wording(
        f"{finding.inversion} They are ranges of one item whose centres are equally deep, so their listed order "
        "decides.",
        f"List {far} before {near}: of nested shells, the inner first. Or make each range a separate root.",
    )


def _describe_range_centres(finding: Finding) -> Wording:
    further, nearer = told_apart(*_range_depths(finding.queue, finding.frame.view, finding.rows))
    return Wording(
        f"{finding.inversion} The ranges of one item sort by their centres, at depths of {further} and {nearer}.",
        "Split the larger range into smaller ones, or make each range a separate root.",
    )


def _describe_submitted(finding: Finding) -> Wording:
    near, far = finding.names
    return Wording(
        f"{finding.inversion} One object submits both, and what it submits is not sorted.",
        f"Submit {far} before {near} from this side, or let a separate root draw each.",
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


def _first_item(queue: Queue, rows: Array) -> str:
    others = len(np.unique(queue.node[rows])) - 1
    return f"'{queue.paths.label(int(queue.node[rows[0]]))}'" + (f" and {others:,} more" if others else "")


_reorder = partial(Reorder.offer, roots_reversed=True)
_split_ranges = partial(SplitRanges.offer, as_roots=True)
STALE_ORDER = PairCheck(
    "stale-order", _is_stale, _describe_stale_order, (order.setting("Shorten the engine's sort interval"),)
)
CHECKS = (
    DEPTH_WRITE,
    INSTANCES_UNSORTED,
    SCRAMBLED,
    self_overlap(split_into_roots=True),
    replace(INTERSECTING, fixes=(SplitShell.offer, *INTERSECTING.fixes), bulk_fixes=(_split_each_shell,)),
    CYCLE,
    STALE_ORDER,
    PairCheck("sort-tie", _ranges_tie, _describe_range_tie, (_split_ranges,)),
    PairCheck("sort-origin", _in_one_range_sort, _describe_range_centres, (_split_ranges,)),
    PairCheck("same-root", order.in_one_item, _describe_submitted),
    PairCheck("same-root", order.in_one_unit, _describe_same_root, (Promote.offer, _reorder), (_promote_all_beside,)),
    PairCheck("sort-tie", order.tied, _describe_tie, (CentreOrigins.offer, _reorder)),
    PairCheck(
        "sort-origin",
        order.any_pair,
        _describe_origins,
        fixes=(CentreOrigins.offer, Promote.offer),
        bulk_fixes=(of_all_rows(CentreOrigins.offer),),
    ),
    TIED_ROOTS,
    FrameCheck("single-root", _blended_under_one_root, _describe_single_root, (Promote.offer,)),
)


class Okinawa(Engine):
    title = "Okinawa"
    reads_okinawa_extras, depth_test, point_size = True, DepthTest.LESS, LARGEST_POINT
    sort_unit, has_skins = "root", False
    opaque_order = "Nearest-first"
    checks = CHECKS
    app_terms = TreeTerms(
        visible="visible",
        constants={"blendMode": dict(enumerate(BLEND_MODES))},
        cut_out={"blendMode": BLEND_MODES.index("OK_BLEND_CUTOUT")},
        opaque={"blendMode": BLEND_MODES.index("OK_BLEND_OPAQUE")},
    )

    def sort(self, queue: SceneQueue, view: View) -> Sorting:
        return self.sort_with_history(queue, view, None)

    def sort_with_history(self, queue: SceneQueue, view: View, kept_order: Array | None) -> Sorting:
        distance = lengths(queue.root_origins - view.eye)
        nearest_first = np.argsort(distance, kind="stable") if kept_order is None else kept_order
        # A root's rows in one pass are adjacent in the queue, so each pass is those stretches in some order of roots.
        starts, counts = queue.root_rows
        orders = {OPAQUE: nearest_first, BLENDED: nearest_first[::-1], OVERLAY: np.arange(len(distance))}
        rows = np.concatenate([concat_ranges(starts[at, roots], counts[at, roots]) for at, roots in orders.items()])
        ranges, item = _sorted_ranges(queue)
        if len(ranges):  # Unlike the roots, these are sorted in every frame.
            in_place_of = np.arange(len(queue))
            in_place_of[ranges] = ranges[np.lexsort((-_range_depths(queue, view, ranges), item))]
            rows = in_place_of[rows]
        return Sorting(rows, queue.root, queue.traversal.roots, queue.root_origins, distance, nearest_first)

    def build_frame(self, queue: SceneQueue, view: View, kept_order: Array | None = None) -> DrawList:
        frame = super().build_frame(queue, view, kept_order)
        listener = view.listener or queue.hook_results.listener
        return render_listener.ENGINE.refill(frame, listener) if listener else frame

    def cannot_draw(self, queue: Queue) -> list[str]:
        # A sky, an emitter and a fog volume are drawn by code of their own, whatever their materials say.
        is_item, having = ~queue.of_kind("sky", "emitter", "fog"), queue.material_mask
        has_faces = queue.primitives.topology[queue.primitive] == TRIANGLES
        lacking = {
            "two-sided materials": has_faces & having(lambda each: each.double_sided),
            "transmission": having(lambda each: each.transmission > 0),
            "blending with a depth write": having(lambda each: each.blends and each.depth_write and not each.overlay),
            "a cut-off other than 0.5": having(lambda each: each.alpha_mode == "mask" and each.alpha_cutoff != 0.5),
            "mirrored items": has_faces & queue.transforms.mirrored[queue.transform],
        }
        users = {what: np.flatnonzero(mask & is_item) for what, mask in lacking.items()}
        named = [f"{what} ({_first_item(queue, rows)})" for what, rows in users.items() if len(rows)]
        listed = " or ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))
        return [f"Okinawa does not support {listed}. Here they are drawn as the scene asks."] if listed else []

    def explain_order(self, frame: DrawList, node: int, draws: Array) -> list[str]:
        lines = self._explain_root(frame, node, draws)
        rows = frame.rows[draws[frame.node[draws] == node]]
        if len(rows := rows[np.isin(rows, _sorted_ranges(frame.queue)[0])]):
            first, last = frame.queue.range[rows[[0, -1]]]
            further, nearer = told_apart(*_range_depths(frame.queue, frame.view, rows[[0, -1]]))
            lines.append(
                f"Its own blended ranges draw furthest first, by the depth of their centres: "
                f"from range {first} at {further} to range {last} at {nearer}."
            )
        return lines

    def _explain_root(self, frame: DrawList, node: int, draws: Array) -> list[str]:
        sorting, (unit, place) = frame.sorting, self.sort_place(frame, draws)
        root, rank, roots = int(sorting.node[unit]), int(sorting.rank[unit]), len(sorting.node)
        subject = "It is a root" if root == node else f"Its root is '{frame.queue.paths.label(root)}'"
        if roots == 1:
            return [f"{subject}, the scene's only one, so no objects are sorted: they draw in tree order."]
        turns = {
            OPAQUE: f"{ordinal(rank + 1)} in the opaque pass",
            BLENDED: f"{ordinal(roots - rank)} in the blended pass, which runs far to near",
        }
        lines = [
            f"{subject}, with its origin {sorting.distance[unit]:.4g} from the eye: {place}.",
            f"So that root comes {' and '.join(text for at, text in turns.items() if at in frame.pass_index[draws])}.",
        ]
        if frame.queue.snapshot.tree.size[root] > 1:
            lines.append("The objects under a root are not sorted: the tree's order decides.")
        return lines


ENGINE = Okinawa()
