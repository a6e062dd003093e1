"""glTF `extras`, which may be any JSON value, and our own corner of them: `extras.okinawa`."""

import json
from typing import Any

from okeditor.core.errors import EditError


def okinawa_extras(extras: object) -> dict[str, Any]:
    ours = extras.get("okinawa") if isinstance(extras, dict) else None
    return ours if isinstance(ours, dict) else {}


def with_okinawa(extras: Any, **values: Any) -> Any:
    """The extras with some of our keys set, or with None removed."""
    old = okinawa_extras(extras)
    ours = {key: value for key, value in (old | values).items() if value is not None or key not in values}
    if ours == old:
        return extras
    if extras is not None and not isinstance(extras, dict):
        raise EditError("its extras are not a JSON object, so there is no place for ours beside them")
    others = {key: value for key, value in (extras or {}).items() if key != "okinawa"}
    return (others | {"okinawa": ours} if ours else others) or None


def same_json(a: Any, b: Any) -> bool:
    """To Python, 1 equals true."""
    return a is b or json.dumps(a) == json.dumps(b)


def checked_extras(extras: Any) -> Any:
    """A copy that is sure to save."""
    try:
        return json.loads(json.dumps(extras, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise EditError(f"extras must be plain JSON, without NaN: {error}") from None
