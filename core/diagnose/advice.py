"""Advice: what is wasteful or fragile from any view. It needs a frame with nothing culled, and no fragments."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, grouped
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
    clause for the verdict. If it `is_quick`, it runs on every frame that is reported on, and otherwise with the advice.
    """

    id: str
    detect: Callable[[Frame, Checkpoint], Iterable[Array]]
    describe: Callable[[Frame, Array], Wording]
    fixes: tuple[FixProvider, ...] = ()
    caveat: str = ""
    is_quick: bool = True


@dataclass(frozen=True)
class AlphaCheck:
    """Advice on a material, by the alpha that a mesh samples from it. Of those that accept it, the first counts.

    `describe` takes the words that name the material and its users. `unless` takes the rows of a piece of advice,
    and can withdraw it.
    """

    id: str
    detect: Callable[[SampledAlpha, Material], bool]
    describe: Callable[[str, Material], Wording]
    fixes: tuple[FixProvider, ...] = ()
    unless: Callable[[Queue, Array], bool] | None = None


class MaterialFault(NamedTuple):
    """`predicate` goes on from the words that name the material and its users. `pictures` is called when needed."""

    rows: Array
    predicate: str
    fix: str
    pictures: Callable[[], list[tuple[str, Array]]]


@dataclass(frozen=True)
class MaterialCheck:
    """Advice that rests on a measurement. `examine` takes the rows of one material that the check `concerns`.

    Its `caveat` is as a FrameCheck's, but reaches a verdict only with the advice, since measuring takes time.
    """

    id: str
    concerns: Callable[[Material], bool]
    examine: Callable[[Queue, Array], MaterialFault | None]
    fixes: tuple[FixProvider, ...] = ()
    caveat: str = ""


Check = PairCheck | FrameCheck | AlphaCheck | MaterialCheck


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """`rows` are the rows of the queue that it is about."""

    check: FrameCheck | AlphaCheck | MaterialCheck
    message: str
    fix: str
    queue: Queue
    rows: Array
    make_pictures: Callable[[], list[tuple[str, Array]]] = list

    def __repr__(self) -> str:
        return f"<Advice {self.kind}: {self.message}>"

    @property
    def kind(self) -> str:
        return self.check.id

    @property
    def nodes(self) -> list[int]:
        return self.queue.nodes_of(self.rows)

    @property
    def paths(self) -> list[str]:
        return self.queue.paths_of(self.rows)

    @property
    def late_caveat(self) -> str:
        """Its check's caveat, if that is too slow to be asked of every frame."""
        check = self.check
        return (
            "" if isinstance(check, AlphaCheck) or (isinstance(check, FrameCheck) and check.is_quick) else check.caveat
        )

    @cached_property
    def pictures(self) -> list[tuple[str, Array]]:
        """Titles and RGBA images that show the fault, made when they are first read. Most advice has none."""
        return self.make_pictures()


def advise(
    frame: Frame, checks: Sequence[Check], checkpoint: Checkpoint = never_cancelled
) -> tuple[list[Advice], list[str]]:
    """Returns the advice in the order of the checks, and a note for each check that gave up."""
    advice, notes = list[Advice](), list[str]()
    for kind, alike in groupby(checks, type):
        adjacent = list(alike)
        if kind is AlphaCheck:
            advice += alpha_advice(frame, adjacent, AlphaReader(), checkpoint)
        if kind is MaterialCheck:
            advice += _material_advice(frame, adjacent, checkpoint)
        for check in (each for each in adjacent if isinstance(each, FrameCheck)):
            try:
                found = list(check.detect(frame, checkpoint))
                advice += [Advice(check, *check.describe(frame, rows), frame.queue, rows) for rows in found]
            except GaveUp as reason:
                notes.append(str(reason))
    return advice, notes


def caveats_of(frame: Frame, checks: Sequence[Check]) -> list[str]:
    with_caveat = (each for each in checks if isinstance(each, FrameCheck) and each.caveat and each.is_quick)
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
            if check and _is_readable(material):
                groups[check, material_id].append(rows)
    found = ((check, np.sort(np.concatenate(parts))) for (check, _), parts in groups.items())
    return [
        Advice(check, *check.describe(_subject(queue, rows), queue.material(rows[0])), queue, rows)
        for check, rows in found
        if not (check.unless and check.unless(queue, rows))
    ]


def _material_advice(frame: Frame, checks: Sequence[Check], checkpoint: Checkpoint) -> Iterator[Advice]:
    queue = frame.queue
    # An engine's setting can make a draw use alpha otherwise than its material says.
    is_opaque = queue.material_mask(lambda each: each.alpha_mode == "opaque")
    is_overridden = is_opaque & frame.rows_drawn(frame.state_mask(lambda each: each.alpha_cutoff is not None))
    by_material = queue.by_material(np.flatnonzero(_has_plain_alpha(frame) & ~is_overridden))
    for check in (each for each in checks if isinstance(each, MaterialCheck)):
        for rows in (each for each in by_material if check.concerns(queue.material(each[0]))):
            checkpoint()
            steady = rows[[not alpha_can_change(queue, row) for row in rows.tolist()]]
            if len(steady) and _is_readable(queue.material(rows[0])) and (fault := check.examine(queue, steady)):
                own = np.sort(fault.rows)
                yield Advice(check, f"{_subject(queue, own)} {fault.predicate}", fault.fix, queue, own, fault.pictures)


def _is_readable(material: Material) -> bool:
    return not (material.texture and material.texture.image.problem)


def _has_plain_alpha(frame: Frame) -> Array:
    """Marks the rows in which alpha is the file's, and says how much of a surface is seen."""
    # Under any other blend, such as that of premultiplied colour, it does not.
    is_plain = frame.rows_drawn(frame.state_mask(lambda each: each.blend in (NO_BLEND, ALPHA_BLEND, ADDITIVE_BLEND)))
    plain: Array = is_plain & ~frame.queue.of_kind("emitter", "fog")  # Their alpha is made anew for each frame.
    return plain


def _rows_with_equal_alpha(frame: Frame) -> Iterator[tuple[int, Array]]:
    """Groups the rows that use alpha by material, and also by mesh where a texture or vertex colours vary it."""
    queue = frame.queue
    rows = np.flatnonzero(queue.material_mask(lambda each: each.alpha_mode != "opaque") & _has_plain_alpha(frame))
    primitives, primitive = queue.primitives, queue.primitive[rows]
    varies = queue.material_mask(lambda each: each.texture is not None)[rows]
    varies |= primitives.attribute_mask[primitive] & AttributeMask.COLORS > 0
    key = primitives.material[primitive].astype(np.int64) << 32 | np.where(varies, primitives.mesh[primitive] + 1, 0)
    return zip((np.unique(key) >> 32).tolist(), grouped(rows, key), strict=True)


def _subject(queue: Queue, rows: Array) -> str:
    name, users = queue.material(rows[0]).name, first_and_more(queue, rows)
    return f"The material '{printable(name)}' of {users}" if name else f"The material of {users}"
