"""Finds the pixels in which the depth test lets the wrong surface win: by z-fighting, or for lack of precision.

The frame is drawn once more in a *steady* form. That has a depth which loses no precision, and a tiny polygon
offset on each surface that should win a fight. Where the two pictures differ, draw ids say which surfaces have swapped.

Where the depth buffer cannot tell two surfaces apart, our picture may be right by luck, and the engine's wrong. So such
a frame is also drawn in an *unlucky* form, in which equal depths fall the other way, and judged by the worse.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array, grouped, lengths
from okeditor.core.diagnose.advice import GaveUp
from okeditor.core.diagnose.compositing import depths_tie
from okeditor.core.diagnose.coplanar import coplanar_rows
from okeditor.core.diagnose.exact import Comparison, DepthFault, compare_with_exact, differing, visible_error
from okeditor.core.engines.building import list_unsorted
from okeditor.core.frame.fragments import FAR_DEPTH, Rect
from okeditor.core.frame.frame import Frame, FrameCamera
from okeditor.core.frame.frustum import cull, screen_boxes
from okeditor.core.frame.pipeline_state import NO_BLEND, DepthTest
from okeditor.core.frame.queue import Queue
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.capture import INVISIBLE_ALPHA, capture_frame, draws_in, last_fragments
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

# The polygon offset of one level. It outweighs rounding, and moves the line where two surfaces cross by 1/16 pixel.
NUDGE, MOST_LEVELS = (-1 / 16, -16.0), 4
# No precision worth naming is lost if the scene ends within DEEP times the near plane, or, without perspective, if the
# far plane is within SLACK times the scene's end.
DEEP, SLACK = 256, 8
# A near plane is enough if it leaves this many steps of the depth buffer between two surfaces.
SAFE_STEPS = 4
# Without perspective, up to this many wrong winners are drawn again alone, to learn their true depth.
MOST_REDRAWN = 32
_IDS = DrawOverrides("CAPTURE", blend=NO_BLEND, min_alpha=INVISIBLE_ALPHA)
_OTHER_TEST = {DepthTest.LESS: DepthTest.LEQUAL, DepthTest.LEQUAL: DepthTest.LESS}
_fights = WeakKeyDictionary[Queue, dict[str, Array]]()


class _Surface(NamedTuple):
    """One fragment in each of some pixels. Its draw is -1 where there is none."""

    draw: Array
    depth: Array
    slope: Array

    def but(self, mask: Array, other: "_Surface") -> "_Surface":
        return _Surface(*(np.where(mask, theirs, own) for own, theirs in zip(self, other, strict=True)))


def fighting_rows(frame: Frame, checkpoint: Checkpoint) -> Array:
    """Returns the pairs of rows that overlap in one plane, pairs x 2. The advice tells of a search that gave up."""
    return (
        fights_in(frame.queue, frame.view.engine, checkpoint)
        if isinstance(frame, DrawList)
        else _searched(frame, checkpoint)
    )


def fights_in(queue: SceneQueue, engine: str, checkpoint: Checkpoint = never_cancelled) -> Array:
    known = _fights.setdefault(queue.source, {})
    if engine not in known:
        known[engine] = _searched(list_unsorted(queue.source, engine), checkpoint)
    return known[engine]


def _searched(frame: Frame, checkpoint: Checkpoint) -> Array:
    with suppress(GaveUp):
        return coplanar_rows(frame, checkpoint).suspects
    return np.empty((0, 2), np.int64)


def steady_frame(frame: Frame, checkpoint: Checkpoint) -> Frame | None:
    """Returns the same draws with a depth test that rounding cannot sway, or None if the frame has that already."""
    if not len(frame):
        return None
    steady, camera = _nudged(frame, fighting_rows(frame, checkpoint)), frame.camera
    if not camera.float_depth and (camera.view.near is not None or camera.view.far is not None):
        view = replace(camera.view, near=None, far=None)
        fitted = cull(frame.queue, view, frame.rows_drawn(np.ones(len(frame), bool)) & ~frame.queue.sky)[1]
        if camera.planes.far > fitted.far * SLACK if view.ortho_height else fitted.far > camera.planes.near * DEEP:
            better = FrameCamera(view, fitted) if view.ortho_height else camera._replace(float_depth=True)
            passes = tuple(replace(each, camera=better) if each.camera == camera else each for each in frame.passes)
            steady = replace(steady, passes=passes)
    return None if steady is frame else steady


def _nudged(frame: Frame, fights: Array) -> Frame:
    """Brings forward the surface that is meant to be seen, of each pair that fights.

    That is a blended one over a solid one, then a cut-out, and then the smaller, as a decal is. Between equals it is
    the one that the depth test would choose if nothing were rounded.
    """
    queue, turn = frame.queue, np.full(len(frame.queue), -1)
    turn[frame.rows] = np.arange(len(frame))
    fights = fights[(turn[fights] >= 0).all(1)]
    if not len(fights):
        return frame
    rows, pairs = np.unique(fights, return_inverse=True)
    low, high = queue.boxes(rows)
    draws = frame.only(turn[rows])
    keeps_first = draws.state_mask(lambda each: each.depth_test == DepthTest.LESS and each.depth_write)
    keys = (
        np.where(keeps_first, -turn[rows], turn[rows]),
        -np.round(4 * np.log2(np.maximum(lengths(high - low), 1e-30)) + 0.377),
        queue.material_mask(lambda each: each.alpha_mode == "mask")[rows],
        draws.state_mask(lambda each: each.see_through),
    )
    # `rank` orders the rows from the bottom to the top. Each then goes one level above the highest that it beats.
    rank, level = np.argsort(np.lexsort(keys)), np.zeros(len(queue), np.int64)
    loser, winner = np.take_along_axis(fights, np.argsort(rank[pairs.reshape(-1, 2)], axis=1), 1).T
    for _ in range(MOST_LEVELS):
        np.maximum.at(level, winner, level[loser] + 1)
    states = tuple(
        state._replace(
            polygon_offset=(state.polygon_offset[0] + NUDGE[0] * at, state.polygon_offset[1] + NUDGE[1] * at)
        )
        for at in range(MOST_LEVELS + 1)
        for state in frame.states
    )
    return replace(frame, states=states, state_index=frame.state_index + level[frame.rows] * len(frame.states))


def with_depth_faults(backend: GlBackend, comparison: Comparison, rect: Rect, checkpoint: Checkpoint) -> Comparison:
    """Corrects the exact frame where the wrong surface wins, and lists those pixels. Its images cover `rect`."""
    frame = comparison.frame
    if (steady := steady_frame(frame, checkpoint)) is None:
        return comparison

    def picture(of: Frame) -> Array:
        with (target := backend.targets.get("compare", frame.view.size)).scissored(rect):
            backend.render(of, target)
        return target.read_color(rect)

    # Each attempt is a frame that may go wrong, its picture, and the pairs of rows that can fight in it.
    fights, drawn = fighting_rows(frame, checkpoint), comparison.drawn
    attempts = [(frame, drawn, fights)]
    if steady.camera == frame.camera:
        # The few draws that can fight are tried alone first. The others matter only around what changes there.
        fighters = np.isin(frame.rows, fights)
        if not (torn := differing(picture(frame.only(fighters)), picture(steady.only(fighters)))).any():
            return comparison
        right = np.where(torn[..., None], picture(steady.only(_reaching(frame, Rect.around(torn, rect)))), drawn)
    else:
        right, unlucky = picture(steady), _with_ties_reversed(frame)
        attempts.append((unlucky, picture(unlucky), fights[:0]))

    is_swapped, drawn, swaps = np.zeros(right.shape[:2], bool), drawn.copy(), dict[tuple[int, int], DepthFault]()
    for attempt, image, pairs in attempts:
        for fault in _swaps(backend, attempt, steady, rect, differing(right, image) & ~is_swapped, pairs, checkpoint):
            own = np.divmod(fault.where, rect.width)
            is_swapped[own], drawn[own] = True, image[own]
            earlier = swaps.get(fault.draws)
            swaps[fault.draws] = earlier._replace(where=np.union1d(earlier.where, fault.where)) if earlier else fault
    if not swaps:
        return comparison

    area = Rect.around(is_swapped, rect)
    should_be = compare_with_exact(steady, capture_frame(backend, steady, checkpoint, area), checkpoint, explained=0)
    exact, left, faults = comparison.exact.copy(), np.zeros_like(is_swapped, np.int64), []
    np.copyto(exact[area.within(rect)], should_be.exact, where=is_swapped[area.within(rect)][..., None])
    error, left[area.within(rect)] = visible_error(drawn, exact).ravel(), should_be.error
    for fault in swaps.values():
        if len(where := fault.where[error[fault.where] > 0]):
            y, x = np.divmod(where, rect.width)
            gain = max(int(error[where].sum()) - int(left[y, x].sum()), 0)
            faults.append(fault._replace(where=(y + rect.y) * frame.view.size[0] + x + rect.x, gain=gain))
    return replace(comparison, drawn=drawn, exact=exact, depth_faults=tuple(faults))


def _with_ties_reversed(frame: Frame) -> Frame:
    states = (each._replace(depth_test=_OTHER_TEST.get(each.depth_test, each.depth_test)) for each in frame.states)
    return replace(frame, states=tuple(states))


def _reaching(frame: Frame, area: Rect) -> Array:
    """Marks the draws that may cover a part of the area, with the sky and any pass that has another camera."""
    is_near = area.touches(screen_boxes(frame.queue, frame.rows, frame.view)) | frame.queue.sky[frame.rows]
    mask: Array = is_near | frame.pass_mask(lambda each: each.camera != frame.camera)
    return mask


def _swaps(
    backend: GlBackend, frame: Frame, steady: Frame, rect: Rect, changed: Array, fights: Array, checkpoint: Checkpoint
) -> Iterator[DepthFault]:
    """Yields the pairs of draws that explain a mask of changed pixels. That mask and their `where` cover `rect`."""
    if not changed.any():
        return
    area, pixels = Rect.around(changed, rect), np.flatnonzero(changed)

    def last(of: Frame, chosen: Array) -> _Surface:
        checkpoint()
        packed = last_fragments(backend, own := of.only(chosen), area, _IDS)[changed[area.within(rect)]]
        return _Surface(np.append(chosen, -1)[draws_in(own, packed)], packed[:, 1].view(np.float32), packed[:, 3] & 255)

    near = _reaching(frame, area)
    solid, blended = np.flatnonzero(frame.before_blending & near), np.flatnonzero(frame.depth_sorted & near)
    seen, due = last(frame, solid), last(steady, solid)
    if len(blended):
        # Drawn nearest first, the blended draws leave their furthest fragment, which is the one that a solid can take.
        # Where the two frames differ in that, the earlier draw is the one in dispute, and its rival is the solid.
        own_seen, own_due = (last(each, np.concatenate([solid, blended[::-1]])) for each in (frame, steady))
        turn_seen, turn_due = (np.where(each.draw == due.draw, len(frame), each.draw) for each in (own_seen, own_due))
        is_open = seen.draw == due.draw
        seen, due = (
            seen.but(is_open & (turn_seen < turn_due), own_seen),
            due.but(is_open & (turn_due < turn_seen), own_due),
        )

        # A blended body's other faces can hide the one that fights. So what is left goes to the fighter that is there.
        fighters = blended[np.isin(frame.rows[blended], fights)]
        if len(fighters) and (is_open := seen.draw == due.draw).any():
            due = due.but(is_open, last(steady, np.concatenate([solid, fighters[::-1]])))

    rows = np.sort(frame.rows[np.stack([seen.draw, due.draw], 1)].astype(np.int64), axis=1)
    is_fight = np.isin(rows @ (len(frame.queue), 1), np.sort(fights, axis=1) @ (len(frame.queue), 1))
    is_lost = np.zeros(len(pixels), bool)
    if steady.camera != frame.camera:
        if frame.view.ortho_height:  # There the frame's own depths are too coarse to say how far anything is.
            draws, counts = np.unique(seen.draw[seen.draw >= 0], return_counts=True)
            for draw in draws[np.argsort(-counts)[:MOST_REDRAWN]]:
                seen = seen.but(seen.draw == draw, last(steady, np.array([draw])))
        is_lost = ~depths_tie(seen.depth, due.depth, (seen.slope, due.slope), steady.passes[0], steady)
    swapped = np.flatnonzero((seen.draw != due.draw) & (seen.draw >= 0) & (due.draw >= 0) & (is_fight | is_lost))
    for own in grouped(swapped, due.draw[swapped] * len(frame) + seen.draw[swapped]):
        pair = int(due.draw[own[0]]), int(seen.draw[own[0]])
        if is_fight[own[0]]:
            yield DepthFault("z-fighting", pair, pixels[own], 0, None)
        else:
            yield DepthFault(
                "depth-precision", pair, pixels[own], 0, _better_near(frame, due.depth[own], seen.depth[own])
            )


def _better_near(frame: Frame, near: Array, far: Array) -> float | None:
    """Returns a round near plane that tells these depths apart, unless it would cut into what is in view.

    At a depth z, one step of the buffer is about z * z / (near plane * 2^24).
    """
    if frame.view.ortho_height:
        return None
    needed = float(np.quantile(SAFE_STEPS * near.astype(float) ** 2 / ((far - near) * FAR_DEPTH), 0.9))
    power = 10.0 ** math.floor(math.log10(needed))
    rounded = next(power * each for each in (1, 2, 5, 10) if power * each >= needed)
    fitted = cull(frame.queue, replace(frame.view, near=None, far=None), ~frame.queue.sky)[1]
    # An eye inside an object's bounds tells nothing of how near its surface is. A hundredth of the depth is then safe.
    return rounded if rounded <= max(2 * fitted.near, float(near.min()) / 100) else None
