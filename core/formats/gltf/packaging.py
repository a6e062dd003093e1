"""Serialises an output as a .glb or a .gltf, and queues the side files that it needs at its destination."""

import base64
import struct
from urllib.parse import quote

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import SideFiles
from okeditor.core.formats.gltf.container import BINARY_CHUNK, JSON_CHUNK, MAGIC
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.references import spans_of
from okeditor.core.formats.gltf.side_files import SideFileCopier
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.images import media_type


def package(output: Output, as_glb: bool, stem: str, side_files: SideFiles | None, edited: bool = True) -> bytes:
    """Returns the bytes of the model's file. Without `side_files`, no side file is written."""
    base = output.base
    was_glb = base is not None and base.is_glb
    # Put back the buffers that pruning has rewritten. Those that are side files are dealt with next.
    binary: bytes | memoryview = (base.container.binary or b"") if base else b""
    for index, data in output.buffers.items():
        entry = output.entry("buffers", index)
        if "uri" not in entry:
            binary = data
        elif entry["uri"].startswith("data:"):
            entry["uri"] = _data_uri(data)
    # Embed the side files if a .gltf becomes a .glb, or else copy them to the destination.
    embeds = as_glb and not was_glb
    if base and embeds:
        binary = _embed(output, base)
    if base and side_files:
        copier = SideFileCopier(output, base, side_files)
        if not embeds:
            copier.buffers_and_images()
        copier.files_of_extensions()
        edited |= copier.changed
    if base and not edited and as_glb == was_glb:
        return base.data

    # Find a home for the old binary chunk, and for the data that edits have added.
    buffers = output.array("buffers")
    has_chunk = bool(binary) and bool(buffers) and "uri" not in output.entry("buffers", 0)
    if has_chunk and not as_glb:
        uri = quote(side_files.add(f"{stem}.bin", bytes(binary))) if side_files else _data_uri(binary)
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
        # The new data goes inside the JSON, so that one rename commits the whole save.
        index = output.append("buffers", {"byteLength": len(output.binary), "uri": _data_uri(output.binary)})
        for view in output.new_views:
            view["buffer"] = index
    if not as_glb:
        compact = base is not None and not was_glb and b"\n" not in bytes(base.container.json[:200])
        return output.json() if compact else msgspec.json.format(output.json(), indent=_indent(base)) + b"\n"
    others = [(kind, body) for kind, body in base.container.chunks if kind != BINARY_CHUNK] if base else []
    return _glb([(JSON_CHUNK, output.json()), *([(BINARY_CHUNK, binary)] if binary else []), *others])


def _indent(base: SourceFile | None) -> int:
    """Returns the indentation of the original JSON, or 2."""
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


def _embed(output: Output, base: SourceFile) -> bytes:
    """Joins the buffers into one, which it returns for the binary chunk, and moves the images into buffer views."""
    binary, kept = bytearray(), list[Json]()
    moved: dict[int, tuple[int, int]] = {}  # For each old buffer, its new index and its offset there.
    for index, entry in enumerate(output.base_entries("buffers")):
        try:
            # All the data is taken, since views may reach past a careless byteLength.
            data = output.buffers.get(index) or base.buffers.buffer(index, "buffers")
        except LoadError:  # Some buffers have no data, such as meshopt's fallback.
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
    for view in output.base_entries("bufferViews"):
        for span in spans_of(view):
            span["buffer"], shift = moved.get(span["buffer"], (span["buffer"], 0))
            if shift:
                span["byteOffset"] = span.get("byteOffset", 0) + shift
    for index, entry in enumerate(output.base_entries("images")):
        if "uri" in entry:
            try:
                if entry["uri"] in output.withheld:
                    raise LoadError("no object uses it now")
                image = base.image(index)
            except LoadError as error:
                output.note(f"Only the name of the texture '{entry['uri'][:80]}' is saved: {str(error)[:200]}.")
                continue
            del entry["uri"]
            entry.update(bufferView=output.add_view(image), mimeType=media_type(image))
    return bytes(binary)
