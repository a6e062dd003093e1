"""Empties the meshes, materials, textures and data that only a deleted or changed object used.

A saved model is passed on, and must not carry what its author took out. Each such entry is replaced with a minimal
valid one, so that nothing is renumbered, or is dropped if the output is to be tidy. What the file never used stays, as
does everything else that was not edited.

An entry is *released* when an edit removes a reference to it. Only released entries are candidates for pruning.
"""

import io
from collections import defaultdict
from functools import cached_property

import msgspec
import numpy as np
import PIL.Image

from okeditor.core.formats.gltf.animation_writer import drop_channels
from okeditor.core.formats.gltf.buffer_compaction import compact_buffers
from okeditor.core.formats.gltf.buffers import FLOAT
from okeditor.core.formats.gltf.copier import unknown_extensions
from okeditor.core.formats.gltf.output import ARRAY_BUFFER, Output
from okeditor.core.formats.gltf.references import (
    Indices,
    collect_references,
    reachable_from,
    referred_to,
    spans_of,
    used_uris,
)
from okeditor.core.formats.gltf.source import Json, SourceFile

# Each of these arrays refers only to later ones, so one pass in this order finds everything.
_PRUNED = ("meshes", "materials", "textures", "images", "accessors", "bufferViews")


def released(output: Output, base: SourceFile) -> Indices:
    """Returns what the edited entries used to refer to, and no longer do. Other entries may still refer to it."""
    before: Indices = defaultdict(set, {kind: set(indices) for kind, indices in (base.released or {}).items()})
    after: Indices = defaultdict(set)
    for kind in ("nodes", "skins", "meshes", "materials"):
        if isinstance(entries := output.members.get(kind), list):
            # An entry that is still raw bytes has not been edited.
            edited = [
                at for at, each in enumerate(entries[: len(base.array(kind))]) if not isinstance(each, msgspec.Raw)
            ]
            collect_references(kind, [base.entry(kind, at) for at in edited], before)
            collect_references(kind, [entries[at] for at in edited], after)
    if isinstance(entries := output.members.get("animations"), list):  # Whole animations may have gone.
        collect_references("animations", base.read_only_entries("animations"), before)
        collect_references("animations", output.read_only_entries("animations"), after)
    return defaultdict(set, {kind: indices - after[kind] for kind, indices in before.items()})


def prune(output: Output, base: SourceFile, tidy: bool) -> None:
    unknown = unknown_extensions(base)
    output.tidy = tidy and not unknown
    if output.tidy:
        _drop_deleted_nodes(output, base)
    candidates = released(output, base)
    _withhold_unused_outside_files(output, base)
    if unknown:
        if any(_unreferenced(output, base, kind, candidates[kind]) for kind in ("meshes", "textures")):
            output.note(
                f"Replaced meshes and textures are still in the file, because {unknown[0]} may refer to them. "
                "Export compacted to drop them."
            )
        return
    unused: Indices = defaultdict(set)
    empty = _EmptyEntries(output)
    for kind in _PRUNED:
        # Whatever an unused entry referred to is released in its turn.
        unused[kind] = _unreferenced(output, base, kind, candidates[kind])
        collect_references(kind, [base.entry(kind, index) for index in unused[kind]], candidates)
        if kind == "images" and unused[kind]:  # A texture that no object uses may still name one of them.
            for index, texture in enumerate(output.read_only_entries("textures")):
                if collect_references("textures", [texture], defaultdict(set))["images"] & unused[kind]:
                    output.array("textures")[index] = empty.of("textures")
        if output.tidy and unused[kind]:  # An entry that the file never used may refer to one, which then must stay.
            output.dropped[kind] |= unused[kind] - referred_to(output.kept_entries, kind)
        if kind != "bufferViews":  # `compact_buffers` still needs those.
            for index in sorted(unused[kind]):
                is_blank = index in output.dropped[kind] and kind != "accessors"
                output.array(kind)[index] = {} if is_blank else empty.of(kind)
        # KHR_animation_pointer channels go with their meshes and materials, and release their keyframes.
        if kind == "materials" and base.has_pointers and (unused["meshes"] or unused["materials"]):
            drop_channels(output, {(each, index) for each in ("meshes", "materials") for index in unused[each]})
            collect_references("animations", base.read_only_entries("animations"), candidates)
    if unused["accessors"] or unused["bufferViews"]:
        compact_buffers(output, base, unused["accessors"], unused["bufferViews"])
        _note_shared_vertices(output, base, unused)
    if output.tidy:
        _drop_unused_samplers(output, base)


def drop_unused_new_data(output: Output) -> None:
    """Drops the new accessors and buffer views that nothing refers to. No unknown extension can know of them."""
    for kind in ("accessors", "bufferViews"):
        new = range(output.base_count(kind), len(output.array(kind)))
        output.dropped[kind] |= set(new) - referred_to(output.kept_entries, kind)
    views = output.array("bufferViews")
    unused = {id(span) for index in output.dropped["bufferViews"] for span in spans_of(views[index])}
    spans, old = [span for span in output.new_spans if id(span) not in unused], memoryview(output.binary)
    output.new_spans, output.binary = spans, bytearray()
    for span in spans:
        output.binary += bytes(-len(output.binary) % 4)
        start, span["byteOffset"] = span["byteOffset"], len(output.binary)
        output.binary += old[start : start + span["byteLength"]]


def _drop_deleted_nodes(output: Output, base: SourceFile) -> None:
    """Drops the nodes and skins that the writer has emptied, and the skins that only deleted nodes had."""
    skins = output.array("skins")
    emptied = {at for at, each in enumerate(skins) if not isinstance(each, msgspec.Raw)}
    candidates = emptied | referred_to(base.read_only_entries, "skins") if skins else set()
    for index in candidates.intersection(range(len(skins))) - referred_to(output.kept_entries, "skins"):
        skins[index] = {}
        output.dropped["skins"].add(index)
    if emptied := {at for at, each in enumerate(output.array("nodes")) if each == {}}:
        output.dropped["nodes"] |= emptied - referred_to(output.kept_entries, "nodes")


def _drop_unused_samplers(output: Output, base: SourceFile) -> None:
    """Drops the samplers that only dropped textures used, and the spare copies that dropped channels have left."""
    if output.dropped["textures"]:
        before, after = (referred_to(each, "samplers") for each in (base.read_only_entries, output.kept_entries))
        output.dropped["samplers"] |= before - after
    for animation in (each for each in output.array("animations") if not isinstance(each, msgspec.Raw)):
        samplers, used = animation["samplers"], {int(each["sampler"]) for each in animation["channels"]}
        in_use = [samplers[at] for at in used]
        kept = [at for at, sampler in enumerate(samplers) if at in used or sampler not in in_use]
        new_index = {old: new for new, old in enumerate(kept)}
        animation["samplers"] = [samplers[at] for at in kept]
        animation["channels"] = [each | {"sampler": new_index[int(each["sampler"])]} for each in animation["channels"]]


def _unreferenced(output: Output, base: SourceFile, kind: str, candidates: set[int]) -> set[int]:
    """Returns the candidates that nothing needs any more.

    A material, a texture or an image is needed only if a node leads to it. A mesh or data is needed by any entry that
    refers to it, since that entry would not be valid without it.
    """
    kept: Indices = defaultdict(set)
    if candidates and kind in ("materials", "textures", "images"):
        kept = reachable_from(output.read_only_entries, {"nodes": set(range(len(output.array("nodes"))))}, until=kind)
    elif candidates:
        kept[kind] = referred_to(output.kept_entries, kind)
    return {index for index in candidates - kept[kind] if index < len(base.array(kind))}


def _withhold_unused_outside_files(output: Output, base: SourceFile) -> None:
    """Keeps an image outside the model's folder from being copied, unless an object in a scene uses it."""
    images = {entry.get("uri") for entry in base.read_only_entries("images")}
    if outside := base.context.outside_files & images:
        output.withheld = outside - used_uris(output.read_only_entries)


def _note_shared_vertices(output: Output, base: SourceFile, unused: Indices) -> None:
    """Tells the user if a deleted object's vertices stay, because other meshes share their accessor.

    Such an accessor is left whole, since its bounds and the other meshes' indices must stay true.
    """
    if {} not in output.array("nodes"):  # Nothing was deleted, so a fix has made the old meshes unused.
        return
    for index in sorted(unused["meshes"]):
        for primitive in base.entry("meshes", index).get("primitives", ()):
            vertices = primitive.get("attributes", {}).get("POSITION")
            if primitive.get("indices") in unused["accessors"] and vertices not in unused["accessors"]:
                return output.note(
                    "A deleted object's faces are gone, but its vertices stay: other meshes share their list."
                )


class _EmptyEntries:
    """Makes the smallest valid entry of each kind. They share one triangle and one pixel, added when first needed."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def of(self, kind: str) -> Json:
        if kind == "meshes":
            return {"primitives": [{"attributes": {"POSITION": self._triangle}}]}
        if kind == "textures":  # glTF allows a texture without a source, but not every engine does.
            return {"source": self._image}
        if kind == "images":
            return dict(self._pixel)
        return {"componentType": FLOAT, "count": 1, "type": "SCALAR"} if kind == "accessors" else {}

    @cached_property
    def _triangle(self) -> int:
        return self._output.add_accessor(np.zeros((3, 3), "<f4"), ARRAY_BUFFER, bounds=True)

    @cached_property
    def _pixel(self) -> Json:
        file = io.BytesIO()
        PIL.Image.new("RGB", (1, 1), "white").save(file, "PNG")
        return {"bufferView": self._output.add_view(file.getvalue()), "mimeType": "image/png"}

    @cached_property
    def _image(self) -> int:
        return self._output.append("images", dict(self._pixel))
