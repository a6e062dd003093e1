"""Temporal analysis: plays a scene with the engine's sort interval, and judges each frame against the last."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from okeditor.core.analysis.measuring import could_be_wrong
from okeditor.core.analysis.report import Report, report_on
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.exact import differing
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.wording import share
from okeditor.core.engines.building import FrameSequence
from okeditor.core.errors import SceneError
from okeditor.core.frame.navigation import orbit
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.scene.scene import OkScene
from okeditor.core.traversal.draw_list import DrawList

FRAME_RATE = 60.0
MAX_FRAMES = 36_000
STALE_ORDER = "stale-order"  # The id of the check with which an engine reports an outdated sort.

CameraPath = Callable[[float], View]


@dataclass(frozen=True, eq=False)
class FrameResult:
    """What was found in one frame."""

    index: int
    time: float
    view: View
    kept_order: Array | None  # The sort that the frame used, from which it can be built again.
    wrong_pixels: int
    stale_pixels: int  # The wrong pixels that a fresh sort would have drawn right.
    pop_pixels: int  # The pixels that changed only because the order did since the frame before.
    swaps: list[tuple[str, str]]  # The paths of the pairs that swapped.
    cause: str | None  # The cause and the message of the largest finding.
    message: str
    not_judged: list[str]

    @property
    def pixels(self) -> int:
        return self.view.size[0] * self.view.size[1]


def orbit_path(view: View, seconds: float) -> CameraPath:
    """Returns a camera path that goes once around the view's target."""
    return lambda time: orbit(view, 2 * math.pi * time / seconds, 0)


def frame_count(seconds: float, frame_rate: float) -> int:
    if not (seconds > 0 and frame_rate > 0 and seconds * frame_rate <= MAX_FRAMES):
        raise SceneError(f"seconds and the frame rate must be above 0, and make at most {MAX_FRAMES:,} frames")
    return max(round(seconds * frame_rate), 1)


def played_frames(
    scene: OkScene, path: CameraPath, seconds: float, frame_rate: float = FRAME_RATE, hidden: Array | None = None
) -> Iterator[tuple[float, DrawList]]:
    """Plays the scene from its start, and yields the time and the frame at each tick."""
    frames, count = FrameSequence(), frame_count(seconds, frame_rate)
    view: View | None = None
    scene.reset()
    scene.engine = path(0).engine
    for index in range(count):
        scene.viewer = view.eye if view else None
        scene.advance(1 / frame_rate if index else 0)
        view = path(index / frame_rate)
        queue = scene.with_step_errors(scene.queue(hidden, view.eye))
        yield index / frame_rate, frames.frame(queue, view, scene.sort_interval)


def _row_keys(frame: DrawList) -> Array:
    """Returns a key for each row that stands for it in any frame, where the row numbers may differ.

    It is made of the node, the range and, since a listener may submit a range several times, the occurrence.
    """
    queue = frame.queue
    keys = (queue.node.astype(np.int64) << 20 | queue.range) << 16
    order = np.argsort(keys, kind="stable")
    keys[order] += np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    result: Array = keys
    return result


def _in_order_of(draws: DrawList, earlier: DrawList) -> DrawList:
    """Puts the blended draws that both frames know in the earlier one's order. The others keep their indices."""
    keys, earlier_keys = _row_keys(draws)[draws.rows], _row_keys(earlier)[earlier.sorting.rows]
    if not len(earlier_keys):
        return draws
    blended, by_key = np.flatnonzero(draws.depth_sorted), np.argsort(earlier_keys, kind="stable")
    nearest = by_key[np.searchsorted(earlier_keys, keys[blended], sorter=by_key).clip(max=len(by_key) - 1)]
    found = earlier_keys[nearest] == keys[blended]
    known, earlier_index = blended[found], nearest[found]
    order = np.arange(len(draws))
    order[known] = known[np.lexsort((earlier_index, draws.pass_index[known]))]
    return draws.only(order)


def _swapped(report: Report, other: DrawList) -> Iterator[tuple[str, str]]:
    """Yields the paths of the sort units of each finding whose two draws the other frame has the other way round."""
    index_of_row, sorting = np.zeros(len(other.queue), np.int64), other.sorting
    index_of_row[other.rows] = np.arange(len(other))
    for finding in report.findings:
        if np.subtract(*index_of_row[finding.rows]) > 0:
            first, second = sorted(map(other.queue.paths.of, sorting.node[sorting.unit[finding.rows]].tolist()))
            yield first, second


def _pixels(findings: Sequence[Finding], report: Report) -> int:
    return (
        int(report.wrong.ravel()[np.unique(np.concatenate([each.where for each in findings]))].sum()) if findings else 0
    )


def judge_frame(
    backend: GlBackend,
    index: int,
    time: float,
    draws: DrawList,
    earlier: DrawList | None,
    checkpoint: Checkpoint = never_cancelled,
) -> FrameResult:
    view, kept = draws.view, draws.sorting.kept_order
    if not could_be_wrong(draws, checkpoint):
        return FrameResult(index, time, view, kept, 0, 0, 0, [], None, "", draws.queue.blockers() + draws.blockers)
    report, popped, swaps = report_on(backend, draws, checkpoint), 0, []
    unchanged = draws if earlier is None else _in_order_of(draws, earlier)
    if not np.array_equal(unchanged.rows, draws.rows):
        other = report_on(backend, unchanged, checkpoint)
        popped = int(np.count_nonzero(differing(report.frame, other.frame)))
        swaps = list(dict.fromkeys([*_swapped(other, draws), *_swapped(report, unchanged)])) if popped else []
    stale = _pixels([each for each in report.findings if each.cause == STALE_ORDER], report)
    cause, message = next(((each.cause, each.message) for each in report.findings), (None, ""))
    return FrameResult(
        index, time, view, kept, report.wrong_pixels, stale, popped, swaps, cause, message, report.not_judged
    )


def blockers_in(results: Sequence[FrameResult]) -> list[str]:
    return list(dict.fromkeys(blocker for each in results for blocker in each.not_judged))


def summary(results: Sequence[FrameResult]) -> str:
    if blockers := blockers_in(results):
        return f"Not judged: {in_short(blockers)}"
    wrong, pops = [each for each in results if each.wrong_pixels], sum(each.pop_pixels > 0 for each in results)
    if not wrong:
        return f"No wrong pixels in {counted(len(results), 'frame')}" + (f", {counted(pops, 'pop')}" if pops else "")
    worst, stale = max(wrong, key=lambda each: each.wrong_pixels), sum(each.stale_pixels > 0 for each in results)
    return (
        f"{len(wrong):,} of {counted(len(results), 'frame')} wrong, "
        f"at worst {share(worst.wrong_pixels / worst.pixels)} "
        f"at {worst.time:.2f} s; {stale:,} with a stale order; {counted(pops, 'pop')}"
    )
