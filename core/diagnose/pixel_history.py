"""Pixel history: every fragment at one pixel, rejected ones too."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY, PASSES, RenderPass
from okeditor.core.diagnose.exact import TOLERANCE, compare
from okeditor.core.diagnose.layers import Layers
from okeditor.core.errors import SceneError
from okeditor.core.frame.frustum import near_pixel
from okeditor.core.frame.state import Blend, Cull
from okeditor.core.render.backend import POINT_SIZE, DrawOverrides, GlBackend, projection_of
from okeditor.core.render.capture import capture
from okeditor.core.render.target import DEPTH_STEPS, Rect
from okeditor.core.traversal.draw_list import DrawList

Rgb = tuple[int, ...]


class Result(StrEnum):
    WRITTEN = "written"
    BLENDED = "blended"
    FAILED_DEPTH = "failed-depth"
    CUT_OUT = "cut-out"
    BACK_FACE = "back-face"


@dataclass(frozen=True)
class Fragment:
    """`drawn` and `exact` count from 1 the fragments that reach the pixel, in the frame and in the exact frame."""

    draw: int
    node: int
    path: str
    range: int
    render_pass: RenderPass
    depth: float
    color: Rgb
    alpha: float
    result: Result
    against: str | None
    after: Rgb
    drawn: int | None
    exact: int | None = None

    @property
    def outcome(self) -> str:
        return self.result.replace("-", " ") + (f" against {self.against}" if self.against else "")


@dataclass(frozen=True)
class PixelHistory:
    """`complete` is False if the pixel has more fragments than can be listed."""

    x: int
    y: int
    color: Rgb
    exact: Rgb
    fragments: list[Fragment]
    complete: bool

    @property
    def wrong(self) -> bool:
        return max(abs(a - b) for a, b in zip(self.color, self.exact, strict=True)) > TOLERANCE


def pixel_history(
    backend: GlBackend, draws: DrawList, x: int, y: int, checkpoint: Checkpoint = never_cancelled
) -> PixelHistory:
    view, rect = projection_of(draws).view, Rect(x, y, 1, 1)
    if not (0 <= x < view.size[0] and 0 <= y < view.size[1]):
        raise SceneError(f"the pixel {x}, {y} is outside the picture, which is {view.size[0]}x{view.size[1]}")
    close = near_pixel(draws.queue, draws.rows, view, x, y, POINT_SIZE)
    comparison = compare(backend, draws.only(close), checkpoint, rect)
    replay, complete = _Replay(draws, np.array(view.background)), True
    target = backend.targets.get("compare", view.size)
    everything = DrawOverrides(depth_test=False, back_faces=True, cut_outs=True)
    try:
        target.scissor(rect)
        for render_pass in (OPAQUE, BLENDED, OVERLAY):
            indices = close[draws.render_pass[close] == render_pass]
            stacks, _, too_deep = capture(backend, draws.only(indices), target, everything, rect, 1, checkpoint)
            complete &= not too_deep
            for stack in stacks:
                replay.add(Layers(stack, draws.only(indices)), indices, render_pass)
    finally:
        target.scissor(None)
    color, exact = (tuple(image[0, 0, :3].tolist()) for image in (comparison.frame, comparison.exact))
    return PixelHistory(x, y, color, exact, replay.fragments, complete)


class _Replay:
    """The tests and the blend, done again on captured fragments."""

    def __init__(self, draws: DrawList, background: Array) -> None:
        self.fragments: list[Fragment] = []
        self._draws, self._color = draws, background
        self._depth, self._holder = DEPTH_STEPS, "the far plane"
        self._drawn = self._exact = 0

    def add(self, layers: Layers, indices: Array, render_pass: int) -> None:
        stack, queue, start = layers.stack, self._draws.queue, len(self.fragments)
        opaque_depth, belongs = self._depth, []
        for at, index in enumerate(indices[stack.draw[0]].tolist()):
            draw, state = self._draws[index], queue.states[int(self._draws.rows[index])]
            depth = int(stack.buffer_depth[0, at])
            if state.cull != Cull.NONE and stack.back_face[0, at]:
                result = Result.BACK_FACE
            elif stack.cut_out[0, at]:
                result = Result.CUT_OUT
            elif state.depth_test and depth >= self._depth:
                result = Result.FAILED_DEPTH
            else:
                result = Result.WRITTEN if state.blend == Blend.OFF else Result.BLENDED
            reached = result in (Result.WRITTEN, Result.BLENDED)
            against = self._holder if result == Result.FAILED_DEPTH else None
            belongs.append(reached or (against is not None and render_pass == BLENDED and depth < opaque_depth))
            if reached:
                self._drawn += 1
                self._color = np.minimum(self._color * layers.keeps[0, at] + layers.adds[0, at], 255).round()
                if state.depth_write:
                    self._depth, self._holder = depth, draw.path
            self.fragments.append(
                Fragment(
                    index, int(self._draws.node[index]), draw.path, draw.range, PASSES[render_pass],
                    float(stack.depth[0, at]), tuple(stack.color[0, at, :3].tolist()), float(layers.alpha[0, at]),
                    result, against, tuple(self._color.astype(int).tolist()), self._drawn if reached else None,
                )
            )  # fmt: skip
        for at in layers.exact_order[0].tolist() if render_pass == BLENDED else range(len(belongs)):
            if belongs[at]:
                self._exact += 1
                self.fragments[start + at] = replace(self.fragments[start + at], exact=self._exact)
