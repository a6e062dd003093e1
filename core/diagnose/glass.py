"""What an engine's glass does to the fragments behind it.

Such glass does not blend with its target. It shows the *backdrop*, a picture of the opaque objects and little else, in
place of whatever the target had. So a see-through fragment behind it is lost, unless it was drawn to the backdrop too.
That is a fault, with two exceptions, which are simply how these engines draw glass:

- A glass range hides its own far side.
- One side of a glass range is seen through the backdrop, and the other is lost.

A fragment that is drawn both to the backdrop and to the target tints its pixel twice. That is no fault either.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.diagnose.blending import BlendTerms, decoded, where_written
from okeditor.core.diagnose.compositing import Compositor, GlassLosses, reordered
from okeditor.core.frame.fragments import FragmentLists
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, Cull, DepthTest, PipelineState

# Glass with little alpha only weakens what is behind it. A fragment that keeps this share does not count as lost.
NEARLY_ALL = 0.9
_NOT_DRAWN = PipelineState(ALPHA_BLEND, DepthTest.ALWAYS, False, color_mask=(False, False, False))


class _Replay(NamedTuple):
    color: Array
    survives: Array  # The share of each fragment that neither the depth test nor later glass has taken away.
    lost_to: Array  # The layer that rejected it, or else the glass that took most of it, or -1.


class GlassPass:
    """Turns the fragment lists of a frame with glass into plain ones, which are judged like any others."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        # A copy of the frame in which each draw has the state of its twin in the backdrop. The extra draw at the end
        # stands for any fragment that is not in the backdrop.
        states = np.append(np.append(frame.state_index, len(frame.states))[_twins(frame)], len(frame.states))
        self._in_backdrop = replace(frame, states=(*frame.states, _NOT_DRAWN), state_index=states)

    def resolve(self, screen: Compositor, under: Array) -> tuple[Array, Compositor]:
        """Returns the colours that the GPU must have drawn over `under`, and the plain fragments."""
        lists, frame = screen.lists, self._frame
        behind = _replay(self._backdrop_of(screen), under, under)
        drawn = _replay(screen, under, behind.color)

        to_glass = (drawn.lost_to >= 0) & reordered(screen.is_glass, drawn.lost_to.clip(0))
        through = np.where(to_glass, behind.survives, np.float32(0))
        seen = drawn.survives + (1 - drawn.survives) * through
        is_excused = to_glass & screen.is_glass & _has_better_side(frame.rows[lists.draw], screen.depth_rank, through)
        is_lost = (drawn.lost_to >= 0) & (seen < NEARLY_ALL) & ~is_excused

        # What is seen through the backdrop lies under all the glass, as if it had been drawn first.
        order = np.argsort(through * (1 - drawn.survives) < 0.5, axis=1, kind="stable")
        lost_to = np.where(is_lost, reordered(np.argsort(order, axis=1), drawn.lost_to.clip(0)), -1)
        losses = np.where(is_excused, seen, np.float32(1)), np.where(is_lost, seen, np.float32(1)), lost_to
        plain = FragmentLists(lists.pixel, reordered(lists.draw, order), reordered(lists.packed, order))
        return drawn.color, Compositor(
            plain, frame, screen.render_pass, GlassLosses(*(reordered(each, order) for each in losses))
        )

    def _backdrop_of(self, screen: Compositor) -> Compositor:
        """A twin makes the same fragments as its draw, but for those that it culls."""
        twin = Compositor(screen.lists, self._in_backdrop, screen.render_pass)
        backs, fronts = (
            twin.of_states(lambda each: each.cull == Cull.BACK),
            twin.of_states(lambda each: each.cull == Cull.FRONT),
        )
        draw = np.where(np.where(screen.lists.back_face, backs, fronts), len(self._frame), screen.lists.draw)
        return Compositor(replace(screen.lists, draw=draw), self._in_backdrop, screen.render_pass)


def _twins(frame: Frame) -> Array:
    """A row's n-th depth-sorted draw has its n-th draw to the backdrop as its twin. Returns that index, or -1."""

    def keys(draws: Array) -> tuple[Array, Array]:
        draws = draws[np.argsort(frame.rows[draws], kind="stable")]
        rows = frame.rows[draws].astype(np.int64)
        return draws, rows << 8 | np.arange(len(rows)) - np.searchsorted(rows, rows)

    (own, own_keys), (twins, twin_keys) = (
        keys(np.flatnonzero(frame.depth_sorted)),
        keys(np.flatnonzero(frame.to_backdrop)),
    )
    _, at_own, at_twin = np.intersect1d(own_keys, twin_keys, assume_unique=True, return_indices=True)
    result = np.full(len(frame), -1)
    result[own[at_own]] = twins[at_twin]
    return result


def with_backdrop(compositor: Compositor, backdrop: Array) -> tuple[BlendTerms, Array]:
    """Returns the terms with which the fragments are really drawn, and the share of its pixel that each replaces."""
    terms, is_drawn = (
        compositor.terms,
        compositor.is_glass & compositor.of_states(lambda each: any(each.color_mask)),
    )
    replaced = np.where(is_drawn, np.maximum(compositor.lists.coverage - compositor.alpha, 0), np.float32(0))
    shown = replaced[..., None] * decoded(backdrop, compositor.render_pass.blend_space)[:, None]
    return terms._replace(
        transmittance=terms.transmittance - replaced[..., None], premultiplied=terms.premultiplied + shown
    ), replaced


def _replay(compositor: Compositor, under: Array, backdrop: Array) -> _Replay:
    passed, (terms, replaced) = compositor.rejected_by < 0, with_backdrop(compositor, backdrop)
    color = compositor.composite(under, where_written(passed[..., None], terms))

    # A plain layer would let 1 - alpha of the earlier ones through. `leaves` is the share of that which glass leaves.
    leaves = np.where(passed, 1 - replaced / np.maximum(1 - compositor.alpha, 1e-6), np.float32(1)).clip(0, 1)
    survives, lost_to = np.zeros_like(leaves), compositor.rejected_by.copy()
    left, least, strongest = np.ones_like(leaves[:, 0]), np.ones_like(leaves[:, 0]), np.full(len(leaves), -1)
    for layer in reversed(range(leaves.shape[1])):
        survives[:, layer] = np.where(passed[:, layer], left, 0)
        lost_to[passed[:, layer], layer] = strongest[passed[:, layer]]
        strongest[leaves[:, layer] < least - 1e-3] = layer
        left, least = left * leaves[:, layer], np.minimum(least, leaves[:, layer])
    return _Replay(color, survives * compositor.visible, lost_to)


def _has_better_side(row: Array, depth_rank: Array, through: Array) -> Array:
    """Marks each fragment whose row has a nearer one in that pixel, or has one that is seen through the backdrop."""
    pixels, layers = row.shape
    pixel, layer = np.divmod(np.arange(row.size), layers)
    # Each row's fragments in each pixel become one run, which starts with the nearest, or the last of those that tie.
    order = np.lexsort((-layer, -depth_rank.ravel(), row.ravel(), pixel))
    starts = run_starts(pixel[order], row.ravel()[order])
    result = np.ones(row.size, bool)
    result[order[starts]] = np.maximum.reduceat(through.ravel()[order], starts) > 0
    return result.reshape(pixels, layers)
