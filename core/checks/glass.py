"""What goes wrong with transmission, in engines that draw glass over a copy of the opaque objects or not at all."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import first_and_more
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Glass


def _describe_hidden(finding: Finding) -> Wording:
    glass, hidden = finding.names
    return Wording(
        f"{hidden} vanishes where {glass} is drawn over it. The engine's glass shows a copy of the frame, "
        f"and {hidden} is not in that copy.",
        f"No order helps. Give {glass} BLEND in place of transmission, or make {hidden} opaque.",
    )


TRANSMISSION_HIDES = PairCheck(
    "transmission-hides", lambda pairs: pairs.by_glass & (pairs.first != pairs.second), _describe_hidden
)


def _glass_pass_came_first(pairs: InvertedPairs) -> Array:
    frame = pairs.frame
    mask: Array = frame.shows_backdrop[pairs.first] & (frame.pass_index[pairs.first] < frame.pass_index[pairs.second])
    return mask


TRANSMISSION_FIRST = PairCheck(
    "transmission-first",
    detect=_glass_pass_came_first,
    describe=lambda finding: Wording(
        f"{finding.inversion} The engine draws all its glass before anything that is only blended.",
        f"No setting crosses passes. Give {finding.names[0]} BLEND in place of transmission.",
    ),
)


def _solid_glass(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
    if not any(state.glass == Glass.SOLID for state in frame.states):
        return
    is_solid = frame.rows_drawn(frame.state_mask(lambda state: state.glass == Glass.SOLID))
    if len(rows := np.flatnonzero(is_solid & frame.queue.material_mask(lambda material: material.transmission > 0))):
        yield rows


def _describe_solid_glass(frame: Frame, rows: Array) -> Wording:
    subject = first_and_more(frame.queue, rows)
    return Wording(
        f"The engine ignores the transmission of {subject}: only a low alpha makes a surface see-through there.",
        "Give the glass BLEND and a low alpha, or a glass material of the engine's own.",
    )


TRANSMISSION_IGNORED = FrameCheck(
    "transmission-ignored", _solid_glass, _describe_solid_glass, caveat="transmission is ignored"
)
