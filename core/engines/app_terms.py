"""How an engine's objects are named and set in a running app. Findings on a captured frame are worded with this."""

from collections.abc import Mapping
from dataclasses import dataclass

Value = bool | int | float | tuple[float, ...] | None
Values = Mapping[str, Value]


@dataclass(frozen=True, kw_only=True)
class AppTerms:
    """The settings are among those that the engine's probe lists."""

    visible: str  # The setting that hides an object.
    hides_descendants: bool = False  # Whether `visible` does that.
    constants: Mapping[str, Mapping[int, str]]  # For a setting, the names of its values.
    # Each of these is the settings that have one effect. An empty one is not to be had.
    cut_out: Values
    opaque: Values


class TreeTerms(AppTerms):
    """For Okinawa, where an object's place in the tree decides its order, and an item holds its own blend mode."""


@dataclass(frozen=True, kw_only=True)
class ScriptTerms(AppTerms):
    """For a web engine, where settings decide the order, and code is JavaScript."""

    order: str  # The setting that overrides the sort.
    # Whether a higher value of it is the default, so that an order is set by lowering it for the further object.
    order_starts_high: bool
    # A setting that counts before `order`. It is that of the nearest ancestor of a type, or with none the object's own.
    group_order: str
    group_type: str
    # Code that finds an object of a {scene}: by its {name}, as a root by its {index}, and as the child of a {parent}.
    by_name: str
    root: str
    child: str
    material_at: str  # The material with this {index} of an {object} that has several.
    # More settings of a material that have one effect.
    sorted_as_blended: Values
    no_depth_write: Values
    back_faces_first: Values
    needs_no_order: Values
    needs_no_order_title: str
    needs_no_order_causes: tuple[str, ...]
    glass_as_blend: Values
    in_front: Values  # Of a surface that it lies on.
