"""Everything that is wrong with one view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from okeditor.core.analysis.modes import marked
from okeditor.core.analysis.sweep import Sweep, worst
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice, advise
from okeditor.core.diagnose.blockers import in_short, scene_blockers, view_blockers
from okeditor.core.diagnose.exact import Comparison, compare
from okeditor.core.diagnose.findings import Finding, find
from okeditor.core.diagnose.wording import share
from okeditor.core.frame.engines import ENGINES
from okeditor.core.frame.order import order
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend, projection_of
from okeditor.core.traversal.draw_list import DrawList


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`samples` lists the views of the sweep that chose this one, if there was one, and `scope` says what they cover.

    `not_judged` names what was missing for a verdict. Unless it is empty, a count of 0 does not mean that all is well.
    """

    comparison: Comparison
    findings: list[Finding]
    sampled: bool
    not_judged: list[str]
    samples: Sequence[Sample] = ()
    scope: str = ""

    def __repr__(self) -> str:
        return f"<Report: {self.summary} (engine {self.engine})>"

    @property
    def view(self) -> View:
        return projection_of(self.comparison.draws).view

    @property
    def engine(self) -> str:
        return self.view.engine

    @property
    def where(self) -> str:
        """The view, scene, variant and moment that a sweep found worst."""
        return worst(self.samples).name if self.samples else ""

    def passed(self, max_wrong: float = 0.1) -> bool:
        """Whether it was judged, and at most this percentage of its pixels is wrong."""
        return not self.not_judged and self.comparison.counted_wrong * 100 <= max_wrong * self.wrong.size

    @property
    def frame(self) -> Array:
        return self.comparison.frame

    @property
    def exact(self) -> Array:
        return self.comparison.exact

    @property
    def wrong(self) -> Array:
        return self.comparison.wrong

    @property
    def wrong_pixels(self) -> int:
        return self.comparison.wrong_pixels

    @property
    def wrong_share(self) -> float:
        return self.wrong_pixels / self.wrong.size

    @property
    def summary(self) -> str:
        if self.not_judged:
            return f"Not judged: {in_short(self.not_judged)}"
        if not self.wrong_pixels and not self.comparison.unjudged:
            return "No wrong pixels"
        bound = "At least " if self.comparison.unjudged else ""
        return f"{bound}{share(self.wrong_share)} of pixels wrong: {counted(len(self.findings), 'finding')}"

    def crops(self, finding: Finding) -> tuple[Array, Array, Array]:
        """The frame, the exact frame, and the finding's pixels marked, in a square around them."""
        square = square_around(finding.where, self.wrong.shape)
        return self.frame[square], self.exact[square], marked(self.frame, finding.where)[square]

    @property
    def limits(self) -> list[str]:
        """Where the counts of this view fall short."""
        unjudged = self.comparison.unjudged
        deep = f"{counted(unjudged, 'pixel')} had too many layers to be judged, so the count is a lower bound."
        sampled = "There are so many layers that each finding's pixels are a sample, and its count a lower bound."
        return [deep] * bool(unjudged) + [sampled] * self.sampled

    @property
    def advice(self) -> list[Advice]:
        """Worked out when first read, since it does not depend on the view."""
        return self._advised[0]

    @property
    def notes(self) -> list[str]:
        return self.limits + self._advised[1]

    @cached_property
    def _advised(self) -> tuple[list[Advice], list[str]]:
        return advise(self.comparison.draws.queue.source, self.view.engine)


def report_on(backend: GlBackend, draws: DrawList, checkpoint: Checkpoint = never_cancelled) -> Report:
    comparison = compare(backend, draws, checkpoint)
    findings, sampled = find(comparison, checkpoint)
    blockers = scene_blockers(draws.queue) + view_blockers(comparison)
    return Report(replace(comparison, layers=[]), findings, sampled, blockers)


def report_on_worst(backend: GlBackend, sweep: Sweep) -> Report:
    """For a sweep that has ended."""
    report = report_on(backend, sweep.frame(worst(sweep.samples)))
    blockers = list(dict.fromkeys([*sweep.blockers, *report.not_judged]))
    return replace(report, not_judged=blockers, samples=sweep.samples, scope=sweep.survey.scope)


def under_each_engine(
    backend: GlBackend, draws: DrawList, checkpoint: Checkpoint = never_cancelled
) -> dict[str, Report]:
    view = projection_of(draws).view
    return {name: report_on(backend, order(draws.queue, replace(view, engine=name)), checkpoint) for name in ENGINES}


def square_around(where: Array, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a crop that shows these pixels, given as y * width + x."""
    axes = np.divmod(where, shape[1])
    side = min(max(int(max(map(np.ptp, axes)) * 1.35), 40), *shape)
    # Pixels that lie further apart than the square is wide could leave its middle empty.
    middles = [(at.min() + at.max()) // 2 if np.ptp(at) < side else np.sort(at)[len(at) // 2] for at in axes]
    top, left = (int(np.clip(at - side // 2, 0, size - side)) for at, size in zip(middles, shape, strict=True))
    return slice(top, top + side), slice(left, left + side)
