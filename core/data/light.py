"""A punctual light, as KHR_lights_punctual defines it."""

from dataclasses import dataclass

from okeditor.core.data.arrays import LARGEST_NUMBER, finite
from okeditor.core.errors import SceneError

LIGHT_TYPES = ("point", "spot", "directional")


@dataclass(frozen=True)
class Light:
    """A light shines down its node's -Z. `color` is linear. `intensity` is in candela, or in lux if directional.

    A spot light fades between the half-angles `inner_cone` and `cone`, in degrees. Nothing beyond `range` is lit.
    """

    type: str = "point"
    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    cone: float = 45.0
    inner_cone: float = 0.0
    range: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "color", tuple(finite(self.color, (3,), "color").clip(0, 1).tolist()))
        if self.type not in LIGHT_TYPES:
            raise SceneError(f"a light's type must be one of {', '.join(LIGHT_TYPES)}, not {self.type!r}")
        if not 0 <= self.intensity < LARGEST_NUMBER:
            raise SceneError(f"a light's intensity must lie between 0 and {LARGEST_NUMBER:g}, not {self.intensity:g}")
        if not (0 < self.cone <= 90.001 and 0 <= self.inner_cone <= 90.001):
            raise SceneError("a light's cones must lie between 0 and 90 degrees")
        if self.range is not None and not 0 < self.range < float("inf"):
            raise SceneError(f"a light's range must be above 0, not {self.range:g}")
