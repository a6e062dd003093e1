"""Joins the renderer to the diagnosis: captures the fragments of a frame, and hands them over to be judged."""

from dataclasses import replace

import numpy as np

from okeditor.core.analysis.depth_faults import steady_frame, with_depth_faults
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.checks.z_fighting import depth_finding
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.exact import EXPLAINED, Comparison, compare_with_exact
from okeditor.core.diagnose.findings import Finding, PairCheck, find
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.pixel_history import PixelHistory, PixelReplay
from okeditor.core.engines.registry import checks_for
from okeditor.core.errors import SceneError
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frame import BACKDROP, Frame
from okeditor.core.frame.frustum import near_pixel
from okeditor.core.frame.pipeline_state import LARGEST_POINT, DepthTest
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.capture import alike_in_capture, capture, capture_frame
from okeditor.core.render.overrides import DrawOverrides

_EVERY_FRAGMENT = DrawOverrides(depth_test=DepthTest.ALWAYS, back_faces=True, alpha_test=False)


def compare(
    backend: GlBackend,
    frame: Frame,
    checkpoint: Checkpoint = never_cancelled,
    rect: Rect | None = None,
    explained: int = EXPLAINED,
    with_depth: bool = True,
) -> Comparison:
    """Compares a frame with its exact frame. With `rect`, both images are only that part.

    `explained` says how many fragments to keep for finding causes. `with_depth` also judges the depth test.
    """
    fragments = capture_frame(backend, frame, checkpoint, rect)
    comparison = compare_with_exact(frame, fragments, checkpoint, explained)
    return with_depth_faults(backend, comparison, fragments.rect, checkpoint) if with_depth else comparison


def could_be_wrong(frame: Frame, checkpoint: Checkpoint = never_cancelled) -> bool:
    """Whether a frame has to be drawn to be judged."""
    return bool(frame.depth_sorted.any()) or steady_frame(frame, checkpoint) is not None


def findings_in(comparison: Comparison, checkpoint: Checkpoint = never_cancelled) -> list[Finding]:
    """Returns the findings under all the checks that apply, with the largest visible error first."""
    checks = [each for each in checks_for(comparison.frame) if isinstance(each, PairCheck)]
    findings = [
        *find(comparison, checks, checkpoint),
        *(depth_finding(comparison, each) for each in comparison.depth_faults),
    ]
    return sorted(findings, key=lambda each: -each.visible_error)


def blamed_pairs(comparison: Comparison, checkpoint: Checkpoint) -> tuple[Array, Array, Array]:
    """Returns the findings as arrays, without their causes: their two draws, their pixels and their visible error."""
    error = comparison.error.ravel()
    listed = [(*each.draws, len(each.where), error[each.where].sum()) for each in comparison.depth_faults]
    table = np.array(listed, np.int64).reshape(-1, 4)
    if comparison.wrong_pixels:
        pairs, stride = InvertedPairs(comparison, checkpoint), comparison.misordered.stride
        table = np.vstack(
            [table, np.column_stack([pairs.first, pairs.second, pairs.pixel_counts * stride, pairs.errors * stride])]
        )
    return table[:, :2], table[:, 2], table[:, 3]


def pixel_history(
    backend: GlBackend, frame: Frame, x: int, y: int, checkpoint: Checkpoint = never_cancelled
) -> PixelHistory:
    view, rect = frame.view, Rect(x, y, 1, 1)
    if not (0 <= x < view.size[0] and 0 <= y < view.size[1]):
        raise SceneError(f"the pixel {x}, {y} is outside the picture, which is {view.size[0]}x{view.size[1]}")
    # Each pass with the indices of its draws that may cover the pixel.
    passes, groups = [], [*frame.pass_groups(alike_in_capture), *replace(frame, target=BACKDROP).pass_groups(id)]
    for render_pass, group in sorted(groups, key=lambda each: int(each[1][0])):
        close = near_pixel(
            frame.queue, frame.rows[group], (render_pass.camera or frame.camera).view, x, y, LARGEST_POINT
        )
        passes.append((render_pass, group[close]))
    nearby = np.concatenate([np.empty(0, np.int64), *(indices for _, indices in passes)])
    comparison = compare(backend, frame.only(nearby), checkpoint, rect, explained=0)
    replay, target, complete = PixelReplay(frame), backend.targets.get("compare", view.size), True
    for render_pass, indices in passes:
        own = replace(frame, target=render_pass.target)
        captured = capture(backend, own, indices, target, _EVERY_FRAGMENT, rect, 1, checkpoint)
        complete &= not captured.too_deep
        for lists in captured.lists:
            (replay.add_backdrop if render_pass.target == BACKDROP else replay.add_pass)(lists, render_pass)
    color, exact = (tuple(image[0, 0, :3].tolist()) for image in (comparison.drawn, comparison.exact))
    return PixelHistory(x, y, color, exact, replay.fragments, complete)
