"""The history of one pixel of a captured target. Its depths are those of the depth buffer, from 0 to 1."""

from dataclasses import replace

import numpy as np

from okeditor.core.capture.depths import closeness_of
from okeditor.core.capture.replay import Outcome, Replay, area_of, as_bytes
from okeditor.core.capture.timeline import SortingBegins, Target, Timeline, is_barrier
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.pixel_history import Fragment, PixelHistory, Result
from okeditor.core.errors import SceneError
from okeditor.core.frame.pipeline_state import NO_BLEND


def captured_history(timeline: Timeline, target: Target, comparison: Comparison, x: int, y: int) -> PixelHistory:
    (width, height), frame = target.size, comparison.frame
    if not (0 <= x < width and 0 <= y < height):
        raise SceneError(f"the pixel {x}, {y} is outside the picture, which is {width}x{height}")
    pixel = y * width + x
    replay, fragments = Replay(timeline, target, pixel=pixel), list[Fragment]()
    # The fragments of the exact frame, each as its stretch, its closeness and its place in `fragments`.
    exact = list[tuple[int, float, int]]()
    stretch, is_sorted, nearest = 0, False, 0.0
    writer, drawn = "an earlier depth", 0
    writing_draw: int | None = None
    for step in replay:
        if not isinstance(step, Outcome):
            is_parted = (
                is_barrier(step) and x in range(width)[area_of(step)[1]] and y in range(height)[area_of(step)[0]]
            )
            if is_parted or (isinstance(step, SortingBegins) and not is_sorted):
                stretch, is_sorted, nearest = stretch + 1, isinstance(step, SortingBegins), 0.0
            continue
        index, result, state = int(step.fragments.draw[0]), _result(step), step.state
        draw, color = frame[index], as_bytes(step.fragments.color)[0]
        reached = result in (Result.WRITTEN, Result.BLENDED)
        if reached or (is_sorted and step.due[0] and any(state.pipeline.color_mask)):
            closeness = float(closeness_of(step.fragments.depth, target)[0]) if state.tests_depth else nearest
            nearest = max(nearest, closeness)
            exact.append((stretch, closeness if is_sorted else 0, len(fragments)))
        drawn += reached
        fragments.append(
            Fragment(
                draw=index,
                node=int(frame.node[index]),
                path=draw.path,
                range=draw.range,
                render_pass=draw.render_pass,
                depth=float(step.fragments.depth[0]),
                color=tuple(color[:3].tolist()),
                alpha=color[3] / 255 if state.pipeline.blend != NO_BLEND else 1.0,
                result=result,
                against=writer if result == Result.FAILED_DEPTH else None,
                against_draw=writing_draw if result == Result.FAILED_DEPTH else None,
                after=tuple(as_bytes(replay.color[pixel : pixel + 1])[0, :3].tolist()),
                drawn=drawn if reached else None,
            )
        )
        if state.pipeline.depth_write and step.passed[0]:
            writer, writing_draw = draw.path, index
    for place, (_, _, at) in enumerate(sorted(exact), 1):
        fragments[at] = replace(fragments[at], exact=place)
    real, wanted = (tuple(image[y, x, :3].tolist()) for image in (comparison.drawn, comparison.exact))
    return PixelHistory(x, y, real, wanted, fragments, not any(np.isin(pixel, each) for each in target.too_deep))


def _result(outcome: Outcome) -> Result:
    pipeline = outcome.state.pipeline
    if not outcome.passed_stencil[0]:
        return Result.FAILED_STENCIL if outcome.state.stencil else Result.CUT_OUT
    if not outcome.passed[0]:
        return Result.FAILED_DEPTH
    if not any(pipeline.color_mask):
        return Result.DEPTH_ONLY
    return Result.WRITTEN if pipeline.blend == NO_BLEND else Result.BLENDED
