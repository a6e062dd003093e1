"""The editor's own marks: grid, boxes and outlines. They are in no draw list."""

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.transforms import BOX_EDGES
from okeditor.core.frame.state import Blend, Cull
from okeditor.core.frame.view import View
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of, set_state
from okeditor.core.render.gl import gl
from okeditor.core.traversal.draw_list import DrawList

Rgba = Sequence[float]

GRID_CELLS = 40
X_AXIS, Z_AXIS = (0.9, 0.35, 0.35), (0.35, 0.55, 0.95)


def colored(points: Array, color: Rgba | Array) -> Array:
    """Pairs of points as the rows that `Guides.lines` takes."""
    points = points.reshape(-1, 3)
    return np.hstack([points, np.broadcast_to(color, (len(points), 4))])


def box_lines(corners: Array, color: Rgba) -> Array:
    return colored(corners.reshape(-1, 8, 3)[:, BOX_EDGES], color)


def grid_spacing(view: View) -> float:
    return 10.0 ** math.floor(math.log10((view.ortho_height or view.distance) / 2.5))


def grid_lines(view: View, ink: Rgba) -> Array:
    """The plane y = 0 around the target, fading out with distance."""
    spacing = grid_spacing(view)
    reach = min(GRID_CELLS * spacing, 2 * (view.ortho_height or view.distance))
    center = np.array([view.target[0], view.target[2]])
    steps = np.arange(-GRID_CELLS, GRID_CELLS + 1)
    along = np.repeat(np.linspace(-reach, reach, 17), 2)[1:-1]
    parts = []
    for axis, axis_color in enumerate((X_AXIS, Z_AXIS)):
        line = (round(center[1 - axis] / spacing) + steps)[:, None]
        flat = np.stack(np.broadcast_arrays(center[axis] + along, line * spacing)[:: 1 - 2 * axis], -1)
        fade = np.clip(1 - lengths(flat - center) / reach, 0, 1)
        colors = np.empty((*fade.shape, 4))
        colors[..., :3] = np.where(line[..., None] == 0, axis_color, ink[:3])
        colors[..., 3] = fade * np.select([line == 0, line % 10 == 0], [0.8, 0.36], 0.16)
        parts.append(colored(np.insert(flat, 1, 0, -1), colors.reshape(-1, 4)))
    return np.vstack(parts)


class Guides:
    def __init__(self, backend: GlBackend) -> None:
        self._backend = backend
        self._line_array, self._empty_array = map(int, gl.glGenVertexArrays(2))
        self._buffer = int(gl.glGenBuffers(1))
        gl.glBindVertexArray(self._line_array)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffer)
        for location, (width, offset) in enumerate(((3, 0), (4, 12))):
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribPointer(location, width, gl.GL_FLOAT, False, 28, ctypes.c_void_p(offset))

    def lines(self, draws: DrawList, vertices: Array, behind_things: bool = False) -> None:
        """Into the bound target, seen as `draws` is."""
        if not len(vertices):
            return
        projection = projection_of(draws)
        self._backend.look_from(projection)
        self._backend.programs.use("lines.vert", "lines.frag", frozenset(["LOG_DEPTH"] * projection.logarithmic))
        data = (vertices - np.append(projection.anchor, np.zeros(4))).astype(np.float32)
        gl.glBindVertexArray(self._line_array)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffer)
        gl.glBufferData(gl.GL_ARRAY_BUFFER, data.nbytes, data, gl.GL_STREAM_DRAW)
        set_state(Blend.ALPHA, False, False, Cull.NONE)
        if behind_things:
            gl.glDepthFunc(gl.GL_LEQUAL)
        gl.glDrawArrays(gl.GL_LINES, 0, len(data))

    def outline(self, draws: DrawList, framebuffer: int, color: Rgba, width: int) -> None:
        """A line around these draws, also where other things hide them."""
        if not len(draws):
            return
        mask = self._backend.targets.get("outline", projection_of(draws).view.size)
        mask.clear()
        self._backend.draw(
            draws, DrawOverrides("FLAT", blend=Blend.OFF, depth_test=False, depth_write=False, back_faces=True)
        )
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        mask.bind_texture()
        program = self._backend.programs.use("screen.vert", "outline.frag")
        gl.glUniform4f(program["color"], *color)
        gl.glUniform1i(program["width"], width)
        set_state(Blend.ALPHA, False, False, Cull.NONE)
        gl.glBindVertexArray(self._empty_array)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
