"""What a glTF file holds and how large each part is, whether or not any object uses it.

Opening reads only what is drawn, so this goes back to the JSON. Nothing has checked an entry that nothing uses, and a
broken reference in one counts as no data.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from okeditor.core.data.image import Image
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import COMPONENT_TYPES, WIDTHS, Buffers
from okeditor.core.formats.gltf.material_reader import image_name
from okeditor.core.formats.gltf.primitive_reader import TOPOLOGY_OF_MODE, TRIANGLE_LIST, drawable_primitives
from okeditor.core.formats.gltf.references import collect_references, objects_in, values_at
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.images import try_image
from okeditor.core.formats.load_context import LoadContext


class Size(NamedTuple):
    file_bytes: int
    gpu_bytes: int


class FileMesh(NamedTuple):
    """`blocks` has the size of each accessor and each Draco view, by a key that meshes share if they share the data."""

    name: str
    primitives: int
    triangles: int
    vertices: int
    blocks: dict[Hashable, Size]
    materials: tuple[int | None, ...]


class FileImageEntry(NamedTuple):
    """`image` is a placeholder if it cannot be read. `data` is empty only if it is missing."""

    image: Image
    data: bytes


class TextureUse(NamedTuple):
    """`slot` is the file's word for it, such as "clearcoatTexture". `images` are the texture's alternative sources."""

    slot: str
    images: frozenset[int]


class _NamedMesh(schema.Mesh):
    name: Any = None


class FileContents:
    """`material_textures` has a list for each material. `other_textures` belong to the model, such as its thumbnail."""

    def __init__(self, source: SourceFile) -> None:
        def entries(name: str, kind: type) -> tuple[Any, ...]:
            # One call for a whole array would keep every other thread waiting, the window's too.
            return tuple(map(msgspec.json.Decoder(kind, strict=False).decode, source.array(name)))

        self._token = object()
        self._gltf = gltf = schema.Gltf(
            images=entries("images", schema.Image),
            accessors=entries("accessors", schema.Accessor),
            buffer_views=entries("bufferViews", schema.BufferView),
            buffers=entries("buffers", schema.Buffer),
        )
        # Every side file that could be read was read on opening. This reads no other.
        context = LoadContext(source.context.path, side_files=dict(source.context.side_files), self_contained=True)
        self._new_buffers = partial(Buffers, gltf, source.container.binary, context, lambda uri: False)
        self._meshes = entries("meshes", _NamedMesh)
        self._digests: dict[int, bytes | None] = {}
        self.meshes = [self._measure(index, mesh) for index, mesh in enumerate(self._meshes)]
        buffers = self._new_buffers()
        self.images = [self._image(source, buffers, index) for index in range(len(gltf.images))]

        self._texture_images = [
            frozenset(collect_references("textures", [each], defaultdict(set))["images"])
            for each in source.read_only_entries("textures")
        ]
        self.material_textures = [self._textures_of(each) for each in source.read_only_entries("materials")]
        self.other_textures: list[TextureUse] = []
        if source.is_vrm:
            self._add_vrm_textures(source.member("extensions", {}))

    # Meshes

    def _measure(self, index: int, mesh: _NamedMesh) -> FileMesh:
        accessors, blocks = self._gltf.accessors, dict[Hashable, Size]()
        parts = [mesh.primitives[part] for part in drawable_primitives(self._gltf, mesh)]
        triangles = 0
        for primitive in parts:
            counted = primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices
            if TOPOLOGY_OF_MODE[primitive.mode] == TRIANGLES and counted < len(accessors):
                count = accessors[counted].count
                triangles += count // 3 if primitive.mode == TRIANGLE_LIST else count - 2
            for accessor in _accessors_of(primitive).values():
                if accessor < len(accessors):
                    blocks[self._token, accessor] = self._accessor_size(accessors[accessor])
            if draco := primitive.extensions and primitive.extensions.draco:
                blocks[self._token, "draco", draco.buffer_view] = Size(self._view_bytes(draco.buffer_view)[0], 0)
        positions = {each.attributes["POSITION"] for each in parts}
        vertices = sum(accessors[at].count for at in positions if at < len(accessors))
        name = mesh.name if isinstance(mesh.name, str) and mesh.name else f"meshes[{index}]"
        return FileMesh(name, len(parts), triangles, vertices, blocks, tuple(each.material for each in parts))

    def _view_bytes(self, index: int) -> tuple[int, int]:
        """Returns a buffer view's length in the file, and its length once meshopt has been decoded."""
        if index >= len(self._gltf.buffer_views):
            return 0, 0
        view = self._gltf.buffer_views[index]
        compressed = view.extensions and (view.extensions.ext_meshopt or view.extensions.khr_meshopt)
        return (compressed or view).byte_length, view.byte_length

    def _accessor_size(self, accessor: schema.Accessor) -> Size:
        """An accessor in a compressed view gets its share of that view's bytes."""
        value_bytes = WIDTHS.get(accessor.type, 0) * _component_bytes(accessor.component_type)
        unpacked, in_file = accessor.count * value_bytes, 0
        if accessor.buffer_view is not None:
            stored, decoded = self._view_bytes(accessor.buffer_view)
            in_file = unpacked * stored // max(decoded, 1)
        if sparse := accessor.sparse:
            in_file += sparse.count * (value_bytes + _component_bytes(sparse.indices.component_type))
        return Size(in_file, unpacked)

    def mesh_digests(self, indices: list[int]) -> list[bytes | None]:
        """Meshes with equal digests have the same geometry. One whose data cannot be read gets None."""
        buffers = self._new_buffers()
        for index in indices:
            if index not in self._digests:
                try:
                    self._digests[index] = self._digest(self._meshes[index], buffers)
                except LoadError:
                    self._digests[index] = None
        return [self._digests[index] for index in indices]

    def _digest(self, mesh: schema.Mesh, buffers: Buffers) -> bytes:
        digest = hashlib.sha256(repr(mesh.weights).encode())
        for primitive in mesh.primitives:
            digest.update(f"mode {primitive.mode}".encode())
            if draco := primitive.extensions and primitive.extensions.draco:
                digest.update(buffers.view(draco.buffer_view, ""))
            for name, index in sorted(_accessors_of(primitive).items()):
                digest.update(name.encode())
                if not draco or (name != "indices" and name not in draco.attributes):
                    values = buffers.accessor(index, WIDTHS.values(), "")
                    digest.update(f"{values.dtype} {values.shape} {self._gltf.accessors[index].normalized}".encode())
                    digest.update(np.ascontiguousarray(values).data)
        return digest.digest()

    # Textures

    def _image(self, source: SourceFile, buffers: Buffers, index: int) -> FileImageEntry:
        image = source.images.get(index)
        if image is None:
            name = image_name(self._gltf.images[index], index)
            image = try_image(source.context, name, partial(buffers.image, index), None)
        try:
            return FileImageEntry(image, image.encoded or buffers.image(index))
        except LoadError:
            return FileImageEntry(image, b"")

    def _use(self, slot: str, texture: Any) -> TextureUse:
        is_valid = isinstance(texture, int) and 0 <= texture < len(self._texture_images)
        return TextureUse(slot, self._texture_images[texture] if is_valid else frozenset())

    def _textures_of(self, material: Any) -> list[TextureUse]:
        return [
            self._use(slot, info["index"])
            for holder in objects_in(material)
            for slot, info in holder.items()
            if slot != "extras" and isinstance(info, dict) and "index" in info
        ]

    def _add_vrm_textures(self, extensions: Any) -> None:
        """VRM 0.x keeps a second list of materials, in the order of glTF's own."""
        for uses, properties in zip(
            self.material_textures, values_at([extensions], "VRM/materialProperties/*"), strict=False
        ):
            for textures in values_at([properties], "textureProperties"):
                uses += [self._use(*each) for each in textures.items()] if isinstance(textures, dict) else []
        self.other_textures += [self._use("thumbnail", each) for each in values_at([extensions], "VRM/meta/texture")]
        for image in values_at([extensions], "VRMC_vrm/meta/thumbnailImage"):
            if isinstance(image, int):
                self.other_textures.append(TextureUse("thumbnail", frozenset([image])))


def _component_bytes(component_type: int) -> int:
    return np.dtype(COMPONENT_TYPES.get(component_type, "<i4")).itemsize


def _accessors_of(primitive: schema.Primitive) -> dict[str, int]:
    targets = {f"{name} {at}": index for at, each in enumerate(primitive.targets) for name, index in each.items()}
    return primitive.attributes | targets | ({} if primitive.indices is None else {"indices": primitive.indices})


def contents_of(source: SourceFile) -> FileContents:
    """Reads a file's contents once, and keeps them for as long as the file is open."""
    contents: FileContents = source.contents or FileContents(source)
    source.contents = contents
    return contents
