"""Composites fragment lists in numpy: in the order in which they were drawn, and in the order of their depths.

Every fragment of a frame passes through here, so nothing loops over layers, and what the pipeline states of a list
have in common is worked out once and not for each fragment.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import (
    BlendTerms,
    blend_layers,
    blend_terms,
    decoded,
    encoded,
    faded,
    showing_through,
)
from okeditor.core.frame.fragments import FAR_DEPTH, SLOPES, FragmentLists
from okeditor.core.frame.frame import Frame, Pass
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, NO_BLEND, DepthTest, Glass, PipelineState

# Two depths are equal within 16 steps of a 32-bit float, plus what they change across 1/128 of a pixel:
# a GPU snaps corners to 1/256 of a pixel, which tilts a face by that much.
DEPTH_TOLERANCE = 16 * 2.0**-24
SUBPIXEL = 1 / 128
# The shader and the depth buffer may round one depth to values this many steps of 24 bits apart.
TIED_BUFFER_STEPS = 2
# Each of two fragments brings half of their tolerance, by the byte that has its slope.
_HALF_TOLERANCE: Array = (DEPTH_TOLERANCE + SUBPIXEL * SLOPES) / 2


def reordered(values: Array, order: Array) -> Array:
    """Puts each pixel's layers in that pixel's `order`. Both are pixels x layers, and `values` may have more axes."""
    pixels, layers = values.shape[:2]
    flat = values.reshape(pixels * layers, *values.shape[2:])
    picked: Array = flat.take(order + np.arange(pixels)[:, None] * layers, 0)
    return picked


def restored(values: Array, order: Array) -> Array:
    """Undoes `reordered`."""
    result = np.empty_like(values)
    np.put_along_axis(result, order, values, 1)
    return result


def depths_tie(far: Array, near: Array, slopes: tuple[Array, Array], render_pass: Pass, frame: Frame) -> Array:
    """Says whether depths differ by no more than rounding. `slopes` are the bytes that the two fragments have."""
    tolerance = far * (_HALF_TOLERANCE.take(slopes[0]) + _HALF_TOLERANCE.take(slopes[1]))
    view, planes, _ = render_pass.camera or frame.camera
    if view.ortho_height:  # There, depth is rounded as a share of the far plane.
        tolerance += DEPTH_TOLERANCE * planes.far
    mask: Array = far - near <= tolerance
    return mask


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
        self.lists, self.frame, self.render_pass, self.losses = lists, frame, render_pass, losses

    def only(self, chosen: Array | slice) -> "Compositor":
        losses = self.losses and GlassLosses(*(each[chosen] for each in self.losses))
        return Compositor(self.lists.only(chosen), self.frame, self.render_pass, losses)

    @staticmethod
    def joined(parts: Sequence["Compositor"]) -> "Compositor":
        """They must have one pass and one number of layers, and either all have losses or none."""
        columns = zip(
            *((each.lists.pixel, each.lists.draw, each.lists.packed, *(each.losses or ())) for each in parts),
            strict=True,
        )
        pixel, draw, packed, *losses = map(np.concatenate, columns)
        lists = FragmentLists(pixel, draw, packed)
        return Compositor(lists, parts[0].frame, parts[0].render_pass, GlassLosses(*losses) if losses else None)

    # Pipeline states

    @cached_property
    def _states(self) -> dict[int, PipelineState]:
        """The states of the draws from the first to the last that is in the lists, by their index."""
        draw = self.lists.draw
        between = self.frame.state_index[draw.min() : draw.max() + 1] if draw.size else [0]
        return {at: self.frame.states[at] for at in np.flatnonzero(np.bincount(between)).tolist()}

    def may_have(self, test: Callable[[PipelineState], bool]) -> bool:
        return any(map(test, self._states.values()))

    def of_states(self, test: Callable[[PipelineState], bool]) -> Array:
        """Returns a mask of the fragments whose state passes a test. It may be read-only."""
        if len(answers := set(map(test, self._states.values()))) == 1:
            return np.broadcast_to(answers.pop(), self.lists.draw.shape)
        mask: Array = np.array([test(each) for each in self.frame.states], bool).take(self._state_index)
        return mask

    @cached_property
    def _state_index(self) -> Array:
        indices: Array = self.frame.state_index.take(self.lists.draw)
        return indices

    @property
    def is_glass(self) -> Array:
        return self.of_states(lambda each: each.glass == Glass.BACKDROP)

    # Colours

    @cached_property
    def _color(self) -> Array:
        return self.lists.color

    @cached_property
    def alpha(self) -> Array:
        """From 0 to 1. It is 1 for a fragment that is drawn without blending, unless that is glass."""
        alpha: Array = self._color[..., 3] / np.float32(255)
        if self.may_have(lambda each: not each.see_through):
            alpha[self.of_states(lambda each: not each.see_through)] = 1
        return alpha

    @cached_property
    def visible(self) -> Array:
        """Whether the fragment can change the colour of its pixel."""
        needs_alpha = self.of_states(lambda each: each.blend.vanishes_at_zero_alpha)
        visible: Array = self.of_states(lambda each: any(each.color_mask)) & ((self.alpha > 0) | ~needs_alpha)
        return visible if self.losses is None else visible & (self.losses.due > 0)

    @cached_property
    def terms(self) -> BlendTerms:
        color, alpha = self._decoded[..., :3], self.alpha[..., None]
        # States that differ only in depth or culling blend alike, so there is usually just one way to blend.
        first, *others = dict.fromkeys(map(_way_of_blending, self._states.values()))
        terms = blend_terms(first, color, alpha)
        for way in others:
            own = self.of_states(lambda each, way=way: _way_of_blending(each) == way)[..., None]  # type: ignore[misc]
            theirs = blend_terms(way, color, alpha)
            terms = BlendTerms(*(a if a is b else np.where(own, a, b) for a, b in zip(theirs, terms, strict=True)))
        return terms if self.losses is None else faded(terms, self.losses.due[..., None])

    # Depths

    @cached_property
    def _far_first(self) -> tuple[Array, Array]:
        """Each pixel's layers by falling depth, and for each whether it ties with the one before it."""
        packed, layers = self.lists.packed, self.lists.draw.shape[1]
        # Sorting is far faster than argsort, so each fragment becomes one number. Its high word is the depth, whose
        # bits rise with it and are inverted. Its low word has the layer and the slope.
        words = np.empty((*packed.shape[:2], 2), np.uint32)
        np.invert(packed[..., 1], out=words[..., 1])
        np.bitwise_or(packed[..., 3] & 255, np.arange(layers, dtype=np.uint32) << 16, out=words[..., 0])
        words.view(np.uint64)[..., 0].sort(axis=1)
        depth = np.invert(words[..., 1]).view(np.float32).ravel()
        slope = words.view(np.uint16)[..., 0].ravel()
        ties = np.empty(packed.shape[:2], bool)
        ties.ravel()[1:] = depths_tie(depth[:-1], depth[1:], (slope[:-1], slope[1:]), self.render_pass, self.frame)
        ties[:, 0] = False
        return words.view(np.uint16)[..., 1].copy(), ties

    @cached_property
    def depth_rank(self) -> Array:
        """0 for a pixel's furthest fragments, and one more for each depth that is nearer by more than rounding."""
        far_first, ties = self._far_first
        return restored(np.cumsum(~ties, axis=1, dtype=np.int16) - 1, far_first)

    @cached_property
    def exact_order(self) -> Array:
        """Each pixel's layers from far to near. Equal depths keep their draw order."""
        far_first, ties = self._far_first
        if not len(late := np.flatnonzero(ties)):
            return far_first
        # Only the runs of tied layers are sorted again, all at once: by the number of the run, and then by layer.
        in_run = ties.ravel().copy()
        in_run[late - 1] = True
        at, order = np.flatnonzero(in_run), far_first.copy()
        order.ravel()[at] = np.sort(np.cumsum(~ties.ravel()[at]) << 16 | far_first.ravel()[at]) & 0xFFFF
        return order

    @property
    def loses_fragments(self) -> bool:
        return self.losses is not None or self.may_have(lambda each: each.depth_write)

    @cached_property
    def rejected_by(self) -> Array:
        """The layer whose written depth made each fragment fail the depth test, or -1 if it passed."""
        if self.losses:
            return self.losses.lost_to
        if not self.loses_fragments:
            return np.full(self.lists.draw.shape, -1, np.int16)
        depth, writes = self.lists.buffer_depth.astype(np.int64), self.of_states(lambda each: each.depth_write)
        uses = {
            test: self.of_states(lambda each, test=test: each.depth_test == test)  # type: ignore[misc]
            for test in {each.depth_test for each in self._states.values()}
        }
        # The lists hold only fragments that passed the depth of earlier passes, so only later writes matter.
        is_first = np.cumsum(writes, axis=1, dtype=np.int16) == writes
        # The stored depth is the least that was offered, whether it passed or not. EQUAL changes nothing after the
        # first write, and ALWAYS starts afresh: each such write lowers all later values by more than any depth.
        offers = writes & (is_first | ~uses[DepthTest.EQUAL]) if DepthTest.EQUAL in uses else writes
        lowered = np.cumsum(writes & uses[DepthTest.ALWAYS], axis=1) << 25 if DepthTest.ALWAYS in uses else 0
        stored = np.minimum.accumulate(np.where(offers, depth, FAR_DEPTH) - lowered, axis=1) + lowered
        passes = is_first
        for test, mask in uses.items():
            passes[:, 1:] |= mask[:, 1:] & test.passes(depth[:, 1:], stored[:, :-1])
        layer = np.arange(depth.shape[1], dtype=np.int16)
        return np.where(passes, -1, np.maximum.accumulate(np.where(passes & writes, layer, -1), axis=1))

    @property
    def has_depth_tie(self) -> Array:
        """A mask of the pixels where a fragment writes depth, and two are so close that the test may go either way."""
        steps = np.diff(np.sort(self.lists.buffer_depth, axis=1), axis=1)
        writes = self.of_states(lambda each: each.depth_write)
        mask: Array = np.logical_and(writes.any(1), np.any(steps <= TIED_BUFFER_STEPS, axis=1))
        return mask

    @property
    def disordered(self) -> Array:
        """A mask of the pixels where a fragment came before a further one, or was rejected by another."""
        misplaced = self.exact_order != np.arange(self.lists.draw.shape[1], dtype=np.uint16)
        mask: Array = np.any(misplaced | (self.rejected_by >= 0) if self.loses_fragments else misplaced, axis=1)
        return mask

    # Compositing. These take and return sRGB colours from 0 to 255, pixels x 3, and do not round them.

    @property
    def kept(self) -> Array | None:
        """The share of each fragment that the drawn frame has, or None if it has all of them whole."""
        if not self.loses_fragments:
            return None
        return self.losses.kept if self.losses else (self.rejected_by < 0).astype(np.float32)

    def as_drawn(self, under: Array) -> Array:
        return self.blended(under, None, self.kept)

    def far_to_near(self, under: Array) -> Array:
        return self.blended(under, self.exact_order, None)

    def blended(self, under: Array, order: Array | None, kept: Array | None) -> Array:
        """Blends each pixel's layers in an order, or as they came, and with only a share of each."""
        if self.may_have(lambda each: _way_of_blending(each) not in _AVERAGING):
            terms = self.terms if kept is None else faded(self.terms, kept[..., None])
            if order is not None:
                terms = BlendTerms(*(each if each.ndim == 1 else reordered(each, order) for each in terms))
            return self.composite(under, terms)
        # Plain alpha blending never clamps. It is an average of the colours, whose weights need only the alphas.
        cover, space = self._cover if kept is None else self._cover * kept, self.render_pass.blend_space
        if order is None:
            left = showing_through(1 - cover)
            weights = left[:, 1:] * cover
        else:
            places = order + np.arange(0, order.size, order.shape[1])[:, None]
            cover, weights = cover.take(places), np.empty(cover.shape, np.float32)
            left = showing_through(1 - cover)
            weights.ravel()[places] = left[:, 1:] * cover
        return encoded((weights[:, None] @ self._decoded)[:, 0, :3] + decoded(under, space) * left[:, :1], space)

    @cached_property
    def _decoded(self) -> Array:
        return decoded(self._color, self.render_pass.blend_space)

    @cached_property
    def _cover(self) -> Array:
        cover = self.alpha
        if self.may_have(lambda each: not any(each.color_mask)):
            cover = cover * self.of_states(lambda each: any(each.color_mask))
        return cover if self.losses is None else cover * self.losses.due

    def composite(self, under: Array, terms: BlendTerms) -> Array:
        space = self.render_pass.blend_space
        return encoded(blend_layers(decoded(under, space), terms.in_space(space)), space)


def _way_of_blending(state: PipelineState) -> PipelineState:
    """Drops all of a state that does not change how its fragments are blended."""
    return PipelineState(ALPHA_BLEND if state.glass == Glass.BACKDROP else state.blend, color_mask=state.color_mask)


_AVERAGING = {PipelineState(blend, color_mask=(on,) * 3) for blend in (ALPHA_BLEND, NO_BLEND) for on in (True, False)}
