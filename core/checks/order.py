"""What the checks of an order share: tests on a frame's sort keys, and the checks that fit most engines."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Finding, FixProvider, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import first_and_more, told_apart
from okeditor.core.fix.fix import EngineSetting
from okeditor.core.fix.hierarchy_fixes import Reorder
from okeditor.core.fix.mesh_fixes import SplitRanges
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND
from okeditor.core.frame.sorting import Sorting

# Distances this close are one 32-bit float to an engine.
TIE = 1e-7
SAME_POINT = 2.0**-20


def sorting_of(frame: Frame) -> Sorting:
    assert frame.sorting, "an engine's checks run only on its own frames, which have sort keys"
    return frame.sorting


def units_of(pairs: InvertedPairs) -> tuple[Array, Array]:
    """Returns the sort unit of each pair's first draw, and that of its second."""
    unit, rows = sorting_of(pairs.frame).unit, pairs.frame.rows
    return unit[rows[pairs.first]], unit[rows[pairs.second]]


def distances_of(finding: Finding) -> tuple[str, str]:
    sorting = sorting_of(finding.frame)
    return told_apart(*sorting.distance[sorting.unit[finding.rows]])


def any_pair(pairs: InvertedPairs) -> Array:
    return np.ones(len(pairs), bool)


def in_one_unit(pairs: InvertedPairs) -> Array:
    return np.asarray(np.equal(*units_of(pairs)))


def in_one_item(pairs: InvertedPairs) -> Array:
    mask: Array = in_one_unit(pairs) & (pairs.frame.node[pairs.first] == pairs.frame.node[pairs.second])
    return mask


def tied(pairs: InvertedPairs) -> Array:
    first, second = (sorting_of(pairs.frame).distance[units] for units in units_of(pairs))
    return np.isclose(first, second, rtol=TIE, atol=0)


def overridden(pairs: InvertedPairs) -> Array:
    """Marks the pairs that an explicit order keeps apart, where the distances alone would not have misled."""
    sorting, rows = sorting_of(pairs.frame), pairs.frame.rows
    if sorting.explicit is None:
        return np.zeros(len(pairs), bool)
    near, far = (sorting.distance[units] for units in units_of(pairs))
    mask: Array = (sorting.explicit[rows[pairs.first]] != sorting.explicit[rows[pairs.second]]) & (near <= far)
    return mask


def setting(title: str) -> FixProvider:
    """Offers a change to the engine's own code."""
    return lambda context, rows: [EngineSetting(title, context.targets(rows))]


def unsorted_ranges(unit: str, fixes: tuple[FixProvider, ...]) -> PairCheck:
    """Two ranges of one item. `unit` is what each must become to be sorted."""
    return PairCheck(
        "same-root",
        detect=in_one_item,
        describe=lambda finding: Wording(
            f"{finding.inversion} They are ranges of one item, which the engine does not sort.",
            f"Make each range a separate {unit}.",
        ),
        fixes=fixes,
    )


def centre_sort_checks(title: str, order_setting: str, batched: Wording, ties_reversed: bool) -> tuple[PairCheck, ...]:
    """For an engine that sorts by the centres of bounds. `batched` says why it may sort two objects as one."""
    override = f"Set {order_setting} in {title}"

    def describe_tie(finding: Finding) -> Wording:
        near, far = finding.names
        return Wording(
            f"{finding.inversion} The centres of their bounds are equally far away, so the file's order decides.",
            f"List {far} {'after' if ties_reversed else 'before'} {near}: of nested shells, the inner must be drawn "
            f"first. Or: {override}.",
        )

    def describe_centres(finding: Finding) -> Wording:
        further, nearer = distances_of(finding)
        return Wording(
            f"{finding.inversion} {title} sorts by the centres of their bounds, at {further} and {nearer}.",
            f"Split the larger into smaller parts. Or: {override}.",
        )

    def describe_batch(finding: Finding) -> Wording:
        return Wording(f"{finding.inversion} {batched.message}", batched.fix)

    def describe_priority(finding: Finding) -> Wording:
        near, far = finding.names
        by_mtoon = any(finding.queue.material(row).mtoon for row in finding.rows)
        source = f"MToon's render queue, or {order_setting}," if by_mtoon else f"Their {order_setting}"
        return Wording(
            f"{finding.inversion} {source} overrides the sort by distance.",
            f"Give both the same value, so that {title} sorts them, or let {far} come before {near}.",
        )

    return (
        PairCheck("priority", overridden, describe_priority, (setting(override),)),
        unsorted_ranges("object", (SplitRanges.offer, setting(override))),
        PairCheck("same-root", in_one_unit, describe_batch, (setting(override),)),
        PairCheck(
            "sort-tie", tied, describe_tie, (partial(Reorder.offer, all_reversed=ties_reversed), setting(override))
        ),
        PairCheck("sort-origin", any_pair, describe_centres, (setting(override),)),
    )


def unstable_ties(title: str, order_setting: str) -> FrameCheck:
    """For an engine that sorts whole objects by their centres, and whose sort does not keep the order of ties."""

    def tied_rows(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
        queue, is_sorted = frame.queue, frame.depth_sorted & ~frame.shows_backdrop
        rows = np.flatnonzero(frame.rows_drawn(is_sorted))
        order_shows = frame.rows_drawn(is_sorted & frame.state_mask(lambda state: state.blend != ADDITIVE_BLEND))
        # Centres in one cell of a fine grid differ only by rounding. The offset keeps round numbers off its lines.
        centres, radii = (each[rows] for each in queue.spheres)
        cell = SAME_POINT * max(np.abs(centres).max(initial=1e-30), radii.max(initial=0))
        keys = np.floor(centres / cell + 0.377)
        if (explicit := sorting_of(frame).explicit) is not None:
            keys = np.column_stack([keys, explicit[rows]])
        tie = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        if len(found := rows[((np.bincount(tie) > 1) & (np.bincount(tie, order_shows[rows]) > 0))[tie]]):
            yield found

    return FrameCheck(
        "sort-tie",
        tied_rows,
        lambda frame, rows: Wording(
            f"{first_and_more(frame.queue, rows)} share their sort point with another blended range. {title}'s sort is "
            "not stable, so in a larger scene they can come in any order, and this verdict does not cover that.",
            f"Where they overlap, make them separate objects with different centres, or set {order_setting}.",
        ),
        caveat="ties can fall either way",
    )


# The last check of every frame. It names whatever no other check explains, as in a frame without sort keys.
DRAW_ORDER = PairCheck(
    "draw-order",
    detect=any_pair,
    describe=lambda finding: Wording(finding.inversion, "Draw {1} before {0} from this side.".format(*finding.names)),
)
