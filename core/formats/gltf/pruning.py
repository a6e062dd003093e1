"""Drops the content of the meshes, materials and textures that only a deleted or changed object used.

A saved model is passed on, and must not carry what its author took out. Each such entry becomes an empty but valid
one, so that nothing is renumbered. What the file never used stays, as does everything else that was not edited.
"""

import io
from collections import defaultdict
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import PIL.Image

from okeditor.core.formats.gltf.animation_writer import drop_channels
from okeditor.core.formats.gltf.copier import unknown_extensions
from okeditor.core.formats.gltf.erasing import erase
from okeditor.core.formats.gltf.output import VERTICES, Output
from okeditor.core.formats.gltf.references import Indices, reached_from, referred_to, referring_kinds, used_uris
from okeditor.core.formats.gltf.source import Json, Source

_PRUNED = ("meshes", "materials", "textures", "images", "accessors", "bufferViews")


def released(output: Output, base: Source) -> Indices:
    """What the file's edited entries referred to, and no longer do. Other entries may still refer to it."""
    before: Indices = defaultdict(set, {kind: set(own) for kind, own in base.released.items()})
    after: Indices = defaultdict(set)
    for kind in ("nodes", "skins", "materials"):
        if isinstance(entries := output.members.get(kind), list):
            edited = [
                at for at, each in enumerate(entries[: len(base.array(kind))]) if not isinstance(each, msgspec.Raw)
            ]
            referred_to(kind, [base.entry(kind, at) for at in edited], before)
            referred_to(kind, [entries[at] for at in edited], after)
    if isinstance(entries := output.members.get("animations"), list):  # Whole animations may have gone.
        referred_to("animations", base.plain_entries("animations"), before)
        referred_to("animations", output.plain_entries("animations"), after)
    return defaultdict(set, {kind: own - after[kind] for kind, own in before.items()})


def prune(output: Output, base: Source) -> None:
    candidates, unknown = released(output, base), unknown_extensions(base)
    _withhold_unused_outside_files(output, base)
    if unknown:
        if any(_unreferenced(output, base, kind, candidates[kind]) for kind in ("meshes", "textures")):
            output.note(
                f"Replaced meshes and textures are still in the file, because {unknown[0]} may refer to them. "
                "Export compacted to drop them."
            )
        return
    unused: Indices = defaultdict(set)
    blanks = _Blanks(output)
    for kind in _PRUNED:
        unused[kind] = _unreferenced(output, base, kind, candidates[kind])
        referred_to(kind, [base.entry(kind, index) for index in unused[kind]], candidates)
        for index in sorted(unused[kind]) if kind != "bufferViews" else ():
            output.array(kind)[index] = blanks.of(kind)
        if kind == "images" and unused[kind]:  # A texture that no object uses may still name one of them.
            for index, texture in enumerate(output.plain_entries("textures")):
                if referred_to("textures", [texture], defaultdict(set))["images"] & unused[kind]:
                    output.array("textures")[index] = blanks.of("textures")
        if kind == "materials" and base.has_pointers and (unused["meshes"] or unused["materials"]):
            drop_channels(output, {(each, index) for each in ("meshes", "materials") for index in unused[each]})
            referred_to("animations", base.plain_entries("animations"), candidates)
    if unused["accessors"] or unused["bufferViews"]:
        erase(output, base, unused["accessors"], unused["bufferViews"])
        _note_shared_vertices(output, base, unused)


def _unreferenced(output: Output, base: Source, kind: str, candidates: set[int]) -> set[int]:
    """Those of the candidates that are not needed now.

    A material, a texture or an image is needed only by an object. Data is needed by any entry that refers to it,
    since that entry would not be valid without it.
    """
    kept: Indices = defaultdict(set)
    if candidates and kind in ("materials", "textures", "images"):
        kept = reached_from(output.plain_entries, {"nodes": set(range(len(output.array("nodes"))))}, until=kind)
    elif candidates:
        for other in referring_kinds(kind):
            referred_to(other, output.plain_entries(other), kept, only=[kind])
    return {index for index in candidates - kept[kind] if index < len(base.array(kind))}


def _withhold_unused_outside_files(output: Output, base: Source) -> None:
    """An image from outside the model's folder goes along only if an object uses it, whatever else refers to it."""
    images = {entry.get("uri") for entry in base.plain_entries("images")}
    if outside := base.reading.outside_files & images:
        output.withheld = outside - used_uris(output.plain_entries)


def _note_shared_vertices(output: Output, base: Source, unused: Indices) -> None:
    """Some exporters give all meshes one list of vertices. That stays whole, since its bounds and numbering hold."""
    if {} not in output.array("nodes"):  # Nothing was deleted, so a fix has made the old meshes unused.
        return
    for index in sorted(unused["meshes"]):
        for primitive in base.entry("meshes", index).get("primitives", ()):
            vertices = primitive.get("attributes", {}).get("POSITION")
            if primitive.get("indices") in unused["accessors"] and vertices not in unused["accessors"]:
                return output.note(
                    "A deleted object's faces are gone, but its vertices stay: other meshes share their list."
                )


class _Blanks:
    """The least that each kind of entry can be. They share one triangle and one pixel, added when first needed."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def of(self, kind: str) -> Json:
        entry: dict[str, Any] = {}
        if kind == "meshes":
            entry = {"primitives": [{"attributes": {"POSITION": self._triangle}}]}
        elif kind == "textures":  # glTF allows a texture without a source, but not every engine does.
            entry = {"source": self._image}
        elif kind == "images":
            entry = dict(self._pixel)
        elif kind == "accessors":
            entry = {"componentType": 5126, "count": 1, "type": "SCALAR"}
        return entry

    @cached_property
    def _triangle(self) -> int:
        return self._output.add_accessor(np.zeros((3, 3), "<f4"), VERTICES, bounds=True)

    @cached_property
    def _pixel(self) -> Json:
        file = io.BytesIO()
        PIL.Image.new("RGB", (1, 1), "white").save(file, "PNG")
        return {"bufferView": self._output.add_view(file.getvalue()), "mimeType": "image/png"}

    @cached_property
    def _image(self) -> int:
        return self._output.append("images", dict(self._pixel))
