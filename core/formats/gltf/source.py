"""A glTF file as it was opened: its bytes, and what was read from them. Saving writes the difference from this."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.skin import Skin
from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import digest_of
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.container import MAGIC, Container, parse
from okeditor.core.formats.gltf.primitive_reader import ATTRIBUTES
from okeditor.core.formats.gltf.references import used_uris
from okeditor.core.formats.images import is_complete_image, media_type
from okeditor.core.formats.load_context import LoadContext, read_file
from okeditor.core.formats.path_resolution import FileRole
from okeditor.core.store.store import Store

Json = dict[str, Any]
# The endings of the keys under which glTF and its extensions name a file. Each has a pattern of its own, because three
# searches for a fixed first letter take an eighth of the time of one search for any of them.
_FILE_KEYS = ("ur[il]", "U(?:r[il]|R[IL])", "src")
FILE_KEY = f"(?:{'|'.join(_FILE_KEYS)})"
_FILE_MEMBERS = [re.compile(key.encode() + rb'"\s*:\s*(?!"data:)("(?:[^"\\]|\\.){0,2048}")') for key in _FILE_KEYS]
# All that `Buffers` reads. Nodes and meshes, once parsed, would stay in memory for nothing.
_DATA_MEMBERS = ("asset", "buffers", "bufferViews", "accessors", "images")


class _Number(Decimal):
    """A number that keeps every digit as it passes through. It can be an index too, which JSON may write as 3.0."""

    def __index__(self) -> int:
        return int(self)


def _encodable(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else Decimal(number)


decode = msgspec.json.Decoder(float_hook=_Number).decode
encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_encodable).encode


class SourceFile:
    def __init__(self, data: bytes, container: Container, context: LoadContext) -> None:
        self.data, self.container, self.context = data, container, context
        self.is_glb = data.startswith(MAGIC)
        self.materials: Sequence[Material] = ()
        self.textures: dict[int, Texture] = {}  # The image and the sampler of each entry that a material has drawn.
        self.images: dict[int, Image] = {}  # The images that materials have read, by index.
        self.meshes: Sequence[Mesh] = ()  # The primitives as they were read. An edit makes other Mesh objects.
        self.is_vrm = False
        # Where VRM 0.x stands in for a material: what its glTF entry alone describes.
        self.replaced_materials: dict[int, Material] = {}
        self.skins: Sequence[Skin] = ()
        # For each mesh that has any, the primitives that were left out because they have nothing to draw.
        self.empty_primitives: dict[int, set[int]] = {}
        # The entries that edits released before these bytes were written, as for a recovery copy. Saving prunes them.
        # It is None if the bytes are those of the user's file.
        self.released: dict[str, list[int]] | None = None
        # For each URI, the copy that the last save made of its file. The user now works on that copy.
        self.copied_to: dict[str, Path] = {}
        self.contents: Any = None  # What `contents_of` has measured, once it has been asked.
        self._arrays: dict[str, list[msgspec.Raw]] = {}

    @property
    def material_count(self) -> int:
        """The number of the file's own materials. Their ids are their indices, and glTF's default comes after them."""
        return len(self.materials) - 1

    def remember(self, store: Store) -> None:
        """Records the scene data as it was loaded, for a save to compare with, and makes this the store's file."""
        data = store.data
        self.trs, self.names = data.nodes.trs.copy(), tuple(data.names)
        self.extras, self.lenses, self.lights = dict(data.extras), dict(data.lenses), dict(data.lights)
        self.roots = {key: list(data.children[key]) for key in store.scenes}
        store.sources.file, store.sources.loaded = self, data.nodes.count
        store.sources.touched.clear()

    def described_material(self, index: int) -> Material:
        """Returns the material that an entry of `materials` describes, which a save patches."""
        return self.replaced_materials.get(index) or self.materials[index]

    def has_unread_parts(self, mesh: int, part: int) -> bool:
        """Whether a primitive, or its mesh, has more than a Mesh holds and a name: targets, attributes or metadata."""
        entry = self.entry("meshes", mesh)
        primitive = entry["primitives"][part]
        extensions = {*(entry.get("extensions") or ()), *(primitive.get("extensions") or ())}
        has_own = entry.get("extras") or primitive.get("extras") or primitive.get("targets")
        is_known = primitive["attributes"].keys() <= ATTRIBUTES.keys() and extensions <= {"KHR_draco_mesh_compression"}
        return bool(has_own) or not is_known

    def unread_parts_of_material(self, index: int) -> bytes:
        """Returns the extensions and the extras of a material, which may hold more than a Material does."""
        entry = self.entry("materials", index) if index < len(self.array("materials")) else {}
        return encode([entry[name] for name in ("extensions", "extras") if entry.get(name)])

    @cached_property
    def members(self) -> dict[str, msgspec.Raw]:
        return msgspec.json.decode(self.container.json, type=dict[str, msgspec.Raw])

    def array(self, name: str) -> list[msgspec.Raw]:
        if name not in self._arrays:
            self._arrays[name] = msgspec.json.decode(self.members.get(name, b"[]"), type=list[msgspec.Raw])
        return self._arrays[name]

    def entry(self, name: str, index: int) -> Json:
        """Decodes an entry afresh, so that the caller may change it."""
        entry: Json = decode(self.array(name)[index])
        return entry

    def member(self, name: str, default: Any) -> Any:
        return decode(self.members[name]) if name in self.members else default

    @cached_property
    def buffers(self) -> Buffers:
        context = LoadContext(self.context.path, side_files=self.context.side_files)
        of_data = {name: self.members[name] for name in _DATA_MEMBERS if name in self.members}
        return Buffers(parse(encode(of_data)), self.container.binary, context, self.uses_file)

    def read_only_entries(self, name: str) -> list[Any]:
        """Decodes a whole array quickly, for reading only: its floats may lose digits."""
        entries = msgspec.json.Decoder(float_hook=float).decode(self.members.get(name, b"[]"))
        return entries if isinstance(entries, list) else []

    @cached_property
    def _used_uris(self) -> set[str]:
        return used_uris(cache(self.read_only_entries))

    def uses_file(self, uri: str) -> bool:
        return uri in self._used_uris

    @cached_property
    def has_pointers(self) -> bool:
        return b"KHR_animation_pointer" in bytes(self.members.get("animations", b""))

    @cached_property
    def uris(self) -> list[str]:
        """Lists every file that the JSON names, in a buffer, an image or any extension."""
        found = (msgspec.json.decode(text) for each in _FILE_MEMBERS for text in each.findall(self.container.json))
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def digest(self) -> str:
        return digest_of(self.data)

    def image(self, index: int) -> bytes:
        """Returns an image as its file holds it now, since it may have been repainted after the model was opened."""
        data, uri = self.buffers.image(index), self.entry("images", index).get("uri")
        if uri in self.context.side_files:
            with suppress(LoadError):
                now = read_file(self.copied_to.get(uri) or self.buffers.locate(uri, FileRole.IMAGE))
                return now if now == data or (media_type(now) and is_complete_image(now)) else data
        return data
