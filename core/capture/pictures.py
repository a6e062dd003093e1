"""Pictures of a captured target, made from its fragments: the view modes, the scrubber's steps and thumbnails."""

import numpy as np

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import (
    NOTHING,
    Legend,
    depth_picture,
    order_colors,
    overdraw_picture,
    pass_colors,
    pass_entries,
)
from okeditor.core.cancellation import Checkpoint
from okeditor.core.capture.replay import Outcome, Replay, as_bytes
from okeditor.core.capture.timeline import LayerArrays, Target, Timeline, channels
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import decoded
from okeditor.core.errors import SceneError
from okeditor.core.frame.frame import Frame

NO_GEOMETRY = "A capture has fragments, and no geometry."
TINT_ALPHA = 0.65
MARGIN = 0.06


def mode_picture(
    timeline: Timeline, target: Target, frame: Frame, mode: Mode, shown: Array | None
) -> tuple[Array, Legend]:
    """Makes any mode but those that need the exact frame. `shown` is a mask of the draws."""
    replay, (width, height) = Replay(timeline, target, shown), target.size
    if mode == Mode.SHADED:
        return replay.finish().picture(), Legend("Shaded")
    if mode == Mode.DEPTH:
        depth = replay.finish().depth.reshape(height, width)
        is_written = depth != (0 if target.is_reversed else 1)
        return depth_picture(is_written, depth[is_written], "As the buffer has it, from 0 to 1.", target.is_reversed)
    outcomes = (each for each in replay if isinstance(each, Outcome) and any(each.state.pipeline.color_mask))
    if mode == Mode.OVERDRAW:
        counts = np.zeros(width * height, np.int64)
        for each in outcomes:
            counts[each.fragments.pixel[each.passed]] += 1
        return overdraw_picture(counts.reshape(height, width))
    if mode not in (Mode.PASSES, Mode.ORDER):
        raise SceneError(f"a capture cannot be shown in the {mode} mode. {NO_GEOMETRY}")
    own = timeline.draws_of(target)
    colors = np.zeros((len(frame), 4), np.uint8)
    colors[own], legend = order_colors(own) if mode == Mode.ORDER else (pass_colors(frame)[own], _passes(frame, own))
    image = np.full((width * height, 4), (*NOTHING, 255), np.uint8)
    for each in outcomes:
        pixel, tint = each.fragments.pixel[each.passed], colors[each.fragments.draw[each.passed]]
        image[pixel] = tint * TINT_ALPHA + image[pixel] * (1 - TINT_ALPHA) + 0.5 if each.state.is_seen_through else tint
    return image.reshape(height, width, 4), legend


def _passes(frame: Frame, draws: Array) -> Legend:
    return Legend("Passes", pass_entries(frame.only(draws)))


def alone(timeline: Timeline, target: Target, shown: Array, background: tuple[int, int, int]) -> tuple[Array, Array]:
    """Replays some draws on a plain background. Returns the picture, and a mask of the pixels that they reach."""
    replay, covered = Replay(timeline, target, shown, alone=True), np.zeros(target.size[0] * target.size[1], bool)
    color = np.array([*background, 255], np.uint8)
    channels(replay.color)[:] = decoded(color, "hdr") / 255 if target.blend_space == "hdr" else color
    for each in replay:
        if isinstance(each, Outcome):
            covered[each.fragments.pixel] = True
    return replay.picture(), covered.reshape(target.size[::-1])


def coverage(timeline: Timeline, target: Target, shown: Array) -> Array:
    """Returns a mask of the pixels where some draws have a fragment, hidden or not: height x width."""
    covered = np.zeros(target.size[0] * target.size[1], bool)
    for own, step in timeline.steps:
        if own is target and isinstance(step, LayerArrays):
            covered[step.pixel[shown.take(step.draw)]] = True
    return covered.reshape(target.size[::-1])


def draws_at(timeline: Timeline, target: Target, x: int, y: int, shown: Array | None) -> list[int]:
    """Returns the draws that show at a pixel, the last first, and then those that are rejected or clear there."""
    seen, unseen = list[int](), list[int]()
    for each in Replay(timeline, target, shown, pixel=y * target.size[0] + x):
        if isinstance(each, Outcome) and any(each.state.pipeline.color_mask):
            is_clear = each.state.is_seen_through and not as_bytes(each.fragments.color)[0, 3]
            (seen if each.passed[0] and not is_clear else unseen).append(int(each.fragments.draw[0]))
    return [*reversed(seen), *unseen]


def fragments_written(timeline: Timeline, targets: list[Target], checkpoint: Checkpoint) -> Array:
    """Returns, for each draw, how many of its fragments passed the tests. A draw to any other target has -1."""
    counts = np.full(len(timeline.state_index), -1, np.int64)
    for target in targets:
        counts[timeline.draws_of(target)] = 0
        for each in Replay(timeline, target):
            checkpoint()
            if isinstance(each, Outcome):
                counts += np.bincount(each.fragments.draw[each.passed], minlength=len(counts))
    return counts


def cropped(image: Array, covered: Array) -> Array:
    """Cuts a picture down to the pixels of a mask that is not empty, with a small margin."""
    rows, columns = np.flatnonzero(covered.any(1)), np.flatnonzero(covered.any(0))
    margin = int(max(np.ptp(rows), np.ptp(columns)) * MARGIN) + 2
    return image[
        max(rows[0] - margin, 0) : rows[-1] + margin + 1, max(columns[0] - margin, 0) : columns[-1] + margin + 1
    ]
