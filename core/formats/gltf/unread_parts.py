"""What an entry of a glTF file holds beyond okeditor's model of it, in a form that two files can be compared in."""

from typing import Any

import msgspec

from okeditor.core.data.material import Material
from okeditor.core.data.origin import Origin
from okeditor.core.data.undrawn import write_edits
from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import digest_of
from okeditor.core.formats.gltf.schema import SUPPORTED_EXTENSIONS
from okeditor.core.formats.gltf.source import SourceFile

# Edits rewrite these, so the file's entry may be out of date. The material itself has what they say.
_READ = {*SUPPORTED_EXTENSIONS, "KHR_materials_volume", "okinawa", "engineSettings"}


def unread_parts_of(material: Material) -> dict[str, Any]:
    """Returns a material's `unread_parts` as a save would write them."""
    write_edits(material, parts := unread_parts("materials", material.origin))
    return parts


def unread_parts(array: str, origin: Origin | None) -> dict[str, Any]:
    """Returns by name the extensions that are only carried along, and a material's extras."""
    if not origin or not isinstance(source := origin.source, SourceFile) or origin.entry >= len(source.array(array)):
        return {}
    entry = msgspec.json.decode(source.array(array)[origin.entry])
    parts = {name: _with_images(source, name, value) for name, value in _unread(entry.get("extensions")).items()}
    if array == "materials" and (extras := entry.get("extras")):
        parts["extras"] = (_unread(extras) or None) if isinstance(extras, dict) else extras
    return parts


def _unread(members: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (members or {}).items() if name not in _READ}


def _with_images(source: SourceFile, name: str, value: Any) -> Any:
    """Puts a digest of its image in place of each texture's index, which means nothing in another file."""
    if not isinstance(value, dict):
        return value
    members = {key: _with_images(source, key, each) for key, each in value.items()}
    if name.endswith("Texture") and "index" in members:
        members["image"] = _image_digest(source, members.pop("index"))
    return members


def _image_digest(source: SourceFile, index: Any) -> str | None:
    try:
        texture = source.entry("textures", index)
        holder = next(each for each in (texture, *texture.get("extensions", {}).values()) if "source" in each)
        return digest_of(source.image(holder["source"]))[:8]
    except (LoadError, LookupError, TypeError, StopIteration):  # Opening does not check what it does not draw.
        return None
