"""Advice on blended ranges that share a sort point. Their order may be right, but not because of the sort."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.checks.order import sorting_of
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Wording
from okeditor.core.diagnose.wording import first_and_more
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND

SAME_POINT = 2.0**-20


def _tied_rows(frame: Frame, checkpoint: Checkpoint, among: str) -> Iterator[Array]:
    """Finds blended ranges with one centre, which surely overlap. `among` is "ranges", "objects" or "roots"."""
    queue, sorting, is_sorted = frame.queue, sorting_of(frame), frame.depth_sorted & ~frame.shows_backdrop
    rows = np.flatnonzero(frame.rows_drawn(is_sorted))
    order_shows = frame.rows_drawn(is_sorted & frame.state_mask(lambda state: state.blend != ADDITIVE_BLEND))
    points, radii = (each[rows] for each in queue.spheres)
    if among == "roots":
        points = np.hstack([points, sorting.points[sorting.unit[rows]]])
    # Points in one cell of a fine grid differ only by rounding. The offset keeps round numbers off its lines.
    cell = SAME_POINT * max(np.abs(points).max(initial=1e-30), radii.max(initial=0))
    keys = np.floor(points / cell + 0.377)
    if sorting.explicit is not None:
        keys = np.column_stack([keys, sorting.explicit[rows]])
    tie = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    member = {"ranges": rows, "objects": queue.node[rows], "roots": sorting.unit[rows]}[among]
    members = np.bincount(np.unique(tie.astype(np.int64) << 32 | member) >> 32)
    if len(found := rows[((members > 1) & (np.bincount(tie, order_shows[rows]) > 0))[tie]]):
        yield found


def unstable_ties(title: str, order_setting: str) -> FrameCheck:
    """For an engine that sorts whole objects by their centres, and whose sort does not keep the order of ties."""
    return FrameCheck(
        "sort-tie",
        partial(_tied_rows, among="ranges"),
        lambda frame, rows: Wording(
            f"{first_and_more(frame.queue, rows)} share their sort point with another blended range. {title}'s sort is "
            "not stable, so in a larger scene they can come in any order, and this verdict does not cover that.",
            f"Where they overlap, make them separate objects with different centres, or set {order_setting}.",
        ),
        caveat="ties can fall either way",
    )


def lucky_ties(title: str, order_setting: str) -> FrameCheck:
    """For an engine whose ties keep one order. That holds for this file, so it is no caveat."""
    return FrameCheck(
        "sort-tie",
        partial(_tied_rows, among="objects"),
        lambda frame, rows: Wording(
            f"{first_and_more(frame.queue, rows)} share their sort point with another blended object, so {title} goes "
            "by their order in the file. An exporter or an optimiser can change that.",
            f"Set {order_setting}, so that the inner of nested shells always comes first.",
        ),
    )


TIED_ROOTS = FrameCheck(
    "sort-tie",
    partial(_tied_rows, among="roots"),
    lambda frame, rows: Wording(
        f"{first_and_more(frame.queue, rows)} have one centre, and their roots one origin. The engine's sort is not "
        "stable, so they can come in either order.",
        "If one is inside the other, put them under one root, with the inner first.",
    ),
)
