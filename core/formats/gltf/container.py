"""Takes a .gltf or .glb apart into its JSON and its binary chunk."""

import re
import struct
from typing import NamedTuple

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.schema import Gltf, Header
from okeditor.core.formats.reading import decode_text

MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
_OLD_VERSION = "it is glTF 1.0, and only glTF 2.0 can be opened"


class Container(NamedTuple):
    json: bytes | memoryview
    chunks: list[tuple[bytes, memoryview]]

    @property
    def binary(self) -> memoryview | None:
        return next((body for kind, body in self.chunks if kind == BINARY_CHUNK), None)


def unpack(data: bytes) -> Container:
    if not data.startswith(MAGIC):
        if not data.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{"):
            raise LoadError("it is not a glTF file: it starts with neither JSON nor a GLB header")
        return Container(decode_text(data).encode(), [])
    if len(data) < 20:
        raise LoadError(f"it is truncated: it ends after {len(data)} bytes, inside the GLB header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise LoadError(_OLD_VERSION if version == 1 else f"GLB version {version} is unknown")
    if length > len(data):
        raise LoadError(f"it is truncated: the header promises {length:,} bytes, and there are {len(data):,}")
    chunks, at = [], 12
    while at + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > len(data):
            raise LoadError(f"it is truncated: the chunk at byte {at:,} runs past the end")
        chunks.append((kind, memoryview(data)[at + 8 : at + 8 + size]))
        at += 8 + size
    if not chunks or chunks[0][0] != JSON_CHUNK:
        raise LoadError("its first GLB chunk is not JSON")
    text = chunks[0][1]
    padding = len(text[-8:]) - len(bytes(text[-8:]).rstrip(b"\0"))  # Some exporters pad with zeros.
    return Container(text[: len(text) - padding], chunks[1:])


def parse(text: bytes | memoryview) -> Gltf:
    try:
        try:
            gltf = msgspec.json.decode(text, type=Gltf, strict=False)
        except msgspec.ValidationError:
            _check_version(msgspec.json.decode(text, type=Header))
            raise
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        raise LoadError(f"{place.rstrip('`')}: {cause}" if place else cause) from None
    except msgspec.DecodeError as error:
        if position := re.search(r"\(byte (\d+)\)", str(error)):
            line = bytes(text[: int(position[1])]).count(b"\n") + 1
            raise LoadError(f"line {line}: {error}") from None
        raise LoadError("it is truncated: its JSON ends too early") from None
    except UnicodeDecodeError:
        raise LoadError("its JSON is not UTF-8") from None
    except RecursionError:
        raise LoadError("its JSON is nested too deeply") from None
    _check_version(gltf)
    return gltf


def _check_version(header: Header) -> None:
    if header.asset is None:
        raise LoadError("it is JSON but not glTF: it has no 'asset'")
    version = str(header.asset.version)
    if not version.startswith("2"):
        raise LoadError(_OLD_VERSION if version.startswith("1") else f"glTF version {version} is unknown")
