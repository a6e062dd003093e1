"""What an entry of a glTF file holds beyond okeditor's model of it, in a form that two files can be compared in."""

from contextlib import suppress
from typing import Any

import msgspec

from okeditor.core.data.material import Material
from okeditor.core.data.origin import Origin
from okeditor.core.data.undrawn import write_edits
from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import digest_of
from okeditor.core.formats.gltf.schema import SUPPORTED_EXTENSIONS
from okeditor.core.formats.gltf.source import SourceFile

VOLUME = "KHR_materials_volume"
# Edits rewrite these, so the file's entry may be out of date. The material itself has what they say.
_READ = {*SUPPORTED_EXTENSIONS, VOLUME, "okinawa", "engineSettings"}
_DEFAULT_SAMPLER = {"wrapS": 10497, "wrapT": 10497, "magFilter": None, "minFilter": None}


def unread_parts_of(material: Material) -> dict[str, Any]:
    """Returns a material's `unread_parts` as a save would write them."""
    write_edits(material, parts := unread_parts("materials", material.origin))
    return parts | {VOLUME: _unread_volume(material)}


def unread_parts(array: str, origin: Origin | None) -> dict[str, Any]:
    """Returns by name the extensions that are only carried along, and a material's extras."""
    if not origin or not (entry := _entry(array, origin)):
        return {}
    extensions = _unread(entry.get("extensions"))
    parts = {name: _with_images(origin.source, name, value) for name, value in extensions.items()}
    if array == "materials" and (extras := entry.get("extras")):
        parts["extras"] = (_unread(extras) or None) if isinstance(extras, dict) else extras
    return parts


def camera_aspect_ratio(node: Origin | None) -> float | None:
    """Returns the aspect ratio that the file gives a node's camera. A Lens takes that of the picture."""
    if not node or node.geometry_only or (index := _entry("nodes", node).get("camera")) is None:
        return None
    camera = _entry("cameras", node._replace(entry=int(index)))
    with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):  # Opening does not check these.
        if camera["type"] == "orthographic":
            ratio = float(camera["orthographic"]["xmag"]) / float(camera["orthographic"]["ymag"])
            return None if ratio == 1 else ratio  # glTF demands one, so a save writes 1 where there is none.
        return float(camera["perspective"]["aspectRatio"])
    return None


def _entry(array: str, origin: Origin | None) -> dict[str, Any]:
    """Is empty for what did not come from a glTF, and for glTF's default material."""
    if not origin or not isinstance(source := origin.source, SourceFile) or origin.entry >= len(source.array(array)):
        return {}
    entry: dict[str, Any] = msgspec.json.decode(source.array(array)[origin.entry])
    return entry


def _unread_volume(material: Material) -> dict[str, Any]:
    """A material has only the absorption of its volume. Engines also refract by the thickness, and by its map."""
    origin = material.origin
    volume = (_entry("materials", origin).get("extensions") or {}).get(VOLUME) or {}
    # A save gives a thickness of 1 to a volume that needs one.
    is_needed = any(material.absorption) or material.thickness_texture is not None
    parts = {"thicknessFactor": volume.get("thicknessFactor") or (1 if is_needed else 0)}
    if (
        origin
        and volume
        and not (material.thickness_texture or origin.source.materials[origin.entry].thickness_texture)
    ):
        parts["thicknessTexture"] = _with_images(origin.source, "thicknessTexture", volume.get("thicknessTexture"))
    return parts


def _unread(members: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (members or {}).items() if name not in _READ}


def _with_images(source: SourceFile, name: str, value: Any) -> Any:
    """Replaces each texture's index, which means nothing in another file, by its sampler and its image's digest."""
    if not isinstance(value, dict):
        return value
    members = {key: _with_images(source, key, each) for key, each in value.items()}
    if name.endswith("Texture") and "index" in members:
        index = members.pop("index")
        members |= {"image": _image_digest(source, index), **_sampler(source, index)}
    return members


def _sampler(source: SourceFile, texture: Any) -> dict[str, Any]:
    """Returns those of the sampler's settings that are not the default."""
    try:
        sampler = source.entry("samplers", source.entry("textures", texture)["sampler"])
        return {key: sampler[key] for key, usual in _DEFAULT_SAMPLER.items() if sampler.get(key, usual) != usual}
    except (LookupError, TypeError, AttributeError):  # It has none, or the file has a fault in what is not drawn.
        return {}


def _image_digest(source: SourceFile, index: Any) -> str | None:
    try:
        texture = source.entry("textures", index)
        holder = next(each for each in (texture, *texture.get("extensions", {}).values()) if "source" in each)
        return digest_of(source.image(holder["source"]))[:8]
    except (LoadError, LookupError, TypeError, StopIteration):  # Opening does not check what it does not draw.
        return None
