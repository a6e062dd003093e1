"""Draws the editor's own marks: the grid, boxes and outlines. They are in no frame and no count."""

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.transforms import BOX_EDGES
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, NO_BLEND, Cull, DepthTest, PipelineState
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.gl import gl
from okeditor.core.render.gl_state import set_state
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.projection import Projection

Rgba = Sequence[float]

GRID_CELLS = 40
_ON_TOP = PipelineState(ALPHA_BLEND, DepthTest.ALWAYS, depth_write=False, cull=Cull.NONE)
_SILHOUETTE = DrawOverrides(
    "FLAT", blend=NO_BLEND, depth_test=DepthTest.ALWAYS, depth_write=False, back_faces=True, clear_texels=False
)
X_AXIS, Z_AXIS = (0.9, 0.35, 0.35), (0.35, 0.55, 0.95)


def colored(points: Array, color: Rgba | Array) -> Array:
    """Turns pairs of points into the vertices that `Guides.lines` takes: x, y, z and RGBA."""
    points = points.reshape(-1, 3)
    return np.hstack([points, np.broadcast_to(color, (len(points), 4))])


def box_lines(corners: Array, color: Rgba) -> Array:
    return colored(corners.reshape(-1, 8, 3)[:, BOX_EDGES], color)


def grid_spacing(view: View) -> float:
    return 10.0 ** math.floor(math.log10((view.ortho_height or view.distance) / 2.5))


def grid_lines(view: View, ink: Rgba) -> Array:
    """Returns a grid on the plane y = 0 around the target. Each line has 16 segments, so that it can fade out."""
    spacing = grid_spacing(view)
    reach = min(GRID_CELLS * spacing, 2 * (view.ortho_height or view.distance))
    center = np.array([view.target[0], view.target[2]])
    steps = np.arange(-GRID_CELLS, GRID_CELLS + 1)
    along = np.repeat(np.linspace(-reach, reach, 17), 2)[1:-1]
    parts = []
    for axis, axis_color in enumerate((X_AXIS, Z_AXIS)):
        line = (round(center[1 - axis] / spacing) + steps)[:, None]
        # Lines x vertices x (x, z). For the lines along z, the two coordinates change places.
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

    def lines(self, frame: Frame, vertices: Array, behind_things: bool = False) -> None:
        """Draws into the bound target, with the frame's camera."""
        if not len(vertices):
            return
        projection = Projection(frame.camera)
        self._backend.set_camera(projection)
        self._backend.programs.use(
            "lines.vert", "lines.frag", frozenset(["LOG_DEPTH"] if projection.logarithmic else [])
        )
        data = (vertices - np.append(projection.anchor, np.zeros(4))).astype(np.float32)
        gl.glBindVertexArray(self._line_array)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffer)
        gl.glBufferData(gl.GL_ARRAY_BUFFER, data.nbytes, data, gl.GL_STREAM_DRAW)
        set_state(_ON_TOP._replace(depth_test=DepthTest.LEQUAL) if behind_things else _ON_TOP)
        gl.glDrawArrays(gl.GL_LINES, 0, len(data))

    def outline(self, frame: Frame, framebuffer: int, color: Rgba, width: int) -> None:
        """Draws a line around the frame's draws and their cut-outs, also where other things hide them."""
        if not len(frame):
            return
        mask = self._backend.targets.get("outline", frame.view.size)
        mask.clear()
        self._backend.draw(frame, _SILHOUETTE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        mask.bind_texture()
        program = self._backend.programs.use("screen.vert", "outline.frag")
        gl.glUniform4f(program["color"], *color)
        gl.glUniform1i(program["width"], width)
        set_state(_ON_TOP)
        gl.glBindVertexArray(self._empty_array)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
