"""Picking: finds the object under the cursor by drawing draw ids around it."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.frustum import near_pixel
from okeditor.core.frame.pipeline_state import NO_BLEND
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.capture import draws_in, last_fragments
from okeditor.core.render.overrides import DrawOverrides

# A click goes through anything with less alpha than this, and may miss by this many pixels.
PICK_ALPHA, PICK_RADIUS = 0.03, 3


class Hit(NamedTuple):
    node: int
    depth: float


def last_nodes(backend: GlBackend, frame: Frame, rect: Rect, overrides: DrawOverrides) -> tuple[Array, Array]:
    """Returns the node (or -1) and the depth of the last fragment that passes in each pixel of `rect`."""
    packed = last_fragments(backend, frame, rect, overrides)
    return np.append(frame.node, -1)[draws_in(frame, packed)], packed[..., 1].view(np.float32)


def pick(backend: GlBackend, frame: Frame, x: int, y: int, ignored: Array) -> Hit | None:
    """Returns the node that is seen at a pixel, or else the closest within a few pixels. `ignored` nodes are clear."""
    view = frame.view
    if not (0 <= x < view.size[0] and 0 <= y < view.size[1]):
        return None
    frame = frame.only(near_pixel(frame.queue, frame.rows, view, x, y, PICK_RADIUS))
    frame = frame.only(~np.isin(frame.node, ignored))
    if not len(frame):
        return None
    left, top = max(x - PICK_RADIUS, 0), max(y - PICK_RADIUS, 0)
    right, bottom = min(x + PICK_RADIUS + 1, view.size[0]), min(y + PICK_RADIUS + 1, view.size[1])
    overrides = DrawOverrides("CAPTURE", blend=NO_BLEND, depth_write=True, min_alpha=PICK_ALPHA)
    node, depth = last_nodes(backend, frame, Rect(left, top, right - left, bottom - top), overrides)
    rows, columns = np.nonzero(node >= 0)
    if not len(rows):
        return None
    closest = np.hypot(rows + top - y, columns + left - x).argmin()
    return Hit(int(node[rows[closest], columns[closest]]), float(depth[rows[closest], columns[closest]]))
