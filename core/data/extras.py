"""Reads and changes glTF `extras`, which may be any JSON value. Ours are `okinawa` and `engineSettings`."""

import json
from collections.abc import Mapping
from typing import Any

from okeditor.core.errors import EditError


def member_object(extras: object, key: str) -> dict[str, Any]:
    """Returns the JSON object under a key, or an empty one if there is anything else."""
    member = extras.get(key) if isinstance(extras, dict) else None
    return member if isinstance(member, dict) else {}


def okinawa_extras(extras: object) -> dict[str, Any]:
    return member_object(extras, "okinawa")


def with_members(extras: Any, key: str, values: Mapping[str, Any]) -> Any:
    """Returns the extras with these members of the object under `key` set. The value None removes a member."""
    old = member_object(extras, key)
    ours = {name: value for name, value in {**old, **values}.items() if value is not None or name not in values}
    if ours == old and all(isinstance(value, bool) == isinstance(old[name], bool) for name, value in ours.items()):
        return extras
    if extras is not None and not isinstance(extras, dict):
        raise EditError(f"its extras are not a JSON object, so the key '{key}' cannot be added to them")
    others = {name: value for name, value in (extras or {}).items() if name != key}
    return (others | {key: ours} if ours else others) or None


def with_okinawa(extras: Any, **values: Any) -> Any:
    return with_members(extras, "okinawa", values)


def same_json(a: Any, b: Any) -> bool:
    """Compares two values as JSON text, because to Python 1 equals true."""
    return a is b or json.dumps(a) == json.dumps(b)


def checked_extras(extras: Any) -> Any:
    """Returns a deep copy that is certain to save as JSON, or raises an EditError."""
    try:
        return json.loads(json.dumps(extras, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise EditError(f"extras must be plain JSON, without NaN: {error}") from None
