"""Advice: what is wasteful or fragile from any view. It needs a frame with nothing culled, and no fragments."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.data.text import printable
from okeditor.core.diagnose.alpha import AlphaReader, SampledAlpha
from okeditor.core.diagnose.findings import FixProvider, PairCheck, Wording
from okeditor.core.diagnose.wording import first_and_more
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ADDITIVE_BLEND, ALPHA_BLEND, NO_BLEND
from okeditor.core.frame.queue import Queue


class GaveUp(Exception):
    """A check would take too long on this frame. The message becomes a note in the report."""


@dataclass(frozen=True)
class FrameCheck:
    """Advice on any rows of the queue. `detect` yields the rows of each piece of advice, and may raise GaveUp.

    A fault that makes no wrong pixel, but with which a verdict of "none" would mislead, has a `caveat`. That is a
    clause for the verdict. Such a check runs on every frame that is reported on, so it must be quick.
    """

    id: str
    detect: Callable[[Frame, Checkpoint], Iterable[Array]]
    describe: Callable[[Frame, Array], Wording]
    fixes: tuple[FixProvider, ...] = ()
    caveat: str = ""


@dataclass(frozen=True)
class AlphaCheck:
    """Advice on a material, by the alpha that a mesh samples from it. Of those that accept it, the first counts.

    `describe` takes the words that name the material and its users.
    """

    id: str
    detect: Callable[[SampledAlpha, Material], bool]
    describe: Callable[[str, Material], Wording]
    fixes: tuple[FixProvider, ...] = ()


Check = PairCheck | FrameCheck | AlphaCheck


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """`rows` are the rows of the queue that it is about."""

    check: FrameCheck | AlphaCheck
    message: str
    fix: str
    queue: Queue
    rows: Array

    def __repr__(self) -> str:
        return f"<Advice {self.kind}: {self.message}>"

    @property
    def kind(self) -> str:
        return self.check.id

    @property
    def nodes(self) -> list[int]:
        return list(dict.fromkeys(self.queue.node[self.rows].tolist()))

    @property
    def paths(self) -> list[str]:
        return [self.queue.paths.of(node) for node in self.nodes]


def advise(
    frame: Frame, checks: Sequence[Check], checkpoint: Checkpoint = never_cancelled
) -> tuple[list[Advice], list[str]]:
    """Returns the advice in the order of the checks, and a note for each check that gave up."""
    advice, notes = list[Advice](), list[str]()
    for kind, alike in groupby(checks, type):
        adjacent = list(alike)
        if kind is AlphaCheck:
            advice += alpha_advice(frame, adjacent, AlphaReader(), checkpoint)
        for check in (each for each in adjacent if isinstance(each, FrameCheck)):
            try:
                found = list(check.detect(frame, checkpoint))
                advice += [Advice(check, *check.describe(frame, rows), frame.queue, rows) for rows in found]
            except GaveUp as reason:
                notes.append(str(reason))
    return advice, notes


def caveats_of(frame: Frame, checks: Sequence[Check]) -> list[str]:
    with_caveat = (each for each in checks if isinstance(each, FrameCheck) and each.caveat)
    return [each.caveat for each in with_caveat if list(each.detect(frame, never_cancelled))]


def alpha_can_change(queue: Queue, row: int) -> bool:
    """Whether a clip, a morph target or a step hook can fade a row, so that its alpha now says nothing of later."""
    origin, material = queue.mesh(row).origin, queue.primitives.material[queue.primitive[row]]
    is_morphed = bool(origin and origin.morphs_color)
    return material in queue.primitives.stepped or queue.material(row).alpha_is_animated or is_morphed


def alpha_advice(frame: Frame, checks: Sequence[Check], reader: AlphaReader, checkpoint: Checkpoint) -> list[Advice]:
    """Runs the alpha checks among these. Each gives one piece of advice for a material, with all its rows."""
    queue = frame.queue
    own_checks = [each for each in checks if isinstance(each, AlphaCheck)]
    groups: defaultdict[tuple[AlphaCheck, int], list[Array]] = defaultdict(list)
    for material_id, rows in _rows_with_equal_alpha(frame):
        checkpoint()
        if not alpha_can_change(queue, rows[0]):
            material = queue.material(rows[0])
            alpha = reader.of(queue.mesh(rows[0]), material)
            check = next((each for each in own_checks if each.detect(alpha, material)), None)
            if check and not (material.texture and material.texture.image.problem):
                groups[check, material_id].append(rows)
    return [_worded(queue, check, np.sort(np.concatenate(parts))) for (check, _), parts in groups.items()]


def _rows_with_equal_alpha(frame: Frame) -> Iterator[tuple[int, Array]]:
    """Groups the rows that use alpha by material, and also by mesh where a texture or vertex colours vary it."""
    queue = frame.queue
    # Under any other blend, such as that of premultiplied colour, alpha does not say how much of a surface is seen.
    is_plain = frame.rows_drawn(frame.state_mask(lambda each: each.blend in (NO_BLEND, ALPHA_BLEND, ADDITIVE_BLEND)))
    is_generated = queue.of_kind("emitter", "fog")  # Their alpha is made anew for each frame.
    rows = np.flatnonzero(queue.material_mask(lambda each: each.alpha_mode != "opaque") & is_plain & ~is_generated)
    primitives, primitive = queue.primitives, queue.primitive[rows]
    varies = queue.material_mask(lambda each: each.texture is not None)[rows]
    varies |= primitives.attribute_mask[primitive] & AttributeMask.COLORS > 0
    key = primitives.material[primitive].astype(np.int64) << 32 | np.where(varies, primitives.mesh[primitive] + 1, 0)
    order = np.argsort(key, kind="stable")
    keys, starts = np.unique(key[order], return_index=True)
    return zip((keys >> 32).tolist(), np.split(rows[order], starts[1:]), strict=False)


def _worded(queue: Queue, check: AlphaCheck, rows: Array) -> Advice:
    material = queue.material(rows[0])
    users = first_and_more(queue, rows)
    subject = f"The material '{printable(material.name)}' of {users}" if material.name else f"The material of {users}"
    return Advice(check, *check.describe(subject, material), queue, rows)
