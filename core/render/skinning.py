"""Skinning and morphing on the GPU. Transform feedback poses each mesh once, into the buffers that draws read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from okeditor.core.data.skin import PosedMesh, Rig
from okeditor.core.render.buffer_texture import BufferTexture
from okeditor.core.render.gl import gl
from okeditor.core.render.gl_state import drawing_aside
from okeditor.core.render.programs import Program
from okeditor.core.render.target import Target


class GpuSkinning:
    def __init__(self) -> None:
        self._program = Program("pose.vert", "pose.frag", (), ("posedPosition", "posedNormal"))
        self._pose = BufferTexture("poseTable", gl.GL_RGBA32F)
        self._rigs: dict[Rig, BufferTexture] = {}
        self._empty_array = int(gl.glGenVertexArrays(1))

    @cached_property
    def _target(self) -> Target:
        """Nothing is rasterised, but a draw call needs a complete framebuffer. Making it binds it."""
        return Target((1, 1))

    @drawing_aside()
    def pose(self, meshes: Sequence[tuple[PosedMesh, int]], positions: int, normals: int) -> None:
        """Takes each mesh with the index of its first vertex in the two buffers that it is written to."""
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, self._target.framebuffer)
        # The pose table has, for each mesh, a texel for each active morph target, and three for each joint.
        texels, starts = [], [0]
        for mesh, _ in meshes:
            active = np.flatnonzero(mesh.morph)
            texels.append(np.stack([active, mesh.morph[active], *np.zeros((2, len(active)))], 1))
            texels.append(np.empty((0, 4)) if mesh.palette is None else mesh.palette[:, :3].reshape(-1, 4))
            starts.append(starts[-1] + len(texels[-2]) + len(texels[-1]))
        self._pose.write(np.concatenate([*texels, np.zeros((1, 4))], dtype=np.float32))
        gl.glUseProgram(self._program.id)
        gl.glBindVertexArray(self._empty_array)
        gl.glEnable(gl.GL_RASTERIZER_DISCARD)
        for (mesh, first), start, morphs in zip(meshes, starts, texels[::2], strict=False):
            count, sets = len(mesh.rig.joints), mesh.rig.joints.shape[1] // 4
            self._bind_table(mesh.rig).bind()
            gl.glUniform4i(self._program["sizes"], count, sets, start, len(morphs))
            gl.glUniform1i(self._program["skinned"], mesh.palette is not None)
            for index, buffer in enumerate((positions, normals)):
                gl.glBindBufferRange(gl.GL_TRANSFORM_FEEDBACK_BUFFER, index, buffer, first * 12, count * 12)
            gl.glBeginTransformFeedback(gl.GL_POINTS)
            gl.glDrawArrays(gl.GL_POINTS, 0, count)
            gl.glEndTransformFeedback()
        gl.glDisable(gl.GL_RASTERIZER_DISCARD)
        for index in range(2):
            gl.glBindBufferBase(gl.GL_TRANSFORM_FEEDBACK_BUFFER, index, 0)

    def _bind_table(self, rig: Rig) -> BufferTexture:
        """Returns the rig's vertices as layers with one texel for each vertex.

        The layers come in pairs: positions and normals; joints and weights for each set of four; and the offsets of
        positions and normals for each morph target.
        """
        if rig not in self._rigs:
            count, sets = len(rig.joints), rig.joints.shape[1] // 4
            layers = np.zeros((1 + sets + len(rig.targets), 2, count, 4), np.float32)
            layers[0, 0, :, :3] = rig.rest.positions
            layers[0, 1, :, :3] = 0 if rig.rest.normals is None else rig.rest.normals
            for at, values in enumerate((rig.joints, rig.weights)):
                layers[1 : 1 + sets, at] = values.reshape(count, sets, 4).transpose(1, 0, 2)
            layers[1 + sets :, ..., :3] = rig.targets.reshape(-1, count, 2, 3).transpose(0, 2, 1, 3)
            self._rigs[rig] = BufferTexture("bindTable", gl.GL_RGBA32F)
            self._rigs[rig].write(layers)
        return self._rigs[rig]

    def release(self) -> None:
        for each in (self._pose, *self._rigs.values()):
            each.release()
        self._target.release()
        gl.glDeleteVertexArrays(1, [self._empty_array])
        gl.glDeleteProgram(self._program.id)
