"""Pixel history: every fragment at one pixel, rejected ones too."""

from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import blend_layer, decoded, encoded
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.diagnose.exact import TOLERANCE
from okeditor.core.diagnose.glass import with_backdrop
from okeditor.core.frame.fragments import FAR_DEPTH, FragmentLists
from okeditor.core.frame.frame import Frame, Pass
from okeditor.core.frame.pipeline_state import NO_BLEND, Cull, Glass, PipelineState

Rgb = tuple[int, ...]


class Result(StrEnum):
    WRITTEN = "written"
    BLENDED = "blended"
    DEPTH_ONLY = "depth-only"
    FAILED_DEPTH = "failed-depth"
    FAILED_STENCIL = "failed-stencil"
    CUT_OUT = "cut-out"
    BACK_FACE = "back-face"
    FRONT_FACE = "front-face"


@dataclass(frozen=True)
class Fragment:
    """`drawn` and `exact` number the fragments that reach the pixel from 1, in the frame and in the exact frame.

    `against` is the path of the object whose depth rejected it, and `against_draw` that draw's index, if a draw wrote
    that depth. `after` is the pixel's colour after it.
    """

    draw: int
    node: int
    path: str
    range: int
    render_pass: str
    depth: float
    color: Rgb
    alpha: float
    result: Result
    against: str | None
    after: Rgb
    drawn: int | None
    exact: int | None = None
    against_draw: int | None = None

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

    @property
    def culprit(self) -> tuple[Fragment, Fragment] | None:
        """For a wrong pixel, the frontmost fragment that was drawn too early, and a later one that lies behind it."""
        found, rearmost = None, None
        for each in reversed([each for each in self.fragments if each.exact]):
            if rearmost is None or _place(each) < _place(rearmost):
                rearmost = each
            elif each.drawn and (found is None or _place(each) > _place(found[0])):
                found = each, rearmost
        return found if self.wrong else None


def _place(fragment: Fragment) -> int:
    return fragment.exact or 0


class PixelReplay:
    """Runs culling, the alpha test, the depth test and blending again on one pixel, to say what each fragment did."""

    def __init__(self, frame: Frame) -> None:
        self.fragments: list[Fragment] = []
        self._frame, self._color = frame, np.array([frame.view.background], np.float64)
        self._depth, self._depth_writer = FAR_DEPTH, "the far plane"
        self._depth_draw: int | None = None
        self._drawn = self._exact = 0
        self._backdrop: Array | None = None

    def add_backdrop(self, lists: FragmentLists, render_pass: Pass) -> None:
        """Replays a pass to the backdrop on a copy. Its fragments are listed, but show only through glass."""
        own = copy(self)
        own.fragments, own._backdrop = [], self._color
        own.add_pass(lists, render_pass)
        self.fragments += [replace(each, drawn=None, exact=None) for each in own.fragments]
        self._backdrop = own._color

    def add_pass(self, lists: FragmentLists, render_pass: Pass) -> None:
        """Takes the pixel's list for a pass, captured with culling and both tests turned off."""
        compositor, space = Compositor(lists, self._frame, render_pass), render_pass.blend_space
        start, depth_before_pass, in_exact_frame = len(self.fragments), self._depth, []
        if render_pass.depth_sorted and self._backdrop is None:
            self._backdrop = self._color
        terms = compositor.terms if self._backdrop is None else with_backdrop(compositor, self._backdrop)[0]
        terms, color = terms.in_space(space), decoded(self._color, space).astype(np.float64)
        for layer, index in enumerate(lists.draw[0].tolist()):
            draw, depth = self._frame[index], int(lists.buffer_depth[0, layer])
            result = self._result(draw.state, lists, layer)
            reached = result in (Result.WRITTEN, Result.BLENDED)
            against = self._depth_writer if result == Result.FAILED_DEPTH else None
            # In the exact frame, fragments of a depth-sorted pass do not reject one another.
            lost_within_pass = against is not None and draw.state.depth_test.passes(depth, depth_before_pass)
            is_own_far_side = draw.state.glass == Glass.BACKDROP and against == draw.path
            in_exact_frame.append(reached or (render_pass.depth_sorted and lost_within_pass and not is_own_far_side))
            if reached:
                self._drawn += 1
                color = blend_layer(color, terms, layer)
                self._color = encoded(color, space).round()
                color = self._color if space == "srgb" else color
            if draw.state.depth_write and (reached or result == Result.DEPTH_ONLY):
                self._depth, self._depth_writer, self._depth_draw = depth, draw.path, index
            self.fragments.append(
                Fragment(
                    draw=index,
                    node=int(self._frame.node[index]),
                    path=draw.path,
                    range=draw.range,
                    render_pass=draw.render_pass,
                    depth=float(lists.depth[0, layer]),
                    color=tuple(lists.color[0, layer, :3].tolist()),
                    alpha=float(compositor.alpha[0, layer]),
                    result=result,
                    against=against,
                    against_draw=self._depth_draw if against else None,
                    after=tuple(self._color[0].astype(int).tolist()),
                    drawn=self._drawn if reached else None,
                )
            )
        for layer in compositor.exact_order[0].tolist() if render_pass.depth_sorted else range(len(in_exact_frame)):
            if in_exact_frame[layer]:
                self._exact += 1
                self.fragments[start + layer] = replace(self.fragments[start + layer], exact=self._exact)

    def _result(self, state: PipelineState, lists: FragmentLists, layer: int) -> Result:
        if state.cull == (Cull.BACK if lists.back_face[0, layer] else Cull.FRONT):
            return Result.BACK_FACE if state.cull == Cull.BACK else Result.FRONT_FACE
        if lists.cut_out[0, layer]:
            return Result.CUT_OUT
        if not state.depth_test.passes(lists.buffer_depth[0, layer], self._depth):
            return Result.FAILED_DEPTH
        if not any(state.color_mask):
            return Result.DEPTH_ONLY
        return Result.WRITTEN if state.blend == NO_BLEND else Result.BLENDED
