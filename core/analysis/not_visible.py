"""Finds out why an object that is drawn leaves no mark on the picture, or hardly any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frustum import screen_boxes
from okeditor.core.frame.pipeline_state import NO_BLEND
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.capture import INVISIBLE_ALPHA
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.picking import last_nodes
from okeditor.core.traversal.draw_list import DrawList

MAX_DRAWS = 2000
# Below this share, being hidden is ordinary overlap.
MOSTLY_HIDDEN = 0.9
_ANY_ALPHA = DrawOverrides("CAPTURE", blend=NO_BLEND)
# Each lets through more than the one before, so the first that covers a pixel names what was in the way.
_RELAXED = (
    (_ANY_ALPHA, "its alpha is 0."),
    (replace(_ANY_ALPHA, alpha_test=False), "its alpha is below its material's cut-off, so all of it is cut out."),
    (
        replace(_ANY_ALPHA, alpha_test=False, back_faces=True),
        "only its back faces are turned to the eye, and its material is not double-sided.",
    ),
)


class NotVisible(NamedTuple):
    """`cause` is the node that hides most of it, if it is hidden. With `partly`, a little of it is still seen."""

    text: str
    cause: int | None = None
    partly: bool = False


def why_not_visible(
    backend: GlBackend, frame: DrawList, node: int, checkpoint: Checkpoint = never_cancelled
) -> NotVisible | None:
    """Returns None if enough of the node's subtree is seen, or if that has no draws or more than MAX_DRAWS."""
    queue, view = frame.queue, frame.view
    in_subtree = queue.snapshot.tree.subtree_mask(np.array([node]))
    own = in_subtree[frame.node]
    if not 0 < own.sum() <= MAX_DRAWS:
        return None
    boxes = screen_boxes(queue, frame.rows[own], view)
    low = np.minimum(boxes[:, :2].min(0), np.subtract(view.size, 1)).astype(int)
    high = np.clip(np.ceil(boxes[:, 2:].max(0)), low + 1, view.size).astype(int)
    rect = Rect(*low.tolist(), *(high - low).tolist())

    def nodes_seen(chosen: Array, overrides: DrawOverrides) -> Array:
        checkpoint()
        return last_nodes(backend, frame.only(chosen), rect, overrides)[0]

    covered = nodes_seen(own, replace(_ANY_ALPHA, min_alpha=INVISIBLE_ALPHA)) >= 0
    if not covered.any():
        why = next((text for overrides, text in _RELAXED if (nodes_seen(own, overrides) >= 0).any()), None)
        return NotVisible(why or "it covers no pixel, being too small, edge-on or just outside the picture.")
    # Glass hides only what comes after it, and only by writing depth.
    earlier = np.arange(len(frame)) < own.argmax()
    occluders = np.flatnonzero(frame.before_blending | (earlier & frame.state_mask(lambda state: state.depth_write)))
    boxes, chosen = screen_boxes(queue, frame.rows[occluders], view), own.copy()
    chosen[occluders[(boxes[:, :2] <= high).all(1) & (boxes[:, 2:] >= low).all(1)]] = True
    in_front = nodes_seen(chosen, _ANY_ALPHA)[covered]
    hiding = in_front[(in_front >= 0) & ~in_subtree[in_front]]
    if len(hiding) < len(in_front) * MOSTLY_HIDDEN:
        return None
    pixels = np.bincount(hiding)
    cause, others = int(pixels.argmax()), int(np.count_nonzero(pixels)) - 1
    by = f"'{queue.paths.label(cause)}'" + (f" and {counted(others, 'other object')}" if others else "")
    if len(hiding) == len(in_front):
        return NotVisible(f"it is behind or inside {by}.", cause)
    # Rounded down, so that it never says 100% of something that shows.
    return NotVisible(f"it is {100 * len(hiding) // len(in_front)}% hidden by {by}.", cause, partly=True)
