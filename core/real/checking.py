"""Judges a model by what a real web engine draws. The engine's profile only chooses where to look."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from okeditor.core.analysis.report import Report
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.sweep import RANKING_SIDE
from okeditor.core.analysis.viewpoints import Sample, scaled_down
from okeditor.core.analysis.worst_view import is_over, largest_shares, recount, worst
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.diagnose.wording import share
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.document.document import Document
from okeditor.core.engines.building import build_frame
from okeditor.core.errors import NotJudged, SceneError
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.view import View
from okeditor.core.real.packages import web_engine
from okeditor.core.real.report import RealReport
from okeditor.core.real.served_model import ServedModel, refuse_hooks
from okeditor.core.real.stage import Stage, in_load_order, open_stage
from okeditor.core.renderer import Renderer
from okeditor.core.scene.scene import OkScene
from okeditor.core.web.browser import Browser, on_own_thread
from okeditor.core.web.viewer import TIMEOUT

# A long sweep is cut to this many views: those that the profile finds worst, and an even spread of the others.
MAX_VIEWS, WORST_VIEWS = 24, 8

Progress = Callable[[int, int], None]


class _Judged(NamedTuple):
    capture: Capture
    report: CaptureReport


class RealChecker:
    """Engines are looked for above `project`, or without that above the model and then above the working folder."""

    def __init__(self, renderer: Renderer, engine: str, project: Path | None = None, timeout: float = TIMEOUT) -> None:
        self._renderer, self._engine, self._project, self._timeout = renderer, web_engine(engine), project, timeout

    def check(
        self,
        scene: OkScene | Document,
        view: View | None = None,
        progress: Progress | None = None,
        every_moment: bool = False,
        max_wrong: float = MAX_WRONG,
    ) -> RealReport:
        """Takes what `Renderer.check` takes. The view, or else the renderer's framing, must have this engine."""
        document: Document | None = scene.store.document
        if document is None:
            raise SceneError("a real engine needs a whole document: make one with Document(scene)")
        refuse_hooks(document)
        model, own = ServedModel(document, self._engine), document.scene if isinstance(scene, Document) else scene
        installation = model.installation(self._project)

        # This comes first, since a sweep takes the scene back to its start.
        now = SceneState(own.key, document.variant, *((own.playing, own.time) if own.store.playback.pose else ()))
        predicted = self._renderer.check(scene, view, progress, every_moment, max_wrong)
        samples = _chosen(predicted.samples, max_wrong) or [Sample("", predicted.view, now)]
        states = survey(document.scenes) if predicted.samples else None

        def frame_of(sample: Sample, side: float = float("inf")) -> Frame:
            if states is None:
                return predicted.draws
            return build_frame(states.queue(sample.state), scaled_down(sample.view, side))

        def look() -> tuple[_Views, list[str]]:
            with Browser() as browser, open_stage(browser, installation, model, self._timeout) as stage:
                views = _Views(stage, samples, frame_of, max_wrong)
                views.run(progress)
                return views, stage.blockers

        views, blockers = on_own_thread(look)
        chosen = worst(views.samples, max_wrong)
        if not (judged := views.in_full.get((chosen.view, chosen.state))):
            raise NotJudged(f"not judged: {(blockers or [f'{installation.title} drew nothing'])[0]}")
        profile = self._renderer.check(frame_of(chosen)) if states else predicted
        report = judged.report
        blockers += [*report.not_judged, *predicted.not_judged]
        fails = any(is_over(each.share, max_wrong) for each in views.samples)
        doubts = [*views.blockers, *_unseen_faults(predicted, judged.capture, max_wrong)]
        blockers += [] if fails else doubts
        notes = [*report.capture_notes, *model.notes, *_disagreement(predicted, profile, fails, max_wrong)]
        notes += [f"More may be wrong: {each}." for each in doubts[:1] if fails]
        if len(samples) < len(predicted.samples):
            notes.append(f"The real engine drew {len(samples)} of the sweep's {len(predicted.samples)} views.")
        values = {each.name: getattr(report, each.name) for each in fields(report)}
        values.update(not_judged=list(dict.fromkeys(blockers)), capture_notes=notes)
        values.update(samples=views.samples if states else (), scope=predicted.scope, where=chosen.name * bool(states))
        values.update(assumed_settings=predicted.assumed_settings, is_lower_bound=bool(doubts))
        return RealReport(**values, installation=installation, capture=judged.capture, profile=profile)


class _Views:
    """Ranks views at a small size, and counts the worst at full size, as a sweep does.

    `in_full` has the frames of those. `blockers` say which views could not be judged.
    """

    def __init__(
        self, stage: Stage, samples: list[Sample], frame_of: Callable[[Sample, float], Frame], max_wrong: float
    ) -> None:
        self._stage, self.samples, self._frame_of, self._max_wrong = stage, list(samples), frame_of, max_wrong
        self.in_full: dict[tuple[View, SceneState], _Judged] = {}
        self.blockers: list[str] = []

    def run(self, progress: Progress | None) -> None:
        samples, limit = self.samples, self._max_wrong
        for at, sample in enumerate(samples):
            samples[at] = self._measured(sample, RANKING_SIDE if len(samples) > 1 else float("inf"))
            if progress:
                progress(at + 1, len(samples))
        for _ in recount(samples, limit, lambda due: replace(self._measured(due, float("inf")), seen=due.seen)):
            pass

    def _measured(self, sample: Sample, side: float) -> Sample:
        expected = self._frame_of(sample, side)
        in_full = expected.view.size == sample.view.size
        if (capture := self._stage.capture(sample.state, expected)) is None:
            return replace(sample, share=0.0, error=-1.0, in_full=False, seen={})
        report = capture.check(self._max_wrong)
        self.blockers += [f"{each} ({sample.name})" if sample.name else each for each in report.not_judged]
        size = report.wrong.size
        measured = replace(
            sample,
            share=report.comparison.counted_wrong / size,
            error=report.comparison.counted_error / size * sample.weight,
            in_full=in_full,
            seen=largest_shares(report.draws, report.findings, ()),
        )
        # Only the frame that may be reported on is kept, since each holds all its fragments.
        counted = [measured if each is sample else each for each in self.samples if each is sample or each.in_full]
        if in_full and worst(counted, self._max_wrong) is measured:
            self.in_full = {(sample.view, sample.state): _Judged(capture, report)}
        return measured


def _chosen(samples: Sequence[Sample], max_wrong: float) -> list[Sample]:
    """Returns the views to capture, with those together that one load of the model serves."""
    samples = list({(each.view, each.state): each for each in samples}.values())
    if len(samples) > MAX_VIEWS:
        ranked = sorted(samples, key=lambda each: (not is_over(each.share, max_wrong), -each.error))
        first = [each for each in ranked[:WORST_VIEWS] if each.share]
        rest, count = [each for each in samples if each not in first], MAX_VIEWS - len(first)
        samples = first + [rest[at * len(rest) // count] for at in range(count)]
    samples = [samples[at] for at in in_load_order([each.state for each in samples])]
    return [replace(each, share=0.0, error=0.0, in_full=False, seen={}) for each in samples]


def _unseen_faults(predicted: Report, capture: Capture, max_wrong: float) -> list[str]:
    """Returns a blocker if the profile fails the model for a cause that this capture could not have shown.

    A capture has only the depths that the engine wrote, so it cannot tell when those have lost their precision.
    """
    sees_glass = any(each.is_glass for each in capture.record.draws)
    causes = ("depth-precision",) if sees_glass else ("depth-precision", "transmission-hides")
    unseen = [each for each in predicted.findings if each.cause in causes]
    if not is_over(sum(each.pixels for each in unseen) / predicted.wrong.size, max_wrong):
        return []
    where = " and ".join(dict.fromkeys(unseen[0].paths))
    return [f"the engine's profile finds {unseen[0].cause} in {where}, which only a check without --real can measure"]


def _disagreement(predicted: Report, profile: Report, fails: bool, max_wrong: float) -> list[str]:
    """`predicted` is the profile's own verdict, and `profile` its report on the view that the real one is about."""
    other = profile if fails else predicted
    if is_over(other.wrong_share, max_wrong) == fails:
        return []
    where = f"from {other.where}" if other.where else "in this view"
    return [f"The engine's profile disagrees: it finds {share(other.wrong_share)} of the pixels wrong {where}."]


def check_real(
    scene: OkScene | Document,
    engine: str,
    view: View | None = None,
    *,
    size: tuple[int, int] | None = None,
    max_wrong: float = MAX_WRONG,
    project: str | os.PathLike[str] | None = None,
    timeout: float = TIMEOUT,
) -> RealReport:
    """Loads a model in a real web engine, and judges what that draws. Without a view, it takes a sweep's worst.

    The engine is taken from the node_modules above `project`, or else from the cache that `install_engine` fills.
    """
    framing = replace(view or View(), engine=web_engine(engine).name, size=size or (view or View()).size)
    with Renderer(*framing.size, framing=framing) as renderer:
        checker = RealChecker(renderer, engine, None if project is None else Path(project), timeout)
        return checker.check(scene, view and framing, max_wrong=max_wrong)
