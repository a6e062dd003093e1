"""Small faults in glTF's JSON that other viewers pass over."""

from typing import Any

import msgspec

_OPTIONAL_LISTS = ("translation", "rotation", "scale", "matrix")


def mended(text: bytes, member: str) -> bytes | None:
    """The JSON with one top-level member mended, if there was anything to mend."""
    try:
        members: dict[str, Any] = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        holder = {member: msgspec.json.decode(members[member])}
    except (msgspec.DecodeError, KeyError):
        return None
    changed, waiting = False, list[Any]([holder])
    while waiting:
        if isinstance(value := waiting.pop(), list):
            waiting += [each for each in value if isinstance(each, dict)]
        elif isinstance(value, dict):
            for key, old in [each for each in value.items() if each[0] != "extras"]:
                if (new := _mended(key, old)) is None:
                    del value[key]
                else:
                    value[key] = new
                    waiting.append(new)
                changed |= new is None or new is not old
    members[member] = holder.get(member)
    kept = {name: value for name, value in members.items() if value is not None}
    return msgspec.json.encode(kept) if changed else None


def _mended(key: str, value: Any) -> Any:
    """None, for a member that is better left out."""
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
