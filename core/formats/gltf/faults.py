"""Looks for a fault in the parts of a glTF that opening does not read, to explain why it could not be rewritten."""

from functools import cache
from typing import Any

from okeditor.core.formats.gltf.references import broken_reference
from okeditor.core.formats.gltf.source import Source


def first_fault(source: Source) -> str | None:
    """Its place and cause."""
    used = source.member("extensionsUsed", [])
    if not isinstance(used, list) or not all(isinstance(name, str) for name in used):
        return "extensionsUsed: it is not a list of names"
    waiting: list[tuple[str, Any]] = [(name, source.member(name, None)) for name in source.members if name != "extras"]
    while waiting:
        place, value = waiting.pop()
        holder, _, key = place.rpartition(".")
        needs_object = key == "extensions" or key.endswith("Texture") or holder.endswith("extensions")
        if value is None or (needs_object and not isinstance(value, dict)):
            return f"{place}: it is {'null' if value is None else 'not an object'}"
        if isinstance(value, dict):
            waiting += [(f"{place}.{key}", each) for key, each in value.items() if key != "extras"]
        elif isinstance(value, list):
            waiting += [(f"{place}[{at}]", each) for at, each in enumerate(value)]
    return broken_reference(cache(source.plain_entries))
