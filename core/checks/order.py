"""What the checks of an order share: tests on a frame's sort keys, and the checks that fit most engines."""

from functools import partial

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.findings import Finding, FixProvider, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import told_apart
from okeditor.core.fix.fix import EngineSetting
from okeditor.core.fix.hierarchy_fixes import Reorder
from okeditor.core.fix.mesh_fixes import SplitRanges
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.sorting import Sorting

# Distances this close are one 32-bit float to an engine.
TIE = 1e-7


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


def centre_sort_checks(title: str, order_setting: str, ties_reversed: bool) -> tuple[PairCheck, ...]:
    """For an engine that sorts by the centres of bounds."""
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
            f"Split the larger into smaller parts. Or: {override}. 'okeditor fix --code' works out the values.",
        )

    def describe_batch(finding: Finding) -> Wording:
        return Wording(
            f"{finding.inversion} They are sorted as one batch, and draw in tree order within it.",
            "Take one out of the batch.",
        )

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


# The last check of every frame. It names whatever no other check explains, as in a frame without sort keys.
DRAW_ORDER = PairCheck(
    "draw-order",
    detect=any_pair,
    describe=lambda finding: Wording(finding.inversion, "Draw {1} before {0} from this side.".format(*finding.names)),
)
