"""Finds the triangles that cannot show, so that llvmpipe need not be sent them.

Those are the ones that face away, fall between the pixel centres or outside the picture, or lie behind an occluder.
A GPU drops them for next to nothing. llvmpipe shades their vertices and sets them up on one thread, and then searches
a tile for their pixels, which costs ten times as much as testing them first in cull.frag on all its threads. That
shader reads the buffers that draws read, so it sees each pose and each order of triangles.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import Cull, DepthTest, PipelineState
from okeditor.core.render.buffer_texture import BufferTexture
from okeditor.core.render.geometry import GeometryBuffers
from okeditor.core.render.gl import gl
from okeditor.core.render.gl_state import drawing_aside, set_state
from okeditor.core.render.occlusion import (
    CELL,
    OCCLUDER_AREAS,
    choose_occluders,
    furthest_depths,
    may_be_hidden,
    may_hide,
)
from okeditor.core.render.programs import Programs
from okeditor.core.render.target import Target

# Fewer triangles than the first number do not repay a test. Until the second number have been drawn in all, they do
# not repay compiling its shaders, so a single picture of a small scene goes without.
LEAST_TRIANGLES, TRIANGLES_BEFORE_COMPILING = 20_000, 200_000
# A cluster is up to this many adjacent triangles of one draw. It has one pixel, with a bit for each triangle.
CLUSTER = 16
CLUSTERS_IN_ROW, MOST_ROWS = 1024, 128

# The columns of the table of clusters, and the flags in the last of them, as in cull.frag.
_FIRST, _COUNT, _PRIMITIVE, _FLAGS = range(4)
_DROPS_CLOCKWISE, _DROPS_ANTICLOCKWISE, _MAY_BE_HIDDEN = 1, 2, 4
_CULL_FLAGS = {Cull.NONE: 0, Cull.BACK: _DROPS_CLOCKWISE, Cull.FRONT: _DROPS_ANTICLOCKWISE}
_TESTING = PipelineState(depth_test=DepthTest.ALWAYS, depth_write=False, cull=Cull.NONE)
# The offset is far more than rounding, so that an occluder's own draw still passes the depth test.
_OCCLUDING = PipelineState(polygon_offset=(1.0, 16.0))


class KeptTriangles(NamedTuple):
    tested: Array  # A mask of the draws. Points, lines and instanced meshes are not tested.
    counts: Array  # For each draw, the number of its indices below.
    indices: Array  # Those of the triangles that are left, in their order.


class TriangleCuller:
    def __init__(self, programs: Programs) -> None:
        self._programs, self._empty_array = programs, int(gl.glGenVertexArrays(1))
        self._clusters = BufferTexture("clusterTable", gl.GL_RGBA32I)
        self._indices = BufferTexture("indexTable", gl.GL_R32UI)
        self._positions = BufferTexture("positionTable", gl.GL_RGB32F)
        self._depths = BufferTexture("depthTable", gl.GL_R32F)
        self._triangles_seen = 0

    @cached_property
    def _results(self) -> Target:
        return Target((CLUSTERS_IN_ROW, MOST_ROWS))

    def cull(
        self,
        frame: Frame,
        states: Sequence[PipelineState],
        state: Array,
        geometry: GeometryBuffers,
        target: Target,
        defines: frozenset[str],
    ) -> KeptTriangles | None:
        """Returns None if a test is not worthwhile. It may put occluders in the depth, so the draws must then follow.

        The target is bound, and the camera and the tables are set. `state` has each draw's index into `states`.
        """
        primitives, primitive = frame.queue.primitives, frame.primitive
        tested = (primitives.topology[primitive] == TRIANGLES) & ~geometry.instanced[primitive]
        triangles = np.where(tested, primitives.index_count[primitive] // 3, 0)
        self._triangles_seen += (total := int(triangles.sum()))
        if total < LEAST_TRIANGLES or self._triangles_seen < TRIANGLES_BEFORE_COMPILING:
            return None
        if geometry.longest_buffer > self._indices.limit:
            return None
        flags = np.array([_CULL_FLAGS[each.cull] for each in states], np.int32)[state]
        flags[frame.mirrored & (flags > 0)] ^= _DROPS_CLOCKWISE | _DROPS_ANTICLOCKWISE
        flags |= np.where(may_be_hidden(states, state), _MAY_BE_HIDDEN, 0)
        draw, clusters = _clusters_of(geometry.first[primitive], triangles, primitive, flags)

        bits = self._test(clusters, geometry, target, defines)
        kept, by_area = bits[0], bits[1:]
        if by_area.any():
            by_area = np.where(may_hide(frame, states, state)[draw], by_area, 0)
            if (occluders := choose_occluders(by_area, target.size[0] * target.size[1])) is not None:
                self._draw_occluders(clusters, occluders, geometry, defines)
                self._depths.write(furthest_depths(target.read_depth_stencil()[::-1]))
                left = np.flatnonzero(kept)
                kept[left] = self._test(clusters[left], geometry, target, defines | {f"CELL {CELL}"})[0]
        counts = 3 * np.bincount(draw, np.bitwise_count(kept), len(frame)).astype(np.int64)
        return KeptTriangles(tested, counts, _indices_of(clusters, kept, geometry))

    def _test(self, clusters: Array, geometry: GeometryBuffers, target: Target, defines: frozenset[str]) -> Array:
        """Returns 4 x clusters sets of bits: the triangles that may show, and those of each of the OCCLUDER_AREAS."""
        defines |= {f"CLUSTERS_IN_ROW {CLUSTERS_IN_ROW}", f"OCCLUDER_AREAS vec3{OCCLUDER_AREAS}"}
        gl.glUniform2f(self._programs.use("screen.vert", "cull.frag", defines)["pictureSize"], *target.size)
        set_state(_TESTING)
        gl.glBindVertexArray(self._empty_array)
        table = np.zeros((-(-len(clusters) // CLUSTERS_IN_ROW), CLUSTERS_IN_ROW, 4), np.int32)
        table.reshape(-1, 4)[: len(clusters)] = clusters
        bits = np.empty(table.shape, np.uint16)
        index_buffer, position_buffer = geometry.index_and_position_buffers
        with drawing_aside(), self._indices.showing(index_buffer), self._positions.showing(position_buffer):
            for start in range(0, len(table), MOST_ROWS):
                self._clusters.write(rows := table[start : start + MOST_ROWS])
                self._results.bind_extra(gl.GL_RGBA16UI)
                gl.glViewport(0, 0, CLUSTERS_IN_ROW, len(rows))
                gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
                bits[start : start + MOST_ROWS] = self._results.read_bits(len(rows))
        return bits.reshape(-1, 4)[: len(clusters)].T.copy()

    def _draw_occluders(self, clusters: Array, bits: Array, geometry: GeometryBuffers, defines: frozenset[str]) -> None:
        program = self._programs.use("primitive.vert", "primitive.frag", defines | {"OUTPUT_NONE", "POLYGON_OFFSET"})
        gl.glUniform2f(program["polygonOffset"], *_OCCLUDING.polygon_offset)
        gl.glDrawBuffer(gl.GL_NONE)  # With only a colour mask, llvmpipe would still convert and store each colour.
        with_any = np.flatnonzero(bits)
        for cull, flag in _CULL_FLAGS.items():
            if len(own := with_any[clusters[with_any, _FLAGS] & ~_MAY_BE_HIDDEN == flag]):
                indices = _indices_of(clusters[own], bits[own], geometry)
                set_state(_OCCLUDING._replace(cull=cull))
                geometry.begin(indices, instance_ids=indices[:0])
                gl.glDrawElements(gl.GL_TRIANGLES, len(indices), gl.GL_UNSIGNED_INT, None)
        gl.glDrawBuffer(gl.GL_COLOR_ATTACHMENT0)


def _clusters_of(first: Array, triangles: Array, primitive: Array, flags: Array) -> tuple[Array, Array]:
    """Takes arrays with one entry for each draw. Returns the draw of each cluster, and the table of clusters."""
    counts = -(-triangles // CLUSTER)
    draw = np.repeat(np.arange(len(first)), counts)
    before = concat_ranges(np.zeros_like(counts), counts) * CLUSTER  # The triangles of its draw in earlier clusters.
    columns = first[draw] + 3 * before, np.minimum(triangles[draw] - before, CLUSTER), primitive[draw], flags[draw]
    return draw, np.stack(columns, 1, dtype=np.int32, casting="unsafe")


def _indices_of(clusters: Array, bits: Array, geometry: GeometryBuffers) -> Array:
    """Returns the indices of the triangles whose bits are set."""
    chosen = np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))
    # Bit k of cluster c is number c * CLUSTER + k, and its triangle starts 3 * k indices after the cluster.
    starts = np.repeat(clusters[:, _FIRST] - np.arange(len(clusters)) * (3 * CLUSTER), np.bitwise_count(bits))
    starts += 3 * chosen
    # Each entry of this view is the 12 bytes from one index on, which numpy picks much faster than rows of three.
    triples: Array = np.ndarray(len(geometry.indices) - 2, "V12", geometry.indices, strides=4)
    return triples[starts].view(np.uint32)
