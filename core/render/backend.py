"""The GL backend: owns everything on the GPU for one context, and draws any part of a frame in its order."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import takewhile

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import UNSEEN_UP_TO
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES
from okeditor.core.frame.frame import BACKDROP, Frame, Pass
from okeditor.core.frame.pipeline_state import DepthTest, Glass, PipelineState
from okeditor.core.frame.queue import Queue
from okeditor.core.render.batching import Batch, overridden_states, plan_batch
from okeditor.core.render.deep_color import DeepColor
from okeditor.core.render.fragment_buffer import FragmentBuffer
from okeditor.core.render.geometry import GeometryBuffers
from okeditor.core.render.gl import check_version, gl, has_llvmpipe_shortcuts, has_storage_buffers, is_llvmpipe
from okeditor.core.render.gl_state import set_state
from okeditor.core.render.lights import Lights
from okeditor.core.render.overrides import NO_OVERRIDES, DrawOverrides
from okeditor.core.render.programs import CAMERA_BLOCK, LIGHTS_BLOCK, MAP_UNITS, Program, Programs
from okeditor.core.render.projection import Projection
from okeditor.core.render.shader_variants import ShaderVariant, variants_of
from okeditor.core.render.tables import ShaderTables
from okeditor.core.render.target import Target, Targets
from okeditor.core.render.textures import Textures
from okeditor.core.render.triangle_culling import TriangleCuller

_GL_MODES = {POINTS: gl.GL_POINTS, LINES: gl.GL_LINES, TRIANGLES: gl.GL_TRIANGLES}
# The depth tests of append.glsl. The shader and the depth buffer may round one depth a step apart.
_PASSING_STEPS = {
    DepthTest.ALWAYS: (-(2**24), 2**24),
    DepthTest.LESS: (-(2**24), -2),
    DepthTest.LEQUAL: (-(2**24), 1),
    DepthTest.EQUAL: (-1, 1),
}


def draw_ids(frame: Frame) -> Array:
    """Returns the number by which the shaders know each draw.

    A vertex carries only its primitive instance, so a uniform adds an offset to tell a second draw of it apart.
    """
    ids: Array = frame.primitive + frame.repeat.astype(np.int64) * len(frame.queue.primitives.node)
    return ids


class GlBackend:
    """It holds nothing that cannot be rebuilt from a frame, so a lost context costs only time."""

    def __init__(self) -> None:
        check_version()
        self.programs, self.targets = Programs(), Targets()
        self.calls, self._deep_color = 0, DeepColor(self.programs)
        self.fragment_buffer = FragmentBuffer() if has_storage_buffers() else None
        # Only llvmpipe gets flushes in the middle of a frame. Under zink they corrupt captured fragments.
        self._flushes = is_llvmpipe()
        self._packs_color = has_llvmpipe_shortcuts()
        self._culler = TriangleCuller(self.programs) if has_llvmpipe_shortcuts() else None
        self._geometry, self._tables, self._textures = GeometryBuffers(), ShaderTables(), Textures(self.programs)
        self._uniform_buffers = gl.glGenBuffers(2).tolist()
        # What was made for the queue that was uploaded last.
        self._queue: Queue | None = None
        self._owner: object = None
        self._lights: Lights | None = None
        self._variants: list[ShaderVariant] = []
        self._variant_of_row = self._texture_layers = np.empty(0, np.int64)

    def forgo_shortcuts(self) -> None:
        """Makes llvmpipe take the plain path, as a GPU does. The shortcuts are tested and timed against that."""
        self._packs_color, self._culler = False, None

    def upload(self, queue: Queue) -> Iterator[float]:
        """Sends what the queue needs and the GPU lacks, yielding the share done after each slice."""
        if queue is self._queue:
            return
        old, self._queue, primitives = self._queue, None, queue.primitives
        if primitives.owner is not self._owner:
            self._geometry.release()
            self._geometry, self._owner = GeometryBuffers(), primitives.owner
        for share in self._geometry.prepare(primitives, queue.primitive):
            yield share / 2
        if old is None or old.primitive is not queue.primitive or old.primitives.materials is not primitives.materials:
            self._texture_layers = self._textures.plan(primitives.materials)
            variants, variant_of_row = variants_of(queue, self._textures)
            for share in self._textures.upload(variant.maps for variant in variants):
                yield 0.5 + share / 2
            self._variants, self._variant_of_row = variants, variant_of_row
        self._lights = Lights(queue) if len(queue) and queue.lights else None
        self._queue = queue

    def warm_up(self, frame: Frame, target: Target, overrides: DrawOverrides = NO_OVERRIDES) -> Iterator[float]:
        """Makes one draw with each shader and state in turn, so that compiling them all never comes as one stall."""
        deque(self.upload(frame.queue), maxlen=0)
        pipeline = self._variant_of_row[frame.rows] * len(frame.states) + frame.state_index
        examples = np.unique(pipeline, return_index=True)[1]
        self.clear(frame, target)  # A backdrop can be copied only from a target of the frame's format.
        for done, example in enumerate(examples.tolist(), 1):
            target.bind()
            self.draw(frame.only(slice(example, example + 1)), overrides)
            yield done / len(examples)

    def clear(self, frame: Frame, target: Target) -> None:
        """Makes a target ready for this frame, and leaves it bound."""
        target.set_srgb(frame.blends_in_linear_light)
        target.clear(frame.view.background)

    def render(
        self,
        frame: Frame,
        target: Target,
        overrides: DrawOverrides = NO_OVERRIDES,
        before_blending: Callable[[], None] | None = None,
    ) -> None:
        """Clears, and then draws. The callback runs after the opaque passes, for guides that lie behind glass."""
        self.clear(frame, target)
        if before_blending is None:
            return self.draw(frame, overrides)
        self.draw(frame.only(frame.before_blending), overrides)
        before_blending()
        self.draw(frame.only(~frame.before_blending), overrides)

    def draw(self, frame: Frame, overrides: DrawOverrides = NO_OVERRIDES) -> None:
        """Draws into whichever target is bound."""
        deque(self.draw_stepwise(frame, overrides), maxlen=0)

    def draw_stepwise(self, frame: Frame, overrides: DrawOverrides, call_per_draw: bool = False) -> Iterator[None]:
        """Makes one GL call for each step."""
        if not len(frame):
            return
        deque(self.upload(frame.queue), maxlen=0)
        if overrides.output == "SHADED" and frame.has_glass:
            yield from self._draw_passes(frame.only(frame.before_blending), overrides, call_per_draw)
            self._make_backdrop(frame, overrides)
            frame = frame.only(~frame.before_blending)
        yield from self._draw_passes(frame, overrides, call_per_draw)

    def _make_backdrop(self, frame: Frame, overrides: DrawOverrides) -> None:
        """Copies the bound target, adds the frame's draws to the backdrop, and binds the result for glass to sample."""
        bound = self.targets.bound()

        def copy(use: str) -> Target:
            target = self.targets.get(use, frame.view.size)
            target.set_srgb(frame.blends_in_linear_light)
            target.copy_from(bound.framebuffer)
            return target

        copy("opaque copy").bind_texture("backdrop")
        if len(added := replace(frame.only(frame.to_backdrop), target=BACKDROP)):
            (backdrop := copy("backdrop")).bind()
            deque(self._draw_passes(added, overrides, call_per_draw=False), maxlen=0)
            backdrop.bind_texture("backdrop")
        bound.bind()

    def _draw_passes(self, frame: Frame, overrides: DrawOverrides, call_per_draw: bool) -> Iterator[None]:
        def is_deep(each: Pass) -> bool:
            return each.depth_sorted and each.blend_space == "linear" and overrides.output == "SHADED"

        for render_pass, group in frame.pass_groups(lambda each: (each.camera, each.blend_space, is_deep(each))):
            with self._deep_color.drawing_into(self.targets.bound()) if is_deep(render_pass) else nullcontext():
                for part in self._geometry.parts(frame.queue.primitives, frame.primitive[group]):
                    chosen = group[part]
                    tints = overrides.tints if isinstance(overrides.tints, tuple) else overrides.tints[chosen]
                    own = frame if len(chosen) == len(frame) else frame.only(chosen)
                    yield from self._draw_part(own, render_pass, replace(overrides, tints=tints), call_per_draw)

    def finish(self) -> None:
        gl.glFinish()

    def set_camera(self, projection: Projection) -> None:
        self._send(CAMERA_BLOCK, projection.block())
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glDisable(gl.GL_DITHER)

    def _send(self, binding: int, block: Array) -> None:
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, binding, self._uniform_buffers[binding])
        gl.glBufferData(gl.GL_UNIFORM_BUFFER, block.nbytes, block, gl.GL_STREAM_DRAW)

    def _draw_part(
        self, frame: Frame, render_pass: Pass, overrides: DrawOverrides, call_per_draw: bool
    ) -> Iterator[None]:
        """These draws share a camera and a blend space, and their geometry fits on the GPU at once."""
        queue, projection = frame.queue, Projection(render_pass.camera or frame.camera)
        self._geometry.fetch(queue.primitives, frame.primitive)
        self._tables.update(queue.primitives, queue.transforms, projection.anchor, self._texture_layers)
        if overrides.output in ("TINT", "FLAT"):
            self._tables.tint(draw_ids(frame), overrides.tints)
        self.set_camera(projection)
        if self._lights:
            self._send(LIGHTS_BLOCK, self._lights.block(projection.view))

        target, defines = self.targets.find_bound(), frozenset(["LOG_DEPTH"] if projection.logarithmic else [])
        kept = None
        if self._culler and target and not call_per_draw and _may_cull(target, overrides):
            kept = self._culler.cull(frame, *overridden_states(frame, overrides), self._geometry, target, defines)
        variant = self._variant_of_row[frame.rows]
        batch = plan_batch(frame, overrides, self._geometry, variant, self._flushes, call_per_draw, kept)
        self._geometry.begin(batch.streamed_indices, batch.instance_ids)
        # With GL_FRAMEBUFFER_SRGB the GPU decodes the target, blends in linear light, and encodes the result.
        is_linear = render_pass.blend_space == "linear" and overrides.output == "SHADED"
        packs = self._packs_color and overrides.output == "SHADED" and not is_linear
        switches = {"LINEAR_OUTPUT": is_linear, "WIREFRAME": overrides.wireframe, "PACKS_COLOR": packs}
        defines |= {name for name, is_on in switches.items() if is_on}
        if is_linear:
            gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
        if overrides.wireframe:
            gl.glPolygonMode(gl.GL_FRONT_AND_BACK, gl.GL_LINE)
        if packs and target and target.samples == 1:
            # Only the first runs, since each change of framebuffer is a flush.
            opaque = list(takewhile(lambda run: batch.states[run.state].replaces_color, batch.runs))
            target.bind_packed()
            yield from self._submit(batch._replace(runs=opaque), overrides, defines, len(queue.primitives.node))
            target.bind()
            batch = batch._replace(runs=batch.runs[len(opaque) :])
        yield from self._submit(batch, overrides, defines, len(queue.primitives.node))

        # Qt shares the window's context, and expects these as OpenGL starts them.
        gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
        gl.glPolygonMode(gl.GL_FRONT_AND_BACK, gl.GL_FILL)
        gl.glDisable(gl.GL_POLYGON_OFFSET_FILL)
        gl.glColorMask(True, True, True, True)
        gl.glBlendEquation(gl.GL_FUNC_ADD)
        for unit in range(MAP_UNITS):
            gl.glBindSampler(unit, 0)

    def _submit(
        self, batch: Batch, overrides: DrawOverrides, defines: frozenset[str], instances: int
    ) -> Iterator[None]:
        """Makes one call for each run, and sets only what differs from the run before."""
        programs: dict[tuple[frozenset[str], int], Program] = {}
        program: Program | None = None
        variant: ShaderVariant | None = None
        state: PipelineState | None = None
        last_state, last_repeat = (-1, 0), None
        for run in batch.runs:
            wanted, is_new_state = self._variants[run.variant], run.state != last_state[0]
            if wanted is not variant or is_new_state:
                if (key := (wanted.defines, run.state)) not in programs:
                    programs[key] = self._program(wanted, batch.states[run.state], overrides, defines)
                if is_new_program := programs[key] is not program:
                    program, last_repeat = programs[key], None
                    gl.glUseProgram(program.id)
                if is_new_program or wanted is not variant:
                    wanted.bind(programs[key], variant, is_new_program)
                if is_new_program or is_new_state:
                    _set_uniforms(programs[key], batch.states[run.state])
                variant = wanted
            if program and run.repeat != last_repeat and overrides.output != "SHADED":
                gl.glUniform1i(program["drawIdOffset"], (last_repeat := run.repeat) * instances)
            if (run.state, run.mirrored) != last_state:
                set_state(batch.states[run.state], bool(run.mirrored), state)
                state, last_state = batch.states[run.state], (run.state, run.mirrored)

            mode, spans = _GL_MODES[run.topology], slice(run.first_span, run.end_span)
            if run.instanced_indices:
                offset = int(batch.span_offsets[run.first_span])
                self._geometry.draw_instances(mode, run.instanced_indices, offset, run.first_draw, run.draw_count)
            else:
                self._geometry.draw_spans(mode, batch.span_counts[spans], batch.span_offsets[spans])
            self.calls += 1
            if run.flush_after:
                gl.glFlush()
            yield

    def _program(
        self, variant: ShaderVariant, state: PipelineState, overrides: DrawOverrides, common: frozenset[str]
    ) -> Program:
        output = "NONE" if overrides.output == "SHADED" and not any(state.color_mask) else overrides.output
        is_shaded = output in ("SHADED", "CAPTURE", "APPEND")
        defines = {*(variant.defines if is_shaded else variant.shape_defines), *common, f"OUTPUT_{output}"}
        if output == "CHANNEL":
            defines |= variant.channel_defines(overrides.channel)
        if self._lights and "LIT" in defines:
            defines.add(f"LIGHTS {self._lights.capacity}")
        if state.alpha_cutoff is not None:
            defines |= {"OWN_CUTOFF", "MASK"}
        if any(state.polygon_offset):
            defines.add("POLYGON_OFFSET")
        if state.keeps_tangents and any(each.startswith("NORMAL_TEXTURE") for each in defines):
            defines.add("KEEPS_TANGENTS")
        if state.glass == Glass.SOLID:
            defines.discard("TRANSMISSION")
        if state.glass == Glass.BACKDROP and output == "SHADED":
            defines.add("BACKDROP")
        if not overrides.alpha_test:
            defines.discard("MASK")
        may_blend = "ALPHA" in variant.defines or "OWN_CUTOFF" in defines
        if overrides.min_alpha and may_blend:
            defines.add("MIN_ALPHA")
        if not overrides.clear_texels and may_blend:
            defines.add(f"CLEAR_TEXELS {(UNSEEN_UP_TO + 0.5) / 255}")
        program = self.programs.use("primitive.vert", "primitive.frag", frozenset(defines))
        if "MIN_ALPHA" in defines:
            gl.glUniform1f(program["minAlpha"], overrides.min_alpha)
        return program


def _may_cull(target: Target, overrides: DrawOverrides) -> bool:
    """Culling is for whole pictures of filled triangles, sampled at pixel centres.

    Fragments are captured without it, and so must be counted without it, whether in a shader or in the stencil.
    """
    counts = overrides.output in ("COUNT", "CAPTURE", "APPEND") or gl.glIsEnabled(gl.GL_STENCIL_TEST)
    is_whole = target.is_whole and overrides.faces is None
    return is_whole and target.samples == 1 and not overrides.wireframe and not counts


def _set_uniforms(program: Program, state: PipelineState) -> None:
    if state.alpha_cutoff is not None:
        gl.glUniform1f(program["alphaCutoff"], state.alpha_cutoff)
    if any(state.polygon_offset):
        gl.glUniform2f(program["polygonOffset"], *state.polygon_offset)
    if (location := program["passingSteps"]) >= 0:
        gl.glUniform2i(location, *_PASSING_STEPS[state.depth_test])
