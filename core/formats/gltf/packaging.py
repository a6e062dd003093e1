"""Serialises an output as a .glb or a .gltf, and queues the side files that it needs at its destination."""

import base64
import struct
from contextlib import suppress
from urllib.parse import quote

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import Pieces, SideFiles
from okeditor.core.formats.gltf.buffer_files import is_own, name_for
from okeditor.core.formats.gltf.container import BINARY_CHUNK, JSON_CHUNK, MAGIC
from okeditor.core.formats.gltf.output import Output, get_extension
from okeditor.core.formats.gltf.references import referred_to, spans_of
from okeditor.core.formats.gltf.renumbering import renumber, undeclare_removed_extensions
from okeditor.core.formats.gltf.side_files import SideFileCopier
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.images import media_type


def as_glb_bytes(output: Output) -> bytes:
    """Returns a whole GLB, for use in memory."""
    return b"".join(package(output, True, "", None))


def package(
    output: Output, as_glb: bool, stem: str, side_files: SideFiles | None, edited: bool = True, copies: bool = True
) -> Pieces:
    """Returns the contents of the model's file.

    Without `side_files`, no side file is written. Without `copies`, only those with new data are.
    """
    base = output.base
    was_glb = base is not None and base.is_glb
    embeds = as_glb and not was_glb
    # Changed data goes to a side file if the model has its data in such files, or if a GLB becomes a .gltf.
    has_buffer_files = any(not _is_embedded(each) for each in output.read_only_entries("buffers") if "uri" in each)
    data_files = side_files if not embeds and (has_buffer_files or (was_glb and not as_glb)) else None

    # 1. Find the binary chunk, and a buffer for the data that edits have added.
    binary: bytes | memoryview = (base.container.binary or b"") if base else b""
    if base and embeds:
        binary = _embed(output, base)
    buffers = output.array("buffers")
    has_chunk = bool(binary) and bool(buffers) and "uri" not in output.entry("buffers", 0)
    is_new_chunk = bool(output.binary) or 0 in output.buffers
    binary = output.buffers.pop(0, binary) if has_chunk else binary
    if base and data_files and edited:
        _release_embedded_buffers(output, base)
    if output.binary and (has_chunk or (as_glb and not buffers)):
        if not buffers:
            buffers.append({})
        binary = _with_new_data(output, 0, binary)
    elif output.binary:
        _add_to_a_buffer(output, data_files is not None)
    _place_meshopt_views(output)
    emptied_uris = _drop_emptied_buffers(output, has_chunk) if output.tidy else []

    # 2. Copy the side files that have not changed, unless they were embedded.
    copier = SideFileCopier(output, base, side_files) if base and side_files and copies else None
    if copier:
        if not embeds:
            copier.buffers_and_images()
        copier.files_of_extensions()
        edited |= copier.changed
        for uri in emptied_uris:
            copier.note_rewritten(uri, None)
    if base and not edited and as_glb == was_glb:
        return [base.data]

    # 3. Store the data that has changed.
    for index, data in output.buffers.items():
        entry = output.entry("buffers", index)
        old_uri = entry.get("uri")
        entry["uri"] = quote(data_files.add(name_for(stem, data), data)) if data_files else _data_uri(data)
        if copier and old_uri:
            copier.note_rewritten(old_uri, entry["uri"])
    if has_chunk and not as_glb:
        binary = bytes(binary)
        name = name_for(stem, binary) if is_new_chunk else f"{stem}.bin"
        uri = quote(side_files.add(name, binary)) if side_files else _data_uri(binary)
        output.entry("buffers", 0).update(uri=uri, byteLength=len(binary))

    renumber(output)
    if output.tidy:
        undeclare_removed_extensions(output)
    if not as_glb:
        compact = base is not None and not was_glb and b"\n" not in bytes(base.container.json[:200])
        return output.json_pieces() if compact else [msgspec.json.format(output.json(), indent=_indent(base)), b"\n"]
    chunks = [(JSON_CHUNK, output.json_pieces())]
    if binary:
        chunks.append((BINARY_CHUNK, [binary]))
    if base:
        chunks.extend((kind, [body]) for kind, body in base.container.chunks if kind != BINARY_CHUNK)
    return _glb(chunks)


def _is_embedded(buffer: Json) -> bool:
    return str(buffer.get("uri")).startswith("data:")


def _release_embedded_buffers(output: Output, base: SourceFile) -> None:
    """Treats the base64 buffers as changed, so that they become side files like the model's other buffers."""
    for index, entry in enumerate(output.base_entries("buffers")):
        if _is_embedded(entry) and index not in output.buffers:
            with suppress(LoadError):  # A damaged buffer that nothing draws stays as it is.
                output.buffers[index] = bytes(base.buffers.buffer(index, "buffers"))


def _with_new_data(output: Output, buffer: int, old: bytes | memoryview) -> bytes:
    """Returns a buffer's contents with the new data after them, and points the new spans there."""
    padding = bytes(-len(old) % 4)
    for span in output.new_spans:
        span.update(buffer=buffer, byteOffset=span["byteOffset"] + len(old) + len(padding))
    data = b"".join([old, padding, output.binary])
    output.entry("buffers", buffer)["byteLength"] = len(data)
    return data


def _add_to_a_buffer(output: Output, may_replace_file: bool) -> None:
    """Adds the new data to a buffer that is rewritten anyway, or to a side file of ours, or else to a new buffer."""
    homes = dict(output.buffers)
    if not homes and output.base and may_replace_file:
        files = output.base.context.side_files
        uris = enumerate(each.get("uri") for each in output.read_only_entries("buffers"))
        homes = {index: files[uri] for index, uri in uris if uri in files and is_own(uri, files[uri])}
    index = max(homes) if homes else output.append("buffers", {})
    output.buffers[index] = _with_new_data(output, index, homes.get(index, b""))


def _place_meshopt_views(output: Output) -> None:
    """Puts the new compressed views in the fallback buffer, which has no data and stands for what they decode to."""
    if not output.meshopt_views:
        return
    [extension] = output.meshopt_views[0]["extensions"]
    buffers = enumerate(output.read_only_entries("buffers"))
    found = [at for at, each in buffers if "uri" not in each and get_extension(each, extension).get("fallback")]
    new = {"byteLength": 0, "extensions": {extension: {"fallback": True}}}
    index = found[0] if found else output.append("buffers", new)
    fallback = output.entry("buffers", index)
    for view in output.meshopt_views:
        start = int(fallback["byteLength"]) + -int(fallback["byteLength"]) % 4
        view.update(buffer=index, byteOffset=start)
        fallback["byteLength"] = start + view["byteLength"]


def _drop_emptied_buffers(output: Output, has_chunk: bool) -> list[str]:
    """Drops the rewritten buffers, and those with no data, that no view uses any more. Returns their URIs."""
    without_data = {at for at, each in enumerate(output.read_only_entries("buffers")) if "uri" not in each}
    candidates = (without_data - {0} if has_chunk else without_data) | output.buffers.keys()
    emptied = output.dropped["buffers"] = candidates - referred_to(output.kept_entries, "buffers")
    for index in emptied:
        output.buffers.pop(index, None)
    return [output.entry("buffers", index).pop("uri", "") for index in sorted(emptied)]


def _indent(base: SourceFile | None) -> int:
    """Returns the indentation of the original JSON, or 2."""
    second = bytes(base.container.json[:200]).partition(b"\n")[2] if base else b""
    return len(second) - len(second.lstrip(b" ")) or 2


def _data_uri(data: bytes | bytearray | memoryview) -> str:
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def _glb(chunks: list[tuple[bytes, Pieces]]) -> Pieces:
    pieces: Pieces = []
    for kind, body in chunks:
        length = sum(map(len, body))
        padding = (b" " if kind == JSON_CHUNK else b"\0") * (-length % 4)
        pieces += [struct.pack("<I4s", length + len(padding), kind), *body, padding]
    return [struct.pack("<4sII", MAGIC, 2, 12 + sum(map(len, pieces))), *pieces]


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
    output.buffers.clear()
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
