"""Reads and changes glTF `extras`, which may be any JSON value. Our own keys are in `extras.okinawa`."""

import json
from typing import Any

from okeditor.core.errors import EditError


def okinawa_extras(extras: object) -> dict[str, Any]:
    ours = extras.get("okinawa") if isinstance(extras, dict) else None
    return ours if isinstance(ours, dict) else {}


def with_okinawa(extras: Any, **values: Any) -> Any:
    """Returns the extras with these keys of `extras.okinawa` set. The value None removes a key."""
    old = okinawa_extras(extras)
    ours = {key: value for key, value in (old | values).items() if value is not None or key not in values}
    if ours == old:
        return extras
    if extras is not None and not isinstance(extras, dict):
        raise EditError("its extras are not a JSON object, so the key 'okinawa' cannot be added to them")
    others = {key: value for key, value in (extras or {}).items() if key != "okinawa"}
    return (others | {"okinawa": ours} if ours else others) or None


def same_json(a: Any, b: Any) -> bool:
    """Compares two values as JSON text, because to Python 1 equals true."""
    return a is b or json.dumps(a) == json.dumps(b)


def checked_extras(extras: Any) -> Any:
    """Returns a deep copy that is certain to save as JSON, or raises an EditError."""
    try:
        return json.loads(json.dumps(extras, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise EditError(f"extras must be plain JSON, without NaN: {error}") from None
