"""How an engine's objects are named and set in a running app. Findings on a captured frame are worded with this."""

from collections.abc import Mapping
from typing import NamedTuple

Value = bool | int | float | None
Values = Mapping[str, Value]


class AppTerms(NamedTuple):
    """The settings are among those that the engine's adapter in resources/probe lists."""

    visible: str  # The setting that hides an object.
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
    constants: Mapping[str, Mapping[int, str]]  # For a setting, the names of its values.
    # Each of these is the settings of a material that have one effect. An empty one is not to be had.
    sorted_as_blended: Values
    no_depth_write: Values
    back_faces_first: Values
    cut_out: Values
    opaque: Values
    needs_no_order: Values
    needs_no_order_title: str
    needs_no_order_causes: tuple[str, ...]
    glass_as_blend: Values
    in_front: Values  # Of a surface that it lies on.
    hides_descendants: bool = False  # Whether `visible` does that.
