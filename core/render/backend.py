"""Draws any part of a draw list, in its order, with as few calls as its state changes allow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.data.material import OPAQUE
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES
from okeditor.core.errors import RenderError
from okeditor.core.frame.state import Blend, Cull
from okeditor.core.render.geometry import Geometry
from okeditor.core.render.gl import check_version, gl, is_llvmpipe
from okeditor.core.render.lights import Lights
from okeditor.core.render.programs import CAMERA_BLOCK, LIGHTS_BLOCK, MAP_UNITS, Program, Programs
from okeditor.core.render.projection import Projection
from okeditor.core.render.shader_variants import ShaderVariant, looks_of
from okeditor.core.render.tables import Tables
from okeditor.core.render.target import Target, Targets
from okeditor.core.render.textures import Textures
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue

POINT_SIZE = 3
# With more spans than this, each shorter than that, copying the indices in order beats a call's cost per span.
STREAM_SPANS, STREAM_SPAN_LENGTH = 1000, 150
# A software rasteriser starts on the pixels only at a flush. With one after each piece of a frame, it fills the pixels
# of one piece while this thread works out the triangles of the next. With textures bound a flush costs more than that
# gains, so textured draws stay whole. Only llvmpipe gets these flushes: under zink they corrupt captured fragments.
PIECES, LEAST_PIECE_INDICES = 10, 6000

_PRIMITIVES = {POINTS: gl.GL_POINTS, LINES: gl.GL_LINES, TRIANGLES: gl.GL_TRIANGLES}
_DESTINATION_FACTORS = {Blend.ALPHA: gl.GL_ONE_MINUS_SRC_ALPHA, Blend.ADDITIVE: gl.GL_ONE}


@dataclass(frozen=True, eq=False)
class DrawOverrides:
    """How to draw rows other than as the engine would. A state left as None stays each row's own.

    `tints` are RGBA bytes, one for all or one for each draw, for the outputs TINT (shaded) and FLAT.
    Blended fragments with an alpha below `faintest` are dropped.
    """

    output: Literal["SHADED", "TINT", "FLAT", "CAPTURE"] = "SHADED"
    tints: Array | tuple[int, ...] = (255, 255, 255, 255)
    blend: Blend | None = None
    depth_test: bool | None = None
    depth_write: bool | None = None
    back_faces: bool = False
    cut_outs: bool = False
    faintest: float = 0.0
    wireframe: bool = False


AS_THE_ENGINE = DrawOverrides()


def set_state(blend: int, depth_test: int, depth_write: int, cull: int) -> None:
    (gl.glEnable if blend else gl.glDisable)(gl.GL_BLEND)
    if blend:
        gl.glBlendFuncSeparate(gl.GL_SRC_ALPHA, _DESTINATION_FACTORS[Blend(blend)], gl.GL_ZERO, gl.GL_ONE)
    gl.glDepthFunc(gl.GL_LESS if depth_test else gl.GL_ALWAYS)
    gl.glDepthMask(bool(depth_write))
    (gl.glEnable if cull else gl.glDisable)(gl.GL_CULL_FACE)
    if cull:
        gl.glCullFace(gl.GL_BACK if cull == Cull.CLOCKWISE else gl.GL_FRONT)


def projection_of(draws: DrawList) -> Projection:
    if draws.view is None or draws.planes is None:
        raise RenderError("a draw list needs a view before it can be painted")
    return Projection(draws.view, draws.planes)


class GlBackend:
    """All GPU state of one context. It can be rebuilt from a draw list at any time."""

    def __init__(self) -> None:
        check_version()
        self.programs, self.targets = Programs(), Targets()
        self.calls = 0
        self._flushes_pieces = is_llvmpipe()
        self._geometry, self._tables, self._textures = Geometry(), Tables(), Textures()
        self._blocks = gl.glGenBuffers(2).tolist()
        self._lights: Lights | None = None
        self._owner: object = None
        self._queue: SceneQueue | None = None
        self._looks: list[ShaderVariant] = []
        self._look_of_row = self._layers = np.empty(0, np.int64)

    def upload(self, queue: SceneQueue) -> Iterator[float]:
        """Sends what the queue needs and the GPU lacks, yielding the share done after each slice."""
        if queue is self._queue:
            return
        old, self._queue = self._queue, None
        if queue.primitives.owner is not self._owner:
            self._geometry.release()
            self._geometry, self._owner = Geometry(), queue.primitives.owner
        for share in self._geometry.prepare(queue.primitives, queue.primitive):
            yield share / 2
        if (
            old is None
            or old.primitive is not queue.primitive
            or old.primitives.materials is not queue.primitives.materials
        ):
            self._layers = self._textures.plan(queue.primitives.materials)
            looks, look_of_row = looks_of(queue, self._textures)
            for share in self._textures.upload(look.maps for look in looks):
                yield 0.5 + share / 2
            self._looks, self._look_of_row = looks, look_of_row
        self._lights = Lights(queue) if queue.snapshot.lights and len(queue) else None
        self._queue = queue

    def warm_up(self, draws: DrawList, target: Target) -> Iterator[float]:
        """Draws one row with each shader in turn, so that compiling them all never comes as one stall."""
        states, rows = draws.queue.states, draws.rows
        kinds = self._look_of_row[rows] * 8 + states.blend[rows] * 2 + states.depth_write[rows]
        examples = np.unique(kinds, return_index=True)[1]
        for done, example in enumerate(examples.tolist(), 1):
            target.bind()
            self.draw(draws.only(slice(example, example + 1)))
            yield done / len(examples)

    def frame(
        self,
        draws: DrawList,
        target: Target,
        style: DrawOverrides = AS_THE_ENGINE,
        between: Callable[[], None] | None = None,
    ) -> None:
        """Clears, then draws. `between` runs after the opaque pass, for what must lie behind glass."""
        target.clear(projection_of(draws).view.background)
        if between is None:
            self.draw(draws, style)
        else:
            self.draw(draws.only(draws.render_pass == OPAQUE), style)
            between()
            self.draw(draws.only(draws.render_pass != OPAQUE), style)

    def finish(self) -> None:
        gl.glFinish()

    def _send(self, binding: int, block: Array) -> None:
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, binding, self._blocks[binding])
        gl.glBufferData(gl.GL_UNIFORM_BUFFER, block.nbytes, block, gl.GL_STREAM_DRAW)

    def look_from(self, projection: Projection) -> None:
        self._send(CAMERA_BLOCK, projection.block())
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glDisable(gl.GL_DITHER)
        gl.glPointSize(POINT_SIZE)

    def draw(self, draws: DrawList, style: DrawOverrides = AS_THE_ENGINE) -> None:
        """Into whichever target is bound."""
        if len(draws):
            for _ in self.upload(draws.queue):
                pass
            for part in self._geometry.parts(draws.queue.primitives, draws.queue.primitive[draws.rows]):
                tints = style.tints if isinstance(style.tints, tuple) else style.tints[part]
                self.batch(draws.only(part), replace(style, tints=tints))()

    def batch(self, draws: DrawList, style: DrawOverrides, apart: bool = False) -> "Batch":
        """Sets everything up for drawing these rows, once or many times. With `apart`, each is a call of its own."""
        queue, projection = draws.queue, projection_of(draws)
        for _ in self.upload(queue):
            pass
        self._geometry.fetch(queue.primitives, queue.primitive[draws.rows])
        self._tables.update(queue.primitives, queue.transforms, projection.anchor, self._layers)
        if style.output in ("TINT", "FLAT"):
            self._tables.tint(queue.primitive[draws.rows], style.tints)
        self.look_from(projection)
        if self._lights:
            self._send(LIGHTS_BLOCK, self._lights.block(projection.view))
        return Batch(self, draws, style, projection.logarithmic, apart)


def _back_faces_first(draws: DrawList, cull: Array) -> tuple[Array, Array, Array]:
    """The rows with each two-sided blended one twice, their culling, and how often each is there."""
    queue, rows = draws.queue, draws.rows
    alpha = np.array(
        [each.alpha_mode in ("blend", "additive") and each.double_sided for each in queue.primitives.materials], bool
    )
    twice = alpha[queue.primitives.material[queue.primitive[rows]]] & (
        queue.primitives.topology[queue.primitive[rows]] == TRIANGLES
    )
    transform: Array = queue.transform[rows[twice]]
    mirrored = queue.transforms.mirrored[transform]
    first, cull = starts_of(1 + twice)[twice], np.repeat(cull, 1 + twice)
    cull[first], cull[first + 1] = Cull.COUNTERCLOCKWISE - mirrored, Cull.CLOCKWISE + mirrored
    return np.repeat(rows, 1 + twice), cull, 1 + twice


class Batch:
    """Runs of adjacent rows with the same look and state, each as spans of the index buffer."""

    def __init__(self, backend: GlBackend, draws: DrawList, style: DrawOverrides, log_depth: bool, apart: bool) -> None:
        self._backend, self._style, self._log_depth = backend, style, log_depth
        self._programs: dict[frozenset[str], Program] = {}
        self._used: tuple[Program | None, ShaderVariant | None] = None, None
        queue, geometry, states = draws.queue, backend._geometry, draws.queue.states
        rows, cull = draws.rows, states.cull[draws.rows] * (not style.back_faces)
        self.calls_per_draw = np.ones(len(rows), np.int64)
        if draws.engine.back_faces_first:
            rows, cull, self.calls_per_draw = _back_faces_first(draws, cull)
        primitive, overrides = queue.primitive[rows], (style.blend, style.depth_test, style.depth_write)
        state = [
            own[rows] if override is None else np.full(len(rows), override, np.int8)
            for own, override in zip((states.blend, states.depth_test, states.depth_write), overrides, strict=True)
        ] + [cull]
        look, corners = backend._look_of_row[rows], queue.primitives.topology[primitive]
        first, count, instanced = (
            geometry.first[primitive],
            queue.primitives.index_count[primitive],
            geometry.instanced[primitive],
        )
        plain = np.array([backend._flushes_pieces and not len(each.uv_rows) for each in backend._looks])[look]
        piece = starts_of(count * plain) // max(int(count.sum(dtype=np.int64)) // PIECES, LEAST_PIECE_INDICES)
        alike = (piece, look, corners, np.where(instanced, first, -1), *state)
        runs = np.arange(len(rows)) if apart else run_starts(*alike)

        spans = self._spans(first, count, instanced, runs)
        copied, streamed = ~instanced, None
        if len(spans) - len(runs) > max(STREAM_SPANS, count[copied].sum() / STREAM_SPAN_LENGTH):
            streamed = geometry.indices[concat_ranges(first[copied], count[copied])]
            first[copied] = starts_of(count[copied])
            spans = self._spans(first, count, instanced, runs)
        geometry.begin(streamed, primitive.astype(np.int32) if instanced.any() else primitive[:0])
        self._counts = np.add.reduceat(count * copied, spans).astype(np.int32)
        self._offsets = (first[spans] * 4).astype(np.uintp)
        first_span = np.searchsorted(spans, runs)
        self._runs = np.stack([
            look[runs], *(column[runs] for column in state), corners[runs], count[runs] * instanced[runs],
            runs, np.diff(runs, append=len(rows)), first_span, np.append(first_span[1:], len(spans)),
            np.diff(piece[runs], append=piece[-1]),
        ], 1).tolist()  # fmt: skip

    @staticmethod
    def _spans(first: Array, count: Array, instanced: Array, runs: Array) -> Array:
        breaks = np.zeros(len(first), bool)
        breaks[1:] = (first[1:] != first[:-1] + count[:-1]) & ~instanced[1:]
        breaks[runs] = True
        return np.flatnonzero(breaks)

    def __call__(self) -> None:
        for _ in self.runs():
            pass

    def runs(self) -> Iterator[None]:
        """Makes one call for each step."""
        backend, geometry = self._backend, self._backend._geometry
        last_look, last_state, self._used = -1, None, (None, None)
        if self._style.wireframe:
            gl.glPolygonMode(gl.GL_FRONT_AND_BACK, gl.GL_LINE)
        for look, *state, corners, instance_indices, row, rows, span, end, ends_piece in self._runs:
            if look != last_look:
                self._use(backend._looks[look])
            if state != last_state:
                set_state(*state)
            last_look, last_state = look, state
            if instance_indices:
                geometry.draw_instances(_PRIMITIVES[corners], instance_indices, int(self._offsets[span]), row, rows)
            else:
                geometry.draw_spans(_PRIMITIVES[corners], self._counts[span:end], self._offsets[span:end])
            backend.calls += 1
            if ends_piece:
                gl.glFlush()
            yield
        gl.glPolygonMode(gl.GL_FRONT_AND_BACK, gl.GL_FILL)
        for unit in range(MAP_UNITS):  # Qt shares the window's context, and expects its textures' own samplers.
            gl.glBindSampler(unit, 0)

    def _use(self, look: ShaderVariant) -> None:
        """Sets only what differs from the look before."""
        program = self._programs.get(look.defines) or self._programs.setdefault(look.defines, self._program(look))
        (last_program, last), self._used = self._used, (program, look)
        if program is not last_program:
            gl.glUseProgram(program.id)
        if len(look.uv_rows):
            self._backend._textures.bind(look.maps, last.maps if last else (None,) * MAP_UNITS)
            if program is not last_program or not last or look.uv_rows.tobytes() != last.uv_rows.tobytes():
                gl.glUniform3fv(program["uvRows"], len(look.uv_rows), look.uv_rows)
            if program is not last_program or not last or look.strengths != last.strengths:
                gl.glUniform2f(program["mapStrength"], *look.strengths)

    def _program(self, look: ShaderVariant) -> Program:
        style = self._style
        defines = set(look.defines if style.output in ("SHADED", "CAPTURE") else look.shape_defines)
        if self._backend._lights and "LIT" in defines:
            defines.add(f"LIGHTS {self._backend._lights.capacity}")
        defines.add(f"OUTPUT_{style.output}")
        if style.cut_outs:
            defines.discard("MASK")
        if style.faintest and "ALPHA" in look.defines:
            defines.add("DROP_FAINT")
        if style.wireframe:
            defines.add("WIREFRAME")
        if self._log_depth:
            defines.add("LOG_DEPTH")
        program = self._backend.programs.use("range.vert", "range.frag", frozenset(defines))
        if "DROP_FAINT" in defines:
            gl.glUniform1f(program["faintest"], style.faintest)
        return program
