"""Composites fragment lists in numpy: in the order in which they were drawn, and in the order of their depths."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import BlendTerms, blend_layer, blend_terms, decoded, encoded, faded, where_written
from okeditor.core.frame.fragments import FAR_DEPTH, FragmentLists
from okeditor.core.frame.frame import Frame, Pass
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, Glass, PipelineState

# Two depths are equal within 16 steps of a 32-bit float, plus what they change across 1/128 of a pixel:
# a GPU snaps corners to 1/256 of a pixel, which tilts a face by that much.
DEPTH_TOLERANCE = 16 * 2.0**-24
SUBPIXEL = 1 / 128
# The shader and the depth buffer may round one depth to values this many steps of 24 bits apart.
TIED_BUFFER_STEPS = 2


def reordered(values: Array, order: Array) -> Array:
    """Puts each pixel's layers in that pixel's `order`. Both are pixels x layers, and `values` may have more axes."""
    picked: Array = values[np.arange(len(order))[:, None], order]
    return picked


class GlassLosses(NamedTuple):
    """What an engine's glass does to each fragment, as `glass.py` works it out. The arrays are pixels x layers."""

    due: Array  # The share of the fragment that belongs in the exact frame, from 0 to 1.
    kept: Array  # The share of that which the drawn frame has.
    lost_to: Array  # The layer that is to blame if `kept` is below 1, and otherwise -1.


class Compositor:
    """Fragment lists together with the pipeline states of their draws. Its arrays are pixels x layers."""

    def __init__(
        self, lists: FragmentLists, frame: Frame, render_pass: Pass, losses: GlassLosses | None = None
    ) -> None:
        self.lists, self.frame, self.render_pass, self._losses = lists, frame, render_pass, losses
        self._state = frame.state_index[lists.draw]

    def only(self, chosen: Array | slice) -> "Compositor":
        losses = self._losses and GlassLosses(*(each[chosen] for each in self._losses))
        return Compositor(self.lists.only(chosen), self.frame, self.render_pass, losses)

    def of_states(self, values: list[bool]) -> Array:
        """Takes a value for each of the frame's states, and returns that of each fragment."""
        mask: Array = np.array(values, bool)[self._state]
        return mask

    @property
    def is_glass(self) -> Array:
        return self.of_states([each.glass == Glass.BACKDROP for each in self.frame.states])

    @cached_property
    def _used_states(self) -> list[int]:
        used: list[int] = np.flatnonzero(np.bincount(self._state.ravel())).tolist()
        return used

    @cached_property
    def alpha(self) -> Array:
        """From 0 to 1. It is 1 for a fragment that is drawn without blending, unless that is glass."""
        unblended = self.of_states([not each.see_through for each in self.frame.states])
        return np.where(unblended, np.float32(1), self.lists.color[..., 3] / np.float32(255))

    @cached_property
    def visible(self) -> Array:
        """Whether the fragment can change the colour of its pixel."""
        states = self.frame.states
        needs_alpha = self.of_states([each.blend.vanishes_at_zero_alpha for each in states])
        visible: Array = self.of_states([any(each.color_mask) for each in states]) & ((self.alpha > 0) | ~needs_alpha)
        return visible if self._losses is None else visible & (self._losses.due > 0)

    @cached_property
    def terms(self) -> BlendTerms:
        color, alpha = decoded(self.lists.color[..., :3], self.render_pass.blend_space), self.alpha[..., None]
        # States that differ only in depth or culling blend alike, so there is usually just one way to blend.
        ways: dict[PipelineState, list[int]] = {}
        for index in self._used_states or [0]:
            state = self.frame.states[index]
            blend = ALPHA_BLEND if state.glass == Glass.BACKDROP else state.blend
            ways.setdefault(PipelineState(blend, color_mask=state.color_mask), []).append(index)
        first, *others = ways
        terms = blend_terms(first, color, alpha)
        for way in others:
            own, theirs = np.isin(self._state, ways[way])[..., None], blend_terms(way, color, alpha)
            terms = BlendTerms(*(a if a is b else np.where(own, a, b) for a, b in zip(theirs, terms, strict=True)))
        return terms if self._losses is None else faded(terms, self._losses.due[..., None])

    @cached_property
    def depth_rank(self) -> Array:
        """0 for a pixel's furthest fragments, and one more for each depth that is nearer by more than rounding."""
        far_first = np.argsort(-self.lists.depth, axis=1, kind="stable")
        depth, slope = reordered(self.lists.depth, far_first), reordered(self.lists.slope, far_first)
        tolerance = depth[:, :-1] * (DEPTH_TOLERANCE + SUBPIXEL * (slope[:, :-1] + slope[:, 1:]) / 2)
        view, planes = self.render_pass.camera or self.frame.camera
        if view.ortho_height:  # There, depth is rounded as a share of the far plane.
            tolerance += DEPTH_TOLERANCE * planes.far
        rank = np.zeros(depth.shape, np.int16)
        np.put_along_axis(rank, far_first[:, 1:], np.cumsum(depth[:, :-1] - depth[:, 1:] > tolerance, axis=1), 1)
        return rank

    @cached_property
    def exact_order(self) -> Array:
        """Each pixel's layers from far to near. Equal depths keep their draw order."""
        return np.argsort(self.depth_rank, axis=1, kind="stable")

    @cached_property
    def _writes_depth(self) -> Array:
        return self.of_states([each.depth_write for each in self.frame.states])

    @cached_property
    def rejected_by(self) -> Array:
        """The layer whose written depth made each fragment fail the depth test, or -1 if it passed."""
        if self._losses:
            return self._losses.lost_to
        rejected_by = np.full(self._state.shape, -1, np.int16)
        if self._writes_depth.any():
            depth, states = self.lists.buffer_depth, self.frame.states
            tests = {states[index].depth_test for index in self._used_states}
            uses = {test: self.of_states([each.depth_test == test for each in states]) for test in tests}
            # The lists hold only fragments that passed the depth of earlier passes, so only later writes matter.
            stored, writer = np.full(len(depth), FAR_DEPTH), np.full(len(depth), -1)
            for layer in range(depth.shape[1]):
                passes = writer < 0
                for test, mask in uses.items():
                    passes |= mask[:, layer] & test.passes(depth[:, layer], stored)
                rejected_by[:, layer] = np.where(passes, -1, writer)
                wrote = passes & self._writes_depth[:, layer]
                stored[wrote], writer[wrote] = depth[wrote, layer], layer
        return rejected_by

    @property
    def has_depth_tie(self) -> Array:
        """A mask of the pixels where a fragment writes depth, and two are so close that the test may go either way."""
        steps = np.diff(np.sort(self.lists.buffer_depth, axis=1), axis=1)
        mask: Array = np.logical_and(self._writes_depth.any(1), np.any(steps <= TIED_BUFFER_STEPS, axis=1))
        return mask

    @property
    def disordered(self) -> Array:
        """A mask of the pixels where a fragment came before a further one, or was rejected by another."""
        mask: Array = np.any(np.diff(self.depth_rank, axis=1) < 0, axis=1) | np.any(self.rejected_by >= 0, axis=1)
        return mask

    def as_drawn(self, under: Array) -> Array:
        """Takes and returns sRGB colours from 0 to 255, pixels x 3. The result is not rounded."""
        passed = self.rejected_by < 0
        if self._losses:
            return self.composite(under, faded(self.terms, self._losses.kept[..., None]))
        return self.composite(under, self.terms if passed.all() else where_written(passed[..., None], self.terms))

    def far_to_near(self, under: Array) -> Array:
        terms = (each if each.ndim == 1 else reordered(each, self.exact_order) for each in self.terms)
        return self.composite(under, BlendTerms(*terms))

    def composite(self, under: Array, terms: BlendTerms) -> Array:
        color = decoded(under, self.render_pass.blend_space)
        for layer in range(self._state.shape[1]):
            color = blend_layer(color, terms, layer)
        return encoded(color, self.render_pass.blend_space)
