"""Reads and writes the lights of KHR_lights_punctual."""

import math

from okeditor.core.data.light import Light
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.output import set_member
from okeditor.core.formats.gltf.source import Json


def read_light(light: schema.Light, index: int) -> Light:
    """Converts a light, allowing for exporters that write a range of 0 for none, or cone angles out of bounds."""
    outer = min(max(math.degrees(light.spot.outer_cone_angle), 0.01), 90)
    inner = min(max(math.degrees(light.spot.inner_cone_angle), 0), outer)
    try:
        return Light(light.type, light.color, max(light.intensity, 0), outer, inner, max(light.range or 0, 0) or None)
    except SceneError as error:
        raise LoadError(f"lights[{index}]: {error}") from None


def patch_light(entry: Json, light: Light) -> Json:
    entry.update(type=light.type, color=list(light.color), intensity=light.intensity)
    set_member(entry, "range", None if light.type == "directional" else light.range)
    spot, outer = entry.pop("spot", {}), min(math.radians(light.cone), math.pi / 2)
    if light.type == "spot":
        inner = min(math.radians(light.inner_cone), outer * 0.9999)  # glTF wants it below the outer one.
        entry["spot"] = spot | {"innerConeAngle": inner, "outerConeAngle": outer}
    return entry
