"""Which object a click means."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.frame.frustum import near_pixel
from okeditor.core.frame.state import Blend
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of
from okeditor.core.render.capture import slots_in
from okeditor.core.render.gl import gl
from okeditor.core.render.target import Rect
from okeditor.core.traversal.draw_list import DrawList

# A click looks through anything fainter than this.
PICK_ALPHA = 0.03
PICK_REACH = 3


class Hit(NamedTuple):
    node: int
    depth: float


def last_fragments(backend: GlBackend, draws: DrawList, rect: Rect, style: DrawOverrides) -> Array:
    """The captured texel of the last fragment to pass at each pixel of `rect`. The style's output must be CAPTURE."""
    target = backend.targets.get("probe", projection_of(draws).view.size)
    target.scissor(rect)
    try:
        target.clear()
        target.bind(capture=True)
        gl.glClearBufferuiv(gl.GL_COLOR, 0, np.zeros(4, np.uint32))
        backend.draw(draws, style)
        return target.read_capture(rect)
    finally:
        target.scissor(None)


def pick(backend: GlBackend, draws: DrawList, x: int, y: int, passed: Array) -> Hit | None:
    """The node seen at a pixel, leaving out the `passed` ones. On a miss, one within a few pixels."""
    view = projection_of(draws).view
    if not (0 <= x < view.size[0] and 0 <= y < view.size[1]):
        return None
    draws = draws.only(near_pixel(draws.queue, draws.rows, view, x, y, PICK_REACH))
    draws = draws.only(~np.isin(draws.node, passed))
    if not len(draws):
        return None
    left, top = max(x - PICK_REACH, 0), max(y - PICK_REACH, 0)
    rect = Rect(left, top, min(x + PICK_REACH + 1, view.size[0]) - left, min(y + PICK_REACH + 1, view.size[1]) - top)
    raw = last_fragments(
        backend, draws, rect, DrawOverrides("CAPTURE", blend=Blend.OFF, depth_write=True, faintest=PICK_ALPHA)
    )
    primitive = slots_in(raw)
    rows, columns = np.nonzero(primitive >= 0)
    if not len(rows):
        return None
    nearest = np.hypot(rows + top - y, columns + left - x).argmin()
    at = rows[nearest], columns[nearest]
    return Hit(int(draws.queue.primitives.node[primitive[at]]), float(raw[at][1:2].view(np.float32)[0]))
