"""Splits a .gltf or .glb into its JSON and its binary chunks, and parses the JSON."""

import re
import struct
from typing import NamedTuple

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.json_limits import check_json_limits
from okeditor.core.formats.gltf.sanitising import sanitise
from okeditor.core.formats.gltf.schema import Gltf, Header
from okeditor.core.formats.load_context import decode_text

MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*\{")
# Group 1 is a lone surrogate. Escaped backslashes and whole surrogate pairs are matched only to be skipped.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_OLD_VERSION = "it is glTF 1.0, and only glTF 2.0 can be opened"


class _SchemaError(LoadError):
    """The JSON does not fit the schema. The message starts with the location."""


class Container(NamedTuple):
    """A file's JSON, and the type and body of each GLB chunk that follows it."""

    json: bytes | memoryview
    chunks: list[tuple[bytes, memoryview]]

    @property
    def binary(self) -> memoryview | None:
        return next((body for kind, body in self.chunks if kind == BINARY_CHUNK), None)


def unpack(data: bytes) -> Container:
    if not data.startswith(MAGIC):
        if not _JSON_START.match(data, 0, 1 << 20):
            raise LoadError("it is not a glTF file: it starts with neither JSON nor a GLB header")
        return Container(_as_json(data), [])
    if len(data) < 20:
        raise LoadError(f"it is truncated: it ends after {len(data)} bytes, inside the GLB header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise LoadError(_OLD_VERSION if version == 1 else f"GLB version {version} is unknown")
    if length > len(data) + 3:  # Some exporters count padding that they do not write.
        raise LoadError(f"it is truncated: the header promises {length:,} bytes, and there are {len(data):,}")
    chunks, at = [], 12
    while at + 8 <= min(length, len(data)):
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > len(data) + 3:
            raise LoadError(f"it is truncated: the chunk at byte {at:,} runs past the end")
        chunks.append((kind, memoryview(data)[at + 8 : at + 8 + size]))
        at += 8 + size
    if not chunks or chunks[0][0] != JSON_CHUNK:
        raise LoadError("its first GLB chunk is not JSON")
    text = _as_json(bytes(chunks[0][1]))  # If this changes nothing, a view of `data` is kept in place of the copy.
    return Container(chunks[0][1][: len(text)] if data.startswith(text, 20) else text, chunks[1:])


def _as_json(data: bytes) -> bytes:
    """Converts JSON to UTF-8, without the zeros that some exporters pad it with, or the end-of-file mark of DOS."""
    if not data.isascii() or b"\0" in data[:4]:
        data = decode_text(data).lstrip("\ufeff").encode()
    if b"\\" in data:  # JavaScript leaves a lone surrogate where it cuts a name in the middle of a character.
        data = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
    check_json_limits(data)
    return data.rstrip(b"\0\x1a ") if data[-1:] in b"\0\x1a" else data


def open_gltf(data: bytes) -> tuple[Container, Gltf]:
    """Unpacks and parses a file. A top-level member that does not fit the schema is sanitised, and tried once more.

    The container that is returned then holds the sanitised JSON.
    """
    container, tried = unpack(data), set[str]()
    while True:
        try:
            return container, parse(container.json)
        except _SchemaError as error:
            member = re.split(r"[.\[:]", str(error))[0]
            if member in tried or not (text := sanitise(bytes(container.json), member)):
                raise
            container = container._replace(json=text)
            tried.add(member)


def parse(text: bytes | memoryview) -> Gltf:
    try:
        try:
            gltf = msgspec.json.decode(text, type=Gltf, strict=False)
        except msgspec.ValidationError:
            _check_version(msgspec.json.decode(text, type=Header))
            raise
    except msgspec.ValidationError as error:
        cause, _, location = str(error).partition(" - at `$.")
        raise _SchemaError(f"{location.rstrip('`')}: {cause}" if location else cause) from None
    except msgspec.DecodeError as error:
        if position := re.search(r"\(byte (\d+)\)", str(error)):
            at, text = int(position[1]), bytes(text)
            line = max(text.count(b"\n", 0, at), text.count(b"\r", 0, at)) + 1
            word = re.match(rb"-?(?:NaN|Inf\w*)", text[at : at + 20], re.IGNORECASE)
            cause = f"{word[0].decode()} is not a number that JSON allows" if word else str(error)
            raise LoadError(f"line {line}: {cause}") from None
        raise LoadError("it is truncated: its JSON ends too early" if "trunc" in str(error) else str(error)) from None
    _check_version(gltf)
    return gltf


def _check_version(header: Header) -> None:
    if header.asset is None:
        raise LoadError("it is JSON but not glTF: it has no 'asset'")
    version, min_version = str(header.asset.version), header.asset.min_version
    if (major := version.partition(".")[0]) != "2":
        raise LoadError(_OLD_VERSION if major == "1" else f"glTF version {version} is unknown")
    # A later 2.x can be read as 2.0, unless the file says that it cannot.
    if [int(number) for number in re.findall(r"\d{1,9}", str(min_version or ""))[:2]] > [2, 0]:
        raise LoadError(f"asset.minVersion: it needs a reader of glTF {min_version}, and only glTF 2.0 can be opened")
