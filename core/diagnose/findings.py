"""Findings: each pair of draws that makes wrong pixels, with the check that names its cause."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.errors import OkError
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.queue import Queue

# Takes a FixContext and some rows of the queue, and yields fixes. Those need a scene, so the diagnosis only carries
# providers from a check to its results.
FixProvider = Callable[[Any, Array], Iterable[Any]]


class Wording(NamedTuple):
    """What is wrong, and what would mend it or why no order can. Each is one or more whole sentences."""

    message: str
    fix: str


@dataclass(frozen=True)
class PairCheck:
    """One cause of wrong pixels. Of the checks whose `detect` accepts a pair, the first gives it its cause.

    Each of `fixes` gets the two rows of a finding, the front one first. `bulk_fixes` get those of all findings with
    this cause, findings x 2, and are for fixes that help only together or that would be slow to try one by one.
    """

    id: str
    detect: Callable[[InvertedPairs], Array]
    describe: Callable[["Finding"], Wording]
    fixes: tuple[FixProvider, ...] = ()
    bulk_fixes: tuple[FixProvider, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """A cloud of smoke can have tens of thousands of these, so the wording is made only when it is read."""

    check: PairCheck
    frame: Frame
    draws: tuple[int, int]  # Indices into the frame. The first was drawn earlier, and is in front.
    where: Array  # The pixels, as y * width + x. In a very deep frame they are a sample.
    cycle: Array  # The draws on the cycle of overlaps that the first lies on. Without one, it has only that draw.
    pixels: int  # How many pixels it has, and their visible error. From a sample, both are estimates.
    visible_error: int

    def __repr__(self) -> str:
        return f"<Finding {self.cause}: {self.message}>"

    @property
    def cause(self) -> str:
        return self.check.id

    @property
    def queue(self) -> Queue:
        return self.frame.queue

    @property
    def rows(self) -> Array:
        rows: Array = self.frame.rows[list(self.draws)]
        return rows

    @property
    def nodes(self) -> list[int]:
        return self.queue.nodes_of(self.rows)

    @property
    def paths(self) -> list[str]:
        return self.queue.paths_of(self.rows)

    @property
    def names(self) -> list[str]:
        """What a sentence calls the two draws, in quotes."""
        return quoted_apart(self.frame.queue, self.rows)

    @property
    def inversion(self) -> str:
        """The sentence that most messages start with."""
        return "{} is drawn before {} but stands in front of it.".format(*self.names)

    @property
    def message(self) -> str:
        return f"{self.wording.message} {counted(self.pixels, 'pixel')}."

    @property
    def fix(self) -> str:
        return self.wording.fix

    @cached_property
    def wording(self) -> Wording:
        return Wording(*self.check.describe(self))


def find(
    comparison: Comparison, checks: Sequence[PairCheck], checkpoint: Checkpoint = never_cancelled
) -> list[Finding]:
    """Returns a finding for each pair of draws that is blended in the wrong order."""
    return findings_of(InvertedPairs(comparison, checkpoint), checks) if comparison.wrong_pixels else []


def findings_of(pairs: InvertedPairs, checks: Sequence[PairCheck]) -> list[Finding]:
    comparison = pairs.comparison
    if not len(pairs):
        return []
    accepted = np.empty((len(checks), len(pairs)), bool)
    for at, each in enumerate(checks):
        if np.shape(mask := each.detect(pairs)) != (len(pairs),):
            raise OkError(f"the check '{each.id}' must return a mask with one entry for each pair")
        accepted[at] = mask
    stride = comparison.misordered.stride
    columns = accepted.argmax(0), pairs.first, pairs.second, pairs.pixel_counts * stride, pairs.errors * stride
    return [
        Finding(checks[check], comparison.frame, (first, second), pairs.pixels_of(pair), pairs.cycle_of(pair), *sizes)
        for pair, (check, first, second, *sizes) in enumerate(np.stack(columns, 1).tolist())
    ]
