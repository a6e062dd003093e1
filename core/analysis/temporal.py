"""Faults over time: each frame of a playing scene, drawn with the engine's refresh interval, and judged."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from okeditor.core.analysis.report import Report, report_on
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short, scene_blockers, with_step_errors
from okeditor.core.diagnose.exact import differing
from okeditor.core.diagnose.findings import Cause, Finding
from okeditor.core.diagnose.wording import share
from okeditor.core.errors import SceneError
from okeditor.core.frame.navigation import orbit
from okeditor.core.frame.order import RootSorter
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend, projection_of
from okeditor.core.scene.scene import OkScene
from okeditor.core.traversal.draw_list import DrawList

FRAME_RATE = 60.0
MAX_FRAMES = 36_000

CameraPath = Callable[[float], View]


@dataclass(frozen=True, eq=False)
class FrameResult:
    """One frame. `stale_pixels` would be right after a fresh sort, and `kept` is the sort that it used.

    `pop_pixels` changed only because the order did since the frame before, and `swaps` names the pairs that swapped.
    """

    index: int
    time: float
    view: View
    kept: Array | None
    wrong_pixels: int
    stale_pixels: int
    pop_pixels: int
    swaps: list[tuple[str, str]]
    cause: Cause | None
    message: str
    not_judged: list[str]

    @property
    def pixels(self) -> int:
        return self.view.size[0] * self.view.size[1]


def orbit_path(view: View, seconds: float) -> CameraPath:
    """Once around the view's target."""
    return lambda time: orbit(view, 2 * math.pi * time / seconds, 0)


def frame_count(seconds: float, frame_rate: float) -> int:
    if not (seconds > 0 and frame_rate > 0 and seconds * frame_rate <= MAX_FRAMES):
        raise SceneError(f"seconds and the frame rate must be above 0, and make at most {MAX_FRAMES:,} frames")
    return max(round(seconds * frame_rate), 1)


def shots(
    scene: OkScene, path: CameraPath, seconds: float, frame_rate: float = FRAME_RATE, hidden: Array | None = None
) -> Iterator[tuple[float, DrawList]]:
    """Plays the scene from its start."""
    sorter, count = RootSorter(), frame_count(seconds, frame_rate)
    view: View | None = None
    scene.reset()
    for index in range(count):
        scene.viewer = view.eye if view else None
        scene.advance(1 / frame_rate if index else 0)
        view = path(index / frame_rate)
        queue = with_step_errors(scene, scene.queue(hidden, view.eye))
        yield index / frame_rate, sorter.frame(queue, view, scene.sort_interval)


def _ranges(draws: DrawList, rows: Array) -> Array:
    """Numbers that stand for the same ranges in any frame."""
    keys: Array = draws.queue.node[rows].astype(np.int64) << 24 | draws.queue.range[rows]
    return keys


def _in_order_of(draws: DrawList, earlier: DrawList) -> DrawList:
    """With the blended draws that both frames know in the earlier one's order."""
    blended = np.flatnonzero(draws.render_pass == BLENDED)
    _, own, theirs = np.intersect1d(
        _ranges(draws, draws.rows[blended]), _ranges(earlier, earlier.sorting.rows), return_indices=True
    )
    rows = draws.rows.copy()
    rows[blended[np.sort(own)]] = draws.rows[blended[own[np.argsort(theirs)]]]
    return replace(draws, rows=rows)


def _swapped(report: Report, other: DrawList) -> Iterator[tuple[str, str]]:
    """Of the findings that the other order would not have, the units that the engine sorts."""
    place = np.zeros(len(other.queue), np.int64)
    place[other.rows] = np.arange(len(other))
    for finding in report.findings:
        frame, pair = finding.frame, list(finding.draws)
        if np.subtract(*place[frame.rows[pair]]) > 0:
            first, second = sorted(map(frame.queue.paths.of, frame.sorting.node[frame.unit[pair]].tolist()))
            yield first, second


def _pixels(findings: Sequence[Finding], report: Report) -> int:
    return (
        int(report.wrong.ravel()[np.unique(np.concatenate([each.where for each in findings]))].sum()) if findings else 0
    )


def judge(
    backend: GlBackend,
    index: int,
    time: float,
    draws: DrawList,
    earlier: DrawList | None,
    checkpoint: Checkpoint = never_cancelled,
) -> FrameResult:
    view, kept = projection_of(draws).view, draws.sorting.kept_order
    if not (draws.render_pass == BLENDED).any():
        return FrameResult(index, time, view, kept, 0, 0, 0, [], None, "", scene_blockers(draws.queue))
    report, popped, swaps = report_on(backend, draws, checkpoint), 0, []
    unchanged = draws if earlier is None else _in_order_of(draws, earlier)
    if not np.array_equal(unchanged.rows, draws.rows):
        other = report_on(backend, unchanged, checkpoint)
        popped = int(np.count_nonzero(differing(report.frame, other.frame)))
        swaps = list(dict.fromkeys([*_swapped(other, draws), *_swapped(report, unchanged)])) if popped else []
    stale = _pixels([each for each in report.findings if each.cause == Cause.STALE_ORDER], report)
    cause, message = next(((each.cause, each.message) for each in report.findings), (None, ""))
    return FrameResult(
        index, time, view, kept, report.wrong_pixels, stale, popped, swaps, cause, message, report.not_judged
    )


def blockers_in(moments: Sequence[FrameResult]) -> list[str]:
    return list(dict.fromkeys(blocker for each in moments for blocker in each.not_judged))


def summary(moments: Sequence[FrameResult]) -> str:
    if blockers := blockers_in(moments):
        return f"Not judged: {in_short(blockers)}"
    wrong, pops = [each for each in moments if each.wrong_pixels], sum(each.pop_pixels > 0 for each in moments)
    if not wrong:
        return f"No wrong pixels in {counted(len(moments), 'frame')}" + f", {counted(pops, 'pop')}" * bool(pops)
    worst, stale = max(wrong, key=lambda each: each.wrong_pixels), sum(each.stale_pixels > 0 for each in moments)
    return (
        f"{len(wrong):,} of {counted(len(moments), 'frame')} wrong, "
        f"at worst {share(worst.wrong_pixels / worst.pixels)} "
        f"at {worst.time:.2f} s; {stale:,} with a stale order; {counted(pops, 'pop')}"
    )
