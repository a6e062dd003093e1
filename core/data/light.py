"""A punctual light, as KHR_lights_punctual has it. It is saved, but the picture is always lit by the studio."""

import math
from dataclasses import dataclass

from okeditor.core.data.arrays import finite
from okeditor.core.errors import SceneError

LIGHT_TYPES = ("point", "spot", "directional")


@dataclass(frozen=True)
class Light:
    """`color` is linear; `cone` is a spot's outer half-angle in degrees."""

    type: str = "point"
    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    cone: float = 45.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "color", tuple(finite(self.color, (3,), "color").clip(0, 1).tolist()))
        if self.type not in LIGHT_TYPES:
            raise SceneError(f"a light's type must be one of {', '.join(LIGHT_TYPES)}, not {self.type!r}")
        if not 0 <= self.intensity < math.inf or not 0 < self.cone <= 90.001:
            raise SceneError("a light's intensity must not be negative, and its cone must lie between 0 and 90 degrees")
