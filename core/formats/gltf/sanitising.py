"""Repairs the small faults in a glTF's JSON that other viewers tolerate."""

from typing import Any

import msgspec

from okeditor.core.formats.gltf.references import objects_in

_OPTIONAL_LISTS = ("translation", "rotation", "scale", "matrix")


def sanitise(text: bytes, member: str) -> bytes | None:
    """Returns the JSON with one top-level member sanitised, or None if there was nothing to change."""
    try:
        members: dict[str, Any] = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        holder = {member: msgspec.json.decode(members[member])}
    except (msgspec.DecodeError, KeyError):
        return None
    changed = False
    for value in objects_in(holder):
        for key, old in [each for each in value.items() if each[0] != "extras"]:
            if (new := _sanitised_value(key, old)) is None:
                del value[key]
            else:
                value[key] = new
            changed |= new is None or new is not old
    members[member] = holder.get(member)
    kept = {name: value for name, value in members.items() if value is not None}
    return msgspec.json.encode(kept) if changed else None


def _sanitised_value(key: str, value: Any) -> Any:
    """Returns the value that a member should have, or None if it is better left out."""
    if key == "name" and isinstance(value, int | float):
        return str(value)
    if value == [] and (key in _OPTIONAL_LISTS or key in ("extensions", "pbrMetallicRoughness")):
        return None
    if value == {} and key.endswith("Texture"):
        return None
    if isinstance(value, list) and key in ("baseColorFactor", "diffuseFactor") and len(value) == 3:
        return [*value, 1]
    if isinstance(value, list) and key in ("emissiveFactor", "specularFactor", "color") and len(value) == 4:
        return value[:3]
    return value
