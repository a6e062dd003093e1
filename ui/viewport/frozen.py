"""What is drawn for a frozen frame that is seen from outside: its frustum, and what it culled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from okeditor.core.analysis.modes import GHOST, WRONG_COLOR
from okeditor.core.data.arrays import Array
from okeditor.core.engines.registry import engine_named
from okeditor.core.render.guides import box_lines
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.traversal.draw_list import DrawList

CULLED = replace(GHOST, output="TINT", tints=(*WRONG_COLOR, 70))


def culled_draws(frozen: DrawList, shown: DrawList) -> tuple[DrawList, DrawOverrides]:
    left_out = ~frozen.queue.sky
    left_out[frozen.rows] = False
    return engine_named(shown.engine).draw_rows(
        shown.queue, np.flatnonzero(left_out), shown.sorting, shown.camera
    ), CULLED


def frozen_lines(frozen: DrawList, color: Sequence[float]) -> Array:
    """Returns the edges of the frozen view's frustum, which is cut off behind the furthest thing that it draws."""
    view = frozen.view
    centers, radii = (each[frozen.rows[~frozen.queue.sky[frozen.rows]]] for each in frozen.queue.spheres)
    reach = min(float((view.to_eye_space(centers)[:, 2] + radii).max(initial=view.distance)), view.far or np.inf)
    corners = [
        view.unproject(x, y, depth)
        for x in (0, view.size[0])
        for y in (0, view.size[1])
        for depth in (view.near or 0, reach)
    ]
    return box_lines(np.array(corners), (*color[:3], 0.9))
