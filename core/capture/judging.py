"""Judges one target of a captured frame, with the diagnosis that files get."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from okeditor.core.analysis.report import Report
from okeditor.core.analysis.worst_view import is_over
from okeditor.core.cancellation import Checkpoint
from okeditor.core.capture.causes import capture_checks, remedies_for
from okeditor.core.capture.fragment_lists import ReplayedTarget
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.remedies import Remedies, Remedy
from okeditor.core.capture.replay import over_white, picture_of
from okeditor.core.capture.self_check import SelfCheck, self_check
from okeditor.core.capture.tearing import with_tears
from okeditor.core.capture.timeline import Target, Timeline, channels
from okeditor.core.checks.z_fighting import depth_finding
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.exact import Comparison, compare_with_exact
from okeditor.core.diagnose.findings import Finding, findings_of
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.root_causes import RootCause, root_causes
from okeditor.core.diagnose.wording import share
from okeditor.core.frame.fragments import Fragments, Rect
from okeditor.core.frame.frame import Frame

NAMED_DRAWS = 5
# A clear canvas is reported over white only if that has this many times the wrong pixels that black has.
MORE_ON_WHITE = 1.1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CaptureReport(Report):
    """The report on one target of a captured frame. A capture has no geometry or textures, and so gets no advice."""

    target: str
    self_check: SelfCheck
    app_engine: str
    capture_notes: list[str] = field(default_factory=list)
    _remedies: Remedies

    @property
    def engine(self) -> str:
        """The app's engine if the probe knows it, and otherwise "webgl" or "opengl"."""
        return self.app_engine

    @cached_property
    def quick_caveats(self) -> list[str]:
        unjudged = self.self_check.unjudged_pixels
        return [f"{counted(unjudged, 'pixel')} could not be judged"] if unjudged else []

    @cached_property
    def _advised(self) -> tuple[list[Advice], list[str]]:
        return [], []

    @property
    def limits(self) -> list[str]:
        return [*super().limits, *self.not_understood, *self.capture_notes]

    @property
    def not_understood(self) -> list[str]:
        """A sentence for each draw that has kept pixels from being judged."""
        listed = self.self_check.not_understood
        lines = [
            f"Draw {draw}, {self._label(draw)}, is not understood in {counted(pixels, 'pixel')}: {reason}."
            if draw >= 0
            else f"No captured draw explains {counted(pixels, 'pixel')}."
            for draw, reason, pixels in listed[:NAMED_DRAWS]
        ]
        more = len(listed) - NAMED_DRAWS
        return [*lines, f"The same holds for {counted(more, 'other draw')}."] if more > 0 else lines

    def _label(self, draw: int) -> str:
        return f"'{self.draws.queue.paths.label(int(self.draws.node[draw]))}'"

    def remedies(self, entry: RootCause | Finding) -> list[Remedy]:
        """Returns settings of the app's engine to try, the best first. Only a new capture shows what they gain."""
        return self._remedies.of(entry.findings if isinstance(entry, RootCause) else [entry])

    def under_limit(self, max_wrong: float) -> "CaptureReport":
        """Withholds the verdict if the pixels that could not be judged are enough to turn it."""
        wrong, unjudged = self.wrong_share, self.self_check.unjudged_pixels / self.wrong.size
        if is_over(wrong, max_wrong) or not is_over(wrong + unjudged, max_wrong):
            return self
        first = self.not_understood[0].removesuffix(".")
        blocker = f"{share(unjudged)} of the pixels of the target '{self.target}' could not be judged. {first}"
        return replace(self, not_judged=[*self.not_judged, blocker])


def judge(
    timeline: Timeline, target: Target, frame: Frame, hierarchy: Hierarchy, checkpoint: Checkpoint
) -> CaptureReport:
    assert target.real is not None
    replayed, real = ReplayedTarget(timeline, target, checkpoint), picture_of(target.real, target)
    checked = self_check(timeline, target, replayed, real)
    comparison, notes = _compared(frame, target, replayed, real, checked, checkpoint), []
    if shows_the_page(timeline, target):
        # Dark layers that go wrong change nothing over black, and the page behind the canvas is not known.
        lit = ReplayedTarget(timeline, target, checkpoint, on_white=True)
        other = _compared(frame, target, lit, picture_of(over_white(target.real), target), checked, checkpoint)
        if other.wrong_pixels > comparison.wrong_pixels * MORE_ON_WHITE:
            comparison, notes = other, ["The canvas lets the page show through, and was judged over white."]
    findings, pairs = list[Finding](), InvertedPairs(comparison, checkpoint) if comparison.wrong_pixels else None
    remedies = remedies_for(timeline.record, hierarchy, frame, pairs, replayed.judged_outcomes if pairs else [])
    if pairs:
        found = findings_of(pairs, capture_checks(timeline.record, hierarchy, remedies))
        # A draw without a depth test lies on what came before it, and so seems to share in any fault of those.
        findings = [each for each in found if all(timeline.state_of(draw).tests_depth for draw in each.draws)]
    comparison = with_tears(comparison, timeline, target, replayed.ties, replayed.rebuilt, ~checked.unjudged)
    findings += [depth_finding(comparison, each) for each in comparison.depth_faults]
    findings.sort(key=lambda each: -each.visible_error)
    lost = [draw for draw in timeline.draws_of(target).tolist() if timeline.record.draws[draw].problem]
    return CaptureReport(
        comparison.without_fragments(),
        findings,
        root_causes(comparison, findings, (), checkpoint),
        comparison.misordered.stride > 1,
        [
            f"draw {draw}, {frame[draw].path}, is not understood: {timeline.record.draws[draw].problem}"
            for draw in np.array(lost, int)[timeline.is_judged[lost]].tolist()
        ],
        target=target.name,
        self_check=checked,
        app_engine=hierarchy.engine.name if hierarchy.engine else "webgl" if timeline.record.is_of_page else "opengl",
        capture_notes=notes,
        _remedies=remedies,
    )


def shows_the_page(timeline: Timeline, target: Target) -> bool:
    own = target.framebuffer
    if (own.color, own.format, own.has_alpha) != ("canvas", "unorm", True) or target.real is None:
        return False
    if not timeline.record.is_of_page:  # A desktop ignores the alpha of a window.
        return False
    return bool(timeline.is_judged[timeline.draws_of(target)].any() and channels(target.real)[:, 3].min() < 255)


def _compared(
    frame: Frame, target: Target, replayed: ReplayedTarget, real: Array, checked: SelfCheck, checkpoint: Checkpoint
) -> Comparison:
    sorted_pass = replace(next(each for each in frame.passes if each.target == target.name), depth_sorted=True)
    fragments = Fragments(Rect(0, 0, *target.size), replayed.passes(sorted_pass, real, ~checked.unjudged.ravel()))
    return compare_with_exact(frame, fragments, checkpoint)
