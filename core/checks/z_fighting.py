"""Faults of the depth test: advice on coplanar surfaces, and the wording of the pixels that it gets wrong."""

from functools import partial

import numpy as np

from okeditor.core.checks.order import any_pair
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.coplanar import z_fighting_rows
from okeditor.core.diagnose.exact import Comparison, DepthFault
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.wording import quoted_apart

Z_FIGHTING = FrameCheck(
    "z-fighting",
    detect=z_fighting_rows,
    describe=lambda frame, rows: Wording(
        "{} and {} overlap in one plane and differ in colour, so rounding decides which is seen.".format(
            *quoted_apart(frame.queue, rows)
        ),
        "Move one a little off the other, or cut the overlap away.",
    ),
    caveat="coplanar surfaces can tear",
    is_quick=False,
)


def _describe_fight(finding: Finding) -> Wording:
    above, below = finding.names
    if finding.draws[0] == finding.draws[1]:
        return Wording(
            f"Faces of {above} lie at one depth, so rounding decides which is seen, and it flickers in motion.",
            "Move them apart, or remove one. If they are apart already, move the camera's near plane out.",
        )
    return Wording(
        f"{above} lies in one plane with {below}, so rounding decides which is seen, and it flickers in motion.",
        f"Lift {above} a little off {below}, give it a polygon offset, or cut the overlap away.",
    )


def _describe_precision(better_near: float | None, finding: Finding) -> Wording:
    (front, back), planes = finding.names, finding.frame.camera.planes
    if finding.frame.view.ortho_height:
        fix = "Bring the camera's far plane in to where the scene ends."
    elif better_near:
        fix = f"Move the camera's near plane out to {better_near:g}. The far plane matters little."
    else:
        fix = "No near plane that keeps the scene in view is enough. Part them, or use a reversed or logarithmic depth."
    return Wording(
        f"{back} can show through {front}, which is just in front of it. With the near plane at {planes.near:g} and "
        f"the far plane at {planes.far:g}, the depth buffer leaves their order to rounding.",
        fix,
    )


def depth_finding(comparison: Comparison, fault: DepthFault) -> Finding:
    describe = _describe_fight if fault.cause == "z-fighting" else partial(_describe_precision, fault.better_near)
    check, error = PairCheck(fault.cause, any_pair, describe), int(comparison.error.ravel()[fault.where].sum())
    return Finding(
        check, comparison.frame, fault.draws, fault.where, np.array(fault.draws[:1]), len(fault.where), error
    )
