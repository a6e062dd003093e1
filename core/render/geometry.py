"""The vertices and indices of every primitive instance, in a few shared buffers.

GL 3.3 cannot tell a shader which draw of a multi-draw call it is in. So a small mesh is *copied* for each primitive
instance that uses it, with that instance's id in every vertex, and any run of draws can become one call. A large
mesh with several users is stored once, and drawn with GPU instancing.

A software rasteriser keeps its buffers in our own memory. There, past a limit, the copies are only a cache, and a
frame uploads those that it needs part by part.
"""

import ctypes
from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.data.mesh import ATTRIBUTE_WIDTHS, Mesh
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.skin import PosedMesh
from okeditor.core.render.gl import draw_elements, gl, is_software
from okeditor.core.render.skinning import GpuSkinning
from okeditor.core.render.triangle_orders import TriangleOrders

LARGEST_COPIED_MESH = 2048
COPIED_VERTEX_BUDGET = 32_000_000
MOST_COPIES_IN_RAM, CACHED_VERTICES, PART_VERTICES = 6_000_000, 2_500_000, 500_000
VERTICES_PER_SLICE = 250_000
PRIMITIVE_LOCATION = len(ATTRIBUTE_WIDTHS)

_DEFAULTS = dict.fromkeys(ATTRIBUTE_WIDTHS, 0) | {"colors": 1}


def _largest_copied(primitives: PrimitiveInstances) -> int:
    return min(LARGEST_COPIED_MESH, COPIED_VERTEX_BUDGET // len(primitives.mesh))


class _Buffer:
    """Rows of `width` 4-byte numbers, in a buffer that grows."""

    def __init__(self, width: int) -> None:
        self.id, self.width, self._capacity = 0, width, 0

    def reserve(self, used: int, wanted: int) -> None:
        if wanted <= self._capacity:
            return
        old, self.id, self._capacity = self.id, int(gl.glGenBuffers(1)), wanted + used // 2
        gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, self.id)
        gl.glBufferData(gl.GL_COPY_WRITE_BUFFER, self._capacity * self.width * 4, None, gl.GL_STATIC_DRAW)
        if old:
            gl.glBindBuffer(gl.GL_COPY_READ_BUFFER, old)
            gl.glCopyBufferSubData(gl.GL_COPY_READ_BUFFER, gl.GL_COPY_WRITE_BUFFER, 0, 0, used * self.width * 4)
            gl.glDeleteBuffers(1, [old])

    def write(self, start: int, rows: Array) -> None:
        gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, self.id)
        gl.glBufferSubData(gl.GL_COPY_WRITE_BUFFER, start * self.width * 4, rows.nbytes, rows)


class GeometryBuffers:
    def __init__(self) -> None:
        # By primitive instance: where its indices start, or -1 if it is not resident; and whether it shares them.
        self.first = np.empty(0, np.int64)
        self.instanced = np.empty(0, bool)
        self.indices = np.empty(0, np.uint32)  # A copy of the index buffer, for streaming it in a frame's order.
        self._index_buffer, self._primitive_buffer = _Buffer(1), _Buffer(1)
        self._attributes: dict[str, _Buffer] = {}
        self._stream_buffer, self._instance_buffer = map(int, gl.glGenBuffers(2))
        self._copied_array, self._instanced_array = map(int, gl.glGenVertexArrays(2))
        self._first_vertex = np.empty(0, np.int64)
        self._shared: dict[int, int] = {}  # By mesh id, the first index of each mesh that is stored once.
        self._posed: dict[int, Mesh] = {}  # By primitive instance, the pose that its vertices are in.
        self._skinning: GpuSkinning | None = None
        self._orders = TriangleOrders()
        self._vertices = self._index_count = self._vertex_room = 0
        # Geometry for a single frame lies at the end of the buffers. These are its table, and where it starts.
        self._transient: tuple[PrimitiveInstances, int, int] | None = None
        self._counted, self._is_cache = 0, False

    @property
    def index_and_position_buffers(self) -> tuple[int, int]:
        return self._index_buffer.id, self._attributes["positions"].id

    @property
    def longest_buffer(self) -> int:
        """The number of indices or of vertices, whichever is more."""
        return max(self._index_count, self._vertices)

    def prepare(self, primitives: PrimitiveInstances, wanted: Array) -> Iterator[float]:
        """Makes the wanted primitive instances resident, a slice at a time, unless there are too many to keep."""
        if primitives.lasting > self._counted * 1.1 and is_software():
            self._counted, copied = primitives.lasting, primitives.vertex_count <= _largest_copied(primitives)
            users = np.bincount(primitives.mesh)[primitives.mesh[copied]]
            self._is_cache = (primitives.vertex_count[copied] * (1 - 1 / users)).sum() > MOST_COPIES_IN_RAM
        return self._upload(primitives, wanted[:0] if self._is_cache else wanted)

    def parts(self, primitives: PrimitiveInstances, primitive: Array) -> list[slice]:
        """Splits these primitive instances into stretches, each of which `fetch` can make resident at once."""
        if not self._is_cache:
            return [slice(None)]
        sizes = np.minimum(primitives.vertex_count[primitive], LARGEST_COPIED_MESH)
        starts = run_starts(starts_of(sizes) // PART_VERTICES).tolist()
        return list(map(slice, starts, [*starts[1:], None]))

    def fetch(self, primitives: PrimitiveInstances, primitive: Array) -> None:
        """If the buffers are a cache, fills it with these, and first empties it if they would not fit."""
        if self._is_cache and len(missing := primitive[self.first[primitive] < 0]):
            if (
                self._vertices + np.minimum(primitives.vertex_count[missing], LARGEST_COPIED_MESH).sum()
                > CACHED_VERTICES
            ):
                self.first[:], self._shared, self._posed, self._transient = -1, {}, {}, None
                self._vertices, self._index_count, self._orders = 0, 0, TriangleOrders()
            for _ in self._upload(primitives, primitive):
                pass
            gl.glFinish()  # Or the triangles of many parts would pile up, waiting for their pixels.

    def _upload(self, primitives: PrimitiveInstances, wanted: Array) -> Iterator[float]:
        """Uploads those that are missing. They end up side by side in the order given, which makes long spans."""
        if self._transient and (self._transient[0] is not primitives or (self.first[wanted] < 0).any()):
            old, self._vertices, self._index_count = self._transient
            self.first[old.lasting :] = -1
            self._transient = None
        if len(primitives.mesh) > primitives.lasting and self._transient is None:
            self.first[primitives.lasting :] = -1  # An older queue's submissions may have the ids of newer instances.
        if (extra := len(primitives.mesh) - len(self.first)) > 0:
            self.first = np.append(self.first, np.full(extra, -1))
            self.instanced = np.append(self.instanced, np.zeros(extra, bool))
            self._first_vertex = np.append(self._first_vertex, np.zeros(extra, np.int64))
        if len(missing := wanted[self.first[wanted] < 0]):
            yield from self._upload_missing(primitives, missing)
        self._follow_poses(primitives)
        if changed := self._orders.follow(primitives, self.first, self.indices, has_grown=len(missing) > 0):
            self._index_buffer.write(changed.start, self.indices[changed])

    def _upload_missing(self, primitives: PrimitiveInstances, missing: Array) -> Iterator[float]:
        missing = missing[np.sort(np.unique(missing, return_index=True)[1])]
        yield from self._upload_lasting(primitives, missing[missing < primitives.lasting])
        if len(transient := missing[missing >= primitives.lasting]):
            # What draw_self submits goes last, where the next frame's submissions overwrite it.
            self._transient = primitives, self._vertices, self._index_count
            self.instanced[transient] = False
            self._reserve(primitives, transient)
            self._append(primitives, transient)

    def _follow_poses(self, primitives: PrimitiveInstances) -> None:
        due = {
            primitive: mesh
            for primitive in primitives.posed
            if isinstance(mesh := primitives.meshes[primitives.mesh[primitive]], PosedMesh)
            and self.first[primitive] >= 0
            and self._posed.get(primitive) is not mesh
        }
        if due:
            self._skinning = self._skinning or GpuSkinning()
            buffers = (self._attribute(name).id for name in ("positions", "normals"))
            self._skinning.pose(
                [(mesh, int(self._first_vertex[primitive])) for primitive, mesh in due.items()], *buffers
            )
            for primitive, mesh in due.items():
                for name in mesh.rig.color_targets:
                    self._attribute(name).write(int(self._first_vertex[primitive]), getattr(mesh, name))
            self._posed.update(due)

    def _attribute(self, name: str) -> _Buffer:
        if name not in self._attributes:
            buffer = self._attributes[name] = _Buffer(ATTRIBUTE_WIDTHS[name])
            buffer.reserve(0, self._vertex_room)
            buffer.write(0, np.full((self._vertices, buffer.width), _DEFAULTS[name], np.float32))
            self._set_vertex_arrays()
        return self._attributes[name]

    def _upload_lasting(self, primitives: PrimitiveInstances, missing: Array) -> Iterator[float]:
        # A large mesh with several users is stored for the first of them, its original, and the rest point there.
        mesh = primitives.mesh[missing]
        if (shared := primitives.vertex_count[missing] > _largest_copied(primitives)).any():
            shared &= (np.bincount(primitives.mesh)[mesh] > 1) & ~np.isin(missing, primitives.posed)
        self.instanced[missing] = shared
        meshes, first_use = np.unique(mesh[shared], return_index=True)
        originals = missing[shared][first_use[~np.isin(meshes, np.fromiter(self._shared, np.int64))]]
        stored = np.concatenate([originals, missing[~shared]])
        self._reserve(primitives, stored)
        ends = np.cumsum(primitives.vertex_count[stored], dtype=np.int64)
        done = 0
        for piece in np.split(stored, np.flatnonzero(np.diff(ends // VERTICES_PER_SLICE)) + 1):
            if len(piece):
                self._append(primitives, piece)
                done += len(piece)
                yield done / len(stored)
        self._shared.update(zip(primitives.mesh[originals].tolist(), self.first[originals].tolist(), strict=True))
        self.first[missing[shared]] = [self._shared[each] for each in mesh[shared].tolist()]

    def _reserve(self, primitives: PrimitiveInstances, stored: Array) -> None:
        self._vertex_room = self._vertices + int(primitives.vertex_count[stored].sum(dtype=np.int64))
        for buffer in (self._primitive_buffer, *self._attributes.values()):
            buffer.reserve(self._vertices, self._vertex_room)
        wanted = self._index_count + int(primitives.index_count[stored].sum(dtype=np.int64))
        self._index_buffer.reserve(self._index_count, wanted)
        if wanted > len(self.indices):
            old, self.indices = self.indices, np.empty(wanted + self._index_count // 2, np.uint32)
            self.indices[: self._index_count] = old[: self._index_count]

    def _append(self, primitives: PrimitiveInstances, piece: Array) -> None:
        """Writes a copy of each of these primitive instances at the end of the buffers."""
        # The distinct meshes are joined once, and `vertex_source` then picks each copy's vertices from the result.
        used, example, which = np.unique(primitives.mesh[piece], return_index=True, return_inverse=True)
        meshes = [primitives.meshes[each] for each in used.tolist()]
        vertex_count, index_count = primitives.vertex_count[piece], primitives.index_count[piece]
        vertex_source = concat_ranges(starts_of(vertex_count[example])[which], vertex_count)
        for name, width in ATTRIBUTE_WIDTHS.items():
            columns = [getattr(mesh, name) for mesh in meshes]
            if name not in self._attributes and all(column is None for column in columns):
                continue
            blank = np.full((vertex_count.max(), width), _DEFAULTS[name], np.float32)
            filled = [blank[: len(m.positions)] if c is None else c for m, c in zip(meshes, columns, strict=True)]
            self._attribute(name).write(self._vertices, np.concatenate(filled, dtype=np.float32).take(vertex_source, 0))
        self._primitive_buffer.write(self._vertices, np.repeat(piece.astype(np.int32), vertex_count))

        indices = np.concatenate([mesh.indices for mesh in meshes], dtype=np.uint32, casting="unsafe")
        indices = indices[concat_ranges(starts_of(index_count[example])[which], index_count)]
        self._first_vertex[piece] = self._vertices + starts_of(vertex_count)
        indices += np.repeat(self._first_vertex[piece].astype(np.uint32), index_count)
        self._index_buffer.write(self._index_count, indices)
        self.indices[self._index_count : self._index_count + len(indices)] = indices
        self.first[piece] = self._index_count + starts_of(index_count)
        self._vertices += len(vertex_source)
        self._index_count += len(indices)
        self._set_vertex_arrays()

    def _set_vertex_arrays(self) -> None:
        for array in (self._copied_array, self._instanced_array):
            gl.glBindVertexArray(array)
            for location, name in enumerate(ATTRIBUTE_WIDTHS):
                if buffer := self._attributes.get(name):
                    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.id)
                    gl.glEnableVertexAttribArray(location)
                    gl.glVertexAttribPointer(location, buffer.width, gl.GL_FLOAT, False, 0, None)
            gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, self._index_buffer.id)
            gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._primitive_buffer.id)
            gl.glEnableVertexAttribArray(PRIMITIVE_LOCATION)
            gl.glVertexAttribIPointer(PRIMITIVE_LOCATION, 1, gl.GL_INT, 0, None)
            gl.glVertexAttribDivisor(PRIMITIVE_LOCATION, array == self._instanced_array)

    def begin(self, streamed: Array | None, instance_ids: Array) -> None:
        """Binds the buffers for a batch. With `streamed`, copied meshes are drawn from those indices."""
        gl.glBindVertexArray(self._copied_array)
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, self._index_buffer.id if streamed is None else self._stream_buffer)
        if streamed is not None:
            gl.glBufferData(gl.GL_ELEMENT_ARRAY_BUFFER, streamed.nbytes, streamed, gl.GL_STREAM_DRAW)
        if len(instance_ids):
            gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._instance_buffer)
            gl.glBufferData(gl.GL_ARRAY_BUFFER, instance_ids.nbytes, instance_ids, gl.GL_STREAM_DRAW)

    def draw_spans(self, mode: int, counts: Array, byte_offsets: Array) -> None:
        if len(counts) == 1:  # PyOpenGL takes several times longer over arrays.
            draw_elements(mode, int(counts[0]), gl.GL_UNSIGNED_INT, ctypes.c_void_p(int(byte_offsets[0])))
            return
        offsets = byte_offsets.ctypes.data_as(ctypes.POINTER(ctypes.c_void_p))
        gl.glMultiDrawElements(mode, counts, gl.GL_UNSIGNED_INT, offsets, len(counts))

    def draw_instances(self, mode: int, count: int, byte_offset: int, first_instance: int, instances: int) -> None:
        gl.glBindVertexArray(self._instanced_array)
        gl.glVertexAttribIPointer(PRIMITIVE_LOCATION, 1, gl.GL_INT, 0, ctypes.c_void_p(first_instance * 4))
        gl.glDrawElementsInstanced(mode, count, gl.GL_UNSIGNED_INT, ctypes.c_void_p(byte_offset), instances)
        gl.glBindVertexArray(self._copied_array)

    def release(self) -> None:
        if self._skinning:
            self._skinning.release()
        buffers = [buffer.id for buffer in (self._index_buffer, self._primitive_buffer, *self._attributes.values())]
        gl.glDeleteBuffers(len(buffers) + 2, [*buffers, self._stream_buffer, self._instance_buffer])
        gl.glDeleteVertexArrays(2, [self._copied_array, self._instanced_array])
