"""The causes of wrong pixels that no engine's sort can remove, since they lie in the geometry or the depth state."""

from functools import partial

import numpy as np

from okeditor.core.checks.glass import TRANSMISSION_FIRST, TRANSMISSION_HIDES
from okeditor.core.checks.instances import INSTANCES_UNSORTED
from okeditor.core.checks.scrambled import SCRAMBLED
from okeditor.core.diagnose.findings import Finding, FixProvider, PairCheck, Wording
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.fix.context import of_all_rows, of_front_row
from okeditor.core.fix.material_fixes import MakeMask, TurnOffDepthWrite
from okeditor.core.fix.mesh_fixes import BackFacesFirst, SortTriangles, SplitParts
from okeditor.core.fix.presort_fixes import Presort


def _describe_depth_write(finding: Finding) -> Wording:
    (near, far), rows = finding.names, finding.rows
    what = "its far faces" if rows[0] == rows[1] else far
    lost = "its own faces behind it are" if rows[0] == rows[1] else f"{far}, drawn later behind it, is"
    return Wording(
        f"{near} is see-through but writes depth, so {lost} thrown away.",
        f"Turn depth write off for {near} and have {what} drawn first, or make it MASK if it is a cut-out.",
    )


DEPTH_WRITE = PairCheck(
    "depth-write",
    detect=lambda pairs: pairs.by_depth_write,
    describe=_describe_depth_write,
    fixes=(of_front_row(TurnOffDepthWrite.offer), of_front_row(MakeMask.offer)),
    bulk_fixes=(of_all_rows(TurnOffDepthWrite.offer, columns=1),),
)


def self_overlap(split_into_roots: bool = False) -> PairCheck:
    split = partial(SplitParts.offer, as_roots=split_into_roots)
    providers: tuple[FixProvider, ...] = BackFacesFirst.offer, SortTriangles.offer, Presort.offer, split, MakeMask.offer
    return PairCheck(
        "self-overlap",
        detect=lambda pairs: pairs.first == pairs.second,
        describe=lambda finding: Wording(
            f"{finding.names[0]} overlaps itself: near triangles come before far ones, and nothing sorts within a "
            "range.",
            "Presort its triangles, with the back faces as triangles of their own, and cut those that cross.",
        ),
        fixes=tuple(map(of_front_row, providers)),
        bulk_fixes=(of_all_rows(BackFacesFirst.offer), of_all_rows(SortTriangles.offer)),
    )


INTERSECTING = PairCheck(
    "intersecting",
    detect=lambda pairs: pairs.cross,
    describe=lambda finding: Wording(
        "{} and {} are each in front of the other somewhere: they cross, or one wraps the other.".format(
            *finding.names
        ),
        "No order of the two helps. Merge and presort them, which cuts them where they cross.",
    ),
    fixes=(Presort.offer, MakeMask.offer),
)


def _describe_cycle(finding: Finding) -> Wording:
    others = finding.cycle[~np.isin(finding.cycle, finding.draws)]
    [named] = quoted_apart(finding.queue, finding.frame.rows[others[:1]])
    rest = f"{named} and {len(others) - 1:,} more" if len(others) > 1 else named
    return Wording(
        f"{finding.inversion} With {rest} they form a ring in which each lies over the next.",
        "No order of whole objects helps. Merge and presort them, or split one in two.",
    )


CYCLE = PairCheck("cycle", detect=lambda pairs: pairs.in_cycle, describe=_describe_cycle, fixes=(Presort.offer,))

OVERLAP_CHECKS = (
    TRANSMISSION_HIDES,
    DEPTH_WRITE,
    INSTANCES_UNSORTED,
    SCRAMBLED,
    self_overlap(),
    INTERSECTING,
    TRANSMISSION_FIRST,
    CYCLE,
)
