"""Validates the parts of a glTF that opening does not read. It runs only after a save has failed, to say why."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from okeditor.core.errors import LoadError, OkError, SaveError
from okeditor.core.formats.gltf.references import Entries, broken_reference, is_index, values_at
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.load_context import one_line


def first_fault(source: SourceFile) -> str | None:
    """Returns the location and the cause of the first fault that it finds."""
    used = source.member("extensionsUsed", [])
    if not isinstance(used, list) or not all(isinstance(name, str) for name in used):
        return "extensionsUsed: it is not a list of names"
    pending: list[tuple[str, Any]] = [(name, source.member(name, None)) for name in source.members if name != "extras"]
    while pending:
        location, value = pending.pop()
        holder, _, key = location.rpartition(".")
        needs_object = key == "extensions" or key.endswith("Texture") or holder.endswith("extensions")
        if value is None or (needs_object and not isinstance(value, dict)):
            return f"{location}: it is {'null' if value is None else 'not an object'}"
        if isinstance(value, dict):
            pending += [(f"{location}.{key}", each) for key, each in value.items() if key != "extras"]
        elif isinstance(value, list):
            pending += [(f"{location}[{at}]", each) for at, each in enumerate(value)]
    entries_of = cache(source.read_only_entries)
    return broken_reference(entries_of) or _broken_channel(entries_of) or _broken_link(source, entries_of)


def _broken_channel(entries_of: Entries) -> str | None:
    for index, animation in enumerate(entries_of("animations")):
        for at, channel in enumerate(animation.get("channels", ())):
            if not is_index(channel.get("sampler"), animation.get("samplers")):
                return f"animations[{index}].channels[{at}]: it names no sampler of its animation"
    return None


def _broken_link(source: SourceFile, entries_of: Entries) -> str | None:
    """Checks the indices that `references` does not follow: those of samplers and of material variants."""
    root = [source.member("extensions", {})]
    variants = "primitives/*/extensions/KHR_materials_variants/mappings/*/variants/*"
    links = (
        ("textures", "sampler", "sampler", entries_of("samplers")),
        ("meshes", variants, "variant", values_at(root, "KHR_materials_variants/variants/*")),
    )
    for kind, path, noun, targets in links:
        for index, entry in enumerate(entries_of(kind)):
            if any(not is_index(value, targets) for value in values_at([entry], path)):
                return f"{kind}[{index}]: it names a {noun} that does not exist"
    for index, mesh in enumerate(entries_of("meshes")):
        mappings = values_at([mesh], variants.removesuffix("/variants/*"))
        if any(not values_at([mapping], "variants/*") for mapping in mappings):
            return f"meshes[{index}]: a mapping names no variant"
    return None


@contextmanager
def reporting_source_faults(source: SourceFile | None, path: Path) -> Iterator[None]:
    """Turns an exception into a SaveError if a fault in the source file explains it.

    Opening checks only what it draws, so a fault elsewhere can first show when that part is rewritten. If no fault is
    found in the file, the exception is our own bug, and is raised as it is.
    """
    try:
        yield
    except (LoadError, LookupError, TypeError, AttributeError, ValueError) as error:
        if isinstance(error, LoadError):
            fault: str | None = str(error)
        elif isinstance(error, OkError) or not source or not (fault := first_fault(source)):
            raise
        raise SaveError(one_line(f"{path}: not saved: the source file has a fault: {fault}")) from None
