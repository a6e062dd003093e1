"""Says how two values differ: materials, textures, lights, lenses and JSON."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from okeditor.core.data.animation import MaterialAnimation
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture
from okeditor.core.document.compared_side import clips_key
from okeditor.core.formats.gltf.unread_parts import unread_parts_of

# glTF keeps 32-bit floats, which have about seven digits. A difference of this relative size is rounding.
ROUNDING = 2e-6
LONGEST_VALUE = 60


def shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, Texture):
        return shown(value.image)
    if isinstance(value, Image):
        return f"{value.name!r}, {value.size[0]}x{value.size[1]}"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    if isinstance(value, tuple | np.ndarray):
        return f"({', '.join(map(shown, value))})"
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, bool | dict | list) else repr(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"


def from_to(aspect: str, old: Any, new: Any) -> str:
    before, after = shown(old), shown(new)
    return f"{aspect}: changed" if before == after else f"{aspect}: {before} -> {after}"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _same(old: Any, new: Any) -> bool:
    if _is_number(old) and _is_number(new):
        both_whole = isinstance(old, int) and isinstance(new, int)
        return old == new or (not both_whole and math.isclose(old, new, rel_tol=ROUNDING, abs_tol=1e-12))
    if isinstance(old, tuple | list) and isinstance(new, tuple | list):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    return isinstance(old, bool) == isinstance(new, bool) and bool(old == new)


class ValueComparer:
    """Remembers which images are equal, since many materials may share one."""

    def __init__(self) -> None:
        self._same_images: dict[tuple[Image, Image], bool] = {}

    def differences(self, aspect: str, old: Any, new: Any) -> list[str]:
        """Returns a line for each part that differs. A part of `aspect` is named after it and a dot."""
        if old is new:
            return []
        if isinstance(old, Image) and isinstance(new, Image):
            return self._of_images(aspect, old, new)
        if isinstance(old, MaterialAnimation) and isinstance(new, MaterialAnimation):
            return [] if clips_key(old.channels) == clips_key(new.channels) else [f"{aspect}: changed"]
        if isinstance(old, Material) and isinstance(new, Material):
            old, new = (
                _members(each) | {"origin": None, "undrawn_edits": None} | unread_parts_of(each) for each in (old, new)
            )
        elif is_dataclass(old) and type(old) is type(new):
            old, new = _members(old), _members(new)
        if isinstance(old, dict) and isinstance(new, dict):
            names = {key: f"{aspect}.{key}" if aspect else key for key in old | new}
            return [line for key in names for line in self.differences(names[key], old.get(key), new.get(key))]
        return [] if _same(old, new) else [from_to(aspect, old, new)]

    def _of_images(self, aspect: str, old: Image, new: Image) -> list[str]:
        if old.size != new.size or (old.problem and new.problem and old.name != new.name):
            return [from_to(aspect, old, new)]
        if (old, new) not in self._same_images:
            same_bytes = bool(old.encoded) and old.encoded == new.encoded
            self._same_images[old, new] = same_bytes or np.array_equal(old.pixels, new.pixels)
        return [] if self._same_images[old, new] else [f"{aspect}: other pixels"]


def _members(record: Any) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record) if each.compare}
