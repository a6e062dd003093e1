"""Advice on coplanar surfaces."""

from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.coplanar import z_fighting_rows
from okeditor.core.diagnose.findings import Wording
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
)
