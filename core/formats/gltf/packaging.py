"""Lays a glTF out as a .glb or a .gltf, with the side files that it needs where it is going."""

import base64
import struct
from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf.container import BINARY_CHUNK, JSON_CHUNK, MAGIC
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.source import Json, Source
from okeditor.core.formats.images import media_type
from okeditor.core.formats.reach import Side
from okeditor.core.formats.reading import read_file

# Takes the relative name wanted for a side file and its bytes, and returns the name that it gets.
Place = Callable[[str, bytes], str]

_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def package(
    output: Output, as_glb: bool, stem: str, place: Place | None, edited: bool = True, at_home: bool = False
) -> bytes:
    """Without `place` no side file is written. `at_home` says that the file stays in the folder that it came from."""
    base = output.base
    was_glb = base is not None and base.data.startswith(MAGIC)
    binary: bytes | memoryview = (base.container.binary or b"") if base else b""
    if base and as_glb and not was_glb:
        binary = _embed(output, base)
    elif base and place:
        edited |= _relocate(output, base, place, at_home)
    if base and not edited and as_glb == was_glb:
        return base.data

    buffers = output.array("buffers")
    has_chunk = bool(binary) and bool(buffers) and "uri" not in output.entry("buffers", 0)
    if has_chunk and not as_glb:
        uri = quote(place(f"{stem}.bin", bytes(binary))) if place else _data_uri(binary)
        output.entry("buffers", 0).update(uri=uri, byteLength=len(binary))
    if output.binary and as_glb and (has_chunk or not buffers):
        padding = bytes(-len(binary) % 4)
        for view in output.new_views:
            view["byteOffset"] += len(binary) + len(padding)
        binary = b"".join([binary, padding, output.binary])
        if not buffers:
            buffers.append({})
        output.entry("buffers", 0)["byteLength"] = len(binary)
    elif output.binary:
        # Inside the JSON, so that one rename commits the whole save.
        index = output.append("buffers", {"byteLength": len(output.binary), "uri": _data_uri(output.binary)})
        for view in output.new_views:
            view["buffer"] = index
    if not as_glb:
        compact = base is not None and not was_glb and b"\n" not in bytes(base.container.json[:200])
        return output.json() if compact else msgspec.json.format(output.json(), indent=_indent(base)) + b"\n"
    others = [(kind, body) for kind, body in base.container.chunks if kind != BINARY_CHUNK] if base else []
    return _glb([(JSON_CHUNK, output.json()), *([(BINARY_CHUNK, binary)] if binary else []), *others])


def _indent(base: Source | None) -> int:
    second = bytes(base.container.json[:200]).partition(b"\n")[2] if base else b""
    return len(second) - len(second.lstrip(b" ")) or 2


def _data_uri(data: bytes | bytearray | memoryview) -> str:
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def _glb(chunks: list[tuple[bytes, bytes | memoryview]]) -> bytes:
    parts: list[bytes | memoryview] = []
    for kind, body in chunks:
        padding = (b" " if kind == JSON_CHUNK else b"\0") * (-len(body) % 4)
        parts += [struct.pack("<I4s", len(body) + len(padding), kind), body, padding]
    return b"".join([struct.pack("<4sII", MAGIC, 2, 12 + sum(map(len, parts))), *parts])


def _relocate(output: Output, base: Source, place: Place, at_home: bool) -> bool:
    """Returns whether any URI had to change."""
    changed = False
    for name, side in (("buffers", Side.BUFFER), ("images", Side.IMAGE)):
        for index in range(len(base.array(name))):
            uri = output.entry(name, index).get("uri", "data:")
            if uri in base.reading.side_files and not (at_home and _still_there(base, uri, side)):
                wanted = unquote(uri).replace("\\", "/")
                path = PurePosixPath(wanted)
                stays_inside = not path.is_absolute() and ".." not in path.parts and ":" not in wanted
                given = place(wanted if stays_inside else path.name, base.reading.side_files[uri])
                if given != wanted:
                    output.entry(name, index)["uri"], changed = quote(given), True
    return changed


def _still_there(base: Source, uri: str, side: Side) -> bool:
    """A texture may have been repainted since, but a buffer that has changed no longer fits our JSON."""
    try:
        path = base.buffers.locate(uri, side)
        return side is Side.IMAGE or read_file(path) == base.reading.side_files[uri]
    except LoadError:
        return False


def _embed(output: Output, base: Source) -> bytes:
    """Joins the buffers into one for the binary chunk, and moves the images into views."""
    binary, kept = bytearray(), list[Json]()
    moved: dict[int, tuple[int, int]] = {}
    for index in range(len(base.array("buffers"))):
        entry = output.entry("buffers", index)
        try:
            data = base.buffers.buffer(index, "buffers")  # All of it: views may reach past a careless byteLength.
        except LoadError:  # Such as meshopt's fallback buffer, which has no data.
            kept.append(entry)
            moved[index] = len(kept), 0
            continue
        binary += bytes(-len(binary) % 4)
        moved[index] = 0, len(binary)
        binary += data
    if moved:
        first = {key: value for key, value in output.entry("buffers", 0).items() if key != "uri" and not moved[0][0]}
        binary = binary or bytearray(4)
        output.array("buffers")[:] = [first | {"byteLength": len(binary)}, *kept]
    for index in range(len(base.array("bufferViews"))):
        view = output.entry("bufferViews", index)
        for span in (view, *(value for name, value in view.get("extensions", {}).items() if name in _MESHOPT)):
            span["buffer"], shift = moved.get(span["buffer"], (span["buffer"], 0))
            if shift:
                span["byteOffset"] = span.get("byteOffset", 0) + shift
    for index in range(len(base.array("images"))):
        entry = output.entry("images", index)
        if "uri" in entry:
            try:
                image = base.buffers.image(index)
            except LoadError:
                output.note(f"The texture '{entry['uri'][:80]}' could not be read, so only its name is saved.")
                continue
            del entry["uri"]
            entry.update(bufferView=output.add_view(image), mimeType=media_type(image))
    return bytes(binary)
