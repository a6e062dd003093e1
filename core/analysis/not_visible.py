"""Why an object that is drawn leaves no mark on the picture."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import OPAQUE
from okeditor.core.frame.frustum import screen_boxes
from okeditor.core.frame.state import Blend
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of
from okeditor.core.render.capture import slots_in
from okeditor.core.render.picking import last_fragments
from okeditor.core.render.target import Rect
from okeditor.core.traversal.draw_list import DrawList

MAX_DRAWS = 2000

_MARKS = DrawOverrides("CAPTURE", blend=Blend.OFF, faintest=0.5 / 255)
# Each lets through more than the one before, so the first that covers a pixel names what was in the way.
_RELAXED = (
    (replace(_MARKS, faintest=0), "its alpha is 0."),
    (replace(_MARKS, faintest=0, cut_outs=True), "its alpha is below its material's cut-off, so all of it is cut out."),
    (
        replace(_MARKS, faintest=0, cut_outs=True, back_faces=True),
        "only its back faces are turned to the eye, and its material is not double-sided.",
    ),
)


class NotVisible(NamedTuple):
    """`cause` is the node that hides most of it, if it is hidden."""

    text: str
    cause: int | None = None


def why_not_visible(
    backend: GlBackend, draws: DrawList, node: int, checkpoint: Checkpoint = never_cancelled
) -> NotVisible | None:
    """None if some of the subtree is seen, or if it has no draws or more than MAX_DRAWS."""
    queue, view = draws.queue, projection_of(draws).view
    own = queue.snapshot.tree.under(np.array([node]))[draws.node]
    if not 0 < own.sum() <= MAX_DRAWS:
        return None
    boxes = screen_boxes(queue, draws.rows[own], view)
    low = np.minimum(boxes[:, :2].min(0), np.subtract(view.size, 1)).astype(int)
    high = np.clip(np.ceil(boxes[:, 2:].max(0)), low + 1, view.size).astype(int)
    rect = Rect(*low.tolist(), *(high - low).tolist())

    def primitives(chosen: Array, style: DrawOverrides) -> Array:
        checkpoint()
        return slots_in(last_fragments(backend, draws.only(chosen), rect, style))

    covered = primitives(own, _MARKS) >= 0
    if not covered.any():
        why = next((text for style, text in _RELAXED if (primitives(own, style) >= 0).any()), None)
        return NotVisible(why or "it covers no pixel, being too small, edge-on or just outside the picture.")

    # Glass hides only what comes after it, and only by writing depth.
    earlier = np.arange(len(draws)) < own.argmax()
    hiding = np.flatnonzero((draws.render_pass == OPAQUE) | (earlier & (queue.states.depth_write[draws.rows] > 0)))
    boxes, chosen = screen_boxes(queue, draws.rows[hiding], view), own.copy()
    chosen[hiding[(boxes[:, :2] <= high).all(1) & (boxes[:, 2:] >= low).all(1)]] = True
    front = primitives(chosen, replace(_MARKS, faintest=0))[covered]
    if np.isin(front, queue.primitive[draws.rows[own]]).any() or (front < 0).any():
        return None
    cause = int(np.bincount(queue.primitives.node[front]).argmax())
    return NotVisible(f"it is behind or inside '{queue.paths.label(cause)}'.", cause)
